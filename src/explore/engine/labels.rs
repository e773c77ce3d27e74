//! Evaluates the predicates of a liveness plan on states and steps.

use super::Edges;
use super::fair_steps::FairSteps;
use crate::diagnostic::Result;
use crate::eval::{Action, Evaluator, Prepared, Successors};
use crate::explore::fingerprint::Fingerprint;
use crate::explore::liveness::{Plan, Predicate};
use crate::value::Value;

pub struct Labeller {
    state_predicates: Vec<Prepared>,
    step_predicates: Vec<Prepared>,
    /// The predicates that are no half of a `WF` or `SF`.
    plain_states: Vec<usize>,
    plain_steps: Vec<usize>,
    fair_pairs: Vec<(usize, usize)>,
    /// The steps of each fair pair's `<<A>>_v` answer both of its halves, for every edge of a state.
    fair: FairSteps,
    /// Did that work for the current state? It does not where `A` leaves a variable open.
    has_fair_steps: bool,
    failures: u32,
}

/// After this many states where generating failed, it is no longer tried.
const MAX_FAILURES: u32 = 16;

fn set(words: &mut [u64], bit: usize) {
    words[bit / 64] |= 1 << (bit % 64);
}

fn new_words(all: &mut Vec<u64>, bits: usize) -> &mut [u64] {
    let start = all.len();
    all.resize(start + bits.div_ceil(64), 0);
    &mut all[start..]
}

fn evaluate(
    evaluator: &mut Evaluator,
    predicates: &[Prepared],
    which: impl IntoIterator<Item = usize>,
    [state, next]: [&[Value]; 2],
    words: &mut [u64],
) -> Result<()> {
    for index in which {
        if evaluator.test(predicates[index], state, next)? {
            set(words, index);
        }
    }
    Ok(())
}

impl Labeller {
    pub fn new(plan: &Plan, actions: &[Action], evaluator: &mut Evaluator) -> Labeller {
        let mut prepare =
            |all: &[Predicate]| all.iter().map(|predicate| evaluator.prepare(predicate.expr, &predicate.env)).collect();
        let (state_predicates, step_predicates) = (prepare(&plan.state_predicates), prepare(&plan.step_predicates));
        let pairs = &plan.fair_pairs;
        Labeller {
            state_predicates,
            step_predicates,
            plain_states: (0..plan.state_predicates.len())
                .filter(|&index| pairs.iter().all(|pair| pair.0 != index))
                .collect(),
            plain_steps: (0..plan.step_predicates.len())
                .filter(|&index| pairs.iter().all(|pair| pair.1 != index))
                .collect(),
            fair_pairs: pairs.clone(),
            fair: FairSteps::new(plan, actions, evaluator),
            has_fair_steps: false,
            failures: 0,
        }
    }

    /// `successors` are all those of `state`, the cut ones too.
    pub fn label_state(
        &mut self,
        evaluator: &mut Evaluator,
        state: &[Value],
        successors: &Successors,
        edges: &mut Edges,
    ) -> Result<()> {
        self.has_fair_steps = self.failures < MAX_FAILURES && self.fair.find(evaluator, state, successors).is_ok();
        let words = new_words(&mut edges.state_bits, self.state_predicates.len());
        evaluate(evaluator, &self.state_predicates, self.plain_states.iter().copied(), [state, &[]], words)?;
        if self.has_fair_steps {
            self.fair.steps.actions.iter().for_each(|&pair| set(words, self.fair_pairs[pair as usize].0));
        } else {
            self.failures = MAX_FAILURES.min(self.failures + 1);
            evaluate(
                evaluator,
                &self.state_predicates,
                self.fair_pairs.iter().map(|pair| pair.0),
                [state, &[]],
                words,
            )?;
        }
        let words = new_words(&mut edges.state_bits, self.step_predicates.len());
        evaluate(evaluator, &self.step_predicates, self.plain_steps.iter().copied(), [state, state], words)
    }

    /// For a step from the state that was labelled last.
    pub fn label_step(
        &mut self,
        evaluator: &mut Evaluator,
        state: &[Value],
        next: &[Value],
        target: Fingerprint,
        edges: &mut Edges,
    ) -> Result<()> {
        edges.targets.push(target);
        let words = new_words(&mut edges.step_bits, self.step_predicates.len());
        evaluate(evaluator, &self.step_predicates, self.plain_steps.iter().copied(), [state, next], words)?;
        if !self.has_fair_steps {
            return evaluate(
                evaluator,
                &self.step_predicates,
                self.fair_pairs.iter().map(|pair| pair.1),
                [state, next],
                words,
            );
        }
        for (pair, _) in self.fair.steps.iter().filter(|(_, fair)| fair.iter().zip(next).all(|(a, b)| a == b)) {
            set(words, self.fair_pairs[pair].1);
        }
        Ok(())
    }
}
