//! Macros. A macro may call those before it, so each call is expanded as soon as it is read.

use std::collections::HashMap;

use super::ast::{Action, Assignment, Statement, Word, walk};
use super::text::{Slot, Text};
use super::{MAX_NESTING, Result};
use crate::SyntaxError;

/// Macros that call each other twice grow exponentially.
const MAX_EXPANDED_TOKENS: usize = 1_000_000;

#[derive(Default)]
pub struct Macros<'t> {
    defined: HashMap<&'t str, (Vec<Word<'t>>, Vec<Statement<'t>>)>,
    expanded_tokens: usize,
}

struct Expansion<'a, 't> {
    call: Word<'t>,
    arguments: HashMap<&'t str, &'a Text<'t>>,
    tokens: &'a mut usize,
}

impl<'t> Macros<'t> {
    pub fn define(&mut self, name: Word<'t>, parameters: Vec<Word<'t>>, body: Vec<Statement<'t>>) -> Result<()> {
        for statement in walk(&body) {
            let problem = match (&statement.label, &statement.action) {
                (Some(label), _) => SyntaxError::new(label.span, "a macro cannot hold a label"),
                (_, Action::While(..)) => SyntaxError::new(statement.span, "a macro cannot hold a `while`"),
                _ => continue,
            };
            return Err(problem.with_help("a macro is part of one step; for several steps, write a procedure"));
        }
        match self.defined.insert(name.text, (parameters, body)) {
            Some(_) => Err(SyntaxError::new(name.span, format!("the macro `{}` is defined twice", name.text))),
            None => Ok(()),
        }
    }

    /// The statements that a call stands for, where it is nested `depth` deep.
    pub fn expand(&mut self, call: Word<'t>, arguments: &[Text<'t>], depth: usize) -> Result<Vec<Statement<'t>>> {
        let Some((parameters, body)) = self.defined.get(call.text) else {
            return Err(SyntaxError::new(call.span, format!("no macro `{}` is defined before this", call.text))
                .with_help(format!("a procedure is called with `call {}(...)`", call.text)));
        };
        super::check_arity(call, parameters.len(), arguments.len())?;
        let arguments = parameters.iter().map(|parameter| parameter.text).zip(arguments).collect();
        let mut body = body.clone();
        Expansion { call, arguments, tokens: &mut self.expanded_tokens }.substitute(&mut body, depth)?;
        Ok(body)
    }
}

impl<'t> Expansion<'_, 't> {
    fn substitute(&mut self, statements: &mut [Statement<'t>], depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(super::too_deep(self.call.span));
        }
        for Statement { action, .. } in statements {
            self.count(1)?;
            for text in action.texts_mut() {
                self.count(text.size())?;
                text.for_each_name(&mut |name| {
                    name.argument = self.arguments.get(name.text).map(|&argument| argument.clone());
                    self.count(name.argument.as_ref().map_or(0, Text::size))
                })?;
            }
            match action {
                Action::Assign(assignments) => assignments.iter_mut().try_for_each(|one| self.retarget(one))?,
                Action::Assert(_, call) => *call = Some(self.call.span),
                _ => {}
            }
            action.branches_mut().iter_mut().try_for_each(|branch| self.substitute(branch, depth + 1))?;
        }
        Ok(())
    }

    /// Where a macro assigns to its parameter, the argument is a variable or a part of one.
    fn retarget(&mut self, assignment: &mut Assignment<'t>) -> Result<()> {
        let Some(&argument) = self.arguments.get(assignment.variable.text) else { return Ok(()) };
        let (first, path) = (&argument.0[0], &argument.0[1..]);
        let is_part = path.first().is_none_or(|next| matches!(next.text, "[" | "."));
        if !first.is_name || !is_part || argument.needs_parentheses(Slot::Operand) {
            let message = format!("`{}` assigns to this argument, so it must be a variable", self.call.text);
            return Err(SyntaxError::new(argument.span(), message));
        }
        assignment.variable = Word { text: first.text, span: first.span };
        if !path.is_empty() {
            assignment.path.insert(0, Text(path.to_vec()));
        }
        self.count(path.len())
    }

    fn count(&mut self, tokens: usize) -> Result<()> {
        *self.tokens += tokens;
        if *self.tokens > MAX_EXPANDED_TOKENS {
            let message = format!("the macros expand to more than {MAX_EXPANDED_TOKENS} tokens");
            return Err(SyntaxError::new(self.call.span, message));
        }
        Ok(())
    }
}
