---- MODULE TLC ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE FiniteSets
Print(shown, value) == Primitive
PrintT(shown) == Primitive
Assert(condition, message) == IF condition THEN TRUE ELSE AssertionFailed(message)
JavaTime == Primitive
TLCGet(register) == Primitive
TLCSet(register, value) == Primitive
a :> b == Primitive
a @@ b == Primitive
Permutations(set) == Primitive
\* An insertion sort: each item goes after the last one that it is not before.
SortSeq(seq, Before(_, _)) ==
  LET Inserted(sorted, item) ==
        LET at == Fold(LAMBDA last, i : IF Before(item, sorted[i]) THEN last ELSE i, 0, DOMAIN sorted)
        IN Append(SubSeq(sorted, 1, at), item) \o SubSeq(sorted, at + 1, Len(sorted))
  IN Fold(LAMBDA sorted, item : Inserted(sorted, item), <<>>, seq \o <<>>)
RandomElement(set) == Primitive
Any == Primitive
ToString(value) == Primitive
TLCEval(value) == Primitive
====
