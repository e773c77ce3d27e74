//! Do two translations say the same?
//!
//! Translators differ in layout, in the order of conjuncts, disjuncts and variables, in where they put UNCHANGED, and in
//! the line numbers of their assertions. Each definition is reduced to a hash that ignores just those things.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ast::*;

/// A name that the two lists of units declare or define differently.
pub fn first_difference<'a>(ours: &'a [Unit], theirs: &'a [Unit]) -> Option<&'a str> {
    let (ours, theirs) = (meanings(ours), meanings(theirs));
    let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
    names.into_iter().copied().find(|name| ours.get(name) != theirs.get(name))
}

fn meanings(units: &[Unit]) -> BTreeMap<&str, u64> {
    let mut hasher = Normaliser { terminating: None };
    let mut meanings = BTreeMap::new();
    for unit in units {
        match unit {
            Unit::Variables(names) => meanings.extend(names.iter().map(|name| (&*name.text, 0))),
            Unit::Constants(all) => meanings.extend(all.iter().map(|constant| (&*constant.name.text, 1))),
            Unit::Definition(Definition { name, body: DefinitionBody::Operator(body), .. }) if name.text == "vars" => {
                meanings.insert("vars", unordered(body.children().into_iter().map(|name| hasher.expr(name)).collect()));
            }
            // Older translators write it out inside `Next`.
            Unit::Definition(Definition { name, body: DefinitionBody::Operator(body), .. })
                if name.text == "Terminating" =>
            {
                hasher.terminating = Some(hasher.expr(body));
            }
            Unit::Definition(definition) => {
                let bodies: Vec<_> = unit.expressions().into_iter().map(|body| hasher.expr(body)).collect();
                meanings.insert(&definition.name.text, hash((introduced(unit), bodies)));
            }
            _ => {}
        }
    }
    meanings
}

struct Normaliser {
    terminating: Option<u64>,
}

impl Normaliser {
    fn expr(&self, expr: &Expr) -> u64 {
        stacker::maybe_grow(64 << 10, 4 << 20, || {
            for operator in ["/\\", "\\/"] {
                if is_junction(expr, operator) || (operator == "/\\" && says_nothing(expr)) {
                    return self.junction(expr, operator);
                }
            }
            let mut children = expr.children();
            match (&expr.kind, self.terminating) {
                (ExprKind::Apply(name, _), Some(terminating)) if name.text == "Terminating" => return terminating,
                (ExprKind::Apply(name, _), _) if name.text == "Assert" => children.truncate(1),
                _ => {}
            }
            let children: Vec<_> = children.into_iter().map(|child| self.expr(child)).collect();
            hash((std::mem::discriminant(&expr.kind), words(expr), children))
        })
    }

    fn junction(&self, expr: &Expr, operator: &str) -> u64 {
        let (mut pending, mut items) = (vec![expr], Vec::new());
        while let Some(item) = pending.pop() {
            if is_junction(item, operator) {
                pending.extend(item.children());
            } else if operator != "/\\" || !says_nothing(item) {
                items.push(self.expr(item));
            }
        }
        if let [only] = items[..] { only } else { hash((operator, unordered(items))) }
    }
}

fn is_junction(expr: &Expr, operator: &str) -> bool {
    match &expr.kind {
        ExprKind::Conjunction(_) => operator == "/\\",
        ExprKind::Disjunction(_) => operator == "\\/",
        ExprKind::Apply(name, _) => name.text == operator,
        _ => false,
    }
}

/// `TRUE`, `UNCHANGED e` or `x' = x`.
fn says_nothing(expr: &Expr) -> bool {
    let ExprKind::Apply(name, operands) = &expr.kind else { return false };
    match (&*name.text, &operands[..]) {
        ("TRUE" | "UNCHANGED", _) => true,
        ("=", [Expr { kind: ExprKind::Apply(prime, primed), .. }, old]) if prime.text == "'" => {
            matches!((primed.first().and_then(Expr::as_name), old.as_name()), (Some(new), Some(old)) if new.text == old.text)
        }
        _ => false,
    }
}

/// All that tells a node from another of its kind, besides its children.
fn words(expr: &Expr) -> Vec<String> {
    match &expr.kind {
        ExprKind::Number(value) => vec![format!("{value:?}")],
        ExprKind::Decimal(text) | ExprKind::String(text) => vec![text.clone()],
        ExprKind::Apply(name, _) | ExprKind::Field(_, name) => vec![name.text.clone()],
        ExprKind::Quantified(quantifier, bounds, _) => {
            [format!("{quantifier:?}")].into_iter().chain(bound(bounds)).collect()
        }
        ExprKind::Function(bounds, _) | ExprKind::SetMap(_, bounds) => bound(bounds).collect(),
        ExprKind::Choose(one, _) | ExprKind::SetFilter(one, _) => bound(std::slice::from_ref(one)).collect(),
        ExprKind::Lambda(names, _) => names.iter().map(|name| name.text.clone()).collect(),
        ExprKind::Record(fields) | ExprKind::RecordSet(fields) => {
            fields.iter().map(|(name, _)| name.text.clone()).collect()
        }
        ExprKind::Let(units, _) => units.iter().flat_map(introduced).collect(),
        ExprKind::Subscripted { form, .. } => vec![format!("{form:?}")],
        ExprKind::Path(path) => (path.iter())
            .map(|selector| match &selector.kind {
                SelectorKind::Name(name, _) => name.text.clone(),
                SelectorKind::Arguments(_) => String::new(),
                other => format!("{other:?}"),
            })
            .collect(),
        ExprKind::Except(_, updates) => (updates.iter())
            .flat_map(|update| update.path.iter().map(Some).chain([None]))
            .map(|accessor| match accessor {
                Some(Accessor::Field(name)) => name.text.clone(),
                other => format!("{:?}", other.map(|index| index.arguments().len())),
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn bound(bounds: &[Bound]) -> impl Iterator<Item = String> {
    bounds.iter().flat_map(|bound| bound.names.iter().map(|name| name.text.clone()).chain([bound.tuple.to_string()]))
}

/// The name of a definition and of its parameters.
fn introduced(unit: &Unit) -> Vec<String> {
    let Unit::Definition(definition) = unit else { return Vec::new() };
    let parameters = definition.parameters.iter().map(|parameter| &parameter.name);
    let mut names: Vec<_> = [&definition.name].into_iter().chain(parameters).map(|name| name.text.clone()).collect();
    if let DefinitionBody::Function(bounds, _) = &definition.body {
        names.extend(bound(bounds));
    }
    names
}

fn unordered(mut items: Vec<u64>) -> u64 {
    items.sort_unstable();
    hash(items)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
