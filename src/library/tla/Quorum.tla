---- MODULE Quorum ----
QuorumSystem(set) ==
  {quorums \in SUBSET SUBSET set :
     /\ set \in quorums
     /\ \A quorum \in quorums : /\ \A other \in quorums : quorum \cap other # {}
                                /\ \A extra \in set : quorum \cup {extra} \in quorums}
====
