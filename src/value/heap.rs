//! The heap of interned values. All of the `unsafe` code for values is here.
//!
//! An object is a header and its items, in a chunk that is never freed or moved; a handle holds its place. Objects
//! do not change once their handle is out. A thread learns a handle through a lock or a join, which orders the
//! writing of the object before any reading, so reads need no synchronisation of their own.
//!
//! Interning looks in a small cache of the thread's own first, and only then locks one of many shards.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crossbeam::utils::CachePadded;
use hashbrown::{HashMap, HashTable};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::{Value, tag};

const UNIT: usize = 16;
const CHUNK_BITS: u32 = 17;
const CHUNK_UNITS: usize = 1 << CHUNK_BITS;
const CHUNK_COUNT: usize = 1 << (29 - CHUNK_BITS);
const SHARDS: usize = 256;
const RECENT: usize = 1 << 14;
/// The rank of strings that were built during a run.
pub(super) const COMPUTED: u32 = u32::MAX;

#[repr(C, packed(4))]
pub(super) struct Header {
    pub digest: u128,
    /// Items, or bytes of a symbol.
    len: u32,
    /// A function's domain, a lazy value's form, or a symbol's rank.
    pub extra: u32,
    pub has_model_values: bool,
}

static CHUNKS: [AtomicPtr<u8>; CHUNK_COUNT] = [const { AtomicPtr::new(std::ptr::null_mut()) }; CHUNK_COUNT];
/// Chunk 0 stays empty: its places are the Booleans.
static NEXT_CHUNK: AtomicUsize = AtomicUsize::new(1);
static NEXT_RANK: AtomicU32 = AtomicU32::new(0);
pub(super) static HAS_TYPED_MODEL_VALUES: AtomicBool = AtomicBool::new(false);

/// Each entry keeps its hash, so that growing the table reads no object.
type Shard = CachePadded<Mutex<HashTable<(Value, u32)>>>;
static OBJECTS: [Shard; SHARDS] = [const { CachePadded::new(Mutex::new(HashTable::new())) }; SHARDS];
static SYMBOLS: LazyLock<Mutex<HashMap<&'static str, u32>>> = LazyLock::new(Mutex::default);
const HASHER: ahash::RandomState = ahash::RandomState::with_seeds(1, 2, 3, 4);

thread_local! {
    /// The next free place of this thread's chunk, and its end.
    static FREE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static RECENTLY_USED: [Cell<(Value, u32)>; RECENT] = const { [const { Cell::new((Value(0), 0)) }; RECENT] };
}

/// The size of the heap of values, which cannot pass 8 GiB.
pub fn bytes_in_use() -> usize {
    (NEXT_CHUNK.load(Relaxed) - 1) * CHUNK_UNITS * UNIT
}

/// Is it time to end the process, before the heap runs out?
pub fn is_nearly_full() -> bool {
    NEXT_CHUNK.load(Relaxed) > CHUNK_COUNT - CHUNK_COUNT / 16
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

#[inline(always)]
fn address(place: usize) -> *mut u8 {
    CHUNKS[(place >> CHUNK_BITS) % CHUNK_COUNT].load(Relaxed).wrapping_add(place % CHUNK_UNITS * UNIT)
}

#[inline(always)]
pub(super) fn header(value: Value) -> &'static Header {
    // SAFETY: callers have checked the tag, and only `allocate` makes handles with such tags.
    unsafe { &*address(value.0 as usize >> 3).cast::<Header>() }
}

#[inline(always)]
fn payload<T>(value: Value) -> &'static [T] {
    let start = address(value.0 as usize >> 3).wrapping_add(size_of::<Header>());
    // SAFETY: `allocate` wrote `len` items after the header: bytes for a symbol, values for anything else.
    unsafe { std::slice::from_raw_parts(start.cast(), header(value).len as usize) }
}

#[inline(always)]
pub(super) fn items(value: Value) -> &'static [Value] {
    payload(value)
}

pub(super) fn text(symbol: Value) -> &'static str {
    // SAFETY: `symbol` copied these bytes from a `str`.
    unsafe { std::str::from_utf8_unchecked(payload(symbol)) }
}

/// Takes whole chunks, contiguous in memory and in places, and returns the first place.
#[cold]
fn take_chunks(count: usize) -> usize {
    let first = NEXT_CHUNK.fetch_add(count, Relaxed);
    // Searches stop well before this: see `bytes_in_use`.
    assert!(first + count <= CHUNK_COUNT, "the heap of values is full");
    let memory: &'static mut [u128] = vec![0u128; count * CHUNK_UNITS].leak();
    let start = memory.as_mut_ptr();
    for index in 0..count {
        CHUNKS[first + index].store(start.wrapping_add(index * CHUNK_UNITS).cast(), Relaxed);
    }
    first << CHUNK_BITS
}

fn allocate(header: Header, payload: &[u8]) -> u32 {
    let units = (size_of::<Header>() + payload.len()).div_ceil(UNIT);
    let (mut place, mut end) = FREE.get();
    if place + units > end {
        let count = units.div_ceil(CHUNK_UNITS);
        place = take_chunks(count);
        end = place + count * CHUNK_UNITS;
    }
    FREE.set((place + units, end));
    let start = address(place);
    // SAFETY: the `units` at `place` are aligned, belong to this thread, and have no handle yet.
    unsafe {
        start.cast::<Header>().write(header);
        start.add(size_of::<Header>()).copy_from_nonoverlapping(payload.as_ptr(), payload.len());
    }
    (place as u32) << 3
}

pub(super) fn symbol(text: &str, tag: u32, ranked: bool) -> Value {
    if tag == tag::MODEL && model_type(text).is_some() {
        HAS_TYPED_MODEL_VALUES.store(true, Relaxed);
    }
    let mut symbols = lock(&SYMBOLS);
    if let Some(place) = symbols.get(text) {
        return Value(place | tag);
    }
    let extra = if ranked { NEXT_RANK.fetch_add(1, Relaxed) } else { COMPUTED };
    let digest = xxh3_128_with_seed(text.as_bytes(), u64::from(tag::STR));
    let place = allocate(Header { digest, len: text.len() as u32, extra, has_model_values: false }, text.as_bytes());
    symbols.insert(self::text(Value(place | tag)), place);
    Value(place | tag)
}

#[cold]
pub(super) fn big_int(value: i64) -> Value {
    intern(tag::BIG_INT, 0, &bytemuck::cast::<i64, [u32; 2]>(value).map(Value))
}

/// The one value with this tag, `extra` and items.
#[inline]
pub(super) fn intern(tag: u32, extra: u32, items: &[Value]) -> Value {
    let hash = HASHER.hash_one((u64::from(extra) << 3 | u64::from(tag), bytemuck::cast_slice::<Value, u8>(items)));
    let check = (hash >> 32) as u32;
    let is_it = |&(value, other): &(Value, u32)| {
        other == check && value.tag() == tag && header(value).extra == extra && same(self::items(value), items)
    };
    RECENTLY_USED.with(|recent| {
        let slot = &recent[hash as usize % RECENT];
        if !is_it(&slot.get()) {
            let spread = |check: u32| u64::from(check) << 32 | u64::from(check);
            let mut shard = lock(&OBJECTS[(hash >> 16) as usize % SHARDS]);
            let entry = shard.entry(spread(check), is_it, |entry| spread(entry.1));
            slot.set(*entry.or_insert_with(|| (create(tag, extra, items), check)).get());
        }
        slot.get().0
    })
}

/// Slices are short, and a call to `memcmp` costs more than the loop.
#[inline(always)]
fn same(left: &[Value], right: &[Value]) -> bool {
    left.len() == right.len() && left.iter().zip(right).fold(0, |bits, (a, b)| bits | (a.0 ^ b.0)) == 0
}

#[inline(never)]
fn create(tag: u32, extra: u32, items: &[Value]) -> Value {
    let bytes = bytemuck::cast_slice(items);
    let (digest, has_model_values) = if tag == tag::BIG_INT {
        (xxh3_128(&bytemuck::pod_read_unaligned::<i64>(bytes).to_le_bytes()), false)
    } else {
        let head = if tag == tag::FUNCTION { Value(extra) } else { Value::int(extra.into()) };
        let parts = || std::iter::once(&head).chain(items);
        let digests: smallvec::SmallVec<[u128; 32]> = parts().map(|part| part.digest().to_le()).collect();
        (xxh3_128_with_seed(bytemuck::cast_slice(&digests), tag.into()), parts().any(|part| part.has_model_values()))
    };
    Value(allocate(Header { digest, len: items.len() as u32, extra, has_model_values }, bytes) | tag)
}

/// A model value named like `A_x` has type `A`.
pub(super) fn model_type(name: &str) -> Option<u8> {
    if let [letter, b'_', _, ..] = name.as_bytes() { Some(*letter) } else { None }
}
