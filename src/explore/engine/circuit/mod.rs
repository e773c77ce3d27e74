//! The engine that expands 512 states at a time on a circuit.
//!
//! The circuit never reports a problem itself. A state on which anything is amiss *escapes* to the evaluator, which
//! finds the problem, or finds that there is none. So the two engines cannot differ in what they report.

mod audit;
pub mod batch;
pub mod compile;
pub mod learn;
mod view;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use crate::circuit::{LANES, Lanes, Registers, transpose};
use crate::explore::engine::evaluator::EvalEngine;
use crate::explore::engine::{Edges, Engine, Expansion, Format, Problem, RowSlice, Rows, Tally};
use crate::explore::task::Task;
use crate::value::Value;
use audit::{Auditor, Decoder};
use batch::{Batch, MISFIT, copy_row};
use compile::{Compiled, ESCAPES};
use view::View;

pub struct CircuitEngine<'a> {
    compiled: Arc<Compiled>,
    fallback: Fallback<'a>,
    batch: Batch,
    /// The successors that have not been pushed lately.
    fresh: Vec<u32>,
}

/// All that works on values.
struct Fallback<'a> {
    task: &'a Task<'a>,
    compiled: Arc<Compiled>,
    engine: EvalEngine<'a>,
    view: View,
    decoder: Decoder,
    auditor: Auditor,
    columns: Vec<Lanes>,
    registers: Registers,
}

impl Fallback<'_> {
    fn pack(&mut self, state: &[Value], rows: &mut Rows) {
        let (compiled, start) = (&self.compiled, rows.words.len());
        rows.words.resize(start + compiled.words, 0);
        rows.len += 1;
        let row = &mut rows.words[start..];
        let columns = self.view.columns(&mut self.engine.evaluator, state);
        if !columns.is_ok_and(|columns| compiled.layout.encode(&columns, row)) {
            let mut misfits = compiled.misfits.write().unwrap_or_else(PoisonError::into_inner);
            row[0] = misfits.len() as u64;
            row[compiled.words - 1] |= MISFIT;
            misfits.extend_from_slice(state);
        }
    }

    fn unpack(&mut self, row: &[u64], states: &mut Vec<Value>) {
        let (compiled, width) = (&*self.compiled, self.task.width());
        if row[compiled.words - 1] & MISFIT == 0 {
            states.extend((0..width).map(|variable| self.decoder.value(compiled, row, variable)));
        } else {
            let misfits = compiled.misfits.read().unwrap_or_else(PoisonError::into_inner);
            states.extend(&misfits[(row[0] & !MISFIT) as usize..][..width]);
        }
    }

    /// Runs the evaluator on the state of a row, and accounts for that.
    fn escape<T>(&mut self, row: &[u64], work: impl FnOnce(&mut Self, &[Value]) -> T) -> T {
        let (start, mut state) = (Instant::now(), Vec::new());
        self.unpack(row, &mut state);
        let result = work(self, &state);
        let escapes = &self.compiled.escapes;
        if escapes.wants_example() {
            escapes.examples.lock().unwrap_or_else(PoisonError::into_inner).extend(state);
        }
        escapes.count.fetch_add(1, Relaxed);
        escapes.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    #[cold]
    fn expand(
        &mut self,
        index: usize,
        row: &[u64],
        tally: &mut Tally,
        out: &mut Expansion,
    ) -> Result<(), Box<Problem>> {
        self.escape(row, |fallback, state| {
            let packed = out.payload.len;
            let result = fallback.engine.expand_one(index, state, tally, out);
            let (values, width) = (std::mem::take(&mut out.payload.values), fallback.task.width());
            for successor in 0..std::mem::replace(&mut out.payload.len, packed) - packed {
                fallback.pack(&values[successor * width..][..width], &mut out.payload);
            }
            result
        })
    }

    /// Those of up to [`LANES`] rows in which an invariant may not hold.
    fn doubted(&mut self, rows: &[u64]) -> Lanes {
        let (compiled, words) = (&*self.compiled.clone(), self.compiled.words);
        transpose(rows, words, &mut self.columns);
        let (lanes, mut doubted) = (Lanes::first(rows.len() / words), self.columns[words * 64 - 1]);
        compiled.invariants.run(&self.columns, &mut self.registers);
        for index in 0..compiled.conjuncts.len() {
            let unproven = compiled.invariants.output(index, &self.registers) & lanes & !doubted;
            if !unproven.any() {
                continue;
            }
            let start = Instant::now();
            for lane in unproven.ones() {
                let row = &rows[lane * words..][..words];
                if !self.auditor.passes(compiled, index, row, &mut self.engine.evaluator, &mut self.decoder) {
                    doubted.set(lane);
                }
            }
            if compiled.conjuncts[index].left_out.is_none() {
                // Another circuit may do better, with more time or with this state as a sample.
                compiled.escapes.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
                for lane in unproven.ones().take(4).filter(|_| compiled.escapes.wants_example()) {
                    self.escape(&rows[lane * words..][..words], |_, _| ());
                }
            }
        }
        doubted
    }
}

impl<'a> CircuitEngine<'a> {
    pub fn new(task: &'a Task, compiled: Arc<Compiled>) -> CircuitEngine<'a> {
        let mut engine = EvalEngine::new(task);
        let fallback = Fallback {
            task,
            view: View::new(task.model, &mut engine.evaluator),
            engine,
            decoder: Decoder::new(&compiled, task.width()),
            auditor: Auditor::new(&compiled, task.width()),
            columns: Vec::new(),
            registers: Registers::default(),
            compiled: compiled.clone(),
        };
        CircuitEngine { compiled, fallback, batch: Batch::default(), fresh: Vec::new() }
    }

    /// Pushes the successors of the parents in `lanes`. The parent in lane 0 has index `first`.
    fn emit(&mut self, first: usize, lanes: Range<usize>, tally: &mut Tally, out: &mut Expansion) {
        let (batch, words) = (&self.batch, self.compiled.words);
        let order = batch.successors_of(lanes);
        // Whether a successor is recent cannot be predicted, so this first pass does not branch on it.
        self.fresh.resize(self.fresh.len().max(order.len()), 0);
        let mut count = 0;
        for &at in order {
            let fingerprint = batch.successors[at as usize].fingerprint;
            self.fresh[count] = at;
            count += usize::from(!tally.is_recent(fingerprint));
            tally.remember(fingerprint);
        }
        let start = out.payload.words.len();
        out.payload.words.resize(start + count * words, 0);
        out.payload.len += count;
        for (&at, row) in self.fresh.iter().zip(out.payload.words[start..].chunks_exact_mut(words)) {
            copy_row(row, &batch.rows[at as usize * words..][..words]);
        }
        for &at in &self.fresh[..count] {
            let successor = &batch.successors[at as usize];
            out.push(successor.fingerprint, first as u32 + u32::from(successor.parent), successor.action);
        }
    }

    fn label(&self, lane: usize, predicates: [usize; 2], edges: &mut Edges) {
        let (batch, mut output) = (&self.batch, ESCAPES + 1);
        for count in predicates {
            push_bits(&mut edges.state_bits, count, |bit| {
                self.compiled.expansion.output(output + bit, &batch.outputs).get(lane)
            });
            output += count;
        }
        for at in batch.successors_of(lane..lane + 1).iter().map(|&at| at as usize) {
            edges.targets.push(batch.successors[at].fingerprint);
            let labels = &batch.step_labels[at / LANES * predicates[1]..];
            push_bits(&mut edges.step_bits, predicates[1], |bit| labels[bit].get(at % LANES));
        }
        edges.ends.push(edges.targets.len() as u32);
    }
}

fn push_bits(words: &mut Vec<u64>, count: usize, bit: impl Fn(usize) -> bool) {
    let word =
        |first: usize| (first..count.min(first + 64)).fold(0, |word, at| word | u64::from(bit(at)) << (at - first));
    words.extend((0..count).step_by(64).map(word));
}

impl Engine for CircuitEngine<'_> {
    fn name(&self) -> &'static str {
        "circuit"
    }

    fn format(&self) -> Format {
        Format { words: self.compiled.words, values: 0 }
    }

    fn pack(&mut self, state: &[Value], rows: &mut Rows) {
        self.fallback.pack(state, rows);
    }

    fn unpack(&mut self, rows: RowSlice, states: &mut Vec<Value>) {
        rows.words.chunks(self.compiled.words).for_each(|row| self.fallback.unpack(row, states));
    }

    fn expand(&mut self, parents: RowSlice, tally: &mut Tally, out: &mut Expansion) -> Result<(), Box<Problem>> {
        let (words, plan) = (self.compiled.words, self.fallback.task.liveness.as_ref());
        let predicates = plan.map(|plan| [plan.state_predicates.len(), plan.step_predicates.len()]);
        for (rows, first) in parents.words.chunks(LANES * words).zip((0..).step_by(LANES)) {
            let doubted = &mut |rows: &[u64]| self.fallback.doubted(rows);
            self.batch.expand(&self.compiled, rows, predicates.unwrap_or_default()[1], doubted);
            for &(action, count) in &self.batch.generated {
                tally.generated[action as usize] += u64::from(count);
                out.generated += u64::from(count);
            }
            let (count, mut start) = (rows.len() / words, 0);
            for end in self.batch.escaped.ones().chain([count]) {
                self.emit(first, start..end, tally, out);
                if let Some(predicates) = predicates {
                    (start..end).for_each(|lane| self.label(lane, predicates, &mut out.edges));
                }
                if end < count {
                    self.fallback.expand(first + end, &rows[end * words..][..words], tally, out)?;
                }
                start = end + 1;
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
        if self.compiled.conjuncts.is_empty() {
            return Ok(());
        }
        for (rows, first) in out.words[start..].chunks(LANES * words).zip((0..).step_by(LANES)) {
            for lane in self.fallback.doubted(rows).ones() {
                let row = &rows[lane * words..][..words];
                self.fallback.escape(row, |fallback, state| fallback.engine.admit_one(first + lane, state, tally))?;
            }
        }
        Ok(())
    }
}
