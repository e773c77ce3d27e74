//! What a checkpoint holds: a header, then the seen-set, the links, the liveness graph and the states that wait.

use std::collections::BTreeMap;
use std::fs::File;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::frames::{FrameReader, FrameWriter, cannot_write, kind};
use super::states::{self, StateReader};
use crate::circuit::Shape;
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::explore::chooser::Chooser;
use crate::explore::cluster::Stretch;
use crate::explore::search::Search;
use crate::explore::store::probe::REGIONS;
use crate::explore::store::{Archive, Extent, Run};
use crate::explore::task::is_tied_to_process;
use crate::explore::{Counts, ModelId};
use crate::wire::{Put, Reader};

#[derive(Serialize, Deserialize)]
pub struct Header {
    written_by: String,
    pub model: ModelId,
    pub symmetry: bool,
    pub process: usize,
    pub processes: usize,
    /// The same in the files that the processes saved together.
    id: u32,
    states_by_depth: Vec<u64>,
    level: u64,
    expanded: u64,
    generated: u64,
    generated_before_level: u64,
    next_liveness_check: u64,
    /// By name, what this process's actions generated, and how much of that was new.
    actions: BTreeMap<String, [u64; 2]>,
    /// Who holds the states of the two frontiers.
    holders: [Vec<Stretch>; 2],
    /// The fingerprint of the first state that waits, and a digest of the liveness predicates. They show whether the
    /// reader would compute what the writer did.
    witness: Option<String>,
    predicates: Option<String>,
}

fn predicates(search: &Search) -> Option<String> {
    search.task.liveness.as_ref().map(|plan| format!("{:032x}", plan.digest(&search.task.model.ir)))
}

fn witness(search: &mut Search) -> Result<Option<String>> {
    let format = search.format();
    let Some(block) = search.stores.frontiers.iter().flat_map(|it| it.blocks()).next() else { return Ok(None) };
    let (worker, mut state) = (&mut search.workers[0], Vec::new());
    worker.engine().0.unpack(block?.slice(0..1, format), &mut state);
    worker.eval.evaluator.effects().level = search.level;
    Ok(Some(format!("{:032x}", worker.eval.identity_from_scratch(&state)?)))
}

impl Header {
    pub fn of(search: &mut Search, id: u32) -> Result<Header> {
        if search.stores.states.is_some() || is_tied_to_process(&search.task.model.ir) {
            let why = "the spec keeps registers, reads counters or draws random values";
            return Err(Diagnostic::new(ErrorKind::Unsupported, why));
        }
        let mut actions = BTreeMap::<String, [u64; 2]>::new();
        for (action, counts) in search.task.actions.iter().zip(search.counts_by_action()) {
            let sums = actions.entry(action.name.to_string()).or_default();
            *sums = [sums[0] + counts[0], sums[1] + counts[1]];
        }
        let hosts = search.options.hosts.as_ref();
        Ok(Header {
            written_by: format!("endive {}", env!("CARGO_PKG_VERSION")),
            model: search.options.model_id.clone(),
            symmetry: !search.task.symmetry.is_trivial(),
            process: hosts.map_or(0, |hosts| hosts.process),
            processes: hosts.map_or(1, |hosts| hosts.addresses.len()),
            id,
            states_by_depth: search.states_by_depth.clone(),
            level: search.level,
            expanded: search.expanded,
            generated: search.counts.generated,
            generated_before_level: search.generated_before,
            next_liveness_check: search.next_liveness_check,
            actions,
            holders: search.team.as_ref().map(|team| team.plans.clone().map(Vec::from)).unwrap_or_default(),
            witness: witness(search)?,
            predicates: predicates(search),
        })
    }

    pub fn read(reader: &mut FrameReader) -> Result<Header> {
        let payload = reader.frame()?.filter(|frame| frame.0 == kind::HEADER).unwrap_or_default().1;
        serde_json::from_slice(&payload).map_err(|error| reader.damaged(&format!("its header is wrong: {error}")))
    }

    /// How far the search got, and the id. A search that has given up the symmetry is past any that uses it.
    pub fn stamp(&self) -> ((bool, u64), u32) {
        ((!self.symmetry, self.expanded), self.id)
    }

    /// Returns how many states each frontier must hold, or nothing if the numbers do not fit together.
    fn apply(mut self, search: &mut Search) -> Option<[u64; 2]> {
        let sum = |counts: &[u64]| counts.iter().try_fold(0u64, |sum, &count| sum.checked_add(count));
        let (distinct, depth) = (sum(&self.states_by_depth)?, self.states_by_depth.len() as u64);
        let level_end = sum(self.states_by_depth.get(..self.level as usize)?)?;
        let mut waiting = [level_end.checked_sub(self.expanded)?, distinct - level_end];
        search.counts = Counts { distinct, depth, generated: self.generated, queued: distinct - self.expanded };
        (search.level, search.level_end, search.expanded) = (self.level, level_end, self.expanded);
        (search.generated_before, search.next_liveness_check) = (self.generated_before_level, self.next_liveness_check);
        search.states_by_depth = self.states_by_depth;
        for (index, action) in search.task.actions.iter().enumerate() {
            [search.workers[0].tally.generated[index], search.distinct_by_action[index]] =
                self.actions.remove(&*action.name).unwrap_or_default();
        }
        let mut place = (0, 1);
        if let Some(team) = &mut search.team {
            place = (team.network.me(), team.network.len());
            for (holders, waiting) in self.holders.iter().zip(&mut waiting) {
                let held = |by: &dyn Fn(usize) -> bool| {
                    sum(&holders.iter().filter(|it| by(it.0)).map(|it| it.1).collect_vec())
                };
                (held(&|process| process < place.1)? == *waiting && held(&|_| true)? == *waiting).then_some(())?;
                *waiting = held(&|process| process == place.0)?;
            }
            team.plans = self.holders.map(Into::into);
        }
        (place == (self.process, self.processes) && depth <= self.level + 1).then_some(waiting)
    }
}

pub fn save(header: &Header, file: &File, search: &mut Search, shapes: Option<&[Shape]>) -> Result<()> {
    let mut out = FrameWriter::new(file)?;
    out.frame(kind::HEADER, &serde_json::to_vec(header).map_err(|error| cannot_write(error.into()))?)?;
    let seen = &search.stores.seen;
    for regions in &(0..REGIONS).chunks(4 * search.workers.len()) {
        let payloads = regions.collect_vec().into_par_iter().map(|region| {
            let (keys, mut payload) = (seen.keys(region)?, Vec::new());
            payload.number(region as u64);
            payload.extend(keys.iter().flat_map(|key| key.to_le_bytes()));
            Ok((!keys.is_empty()).then_some(payload))
        });
        payloads.collect::<Result<Vec<_>>>()?.iter().flatten().try_for_each(|it| out.frame(kind::SEEN, it))?;
    }
    search.stores.links.save(|block| out.frame(kind::LINKS, block))?;
    search.stores.complete_graph()?;
    if let Some(graph) = &search.stores.graph {
        graph.save_numbers(|block| out.frame(kind::NUMBERS, block))?;
        graph.save_steps(|block| out.frame(kind::GRAPH, block))?;
    }
    states::save(search, shapes, &mut out)?;
    out.finish()
}

fn region_and_keys(payload: &[u8]) -> Option<(usize, Vec<u64>)> {
    let mut reader = Reader(payload);
    let region = reader.number().filter(|&region| region < REGIONS as u64)?;
    let (keys, rest) = reader.0.as_chunks();
    let keys = keys.iter().map(|&key| u64::from_le_bytes(key)).collect_vec();
    (rest.is_empty() && keys.is_sorted()).then_some((region as usize, keys))
}

/// Reads the frames of the seen-set, and returns the one after them.
fn restore_seen(reader: &mut FrameReader, search: &mut Search) -> Result<Option<(u8, Vec<u8>)>> {
    let keys = search.counts.distinct / search.team.as_ref().map_or(1, |team| team.network.len() as u64);
    let stores = &mut search.stores;
    let mut run = if stores.seen.reserve(keys.min(reader.bytes_left() / 8))? {
        None
    } else {
        Some(Run { file: stores.scratch.file()?, extents: (0..REGIONS).map(|_| Extent::default()).collect() })
    };
    let next = loop {
        let frame = reader.frame()?;
        let Some((kind::SEEN, payload)) = &frame else { break frame };
        let (region, keys) = region_and_keys(payload).ok_or_else(|| reader.damaged("its seen-set is wrong"))?;
        match &mut run {
            Some(run) => run.extents[region] = Extent::write(&run.file, &keys)?,
            None => stores.seen.insert_all(region, &keys)?,
        }
    };
    if let Some(run) = run {
        let weight = keys as usize / (stores.filter_bytes() / 8).max(1);
        stores.seen.archive.insert(Archive::new(stores.filter_bytes())?).add(run, weight, stores.scratch)?;
    }
    Ok(next)
}

pub fn restore<'a>(
    mut header: Header,
    mut reader: FrameReader,
    search: &mut Search<'a>,
    chooser: &mut Chooser<'a>,
) -> Result<()> {
    let (writer, expected_witness) = (header.written_by.clone(), header.witness.take());
    let unlike = |reader: &FrameReader| reader.refusal(&format!("is from {writer}, which read this model differently"));
    let is_alike = header.symmetry != search.task.symmetry.is_trivial() && header.predicates == predicates(search);
    if !is_alike || search.stores.states.is_some() {
        return Err(unlike(&reader));
    }
    let waiting = header.apply(search).ok_or_else(|| reader.damaged("its counts do not fit together"))?;
    let (mut frame, mut states) = (restore_seen(&mut reader, search)?, StateReader::default());
    if let Some(graph) = &mut search.stores.graph {
        graph.start(search.states_by_depth.first().copied().unwrap_or(0));
    }
    while let Some((kind, payload)) = frame {
        search.options.stop.check()?;
        let stores = &mut search.stores;
        let made_sense = match kind {
            kind::LINKS => stores.links.restore(payload),
            kind::NUMBERS => stores.graph.as_mut().and_then(|graph| graph.restore_numbers(&payload)),
            kind::GRAPH => stores.graph.as_mut().and_then(|graph| graph.restore_steps(&payload)),
            _ => states.restore(kind, &payload, search, chooser)?,
        };
        made_sense.ok_or_else(|| reader.damaged(&format!("a frame of kind {} is wrong", kind.escape_ascii())))?;
        search.stores.relieve()?;
        frame = reader.frame()?;
    }
    let is_whole =
        search.stores.graph.as_ref().is_none_or(|it| it.sizes() == (search.counts.distinct, search.expanded));
    if !is_whole || search.stores.frontiers.each_ref().map(|frontier| frontier.len() as u64) != waiting {
        return Err(reader.damaged("it lacks some states"));
    }
    if witness(search)? == expected_witness { Ok(()) } else { Err(unlike(&reader)) }
}
