--------------------------- MODULE Randomization ---------------------------
\* A stand-in for TLC's module of this name, which tlapm lacks. A proof may
\* rely on nothing about a random choice but the set that it comes from.
\* TLC and endive go on using their own implementations.

RandomSubset(k, S) == CHOOSE T \in SUBSET S : TRUE
RandomSetOfSubsets(k, n, S) == CHOOSE T \in SUBSET SUBSET S : TRUE
TestRandomSetOfSubsets(k, n, S) == CHOOSE sizes : TRUE
=============================================================================
