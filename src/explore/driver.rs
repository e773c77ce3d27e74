//! Runs a search to its end, and between its waves sees to checkpoints and to the choice of engine.

use std::time::Instant;

use super::checkpoint::{Keeper, Saved};
use super::chooser::Chooser;
use super::cluster::Share;
use super::search::{Halt, Search, runs_of};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};

pub struct Driver<'a> {
    pub search: Search<'a>,
    pub chooser: Chooser<'a>,
    pub keeper: Option<Keeper>,
}

impl Driver<'_> {
    pub fn run(&mut self, saved: Option<Saved>) -> Result<(), Halt> {
        self.search.stores.relieve()?;
        match saved {
            Some(saved) => saved.restore(&mut self.search, &mut self.chooser)?,
            None => self.search.seed()?,
        }
        self.chooser.restart(self.search.expanded);
        while self.search.expanded < self.search.counts.distinct {
            if self.search.expanded == self.search.level_end {
                self.search.begin_level()?;
            }
            self.search.publish_counts();
            self.expand_wave().inspect_err(|halt| {
                if !matches!(halt, Halt::Pause(_)) {
                    self.search.counts.generated = self.search.generated_before;
                }
            })?;
        }
        Ok(())
    }

    /// The search must have settled.
    pub fn checkpoint(&mut self) -> Result<()> {
        let Some(keeper) = &mut self.keeper else { return Ok(()) };
        let _busy = self.search.options.stop.busy();
        keeper.save(&mut self.search, self.chooser.shapes())
    }

    fn expand_wave(&mut self) -> Result<(), Halt> {
        let search = &mut self.search;
        let (Share { blocks, numbers, total }, format) = (search.next_share()?, search.format());
        let runs = runs_of(blocks.iter().map(|block| block.slice(0..block.len, format)), search.sizes().0, format);
        let mut signals = search.wave(&runs, numbers, self.keeper.as_ref().is_some_and(Keeper::is_due))?;
        search.expanded += total;
        signals.settle |= search.expanded == search.level_end;
        let chores = Instant::now();
        search.tend(&signals)?;
        if search.workers.iter_mut().any(|worker| worker.eval.evaluator.effects().exit) {
            return Err(Diagnostic::new(ErrorKind::Incomplete, "the spec called TLCSet(\"exit\", TRUE)").into());
        }
        if search.expanded == search.counts.distinct && search.expanded == search.level_end {
            return Ok(());
        }
        signals.pause.map_or(Ok(()), |error| Err(Halt::Pause(error)))?;
        if signals.checkpoint {
            self.checkpoint()?;
        }
        self.chooser.excuse(self.search.waited + chores.elapsed());
        if !runs.is_empty() {
            self.chooser.review(&mut self.search, &runs)?;
        }
        Ok(())
    }
}
