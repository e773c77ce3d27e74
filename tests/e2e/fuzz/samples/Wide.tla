---- MODULE Wide ----
\* Most forms of the language, in a model that passes.
EXTENDS Integers, Sequences, FiniteSets, Bags, TLC, TLAPS
CONSTANTS Node, Limit, None, Weight(_)
ASSUME Positive == Limit \in Nat \ {0}
VARIABLES count, owner, queue, seen
vars == <<count, owner, queue, seen>>

  ---- MODULE Clock ----
  CONSTANT Top
  VARIABLE now
  Tick == now' = (now + 1) % Top
  Spec == now = 0 /\ [][Tick]_now
  ====
Hours == INSTANCE Clock WITH Top <- Limit, now <- count
Watch(top) == INSTANCE Clock WITH Top <- top, now <- count

RECURSIVE Power(_, _)
Power(base, n) == IF n <= 0 THEN 1 ELSE base * Power(base, n - 1)
a ++ b == (a + b) % 7
factorial[n \in 0..4] == IF n = 0 THEN 1 ELSE n * factorial[n - 1]
LOCAL Twice(F(_), value) == F(F(value))
Double(n) == 2 * n
Message == [from : Node, kind : {"ask", "tell\n"}]

Init == /\ count = 0 /\ queue = << >>
        /\ owner \in [Node -> {None}]
        /\ seen = {}
Ask(n) == /\ Len(queue) < 1 (* a (* nested *) comment *)
          /\ queue' = Append(queue, [from |-> n, kind |-> "ask"])
          /\ UNCHANGED <<count, owner, seen>>
Grant == LET first == Head(queue) IN
  /\ queue # <<>> ∧ queue' = Tail(queue)
  /\ \/ owner' = [owner EXCEPT ![first.from] = IF @ = None THEN first.from ELSE @]
     \/ label :: owner' = (first.from :> None) @@ owner
  /\ \E part \in SUBSET {first.from} : seen' = part
  /\ Hours!Tick
Next == Grant \/ \E n \in Node : Ask(n)
Spec == Init /\ [][Next]_vars /\ WF_vars(Grant) /\ \A n \in Node : SF_<<queue>>(Ask(n))

TypeOK == /\ count \in 0..Limit /\ queue \in Seq(Message)
          /\ seen \subseteq Node /\ DOMAIN owner = Node
Sundry == /\ Twice(LAMBDA n : n ++ Weight(count), \h1F) >= -1
          /\ CASE count = 0 -> factorial[3] = 6 [] OTHER -> 2 ^ count = Power(\b10, count)
          /\ \A <<i, j>> \in (1..2) \X {3}, k \in BOOLEAN : i < j \/ k
          /\ Cardinality(UNION {{n, None} : n \in {m \in Node : m \notin seen}}) <= 3
          /\ BagCardinality(SetToBag(seen)) = CHOOSE size \in 0..2 : size = Cardinality(seen)
          /\ queue /= <<>> => ENABLED <<Grant>>_vars
Small == count < 5
Slow == count' - count <= 1
Swaps == Permutations(Node)
Shown == [clock |-> count]
Served == queue # <<>> ~> queue = <<>>
Refines == Watch(Limit)!Spec /\ []<>(count = 0)

THEOREM Safe == ASSUME NEW n \in Node PROVE Spec => []TypeOK
<1>1. Init => TypeOK BY Positive DEF Init, TypeOK
<1>2. CASE Ask(n)
  <2> SUFFICES TypeOK' OBVIOUS
  <2>1. PICK m \in Node : Ask(m)!1 OMITTED
  <2> QED BY <2>1
<1> QED BY <1>1, <1>2, PTL DEF Spec
====
