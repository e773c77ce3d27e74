//! Splits a next-state relation into named actions, as TLC does: through `\/`, definitions and `\E` over constants.

use std::sync::Arc;

use itertools::Itertools;

use super::Evaluator;
use crate::diagnostic::Result;
use crate::model::ir::{Binder, Env, Expr, ExprId, Level};
use crate::value::{Value, deeper};

/// A `\E` that would make more instances than this is run as a loop within one action.
const MAX_INSTANCES: u64 = 2048;

#[derive(Clone, Debug)]
pub struct Action {
    pub name: Arc<str>,
    /// Empty where they depend on the state.
    pub args: Vec<Value>,
    /// The same for all instances of one piece of the spec's text.
    pub body: ExprId,
    pub env: Env,
}

impl Action {
    /// Such as `Send(n1, n2)`.
    pub fn label(&self) -> String {
        if self.args.is_empty() {
            self.name.to_string()
        } else {
            format!("{}({})", self.name, self.args.iter().join(", "))
        }
    }
}

/// The instances of `next`, in TLC's order.
pub fn actions(evaluator: &mut Evaluator, next: ExprId) -> Result<Vec<Action>> {
    let whole = Action { name: "Next".into(), args: Vec::new(), body: next, env: Env::new() };
    Ok(actions_in(evaluator, &whole, &[]))
}

/// Splits an action further by what `state` tells: `\E m \in msgs : Receive(m)` becomes one instance per message.
pub fn actions_in(evaluator: &mut Evaluator, action: &Action, state: &[Value]) -> Vec<Action> {
    let mut splitter = Splitter { evaluator, state, found: Vec::new() };
    splitter.split(action.clone(), 1);
    splitter.found
}

struct Splitter<'a> {
    evaluator: &'a mut Evaluator,
    state: &'a [Value],
    found: Vec<Action>,
}

impl Splitter<'_> {
    /// A failure is left for the search to meet, if it ever does.
    fn known(&mut self, expr: ExprId, env: &Env) -> Option<Value> {
        let knowable = if self.state.is_empty() { Level::Constant } else { Level::State };
        let ir = self.evaluator.ir();
        let is_fixed =
            ir.node(expr).constant.get().is_some() || (ir.level(expr) <= knowable && !self.evaluator.uses(expr).impure);
        is_fixed.then(|| self.evaluator.value(expr, env, self.state, &[]).ok())?
    }

    fn split(&mut self, action: Action, instances: u64) {
        let ir = self.evaluator.ir().clone();
        let part = |body: ExprId| Action { body, ..action.clone() };
        deeper(|| match ir.expr(action.body) {
            Expr::Or(items) => items.iter().for_each(|&item| self.split(part(item), instances)),
            Expr::Let(_, body) => self.split(part(*body), instances),
            Expr::Named { name, args, body } => {
                let args: Option<Vec<_>> = args.iter().map(|&arg| self.known(arg, &action.env)).collect();
                self.split(Action { name: name.clone(), args: args.unwrap_or_default(), ..part(*body) }, instances);
            }
            Expr::Bind { binder: Binder::Exists, local, domain, body }
                if let Some(domain) = self.known(*domain, &action.env)
                    && let Some(size @ 1..) = domain.size_hint()
                    && instances.saturating_mul(size) <= MAX_INSTANCES
                    && let Ok(elements) = domain.elements() =>
            {
                for &element in elements {
                    let mut instance = part(*body);
                    instance.env.push((*local, element));
                    self.split(instance, instances * size);
                }
            }
            _ => {
                let mut inner = action.body;
                while let Expr::Bind { binder: Binder::Exists, body, .. } | Expr::Let(_, body) = ir.expr(inner) {
                    inner = *body;
                }
                self.found.push(match ir.expr(inner) {
                    Expr::Named { name, .. } => Action { name: name.clone(), args: Vec::new(), ..action.clone() },
                    _ => action.clone(),
                });
            }
        });
    }
}
