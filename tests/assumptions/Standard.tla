---- MODULE Standard ----
\* TLC's own modules, against plain definitions on all small inputs.
EXTENDS Integers, Sequences, FiniteSets, TLC, Bags, TLCExt, Json, Randomization

Seqs == UNION {[1..n -> 1..3] : n \in 0..4}
Copies(x, seq) == Cardinality({i \in DOMAIN seq : seq[i] = x})
ASSUME \A seq \in Seqs :
  LET sorted == SortSeq(seq, <)
  IN /\ \A i \in 2..Len(seq) : sorted[i - 1] <= sorted[i]
     /\ \A x \in 1..3 : Copies(x, sorted) = Copies(x, seq)
ASSUME SortSeq(<<<<2, 1>>, <<1, 2>>, <<2, 3>>, <<1, 4>>>>, LAMBDA x, y : x[1] < y[1]) = <<<<1, 2>>, <<1, 4>>, <<2, 1>>, <<2, 3>>>>
ASSUME \A n \in {0, 6, 200} : SelectSeq([i \in 1..n |-> -i], LAMBDA x : x % 2 = 0) = [i \in 1..n \div 2 |-> -2 * i]
ASSUME Permutations({1, 2, 3}) = {f \in [1..3 -> 1..3] : {f[i] : i \in 1..3} = 1..3}
ASSUME IsFiniteSet(SUBSET (1..40)) /\ ~IsFiniteSet(Nat) /\ ~IsFiniteSet(Seq({1}))
ASSUME ToString(<<1, "a", {TRUE}>>) = "<<1, \"a\", {TRUE}>>"

AllBags == UNION {[set -> 1..2] : set \in SUBSET {"p", "q"}}
ASSUME \A x, y \in AllBags :
  /\ IsABag(x (+) y) /\ IsABag(x (-) y)
  /\ (x (+) y) (-) y = x
  /\ BagCardinality(x (+) y) = BagCardinality(x) + BagCardinality(y)
  /\ (x \sqsubseteq y) = (x (-) y = EmptyBag)
  /\ x # y => BagUnion({x, y}) = x (+) y
ASSUME \A x \in AllBags : SubBag(x) = {y \in AllBags : y \sqsubseteq x}
ASSUME BagOfAll(LAMBDA x : x % 2, (1 :> 2) @@ (2 :> 1) @@ (3 :> 4)) = (0 :> 1) @@ (1 :> 6)

ASSUME TLCGetOrDefault(7, "none") = "none" /\ TLCSet(7, 1) /\ TLCGetAndSet(7, +, 2, 0) = 1 /\ TLCGet(7) = 3
ASSUME TLCGet("config").mode = "bfs" /\ TLCGet("-Dunset") = "-Dunset"
ASSUME TLCModelValue("m") # "m" /\ ToString(TLCModelValue("m")) = "m"

ASSUME ToJson([list |-> <<1, TRUE, {"x"}>>]) = "{\"list\":[1,true,[\"x\"]]}"
ASSUME ToJsonObject(<<"x">>) = "{\"0\":\"x\"}"

ASSUME LET some == RandomSubset(5, [1..8 -> 1..9]) IN Cardinality(some) = 5 /\ some \subseteq [1..8 -> 1..9]
ASSUME RandomSubset(3, 1..3) = 1..3 /\ RandomSetOfSubsets(4, 2, 1..5) \subseteq SUBSET (1..5)
====
