//! The states that wait, in a checkpoint: as values, or as the circuit's bits after the shapes that explain them.
//!
//! Turning bits into values would be slow, and would fill the heap of values, which is never freed.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::frames::{FrameWriter, kind};
use crate::circuit::{Field, Layout, Shape};
use crate::diagnostic::Result;
use crate::explore::chooser::Chooser;
use crate::explore::engine::circuit::batch::fits_layout;
use crate::explore::engine::{Engine, RowSlice, Rows};
use crate::explore::search::Search;
use crate::explore::wave::deal;
use crate::value::{Decoder, Encoder, Value, deeper};
use crate::wire::{Put, Reader};

const AS_VALUES: u64 = 0;
const AS_BITS: u64 = 1;
/// Blocks for each worker that share one stream of values.
const BLOCKS_PER_FRAME: usize = 8;

fn write_shape(shape: &Shape, encoder: &mut Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.number(u64::from(shape.set.is_some()) | u64::from(shape.function.is_some()) << 1);
    for values in [&shape.scalars].into_iter().chain(&shape.set) {
        out.number(values.len() as u64);
        values.iter().try_for_each(|&value| encoder.encode(value, out))?;
    }
    let Some(fields) = &shape.function else { return Ok(()) };
    out.number(fields.len() as u64);
    fields.iter().try_for_each(|(&key, field)| {
        encoder.encode(key, out)?;
        out.number(field.optional.into());
        deeper(|| write_shape(&field.shape, encoder, out))
    })
}

fn read_shape(reader: &mut Reader, decoder: &mut Decoder) -> Option<Shape> {
    let flags = reader.number()?;
    // In another order, the bits would mean something else.
    let mut values = || -> Option<BTreeSet<Value>> {
        let (count, mut values) = (reader.count()?, Vec::new());
        decoder.decode_into(reader, count, &mut values)?;
        values.is_sorted_by(|a, b| a < b).then(|| values.into_iter().collect())
    };
    let (scalars, set) = (values()?, if flags & 1 == 0 { None } else { Some(values()?) });
    if flags & 2 == 0 {
        return Some(Shape { scalars, set, function: None });
    }
    let fields = (0..reader.count()?).map(|_| {
        let (key, optional) = (decoder.decode(reader)?, reader.number()? == 1);
        Some((key, Field { optional, shape: deeper(|| read_shape(reader, decoder))? }))
    });
    let fields: Vec<_> = fields.collect::<Option<_>>()?;
    fields.is_sorted_by(|a, b| a.0 < b.0).then(|| Shape { scalars, set, function: Some(fields.into_iter().collect()) })
}

/// `atoms` is the number of bits in a row, if the engine has them.
fn encode(blocks: &[Rows], engine: &mut dyn Engine, atoms: Option<usize>) -> Result<Vec<u8>> {
    let (format, mut encoder, mut out, mut state) = (engine.format(), Encoder::default(), Vec::new(), Vec::new());
    for row in blocks.iter().flat_map(|block| (0..block.len).map(move |row| block.slice(row..row + 1, format))) {
        if let Some(atoms) = atoms.filter(|_| fits_layout(row.words)) {
            out.number(AS_BITS);
            let end = out.len() + atoms.div_ceil(8);
            row.words.iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
            out.truncate(end);
        } else {
            out.number(AS_VALUES);
            engine.unpack(row, &mut state);
            state.drain(..).try_for_each(|value| encoder.encode(value, &mut out))?;
        }
    }
    Ok(out)
}

/// `shapes` explain the rows, if the circuit is running.
pub fn save(search: &mut Search, shapes: Option<&[Shape]>, out: &mut FrameWriter) -> Result<()> {
    let atoms = shapes.map(|shapes| Layout::compact(shapes).atom_count());
    if let Some((shapes, atoms)) = shapes.zip(atoms) {
        let (mut encoder, mut payload) = (Encoder::default(), Vec::new());
        payload.number(atoms as u64);
        shapes.iter().try_for_each(|shape| write_shape(shape, &mut encoder, &mut payload))?;
        out.frame(kind::SHAPES, &payload)?;
    }
    for (frontier, kind) in search.stores.frontiers.iter().zip(kind::STATES) {
        for blocks in &frontier.blocks().chunks(BLOCKS_PER_FRAME * search.workers.len()) {
            let blocks: Vec<Rows> = blocks.map_ok(|block| block.into_owned()).try_collect()?;
            let mut payloads = vec![Ok(Vec::new()); blocks.len().div_ceil(BLOCKS_PER_FRAME)];
            deal(
                &mut search.workers,
                blocks.chunks(BLOCKS_PER_FRAME).zip(&mut payloads),
                |worker, (blocks, payload)| {
                    *payload = encode(blocks, worker.engine().0, atoms);
                },
            );
            payloads.into_iter().try_for_each(|payload| out.frame(kind, &payload?))?;
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct StateReader {
    layout: Option<Layout>,
    /// Until the first states come, which the circuit needs as samples.
    shapes: Option<Vec<Shape>>,
    /// The engine has the same layout, so bits can stay as they are.
    is_adopted: bool,
}

impl StateReader {
    /// Nothing if the frame makes no sense.
    pub fn restore<'a>(
        &mut self,
        kind: u8,
        payload: &[u8],
        search: &mut Search<'a>,
        chooser: &mut Chooser<'a>,
    ) -> Result<Option<()>> {
        if kind == kind::SHAPES {
            return Ok(self.read_shapes(payload, search));
        }
        let Some(frontier) = kind::STATES.iter().position(|&known| known == kind) else { return Ok(None) };
        if let Some(shapes) = self.shapes.take() {
            let (Some(samples), format) = (self.decode(payload, search), search.format()) else { return Ok(None) };
            self.is_adopted = chooser.adopt(search, &shapes, samples.slice(0..samples.len, format))?;
        }
        let (rows, format) = (self.decode(payload, search), search.format());
        Ok(rows.map(|rows| search.stores.frontiers[frontier].append(rows.slice(0..rows.len, format), format)))
    }

    fn read_shapes(&mut self, payload: &[u8], search: &Search) -> Option<()> {
        let (mut reader, mut decoder, mut shapes) = (Reader(payload), Decoder::default(), Vec::new());
        let atoms = reader.number()?;
        while !reader.is_empty() {
            shapes.push(read_shape(&mut reader, &mut decoder)?);
        }
        let layout = Layout::compact(&shapes);
        let fits = self.layout.is_none() && layout.atom_count() as u64 == atoms && shapes.len() >= search.task.width();
        (self.layout, self.shapes) = (Some(layout), Some(shapes));
        fits.then_some(())
    }

    fn decode(&self, payload: &[u8], search: &mut Search) -> Option<Rows> {
        let (width, engine) = (search.task.width(), search.workers[0].engine().0);
        let (mut reader, mut decoder, mut rows, mut state) =
            (Reader(payload), Decoder::default(), Rows::default(), Vec::new());
        let mut words = vec![0u64; self.layout.as_ref().map_or(0, Layout::words).max(engine.format().words)];
        while !reader.is_empty() {
            if reader.number()? == AS_VALUES {
                decoder.decode_into(&mut reader, width, &mut state)?;
                engine.pack(&state, &mut rows);
                continue;
            }
            let layout = self.layout.as_ref()?;
            let bytes = reader.0.split_off(..layout.atom_count().div_ceil(8))?;
            let spare_bits = 8 * bytes.len() - layout.atom_count();
            bytes.last().is_none_or(|last| last.leading_zeros() as usize >= spare_bits).then_some(())?;
            for (word, bytes) in words.iter_mut().zip(bytes.chunks(8)) {
                *word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            }
            if self.is_adopted {
                fits_layout(&words).then(|| rows.extend(RowSlice { len: 1, words: &words, values: &[] }))?;
            } else {
                engine.pack(&layout.decode(&words)[..width], &mut rows);
            }
        }
        Some(rows)
    }
}
