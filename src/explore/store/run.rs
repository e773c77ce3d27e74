//! A run: a scratch file of fingerprints, sorted within each region, that never changes once written.
//!
//! Memory holds the first key of each block. A batch of sorted keys is looked up by reading the blocks that they fall
//! in, with near ones in one read. So a few keys cost a read each, and many cost one pass through the file.

use rayon::prelude::*;

use super::probe::{Probe, REGIONS};
use super::{Scratch, ScratchFile};
use crate::diagnostic::Result;

const LEAST_BLOCK_KEYS: usize = 256;
/// Reading over a gap of this many keys is cheaper than starting another read.
const GAP_KEYS: usize = 256;
/// A read stays within the processor's cache.
const READ_KEYS: usize = 16 << 10;

pub struct Run {
    pub file: ScratchFile,
    /// By region.
    pub extents: Vec<Extent>,
}

/// The keys of one region.
#[derive(Default)]
pub struct Extent {
    offset: u64,
    len: usize,
    fences: Vec<u64>,
}

impl Extent {
    /// Grows with the region, so that the fences grow only with its square root.
    fn block_keys(len: usize) -> usize {
        LEAST_BLOCK_KEYS.max(2 * len.isqrt())
    }

    pub fn write(file: &ScratchFile, sorted: &[u64]) -> Result<Extent> {
        let fences = sorted.iter().copied().step_by(Extent::block_keys(sorted.len())).collect();
        Ok(Extent { offset: file.append(bytemuck::cast_slice(sorted))?, len: sorted.len(), fences })
    }
}

impl Run {
    /// `keys_of` gives the keys of each region, sorted.
    pub fn write(scratch: &Scratch, keys_of: impl Fn(usize) -> Result<Vec<u64>> + Sync) -> Result<Run> {
        let file = scratch.file()?;
        let extents = (0..REGIONS).into_par_iter().map(|region| Extent::write(&file, &keys_of(region)?));
        Ok(Run { extents: extents.collect::<Result<_>>()?, file })
    }

    /// Appends the keys of a region.
    pub fn read(&self, region: usize, keys: &mut Vec<u64>) -> Result<()> {
        let (extent, start) = (&self.extents[region], keys.len());
        keys.resize(start + extent.len, 0);
        self.file.read(extent.offset, bytemuck::cast_slice_mut(&mut keys[start..]))
    }

    /// Moves to `found` the candidates of those `probes` that are here. They are of one region, and sorted.
    pub fn find(&self, probes: &mut Vec<Probe>, buffer: &mut Vec<u64>, found: &mut Vec<u32>) -> Result<()> {
        let Some(first) = probes.first() else { return Ok(()) };
        let Extent { offset, len, ref fences } = self.extents[first.region()];
        let block_keys = Extent::block_keys(len);
        // Each probe with the place where its block starts.
        let mut passed = 0;
        let placed = probes.iter().filter_map(|&probe| {
            while fences.get(passed).is_some_and(|&fence| fence <= probe.key()) {
                passed += 1;
            }
            Some((passed.checked_sub(1)? * block_keys, probe))
        });
        let placed: Vec<(usize, Probe)> = placed.collect();
        // Those before the first key stay, and the others come back if they are not found.
        probes.truncate(probes.len() - placed.len());
        let mut rest = &placed[..];
        while let Some(&(start, _)) = rest.first() {
            let is_near =
                |pair: &[(usize, _)]| pair[1].0 <= pair[0].0 + block_keys + GAP_KEYS && pair[1].0 < start + READ_KEYS;
            let (batch, later) = rest.split_at(1 + rest.windows(2).take_while(|pair| is_near(pair)).count());
            let end = len.min(batch[batch.len() - 1].0 + block_keys);
            if buffer.len() < end - start {
                buffer.resize(end - start, 0);
            }
            self.file.read(offset + 8 * start as u64, bytemuck::cast_slice_mut(&mut buffer[..end - start]))?;
            for &(block, probe) in batch {
                if buffer[block - start..end.min(block + block_keys) - start].binary_search(&probe.key()).is_ok() {
                    found.push(probe.candidate);
                } else {
                    probes.push(probe);
                }
            }
            rest = later;
        }
        Ok(())
    }
}
