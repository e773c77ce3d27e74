------------------------------ MODULE Mailbox ------------------------------
(* A bounded first-in, first-out mailbox. Once it is closed nothing more  *)
(* goes in, but what it holds still comes out.                            *)
EXTENDS Naturals, Sequences
CONSTANTS Capacity, Letter
VARIABLES queue, closed

Init == queue = <<>> /\ closed = FALSE

Put(letter) == /\ ~closed
               /\ Len(queue) < Capacity
               /\ queue' = Append(queue, letter)
               /\ UNCHANGED closed

Take(letter) == /\ queue # <<>>
                /\ Head(queue) = letter
                /\ queue' = Tail(queue)
                /\ UNCHANGED closed

Close == closed' = TRUE /\ UNCHANGED queue

Next == Close \/ \E letter \in Letter : Put(letter) \/ Take(letter)

Bounded == Len(queue) <= Capacity
=============================================================================
