//! The part of the seen-set that is on disk: sorted runs, behind a Bloom filter.
//!
//! Runs of like size are merged four at a time, so there are few of them and a key is rewritten only a few times.
//! A key may be in several runs until they merge.

use memmap2::MmapMut;
use rayon::prelude::*;

use super::memory::{allocate, home, prefetch};
use super::probe::{Probe, REGIONS};
use super::{Run, Scratch};
use crate::diagnostic::Result;

const MERGED_AT_ONCE: usize = 4;

pub struct Archive {
    /// The oldest first, each with the number of merges that it has been through.
    runs: Vec<(Run, u32)>,
    /// The same number of words for each region. A key sets four bits of one word.
    filter: MmapMut,
}

#[inline(always)]
fn bits_of(key: u64) -> u64 {
    1 << (key & 63) | 1 << (key >> 6 & 63) | 1 << (key >> 12 & 63) | 1 << (key >> 18 & 63)
}

impl Archive {
    pub fn new(filter_bytes: usize) -> Result<Archive> {
        Ok(Archive { runs: Vec::new(), filter: allocate((filter_bytes / (8 * REGIONS)).max(1) * 8 * REGIONS)? })
    }

    pub fn bytes(&self) -> usize {
        self.filter.len()
    }

    /// Adds a run that is `weight` times as large as those to come.
    pub fn add(&mut self, run: Run, weight: usize, scratch: &Scratch) -> Result<()> {
        let words: &mut [u64] = bytemuck::cast_slice_mut(&mut self.filter);
        let regions = words.par_chunks_mut(words.len() / REGIONS).enumerate();
        regions.try_for_each_init(Vec::new, |keys, (region, words)| {
            keys.clear();
            run.read(region, keys)?;
            keys.iter().for_each(|&key| words[home(key, words.len())] |= bits_of(key));
            Ok(()) as Result<()>
        })?;
        self.runs.push((run, weight.max(1).ilog(MERGED_AT_ONCE)));
        while let Some(first) = self.runs.len().checked_sub(MERGED_AT_ONCE)
            && let rank = self.runs[first].1
            && rank == self.runs[self.runs.len() - 1].1
        {
            let merged = Run::write(scratch, |region| self.merged(first, region, Vec::new()))?;
            self.runs.truncate(first);
            self.runs.push((merged, rank + 1));
        }
        Ok(())
    }

    fn merged(&self, first: usize, region: usize, mut keys: Vec<u64>) -> Result<Vec<u64>> {
        self.runs[first..].iter().try_for_each(|(run, _)| run.read(region, &mut keys))?;
        // The stable sort merges the sorted stretches that it finds.
        keys.sort();
        keys.dedup();
        Ok(keys)
    }

    /// The sorted union of `keys` and the keys of a region.
    pub fn union(&self, region: usize, keys: Vec<u64>) -> Result<Vec<u64>> {
        self.merged(0, region, keys)
    }

    /// Leaves in `probes` only those that the filter cannot rule out.
    pub fn keep_suspects(&self, probes: &mut Vec<Probe>) {
        let words: &[u64] = bytemuck::cast_slice(&self.filter);
        let per_region = words.len() / REGIONS;
        let word = |probe: &Probe| &words[probe.region() * per_region + home(probe.key(), per_region)];
        probes.iter().for_each(|probe| prefetch(word(probe)));
        probes.retain(|probe| !word(probe) & bits_of(probe.key()) == 0);
    }

    /// The candidates of those `probes` that are here, in no order.
    pub fn find(&self, mut probes: Vec<Probe>) -> Result<Vec<u32>> {
        probes.par_sort_unstable_by_key(|probe| (probe.region() as u128) << 64 | u128::from(probe.key()));
        let regions = probes.par_chunk_by(|a, b| a.region() == b.region());
        let found = regions.map_init(Vec::new, |buffer, probes| {
            // An old state is most often a recent one, which leaves few to look for in the large runs.
            let (mut left, mut found) = (probes.to_vec(), Vec::new());
            self.runs.iter().rev().try_for_each(|(run, _)| run.find(&mut left, buffer, &mut found))?;
            Ok(found)
        });
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn finds_exactly_what_was_added_through_merges() {
        let mut random = rand::rngs::SmallRng::seed_from_u64(1);
        let mut key = move || random.random_range(1..400_000u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (mut archive, mut expected) = (Archive::new(1 << 20).unwrap(), BTreeSet::new());
        for round in 0..9 {
            let added: BTreeSet<u64> = (0..if round % 3 == 0 { 30_000 } else { 5 }).map(|_| key()).collect();
            let keys_of = |region| Ok(if region == 7 { added.iter().copied().collect() } else { Vec::new() });
            let scratch = Scratch::default();
            archive.add(Run::write(&scratch, keys_of).unwrap(), 1, &scratch).unwrap();
            expected.extend(added);
            // Few probes read single blocks, and many read everything.
            for count in [20, 5000] {
                let asked: Vec<(u64, u64)> = (0..count).map(|index| (7 + index % 5 / 4, key())).collect();
                let probe = |(&(region, key), index)| Probe::new(u128::from(region) << 64 | u128::from(key), index);
                let mut probes: Vec<Probe> = asked.iter().zip(0..).map(probe).collect();
                archive.keep_suspects(&mut probes);
                let is_in = |&index: &u32| asked[index as usize].0 == 7 && expected.contains(&asked[index as usize].1);
                let found: BTreeSet<u32> = archive.find(probes).unwrap().into_iter().collect();
                assert_eq!(found, (0..count as u32).filter(is_in).collect());
            }
        }
        assert_eq!(archive.runs.len(), 3);
        assert_eq!(archive.union(7, Vec::new()).unwrap(), Vec::from_iter(expected));
    }
}
