//! Symbolic sets. Those that the evaluator keeps lazy are described here too, and answer `\in` without being listed.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::symbolic::{Question, unsupported};
use super::{Circuit, Described, Entry, Form, Lit, Sym, Table};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::value::{Lazy, Value, deeper};

/// An element with more cases than this stays whole in a set, until something needs the set listed.
const MAX_ELEMENT_CASES: u64 = 64;
/// The evaluator lists a lazy set of up to this size when it takes a part of it.
const SMALL_SET: u64 = 4096;

impl Circuit {
    fn description(&self, set: Sym) -> Option<Described> {
        let Sym::Const(value) = set else {
            return if let Some(Form::Described(described)) = self.form(set) { Some(described.clone()) } else { None };
        };
        let of = Sym::Const;
        Some(match value.lazy()? {
            Lazy::Subsets(base) => Described::Subsets(of(base)),
            Lazy::Sequences(base) => Described::Sequences(of(base)),
            Lazy::Functions { domain, range } => Described::Functions(of(domain), of(range)),
            Lazy::Product(sets) => {
                Described::Product(sets.domain().ok()?, sets.function_values().ok()?.iter().copied().map(of).collect())
            }
            Lazy::Union(a, b) => Described::Union(of(a), of(b)),
            Lazy::Intersection(a, b) => Described::Intersection(of(a), of(b)),
            Lazy::Difference(a, b) => Described::Difference(of(a), of(b)),
            _ => return None,
        })
    }

    /// Makes a described set, whose operands must be sets.
    pub(super) fn describe(&mut self, described: Described, operands: &[Sym]) -> Sym {
        self.require_sets(operands);
        self.intern(Form::Described(described))
    }

    fn require_sets(&mut self, operands: &[Sym]) {
        for &operand in operands {
            for (condition, arm) in self.arms(operand) {
                match self.listed_cases(arm) {
                    Some(cases) => {
                        cases.iter().filter(|case| !case.0.is_set()).for_each(|c| self.fail_if_both(condition, c.1));
                    }
                    None if matches!(self.form(arm), Some(Form::Function(_))) => self.fail(condition),
                    None => {}
                }
            }
        }
    }

    /// An upper bound on the size of a set, or nothing if it may be infinite.
    pub(super) fn size_bound(&self, set: Sym) -> Option<u64> {
        let size = |set: &Sym| deeper(|| self.size_bound(*set));
        let size_of_value = |value: Value| if value.is_set() { value.size_hint() } else { Some(0) };
        let power = |base: u64, exponent: u64| base.saturating_pow(exponent.min(64) as u32).max(1);
        match self.form(set) {
            None => set.constant().map_or(Some(0), size_of_value),
            Some(Form::Cases(cases)) => cases.iter().try_fold(0, |most, case| Some(size_of_value(case.0)?.max(most))),
            Some(Form::Mixture(arms)) => arms.iter().try_fold(0, |most, arm| Some(size(&arm.1)?.max(most))),
            Some(Form::Set(members)) => Some(members.len() as u64),
            Some(Form::Function(_)) => Some(0),
            Some(Form::Described(described)) => match described {
                Described::Subsets(base) => Some(power(2, size(base)?)),
                Described::Sequences(_) => None,
                Described::Functions(domain, range) => Some(power(size(range)?, size(domain)?)),
                Described::Product(_, sets) => {
                    sets.iter().try_fold(1u64, |all, set| Some(all.saturating_mul(size(set)?)))
                }
                Described::Union(a, b) => Some(size(a)?.saturating_add(size(b)?)),
                Described::Intersection(a, b) => size(a).into_iter().chain(size(b)).min(),
                Described::Difference(a, _) => size(a),
                Described::Elements(elements) => Some(elements.len() as u64),
            },
        }
    }

    /// The possible elements of a set. Anything else fails.
    pub fn members(&mut self, set: Sym) -> Result<Arc<Table>> {
        let listed = match self.form(set).cloned() {
            Some(Form::Set(members)) => return Ok(members),
            Some(Form::Described(described)) => {
                self.remembered((Question::Listing, set, set), |circuit| circuit.list(&described))?
            }
            _ => self.settled(set)?,
        };
        let parts = self.parts(listed)?;
        if parts.scalars.iter().any(|case| case.0.size_hint().is_some()) {
            return Err(unsupported("this set is too large to turn into a circuit"));
        }
        self.fail(!parts.is_set);
        Ok(parts.members.clone())
    }

    /// The elements to go through, and whether they are distinct and in the evaluator's order.
    pub(super) fn elements(&mut self, set: Sym) -> Result<(Vec<(Lit, Sym)>, bool)> {
        if let Some(Form::Described(Described::Elements(elements))) = self.form(set) {
            return Ok((elements.to_vec(), false));
        }
        Ok((self.members(set)?.iter().map(|member| (member.1, Sym::Const(member.0))).collect(), true))
    }

    fn list(&mut self, described: &Described) -> Result<Sym> {
        let mut rows = Vec::new();
        match described {
            Described::Subsets(base) => {
                let base = self.members(*base)?;
                let choices = base.iter().map(|row| vec![(None, Lit::TRUE), (Some(row.0), row.1)]).collect_vec();
                for (chosen, lit) in self.combinations(&choices)? {
                    rows.push((Value::sorted_set(&chosen.into_iter().flatten().collect_vec()), lit));
                }
            }
            Described::Functions(domain, range) => {
                let (domain, range) = (self.settled(*domain)?, self.members(*range)?);
                for &(keys, condition) in self.cases(domain)?.iter() {
                    let Some(count) = keys.listed().map(<[Value]>::len) else {
                        self.fail(condition);
                        continue;
                    };
                    for (values, lit) in self.combinations(&vec![range.to_vec(); count])? {
                        rows.push((Value::function(keys, &values), self.gates.and(condition, lit)));
                    }
                }
            }
            Described::Product(fields, sets) => {
                let choices: Vec<_> =
                    sets.iter().map(|&set| self.members(set).map(|all| all.to_vec())).try_collect()?;
                let products = self.combinations(&choices)?;
                rows.extend(products.into_iter().map(|(values, lit)| (Value::function(*fields, &values), lit)));
            }
            Described::Union(a, b) => return self.listed_union(*a, *b),
            Described::Intersection(a, b) if self.size_bound(*a).is_none() => return self.keep(*b, *a, true),
            Described::Intersection(a, b) => return self.keep(*a, *b, true),
            Described::Difference(a, b) => return self.keep(*a, *b, false),
            Described::Elements(elements) => return self.listed_elements(elements),
            Described::Sequences(_) => return Err(unsupported("a circuit cannot list a set of sequences")),
        }
        let members = self.table(rows);
        Ok(self.set_of_table(members))
    }

    /// The set of the settled elements whose conditions hold.
    pub(super) fn collect(&mut self, elements: Vec<(Lit, Sym)>) -> Result<Sym> {
        let is_wide = |element: &(Lit, Sym)| self.case_count(element.1) > MAX_ELEMENT_CASES;
        if !elements.iter().any(|element| self.has_structure(element.1) && is_wide(element)) {
            return self.listed_elements(&elements);
        }
        // Comparing them finds the clashes.
        for (index, a) in elements.iter().enumerate() {
            for b in &elements[..index] {
                let both = self.gates.and(a.0, b.0);
                self.under(both, |circuit| circuit.equal(a.1, b.1))?;
            }
        }
        Ok(self.intern(Form::Described(Described::Elements(elements.into()))))
    }

    fn listed_elements(&mut self, elements: &[(Lit, Sym)]) -> Result<Sym> {
        let mut rows = Vec::new();
        for &(condition, element) in elements {
            let cases = self.under(condition, |circuit| circuit.cases(element))?;
            rows.extend(cases.iter().map(|case| (case.0, self.gates.and(condition, case.1))));
        }
        self.set_of_rows(rows, elements.len() > 1)
    }

    fn set_of_rows(&mut self, rows: Vec<(Value, Lit)>, may_clash: bool) -> Result<Sym> {
        let members = self.table(rows);
        if may_clash && members.is_mixed() {
            let clash = self.clash_between(&members, &members)?;
            self.fail(clash);
        }
        Ok(self.set_of_table(members))
    }

    /// The union of the sets whose conditions hold.
    pub(super) fn flatten(&mut self, sets: &[(Lit, Sym)]) -> Result<Sym> {
        if sets.iter().any(|set| self.size_bound(set.1).is_none()) {
            return Err(unsupported("a circuit cannot take the UNION of sets that may be infinite"));
        }
        let mut rows = Vec::new();
        for &(condition, set) in sets {
            let members = self.under(condition, |circuit| circuit.members(set))?;
            rows.extend(members.iter().map(|member| (member.0, self.gates.and(condition, member.1))));
        }
        self.set_of_rows(rows, true)
    }

    pub(super) fn union(&mut self, a: Sym, b: Sym) -> Result<Sym> {
        if self.is_lazy(a) || self.is_lazy(b) {
            return Ok(self.describe(Described::Union(a, b), &[a, b]));
        }
        self.listed_union(a, b)
    }

    fn listed_union(&mut self, a: Sym, b: Sym) -> Result<Sym> {
        let (a, b) = (self.members(a)?, self.members(b)?);
        let clash = self.clash_between(&a, &b)?;
        self.fail(clash);
        let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let (mut rows, mut copied) = (Vec::with_capacity(few.len() + many.len()), 0);
        for &(value, lit) in few.iter() {
            let found = many.search(value);
            let at = found.unwrap_or_else(|at| at);
            rows.extend_from_slice(&many[copied..at]);
            rows.push((value, if found.is_ok() { self.gates.or(lit, many[at].1) } else { lit }));
            copied = at + usize::from(found.is_ok());
        }
        rows.extend_from_slice(&many[copied..]);
        Ok(self.set(rows))
    }

    fn is_small(&self, set: Sym) -> bool {
        !self.is_lazy(set) || self.size_bound(set).is_some_and(|size| size <= SMALL_SET)
    }

    pub(super) fn intersection(&mut self, a: Sym, b: Sym) -> Result<Sym> {
        match (self.is_small(a), self.is_small(b)) {
            (true, _) if !self.is_lazy(a) || self.is_lazy(b) => self.keep(a, b, true),
            (_, true) => self.keep(b, a, true),
            _ => Ok(self.describe(Described::Intersection(a, b), &[a, b])),
        }
    }

    pub(super) fn difference(&mut self, a: Sym, b: Sym) -> Result<Sym> {
        if self.is_small(a) { self.keep(a, b, false) } else { Ok(self.describe(Described::Difference(a, b), &[a, b])) }
    }

    /// The elements of `set` whose membership in `other` is `wanted`.
    fn keep(&mut self, set: Sym, other: Sym, wanted: bool) -> Result<Sym> {
        let members = self.members(set)?;
        let mut rows = members.to_vec();
        if self.is_lazy(other) {
            self.require_sets(&[other]);
        } else {
            let others = self.members(other)?;
            if self.clash_between(&members, &others)? == Lit::FALSE {
                rows.iter_mut().filter(|_| wanted).for_each(|row| row.1 = Lit::FALSE);
                for &(value, lit) in others.iter() {
                    if let Ok(at) = members.search(value) {
                        rows[at].1 = self.gates.and(members[at].1, if wanted { lit } else { !lit });
                    }
                }
                return Ok(self.set(rows));
            }
        }
        for (value, lit) in &mut rows {
            let is_in = self.under(*lit, |circuit| circuit.contains(other, Sym::Const(*value)))?;
            *lit = self.gates.and(*lit, if wanted { is_in } else { !is_in });
        }
        Ok(self.set(rows))
    }

    /// Does `test` hold for each item whose condition does? It stops at the first that fails the test.
    fn each_passes<T>(
        &mut self,
        items: impl IntoIterator<Item = (Lit, T)>,
        mut test: impl FnMut(&mut Circuit, T) -> Result<Lit>,
    ) -> Result<Lit> {
        let mut so_far = Lit::TRUE;
        for (condition, item) in items {
            self.spend(1)?;
            let (passes, fails) = self.attempt(|circuit| test(circuit, item))?;
            let fails = self.gates.and(condition, fails);
            self.fail_if_both(so_far, fails);
            let passes = self.gates.or(!condition, passes);
            so_far = self.gates.and(so_far, passes);
            if so_far == Lit::FALSE {
                break;
            }
        }
        Ok(so_far)
    }

    pub(super) fn is_subset(&mut self, a: Sym, b: Sym) -> Result<Lit> {
        if let (Some(Described::Subsets(a)), Some(Described::Subsets(b))) = (self.description(a), self.description(b)) {
            return self.is_subset(a, b);
        }
        self.require_sets(&[b]);
        let members = self.members(a)?;
        let members = members.iter().map(|member| (member.1, Sym::Const(member.0)));
        self.each_passes(members, |circuit, member| circuit.contains(b, member))
    }

    /// TLA+'s `\in`.
    pub fn contains(&mut self, set: Sym, element: Sym) -> Result<Lit> {
        let answer = match (set, element) {
            (Sym::Const(set), Sym::Const(element)) => self.outcome(set.contains(element).map(Value::bool)),
            _ => self.remembered((Question::Contains, set, element), |circuit| circuit.look_up(set, element))?,
        };
        Ok(self.truth(answer))
    }

    fn look_up(&mut self, set: Sym, element: Sym) -> Result<Sym> {
        let in_arm = |circuit: &mut Circuit, arm: Sym| circuit.contains(arm, element).map(Sym::bool);
        let plainly = |circuit: &mut Circuit, element: Sym| circuit.tabulate(&[element, set], |v| Op::In.apply(v));
        if set.constant().is_some() && !self.has_structure(element) {
            return plainly(self, element);
        }
        if let Some(described) = self.description(set) {
            return self.satisfies(&described, element).map(Sym::bool);
        }
        match (set.constant().and_then(Value::lazy), self.form(set).cloned()) {
            (Some(Lazy::Anything), _) => Ok(Sym::Const(Value::TRUE)),
            (Some(Lazy::Filter { .. }), _) => plainly(self, element),
            (Some(_), _) => {
                let arms = self.arms(element);
                self.each_arm(arms, |circuit, arm| match circuit.has_structure(arm) {
                    true => Ok(circuit.undefined()),
                    false => plainly(circuit, arm),
                })
            }
            (_, Some(Form::Mixture(arms))) if self.is_lazy(set) => self.each_arm(arms.iter().copied(), in_arm),
            (_, Some(Form::Cases(cases))) if self.is_lazy(set) => {
                self.each_arm(cases.iter().map(|case| (case.1, Sym::Const(case.0))), in_arm)
            }
            _ => {
                let (members, element) = (self.members(set)?, self.settled(element)?);
                self.is_among(&members, element).map(Sym::bool)
            }
        }
    }

    fn is_among(&mut self, members: &Table, element: Sym) -> Result<Lit> {
        if !self.has_structure(element) || self.case_count(element) <= members.len() as u64 {
            let cases = self.cases(element)?;
            if self.clash_between(&cases, members)? == Lit::FALSE {
                let each = cases.iter().map(|case| (case.1, members.condition(case.0)));
                return Ok(each.fold(Lit::FALSE, |found, (is, member)| self.gates.or_and(found, is, member)));
            }
        }
        // An absent element must be comparable with the greatest member.
        self.spend(members.len())?;
        let (mut found, mut clash) = (Lit::FALSE, Lit::FALSE);
        for &(value, lit) in members.iter() {
            let (same, clashes) = self.attempt(|circuit| circuit.equal(element, Sym::Const(value)))?;
            let same = self.gates.and(same, !clashes);
            found = self.gates.or_and(found, lit, same);
            clash = self.gates.ite(lit, clashes, clash);
        }
        self.fail_if_both(!found, clash);
        Ok(found)
    }

    fn satisfies(&mut self, described: &Described, element: Sym) -> Result<Lit> {
        let both = |circuit: &mut Circuit, tests: [(Sym, bool); 2]| {
            circuit.each_passes(tests.map(|test| (Lit::TRUE, test)), |circuit, (set, wanted)| {
                circuit.contains(set, element).map(|is_in| if wanted { is_in } else { !is_in })
            })
        };
        match *described {
            Described::Union(a, b) => return both(self, [(a, false), (b, false)]).map(|neither| !neither),
            Described::Intersection(a, b) => return both(self, [(a, true), (b, true)]),
            Described::Difference(a, b) => return both(self, [(a, true), (b, false)]),
            Described::Elements(ref elements) => {
                let mut found = Lit::FALSE;
                for &(condition, other) in elements.iter() {
                    let same = self.under(condition, |circuit| circuit.equal(element, other))?;
                    found = self.gates.or_and(found, condition, same);
                }
                return Ok(found);
            }
            _ => {}
        }
        let element = self.settled(element)?;
        let parts = self.parts(element)?;
        for &(scalar, lit) in parts.scalars.iter() {
            if scalar.clashes_with(Value::TRUE) || !scalar.is_model() {
                self.fail(lit);
            }
        }
        let wants_set = matches!(described, Described::Subsets(_));
        let (right, wrong) =
            if wants_set { (parts.is_set, parts.is_function) } else { (parts.is_function, parts.is_set) };
        self.fail(wrong);
        if right == Lit::FALSE {
            return Ok(Lit::FALSE);
        }
        let fits = self.under(right, |circuit| match described {
            Described::Subsets(base) => {
                let members = parts.members.iter().map(|member| (member.1, Sym::Const(member.0)));
                circuit.each_passes(members, |circuit, member| circuit.contains(*base, member))
            }
            _ => circuit.has_function_type(described, &parts.entries),
        })?;
        Ok(self.gates.and(right, fits))
    }

    fn has_function_type(&mut self, described: &Described, entries: &[Entry]) -> Result<Lit> {
        let in_range = |range: Sym| entries.iter().map(|entry| (entry.present, (range, entry.value))).collect_vec();
        let (has_domain, tests) = match *described {
            Described::Sequences(base) => (self.is_sequence(entries), in_range(base)),
            Described::Functions(domain, _) if self.size_bound(domain).is_none() => match domain {
                Sym::Const(_) => return Ok(Lit::FALSE),
                _ => return Err(unsupported("a circuit cannot hold functions on a set that may be infinite")),
            },
            Described::Functions(domain, range) => {
                let keys = self.domain(entries);
                (self.equal(keys, domain)?, in_range(range))
            }
            Described::Product(fields, ref sets) => {
                let wanted = fields.listed().unwrap_or_default().iter().zip(sets);
                let (mut agreed, mut tests) = (Vec::new(), Vec::new());
                for pair in entries.iter().merge_join_by(wanted, |entry, field| entry.key.cmp(field.0)) {
                    match pair {
                        EitherOrBoth::Both(entry, (_, &set)) => {
                            agreed.push(entry.present);
                            tests.push((Lit::TRUE, (set, entry.value)));
                        }
                        EitherOrBoth::Left(extra) => agreed.push(!extra.present),
                        EitherOrBoth::Right(_) => return Ok(Lit::FALSE),
                    }
                }
                (self.gates.all(agreed), tests)
            }
            _ => return Ok(Lit::FALSE),
        };
        let has_range = self.under(has_domain, |circuit| {
            circuit.each_passes(tests, |circuit, (set, value)| circuit.contains(set, value))
        })?;
        Ok(self.gates.and(has_domain, has_range))
    }

    /// Must going through these elements in order be reported?
    pub(super) fn order_matters(&self, members: &Table) -> bool {
        self.watches_order && members.iter().any(|member| member.0.has_model_values())
    }

    pub(super) fn cardinality(&mut self, set: Sym) -> Result<Sym> {
        self.remembered((Question::Cardinality, set, set), |circuit| {
            let members = circuit.members(set)?;
            circuit.count(&members)
        })
    }

    /// How many of the conditions hold.
    pub(super) fn count(&mut self, members: &Table) -> Result<Sym> {
        let open = members.iter().map(|member| member.1).filter(|&lit| lit != Lit::TRUE).collect_vec();
        self.afford((open.len() as u64).pow(2))?;
        let mut at_least = vec![Lit::TRUE];
        for &lit in &open {
            at_least.push(Lit::FALSE);
            for count in (1..at_least.len()).rev() {
                at_least[count] = self.gates.or_and(at_least[count], at_least[count - 1], lit);
            }
        }
        at_least.push(Lit::FALSE);
        let counts = at_least.windows(2).zip((members.len() - open.len()) as i64..);
        let cases = counts.map(|(pair, count)| (Value::int(count), self.gates.and(pair[0], !pair[1]))).collect();
        Ok(self.one_of(cases))
    }

    /// `low..high`
    pub(super) fn interval(&mut self, low: Sym, high: Sym) -> Result<Sym> {
        let (lows, highs) = (self.integers(low), self.integers(high));
        let (Some(&(first, _)), Some(&(last, _))) = (lows.first(), highs.last()) else { return Ok(Sym::UNDEFINED) };
        if last.saturating_sub(first) >= SMALL_SET as i64 {
            return self.tabulate(&[low, high], |bounds| Op::Interval.apply(bounds));
        }
        let mut rows = Vec::new();
        for number in (first..=last).map(Value::int) {
            let from_low = self.less(Op::LessEq, low, Sym::Const(number))?;
            let to_high = self.less(Op::LessEq, Sym::Const(number), high)?;
            rows.push((number, self.gates.and(from_low, to_high)));
        }
        Ok(self.set(rows))
    }
}
