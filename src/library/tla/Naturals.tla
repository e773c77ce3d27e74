---- MODULE Naturals ----
Nat == Primitive
a + b == Primitive
a - b == Primitive
a * b == Primitive
a ^ b == Primitive
a < b == Primitive
a > b == Primitive
a <= b == Primitive
a >= b == Primitive
a % b == Primitive
a \div b == Primitive
a .. b == Primitive
====
