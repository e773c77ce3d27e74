//! The order of the instances: a smaller one to find most lemmas cheaply, the given one, then a larger one.

use super::strengthen::{Attempt, Inference};
use super::walk::Fault;
use super::{Larger, Size};
use crate::induct::LemmaId;

/// The rounds after which inference on the given instance gives up. The others get half.
const MAX_ROUNDS: usize = 1500;
/// How many wider languages a larger instance may call for.
const LARGER_RUNGS: usize = 3;
/// Merging takes time in the square of the number of lemmas, so it is tried only up to this many.
const MAX_MERGED: usize = 16;

impl Inference<'_> {
    fn of_size(&self, size: Size) -> Vec<usize> {
        (0..self.instances.len()).filter(|&index| self.instances[index].size == size).collect()
    }

    /// Returns false if it is stuck.
    pub fn solve_given(&mut self) -> Result<bool, Fault> {
        let smaller = self.of_size(Size::Smaller);
        if !smaller.is_empty() {
            self.scope.clone_from(&smaller);
            if self.strengthen(usize::MAX, MAX_ROUNDS / 2)? == Attempt::Proved {
                self.prune()?;
            }
            self.scope = vec![0];
        }
        if self.strengthen(usize::MAX, MAX_ROUNDS)? != Attempt::Proved {
            return Ok(false);
        }
        self.prune()?;
        if self.active().len() <= MAX_MERGED && self.rounds <= MAX_MERGED && smaller.is_empty() {
            self.merge()?;
            self.prune()?;
        }
        Ok(true)
    }

    /// Extends the proof to the first larger instance that the solver can decide, and returns its index. Otherwise the
    /// lemmas stay as they are, and the answer is why, if any instance was tried.
    pub fn solve_larger(&mut self) -> Result<Result<usize, Option<Larger>>, Fault> {
        let (kept, support) = (self.active(), self.instances[0].support.clone());
        let mut verdict = None;
        for index in self.of_size(Size::Larger) {
            let rounds = self.rounds;
            self.scope = vec![0, index];
            let attempt = self.strengthen(self.ladder.climbed + LARGER_RUNGS, MAX_ROUNDS / 2)?;
            let is_sampled = |index: usize| self.instances[index].checker.doubt().is_some();
            let changes = self.instances[index].changes.clone();
            verdict = Some(match attempt {
                Attempt::Proved if is_sampled(index) && !is_sampled(0) => {
                    Larger::Unchecked(format!("with {changes}, it could only be sampled"))
                }
                Attempt::Proved => {
                    if self.rounds > rounds {
                        self.prune()?;
                    }
                    return Ok(Ok(index));
                }
                Attempt::Undecided => Larger::Unchecked(format!("with {changes}, the SAT solver used up its budget")),
                Attempt::Stuck => Larger::Fails(changes, "no lemmas were found that exclude its CTIs".into()),
            });
            for lemma in self.active().into_iter().filter(|lemma| !kept.contains(lemma)) {
                self.deactivate(lemma);
            }
            kept.iter().for_each(|&LemmaId(lemma)| self.lemmas[lemma].active = true);
            (self.scope, self.instances[0].support) = (vec![0], support.clone());
            if attempt == Attempt::Stuck {
                break;
            }
        }
        Ok(Err(verdict))
    }
}
