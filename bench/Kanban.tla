------------------------------- MODULE Kanban -------------------------------
(* A production line of four cells, each with Cards kanban cards. A part    *)
(* goes from cell 1 to cells 2 and 3 together, then to cell 4, and may be   *)
(* sent back for rework in any of them.                                     *)
(*                                                                          *)
(* The model scales by one number, and every state leads back to the first, *)
(* so a search keeps meeting old states. With C = Cards there are           *)
(* (C+1)^3 (C+2)^3 (C+3)^3 (3C^2 + 12C + 10) / 2160 states.                 *)
EXTENDS Naturals
CONSTANT Cards
VARIABLES free, busy, rework, done

Cell == 1..4

Init == /\ free = [c \in Cell |-> Cards]
        /\ busy = [c \in Cell |-> 0]
        /\ rework = [c \in Cell |-> 0]
        /\ done = [c \in Cell |-> 0]

\* One more in each of the cells `up`, and one less in each of `down`.
Moved(count, up, down) ==
  [c \in Cell |-> IF c \in up THEN count[c] + 1 ELSE IF c \in down THEN count[c] - 1 ELSE count[c]]

Pass(from, to) ==
  /\ \A c \in from : done[c] > 0
  /\ \A c \in to : free[c] > 0
  /\ done' = Moved(done, {}, from)
  /\ free' = Moved(free, from, to)
  /\ busy' = Moved(busy, to, {})
  /\ UNCHANGED rework

Finish(c) ==
  /\ busy[c] > 0
  /\ busy' = [busy EXCEPT ![c] = @ - 1]
  /\ done' = [done EXCEPT ![c] = @ + 1]
  /\ UNCHANGED <<free, rework>>

Reject(c) ==
  /\ busy[c] > 0
  /\ busy' = [busy EXCEPT ![c] = @ - 1]
  /\ rework' = [rework EXCEPT ![c] = @ + 1]
  /\ UNCHANGED <<free, done>>

Retry(c) ==
  /\ rework[c] > 0
  /\ rework' = [rework EXCEPT ![c] = @ - 1]
  /\ busy' = [busy EXCEPT ![c] = @ + 1]
  /\ UNCHANGED <<free, done>>

Next == \/ Pass({}, {1}) \/ Pass({1}, {2, 3}) \/ Pass({2, 3}, {4}) \/ Pass({4}, {})
        \/ \E c \in Cell : Finish(c) \/ Reject(c) \/ Retry(c)

CardsAreKept == \A c \in Cell : free[c] + busy[c] + rework[c] + done[c] = Cards
=============================================================================
