---- MODULE Graphs ----
EXTENDS Naturals, Sequences, FiniteSets, SequencesExt, Relation
EmptyGraph == [node |-> {}, edge |-> {}]
Graphs(nodes) == [node : {nodes}, edge : SUBSET (nodes \X nodes)]
IsDirectedGraph(graph) == DOMAIN graph = {"node", "edge"} /\ graph.edge \subseteq graph.node \X graph.node
Transpose(graph) == [node |-> graph.node, edge |-> {<<to, from>> : <<from, to>> \in graph.edge}]
IsUndirectedGraph(graph) == IsDirectedGraph(graph) /\ Transpose(graph) = graph
DirectedSubgraph(graph) ==
  UNION {[node : {nodes}, edge : SUBSET (graph.edge \cap (nodes \X nodes))] : nodes \in SUBSET graph.node}
UndirectedSubgraph(graph) == {part \in DirectedSubgraph(graph) : IsUndirectedGraph(part)}
GraphUnion(left, right) == [node |-> left.node \cup right.node, edge |-> left.edge \cup right.edge]

Successors(graph, from) == {to \in graph.node : <<from, to>> \in graph.edge}
Predecessors(graph, to) == {from \in graph.node : <<from, to>> \in graph.edge}
AllSuccessors(graph, nodes) == UNION {Successors(graph, from) : from \in nodes}
AllPredecessors(graph, nodes) == UNION {Predecessors(graph, to) : to \in nodes}
InDegree(graph, to) == Cardinality(Predecessors(graph, to))
OutDegree(graph, from) == Cardinality(Successors(graph, from))
Roots(graph) == {to \in graph.node : InDegree(graph, to) = 0}
Leaves(graph) == {from \in graph.node : OutDegree(graph, from) = 0}
LOCAL Reached(Step(_, _), graph, nodes) ==
  Fold(LAMBDA found, round : found \cup Step(graph, found), nodes, 2..Cardinality(graph.node))
Descendants(graph, from) == Reached(AllSuccessors, graph, Successors(graph, from))
Ancestors(graph, to) == Reached(AllPredecessors, graph, Predecessors(graph, to))

Path(graph) ==
  {path \in Seq(graph.node) : Len(path) > 0 /\ \A i \in 2..Len(path) : <<path[i - 1], path[i]>> \in graph.edge}
SimplePath(graph) ==
  LET Longer(path) == {Append(path, to) : to \in Successors(graph, Last(path)) \ Range(path)}
  IN Fold(LAMBDA paths, length : paths \cup UNION {Longer(path) : path \in {last \in paths : Len(last) = length}},
          {<<first>> : first \in graph.node}, 1..Cardinality(graph.node))
AreConnectedIn(from, to, graph) == from \in graph.node /\ (from = to \/ to \in Descendants(graph, from))
ConnectionsIn(graph) ==
  ReflexiveTransitiveClosure([from, to \in graph.node |-> <<from, to>> \in graph.edge], graph.node)
IsStronglyConnected(graph) == \A from \in graph.node : graph.node \subseteq Descendants(graph, from) \cup {from}
HasCycle(graph) == \E from \in graph.node : from \in Descendants(graph, from)
IsDag(graph) == IsDirectedGraph(graph) /\ ~HasCycle(graph)
IsTreeWithRoot(graph, root) ==
  /\ IsDirectedGraph(graph)
  /\ Leaves(graph) = {root}
  /\ \A from \in graph.node \ {root} : OutDegree(graph, from) = 1 /\ root \in Descendants(graph, from)
IsBipartiteWithPartitions(graph, left, right) ==
  /\ left \cap right = {}
  /\ graph.node \subseteq left \cup right
  /\ graph.edge \subseteq (left \X right) \cup (right \X left)
====
