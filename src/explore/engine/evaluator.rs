//! The engine that runs the evaluator on each state. Its rows are the states' values.

use super::identity::Identifier;
use super::labels::Labeller;
use super::{Cause, Engine, Expansion, Format, Problem, RowSlice, Rows, Tally};
use crate::diagnostic::Error;
use crate::eval::{Evaluator, NextState, Successors};
use crate::explore::checks::Checks;
use crate::explore::fingerprint::Fingerprint;
use crate::explore::outcome::Verdict;
use crate::explore::task::Task;
use crate::value::Value;

pub struct EvalEngine<'a> {
    task: &'a Task<'a>,
    pub evaluator: Evaluator,
    pub checks: Checks,
    pub identifier: Identifier,
    next_state: NextState,
    labeller: Option<Labeller>,
    successors: Successors,
}

fn problem(index: usize, verdict: impl Into<Verdict>, successor: Option<&[Value]>) -> Box<Problem> {
    Box::new(Problem { index, cause: Cause::Verdict(verdict.into()), successor: successor.map(<[Value]>::to_vec) })
}

fn asymmetry(index: usize) -> Box<Problem> {
    Box::new(Problem { index, cause: Cause::Asymmetry, successor: None })
}

impl<'a> EvalEngine<'a> {
    pub fn new(task: &'a Task) -> EvalEngine<'a> {
        let mut evaluator = task.evaluator();
        EvalEngine {
            task,
            checks: Checks::new(task.model, &mut evaluator),
            identifier: Identifier::new(task.model, &task.symmetry, &mut evaluator),
            next_state: NextState::new(&mut evaluator, &task.actions),
            labeller: task.liveness.as_ref().map(|plan| Labeller::new(plan, &task.actions, &mut evaluator)),
            successors: Successors::default(),
            evaluator,
        }
    }

    pub fn width(&self) -> usize {
        self.task.width()
    }

    /// Pushes the initial states that are within the constraints, and checks all of them.
    pub fn seed(&mut self, states: RowSlice, out: &mut Expansion) -> Result<(), Box<Problem>> {
        let width = self.task.width();
        self.evaluator.effects().level = 1;
        for index in 0..states.len {
            let state = &states.values[index * width..][..width];
            let blame = |verdict: Verdict| problem(index, verdict, Some(state));
            out.generated += 1;
            if self.checks.state_is_within(&mut self.evaluator, state).map_err(|error| blame(error.into()))? {
                let fingerprint = self.identity_from_scratch(state).map_err(|error| blame(error.into()))?;
                out.push(fingerprint, 0, u32::MAX);
                self.pack(state, &mut out.payload);
            }
            self.checks.initial_state(&mut self.evaluator, state).map_err(blame)?;
        }
        Ok(())
    }

    pub fn identity_from_scratch(&mut self, state: &[Value]) -> Result<Fingerprint, Error> {
        self.identifier.focus(&mut self.evaluator, state)?;
        self.identifier.identify(&mut self.evaluator, state)
    }

    /// Expands the parent at `index`. Each candidate that it pushes gets its values in the payload.
    #[inline]
    pub fn expand_one(
        &mut self,
        index: usize,
        state: &[Value],
        tally: &mut Tally,
        out: &mut Expansion,
    ) -> Result<(), Box<Problem>> {
        let order_uses = self.evaluator.order_uses();
        let EvalEngine { evaluator, checks, identifier, successors, .. } = self;
        evaluator.effects().level = tally.level;
        let generation = self.next_state.expand(evaluator, state, successors);
        identifier.focus(evaluator, state).map_err(|error| problem(index, error, None))?;
        if let Some(labeller) = &mut self.labeller {
            labeller
                .label_state(evaluator, state, successors, &mut out.edges)
                .map_err(|error| problem(index, error, None))?;
        }
        out.generated += successors.actions.len() as u64;
        for (action, next) in successors.iter() {
            tally.generated[action] += 1;
            let blame = |verdict: Verdict| problem(index, verdict, Some(next));
            let fail = |error: Error| blame(error.into());
            evaluator.effects().level = tally.level + 1;
            let fingerprint = identifier.identify(evaluator, next).map_err(fail)?;
            let is_recent = tally.is_recent(fingerprint);
            // Without a view, a recent fingerprint is that of a state which was within the constraints.
            let is_known = is_recent && self.task.model.view.is_none();
            let state_is_within = is_known || checks.state_is_within(evaluator, next).map_err(fail)?;
            evaluator.effects().level = tally.level;
            if state_is_within && checks.step_is_within(evaluator, state, next).map_err(fail)? {
                if !is_recent {
                    tally.remember(fingerprint);
                    out.push(fingerprint, index as u32, action as u32);
                    out.payload.extend(RowSlice { len: 1, words: &[], values: next });
                }
                if let Some(labeller) = &mut self.labeller {
                    labeller.label_step(evaluator, state, next, fingerprint, &mut out.edges).map_err(fail)?;
                }
            } else {
                evaluator.effects().level = tally.level + 1;
                checks.invariants(evaluator, next).map_err(blame)?;
                evaluator.effects().level = tally.level;
            }
            checks.action_properties(evaluator, state, next).map_err(blame)?;
        }
        generation.map_err(|error| problem(index, error, None))?;
        if self.labeller.is_some() {
            out.edges.ends.push(out.edges.targets.len() as u32);
        }
        if successors.actions.is_empty() && self.task.model.check_deadlock {
            return Err(problem(index, Verdict::Deadlock, None));
        }
        if (self.task.audits_every_state || self.evaluator.order_uses() != order_uses) && !self.images_step_alike(state)
        {
            return Err(asymmetry(index));
        }
        Ok(())
    }

    /// Checks the invariants on the new state at `index`.
    #[inline]
    pub fn admit_one(&mut self, index: usize, state: &[Value], tally: &Tally) -> Result<(), Box<Problem>> {
        if tally.level == 0 && self.task.symmetry.is_trivial() {
            return Ok(());
        }
        let order_uses = self.evaluator.order_uses();
        self.evaluator.effects().level = tally.level + 1;
        self.checks.invariants(&mut self.evaluator, state).map_err(|verdict| problem(index, verdict, None))?;
        if self.task.audits_every_state || self.evaluator.order_uses() != order_uses {
            let (checks, evaluator) = (&self.checks, &mut self.evaluator);
            let passes = |image: &Vec<Value>| checks.invariants(evaluator, image).is_ok();
            if !self.task.symmetry.images(state).is_some_and(|images| images.iter().skip(1).all(passes)) {
                return Err(asymmetry(index));
            }
        }
        Ok(())
    }

    /// Do all images of a state pass the checks, and lead to the same orbits?
    #[cold]
    fn images_step_alike(&mut self, state: &[Value]) -> bool {
        let Some(images) = self.task.symmetry.images(state) else { return false };
        let expected = self.orbits_after(state);
        expected.is_ok() && images.iter().skip(1).all(|image| self.orbits_after(image) == expected)
    }

    /// The identities of the successors, each with whether its state and its step are within the constraints.
    fn orbits_after(&mut self, state: &[Value]) -> Result<Vec<(Fingerprint, bool)>, Verdict> {
        let EvalEngine { evaluator, checks, identifier, successors, .. } = self;
        self.next_state.expand(evaluator, state, successors)?;
        identifier.focus(evaluator, state)?;
        let mut orbits = Vec::new();
        for (_, next) in successors.iter() {
            let is_within =
                checks.state_is_within(evaluator, next)? && checks.step_is_within(evaluator, state, next)?;
            if !is_within {
                checks.invariants(evaluator, next)?;
            }
            checks.action_properties(evaluator, state, next)?;
            orbits.push((identifier.identify(evaluator, next)?, is_within));
        }
        orbits.sort_unstable();
        orbits.dedup();
        Ok(orbits)
    }
}

impl Engine for EvalEngine<'_> {
    fn name(&self) -> &'static str {
        "eval"
    }

    fn format(&self) -> Format {
        Format { words: 0, values: self.task.width() }
    }

    fn pack(&mut self, state: &[Value], rows: &mut Rows) {
        rows.extend(RowSlice { len: 1, words: &[], values: state });
    }

    fn unpack(&mut self, rows: RowSlice, states: &mut Vec<Value>) {
        states.extend_from_slice(rows.values);
    }

    fn expand(&mut self, parents: RowSlice, tally: &mut Tally, out: &mut Expansion) -> Result<(), Box<Problem>> {
        let width = self.task.width();
        (0..parents.len)
            .try_for_each(|index| self.expand_one(index, &parents.values[index * width..][..width], tally, out))
    }

    fn admit(
        &mut self,
        _: RowSlice,
        expansion: &Expansion,
        new: &[u32],
        tally: &Tally,
        out: &mut Rows,
    ) -> Result<(), Box<Problem>> {
        for (index, &candidate) in new.iter().enumerate() {
            let row = expansion.payload.slice(candidate as usize..candidate as usize + 1, self.format());
            out.extend(row);
            self.admit_one(index, row.values, tally)?;
        }
        Ok(())
    }
}
