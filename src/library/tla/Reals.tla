---- MODULE Reals ----
EXTENDS Integers
Real == Primitive
Infinity == Primitive
a / b == Primitive
====
