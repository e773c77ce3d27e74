//! Turns accepted components into a short behaviour: a shortest way into the nearest, then a tour of the marks that
//! it needs, always to the nearest next.

use super::bits::Bits;
use super::cycles::Component;
use super::product::{Node, NodeNumbers, Product};

/// A behaviour that goes through `states`, and then for ever round a cycle or nowhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lasso {
    /// Starts in an initial state. Each is joined to the next by an edge, and differs from it.
    pub states: Vec<u32>,
    /// The index of the state to which the last one steps back, or `None` if the last one stutters.
    pub back_to: Option<usize>,
}

/// The phase of a behaviour that has not yet reached the state at which the tableau starts.
const WAITING: u32 = u32::MAX;

/// A breadth-first search that remembers how it got everywhere.
struct Paths {
    /// Each node reached, and the index of the one before it.
    reached: Vec<(Node, Option<u32>)>,
    seen: NodeNumbers,
    waited: Vec<bool>,
}

impl Paths {
    fn reach(&mut self, node: Node, from: Option<u32>) {
        if node.phase == WAITING {
            if std::mem::replace(&mut self.waited[node.state as usize], true) {
                return;
            }
            self.reached.push((node, from));
            self.reach(Node { phase: 0, ..node }, from);
        } else if self.seen.get(node) == 0 {
            self.seen.set(node, 1);
            self.reached.push((node, from));
        }
    }

    /// The nodes from a start to the one at `index`.
    fn path_to(&self, index: usize) -> Vec<Node> {
        let back = std::iter::successors(Some(self.reached[index]), |(_, from)| Some(self.reached[(*from)? as usize]));
        let mut path: Vec<Node> = back.map(|(node, _)| node).collect();
        path.reverse();
        path
    }

    fn clear(&mut self) {
        for (node, _) in self.reached.drain(..).filter(|(node, _)| node.phase != WAITING) {
            self.seen.set(node, 0);
        }
    }
}

/// `components` are disjoint and not empty. Gives nothing if no initial state leads to any of them.
pub fn lasso(product: &mut Product, components: &[Component]) -> Option<Lasso> {
    let graph = product.graph;
    let mut owners = NodeNumbers::new(graph);
    for (number, component) in (1..).zip(components) {
        component.nodes.iter().for_each(|&node| owners.set(node, number));
    }
    let mut paths = Paths { reached: Vec::new(), seen: NodeNumbers::new(graph), waited: vec![false; graph.len()] };
    let phase = if product.tableau.starts_anywhere { WAITING } else { 0 };
    graph.initial_states().for_each(|state| paths.reach(Node { state, phase }, None));
    let mut index = 0;
    while let (node, _) = *paths.reached.get(index)?
        && owners.get(node) == 0
    {
        let from = Some(index as u32);
        if node.phase == WAITING {
            graph.edges(node.state).for_each(|edge| paths.reach(Node { state: edge.target, phase: WAITING }, from));
        } else {
            product.arcs(node, &Bits::default(), |target, _| paths.reach(target, from));
        }
        index += 1;
    }
    let stem = paths.path_to(index);
    let entry = paths.reached[index].0;
    let owner = owners.get(entry);
    let cycle = tour(product, &mut paths, &components[owner as usize - 1], entry, |node| owners.get(node) == owner);
    let states = |nodes: Vec<Node>| nodes.iter().map(|node| node.state).collect();
    Some(Lasso::new(states(stem), states(cycle)))
}

/// An accepted cycle in `component`: the nodes after `entry`, up to `entry` again.
fn tour(
    product: &mut Product,
    paths: &mut Paths,
    component: &Component,
    entry: Node,
    is_inside: impl Fn(Node) -> bool,
) -> Vec<Node> {
    let mut can_stay = false;
    product.arcs(entry, &Bits::default(), |target, next| can_stay |= target == entry && next.accepted);
    if can_stay {
        return vec![entry];
    }
    let mut needed = product.tableau.acceptance.needed(&component.marks);
    let mut cycle = Vec::new();
    while !needed.is_empty() || cycle.last() != Some(&entry) {
        paths.clear();
        paths.reach(cycle.last().copied().unwrap_or(entry), None);
        for index in 0.. {
            let mut best: Option<(Node, Bits)> = None;
            product.arcs(paths.reached[index].0, &component.avoided, |target, next| {
                if !is_inside(target) {
                    return;
                }
                paths.reach(target, Some(index as u32));
                if best.is_none() && (next.marks.intersects(&needed) || (needed.is_empty() && target == entry)) {
                    best = Some((target, next.marks.clone()));
                }
            });
            if let Some((target, marks)) = best {
                cycle.extend(paths.path_to(index).into_iter().skip(1).chain([target]));
                needed = needed.iter().filter(|&mark| !marks.contains(mark)).collect();
                break;
            }
        }
    }
    cycle
}

impl Lasso {
    /// The behaviour `stem`, then `cycle` for ever, with no stuttering and as few states as describe it.
    /// Both end in the same state.
    fn new(mut stem: Vec<u32>, mut cycle: Vec<u32>) -> Lasso {
        stem.dedup();
        cycle.dedup();
        if cycle.len() == 1 {
            return Lasso { states: stem, back_to: None };
        }
        if cycle.first() == cycle.last() {
            cycle.remove(0);
        }
        let repeats =
            |period: &usize| cycle.len().is_multiple_of(*period) && cycle[*period..] == cycle[..cycle.len() - period];
        cycle.truncate((1..cycle.len()).find(repeats).unwrap_or(cycle.len()));
        // The end of the stem may already be going round.
        let shared = stem.iter().rev().zip(cycle.iter().rev().cycle()).take_while(|(a, b)| a == b).count();
        stem.truncate(stem.len() - shared);
        let (back_to, turn) = (Some(stem.len()), shared % cycle.len());
        cycle.rotate_right(turn);
        stem.extend(cycle);
        Lasso { states: stem, back_to }
    }
}
