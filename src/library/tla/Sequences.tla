---- MODULE Sequences ----
LOCAL INSTANCE Naturals
Seq(set) == Primitive
Len(seq) == Primitive
a \o b == Primitive
Append(seq, item) == Primitive
Head(seq) == Primitive
Tail(seq) == Primitive
SubSeq(seq, from, to) == Primitive
SelectSeq(seq, Test(_)) == Fold(LAMBDA kept, item : IF Test(item) THEN Append(kept, item) ELSE kept, <<>>, seq \o <<>>)
====
