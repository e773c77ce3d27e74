//! Finds, with tlapm, a tactic for each step, and then the fewest assumptions with which those tactics still work.
//!
//! A trial is a module with one attempt for each open step. Trials run under short time limits: a back end that
//! succeeds usually does so at once, and what passes then has a margin when the user runs it again. Trials only choose
//! the text. The verdict comes from one run on the whole module as it is written.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::facts::Origin;
use super::module::Document;
use super::steps::{Style, Tactic};
use super::tlapm::{Prover, Verdicts};
use super::{Draft, Progress};
use crate::diagnostic::Result;

/// The share of tlapm's usual time limits that a trial gets.
const TRIAL_PATIENCE: f64 = 0.4;
/// A step that passed its trial can fail in the whole module, since Z3 is sensitive to what surrounds an obligation.
const FINAL_RUNS: usize = 3;

pub(super) struct Search<'s, 'a> {
    draft: &'s mut Draft<'a>,
    prover: &'s Prover,
    progress: &'s mut dyn FnMut(Progress),
    /// For each step, the texts that tlapm has rejected.
    rejected: Vec<HashSet<String>>,
    /// The verdicts of a run that tlapm did not finish, after which nothing more is tried.
    broken: Option<Verdicts>,
}

impl<'s, 'a> Search<'s, 'a> {
    /// Leaves the best tactics in `draft`, and returns tlapm's verdicts on its whole module.
    pub fn run(
        draft: &'s mut Draft<'a>,
        prover: &'s Prover,
        progress: &'s mut dyn FnMut(Progress),
    ) -> Result<Verdicts> {
        let rejected = vec![HashSet::new(); draft.steps.len()];
        let mut search = Search { draft, prover, progress, rejected, broken: None };
        let mut open = search.draft.steps.iter().positions(|step| step.goal.is_leaf()).collect_vec();
        let mut hopeless: BTreeSet<usize> = BTreeSet::new();
        for runs_left in (0..FINAL_RUNS).rev() {
            let solved = search.solve(&open)?;
            hopeless.extend(open.iter().filter(|step| !solved.contains(step)));
            search.minimise(&solved)?;
            search.derive()?;
            if let Some(verdicts) = search.broken {
                return Ok(verdicts);
            }
            let document = search.draft.document();
            (search.progress)(Progress::Checking { steps: document.lemmas.len() });
            let verdicts = search.check(&document, 1.0)?;
            let lemmas = &document.lemmas[document.lemmas.len() - search.draft.steps.len()..];
            open = lemmas
                .iter()
                .positions(|(_, lines)| !verdicts.proves(lines))
                .filter(|step| !hopeless.contains(step))
                .collect();
            if open.is_empty() || runs_left == 0 || !verdicts.is_complete() || prover.stop.check().is_err() {
                return Ok(verdicts);
            }
            for &step in &open {
                let text = search.text(step, &search.draft.chosen[step]);
                search.rejected[step].insert(text);
                if !search.draft.steps[step].goal.is_leaf() {
                    search.draft.chosen[step].style = Style::Split;
                }
            }
            open.retain(|&step| search.draft.steps[step].goal.is_leaf());
        }
        unreachable!("the last run returns")
    }

    fn text(&self, step: usize, tactic: &Tactic) -> String {
        self.draft.writer().lemma(&self.draft.steps[step], tactic)
    }

    fn check(&self, document: &Document, patience: f64) -> Result<Verdicts> {
        let modules = [(self.draft.name.as_str(), document.text.as_str())].into_iter();
        self.prover.check(
            &modules.chain(self.draft.companions.iter().copied()).collect_vec(),
            &self.draft.preceding,
            patience,
        )
    }

    /// Which lemmas of a trial module tlapm accepts.
    fn judge(&mut self, document: &Document) -> Result<Vec<bool>> {
        if document.lemmas.is_empty() || self.broken.is_some() {
            return Ok(vec![false; document.lemmas.len()]);
        }
        let verdicts = self.check(document, TRIAL_PATIENCE)?;
        let accepted = document.lemmas.iter().map(|(_, lines)| verdicts.proves(lines)).collect();
        if !verdicts.is_complete() || self.prover.stop.check().is_err() {
            self.broken = Some(verdicts.without_obligations());
        }
        Ok(accepted)
    }

    /// Tries a tactic on each of some steps, and adopts those that work.
    fn trial(&mut self, attempts: Vec<(usize, Tactic)>) -> Result<Vec<usize>> {
        let chosen = attempts.iter().map(|(step, tactic)| (&self.draft.steps[*step], tactic)).collect_vec();
        let document = self.draft.writer().document(&chosen, &BTreeSet::new(), false);
        let mut solved = Vec::new();
        for ((step, tactic), accepted) in attempts.into_iter().zip(self.judge(&document)?) {
            if accepted {
                self.draft.chosen[step] = tactic;
                solved.push(step);
            } else {
                let text = self.text(step, &tactic);
                self.rejected[step].insert(text);
            }
        }
        Ok(solved)
    }

    /// Goes through the tactics of each of `steps`, which ascend, until one works. Returns the steps for which one did.
    fn solve(&mut self, steps: &[usize]) -> Result<Vec<usize>> {
        let (mut solved, mut open) = (Vec::new(), steps.to_vec());
        for round in 1.. {
            let next = |&step: &usize| {
                let mut tactics = self.draft.writer().planner.tactics(self.draft.steps[step].goal, &self.draft.support);
                Some((step, tactics.find(|tactic| !self.rejected[step].contains(&self.text(step, tactic)))?))
            };
            let attempts = open.iter().filter_map(next).collect_vec();
            if attempts.is_empty() || self.broken.is_some() {
                break;
            }
            let names = attempts.iter().map(|(step, _)| self.draft.steps[*step].name.clone()).collect();
            (self.progress)(Progress::Trying { round, steps: names });
            let accepted = self.trial(attempts)?;
            open.retain(|step| accepted.binary_search(step).is_err());
            solved.extend(accepted);
        }
        Ok(solved)
    }

    /// Drops from each of `steps` what it can do without: the catalogue's facts, all at once or else one by one, and
    /// the conjuncts that a retry has added.
    fn minimise(&mut self, steps: &[usize]) -> Result<()> {
        let facts = &self.draft.facts;
        let plans = steps.iter().map(|&step| {
            let (chosen, first) = (&self.draft.chosen[step], &self.draft.steps[step].first);
            let optional = chosen.facts.iter().copied().filter(|&fact| facts[fact].origin == Origin::Catalogue);
            // What would be assumed goes before what can be derived.
            let singly =
                optional.clone().sorted_by_key(|&fact| !facts[fact].is_proposed()).map(|fact| (vec![fact], None));
            let added =
                chosen.support.difference(&first.support).filter(|lemma| !self.draft.outline.types.contains(lemma));
            let added = added.filter(|_| !first.support.is_empty()).map(|&lemma| (Vec::new(), Some(lemma)));
            (step, [(optional.collect_vec(), None)].into_iter().chain(singly).chain(added).collect_vec().into_iter())
        });
        let mut plans = plans.collect_vec();
        while self.broken.is_none() {
            let attempts = plans.iter_mut().filter_map(|(step, drops)| {
                let current = &self.draft.chosen[*step];
                let without = |(facts, lemma): (Vec<usize>, Option<usize>)| Tactic {
                    facts: current.facts.iter().copied().filter(|fact| !facts.contains(fact)).collect(),
                    support: current.support.iter().copied().filter(|&other| Some(other) != lemma).collect(),
                    ..current.clone()
                };
                let mut smaller = drops.map(without);
                let is_new =
                    |tactic: &Tactic| tactic != current && !self.rejected[*step].contains(&self.text(*step, tactic));
                Some((*step, smaller.find(is_new)?))
            });
            let attempts = attempts.collect_vec();
            if attempts.is_empty() {
                break;
            }
            (self.progress)(Progress::Minimising { steps: attempts.len() });
            self.trial(attempts)?;
        }
        Ok(())
    }

    /// Tries the derivation of each fact in use. One that fails leaves its fact as an assumption.
    fn derive(&mut self) -> Result<()> {
        let used = self.draft.facts_in_use();
        let document = self.draft.writer().document(&[], &used, true);
        let accepted = self.judge(&document)?;
        for ((name, _), accepted) in document.lemmas.iter().zip(accepted) {
            if let Some(fact) = self.draft.facts.iter_mut().find(|fact| fact.name == *name) {
                fact.derivation.take_if(|_| !accepted && self.broken.is_none() && fact.holds_in_instance);
            }
        }
        Ok(())
    }
}
