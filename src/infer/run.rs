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
use super::search::Searcher;
use super::strengthen::{FIRST_STATES, Inference, Lemma};
use super::walk::Fault;
use super::{
    Checked, Event, Findings, Goals, Larger, Module, Names, Outcome, Request, Round, Size, behaviour, grammar,
};
use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::eval::{self, Evaluator};
use crate::explore::checks::check_constant_formulas;
use crate::explore::replay::Narrator;
use crate::explore::{self, Verdict};
use crate::induct::instances::{Instance as Resized, Resizer};
use crate::induct::{self, Setup, TypeInvariant};
use crate::model::{Model, Spec};

/// States searched for a shortest trace, and for a violation before a run gives up.
const SEARCHED_STATES: u64 = 2_000_000;
/// The solver's budget for one question about a larger instance, and a tenth of it if there is another to fall back on.
const LARGER_CONFLICTS: u32 = 300_000;
/// States times expressions in the spec. A very long one starts with fewer states, since it may need no lemma.
const FIRST_WORK: usize = 10_000 * FIRST_STATES;
/// The size of the smaller instance: the least at which majorities are not everyone.
const SMALL: u64 = 3;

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

    fn instance(
        &self,
        size: Size,
        mut resized: Resized,
        constrained: bool,
        conflicts: Option<u32>,
        sources: &mut Sources,
    ) -> Result<Instance, Fault> {
        let goals = self.goals(&mut resized.model, sources)?;
        let states = (FIRST_WORK / self.model.ir.nodes.len()).clamp(FIRST_STATES / 32, FIRST_STATES);
        let states = if size == Size::Smaller { states / 4 } else { states };
        Instance::new(size, resized, &goals, constrained, states, &Setup { conflicts, ..self.request.setup.clone() })
    }

    /// The given instance, then the others; and what to say if none of those is larger.
    fn instances(&self, constrained: bool, sources: &mut Sources) -> Result<(Vec<Instance>, Larger), Fault> {
        let Request { spec, config, .. } = *self.request;
        let given = Resized { config: config.clone(), model: self.model.clone(), changes: Vec::new() };
        let mut instances = vec![self.instance(Size::Given, given, constrained, None, sources)?];
        let resizer = Resizer::new(spec, config, &self.model);
        let mut larger = match self.request.larger {
            Some(config) => vec![Resized {
                config: config.clone(),
                model: Model::new(spec, config)?,
                changes: vec!["the --larger .cfg".into()],
            }],
            None => resizer.larger(sources).into_iter().chain(resizer.one_larger(sources)).collect(),
        };
        larger.dedup_by(|a, b| a.changes == b.changes);
        let (count, mut otherwise) =
            (larger.len(), Larger::Unchecked("no constant can be made larger; give a .cfg with --larger".into()));
        for (index, resized) in larger.into_iter().enumerate() {
            let (conflicts, changes) =
                (if index + 1 < count { LARGER_CONFLICTS / 10 } else { LARGER_CONFLICTS }, resized.changes.join(", "));
            match self.instance(Size::Larger, resized, constrained, Some(conflicts), sources) {
                Ok(instance) => instances.push(instance),
                Err(Fault::Violation(name, path)) => {
                    otherwise = Larger::Fails(changes, format!("{name} is violated after {} steps", path.len() - 1));
                    instances.truncate(1);
                    break;
                }
                Err(Fault::Error(error)) if error.kind == ErrorKind::Incomplete => return Err(error.into()),
                Err(Fault::Error(error)) => otherwise = Larger::Unchecked(format!("with {changes}: {error}")),
            }
        }
        // An instance that is small enough to exhaust loses more by shrinking than it gains.
        let smaller = if instances[0].is_exhausted() { None } else { resizer.smaller(SMALL, sources) };
        instances
            .extend(smaller.and_then(|resized| self.instance(Size::Smaller, resized, constrained, None, sources).ok()));
        Ok((instances, otherwise))
    }

    fn attempt(
        &mut self,
        constrained: bool,
        sources: &mut Sources,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Draft, Fault> {
        let request = self.request;
        let (mut instances, otherwise) = self.instances(constrained, sources)?;
        let goals = self.goals(&mut instances[0].model, sources)?;
        let (mut evidence, mut random) = (Evidence::default(), Xoshiro256PlusPlus::seed_from_u64(request.setup.seed));
        for (index, instance) in instances.iter_mut().enumerate() {
            evidence.add_instance(&instance.model);
            evidence.add_reachable(index, instance.explore(0, &mut random)?);
            let changes = (index > 0).then_some(instance.changes.as_str());
            observe(Event::Explored { states: instance.states.len(), exhaustive: instance.is_exhausted(), changes });
        }
        evidence.settle();
        let is_defined = |name: &str| self.names.is_defined(name);
        let survey =
            Survey::new(&instances[0].model, &goals, &instances[0].states, &is_defined, &mut evidence.vocabulary)?;
        let language = request.grammar.and_then(|grammar| grammar.language(&mut evidence.vocabulary));
        let own_shapes = evidence.vocabulary.shapes().len();
        let goal = |name: &String| Lemma { text: name.clone(), clause: None, cost: 0.0, active: true, rounds: 0 };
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
            ladder: Ladder::new(survey, language, request.only_grammar),
            rounds: 0,
            failures: 0,
            names: &self.names,
            sources,
            random,
            stop: request.setup.stop.clone(),
            observe: &mut record,
            explored: FIRST_STATES,
        };
        let mut solve = || {
            for grammar in request.grammar.into_iter().chain(request.hints) {
                grammar.hints().try_for_each(|(text, span)| inference.take_hint(text, span))?;
            }
            inference.solve_given()?.then(|| inference.solve_larger()).transpose()
        };
        let (is_stuck, stopped, larger) = match solve() {
            Ok(larger) => (larger.is_none(), None, larger.unwrap_or(Err(None))),
            Err(Fault::Error(error)) if error.kind == ErrorKind::Incomplete => (false, Some(error), Err(None)),
            Err(fault) => return Err(fault),
        };
        let larger = larger
            .map(|index| &inference.instances[index])
            .map(|larger| (larger.config.clone(), larger.changes.clone()));
        let larger = larger.map_err(|verdict| verdict.unwrap_or(otherwise));
        if request.emit_grammar && inference.ladder.climbed == 0 {
            inference.widen();
        }
        // A run that was cut short has not yet found out which lemmas it needs.
        let kept = if stopped.is_some() { inference.active() } else { inference.needed() };
        let kept =
            kept.into_iter().sorted().skip(inference.goals).map(|lemma| &inference.lemmas[lemma.0]).collect_vec();
        let clauses = kept.iter().flat_map(|lemma| &lemma.clause).collect_vec();
        let emit = |searcher: &Searcher| {
            let language = searcher.language().including(&clauses);
            grammar::emit(&language, &inference.evidence.vocabulary, &|name| self.names.is_taken(name))
        };
        Ok(Draft {
            mined: clauses
                .iter()
                .flat_map(|clause| &clause.literals)
                .any(|literal| literal.shape.0 as usize >= own_shapes),
            lemmas: kept.iter().map(|lemma| lemma.text.clone()).collect(),
            grammar: inference.ladder.searcher.as_ref().filter(|_| request.emit_grammar).map(emit).unwrap_or_default(),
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
            _ if !checked.as_ref().is_ok_and(|checked| checked.outcome.counterexamples.is_empty()) => {
                Larger::Unchecked("there is no inductive invariant to check".into())
            }
            Err(larger) => larger,
            Ok((_, changes)) if !self.request.larger_graph => Larger::Holds(changes, None),
            Ok((config, changes)) => match self.check(&module, &config, Some(LARGER_CONFLICTS), sources) {
                Ok(checked) if !checked.outcome.counterexamples.is_empty() => {
                    Larger::Fails(changes, "the invariant has CTIs".into())
                }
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
