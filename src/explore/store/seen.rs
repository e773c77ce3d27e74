//! The set of states that the search has already reached.
//!
//! It holds fingerprints, not states, so two states can collide and hide part of the state space. The final report
//! gives the odds of that. A slot holds 64 bits; 12 more pick one of 4096 regions, and a probe never leaves its region.
//!
//! The regions are grouped into shards. During a wave of the search each shard belongs to one worker, which inserts in
//! the order of generation. So there are no atomics, and which of two equal states counts as new is never a race.
//!
//! When the tables may grow no more, they are flushed to the archive on disk. From then on "new" means only "not in the
//! tables", and the search asks the archive later, about many states at once.

use memmap2::MmapMut;
use rayon::prelude::*;

use super::memory::{HUGE_PAGE, allocate, home, prefetch};
use super::probe::{Probe, REGIONS};
use super::{Archive, Run, Scratch};
use crate::diagnostic::Result;

const LINE: usize = 8;
/// How many probes ahead to ask memory for a line.
const LOOKAHEAD: usize = 16;
/// Below this many probes, waking another worker costs more than it saves.
const PARALLEL_PROBES: usize = 4096;

/// A cache line of slots, filled from the left. Zero is a free slot.
type Line = [u64; LINE];

pub struct Seen {
    shards: Vec<Shard>,
    pub archive: Option<Archive>,
}

struct Shard {
    memory: Option<MmapMut>,
    /// The low bits of a region's number that name the shard.
    shard_bits: u32,
    lines_per_region: usize,
    /// The budget for `lines_per_region`. It gives way to a wave that needs more.
    most_lines: usize,
    len: usize,
}

impl Seen {
    /// With enough shards to keep the workers busy, and to make growing one a small step in memory.
    pub fn new(workers: usize) -> Seen {
        let count = (2 * workers).next_power_of_two().clamp(8, 256);
        let (shard_bits, most_lines) = (count.ilog2(), usize::MAX / REGIONS);
        let shard = |_| Shard { memory: None, shard_bits, lines_per_region: 0, most_lines, len: 0 };
        Seen { shards: (0..count).map(shard).collect(), archive: None }
    }

    pub fn shard_count(&self) -> usize {
        self.shards.len()
    }

    /// The memory of the tables.
    pub fn bytes(&self) -> usize {
        self.shards.iter().map(Shard::bytes).sum()
    }

    /// Says how large the tables may grow.
    pub fn limit(&mut self, bytes: usize) {
        let most_lines = (bytes / (REGIONS * size_of::<Line>())).max(1);
        self.shards.iter_mut().for_each(|shard| shard.most_lines = most_lines);
    }

    /// Is a table about to outgrow its limit, or well past it?
    pub fn is_full(&self) -> bool {
        self.shards.iter().any(|shard| {
            let (lines, most) = (shard.lines_per_region, shard.most_lines);
            (shard.len > shard.slots() / 16 * 13 && lines + lines / 4 >= most) || lines > most + most / 4
        })
    }

    /// Each batch has a list for each shard. Inserts batch by batch, and leaves in the lists only what was new.
    pub fn keep_new(&mut self, batches: Vec<&mut Vec<Vec<Probe>>>) -> Result<()> {
        if batches.iter().flat_map(|lists| lists.iter()).map(Vec::len).sum::<usize>() < PARALLEL_PROBES {
            let mut lists = batches.into_iter().flat_map(|lists| lists.iter_mut().enumerate());
            return lists.try_for_each(|(shard, probes)| self.shards[shard].keep_new(probes));
        }
        let mut by_shard: Vec<Vec<_>> = self.shards.iter().map(|_| Vec::with_capacity(batches.len())).collect();
        for batch in batches {
            by_shard.iter_mut().zip(batch).for_each(|(lists, probes)| lists.push(probes));
        }
        (self.shards.par_iter_mut().zip(by_shard).with_max_len(1))
            .try_for_each(|(shard, lists)| lists.into_iter().try_for_each(|probes| shard.keep_new(probes)))
    }

    /// The candidates of those `probes` that are in the archive.
    pub fn find_archived(&self, probes: Vec<Probe>) -> Result<Vec<u32>> {
        self.archive.as_ref().map_or(Ok(Vec::new()), |archive| archive.find(probes))
    }

    /// The sorted keys that the tables hold of a region.
    fn resident_keys(shards: &[Shard], region: usize) -> Vec<u64> {
        let shard = &shards[region % shards.len()];
        let slots: &[u64] = shard.memory.as_deref().map_or(&[], bytemuck::cast_slice);
        let per_region = shard.lines_per_region * LINE;
        let slots = &slots[(region >> shard.shard_bits) * per_region..][..per_region];
        let mut keys = Vec::with_capacity(per_region);
        keys.extend(slots.iter().filter(|&&key| key != 0));
        keys.sort_unstable();
        keys
    }

    /// All keys of a region, sorted.
    pub fn keys(&self, region: usize) -> Result<Vec<u64>> {
        let keys = Seen::resident_keys(&self.shards, region);
        if let Some(archive) = &self.archive { archive.union(region, keys) } else { Ok(keys) }
    }

    /// Moves the tables to the archive. If it is the first time, its filter gets `filter_bytes`.
    pub fn flush(&mut self, scratch: &Scratch, filter_bytes: usize) -> Result<()> {
        let run = Run::write(scratch, |region| Ok(Seen::resident_keys(&self.shards, region)))?;
        for shard in &mut self.shards {
            (shard.memory, shard.lines_per_region, shard.len) = (None, 0, 0);
        }
        let archive = self.archive.take().map_or_else(|| Archive::new(filter_bytes), Ok)?;
        self.archive.insert(archive).add(run, 1, scratch)
    }

    /// Grows the tables to their limit in one step.
    pub fn reserve_all(&mut self) -> Result<()> {
        self.shards.iter_mut().try_for_each(|shard| shard.resize(shard.most_lines))
    }

    /// Grows the tables for `keys` keys in all, if that is within their limit.
    pub fn reserve(&mut self, keys: u64) -> Result<bool> {
        let lines = (keys / (REGIONS * LINE / 4 * 3) as u64) as usize + 1;
        if lines > self.shards[0].most_lines {
            return Ok(false);
        }
        let small = self.shards.iter_mut().filter(|shard| shard.lines_per_region < lines);
        small.into_iter().try_for_each(|shard| shard.resize(lines)).map(|()| true)
    }

    pub fn insert_all(&mut self, region: usize, keys: &[u64]) -> Result<()> {
        let mut probes = keys.iter().map(|&key| Probe::new((region as u128) << 64 | u128::from(key), 0)).collect();
        let shard = region % self.shards.len();
        self.shards[shard].keep_new(&mut probes)
    }
}

/// Whether the key was absent, or nothing if the region is full.
#[inline(always)]
fn insert(region: &mut [Line], key: u64) -> Option<bool> {
    let mut at = home(key, region.len());
    for _ in 0..region.len() {
        let line = &mut region[at];
        if line.iter().fold(false, |found, &slot| found | (slot == key)) {
            return Some(false);
        }
        if line[LINE - 1] == 0 {
            let used = line.iter().filter(|&&slot| slot != 0).count();
            line[used % LINE] = key;
            return Some(true);
        }
        at = if at + 1 == region.len() { 0 } else { at + 1 };
    }
    None
}

impl Shard {
    fn lines(&mut self) -> &mut [Line] {
        self.memory.as_deref_mut().map_or(&mut [], bytemuck::cast_slice_mut)
    }

    fn slots(&self) -> usize {
        (REGIONS >> self.shard_bits) * self.lines_per_region * LINE
    }

    fn bytes(&self) -> usize {
        self.slots() * size_of::<u64>()
    }

    /// Inserts in order, and leaves in `probes` only those that were new.
    fn keep_new(&mut self, probes: &mut Vec<Probe>) -> Result<()> {
        let (mut done, mut kept) = (0, 0);
        while done < probes.len() {
            let (lines_per_region, shard_bits) = (self.lines_per_region, self.shard_bits);
            let room = (self.slots() / 8 * 7).saturating_sub(self.len);
            let (lines, kept_before) = (self.lines(), kept);
            let first_line = |probe: Probe| (probe.region() >> shard_bits) * lines_per_region;
            let line_of = |probe: Probe| first_line(probe) + home(probe.key(), lines_per_region);
            if room > 0 {
                probes[done..].iter().take(LOOKAHEAD).for_each(|&probe| prefetch(&lines[line_of(probe)][0]));
            }
            while done < probes.len() && kept - kept_before < room {
                if let Some(&ahead) = probes.get(done + LOOKAHEAD) {
                    prefetch(&lines[line_of(ahead)][0]);
                }
                let probe = probes[done];
                let Some(is_new) = insert(&mut lines[first_line(probe)..][..lines_per_region], probe.key()) else {
                    break;
                };
                probes[kept] = probe;
                kept += usize::from(is_new);
                done += 1;
            }
            self.len += kept - kept_before;
            if done < probes.len() {
                self.grow()?;
            }
        }
        probes.truncate(kept);
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let (lines, most) = (self.lines_per_region, self.most_lines);
        let wanted = if self.bytes() < HUGE_PAGE / 2 { 4 * lines } else { 2 * lines };
        // A last step that is small would need room for two large tables at once.
        self.resize(if wanted + wanted / 2 > most { most } else { wanted }.max(lines + lines / 4 + 1))
    }

    fn resize(&mut self, lines_per_region: usize) -> Result<()> {
        let old_lines = std::mem::replace(&mut self.lines_per_region, lines_per_region);
        let mut memory = allocate(self.bytes())?;
        let regions = bytemuck::cast_slice_mut::<u8, Line>(&mut memory).chunks_mut(self.lines_per_region);
        for (new, old) in regions.zip(self.lines().chunks(old_lines.max(1))) {
            // Counting spares reading the new lines, which would fault each page in twice.
            let mut used = vec![0u8; new.len()];
            for &key in old.as_flattened().iter().filter(|&&key| key != 0) {
                let mut at = home(key, new.len());
                while usize::from(used[at]) == LINE {
                    at = (at + 1) % new.len();
                }
                new[at][usize::from(used[at])] = key;
                used[at] += 1;
            }
        }
        self.memory = Some(memory);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn agrees_with_a_hash_set_while_growing() {
        let mut random = rand::rngs::SmallRng::seed_from_u64(1);
        let mut shard = Seen::new(1).shards.remove(0);
        let mut expected = std::collections::HashSet::new();
        for _ in 0..50 {
            // Equal keys in different regions, and regions far fuller than the rest.
            let mut fingerprint =
                || u128::from(random.random_range(0..6u8) * 8) << 64 | u128::from(random.random_range(1..900u64) << 54);
            let all: Vec<_> = (0..200).map(|_| fingerprint()).collect();
            let mut probes: Vec<_> =
                all.iter().zip(0..).map(|(&fingerprint, index)| Probe::new(fingerprint, index)).collect();
            shard.keep_new(&mut probes).unwrap();
            let new: Vec<u32> = (0..200).filter(|&index| expected.insert(all[index as usize])).collect();
            assert_eq!(probes.iter().map(|probe| probe.candidate).collect::<Vec<_>>(), new);
        }
    }
}
