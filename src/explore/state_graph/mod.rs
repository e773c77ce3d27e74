//! The state graph with its states and the names of its steps, for drawing and for tests.
//!
//! The search keeps neither, so the graph is explored again, on one thread. States get the search's numbers.

mod tour;

use std::sync::Arc;

use ahash::AHashMap;

use super::Stop;
use super::checks::Checks;
use super::engine::identity::Identifier;
use super::state_set::StateSet;
use super::symmetry::Symmetry;
use crate::diagnostic::Result;
use crate::eval::{self, Action, Evaluator, NextState, PreparedAction, Successors};
use crate::model::ir::{Env, ExprId};
use crate::model::{self, Model};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transition {
    pub from: u32,
    pub to: u32,
    /// An index into [`StateGraph::actions`].
    pub action: u32,
}

pub struct StateGraph {
    pub variables: Vec<Arc<str>>,
    states: StateSet,
    /// The states with lower numbers than this are the initial ones.
    pub initial: usize,
    /// Distinct, in ascending order.
    pub transitions: Vec<Transition>,
    /// One for each name and list of arguments.
    pub actions: Vec<Action>,
    /// No state was left out for the limit.
    pub is_complete: bool,
}

/// Which states count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// None, so every path is a behaviour.
    Nothing,
    /// Those with the same `VIEW`.
    View,
    /// Also those that the `SYMMETRY` relates.
    ViewAndSymmetry,
}

struct Builder {
    graph: StateGraph,
    evaluator: Evaluator,
    checks: Checks,
    identifier: Option<Identifier>,
    numbers: AHashMap<u128, usize>,
    max_states: usize,
    prepared: AHashMap<(ExprId, Env), PreparedAction>,
    action_numbers: AHashMap<(Arc<str>, Vec<Value>), u32>,
}

impl StateGraph {
    /// The first `max_states` states within the constraints, and the steps among them. It checks nothing: the graph
    /// lacks a step that cannot be evaluated.
    pub fn explore(model: &Model, merging: Merging, max_states: usize, stop: &Stop) -> Result<StateGraph> {
        let behaviour = model::behaviour(model)?;
        let mut evaluator = Evaluator::new(model);
        evaluator.effects().silent = true;
        // Assumptions may set registers.
        _ = super::checks::check_constant_formulas(&model.assumptions, "assumption", &mut evaluator);
        let actions = eval::actions(&mut evaluator, behaviour.next)?;
        let mut next_state = NextState::new(&mut evaluator, &actions);
        let symmetry =
            if merging == Merging::ViewAndSymmetry { Symmetry::of(model, &mut evaluator)? } else { Symmetry::none() };
        let merges = merging != Merging::Nothing && (model.view.is_some() || !symmetry.is_trivial());
        let (variables, states) = (model.ir.variables.clone(), StateSet::new(model.ir.variables.len()));
        let mut initial = states.clone();
        _ = evaluator.initial_states(behaviour.init, |state| {
            if initial.insert(state).0.is_multiple_of(1 << 12) { stop.check() } else { Ok(()) }
        });
        let mut builder = Builder {
            graph: StateGraph {
                variables,
                states,
                initial: 0,
                transitions: vec![],
                actions: vec![],
                is_complete: true,
            },
            checks: Checks::new(model, &mut evaluator),
            identifier: merges.then(|| Identifier::new(model, &Arc::new(symmetry), &mut evaluator)),
            evaluator,
            numbers: AHashMap::new(),
            max_states: max_states.min(u32::MAX as usize),
            prepared: AHashMap::new(),
            action_numbers: AHashMap::new(),
        };
        initial.iter().for_each(|state| _ = builder.number(state, 1));
        builder.graph.initial = builder.graph.len();
        let (mut successors, mut from, mut level) = (Successors::default(), 0, 1);
        while from < builder.graph.len() {
            let end = builder.graph.len();
            for number in from..end {
                stop.check()?;
                let (state, first) = (builder.graph.state(number).to_vec(), builder.graph.transitions.len());
                builder.evaluator.effects().level = level;
                _ = next_state.expand(&mut builder.evaluator, &state, &mut successors);
                successors.actions.dedup();
                for &action in &successors.actions {
                    builder.add_steps(number as u32, &state, &actions[action as usize], level);
                }
                builder.graph.transitions[first..].sort_unstable();
            }
            (from, level) = (end, level + 1);
        }
        builder.graph.transitions.dedup();
        stop.check().map(|()| builder.graph)
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    pub fn state(&self, number: usize) -> &[Value] {
        self.states.get(number)
    }

    pub fn number_of(&self, state: &[Value]) -> Option<usize> {
        self.states.find(state)
    }
}

impl Builder {
    /// The number of a state, unless a constraint or the limit leaves it out.
    fn number(&mut self, state: &[Value], level: u64) -> Option<usize> {
        let Builder { graph, evaluator, .. } = self;
        if let Some(known) = graph.number_of(state) {
            return Some(known);
        }
        evaluator.effects().level = level;
        self.checks.state_is_within(evaluator, state).ok().filter(|&is_within| is_within)?;
        let mut number = graph.len();
        if let Some(identifier) = &mut self.identifier {
            let identity =
                identifier.focus(evaluator, state).and_then(|()| identifier.identify(evaluator, state)).ok()?;
            number = *self.numbers.entry(identity).or_insert(number);
        }
        if number >= self.max_states {
            graph.is_complete = false;
            return None;
        }
        Some(if number < graph.len() { number } else { graph.states.insert(state).0 })
    }

    /// Splits the action further by what the state tells, so that each step gets its arguments.
    fn add_steps(&mut self, from: u32, state: &[Value], action: &Action, level: u64) {
        for instance in eval::actions_in(&mut self.evaluator, action, state) {
            let key = (instance.body, instance.env.clone());
            let prepared = *self.prepared.entry(key).or_insert_with(|| self.evaluator.prepare_action(&instance));
            let mut targets = Vec::new();
            self.evaluator.effects().level = level;
            _ = self.evaluator.successors(prepared, state, |next| {
                targets.push(next.to_vec());
                Ok(())
            });
            for next in targets {
                self.evaluator.effects().level = level;
                if self.checks.step_is_within(&mut self.evaluator, state, &next) == Ok(true)
                    && let Some(to) = self.number(&next, level + 1)
                {
                    let action = *self
                        .action_numbers
                        .entry((instance.name.clone(), instance.args.clone()))
                        .or_insert_with(|| {
                            self.graph.actions.push(instance.clone());
                            self.graph.actions.len() as u32 - 1
                        });
                    self.graph.transitions.push(Transition { from, to: to as u32, action });
                }
            }
        }
    }
}
