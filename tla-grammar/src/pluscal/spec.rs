//! The declarations and definitions of a translation: `vars`, `ProcSet`, `Init`, the actions, `Next`, `Spec` and
//! `Termination`, with the names and the meaning that `pcal` gives them.

use super::ast::*;
use super::layout::{Block, row};
use super::names::Names;
use super::step::{Changed, Scope, quoted};
use super::text::{Slot, Text};
use super::{FairnessOption, Options, Result};
use crate::{MAX_BYTES, SyntaxError};

struct Writer<'a> {
    /// The scope of any routine.
    scope: Scope<'a>,
    options: &'a Options,
    /// Can every process reach "Done"?
    terminates: bool,
}

pub fn generate(algorithm: &Algorithm, options: &Options, position: &dyn Fn(u32) -> (usize, usize)) -> Result<Block> {
    let routines = &algorithm.routines;
    let statements = || routines.iter().flat_map(|routine| walk(&routine.body));
    let loops = || routines.iter().filter(|routine| !routine.is_procedure()).map(endless_loop);
    let gotos = || statements().filter_map(|statement| statement.action.goto_target());
    let one_step_each = routines.iter().all(|routine| routine.labels().map(|label| label.mark).eq([None]));
    let has_pc = options.always_pc
        || routines[0].is_procedure()
        || gotos().next().is_some()
        || !(one_step_each && loops().all(|endless| endless));
    let terminates = options.always_pc || gotos().any(|label| label.text == "Done") || !loops().any(|endless| endless);
    let names = &Names::new(algorithm, has_pc)?;
    // Each step and each branch may list every variable as unchanged.
    let lists: usize = statements().map(|it| usize::from(it.label.is_some()) + it.action.branches().len()).sum();
    let list_size: usize = names.variables.iter().map(|variable| variable.name.len() + ", ".len()).sum();
    check_size(algorithm, lists.saturating_mul(list_size))?;
    let has_processes = routines.iter().any(|routine| matches!(routine.kind, Kind::Process { .. }));
    let scope = Scope { algorithm, names, position, has_pc, has_processes, routine: 0, visible: 0 };
    let paragraphs = Writer { scope, options, terminates }.paragraphs()?;
    let paragraphs = paragraphs.into_iter().map(|paragraph| paragraph.above(""));
    let whole = Block::stack(names.renamings.iter().map(Block::from).chain(paragraphs));
    check_size(algorithm, whole.size())?;
    Ok(whole.at(algorithm.name.span))
}

fn check_size(algorithm: &Algorithm, bytes: usize) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let message = format!("this algorithm is too large: the limit for its translation is {} MiB", MAX_BYTES >> 20);
    Err(SyntaxError::new(algorithm.name.span, message))
}

/// To `pcal`, `while (TRUE) do` is no such loop, and whether there is a `pc` must not differ.
fn endless_loop(routine: &Routine) -> bool {
    let is_bare_true = |condition: &Text| condition.is_true() && condition.0.len() == 1;
    matches!(&routine.body[..], [Statement { action: Action::While(condition, _), .. }] if is_bare_true(condition))
}

fn plain(text: &Text, slot: Slot) -> Block {
    text.render(slot, &|_| None)
}

impl<'a> Writer<'a> {
    fn scopes(&self) -> impl Iterator<Item = Scope<'a>> {
        (0..self.scope.algorithm.routines.len()).map(|routine| self.scope.enter(routine))
    }

    /// Each process with its identity, and whether that is a set of them.
    fn processes(&self) -> impl Iterator<Item = (Scope<'a>, &'a Text<'a>, bool)> {
        self.scopes().filter_map(|scope| match &scope.routine().kind {
            Kind::Process { identity, many, .. } => Some((scope, identity, *many)),
            _ => None,
        })
    }

    fn paragraphs(&self) -> Result<Vec<Block>> {
        let mut paragraphs = self.declarations();
        paragraphs.push(row!["Init == ", self.init()]);
        let mut main_actions = Vec::new();
        for scope in self.scopes() {
            let (routine, mut actions) = (scope.routine(), scope.actions()?);
            let is_main = matches!(routine.kind, Kind::Main);
            let body = if scope.has_pc {
                let head = |label: &'a Label| row![scope.label(label), scope.parameter()].at(label.span);
                let heads: Vec<_> = actions.iter().map(|(label, _)| head(label)).collect();
                paragraphs.extend(actions.into_iter().map(|(label, body)| row![head(label), " == ", body]));
                Block::joined(heads, " \\/ ")
            } else {
                actions.swap_remove(0).1
            };
            if is_main {
                main_actions.push(body);
            } else {
                paragraphs.push(row![name_of(scope), scope.parameter(), " == ", body].at(routine.name.span));
            }
        }
        let all_done =
            if self.scope.has_processes { "\\A self \\in ProcSet : pc[self] = \"Done\"" } else { "pc = \"Done\"" };
        if self.terminates && self.options.done_disjunct {
            let terminating = Block::bulleted("/\\", [row![all_done], row!["UNCHANGED vars"]]);
            let comment = row!["\\* An algorithm that has ended stutters: that is no deadlock."];
            paragraphs.push(comment.above(row!["Terminating == ", terminating]));
            main_actions.push(row!["Terminating"]);
        }
        paragraphs.push(row!["Next == ", self.next(main_actions)]);
        paragraphs.push(row!["Spec == ", self.spec()?]);
        paragraphs.extend(self.terminates.then(|| row!["Termination == <>(", all_done, ")"]));
        Ok(paragraphs)
    }

    fn declarations(&self) -> Vec<Block> {
        let Scope { algorithm, names, .. } = self.scope;
        let list = |range: std::ops::Range<usize>| {
            Block::joined(names.variables[range].iter().map(|variable| row![&variable.name].at(variable.span)), ", ")
        };
        let declare = |range: std::ops::Range<usize>| (!range.is_empty()).then(|| row!["VARIABLES ", list(range)]);
        let mut paragraphs = Vec::new();
        let mut bindings = algorithm.variables.iter().chain(algorithm.routines.iter().flat_map(Routine::locals));
        let unset = bindings.find(|binding| binding.value.is_none());
        paragraphs.extend(unset.map(|binding| row!["CONSTANT defaultInitValue"].at(binding.name.span)));
        let before_definitions = if algorithm.definitions.is_some() { names.globals } else { 0 };
        paragraphs.extend(declare(0..before_definitions));
        paragraphs.extend(algorithm.definitions.iter().map(|definitions| plain(definitions, Slot::Free)));
        paragraphs.extend(declare(before_definitions..names.variables.len()));
        paragraphs.push(row!["vars == <<", list(0..names.variables.len()), ">>"]);
        if self.scope.has_processes {
            let sets = self.processes().map(|(_, identity, many)| match many {
                true => plain(identity, Slot::Operand),
                false => row!["{", plain(identity, Slot::Free), "}"],
            });
            paragraphs.push(row!["ProcSet == ", Block::joined(sets, " \\cup ")]);
        }
        paragraphs
    }

    fn init(&self) -> Block {
        let Scope { algorithm, has_pc, has_processes, .. } = self.scope;
        let everyone = || has_processes.then(|| row!["ProcSet"]);
        let mut conjuncts: Vec<_> = (algorithm.variables.iter())
            .map(|global| {
                let value =
                    global.value.as_ref().map_or(row!["defaultInitValue"], |value| plain(value, Slot::Compared));
                row![global.name.text, if global.any_of { " \\in " } else { " = " }, value].at(global.name.span)
            })
            .collect();
        for scope in self.scopes() {
            let owners = match &scope.routine().kind {
                Kind::Process { identity, many, .. } => many.then(|| plain(identity, Slot::Free)),
                _ => everyone(),
            };
            let locals = scope.routine().locals();
            conjuncts.extend(locals.map(|local| initialise(scope, local, owners.clone()).at(local.name.span)));
        }
        if algorithm.routines[0].is_procedure() {
            conjuncts.push(row!["stack = ", for_each(everyone(), row!["<<>>"])]);
        }
        if has_pc {
            let arms = self.processes().enumerate().map(|(index, (scope, identity, many))| {
                let guard = row![if many { "self \\in " } else { "self = " }, plain(identity, Slot::Compared)];
                row![if index == 0 { "CASE " } else { "  [] " }, guard, " -> ", quoted(scope.first_label())]
            });
            let start = match self.processes().count() {
                0 | 1 => quoted(self.scope.enter(algorithm.routines.len() - 1).first_label()),
                _ => Block::stack(arms),
            };
            conjuncts.push(row!["pc = ", for_each(everyone(), start)]);
        }
        if conjuncts.is_empty() { row!["TRUE"] } else { Block::bulleted("/\\", conjuncts) }
    }

    /// `last` are the main body's actions and `Terminating`.
    fn next(&self, last: Vec<Block>) -> Block {
        let single = self.processes().filter(|&(.., many)| !many).map(|(scope, ..)| name_of(scope));
        let procedures = self.scopes().filter(|scope| scope.routine().is_procedure());
        let procedures: Vec<_> = procedures.map(|scope| row![name_of(scope), scope.parameter()]).collect();
        let procedures = (!procedures.is_empty()).then(|| {
            row![
                if self.scope.has_processes { "\\E self \\in ProcSet : " } else { "" },
                Block::joined(procedures, " \\/ ")
            ]
        });
        let sets = self.processes().filter(|&(.., many)| many).map(|(scope, identity, _)| {
            row!["\\E self \\in ", plain(identity, Slot::Free), " : ", name_of(scope), "(self)"]
        });
        let mut disjuncts: Vec<_> = single.chain(procedures).chain(sets).chain(last).collect();
        if disjuncts.len() == 1 { disjuncts.swap_remove(0) } else { Block::bulleted("\\/", disjuncts) }
    }

    fn spec(&self) -> Result<Block> {
        let Scope { algorithm, has_processes, .. } = self.scope;
        let (by_default, whole) = match self.options.fairness {
            FairnessOption::None => return Ok(row!["Init /\\ [][Next]_vars"]),
            FairnessOption::AsWritten => (None, false),
            FairnessOption::Processes(fairness) => (Some(fairness), !has_processes),
            FairnessOption::Next => (None, true),
        };
        let mut conjuncts = vec![row!["Init /\\ [][Next]_vars"]];
        conjuncts.extend((whole || algorithm.fair).then(|| row!["WF_vars(Next)"]));
        for scope in self.scopes() {
            let Kind::Process { identity, many, fairness } = &scope.routine().kind else { continue };
            let Some(fairness) = fairness.or(by_default) else { continue };
            let routines = reachable(scope)?.into_iter();
            let mut all: Vec<_> =
                routines.flat_map(|routine| conditions(scope, scope.enter(routine), fairness)).collect();
            let all = if all.len() == 1 { all.swap_remove(0) } else { Block::bulleted("/\\", all) };
            let all = if *many { row!["\\A self \\in ", plain(identity, Slot::Free), " : ", all] } else { all };
            conjuncts.push(all.at(scope.routine().name.span));
        }
        Ok(if conjuncts.len() == 1 { conjuncts.swap_remove(0) } else { Block::bulleted("/\\", conjuncts) })
    }
}

fn name_of(scope: Scope) -> Block {
    row![&scope.names.routines[scope.routine]].at(scope.routine().name.span)
}

/// `value` for each `self` among `owners`, if there are several.
fn for_each(owners: Option<Block>, value: Block) -> Block {
    match owners {
        Some(owners) => row!["[self \\in ", owners, " |-> ", value, "]"],
        None => value,
    }
}

fn initialise(scope: Scope, local: &Binding, owners: Option<Block>) -> Block {
    let name = &scope.names.variables[scope.local(local)].name;
    let slot = if owners.is_some() { Slot::Free } else { Slot::Compared };
    let value = scope.initial_value(local, slot, &Changed::new());
    let is_own = |name: &str| {
        let variable = scope.names.variable(scope.routine, name);
        name == "self" || variable.is_some_and(|variable| scope.names.variables[variable].per_process)
    };
    match owners {
        _ if !local.any_of => row![name, " = ", for_each(owners, value)],
        None => row![name, " \\in ", value],
        Some(owners) if local.value.as_ref().is_some_and(|set| set.mentions(&is_own)) => {
            let any = row!["UNION {(", value.clone(), ") : self \\in ", owners.clone(), "}"];
            let own = row!["\\A self \\in ", owners.clone(), " : ", name, "[self] \\in (", value, ")"];
            Block::bulleted("/\\", [row![name, " \\in [", owners, " -> ", any, "]"], own])
        }
        Some(owners) => row![name, " \\in [", owners, " -> ", value, "]"],
    }
}

/// A process, and the procedures that it can call.
fn reachable(process: Scope) -> Result<Vec<usize>> {
    let (mut found, mut done) = (vec![process.routine], 0);
    while let Some(&routine) = found.get(done) {
        done += 1;
        for statement in walk(&process.algorithm.routines[routine].body) {
            if let Action::Call(name, ..) = statement.action {
                let callee = process.procedure(name)?;
                found.extend((!found.contains(&callee)).then_some(callee));
            }
        }
    }
    Ok(found)
}

/// The fairness conditions on the steps that `process` takes in `routine`, which is itself or a procedure.
fn conditions(process: Scope, routine: Scope, fairness: Fairness) -> Vec<Block> {
    let argument = || match routine.parameter() {
        "" => Block::default(),
        _ => row!["(", process.own_identity(), ")"],
    };
    let marked = |mark| routine.routine().labels().filter(move |label| label.mark == Some(mark));
    let unfair: Vec<_> = marked(Mark::Unfair).map(|label| quoted(routine.label(label))).collect();
    let pc = row!["pc", process.subscript().unwrap_or_default()];
    let guard = match unfair.len() {
        0 => Block::default(),
        1 => row![pc, " # ", Block::stack(unfair), " /\\ "],
        _ => row![pc, " \\notin {", Block::joined(unfair, ", "), "} /\\ "],
    };
    let form = if fairness == Fairness::Weak { "WF_vars(" } else { "SF_vars(" };
    let stronger = marked(Mark::Stronger).filter(|_| fairness == Fairness::Weak);
    let stronger = stronger.map(|label| row!["SF_vars(", routine.label(label), argument(), ")"].at(label.span));
    [row![form, guard, name_of(routine), argument(), ")"]].into_iter().chain(stronger).collect()
}
