//! Shortens the behaviour that led to a fault.
//!
//! A random walk wanders, and most of its steps have nothing to do with the fault. First a small breadth-first search
//! looks for a shortest way to the same fault. If that is out of reach, runs of steps are left out and the remaining
//! actions are taken again, as in delta debugging. Every step of the result is generated and checked anew. The work
//! is bounded by a count, so that a seed fixes the result.

use super::walker::{Fault, Stepper};
use crate::eval::Successors;
use crate::explore::state_set::StateSet;
use crate::explore::{Stop, Verdict};
use crate::value::Value;

/// The successors that the breadth-first search may check, and that the replays may.
const SEARCH_BUDGET: u64 = 200_000;
const REPLAY_BUDGET: u64 = 2_000_000;

type State = Vec<Value>;

struct Shortener<'a, 's> {
    stepper: &'s mut Stepper<'a>,
    best: Fault,
    budget: u64,
    stop: &'s Stop,
}

/// The fault has come again: with this verdict, and in this successor if not in the state itself.
type Recurrence = (Verdict, Option<State>);

pub fn shorten(stepper: &mut Stepper, initial: &StateSet, fault: Fault, stop: &Stop) -> Fault {
    stepper.evaluator.effects().silent = true;
    let mut shortener = Shortener { stepper, best: fault, budget: SEARCH_BUDGET, stop };
    if !shortener.search(initial) {
        shortener.budget = REPLAY_BUDGET;
        while shortener.leave_out_steps() {}
    }
    shortener.best
}

impl Shortener<'_, '_> {
    fn may_go_on(&self) -> bool {
        self.budget > 0 && self.stop.check().is_ok()
    }

    /// The steps from the state at `level` that are within the constraints and break nothing.
    fn steps(&mut self, state: &[Value], level: usize) -> Result<Vec<(usize, State)>, Recurrence> {
        let (stepper, wanted) = (&mut *self.stepper, &self.best.verdict);
        let recur = |verdict: Verdict, next: Option<&[Value]>| {
            let is_same = match (&verdict, wanted) {
                (Verdict::Error(a), Verdict::Error(b)) | (Verdict::InvariantError(a), Verdict::InvariantError(b)) => {
                    (a.kind, a.span) == (b.kind, b.span)
                }
                _ => verdict == *wanted,
            };
            if is_same { Err((verdict, next.map(<[Value]>::to_vec))) } else { Ok(false) }
        };
        let (mut successors, mut steps) = (Successors::default(), Vec::new());
        stepper.evaluator.effects().level = level as u64;
        match stepper.next_state.expand(&mut stepper.evaluator, state, &mut successors) {
            Err(error) => _ = recur(error.into(), None)?,
            Ok(()) if successors.actions.is_empty() => _ = recur(Verdict::Deadlock, None)?,
            Ok(()) => {}
        }
        self.budget = self.budget.saturating_sub(1 + successors.actions.len() as u64);
        for (action, next) in successors.iter() {
            if stepper.judge(state, next, level).or_else(|verdict| recur(verdict, Some(next)))? {
                steps.push((action, next.to_vec()));
            }
        }
        Ok(steps)
    }

    /// Takes `states` and the fault after them if that is shorter than the best so far.
    fn offer(&mut self, mut states: Vec<State>, (verdict, last): Recurrence) -> bool {
        states.extend(last);
        let is_shorter = states.len() < self.best.states.len();
        if is_shorter {
            self.best = Fault { verdict, states, loops_to: None };
        }
        is_shorter
    }

    /// Says whether it found the fault within its budget.
    fn search(&mut self, initial: &StateSet) -> bool {
        let mut seen = initial.clone();
        // For each state, the one before it and its level.
        let mut links: Vec<(Option<usize>, usize)> = vec![(None, 1); seen.len()];
        let mut number = 0;
        while number < seen.len() && self.may_go_on() {
            let level = links[number].1;
            match self.steps(seen.get(number), level) {
                Ok(steps) => {
                    links.extend(steps.iter().filter(|step| seen.insert(&step.1).1).map(|_| (Some(number), level + 1)));
                }
                Err(recurrence) => {
                    let back = std::iter::successors(Some(number), |&number| links[number].0);
                    let mut states: Vec<State> = back.map(|number| seen.get(number).to_vec()).collect();
                    states.reverse();
                    self.offer(states, recurrence);
                    return true;
                }
            }
            number += 1;
        }
        false
    }

    /// One round of leaving out runs of steps, long ones first. Says whether it gained anything.
    fn leave_out_steps(&mut self) -> bool {
        let before = self.best.states.len();
        let mut script = self.script();
        // Leaving out nothing still cuts the loops and the detours of one step.
        if self.replay(&script, 0..0) {
            script = self.script();
        }
        let lengths = std::iter::successors(Some(before / 2), |length| Some(length * 3 / 4));
        for length in lengths.take_while(|&length| length > 0) {
            let mut start = 1;
            while start < script.actions.len() && self.may_go_on() {
                if self.replay(&script, start..start + length) {
                    script = self.script();
                } else {
                    start += length.div_ceil(4);
                }
            }
        }
        self.best.states.len() < before
    }

    fn script(&mut self) -> Script {
        let mut script =
            Script { actions: Vec::new(), states: StateSet::new(self.stepper.task.width()), last_visits: Vec::new() };
        let mut steps: Vec<(usize, State)> = Vec::new();
        for (index, state) in self.best.states.clone().iter().enumerate() {
            script.actions.push(steps.iter().find(|step| step.1 == *state).map(|step| step.0));
            match script.states.insert(state) {
                (_, true) => script.last_visits.push(index),
                (number, false) => script.last_visits[number] = index,
            }
            steps = self.steps(state, index + 1).unwrap_or_default();
        }
        script
    }

    /// Follows the best behaviour without the steps to these of its states. Says whether that gave a better one.
    fn replay(&mut self, script: &Script, left_out: std::ops::Range<usize>) -> bool {
        let (mut states, mut next) = (vec![self.best.states[0].clone()], 1);
        while states.len() < self.best.states.len() && self.budget > 0 {
            let steps = match self.steps(&states[states.len() - 1], states.len()) {
                Ok(steps) => steps,
                Err(recurrence) => return self.offer(states, recurrence),
            };
            let rejoins =
                steps.iter().filter_map(|(_, state)| Some((script.last_visits[script.states.find(state)?], state)));
            let shortcut =
                rejoins.filter(|&(index, _)| index >= next && !left_out.contains(&index)).max_by_key(|it| it.0);
            // Of the steps of the next action that is enabled, the one that ends most like the old one.
            let imitate = |index: usize| {
                let likeness =
                    |state: &&State| state.iter().zip(&self.best.states[index]).filter(|(a, b)| a == b).count();
                let same_action = steps.iter().filter(|step| Some(step.0) == script.actions[index]);
                Some((index, same_action.map(|step| &step.1).max_by_key(likeness)?))
            };
            let imitation = || (next..script.actions.len()).filter(|index| !left_out.contains(index)).find_map(imitate);
            let Some((index, state)) = shortcut.or_else(imitation) else { break };
            states.push(state.clone());
            next = index + 1;
        }
        false
    }
}

/// The best behaviour so far, indexed for replays.
struct Script {
    /// For each of its states, the action that led there.
    actions: Vec<Option<usize>>,
    states: StateSet,
    /// For each of `states`, its last index in the behaviour.
    last_visits: Vec<usize>,
}
