---- MODULE Lock ----
EXTENDS Integers, FiniteSets
CONSTANT Node
VARIABLES free, holders
TypeOK == free \in BOOLEAN /\ holders \subseteq Node
Init == free = TRUE /\ holders = {}
Take(n) == free /\ free' = FALSE /\ holders' = holders \cup {n}
Give(n) == n \in holders /\ free' = TRUE /\ holders' = holders \ {n}
Next == \E n \in Node : Take(n) \/ Give(n)
Mutex == \A a, b \in holders : a = b
====
