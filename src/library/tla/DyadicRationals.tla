---- MODULE DyadicRationals ----
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE TLC
LOCAL Lowest(top, bottom) == LET common == Gcd(top, bottom) IN [num |-> top \div common, den |-> bottom \div common]
IsDyadicRational(fraction) == fraction.den > 0 /\ (2^62) % fraction.den = 0
Zero == [num |-> 0, den |-> 1]
One == [num |-> 1, den |-> 1]
Add(x, y) ==
  LET bottom == IF x.den > y.den THEN x.den ELSE y.den
  IN Lowest(x.num * (bottom \div x.den) + y.num * (bottom \div y.den), bottom)
Half(x) == Lowest(x.num, 2 * x.den)
PrettyPrint(x) == IF x \in {Zero, One} THEN ToString(x.num) ELSE ToString(x.num) \o "/" \o ToString(x.den)
====
