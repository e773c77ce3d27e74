//! One wave of the search: a run of parents, through three parallel phases.
//!
//! 1. Workers expand pieces of the run into candidates.
//! 2. Each shard of the seen-set takes its candidates, piece by piece in order.
//! 3. Workers build and check the states that were new.
//!
//! No phase shares anything mutable between workers, and the results are read in order. So the states are numbered
//! exactly as one worker would number them, whatever the number of workers and the size of the pieces.

pub mod initial;
pub mod pending;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::engine::evaluator::EvalEngine;
use super::engine::{Engine, Expansion, Problem, RowSlice, Rows, Tally};
use crate::diagnostic::Error;

pub struct Worker<'a> {
    pub eval: EvalEngine<'a>,
    /// The engine that runs in place of `eval`, if any.
    pub compiled: Option<Box<dyn Engine + 'a>>,
    pub tally: Tally,
}

impl Worker<'_> {
    pub fn engine(&mut self) -> (&mut dyn Engine, &mut Tally) {
        (if let Some(engine) = &mut self.compiled { &mut **engine } else { &mut self.eval }, &mut self.tally)
    }
}

/// What is to happen after a wave. If one process asks for it, all do it.
pub struct Signals {
    pub pause: Option<Error>,
    pub settle: bool,
    pub checkpoint: bool,
}

/// What became of one run of parents.
#[derive(Default)]
pub struct Piece {
    /// The parents' numbers. At level 0, their places among the initial states.
    pub numbers: Vec<Range<u64>>,
    pub expansion: Expansion,
    /// Indices of candidates, ascending.
    pub new: Vec<u32>,
    pub rows: Rows,
    pub expansion_problem: Option<Box<Problem>>,
    pub admission_problems: Vec<Problem>,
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

/// Makes sure that there is a piece for each run of parents, and tells it their numbers.
pub fn number_pieces(pieces: &mut Vec<Piece>, parents: &[RowSlice], mut numbers: Vec<Range<u64>>) {
    pieces.resize_with(pieces.len().max(parents.len()), Piece::default);
    numbers.reverse();
    for (piece, run) in pieces.iter_mut().zip(parents) {
        piece.numbers.clear();
        let mut wanted = run.len as u64;
        while wanted > 0
            && let Some(next) = numbers.pop()
        {
            let end = next.end.min(next.start + wanted);
            piece.numbers.push(next.start..end);
            numbers.extend((end < next.end).then_some(end..next.end));
            wanted -= end - next.start;
        }
    }
}

/// The first phase. Returns the pieces that count: those up to the first with a problem.
/// At level 0, the "parents" are the initial states themselves.
pub fn expand<'p>(
    workers: &mut [Worker],
    parents: &[RowSlice],
    pieces: &'p mut [Piece],
    shards: usize,
    for_graph: bool,
) -> &'p mut [Piece] {
    deal(workers, parents.iter().zip(pieces.iter_mut()), |worker, (&parents, piece)| {
        piece.expansion.reset(shards, for_graph);
        piece.expansion_problem = if worker.tally.level == 0 {
            worker.eval.seed(parents, &mut piece.expansion).err()
        } else {
            let (engine, tally) = worker.engine();
            engine.expand(parents, tally, &mut piece.expansion).err()
        };
    });
    let last = pieces[..parents.len()].iter().position(|piece| piece.expansion_problem.is_some());
    &mut pieces[..last.map_or(parents.len(), |last| last + 1)]
}

/// The third phase, for one piece. Unless `is_final`, a state with a problem may yet turn out to be an old one, which
/// under a `VIEW` need not have the problem. Then the states after it are built and checked too.
pub fn admit(worker: &mut Worker, parents: RowSlice, piece: &mut Piece, is_final: bool) {
    collect_new(&piece.expansion, &mut piece.new);
    piece.rows.clear();
    piece.admission_problems.clear();
    let (engine, tally) = worker.engine();
    let mut done = 0;
    while let Err(mut problem) = engine.admit(parents, &piece.expansion, &piece.new[done..], tally, &mut piece.rows) {
        problem.index += done;
        done = problem.index + 1;
        piece.admission_problems.push(*problem);
        piece.rows.truncate(done, engine.format());
        if is_final {
            piece.new.truncate(done);
            break;
        }
    }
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
