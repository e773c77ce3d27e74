//! A whole run of the model checker: assumptions, the search, liveness, postconditions, and the trace of a fault.

use super::checkpoint::Keeper;
use super::checks::check_constant_formulas;
use super::chooser::Chooser;
use super::cluster::{Network, Team};
use super::driver::Driver;
use super::outcome::{Coverage, Outcome, Trace, Verdict};
use super::replay::{Narrator, states_with_marks};
use super::search::{Halt, Search};
use super::symmetry::Symmetry;
use super::task::{Task, is_tied_to_process};
use super::{Hosts, Options, Stop};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::eval::Evaluator;
use crate::fault;
use crate::model::{Behaviour, Formula, Model};
use crate::value::Value;

/// Checks a model as TLC would, on the current rayon pool.
pub fn check(model: &Model, options: &Options) -> Outcome {
    let mut network = match options.hosts.as_ref().map(|hosts| join(model, hosts, options)).transpose() {
        Ok(network) => network,
        Err(error) => return Outcome::new(error.into()),
    };
    let outcome = check_among(model, options, &mut network);
    if let Some(network) = network {
        network.leave(if let Verdict::Error(error) = &outcome.verdict { Some(error) } else { None });
    }
    outcome
}

/// The first `max_states` reachable states, in [`Outcome::states`]. The model's invariants are checked on the way.
pub fn reachable(model: &Model, max_states: u64, stop: &Stop) -> Outcome {
    check(model, &Options { max_states: Some(max_states), keep_states: true, stop: stop.clone(), ..Options::default() })
}

fn join(model: &Model, hosts: &Hosts, options: &Options) -> Result<Network> {
    let refusal = |message: String| Diagnostic::new(ErrorKind::Unsupported, message).help("check it without --hosts");
    if let Some(Formula { name, expr }) = model.temporal_properties.first() {
        let message = format!("{name} is a liveness property, which cannot be checked on several machines");
        return Err(refusal(message).at(model.ir.span(*expr)));
    }
    if is_tied_to_process(&model.ir) || options.keep_states {
        return Err(refusal(
            "a spec that keeps registers, reads counters or draws random values needs one machine".into(),
        ));
    }
    Network::join(hosts, options)
}

fn check_among(model: &Model, options: &Options, network: &mut Option<Network>) -> Outcome {
    let mut evaluator = Evaluator::new(model);
    evaluator.effects().config.push(("deadlock", Value::bool(model.check_deadlock)));
    if let Err(verdict) = check_constant_formulas(&model.assumptions, "assumption", &mut evaluator) {
        return Outcome::new(verdict);
    }
    let mut outcome = match &model.behaviour {
        Some(behaviour) => explore(model, behaviour, options, &mut evaluator, network)
            .unwrap_or_else(|error| Outcome::new(error.into())),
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

fn explore(
    model: &Model,
    behaviour: &Behaviour,
    options: &Options,
    evaluator: &mut Evaluator,
    network: &mut Option<Network>,
) -> Result<Outcome> {
    let mut symmetry = Symmetry::of(model, evaluator)?;
    let mut notes = Vec::new();
    if !symmetry.is_trivial() && !model.temporal_properties.is_empty() {
        notes.push("The SYMMETRY was not used: it would make the liveness check unsound.".to_string());
        symmetry = Symmetry::none();
    }
    let mut keeper = Keeper::new(options);
    let mut saved = keeper.as_mut().map_or(Ok(None), |keeper| keeper.find(network.as_mut()))?;
    let mut is_asymmetric = !symmetry.is_trivial() && saved.as_ref().is_some_and(|saved| !saved.uses_symmetry());
    loop {
        if is_asymmetric {
            notes.push("The SYMMETRY was not used: the spec treats some of its model values differently.".to_string());
            symmetry = Symmetry::none();
        }
        let task = Task::new(model, behaviour, std::mem::replace(&mut symmetry, Symmetry::none()), evaluator)?;
        let mut search = Search::new(&task, options);
        search.team = network.take().map(Team::new);
        let mut driver = Driver { search, chooser: Chooser::default(), keeper: keeper.take() };
        let halt = driver.run(saved.take()).and_then(|()| judge_liveness(&mut driver.search, &mut notes)).err();
        let outcome = match halt {
            Some(Halt::Asymmetry) => None,
            halt => Some(conclude(&mut driver, halt, std::mem::take(&mut notes))),
        };
        (*network, keeper) = (driver.search.team.take().map(|team| team.network), driver.keeper.take());
        is_asymmetric = outcome.is_none();
        if let Some(outcome) = outcome {
            *evaluator.effects() = driver.search.workers[0].eval.evaluator.effects().clone();
            return outcome;
        }
    }
}

fn conclude(driver: &mut Driver, halt: Option<Halt>, notes: Vec<String>) -> Result<Outcome> {
    match halt {
        Some(Halt::Failure(error)) if error.kind == ErrorKind::Config => return Err(error),
        Some(Halt::Pause(_)) => driver.checkpoint()?,
        _ => {}
    }
    let Driver { search, chooser, keeper } = driver;
    search.publish_counts();
    let mut outcome = Outcome { notes, ..summary(search, chooser, !matches!(halt, Some(Halt::Failure(_))))? };
    let has_answer = !matches!(halt, Some(Halt::Pause(_) | Halt::Failure(_)));
    if let Some(halt) = halt {
        (outcome.verdict, outcome.trace) = verdict_and_trace(search, halt)?;
    } else if let Some(view) = &search.task.model.view {
        outcome.notes.push(format!("This pass assumes that states with the same {} behave alike.", view.name));
    }
    outcome.checkpoint = keeper.take().and_then(|keeper| keeper.finish(has_answer));
    outcome.states = search.stores.states.take().filter(|_| search.options.keep_states).unwrap_or_default();
    Ok(outcome)
}

fn judge_liveness(search: &mut Search, notes: &mut Vec<String>) -> Result<(), Halt> {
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

/// The outcome of a search that has ended. If it `is_agreed`, every process has ended it in the same way.
fn summary(search: &mut Search, chooser: &Chooser, is_agreed: bool) -> Result<Outcome> {
    let mut counts = search.counts_by_action();
    let mut explanation = chooser.explanation(search);
    if let bytes @ 1.. = search.stores.scratch.bytes_written() {
        explanation.push(format!("Past the memory budget, {bytes} bytes were written to scratch files."));
    }
    if let Some(team) = search.team.as_mut().filter(|_| is_agreed) {
        team.add_up(counts.as_flattened_mut())?;
        let (bytes, states) = (team.network.bytes_sent, team.shipped);
        explanation.push(format!("This process sent {bytes} bytes, among them {states} whole states."));
    }
    let coverage = Coverage::by_name(&search.task.actions, &search.task.model.ir, |index| counts[index].into());
    Ok(Outcome {
        counts: search.counts,
        engine: search.workers[0].engine().0.name(),
        coverage,
        used_symmetry: !search.task.symmetry.is_trivial(),
        states_by_depth: std::mem::take(&mut search.states_by_depth),
        explanation,
        ..Outcome::new(Verdict::Ok)
    })
}

fn verdict_and_trace(search: &mut Search, halt: Halt) -> Result<(Verdict, Option<Trace>)> {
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
            let links = match (state, &mut search.team) {
                (None, _) => Vec::new(),
                (Some(state), None) => search.stores.links.path_from(state)?,
                (Some(state), Some(team)) => team.path_from(&search.stores.links, state)?,
            };
            let mut states = states_of(links.iter().rev().map(|link| (link.state, link.mark)).collect())?;
            states.extend(successor);
            (verdict, states, None)
        }
        Halt::Pause(error) | Halt::Failure(error) => (error.into(), Vec::new(), None),
        Halt::Lasso { property, lasso } => {
            let path = search
                .stores
                .graph
                .iter()
                .flat_map(|graph| lasso.states.iter().map(|&number| Ok((u64::from(number), graph.mark(number)?))));
            (
                Verdict::Liveness(property),
                states_of(path.collect::<Result<_>>()?)?,
                lasso.back_to.or(lasso.states.len().checked_sub(1)),
            )
        }
        Halt::Asymmetry => unreachable!("the search starts again without the symmetry"),
    };
    let trace = || Narrator::new(task.model, &task.actions, task.evaluator()).trace(&states, loops_to);
    Ok((verdict, (!states.is_empty()).then(trace)))
}
