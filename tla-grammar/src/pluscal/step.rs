//! From the statements of one routine to actions, one for each label.
//!
//! A statement becomes conjuncts. A variable that the step has already assigned is read with a prime, and each branch
//! leaves unchanged what only its siblings assign.

use std::collections::{BTreeMap, BTreeSet};

use super::Result;
use super::ast::*;
use super::layout::{Block, row};
use super::names::Names;
use super::text::{Slot, Text};
use crate::{Span, SyntaxError};

/// Indices into [`Names::variables`].
pub type Changed = BTreeSet<usize>;

/// Where the statements of a routine are translated.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub algorithm: &'a Algorithm<'a>,
    pub names: &'a Names<'a>,
    /// The line and the column of an offset.
    pub position: &'a dyn Fn(u32) -> (usize, usize),
    pub has_pc: bool,
    pub has_processes: bool,
    pub routine: usize,
    /// Whose variables expressions name: another routine's only for the initial values of a procedure that is called.
    pub visible: usize,
}

/// One variable's new value, whole or in parts.
struct Update {
    variable: usize,
    path: Option<Block>,
    value: Block,
    span: Span,
}

/// The conjuncts of a step so far.
#[derive(Default)]
struct Effect {
    conjuncts: Vec<Block>,
    changed: Changed,
}

pub fn quoted(name: &str) -> Block {
    format!("\"{name}\"").into()
}

impl<'a> Scope<'a> {
    pub fn routine(&self) -> &'a Routine<'a> {
        &self.algorithm.routines[self.routine]
    }

    pub fn enter(&self, routine: usize) -> Self {
        Scope { routine, visible: routine, ..*self }
    }

    /// The expression that identifies a process that is alone of its kind.
    fn sole_identity(&self) -> Option<&'a Text<'a>> {
        match &self.routine().kind {
            Kind::Process { identity, many: false, .. } => Some(identity),
            _ => None,
        }
    }

    pub fn own_identity(&self) -> Block {
        self.sole_identity().map_or("self".into(), |identity| identity.render(Slot::Free, &|_| None))
    }

    /// `(self)`, if the routine's actions take it.
    pub fn parameter(&self) -> &'static str {
        if self.has_processes && self.sole_identity().is_none() { "(self)" } else { "" }
    }

    /// `[self]` after `pc`, `stack` and the like.
    pub fn subscript(&self) -> Option<Block> {
        self.has_processes.then(|| row!["[", self.own_identity(), "]"])
    }

    fn own(&self, variable: &str) -> Block {
        row![variable, self.subscript().unwrap_or_default()]
    }

    pub fn label(&self, label: &'a Label) -> &'a str {
        self.names.label(self.routine, &label.name).expect("every label has a name")
    }

    pub fn first_label(&self) -> &'a str {
        self.label(self.routine().body[0].label.as_ref().expect("the first statement has a label"))
    }

    fn read(&self, index: usize, changed: &Changed) -> Block {
        let variable = &self.names.variables[index];
        let name = row![&variable.name, if changed.contains(&index) { "'" } else { "" }];
        name.then(self.subscript().filter(|_| variable.per_process).unwrap_or_default())
    }

    pub fn expression(&self, text: &Text, slot: Slot, changed: &Changed) -> Block {
        text.render(slot, &|name| match (self.names.variable(self.visible, name), self.sole_identity()) {
            (Some(variable), _) => Some(self.read(variable, changed)),
            (None, Some(identity)) if name == "self" => Some(identity.render(Slot::Operand, &|_| None)),
            _ => None,
        })
    }

    pub fn initial_value(&self, binding: &Binding, slot: Slot, changed: &Changed) -> Block {
        let value = binding.value.as_ref().map(|value| self.expression(value, slot, changed));
        value.unwrap_or_else(|| row!["defaultInitValue"].at(binding.name.span))
    }

    /// The body of the action of each label.
    pub fn actions(&self) -> Result<Vec<(&'a Label, Block)>> {
        let mut actions = Vec::new();
        self.collect(&self.routine().body, if self.routine().is_procedure() { "Error" } else { "Done" }, &mut actions)?;
        Ok(actions)
    }

    /// `exit` is the label that follows the statements.
    fn collect(&self, all: &'a [Statement], exit: &'a str, actions: &mut Vec<(&'a Label, Block)>) -> Result<()> {
        for (index, statement) in all.iter().enumerate() {
            let mut next = self.next_label(&all[index + 1..], exit);
            if let Some(label) = &statement.label {
                actions.push((label, self.action(label, &all[index..], exit)?.at(label.span)));
                if matches!(statement.action, Action::While(..)) {
                    next = self.label(label);
                }
            }
            statement.action.branches().iter().try_for_each(|branch| self.collect(branch, next, actions))?;
        }
        Ok(())
    }

    /// Where control goes after a statement that ends a step: the label rules put a label at the start of `rest`.
    fn next_label(&self, rest: &'a [Statement], exit: &'a str) -> &'a str {
        rest.first().and_then(|next| next.label.as_ref()).map_or(exit, |label| self.label(label))
    }

    fn action(&self, label: &'a Label, statements: &'a [Statement], exit: &'a str) -> Result<Block> {
        let mut effect = Effect::default();
        effect.conjuncts.extend(self.has_pc.then(|| row![self.own("pc"), " = ", quoted(self.label(label))]));
        let (first, rest) = (&statements[0], &statements[1..]);
        match &first.action {
            Action::While(condition, body) if condition.is_true() => {
                self.sequence(body, Some(self.label(label)), first.span, &mut effect)?;
            }
            Action::While(condition, body) => {
                let branches = [(&body[..], Some(self.label(label))), (rest, Some(exit))];
                self.conditional(condition, branches, first.span, &mut effect)?;
            }
            _ if self.statement(first, self.next_label(rest, exit), &mut effect)? => {}
            _ => self.sequence(rest, Some(exit), label.span, &mut effect)?,
        }
        let untouched = (0..self.names.variables.len()).filter(|variable| !effect.changed.contains(variable));
        effect.conjuncts.extend(self.unchanged(untouched.collect()));
        Ok(conjunction(effect.conjuncts))
    }

    /// The statements up to the next label, and then the jump to it, or to `exit`. Without `exit` the step goes on.
    fn sequence(&self, all: &'a [Statement], exit: Option<&'a str>, at: Span, effect: &mut Effect) -> Result<()> {
        for (index, statement) in all.iter().enumerate() {
            if let Some(label) = &statement.label {
                return self.jump(quoted(self.label(label)), at, effect);
            }
            if self.statement(statement, self.next_label(&all[index + 1..], exit.unwrap_or_default()), effect)? {
                return Ok(());
            }
        }
        exit.map_or(Ok(()), |exit| self.jump(quoted(exit), at, effect))
    }

    /// Tells whether the statement ends the step. If so, `next` is the label after it.
    fn statement(&self, statement: &'a Statement, next: &'a str, effect: &mut Effect) -> Result<bool> {
        let (action, span) = (&statement.action, statement.span);
        let mut inside = action.branches().iter().flat_map(|branch| walk(branch));
        let ends_step = action.is_jump() || inside.any(|inner| inner.label.is_some() || inner.action.is_jump());
        let exit = ends_step.then_some(next);
        let changed = &effect.changed;
        let expression = |text| self.expression(text, Slot::Free, changed);
        match action {
            Action::Skip => effect.conjuncts.push(row!["TRUE"].at(span)),
            Action::Await(condition) => effect.conjuncts.push(expression(condition)),
            Action::Print(value) => effect.conjuncts.push(row!["PrintT(", expression(value), ")"].at(span)),
            Action::Assert(condition, call) => {
                let arguments = expression(condition).then(",").above(self.assertion_message(span, *call));
                effect.conjuncts.push(row!["Assert(", arguments, ")"].at(span));
            }
            Action::Assign(assignments) => {
                let updates = assignments.iter().map(|assignment| self.assignment(assignment, changed));
                self.apply(updates.collect::<Result<_>>()?, effect)?;
            }
            Action::If(condition, [then, otherwise]) => {
                self.conditional(condition, [(then, exit), (otherwise, exit)], span, effect)?;
            }
            Action::Either(branches) => {
                let branches = self.branches(branches.iter().map(|branch| (&branch[..], exit)), span, effect)?;
                effect.conjuncts.push(Block::bulleted("\\/", branches).at(span));
            }
            Action::With(bindings, body) => {
                let binders = Block::stack(bindings.iter().map(|binding| {
                    let (name, value) = (binding.name, self.initial_value(binding, Slot::Free, changed));
                    let [before, between, after] =
                        if binding.any_of { ["\\E ", " \\in ", " :"] } else { ["LET ", " == ", " IN"] };
                    row![before, name.text, between, value, after].at(name.span)
                }));
                let body = Block::stack(self.branches([(&body[..], exit)].into_iter(), span, effect)?);
                effect.conjuncts.push(binders.above(body.indented(2)).at(span));
            }
            Action::Goto(target) => self.jump(quoted(self.target(*target)?), span, effect)?,
            Action::Call(name, arguments, after) => self.call(*name, arguments, *after, next, span, effect)?,
            Action::Return => {
                let mut updates = self.restore(self.routine().locals(), span);
                updates.push(self.update_own("stack", row!["Tail(", self.own("stack"), ")"], span));
                self.jump(self.saved("pc"), span, effect)?;
                self.apply(updates, effect)?;
            }
            Action::While(..) => unreachable!("a `while` has a label, so it starts its step"),
        }
        Ok(ends_step)
    }

    fn assertion_message(&self, span: Span, call: Option<Span>) -> Block {
        let place = |span: Span| {
            let (line, column) = (self.position)(span.start);
            format!("line {line}, column {column}")
        };
        let call = call.map(|call| format!(" of macro called at {}", place(call))).unwrap_or_default();
        quoted(&format!("Failure of assertion at {}{call}.", place(span)))
    }

    fn target(&self, label: Word<'a>) -> Result<&'a str> {
        let known =
            self.names.label(self.routine, label.text).or(matches!(label.text, "Done" | "Error").then_some(label.text));
        known.ok_or_else(|| {
            SyntaxError::new(label.span, format!("`{}` has no label `{}`", self.routine().name.text, label.text))
        })
    }

    fn conditional(
        &self,
        condition: &Text,
        branches: [(&'a [Statement], Option<&'a str>); 2],
        span: Span,
        effect: &mut Effect,
    ) -> Result<()> {
        let condition = self.expression(condition, Slot::Free, &effect.changed);
        let branches = self.branches(branches.into_iter(), span, effect)?;
        let branches = ["THEN ", "ELSE "].into_iter().zip(branches).map(|(keyword, branch)| row![keyword, branch]);
        effect.conjuncts.push(row!["IF ", condition].above(Block::stack(branches).indented(3)).at(span));
        Ok(())
    }

    /// Alternatives, each with its exit, made to change the same variables.
    fn branches(
        &self,
        branches: impl Iterator<Item = (&'a [Statement<'a>], Option<&'a str>)>,
        span: Span,
        effect: &mut Effect,
    ) -> Result<Vec<Block>> {
        let mut effects = Vec::new();
        for (statements, exit) in branches {
            let mut branch = Effect { conjuncts: Vec::new(), changed: effect.changed.clone() };
            self.sequence(statements, exit, span, &mut branch)?;
            effects.push(branch);
        }
        effect.changed.extend(effects.iter().flat_map(|branch| &branch.changed));
        let complete = |Effect { mut conjuncts, changed }| {
            conjuncts.extend(self.unchanged(effect.changed.difference(&changed).copied().collect()));
            conjunction(conjuncts)
        };
        Ok(effects.into_iter().map(complete).collect())
    }

    fn unchanged(&self, variables: Vec<usize>) -> Option<Block> {
        let names = Block::joined(variables.iter().map(|&index| row![&self.names.variables[index].name]), ", ");
        match variables.len() {
            0 => None,
            1 => Some(row!["UNCHANGED ", names]),
            _ => Some(row!["UNCHANGED <<", names, ">>"]),
        }
    }

    fn assignment(&self, assignment: &Assignment, changed: &Changed) -> Result<Update> {
        let Word { text: name, span } = assignment.variable;
        let variable = self.names.variable(self.routine, name);
        let variable =
            variable.ok_or_else(|| SyntaxError::new(span, format!("`{name}` is not a declared variable")))?;
        let own = self.subscript().filter(|_| self.names.variables[variable].per_process);
        let parts = assignment.path.iter().map(|part| self.expression(part, Slot::Free, changed));
        let path = own.into_iter().chain(parts).reduce(Block::then);
        let slot = if path.is_some() { Slot::Free } else { Slot::Compared };
        Ok(Update { variable, path, value: self.expression(&assignment.value, slot, changed), span })
    }

    /// A new value for this process's part of `pc` or `stack`.
    fn update_own(&self, name: &str, value: Block, span: Span) -> Update {
        let variable = self.names.variables[..self.names.globals].iter().position(|variable| variable.name == name);
        Update { variable: variable.expect("the translation declares it"), path: self.subscript(), value, span }
    }

    fn jump(&self, label: Block, span: Span, effect: &mut Effect) -> Result<()> {
        if self.has_pc { self.apply(vec![self.update_own("pc", label, span)], effect) } else { Ok(()) }
    }

    /// Makes the updates at the same time.
    fn apply(&self, updates: Vec<Update>, effect: &mut Effect) -> Result<()> {
        let mut by_variable: BTreeMap<usize, Vec<Update>> = BTreeMap::new();
        updates.into_iter().for_each(|update| by_variable.entry(update.variable).or_default().push(update));
        for (variable, updates) in by_variable {
            let (name, span) = (&self.names.variables[variable].name, updates[updates.len() - 1].span);
            let is_whole = updates.iter().any(|update| update.path.is_none());
            if !effect.changed.insert(variable) || (is_whole && updates.len() > 1) {
                return Err(SyntaxError::new(span, format!("`{name}` is assigned twice in one step")));
            }
            let parts = updates.into_iter().map(|Update { path, value, .. }| match path {
                Some(path) => row!["!", path, " = ", value],
                None => value,
            });
            let value = Block::joined(parts, ", ");
            let value = if is_whole { value } else { row!["[", name, " EXCEPT ", value, "]"] };
            effect.conjuncts.push(row![name, "' = ", value].at(span));
        }
        Ok(())
    }

    /// A field of the frame on top of the stack.
    fn saved(&self, field: &str) -> Block {
        row!["Head(", self.own("stack"), ").", field]
    }

    pub fn local(&self, binding: &Binding) -> usize {
        self.names.variable(self.routine, binding.name.text).expect("every declared variable has a name")
    }

    fn restore<'b>(&self, locals: impl Iterator<Item = &'b Binding<'b>>, span: Span) -> Vec<Update> {
        let update = |variable: usize| Update {
            variable,
            path: self.subscript(),
            value: self.saved(&self.names.variables[variable].name),
            span,
        };
        locals.map(|local| update(self.local(local))).collect()
    }

    /// A call pushes a frame with the label to return to and the values that the procedure's variables had.
    fn call(
        &self,
        name: Word,
        arguments: &[Text],
        after: AfterCall<'a>,
        next: &str,
        span: Span,
        effect: &mut Effect,
    ) -> Result<()> {
        let callee = self.enter(self.procedure(name)?);
        let procedure = callee.routine();
        super::check_arity(name, procedure.parameters.len(), arguments.len())?;
        let mut updates = Vec::new();
        let frame = match after {
            AfterCall::Continue => Some((quoted(next), self.own("stack"))),
            AfterCall::Goto(label) => Some((quoted(self.target(label)?), self.own("stack"))),
            AfterCall::Return if callee.routine == self.routine => None,
            AfterCall::Return => {
                updates = self.restore(self.routine().variables.iter(), span);
                Some((self.saved("pc"), row!["Tail(", self.own("stack"), ")"]))
            }
        };
        if let Some((resume, below)) = frame {
            let locals = procedure.variables.iter().chain(&procedure.parameters).map(|local| callee.local(local));
            let saved =
                locals.map(|local| row![&self.names.variables[local].name, " |-> ", self.read(local, &effect.changed)]);
            let fields =
                [row!["procedure |-> ", quoted(&self.names.routines[callee.routine])], row!["pc |-> ", resume]];
            let frame = Block::joined(fields.into_iter().chain(saved), ", ");
            updates.push(self.update_own("stack", row!["<<[", frame, "]>> \\o ", below], span));
        }
        let update = |local, value| Update { variable: callee.local(local), path: self.subscript(), value, span };
        for (parameter, argument) in procedure.parameters.iter().zip(arguments) {
            updates.push(update(parameter, self.expression(argument, Slot::Compared, &effect.changed)));
        }
        self.apply(updates, effect)?;
        for local in &procedure.variables {
            let value =
                Scope { visible: callee.routine, ..*self }.initial_value(local, Slot::Compared, &effect.changed);
            self.apply(vec![update(local, value)], effect)?;
        }
        self.jump(quoted(callee.first_label()), span, effect)
    }

    pub fn procedure(&self, name: Word) -> Result<usize> {
        let mut routines = self.algorithm.routines.iter();
        let found = routines.position(|routine| routine.is_procedure() && routine.name.text == name.text);
        found.ok_or_else(|| SyntaxError::new(name.span, format!("there is no procedure `{}`", name.text)))
    }
}

fn conjunction(conjuncts: Vec<Block>) -> Block {
    if conjuncts.is_empty() { "TRUE".into() } else { Block::bulleted("/\\", conjuncts) }
}
