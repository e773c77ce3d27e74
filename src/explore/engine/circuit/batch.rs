//! The successors of up to 512 parents, made move by move and then put in the search's order.

use fearless_simd::{Level, dispatch};

use super::compile::{Compiled, ESCAPES, Move, SUSPECT, WITHIN};
use crate::circuit::{LANES, Lanes, Registers, transpose, transpose_some};
use crate::explore::fingerprint::Fingerprint;

/// The last bit of a row says that the state does not fit the layout. The rest of the row then numbers it.
pub const MISFIT: u64 = 1 << 63;

#[derive(Clone, Copy, Default)]
pub struct Successor {
    pub fingerprint: Fingerprint,
    pub action: u32,
    pub parent: u16,
    pub is_within: bool,
}

#[derive(Default)]
pub struct Batch {
    /// The parents that are left to the evaluator. They have no successors here.
    pub escaped: Lanes,
    /// The results of [`Compiled::expansion`].
    pub outputs: Registers,
    /// Each action that was taken, and how often.
    pub generated: Vec<(u32, u32)>,
    /// Only the first `count` of these, and of their `rows`, are in use.
    pub successors: Vec<Successor>,
    pub rows: Vec<u64>,
    count: usize,
    /// Indices of the `successors` that are within the constraints, by parent and then by move.
    order: Vec<u32>,
    /// For each parent, where its successors end in `order`.
    ends: Vec<u32>,
    /// For each run of [`LANES`] successors, the liveness predicates of their steps.
    pub step_labels: Vec<Lanes>,
    columns: Vec<Lanes>,
    /// For each parent, the fingerprint of each image.
    fingerprints: Vec<Fingerprint>,
    scratch: Scratch,
}

/// Takes up to [`LANES`] rows, and gives those in which an invariant may not hold.
type Doubted<'a> = &'a mut dyn FnMut(&[u64]) -> Lanes;

/// Pairs of a lane and an atom. Listing them first spares a mispredicted branch for each word of bits.
#[derive(Default)]
struct Flips {
    items: Vec<u32>,
    count: usize,
}

impl Flips {
    /// Adds `base + (bit << shift)` for each bit that is set.
    #[inline(always)]
    fn add(&mut self, mut bits: u64, base: usize, shift: u32) {
        at_least(&mut self.items, self.count + 64);
        let room = &mut self.items[self.count..][..64];
        self.count += bits.count_ones() as usize;
        for four in room.as_chunks_mut::<4>().0 {
            for item in four {
                *item = base as u32 + (bits.trailing_zeros() << shift);
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                break;
            }
        }
    }

    #[inline(always)]
    fn add_atoms(&mut self, lane: usize, word: usize, bits: u64) {
        self.add(bits, (lane << 16) + word * 64, 0);
    }

    #[inline(always)]
    fn add_lanes(&mut self, lanes: Lanes, atom: usize) {
        for (word, bits) in lanes.0.into_iter().enumerate() {
            self.add(bits, ((word * 64) << 16) + atom, 16);
        }
    }

    #[inline(always)]
    fn drain(&mut self) -> impl Iterator<Item = (usize, usize)> {
        self.items[..std::mem::take(&mut self.count)].iter().map(|&item| (item as usize >> 16, item as usize & 0xffff))
    }
}

#[derive(Default)]
struct Scratch {
    /// The atoms that the current move changes in some lanes, and in all of them.
    partly: Vec<(usize, Lanes)>,
    wholly: Vec<usize>,
    /// For each parent, the number of its successor by the current move.
    slots: Vec<u16>,
    flips: Flips,
    /// Indices of the successors that are cut.
    cut: Vec<usize>,
    images: Vec<Fingerprint>,
    common: Vec<Fingerprint>,
    rows: Vec<u64>,
    columns: Vec<Lanes>,
    both: Vec<Lanes>,
    registers: Registers,
}

#[inline(always)]
fn toggle(into: &mut [Fingerprint], keys: &[Fingerprint]) {
    into.iter_mut().zip(keys).for_each(|(fingerprint, key)| *fingerprint ^= key);
}

/// `copy_from_slice`, without a call for the short rows that most specs have.
#[inline(always)]
pub fn copy_row(into: &mut [u64], from: &[u64]) {
    let words = from.len();
    match words {
        1 => into[0] = from[0],
        2..=4 => {
            into[..2].copy_from_slice(&from[..2]);
            into[words - 2..words].copy_from_slice(&from[words - 2..]);
        }
        5..=8 => {
            into[..4].copy_from_slice(&from[..4]);
            into[words - 4..words].copy_from_slice(&from[words - 4..]);
        }
        _ => into[..words].copy_from_slice(from),
    }
}

fn at_least<T: Clone + Default>(items: &mut Vec<T>, length: usize) {
    if items.len() < length {
        items.resize(length, T::default());
    }
}

impl Batch {
    pub fn expand(&mut self, compiled: &Compiled, parents: &[u64], step_predicates: usize, doubted: Doubted) {
        let count = parents.len() / compiled.words;
        transpose(parents, compiled.words, &mut self.columns);
        compiled.expansion.run(&self.columns, &mut self.outputs);
        let misfits = self.columns[compiled.words * 64 - 1];
        self.escaped = (misfits | compiled.expansion.output(ESCAPES, &self.outputs)) & Lanes::first(count);
        loop {
            let live = Lanes::first(count) & !self.escaped;
            // The constant lets the compiler drop the loops over images.
            dispatch!(Level::new(), _ => match compiled.images {
                1 => self.generate(compiled, parents, live, 1),
                images => self.generate(compiled, parents, live, images),
            });
            let suspects = self.judge(compiled, parents, step_predicates, doubted);
            if !suspects.any() {
                break;
            }
            self.escaped = self.escaped | suspects;
        }
        self.sort(count);
    }

    #[inline(always)]
    fn generate(&mut self, compiled: &Compiled, parents: &[u64], live: Lanes, images: usize) {
        self.fingerprint_parents(compiled, parents, live, images);
        self.count = 0;
        self.generated.clear();
        for step in &compiled.moves {
            let guard = compiled.expansion.output(step.guard, &self.outputs) & live;
            if !guard.any() {
                continue;
            }
            self.generated.push((step.action, guard.count()));
            let Scratch { partly, wholly, .. } = &mut self.scratch;
            partly.clear();
            wholly.clear();
            // A step that changes nothing matters only to conditions on steps.
            let mut taken = if compiled.steps.is_some() { guard } else { Lanes::NONE };
            for write in &compiled.writes[step.writes.clone()] {
                let new = compiled.expansion.output(write.output as usize, &self.outputs);
                let changed = (new ^ self.columns[write.atom as usize]) & guard;
                if changed.any() {
                    partly.push((write.atom as usize, changed));
                    taken = taken | changed;
                }
            }
            partly.retain(|&(atom, changed)| {
                let is_partial = (changed ^ taken).any();
                wholly.extend((!is_partial).then_some(atom));
                is_partial
            });
            if taken.any() {
                self.take(compiled, parents, step, taken, images);
            }
        }
    }

    /// Each from the one before, since neighbours in a level differ in few atoms.
    #[inline(always)]
    fn fingerprint_parents(&mut self, compiled: &Compiled, parents: &[u64], live: Lanes, images: usize) {
        let (words, Scratch { flips, common, .. }) = (compiled.words, &mut self.scratch);
        let fingerprints = &mut self.fingerprints;
        fingerprints.clear();
        fingerprints.resize(parents.len() / words * images, 0);
        let mut before = None::<&[u64]>;
        for (lane, row) in parents.chunks_exact(words).enumerate().filter(|&(lane, _)| live.get(lane)) {
            for (word, &bits) in row.iter().enumerate() {
                flips.add_atoms(lane, word, bits ^ before.map_or(0, |before| before[word]));
            }
            before = Some(row);
        }
        for (lane, atom) in flips.drain() {
            toggle(&mut fingerprints[lane * images..][..images], &compiled.keys[atom * images..][..images]);
        }
        common.clear();
        common.extend(&compiled.keys[compiled.keys.len() - images..]);
        let running = &mut common[..images];
        for (own, row) in fingerprints.chunks_exact_mut(images).zip(parents.chunks_exact(words)) {
            toggle(running, own);
            own.copy_from_slice(running);
            for counter in &compiled.counters {
                toggle(own, counter.keys(row, images));
            }
        }
    }

    /// Adds the successors of one move.
    #[inline(always)]
    fn take(&mut self, compiled: &Compiled, parents: &[u64], step: &Move, taken: Lanes, images: usize) {
        let (words, first, count) = (compiled.words, self.count, taken.count() as usize);
        let Scratch { partly, wholly, slots, flips, images: each, common, .. } = &mut self.scratch;
        let keys = |atom: usize| &compiled.keys[atom * images..][..images];
        self.count += count;
        at_least(&mut self.successors, self.count);
        at_least(&mut self.rows, self.count * words);
        at_least(slots, LANES);
        at_least(each, LANES * images);
        let (successors, rows) = (&mut self.successors[first..self.count], &mut self.rows[first * words..]);
        let common = &mut common[..images];
        common.fill(0);
        wholly.iter().for_each(|&atom| toggle(common, keys(atom)));
        flips.add_lanes(taken, 0);
        for (slot, (lane, _)) in flips.drain().enumerate() {
            slots[lane] = slot as u16;
            successors[slot] = Successor { fingerprint: 0, action: step.action, parent: lane as u16, is_within: true };
            copy_row(&mut rows[slot * words..], &parents[lane * words..][..words]);
            let fingerprints = &mut each[slot * images..][..images];
            fingerprints.copy_from_slice(&self.fingerprints[lane * images..][..images]);
            toggle(fingerprints, common);
        }
        for same_word in wholly.chunk_by(|a, b| a / 64 == b / 64) {
            let mask = same_word.iter().fold(0, |mask, atom| mask | 1 << (atom % 64));
            (0..count).for_each(|slot| rows[slot * words + same_word[0] / 64] ^= mask);
        }
        for &(atom, changed) in partly.iter() {
            flips.add_lanes(changed, atom);
        }
        for (lane, atom) in flips.drain() {
            let slot = usize::from(slots[lane]);
            rows[slot * words + atom / 64] ^= 1 << (atom % 64);
            toggle(&mut each[slot * images..][..images], keys(atom));
        }
        for counter in step.counters.iter().map(|&index| &compiled.counters[index]) {
            for (slot, successor) in successors.iter().enumerate() {
                for row in [&parents[usize::from(successor.parent) * words..], &rows[slot * words..]] {
                    toggle(&mut each[slot * images..][..images], counter.keys(row, images));
                }
            }
        }
        for (successor, fingerprints) in successors.iter_mut().zip(each.chunks_exact(images)) {
            successor.fingerprint = fingerprints.iter().copied().min().unwrap_or_default();
        }
    }

    /// Marks the successors that constraints cut, labels the steps, and returns the parents that need a closer look.
    fn judge(&mut self, compiled: &Compiled, parents: &[u64], step_predicates: usize, doubted: Doubted) -> Lanes {
        let mut suspects = Lanes::NONE;
        if compiled.constraints.is_none() && compiled.steps.is_none() {
            return suspects;
        }
        let (words, atoms) = (compiled.words, compiled.layout.atom_count());
        let Scratch { rows: before, cut, columns, both, registers, .. } = &mut self.scratch;
        self.step_labels.clear();
        cut.clear();
        for (successors, first) in self.successors[..self.count].chunks(LANES).zip((0..).step_by(LANES)) {
            let used = Lanes::first(successors.len());
            let (mut within, mut suspect) = (used, Lanes::NONE);
            transpose_some(
                &self.rows[first * words..][..successors.len() * words],
                words,
                columns,
                &compiled.judged_words,
            );
            if let Some(program) = &compiled.constraints {
                program.run(columns, registers);
                (within, suspect) = (within & program.output(WITHIN, registers), program.output(SUSPECT, registers));
            }
            if let Some(program) = &compiled.steps {
                before.resize(successors.len() * words, 0);
                for (row, successor) in before.chunks_exact_mut(words).zip(successors.iter()) {
                    copy_row(row, &parents[usize::from(successor.parent) * words..][..words]);
                }
                transpose(before, words, both);
                both.truncate(atoms);
                both.extend_from_slice(&columns[..atoms]);
                program.run(both, registers);
                within = within & program.output(WITHIN, registers);
                suspect = suspect | program.output(SUSPECT, registers);
                self.step_labels
                    .extend((0..step_predicates).map(|label| program.output(SUSPECT + 1 + label, registers)));
            }
            (used & !within).ones().for_each(|lane| cut.push(first + lane));
            (suspect & used).ones().for_each(|lane| suspects.set(successors[lane].parent.into()));
        }
        for indices in cut.chunks(LANES) {
            before.resize(indices.len() * words, 0);
            for (row, &index) in before.chunks_exact_mut(words).zip(indices) {
                copy_row(row, &self.rows[index * words..][..words]);
                self.successors[index].is_within = false;
            }
            doubted(before).ones().for_each(|lane| suspects.set(self.successors[indices[lane]].parent.into()));
        }
        suspects
    }

    /// Indices of [`Batch::successors`], in the search's order, without those that are cut.
    pub fn successors_of(&self, parents: std::ops::Range<usize>) -> &[u32] {
        let start = |parent: usize| parent.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        &self.order[start(parents.start)..start(parents.end)]
    }

    fn sort(&mut self, parents: usize) {
        let successors = &self.successors[..self.count];
        self.ends.clear();
        // The successors that are cut go last, as if they had one more parent.
        self.ends.resize(parents + 1, 0);
        let group = |successor: &Successor| if successor.is_within { usize::from(successor.parent) } else { parents };
        successors.iter().for_each(|successor| self.ends[group(successor)] += 1);
        self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        at_least(&mut self.order, self.count);
        for (index, successor) in (0..).zip(successors) {
            let end = &mut self.ends[group(successor)];
            self.order[*end as usize] = index;
            *end += 1;
        }
    }
}

/// Does a row of the circuit engine hold the atoms of its state?
pub fn fits_layout(row: &[u64]) -> bool {
    row.last().is_some_and(|last| last & MISFIT == 0)
}
