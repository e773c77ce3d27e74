//! One wave of the search: a run of parents, through three parallel phases.
//!
//! 1. Workers expand pieces of the run into candidates.
//! 2. Each shard of the seen-set takes its candidates, piece by piece in order.
//! 3. Workers build and check the states that were new.
//!
//! No phase shares anything mutable between workers, and the results are read in order. So the states are numbered
//! exactly as one worker would number them, whatever the number of workers and the size of the pieces.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::engine::{Engine, Expansion, Problem, RowSlice, Rows, Tally};
use super::eval_engine::EvalEngine;
use super::seen::Shard;
use crate::diagnostic::Result;

/// Below this many candidates, waking another worker costs more than it saves.
const PARALLEL_CANDIDATES: usize = 4096;

pub struct Worker<'a> {
    pub eval: EvalEngine<'a>,
    /// The engine that runs in place of `eval`, if any.
    pub compiled: Option<Box<dyn Engine + 'a>>,
    pub tally: Tally,
    /// New states by action.
    pub distinct: Vec<u64>,
}

impl Worker<'_> {
    pub fn engine(&mut self) -> (&mut dyn Engine, &mut Tally) {
        (if let Some(engine) = &mut self.compiled { &mut **engine } else { &mut self.eval }, &mut self.tally)
    }
}

/// What became of one run of parents.
#[derive(Default)]
pub struct Piece {
    pub expansion: Expansion,
    /// Indices of candidates, ascending.
    pub new: Vec<u32>,
    pub rows: Rows,
    pub expansion_problem: Option<Box<Problem>>,
    pub admission_problem: Option<Box<Problem>>,
}

/// Hands out the items in order, each to whichever worker is free.
pub fn deal<W: Send, T>(
    workers: &mut [W],
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(&mut W, T) + Sync,
) {
    let needed = workers.len().min(items.len());
    let items = Mutex::new(items);
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let serve = |worker: &mut W| std::iter::from_fn(next).for_each(|item| work(worker, item));
    match &mut workers[..needed] {
        [only] => serve(only),
        many => many.par_iter_mut().with_max_len(1).for_each(serve),
    }
}

/// Runs a wave, and returns how many pieces count: those up to the first with a problem in its expansion.
/// At level 0, the "parents" are the initial states themselves.
pub fn run(
    workers: &mut [Worker],
    shards: &mut [Shard],
    parents: &[RowSlice],
    pieces: &mut [Piece],
    for_graph: bool,
) -> Result<usize> {
    let shard_count = shards.len();
    deal(workers, parents.iter().zip(pieces.iter_mut()), |worker, (&parents, piece)| {
        piece.expansion.reset(shard_count, for_graph);
        piece.expansion_problem = if worker.tally.level == 0 {
            worker.eval.seed(parents, &mut piece.expansion).err()
        } else {
            let (engine, tally) = worker.engine();
            engine.expand(parents, tally, &mut piece.expansion).err()
        };
    });
    let count = pieces[..parents.len()]
        .iter()
        .position(|piece| piece.expansion_problem.is_some())
        .map_or(parents.len(), |last| last + 1);
    let pieces = &mut pieces[..count];
    insert(shards, pieces)?;
    deal(workers, parents.iter().zip(pieces), |worker, (&parents, piece)| {
        collect_new(&piece.expansion, &mut piece.new);
        for &candidate in &piece.new {
            if let Some(count) = worker.distinct.get_mut(piece.expansion.candidates[candidate as usize].action as usize)
            {
                *count += 1;
            }
        }
        piece.rows.clear();
        let (engine, tally) = worker.engine();
        piece.admission_problem = engine.admit(parents, &piece.expansion, &piece.new, tally, &mut piece.rows).err();
    });
    Ok(count)
}

fn insert(shards: &mut [Shard], pieces: &mut [Piece]) -> Result<()> {
    if pieces.iter().map(|piece| piece.expansion.candidates.len()).sum::<usize>() < PARALLEL_CANDIDATES {
        let mut lists = pieces.iter_mut().flat_map(|piece| piece.expansion.probes.iter_mut().enumerate());
        return lists.try_for_each(|(shard, probes)| shards[shard].keep_new(probes));
    }
    let mut by_shard: Vec<Vec<_>> = shards.iter().map(|_| Vec::with_capacity(pieces.len())).collect();
    for piece in pieces {
        by_shard.iter_mut().zip(&mut piece.expansion.probes).for_each(|(lists, probes)| lists.push(probes));
    }
    shards
        .par_iter_mut()
        .zip(by_shard)
        .with_max_len(1)
        .try_for_each(|(shard, lists)| lists.into_iter().try_for_each(|probes| shard.keep_new(probes)))
}

/// Merges the shards' answers back into the order of generation.
fn collect_new(expansion: &Expansion, new: &mut Vec<u32>) {
    let mut is_new = vec![0u64; expansion.candidates.len().div_ceil(64)];
    for probe in expansion.probes.iter().flatten() {
        is_new[probe.candidate as usize / 64] |= 1 << (probe.candidate % 64);
    }
    new.clear();
    for (word, mut bits) in (0..).zip(is_new) {
        while bits != 0 {
            new.push(word * 64 + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
}
