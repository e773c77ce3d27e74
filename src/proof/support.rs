//! Reads the proof graph: which conjuncts does a step need?
//!
//! The graph splits formulas on the IR and the outline splits them on the text, so the two may cut differently. A part
//! of the outline takes the support of every node that it overlaps. A mistake here costs a retry, not soundness.

use std::collections::BTreeSet;

use itertools::Itertools;
use tla_grammar::Span;

use super::outline::{Outline, Part};
use crate::induct::Outcome;
use crate::model::Model;

/// A lemma or an action of a proof graph.
#[derive(Clone, Debug)]
struct Node {
    name: String,
    span: Span,
}

#[derive(Clone, Debug)]
pub struct Graph {
    lemmas: Vec<Node>,
    actions: Vec<Node>,
    /// By lemma, then by action: the lemmas that it needs.
    support: Vec<Vec<Vec<usize>>>,
}

impl Graph {
    /// A step that fails on this instance is taken to need every lemma.
    pub fn of(outcome: &Outcome, model: &Model) -> Graph {
        let lemmas =
            outcome.conjuncts.iter().map(|lemma| Node { name: lemma.name.clone(), span: model.ir.span(lemma.expr) });
        let actions = outcome.families.iter().map(|family| Node { name: family.name.to_string(), span: family.span });
        let needs =
            |support: &Option<Vec<usize>>| support.clone().unwrap_or_else(|| (0..outcome.conjuncts.len()).collect());
        let support = outcome.support.iter().map(|row| row.iter().map(needs).collect());
        Graph { lemmas: lemmas.collect(), actions: actions.collect(), support: support.collect() }
    }
}

/// A graph, and how its nodes and the parts of an outline overlap.
struct Overlay<'g> {
    graph: &'g Graph,
    lemmas_of_conjunct: Vec<Vec<usize>>,
    conjuncts_of_lemma: Vec<Vec<usize>>,
    nodes_of_action: Vec<Vec<usize>>,
}

impl<'g> Overlay<'g> {
    fn new(graph: &'g Graph, outline: &Outline) -> Overlay<'g> {
        let lemmas_of_conjunct =
            outline.conjuncts.iter().map(|part| nodes_of(&graph.lemmas, part, false)).collect_vec();
        let mut conjuncts_of_lemma = vec![Vec::new(); graph.lemmas.len()];
        for (conjunct, lemmas) in lemmas_of_conjunct.iter().enumerate() {
            lemmas.iter().for_each(|&lemma| conjuncts_of_lemma[lemma].push(conjunct));
        }
        let nodes_of_action = outline.actions.iter().map(|part| nodes_of(&graph.actions, part, true)).collect();
        Overlay { graph, lemmas_of_conjunct, conjuncts_of_lemma, nodes_of_action }
    }

    fn needed(&self, conjunct: usize, action: usize) -> impl Iterator<Item = usize> {
        let lemmas = &self.lemmas_of_conjunct[conjunct];
        let steps = lemmas.iter().cartesian_product(&self.nodes_of_action[action]);
        let cited = steps.flat_map(|(&lemma, &action)| &self.graph.support[lemma][action]);
        // A node always assumes itself, which is more than the conjunct if the graph is the coarser.
        cited.chain(lemmas).unique().flat_map(|&lemma| &self.conjuncts_of_lemma[lemma]).copied()
    }
}

/// The graphs of the instance and of larger ones, smallest first.
pub(super) struct Support<'g>(Vec<Overlay<'g>>);

impl<'g> Support<'g> {
    pub fn new(graphs: &'g [Graph], outline: &Outline) -> Support<'g> {
        Support(graphs.iter().map(|graph| Overlay::new(graph, outline)).collect())
    }

    /// For each graph, what it and those before it say that the step needs.
    pub fn of(&self, conjunct: usize, action: usize) -> impl Iterator<Item = BTreeSet<usize>> {
        self.0.iter().scan(BTreeSet::new(), move |needed, overlay| {
            needed.extend(overlay.needed(conjunct, action));
            Some(needed.clone())
        })
    }
}

/// The nodes that `part` stands for, or all of them if that is not clear.
fn nodes_of(nodes: &[Node], part: &Part, by_contents: bool) -> Vec<usize> {
    let overlaps = |node: &Node| {
        part.span
            .is_some_and(|span| span.file == node.span.file && span.start < node.span.end && node.span.start < span.end)
    };
    let tests: [&dyn Fn(&Node) -> bool; 4] = [
        &|node| node.name == part.text || overlaps(node) || (by_contents && part.reach.names.contains(&node.name)),
        &|node| part.reach.names.contains(&node.name),
        &|node| part.owners.contains(&node.name),
        &|_| true,
    ];
    let matches = tests.into_iter().map(|test| nodes.iter().positions(test).collect_vec());
    matches.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}
