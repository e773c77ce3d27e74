//! A state's fingerprint: the XOR of one key for each *fact* about it.
//!
//! A fact is a place, which is a variable and a path of keys down through functions, and what stands there: a scalar,
//! "a function", "a set", or one whole member of that set. Facts depend on the value alone, so every engine and
//! layout agrees on them, and a successor costs one XOR for each fact that changed.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::value::Value;

/// The seen-set keeps the low [`KEPT_BITS`]. The high bits pick the least image under symmetry, which skews them.
pub type Fingerprint = u128;

pub const KEPT_BITS: u32 = 76;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(u128);

impl Place {
    pub fn variable(index: usize) -> Place {
        Place(Place(0).key(0, index as u128))
    }

    /// Where the function that stands here holds the value of `key`.
    #[inline]
    pub fn child(self, key: Value) -> Place {
        Place(self.key(1, key.digest()))
    }

    /// This is here, and it is no listed set or function.
    #[inline]
    pub fn scalar(self, value: Value) -> Fingerprint {
        self.key(2, value.digest())
    }

    /// A function is here.
    pub fn function(self) -> Fingerprint {
        self.key(3, 0)
    }

    /// A set is here.
    pub fn set(self) -> Fingerprint {
        self.key(4, 0)
    }

    /// The set that is here has this member.
    #[inline]
    pub fn member(self, element: Value) -> Fingerprint {
        self.key(5, element.digest())
    }

    #[inline]
    fn key(self, kind: u64, digest: u128) -> u128 {
        xxh3_128_with_seed(bytemuck::bytes_of(&[self.0.to_le(), digest.to_le()]), kind)
    }
}

/// The chance that two of `states` distinct states share the bits that are kept.
pub fn collision_odds(states: u64) -> f64 {
    states as f64 * states.saturating_sub(1) as f64 / 2f64.powi(KEPT_BITS as i32 + 1)
}
