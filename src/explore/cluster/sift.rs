//! Asks each fingerprint's owner whether it is new. A question takes ten bytes, and its answer one bit.

use rayon::prelude::*;

use super::Team;
use super::network::{Topic, out_of_step};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};

use crate::explore::store::probe::Probe;
use crate::explore::store::seen::Seen;
use crate::explore::wave::{Piece, Signals};
use crate::wire::{Put, Reader};

type Question = [u8; Probe::BYTES];
/// A list of probes for each shard.
pub type Batch = Vec<Vec<Probe>>;

const BATCH_PROBES: usize = 4096;

/// The questions that one stretch of parents has for one owner.
struct Lot<'a> {
    first_parent: u64,
    /// The place of the first among all the questions that came.
    place: usize,
    questions: &'a [Question],
}

/// For each owner, the piece's lots and the number of questions in them.
fn route(piece: &Piece, processes: usize) -> Vec<(Vec<u8>, usize)> {
    let mut probes = &piece.expansion.probes[0][..];
    let room = probes.len() / processes * 5 / 4;
    let mut parcels: Vec<_> = (0..processes).map(|_| (Vec::with_capacity(room * Probe::BYTES), 0)).collect();
    let mut lots: Vec<Vec<Question>> = (0..processes).map(|_| Vec::with_capacity(room)).collect();
    let mut parents = 0;
    for numbers in &piece.numbers {
        parents += (numbers.end - numbers.start) as u32;
        let count = probes.partition_point(|it| piece.expansion.candidates[it.candidate as usize].parent < parents);
        for &probe in probes.split_off(..count).unwrap_or_default() {
            lots[probe.part(processes)].push(probe.to_bytes());
        }
        for ((bytes, count), lot) in parcels.iter_mut().zip(&mut lots).filter(|(_, lot)| !lot.is_empty()) {
            bytes.number(numbers.start);
            bytes.blob(lot.as_flattened());
            *count += lot.len();
            lot.clear();
        }
    }
    parcels
}

impl Signals {
    fn write(&self, out: &mut Vec<u8>) {
        out.blob(self.pause.as_ref().map_or(&[], |error| error.message.as_bytes()));
        out.number(u64::from(self.settle) | u64::from(self.checkpoint) << 1);
    }

    fn heed(&mut self, reader: &mut Reader, process: usize) -> Option<()> {
        let (pause, flags) = (reader.text()?, reader.number()?);
        if !pause.is_empty() && self.pause.is_none() {
            self.pause = Some(Diagnostic::new(ErrorKind::Incomplete, format!("process {process} stopped: {pause}")));
        }
        self.settle |= flags & 1 != 0;
        self.checkpoint |= flags & 2 != 0;
        Some(())
    }
}

impl Team {
    /// Leaves in the pieces only the probes that are new. They have one list each.
    ///
    /// The same messages merge the processes' `signals`, and their wishes for the size of the next wave.
    pub fn sift(&mut self, seen: &mut Seen, pieces: &mut [Piece], signals: &mut Signals, wish: usize) -> Result<()> {
        let processes = self.network.len();
        let parcels: Vec<_> = pieces.par_iter().map(|piece| route(piece, processes)).collect();
        let mut head = Vec::new();
        signals.write(&mut head);
        head.number(wish as u64);
        head.number(seen.archive.is_some().into());
        let message = |owner: usize| {
            let parts = parcels.iter().map(|parcels| &parcels[owner].0[..]);
            std::iter::once(&head[..]).chain(parts).collect::<Vec<_>>().concat()
        };
        let messages = self.network.exchange(Topic::Probes, (0..processes).into_par_iter().map(message).collect())?;
        let (lots, ends) = self.read_lots(&messages, signals).ok_or_else(out_of_step)?;
        let mut is_new = self.answer(seen, lots, ends[processes - 1])?;
        let starts = std::iter::once(&0).chain(&ends[..processes - 1]).rev();
        let mut answers: Vec<_> = starts.map(|start| is_new.split_off(start / 8)).collect();
        answers.reverse();
        let answers = self.network.exchange(Topic::Answers, answers)?;

        // Where each piece's answers start, by owner.
        let mut places = vec![0; processes];
        let advance = |parcels: &Vec<(_, usize)>| {
            let starts = places.clone();
            places.iter_mut().zip(parcels).for_each(|(place, parcel)| *place += parcel.1);
            starts
        };
        let starts: Vec<Vec<usize>> = parcels.iter().map(advance).collect();
        if answers.iter().zip(places).any(|(bits, count)| bits.len() != count.div_ceil(8)) {
            return Err(out_of_step());
        }
        pieces.par_iter_mut().zip(starts).for_each(|(piece, mut places)| {
            let (probes, mut kept) = (&mut piece.expansion.probes[0], 0);
            for index in 0..probes.len() {
                let (probe, owner) = (probes[index], probes[index].part(processes));
                probes[kept] = probe;
                kept += usize::from(answers[owner][places[owner] / 8] >> (places[owner] % 8) & 1);
                places[owner] += 1;
            }
            probes.truncate(kept);
        });
        Ok(())
    }

    /// The lots, and where the places of each sender end. Those are multiples of eight.
    fn read_lots<'m>(&mut self, messages: &'m [Vec<u8>], signals: &mut Signals) -> Option<(Vec<Lot<'m>>, Vec<usize>)> {
        let (mut lots, mut ends, mut place) = (Vec::new(), Vec::new(), 0);
        self.rows_per_worker = u64::MAX;
        for (process, message) in messages.iter().enumerate() {
            let mut reader = Reader(message);
            signals.heed(&mut reader, process)?;
            self.rows_per_worker = self.rows_per_worker.min(reader.number()?.max(1));
            self.has_archive |= reader.number()? == 1;
            while !reader.is_empty() {
                let (first_parent, questions) = (reader.number()?, reader.blob()?.as_chunks().0);
                lots.push(Lot { first_parent, place, questions });
                place += questions.len();
            }
            place = place.next_multiple_of(8);
            ends.push(place);
        }
        Some((lots, ends))
    }

    /// Inserts the lots in the order of a local run, and sets the bit of each place whose state was new.
    fn answer(&mut self, seen: &mut Seen, mut lots: Vec<Lot>, places: usize) -> Result<Vec<u8>> {
        lots.sort_by_key(|lot| lot.first_parent);
        let (shards, mut size) = (seen.shard_count(), 0);
        let groups = lots.split_inclusive(|lot| {
            size = if size >= BATCH_PROBES { 0 } else { size } + lot.questions.len();
            size >= BATCH_PROBES
        });
        let groups: Vec<&[Lot]> = groups.collect();
        self.batches.resize_with(self.batches.len().max(groups.len()), || vec![Vec::new(); shards]);
        let batches = &mut self.batches[..groups.len()];
        batches.par_iter_mut().zip(groups).for_each(|(batch, lots)| {
            batch.iter_mut().for_each(Vec::clear);
            for lot in lots {
                for (place, &question) in (lot.place as u32..).zip(lot.questions) {
                    let probe = Probe::from_bytes(question, place);
                    batch[probe.shard(shards)].push(probe);
                }
            }
        });
        seen.keep_new(batches.iter_mut().collect())?;
        let mut is_new = vec![0u8; places / 8];
        for probe in batches.iter().flatten().flatten() {
            is_new[probe.candidate as usize / 8] |= 1 << (probe.candidate % 8);
        }
        Ok(is_new)
    }

    /// The candidates of those `suspects` that are in their owners' archives.
    pub fn find_archived(&mut self, seen: &Seen, suspects: Vec<Probe>) -> Result<Vec<u32>> {
        if !self.has_archive {
            return Ok(Vec::new());
        }
        let processes = self.network.len();
        let (mut questions, mut candidates) = (vec![Vec::new(); processes], vec![Vec::new(); processes]);
        for probe in suspects {
            questions[probe.part(processes)].extend(probe.to_bytes());
            candidates[probe.part(processes)].push(probe.candidate);
        }
        let (mut probes, mut ends) = (Vec::new(), vec![0u32]);
        for message in self.network.exchange(Topic::Probes, questions)? {
            let mut place = ends[ends.len() - 1];
            for chunk in message.as_chunks().0.chunks(BATCH_PROBES) {
                let mut some = (place..).zip(chunk).map(|(place, &it)| Probe::from_bytes(it, place)).collect();
                place += chunk.len() as u32;
                if let Some(archive) = &seen.archive {
                    archive.keep_suspects(&mut some);
                    probes.append(&mut some);
                }
            }
            ends.push(place);
        }
        let mut answers = vec![Vec::new(); processes];
        for place in seen.find_archived(probes)? {
            let sender = ends.partition_point(|&end| end <= place) - 1;
            answers[sender].number((place - ends[sender]).into());
        }
        let mut old = Vec::new();
        for (answer, candidates) in self.network.exchange(Topic::Answers, answers)?.iter().zip(candidates) {
            let mut reader = Reader(answer);
            while let Some(index) = reader.number() {
                old.push(*candidates.get(index as usize).ok_or_else(out_of_step)?);
            }
        }
        Ok(old)
    }
}
