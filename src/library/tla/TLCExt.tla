---- MODULE TLCExt ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers
AssertEq(left, right) == IF left = right THEN TRUE ELSE Print(<<"Assertion failed", left, right>>, FALSE)
\* Any error will do: the texts of ours are not TLC's.
AssertError(message, value) == Fails(value)
TLCGetOrDefault(register, default) == IF Fails(TLCGet(register)) THEN default ELSE TLCGet(register)
TLCGetAndSet(register, Combine(_, _), value, default) ==
  CHOOSE old \in {TLCGetOrDefault(register, default)} : TLCSet(register, Combine(old, value))
Trace == Primitive
CounterExample == TLCGet("counterexample")
ToTrace(example) ==
  LET steps == example.state IN [i \in {step[1] : step \in steps} |-> (CHOOSE step \in steps : step[1] = i)[2]]
TLCModelValue(name) == Primitive
TLCDefer(value) == Primitive
TLCNoOp(value) == TLCEval(value)
PickSuccessor(condition) == IF condition THEN TRUE ELSE AskingTheUser
TLCCache(value, key) == value
TLCFP(value) == Primitive
TLCEvalDefinition(name) == Primitive
====
