//! Behaviours that together take every transition of a graph.
//!
//! Each goes by a shortest path to the deepest transition not yet taken, through untaken ones where there is a choice,
//! and then on through untaken ones for as long as one is near. That is greedy, so there may be more behaviours than
//! need be; but it is linear in the output.

use super::{StateGraph, Transition};

/// How many transitions to look at for the nearest untaken one.
const LOOK_AHEAD: usize = 256;
/// A behaviour takes no further transitions once it has this many, so that a failing test stays readable. One that
/// starts deep may go on for as long again, or the ways there would be most of the output.
const ENOUGH_STEPS: usize = 100;

struct Tour<'a> {
    graph: &'a StateGraph,
    /// Where each state's transitions start, then their number.
    starts: Vec<usize>,
    /// For each state, its first transition that may be untaken.
    cursors: Vec<usize>,
    is_taken: Vec<bool>,
    /// For each state but the initial ones, the last transition of a shortest path to it.
    arrivals: Vec<Option<usize>>,
    /// For each such transition, the next that ends a shortest path to the same state.
    alternatives: Vec<Option<usize>>,
    /// For each state, the last look ahead that came by.
    visits: Vec<usize>,
    looks: usize,
}

impl StateGraph {
    /// Each behaviour is an initial state and the transitions from it. Every initial state is in at least one.
    pub fn tour(&self) -> impl Iterator<Item = (usize, Vec<Transition>)> {
        let starts: Vec<usize> = (0..=self.len())
            .map(|state| self.transitions.partition_point(|step| (step.from as usize) < state))
            .collect();
        let (mut arrivals, mut alternatives) = (vec![None; self.len()], vec![None; self.transitions.len()]);
        let mut depths = vec![0; self.len()];
        for (index, step) in self.transitions.iter().enumerate().filter(|(_, step)| step.to as usize >= self.initial) {
            let (to, depth) = (step.to as usize, depths[step.from as usize] + 1u32);
            if arrivals[to].is_none() || depths[to] == depth {
                (depths[to], alternatives[index]) = (depth, arrivals[to].replace(index));
            }
        }
        let (is_taken, visits) = (vec![false; self.transitions.len()], vec![0; self.len()]);
        let stuck: Vec<usize> = (0..self.initial).filter(|&state| starts[state] == starts[state + 1]).collect();
        let mut tour =
            Tour { graph: self, cursors: starts.clone(), starts, is_taken, arrivals, alternatives, visits, looks: 0 };
        // Deep transitions go first, since the way to them takes shallow ones.
        let behaviours = (0..self.transitions.len()).rev().filter_map(move |index| tour.behaviour_through(index));
        stuck.into_iter().map(|state| (state, Vec::new())).chain(behaviours)
    }
}

impl Tour<'_> {
    fn behaviour_through(&mut self, wanted: usize) -> Option<(usize, Vec<Transition>)> {
        if self.is_taken[wanted] {
            return None;
        }
        let all = &self.graph.transitions;
        let mut path: Vec<usize> =
            std::iter::successors(Some(wanted), |&step| self.arrival(all[step].from as usize)).collect();
        path.reverse();
        path.iter().for_each(|&step| self.is_taken[step] = true);
        let enough = ENOUGH_STEPS.max(2 * path.len());
        while path.len() < enough
            && let Some(more) = self.way_to_untaken(all[path[path.len() - 1]].to as usize)
        {
            more.iter().for_each(|&step| self.is_taken[step] = true);
            path.extend(more);
        }
        Some((all[path[0]].from as usize, path.into_iter().map(|step| all[step]).collect()))
    }

    /// The last transition of a shortest path to `state`: an untaken one, while there is one.
    fn arrival(&mut self, state: usize) -> Option<usize> {
        let mut step = self.arrivals[state]?;
        while self.is_taken[step]
            && let Some(other) = self.alternatives[step]
        {
            step = other;
        }
        Some(*self.arrivals[state].insert(step))
    }

    fn untaken_from(&mut self, state: usize) -> Option<usize> {
        let found = (self.cursors[state]..self.starts[state + 1]).find(|&step| !self.is_taken[step]);
        self.cursors[state] = found.unwrap_or(self.starts[state + 1]);
        found
    }

    /// A short path from `start` that ends in an untaken transition.
    fn way_to_untaken(&mut self, start: usize) -> Option<Vec<usize>> {
        self.looks += 1;
        // Each state reached, with the transition to it and the index of the state before.
        let mut reached: Vec<(usize, Option<(usize, usize)>)> = vec![(start, None)];
        let (mut index, mut budget) = (0, LOOK_AHEAD);
        while let Some(&(state, link)) = reached.get(index) {
            if let Some(untaken) = self.untaken_from(state) {
                let mut way: Vec<usize> =
                    std::iter::successors(link, |link| reached[link.1].1).map(|link| link.0).collect();
                way.reverse();
                way.push(untaken);
                return Some(way);
            }
            for step in (self.starts[state]..self.starts[state + 1]).take(budget) {
                let to = self.graph.transitions[step].to as usize;
                if std::mem::replace(&mut self.visits[to], self.looks) != self.looks {
                    reached.push((to, Some((step, index))));
                }
                budget -= 1;
            }
            index += 1;
        }
        None
    }
}
