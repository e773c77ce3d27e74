//! Joining symbolic values under conditions, and taking them apart: by kind, or into all their cases.

use std::sync::Arc;

use itertools::Itertools;

use super::symbolic::{Question, unsupported};
use super::{Circuit, Entry, Form, Lit, Parts, Sym, Table};
use crate::diagnostic::Result;
use crate::value::{Value, deeper};

/// The most cases that one value is ever split into.
const MAX_CASES: usize = 1 << 16;
/// Past this many cases, only those that samples show are kept, if there are samples.
const MAX_UNSAMPLED_CASES: usize = 2048;
const MAX_FRUGAL_CASES: usize = 4;

impl Circuit {
    pub fn ite(&mut self, condition: Lit, then: Sym, otherwise: Sym) -> Sym {
        self.select(vec![(condition, then), (!condition, otherwise)])
    }

    /// The arm whose condition holds. At most one may; where none does, the result means nothing.
    pub fn select(&mut self, mut arms: Vec<(Lit, Sym)>) -> Sym {
        arms.retain(|arm| arm.0 != Lit::FALSE && arm.1 != Sym::UNDEFINED);
        if arms.iter().map(|arm| arm.1).all_equal() {
            return arms.first().map_or(Sym::UNDEFINED, |arm| arm.1);
        }
        if let Some(truths) = arms.iter().map(|arm| Some((arm.0, as_lit(arm.1)?))).collect::<Option<Vec<_>>>() {
            return Sym::bool(self.select_lit(&truths, arms.len()));
        }
        let (mut cases, mut sets, mut functions, mut result) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (condition, arm) in self.flattened(&arms) {
            match self.form(arm) {
                Some(Form::Set(members)) => sets.push((condition, members.clone())),
                Some(Form::Function(entries)) => functions.push((condition, entries.clone())),
                Some(Form::Described(_)) => result.push((condition, arm)),
                _ => {
                    for &(value, lit) in self.listed_cases(arm).unwrap_or_default().iter() {
                        cases.push((value, self.gates.and(condition, lit)));
                    }
                }
            }
        }
        // Containers stay whole cases unless there is a structure of their kind to join.
        if !sets.is_empty() {
            sets.extend(cases.extract_if(.., |case| case.0.listed().is_some()).map(|(set, lit)| (lit, certain(set))));
            let members = self.select_members(&sets);
            result.push((self.gates.any(sets.iter().map(|arm| arm.0)), self.set_of_table(members)));
        }
        if !functions.is_empty() {
            functions.extend(cases.extract_if(.., |case| case.0.is_function()).map(|(f, lit)| (lit, entries_of(f))));
            let entries = self.select_entries(&functions);
            result.push((self.gates.any(functions.iter().map(|arm| arm.0)), self.function(entries)));
        }
        if result.is_empty() {
            return self.one_of(cases);
        }
        if !cases.is_empty() {
            result.push((self.gates.any(cases.iter().map(|case| case.1)), self.one_of(cases)));
        }
        if let [(_, only)] = result[..] { only } else { self.intern(Form::Mixture(result.into())) }
    }

    fn flattened(&mut self, arms: &[(Lit, Sym)]) -> Vec<(Lit, Sym)> {
        let mut flat = Vec::with_capacity(arms.len());
        for &(condition, arm) in arms {
            match self.form(arm).cloned() {
                Some(Form::Mixture(inner)) => flat.extend(inner.iter().map(|a| (self.gates.and(condition, a.0), a.1))),
                _ => flat.push((condition, arm)),
            }
        }
        flat
    }

    /// The literal of the chosen arm, of `total` arms, of which those not given have a false one.
    fn select_lit(&mut self, arms: &[(Lit, Lit)], total: usize) -> Lit {
        match *arms {
            [(_, first), ..] if arms.len() == total && arms.iter().all(|arm| arm.1 == first) => first,
            [(condition, then), (_, otherwise)] if total == 2 => self.gates.ite(condition, then, otherwise),
            _ => arms.iter().fold(Lit::FALSE, |sum, arm| self.gates.or_and(sum, arm.0, arm.1)),
        }
    }

    fn select_members(&mut self, arms: &[(Lit, Arc<Table>)]) -> Arc<Table> {
        let rows = arms.iter().flat_map(|(condition, members)| members.iter().map(|row| (row.0, (*condition, row.1))));
        let rows = rows.sorted_by_key(|row| row.0).collect_vec();
        self.count_steps(rows.len());
        let joined = rows.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let lits: smallvec::SmallVec<[_; 4]> = same.iter().map(|row| row.1).collect();
            (same[0].0, self.select_lit(&lits, arms.len()))
        });
        Table::new(joined.collect())
    }

    fn select_entries(&mut self, arms: &[(Lit, Arc<[Entry]>)]) -> Vec<Entry> {
        let rows = arms.iter().flat_map(|(condition, entries)| entries.iter().map(|entry| (*condition, *entry)));
        let rows = rows.sorted_by_key(|row| row.1.key).collect_vec();
        self.count_steps(rows.len());
        let joined = rows.chunk_by(|a, b| a.1.key == b.1.key).map(|same| Entry {
            key: same[0].1.key,
            present: self.select_lit(&same.iter().map(|row| (row.0, row.1.present)).collect_vec(), arms.len()),
            value: deeper(|| self.select(same.iter().map(|row| (row.0, row.1.value)).collect())),
        });
        joined.collect()
    }

    /// The arms of a mixture, or else the value itself.
    pub(super) fn arms(&mut self, sym: Sym) -> Vec<(Lit, Sym)> {
        self.flattened(&[(Lit::TRUE, sym)])
    }

    /// The cases of a value that has no structure.
    pub(super) fn listed_cases(&self, sym: Sym) -> Option<Arc<Table>> {
        match (sym, self.form(sym)) {
            (Sym::Const(value), _) => Some(Table::new(vec![(value, Lit::TRUE)])),
            (Sym::Bool(lit), _) => Some(Table::new(vec![(Value::FALSE, !lit), (Value::TRUE, lit)])),
            (_, Some(Form::Cases(cases))) => Some(cases.clone()),
            _ => None,
        }
    }

    pub(super) fn has_structure(&self, sym: Sym) -> bool {
        !matches!(self.form(sym), None | Some(Form::Cases(_)))
    }

    /// An upper bound on the length of [`Circuit::cases`].
    pub fn case_count(&self, sym: Sym) -> u64 {
        let count = |sym: Sym| deeper(|| self.case_count(sym));
        match self.form(sym) {
            None => 1 + u64::from(matches!(sym, Sym::Bool(_))),
            Some(Form::Cases(cases)) => cases.len() as u64,
            Some(Form::Set(members)) => 1 << members.iter().filter(|member| member.1 != Lit::TRUE).count().min(63),
            Some(Form::Function(entries)) => entries.iter().fold(1, |product: u64, entry| {
                product.saturating_mul(count(entry.value).saturating_add((entry.present != Lit::TRUE).into()))
            }),
            Some(Form::Mixture(arms)) => arms.iter().fold(0, |sum: u64, arm| sum.saturating_add(count(arm.1))),
            Some(Form::Described(_)) => u64::MAX,
        }
    }

    /// Every value that `sym` can be, and when.
    pub fn cases(&mut self, sym: Sym) -> Result<Arc<Table>> {
        if let Some(cases) = self.listed_cases(sym) {
            return Ok(cases);
        }
        let listed = self.remembered((Question::Cases, sym, sym), |circuit| circuit.list_cases(sym))?;
        Ok(self.listed_cases(listed).unwrap_or_default())
    }

    fn list_cases(&mut self, sym: Sym) -> Result<Sym> {
        let optional = |value: Value, lit: Lit| vec![(None, !lit), (Some(value), lit)];
        let cases = match self.form(sym).cloned() {
            Some(Form::Set(members)) => {
                let choices = members.iter().map(|member| optional(member.0, member.1)).collect_vec();
                let subset =
                    |chosen: &[Option<Value>]| Value::sorted_set(&chosen.iter().flatten().copied().collect_vec());
                self.combinations(&choices)?.into_iter().map(|(chosen, lit)| (subset(&chosen), lit)).collect()
            }
            Some(Form::Function(entries)) => {
                let mut choices = Vec::new();
                for entry in entries.iter() {
                    let cases = self.under(entry.present, |circuit| circuit.cases(entry.value))?;
                    let present = cases.iter().map(|case| (Some(case.0), self.gates.and(entry.present, case.1)));
                    choices.push(present.chain([(None, !entry.present)]).collect());
                }
                let function = |chosen: Vec<Option<Value>>| {
                    let pairs = entries.iter().zip(chosen).filter_map(|(entry, value)| Some((entry.key, value?)));
                    let (keys, values): (Vec<_>, Vec<_>) = pairs.unzip();
                    Value::function(Value::sorted_set(&keys), &values)
                };
                self.combinations(&choices)?.into_iter().map(|(chosen, lit)| (function(chosen), lit)).collect()
            }
            Some(Form::Mixture(arms)) => {
                let mut all = Vec::new();
                for &(condition, arm) in arms.iter() {
                    let cases = self.under(condition, |circuit| circuit.cases(arm))?;
                    all.extend(cases.iter().map(|case| (case.0, self.gates.and(condition, case.1))));
                }
                all
            }
            _ => {
                let listed = self.settled(sym)?;
                self.cases(listed)?.to_vec()
            }
        };
        Ok(self.one_of(cases))
    }

    /// Every way to take one item from each list whose conditions can hold together.
    pub(super) fn combinations<T: Copy>(&mut self, choices: &[Vec<(T, Lit)>]) -> Result<Vec<(Vec<T>, Lit)>> {
        let mut partial = vec![(Vec::new(), Lit::TRUE)];
        for choice in choices {
            self.spend(partial.len() * choice.len())?;
            let is_large = partial.len() * choice.len() > MAX_UNSAMPLED_CASES && partial.len() > 1 && choice.len() > 1;
            let mut longer = Vec::new();
            for (chosen, condition) in &partial {
                for &(item, lit) in choice {
                    let both = self.gates.and(*condition, lit);
                    if is_large && both != Lit::FALSE && self.is_unlikely(both) {
                        self.fail(both);
                    } else if both != Lit::FALSE {
                        longer.push(([chosen, &[item][..]].concat(), both));
                    }
                }
                if longer.len() > MAX_CASES {
                    return Err(unsupported(format!("this has more than {MAX_CASES} cases, too many for a circuit")));
                }
            }
            partial = longer;
        }
        Ok(partial)
    }

    /// Applies an operation on values to each combination of the arguments' cases.
    pub(super) fn tabulate(&mut self, args: &[Sym], apply: impl Fn(&[Value]) -> Result<Value>) -> Result<Sym> {
        let choices: Vec<_> = args.iter().map(|&arg| self.cases(arg).map(|cases| cases.to_vec())).try_collect()?;
        let mut results = Vec::new();
        for (values, lit) in self.combinations(&choices)? {
            match apply(&values) {
                Ok(result) => results.push((result, lit)),
                Err(_) => self.fail(lit),
            }
        }
        if self.is_frugal && results.len() > MAX_FRUGAL_CASES {
            results = self.table(results).to_vec();
            let unlikely = results.extract_if(.., |case| self.is_unlikely(case.1)).collect_vec();
            unlikely.iter().for_each(|case| self.fail(case.1));
        }
        Ok(self.one_of(results))
    }

    /// The value as containers and states hold it, with lazy sets listed.
    pub fn settled(&mut self, sym: Sym) -> Result<Sym> {
        match self.form(sym).cloned() {
            None if let Sym::Const(value) = sym => {
                self.afford(value.size_hint().filter(|_| value.is_lazy() && value.is_listable()).unwrap_or(0))?;
                Ok(self.outcome(value.settled()))
            }
            Some(Form::Cases(cases)) if cases.last().is_some_and(|case| case.0.is_lazy()) => {
                self.each_arm(cases.iter().map(|case| (case.1, Sym::Const(case.0))), Circuit::settled)
            }
            Some(Form::Described(_)) => {
                let members = self.members(sym)?;
                Ok(self.set_of_table(members))
            }
            Some(Form::Mixture(arms)) if arms.iter().any(|arm| self.is_lazy(arm.1)) => {
                self.each_arm(arms.iter().copied(), Circuit::settled)
            }
            _ => Ok(sym),
        }
    }

    /// Is it lazy in some case?
    pub(super) fn is_lazy(&self, sym: Sym) -> bool {
        match self.form(sym) {
            None => sym.constant().is_some_and(Value::is_lazy),
            // Lazy values come last in the order.
            Some(Form::Cases(cases)) => cases.last().is_some_and(|case| case.0.is_lazy()),
            Some(Form::Mixture(arms)) => arms.iter().any(|arm| self.is_lazy(arm.1)),
            Some(form) => matches!(form, Form::Described(_)),
        }
    }

    /// Applies `work` to each arm, and selects among the results.
    pub(super) fn each_arm<T>(
        &mut self,
        arms: impl IntoIterator<Item = (Lit, T)>,
        mut work: impl FnMut(&mut Circuit, T) -> Result<Sym>,
    ) -> Result<Sym> {
        let mut results = Vec::new();
        for (condition, arm) in arms.into_iter().filter(|arm| arm.0 != Lit::FALSE) {
            self.spend(1)?;
            results.push((condition, self.under(condition, |circuit| work(circuit, arm))?));
        }
        Ok(self.select(results))
    }

    /// Splits a settled value by kind.
    pub fn parts(&mut self, sym: Sym) -> Result<Arc<Parts>> {
        if let Some(known) = self.split.get(&sym) {
            return Ok(known.clone());
        }
        let (mut scalars, mut sets, mut functions) = (Vec::new(), Vec::new(), Vec::new());
        for (condition, arm) in self.arms(sym) {
            match self.form(arm) {
                Some(Form::Set(members)) => sets.push((condition, members.clone())),
                Some(Form::Function(entries)) => functions.push((condition, entries.clone())),
                Some(Form::Described(_)) => return Err(unsupported("this set is too large to turn into a circuit")),
                _ => {
                    for &(value, lit) in self.listed_cases(arm).unwrap_or_default().iter() {
                        let lit = self.gates.and(condition, lit);
                        match value {
                            _ if value.is_function() => functions.push((lit, entries_of(value))),
                            _ if value.is_container() => sets.push((lit, certain(value))),
                            _ => scalars.push((value, lit)),
                        }
                    }
                }
            }
        }
        self.spend(1)?;
        let only_sets = scalars.is_empty() && functions.is_empty();
        let only_functions = scalars.is_empty() && sets.is_empty();
        let parts = Arc::new(Parts {
            is_set: if only_sets && !sets.is_empty() { Lit::TRUE } else { self.gates.any(sets.iter().map(|a| a.0)) },
            members: if let [(_, only)] = &sets[..] { only.clone() } else { self.select_members(&sets) },
            is_function: match only_functions && !functions.is_empty() {
                true => Lit::TRUE,
                false => self.gates.any(functions.iter().map(|arm| arm.0)),
            },
            entries: if let [(_, only)] = &functions[..] {
                only.clone()
            } else {
                self.select_entries(&functions).into()
            },
            scalars: self.table(scalars),
        });
        self.split.insert(sym, parts.clone());
        Ok(parts)
    }

    /// Where a Boolean is true. Anything else fails.
    pub fn truth(&mut self, sym: Sym) -> Lit {
        if let Some(lit) = as_lit(sym) {
            return lit;
        }
        let (mut yes, mut no) = (Lit::FALSE, Lit::FALSE);
        for (condition, arm) in self.arms(sym) {
            let cases = self.listed_cases(arm).unwrap_or_default();
            yes = self.gates.or_and(yes, condition, cases.condition(Value::TRUE));
            no = self.gates.or_and(no, condition, cases.condition(Value::FALSE));
        }
        self.fail_if_both(!yes, !no);
        yes
    }
}

fn as_lit(sym: Sym) -> Option<Lit> {
    match sym {
        Sym::Bool(lit) => Some(lit),
        Sym::Const(Value::TRUE) => Some(Lit::TRUE),
        Sym::Const(Value::FALSE) => Some(Lit::FALSE),
        _ => None,
    }
}

/// The members of a listed set.
fn certain(set: Value) -> Arc<Table> {
    Table::new(set.listed().unwrap_or_default().iter().map(|&element| (element, Lit::TRUE)).collect())
}

fn entries_of(function: Value) -> Arc<[Entry]> {
    let pairs = function.pairs().into_iter().flatten();
    pairs.map(|(key, value)| Entry { key, present: Lit::TRUE, value: Sym::Const(value) }).collect()
}
