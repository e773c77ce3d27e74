//! Fingerprints of states that are held as values, under the model's `VIEW` and `SYMMETRY`.
//!
//! A state's identity is the least fingerprint among its images under the symmetry group, one image to a *lane*. The
//! lanes of a variable's value are cached, and otherwise got from the value that it had before, by what differs.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::diagnostic::Result;
use crate::eval::{Evaluator, Prepared};
use crate::explore::fingerprint::{Fingerprint, Place};
use crate::explore::symmetry::{Refiner, Symmetry};
use crate::library::Op;
use crate::model::Model;
use crate::model::ir::{Env, Expr, ExprId};
use crate::value::{Value, Values, View, deeper};

/// Fingerprints that the cache of one worker holds, at first and at most.
const CACHE_SIZES: [usize; 2] = [1 << 10, 1 << 16];
const MAX_IMAGES: usize = 1 << 22;

type Places = SmallVec<[Place; 6]>;

pub struct Identifier {
    /// The parts of the view, which then stand in for the variables.
    view: Option<Vec<Prepared>>,
    method: Method,
}

enum Method {
    Lanes(Lanes),
    Refinement(Refiner),
}

/// The components of the `VIEW` if it is written as a tuple, or else the whole of it.
pub fn view_parts(model: &Model) -> Option<Vec<ExprId>> {
    model.view.as_ref().map(|view| match model.ir.expr(model.ir.unwrapped(view.expr)) {
        Expr::Op(Op::Tuple, parts) => parts.clone(),
        _ => vec![view.expr],
    })
}

impl Identifier {
    pub fn new(model: &Model, symmetry: &Arc<Symmetry>, evaluator: &mut Evaluator) -> Identifier {
        let view = view_parts(model)
            .map(|parts| parts.into_iter().map(|part| evaluator.prepare(part, &Env::new())).collect::<Vec<_>>());
        let width = view.as_ref().map_or(model.ir.variables.len(), Vec::len);
        let method = match symmetry.permutations() {
            Some(permutations) => Method::Lanes(Lanes::new(symmetry.clone(), permutations.len(), width)),
            None => Method::Refinement(Refiner::new(symmetry)),
        };
        Identifier { view, method }
    }

    /// Makes it cheap to identify states that are near this one.
    #[inline]
    pub fn focus(&mut self, evaluator: &mut Evaluator, state: &[Value]) -> Result<()> {
        self.seen_through_view(evaluator, state, |method, parts| {
            if let Method::Lanes(lanes) = method {
                lanes.focus(parts);
            }
        })
    }

    #[inline]
    pub fn identify(&mut self, evaluator: &mut Evaluator, state: &[Value]) -> Result<Fingerprint> {
        self.seen_through_view(evaluator, state, |method, parts| match method {
            Method::Lanes(lanes) => lanes.identify(parts),
            Method::Refinement(refiner) => refiner.identify(parts),
        })
    }

    #[inline(always)]
    fn seen_through_view<T>(
        &mut self,
        evaluator: &mut Evaluator,
        state: &[Value],
        then: impl FnOnce(&mut Method, &[Value]) -> T,
    ) -> Result<T> {
        let Some(view) = &self.view else { return Ok(then(&mut self.method, state)) };
        let parts = view.iter().map(|&part| evaluator.run(part, state, &[])?.settled()).collect::<Result<Values>>()?;
        Ok(then(&mut self.method, &parts))
    }
}

struct Lanes {
    count: usize,
    facts: Facts,
    focus: Vec<Value>,
    /// The lanes of each variable of the focus, then of all of them together.
    focus_lanes: Vec<Fingerprint>,
    /// Direct-mapped, by variable and value.
    cache_keys: Vec<u64>,
    cache_lanes: Vec<Fingerprint>,
    misses: usize,
    scratch: Vec<Fingerprint>,
}

impl Lanes {
    fn new(symmetry: Arc<Symmetry>, count: usize, width: usize) -> Lanes {
        let mut lanes = Lanes {
            count,
            facts: Facts { symmetry, count, images: Vec::new(), image_starts: HashMap::new() },
            focus: vec![Value::UNSET; width],
            focus_lanes: vec![0; (width + 1) * count],
            cache_keys: Vec::new(),
            cache_lanes: Vec::new(),
            misses: 0,
            scratch: vec![0; count],
        };
        lanes.resize_cache(CACHE_SIZES[0].div_ceil(count).next_power_of_two());
        lanes
    }

    fn resize_cache(&mut self, entries: usize) {
        (self.cache_keys, self.cache_lanes, self.misses) = (vec![u64::MAX; entries], vec![0; entries * self.count], 0);
    }

    /// Where the cache holds the lanes of a variable with this value.
    #[inline(always)]
    fn cached(&mut self, variable: usize, value: Value) -> usize {
        let key = (variable as u64) << 32 | u64::from(value.handle());
        let entry = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & (self.cache_keys.len() - 1);
        if self.cache_keys[entry] == key { entry * self.count } else { self.compute(variable, value, key, entry) }
    }

    #[inline(never)]
    fn compute(&mut self, variable: usize, value: Value, key: u64, entry: usize) -> usize {
        self.misses += 1;
        let entries = self.cache_keys.len();
        if self.misses > 2 * entries && self.cache_lanes.len() < CACHE_SIZES[1] * self.count.min(8) {
            self.resize_cache(4 * entries);
            return self.cached(variable, value);
        }
        let lanes = &mut self.cache_lanes[entry * self.count..][..self.count];
        lanes.copy_from_slice(&self.focus_lanes[variable * self.count..][..self.count]);
        self.facts.toggle_difference(
            &smallvec::smallvec![Place::variable(variable); self.count],
            self.focus[variable],
            value,
            lanes,
        );
        self.cache_keys[entry] = key;
        entry * self.count
    }

    fn focus(&mut self, state: &[Value]) {
        for (variable, &value) in state.iter().enumerate() {
            if value != self.focus[variable] {
                let start = self.cached(variable, value);
                let (each, all) = self.focus_lanes.split_at_mut(state.len() * self.count);
                for ((old, total), new) in
                    each[variable * self.count..].iter_mut().zip(all).zip(&self.cache_lanes[start..])
                {
                    *total ^= *old ^ new;
                    *old = *new;
                }
                self.focus[variable] = value;
            }
        }
    }

    #[inline]
    fn identify(&mut self, state: &[Value]) -> Fingerprint {
        if self.count > 1 {
            return self.least_lane(state);
        }
        let mut fingerprint = self.focus_lanes[state.len()];
        for (variable, &value) in state.iter().enumerate() {
            if value != self.focus[variable] {
                let start = self.cached(variable, value);
                fingerprint ^= self.focus_lanes[variable] ^ self.cache_lanes[start];
            }
        }
        fingerprint
    }

    fn least_lane(&mut self, state: &[Value]) -> Fingerprint {
        self.scratch.copy_from_slice(&self.focus_lanes[state.len() * self.count..]);
        for (variable, &value) in state.iter().enumerate() {
            if value != self.focus[variable] {
                let start = self.cached(variable, value);
                let changes = self.focus_lanes[variable * self.count..].iter().zip(&self.cache_lanes[start..]);
                self.scratch.iter_mut().zip(changes).for_each(|(lane, (old, new))| *lane ^= old ^ new);
            }
        }
        self.scratch.iter().copied().min().unwrap_or_default()
    }
}

/// Walks values for their facts.
struct Facts {
    symmetry: Arc<Symmetry>,
    count: usize,
    /// The images of keys, scalars and members, lane by lane.
    images: Vec<Value>,
    image_starts: HashMap<Value, usize>,
}

impl Facts {
    #[inline]
    fn each_image(&mut self, value: Value, mut visit: impl FnMut(usize, Value)) {
        if self.count == 1 || !value.has_model_values() {
            return (0..self.count).for_each(|lane| visit(lane, value));
        }
        if self.images.len() > MAX_IMAGES {
            self.images.clear();
            self.image_starts.clear();
        }
        let start = *self.image_starts.entry(value).or_insert_with(|| {
            let permutations = self.symmetry.permutations().unwrap_or_default();
            self.images.extend(permutations.iter().map(|permutation| permutation.image(value)));
            self.images.len() - self.count
        });
        self.images[start..start + self.count].iter().enumerate().for_each(|(lane, &image)| visit(lane, image));
    }

    fn children(&mut self, places: &[Place], key: Value) -> Places {
        let mut children = Places::new();
        self.each_image(key, |lane, image| children.push(places[lane].child(image)));
        children
    }

    fn toggle_member(&mut self, places: &[Place], member: Value, lanes: &mut [Fingerprint]) {
        self.each_image(member, |lane, image| lanes[lane] ^= places[lane].member(image));
    }

    /// Toggles the facts that hold of exactly one of two values. `UNSET` has no facts.
    fn toggle_difference(&mut self, places: &Places, old: Value, new: Value, lanes: &mut [Fingerprint]) {
        if let (Some(mut old), Some(mut new)) = (old.listed(), new.listed()) {
            while let (Some(&a), Some(&b)) = (old.first(), new.first()) {
                let order = if a == b { std::cmp::Ordering::Equal } else { a.cmp(&b) };
                if order.is_ne() {
                    self.toggle_member(places, if order.is_lt() { a } else { b }, lanes);
                }
                (old, new) = (&old[usize::from(order.is_le())..], &new[usize::from(order.is_ge())..]);
            }
            old.iter().chain(new).for_each(|&member| self.toggle_member(places, member, lanes));
        } else if let (Some(old_values), Some(new_values)) = (old.listed_values(), new.listed_values()) {
            // Entries are paired by position. Where the keys differ there, each goes by itself.
            let same_keys = old.has_domain_of(new);
            for index in 0..old_values.len().max(new_values.len()) {
                let [before, after] =
                    [old_values, new_values].map(|values| values.get(index).copied().unwrap_or(Value::UNSET));
                let paired = same_keys
                    || (before != Value::UNSET && after != Value::UNSET && old.key_at(index) == new.key_at(index));
                if paired {
                    self.toggle_entry(places, old, index, [before, after], lanes);
                } else {
                    self.toggle_entry(places, old, index, [before, Value::UNSET], lanes);
                    self.toggle_entry(places, new, index, [Value::UNSET, after], lanes);
                }
            }
        } else {
            self.toggle_all(places, old, lanes);
            self.toggle_all(places, new, lanes);
        }
    }

    #[inline]
    fn toggle_entry(
        &mut self,
        places: &Places,
        function: Value,
        index: usize,
        [old, new]: [Value; 2],
        lanes: &mut [Fingerprint],
    ) {
        if old != new {
            let children = self.children(places, function.key_at(index));
            if old.is_function() || new.is_function() {
                deeper(|| self.toggle_difference(&children, old, new, lanes));
            } else {
                self.toggle_difference(&children, old, new, lanes);
            }
        }
    }

    fn toggle_all(&mut self, places: &Places, value: Value, lanes: &mut [Fingerprint]) {
        if value == Value::UNSET {
            return;
        }
        if !value.is_container() {
            return self.each_image(value, |lane, image| lanes[lane] ^= places[lane].scalar(image));
        }
        let (marker, empty): (fn(Place) -> Fingerprint, _) = match value.view() {
            View::Set(_) => (Place::set, Value::empty_set()),
            _ => (Place::function, Value::seq(&[])),
        };
        lanes.iter_mut().zip(places).for_each(|(lane, &place)| *lane ^= marker(place));
        self.toggle_difference(places, empty, value, lanes);
    }
}
