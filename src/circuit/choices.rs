//! Leaves the choices of an action to new inputs, for a SAT solver to make.
//!
//! A search needs every successor, so it takes one branch for each element of a `\E`. A solver needs only some
//! successor, so one branch with a symbolic element does, whatever the size of the set.

use hashbrown::HashMap;
use itertools::Itertools;

use super::{Circuit, Described, Entry, Form, Lit, Sym, Table};
use crate::diagnostic::Result;
use crate::value::{Lazy, Value, deeper};

/// From this size, a set of records is chosen from field by field.
const MANY_MEMBERS: usize = 16;

/// The inputs that stand for choices.
#[derive(Clone, Debug)]
pub struct Choices {
    /// Exactly one input of each list is true; but a list of one is a free bit.
    pub inputs: Vec<Vec<Lit>>,
    /// That condition. It can always be met, and gates over the inputs mean nothing where it is not.
    pub well_formed: Lit,
}

impl Default for Choices {
    fn default() -> Choices {
        Choices { inputs: Vec::new(), well_formed: Lit::TRUE }
    }
}

impl Choices {
    /// Conditions of which exactly one holds. `count` is not 0.
    pub fn one_among(&mut self, circuit: &mut Circuit, count: usize) -> Vec<Lit> {
        match count {
            1 => vec![Lit::TRUE],
            2 => {
                let second = self.bit(circuit);
                vec![!second, second]
            }
            _ => {
                let (inputs, at_most_one) = circuit.gates.exclusive_inputs(count);
                let some = circuit.gates.any(inputs.iter().copied());
                self.well_formed = circuit.gates.all([self.well_formed, at_most_one, some]);
                self.inputs.push(inputs.clone());
                inputs
            }
        }
    }

    fn bit(&mut self, circuit: &mut Circuit) -> Lit {
        let input = circuit.gates.input();
        self.inputs.push(vec![input]);
        input
    }

    /// A value that can be any element of `set`, and the condition that it is one.
    pub fn element(&mut self, circuit: &mut Circuit, set: Sym) -> Result<(Lit, Sym)> {
        match (set.constant().and_then(Value::lazy), circuit.form(set)) {
            (Some(Lazy::Subsets(base)), _) => self.subset(circuit, Sym::Const(base)),
            (_, Some(&Form::Described(Described::Subsets(base)))) => self.subset(circuit, base),
            (_, Some(Form::Described(Described::Elements(elements)))) => {
                let elements = elements.clone();
                let picks = self.one_among(circuit, elements.len());
                let picked = picks.into_iter().zip(elements.iter());
                let arms = picked.map(|(pick, &(present, value))| (circuit.gates.and(pick, present), value));
                let arms = arms.collect_vec();
                Ok((circuit.gates.any(arms.iter().map(|arm| arm.0)), circuit.select(arms)))
            }
            (Some(Lazy::Functions { domain, range }), _) if let Ok(keys) = domain.elements() => {
                self.function(circuit, keys.iter().map(|&key| (key, range)))
            }
            (Some(Lazy::Product(fields)), _) => self.function(circuit, fields.pairs()?),
            _ => {
                let members = circuit.members(set)?;
                if members.is_empty() {
                    return Ok((Lit::FALSE, Sym::UNDEFINED));
                }
                if let Some(element) = self.field_by_field(circuit, &members)? {
                    return Ok(element);
                }
                let picks = self.one_among(circuit, members.len());
                let present = members.iter().zip(&picks).map(|(member, &pick)| circuit.gates.or(!pick, member.1));
                let present: Vec<Lit> = present.collect();
                let value = circuit.one_of(members.iter().map(|member| member.0).zip(picks).collect());
                Ok((circuit.gates.all(present), value))
            }
        }
    }

    /// Chooses each field of a record or a tuple on its own, so that the solver can reason about one field at a time.
    fn field_by_field(&mut self, circuit: &mut Circuit, members: &Table) -> Result<Option<(Lit, Sym)>> {
        let first = members[0].0;
        let is_alike = |member: &(Value, Lit)| member.0.is_function() && member.0.has_domain_of(first);
        if members.len() < MANY_MEMBERS || !first.is_function() || !members.iter().all(is_alike) {
            return Ok(None);
        }
        let rows: Vec<&[Value]> = members.iter().map(|member| member.0.function_values()).try_collect()?;
        let columns = (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at]).unique().collect_vec()).collect_vec();
        // The combinations that are no member are listed too, wherever the element is used whole.
        if columns.iter().fold(1, |count: usize, column| count.saturating_mul(column.len())) > 2 * members.len() {
            return Ok(None);
        }
        circuit.spend(members.len() * columns.len())?;
        let (mut picks, mut entries) = (vec![Lit::TRUE; members.len()], Vec::new());
        for (at, column) in columns.into_iter().enumerate() {
            let cases = column.iter().copied().zip(self.one_among(circuit, column.len())).collect_vec();
            let chosen: HashMap<Value, Lit> = cases.iter().copied().collect();
            picks.iter_mut().zip(&rows).for_each(|(pick, row)| *pick = circuit.gates.and(*pick, chosen[&row[at]]));
            entries.push(Entry { key: first.key_at(at), present: Lit::TRUE, value: circuit.one_of(cases) });
        }
        let present = picks.iter().zip(members.iter());
        let present =
            present.fold(Lit::FALSE, |present, (&pick, member)| circuit.gates.or_and(present, pick, member.1));
        Ok(Some((present, circuit.function(entries))))
    }

    fn subset(&mut self, circuit: &mut Circuit, base: Sym) -> Result<(Lit, Sym)> {
        let members = circuit.members(base)?;
        let taken = members.iter().map(|&(member, present)| {
            let taken = self.bit(circuit);
            (member, circuit.gates.and(taken, present))
        });
        let taken = taken.collect();
        Ok((Lit::TRUE, circuit.set(taken)))
    }

    fn function(&mut self, circuit: &mut Circuit, sets: impl Iterator<Item = (Value, Value)>) -> Result<(Lit, Sym)> {
        let (mut exists, mut entries) = (Lit::TRUE, Vec::new());
        for (key, set) in sets {
            circuit.spend(1)?;
            let (present, value) = deeper(|| self.element(circuit, Sym::Const(set)))?;
            exists = circuit.gates.and(exists, present);
            entries.push(Entry { key, present: Lit::TRUE, value });
        }
        Ok((exists, if exists == Lit::FALSE { Sym::UNDEFINED } else { circuit.function(entries) }))
    }
}
