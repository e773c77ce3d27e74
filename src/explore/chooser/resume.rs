//! Lets a search go on from a checkpoint with the rows as they were saved.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{Chooser, FORCED_ALLOWANCE, Stint, obstacle};
use crate::circuit::Shape;
use crate::diagnostic::Result;
use crate::explore::EngineChoice;
use crate::explore::engine::RowSlice;
use crate::explore::engine::circuit::compile::compile;
use crate::explore::engine::circuit::learn::Learner;
use crate::explore::search::Search;

impl<'a> Chooser<'a> {
    /// Starts the clock, for a search that has already expanded so many states.
    pub fn restart(&mut self, expanded: u64) {
        (self.start, self.stint) = (Instant::now(), Stint::new(expanded));
    }

    /// Says that so much time went on disks or peers, which no engine would have saved.
    pub fn excuse(&mut self, time: Duration) {
        self.stint.start += time;
    }

    /// What the rows mean, if the circuit is running.
    pub fn shapes(&self) -> Option<&[Shape]> {
        self.compiled.as_ref().map(|compiled| &compiled.shapes[..])
    }

    /// Changes to a circuit with exactly these shapes, if one can be had. `states` are some of those to come.
    pub fn adopt(&mut self, search: &mut Search<'a>, shapes: &[Shape], states: RowSlice) -> Result<bool> {
        if search.options.engine == EngineChoice::Eval || obstacle(search.task).is_some() {
            return Ok(false);
        }
        let start = Instant::now();
        self.learn(search, &[states])?;
        if self.learners[0].shapes.len() != shapes.len() {
            return Ok(false);
        }
        self.learners[0].shapes.iter_mut().zip(shapes).for_each(|(known, shape)| known.merge(shape));
        let stop = search.options.stop.clone();
        let interrupt = Arc::new(move || start.elapsed().as_secs_f64() > FORCED_ALLOWANCE || stop.check().is_err());
        let samples = self.learners.iter().take(2).flat_map(Learner::samples).collect_vec();
        let Ok(compiled) = compile(search.task, shapes, &samples, None, interrupt) else {
            return Ok(false);
        };
        self.note(search, "compiled the circuit that the checkpoint's states are packed for".into());
        self.install(search, Some(Arc::new(compiled)))?;
        // The run that saved them had found the circuit faster.
        (self.evaluator_seconds, self.compile_seconds) = (f64::INFINITY, start.elapsed().as_secs_f64());
        Ok(true)
    }
}
