//! Do two translations say the same?
//!
//! Translators differ in layout, in the order of conjuncts, disjuncts and variables, in where they put UNCHANGED, and in
//! the line numbers of their assertions. Each definition is reduced to a [`Shape`] that ignores just those things.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Origins;
use crate::Span;
use crate::ast::*;

struct Shape {
    hash: u64,
    span: Span,
    parts: Vec<Shape>,
}

/// What each name in a list of units stands for.
pub struct Meanings<'a>(BTreeMap<&'a str, Shape>);

impl<'a> Meanings<'a> {
    pub fn of(units: &'a [Unit]) -> Self {
        let mut normaliser = Normaliser { terminating: None };
        let mut meanings = BTreeMap::new();
        let declared = |name: &'a Name, hash| (&*name.text, Shape { hash, span: name.span, parts: Vec::new() });
        for unit in units {
            match unit {
                Unit::Variables(names) => meanings.extend(names.iter().map(|name| declared(name, 0))),
                Unit::Constants(all) => meanings.extend(all.iter().map(|constant| declared(&constant.name, 1))),
                Unit::Definition(Definition { name, span, .. }) => {
                    let mut parts: Vec<_> = unit.expressions().into_iter().map(|body| normaliser.expr(body)).collect();
                    let hash = match (&*name.text, &parts[..]) {
                        // Older translators write it out inside `Next`.
                        ("Terminating", _) => {
                            normaliser.terminating = parts.pop();
                            continue;
                        }
                        ("vars", [tuple]) => unordered(&tuple.parts),
                        _ => hash((introduced(unit), ordered(&parts))),
                    };
                    meanings.insert(&name.text, Shape { hash, span: *span, parts });
                }
                _ => {}
            }
        }
        Meanings(meanings)
    }

    /// A name of `self` that `other` lacks or defines differently.
    pub fn not_in(&self, other: &Meanings) -> Option<&'a str> {
        let differs = |(name, shape): &(&&str, &Shape)| other.0.get(**name).is_none_or(|same| same.hash != shape.hash);
        self.0.iter().filter(differs).min_by_key(|(_, shape)| shape.span).map(|(name, _)| *name)
    }

    /// The origins of `self`, a block that says the same as `ours`.
    pub fn origins(&self, ours: &Meanings, origins: &Origins) -> Origins {
        let mut in_order: Vec<_> = self.0.iter().collect();
        in_order.sort_by_key(|(_, shape)| shape.span);
        let mut found = Vec::new();
        for (name, shape) in in_order {
            align(shape, &ours.0[name], origins, &mut found);
            found.push((shape.span.end, None));
        }
        Origins(found)
    }
}

fn align(theirs: &Shape, ours: &Shape, origins: &Origins, found: &mut Vec<(u32, Option<Span>)>) {
    let origin = origins.at(ours.span.start);
    found.push((theirs.span.start, origin));
    let mut counterparts: HashMap<u64, Vec<&Shape>> = HashMap::new();
    ours.parts.iter().rev().for_each(|part| counterparts.entry(part.hash).or_default().push(part));
    for part in &theirs.parts {
        if let Some(counterpart) = counterparts.get_mut(&part.hash).and_then(Vec::pop) {
            stacker::maybe_grow(64 << 10, 4 << 20, || align(part, counterpart, origins, found));
            found.push((part.span.end, origin));
        }
    }
    if theirs.parts.last().is_none_or(|last| last.span.end < theirs.span.end) {
        found.push((theirs.span.end - 1, origins.at(ours.span.end - 1)));
    }
}

struct Normaliser {
    terminating: Option<Shape>,
}

impl Normaliser {
    fn expr(&self, expr: &Expr) -> Shape {
        stacker::maybe_grow(64 << 10, 4 << 20, || {
            for operator in ["/\\", "\\/"] {
                if is_junction(expr, operator) || (operator == "/\\" && says_nothing(expr)) {
                    return self.junction(expr, operator);
                }
            }
            let mut children = expr.children();
            match (&expr.kind, &self.terminating) {
                (ExprKind::Apply(name, _), Some(terminating)) if name.text == "Terminating" => {
                    return Shape { hash: terminating.hash, span: expr.span, parts: Vec::new() };
                }
                (ExprKind::Apply(name, _), _) if name.text == "Assert" => children.truncate(1),
                _ => {}
            }
            let parts: Vec<_> = children.into_iter().map(|child| self.expr(child)).collect();
            let hash = hash((std::mem::discriminant(&expr.kind), words(expr), ordered(&parts)));
            Shape { hash, span: expr.span, parts }
        })
    }

    fn junction(&self, expr: &Expr, operator: &str) -> Shape {
        let (mut pending, mut parts) = (vec![expr], Vec::new());
        while let Some(item) = pending.pop() {
            if is_junction(item, operator) {
                pending.extend(item.children().into_iter().rev());
            } else if operator != "/\\" || !says_nothing(item) {
                parts.push(self.expr(item));
            }
        }
        match parts.len() {
            1 => parts.swap_remove(0),
            _ => Shape { hash: hash((operator, unordered(&parts))), span: expr.span, parts },
        }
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

fn ordered(parts: &[Shape]) -> Vec<u64> {
    parts.iter().map(|part| part.hash).collect()
}

fn unordered(parts: &[Shape]) -> u64 {
    let mut hashes = ordered(parts);
    hashes.sort_unstable();
    hash(hashes)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
