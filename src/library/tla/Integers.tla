---- MODULE Integers ----
EXTENDS Naturals
Int == Primitive
-. a == Primitive
====
