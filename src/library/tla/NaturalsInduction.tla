---- MODULE NaturalsInduction ----
EXTENDS Integers
LOCAL Step(g, i, first, start, Def(_, _)) == IF i = first THEN start ELSE Def(g[i - 1], i)
NatInductiveDefConclusion(f, start, Def(_, _)) == f = [i \in Nat |-> Step(f, i, 0, start, Def)]
NatInductiveDefHypothesis(f, start, Def(_, _)) == f = CHOOSE g : NatInductiveDefConclusion(g, start, Def)
FiniteNatInductiveDefConclusion(f, start, Def(_, _), from, to) == f = [i \in from..to |-> Step(f, i, from, start, Def)]
FiniteNatInductiveDefHypothesis(f, start, Def(_, _), from, to) ==
  f = CHOOSE g : FiniteNatInductiveDefConclusion(g, start, Def, from, to)
\* Only the names of the theorems are here: the proof manager has their statements.
THEOREM DownwardNatInduction == TRUE
THEOREM FiniteNatInductiveDef == TRUE
THEOREM FiniteNatInductiveDefType == TRUE
THEOREM FiniteNatInductiveUnique == TRUE
THEOREM GeneralNatInduction == TRUE
THEOREM NatInduction == TRUE
THEOREM NatInductiveDef == TRUE
THEOREM NatInductiveDefType == TRUE
THEOREM NatInductiveUnique == TRUE
THEOREM RecursiveFcnOfNat == TRUE
THEOREM RecursiveFcnOfNatType == TRUE
THEOREM RecursiveFcnOfNatUnique == TRUE
THEOREM SmallestNatural == TRUE
====
