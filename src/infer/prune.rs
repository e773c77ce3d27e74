//! Drops the lemmas that a finished proof can do without.
//!
//! Invariant: afterwards, dropping any one lemma leaves a CTI on one of the instances, unless the solver ran out of its
//! budget while asking.

use itertools::Itertools;

use super::search::Round;
use super::slice::Locality;
use super::strengthen::Inference;
use super::{Event, State};
use crate::diagnostic::Result;
use crate::induct::{LemmaId, Step};

/// What each round spent in vain on a lemma adds to its cost.
const ROUND_PENALTY: f32 = 0.2;
const MERGED_CTIS: usize = 12;

impl Inference<'_> {
    /// The costliest lemmas are the first to be tried.
    pub fn prune(&mut self) -> Result<()> {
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
                self.try_without(&[lemma])?;
            }
        }
        Ok(())
    }

    /// Looks for one lemma that does the work of two or more, on the first instance. A lemma's work is to exclude the
    /// CTIs that appear when it is dropped.
    pub fn merge(&mut self) -> Result<()> {
        let mut done = Vec::new();
        while let Some(&lemma) = self.active()[self.goals..].iter().find(|lemma| !done.contains(*lemma)) {
            done.push(lemma);
            let others = self.active().into_iter().skip(self.goals).filter(|&other| other != lemma).collect_vec();
            let mut states = self.ctis_without(lemma, MERGED_CTIS)?;
            let required = states.len();
            for &other in &others {
                states.extend(self.ctis_without(other, 1)?);
            }
            states.truncate(64);
            let Some(searcher) = self.ladder.searcher.as_mut().filter(|_| required > 0) else { continue };
            let mut round = Round::new(0, Locality::ANYWHERE, states);
            for found in searcher.exclude_more(&mut self.evidence, &mut round, required, &self.stop)? {
                if !self.evidence.confirms(&found.clause) {
                    continue;
                }
                let before = self.active();
                let Some(new) = self.adopt(self.phrase(&found.clause), Some(found.clause), found.cost, None)? else {
                    continue;
                };
                if before.contains(&new) {
                    continue;
                }
                done.push(new);
                let support = self.instances[0].support.clone();
                if self.try_without(&[lemma])? {
                    others.iter().try_for_each(|&other| self.try_without(&[other]).map(drop))?;
                }
                if self.active().len() < before.len() {
                    break;
                }
                self.lemmas
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, lemma)| lemma.active = before.contains(&LemmaId(index)));
                self.instances[0].support = support;
            }
        }
        Ok(())
    }

    fn ctis_without(&mut self, lemma: LemmaId, count: usize) -> Result<Vec<State>> {
        let assumed = self.assumed().into_iter().filter(|&other| other != lemma).collect_vec();
        let instance = &mut self.instances[0];
        let users =
            instance.support.iter().filter(|(node, support)| support.contains(&lemma) && assumed.contains(&node.0));
        for (goal, family) in users.map(|(node, _)| *node).collect_vec() {
            let near = instance.some_states(count, &mut self.random);
            if let Step::Ctis(ctis) = instance.checker.consecution(&assumed, goal, family, &near)? {
                return Ok(ctis.into_iter().map(|cti| cti.before).collect());
            }
        }
        Ok(Vec::new())
    }

    /// Drops `lemmas` and whatever then loses its proof, unless that is a goal.
    pub fn try_without(&mut self, lemmas: &[LemmaId]) -> Result<bool> {
        let (before, supports) =
            (self.active(), self.instances.iter().map(|instance| instance.support.clone()).collect_vec());
        lemmas.iter().for_each(|&lemma| self.deactivate(lemma));
        let survived = self.reprove();
        if survived != Ok(true) {
            // What was proved with fewer lemmas stays proved.
            before.into_iter().for_each(|lemma| self.lemmas[lemma.0].active = true);
            self.instances.iter_mut().zip(supports).for_each(|(instance, support)| instance.support.extend(support));
        }
        survived
    }

    /// Keeps only the lemmas that, given the goals, prove each other. The others may be chosen again, but those that
    /// were hard to support cost more. Returns false if the solver runs out of its budget.
    pub fn restart(&mut self) -> Result<bool> {
        let before = self.active();
        while let Some((index, node)) = self.open_node(&self.active()[self.goals..]) {
            match self.ask(index, node, &[])? {
                Step::Holds(_) => {}
                Step::Unknown => return Ok(false),
                Step::Ctis(_) => {
                    self.deactivate(node.0);
                    let rounds = std::mem::take(&mut self.lemmas[node.0.0].rounds);
                    self.penalise(node.0, ROUND_PENALTY * rounds as f32);
                }
            }
        }
        let (from, to) = (before.len() - self.goals, self.active().len() - self.goals);
        if to < from {
            (self.observe)(Event::Restarted { from, to });
        }
        Ok(true)
    }

    fn reprove(&mut self) -> Result<bool> {
        while let Some((index, node)) = self.open_node(&self.needed()) {
            match self.ask(index, node, &[])? {
                Step::Holds(_) => {}
                _ if self.is_goal(node.0) => return Ok(false),
                _ => self.deactivate(node.0),
            }
        }
        Ok(true)
    }
}
