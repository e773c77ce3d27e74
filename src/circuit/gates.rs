//! An and-inverter graph: Boolean functions of numbered inputs.
//!
//! Gates are shared and folded as they are made, and a gate's operands always precede it.

use std::ops::Not;

use hashbrown::HashMap;

/// A node of the graph, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit(u32);

impl Lit {
    pub const FALSE: Lit = Lit(0);
    pub const TRUE: Lit = Lit(1);

    pub fn constant(value: bool) -> Lit {
        Lit(value.into())
    }

    /// An index for [`Gates::gate`].
    pub fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_constant(self) -> bool {
        self.node() == 0
    }
}

impl Not for Lit {
    type Output = Lit;

    fn not(self) -> Lit {
        Lit(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Node 0.
    False,
    /// Inputs are numbered from 0 in the order in which they are made.
    Input(usize),
    And(Lit, Lit),
}

#[derive(Clone, Copy)]
struct Node {
    gate: Gate,
    /// Of the nodes in one group, at most one is true. 0 for none.
    group: u32,
}

#[derive(Clone)]
pub struct Gates {
    nodes: Vec<Node>,
    shared: HashMap<(Lit, Lit), Lit>,
    inputs: usize,
}

impl Default for Gates {
    fn default() -> Gates {
        Gates { nodes: vec![Node { gate: Gate::False, group: 0 }], shared: HashMap::new(), inputs: 0 }
    }
}

/// The truth of every node under one choice of inputs.
pub struct Assignment(Vec<bool>);

impl Assignment {
    pub fn holds(&self, lit: Lit) -> bool {
        self.0[lit.node()] != lit.is_negated()
    }
}

impl Gates {
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn gate(&self, node: usize) -> Gate {
        self.nodes[node].gate
    }

    fn push(&mut self, gate: Gate) -> Lit {
        self.nodes.push(Node { gate, group: 0 });
        Lit((self.nodes.len() as u32 - 1) << 1)
    }

    pub fn input(&mut self) -> Lit {
        self.inputs += 1;
        self.push(Gate::Input(self.inputs - 1))
    }

    /// New inputs, and the condition that at most one of them is true. Later gates take that condition for granted,
    /// so whoever chooses the inputs must respect it.
    pub fn exclusive_inputs(&mut self, count: usize) -> (Vec<Lit>, Lit) {
        let inputs: Vec<Lit> = (0..count).map(|_| self.input()).collect();
        let (mut some, mut several) = (Lit::FALSE, Lit::FALSE);
        for &input in &inputs {
            let again = self.and(some, input);
            several = self.or(several, again);
            some = self.or(some, input);
        }
        for input in &inputs {
            self.nodes[input.node()].group = inputs[0].0;
        }
        (inputs, !several)
    }

    /// Is it plain, without looking into gates, that `a` and `b` are never both true?
    fn excludes(&self, a: Lit, b: Lit) -> bool {
        let group = |lit: Lit| self.nodes[lit.node()].group;
        a == !b || (a != b && !a.is_negated() && !b.is_negated() && group(a) != 0 && group(a) == group(b))
    }

    fn implies(&self, a: Lit, b: Lit) -> bool {
        self.excludes(a, !b)
    }

    /// `a /\ b` in a simpler form, found by looking one gate into `a`.
    fn simplified(&mut self, a: Lit, b: Lit) -> Option<Lit> {
        let Gate::And(x, y) = self.gate(a.node()) else { return self.implies(b, a).then_some(b) };
        let refuted = self.excludes(x, b) || self.excludes(y, b);
        if a.is_negated() {
            return match () {
                _ if refuted => Some(b),
                _ if self.implies(b, x) => Some(self.and(b, !y)),
                _ if self.implies(b, y) => Some(self.and(b, !x)),
                _ => None,
            };
        }
        let refuted = refuted
            || matches!(self.gate(b.node()), Gate::And(v, w) if !b.is_negated()
                && [(x, v), (x, w), (y, v), (y, w)].iter().any(|&(p, q)| self.excludes(p, q)));
        if refuted { Some(Lit::FALSE) } else { (self.implies(x, b) || self.implies(y, b)).then_some(a) }
    }

    #[inline]
    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        match (a.min(b), a.max(b)) {
            (Lit::FALSE, _) => Lit::FALSE,
            (Lit::TRUE, other) => other,
            (a, b) if a == b => a,
            (a, b) => self.and_of_distinct(a, b),
        }
    }

    fn and_of_distinct(&mut self, a: Lit, b: Lit) -> Lit {
        if self.excludes(a, b) {
            return Lit::FALSE;
        }
        if let Some(simpler) = self.simplified(a, b).or_else(|| self.simplified(b, a)) {
            return simpler;
        }
        let fresh = Lit((self.nodes.len() as u32) << 1);
        let lit = *self.shared.entry((a, b)).or_insert(fresh);
        if lit == fresh { self.push(Gate::And(a, b)) } else { lit }
    }

    #[inline]
    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    /// `sum \/ (a /\ b)`
    pub fn or_and(&mut self, sum: Lit, a: Lit, b: Lit) -> Lit {
        let both = self.and(a, b);
        self.or(sum, both)
    }

    pub fn ite(&mut self, condition: Lit, then: Lit, otherwise: Lit) -> Lit {
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Lit::TRUE, _) => self.or(condition, otherwise),
            (_, Lit::TRUE) => self.or(!condition, then),
            _ => {
                let first = self.and(condition, then);
                self.or_and(first, !condition, otherwise)
            }
        }
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        if a == b { Lit::FALSE } else { self.ite(a.min(b), !a.max(b), a.max(b)) }
    }

    pub fn all(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        lits.into_iter().fold(Lit::TRUE, |all, lit| self.and(all, lit))
    }

    pub fn any(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(lits.into_iter().map(Lit::not))
    }

    pub fn evaluate(&self, mut input: impl FnMut(usize) -> bool) -> Assignment {
        let mut assignment = Assignment(Vec::with_capacity(self.nodes.len()));
        for node in &self.nodes {
            let truth = match node.gate {
                Gate::False => false,
                Gate::Input(index) => input(index),
                Gate::And(a, b) => assignment.holds(a) && assignment.holds(b),
            };
            assignment.0.push(truth);
        }
        assignment
    }
}
