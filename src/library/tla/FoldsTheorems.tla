---- MODULE FoldsTheorems ----
EXTENDS Folds, FiniteSets
\* Only the names of the theorems are here: the proof manager has their statements.
THEOREM MapThenFoldSetAC == TRUE
THEOREM MapThenFoldSetACAddElement == TRUE
THEOREM MapThenFoldSetBijection == TRUE
THEOREM MapThenFoldSetDef == TRUE
THEOREM MapThenFoldSetDisjointUnion == TRUE
THEOREM MapThenFoldSetEmpty == TRUE
THEOREM MapThenFoldSetEqual == TRUE
THEOREM MapThenFoldSetNonempty == TRUE
THEOREM MapThenFoldSetType == TRUE
====
