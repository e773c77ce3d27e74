---- MODULE Combinatorics ----
EXTENDS Naturals
factorial[number \in Nat] == Fold(LAMBDA product, factor : product * factor, 1, 1..number)
choose(size, chosen) == Binomial(size, chosen)
====
