//! Three sources of states that break lemmas: more walks, the SAT solver, and the successors of a CTI that must stay.

use itertools::Itertools;

use super::strengthen::Inference;
use super::walk::Fault;
use super::{Size, State};
use crate::diagnostic::{ErrorKind, Result};
use crate::induct::{Cti, LemmaId};

/// States explored from a CTI that cannot be excluded.
const CONCESSION: usize = 200;
const REACHABLE: &str = "a reachable state breaks it";

impl Inference<'_> {
    /// Looks for a behaviour that breaks a lemma that is hard to support: by walks, if the instance has had fewer than the
    /// others, and then by SAT. Returns true if there is one, and so the lemma is gone.
    pub fn doubt(&mut self, index: usize, lemma: LemmaId) -> Result<bool, Fault> {
        self.explore(self.explored)?;
        if !self.lemmas[lemma.0].active {
            return Ok(true);
        }
        // Only on the given instance is a goal that fails the user's fault.
        if lemma == LemmaId::TYPES || self.is_goal(lemma) && index > 0 {
            return Ok(false);
        }
        let Some(states) = self.instances[index].behaviour_against(lemma)? else { return Ok(false) };
        if self.is_goal(lemma) {
            return Err(Fault::Violation(self.instances[index].checker.lemma(lemma).name.clone(), states));
        }
        self.evidence.recall(index, states.clone());
        self.retract_refuted(index, &states, REACHABLE);
        Ok(!self.lemmas[lemma.0].active)
    }

    /// Accepts the successors of a CTI as if they were reachable. Returns false if one of them breaks a goal.
    pub fn concede(&mut self, instance: usize, broken: LemmaId, cti: &Cti) -> Result<bool> {
        if !self.lemmas[broken.0].active {
            return Ok(true);
        }
        let (false, Ok(after)) = (self.is_goal(broken), &cti.after) else { return Ok(false) };
        let states = match self.instances[instance].walker.around(vec![after.clone()], CONCESSION) {
            Ok(region) => region.states().cloned().collect_vec(),
            Err(Fault::Error(error)) if error.kind == ErrorKind::Incomplete => return Err(error),
            Err(_) => return Ok(false),
        };
        self.evidence.concede(instance, states.clone());
        self.retract_refuted(instance, &states, "no candidate supports it");
        if self.lemmas[broken.0].active {
            self.ban(self.lemmas[broken.0].clause.clone());
            self.retract(broken, "it cannot always be evaluated");
        }
        Ok(true)
    }

    /// Explores the given instance, the largest and those in scope up to `budget` states.
    pub fn explore(&mut self, budget: usize) -> Result<(), Fault> {
        self.explored = budget;
        let indices = (0..self.instances.len().min(2)).chain(self.scope.iter().copied()).unique();
        for index in indices.filter(|&index| self.instances[index].size != Size::Smaller).collect_vec() {
            let states = match self.instances[index].explore(budget, &mut self.random) {
                // What goes wrong on the larger instance shows when its CTIs cannot be excluded.
                Err(Fault::Violation(..)) if index > 0 => continue,
                states => states?,
            };
            self.evidence.add_reachable(index, states.clone());
            self.retract_refuted(index, &states, REACHABLE);
        }
        Ok(())
    }

    /// `states` have just joined the evidence.
    fn retract_refuted(&mut self, instance: usize, states: &[State], why: &str) {
        for lemma in self.active().into_iter().skip(self.goals) {
            let is_refuted = match &self.lemmas[lemma.0].clause {
                Some(clause) => self.evidence.is_refuted_lately(clause),
                None => !states.iter().all(|state| self.instances[instance].checker.holds(lemma, state)),
            };
            if is_refuted {
                self.retract(lemma, why);
            }
        }
        self.evidence.settle();
    }
}
