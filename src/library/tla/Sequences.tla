---- MODULE Sequences ----
LOCAL INSTANCE Naturals
Seq(set) == Primitive
Len(seq) == Primitive
a \o b == Primitive
Append(seq, item) == Primitive
Head(seq) == Primitive
Tail(seq) == Primitive
SubSeq(seq, from, to) == Primitive
\* A circuit can hold the first form. The second builds no partial results, which matters when they are long.
SelectSeq(seq, Test(_)) ==
  IF Len(seq) <= 64 THEN Fold(LAMBDA kept, item : IF Test(item) THEN Append(kept, item) ELSE kept, <<>>, seq \o <<>>)
  ELSE LET places == SetToSeq({i \in DOMAIN seq : Test(seq[i])}) IN [i \in DOMAIN places |-> seq[places[i]]]
====
