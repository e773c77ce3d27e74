//! All the successors of a state, without trying the actions that are plainly disabled.

use super::compiled::Compiled;
use super::machine::within;
use super::screen::Screen;
use super::term::{Block, Slot, Step};
use super::{Action, Evaluator};
use crate::diagnostic::Result;
use crate::model::ir::ExprId;
use crate::value::Value;

/// Successor states, in TLC's order.
#[derive(Default)]
pub struct Successors {
    /// One state after another.
    pub values: Vec<Value>,
    /// For each state, the index of its action.
    pub actions: Vec<u32>,
}

impl Successors {
    #[inline]
    fn clear(&mut self) {
        self.values.clear();
        self.actions.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &[Value])> {
        let width = self.values.len().checked_div(self.actions.len()).unwrap_or(0);
        self.actions
            .iter()
            .enumerate()
            .map(move |(row, &action)| (action as usize, &self.values[row * width..][..width]))
    }
}

/// A list of actions, compiled in one evaluator.
pub struct NextState {
    actions: Vec<(Block, ExprId, String)>,
    screens: Vec<Screen>,
    /// The `Let` locals that guards may read.
    lets: Vec<Slot>,
    masks: Vec<u64>,
}

impl NextState {
    pub fn new(evaluator: &mut Evaluator, actions: &[Action]) -> NextState {
        let count = evaluator.ir().variables.len();
        let mut screens: Vec<_> = (0..count).map(Screen::new).collect();
        let (mut compiled, mut lets) = (Vec::new(), Vec::new());
        for (index, action) in actions.iter().enumerate() {
            let steps = evaluator.compiler.whole_action(action.body, &action.env, false);
            let only_variable = |guard: &Compiled| match guard.inputs.slots()[..] {
                [slot] if (slot as usize) < count && !guard.impure => Some((slot as usize, guard.code.clone())),
                _ => None,
            };
            let guards: Vec<_> = steps.guards.iter().map_while(only_variable).collect();
            for (at, (variable, guard)) in guards.iter().enumerate() {
                let is_followed = guards[at..].iter().any(|later| later.0 != *variable);
                screens[*variable].add(index, guard.clone(), is_followed);
            }
            lets.extend(
                steps.steps.iter().filter_map(|step| if let Step::Unset(slot) = step { Some(*slot) } else { None }),
            );
            compiled.push((steps.steps, action.body, action.label()));
        }
        screens.retain(|screen| !screen.is_empty());
        NextState { actions: compiled, screens, lets, masks: vec![0; 2 * actions.len().div_ceil(64)] }
    }

    /// Replaces the contents of `out`. After an error, it holds the successors that came before.
    pub fn expand(&mut self, evaluator: &mut Evaluator, state: &[Value], out: &mut Successors) -> Result<()> {
        out.clear();
        self.screen(evaluator, state);
        for word in 0..self.masks.len() / 2 {
            let mut left = self.unscreened(word);
            while left != 0 {
                let index = word * 64 + left.trailing_zeros() as usize;
                left &= left - 1;
                if index >= self.actions.len() {
                    break;
                }
                self.generate(index, evaluator, out)?;
            }
        }
        Ok(())
    }

    /// Finds the actions that are plainly disabled in `state`, for [`NextState::expand_action`].
    #[inline]
    pub fn screen(&mut self, evaluator: &mut Evaluator, state: &[Value]) {
        evaluator.machine().load(state, &[]);
        self.masks.fill(0);
        for screen in &mut self.screens {
            screen.apply(evaluator.machine(), state[screen.variable], &self.lets, &mut self.masks);
        }
    }

    /// Like [`NextState::expand`] for one action, on the state that was screened last.
    #[inline]
    pub fn expand_action(
        &self,
        index: usize,
        evaluator: &mut Evaluator,
        state: &[Value],
        out: &mut Successors,
    ) -> Result<()> {
        out.clear();
        if self.unscreened(index / 64) >> (index % 64) & 1 == 0 {
            return Ok(());
        }
        evaluator.machine().load(state, &[]);
        self.generate(index, evaluator, out)
    }

    /// Of 64 actions, those with no false guard, or with a guard that fails.
    #[inline]
    fn unscreened(&self, word: usize) -> u64 {
        !self.masks[word] | self.masks[self.masks.len() / 2 + word]
    }

    #[inline]
    fn generate(&self, index: usize, evaluator: &mut Evaluator, out: &mut Successors) -> Result<()> {
        let (steps, origin, label) = &self.actions[index];
        let mut keep = |next: &[Value]| {
            out.values.extend_from_slice(next);
            out.actions.push(index as u32);
            Ok(())
        };
        evaluator.machine().each_state(steps, *origin, &mut keep).map_err(|error| within(error, label))
    }
}
