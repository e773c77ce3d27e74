---- MODULE Operators ----
\* Definitions, recursion, instances and subexpressions.
EXTENDS Integers, Sequences, FiniteSets

Twice(F(_), x) == F(F(x))
a ++ b == <<a, b>>
Apply(F(_, _), x, y) == F(x, y)
ASSUME \A k \in 1..3 : Twice(LAMBDA x : x * k, 2) = 2 * k * k
ASSUME Apply(++, 1, 2) = <<1, 2>> /\ Apply(-, 1, 2) = -1 /\ Apply(\cup, {1}, {2}) = {1, 2}

First(x, y) == x
ASSUME First(1, 1 \div 0) = 1 /\ LET unused == Head(<<>>) IN TRUE

RECURSIVE Even(_), Odd(_)
Even(n) == n = 0 \/ Odd(n - 1)
Odd(n) == n # 0 /\ Even(n - 1)
ASSUME {n \in 0..6 : Even(n)} = {0, 2, 4, 6}

RECURSIVE Reduce(_, _, _)
Reduce(F(_, _), seq, sum) == IF seq = <<>> THEN sum ELSE Reduce(F, Tail(seq), F(sum, Head(seq)))
ASSUME Reduce(+, <<2, 3, 4>>, 0) = 9 /\ Reduce(LAMBDA x, y : x * y, <<2, 3, 4>>, 1) = 24

pascal[n \in Nat, k \in Nat] == IF k = 0 \/ k = n THEN 1 ELSE pascal[n - 1, k - 1] + pascal[n - 1, k]
ASSUME pascal[6, 3] = 20 /\ pascal[<<4, 2>>] = 6
Before(f, n) == f[n - 1]
doubled[n \in 0..3] == IF n = 0 THEN 1 ELSE 2 * Before(doubled, n)
ASSUME doubled = [n \in 0..3 |-> 2^n] /\ DOMAIN doubled = 0..3
rows[i \in 0..2] == [j \in 0..2 |-> IF j = 0 THEN i ELSE rows[i][j - 1] + 10]
ASSUME rows[2][2] = 22
ASSUME [n \in 0..1 |-> 6 \div n][1] = 6

ASSUME {x + y : x \in {1, 2}, y \in {10, 20}} = {11, 12, 21, 22}
ASSUME {y : <<x, y>> \in {1} \X {2, 3}} = {2, 3}
ASSUME [<<x, y>> \in {<<1, 2>>}, z \in {3} |-> x + y + z][<<1, 2>>, 3] = 6
ASSUME [[f |-> <<1, 2>>] EXCEPT !.f[1] = @ + 1, !.f = Append(@, Len(@))] = [f |-> <<2, 2, 2>>]
ASSUME (CASE 1 = 2 -> "no" [] 1 = 1 -> "first" [] 2 = 2 -> "second") = "first"

---- MODULE Scaled ----
CONSTANTS Factor, Shift(_)
LOCAL Product(x) == Factor * x
Of(x) == Shift(Product(x))
====
---- MODULE Outer ----
CONSTANT Base
Inner(k) == INSTANCE Scaled WITH Factor <- Base + k, Shift <- LAMBDA x : x + Base
====
By(n) == INSTANCE Outer WITH Base <- n
Product == "free, since the other is LOCAL"
ASSUME \A n \in 1..2 : By(n)!Inner(3)!Of(10) = (n + 3) * 10 + n
ASSUME LET Factor == 2  Shift(x) == x  S == INSTANCE Scaled IN S!Of(4) = 8

Bounded(m) == \A x \in 1..m : within(x) :: (x > 0 /\ x <= m)
ASSUME Bounded(3)!1 = 1..3 /\ Bounded(3)!within(2) /\ ~Bounded(3)!(4)!2 /\ Bounded(3)!(4)!1!<< = 4

\* Strings order by first appearance, identifiers before string literals.
ASSUME (CHOOSE s \in {"zebra", "aardvark"} : TRUE) = "zebra"
ASSUME (CHOOSE s \in {"yak", "doubled"} : TRUE) = "doubled"
====
