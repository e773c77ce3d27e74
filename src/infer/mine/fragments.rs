//! The spec's own formulas and terms, with holes where other terms may stand.
//!
//! Only `Next` and the safety properties are read, with the definitions that they use: a spec may carry its author's
//! lemmas, and those are not ours to find.

use ahash::AHashSet;
use itertools::Itertools;

use super::places::Place;
use super::source::Writer;
use super::types::{Type, TypeId, Types};
use crate::infer::slice::{Slice, reads};
use crate::infer::vocabulary::{Variable, hole};
use crate::library::Op;
use crate::model::ir::{Binder, Expr, ExprId, Ir, Level};
use crate::value::{Value, deeper};

#[derive(Clone)]
pub struct Hole {
    of: TypeId,
    /// If it is only ever used for these fields, any record that has them will do.
    fields: Option<Vec<Value>>,
}

impl Hole {
    pub fn accepts(&self, types: &Types, place: &Place) -> bool {
        match (&self.fields, types.get(self.of)) {
            (Some(used), Type::Fields(fields)) => used.iter().all(|key| {
                place.field(*key).zip(fields.get(key)).is_some_and(|(theirs, ours)| types.same(theirs.of, *ours))
            }),
            _ => types.same(self.of, place.of),
        }
    }
}

#[derive(Clone)]
pub struct Fragment {
    pub text: String,
    pub holes: Vec<Hole>,
    pub of: TypeId,
    pub weight: f32,
    /// It reads no variable of the spec.
    pub constant: bool,
    /// With its own terms in the holes.
    pub reads: Slice,
}

pub struct Fragments<'a> {
    ir: &'a Ir,
    types: &'a Types,
    is_defined: &'a dyn Fn(&str) -> bool,
    has_sort: &'a dyn Fn(TypeId) -> bool,
    visited: AHashSet<(ExprId, bool)>,
    found: Vec<Fragment>,
}

impl<'a> Fragments<'a> {
    pub fn collect(
        ir: &'a Ir,
        types: &'a Types,
        is_defined: &'a dyn Fn(&str) -> bool,
        has_sort: &'a dyn Fn(TypeId) -> bool,
        next: ExprId,
        safety: impl Iterator<Item = ExprId>,
    ) -> Vec<Fragment> {
        let mut fragments = Fragments { ir, types, is_defined, has_sort, visited: AHashSet::new(), found: Vec::new() };
        safety.for_each(|formula| fragments.visit_goal(formula));
        fragments.visit(next, false, true);
        let key = |fragment: &Fragment| {
            (fragment.text.clone(), fragment.holes.iter().map(|hole| types.root(hole.of)).collect_vec())
        };
        fragments.found.into_iter().unique_by(key).collect()
    }

    /// A goal as a whole is no predicate, but its parts are.
    fn visit_goal(&mut self, id: ExprId) {
        deeper(|| match self.ir.expr(id) {
            Expr::Named { body, .. } | Expr::Let(_, body) => self.visit_goal(*body),
            Expr::And(items) => items.iter().for_each(|&item| self.visit_goal(item)),
            Expr::Bind { binder: Binder::Forall, domain, body, .. } => {
                self.visit(*domain, true, true);
                self.visit_goal(*body);
            }
            _ => self.visit(id, true, false),
        });
    }

    /// `tested` is false in the new value of a variable, where sets are of no interest.
    fn visit(&mut self, id: ExprId, tested: bool, offered: bool) {
        if !self.visited.insert((id, tested)) {
            return;
        }
        let ir = self.ir;
        let of = self.types.of_expr.get(&id).copied().filter(|_| ir.level(id) <= Level::State);
        let is_formula = of.and_then(|of| self.types.class(of)).is_some_and(|class| class.boolean);
        if let Some(of) = of.filter(|&of| offered && self.is_of_interest(id, of, is_formula, tested)) {
            self.offer(id, of);
        }
        let tested = tested || is_formula;
        deeper(|| match ir.expr(id) {
            Expr::Local(local) => {
                ir.local(*local).definition.into_iter().for_each(|body| self.visit(body, tested, offered))
            }
            Expr::Let(_, body) => self.visit(*body, tested, offered),
            Expr::Named { name, args, body } => {
                let is_constant_set = args.is_empty() && ir.level(id) == Level::Constant && (self.is_defined)(name);
                if !is_constant_set {
                    self.visit(*body, tested, !(self.is_defined)(name));
                }
            }
            Expr::Bind { binder: Binder::Exists | Binder::Forall, domain, body, .. } => {
                self.visit(*domain, true, true);
                self.visit(*body, tested, true);
            }
            expr => expr.children().into_iter().for_each(|child| self.visit(child, tested, true)),
        });
    }

    /// Leaves out what is put together from the parts of the state anyway.
    fn is_of_interest(&self, id: ExprId, of: TypeId, is_formula: bool, tested: bool) -> bool {
        let inner = |id: ExprId| self.ir.expr(self.ir.unwrapped(id));
        let is_set =
            |id: &ExprId| self.types.of_expr.get(id).is_some_and(|&of| matches!(self.types.get(of), Type::Set(_)));
        match self.ir.expr(id) {
            Expr::If(..) if !is_formula => false,
            Expr::Const(_) | Expr::Var(_) | Expr::Local(_) | Expr::Let(..) => false,
            Expr::Named { name, .. } if !(self.is_defined)(name) => false,
            Expr::Op(Op::Not | Op::Apply | Op::Less | Op::LessEq | Op::Set | Op::Subsets | Op::Len | Op::Head, _) => {
                false
            }
            Expr::Op(Op::Equal, sides) => {
                is_set(&sides[0]) && sides.iter().all(|&side| !matches!(inner(side), Expr::Op(Op::Set, _)))
            }
            Expr::Op(Op::In, sides) => {
                matches!(inner(sides[0]), Expr::Op(Op::Record(_), _)) || self.ir.level(sides[1]) == Level::Constant
            }
            _ => is_formula || self.types.class(of).is_some() || (tested && is_set(&id)),
        }
    }

    /// As written; with its arguments as holes; with its scalars of some sort as holes; with its records as holes.
    fn offer(&mut self, id: ExprId, of: TypeId) {
        let (ir, types, has_sort) = (self.ir, self.types, self.has_sort);
        let type_of = |part: ExprId| types.of_expr.get(&part).copied();
        let varies = |part: ExprId| {
            ir.level(part) == Level::State || matches!(ir.expr(ir.unwrapped(part)), Expr::Op(Op::Apply, _))
        };
        let is_short_call = matches!(ir.expr(id), Expr::Named { args, .. } if args.len() <= 3);
        let is_record = |part: ExprId| type_of(part).is_some_and(|of| matches!(types.get(of), Type::Fields(_)));
        let variants: [&dyn Fn(ExprId, ExprId) -> bool; 4] = [
            &|_, _| false,
            &|parent, part| parent == id && is_short_call && !matches!(ir.expr(part), Expr::Var(_)) && varies(part),
            &|_, part| varies(part) && type_of(part).is_some_and(has_sort),
            &|parent, part| {
                matches!(ir.expr(parent), Expr::Op(Op::Apply, sides) if sides[0] == part) && is_record(part)
            },
        ];
        let is_formula = types.class(of).is_some_and(|class| class.boolean);
        for abstracts in variants {
            let mut writer = Writer::new(ir, self.is_defined, abstracts);
            let Some(text) = (if is_formula { writer.formula(id) } else { writer.term(id) }) else { continue };
            let hole = |(index, (part, _)): (usize, &(ExprId, String))| {
                Some(Hole { of: type_of(*part)?, fields: used_fields(&text, index) })
            };
            let Some(holes) = writer.holes.iter().enumerate().map(hole).collect::<Option<Vec<_>>>() else { continue };
            let constant = ir.level(id) == Level::Constant;
            let weight = if matches!(ir.expr(id), Expr::Named { .. }) {
                0.15
            } else if !is_formula && types.class(of).is_some() {
                0.5
            } else {
                0.3 + text.chars().count() as f32 / 150.0
            };
            if !(constant && holes.is_empty() && types.class(of).is_some()) {
                self.found.push(Fragment { text, holes, of, weight, constant, reads: reads(ir, id) });
            }
        }
    }
}

fn used_fields(text: &str, index: usize) -> Option<Vec<Value>> {
    let field = |after: &str| {
        let name = after.strip_prefix('.')?.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        (!name.is_empty()).then(|| Value::computed_string(name))
    };
    text.split(hole(index as Variable)).skip(1).map(field).collect()
}
