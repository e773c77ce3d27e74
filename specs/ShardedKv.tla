------------------------------ MODULE ShardedKv -----------------------------
(***************************************************************************)
(* A key-value store that moves keys between servers while it runs. The    *)
(* owner of a key serves its reads and writes. To move a key, the owner    *)
(* gives it up and sends it, with its value, to another server. Whichever  *)
(* server answers a read must have the value that was written last.        *)
(***************************************************************************)
CONSTANTS Server, Key, Value

VARIABLES
  owned,    \* owned[s]: the keys that s serves
  store,    \* store[s][k]: the copy of k at s, which is stale once s gives k up
  transit,  \* <<s, k, v>>: key k, with value v, is on its way to s
  latest    \* latest[k]: the last value written to k; no server reads this

vars == <<owned, store, transit, latest>>

TypeOK ==
  /\ owned \in [Server -> SUBSET Key]
  /\ store \in [Server -> [Key -> Value]]
  /\ transit \in SUBSET (Server \X Key \X Value)
  /\ latest \in [Key -> Value]

\* One server starts with every key.
Init ==
  \E first \in Server, blank \in Value :
    /\ owned = [s \in Server |-> IF s = first THEN Key ELSE {}]
    /\ store = [s \in Server |-> [k \in Key |-> blank]]
    /\ transit = {}
    /\ latest = [k \in Key |-> blank]

Write(s, k, v) ==
  /\ k \in owned[s]
  /\ store' = [store EXCEPT ![s][k] = v]
  /\ latest' = [latest EXCEPT ![k] = v]
  /\ UNCHANGED <<owned, transit>>

HandOver(s, t, k) ==
  /\ k \in owned[s]
  /\ owned' = [owned EXCEPT ![s] = @ \ {k}]
  /\ transit' = transit \cup {<<t, k, store[s][k]>>}
  /\ UNCHANGED <<store, latest>>

TakeOver(s, k, v) ==
  /\ <<s, k, v>> \in transit
  /\ transit' = transit \ {<<s, k, v>>}
  /\ owned' = [owned EXCEPT ![s] = @ \cup {k}]
  /\ store' = [store EXCEPT ![s][k] = v]
  /\ UNCHANGED latest

Next ==
  \/ \E s \in Server, k \in Key, v \in Value : Write(s, k, v) \/ TakeOver(s, k, v)
  \/ \E s, t \in Server, k \in Key : HandOver(s, t, k)

Spec == Init /\ [][Next]_vars

FreshReads == \A s \in Server, k \in Key : k \in owned[s] => store[s][k] = latest[k]
=============================================================================
