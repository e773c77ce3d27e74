//! One worker's circuit engine.
//!
//! The circuit never reports a problem itself. A state on which anything is amiss *escapes* to the evaluator, which
//! finds the problem, or finds that there is none. So the two engines cannot differ in what they report.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use super::batch::{Batch, MISFIT, copy_row};
use super::compile::{Compiled, ESCAPES};
use super::view::View;
use crate::circuit::{LANES, Lanes, Registers, transpose};
use crate::eval::Prepared;
use crate::explore::engine::{Edges, Engine, Expansion, Format, Problem, RowSlice, Rows, Tally};
use crate::explore::eval_engine::EvalEngine;
use crate::explore::task::Task;
use crate::model::ir::Env;
use crate::value::Value;

/// How many of the states that escape are kept to learn from.
const MAX_EXAMPLES: u64 = 512;

pub struct CircuitEngine<'a> {
    task: &'a Task<'a>,
    pub compiled: Arc<Compiled>,
    fallback: EvalEngine<'a>,
    view: View,
    /// Each invariant, unless it has an effect, which must not happen twice.
    invariants: Vec<Option<Prepared>>,
    batch: Batch,
    columns: Vec<Lanes>,
    registers: Registers,
}

impl<'a> CircuitEngine<'a> {
    pub fn new(task: &'a Task, compiled: Arc<Compiled>) -> CircuitEngine<'a> {
        let mut fallback = EvalEngine::new(task);
        let evaluator = &mut fallback.evaluator;
        let invariants = task.model.invariants.iter().map(|invariant| invariant.expr);
        CircuitEngine {
            task,
            compiled,
            invariants: invariants
                .map(|expr| (!evaluator.uses(expr).impure).then(|| evaluator.prepare(expr, &Env::new())))
                .collect(),
            view: View::new(task.model, evaluator),
            fallback,
            batch: Batch::default(),
            columns: Vec::new(),
            registers: Registers::default(),
        }
    }

    /// Runs the evaluator on the state of a row, and accounts for that.
    fn escape<T>(&mut self, row: &[u64], work: impl FnOnce(&mut Self, &[Value]) -> T) -> T {
        let (start, state) = (Instant::now(), self.compiled.state_of(row, self.task.width()));
        let result = work(self, &state);
        let escapes = &self.compiled.escapes;
        if escapes.count.fetch_add(1, Relaxed) < MAX_EXAMPLES {
            escapes.examples.lock().unwrap_or_else(PoisonError::into_inner).extend(state);
        }
        escapes.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    #[cold]
    fn expand_slowly(
        &mut self,
        index: usize,
        row: &[u64],
        tally: &mut Tally,
        out: &mut Expansion,
    ) -> Result<(), Box<Problem>> {
        self.escape(row, |engine, state| {
            let packed = out.payload.len;
            let result = engine.fallback.expand_one(index, state, tally, out);
            let (values, width) = (std::mem::take(&mut out.payload.values), engine.task.width());
            for successor in 0..std::mem::replace(&mut out.payload.len, packed) - packed {
                engine.pack(&values[successor * width..][..width], &mut out.payload);
            }
            result
        })
    }

    /// Pushes the successors of the parent in `lane`, which are at `range` in the batch's order.
    #[inline(always)]
    fn emit(&self, index: usize, range: std::ops::Range<usize>, tally: &mut Tally, out: &mut Expansion) {
        let (batch, words) = (&self.batch, self.compiled.words);
        for &at in &batch.order[range] {
            let successor = batch.successors[at as usize];
            if successor.is_within && !tally.is_recent(successor.fingerprint) {
                tally.remember(successor.fingerprint);
                out.push(successor.fingerprint, index as u32, successor.action);
                out.payload.words.extend(batch.rows[at as usize * words..][..words].iter().copied());
                out.payload.len += 1;
            }
        }
    }

    fn label(&self, lane: usize, range: std::ops::Range<usize>, predicates: [usize; 2], edges: &mut Edges) {
        let (batch, mut output) = (&self.batch, ESCAPES + 1);
        for count in predicates {
            push_bits(&mut edges.state_bits, count, |bit| {
                self.compiled.expansion.output(output + bit, &batch.outputs).get(lane)
            });
            output += count;
        }
        for at in batch.order[range].iter().map(|&at| at as usize).filter(|&at| batch.successors[at].is_within) {
            edges.targets.push(batch.successors[at].fingerprint);
            let labels = &batch.step_labels[at / LANES * predicates[1]..];
            push_bits(&mut edges.step_bits, predicates[1], |bit| labels[bit].get(at % LANES));
        }
        edges.ends.push(edges.targets.len() as u32);
    }

    /// Checks the invariants on up to [`LANES`] new states, of which the first has index `first`.
    fn check(&mut self, rows: &[u64], first: usize, tally: &Tally) -> Result<(), Box<Problem>> {
        let (compiled, count) = (self.compiled.clone(), self.invariants.len());
        transpose(rows, compiled.words, &mut self.columns);
        compiled.invariants.run(&self.columns, &mut self.registers);
        let misfits = self.columns[compiled.words * 64 - 1];
        let doubts = (0..count).fold(misfits, |all, index| all | compiled.invariants.output(index, &self.registers));
        for lane in (doubts & Lanes::first(rows.len() / compiled.words)).ones() {
            self.escape(&rows[lane * compiled.words..][..compiled.words], |engine, state| {
                let evaluator = &mut engine.fallback.evaluator;
                let order_uses = evaluator.order_uses();
                let is_doubted = |&index: &usize| {
                    misfits.get(lane) || compiled.invariants.output(index, &engine.registers).get(lane)
                };
                let holds = |index: usize| {
                    engine.invariants[index].is_some_and(|test| evaluator.test(test, state, &[]) == Ok(true))
                };
                if (0..count).filter(is_doubted).all(holds) && evaluator.order_uses() == order_uses {
                    return Ok(());
                }
                engine.fallback.admit_one(first + lane, state, tally)
            })?;
        }
        Ok(())
    }
}

fn push_bits(words: &mut Vec<u64>, count: usize, bit: impl Fn(usize) -> bool) {
    let word =
        |first: usize| (first..count.min(first + 64)).fold(0, |word, at| word | u64::from(bit(at)) << (at - first));
    words.extend((0..count).step_by(64).map(word));
}

impl Compiled {
    fn state_of(&self, row: &[u64], width: usize) -> Vec<Value> {
        if row[self.words - 1] & MISFIT != 0 {
            let misfits = self.misfits.read().unwrap_or_else(PoisonError::into_inner);
            return misfits[(row[0] & !MISFIT) as usize..][..width].to_vec();
        }
        let mut state = self.layout.decode(row);
        state.truncate(width);
        state
    }
}

impl Engine for CircuitEngine<'_> {
    fn name(&self) -> &'static str {
        "circuit"
    }

    fn format(&self) -> Format {
        Format { words: self.compiled.words, values: 0 }
    }

    fn pack(&mut self, state: &[Value], rows: &mut Rows) {
        let (compiled, start) = (&self.compiled, rows.words.len());
        rows.words.resize(start + compiled.words, 0);
        rows.len += 1;
        let row = &mut rows.words[start..];
        let columns = self.view.columns(&mut self.fallback.evaluator, state);
        if !columns.is_ok_and(|columns| compiled.layout.encode(&columns, row)) {
            let mut misfits = compiled.misfits.write().unwrap_or_else(PoisonError::into_inner);
            row[0] = misfits.len() as u64;
            row[compiled.words - 1] |= MISFIT;
            misfits.extend_from_slice(state);
        }
    }

    fn unpack(&mut self, rows: RowSlice, states: &mut Vec<Value>) {
        let width = self.task.width();
        states.extend(rows.words.chunks(self.compiled.words).flat_map(|row| self.compiled.state_of(row, width)));
    }

    fn expand(&mut self, parents: RowSlice, tally: &mut Tally, out: &mut Expansion) -> Result<(), Box<Problem>> {
        let (words, plan) = (self.compiled.words, self.task.liveness.as_ref());
        let predicates = plan.map(|plan| [plan.state_predicates.len(), plan.step_predicates.len()]);
        for (rows, first) in parents.words.chunks(LANES * words).zip((0..).step_by(LANES)) {
            self.batch.expand(&self.compiled, rows, predicates.unwrap_or_default()[1], self.invariants.len());
            for &(action, count) in &self.batch.generated {
                tally.generated[action as usize] += u64::from(count);
                out.generated += u64::from(count);
            }
            let mut start = 0;
            for (lane, row) in rows.chunks_exact(words).enumerate() {
                let range = std::mem::replace(&mut start, self.batch.ends[lane] as usize)..start;
                if self.batch.escaped.get(lane) {
                    self.expand_slowly(first + lane, row, tally, out)?;
                    continue;
                }
                self.emit(first + lane, range.clone(), tally, out);
                if let Some(predicates) = predicates {
                    self.label(lane, range, predicates, &mut out.edges);
                }
            }
        }
        Ok(())
    }

    fn admit(
        &mut self,
        _: RowSlice,
        expansion: &Expansion,
        new: &[u32],
        tally: &Tally,
        out: &mut Rows,
    ) -> Result<(), Box<Problem>> {
        let (words, start) = (self.compiled.words, out.words.len());
        out.len += new.len();
        out.words.resize(start + new.len() * words, 0);
        for (row, &candidate) in out.words[start..].chunks_exact_mut(words).zip(new) {
            copy_row(row, &expansion.payload.words[candidate as usize * words..][..words]);
        }
        if self.invariants.is_empty() {
            return Ok(());
        }
        let mut batches = out.words[start..].chunks(LANES * words).zip((0..).step_by(LANES));
        batches.try_for_each(|(rows, first)| self.check(rows, first, tally))
    }
}
