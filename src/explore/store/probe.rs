//! The part of a fingerprint that is kept, in the form in which tables, files and peers take it.

use crate::explore::fingerprint::{Fingerprint, KEPT_BITS};

pub const REGIONS: usize = 1 << (KEPT_BITS - 64);

/// The kept bits of a fingerprint, and which candidate it belongs to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probe {
    key: u64,
    region: u32,
    pub candidate: u32,
}

impl Probe {
    pub const BYTES: usize = 10;

    #[inline(always)]
    pub fn new(fingerprint: Fingerprint, candidate: u32) -> Probe {
        Probe { key: (fingerprint as u64).max(1), region: (fingerprint >> 64) as u32 % REGIONS as u32, candidate }
    }

    /// The kept bits, as a little-endian number.
    #[inline(always)]
    pub fn to_bytes(self) -> [u8; Probe::BYTES] {
        let mut bytes = [0; Probe::BYTES];
        bytes[..8].copy_from_slice(&self.key.to_le_bytes());
        bytes[8..].copy_from_slice(&(self.region as u16).to_le_bytes());
        bytes
    }

    #[inline(always)]
    pub fn from_bytes([key @ .., low, high]: [u8; Probe::BYTES], candidate: u32) -> Probe {
        let region = u32::from(u16::from_le_bytes([low, high])) % REGIONS as u32;
        Probe { key: u64::from_le_bytes(key).max(1), region, candidate }
    }

    pub fn with_candidate(self, candidate: u32) -> Probe {
        Probe { candidate, ..self }
    }

    /// Which of so many equal parts it falls in. That says nothing of its region or its place in a table.
    #[inline(always)]
    pub fn part(self, parts: usize) -> usize {
        ((u64::from(self.key as u32) * parts as u64) >> 32) as usize
    }

    /// Never zero.
    #[inline(always)]
    pub fn key(self) -> u64 {
        self.key
    }

    #[inline(always)]
    pub fn region(self) -> usize {
        self.region as usize
    }

    /// `shards` is a power of two.
    #[inline(always)]
    pub fn shard(self, shards: usize) -> usize {
        self.region as usize & (shards - 1)
    }
}
