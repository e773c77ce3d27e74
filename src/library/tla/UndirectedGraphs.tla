---- MODULE UndirectedGraphs ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE FiniteSets
LOCAL Directed == INSTANCE Graphs
LOCAL BothWays(graph) == [node |-> graph.node, edge |-> {<<x, y>> \in graph.node \X graph.node : {x, y} \in graph.edge}]
LOCAL Pairs(nodes) == {{x, y} : x, y \in nodes}
UndirectedGraphs(nodes) == [node : {nodes}, edge : SUBSET Pairs(nodes)]
IsUndirectedGraph(graph) == DOMAIN graph = {"node", "edge"} /\ graph.edge \subseteq Pairs(graph.node)
IsLoopFreeUndirectedGraph(graph) == IsUndirectedGraph(graph) /\ \A ends \in graph.edge : Cardinality(ends) = 2
UndirectedSubgraph(graph) ==
  UNION {[node : {nodes}, edge : SUBSET (graph.edge \cap Pairs(nodes))] : nodes \in SUBSET graph.node}
Path(graph) == Directed!Path(BothWays(graph))
SimplePath(graph) == Directed!SimplePath(BothWays(graph))
AreConnectedIn(from, to, graph) == Directed!AreConnectedIn(from, to, BothWays(graph))
ConnectedComponents(graph) ==
  LET directed == BothWays(graph) IN {Directed!Descendants(directed, from) \cup {from} : from \in graph.node}
IsStronglyConnected(graph) == Cardinality(ConnectedComponents(graph)) = 1
====
