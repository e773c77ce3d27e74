//! What a type invariant says that each variable can be.
//!
//! Invariant: a [`Type`] holds every value that the type invariant allows. It may hold more, which is harmless, since
//! the type invariant itself is assumed in every query. Nothing here looks at a reachable state.

use itertools::Itertools;

use crate::eval::Evaluator;
use crate::library::Op;
use crate::model::ir::{Binder, Env, Expr, ExprId, Ir, Level, LocalId};
use crate::value::{Lazy, Value, View, deeper};

/// A wider range of integers gets bounds, as `Nat` does.
pub const MAX_RANGE: u64 = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Values(Vec<Value>),
    /// Too many to list. The ends are inclusive.
    Integers(i64, i64),
    /// Some set without end or structure, such as `STRING`.
    Opaque,
    Subsets(Box<Type>),
    /// Up to a length, once it is bounded.
    Sequences(Box<Type>, Option<usize>),
    /// Records or tuples.
    Fields(Vec<(Value, Type)>),
    /// A partial function may be defined on any subset of `domain`.
    Functions {
        domain: Box<Type>,
        range: Box<Type>,
        partial: bool,
    },
    Union(Vec<Type>),
}

impl Type {
    fn of(set: Value) -> Option<Type> {
        let boxed = |set: Value| deeper(|| Type::of(set)).map(Box::new);
        let View::Lazy(lazy) = set.view() else { return Some(Type::Values(set.listed()?.to_vec())) };
        Some(match lazy {
            Lazy::Nat => Type::Integers(0, i64::MAX),
            Lazy::Int => Type::Integers(i64::MIN, i64::MAX),
            Lazy::Interval(low, high) if high.abs_diff(low) >= MAX_RANGE => Type::Integers(low, high),
            Lazy::Interval(low, high) => Type::Values((low..=high).map(Value::int).collect()),
            Lazy::Strings | Lazy::Anything => Type::Opaque,
            Lazy::Subsets(base) => Type::Subsets(boxed(base)?),
            Lazy::Sequences(item) => Type::Sequences(boxed(item)?, None),
            Lazy::Functions { domain, range } => {
                // The type of any other domain may be wider than the domain is.
                let keys = domain.elements().ok()?.to_vec();
                Type::Functions { domain: Box::new(Type::Values(keys)), range: boxed(range)?, partial: false }
            }
            Lazy::Product(fields) => {
                Type::Fields(fields.pairs().ok()?.map(|(key, set)| Some((key, *boxed(set)?))).collect::<Option<_>>()?)
            }
            Lazy::Union(a, b) => Type::Union(vec![*boxed(a)?, *boxed(b)?]),
            Lazy::Intersection(a, b) if a.size_hint().is_none() => *boxed(b)?,
            Lazy::Intersection(base, _) | Lazy::Difference(base, _) | Lazy::Filter { base, .. } => *boxed(base)?,
            Lazy::Function { .. } | Lazy::Patched { .. } => return None,
        })
    }

    /// For a type of sets, the type of their elements.
    fn elements(&self) -> Option<Type> {
        match self {
            Type::Subsets(element) => Some((**element).clone()),
            Type::Values(sets) => Type::of(Value::set(sets.iter().copied()).ok()?.flatten().ok()?),
            _ => None,
        }
    }

    /// Does it need bounds?
    pub fn is_unbounded(&self) -> bool {
        match self {
            Type::Values(_) => false,
            Type::Integers(..) | Type::Opaque | Type::Sequences(_, None) => true,
            Type::Subsets(part) | Type::Sequences(part, _) => part.is_unbounded(),
            Type::Fields(fields) => fields.iter().any(|field| field.1.is_unbounded()),
            Type::Functions { domain, range, .. } => domain.is_unbounded() || range.is_unbounded(),
            Type::Union(all) => all.iter().any(Type::is_unbounded),
        }
    }
}

/// The type that `formula` gives each variable, if it gives one.
pub fn declared(evaluator: &mut Evaluator, formula: ExprId) -> Vec<Option<Type>> {
    let ir = evaluator.ir().clone();
    let mut reader = Reader { ir: &ir, evaluator, types: vec![None; ir.variables.len()] };
    // One type can rest on another, as in `voters \subseteq members`.
    loop {
        let untyped = reader.types.iter().positions(Option::is_none).collect_vec();
        for &variable in &untyped {
            reader.types[variable] = reader.type_in(formula, variable);
        }
        if untyped.iter().all(|&variable| reader.types[variable].is_none()) {
            return reader.types;
        }
    }
}

/// The parts of a conjunction, however it is nested and named.
pub fn leaves(ir: &Ir, formula: ExprId) -> Vec<ExprId> {
    let (mut found, mut open, mut seen) = (Vec::new(), vec![formula], hashbrown::HashSet::new());
    while let Some(next) = open.pop() {
        let next = ir.unwrapped(next);
        match ir.expr(next) {
            _ if !seen.insert(next) => {}
            Expr::And(parts) => open.extend(parts.iter().rev()),
            _ => found.push(next),
        }
    }
    found
}

struct Reader<'a> {
    ir: &'a Ir,
    evaluator: &'a mut Evaluator,
    types: Vec<Option<Type>>,
}

impl<'a> Reader<'a> {
    fn expr(&self, id: ExprId) -> &'a Expr {
        self.ir.expr(self.ir.unwrapped(id))
    }

    fn operands(&self, id: ExprId, op: Op) -> Option<&'a [ExprId]> {
        if let Expr::Op(found, operands) = self.expr(id) { (*found == op).then_some(operands) } else { None }
    }

    fn is_variable(&self, id: ExprId, variable: usize) -> bool {
        matches!(self.expr(id), Expr::Var(found) if *found == variable)
    }

    fn is_domain(&self, id: ExprId, variable: usize) -> bool {
        self.operands(id, Op::Domain).is_some_and(|operands| self.is_variable(operands[0], variable))
    }

    /// Is this `variable[key]`?
    fn is_entry(&self, id: ExprId, variable: usize, key: LocalId) -> bool {
        self.operands(id, Op::Apply).is_some_and(|operands| {
            self.is_variable(operands[0], variable)
                && matches!(self.expr(operands[1]), Expr::Local(found) if *found == key)
        })
    }

    fn constant(&mut self, id: ExprId) -> Option<Value> {
        let uses = self.evaluator.uses(id);
        let is_fixed = self.ir.level(id) == Level::Constant && uses.locals.is_empty() && !uses.impure;
        is_fixed.then(|| self.evaluator.constant(id, &Env::new()).ok())?
    }

    fn type_in(&mut self, formula: ExprId, variable: usize) -> Option<Type> {
        self.type_of(formula, &|reader, id| reader.is_variable(id, variable))
            .or_else(|| self.pointwise(formula, variable))
    }

    /// The type that `formula` gives to the expression that `subject` recognises. A finite one is preferred.
    fn type_of(&mut self, formula: ExprId, subject: &dyn Fn(&Self, ExprId) -> bool) -> Option<Type> {
        let types = leaves(self.ir, formula).into_iter().filter_map(|leaf| {
            let expr = self.expr(leaf);
            let mut either = |cases: &[ExprId]| {
                let types = cases.iter().map(|&case| deeper(|| self.type_of(case, subject)));
                types.collect::<Option<_>>().map(Type::Union)
            };
            match expr {
                Expr::Or(cases) => either(cases),
                Expr::If(_, then, otherwise) => either(&[*then, *otherwise]),
                Expr::Op(Op::In, sides) if subject(self, sides[0]) => self.superset(sides[1]),
                Expr::Op(Op::SubsetEq, sides) if subject(self, sides[0]) => {
                    Some(Type::Subsets(Box::new(self.superset(sides[1])?)))
                }
                Expr::Op(Op::Equal, sides) if subject(self, sides[0]) => {
                    Some(Type::Values(vec![self.constant(sides[1])?.settled().ok()?]))
                }
                _ => None,
            }
        });
        types.min_by_key(Type::is_unbounded)
    }

    /// From `DOMAIN v = S` or `DOMAIN v \subseteq S`, with `\A k \in DOMAIN v : v[k] \in T`.
    fn pointwise(&mut self, formula: ExprId, variable: usize) -> Option<Type> {
        let domains = self.type_of(formula, &|reader, id| reader.is_domain(id, variable))?;
        let only = if let Type::Values(sets) = &domains { sets.iter().exactly_one().ok().copied() } else { None };
        let range = leaves(self.ir, formula).into_iter().find_map(|leaf| match *self.ir.expr(leaf) {
            Expr::Bind { binder: Binder::Forall, local, domain, body }
                if self.is_domain(domain, variable)
                    || only
                        .is_some_and(|only| self.constant(domain).is_some_and(|set| set.equals(only) == Ok(true))) =>
            {
                self.type_of(body, &|reader, id| reader.is_entry(id, variable, local))
            }
            _ => None,
        })?;
        Some(Type::Functions { domain: Box::new(domains.elements()?), range: Box::new(range), partial: only.is_none() })
    }

    /// A type that holds every element of `set`, in whichever state.
    fn superset(&mut self, set: ExprId) -> Option<Type> {
        if let Some(value) = self.constant(set) {
            return Type::of(value);
        }
        let expr = self.expr(set);
        let mut part = |set: ExprId| deeper(|| self.superset(set)).map(Box::new);
        Some(match expr {
            Expr::Op(Op::Subsets, sets) => Type::Subsets(part(sets[0])?),
            Expr::Op(Op::Sequences, sets) => Type::Sequences(part(sets[0])?, None),
            Expr::Op(Op::Functions, sets) => {
                let (domain, range) = (part(sets[0])?, part(sets[1])?);
                let partial = self.constant(sets[0]).and_then(Value::listed).is_none();
                Type::Functions { domain, range, partial }
            }
            Expr::Op(Op::Product(keys), sets) => {
                let fields = keys.elements().ok()?.iter().zip(sets).map(|(&key, &set)| Some((key, *part(set)?)));
                Type::Fields(fields.collect::<Option<_>>()?)
            }
            Expr::Op(Op::Union, sets) => Type::Union(vec![*part(sets[0])?, *part(sets[1])?]),
            Expr::If(_, then, otherwise) => Type::Union(vec![*part(*then)?, *part(*otherwise)?]),
            Expr::Op(Op::Intersection, sets) => *part(sets[0]).or_else(|| part(sets[1]))?,
            Expr::Op(Op::Difference, sets) => *part(sets[0])?,
            Expr::Bind { binder: Binder::Filter, domain, .. } => *part(*domain)?,
            Expr::Op(Op::Interval, ends) => {
                let mut end = |at: usize| self.constant(ends[at])?.as_int().ok();
                Type::Integers(end(0).unwrap_or(i64::MIN), end(1).unwrap_or(i64::MAX))
            }
            Expr::Var(other) => self.types[*other].as_ref()?.elements()?,
            _ => return None,
        })
    }
}
