---------------------------- MODULE Baton ----------------------------
\* Only the node that holds the baton may work. It passes the baton on in a message.
CONSTANT Node

VARIABLES holders, workers, inFlight
vars == <<holders, workers, inFlight>>

TypeOK == holders \subseteq Node /\ workers \subseteq Node /\ inFlight \subseteq Node

Init == (\E n \in Node : holders = {n}) /\ workers = {} /\ inFlight = {}

Start(n) ==
  /\ n \in holders
  /\ workers' = workers \cup {n}
  /\ UNCHANGED <<holders, inFlight>>

Finish(n) ==
  /\ workers' = workers \ {n}
  /\ UNCHANGED <<holders, inFlight>>

Pass(n, to) ==
  /\ n \in holders
  /\ holders' = holders \ {n}
  /\ inFlight' = inFlight \cup {to}
  /\ UNCHANGED workers

Take(n) ==
  /\ n \in inFlight
  /\ inFlight' = inFlight \ {n}
  /\ holders' = holders \cup {n}
  /\ UNCHANGED workers

Next == \E n \in Node : Start(n) \/ Finish(n) \/ Take(n) \/ \E to \in Node : Pass(n, to)
Spec == Init /\ [][Next]_vars

OneWorker == \A m, n \in workers : m = n
======================================================================
