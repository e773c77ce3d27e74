---- MODULE GraphViz ----
DotDiGraph(graph, NodeLabel(_), EdgeLabel(_)) == Primitive
====
