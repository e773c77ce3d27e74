---- MODULE VectorClocks ----
EXTENDS Naturals, Sequences, Functions
LOCAL INSTANCE TLC
LOCAL Time(clock, node) == IF node \in DOMAIN clock THEN clock[node] ELSE 0
IsCausalOrder(log, Clock(_)) ==
  \A later \in 1..Len(log) : \A i \in 1..later - 1 :
    \E node \in DOMAIN Clock(log[later]) : Clock(log[later])[node] > Time(Clock(log[i]), node)
\* An event's clock sums to more than the clock of any event before it.
CausalOrder(log, Clock(_), Node(_), Nodes(_)) ==
  LET Age(event) == SumFunctionOnSet(Clock(event), Nodes(Clock(event)))
  IN SortSeq(log, LAMBDA x, y : Age(x) < Age(y))
====
