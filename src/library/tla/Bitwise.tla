---- MODULE Bitwise ----
a & b == Primitive
a | b == Primitive
a ^^ b == Primitive
Not(number) == InvertedBits(number)
shiftR(number, places) == Primitive
====
