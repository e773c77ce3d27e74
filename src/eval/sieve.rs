//! Narrows a binder's domain by the first conditions of its body, where those look at the element alone.
//!
//! In `\E m \in msgs : m.type = "ack" /\ ...`, the set `msgs` differs in nearly every state, but its acks seldom do.
//! So the binder ranges over the acks, and whatever contains it is remembered by them instead of by `msgs`. The body
//! stays whole, and an element whose test fails with an error stays in, so no result and no error changes.

use super::compile::{Binding, Compiler};
use super::compiled::{Compiled, codes};
use super::machine::{BUILD_COST, Machine};
use super::memo::{self, Memo};
use super::term::{Node, Slot, Term};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::model::ir::{Binder, Expr, ExprId, Level, LocalId};
use crate::value::{Value, Values, deeper};

impl Compiler {
    /// The domain of a binder, without the elements that plainly do not count.
    pub fn domain(&mut self, binder: Binder, local: LocalId, domain: ExprId, body: ExprId) -> Compiled {
        let tested = match (binder, self.ir.expr(self.ir.unwrapped(body))) {
            (Binder::Exists | Binder::Filter | Binder::Choose, _) => Some(body),
            (Binder::Forall, Expr::Implies(premise, _)) => Some(*premise),
            _ => None,
        };
        let mut conditions = Vec::new();
        if let Some(tested) = tested.filter(|_| self.ir.level(domain) > Level::Constant) {
            self.first_conditions(tested, local, &mut conditions);
        }
        let is_a_lookup = matches!(
            self.ir.expr(self.ir.unwrapped(domain)),
            Expr::Var(_) | Expr::NextVar(_) | Expr::Op(Op::Apply | Op::Domain, _)
        );
        if conditions.is_empty() || !is_a_lookup || self.uses(domain).impure {
            return self.value(domain);
        }
        let parts = [&[domain], &conditions[..]].concat();
        let locals: Vec<_> =
            parts.iter().flat_map(|&part| self.uses(part).locals.clone()).filter(|&other| other != local).collect();
        let constants: Option<Vec<_>> =
            locals.iter().map(|other| self.bound.get(other).filter(|binding| binding.is_constant()).cloned()).collect();
        let Some(key) = constants.map(|constants| (self.states, parts, constants)) else {
            let domain = self.detached(|compiler| compiler.value(domain));
            return self.sieve(local, domain, &conditions);
        };
        if let Some(known) = self.sieves.get(&key) {
            return known.clone();
        }
        let domain = self.detached(|compiler| compiler.value(domain));
        let sieve = self.sieve(local, domain, &conditions);
        self.sieves.insert(key, sieve.clone());
        sieve
    }

    /// Collects the leading conjuncts that depend on `local` alone, and says whether that was all of them.
    fn first_conditions(&mut self, id: ExprId, local: LocalId, found: &mut Vec<ExprId>) -> bool {
        let ir = self.ir.clone();
        if let Expr::And(items) = ir.expr(ir.unwrapped(id)) {
            return items.iter().all(|&item| deeper(|| self.first_conditions(item, local, found)));
        }
        let uses = self.uses(id);
        let is_fixed = |other: &LocalId| *other == local || self.bound.get(other).is_some_and(Binding::is_constant);
        let qualifies = ir.level(id) == Level::Constant && !uses.impure && uses.locals.iter().all(is_fixed);
        found.extend(qualifies.then_some(id));
        qualifies
    }

    fn sieve(&mut self, local: LocalId, domain: Compiled, conditions: &[ExprId]) -> Compiled {
        let (slot, tests) = self.detached(|compiler| (compiler.bind(local), compiler.values(conditions)));
        let test = Compiled::over(Term::And(codes(&tests)), conditions[0], &tests);
        self.machine.memos.push(Memo::default());
        let term = Term::Sieve { set: domain.code.clone(), slot, test: test.code, table: self.machine.memos.len() - 1 };
        self.finish(Compiled::over(term, domain.code.origin, [&domain]).costing(2 * BUILD_COST)).into_input()
    }
}

impl Machine {
    #[inline(never)]
    pub fn sieve(&mut self, set: &Node, slot: Slot, test: &Node, table: usize) -> Result<Value> {
        let set = self.value(set)?;
        let Some(elements) = set.listed() else { return Ok(set) };
        let mut kept = Values::new();
        for &element in elements {
            let hash = memo::mix(0, element);
            let verdict = self.memos[table].get(hash, &[element]).unwrap_or_else(|| {
                let (work, order_uses) = (self.work, self.order_uses);
                self.set(slot, element);
                let verdict = Value::bool(self.test(test).unwrap_or(true));
                if self.order_uses == order_uses {
                    self.remember(table, hash, &[element], verdict, work);
                }
                verdict
            });
            if verdict == Value::TRUE {
                kept.push(element);
            }
        }
        self.work += BUILD_COST + elements.len() as u64 / 2;
        Ok(if kept.len() == elements.len() { set } else { Value::sorted_set(&kept) })
    }
}
