use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn ints(items: impl IntoIterator<Item = i64>) -> Value {
    Value::set(items.into_iter().map(Value::int)).unwrap()
}

fn small_set() -> impl Strategy<Value = Value> {
    prop::collection::vec(-2i64..4, 0..4).prop_map(ints)
}

/// Lazy sets of functions from integers to integers, and of sets of integers.
fn described_set() -> impl Strategy<Value = Value> {
    prop_oneof![
        small_set().prop_map(|base| Lazy::Subsets(base).value()),
        (small_set(), small_set()).prop_map(|(domain, range)| Lazy::Functions { domain, range }.value()),
        (small_set(), small_set()).prop_map(|(a, b)| Lazy::Product(Value::seq(&[a, b])).value()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_lazy_set_lists_what_it_contains_in_order(set in described_set(), other in described_set()) {
        let elements = set.elements().unwrap();
        prop_assert!(elements.is_sorted_by(|a, b| a < b));
        prop_assert_eq!(set.cardinality().unwrap(), elements.len() as i64);
        for candidate in elements.iter().chain(other.elements().unwrap()) {
            if let Ok(answer) = set.contains(*candidate) {
                prop_assert_eq!(answer, elements.contains(candidate));
            } else {
                prop_assert!(!elements.contains(candidate));
            }
        }
    }

    #[test]
    fn set_operators_agree_with_the_standard_library(a: Vec<i8>, b: Vec<i8>) {
        let exact = |items: &[i8]| items.iter().map(|&n| i64::from(n) << 24).collect::<std::collections::BTreeSet<_>>();
        let (a, b) = (exact(&a), exact(&b));
        let (left, right) = (ints(a.clone()), ints(b.clone()));
        prop_assert_eq!(left.union(right).unwrap(), ints(&a | &b));
        prop_assert_eq!(left.intersection(right).unwrap(), ints(&a & &b));
        prop_assert_eq!(left.difference(right).unwrap(), ints(&a - &b));
    }
}

#[test]
fn a_function_on_an_initial_interval_is_a_tuple() {
    let values = [Value::TRUE, Value::FALSE];
    assert_eq!(Value::function(ints(1..=2), &values), Value::seq(&values));
    assert_eq!(Value::function(ints(0..=1), &values).to_string(), "(0 :> TRUE @@ 1 :> FALSE)");
}

#[test]
fn only_model_values_compare_with_other_kinds() {
    assert!(Value::int(1).equals(Value::string("a")).is_err());
    assert!(ints([1]).contains(Value::string("a")).is_err());
    assert!(!Value::int(1).equals(Value::model("none")).unwrap());
    assert!(!Lazy::Nat.value().contains(Value::model("none")).unwrap());
}

#[test]
fn threads_agree_on_handles() {
    let build = || (0..2000).map(|n| ints([n, n + 1, i64::MAX])).collect::<Vec<_>>();
    let (first, second) = rayon::join(build, build);
    assert_eq!(first, second);
}
