---- MODULE QuorumTheorems ----
EXTENDS Quorum, Integers, FiniteSets
\* Only the names of the theorems are here: the proof manager has their statements.
THEOREM MajoritiesQuorumSystem == TRUE
THEOREM QuorumSuperset == TRUE
THEOREM QuorumsIntersect == TRUE
====
