---- MODULE SequencesExt ----
EXTENDS Sequences, Naturals, FiniteSets, FiniteSetsExt, Folds, Functions, Bags, TLC
\* Where an operator uses only Len, SubSeq and \o, it takes strings too.
LOCAL Listed(seq) == seq \o <<>>
LOCAL Take(seq, count) == SubSeq(seq, 1, count)
LOCAL Drop(seq, count) == SubSeq(seq, count + 1, Len(seq))

ToSet(seq) == Range(seq)
ToBag(seq) == [item \in Range(seq) |-> Cardinality({i \in DOMAIN seq : seq[i] = item})]
SetToSeq(set) == Primitive
SetToSeqs(set) == Primitive
SetToSortSeq(set, Before(_, _)) == SortSeq(SetToSeq(set), Before)
SetToAllKPermutations(set) == UNION {SetToSeqs(part) : part \in SUBSET set}
TupleOf(set, length) == [1..length -> set]
SeqOf(set, longest) == Fold(LAMBDA shorter, length : shorter \cup TupleOf(set, length), {}, 0..longest)
BoundedSeq(set, longest) == SeqOf(set, longest)

Contains(seq, item) == \E i \in 1..Len(seq) : seq[i] = item
IsSorted(seq, Before(_, _)) == \A later \in 1..Len(seq) : \A i \in 1..later - 1 : Before(seq[i], seq[later])
Reverse(seq) == [i \in 1..Len(seq) |-> seq[(Len(seq) + 1) - i]]
Remove(seq, item) == SelectSeq(seq, LAMBDA other : other # item)
ReplaceAll(seq, old, new) == [i \in 1..Len(seq) |-> IF seq[i] = old THEN new ELSE seq[i]]

\* These give a position in the whole sequence, or 0.
SelectInSubSeq(seq, from, to, Test(_)) ==
  Fold(LAMBDA found, i : IF found = 0 /\ Test(seq[i]) THEN i ELSE found, 0, from..to)
SelectLastInSubSeq(seq, from, to, Test(_)) ==
  Fold(LAMBDA found, i : IF found = 0 /\ Test(seq[(from + to) - i]) THEN (from + to) - i ELSE found, 0, from..to)
SelectInSeq(seq, Test(_)) == SelectInSubSeq(seq, 1, Len(seq), Test)
SelectLastInSeq(seq, Test(_)) == SelectLastInSubSeq(seq, 1, Len(seq), Test)

InsertAt(seq, at, item) == Append(Take(seq, at - 1), item) \o Drop(seq, at - 1)
ReplaceAt(seq, at, item) == [seq EXCEPT ![at] = item]
RemoveAt(seq, at) == Take(seq, at - 1) \o Drop(seq, at)
RemoveFirstMatch(seq, Test(_)) == LET at == SelectInSeq(seq, Test) IN IF at = 0 THEN seq ELSE RemoveAt(seq, at)
RemoveFirst(seq, item) == RemoveFirstMatch(seq, LAMBDA other : other = item)
Cons(item, seq) == <<item>> \o seq
Snoc(item, seq) == Append(seq, item)
Front(seq) == Take(seq, Len(seq) - 1)
Last(seq) == seq[Len(seq)]

IsPrefix(part, whole) == Len(part) <= Len(whole) /\ (Len(part) = 0 \/ part = Take(whole, Len(part)))
IsSuffix(part, whole) == Len(part) <= Len(whole) /\ (Len(part) = 0 \/ part = Drop(whole, Len(whole) - Len(part)))
IsStrictPrefix(part, whole) == Len(part) < Len(whole) /\ IsPrefix(part, whole)
IsStrictSuffix(part, whole) == Len(part) < Len(whole) /\ IsSuffix(part, whole)
Prefixes(seq) == {Take(seq, count) : count \in 0..Len(seq)}
Suffixes(seq) == {Drop(seq, count) : count \in 0..Len(seq)}
CommonPrefixes(seqs) ==
  {part \in UNION {Prefixes(seq) : seq \in seqs} : \A whole \in seqs : IsPrefix(part, whole)}
LongestCommonPrefix(seqs) ==
  LET some == CHOOSE seq \in seqs : TRUE
  IN Take(some, Cardinality({count \in 1..Len(some) : \A whole \in seqs : IsPrefix(Take(some, count), whole)}))

SeqMod(number, modulus) == ((number - 1) % modulus) + 1
FoldSeq(Combine(_, _), start, seq) == FoldFunction(Combine, start, seq)
FoldLeft(Combine(_, _), start, seq) == Fold(LAMBDA sum, item : Combine(sum, item), start, Listed(seq))
FoldRight(Combine(_, _), seq, start) == Fold(LAMBDA sum, item : Combine(item, sum), start, Reverse(seq))
FoldLeftDomain(Combine(_, _), start, seq) == Fold(LAMBDA sum, i : Combine(sum, i), start, 1..Len(seq))
FoldRightDomain(Combine(_, _), seq, start) == Fold(LAMBDA sum, i : Combine((Len(seq) + 1) - i, sum), start, 1..Len(seq))

FlattenSeq(seqs) == IF Len(seqs) = 0 THEN seqs ELSE FoldLeft(\o, Head(seqs), Tail(seqs))
Zip(left, right) == [i \in 1..Min({Len(left), Len(right)}) |-> <<left[i], right[i]>>]
Interleave(left, right) ==
  CASE Len(left) # Len(right) -> Mismatch(right, "a sequence as long as the first")
    [] Len(left) = 0 -> <<left, right>>
    [] OTHER -> [i \in 1..2 * Len(left) |-> <<IF i % 2 = 1 THEN left[(i + 1) \div 2] ELSE right[i \div 2]>>]
SubSeqs(seq) == UNION {Prefixes(rest) : rest \in Suffixes(seq)}
AllSubSeqs(seq) == FoldLeft(LAMBDA found, item : found \cup {Append(part, item) : part \in found}, {<<>>}, seq)

LOCAL Places(part, whole) ==
  {at \in 1..(Len(whole) + 1) - Len(part) : IsPrefix(part, SubSeq(whole, at, (at + Len(part)) - 1))}
IndexFirstSubSeq(part, whole) == Min(Places(part, whole))
ReplaceSubSeqAt(at, new, old, whole) == Take(whole, at - 1) \o new \o Drop(whole, at - 1 + Len(old))
ReplaceFirstSubSeq(new, old, whole) ==
  LET places == Places(old, whole) IN IF places = {} THEN whole ELSE ReplaceSubSeqAt(Min(places), new, old, whole)
ReplaceAllSubSeqs(new, old, whole) ==
  LET \* A state is the result so far, and how much of the whole it covers.
      Replaced(state, at) ==
        IF at <= state[2] \/ at > Len(whole) THEN state
        ELSE <<state[1] \o SubSeq(whole, state[2] + 1, at - 1) \o new, at - 1 + Len(old)>>
      final == Fold(LAMBDA state, at : Replaced(state, at), <<Take(whole, 0), 0>>, Places(old, whole))
  IN IF old = whole THEN new ELSE final[1] \o Drop(whole, final[2])
====
