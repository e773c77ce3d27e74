---- MODULE Functions ----
EXTENDS Integers, Folds
LOCAL INSTANCE FiniteSets
Range(f) == {f[key] : key \in DOMAIN f}
Restrict(f, keys) == [key \in keys |-> f[key]]
RestrictDomain(f, Test(_)) == Restrict(f, {key \in DOMAIN f : Test(key)})
RestrictValues(f, Test(_)) == RestrictDomain(f, LAMBDA key : Test(f[key]))
IsRestriction(part, whole) == \A key \in DOMAIN part : key \in DOMAIN whole /\ part[key] = whole[key]
Pointwise(f, g, Combine(_, _)) == [key \in DOMAIN f |-> Combine(f[key], g[key])]
Inverse(f, keys, values) == [value \in values |-> CHOOSE key \in keys : value \notin Range(f) \/ f[key] = value]
AntiFunction(f) == [value \in Range(f) |-> CHOOSE key \in DOMAIN f : f[key] = value]
IsInjective(f) == LET g == AsFunction(f) IN Cardinality(Range(g)) = Cardinality(DOMAIN g)
Injection(from, to) == {f \in [from -> to] : IsInjective(f)}
Surjection(from, to) == {f \in [from -> to] : to \subseteq Range(f)}
Bijection(from, to) == {f \in Surjection(from, to) : IsInjective(f)}
ExistsInjection(from, to) == Cardinality(from) <= Cardinality(to)
ExistsSurjection(from, to) == IF to = {} THEN from = {} ELSE Cardinality(from) >= Cardinality(to)
ExistsBijection(from, to) == Cardinality(from) = Cardinality(to)
FoldFunctionOnSet(Combine(_, _), start, f, keys) ==
  IF keys \ DOMAIN f = {} THEN Fold(LAMBDA sum, key : Combine(f[key], sum), start, keys)
  ELSE Mismatch(keys, "a subset of the function's domain")
FoldFunction(Combine(_, _), start, f) == Fold(LAMBDA sum, key : Combine(f[key], sum), start, DOMAIN f)
SumFunctionOnSet(f, keys) == FoldFunctionOnSet(+, 0, f, keys)
SumFunction(f) == FoldFunction(+, 0, f)
====
