//! Unrolls recursive definitions.
//!
//! A call is split into the cases of its arguments while those are few, so that the recursion is concrete and its
//! results are shared. Otherwise it goes on symbolically until the conditions on the way to it contradict each other.
//! What is still going at the depth limit is *cut*: it counts as failing.

use super::{Form, Grounder, Lit, Sym};
use crate::diagnostic::Result;
use crate::model::ir::{ExprId, LocalId, RecursiveId};

const MAX_SPLIT: u64 = 256;
const MAX_DEPTH: usize = 2000;
/// Symbolic calls may nest this much deeper than their first arguments are large.
const SPARE_DEPTH: usize = 8;

type Bindings = Vec<(LocalId, (Sym, Lit))>;

impl Grounder {
    /// An argument fails only if it is used.
    pub(super) fn arguments(&mut self, callee: RecursiveId, args: &[ExprId]) -> Result<Bindings> {
        let params = self.ir.recursive(callee).params.clone();
        params.into_iter().zip(args).map(|(param, &arg)| Ok((param, self.attempt(|g| g.eval(arg))?))).collect()
    }

    pub(super) fn call(&mut self, callee: RecursiveId, args: &[ExprId]) -> Result<Sym> {
        let bindings = self.arguments(callee, args)?;
        let is_outermost = self.calls.path.is_empty();
        if is_outermost {
            self.calls.path.push(Lit::TRUE);
        }
        let result = self.split(self.ir.recursive(callee).body, bindings);
        if is_outermost {
            self.calls.path.clear();
        }
        result
    }

    /// Splits the first argument that has few cases, and goes on with the rest.
    fn split(&mut self, body: ExprId, bindings: Bindings) -> Result<Sym> {
        let mut product = 1;
        let is_few = |&(_, (value, fails)): &(LocalId, (Sym, Lit))| {
            let count = self.circuit.case_count(value);
            product = count.max(1).saturating_mul(product);
            count > 1 && fails != Lit::TRUE
        };
        let splittable: Vec<bool> = bindings.iter().map(is_few).collect();
        // Samples tell where a symbolic recursion ends, which spares following every path.
        let is_worth_it = product <= MAX_SPLIT && self.circuit.samples.is_none();
        let Some(index) = splittable.iter().position(|&few| few).filter(|_| is_worth_it) else {
            return self.enter(body, &bindings);
        };
        let (value, fails) = bindings[index].1;
        let cases = self.circuit.under(!fails, |circuit| circuit.cases(value))?;
        let mut arms = Vec::new();
        let defined =
            cases.iter().map(|case| (self.circuit.gates.and(case.1, !fails), (Sym::Const(case.0), Lit::FALSE)));
        for (condition, binding) in defined.chain([(fails, (Sym::UNDEFINED, Lit::TRUE))]).collect::<Vec<_>>() {
            let mut narrowed = bindings.clone();
            narrowed[index].1 = binding;
            arms.extend(self.under(condition, |grounder| grounder.split(body, narrowed))?.map(|arm| (condition, arm)));
        }
        Ok(self.circuit.select(arms))
    }

    fn enter(&mut self, body: ExprId, bindings: &Bindings) -> Result<Sym> {
        let sizes = bindings.iter().map(|binding| self.size(binding.1.0));
        let (size, outer) = (sizes.sum::<usize>(), self.calls.allowance);
        let allowance = if size > 0 { Some(outer.unwrap_or(size + SPARE_DEPTH)) } else { None };
        self.with_all(bindings, |grounder| {
            let (key, _) = grounder.key(body);
            let calls = &mut grounder.calls;
            let is_unlikely = size > 0 && calls.path.last().is_some_and(|&path| grounder.circuit.is_unlikely(path));
            if is_unlikely || allowance == Some(0) || calls.open.len() == MAX_DEPTH || calls.open.contains(&key) {
                calls.cuts += 1;
                return Ok(grounder.circuit.undefined());
            }
            calls.allowance = allowance.map(|left| left - 1).or(outer);
            calls.open.push(key);
            let result = grounder.remembered(body, false);
            grounder.calls.open.pop();
            grounder.calls.allowance = outer;
            result
        })
    }

    /// How many steps a recursion could take through a symbolic value.
    fn size(&self, value: Sym) -> usize {
        match self.circuit.form(value) {
            None => 0,
            Some(Form::Cases(rows) | Form::Set(rows)) => rows.len(),
            Some(Form::Function(entries)) => entries.len(),
            Some(Form::Mixture(arms)) => arms.iter().map(|arm| self.size(arm.1)).sum(),
            Some(Form::Described(_)) => self.circuit.size_bound(value).unwrap_or(0).min(MAX_DEPTH as u64) as usize,
        }
    }
}
