//! Runs the steps of an action: depth first, from left to right, over a partly assigned state.
//!
//! Every function here returns whether to go on looking for states.

use std::ops::Range;

use super::Share;
use super::machine::{Machine, within};
use super::term::{Node, Routine, RoutineBody, Slot, Step};
use crate::diagnostic::Result;
use crate::fault;
use crate::model::ir::ExprId;
use crate::value::{Value, Values, deeper};

/// What is left to do once the current steps are through.
enum Then<'a> {
    Finish,
    Steps(&'a [Step], &'a Then<'a>),
    /// The rest of a `\A`. TLC takes the first element, then the others from the last.
    Forall {
        step: &'a Step,
        left: &'a [Value],
        then: &'a Then<'a>,
    },
    Return {
        routine: &'a Routine,
        saved: usize,
        then: &'a Then<'a>,
    },
}

/// Takes a finished state's rank.
type Finish<'a> = &'a mut dyn FnMut(&mut Machine, u64) -> Result<bool>;

/// Where finished states go.
struct Sink<'a> {
    finish: Finish<'a>,
    /// Present until the search has branched widely enough to be shared out.
    share: Option<Share>,
    /// The number of branches so far along the current path.
    width: u64,
    /// Counts the subtrees that were shared out.
    rank: u64,
    /// Forks along the current path.
    depth: u32,
}

impl Sink<'_> {
    fn new(finish: Finish, share: Option<Share>) -> Sink {
        Sink { finish, share, width: 1, rank: 0, depth: 0 }
    }
}

/// Forks between two checks of the stack.
const FORKS_PER_CHECK: u32 = 16;
/// Subtrees of the initial states are shared out once there are about this many.
const SHARED_WIDTH: u64 = 256;

impl Machine {
    /// Visits each complete state that the steps assign.
    pub fn each_state(
        &mut self,
        steps: &[Step],
        origin: ExprId,
        visit: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        let count = self.ir.variables.len();
        let mut finish = |machine: &mut Machine, _| visit(machine.complete(count..2 * count, origin)?).map(|()| true);
        self.branch(steps, &Then::Finish, &mut Sink::new(&mut finish, None)).map(drop)
    }

    pub fn each_initial_state(
        &mut self,
        steps: &[Step],
        origin: ExprId,
        share: Share,
        visit: &mut dyn FnMut(u64, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let count = self.ir.variables.len();
        let mut finish = |machine: &mut Machine, rank| visit(rank, machine.complete(0..count, origin)?).map(|()| true);
        self.branch(steps, &Then::Finish, &mut Sink::new(&mut finish, Some(share))).map(drop)
    }

    pub fn enabled(&mut self, next: Range<Slot>, steps: &[Step]) -> Result<bool> {
        let range = next.start as usize..next.end as usize;
        self.slots[range].fill(Value::UNSET);
        Ok(!self.branch(steps, &Then::Finish, &mut Sink::new(&mut |_, _| Ok(false), None))?)
    }

    #[inline]
    fn complete(&self, slots: Range<usize>, origin: ExprId) -> Result<&[Value]> {
        let prime = if slots.start == 0 { "" } else { "'" };
        let state = &self.slots[slots];
        if state.iter().fold(true, |complete, &value| complete & (value != Value::UNSET)) {
            return Ok(state);
        }
        let unset = self.ir.variables.iter().zip(state).filter(|(_, value)| **value == Value::UNSET);
        let names: Vec<&str> = unset.map(|(name, _)| &**name).collect();
        let error =
            fault!("this gives no value to `{}{prime}`", names.join(&format!("{prime}`, `"))).at(self.ir.span(origin));
        Err(if prime.is_empty() {
            error
        } else {
            error.help(format!("add `UNCHANGED <<{}>>` if the step leaves that alone", names.join(", ")))
        })
    }

    /// Runs `steps`, and takes back what they assigned.
    #[inline]
    fn branch(&mut self, steps: &[Step], then: &Then, sink: &mut Sink) -> Result<bool> {
        let mark = self.trail.len();
        let result = self.steps(steps, then, sink);
        for slot in self.trail.drain(mark..) {
            self.slots[slot as usize] = Value::UNSET;
        }
        result
    }

    /// Gives an unassigned slot the value, or else compares the two.
    #[inline(always)]
    fn assign(&mut self, slot: Slot, value: Value) -> Result<bool> {
        if self.get(slot) != Value::UNSET {
            return self.get(slot).equals(value);
        }
        self.set(slot, value);
        self.trail.push(slot);
        Ok(true)
    }

    fn steps<'a>(&mut self, mut steps: &'a [Step], mut then: &'a Then<'a>, sink: &mut Sink) -> Result<bool> {
        loop {
            let Some((step, rest)) = steps.split_first() else {
                match then {
                    Then::Steps(more, after) => (steps, then) = (more, after),
                    Then::Finish if sink.share.is_none() => return (sink.finish)(self, sink.rank),
                    _ => return self.resume(then, sink),
                }
                continue;
            };
            steps = rest;
            let goes_on = match step {
                Step::Test(test) => self.test(test)?,
                Step::Assign { slot, value } => {
                    let settled = self.settled(value)?;
                    self.assign(*slot, settled).map_err(|error| self.locate(error, value))?
                }
                Step::Keep { pairs, origin } => self.keep(pairs).map_err(|error| error.at(self.ir.span(*origin)))?,
                Step::Unset(slot) => {
                    self.set(*slot, Value::UNSET);
                    true
                }
                Step::Pick { slot, set } if self.get(*slot) != Value::UNSET => {
                    self.value(set)?.contains(self.get(*slot)).map_err(|error| self.locate(error, set))?
                }
                _ => {
                    let after = Then::Steps(rest, then);
                    let then = if rest.is_empty() { then } else { &after };
                    sink.depth += 1;
                    let result = if sink.depth.is_multiple_of(FORKS_PER_CHECK) {
                        deeper(|| self.fork(step, then, sink))
                    } else {
                        self.fork(step, then, sink)
                    };
                    sink.depth -= 1;
                    return result;
                }
            };
            if !goes_on {
                return Ok(true);
            }
        }
    }

    #[inline(always)]
    fn keep(&mut self, pairs: &[(Slot, Slot)]) -> Result<bool> {
        for &(to, from) in pairs {
            if !self.assign(to, self.get(from))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn fork(&mut self, step: &Step, then: &Then, sink: &mut Sink) -> Result<bool> {
        match step {
            Step::If(condition, yes, no) => {
                let taken = if self.test(condition)? { yes } else { no };
                self.steps(taken, then, sink)
            }
            Step::Or(branches) => {
                for branch in branches {
                    if !self.branch(branch, then, sink)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            Step::Exists { slot, domain, body } => self.each_element(*slot, domain, body, then, sink),
            Step::Pick { slot, set } => {
                let result = self.each_element(*slot, set, &[], then, sink);
                self.set(*slot, Value::UNSET);
                result
            }
            Step::Forall { slots, domain, body } => {
                let elements = self.value(domain)?.elements().map_err(|error| self.locate(error, domain))?;
                let Some((&first, left)) = elements.split_first() else { return self.steps(&[], then, sink) };
                self.set(slots.start, first);
                self.steps(body, &Then::Forall { step, left, then }, sink)
            }
            Step::Call { routine, args } => {
                let (routine, frame) = self.enter(*routine, args)?;
                let RoutineBody::Action(body) = &routine.body else { unreachable!("compiled as an action") };
                let result = self.branch(body, &Then::Return { routine: &routine, saved: frame.saved, then }, sink);
                self.leave(&routine, frame);
                result.map_err(|error| within(error, &routine.name))
            }
            _ => unreachable!("`steps` runs what does not branch"),
        }
    }

    fn each_element(&mut self, slot: Slot, set: &Node, body: &[Step], then: &Then, sink: &mut Sink) -> Result<bool> {
        let (set_value, width) = (self.value(set)?, sink.width);
        if sink.share.is_some() {
            sink.width = width.saturating_mul(set_value.size_hint().unwrap_or(1));
        }
        let result = set_value.all_elements(|element| {
            self.spend()?;
            self.set(slot, element);
            if sink.share.is_some() && sink.width >= SHARED_WIDTH {
                self.shared_out(body, then, sink)
            } else {
                self.branch(body, then, sink)
            }
        });
        sink.width = width;
        result.map_err(|error| error.at(self.ir.span(set.origin)))
    }

    /// Runs a subtree if it falls to this worker.
    fn shared_out(&mut self, steps: &[Step], then: &Then, sink: &mut Sink) -> Result<bool> {
        sink.rank += 1;
        let share = sink.share.take();
        let is_ours = share.is_none_or(|share| sink.rank as usize % share.of == share.index);
        let result = if is_ours { self.branch(steps, then, sink) } else { Ok(true) };
        sink.share = share;
        result
    }

    #[inline(never)]
    fn resume(&mut self, then: &Then, sink: &mut Sink) -> Result<bool> {
        deeper(|| match then {
            Then::Forall { step: step @ Step::Forall { slots, body, .. }, left, then } => {
                let Some((&element, left)) = left.split_last() else { return self.steps(&[], then, sink) };
                // The body's earlier run may have branches to come, which need their locals back.
                let range = slots.start as usize..slots.end as usize;
                let locals = Values::from_slice(&self.slots[range.clone()]);
                self.set(slots.start, element);
                let result = self.branch(body, &Then::Forall { step, left, then }, sink);
                self.slots[range].copy_from_slice(&locals);
                result
            }
            Then::Return { routine, saved, then } => {
                self.swap_with_caller(routine, *saved);
                let result = self.branch(&[], then, sink);
                self.swap_with_caller(routine, *saved);
                result
            }
            _ => self.shared_out(&[], then, sink),
        })
    }
}
