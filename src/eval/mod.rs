//! The evaluator: the IR on one state. It runs every spec, and defines what is right.
//!
//! An expression is compiled once into a tree of terms over numbered slots, with constants folded. Most of the speed
//! comes from `memo`: a costly term remembers its results by the few parts of the state that it reads.
//!
//! An [`Evaluator`] belongs to one thread, so nothing here locks. A state is a slice with one value per variable; pass
//! an empty slice where there is none.

mod actions;
pub(crate) mod assigning;
mod closure;
mod compile;
mod compile_steps;
mod compiled;
pub(crate) mod effects;
mod generate;
mod inputs;
mod machine;
mod memo;
mod next_state;
mod path;
mod screen;
mod shortcuts;
mod sieve;
mod term;
mod uses;

use std::sync::Arc;

use hashbrown::HashMap;

pub use actions::{Action, actions, actions_in};
pub use next_state::{NextState, Successors};
pub use uses::Uses;

use crate::diagnostic::Result;
use crate::model::Model;
use crate::model::ir::{Env, Expr, ExprId, Ir, LocalId};
use crate::value::Value;
use compile::{Binding, Compiler};
use compile_steps::Steps;
use effects::Effects;
use machine::Machine;
use term::{Code, Slot};

/// A compiled expression. It is valid only in the evaluator that made it.
#[derive(Clone, Copy, Debug)]
pub struct Prepared(usize);

/// A compiled action. It is valid only in the evaluator that made it.
#[derive(Clone, Copy, Debug)]
pub struct PreparedAction(usize);

/// Which part of the initial states to generate, so that workers can share a large set.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub index: usize,
    pub of: usize,
}

/// Evaluates a model's expressions, and lists its initial states and successors.
pub struct Evaluator {
    compiler: Compiler,
    expressions: Vec<Code>,
    actions: Vec<(Steps, ExprId)>,
    /// Expressions compiled with their free locals in slots.
    open: HashMap<ExprId, (Code, Vec<(LocalId, Slot)>)>,
}

impl Evaluator {
    pub fn new(model: &Model) -> Evaluator {
        Evaluator::for_ir(&model.ir)
    }

    pub fn for_ir(ir: &Arc<Ir>) -> Evaluator {
        Evaluator { compiler: Compiler::new(ir), expressions: Vec::new(), actions: Vec::new(), open: HashMap::new() }
    }

    pub fn ir(&self) -> &Arc<Ir> {
        &self.compiler.ir
    }

    /// What `TLCGet`, `Print` and the random operators see.
    pub fn effects(&mut self) -> &mut Effects {
        &mut self.machine().effects
    }

    /// Like [`Uses::of`], but remembered.
    pub fn uses(&mut self, expr: ExprId) -> Arc<Uses> {
        self.compiler.uses(expr)
    }

    /// An effect that `is_wanted` and that happens each time one of `roots` is evaluated.
    pub fn find_effect(
        &mut self,
        roots: impl IntoIterator<Item = ExprId>,
        is_wanted: impl Fn(&Ir, &Expr) -> bool,
    ) -> Option<ExprId> {
        let (ir, mut found) = (self.ir().clone(), None);
        ir.walk(roots, |id| {
            let uses = self.uses(id);
            match ir.expr(id) {
                // A constant definition is evaluated once for all.
                Expr::Named { args, .. } if args.is_empty() && self.compiler.is_closed(id) => return uses.volatile,
                effect @ Expr::Effect(..) if is_wanted(&ir, effect) => found = Some(id),
                _ => {}
            }
            uses.impure
        });
        found
    }

    fn machine(&mut self) -> &mut Machine {
        &mut self.compiler.machine
    }

    /// The value of `expr`, which may be lazy. It is compiled once, whatever the `env`.
    pub fn value(&mut self, expr: ExprId, env: &Env, state: &[Value], next: &[Value]) -> Result<Value> {
        let compiler = &mut self.compiler;
        let (code, slots) = self.open.entry(expr).or_insert_with(|| {
            let slots: Vec<_> = compiler.uses(expr).locals.iter().map(|&local| (local, compiler.slot())).collect();
            (compiler.whole(expr, slots.iter().map(|&(local, slot)| (local, Binding::Slot(slot)))), slots)
        });
        for &(local, slot) in slots.iter() {
            let given = env.iter().rfind(|entry| entry.0 == local);
            compiler.machine.set(slot, given.map_or(Value::UNSET, |entry| entry.1));
        }
        compiler.machine.load(state, next);
        compiler.machine.value(code)
    }

    pub fn holds(&mut self, expr: ExprId, env: &Env, state: &[Value], next: &[Value]) -> Result<bool> {
        self.value(expr, env, state, next)?.as_bool().map_err(|error| error.at(self.ir().span(expr)))
    }

    pub fn constant(&mut self, expr: ExprId, env: &Env) -> Result<Value> {
        self.value(expr, env, &[], &[])
    }

    /// Compiles `expr` for a hot loop, with `env` folded in.
    pub fn prepare(&mut self, expr: ExprId, env: &Env) -> Prepared {
        self.expressions.push(self.compiler.whole(expr, Binding::constants(env)));
        Prepared(self.expressions.len() - 1)
    }

    #[inline]
    pub fn run(&mut self, prepared: Prepared, state: &[Value], next: &[Value]) -> Result<Value> {
        self.machine().load(state, next);
        self.compiler.machine.value(&self.expressions[prepared.0])
    }

    #[inline]
    pub fn test(&mut self, prepared: Prepared, state: &[Value], next: &[Value]) -> Result<bool> {
        self.machine().load(state, next);
        self.compiler.machine.test(&self.expressions[prepared.0])
    }

    /// The index of the first predicate that is false.
    #[inline]
    pub fn first_false(
        &mut self,
        predicates: impl Iterator<Item = Prepared>,
        state: &[Value],
        next: &[Value],
    ) -> Result<Option<usize>> {
        self.machine().load(state, next);
        for (index, predicate) in predicates.enumerate() {
            if !self.compiler.machine.test(&self.expressions[predicate.0])? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Turns on [`Evaluator::order_uses`], for what is compiled from now on.
    pub fn watch_order(&mut self, on: bool) {
        self.machine().watches_order = on;
    }

    /// Rises whenever a result may depend on the order of model values, as that of a `CHOOSE` among several does.
    #[inline]
    pub fn order_uses(&self) -> u64 {
        self.compiler.machine.order_uses
    }

    pub fn prepare_action(&mut self, action: &Action) -> PreparedAction {
        self.actions.push((self.compiler.whole_action(action.body, &action.env, false), action.body));
        PreparedAction(self.actions.len() - 1)
    }

    /// Visits the successors of `state` in TLC's order. Some may repeat.
    pub fn successors(
        &mut self,
        action: PreparedAction,
        state: &[Value],
        mut visit: impl FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        self.machine().load(state, &[]);
        let (steps, origin) = &self.actions[action.0];
        self.compiler.machine.each_state(&steps.steps, *origin, &mut visit)
    }

    /// Visits the states that satisfy `init` in TLC's order. Some may repeat.
    pub fn initial_states(&mut self, init: ExprId, mut visit: impl FnMut(&[Value]) -> Result<()>) -> Result<()> {
        self.share_of_initial_states(init, Share { index: 0, of: 1 }, |_, state| visit(state))
    }

    /// Visits some of the initial states, each with a rank. Merging all shares by rank restores TLC's order.
    pub fn share_of_initial_states(
        &mut self,
        init: ExprId,
        share: Share,
        mut visit: impl FnMut(u64, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let steps = self.compiler.whole_action(init, &Env::new(), true);
        self.machine().load(&[], &[]);
        self.machine().each_initial_state(&steps.steps, init, share, &mut visit)
    }
}
