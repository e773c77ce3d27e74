---- MODULE Randomization ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE FiniteSets
RandomSubset(size, set) == Primitive
RandomSetOfSubsets(count, size, set) == Primitive
TestRandomSetOfSubsets(count, size, set) == [try \in 1..5 |-> Cardinality(RandomSetOfSubsets(count, size, set))]
====
