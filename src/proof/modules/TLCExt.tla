------------------------------- MODULE TLCExt -------------------------------
\* A stand-in for TLC's module of this name, which tlapm lacks. The operators
\* that look inside the model checker have values that no proof can rely on.
\* TLC and endive go on using their own implementations.

AssertEq(a, b) == a = b
TLCNoOp(value) == value
TLCCache(value, key) == value
TLCDefer(value) == TRUE

AssertError(message, value) == CHOOSE result \in BOOLEAN : TRUE
PickSuccessor(value) == CHOOSE result \in BOOLEAN : TRUE
TLCGetOrDefault(key, default) == CHOOSE result : TRUE
TLCGetAndSet(key, Combine(_, _), value, default) == CHOOSE result : TRUE
Trace == CHOOSE result : TRUE
CounterExample == CHOOSE result : TRUE
ToTrace(example) == CHOOSE result : TRUE
TLCModelValue(name) == CHOOSE result : TRUE
TLCFP(value) == CHOOSE result : TRUE
TLCEvalDefinition(name) == CHOOSE result : TRUE
=============================================================================
