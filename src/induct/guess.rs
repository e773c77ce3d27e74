//! Writes types for variables that have none, from the values that they take.
//!
//! The types speak of the spec's own sets, such as `[Node -> SUBSET Node]`, so that they carry over to other
//! instances. A guess is only ever a conjunct like any other: it is checked, never trusted.

use itertools::Itertools;

use super::system::quiet_evaluator;
use super::{Checker, Setup, State, Step, reach};
use crate::diagnostic::Result;
use crate::explore::Stop;
use crate::model::ir::{Env, Expr, Level};
use crate::model::{Formula, Meaning, Model, Spec};
use crate::value::{Value, View, deeper};

/// How often the types are widened by the steps that leave them. What still leaves them is for lemmas to rule out.
const MAX_WIDENINGS: usize = 8;
/// Larger sets are not used as sorts.
const MAX_SORT_SIZE: u64 = 512;
const WIDENING_CONFLICTS: u32 = 20_000;

/// `<<1, 2>>` is more likely a pair inside a set, and a function of two processes outside.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outer,
    Element,
}

/// What the spec has names for.
struct Names {
    /// Declared constants come first.
    sets: Vec<(String, Value)>,
    model_values: Vec<(String, Value)>,
    /// The constants that can be sizes.
    numbers: Vec<(String, i64)>,
    has_naturals: bool,
    has_integers: bool,
}

/// A conjunct for each of `variables`. `lower` makes a type invariant of such conjuncts.
pub fn types(
    spec: &Spec,
    model: &Model,
    variables: &[usize],
    stop: &Stop,
    mut lower: impl FnMut(&mut Model, Vec<String>) -> Result<Formula>,
) -> Result<Vec<String>> {
    let (names, mut states) = (Names::of(spec, model), reach::sample(model, stop)?.states);
    let conjuncts = |states: &[State]| {
        let conjunct = |&variable: &usize| {
            let values = states.iter().map(|state| state[variable]).unique().collect_vec();
            format!("{} \\in {}", model.ir.variables[variable], names.superset(&values, Place::Outer))
        };
        variables.iter().map(conjunct).collect_vec()
    };
    let setup = Setup { stop: stop.clone(), conflicts: Some(WIDENING_CONFLICTS), ..Setup::default() };
    let mut guess = conjuncts(&states);
    for _ in 0..MAX_WIDENINGS {
        let mut scratch = model.clone();
        let formula = lower(&mut scratch, guess.clone())?;
        let mut checker = Checker::new(&scratch, &formula, &setup)?;
        // As a plain lemma it is not blamed for steps that fail, which no wider type would mend.
        let goal = checker.add(&scratch, &formula);
        states.extend(checker.initiation(goal)?);
        for family in 0..checker.families().len() {
            if let Step::Ctis(ctis) = checker.consecution(&[], goal, family, &[])? {
                states.extend(ctis.into_iter().filter_map(|cti| cti.after.ok()));
            }
        }
        if std::mem::replace(&mut guess, conjuncts(&states)) == guess {
            break;
        }
    }
    Ok(guess)
}

fn union(mut parts: Vec<String>) -> String {
    match parts.len() {
        0 => "{}".into(),
        1 => parts.remove(0),
        _ => parts.iter().map(|part| operand(part)).join(" \\cup "),
    }
}

/// In parentheses, unless it is a name or has brackets of its own.
fn operand(text: &str) -> String {
    let mut depth = 0;
    let is_compound = text.chars().any(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth == 0 && " .".contains(c)
    });
    if is_compound { format!("({text})") } else { text.to_owned() }
}

impl Names {
    fn of(spec: &Spec, model: &Model) -> Names {
        let mut scratch = model.clone();
        let is_constant = |name: &&str| spec.arity(name) == Some(0) && spec.level(name) == Some(Level::Constant);
        let names = spec.names().into_iter().filter(is_constant);
        let names = names.filter(|name| matches!(spec.meaning(name), Some(Meaning::Constant | Meaning::Definition)));
        let names = names.sorted_by_key(|name| spec.meaning(name) != Some(Meaning::Constant));
        let formulas = names.filter_map(|name| scratch.definition(name).ok()).collect_vec();
        // A definition that no action uses may be anything, such as a bound that is meant for another tool.
        let used = |formula: &Formula| {
            spec.meaning(&formula.name) == Some(Meaning::Constant)
                || model
                    .ir
                    .nodes
                    .iter()
                    .any(|node| matches!(&node.expr, Expr::Named { name, .. } if **name == formula.name))
        };
        let mut evaluator = quiet_evaluator(&scratch.ir);
        let values = formulas.into_iter().filter(used).filter_map(|formula| {
            let value = evaluator.constant(formula.expr, &Env::new()).ok()?;
            let is_sort = value.is_set() && value.size_hint().is_some_and(|size| (1..=MAX_SORT_SIZE).contains(&size));
            (is_sort || value.is_model()).then(|| Some((formula.name, value.settled().ok()?)))?
        });
        let (sets, model_values) = values.partition(|(_, value)| value.is_set());
        let has = |name: &str| spec.meaning(name).is_some();
        let numbers = model.constants.iter().filter_map(|(name, value)| Some((name.clone(), value.as_int().ok()?)));
        let numbers = numbers.filter(|(_, size)| has("Nat") && (2..=MAX_SORT_SIZE as i64).contains(size)).collect();
        Names { sets, model_values, numbers, has_naturals: has("Nat"), has_integers: has("Int") }
    }

    /// A set that has all of `values`, and the others of their kind.
    fn superset(&self, values: &[Value], place: Place) -> String {
        let of_kind =
            |test: fn(View) -> bool| values.iter().copied().filter(|value| test(value.view())).sorted().collect_vec();
        let mut parts = Vec::new();
        if !of_kind(|view| matches!(view, View::Bool(_))).is_empty() {
            parts.push("BOOLEAN".to_owned());
        }
        parts.extend(self.identifiers(of_kind(|view| matches!(view, View::Model(_) | View::Str(_)))));
        parts.extend(self.integers(&of_kind(|view| matches!(view, View::Int(_)))));
        let sets = of_kind(|view| matches!(view, View::Set(_)));
        let has_all =
            |named: &&(String, Value)| sets.iter().all(|set| named.1.listed().is_some_and(|all| all.contains(set)));
        if let Some((name, _)) =
            self.sets.iter().find(has_all).filter(|_| sets.iter().any(|&set| set != Value::empty_set()))
        {
            parts.push(name.clone());
        } else if !sets.is_empty() {
            let elements = sets.iter().filter_map(|set| set.listed()).flatten().copied().unique().collect_vec();
            parts.push(format!("SUBSET {}", operand(&deeper(|| self.superset(&elements, Place::Element)))));
        }
        parts.extend(deeper(|| {
            self.functions(&of_kind(|view| matches!(view, View::Seq(_) | View::Function { .. })), place)
        }));
        union(parts)
    }

    /// The named sets that cover the most, then the rest one by one.
    fn identifiers(&self, mut values: Vec<Value>) -> Vec<String> {
        let mut parts = Vec::new();
        loop {
            let covered = |set: Value| values.iter().filter(|&&value| set.contains(value) == Ok(true)).count();
            let ranked = self.sets.iter().filter(|(_, set)| covered(*set) > 0);
            let Some((name, set)) = ranked.min_by_key(|(_, set)| (std::cmp::Reverse(covered(*set)), set.size_hint()))
            else {
                break;
            };
            values.retain(|&value| set.contains(value) != Ok(true));
            parts.push(name.clone());
        }
        let name_of = |value: &Value| match self.model_values.iter().find(|named| named.1 == *value) {
            Some((name, _)) => name.clone(),
            None => value.to_string(),
        };
        parts.extend((!values.is_empty()).then(|| format!("{{{}}}", values.iter().map(name_of).join(", "))));
        parts
    }

    /// `values` ascend. The least may stand for "none", as 0 or -1 often does.
    fn integers(&self, values: &[Value]) -> Vec<String> {
        let Some((&least, rest)) = values.split_first() else { return Vec::new() };
        let named = |values: &[Value]| self.name_of(Value::sorted_set(values)).filter(|_| values.len() > 1);
        let is_natural = |values: &[Value]| values.iter().all(|value| value.as_int().is_ok_and(|number| number >= 0));
        let with_least = |set: String| vec![set, format!("{{{least}}}")];
        match (named(values), named(rest)) {
            (Some(name), _) => vec![name],
            (_, Some(name)) => with_least(name),
            _ if self.has_naturals && is_natural(values) => vec!["Nat".into()],
            _ if self.has_naturals && is_natural(rest) && least == Value::int(-1) => with_least("Nat".into()),
            _ if self.has_integers => vec!["Int".into()],
            _ => vec![Value::sorted_set(values).to_string()],
        }
    }

    fn name_of(&self, set: Value) -> Option<String> {
        self.sets.iter().find(|named| named.1 == set).map(|named| named.0.clone())
    }

    /// Such as `1..N`.
    fn range_name(&self, set: Value) -> Option<String> {
        let ranges = self.numbers.iter().flat_map(|(name, size)| {
            [
                (format!("1..{name}"), 1, *size),
                (format!("0..{name}"), 0, *size),
                (format!("0..({name} - 1)"), 0, size - 1),
            ]
        });
        ranges.filter(|&(_, low, high)| Value::interval(low, high).equals(set) == Ok(true)).map(|range| range.0).next()
    }

    /// Records by their fields, functions on a named set, tuples, sequences, and functions whose domain varies.
    fn functions(&self, functions: &[Value], place: Place) -> Vec<String> {
        let domain = |function: &Value| function.domain().and_then(Value::settled).unwrap_or(Value::UNSET);
        let range = |functions: &[Value]| {
            let values = functions.iter().flat_map(|function| function.function_values().unwrap_or(&[]));
            self.superset(&values.copied().unique().collect_vec(), place)
        };
        let at = |functions: &[Value], key: Value| {
            functions.iter().filter_map(|function| Some(function.find(key)?.1)).unique().collect_vec()
        };
        let is_record = |function: &Value| {
            let keys = domain(function).listed().unwrap_or(&[]);
            let is_field =
                |key: &Value| key.as_str().is_ok_and(|key| key.chars().all(|c| c.is_alphanumeric() || c == '_'));
            !keys.is_empty() && keys.iter().all(is_field) && self.name_of(domain(function)).is_none()
        };
        let (records, others): (Vec<Value>, Vec<Value>) = functions.iter().partition(|function| is_record(function));
        let mut parts = Vec::new();
        for fields in records.iter().map(domain).unique() {
            let records = records.iter().copied().filter(|record| domain(record) == fields).collect_vec();
            let field = |&key: &Value| {
                format!("{} : {}", key.as_str().unwrap_or_default(), self.superset(&at(&records, key), place))
            };
            parts.push(format!("[{}]", fields.listed().unwrap_or(&[]).iter().map(field).join(", ")));
        }
        let domains = others.iter().map(domain).unique().collect_vec();
        let keys =
            domains.iter().filter_map(|domain| domain.listed()).flatten().copied().unique().sorted().collect_vec();
        let are_sequences = others.iter().all(|function| matches!(function.view(), View::Seq(_)));
        let items = || keys.iter().map(|&key| self.superset(&at(&others, key), place)).collect_vec();
        let is_uniform = || {
            let parts = others.iter().flat_map(|function| function.function_values().unwrap_or(&[]));
            parts.map(|part| std::mem::discriminant(&part.view())).all_equal()
        };
        parts.extend(match domains[..] {
            [] => None,
            [only]
                if let Some(name) = self.name_of(only).or_else(|| self.range_name(only))
                    && (!are_sequences || items().iter().all_equal() || place == Place::Outer && is_uniform()) =>
            {
                Some(format!("[{name} -> {}]", range(&others)))
            }
            [_] if are_sequences && keys.len() > 1 => Some(items().iter().map(|item| operand(item)).join(" \\X ")),
            _ if are_sequences => Some(format!("Seq({})", range(&others))),
            [only] if keys.iter().all(|key| key.as_int().is_ok()) => Some(format!("[{only} -> {}]", range(&others))),
            [only] if self.is_whole(&keys, only) => {
                Some(format!("[{} -> {}]", self.superset(&keys, Place::Element), range(&others)))
            }
            _ => Some(format!(
                "UNION {{[D -> {}] : D \\in SUBSET {}}}",
                range(&others),
                operand(&self.superset(&keys, Place::Element))
            )),
        });
        parts
    }

    /// Are `keys` all the tuples of their components?
    fn is_whole(&self, keys: &[Value], domain: Value) -> bool {
        let Ok(tuples) = keys.iter().map(|key| key.as_seq()).collect::<Result<Vec<_>>>() else { return true };
        let width = tuples.iter().map(|tuple| tuple.len()).max().unwrap_or(0);
        let sizes = (0..width).map(|at| tuples.iter().map(|tuple| tuple.get(at)).unique().count() as u64);
        Some(sizes.product()) == domain.size_hint()
    }
}
