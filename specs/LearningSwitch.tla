--------------------------- MODULE LearningSwitch ---------------------------
(***************************************************************************)
(* Switches learn routes from the packets that they see. The first time    *)
(* that a switch sees a packet from some source, it routes all later       *)
(* packets for that source back the way this one came. It floods a packet  *)
(* for which it has no route. Whatever the links, the routes towards each  *)
(* node form a forest: no packet is ever routed in a circle.               *)
(*                                                                         *)
(* As in the I4 benchmark, a routing table is kept as its reflexive and    *)
(* transitive closure, so that "no circle" is a first-order formula.       *)
(***************************************************************************)
CONSTANTS Node, Packet

VARIABLES
  link,     \* <<x, y>>: a cable joins x and y; never changes
  source,   \* source[p]; never changes
  target,   \* target[p]; never changes
  pending,  \* <<p, x, y>>: packet p has been sent from x to y
  learned,  \* <<a, x>>: x has a route towards a
  path      \* <<a, x, y>>: the routes towards a lead from x to y in zero or more hops

vars == <<link, source, target, pending, learned, path>>

TypeOK ==
  /\ link \in SUBSET (Node \X Node)
  /\ source \in [Packet -> Node]
  /\ target \in [Packet -> Node]
  /\ pending \in SUBSET (Packet \X Node \X Node)
  /\ learned \in SUBSET (Node \X Node)
  /\ path \in SUBSET (Node \X Node \X Node)

Init ==
  /\ link \in SUBSET (Node \X Node)
  /\ \A x, y \in Node : <<x, y>> \in link => x # y /\ <<y, x>> \in link
  /\ source \in [Packet -> Node]
  /\ target \in [Packet -> Node]
  /\ pending = {}
  /\ learned = {}
  /\ path = {<<a, x, x>> : a \in Node, x \in Node}

\* y is the first hop from x towards a.
NextHop(a, x, y) ==
  /\ x # y
  /\ <<a, x, y>> \in path
  /\ \A z \in Node : z # x /\ <<a, x, z>> \in path => <<a, y, z>> \in path

\* Switch y has received a packet of a from x.
Learn(a, x, y) ==
  IF y # a /\ <<a, y>> \notin learned
  THEN /\ learned' = learned \cup {<<a, y>>}
       /\ path' = path \cup {t \in Node \X Node \X Node :
                               t[1] = a /\ <<a, t[2], y>> \in path /\ <<a, x, t[3]>> \in path}
  ELSE UNCHANGED <<learned, path>>

Inject(p) ==
  /\ pending' = pending \cup {<<p, source[p], source[p]>>}
  /\ UNCHANGED <<link, source, target, learned, path>>

Deliver(p, x, y) ==
  /\ <<p, x, y>> \in pending
  /\ y = target[p]
  /\ Learn(source[p], x, y)
  /\ UNCHANGED <<link, source, target, pending>>

Flood(p, x, y) ==
  /\ <<p, x, y>> \in pending
  /\ y # target[p]
  /\ <<target[p], y>> \notin learned
  /\ Learn(source[p], x, y)
  /\ pending' = pending \cup {<<p, y, z>> : z \in {n \in Node : n # x /\ <<y, n>> \in link}}
  /\ UNCHANGED <<link, source, target>>

Route(p, x, y, z) ==
  /\ <<p, x, y>> \in pending
  /\ y # target[p]
  /\ <<target[p], y>> \in learned
  /\ NextHop(target[p], y, z)
  /\ Learn(source[p], x, y)
  /\ pending' = pending \cup {<<p, y, z>>}
  /\ UNCHANGED <<link, source, target>>

Next ==
  \/ \E p \in Packet : Inject(p)
  \/ \E p \in Packet, x, y \in Node : Deliver(p, x, y) \/ Flood(p, x, y)
  \/ \E p \in Packet, x, y, z \in Node : Route(p, x, y, z)

Spec == Init /\ [][Next]_vars

\* For each a, `path` is a partial order in which the nodes after any node form a line.
Forest ==
  /\ \A a, x \in Node : <<a, x, x>> \in path
  /\ \A a, x, y, z \in Node : <<a, x, y>> \in path /\ <<a, y, z>> \in path => <<a, x, z>> \in path
  /\ \A a, x, y \in Node : <<a, x, y>> \in path /\ <<a, y, x>> \in path => x = y
  /\ \A a, x, y, z \in Node :
       <<a, x, y>> \in path /\ <<a, x, z>> \in path => <<a, y, z>> \in path \/ <<a, z, y>> \in path
=============================================================================
