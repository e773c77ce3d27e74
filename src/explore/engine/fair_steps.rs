//! Finds the steps of the fairness conditions among the successors that the search has generated anyway.
//!
//! The `A` of a `WF_v(A)` is nearly always a disjunction of actions of `Next`. Then `<<A>>_v` holds of just the
//! successors that those actions gave and in which `v` differs. Definitions are inlined at each use, so two actions are
//! recognised as one by their shape, with values in place of their free locals. A condition that is not recognised is
//! merely slower: it generates its steps itself.

use ahash::AHashMap;
use itertools::Itertools;

use crate::diagnostic::Result;
use crate::eval::{Action, Evaluator, NextState, Successors, actions_in};
use crate::explore::liveness::{Plan, Predicate};
use crate::library::Op;
use crate::model::ir::{Env, Expr, ExprId, Ir, LocalId};
use crate::value::{Value, deeper};

pub struct FairSteps {
    /// For each action of `Next`, the fair pairs that it is a part of.
    pairs_of_action: Vec<Vec<u32>>,
    /// For each fair pair that is recognised, the variables of its `v`.
    subscripts: Vec<Vec<usize>>,
    other_pairs: Vec<u32>,
    other_actions: NextState,
    /// The steps from the last state, each with the index of its fair pair for an action.
    pub steps: Successors,
}

impl FairSteps {
    pub fn new(plan: &Plan, actions: &[Action], evaluator: &mut Evaluator) -> FairSteps {
        let (ir, mut shapes) = (evaluator.ir().clone(), Shapes::default());
        let by_shape = (0..actions.len()).into_group_map_by(|&index| shapes.of(evaluator, &actions[index]));
        let (mut pairs_of_action, mut subscripts) = (vec![Vec::new(); actions.len()], Vec::new());
        let (mut other_pairs, mut others) = (Vec::new(), Vec::new());
        for (pair, &(_, step)) in (0..).zip(&plan.fair_pairs) {
            let Predicate { expr, env } = plan.step_predicates[step].clone();
            let whole = Action { name: "a fairness condition".into(), args: Vec::new(), body: expr, env };
            let recognised = action_and_subscript(&ir, expr).and_then(|(body, subscript)| {
                let parts = actions_in(evaluator, &Action { body, ..whole.clone() }, &[]);
                let index_of = |part| Some(by_shape.get(&Some(shapes.of(evaluator, part)?))?[0]);
                Some((parts.iter().map(index_of).collect::<Option<Vec<usize>>>()?, subscript))
            });
            if recognised.is_none() {
                other_pairs.push(pair);
                others.push(whole);
            }
            let (parts, subscript) = recognised.unwrap_or_default();
            parts.into_iter().unique().for_each(|action| pairs_of_action[action].push(pair));
            subscripts.push(subscript);
        }
        let other_actions = NextState::new(evaluator, &others);
        FairSteps { pairs_of_action, subscripts, other_pairs, other_actions, steps: Successors::default() }
    }

    /// `successors` are all those of `state`, the cut ones too.
    pub fn find(&mut self, evaluator: &mut Evaluator, state: &[Value], successors: &Successors) -> Result<()> {
        self.other_actions.expand(evaluator, state, &mut self.steps)?;
        self.steps.actions.iter_mut().for_each(|action| *action = self.other_pairs[*action as usize]);
        for (action, next) in successors.iter() {
            for &pair in &self.pairs_of_action[action] {
                if self.subscripts[pair as usize].iter().any(|&variable| state[variable] != next[variable]) {
                    self.steps.values.extend_from_slice(next);
                    self.steps.actions.push(pair);
                }
            }
        }
        Ok(())
    }
}

/// The `A` of `<<A>>_v` and the variables of `v`, if `v` is nothing but variables in tuples.
fn action_and_subscript(ir: &Ir, step: ExprId) -> Option<(ExprId, Vec<usize>)> {
    let Expr::And(parts) = ir.expr(step) else { return None };
    let Expr::Op(Op::Not, same) = ir.expr(*parts.get(1)?) else { return None };
    let Expr::Op(Op::Equal, sides) = ir.expr(same[0]) else { return None };
    let (mut variables, mut left) = (Vec::new(), vec![sides[1]]);
    while let Some(expr) = left.pop() {
        match ir.expr(ir.unwrapped(expr)) {
            Expr::Var(variable) => variables.push(*variable),
            Expr::Op(Op::Tuple, items) => left.extend(items),
            _ => return None,
        }
    }
    Some((parts[0], variables))
}

/// Numbers expressions, so that two with the same number mean the same.
#[derive(Default)]
struct Shapes {
    /// By what a node is apart from its operands, and by its operands.
    numbers: AHashMap<(String, Vec<usize>), usize>,
    /// These two are for the current action. Its binders are numbered as they are met.
    known: AHashMap<ExprId, usize>,
    binders: AHashMap<LocalId, usize>,
}

impl Shapes {
    /// Nothing for an action with effects, which need not give the same steps twice.
    fn of(&mut self, evaluator: &mut Evaluator, action: &Action) -> Option<usize> {
        (self.known, self.binders) = Default::default();
        (!evaluator.uses(action.body).impure).then(|| self.number(evaluator, action.body, &action.env))
    }

    fn local(&mut self, local: LocalId, env: &Env) -> String {
        let next = self.binders.len();
        match env.iter().rfind(|entry| entry.0 == local).filter(|_| !self.binders.contains_key(&local)) {
            Some((_, value)) => format!("value {}", value.handle()),
            None => format!("bound {}", self.binders.entry(local).or_insert(next)),
        }
    }

    fn number(&mut self, evaluator: &mut Evaluator, id: ExprId, env: &Env) -> usize {
        let ir = evaluator.ir().clone();
        let id = ir.unwrapped(id);
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let mut bind = |local: &LocalId| self.local(*local, &Env::new());
        let node = match ir.expr(id) {
            Expr::Const(value) => format!("value {}", value.handle()),
            Expr::Local(local) => self.local(*local, env),
            Expr::Op(op, _) => format!("op {op:?}"),
            Expr::Bind { binder, local, .. } => format!("bind {binder:?} {}", bind(local)),
            Expr::Fold { accumulator, item, .. } => format!("fold {} {}", bind(accumulator), bind(item)),
            Expr::Except { old, .. } => format!("except {}", bind(old)),
            Expr::Call(routine, _) => {
                format!(
                    "call {routine:?} {}",
                    evaluator.uses(id).locals.iter().map(|&local| self.local(local, env)).join(" ")
                )
            }
            plain @ (Expr::And(_) | Expr::Or(_) | Expr::Implies(..) | Expr::If(..) | Expr::Compose(..)) => {
                format!("{:?}", std::mem::discriminant(plain))
            }
            Expr::Enabled { primed, .. } => format!("enabled {primed}"),
            // Variables and failures, which have no operands. Anything else is then equal only to itself.
            other => format!("{other:?}"),
        };
        let operands =
            ir.expr(id).children().into_iter().map(|child| deeper(|| self.number(evaluator, child, env))).collect();
        let next = self.numbers.len();
        let number = *self.numbers.entry((node, operands)).or_insert(next);
        self.known.insert(id, number);
        number
    }
}
