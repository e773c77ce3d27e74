//! Is a program's log a behaviour of the spec?
//!
//! A line may say little, so a [`Monitor`] keeps every state in which the spec can be after the lines so far. A log is
//! rejected at the first line that leaves none. Nothing is kept of earlier lines. The `.cfg` gives only constants and
//! the behaviour: constraints, views and symmetry are devices of the search, and do not apply.

mod matcher;
mod pattern;
mod sites;

use std::borrow::Cow;

use ahash::AHashMap;
use itertools::Itertools;
use serde::Deserialize;

pub use pattern::TAGS;

use super::Stop;
use super::state_set::StateSet;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, did_you_mean};
use crate::eval::Evaluator;
use crate::model::ir::{Env, ExprId};
use crate::model::{self, Model};
use crate::value::Value;
use matcher::{Explanation, Machinery, Matcher};
use pattern::Pattern;
use sites::Site;

/// The most states that a log may leave possible at one line.
pub const MAX_STATES: usize = 4_000_000;
/// The most compiled actions to keep. Past it the evaluator is replaced, so that memory stays bounded.
const MAX_GENERATORS: usize = 1 << 14;

/// Other members, such as a time, are ignored.
#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    action: Option<Cow<'a, str>>,
    #[serde(borrow)]
    args: Option<Vec<Pattern<'a>>>,
    #[serde(borrow)]
    state: Option<Pattern<'a>>,
}

/// Why no behaviour matches a line.
#[derive(Debug)]
pub struct Rejection {
    /// Points at the conjunct that failed, in the action that came closest.
    pub cause: Error,
    /// The state before that action. Empty if it is the initial predicate that failed.
    pub state: Vec<Value>,
    /// The number of states that the lines before left possible.
    pub possible: usize,
}

/// Follows a log line by line, with the states that the spec could be in.
pub struct Monitor<'a> {
    model: &'a Model,
    stop: &'a Stop,
    machinery: Machinery,
    init: Site,
    sites: Vec<Site>,
    /// Indices into `sites`.
    sites_by_name: AHashMap<String, Vec<usize>>,
    variables_by_name: AHashMap<&'a str, usize>,
    hidden: Vec<usize>,
    /// `None` before the first line.
    states: Option<StateSet>,
    spare: StateSet,
    /// The most states that were possible after any line.
    pub most_states: usize,
}

fn malformed(message: impl Into<String>) -> Error {
    Diagnostic::new(ErrorKind::Config, message)
}

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let known = known.sorted().collect_vec();
    let help = did_you_mean(name, known.iter().copied());
    let help = help.unwrap_or_else(|| format!("its {kind}s are {}", known.join(", ")));
    malformed(format!("the spec has no {kind} {name:?}")).help(help)
}

impl<'a> Monitor<'a> {
    /// `hidden` names the actions that the program takes without logging them.
    pub fn new(model: &'a Model, hidden: &[String], stop: &'a Stop) -> Result<Monitor<'a>> {
        let behaviour = model::behaviour(model)?;
        let (sites, mut sites_by_name) = (Site::all(&model.ir, behaviour.next), AHashMap::<_, Vec<_>>::new());
        for (index, site) in sites.iter().enumerate() {
            for name in site.calls.iter().map(|call| &call.0).unique() {
                sites_by_name.entry(name.to_string()).or_default().push(index);
            }
        }
        let mut monitor = Monitor {
            model,
            stop,
            machinery: Machinery { evaluator: Evaluator::new(model), generators: AHashMap::new(), work: 0 },
            init: Site::whole(behaviour.init),
            sites,
            sites_by_name,
            variables_by_name: model.ir.variables.iter().map(|name| &**name).zip(0..).collect(),
            hidden: Vec::new(),
            states: None,
            spare: StateSet::new(model.ir.variables.len()),
            most_states: 0,
        };
        for name in hidden {
            let sites = monitor.sites_named(name)?.to_vec();
            monitor.hidden.extend(sites);
        }
        Ok(monitor)
    }

    fn sites_named(&self, name: &str) -> Result<&[usize]> {
        let sites = self.sites_by_name.get(name).map(Vec::as_slice);
        sites.ok_or_else(|| unknown("action", name, self.sites_by_name.keys().map(String::as_str)))
    }

    /// What `state` says of each variable.
    fn by_variable<'l>(&self, state: Option<Pattern<'l>>) -> Result<Vec<Option<Pattern<'l>>>> {
        let variables = &self.model.ir.variables;
        let mut logged = vec![None; variables.len()];
        let entries = match state {
            None => Vec::new(),
            Some(Pattern::Map(entries)) if entries.iter().all(|entry| matches!(entry.0, Pattern::Key(_))) => entries,
            Some(_) => return Err(malformed("\"state\" must be an object, with a member for each variable it gives")),
        };
        for (key, pattern) in entries {
            let Pattern::Key(name) = key else { continue };
            let variable = self.variables_by_name.get(&*name).copied();
            let variable = variable.ok_or_else(|| unknown("variable", &name, variables.iter().map(|name| &**name)))?;
            if logged[variable].replace(pattern).is_some() {
                return Err(malformed(format!("this line gives `{name}` twice")));
            }
        }
        Ok(logged)
    }

    /// Follows one line of JSON. After a rejection or an error, the monitor is spent.
    pub fn follow(&mut self, text: &str) -> Result<Option<Rejection>> {
        let Line { action, args, state } = serde_json::from_str(text).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            malformed(format!("{cause}, at column {}", error.column()))
        })?;
        if action.is_none() && (state.is_none() || args.is_some()) {
            let lack = if args.is_some() { "\"args\" but no \"action\"" } else { "no \"action\" and no \"state\"" };
            return Err(malformed(format!("this line has {lack}"))
                .help(r#"a line looks like {"action": "Send", "args": ["n1"], "state": {"x": 1}}"#));
        }
        let logged = self.by_variable(state)?;
        if self.machinery.generators.len() > MAX_GENERATORS {
            (self.machinery.evaluator, self.machinery.generators) = (Evaluator::new(self.model), AHashMap::new());
        }
        let is_initial = |name: &str| name == "Init" && !self.sites_by_name.contains_key(name);
        if self.states.is_none() && action.as_deref().is_none_or(is_initial) {
            return self.advance(None, None, &logged);
        }
        let sites = match &action {
            Some(name) => self.sites_named(name)?.to_vec(),
            None => (0..self.sites.len()).collect(),
        };
        if self.states.is_none()
            && let Some(rejection) = self.advance(None, None, &vec![None; logged.len()])?
        {
            return Ok(Some(rejection));
        }
        self.take_hidden_steps()?;
        self.advance(Some(&sites), action.as_deref().map(|name| (name, args.as_deref())), &logged)
    }

    fn take_hidden_steps(&mut self) -> Result<()> {
        let Some(mut states) = self.states.take_if(|_| !self.hidden.is_empty()) else { return Ok(()) };
        let (nothing, mut done) = (vec![None; self.model.ir.variables.len()], 0);
        while done < states.len() {
            let state = states.get(done).to_vec();
            for &site in &self.hidden {
                let step = Step { site: &self.sites[site], state: &state, logged: &nothing, arguments: (&[], &[]) };
                step.take(self.model, self.stop, &mut self.machinery, &mut states, None)?;
            }
            done += 1;
        }
        self.states = Some(states);
        Ok(())
    }

    /// Moves to the states that these sites lead to and that match; with no sites, to the initial ones that match.
    fn advance(
        &mut self,
        sites: Option<&[usize]>,
        action: Option<(&str, Option<&[Pattern]>)>,
        logged: &[Option<Pattern>],
    ) -> Result<Option<Rejection>> {
        let Monitor { model, stop, machinery, spare: after, .. } = self;
        let before = self.states.as_ref();
        machinery.evaluator.effects().level += u64::from(before.is_some());
        let mut each_step = |mut explanation: Option<&mut Explanation>, after: &mut StateSet| {
            let (Some(sites), Some(before)) = (sites, before) else {
                let step = Step { site: &self.init, state: &[], logged, arguments: (&[], &[]) };
                return step.take(model, stop, machinery, after, explanation);
            };
            for (state, &site) in before.iter().cartesian_product(sites) {
                let site = &self.sites[site];
                let arguments = match action {
                    Some((name, Some(args))) => (arguments_for(site, name, args.len())?, args),
                    _ => (&[][..], &[][..]),
                };
                Step { site, state, logged, arguments }.take(
                    model,
                    stop,
                    machinery,
                    after,
                    explanation.as_deref_mut(),
                )?;
            }
            Ok(())
        };
        after.clear();
        each_step(None, after)?;
        if let (None, Some(before)) = (action, before) {
            let agrees =
                |(logged, &value): (&Option<Pattern>, &Value)| logged.as_ref().is_none_or(|it| it.matches(value));
            before
                .iter()
                .filter(|state| logged.iter().zip(*state).all(agrees))
                .for_each(|state| _ = after.insert(state));
        }
        if after.is_empty() {
            let mut explanation = Explanation::default();
            each_step(Some(&mut explanation), after)?;
            let unexplained =
                || (Diagnostic::new(ErrorKind::Evaluation, "no step of the spec agrees with it"), Vec::new());
            let (cause, state) = explanation.closest.map_or_else(unexplained, |closest| (closest.cause, closest.state));
            return Ok(Some(Rejection { cause, state, possible: before.map_or(0, StateSet::len) }));
        }
        self.most_states = self.most_states.max(after.len());
        std::mem::swap(after, self.states.get_or_insert_with(|| StateSet::new(logged.len())));
        Ok(None)
    }
}

fn arguments_for<'a>(site: &'a Site, name: &str, given: usize) -> Result<&'a [ExprId]> {
    let arguments = site.arguments_of(name).unwrap_or_default();
    if arguments.len() != given {
        return Err(malformed(format!("the number of arguments of {name} is {}, not {given}", arguments.len())));
    }
    Ok(arguments)
}

/// One action to try from one state.
struct Step<'a> {
    site: &'a Site,
    state: &'a [Value],
    logged: &'a [Option<Pattern<'a>>],
    arguments: (&'a [ExprId], &'a [Pattern<'a>]),
}

impl Step<'_> {
    fn take(
        self,
        model: &Model,
        stop: &Stop,
        machinery: &mut Machinery,
        after: &mut StateSet,
        explanation: Option<&mut Explanation>,
    ) -> Result<()> {
        let Step { site, state, logged, arguments } = self;
        let found = &mut |state: &[Value]| {
            if after.insert(state).0 < MAX_STATES {
                return Ok(());
            }
            let message = format!("the log leaves more than {MAX_STATES} states possible, which is the limit");
            Err(Diagnostic::new(ErrorKind::Incomplete, message).help("log more variables, or hide fewer actions"))
        };
        let (ir, env, next) = (&*model.ir, Env::new(), vec![Value::UNSET; logged.len()]);
        Matcher { machinery, ir, stop, site, state, logged, arguments, env, next, found, explanation }.run()
    }
}
