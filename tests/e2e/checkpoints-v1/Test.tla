---- MODULE Test ----
\* The checkpoints beside this file know it and each .cfg by a digest, so none of them may change.
EXTENDS Integers, Sequences, FiniteSets, TLC
CONSTANTS Owner, Last
VARIABLES clock, held, log, kinds
vars == <<clock, held, log, kinds>>

Init == /\ clock = -2
        /\ held = [o \in Owner |-> {}]
        /\ log = <<>>
        /\ kinds = [big |-> 1099511627776, name |-> "text", numbers |-> Nat, sure |-> TRUE]
Tick == /\ clock' = IF clock = Last THEN -2 ELSE clock + 1
        /\ log' = IF clock % 4 = 3 THEN <<>> ELSE Append(log, clock % 2 = 0)
        /\ UNCHANGED <<held, kinds>>
Take(o) == /\ \E item \in {"cup", "pen"} \ held[o] : held' = [held EXCEPT ![o] = @ \cup {item}]
           /\ UNCHANGED <<clock, log, kinds>>
Next == Tick \/ \E o \in Owner : Take(o)
Spec == Init /\ [][Next]_vars /\ WF_vars(Tick)

Early == clock < Last \/ \E o \in Owner : Cardinality(held[o]) < 2
Alike == Permutations(Owner)
Fills == <>[](\A o \in Owner : held[o] # {})
====
