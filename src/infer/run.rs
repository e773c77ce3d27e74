//! A whole run: the goals, the instances, inference on each, and the check of what is written.

use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use tla_grammar::ast::Name;
use tla_grammar::config::Config;

use super::evidence::Evidence;
use super::instance::Instance;
use super::ladder::Ladder;
use super::mine::Survey;
use super::phrase::identifiers;
use super::strengthen::{Attempt, FIRST_STATES, Inference, Lemma};
use super::walk::Fault;
use super::{Checked, Event, Findings, Goals, Larger, Module, Names, Outcome, Request, Round, Size, behaviour, grammar};
use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::eval::{self, Evaluator};
use crate::explore::checks::check_constant_formulas;
use crate::explore::replay::Narrator;
use crate::explore::{self, Verdict};
use crate::induct::instances::Resizer;
use crate::induct::{self, LemmaId, Setup, TypeInvariant};
use crate::model::{Model, Spec};

/// States searched for a shortest trace, and for a violation before a run gives up.
const SEARCHED_STATES: u64 = 2_000_000;
/// The solver's budget for one question about the larger instance.
const LARGER_CONFLICTS: u32 = 300_000;
/// How many wider languages the larger instance may call for.
const LARGER_RUNGS: usize = 3;

/// Merging takes time in the square of the number of lemmas, so it is tried only up to this many.
const MAX_MERGED: usize = 16;

/// The size of the smaller instance: the least at which majorities are not everyone.
const SMALL: u64 = 3;
/// The rounds after which inference on an instance gives up.
const MAX_ROUNDS: usize = 1500;

pub fn infer(request: &Request, sources: &mut Sources, observe: &mut dyn FnMut(Event)) -> Result<Outcome> {
    let mut model = Model::new(request.spec, request.config)?;
    behaviour(&model)?;
    model.warnings.iter().for_each(|warning| observe(Event::Warning(warning)));
    if let Err(verdict) = check_constant_formulas(&model.assumptions, "assumption", &mut Evaluator::new(&model)) {
        return Ok(Outcome::Fault(verdict, None));
    }
    request.grammar.map(|grammar| grammar.check(&mut model.clone())).transpose()?;
    let mut named = |name: &Name| {
        induct::state_predicate(&mut model, &name.text).map(|_| name.text.clone()).map_err(|error| error.at(name.span))
    };
    let from_grammar = request.grammar.and_then(|grammar| grammar.type_invariant.as_ref());
    let type_name =
        request.type_invariant.map(|name| Ok(name.to_owned())).or_else(|| from_grammar.map(&mut named)).transpose()?;
    let safety: Vec<String> = match request.grammar.map_or(&[][..], |grammar| &grammar.safety) {
        _ if !request.safety.is_empty() => request.safety.to_vec(),
        [] => request.config.invariants.iter().map(named).try_collect()?,
        names => names.iter().map(named).try_collect()?,
    };
    if safety.is_empty() {
        let error = Diagnostic::new(ErrorKind::Config, "there is no safety property to prove");
        return Err(error.help("name one with --safety, or as an INVARIANT in the .cfg"));
    }
    let types = induct::type_invariant(request.spec, &mut model, type_name.as_deref(), sources, &request.setup.stop)?;
    let safety = safety.into_iter().filter(|name| types.declared.as_ref() != Some(name)).unique().collect();
    let values = model.constants.iter().map(|(_, value)| value.to_string()).join(" ");
    let names = Names { spec: request.spec.clone(), model_values: identifiers(&values).map(str::to_owned).collect() };
    let mut run = Run { request, model, types, safety, names, rounds: Vec::new() };
    let mut ending = run.attempt(false, sources, observe);
    let may_need_constraint = match &ending {
        Ok(draft) => draft.is_stuck,
        Err(Fault::Violation(..)) => true,
        Err(Fault::Error(error)) => matches!(error.kind, ErrorKind::Evaluation | ErrorKind::Assert),
    };
    if may_need_constraint && !run.model.constraints.is_empty() {
        observe(Event::AssumingConstraint);
        ending = run.attempt(true, sources, observe);
    }
    match ending {
        Ok(draft) => run.finish(draft, sources),
        Err(fault) => run.explain(fault, sources),
    }
}

struct Run<'a> {
    request: &'a Request<'a>,
    model: Model,
    types: TypeInvariant,
    safety: Vec<String>,
    names: Names,
    rounds: Vec<Round>,
}

/// What inference believes, before it is checked.
struct Draft {
    lemmas: Vec<String>,
    is_stuck: bool,
    stopped: Option<crate::diagnostic::Error>,
    /// The larger instance that is thought to agree, and how it differs.
    larger: Result<(Config, String), Larger>,
    mined: bool,
    grammar: String,
}

impl Run<'_> {
    fn goals(&self, model: &mut Model, sources: &mut Sources) -> Result<Goals> {
        let safety = self.safety.iter().map(|name| induct::state_predicate(model, name)).try_collect()?;
        Ok(Goals { type_invariant: self.types.in_instance(model, sources)?, safety })
    }

    fn larger_instance(
        &self,
        constrained: bool,
        sources: &mut Sources,
    ) -> Result<Result<(Instance, Config, String), Larger>> {
        let (mut model, config, changes) = match self.request.larger {
            Some(config) => (Model::new(self.request.spec, config)?, config.clone(), "as given".to_owned()),
            None => match Resizer::new(self.request.spec, self.request.config, &self.model).larger(sources) {
                Some(larger) => {
                    (larger.model, larger.config, larger.changes.iter().map(|change| brief(change)).join(", "))
                }
                None => {
                    return Ok(Err(Larger::Unchecked(
                        "no constant can be made larger; give a .cfg with --larger".into(),
                    )));
                }
            },
        };
        let goals = self.goals(&mut model, sources)?;
        let setup = Setup { conflicts: Some(LARGER_CONFLICTS), ..self.request.setup.clone() };
        Ok(match Instance::new(Size::Larger, model, &goals, constrained, FIRST_STATES, &setup) {
            Ok(instance) => Ok((instance, config, changes)),
            Err(Fault::Violation(name, path)) => {
                Err(Larger::Fails(changes, format!("{name} is violated after {} steps", path.len() - 1)))
            }
            Err(Fault::Error(error)) if error.kind == ErrorKind::Incomplete => return Err(error),
            Err(Fault::Error(error)) => Err(Larger::Unchecked(format!("with {changes}: {error}"))),
        })
    }

    /// Most lemmas show on a small instance, where the solver is much faster.
    fn smaller_instance(&self, constrained: bool, sources: &mut Sources) -> Option<Instance> {
        let mut model = Resizer::new(self.request.spec, self.request.config, &self.model).smaller(super::knob("SMALL", SMALL as f32) as u64, sources)?.model;
        let goals = self.goals(&mut model, sources).ok()?;
        Instance::new(Size::Smaller, model, &goals, constrained, FIRST_STATES / 4, &self.request.setup).ok()
    }

    fn attempt(
        &mut self,
        constrained: bool,
        sources: &mut Sources,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Draft, Fault> {
        let (request, mut model) = (self.request, self.model.clone());
        let goals = self.goals(&mut model, sources)?;
        let mut instances = vec![Instance::new(Size::Given, model, &goals, constrained, FIRST_STATES, &request.setup)?];
        let mut larger = self.larger_instance(constrained, sources)?.map(|(instance, config, changes)| {
            instances.push(instance);
            (config, changes)
        });
        instances.extend(self.smaller_instance(constrained, sources));
 let (mut evidence, mut random) = (Evidence::default(), Xoshiro256PlusPlus::seed_from_u64(request.setup.seed));
        for (index, instance) in instances.iter_mut().enumerate() {
            evidence.add_instance(&instance.model);
            evidence.add_reachable(index, instance.explore(0, &mut random)?);
            if instance.size == Size::Smaller { continue; }
 let changes = larger.as_ref().ok().filter(|_| index > 0).map(|larger| larger.1.as_str());
            observe(Event::Explored {
                states: instance.states.len(),
                exhaustive: instance.is_exhausted(),
                larger: changes,
            });
        }
        evidence.settle();
        let is_defined = |name: &str| self.names.is_defined(name);
        let survey =
            Survey::new(&instances[0].model, &goals, &instances[0].states, &is_defined, &mut evidence.vocabulary)?;
        let language = request.grammar.and_then(|grammar| grammar.language(&mut evidence.vocabulary));
        let own_shapes = evidence.vocabulary.shapes().len();
        let goal = |name: &String| Lemma { text: name.clone(), clause: None, cost: 0.0, active: true, rounds: 0, failures: 0 };
        let lemmas = [&self.types.formula.name].into_iter().chain(&self.safety).map(goal).collect_vec();
        let mut record = |event: Event| {
            match (&event, self.rounds.last_mut()) {
                (&Event::Round { ctis, goal, action, .. }, _) => {
                    self.rounds.push(Round { goal: goal.into(), action: action.into(), ctis, added: Vec::new() })
                }
                (&Event::Added { text, excluded, .. }, Some(round)) => round.added.push((text.into(), excluded)),
                _ => {}
            }
            observe(event);
        };
        let mut inference = Inference {
            instances,
 scope: vec![0],
 goals: lemmas.len(),
            lemmas,
            evidence,
            survey,
            ladder: Ladder::new(language, request.only_grammar),
            searcher: None,
            rounds: 0,
            names: &self.names,
            sources,
            random,
            stop: request.setup.stop.clone(),
            observe: &mut record,
            explored: FIRST_STATES,
        };
        let (is_stuck, stopped) = match solve(&mut inference, request, &mut larger) {
            Ok(is_solved) => (!is_solved, None),
            Err(Fault::Error(error)) if error.kind == ErrorKind::Incomplete => (false, Some(error)),
            Err(fault) => return Err(fault),
        };
        if inference.searcher.is_none() {
            inference.widen();
        }
        // A run that was cut short has not yet found out which lemmas it needs.
        let kept = if stopped.is_some() { inference.active() } else { inference.needed() };
        let kept =
            kept.into_iter().sorted().skip(inference.goals).map(|lemma| &inference.lemmas[lemma.0]).collect_vec();
        let mut literals = kept.iter().flat_map(|lemma| &lemma.clause).flat_map(|clause| &clause.literals);
        let emit = |searcher: &super::search::Searcher| {
            grammar::emit(searcher.language(), &inference.evidence.vocabulary, &|name| self.names.is_taken(name))
        };
        Ok(Draft {
            mined: literals.any(|literal| literal.shape.0 as usize >= own_shapes),
            lemmas: kept.iter().map(|lemma| lemma.text.clone()).collect(),
            grammar: inference.searcher.as_ref().filter(|_| request.emit_grammar).map(emit).unwrap_or_default(),
            is_stuck,
            stopped,
            larger,
        })
    }

    /// A breadth-first search for a state that breaks a goal.
    fn search(&self, sources: &mut Sources) -> Result<explore::Outcome> {
        let config = Config {
            invariants: Vec::new(),
            properties: Vec::new(),
            postconditions: Vec::new(),
            view: None,
            check_deadlock: Some(false),
            ..self.request.config.clone()
        };
        let mut model = Model::new(self.request.spec, &config)?;
        let Goals { mut type_invariant, safety } = self.goals(&mut model, sources)?;
        if !config.constraints.is_empty() {
            let text = format!(
                "({}) => ({})",
                config.constraints.iter().map(|name| &name.text).join(" /\\ "),
                self.types.text()
            );
            type_invariant.expr = model.lower_text(&text, &[], sources)?;
        }
        model.invariants = [type_invariant].into_iter().chain(safety).collect();
        let stop = self.request.setup.stop.clone();
        Ok(explore::check(&model, &explore::Options { max_states: Some(SEARCHED_STATES), stop, ..Default::default() }))
    }

    /// The shortest trace to a fault, or else the one that a walk took.
    fn explain(&self, fault: Fault, sources: &mut Sources) -> Result<Outcome> {
        if let Fault::Error(error) = &fault
            && !matches!(error.kind, ErrorKind::Evaluation | ErrorKind::Assert)
        {
            return Err(error.clone());
        }
        let searched = self.search(sources)?;
        Ok(match fault {
            _ if searched.trace.is_some() => Outcome::Fault(searched.verdict, searched.trace),
            Fault::Error(error) => Outcome::Fault(Verdict::Error(error), None),
            Fault::Violation(name, path) => {
                let mut evaluator = Evaluator::new(&self.model);
                let actions = eval::actions(&mut evaluator, behaviour(&self.model)?.next)?;
                Outcome::Fault(
                    Verdict::Invariant(name),
                    Some(Narrator::new(&self.model, &actions, evaluator).trace(&path, None)),
                )
            }
        })
    }

    /// Loads the module from its text, and checks its invariant in a fresh solver.
    fn check(
        &self,
        module: &Module,
        config: &Config,
        conflicts: Option<u32>,
        sources: &mut Sources,
    ) -> Result<Checked> {
        let path = self.request.spec.path().with_file_name(format!("{}.tla", module.name));
        let spec = Spec::from_text(&path, &module.text, self.request.include, sources)
            .map_err(|mut errors| errors.remove(0))?;
        let mut model = Model::new(&spec, config)?;
        let (types, invariant) = (model.definition(&module.type_invariant)?, model.definition(&module.invariant)?);
        let lemmas = induct::conjuncts(&model.ir, &[invariant], &types);
        let outcome = induct::check(&model, &types, &lemmas, &Setup { conflicts, ..self.request.setup.clone() })?;
        Ok(Checked { spec, model, outcome })
    }

    fn finish(self, draft: Draft, sources: &mut Sources) -> Result<Outcome> {
        if draft.is_stuck
            && let explore::Outcome { verdict, trace: trace @ Some(_), .. } = self.search(sources)?
        {
            return Ok(Outcome::Fault(verdict, trace));
        }
        let module = Module::new(self.request.spec, &self.types, &self.safety, draft.lemmas);
        let checked = match draft.stopped.map_or_else(|| self.check(&module, self.request.config, None, sources), Err) {
            Err(error) if error.kind != ErrorKind::Incomplete => return Err(error),
            checked => checked,
        };
        let larger = match draft.larger {
            Err(larger) => larger,
            Ok(_) if !checked.as_ref().is_ok_and(|checked| checked.outcome.counterexamples.is_empty()) => {
                Larger::Unchecked("there is no inductive invariant to check".into())
            }
            Ok((_, changes)) if !self.request.larger_graph => Larger::Holds(changes, None),
            Ok((config, changes)) => match self.check(&module, &config, Some(LARGER_CONFLICTS), sources) {
                Ok(checked) if !checked.outcome.counterexamples.is_empty() => Larger::Fails(changes, "the invariant has CTIs".into()),
                checked => Larger::Holds(changes, checked.ok().map(Box::new)),
            },
        };
        let Run { request, types, safety, rounds, .. } = self;
        Ok(Outcome::Invariant(Box::new(Findings {
            module,
            checked,
            types,
            safety,
            larger,
            mined: draft.mined,
            had_grammar: request.grammar.is_some(),
            grammar: draft.grammar,
            rounds,
        })))
    }
}

/// Infers on the instance, then on the larger one too. Returns false if it is stuck on the first.
fn solve(
    inference: &mut Inference,
    request: &Request,
    larger: &mut Result<(Config, String), Larger>,
) -> Result<bool, Fault> {
    for grammar in request.grammar.into_iter().chain(request.hints) {
        grammar.hints().try_for_each(|(text, span)| inference.take_hint(text, span))?;
    }
    let of_size = |size| inference.instances.iter().position(|instance| instance.size == size);
    let (smaller, larger_index) = (of_size(Size::Smaller), of_size(Size::Larger));
    if let Some(smaller) = smaller {
        inference.scope = vec![smaller];
        if inference.strengthen(usize::MAX, MAX_ROUNDS / 2)? == Attempt::Proved {
            inference.prune()?;
        }
        inference.scope = vec![0];
    }
    if inference.strengthen(usize::MAX, MAX_ROUNDS)? != Attempt::Proved {
        return Ok(false);
    }
    inference.prune()?;
    if inference.active().len() <= MAX_MERGED && inference.rounds <= 2 * MAX_MERGED && smaller.is_none() {
        inference.merge()?;
        inference.prune()?;
    }
    if let (Ok((_, changes)), Some(index)) = (&larger, larger_index) {
        let (kept, support, rounds) = (inference.active(), inference.instances[0].support.clone(), inference.rounds);
        inference.scope = vec![0, index];
        let attempt = inference.strengthen(inference.ladder.climbed + LARGER_RUNGS, MAX_ROUNDS / 2)?;
        let is_sampled = |index: usize| inference.instances[index].checker.doubt().is_some();
        let failure = match attempt {
            Attempt::Proved if is_sampled(index) && !is_sampled(0) => Some(Larger::Unchecked(format!("with {changes}, it could only be sampled"))),
            Attempt::Proved => None,
            Attempt::Undecided => Some(Larger::Unchecked(format!("with {changes}, the SAT solver used up its budget"))),
            Attempt::Stuck => Some(Larger::Fails(changes.clone(), "no lemmas were found that exclude its CTIs".into())),
        };
        if let Some(failure) = failure {
            (*larger, inference.scope, inference.instances[0].support) = (Err(failure), vec![0], support);
            inference.lemmas.iter_mut().enumerate().for_each(|(index, lemma)| lemma.active = kept.contains(&LemmaId(index)));
        } else if inference.rounds > rounds {
            inference.prune()?;
        }
    }
    let to = inference.needed().len() - inference.goals;
 (inference.observe)(Event::Pruned { to });
    Ok(true)
}

/// A constant's new value, cut short if it is long.
fn brief(change: &str) -> String {
    if change.len() > 60 { format!("{} ...", &change[..change.floor_char_boundary(40)]) } else { change.to_owned() }
}
