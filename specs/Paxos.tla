-------------------------------- MODULE Paxos -------------------------------
(***************************************************************************)
(* Single-decree Paxos in the relational style of "Paxos made EPR" (Padon, *)
(* Losa, Sagiv and Shoham). Each kind of message is a relation that only   *)
(* grows, so messages may arrive late, twice or never. As in that paper's  *)
(* final model, a proposer reads the earlier votes of its quorum directly: *)
(* an acceptor that has joined ballot b casts no more votes below b, so    *)
(* they are the votes that its reply would have reported.                  *)
(***************************************************************************)
EXTENDS Naturals

CONSTANTS Acceptor, Value, Quorum, MaxBallot

ASSUME BallotsAreNumbers == MaxBallot \in Nat
ASSUME QuorumsAreAcceptors == Quorum \subseteq SUBSET Acceptor
ASSUME QuorumsIntersect == \A Q, R \in Quorum : Q \cap R # {}

Ballot == 1..MaxBallot

VARIABLES
  opened,    \* the ballots that acceptors have been asked to join (1a)
  joined,    \* <<a, b>>: a has joined b (1b)
  left,      \* <<a, b>>: a has joined a ballot above b
  proposed,  \* <<b, v>>: v is proposed in b (2a)
  voted,     \* <<a, b, v>>: a has voted for v in b (2b)
  decided    \* <<b, v>>: someone has learned that b chose v

vars == <<opened, joined, left, proposed, voted, decided>>

TypeOK ==
  /\ opened \in SUBSET Ballot
  /\ joined \in SUBSET (Acceptor \X Ballot)
  /\ left \in SUBSET (Acceptor \X Ballot)
  /\ proposed \in SUBSET (Ballot \X Value)
  /\ voted \in SUBSET (Acceptor \X Ballot \X Value)
  /\ decided \in SUBSET (Ballot \X Value)

Init ==
  /\ opened = {}
  /\ joined = {}
  /\ left = {}
  /\ proposed = {}
  /\ voted = {}
  /\ decided = {}

Open(b) ==
  /\ opened' = opened \cup {b}
  /\ UNCHANGED <<joined, left, proposed, voted, decided>>

Join(a, b) ==
  /\ b \in opened
  /\ <<a, b>> \notin left
  /\ joined' = joined \cup {<<a, b>>}
  /\ left' = left \cup {<<a, c>> : c \in {d \in Ballot : d < b}}
  /\ UNCHANGED <<opened, proposed, voted, decided>>

\* No member of Q has voted below b.
NoVote(Q, b) == \A a \in Q, c \in Ballot, w \in Value : c < b => <<a, c, w>> \notin voted

\* The highest vote below b among the members of Q is for v.
HighestVote(Q, b, v) ==
  \E c \in Ballot :
    /\ c < b
    /\ \E a \in Q : <<a, c, v>> \in voted
    /\ \A a \in Q, d \in Ballot, w \in Value : c < d /\ d < b => <<a, d, w>> \notin voted

Propose(b, v, Q) ==
  /\ \A w \in Value : <<b, w>> \notin proposed
  /\ \A a \in Q : <<a, b>> \in joined
  /\ NoVote(Q, b) \/ HighestVote(Q, b, v)
  /\ proposed' = proposed \cup {<<b, v>>}
  /\ UNCHANGED <<opened, joined, left, voted, decided>>

Vote(a, b, v) ==
  /\ <<b, v>> \in proposed
  /\ <<a, b>> \notin left
  /\ voted' = voted \cup {<<a, b, v>>}
  /\ UNCHANGED <<opened, joined, left, proposed, decided>>

Decide(b, v, Q) ==
  /\ \A a \in Q : <<a, b, v>> \in voted
  /\ decided' = decided \cup {<<b, v>>}
  /\ UNCHANGED <<opened, joined, left, proposed, voted>>

Next ==
  \/ \E b \in Ballot : Open(b)
  \/ \E a \in Acceptor, b \in Ballot : Join(a, b)
  \/ \E a \in Acceptor, b \in Ballot, v \in Value : Vote(a, b, v)
  \/ \E b \in Ballot, v \in Value, Q \in Quorum : Propose(b, v, Q) \/ Decide(b, v, Q)

Spec == Init /\ [][Next]_vars

Agreement == \A b, c \in Ballot, v, w \in Value : <<b, v>> \in decided /\ <<c, w>> \in decided => v = w
=============================================================================
