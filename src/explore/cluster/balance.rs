//! Shares out a wave. States move between processes only when the wave would otherwise be lopsided.
//!
//! A state's children stay where it was expanded, so shares drift from level to level. States are moved in short
//! stretches from all over the wave, which leaves their descendants well mixed for many levels.

use std::ops::Range;

use super::network::{Topic, out_of_step};
use super::{Stretch, Team};
use crate::diagnostic::Result;
use crate::explore::engine::Rows;
use crate::explore::store::frontier::Frontier;
use crate::explore::wave::Worker;
use crate::value::{Decoder, Encoder};
use crate::wire::Reader;

/// By how many percent a process's share may be too large.
const TOLERANCE: u64 = 12;
/// A share that is too large by fewer states is not worth a round of messages.
const LEAST_EXCESS: u64 = 4;
const MOST_GRAIN: u64 = 16;
/// A stream starts afresh when it has spelled this many values.
const MOST_SPELLED: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Move {
    from: usize,
    to: usize,
    len: u64,
}

/// The part of a wave that one process expands.
pub struct Share {
    pub blocks: Vec<Rows>,
    pub numbers: Vec<Range<u64>>,
    /// The size of the whole wave.
    pub total: u64,
}

/// Who expands each part of the wave, in order.
fn moves(wave: &[Stretch], workers: &[u64]) -> Vec<Move> {
    let mut loads = vec![0; workers.len()];
    wave.iter().for_each(|&(process, len)| loads[process] += len);
    let (total, all_workers) = (loads.iter().sum::<u64>(), workers.iter().sum::<u64>());
    let fair: Vec<u64> = workers.iter().map(|count| (total * count).div_ceil(all_workers)).collect();
    if loads.iter().zip(&fair).all(|(load, fair)| *load <= fair + LEAST_EXCESS.max(fair * TOLERANCE / 100)) {
        return wave.iter().map(|&(process, len)| Move { from: process, to: process, len }).collect();
    }
    let grain = (total / (32 * workers.len() as u64)).clamp(1, MOST_GRAIN);
    let takers: Vec<usize> = (0..workers.len()).filter(|&process| loads[process] < fair[process]).collect();
    // For each process, the states passed so far, and how many it has given or taken.
    let (mut passed, mut moved, mut moves) = (vec![0; loads.len()], vec![0; loads.len()], Vec::<Move>::new());
    for &(from, mut left) in wave {
        while left > 0 {
            let len = left.min(grain);
            (left, passed[from]) = (left - len, passed[from] + len);
            let mut to = from;
            if (moved[from] + len / 2) * loads[from] < passed[from] * loads[from].saturating_sub(fair[from]) {
                let filled = |taker: &usize| (moved[*taker] << 20) / (fair[*taker] - loads[*taker]);
                to = takers.iter().copied().min_by_key(filled).unwrap_or(from);
                moved[from] += len;
                moved[to] += len;
            }
            match moves.last_mut() {
                Some(last) if (last.from, last.to) == (from, to) => last.len += len,
                _ => moves.push(Move { from, to, len }),
            }
        }
    }
    moves
}

impl Team {
    /// This process's part of some initial states, which every process has generated.
    pub fn share_of_seeds(&mut self, seeds: Range<u64>) -> Range<u64> {
        let cut = |process: usize| seeds.start + (seeds.end - seeds.start) * process as u64 / self.network.len() as u64;
        let share = cut(self.network.me())..cut(self.network.me() + 1);
        self.starts.push(share.start);
        share
    }

    fn next_wave(&mut self) -> Vec<Stretch> {
        let (mut wave, mut room) = (Vec::new(), self.rows_per_worker * self.workers());
        while room > 0
            && let Some((process, len)) = self.plans[0].pop_front()
        {
            if len > room {
                self.plans[0].push_front((process, len - room));
            }
            wave.push((process, len.min(room)));
            room -= len.min(room);
        }
        wave
    }

    /// This process's part of the next wave, whose first state is `first`.
    pub fn share(&mut self, first: u64, frontier: &mut Frontier, worker: &mut Worker) -> Result<Share> {
        let (wave, me) = (self.next_wave(), self.network.me());
        let moves = moves(&wave, &self.network.workers);
        let (mut numbers, mut next): (Vec<Range<u64>>, _) = (Vec::new(), first);
        for &Move { to, len, .. } in &moves {
            match numbers.last_mut() {
                _ if to != me => {}
                Some(last) if last.end == next => last.end += len,
                _ => numbers.push(next..next + len),
            }
            next += len;
        }
        self.starts.extend(numbers.iter().map(|numbers| numbers.start));
        let held: u64 = moves.iter().filter(|it| it.from == me).map(|it| it.len).sum();
        let (mut rows, format) = (Rows::default(), worker.engine().0.format());
        frontier.take(held as usize)?.iter().for_each(|block| rows.extend(block.slice(0..block.len, format)));
        if moves.iter().any(|it| it.from != it.to) {
            rows = self.ship(&moves, &rows, worker)?;
        }
        Ok(Share { blocks: vec![rows], numbers, total: next - first })
    }

    /// Trades the rows that this process `held` for those that it is to expand.
    fn ship(&mut self, moves: &[Move], held: &Rows, worker: &mut Worker) -> Result<Rows> {
        let (me, width) = (self.network.me(), worker.eval.width());
        let engine = worker.engine().0;
        let (format, mut next, mut states, mut kept) = (engine.format(), 0, Vec::new(), Vec::new());
        // Each message starts by saying whether its stream starts afresh.
        let start = |(encoder, _): &mut (Encoder, Decoder)| {
            let is_full = encoder.spelled() > MOST_SPELLED;
            *encoder = if is_full { Encoder::default() } else { std::mem::take(encoder) };
            vec![u8::from(is_full)]
        };
        let mut outgoing: Vec<Vec<u8>> = self.streams.iter_mut().map(start).collect();
        for &Move { to, len, .. } in moves.iter().filter(|it| it.from == me) {
            let rows = held.slice(next..next + len as usize, format);
            next += rows.len;
            if to == me {
                kept.push(rows);
                continue;
            }
            self.shipped += len;
            engine.unpack(rows, &mut states);
            states.drain(..).try_for_each(|value| self.streams[to].0.encode(value, &mut outgoing[to]))?;
        }
        let incoming = self.network.exchange(Topic::States, outgoing)?;
        let mut readers: Vec<Reader> = incoming.iter().map(|message| Reader(message)).collect();
        for (reader, (_, decoder)) in readers.iter_mut().zip(&mut self.streams) {
            if reader.number() == Some(1) {
                *decoder = Decoder::default();
            }
        }
        let (mut rows, mut kept) = (Rows::default(), kept.into_iter());
        for &Move { from, len, .. } in moves.iter().filter(|it| it.to == me) {
            if from == me {
                kept.next().into_iter().for_each(|own| rows.extend(own));
                continue;
            }
            for _ in 0..len {
                self.streams[from].1.decode_into(&mut readers[from], width, &mut states).ok_or_else(out_of_step)?;
                engine.pack(&states, &mut rows);
            }
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(moves: &[Move], processes: usize) -> Vec<u64> {
        (0..processes).map(|process| moves.iter().filter(|it| it.to == process).map(|it| it.len).sum()).collect()
    }

    #[test]
    fn a_fair_wave_stays_where_it_is() {
        assert!(moves(&[(0, 500), (1, 1000), (0, 560)], &[1, 1]).iter().all(|it| it.from == it.to));
    }

    #[test]
    fn a_lopsided_wave_is_shared_by_the_number_of_workers() {
        let moves = moves(&[(0, 7000), (2, 1000)], &[1, 2, 1]);
        let loads = loads(&moves, 3);
        assert_eq!(loads.iter().sum::<u64>(), 8000);
        assert!(loads.iter().zip([2000, 4000, 2000]).all(|(load, fair)| load.abs_diff(fair) <= 2 * MOST_GRAIN));
        assert!(moves.iter().all(|it| it.from == it.to || it.from == 0));
    }
}
