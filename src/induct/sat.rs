//! The SAT solver, and the translation of gates into its clauses. No other module knows which solver it is.
//!
//! A gate becomes clauses only when a query needs it, and only in the direction that is needed (Plaisted and
//! Greenbaum). So a query costs what it touches, and a lemma costs its ground clauses and no variables. The price is
//! that only the inputs of a model mean anything.

use cadical_sys::{CaDiCal, Status, Terminator};
use hashbrown::{HashMap, HashSet};

use crate::circuit::{Assignment, Gate, Gates, Lit};
use crate::diagnostic::Result;
use crate::explore::Stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Satisfiable,
    Unsatisfiable,
    /// The conflicts allowed were not enough.
    Unknown,
}

pub struct Solver {
    engine: CaDiCal,
    /// By node. A solver knows few of a circuit's.
    variables: HashMap<usize, i32>,
    /// The literals whose variable implies them.
    defined: HashSet<Lit>,
    preferred: Vec<i32>,
    size: usize,
    stop: Stop,
}

impl Terminator for Stop {
    fn terminated(&mut self) -> bool {
        self.check().is_err()
    }
}

impl Solver {
    pub fn new(stop: &Stop) -> Solver {
        let mut engine = CaDiCal::new();
        // Lucky guesses would ignore our phases. The others pay off in one long run, not in thousands of short ones.
        for option in ["lucky", "factor", "preprocesslight", "shrink", "eagersubsume"] {
            engine.set(option, 0);
        }
        // Sets come out small when what nothing decides is false.
        engine.set("phase", 0);
        engine.connect_terminator(stop.clone());
        Solver {
            engine,
            variables: HashMap::new(),
            defined: HashSet::new(),
            preferred: vec![],
            size: 0,
            stop: stop.clone(),
        }
    }

    /// The literals in the clauses so far.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Does any clause mention this node?
    pub fn knows(&self, lit: Lit) -> bool {
        self.variables.contains_key(&lit.node())
    }

    fn literal(&mut self, lit: Lit) -> i32 {
        let fresh = self.variables.len() as i32 + 1;
        let variable = *self.variables.entry(lit.node()).or_insert(fresh);
        if lit.is_negated() { -variable } else { variable }
    }

    fn clause(&mut self, lits: impl IntoIterator<Item = Lit>) {
        for lit in lits {
            let literal = self.literal(lit);
            self.engine.add(literal);
            self.size += 1;
        }
        self.engine.add(0);
    }

    /// Adds the clauses by which the variable of `root` implies it.
    pub fn define(&mut self, gates: &Gates, root: Lit) {
        if self.defined.contains(&root) || matches!(gates.gate(root.node()), Gate::Input(_)) {
            self.literal(root);
            return;
        }
        let private = self.used_once(gates, root);
        let conjuncts = |node: usize| {
            let (mut found, mut open) = (Vec::new(), vec![node]);
            while let Some(node) = open.pop() {
                let Gate::And(a, b) = gates.gate(node) else { continue };
                for part in [a, b] {
                    if !part.is_negated() && private.contains(&part.node()) {
                        open.push(part.node());
                    } else {
                        found.push(part);
                    }
                }
            }
            found
        };
        let disjuncts = |lit: Lit| conjuncts(lit.node()).into_iter().map(|part| !part).collect::<Vec<_>>();
        let mut needed = vec![root];
        while let Some(lit) = needed.pop() {
            let clauses = match gates.gate(lit.node()) {
                Gate::Input(_) => continue,
                _ if !self.defined.insert(lit) => continue,
                Gate::False if lit == Lit::FALSE => vec![Vec::new()],
                Gate::False => continue,
                Gate::And(..) if lit.is_negated() => vec![disjuncts(lit)],
                Gate::And(..) => {
                    let clause = |part: Lit| if private.contains(&part.node()) { disjuncts(part) } else { vec![part] };
                    conjuncts(lit.node()).into_iter().map(clause).collect()
                }
            };
            for clause in clauses {
                self.clause(clause.iter().copied().chain([!lit]));
                needed.extend(clause);
            }
        }
    }

    /// The new gates below `root` that only one gate reads. They need no variable of their own.
    fn used_once(&self, gates: &Gates, root: Lit) -> HashSet<usize> {
        let (mut readers, mut open) = (HashMap::<usize, u32>::new(), vec![root.node()]);
        while let Some(node) = open.pop() {
            let Gate::And(a, b) = gates.gate(node) else { continue };
            for part in [a, b] {
                if !self.knows(part) && matches!(gates.gate(part.node()), Gate::And(..)) {
                    let count = readers.entry(part.node()).or_default();
                    *count += 1;
                    if *count == 1 {
                        open.push(part.node());
                    }
                }
            }
        }
        readers.into_iter().filter(|&(_, count)| count == 1).map(|(node, _)| node).collect()
    }

    /// Makes `lit` hold in every later query.
    pub fn require(&mut self, gates: &Gates, lit: Lit) {
        self.define(gates, lit);
        self.clause([lit]);
    }

    /// Makes the solver try each of `lits` before its negation, in place of earlier preferences.
    pub fn prefer(&mut self, lits: &[Lit]) {
        std::mem::take(&mut self.preferred).into_iter().for_each(|literal| self.engine.unphase(literal));
        for &lit in lits {
            if self.knows(lit) {
                let literal = self.literal(lit);
                self.engine.phase(literal);
                self.preferred.push(literal);
            }
        }
    }

    /// Can all the `assumptions` hold at once?
    pub fn solve(&mut self, gates: &Gates, assumptions: &[Lit], conflicts: Option<u32>) -> Result<Answer> {
        self.stop.check()?;
        assumptions.iter().for_each(|&lit| self.define(gates, lit));
        for &lit in assumptions {
            let literal = self.literal(lit);
            self.engine.assume(literal);
        }
        if let Some(conflicts) = conflicts {
            self.engine.limit("conflicts", conflicts.try_into().unwrap_or(i32::MAX));
        }
        match self.engine.solve() {
            Status::SATISFIABLE => Ok(Answer::Satisfiable),
            Status::UNSATISFIABLE => Ok(Answer::Unsatisfiable),
            Status::UNKNOWN => self.stop.check().map(|()| Answer::Unknown),
        }
    }

    /// After [`Answer::Satisfiable`]: the value of an input, or `None` if either will do.
    fn value(&mut self, input: Lit) -> Option<bool> {
        let literal = self.knows(input).then(|| self.literal(input))?;
        Some((self.engine.val(literal.abs()) > 0) == (literal > 0))
    }

    /// After [`Answer::Satisfiable`]: the value of every gate.
    pub fn assignment(&mut self, gates: &Gates) -> Assignment {
        let nodes = (0..gates.node_count()).filter(|&node| matches!(gates.gate(node), Gate::Input(_)));
        let variables = nodes.map(|node| self.variables.get(&node).copied().unwrap_or(0));
        let inputs: Vec<bool> = variables.map(|variable| variable != 0 && self.engine.val(variable) > 0).collect();
        gates.evaluate(|input| inputs[input])
    }

    /// After [`Answer::Satisfiable`]: moves to a model that grants as many of the `wishes`, which are inputs, as can be
    /// granted together with those that this one does. Returns the positions of the others.
    pub fn closest(
        &mut self,
        gates: &Gates,
        assumptions: &[Lit],
        wishes: &[Lit],
        conflicts: u32,
    ) -> Result<Vec<usize>> {
        let (mut assumptions, mut unmet) = (assumptions.to_vec(), (0..wishes.len()).collect::<Vec<_>>());
        loop {
            assumptions.extend(unmet.extract_if(.., |at| self.value(wishes[*at]) != Some(false)).map(|at| wishes[at]));
            if unmet.is_empty() {
                return Ok(unmet);
            }
            for &at in &unmet {
                let literal = self.literal(wishes[at]);
                self.engine.constrain(literal);
            }
            self.engine.constrain(0);
            if self.solve(gates, &assumptions, Some(conflicts))? != Answer::Satisfiable {
                return Ok(unmet);
            }
        }
    }

    /// After [`Answer::Unsatisfiable`] for `fixed` and `others` together: the positions of a part of `others` that is
    /// enough. None of it can go, as far as `conflicts` can tell. Later ones are the first to go.
    pub fn core(&mut self, gates: &Gates, fixed: &[Lit], others: &[Lit], conflicts: u32) -> Result<Vec<usize>> {
        let (mut needed, mut open) = (Vec::new(), (0..others.len()).collect::<Vec<_>>());
        open.retain(|&at| self.was_used(others[at]));
        while let Some(last) = open.pop() {
            let rest = fixed.iter().copied().chain(needed.iter().chain(&open).map(|&at: &usize| others[at]));
            match self.solve(gates, &rest.collect::<Vec<_>>(), Some(conflicts))? {
                Answer::Unsatisfiable => open.retain(|&at| self.was_used(others[at])),
                _ => needed.insert(0, last),
            }
        }
        Ok(needed)
    }

    fn was_used(&mut self, assumption: Lit) -> bool {
        let literal = self.literal(assumption);
        self.engine.failed(literal)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const INPUTS: usize = 5;

    proptest! {
        #[test]
        fn answers_agree_with_truth_tables(
            wiring in prop::collection::vec(any::<[(usize, bool); 2]>(), 1..40),
            queries in prop::collection::vec(any::<[(usize, bool); 2]>(), 1..12),
        ) {
            let mut gates = Gates::default();
            let mut lits: Vec<Lit> = (0..INPUTS).map(|_| gates.input()).collect();
            let pick = |lits: &[Lit], (at, negated): (usize, bool)| {
                if negated { !lits[at % lits.len()] } else { lits[at % lits.len()] }
            };
            for [a, b] in wiring {
                lits.push(gates.and(pick(&lits, a), pick(&lits, b)));
            }
            let mut solver = Solver::new(&Stop::default());
            for query in queries {
                let query = query.map(|end| pick(&lits, end));
                let satisfies = |row: usize| {
                    let assignment = gates.evaluate(|input| row >> input & 1 == 1);
                    query.iter().all(|&lit| assignment.holds(lit))
                };
                let found = solver.solve(&gates, &query, None).unwrap() == Answer::Satisfiable;
                prop_assert_eq!(found, (0..1 << INPUTS).any(satisfies));
                if found {
                    let row = (0..INPUTS).map(|at| usize::from(solver.value(lits[at]) == Some(true)) << at).sum();
                    prop_assert!(satisfies(row));
                }
            }
        }
    }
}
