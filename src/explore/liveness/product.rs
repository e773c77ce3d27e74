//! The product of the graph and a tableau. It is never built: its arcs are derived as they are followed.

use super::bits::Bits;
use super::graph::Graph;
use super::tableau::{Move, Tableau};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub state: u32,
    pub phase: u32,
}

pub struct Product<'a> {
    pub graph: &'a Graph,
    pub tableau: Tableau<'a>,
}

impl Product<'_> {
    /// Calls `visit` for each arc from `node` that has none of the `avoided` marks, stuttering first.
    #[inline(always)]
    pub fn arcs(&mut self, node: Node, avoided: &Bits, mut visit: impl FnMut(Node, &Move)) {
        for edge in self.graph.edges(node.state) {
            for index in self.tableau.moves_on(node.phase, edge.label) {
                let next = &self.tableau.moves[index as usize];
                if !avoided.intersects(&next.marks) {
                    visit(Node { state: edge.target, phase: next.phase }, next);
                }
            }
        }
    }
}

/// A number for each node, at first 0. The pages of a phase take memory only once they are written.
pub struct NodeNumbers {
    states: usize,
    by_phase: Vec<Vec<u32>>,
}

impl NodeNumbers {
    pub fn new(graph: &Graph) -> NodeNumbers {
        NodeNumbers { states: graph.len(), by_phase: Vec::new() }
    }

    #[inline(always)]
    pub fn get(&self, node: Node) -> u32 {
        self.by_phase.get(node.phase as usize).map_or(0, |numbers| numbers[node.state as usize])
    }

    #[inline(always)]
    pub fn set(&mut self, node: Node, number: u32) {
        while self.by_phase.len() <= node.phase as usize {
            self.by_phase.push(vec![0; self.states]);
        }
        self.by_phase[node.phase as usize][node.state as usize] = number;
    }
}
