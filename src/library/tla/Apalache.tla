---- MODULE Apalache ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
a := b == a = b
Guess(set) == CHOOSE item \in set : TRUE
Gen(size) == Primitive
SetAsFun(pairs) == [key \in {pair[1] : pair \in pairs} |-> (CHOOSE pair \in pairs : pair[1] = key)[2]]
MkSeq(length, Item(_)) == [i \in 1..length |-> Item(i)]
FunAsSeq(f, length, longest) == [i \in 1..length |-> f[i]]
Skolem(formula) == formula
Expand(set) == set
ConstCardinality(formula) == formula
ApaFoldSet(Combine(_, _), start, set) == Fold(LAMBDA sum, item : Combine(sum, item), start, set \cup {})
ApaFoldSeqLeft(Combine(_, _), start, seq) == Fold(LAMBDA sum, item : Combine(sum, item), start, seq \o <<>>)
Repeat(Step(_, _), times, start) == Fold(LAMBDA value, i : Step(value, i), start, 1..times)
====
