--------------------------- MODULE HybridBroadcast --------------------------
(***************************************************************************)
(* Reliable broadcast under Widder and Schmid's hybrid faults. A node      *)
(* echoes once it gets the broadcast itself, or echoes from a weak         *)
(* quorum. It accepts once it has echoes from a strong quorum. A faulty    *)
(* node is of one of these kinds:                                          *)
(*                                                                         *)
(*   crash      follows the protocol, but its echo reaches all or none;    *)
(*   omission   follows the protocol, but its echo may reach only some;    *)
(*   symmetric  may echo without cause, but then to all;                   *)
(*   byzantine  may send anything to anyone, and accept at will.           *)
(*                                                                         *)
(* No node that follows the protocol accepts a forged broadcast.           *)
(***************************************************************************)
CONSTANTS Node, WeakQuorum, StrongQuorum

ASSUME QuorumsAreNodes == WeakQuorum \subseteq SUBSET Node /\ StrongQuorum \subseteq SUBSET Node
ASSUME StrongContainsWeak == \A S \in StrongQuorum : \E W \in WeakQuorum : W \subseteq S

VARIABLES
  kind,      \* kind[n]: how n fails, if at all; never changes
  informed,  \* the nodes that have got the broadcast itself
  sent,      \* <<m, n>>: m has sent its echo to n
  heard,     \* <<m, n>>: n has received the echo of m
  accepted

vars == <<kind, informed, sent, heard, accepted>>

Kind == {"correct", "crash", "omission", "symmetric", "byzantine"}

\* The fault model: faulty nodes alone never make up a weak quorum.
Tolerated == \A W \in WeakQuorum : \E n \in W : kind[n] = "correct"

TypeOK ==
  /\ kind \in [Node -> Kind]
  /\ informed \in SUBSET Node
  /\ sent \in SUBSET (Node \X Node)
  /\ heard \in SUBSET (Node \X Node)
  /\ accepted \in SUBSET Node

Init ==
  /\ kind \in [Node -> Kind]
  /\ Tolerated
  /\ informed = {}
  /\ sent = {}
  /\ heard = {}
  /\ accepted = {}

Honest(n) == kind[n] \in {"correct", "crash", "omission"}

\* The echo of n reaches the nodes in `to`, if its kind allows that.
Echo(n, to) ==
  /\ \/ to = Node
     \/ kind[n] = "crash" /\ to = {}
     \/ kind[n] = "omission"
  /\ sent' = sent \cup ({n} \X to)

Start(n, to) ==
  /\ Honest(n)
  /\ informed' = informed \cup {n}
  /\ Echo(n, to)
  /\ UNCHANGED <<kind, heard, accepted>>

Hear(m, n) ==
  /\ Honest(n)
  /\ <<m, n>> \in sent
  /\ heard' = heard \cup {<<m, n>>}
  /\ UNCHANGED <<kind, informed, sent, accepted>>

Relay(n, W, to) ==
  /\ Honest(n)
  /\ \A m \in W : <<m, n>> \in heard
  /\ Echo(n, to)
  /\ UNCHANGED <<kind, informed, heard, accepted>>

Accept(n, S) ==
  /\ \A m \in S : <<m, n>> \in heard
  /\ accepted' = accepted \cup {n}
  /\ UNCHANGED <<kind, informed, sent, heard>>

LieToAll(n) ==
  /\ kind[n] = "symmetric"
  /\ sent' = sent \cup ({n} \X Node)
  /\ UNCHANGED <<kind, informed, heard, accepted>>

LieToOne(n, m) ==
  /\ kind[n] = "byzantine"
  /\ sent' = sent \cup {<<n, m>>}
  /\ UNCHANGED <<kind, informed, heard, accepted>>

Pretend(n) ==
  /\ kind[n] = "byzantine"
  /\ accepted' = accepted \cup {n}
  /\ UNCHANGED <<kind, informed, sent, heard>>

Next ==
  \/ \E n \in Node, to \in SUBSET Node : Start(n, to)
  \/ \E n \in Node, W \in WeakQuorum, to \in SUBSET Node : Relay(n, W, to)
  \/ \E n \in Node, S \in StrongQuorum : Accept(n, S)
  \/ \E m, n \in Node : Hear(m, n) \/ LieToOne(m, n)
  \/ \E n \in Node : LieToAll(n) \/ Pretend(n)

Spec == Init /\ [][Next]_vars

Unforgeable == \A n \in Node : n \in accepted /\ Honest(n) => \E m \in Node : m \in informed
=============================================================================
