--------------------------- MODULE TwoPhaseCommit ---------------------------
(***************************************************************************)
(* A coordinator asks every shard to vote on a transaction, and commits    *)
(* it only if all vote yes. It may give up at any time before it decides.  *)
(* Messages are never removed, so they may arrive late, twice or never.    *)
(* No shard may commit a transaction that another aborts.                  *)
(***************************************************************************)
CONSTANT Shard

VARIABLES
  phase,    \* phase[s]: how far shard s has got
  yes,      \* the shards that have sent a yes vote
  no,       \* the shards that have sent a no vote
  counted,  \* the yes votes that the coordinator has received
  verdict   \* what the coordinator has announced

vars == <<phase, yes, no, counted, verdict>>

TypeOK ==
  /\ phase \in [Shard -> {"active", "ready", "committed", "aborted"}]
  /\ yes \in SUBSET Shard
  /\ no \in SUBSET Shard
  /\ counted \in SUBSET Shard
  /\ verdict \in {"open", "commit", "abort"}

Init ==
  /\ phase = [s \in Shard |-> "active"]
  /\ yes = {}
  /\ no = {}
  /\ counted = {}
  /\ verdict = "open"

\* A shard that votes yes gives up its right to abort on its own.
VoteYes(s) ==
  /\ phase[s] = "active"
  /\ phase' = [phase EXCEPT ![s] = "ready"]
  /\ yes' = yes \cup {s}
  /\ UNCHANGED <<no, counted, verdict>>

VoteNo(s) ==
  /\ phase[s] = "active"
  /\ phase' = [phase EXCEPT ![s] = "aborted"]
  /\ no' = no \cup {s}
  /\ UNCHANGED <<yes, counted, verdict>>

Count(s) ==
  /\ verdict = "open"
  /\ s \in yes
  /\ counted' = counted \cup {s}
  /\ UNCHANGED <<phase, yes, no, verdict>>

AnnounceCommit ==
  /\ verdict = "open"
  /\ counted = Shard
  /\ verdict' = "commit"
  /\ UNCHANGED <<phase, yes, no, counted>>

\* After a no vote, or after waiting too long.
AnnounceAbort ==
  /\ verdict = "open"
  /\ verdict' = "abort"
  /\ UNCHANGED <<phase, yes, no, counted>>

Obey(s) ==
  /\ verdict # "open"
  /\ phase' = [phase EXCEPT ![s] = IF verdict = "commit" THEN "committed" ELSE "aborted"]
  /\ UNCHANGED <<yes, no, counted, verdict>>

Next ==
  \/ \E s \in Shard : VoteYes(s) \/ VoteNo(s) \/ Count(s) \/ Obey(s)
  \/ AnnounceCommit
  \/ AnnounceAbort

Spec == Init /\ [][Next]_vars

Atomic == \A s, t \in Shard : phase[s] = "committed" => phase[t] # "aborted"
=============================================================================
