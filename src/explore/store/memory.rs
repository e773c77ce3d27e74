//! The memory of a large table that is read at random: the seen-set, and the filter of its archive.

use memmap2::MmapMut;

use crate::diagnostic::{Diagnostic, ErrorKind, Result};

pub const HUGE_PAGE: usize = 2 << 20;

/// Zeroed memory that goes straight back to the system when it is dropped.
pub fn allocate(bytes: usize) -> Result<MmapMut> {
    let memory = MmapMut::map_anon(bytes)
        .map_err(|error| Diagnostic::new(ErrorKind::Incomplete, format!("out of memory for the seen-set: {error}")))?;
    #[cfg(target_os = "linux")]
    if bytes >= HUGE_PAGE {
        // Only a hint: small pages work too.
        memory.advise(memmap2::Advice::HugePage).ok();
    }
    Ok(memory)
}

#[inline(always)]
pub fn prefetch(word: &u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that the program can see, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(word).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(*word);
}

/// Rises with the key, so that a growing table is read and written nearly in order.
#[inline(always)]
pub fn home(key: u64, lines: usize) -> usize {
    ((u128::from(key) * lines as u128) >> 64) as usize
}
