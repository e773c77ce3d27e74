//! Picks the states that random walks go on from, favouring unusual ones.
//!
//! A value's *outline* forgets which model value is which, and how large its numbers are beyond their distances. For a
//! pair of variables, the states with the same two outlines share a cell. A walk starts in a cell that has seldom been
//! met, so it builds on rare situations instead of repeating common ones with larger counters.

use ahash::AHashMap;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::value::{Value, View, deeper};

const MAX_PAIRS: usize = 128;
/// Distances between numbers, and sizes of sets, are told apart up to here.
const FAR: i64 = 3;
/// The cells that compete for one start.
const TOURNAMENT: usize = 3;

struct Cell {
    state: usize,
    met: u32,
}

#[derive(Default)]
struct Pair {
    variables: (usize, usize),
    places: AHashMap<(u64, u64), usize>,
    cells: Vec<Cell>,
}

#[derive(Default)]
pub struct Novelty {
    pairs: Vec<Pair>,
    outlines: AHashMap<Value, u64>,
}

fn mix(kind: u64, content: u64) -> u64 {
    xxh3_64_with_seed(&content.to_le_bytes(), kind)
}

/// Numbers count from `least`.
fn outline(value: Value, least: i64) -> u64 {
    let each = |values: &[Value]| {
        let least = values
            .iter()
            .filter_map(|value| if let View::Int(number) = value.view() { Some(number) } else { None })
            .min();
        values.iter().map(|&value| outline(value, least.unwrap_or(0))).collect_vec()
    };
    let in_order = |kind, parts: Vec<u64>| parts.into_iter().fold(kind, mix);
    deeper(|| match value.view() {
        View::Int(number) => mix(1, number.saturating_sub(least).clamp(-FAR, FAR) as u64),
        View::Model(name) if name.ends_with(|last: char| last.is_ascii_digit()) => 2,
        View::Set(items) => {
            in_order(items.len().min(2 * FAR as usize) as u64, each(items).into_iter().sorted().dedup().collect())
        }
        View::Seq(items) => in_order(7, each(items)),
        View::Function { keys, values } if keys[0].is_model() || keys[0].is_container() => {
            // Which entries are equal, and which mention their own key, survives any renaming.
            let entry = |((key, value), outline): ((&Value, &Value), u64)| {
                let is_own = key == value || value.listed().is_some_and(|items| items.contains(key));
                mix(outline, 2 * values.iter().filter(|other| *other == value).count() as u64 + u64::from(is_own))
            };
            in_order(8, keys.iter().zip(values).zip(each(values)).map(entry).sorted().collect())
        }
        View::Function { values, .. } => in_order(9, each(values)),
        _ => value.digest() as u64,
    })
}

impl Novelty {
    /// Notes the state with this number.
    pub fn meet(&mut self, number: usize, state: &[Value], random: &mut Xoshiro256PlusPlus) {
        if self.pairs.is_empty() {
            let all = (0..state.len()).flat_map(|a| (a..state.len()).map(move |b| (a, b))).collect_vec();
            self.pairs =
                all.sample(random, MAX_PAIRS).map(|&variables| Pair { variables, ..Pair::default() }).collect();
        }
        let outlines = self.outlines(state);
        for pair in &mut self.pairs {
            let place =
                *pair.places.entry((outlines[pair.variables.0], outlines[pair.variables.1])).or_insert_with(|| {
                    pair.cells.push(Cell { state: number, met: 0 });
                    pair.cells.len() - 1
                });
            pair.cells[place].met += 1;
        }
    }

    fn outlines(&mut self, state: &[Value]) -> Vec<u64> {
        state.iter().map(|&value| *self.outlines.entry(value).or_insert_with(|| outline(value, 0))).collect()
    }

    /// The cells that `state` would open.
    pub fn of(&mut self, state: &[Value]) -> usize {
        let outlines = self.outlines(state);
        self.pairs
            .iter()
            .filter(|pair| !pair.places.contains_key(&(outlines[pair.variables.0], outlines[pair.variables.1])))
            .count()
    }

    pub fn pick(&mut self, random: &mut Xoshiro256PlusPlus) -> Option<usize> {
        let pair = random.random_range(0..self.pairs.len().max(1));
        let cells = &mut self.pairs.get_mut(pair)?.cells;
        let place =
            (0..TOURNAMENT).map(|_| random.random_range(0..cells.len())).min_by_key(|&place| cells[place].met)?;
        cells[place].met += 1;
        Some(cells[place].state)
    }
}
