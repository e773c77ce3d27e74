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

    /// Extends the proof to each larger instance, the nearest first: an even and an odd number of nodes expose
    /// different overfitting. Returns the index of the last that the solver could decide. Otherwise the answer is why
    /// not, if any instance was tried.
    pub fn solve_larger(&mut self) -> Result<Result<usize, Option<Larger>>, Fault> {
        let mut proved = None;
        for index in self.of_size(Size::Larger).into_iter().rev() {
            let (kept, rounds) = (self.active(), self.rounds);
            let supports: Vec<_> = self.instances.iter().map(|instance| instance.support.clone()).collect();
            self.scope.push(index);

            let attempt = self.strengthen(self.ladder.climbed + LARGER_RUNGS, MAX_ROUNDS / 2)?;
            let is_sampled = |index: usize| self.instances[index].checker.doubt().is_some();
            let changes = self.instances[index].changes.clone();
            let verdict = match attempt {
                Attempt::Proved if is_sampled(index) && !is_sampled(0) => {
                    Larger::Unchecked(format!("with {changes}, it could only be sampled"))
                }
                Attempt::Proved => {
                    if self.rounds > rounds {
                        self.prune()?;
                    }
                    proved = Some(index);
                    continue;
                }
                Attempt::Undecided => Larger::Unchecked(format!("with {changes}, the SAT solver used up its budget")),
                Attempt::Stuck => Larger::Fails(changes, "no lemmas were found that exclude its CTIs".into()),
            };
            self.scope.pop();
            self.lemmas.iter_mut().enumerate().for_each(|(at, lemma)| lemma.active = kept.contains(&LemmaId(at)));
            self.instances.iter_mut().zip(supports).for_each(|(instance, support)| instance.support = support);
            return Ok(proved.filter(|_| attempt != Attempt::Stuck).ok_or(Some(verdict)));
        }
        Ok(proved.ok_or(None))
    }
}
