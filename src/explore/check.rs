//! A whole run of the model checker: assumptions, the search, liveness, postconditions, and the trace of a fault.

use super::Options;
use super::checks::check_constant_formulas;
use super::outcome::{Coverage, Outcome, Trace, Verdict};
use super::replay::{Narrator, states_with_marks};
use super::search::{Halt, Search};
use super::symmetry::Symmetry;
use super::task::Task;
use crate::diagnostic::Result;
use crate::eval::Evaluator;
use crate::fault;
use crate::model::{Behaviour, Model};
use crate::value::Value;

/// Checks a model as TLC would, on the current rayon pool.
pub fn check(model: &Model, options: &Options) -> Outcome {
    let mut evaluator = Evaluator::new(model);
    evaluator.effects().config.push(("deadlock", Value::bool(model.check_deadlock)));
    if let Err(verdict) = check_constant_formulas(&model.assumptions, "assumption", &mut evaluator) {
        return Outcome::new(verdict);
    }
    let mut outcome = match &model.behaviour {
        Some(behaviour) => {
            explore(model, behaviour, options, &mut evaluator).unwrap_or_else(|error| Outcome::new(error.into()))
        }
        None => Outcome::new(Verdict::Ok),
    };
    if let Some(trace) = outcome.trace.as_ref().filter(|_| !model.postconditions.is_empty()) {
        evaluator.effects().counterexample = as_values(trace).unwrap_or_default();
    }
    if !outcome.verdict.is_incomplete()
        && let Err(verdict) = check_constant_formulas(&model.postconditions, "postcondition", &mut evaluator)
        && outcome.verdict == Verdict::Ok
    {
        outcome.verdict = verdict;
    }
    outcome
}

/// The name of each step's action, and its state as a record.
fn as_values(trace: &Trace) -> Result<Vec<(Value, Value)>> {
    let steps = trace.steps.iter().map(|step| {
        let state = Value::record(trace.variables.iter().map(|name| &**name).zip(step.state.iter().copied()))?;
        Ok((Value::computed_string(step.action.as_ref().map_or("Init", |action| &action.name)), state))
    });
    steps.collect()
}

fn explore(model: &Model, behaviour: &Behaviour, options: &Options, evaluator: &mut Evaluator) -> Result<Outcome> {
    let mut symmetry = Symmetry::of(model, evaluator)?;
    let mut notes = Vec::new();
    if !symmetry.is_trivial() && !model.temporal_properties.is_empty() {
        notes.push("The SYMMETRY was not used: it would make the liveness check unsound.".to_string());
        symmetry = Symmetry::none();
    }
    loop {
        let task = Task::new(model, behaviour, symmetry, evaluator)?;
        let mut search = Search::new(&task, options);
        let halt = search.run().and_then(|()| judge_liveness(&search, &mut notes)).err();
        if let Some(Halt::Asymmetry) = halt {
            notes.push("The SYMMETRY was not used: the spec treats some of its model values differently.".to_string());
            symmetry = Symmetry::none();
            continue;
        }
        search.publish_counts();
        *evaluator.effects() = search.workers[0].eval.evaluator.effects().clone();
        let mut outcome = Outcome { notes, ..summary(&mut search) };
        if let Some(halt) = halt {
            (outcome.verdict, outcome.trace) = verdict_and_trace(&search, halt)?;
        } else if let Some(view) = &model.view {
            outcome.notes.push(format!("This pass assumes that states with the same {} behave alike.", view.name));
        }
        outcome.states = search.stores.states.filter(|_| options.keep_states).unwrap_or_default();
        return Ok(outcome);
    }
}

fn judge_liveness(search: &Search, notes: &mut Vec<String>) -> Result<(), Halt> {
    let model = search.task.model;
    let is_constrained = !(model.constraints.is_empty() && model.action_constraints.is_empty());
    if !search.check_liveness()? {
        if let (Some(plan), Some(builder)) = (&search.task.liveness, &search.stores.graph)
            && plan.contradicts_itself(&builder.graph, &|| search.options.stop.check())?
        {
            notes.push(
                "The temporal properties hold vacuously: no behaviour satisfies both the spec's fairness and its <>[] \
                 conjuncts."
                    .into(),
            );
            return Ok(());
        }
        let error = if is_constrained {
            fault!("no fair behaviour stays within the constraints, so any temporal property would pass")
                .help("bound the model in its actions instead, so that they become disabled at the bound")
        } else {
            fault!("no behaviour satisfies the fairness conditions, so any temporal property would pass")
        };
        return Err(search
            .task
            .behaviour
            .fairness
            .iter()
            .fold(error, |error, &first| error.at(model.ir.span(first)))
            .into());
    }
    if is_constrained && search.stores.graph.is_some() {
        notes.push("Temporal properties were checked only on the behaviours that stay within the constraints.".into());
    }
    Ok(())
}

fn summary(search: &mut Search) -> Outcome {
    let coverage = Coverage::by_name(&search.task.actions, &search.task.model.ir, |index| {
        (search.workers.iter().map(|worker| worker.tally.generated[index]).sum(), search.distinct_by_action[index])
    });
    Outcome {
        counts: search.counts,
        engine: search.workers[0].engine().0.name(),
        coverage,
        used_symmetry: !search.task.symmetry.is_trivial(),
        states_by_depth: std::mem::take(&mut search.states_by_depth),
        explanation: search.chooser.as_ref().map(|chooser| chooser.explanation(search)).unwrap_or_default(),
        ..Outcome::new(Verdict::Ok)
    }
}

fn verdict_and_trace(search: &Search, halt: Halt) -> Result<(Verdict, Option<Trace>)> {
    let task = search.task;
    let states_of = |path: Vec<(u64, u32)>| -> Result<Vec<Vec<Value>>> {
        match &search.stores.states {
            Some(all) => Ok(path
                .iter()
                .map(|&(number, _)| all[number as usize * task.width()..][..task.width()].to_vec())
                .collect()),
            None => states_with_marks(task, &path.iter().map(|step| step.1).collect::<Vec<_>>()),
        }
    };
    let (verdict, states, loops_to) = match halt {
        Halt::Verdict { verdict, state, successor } => {
            let links = state.map_or(Ok(Vec::new()), |state| search.stores.links.path_from(state))?;
            let mut states = states_of(links.iter().rev().map(|link| (link.state, link.mark)).collect())?;
            states.extend(successor);
            (verdict, states, None)
        }
        Halt::Pause(error) => (error.into(), Vec::new(), None),
        Halt::Lasso { property, lasso } => {
            let marks = search.stores.graph.as_ref().map_or(&[][..], |graph| &graph.marks);
            let path = lasso.states.iter().map(|&number| (u64::from(number), marks[number as usize]));
            (
                Verdict::Liveness(property),
                states_of(path.collect())?,
                lasso.back_to.or(lasso.states.len().checked_sub(1)),
            )
        }
        Halt::Asymmetry => unreachable!("the search starts again without the symmetry"),
    };
    let trace = || Narrator::new(task.model, &task.actions, task.evaluator()).trace(&states, loops_to);
    Ok((verdict, (!states.is_empty()).then(trace)))
}
