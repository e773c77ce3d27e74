//! All the successors of a state, without trying the actions that are plainly disabled.
//!
//! Most actions begin with guards that each read one variable, such as `pc[self] = "wait"`. For each value of such a
//! variable we remember which actions it rules out, so a state costs one lookup per variable, not one per action.

use super::compiled::Compiled;
use super::machine::within;
use super::term::{Block, Code, Slot, Step};
use super::{Action, Evaluator, memo};
use crate::diagnostic::Result;
use crate::model::ir::ExprId;
use crate::value::Value;

const FIRST_TABLE_BITS: u32 = 6;
/// Words in the table of one variable.
const MAX_TABLE_WORDS: usize = 1 << 18;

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

/// The guards that read one variable, and their outcomes by its value.
#[derive(Default)]
struct Screen {
    variable: usize,
    guards: Vec<(usize, Code)>,
    /// Rows of a handle, the actions with a false guard, and the actions with a guard that fails.
    table: Vec<u64>,
    bits: u32,
    misses: usize,
    hits: usize,
    /// States left to pass unscreened, because the variable's values seldom repeat.
    asleep: usize,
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
        let mut screens: Vec<_> = (0..count).map(|variable| Screen { variable, ..Screen::default() }).collect();
        let (mut compiled, mut lets) = (Vec::new(), Vec::new());
        for (index, action) in actions.iter().enumerate() {
            let steps = evaluator.compiler.whole_action(action.body, &action.env, false);
            let only_variable = |guard: &Compiled| match guard.inputs.slots()[..] {
                [slot] if (slot as usize) < count && !guard.impure => Some((slot as usize, guard.code.clone())),
                _ => None,
            };
            for (variable, guard) in steps.guards.iter().map_while(only_variable) {
                screens[variable].guards.push((index, guard));
            }
            lets.extend(
                steps.steps.iter().filter_map(|step| if let Step::Unset(slot) = step { Some(*slot) } else { None }),
            );
            compiled.push((steps.steps, action.body, action.label()));
        }
        screens.retain(|screen| !screen.guards.is_empty());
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
            screen.apply(evaluator, state[screen.variable], &self.lets, &mut self.masks);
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

impl Screen {
    #[inline]
    fn apply(&mut self, evaluator: &mut Evaluator, value: Value, lets: &[Slot], masks: &mut [u64]) {
        if self.asleep > 0 {
            self.asleep -= 1;
            return;
        }
        let width = masks.len() + 1;
        let mut start = self.start(value, width);
        if self.table.get(start) == Some(&(u64::from(value.handle()) + 1)) {
            self.hits += 1;
        } else {
            start = self.learn(evaluator, value, lets, width);
        }
        masks.iter_mut().zip(&self.table[start + 1..]).for_each(|(mask, bits)| *mask |= bits);
    }

    fn start(&self, value: Value, width: usize) -> usize {
        ((memo::mix(0, value) >> 32) << self.bits >> 32) as usize * width
    }

    #[inline(never)]
    fn learn(&mut self, evaluator: &mut Evaluator, value: Value, lets: &[Slot], width: usize) -> usize {
        self.misses += 1;
        if self.table.is_empty() || self.misses > 1 << self.bits {
            if self.table.is_empty() || width << (self.bits + 2) <= MAX_TABLE_WORDS {
                self.bits = (self.bits + 2).max(FIRST_TABLE_BITS);
                self.table = vec![0; width << self.bits];
            } else if self.hits < self.misses / 2 {
                self.asleep = 64 * self.misses;
            }
            (self.hits, self.misses) = (0, 0);
        }
        let (machine, start) = (evaluator.machine(), self.start(value, width));
        lets.iter().for_each(|&slot| machine.set(slot, Value::UNSET));
        let row = &mut self.table[start..start + width];
        row.fill(0);
        let order_uses = machine.order_uses;
        for (action, guard) in &self.guards {
            let (word, bit) = (1 + action / 64, 1 << (action % 64));
            if row[word] & bit == 0 {
                match machine.test(guard) {
                    Ok(true) => {}
                    Ok(false) => row[word] |= bit,
                    Err(_) => row[word + width / 2] |= bit,
                }
            }
        }
        if machine.order_uses == order_uses {
            row[0] = u64::from(value.handle()) + 1;
        }
        start
    }
}
