//! Liveness: does some fair behaviour of the state graph break a temporal property?
//!
//! A [`Plan`] lists the predicates that the search must evaluate on each state and step. The search records them in a
//! [`Graph`], and [`Plan::check`] looks in it for a behaviour that satisfies the fairness and the property's negation.
//! Every state may stutter. Past the plan, this module knows nothing of TLA+ values.

mod acceptance;
mod bits;
mod cycles;
mod formula;
mod graph;
mod lasso;
mod product;
mod tableau;
mod translate;

pub use graph::Graph;
pub use lasso::Lasso;

use itertools::{Either, Itertools};
use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::eval::Evaluator;
use crate::model::Model;
use crate::model::ir::{Env, ExprId, Ir};
use formula::{Atom, Form, Formula, Formulas};
use product::Product;
use tableau::Tableau;

/// How many violating components to choose the nearest from.
const COMPONENTS_COMPARED: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub expr: ExprId,
    pub env: Env,
}

#[derive(Debug)]
pub struct Plan {
    pub state_predicates: Vec<Predicate>,
    pub step_predicates: Vec<Predicate>,
    /// For each `WF` and `SF`, the indices of its `ENABLED <<A>>_v` among the state predicates and of its `<<A>>_v`
    /// among the step predicates. Such a step is false when stuttering, and wherever it is not enabled.
    pub fair_pairs: Vec<(usize, usize)>,
    formulas: Formulas,
    fairness: Formula,
    /// Each way to break a property, with the property's name.
    violations: Vec<(String, Formula)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    /// No behaviour of the graph is fair, so every property holds for want of one.
    NoFairBehaviour,
    Violated {
        property: String,
        lasso: Lasso,
    },
}

impl Plan {
    pub fn new(model: &Model, evaluator: &mut Evaluator) -> Result<Plan> {
        let mut translation = translate::Translation {
            ir: &model.ir,
            evaluator,
            formulas: Formulas::new(),
            state_predicates: Vec::new(),
            step_predicates: Vec::new(),
            fair_pairs: Vec::new(),
            atoms: Default::default(),
            subformulas: 0,
        };
        let fairness = model.behaviour.iter().flat_map(|behaviour| &behaviour.fairness);
        let fairness = fairness.map(|&expr| translation.formula(expr, &mut Env::new())).collect::<Result<Vec<_>>>()?;
        let mut properties = Vec::new();
        for property in &model.temporal_properties {
            properties.push((property.name.clone(), translation.formula(property.expr, &mut Env::new())?));
        }
        let translate::Translation { formulas, state_predicates, step_predicates, fair_pairs, .. } = translation;
        Ok(Plan { state_predicates, step_predicates, fair_pairs, ..Plan::of_formulas(formulas, fairness, properties) })
    }

    fn of_formulas(mut formulas: Formulas, fairness: Vec<Formula>, properties: Vec<(String, Formula)>) -> Plan {
        let fairness = formulas.and(fairness);
        let mut violations = Vec::new();
        for (name, property) in properties {
            let negation = formulas.not(property);
            violations.extend(formulas.parts(false, negation).into_iter().map(|way| (name.clone(), way)));
        }
        Plan { state_predicates: vec![], step_predicates: vec![], fair_pairs: vec![], formulas, fairness, violations }
    }

    /// The number of words that hold a bit for each state predicate.
    pub fn state_words(&self) -> usize {
        self.state_predicates.len().div_ceil(64)
    }

    pub fn step_words(&self) -> usize {
        self.step_predicates.len().div_ceil(64)
    }

    /// Changes if the predicates come in another order. It goes by their order in the text and what they have bound.
    pub fn digest(&self, ir: &Ir) -> u128 {
        let predicates = || self.state_predicates.iter().chain(&self.step_predicates);
        let spans: Vec<_> = predicates().map(|predicate| ir.span(predicate.expr)).sorted().dedup().collect();
        let mut numbers = vec![self.state_predicates.len() as u128];
        for Predicate { expr, env } in predicates() {
            numbers.push(spans.partition_point(|&span| span < ir.span(*expr)) as u128);
            numbers.extend(env.iter().filter(|bound| !bound.1.is_lazy()).map(|bound| bound.1.digest()));
        }
        xxhash_rust::xxh3::xxh3_128(&numbers.into_iter().flat_map(u128::to_le_bytes).collect::<Vec<_>>())
    }

    /// An empty graph, whose first `initial` states will be the initial ones.
    pub fn graph(&self, initial: u32) -> Graph {
        Graph::new(initial, self.state_words(), self.step_words())
    }

    /// Names the first property that is violated. A violation in a part of a graph is one in the whole, so a long
    /// search can ask early. `stop` is polled, and its error ends the check.
    pub fn check(&self, graph: &Graph, stop: &(dyn Fn() -> Result<()> + Sync)) -> Result<Verdict> {
        let violation = |(property, formula): &(String, Formula)| {
            let conjuncts = [self.fairness, *formula].map(|formula| self.formulas.parts(true, formula)).concat();
            let mut product = Product { graph, tableau: Tableau::new(&self.formulas, graph, &conjuncts) };
            let components = cycles::accepted_components(&mut product, COMPONENTS_COMPARED, stop)
                .map_err(|error| error.note(format!("while checking {property}")))?;
            if components.is_empty() {
                return Ok(None);
            }
            // Only a graph that was read from a file can be like this.
            let lasso = lasso::lasso(&mut product, &components).ok_or_else(|| {
                Diagnostic::new(ErrorKind::Config, "the checkpoint is damaged: some of its states cannot be reached")
                    .help("remove it to start again")
            })?;
            Ok(Some(Verdict::Violated { property: property.clone(), lasso }))
        };
        let (violation, fair) = rayon::join(
            || self.violations.par_iter().find_map_first(|way| violation(way).transpose()),
            || self.has_behaviour(graph, &self.formulas.parts(true, self.fairness), stop),
        );
        violation.unwrap_or_else(|| Ok(if fair? { Verdict::Holds } else { Verdict::NoFairBehaviour }))
    }

    /// For a graph with no fair behaviour: is that the doing of the spec's own `<>[][A]_v` conjuncts? They are to blame
    /// if the graph has a fair behaviour without them, and they allow none of its steps but stuttering.
    pub fn contradicts_itself(&self, graph: &Graph, stop: &dyn Fn() -> Result<()>) -> Result<bool> {
        let (demanded, others): (Vec<_>, Vec<_>) =
            self.formulas.parts(true, self.fairness).into_iter().partition_map(|part| {
                if let Form::Eventually(always) = self.formulas.form(part)
                    && let Form::Always(step) = self.formulas.form(*always)
                    && let Form::Is(Atom::Step(_), _) = self.formulas.form(*step)
                {
                    Either::Left(*step)
                } else {
                    Either::Right(part)
                }
            });
        let mut steps = (0..graph.len() as u32).flat_map(|state| graph.edges(state).skip(1));
        let allows_one =
            steps.any(|edge| demanded.iter().all(|&step| self.formulas.holds(step, graph.label(edge.label))));
        Ok(!allows_one && self.has_behaviour(graph, &others, stop)?)
    }

    fn has_behaviour(&self, graph: &Graph, conjuncts: &[Formula], stop: &dyn Fn() -> Result<()>) -> Result<bool> {
        let mut product = Product { graph, tableau: Tableau::new(&self.formulas, graph, conjuncts) };
        Ok(!cycles::accepted_components(&mut product, 1, stop)?.is_empty())
    }
}

#[cfg(test)]
mod tests;
