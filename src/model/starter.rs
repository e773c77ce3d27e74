//! A first `.cfg` for a spec that has none, guessed from how the spec uses its constants.

use hashbrown::HashMap;
use itertools::Itertools;
use tla_grammar::ast::{Expr, ExprKind, Unit};

use super::ir::Level;
use super::{Meaning, Spec};

/// A constant that is used in several ways counts as the last of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Number,
    Set,
}

/// The operands of `expr` that must be numbers, or sets.
fn usages(expr: &Expr) -> (Usage, Vec<&Expr>) {
    let mut children = expr.children();
    let usage = match &expr.kind {
        ExprKind::Apply(name, operands) => match (name.text.as_str(), &operands[..]) {
            ("\\in", [number, set]) if set.as_name().is_some_and(|set| matches!(&*set.text, "Nat" | "Int")) => {
                return (Usage::Number, vec![number]);
            }
            ("\\in" | "\\notin", [_, set]) => return (Usage::Set, vec![set]),
            (".." | "+" | "-" | "*" | "%" | "\\div" | "<" | ">" | "<=" | ">=", _) => Usage::Number,
            ("SUBSET" | "\\subseteq" | "\\cup" | "\\cap" | "\\" | "Cardinality" | "Seq", _) => Usage::Set,
            _ => return (Usage::Set, Vec::new()),
        },
        ExprKind::FunctionSet(..) | ExprKind::RecordSet(_) | ExprKind::Product(_) => Usage::Set,
        ExprKind::Quantified(..) | ExprKind::Function(..) | ExprKind::Choose(..) | ExprKind::SetFilter(..) => {
            children.pop();
            Usage::Set
        }
        ExprKind::SetMap(..) => return (Usage::Set, children.split_off(1)),
        _ => return (Usage::Set, Vec::new()),
    };
    (usage, children)
}

impl Spec {
    pub(super) fn starter_config(&self) -> String {
        let mut uses: HashMap<&str, Usage> = HashMap::new();
        for (usage, operands) in self.units().flat_map(Unit::expressions).flat_map(Expr::descendants).map(usages) {
            for name in operands.into_iter().filter_map(Expr::as_name) {
                uses.entry(&name.text).and_modify(|known| *known = usage.max(*known)).or_insert(usage);
            }
        }
        let names = self.names();
        let having = |meaning| names.iter().copied().filter(move |name| self.meaning(name) == Some(meaning));
        let constants = having(Meaning::Constant).map(|name| match uses.get(name) {
            _ if self.arity(name) != Some(0) => format!("CONSTANT {name} <- Some{name}"),
            Some(Usage::Number) => format!("CONSTANT {name} = 3"),
            Some(Usage::Set) => format!("CONSTANT {name} = {{{0}1, {0}2, {0}3}}", name.to_lowercase()),
            None => format!("CONSTANT {name} = {name}"),
        });
        let formulas = having(Meaning::Definition).filter(|name| self.arity(name) == Some(0)).collect_vec();
        let called = |part: &'static str, level| {
            formulas.iter().copied().filter(move |name| name.contains(part) && self.level(name) == Some(level))
        };
        let shortest = |part, level| called(part, level).min_by_key(|name| name.len());
        let behaviour = match shortest("Spec", Level::Temporal) {
            Some(spec) => format!("SPECIFICATION {spec}"),
            None => {
                let (init, next) = (shortest("Init", Level::State), shortest("Next", Level::Action));
                format!("INIT {}\nNEXT {}", init.unwrap_or("Init"), next.unwrap_or("Next"))
            }
        };
        let invariants = ["Type", "Inv", "Safe"].into_iter().flat_map(|part| called(part, Level::State)).unique();
        [behaviour].into_iter().chain(constants).chain(invariants.map(|name| format!("INVARIANT {name}"))).join("\n")
    }
}
