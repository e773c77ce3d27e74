//! The set of states that the search has already reached.
//!
//! It holds fingerprints, not states, so two states can collide and hide part of the state space. The final report
//! gives the odds of that. A slot holds 64 bits; 12 more pick one of 4096 regions, and a probe never leaves its region.
//!
//! The regions are grouped into shards. During a wave of the search each shard belongs to one worker, which inserts in
//! the order of generation. So there are no atomics, and which of two equal states counts as new is never a race.

use memmap2::MmapMut;

use super::fingerprint::{Fingerprint, KEPT_BITS};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};

const REGIONS: usize = 1 << (KEPT_BITS - 64);
const LINE: usize = 8;
/// How many probes ahead to ask memory for a line.
const LOOKAHEAD: usize = 16;
const HUGE_PAGE: usize = 2 << 20;

/// A cache line of slots, filled from the left. Zero is a free slot.
type Line = [u64; LINE];

/// The kept bits of a fingerprint, and which candidate it belongs to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probe {
    key: u64,
    region: u32,
    pub candidate: u32,
}

impl Probe {
    #[inline(always)]
    pub fn new(fingerprint: Fingerprint, candidate: u32) -> Probe {
        Probe { key: (fingerprint as u64).max(1), region: (fingerprint >> 64) as u32 % REGIONS as u32, candidate }
    }

    /// `shards` is a power of two.
    #[inline(always)]
    pub fn shard(self, shards: usize) -> usize {
        self.region as usize & (shards - 1)
    }
}

pub struct Shard {
    memory: Option<MmapMut>,
    /// The low bits of a region's number that name the shard.
    shard_bits: u32,
    lines_per_region: usize,
    len: usize,
}

/// Enough shards to keep the workers busy, and to make growing one a small step in memory.
pub fn shards(workers: usize) -> Vec<Shard> {
    let count = (2 * workers).next_power_of_two().clamp(8, 256);
    (0..count).map(|_| Shard { memory: None, shard_bits: count.ilog2(), lines_per_region: 0, len: 0 }).collect()
}

#[inline(always)]
fn prefetch(line: &Line) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that the program can see, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.as_ptr().cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(line[0]);
}

/// Rises with the key, so that a growing table is read and written nearly in order.
#[inline(always)]
fn home(key: u64, lines: usize) -> usize {
    ((u128::from(key) * lines as u128) >> 64) as usize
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

    pub fn bytes(&self) -> usize {
        (REGIONS >> self.shard_bits) * self.lines_per_region * size_of::<Line>()
    }

    /// Inserts in order, and leaves in `probes` only those that were new.
    pub fn keep_new(&mut self, probes: &mut Vec<Probe>) -> Result<()> {
        let (mut done, mut kept) = (0, 0);
        while done < probes.len() {
            let (lines_per_region, shard_bits) = (self.lines_per_region, self.shard_bits);
            let room = (self.bytes() / size_of::<u64>() / 8 * 7).saturating_sub(self.len);
            let (lines, kept_before) = (self.lines(), kept);
            let first_line = |probe: Probe| (probe.region >> shard_bits) as usize * lines_per_region;
            let line_of = |probe: Probe| first_line(probe) + home(probe.key, lines_per_region);
            if room > 0 {
                probes[done..].iter().take(LOOKAHEAD).for_each(|&probe| prefetch(&lines[line_of(probe)]));
            }
            while done < probes.len() && kept - kept_before < room {
                if let Some(&ahead) = probes.get(done + LOOKAHEAD) {
                    prefetch(&lines[line_of(ahead)]);
                }
                let probe = probes[done];
                let Some(is_new) = insert(&mut lines[first_line(probe)..][..lines_per_region], probe.key) else {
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
        let old_lines = self.lines_per_region;
        self.lines_per_region = if self.bytes() < HUGE_PAGE / 2 { (4 * old_lines).max(1) } else { 2 * old_lines };
        let mut memory = MmapMut::map_anon(self.bytes()).map_err(|error| {
            Diagnostic::new(ErrorKind::Incomplete, format!("out of memory for the seen-set: {error}"))
        })?;
        #[cfg(target_os = "linux")]
        if self.bytes() >= HUGE_PAGE {
            // Only a hint: small pages work too.
            memory.advise(memmap2::Advice::HugePage).ok();
        }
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
        let mut shard = shards(1).remove(0);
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
