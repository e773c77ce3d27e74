---- MODULE Bags ----
EXTENDS TLC
LOCAL INSTANCE Naturals
LOCAL Total(Count(_), set) == Fold(LAMBDA sum, item : sum + Count(item), 0, set)
IsABag(bag) == \A item \in DOMAIN bag : bag[item] \in Nat /\ bag[item] > 0
BagToSet(bag) == DOMAIN bag
SetToBag(set) == [item \in set |-> 1]
BagIn(item, bag) == item \in DOMAIN bag
EmptyBag == <<>>
CopiesIn(item, bag) == IF item \in DOMAIN bag THEN bag[item] ELSE 0
BagCardinality(bag) == Total(LAMBDA item : bag[item], DOMAIN bag)
a \oplus b == [item \in DOMAIN a \cup DOMAIN b |-> CopiesIn(item, a) + CopiesIn(item, b)]
a \ominus b == [item \in {kept \in DOMAIN a : a[kept] > CopiesIn(kept, b)} |-> a[item] - CopiesIn(item, b)]
a \sqsubseteq b == \A item \in DOMAIN a : a[item] <= CopiesIn(item, b)
BagUnion(bags) == Fold(LAMBDA sum, bag : sum \oplus bag, EmptyBag, bags \cup {})
SubBag(bag) ==
  Fold(LAMBDA parts, item : parts \cup {part @@ (item :> count) : part \in parts, count \in 1..bag[item]},
       {EmptyBag}, DOMAIN bag)
BagOfAll(Image(_), bag) == Fold(LAMBDA sum, item : sum \oplus (Image(item) :> bag[item]), EmptyBag, DOMAIN bag)
====
