------------------------------ MODULE ChordRing -----------------------------
(***************************************************************************)
(* Ring maintenance in Chord, under the conditions with which Zave showed  *)
(* it correct: one node, the anchor, never fails, and no failure takes     *)
(* the last live successor of a member. Nodes join, fail and come back,    *)
(* and repair their two successor pointers and their predecessor pointer   *)
(* by asking each other. From every member, the best successors must       *)
(* still lead to the anchor.                                               *)
(***************************************************************************)
EXTENDS Integers

CONSTANT N
ASSUME RingSize == N \in Nat /\ N > 1

Node == 0..(N - 1)
Anchor == 0
None == -1

\* Going round from a, we meet b before c.
Between(a, b, c) == (a < b /\ b < c) \/ (b < c /\ c < a) \/ (c < a /\ a < b)

VARIABLES
  members,  \* the nodes that have joined and not failed since
  first,    \* first[n]: the successor of n
  second,   \* second[n]: the successor to use if the first has failed
  pred      \* pred[n]: the nearest node known to point at n

vars == <<members, first, second, pred>>

TypeOK ==
  /\ members \in SUBSET Node
  /\ first \in [Node -> Node \cup {None}]
  /\ second \in [Node -> Node \cup {None}]
  /\ pred \in [Node -> Node \cup {None}]

\* The anchor and one other node point at each other.
Init ==
  \E other \in Node \ {Anchor} :
    /\ members = {Anchor, other}
    /\ first = [n \in Node |-> IF n = Anchor THEN other ELSE IF n = other THEN Anchor ELSE None]
    /\ second = [n \in Node |-> None]
    /\ pred = first

\* A lookup has given n the successor s. Lookups may be stale, but never pass the anchor.
Join(n, s) ==
  /\ n \notin members
  /\ s \in members
  /\ ~Between(n, Anchor, s)
  /\ members' = members \cup {n}
  /\ first' = [first EXCEPT ![n] = s]
  /\ UNCHANGED <<second, pred>>

\* The successor of n knows a closer node, which may have failed meanwhile.
Stabilize(n, s) ==
  /\ n \in members
  /\ s \in members
  /\ first[n] = s
  /\ pred[s] # None
  /\ Between(n, pred[s], s)
  /\ first' = [first EXCEPT ![n] = pred[s]]
  /\ second' = [second EXCEPT ![n] = s]
  /\ UNCHANGED <<members, pred>>

Notify(n, s) ==
  /\ n \in members
  /\ s \in members
  /\ first[n] = s
  /\ pred[s] = None \/ Between(pred[s], n, s)
  /\ pred' = [pred EXCEPT ![s] = n]
  /\ UNCHANGED <<members, first, second>>

Inherit(n, s) ==
  /\ n \in members
  /\ s \in members
  /\ first[n] = s
  /\ second' = [second EXCEPT ![n] = first[s]]
  /\ UNCHANGED <<members, first, pred>>

Promote(n) ==
  /\ n \in members
  /\ first[n] \notin members
  /\ first' = [first EXCEPT ![n] = second[n]]
  /\ second' = [second EXCEPT ![n] = None]
  /\ UNCHANGED <<members, pred>>

Fail(n) ==
  /\ n \in members \ {Anchor}
  /\ \A m \in members \ {n} :
       /\ first[m] = n => second[m] \in members \ {n}
       /\ second[m] = n => first[m] \in members \ {n}
  /\ members' = members \ {n}
  /\ first' = [first EXCEPT ![n] = None]
  /\ second' = [second EXCEPT ![n] = None]
  /\ pred' = [pred EXCEPT ![n] = None]

Next ==
  \/ \E n, s \in Node : Join(n, s) \/ Stabilize(n, s) \/ Notify(n, s) \/ Inherit(n, s)
  \/ \E n \in Node : Promote(n) \/ Fail(n)

Spec == Init /\ [][Next]_vars

Best(n) == IF first[n] \in members THEN first[n] ELSE second[n]

\* Each hop goes to a member and never passes the anchor, so the hops end there.
Connected ==
  \A n \in Node :
    n \in members => Best(n) \in members /\ (n = Anchor \/ Best(n) = Anchor \/ n < Best(n))
=============================================================================
