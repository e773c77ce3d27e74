//! The rules for where labels must stand. Missing labels are added, or refused.
//!
//! Afterwards a step runs from one label to the next, assigns no variable twice, and ends at any jump.

use std::collections::HashSet;

use super::ast::{Action, AfterCall, Algorithm, Kind, Label, Statement};
use super::{Options, Result};
use crate::SyntaxError;

type Assigned<'t> = HashSet<&'t str>;

struct Labeller<'a, 't> {
    /// The stem of new labels, if labels may be added.
    root: Option<&'a str>,
    taken: HashSet<String>,
    added: usize,
    procedure: &'t str,
    procedure_variables: Vec<&'t str>,
}

/// An algorithm without processes and without any label gets the labels that it needs.
pub fn complete(algorithm: &mut Algorithm, options: &Options) -> Result<()> {
    let routines = &mut algorithm.routines;
    let taken: HashSet<_> = routines.iter().flat_map(|routine| routine.labels()).map(|l| l.name.clone()).collect();
    let sequential = routines.iter().any(|routine| matches!(routine.kind, Kind::Main));
    let procedures = routines.iter().filter(|routine| routine.is_procedure());
    let mut labeller = Labeller {
        root: (options.add_labels || (sequential && taken.is_empty())).then_some(&options.label_root),
        taken,
        added: 0,
        procedure: "",
        procedure_variables: procedures.flat_map(|routine| routine.locals()).map(|local| local.name.text).collect(),
    };
    // Added labels are numbered in the order that users know from `pcal`: processes, procedures, the main body.
    let mut in_order: Vec<_> = routines.iter_mut().collect();
    in_order.sort_by_key(|routine| !matches!(routine.kind, Kind::Process { .. }));
    for routine in in_order {
        labeller.procedure = if routine.is_procedure() { routine.name.text } else { "" };
        labeller.require(&mut routine.body[0], "it is the first of its body", false)?;
        labeller.sequence(&mut routine.body, &mut Assigned::new(), false)?;
    }
    Ok(())
}

impl<'t> Labeller<'_, 't> {
    /// `assigned` holds what the step has assigned so far. Tells whether the statements hold a label or a jump.
    fn sequence(
        &mut self,
        statements: &mut [Statement<'t>],
        assigned: &mut Assigned<'t>,
        in_with: bool,
    ) -> Result<bool> {
        let (mut ends_step, mut reason) = (false, None);
        for statement in statements {
            if let Some(label) = statement.label.as_ref().filter(|_| in_with) {
                return Err(SyntaxError::new(label.span, "a `with` cannot hold a label"));
            }
            let writes = self.writes(statement)?;
            if let Some(reason) = reason {
                self.require(statement, reason, in_with)?;
            } else if matches!(statement.action, Action::While(..)) {
                self.require(statement, "each round of a `while` is a step", in_with)?;
            } else if let Some(twice) = writes.iter().filter(|&name| assigned.contains(name)).min() {
                self.require(statement, &format!("`{twice}` is already assigned in this step"), in_with)?;
            }
            if statement.label.is_some() {
                assigned.clear();
            }
            reason = match &mut statement.action {
                Action::While(_, body) => self.sequence(body, &mut Assigned::new(), false).map(|_| None)?,
                action if action.is_jump() => Some("it follows a `call`, a `return` or a `goto`"),
                action => {
                    let in_with = in_with || matches!(action, Action::With(..));
                    let (before, mut splits) = (assigned.clone(), false);
                    for branch in action.branches_mut() {
                        let mut in_branch = before.clone();
                        splits |= self.sequence(branch, &mut in_branch, in_with)?;
                        assigned.extend(in_branch);
                    }
                    splits.then_some("the statement before it holds a label, a `call`, a `return` or a `goto`")
                }
            };
            assigned.extend(writes);
            ends_step |= statement.label.is_some() || reason.is_some();
        }
        Ok(ends_step)
    }

    /// What a statement assigns that no label inside it could separate from what came before.
    fn writes(&self, statement: &Statement<'t>) -> Result<Assigned<'t>> {
        let whole = match &statement.action {
            Action::With(_, body) => super::ast::walk(body).collect(),
            _ => vec![statement],
        };
        let mut writes = Assigned::new();
        for statement in whole {
            match &statement.action {
                Action::Assign(assignments) => writes.extend(assignments.iter().map(|one| one.variable.text)),
                Action::Return | Action::Call(_, _, AfterCall::Return) if self.procedure.is_empty() => {
                    return Err(SyntaxError::new(statement.span, "`return` stands outside a procedure"));
                }
                Action::Return | Action::Call(_, _, AfterCall::Return) => writes.extend(&self.procedure_variables),
                Action::Call(name, ..) if name.text == self.procedure => writes.extend(&self.procedure_variables),
                _ => {}
            }
        }
        Ok(writes)
    }

    fn require(&mut self, statement: &mut Statement, reason: &str, in_with: bool) -> Result<()> {
        let missing = || SyntaxError::new(statement.span, format!("this statement needs a label: {reason}"));
        if in_with {
            return Err(missing().with_help("a `with` cannot hold a label, so move the statement out of it"));
        }
        while statement.label.is_none() {
            let root = self.root.ok_or_else(missing)?;
            self.added += 1;
            let name = format!("{root}{}", self.added);
            statement.label = (!self.taken.contains(&name)).then_some(Label { name, span: statement.span, mark: None });
        }
        Ok(())
    }
}
