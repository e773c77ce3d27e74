//! Rebuilds a trace on the evaluator, from the marks of its states.

use super::engine::evaluator::EvalEngine;
use super::outcome::{Ending, Trace, TraceStep};
use super::task::Task;
use crate::diagnostic::Result;
use crate::eval::{Action, Evaluator, NextState, Successors, actions_in};
use crate::fault;
use crate::model::Model;
use crate::model::ir::Env;
use crate::value::Value;

/// Ends an enumeration that has found what it wanted.
fn enough() -> crate::diagnostic::Error {
    fault!("enough")
}

/// The states with these marks, each a successor of the one before.
pub fn states_with_marks(task: &Task, marks: &[u32]) -> Result<Vec<Vec<Value>>> {
    let mut engine = EvalEngine::new(task);
    let mut evaluator = task.evaluator();
    engine.evaluator.effects().silent = true;
    evaluator.effects().silent = true;
    let mut next_state = NextState::new(&mut evaluator, &task.actions);
    let mut path: Vec<Vec<Value>> = Vec::new();
    // For each depth so far, the other states with the mark. There is hardly ever one.
    let mut rivals: Vec<Vec<Vec<Value>>> = Vec::new();
    while path.len() < marks.len() {
        let mut found: Vec<(u128, Vec<Value>)> = Vec::new();
        evaluator.effects().level = path.len() as u64;
        let mut consider = |state: &[Value]| {
            let fingerprint = engine.identity_from_scratch(state)?;
            if fingerprint as u32 == marks[path.len()] && found.iter().all(|known| known.0 != fingerprint) {
                let EvalEngine { checks, evaluator, .. } = &mut engine;
                evaluator.effects().level = path.len() as u64 + 1;
                let state_is_within = checks.state_is_within(evaluator, state)?;
                evaluator.effects().level = path.len() as u64;
                if state_is_within
                    && path.last().map_or(Ok(true), |last| checks.step_is_within(evaluator, last, state))?
                {
                    found.push((fingerprint, state.to_vec()));
                }
            }
            Ok(())
        };
        // An error here is the one being traced, or lies past the state that is wanted.
        match path.last() {
            None => _ = evaluator.initial_states(task.behaviour.init, &mut consider),
            Some(last) => {
                let mut successors = Successors::default();
                _ = next_state.expand(&mut evaluator, last, &mut successors);
                _ = successors.iter().try_for_each(|(_, state)| consider(state));
            }
        }
        rivals.push(found.into_iter().rev().map(|(_, state)| state).collect());
        while rivals.pop_if(|states| states.is_empty()).is_some() {
            path.pop();
        }
        let Some(state) = rivals.last_mut().and_then(Vec::pop) else {
            return Err(
                fault!("the evaluator cannot replay the path that the search took").note("this is a fault in endive")
            );
        };
        path.push(state);
    }
    Ok(path)
}

/// Names the actions that make a sequence of states a behaviour.
pub struct Narrator<'a> {
    model: &'a Model,
    actions: &'a [Action],
    evaluator: Evaluator,
    next_state: NextState,
}

impl<'a> Narrator<'a> {
    pub fn new(model: &'a Model, actions: &'a [Action], mut evaluator: Evaluator) -> Narrator<'a> {
        evaluator.effects().silent = true;
        Narrator { model, actions, next_state: NextState::new(&mut evaluator, actions), evaluator }
    }

    /// The first action that leads from `state` to `next`, with as many of its arguments as the state tells.
    pub fn action_between(&mut self, state: &[Value], next: &[Value]) -> Option<Action> {
        let mut successors = Successors::default();
        _ = self.next_state.expand(&mut self.evaluator, state, &mut successors);
        let action = &self.actions[successors.iter().find(|(_, successor)| *successor == next)?.0];
        let instances = actions_in(&mut self.evaluator, action, state);
        let is_split = instances.len() > 1 || instances.iter().any(|instance| instance.body != action.body);
        let mut leads_there = |instance: &Action| {
            let (prepared, mut found) = (self.evaluator.prepare_action(instance), false);
            _ = self.evaluator.successors(prepared, state, |successor| {
                found = successor == next;
                if found { Err(enough()) } else { Ok(()) }
            });
            found
        };
        instances.into_iter().find(|instance| !is_split || leads_there(instance)).or_else(|| Some(action.clone()))
    }

    /// `loops_to` is the index of the state that follows the last one, for an infinite behaviour.
    pub fn trace(&mut self, states: &[Vec<Value>], loops_to: Option<usize>) -> Trace {
        let unnamed = self.model.behaviour.as_ref().map(|behaviour| Action {
            name: "Next".into(),
            args: vec![],
            body: behaviour.next,
            env: vec![],
        });
        let mut steps = Vec::new();
        for (index, state) in states.iter().enumerate() {
            self.evaluator.effects().level = index as u64;
            let action =
                index.checked_sub(1).and_then(|before| self.action_between(&states[before], state).or(unnamed.clone()));
            self.evaluator.effects().level = index as u64 + 1;
            let next = states.get(index + 1).or(loops_to.map(|to| &states[to])).unwrap_or(state);
            let alias = self
                .model
                .alias
                .as_ref()
                .and_then(|alias| self.evaluator.value(alias.expr, &Env::new(), state, next).ok());
            let span = action.as_ref().map(|action| self.model.ir.span(action.body));
            steps.push(TraceStep { action, span, state: state.clone(), alias });
        }
        let ending = match loops_to {
            None => Ending::Finite,
            Some(to) if to + 1 == states.len() => Ending::Stutters,
            Some(to) => match self.action_between(&states[states.len() - 1], &states[to]).or(unnamed) {
                Some(action) => Ending::Loops { to, action },
                None => Ending::Stutters,
            },
        };
        Trace { variables: self.model.ir.variables.clone(), steps, ending }
    }
}
