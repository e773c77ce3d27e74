---- MODULE Community ----
\* The Community Modules, against plain definitions on all small inputs.
EXTENDS Integers, Graphs, BagsExt, Bitwise, Combinatorics, IOUtils

Seqs == BoundedSeq(1..2, 3)
ASSUME Cardinality(Seqs) = 15
ASSUME \A s, t \in Seqs :
  /\ IsPrefix(s, t) = \E rest \in Seqs : s \o rest = t
  /\ IsSuffix(s, t) = \E rest \in Seqs : rest \o s = t
  /\ (s \in SubSeqs(t)) = \E x, y \in Seqs : x \o s \o y = t
  /\ LongestCommonPrefix({s, t}) = CHOOSE p \in CommonPrefixes({s, t}) : Prefixes(p) = CommonPrefixes({s, t})
ASSUME \A s \in Seqs :
  /\ FoldLeft(Append, <<>>, s) = s /\ FoldRight(Cons, s, <<>>) = s /\ FoldSeq(Cons, <<>>, s) = Reverse(s)
  /\ \A i \in DOMAIN s : InsertAt(RemoveAt(s, i), i, s[i]) = s
  /\ SumBag(ToBag(s)) = SumFunction(s)
  /\ SelectLastInSeq(s, LAMBDA x : x = 2) = Max({0} \cup {i \in DOMAIN s : s[i] = 2})
ASSUME SelectInSubSeq(<<2, 1, 2>>, 2, 3, LAMBDA x : x = 2) = 3
ASSUME ReplaceAllSubSeqs("-", "oo", "foo ooo") = "f- -o" /\ ReplaceFirstSubSeq(<<>>, <<2>>, <<1, 2, 2>>) = <<1, 2>>
ASSUME SetToSeq({3, 1, 2}) = <<1, 2, 3>> /\ SetToSortSeq(1..3, >) = <<3, 2, 1>> /\ SetToSeqs(1..3) = Bijection(1..3, 1..3)
ASSUME MapThenFoldSet(Cons, <<>>, LAMBDA x : -x, Max, 1..3) = <<-3, -2, -1>>
ASSUME \A k \in 0..5 : kSubset(k, 1..5) = {s \in SUBSET (1..5) : Cardinality(s) = k}
ASSUME \A k \in 0..5 : Cardinality(kSubset(k, 1..5)) = choose(5, k)
ASSUME Choices({{1, 2}, {2, 3}}) = {{1, 2}, {1, 3}, {2}, {2, 3}} /\ factorial[5] = 120
ASSUME \A m, n \in 0..3 : ExistsSurjection(1..m, 1..n) = (Surjection(1..m, 1..n) # {})

ASSUME \A graph \in Graphs(1..3) :
  LET closed == TransitiveClosure([x, y \in 1..3 |-> <<x, y>> \in graph.edge], 1..3)
  IN /\ HasCycle(graph) = ~IsIrreflexive(closed, 1..3)
     /\ \A x \in 1..3 : Descendants(graph, x) = {y \in 1..3 : closed[x, y]}
     /\ SimplePath(graph) = {path \in SetToAllKPermutations(1..3) : path \in Path(graph)}
U == INSTANCE UndirectedGraphs
ASSUME U!ConnectedComponents([node |-> 1..4, edge |-> {{1, 2}, {2, 4}}]) = {{1, 2, 4}, {3}}
ASSUME IsTotallyOrderedUnder(<=, 1..3) /\ ~IsTotallyOrderedUnder(\subseteq, SUBSET (1..2))

ASSUME \A x, y \in 0..9 : (x & y) + (x | y) = x + y /\ (x ^^ y) = (x | y) - (x & y)
ASSUME Not(5) = 2 /\ shiftR(13, 2) = 3
D == INSTANCE DyadicRationals
ASSUME D!PrettyPrint(D!Add(D!Half(D!One), D!Half(D!Half(D!One)))) = "3/4"
ASSUME atoi("-12") = -12 /\ zeroPadN(7, 3) = "007"
====
