//! Turns the edges that engines report, which name their targets by fingerprint, into a liveness graph.
//!
//! While memory lasts, a table gives each target's number at once. Past the budget the table goes, and edges are logged
//! as they come. They join the graph when it is needed, after a few passes through the log, each of which numbers the
//! targets in one part of the space of fingerprints.

use hashbrown::HashTable;
use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::explore::engine::Edges;
use crate::explore::fingerprint::Fingerprint;
use crate::explore::liveness::{Graph, Plan};
use crate::explore::store::probe::Probe;
use crate::explore::store::{Log, Scratch};
use crate::wire::{Put, Reader};

const TABLES: usize = 16;
const BLOCK_STATES: usize = 4096;
/// What a state takes in a table at worst: its entry and a control byte, in a table that has just grown.
const ENTRY_BYTES: usize = (size_of::<Probe>() + 1) * 16 / 7;
/// A pass may take this much under any budget, or there would be very many.
const LEAST_PASS_BYTES: usize = 4 << 20;

/// The bits of a fingerprint that the seen-set keeps.
type Kept = [u8; Probe::BYTES];

/// Each state's probe, whose candidate is its number.
struct Numbers {
    tables: Vec<HashTable<Probe>>,
    /// The states that are yet to be entered, by table.
    waiting: Vec<Vec<Probe>>,
}

pub struct GraphBuilder<'a> {
    plan: &'a Plan,
    /// Whole after [`GraphBuilder::complete`].
    pub graph: Graph,
    /// Every state's fingerprint, by number: the full blocks, then the rest.
    fingerprints: Log,
    latest: Vec<Kept>,
    numbers: Option<Numbers>,
    /// Edges that are not in the graph yet: for each run of parents, a block of targets and a block of the rest.
    backlog: [Log; 2],
}

impl Numbers {
    fn new() -> Numbers {
        Numbers { tables: (0..TABLES).map(|_| HashTable::new()).collect(), waiting: vec![Vec::new(); TABLES] }
    }

    fn push(&mut self, probe: Probe) {
        self.waiting[probe.shard(TABLES)].push(probe);
    }

    fn enter_waiting(&mut self) {
        self.tables.par_iter_mut().zip(&mut self.waiting).for_each(|(table, waiting)| {
            waiting.drain(..).for_each(|probe| _ = table.insert_unique(probe.key(), probe, |probe| probe.key()));
        });
    }

    #[inline]
    fn of(&self, probe: Probe) -> u32 {
        let is_it = |entry: &Probe| (entry.key(), entry.region()) == (probe.key(), probe.region());
        self.tables[probe.shard(TABLES)].find(probe.key(), is_it).map_or(u32::MAX, |entry| entry.candidate)
    }
}

fn probes(block: &[u8]) -> impl Iterator<Item = Probe> {
    block.as_chunks().0.iter().map(|&kept| Probe::from_bytes(kept, 0))
}

impl<'a> GraphBuilder<'a> {
    pub fn new(plan: &'a Plan) -> GraphBuilder<'a> {
        let (fingerprints, latest, backlog) = Default::default();
        GraphBuilder { plan, graph: plan.graph(0), fingerprints, latest, numbers: Some(Numbers::new()), backlog }
    }

    /// Says how many of the states are initial ones. No edge may have been added.
    pub fn start(&mut self, initial: u64) {
        self.graph = self.plan.graph(initial as u32);
    }

    /// How many states have a number, and how many are in the graph.
    pub fn sizes(&self) -> (u64, u64) {
        ((self.fingerprints.len() * BLOCK_STATES + self.latest.len()) as u64, self.graph.len() as u64)
    }

    fn number_one(&mut self, mut probe: Probe) -> Option<()> {
        probe.candidate = u32::try_from(self.sizes().0 + 1).ok()? - 1;
        self.numbers.iter_mut().for_each(|numbers| numbers.push(probe));
        self.latest.push(probe.to_bytes());
        if self.latest.len() == BLOCK_STATES {
            self.fingerprints.push(std::mem::take(&mut self.latest).into_flattened());
        }
        Some(())
    }

    pub fn number(&mut self, mut new: impl Iterator<Item = Fingerprint>) -> Result<()> {
        new.try_for_each(|fingerprint| self.number_one(Probe::new(fingerprint, 0)))
            .ok_or_else(|| Diagnostic::new(ErrorKind::Incomplete, "liveness can be checked on at most 2^32 states"))
    }

    /// The low bits of a state's fingerprint, by which a trace finds it again.
    pub fn mark(&self, number: u32) -> Result<u32> {
        let (index, place) = (number as usize / BLOCK_STATES, number as usize % BLOCK_STATES);
        let is_closed = index < self.fingerprints.len();
        let kept = if is_closed { self.fingerprints.block(index)?.as_chunks().0[place] } else { self.latest[place] };
        Ok(Probe::from_bytes(kept, 0).key() as u32)
    }

    /// Adds a wave's parents, once all of its new states are numbered.
    pub fn add(&mut self, wave: &[&Edges]) {
        let Some(numbers) = &mut self.numbers else { return wave.iter().for_each(|edges| self.log(edges)) };
        numbers.enter_waiting();
        let number = |&fingerprint: &Fingerprint| numbers.of(Probe::new(fingerprint, 0));
        let targets: Vec<Vec<u32>> = wave.par_iter().map(|edges| edges.targets.iter().map(number).collect()).collect();
        wave.iter().zip(targets).for_each(|(edges, targets)| edges.add_to(&mut self.graph, self.plan, &targets));
    }

    fn log(&mut self, edges: &Edges) {
        let targets: Vec<Kept> = edges.targets.iter().map(|&target| Probe::new(target, 0).to_bytes()).collect();
        let mut rest = Vec::new();
        rest.numbers(&edges.state_bits);
        rest.numbers(&edges.step_bits);
        rest.numbers(&edges.ends.iter().map(|&end| end.into()).collect::<Vec<_>>());
        self.backlog[0].push(targets.into_flattened());
        self.backlog[1].push(rest);
    }

    /// Brings the logged edges into the graph, with about `room` bytes of memory.
    pub fn complete(&mut self, room: usize, scratch: &Scratch) -> Result<()> {
        if self.backlog[0].len() == 0 {
            return Ok(());
        }
        self.spill(scratch)?;
        let room = room.max(LEAST_PASS_BYTES);
        let parts = (self.sizes().0 as usize * ENTRY_BYTES).div_ceil(room).max(1);
        // Each pass leaves a block of numbers for each block of targets.
        let (mut numbered, [targets, rests]) = (Log::default(), std::mem::take(&mut self.backlog));
        for part in 0..parts {
            let (is_here, mut numbers) = (|probe: &Probe| probe.part(parts) == part, Numbers::new());
            let mut next = 0..;
            self.save_numbers(|block| {
                let numbered = probes(block).zip(&mut next).map(|(probe, candidate)| probe.with_candidate(candidate));
                numbered.filter(is_here).for_each(|probe| numbers.push(probe));
                numbers.enter_waiting();
                Ok(())
            })?;
            for block in targets.blocks() {
                numbered.push(probes(&block?).filter(is_here).flat_map(|it| numbers.of(it).to_le_bytes()).collect());
                numbered.spill(scratch)?;
            }
        }
        for (index, rest) in rests.blocks().enumerate() {
            let blocks = (0..parts).map(|part| numbered.block(part * targets.len() + index));
            let blocks = blocks.collect::<Result<Vec<_>>>()?;
            let mut readers: Vec<Reader> = blocks.iter().map(|block| Reader(block)).collect();
            let number = |probe: Probe| readers[probe.part(parts)].array().map_or(u32::MAX, u32::from_le_bytes);
            let targets: Vec<u32> = probes(&targets.block(index)?).map(number).collect();
            let rest = rest?;
            let mut reader = Reader(&rest);
            let [state_bits, step_bits, ends] = [(); 3].map(|()| reader.numbers().unwrap_or_default());
            let ends = ends.into_iter().map(|end| end as u32).collect();
            Edges { state_bits, step_bits, ends, targets: Vec::new() }.add_to(&mut self.graph, self.plan, &targets);
            if self.graph.bytes() > room / 4 {
                self.graph.spill(scratch)?;
            }
        }
        Ok(())
    }

    pub fn is_on_disk(&self) -> bool {
        self.numbers.is_none()
    }

    /// The memory that [`GraphBuilder::spill`] would free.
    pub fn bytes(&self) -> usize {
        let tables = self.numbers.iter().flat_map(|numbers| &numbers.tables);
        let logs = self.backlog.iter().chain([&self.fingerprints]);
        tables.map(HashTable::allocation_size).sum::<usize>() + logs.map(Log::bytes).sum::<usize>() + self.graph.bytes()
    }

    pub fn spill(&mut self, scratch: &Scratch) -> Result<()> {
        self.numbers = None;
        self.backlog.iter_mut().chain([&mut self.fingerprints]).try_for_each(|log| log.spill(scratch))?;
        self.graph.spill(scratch)
    }

    /// Gives the fingerprints in the order of their numbers, in blocks.
    pub fn save_numbers(&self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.fingerprints.blocks().try_for_each(|block| write(&block?))?;
        write(self.latest.as_flattened())
    }

    pub fn restore_numbers(&mut self, block: &[u8]) -> Option<()> {
        probes(block).try_for_each(|probe| self.number_one(probe))?;
        self.numbers.iter_mut().for_each(Numbers::enter_waiting);
        Some(())
    }

    /// Gives the states of the graph with their steps, in blocks.
    pub fn save_steps(&self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        (0..self.graph.len()).step_by(BLOCK_STATES).try_for_each(|first| {
            let mut block = Vec::new();
            for state in first..self.graph.len().min(first + BLOCK_STATES) {
                let (state_bits, steps) = self.graph.steps(state as u32);
                state_bits.iter().for_each(|&word| block.number(word));
                block.number(steps.len() as u64);
                for (target, step_bits) in steps {
                    block.number(target.into());
                    step_bits.iter().take(self.plan.step_words()).for_each(|&word| block.number(word));
                }
            }
            self.graph.release();
            write(&block)
        })
    }

    pub fn restore_steps(&mut self, block: &[u8]) -> Option<()> {
        let (mut state_bits, mut step_bits) = (vec![0; self.plan.state_words()], vec![0; self.plan.step_words()]);
        let fill = |words: &mut [u64], reader: &mut Reader| {
            words.iter_mut().try_for_each(|word| reader.number().map(|number| *word = number))
        };
        let mut reader = Reader(block);
        while !reader.is_empty() {
            fill(&mut state_bits, &mut reader)?;
            for step in 0..reader.count()? {
                let target = reader.number()? as u32;
                fill(&mut step_bits, &mut reader)?;
                match step {
                    0 => self.graph.add_state(&state_bits, &step_bits),
                    _ => self.graph.add_edge(target, &step_bits),
                }
            }
        }
        Some(())
    }
}
