--------------------------- MODULE QuorumConsensus --------------------------
(***************************************************************************)
(* One round of consensus. Each node votes for one candidate. A candidate  *)
(* that collects the votes of a quorum leads, and may decide one value.    *)
(* Any two quorums share a node, so there is one leader and one decision.  *)
(***************************************************************************)
CONSTANTS Node, Value, Quorum

ASSUME QuorumsAreNodes == Quorum \subseteq SUBSET Node
ASSUME QuorumsIntersect == \A Q, R \in Quorum : Q \cap R # {}

VARIABLES
  ballots,   \* ballots[n]: the candidates to which n has sent its vote
  tally,     \* tally[c]: the nodes whose vote c has received
  leaders,   \* the candidates that have won
  decisions  \* decisions[c]: the values that c has decided

vars == <<ballots, tally, leaders, decisions>>

TypeOK ==
  /\ ballots \in [Node -> SUBSET Node]
  /\ tally \in [Node -> SUBSET Node]
  /\ leaders \in SUBSET Node
  /\ decisions \in [Node -> SUBSET Value]

Init ==
  /\ ballots = [n \in Node |-> {}]
  /\ tally = [n \in Node |-> {}]
  /\ leaders = {}
  /\ decisions = [n \in Node |-> {}]

Vote(n, c) ==
  /\ ballots[n] = {}
  /\ ballots' = [ballots EXCEPT ![n] = @ \cup {c}]
  /\ UNCHANGED <<tally, leaders, decisions>>

Collect(c, n) ==
  /\ c \in ballots[n]
  /\ tally' = [tally EXCEPT ![c] = @ \cup {n}]
  /\ UNCHANGED <<ballots, leaders, decisions>>

Win(c, Q) ==
  /\ Q \subseteq tally[c]
  /\ leaders' = leaders \cup {c}
  /\ UNCHANGED <<ballots, tally, decisions>>

Decide(c, v) ==
  /\ c \in leaders
  /\ decisions[c] = {}
  /\ decisions' = [decisions EXCEPT ![c] = @ \cup {v}]
  /\ UNCHANGED <<ballots, tally, leaders>>

Next ==
  \/ \E n, c \in Node : Vote(n, c) \/ Collect(c, n)
  \/ \E c \in Node, Q \in Quorum : Win(c, Q)
  \/ \E c \in Node, v \in Value : Decide(c, v)

Spec == Init /\ [][Next]_vars

Agreement == \A c, d \in Node, v, w \in Value : v \in decisions[c] /\ w \in decisions[d] => v = w
=============================================================================
