---------------------------- MODULE RingElection ----------------------------
(***************************************************************************)
(* Chang and Roberts's election. Nodes stand in a ring, each with its own  *)
(* number, in any order. A node sends its number to its neighbour, and     *)
(* passes on only numbers above its own. A node whose number comes back    *)
(* has the highest, and leads. There is never more than one leader.        *)
(***************************************************************************)
EXTENDS Naturals

CONSTANT N
ASSUME RingSize == N \in Nat /\ N > 0

Node == 1..N
Neighbour(n) == IF n = N THEN 1 ELSE n + 1

\* Going round from a, we meet b before c. For use in lemmas.
Between(a, b, c) == (a < b /\ b < c) \/ (b < c /\ c < a) \/ (c < a /\ a < b)

VARIABLES
  id,      \* id[n]: the number of n, which never changes
  inbox,   \* inbox[n]: the numbers that have been sent to n
  leaders

vars == <<id, inbox, leaders>>

TypeOK ==
  /\ id \in [Node -> 1..N]
  /\ inbox \in [Node -> SUBSET (1..N)]
  /\ leaders \in SUBSET Node

Init ==
  /\ id \in [Node -> 1..N]
  /\ \A m, n \in Node : id[m] = id[n] => m = n
  /\ inbox = [n \in Node |-> {}]
  /\ leaders = {}

Send(n, i) == inbox' = [inbox EXCEPT ![Neighbour(n)] = @ \cup {i}]

Stand(n) ==
  /\ Send(n, id[n])
  /\ UNCHANGED <<id, leaders>>

Pass(n, i) ==
  /\ i \in inbox[n]
  /\ i > id[n]
  /\ Send(n, i)
  /\ UNCHANGED <<id, leaders>>

Lead(n) ==
  /\ id[n] \in inbox[n]
  /\ leaders' = leaders \cup {n}
  /\ UNCHANGED <<id, inbox>>

Next ==
  \/ \E n \in Node : Stand(n) \/ Lead(n)
  \/ \E n \in Node, i \in 1..N : Pass(n, i)

Spec == Init /\ [][Next]_vars

OneLeader == \A m, n \in Node : m \in leaders /\ n \in leaders => m = n
=============================================================================
