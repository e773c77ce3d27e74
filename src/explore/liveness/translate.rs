//! From the IR to formulas over numbered predicates.
//!
//! Quantifiers around temporal formulas are expanded and constant conditions decided. Each largest part without a
//! temporal operator becomes a predicate, numbered once however often it occurs.

use ahash::AHashMap;

use super::Predicate;
use super::formula::{Atom, FALSE, Formula, Formulas, TRUE};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::Evaluator;
use crate::library::Op;
use crate::model::ir::{Binder, Env, Expr, ExprId, Ir, Level};
use crate::value::deeper;

/// The most subformulas that a model's temporal formulas may expand to.
const MAX_SUBFORMULAS: usize = 1_000_000;

pub struct Translation<'a> {
    pub ir: &'a Ir,
    pub evaluator: &'a mut Evaluator,
    pub formulas: Formulas,
    pub state_predicates: Vec<Predicate>,
    pub step_predicates: Vec<Predicate>,
    pub fair_pairs: Vec<(usize, usize)>,
    pub atoms: AHashMap<Predicate, Atom>,
    pub subformulas: usize,
}

impl Translation<'_> {
    pub fn formula(&mut self, expr: ExprId, env: &mut Env) -> Result<Formula> {
        self.subformulas += 1;
        if self.subformulas > MAX_SUBFORMULAS {
            let why = format!("it expands to more than {MAX_SUBFORMULAS} parts, which is the limit");
            return Err(self.unsupported(expr, &why));
        }
        deeper(|| self.translate(expr, env))
    }

    fn translate(&mut self, whole: ExprId, env: &mut Env) -> Result<Formula> {
        let ir = self.ir;
        let expr = ir.unwrapped(whole);
        Ok(match ir.expr(expr) {
            Expr::Op(Op::Not, operands) => {
                let operand = self.formula(operands[0], env)?;
                self.formulas.not(operand)
            }
            _ if ir.level(expr) == Level::Constant && !self.evaluator.uses(expr).volatile => {
                if self.evaluator.holds(expr, env, &[], &[])? { TRUE } else { FALSE }
            }
            _ if ir.level(expr) != Level::Temporal => {
                let atom = self.atom(expr, env);
                self.formulas.atom(atom)
            }
            junction @ (Expr::And(parts) | Expr::Or(parts)) => {
                self.join(matches!(junction, Expr::And(_)), parts, |this, &part| this.formula(part, env))?
            }
            Expr::Implies(premise, conclusion) => match self.formula(*premise, env)? {
                FALSE => TRUE,
                premise => {
                    let ways = [self.formulas.not(premise), self.formula(*conclusion, env)?];
                    self.formulas.or(ways)
                }
            },
            Expr::Op(Op::Equivalent, sides) => {
                let (left, right) = (self.formula(sides[0], env)?, self.formula(sides[1], env)?);
                let opposite = self.formulas.not(right);
                self.formulas.branch(left, right, opposite)
            }
            Expr::If(condition, yes, no) => match self.formula(*condition, env)? {
                TRUE => self.formula(*yes, env)?,
                FALSE => self.formula(*no, env)?,
                condition => {
                    let (yes, no) = (self.formula(*yes, env)?, self.formula(*no, env)?);
                    self.formulas.branch(condition, yes, no)
                }
            },
            Expr::Bind { binder: binder @ (Binder::Forall | Binder::Exists), local, domain, body } => {
                if ir.level(*domain) != Level::Constant {
                    return Err(self.unsupported(*domain, "a quantifier around it must range over a constant set"));
                }
                let elements =
                    self.evaluator.constant(*domain, env)?.elements().map_err(|error| error.at(ir.span(*domain)))?;
                self.join(*binder == Binder::Forall, elements, |this, &element| {
                    env.push((*local, element));
                    let instance = this.formula(*body, env);
                    env.pop();
                    instance
                })?
            }
            Expr::Always(body) => {
                let body = self.formula(*body, env)?;
                self.formulas.always(body)
            }
            Expr::Eventually(body) => {
                let body = self.formula(*body, env)?;
                self.formulas.eventually(body)
            }
            Expr::Fair { strong, step, enabled } => {
                // Under a refinement mapping, ENABLED asks about another action than the step.
                let is_pair = matches!(ir.expr(*enabled), Expr::Enabled { action, .. } if action == step);
                let (enabled, step) = (self.atom(*enabled, env), self.atom(*step, env));
                if let (Atom::State(enabled), Atom::Step(step)) = (enabled, step)
                    && is_pair
                    && !self.fair_pairs.contains(&(enabled, step))
                {
                    self.fair_pairs.push((enabled, step));
                }
                let (enabled, step) = (self.formulas.atom(enabled), self.formulas.atom(step));
                self.formulas.fair(*strong, enabled, step)
            }
            Expr::Call(..) => return Err(self.unsupported(expr, "it is defined by recursion")),
            _ => return Err(self.unsupported(expr, "only Boolean and temporal operators may apply to it")),
        })
    }

    /// Like evaluation, it stops at a part that decides the whole.
    fn join<T>(
        &mut self,
        conjunction: bool,
        parts: &[T],
        mut translate: impl FnMut(&mut Self, &T) -> Result<Formula>,
    ) -> Result<Formula> {
        let mut formulas = Vec::new();
        for part in parts {
            formulas.push(translate(self, part)?);
            if formulas.last() == Some(if conjunction { &FALSE } else { &TRUE }) {
                break;
            }
        }
        Ok(self.formulas.join(conjunction, formulas))
    }

    fn atom(&mut self, expr: ExprId, env: &Env) -> Atom {
        let used = self.evaluator.uses(expr);
        let env = env.iter().filter(|(local, _)| used.locals.contains(local)).copied().collect();
        let predicate = Predicate { expr, env };
        *self.atoms.entry(predicate).or_insert_with_key(|predicate| {
            if self.ir.level(expr) == Level::Action {
                self.step_predicates.push(predicate.clone());
                Atom::Step(self.step_predicates.len() - 1)
            } else {
                self.state_predicates.push(predicate.clone());
                Atom::State(self.state_predicates.len() - 1)
            }
        })
    }

    fn unsupported(&self, expr: ExprId, why: &str) -> Error {
        Diagnostic::new(ErrorKind::Unsupported, format!("cannot check this temporal formula: {why}"))
            .at(self.ir.span(expr))
    }
}
