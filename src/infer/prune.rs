//! Drops the lemmas that a finished proof can do without.
//!
//! Invariant: afterwards, dropping any one lemma leaves a CTI on one of the instances, unless the solver ran out of its
//! budget while asking.

use itertools::Itertools;

use super::Event;
use super::strengthen::{Inference, Lemma};
use crate::diagnostic::Result;
use crate::induct::{LemmaId, Step};

impl Inference<'_> {
    /// The costliest lemmas are the first to be tried.
    pub fn prune(&mut self, instances: usize) -> Result<()> {
        let cost = |lemma: &LemmaId| self.lemmas[lemma.0].cost;
        let order = self
            .active()
            .into_iter()
            .skip(self.goals)
            .rev()
            .sorted_by(|a, b| cost(b).total_cmp(&cost(a)))
            .collect_vec();
        for lemma in order {
            if self.lemmas[lemma.0].active {
                self.try_without(&[lemma], instances)?;
            }
        }
        Ok(())
    }

    /// Drops `lemmas` and whatever then loses its proof, unless that is a goal.
    pub fn try_without(&mut self, lemmas: &[LemmaId], instances: usize) -> Result<bool> {
        let (before, supports) =
            (self.active(), self.instances.iter().map(|instance| instance.support.clone()).collect_vec());
        lemmas.iter().for_each(|&lemma| self.deactivate(lemma));
        let survived = self.reprove(instances);
        if survived != Ok(true) {
            before.into_iter().for_each(|lemma| self.lemmas[lemma.0].active = true);
            self.instances.iter_mut().zip(supports).for_each(|(instance, support)| instance.support = support);
        }
        survived
    }

    /// Keeps only the lemmas that, given the goals, prove each other. The others may be chosen again, but those that
    /// were hard to support cost more.
    pub fn restart(&mut self, instances: usize) -> Result<()> {
        let before = self.active();
        while let Some((index, (lemma, family))) = self.open_node(&self.active()[self.goals..], instances) {
            self.stop.check()?;
            let assumed = self.assumed();
            match self.instances[index].checker.consecution(&assumed, lemma, family, &[])? {
                Step::Holds(support) => _ = self.instances[index].support.insert((lemma, family), support),
                _ => {
                    self.deactivate(lemma);
                    let Lemma { clause, rounds, .. } = &mut self.lemmas[lemma.0];
                    let penalty = super::knob("PENALTY", 0.2) * std::mem::take(rounds) as f32;
                    clause
                        .iter()
                        .for_each(|clause| *self.evidence.penalties.entry(clause.clone()).or_default() += penalty);
                }
            }
        }
        let (from, to) = (before.len() - self.goals, self.active().len() - self.goals);
        (self.observe)(Event::Restarted { from, to });
        Ok(())
    }

    fn reprove(&mut self, instances: usize) -> Result<bool> {
        while let Some((index, (goal, family))) = self.open_node(&self.needed(instances), instances) {
            self.stop.check()?;
            let active = self.assumed();
            match self.instances[index].checker.consecution(&active, goal, family, &[])? {
                Step::Holds(support) => _ = self.instances[index].support.insert((goal, family), support),
                _ if self.is_goal(goal) => return Ok(false),
                _ => self.deactivate(goal),
            }
        }
        Ok(true)
    }
}
