//! Grounds an action, or an initial predicate, into branches that each give one state. The rules are the evaluator's.

use super::symbolic::unsupported;
use super::{Grounder, Lit, Locals, Sym};
use crate::diagnostic::Result;
use crate::eval::assigning;
use crate::library::Op;
use crate::model::ir::{Binder, Expr, ExprId};
use crate::value::deeper;

/// How deep recursive actions are unrolled.
const MAX_ACTION_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Branch {
    pub guard: Lit,
    /// By variable. It means something only where the guard holds, and need not fit any layout.
    pub next: Vec<Sym>,
}

/// Where `fails` is false, the branches whose guards hold are the evaluator's successors, in its order.
#[derive(Clone, Debug)]
pub struct Branches {
    pub branches: Vec<Branch>,
    pub fails: Lit,
}

#[derive(Clone, Copy)]
struct Mode<'a> {
    /// The variables to assign are the unprimed ones.
    initial: bool,
    /// Inside `ENABLED`, guards short-circuit.
    first_only: bool,
    depth: usize,
    /// The variables that the conjuncts before are sure to have assigned.
    assigned: &'a [usize],
}

impl Grounder {
    pub fn action(&mut self, body: ExprId, locals: &Locals, state: &[Sym]) -> Result<Branches> {
        self.generate(body, locals, state, false)
    }

    pub fn initial(&mut self, init: ExprId) -> Result<Branches> {
        self.generate(init, &[], &[], true)
    }

    fn generate(&mut self, body: ExprId, locals: &Locals, state: &[Sym], initial: bool) -> Result<Branches> {
        let found = self.start(locals, state, &[], |grounder| {
            let mut branches = grounder.search(body, Mode { initial, first_only: false, depth: 0, assigned: &[] })?;
            branches.iter_mut().for_each(|branch| branch.next.truncate(grounder.ir.variables.len()));
            for incomplete in branches.extract_if(.., |branch| branch.next.contains(&Sym::UNSET)) {
                grounder.circuit.fail(incomplete.guard);
            }
            Ok(branches)
        })?;
        Ok(Branches { branches: found.value, fails: found.fails })
    }

    fn unassigned(&self, guard: Lit) -> Branch {
        Branch { guard, next: vec![Sym::UNSET; self.next.len()] }
    }

    fn search(&mut self, body: ExprId, mode: Mode) -> Result<Vec<Branch>> {
        let mut branches = Vec::new();
        self.steps(body, self.unassigned(Lit::TRUE), mode, &mut branches)?;
        Ok(branches)
    }

    pub(super) fn enabled(&mut self, action: ExprId, primed: bool) -> Result<Lit> {
        let outer = (self.current.clone(), self.next.clone());
        if primed {
            self.current.clone_from(&self.next);
        }
        let branches = self.search(action, Mode { initial: false, first_only: true, depth: 0, assigned: &[] });
        (self.current, self.next) = outer;
        Ok(self.circuit.gates.any(branches?.iter().map(|branch| branch.guard)))
    }

    /// Evaluates something on a branch, where its guard holds and with what it has assigned.
    fn on<T>(
        &mut self,
        branch: &Branch,
        mode: Mode,
        work: impl FnOnce(&mut Grounder) -> Result<T>,
    ) -> Result<Option<T>> {
        let assigned = if mode.initial { &mut self.current } else { &mut self.next };
        assigned.copy_from_slice(&branch.next);
        self.under(branch.guard, work)
    }

    fn narrowed(&mut self, branch: &Branch, condition: Lit) -> Branch {
        Branch { guard: self.circuit.gates.and(branch.guard, condition), next: branch.next.clone() }
    }

    /// Adds to `out` the branch, as far as it passes the test.
    fn require(
        &mut self,
        mut branch: Branch,
        mode: Mode,
        out: &mut Vec<Branch>,
        test: impl FnOnce(&mut Grounder) -> Result<Lit>,
    ) -> Result<()> {
        let passes = self.on(&branch, mode, test)?.unwrap_or(Lit::FALSE);
        branch.guard = self.circuit.gates.and(branch.guard, passes);
        out.extend((branch.guard != Lit::FALSE).then_some(branch));
        Ok(())
    }

    /// Adds to `out` the ways in which `id` continues a branch.
    fn steps(&mut self, id: ExprId, branch: Branch, mode: Mode, out: &mut Vec<Branch>) -> Result<()> {
        if branch.guard == Lit::FALSE {
            return Ok(());
        }
        let found = self.circuit.spend(2).and_then(|()| deeper(|| self.steps_here(id, branch, mode, out)));
        found.map_err(|error| error.at(self.ir.span(id)))
    }

    fn steps_here(&mut self, id: ExprId, branch: Branch, mode: Mode, out: &mut Vec<Branch>) -> Result<()> {
        let ir = self.ir.clone();
        if ir.level(id) < assigning::level(mode.initial) || self.only_tests(id, mode) {
            return self.require(branch, mode, out, |grounder| grounder.test(id, !mode.first_only));
        }
        match *ir.expr(id) {
            Expr::And(ref items) => {
                let (mut branches, mut assigned) = (vec![branch], mode.assigned.to_vec());
                for &item in items {
                    for branch in std::mem::take(&mut branches) {
                        self.steps(item, branch, Mode { assigned: &assigned, ..mode }, &mut branches)?;
                    }
                    self.add_assigned(item, mode, &mut assigned);
                }
                out.append(&mut branches);
            }
            Expr::Or(ref items) => items.iter().try_for_each(|&item| self.steps(item, branch.clone(), mode, out))?,
            Expr::Named { body, .. } | Expr::Let(_, body) => self.steps(body, branch, mode, out)?,
            Expr::Local(local) if let Some(body) = ir.local(local).definition => self.steps(body, branch, mode, out)?,
            Expr::If(condition, then, _) | Expr::Implies(condition, then) => {
                let Some(holds) = self.on(&branch, mode, |g| g.test(condition, false))? else { return Ok(()) };
                let (yes, no) = (self.narrowed(&branch, holds), self.narrowed(&branch, !holds));
                self.steps(then, yes, mode, out)?;
                match *ir.expr(id) {
                    Expr::If(.., otherwise) => self.steps(otherwise, no, mode, out)?,
                    _ => out.extend((no.guard != Lit::FALSE).then_some(no)),
                }
            }
            Expr::Bind { binder: binder @ (Binder::Exists | Binder::Forall), local, domain, body } => {
                let splits = binder == Binder::Forall;
                let members = |g: &mut Grounder| g.eval(domain).and_then(|domain| g.ways(domain, mode, splits));
                let Some(members) = self.on(&branch, mode, members)? else { return Ok(()) };
                let mut with_member = |grounder: &mut Grounder, member, branch, out: &mut Vec<Branch>| {
                    grounder.with(local, member, |grounder| grounder.steps(body, branch, mode, out))
                };
                if binder == Binder::Forall {
                    return self.for_all(&members, branch, out, &mut with_member);
                }
                for &(member, present) in members.iter() {
                    let narrowed = self.narrowed(&branch, present);
                    with_member(self, member, narrowed, out)?;
                }
            }
            Expr::Op(op @ (Op::Equal | Op::In | Op::SubsetEq), ref sides)
                if let Some(variable) = self.target(sides[0], mode) =>
            {
                self.assignment(op, variable, sides[1], branch, mode, out)?;
            }
            Expr::Call(callee, ref args) if ir.recursive(callee).level >= assigning::level(mode.initial) => {
                if mode.depth == MAX_ACTION_DEPTH {
                    return Err(unsupported("this action recurses too deeply for a circuit"));
                }
                let Some(bindings) = self.on(&branch, mode, |g| g.arguments(callee, args))? else { return Ok(()) };
                let inner = Mode { depth: mode.depth + 1, assigned: &[], ..mode };
                self.with_all(&bindings, |grounder| grounder.steps(ir.recursive(callee).body, branch, inner, out))?;
            }
            Expr::Compose(first, second) => {
                let mut middles = Vec::new();
                self.steps(first, self.unassigned(branch.guard), Mode { assigned: &[], ..mode }, &mut middles)?;
                for middle in middles {
                    let outer = std::mem::replace(&mut self.current, middle.next);
                    let result = self.steps(second, Branch { guard: middle.guard, ..branch.clone() }, mode, out);
                    self.current = outer;
                    result?;
                }
            }
            _ => self.require(branch, mode, out, |grounder| grounder.test(id, false))?,
        }
        Ok(())
    }

    /// The elements of a set, each with its condition; or, unless `all` are needed, one that a solver chooses.
    fn ways(&mut self, set: Sym, mode: Mode, all: bool) -> Result<Vec<(Sym, Lit)>> {
        match &mut self.choices {
            Some(choices) if !all && !mode.first_only => {
                choices.element(&mut self.circuit, set).map(|(present, value)| vec![(value, present)])
            }
            _ => Ok(self.circuit.members(set)?.iter().map(|member| (Sym::Const(member.0), member.1)).collect()),
        }
    }

    fn only_tests(&mut self, id: ExprId, mode: Mode) -> bool {
        let is_assigned = |variable| mode.assigned.contains(&variable);
        !mode.assigned.is_empty() && assigning::only_tests(&self.evaluator.uses(id), mode.initial, is_assigned)
    }

    /// Adds the variables that `id` assigns outside any choice or condition.
    fn add_assigned(&self, id: ExprId, mode: Mode, assigned: &mut Vec<usize>) {
        match self.ir.expr(self.ir.unwrapped(id)) {
            Expr::And(items) if self.ir.level(id) >= assigning::level(mode.initial) => {
                items.iter().for_each(|&item| deeper(|| self.add_assigned(item, mode, assigned)));
            }
            Expr::Compose(_, second) => deeper(|| self.add_assigned(*second, mode, assigned)),
            Expr::Op(Op::Equal | Op::In | Op::SubsetEq, sides) => assigned.extend(self.target(sides[0], mode)),
            _ => {}
        }
    }

    /// Takes the first element, then the others from the last.
    fn for_all<T: Copy>(
        &mut self,
        members: &[(T, Lit)],
        branch: Branch,
        out: &mut Vec<Branch>,
        body: &mut impl FnMut(&mut Grounder, T, Branch, &mut Vec<Branch>) -> Result<()>,
    ) -> Result<()> {
        let (mut firsts, mut others, mut some_before) = (Vec::new(), Vec::new(), Lit::FALSE);
        for &(member, present) in members {
            firsts.push((member, self.circuit.gates.and(present, !some_before)));
            others.push((member, self.circuit.gates.and(present, some_before)));
            some_before = self.circuit.gates.or(some_before, present);
        }
        let mut branches = vec![branch];
        for (member, present) in firsts.into_iter().chain(others.into_iter().rev()) {
            for branch in std::mem::take(&mut branches) {
                let (with, without) = (self.narrowed(&branch, present), self.narrowed(&branch, !present));
                let mut continued = Vec::new();
                body(self, member, with, &mut continued)?;
                match &mut continued[..] {
                    // A test, which need not split the branch.
                    [only] if only.next == without.next => {
                        only.guard = self.circuit.gates.or(only.guard, without.guard)
                    }
                    _ => continued.extend((without.guard != Lit::FALSE).then_some(without)),
                }
                branches.append(&mut continued);
            }
        }
        out.append(&mut branches);
        Ok(())
    }

    fn target(&self, id: ExprId, mode: Mode) -> Option<usize> {
        assigning::target(&self.ir, id, mode.initial).filter(|&variable| variable < self.next.len())
    }

    fn assignment(
        &mut self,
        op: Op,
        variable: usize,
        source: ExprId,
        branch: Branch,
        mode: Mode,
        out: &mut Vec<Branch>,
    ) -> Result<()> {
        let operand = |grounder: &mut Grounder| match op {
            Op::Equal => grounder.settled(source),
            Op::In => grounder.eval(source),
            _ => grounder.eval(source).and_then(|set| grounder.circuit.operate(Op::Subsets, &[set])),
        };
        let assigned = branch.next[variable];
        if assigned != Sym::UNSET {
            return self.require(branch, mode, out, |grounder| match operand(grounder)? {
                value if op == Op::Equal => grounder.circuit.equal(assigned, value),
                set => grounder.circuit.contains(set, assigned),
            });
        }
        let choices = self.on(&branch, mode, |grounder| match operand(grounder)? {
            value if op == Op::Equal => Ok(vec![(value, Lit::TRUE)]),
            set => grounder.ways(set, mode, false),
        })?;
        for (value, present) in choices.into_iter().flatten() {
            self.circuit.spend(1)?;
            let mut chosen = self.narrowed(&branch, present);
            chosen.next[variable] = value;
            out.extend((chosen.guard != Lit::FALSE && value != Sym::UNDEFINED).then_some(chosen));
        }
        Ok(())
    }
}
