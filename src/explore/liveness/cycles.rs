//! Finds the strongly connected parts of the product in which an accepted cycle lies.
//!
//! A cycle can go through every arc of a component, so a component is accepted if the union of its marks is. If it is
//! not, a smaller cycle may be: drop the arcs whose marks are in the way, and split what is left into components
//! again. For fairness conditions the marks to drop are forced, so `n` strong ones cost at most `n` rounds. This is
//! the generic emptiness check of Baier and others (ATVA 2019), on Gabow's path-based search for components.
//!
//! Invariant: when a component is complete, every arc that leaves it ends in a finished node. So a search that is
//! started again on its nodes stays among them.

use super::acceptance::Acceptance;
use super::bits::Bits;
use super::product::{Node, NodeNumbers, Product};
use super::tableau::MAX_PHASES;
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::value::deeper;

/// A strongly connected set of nodes, whose arcs without `avoided` marks carry exactly `marks`, which are accepted.
pub struct Component {
    pub nodes: Vec<Node>,
    pub avoided: Bits,
    pub marks: Bits,
}

/// The most nodes of a product with several phases, as a multiple of the states, or outright.
const MAX_NODES_PER_STATE: usize = 64;
const MAX_NODES: usize = 1 << 28;

const UNSEEN: u32 = 0;
const FINISHED: u32 = u32::MAX;

struct Search<'a, 'p> {
    product: &'p mut Product<'a>,
    /// `UNSEEN`, `FINISHED`, or the node's place on the stack of open nodes, from 1.
    places: NodeNumbers,
    found: Vec<Component>,
    wanted: usize,
    entered: usize,
    stop: &'p dyn Fn() -> Result<()>,
}

/// Up to `wanted` reachable accepted components, and at least one if there is any.
pub fn accepted_components(
    product: &mut Product,
    wanted: usize,
    stop: &dyn Fn() -> Result<()>,
) -> Result<Vec<Component>> {
    let (graph, tableau) = (product.graph, &product.tableau);
    let roots = if tableau.starts_anywhere { 0..graph.len() as u32 } else { graph.initial_states() };
    // With every node a root, no arc is needed to reach another.
    let avoided = if tableau.is_memoryless() { tableau.acceptance.forbidden() } else { Bits::default() };
    let acceptance = tableau.acceptance.clone();
    let mut search = Search { places: NodeNumbers::new(graph), product, found: Vec::new(), wanted, entered: 0, stop };
    search.split(&mut roots.map(|state| Node { state, phase: 0 }), &avoided, &acceptance)?;
    search.check_size()?;
    Ok(search.found)
}

impl Search<'_, '_> {
    fn check_size(&self) -> Result<()> {
        let (phases, states) = (self.product.tableau.phase_count(), self.product.graph.len());
        if self.product.tableau.too_large || (phases > MAX_NODES_PER_STATE && phases * states > MAX_NODES) {
            let most = MAX_PHASES.min(MAX_NODES_PER_STATE.max(MAX_NODES / states));
            let error = Diagnostic::new(ErrorKind::Unsupported, "the tableau of this temporal formula is too large");
            return Err(error
                .note(format!("the limit for {states} states is {most} phases"))
                .help("use fewer temporal operators in one disjunction, or state the fairness with WF and SF"));
        }
        Ok(())
    }

    /// Judges each component of the unseen nodes that `roots` reach without the `avoided` marks.
    fn split(&mut self, roots: &mut dyn Iterator<Item = Node>, avoided: &Bits, acceptance: &Acceptance) -> Result<()> {
        // The nodes whose component is not complete, and the places among them where a component may start.
        let (mut open, mut starts): (Vec<Node>, Vec<u32>) = (Vec::new(), Vec::new());
        // The targets yet to follow, and for each node on the path its place, where its targets start, and its loops.
        let (mut targets, mut path): (Vec<Node>, Vec<(u32, usize, Loops)>) = (Vec::new(), Vec::new());
        let close_cycle = |starts: &mut Vec<u32>, place: u32| while starts.pop_if(|start| *start > place).is_some() {};
        while self.found.len() < self.wanted {
            let next = match path.last() {
                None => roots.next(),
                Some(&(_, first_target, _)) if targets.len() > first_target => targets.pop(),
                Some(&(place, _, loops)) => {
                    path.pop();
                    if starts.pop_if(|start| *start == place).is_some() {
                        self.complete(&open[place as usize - 1..], place, loops, avoided, acceptance)?;
                        open.truncate(place as usize - 1);
                    }
                    continue;
                }
            };
            let Some(node) = next else { break };
            if let place @ 1.. = self.places.get(node) {
                close_cycle(&mut starts, place);
                continue;
            }
            self.entered += 1;
            if self.entered.is_multiple_of(1 << 12) {
                (self.stop)().and_then(|()| self.check_size())?;
            }
            open.push(node);
            let (place, first_target) = (open.len() as u32, targets.len());
            self.places.set(node, place);
            starts.push(place);
            let (mut lowest, mut loops) = (FINISHED, Loops::Hopeless(0));
            self.product.arcs(node, avoided, |target, next| match self.places.get(target) {
                _ if target == node => loops = loops.with(next.accepted),
                UNSEEN => targets.push(target),
                place => lowest = lowest.min(place),
            });
            close_cycle(&mut starts, lowest);
            path.push((place, first_target, loops));
        }
        Ok(())
    }

    /// Judges the component of `nodes`, which stand on the open stack from `place`, and finishes them.
    #[inline]
    fn complete(&mut self, nodes: &[Node], place: u32, loops: Loops, avoided: &Bits, goal: &Acceptance) -> Result<()> {
        // Most components are one state, with no cycle but its stuttering.
        if let ([node], Loops::Hopeless(_)) = (nodes, loops) {
            self.places.set(*node, FINISHED);
            return Ok(());
        }
        let mut marks = Bits::default();
        for &node in nodes {
            self.product.arcs(node, avoided, |target, next| {
                if (place..FINISHED).contains(&self.places.get(target)) {
                    marks.extend(&next.marks);
                }
            });
        }
        nodes.iter().for_each(|&node| self.places.set(node, FINISHED));
        if goal.accepts(&marks) {
            self.found.push(Component { nodes: nodes.to_vec(), avoided: avoided.clone(), marks });
            return Ok(());
        }
        self.refine(nodes, avoided, &marks, goal.within(&marks))
    }

    /// Looks inside a component whose `marks` fail `acceptance`, which speaks of no other marks.
    fn refine(&mut self, nodes: &[Node], avoided: &Bits, marks: &Bits, mut acceptance: Acceptance) -> Result<()> {
        let found_before = self.found.len();
        while let Some(obstacle) = acceptance.obstacle(marks)
            && self.found.len() == found_before
        {
            (self.stop)()?;
            if let Acceptance::Any(ways) = &mut acceptance {
                let way = ways.remove(0);
                deeper(|| self.refine(nodes, avoided, marks, way))?;
                continue;
            }
            // Either the cycle avoids the obstacle, or it does not and must do without that way.
            let forced = acceptance.forbidden();
            let dropped = if forced.is_empty() { Bits::from_iter([obstacle]) } else { forced };
            nodes.iter().for_each(|&node| self.places.set(node, UNSEEN));
            deeper(|| self.split(&mut nodes.iter().copied(), &avoided.union(&dropped), &acceptance))?;
            let is_dropped = |leaf: &Acceptance| matches!(leaf, Acceptance::Rarely(mark) if dropped.contains(*mark));
            acceptance = acceptance.assuming(&|leaf| is_dropped(leaf).then_some(false));
        }
        Ok(())
    }
}

/// What the arcs from a node to itself offer.
#[derive(Clone, Copy)]
enum Loops {
    /// None, or one that is not accepted.
    Hopeless(u8),
    Promising,
}

impl Loops {
    fn with(self, accepted: bool) -> Loops {
        if matches!(self, Loops::Hopeless(0)) && !accepted { Loops::Hopeless(1) } else { Loops::Promising }
    }
}
