---- MODULE FiniteSetsExt ----
EXTENDS Integers, FiniteSets, Folds, Functions
FoldSet(Combine(_, _), start, set) == Fold(LAMBDA sum, item : Combine(item, sum), start, set \cup {})
ReduceSet(Combine(_, _), set, start) == FoldSet(Combine, start, set)
SumSet(set) == FoldSet(+, 0, set)
ProductSet(set) == FoldSet(LAMBDA x, y : x * y, 1, set)
MapThenSumSet(Image(_), set) == FoldSet(LAMBDA item, sum : Image(item) + sum, 0, set)
FlattenSet(sets) == UNION sets
SymDiff(left, right) == (left \ right) \cup (right \ left)
Quantify(set, Test(_)) == Cardinality({item \in set : Test(item)})
kSubset(size, set) == Primitive
Max(set) == Fold(LAMBDA most, item : IF item > most THEN item ELSE most, CHOOSE item \in set : TRUE, set)
Min(set) == CHOOSE least \in set : \A item \in set : least <= item
Choices(sets) == Fold(LAMBDA chosen, set : {some \cup {item} : some \in chosen, item \in set}, {{}}, sets \cup {})
ChooseUnique(set, Test(_)) == LET found == {item \in set : Test(item)} IN CHOOSE item \in found : found = {item}
====
