//! Takes a `SPECIFICATION` apart into a [`Behaviour`], and a `PROPERTY` into the parts that are checked differently.

use hashbrown::HashSet;
use itertools::Itertools;
use tla_grammar::Span;

use super::ir::{Binder, Expr, ExprId, Level};
use super::{Behaviour, Formula, Model};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::value::deeper;

/// A conjunct of a temporal formula.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// A state predicate.
    Initial,
    /// The `P` of `[]P`.
    Invariant,
    /// The `[A]_v` of `[][A]_v`, with its `A` and `v`.
    Step(ExprId, ExprId),
    Temporal,
}

fn error(span: Span, message: impl Into<String>) -> Error {
    Diagnostic::new(ErrorKind::Config, message).at(span)
}

impl Model {
    /// Looks through definitions and `/\`, and through `\A` over constant sets if `quantifiers` is set.
    fn conjuncts(&mut self, id: ExprId, quantifiers: bool) -> Result<Vec<(Part, ExprId)>> {
        let span = self.ir.span(id);
        let (level, expr) = (self.ir.level(id), self.ir.expr(id).clone());
        let is_fixed = matches!(expr, Expr::Bind { domain, .. } if self.ir.level(domain) == Level::Constant);
        let mut inner = |body| deeper(|| self.conjuncts(body, quantifiers));
        let (parts, wrap): (_, &dyn Fn(ExprId) -> Expr) = match (level, expr) {
            (Level::Constant | Level::State, _) => return Ok(vec![(Part::Initial, id)]),
            (_, Expr::Named { body, .. }) => return inner(body),
            (_, Expr::And(items)) => return items.into_iter().map(inner).flatten_ok().collect(),
            (_, Expr::Let(local, body)) => (inner(body)?, &move |body| Expr::Let(local, body)),
            (Level::Action, _) => {
                return Err(error(span, "this action is not a part of a temporal formula")
                    .help("write `[][A]_v` to say that every step satisfies A or leaves v unchanged"));
            }
            (_, Expr::Bind { binder: binder @ Binder::Forall, local, domain, body }) if quantifiers && is_fixed => {
                (inner(body)?, &move |body| Expr::Bind { binder, local, domain, body })
            }
            (_, Expr::Always(body)) => return self.always(id, body).map(|part| vec![part]),
            _ => return Ok(vec![(Part::Temporal, id)]),
        };
        Ok(parts.into_iter().map(|(part, expr)| (part, self.ir_mut().add(wrap(expr), span))).collect())
    }

    fn always(&self, whole: ExprId, body: ExprId) -> Result<(Part, ExprId)> {
        let inner = self.ir.unwrapped(body);
        match (self.ir.expr(inner), self.lowering.squares.get(&inner)) {
            (Expr::Fail(error), _) if error.kind == ErrorKind::Config => Err(error.clone()),
            (_, Some(&(action, subscript))) => Ok((Part::Step(action, subscript), body)),
            _ if self.ir.level(body) <= Level::State => Ok((Part::Invariant, body)),
            _ if self.ir.level(body) == Level::Temporal => Ok((Part::Temporal, whole)),
            _ => Err(error(self.ir.span(body), "an action under `[]` must have the form `[A]_v`")),
        }
    }

    pub(super) fn split_specification(&mut self, spec: &Formula, named_at: Span) -> Result<Behaviour> {
        let (mut initial, mut next, mut fairness) = (Vec::new(), None, Vec::new());
        for (part, expr) in self.conjuncts(spec.expr, false)? {
            let span = self.ir.span(expr);
            match part {
                Part::Initial => initial.push(expr),
                Part::Temporal => fairness.push(expr),
                Part::Step(action, subscript) if next.is_none() => {
                    self.check_subscript(subscript, span);
                    next = Some(action);
                }
                Part::Step(..) => {
                    return Err(error(span, format!("`{}` has a second conjunct of the form `[][Next]_v`", spec.name))
                        .help("join the two actions into one"));
                }
                Part::Invariant => {
                    return Err(error(span, format!("`{}` has a conjunct `[]P` for a state predicate P", spec.name))
                        .help("conjoin P to the initial predicate and P' to the next-state action, or make it a CONSTRAINT"));
                }
            }
        }
        let lacks = |what| {
            error(named_at, format!("`{}` has no {what}", spec.name))
                .note("a SPECIFICATION has the form `Init /\\ [][Next]_vars /\\ Fairness`")
        };
        let init = match initial[..] {
            [] => return Err(lacks("initial predicate")),
            [only] => only,
            [first, ..] => {
                let span = self.ir.span(first);
                self.ir_mut().add(Expr::And(initial), span)
            }
        };
        Ok(Behaviour { init, next: next.ok_or_else(|| lacks("conjunct of the form `[][Next]_v`"))?, fairness })
    }

    fn check_subscript(&mut self, subscript: ExprId, span: Span) {
        let mut read = HashSet::new();
        self.ir.walk([subscript], |id| {
            if let Expr::Var(variable) = self.ir.expr(id) {
                read.insert(*variable);
            }
            true
        });
        let missing = self.ir.variables.iter().enumerate().filter(|(index, _)| !read.contains(index));
        let missing = missing.map(|(_, name)| format!("`{name}`")).join(", ");
        if !missing.is_empty() {
            let warning = error(span, format!("the subscript leaves out {missing}")).note(
                "the spec allows steps that change only what the subscript leaves out, but they are not explored",
            );
            self.warnings.push(*warning);
        }
    }

    pub(super) fn add_property(&mut self, property: &Formula) -> Result<()> {
        for (part, expr) in self.conjuncts(property.expr, true)? {
            let list = match part {
                Part::Initial => &mut self.initial_properties,
                Part::Invariant => &mut self.invariants,
                Part::Step(..) => &mut self.action_properties,
                Part::Temporal => &mut self.temporal_properties,
            };
            list.push(Formula { name: property.name.clone(), expr });
        }
        Ok(())
    }
}
