//! Changes the engine of a search between two waves, and with it the rows of the states that wait.

use std::sync::Arc;

use rayon::prelude::*;

use crate::circuit::{Circuit, LANES, Lanes, Program, Registers, transpose, untranspose};
use crate::diagnostic::Result;
use crate::explore::engine::circuit::CircuitEngine;
use crate::explore::engine::circuit::batch::MISFIT;
use crate::explore::engine::circuit::compile::Compiled;
use crate::explore::engine::{Engine, Format, Rows};
use crate::explore::search::Search;
use crate::explore::store::frontier::BLOCK_ROWS;
use crate::explore::wave::{Worker, deal};

/// The atoms of one layout in terms of another's, and then where the state does not fit. This spares making values.
fn translation(from: &Compiled, to: &Compiled) -> Result<Program> {
    let mut circuit = Circuit::default();
    let state = from.layout.symbolic(&mut circuit);
    let (mut outputs, fits) = to.layout.atoms_for(&mut circuit, &state.values)?;
    outputs.push(!fits);
    Ok(Program::new(&circuit.gates, &outputs))
}

struct Converter<'w, 'a> {
    worker: &'w mut Worker<'a>,
    old: Option<Box<dyn Engine + 'a>>,
    old_format: Format,
}

impl Converter<'_, '_> {
    fn through_values(&mut self, rows: &Rows, row: usize, out: &mut Rows) {
        let mut state = Vec::new();
        let old = self.old.as_deref_mut().unwrap_or(&mut self.worker.eval);
        old.unpack(rows.slice(row..row + 1, self.old_format), &mut state);
        self.worker.engine().0.pack(&state, out);
    }

    fn translated(&mut self, rows: &Rows, program: &Program, to: &Compiled) -> Rows {
        let (words, atoms) = (self.old_format.words, to.layout.atom_count());
        let mut out = Rows { len: rows.len, words: vec![0; rows.len * to.words], values: Vec::new() };
        let (mut columns, mut registers) = (Vec::new(), Registers::default());
        for (batch, (old, new)) in
            rows.words.chunks(LANES * words).zip(out.words.chunks_mut(LANES * to.words)).enumerate()
        {
            transpose(old, words, &mut columns);
            program.run(&columns, &mut registers);
            columns.clear();
            columns.extend((0..atoms).map(|atom| program.output(atom, &registers)));
            columns.resize(to.words * 64, Lanes::NONE);
            untranspose(&mut columns, to.words, new);
            let misfits = program.output(atoms, &registers);
            for (lane, (old, new)) in old.chunks(words).zip(new.chunks_mut(to.words)).enumerate() {
                if misfits.get(lane) || old[words - 1] & MISFIT != 0 {
                    let mut one = Rows::default();
                    self.through_values(rows, batch * LANES + lane, &mut one);
                    new.copy_from_slice(&one.words);
                }
            }
        }
        out
    }
}

/// `None` stands for the evaluator.
pub fn switch(search: &mut Search, from: Option<&Compiled>, to: Option<&Arc<Compiled>>) -> Result<()> {
    let (task, old_format) = (search.task, search.format());
    let program = from.zip(to).map(|(from, to)| translation(from, to)).transpose()?;
    let mut converters: Vec<Converter> = (search.workers.par_iter_mut())
        .map(|worker| {
            let new = to.map(|compiled| Box::new(CircuitEngine::new(task, compiled.clone())) as Box<dyn Engine>);
            Converter { old: std::mem::replace(&mut worker.compiled, new), worker, old_format }
        })
        .collect();
    let format = converters[0].worker.engine().0.format();
    let _busy = search.options.stop.busy();
    search.stores.repack(format, 16 * BLOCK_ROWS * converters.len(), |blocks| {
        deal(&mut converters, blocks.iter_mut(), |converter, block| {
            *block = match program.as_ref().zip(to) {
                Some((program, to)) => converter.translated(block, program, to),
                None => {
                    let mut out = Rows::default();
                    (0..block.len).for_each(|row| converter.through_values(block, row, &mut out));
                    out
                }
            };
        });
    })
}
