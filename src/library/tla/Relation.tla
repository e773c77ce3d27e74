---- MODULE Relation ----
EXTENDS Naturals, FiniteSets
\* Each property is defined for an operator, and then for a relation that is a function on pairs.
LOCAL Compares(Holds(_, _), set) == \A x \in set : \A y \in set \ {x} : Holds(x, y) \/ Holds(y, x)
IsReflexiveUnder(Holds(_, _), set) == \A x \in set : Holds(x, x)
IsIrreflexiveUnder(Holds(_, _), set) == ~\E x \in set : Holds(x, x)
IsSymmetricUnder(Holds(_, _), set) == \A x, y \in set : Holds(x, y) => Holds(y, x)
IsAntiSymmetricUnder(Holds(_, _), set) == \A x \in set : ~\E y \in set \ {x} : Holds(x, y) /\ Holds(y, x)
IsAsymmetricUnder(Holds(_, _), set) == \A x, y \in set : Holds(x, y) => ~Holds(y, x)
IsTransitiveUnder(Holds(_, _), set) == \A x, y \in set : Holds(x, y) => \A z \in set : Holds(y, z) => Holds(x, z)
IsStrictlyPartiallyOrderedUnder(Holds(_, _), set) == IsAsymmetricUnder(Holds, set) /\ IsTransitiveUnder(Holds, set)
IsPartiallyOrderedUnder(Holds(_, _), set) ==
  IsReflexiveUnder(Holds, set) /\ IsAntiSymmetricUnder(Holds, set) /\ IsTransitiveUnder(Holds, set)
IsStrictlyTotallyOrderedUnder(Holds(_, _), set) == IsStrictlyPartiallyOrderedUnder(Holds, set) /\ Compares(Holds, set)
IsTotallyOrderedUnder(Holds(_, _), set) == IsPartiallyOrderedUnder(Holds, set) /\ Compares(Holds, set)
IsReflexive(relation, set) == IsReflexiveUnder(LAMBDA x, y : relation[x, y], set)
IsIrreflexive(relation, set) == IsIrreflexiveUnder(LAMBDA x, y : relation[x, y], set)
IsSymmetric(relation, set) == IsSymmetricUnder(LAMBDA x, y : relation[x, y], set)
IsAntiSymmetric(relation, set) == IsAntiSymmetricUnder(LAMBDA x, y : relation[x, y], set)
IsAsymmetric(relation, set) == IsAsymmetricUnder(LAMBDA x, y : relation[x, y], set)
IsTransitive(relation, set) == IsTransitiveUnder(LAMBDA x, y : relation[x, y], set)
IsStrictlyPartiallyOrdered(relation, set) == IsStrictlyPartiallyOrderedUnder(LAMBDA x, y : relation[x, y], set)
IsPartiallyOrdered(relation, set) == IsPartiallyOrderedUnder(LAMBDA x, y : relation[x, y], set)
IsStrictlyTotallyOrdered(relation, set) == IsStrictlyTotallyOrderedUnder(LAMBDA x, y : relation[x, y], set)
IsTotallyOrdered(relation, set) == IsTotallyOrderedUnder(LAMBDA x, y : relation[x, y], set)
TransitiveClosure(relation, set) ==
  Fold(LAMBDA joined, via : [x, y \in set |-> joined[x, y] \/ (joined[x, via] /\ joined[via, y])],
       [x, y \in set |-> relation[x, y]], set)
ReflexiveTransitiveClosure(relation, set) == TransitiveClosure([x, y \in set |-> x = y \/ relation[x, y]], set)
IsConnected(relation, set) == LET joined == ReflexiveTransitiveClosure(relation, set) IN \A x, y \in set : joined[x, y]
====
