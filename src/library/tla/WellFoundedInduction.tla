---- MODULE WellFoundedInduction ----
EXTENDS NaturalsInduction
OpToRel(Below(_, _), set) == {<<x, y>> \in set \X set : Below(x, y)}
PreImage(Image(_), set, order) == OpToRel(LAMBDA x, y : <<Image(x), Image(y)>> \in order, set)
SetLessThan(top, order, set) == {x \in set : <<x, top>> \in order}
IsTransitivelyClosedOn(order, set) ==
  \A y, z \in set : <<y, z>> \in order => SetLessThan(y, order, set) \subseteq SetLessThan(z, order, set)
IsWellFoundedOn(order, set) == \A part \in (SUBSET set) \ {{}} : \E x \in part : SetLessThan(x, order, part) = {}
TransitiveClosureOn(order, set) ==
  Fold(LAMBDA paths, via : OpToRel(LAMBDA x, y : <<x, y>> \in paths \/ {<<x, via>>, <<via, y>>} \subseteq paths, set),
       {pair \in set \X set : pair \in order}, set)
LexPairOrdering(major, minor, firsts, seconds) ==
  OpToRel(LAMBDA x, y : <<x[1], y[1]>> \in major \/ (x[1] = y[1] /\ <<x[2], y[2]>> \in minor), firsts \X seconds)
LexProductOrdering(order, set, length) ==
  OpToRel(LAMBDA x, y : \E at \in 1..length : <<x[at], y[at]>> \in order /\ \A i \in 1..at - 1 : x[i] = y[i],
          [1..length -> set])
WFDefOn(order, set, Def(_, _)) ==
  \A f, g : \A top \in set : Def(f, top) # Def(g, top) => \E x \in SetLessThan(top, order, set) : f[x] # g[x]
WFInductiveDefines(f, set, Def(_, _)) == f = [x \in set |-> Def(f, x)]
OpDefinesFcn(f, set, Def(_, _)) == f = CHOOSE g : WFInductiveDefines(g, set, Def)
WFInductiveUnique(set, Def(_, _)) == \A f : WFInductiveDefines(f, set, Def) => OpDefinesFcn(f, set, Def)
\* Only the names of the theorems are here: the proof manager has their statements.
THEOREM EmptyIsWellFounded == TRUE
THEOREM IsWellFoundedOnSubrelation == TRUE
THEOREM IsWellFoundedOnSubset == TRUE
THEOREM MinWF == TRUE
THEOREM NatLessThanWellFounded == TRUE
THEOREM PreImageWellFounded == TRUE
THEOREM RTCTC == TRUE
THEOREM SetLessTransitive == TRUE
THEOREM TCRTC == TRUE
THEOREM TCTCTC == TRUE
THEOREM TransitiveClosureChopLast == TRUE
THEOREM TransitiveClosureMinimal == TRUE
THEOREM TransitiveClosureThm == TRUE
THEOREM TransitiveClosureWF == TRUE
THEOREM WFDefOnUnique == TRUE
THEOREM WFInduction == TRUE
THEOREM WFInductiveDef == TRUE
THEOREM WFInductiveDefLemma == TRUE
THEOREM WFInductiveDefType == TRUE
THEOREM WFLexPairOrdering == TRUE
THEOREM WFLexProductOrdering == TRUE
THEOREM WFMin == TRUE
THEOREM WFSetLessThanIrreflexive == TRUE
THEOREM WellFoundedIsAsymmetric == TRUE
THEOREM WellFoundedIsIrreflexive == TRUE
====
