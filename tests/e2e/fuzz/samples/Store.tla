---- MODULE Store ----
EXTENDS Integers, Sequences
CONSTANT Node
VARIABLES table, journal, up, clock
Init == table = [n \in Node |-> 0] /\ journal = <<>> /\ up = Node /\ clock = 0
Put(n, value) == /\ n \in up
                 /\ table' = [table EXCEPT ![n] = value]
                 /\ journal' = Append(journal, [by |-> n, pair |-> <<value, TRUE>>])
                 /\ UNCHANGED <<up, clock>>
Restore == /\ journal' \in Seq([by : Node, pair : Int \X BOOLEAN] \cup Node)
           /\ table' \in [Node -> Nat] /\ up' \in SUBSET Node /\ UNCHANGED clock
Tick == clock' = 1 - clock /\ UNCHANGED <<table, journal, up>>
Next == Restore \/ Tick \/ \E n \in Node, value \in Int : Put(n, value)
====
