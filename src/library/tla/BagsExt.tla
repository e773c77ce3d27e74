---- MODULE BagsExt ----
LOCAL INSTANCE Bags
LOCAL INSTANCE Integers
LOCAL INSTANCE Folds
BagAdd(bag, item) == bag \oplus (item :> 1)
BagRemove(bag, item) == bag \ominus (item :> 1)
BagRemoveAll(bag, item) == [other \in DOMAIN bag \ {item} |-> bag[other]]
LOCAL Repeated(Combine(_, _), start, value, times) ==
  IF times > 0 THEN Fold(LAMBDA sum, copy : Combine(sum, value), start, 1..times)
  ELSE Mismatch(times, "a positive number of copies")
MapThenFoldBag(Combine(_, _), start, Image(_), Pick(_), bag) ==
  MapThenFoldSet(Combine, start, LAMBDA item : Repeated(Combine, start, Image(item), bag[item]),
                 LAMBDA items : CHOOSE item \in items : TRUE, DOMAIN bag)
FoldBag(Combine(_, _), start, bag) ==
  Fold(LAMBDA sum, item : Repeated(Combine, sum, item, bag[item]), start, DOMAIN bag)
SumBag(bag) == FoldBag(+, 0, bag)
ProductBag(bag) == FoldBag(LAMBDA x, y : x * y, 1, bag)
====
