---- MODULE Folds ----
LOCAL INSTANCE Sequences
\* The element that is picked first is combined last.
MapThenFoldSet(Combine(_, _), start, Image(_), Pick(_), set) ==
  LET Picked(state) == LET next == Pick(state[2]) IN <<<<next>> \o state[1], state[2] \ {next}>>
      order == Fold(LAMBDA state, unused : Picked(state), <<<<>>, set>>, set \cup {})[1]
  IN Fold(LAMBDA sum, item : Combine(Image(item), sum), start, order)
====
