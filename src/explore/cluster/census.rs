//! Numbers the new states of all processes together, and finds the first fault among them.

use super::network::{Topic, out_of_step};
use super::{Team, fault};
use crate::diagnostic::Result;
use crate::explore::wave::pending::Fault;
use crate::model::ir::Ir;
use crate::wire::{Put, Reader};

/// What settling found.
pub struct Census {
    /// For each stretch of this process's parents, the first parent, and how many new states come before its children.
    pub offsets: Vec<(u64, u64)>,
    pub distinct: u64,
    pub generated: u64,
    pub fault: Option<Fault>,
}

/// The first parent of a stretch, its process, and its number of children.
type Family = (u64, usize, u64);

fn read(message: &[u8], process: usize, families: &mut Vec<Family>) -> Option<(u64, Option<Fault>)> {
    let mut reader = Reader(message);
    let (generated, mut parent) = (reader.number()?, 0u64);
    for &[step, children] in reader.numbers()?.as_chunks().0 {
        parent = parent.checked_add(step)?;
        families.push((parent, process, children));
    }
    Some((generated, if reader.is_empty() { None } else { Some(fault::read(&mut reader)?) }))
}

impl Team {
    /// `parents` has the parent of each new state here, up to the first fault here, `own`.
    pub fn census(
        &mut self,
        parents: impl Iterator<Item = u64>,
        generated: u64,
        mut own: Option<Fault>,
        ir: &Ir,
    ) -> Result<Census> {
        let starts = std::mem::take(&mut self.starts);
        let (mut children, mut stretch) = (vec![0; starts.len()], 0);
        for parent in parents {
            while starts.get(stretch + 1).is_some_and(|&start| start <= parent) {
                stretch += 1;
            }
            children[stretch] += 1;
        }
        let (mut message, mut pairs, mut last) = (Vec::new(), Vec::new(), 0);
        for (start, children) in starts.into_iter().zip(children).filter(|&(_, children)| children > 0) {
            pairs.extend([start - std::mem::replace(&mut last, start), children]);
        }
        message.number(generated);
        message.numbers(&pairs);
        own.iter().try_for_each(|fault| fault::write(fault, &mut message))?;

        let mut census = Census { offsets: Vec::new(), distinct: 0, generated: 0, fault: None };
        let (messages, mut families) = (vec![message; self.network.len()], Vec::new());
        for (process, message) in self.network.exchange(Topic::Census, messages)?.iter().enumerate() {
            let (generated, fault) = read(message, process, &mut families).ok_or_else(out_of_step)?;
            census.generated += generated;
            let fault = if process == self.network.me() { own.take() } else { fault.map(|it| fault::placed(it, ir)) };
            census.fault = census.fault.into_iter().chain(fault).min_by_key(|fault| fault.parent);
        }
        families.retain(|family| census.fault.as_ref().is_none_or(|fault| family.0 <= fault.parent));
        families.sort();
        for (first_parent, process, children) in families {
            if process == self.network.me() {
                census.offsets.push((first_parent, census.distinct));
            }
            census.distinct += children;
            match self.plans[1].back_mut() {
                Some((last, len)) if *last == process => *len += children,
                _ => self.plans[1].push_back((process, children)),
            }
        }
        Ok(census)
    }
}
