//! Gives new states their numbers, links and places in the frontier: at once after a wave, or later, by settling.
//!
//! Both ways go in the order of generation and stop at the first problem, so they end with the same counts.

use itertools::Itertools;

use super::{Halt, Search};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::explore::cluster::Census;
use crate::explore::engine::RowSlice;
use crate::explore::store::links::Link;
use crate::explore::wave::Piece;
use crate::explore::wave::pending::{Arrival, Pending};

impl Search<'_> {
    #[inline(always)]
    fn link(&mut self, state: u64, Arrival { parent, mark, action }: Arrival) {
        self.stores.links.push(Link { state, parent: if self.level == 0 { 0 } else { parent + 1 }, mark });
        if let Some(count) = self.distinct_by_action.get_mut(action as usize) {
            *count += 1;
        }
    }

    fn enqueue(&mut self, rows: RowSlice) {
        let format = self.format();
        if let Some(states) = &mut self.stores.states {
            self.workers[0].engine().0.unpack(rows, states);
        }
        self.stores.frontiers[1].append(rows, format);
    }

    fn count(&mut self, distinct: u64, generated: u64) {
        self.counts.generated += generated;
        if distinct > 0 {
            self.counts.distinct += distinct;
            self.counts.depth = self.level + 1;
            self.states_by_depth.resize(self.level as usize + 1, 0);
            self.states_by_depth[self.level as usize] += distinct;
        }
    }

    /// How many more states the options allow.
    fn states_allowed(&self) -> usize {
        self.options.max_states.map_or(usize::MAX, |limit| limit.saturating_sub(self.counts.distinct) as usize)
    }

    /// Ends the search while `parent` is being expanded.
    fn halt(&mut self, parent: u64, halt: Halt) -> Result<(), Halt> {
        self.counts.queued = self.counts.distinct - if self.level == 0 { 0 } else { parent };
        if self.level == 0 {
            // How many more were generated depends on how the initial states were shared out.
            let blames_seed = matches!(halt, Halt::Verdict { state: None, .. });
            self.counts.generated = if blames_seed { parent + 1 } else { self.counts.distinct };
        }
        Err(halt)
    }

    /// Numbers the new states of a wave, which are known to be new.
    pub fn record(&mut self, pieces: &mut [Piece]) -> Result<(), Halt> {
        let format = self.format();
        for piece in &mut *pieces {
            let (new, first) = (&piece.new[..piece.new.len().min(self.states_allowed())], piece.numbers[0].start);
            let mut parent = first;
            for (state, &candidate) in (self.counts.distinct..).zip(new) {
                let candidate = piece.expansion.candidates[candidate as usize];
                parent = first + u64::from(candidate.parent);
                self.link(state, Arrival { parent, mark: candidate.mark, action: candidate.action });
            }
            self.count(new.len() as u64, piece.expansion.generated);
            self.enqueue(piece.rows.slice(0..new.len(), format));
            if new.len() < piece.new.len() {
                return self.halt(parent, too_many_states());
            }
            if let Some(problem) = piece.admission_problems.pop() {
                return self.halt(parent, Halt::at(problem, Some(self.counts.distinct - 1)));
            }
            if let Some(problem) = piece.expansion_problem.take() {
                let parent = first + problem.index as u64;
                return self.halt(parent, Halt::at(*problem, (self.level > 0).then_some(parent)));
            }
            if let Some(graph) = &mut self.stores.graph {
                graph.number(piece.expansion.fingerprints_of(new))?;
            }
        }
        if let Some(graph) = &mut self.stores.graph {
            graph.add(&pieces.iter().map(|piece| &piece.expansion.edges).collect_vec());
        }
        Ok(())
    }

    /// Drops the pending states that are in the archive, and numbers the others.
    pub fn settle(&mut self) -> Result<(), Halt> {
        let (mut pending, format) = (std::mem::take(&mut self.stores.pending), self.format());
        let (suspects, seen) = (pending.take_suspects(), &self.stores.seen);
        let old = match &mut self.team {
            Some(team) => team.find_archived(seen, suspects)?,
            None if pending.broods.is_empty() => return Ok(()),
            None => seen.find_archived(suspects)?,
        };
        let (is_new, fault) = pending.judge(&old);
        let Pending { broods, mut rows, generated, .. } = pending;
        let arrivals = broods.iter().flat_map(|brood| &brood.arrivals).zip(&is_new);
        let parents = arrivals.filter_map(|(arrival, is_new)| is_new.then_some(arrival.parent));
        let Census { offsets, distinct, generated, fault } = match &mut self.team {
            Some(team) => team.census(parents, generated, fault, &self.task.model.ir)?,
            None => Census { offsets: vec![(0, 0)], distinct: parents.count() as u64, generated, fault },
        };
        let last_parent = fault.as_ref().map_or(u64::MAX, |fault| fault.parent);
        let (mut offsets, mut state, mut rest) = (offsets.into_iter().peekable(), 0, &is_new[..]);
        for brood in broods {
            let is_new = rest.split_off(..brood.arrivals.len()).unwrap_or_default();
            for (&arrival, _) in brood.arrivals.iter().zip(is_new).filter(|it| *it.1 && it.0.parent <= last_parent) {
                if let Some((_, offset)) = offsets.next_if(|&(first_parent, _)| first_parent <= arrival.parent) {
                    state = self.counts.distinct + offset;
                }
                self.link(state, arrival);
                state += 1;
            }
            let mut flags = is_new;
            for mut block in rows.take(is_new.len())? {
                block.retain(flags.split_off(..block.len).unwrap_or_default(), format);
                self.enqueue(block.slice(0..block.len, format));
            }
            if let Some(graph) = self.stores.graph.as_mut().filter(|_| fault.is_none()) {
                graph.number(brood.fingerprints.iter().zip(is_new).filter_map(|(&it, is_new)| is_new.then_some(it)))?;
                graph.add(&[&brood.edges]);
            }
            self.stores.relieve()?;
        }
        self.count(distinct, generated);
        let Some(fault) = fault else {
            let is_past_limit = self.options.max_states.is_some_and(|limit| self.counts.distinct > limit);
            return if is_past_limit { Err(too_many_states()) } else { Ok(()) };
        };
        let state =
            if fault.is_admission { Some(self.counts.distinct - 1) } else { (self.level > 0).then_some(fault.parent) };
        self.halt(fault.parent, Halt::at(fault.problem, state))
    }
}

fn too_many_states() -> Halt {
    Diagnostic::new(ErrorKind::Incomplete, "the limit on states was reached").into()
}
