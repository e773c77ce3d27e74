//! Reads an algorithm in either syntax: the one with braces, or the one with `begin` and `end`.

use super::ast::*;
use super::cursor::Cursor;
use super::macros::Macros;
use super::text::Text;
use super::{MAX_NESTING, Result};
use crate::{Span, SyntaxError};

struct Reader<'t> {
    cursor: Cursor<'t>,
    braces: bool,
    macros: Macros<'t>,
    depth: usize,
}

/// `region` starts just after `--algorithm`.
pub fn read(source: &str, region: Span, fair: bool) -> Result<Algorithm<'_>> {
    let mut cursor = Cursor::new(source, region)?;
    let name = cursor.name()?;
    let braces = cursor.eat("{");
    Reader { cursor, braces, macros: Macros::default(), depth: 0 }.algorithm(name, fair)
}

impl<'t> Reader<'t> {
    fn algorithm(&mut self, name: Word<'t>, mut fair: bool) -> Result<Algorithm<'t>> {
        let variables = self.variables()?;
        let definitions = self.definitions()?;
        while self.cursor.eat("macro") {
            let name = self.cursor.name()?;
            let parameters = self.parenthesised(|this| this.cursor.name())?;
            let body = self.body("macro")?;
            self.macros.define(name, parameters, body)?;
        }
        let mut routines = Vec::new();
        while self.cursor.eat("procedure") {
            routines.push(self.procedure()?);
        }
        let procedures = routines.len();
        loop {
            let strength = |cursor: &mut Cursor| if cursor.eat("+") { Fairness::Strong } else { Fairness::Weak };
            let fairness = self.cursor.eat("fair").then(|| strength(&mut self.cursor));
            if !self.cursor.eat("process") {
                fair |= fairness.is_some();
                break;
            }
            routines.push(self.process(fairness)?);
        }
        if routines.len() == procedures {
            let body = if self.braces { self.block()? } else { self.after("begin")? };
            routines.push(Routine { name, kind: Kind::Main, parameters: Vec::new(), variables: Vec::new(), body });
        }
        self.close("algorithm")?;
        Ok(Algorithm { name, fair, variables, definitions, routines, end: self.cursor.previous().span.end })
    }

    /// `}` or `end keyword`.
    fn close(&mut self, keyword: &str) -> Result<()> {
        self.cursor.eat(";");
        if self.braces {
            return self.cursor.expect("}");
        }
        let closed = self.cursor.eat("end") && self.cursor.eat(keyword);
        if closed { Ok(()) } else { Err(self.cursor.expected(&format!("`end {keyword}`"))) }
    }

    fn separator(&mut self) -> bool {
        self.cursor.eat(",") || self.cursor.eat(";")
    }

    fn variables(&mut self) -> Result<Vec<Binding<'t>>> {
        if self.cursor.eat("variables") || self.cursor.eat("variable") { self.bindings() } else { Ok(Vec::new()) }
    }

    fn bindings(&mut self) -> Result<Vec<Binding<'t>>> {
        let mut bindings = vec![self.binding()?];
        while self.separator() && self.cursor.at_name() {
            bindings.push(self.binding()?);
        }
        Ok(bindings)
    }

    fn binding(&mut self) -> Result<Binding<'t>> {
        let name = self.cursor.name()?;
        let any_of = self.cursor.eat("\\in");
        let value = (any_of || self.cursor.eat("=")).then(|| self.cursor.expression()).transpose()?;
        Ok(Binding { name, any_of, value })
    }

    fn definitions(&mut self) -> Result<Option<Text<'t>>> {
        if !self.cursor.eat("define") {
            return Ok(None);
        }
        if self.braces {
            self.cursor.expect("{")?;
        }
        let definitions = self.cursor.take_until(|_| false);
        self.close("define")?;
        self.cursor.eat(";");
        Ok(definitions)
    }

    /// `(a, b)`, perhaps empty.
    fn parenthesised<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.cursor.expect("(")?;
        let mut items = Vec::new();
        while !self.cursor.eat(")") {
            if !items.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.expected("`,` or `)`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// What the syntax with braces puts in parentheses.
    fn head<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !self.braces {
            return inside(self);
        }
        self.cursor.expect("(")?;
        let inside = inside(self)?;
        self.cursor.expect(")")?;
        Ok(inside)
    }

    fn procedure(&mut self) -> Result<Routine<'t>> {
        let name = self.cursor.name()?;
        let (parameters, variables) = (self.parenthesised(Self::binding)?, self.variables()?);
        if let Some(binding) = parameters.iter().chain(&variables).find(|binding| binding.any_of) {
            return Err(SyntaxError::new(binding.name.span, "a procedure's variable starts with `=`, not with `\\in`")
                .with_help("choose its value in a `with` statement"));
        }
        Ok(Routine { name, kind: Kind::Procedure, parameters, variables, body: self.body("procedure")? })
    }

    fn process(&mut self, fairness: Option<Fairness>) -> Result<Routine<'t>> {
        let Binding { name, any_of: many, value } = self.head(Self::binding)?;
        let kind = Kind::Process { identity: value.ok_or_else(|| needs_value(name))?, many, fairness };
        Ok(Routine { name, kind, parameters: Vec::new(), variables: self.variables()?, body: self.body("process")? })
    }

    /// The statements of a macro, a procedure or a process.
    fn body(&mut self, keyword: &str) -> Result<Vec<Statement<'t>>> {
        let body = if self.braces { self.block()? } else { self.after("begin")? };
        self.end(keyword)?;
        self.cursor.eat(";");
        Ok(body)
    }

    fn end(&mut self, keyword: &str) -> Result<()> {
        if self.braces { Ok(()) } else { self.close(keyword) }
    }

    fn block(&mut self) -> Result<Vec<Statement<'t>>> {
        self.cursor.expect("{")?;
        let statements = self.sequence()?;
        self.cursor.expect("}")?;
        Ok(statements)
    }

    /// The branch that follows a condition: `keyword` and statements, or with braces a single statement.
    fn after(&mut self, keyword: &str) -> Result<Vec<Statement<'t>>> {
        if !self.braces {
            self.cursor.expect(keyword)?;
        }
        self.branch()
    }

    fn branch(&mut self) -> Result<Vec<Statement<'t>>> {
        if self.braces { self.labelled() } else { self.sequence() }
    }

    fn at_end_of_sequence(&self) -> bool {
        matches!(self.cursor.peek(), "}" | "end" | "else" | "elsif" | "or" | "")
    }

    fn sequence(&mut self) -> Result<Vec<Statement<'t>>> {
        let mut statements = self.labelled()?;
        while !self.at_end_of_sequence() {
            for statement in self.labelled()? {
                append(&mut statements, statement);
            }
        }
        Ok(statements)
    }

    /// One statement with its label and its `;`. A block or a macro call gives several.
    fn labelled(&mut self) -> Result<Vec<Statement<'t>>> {
        let label = self.label()?;
        let mut statements = self.nested(Self::statement)?;
        if let Some(label) = label
            && let Some(inner) = statements[0].label.replace(label)
        {
            return Err(SyntaxError::new(inner.span, "this statement already has a label"));
        }
        let ended = matches!(self.cursor.previous().text, ";" | "}");
        if self.cursor.eat(";") || ended || self.at_end_of_sequence() || self.cursor.peek() == "{" {
            Ok(statements)
        } else {
            Err(self.cursor.expected("`;`"))
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(super::too_deep(self.cursor.ahead(0).span));
        }
        self.depth += 1;
        let statements = read(self);
        self.depth -= 1;
        statements
    }

    fn label(&mut self) -> Result<Option<Label>> {
        if !(self.cursor.at_name() && self.cursor.ahead(1).text == ":") {
            return Ok(None);
        }
        let name = self.cursor.name()?;
        self.cursor.expect(":")?;
        let mark = [("+", Mark::Stronger), ("-", Mark::Unfair)].into_iter().find(|(sign, _)| self.cursor.eat(sign));
        Ok(Some(Label { name: name.text.into(), span: name.span, mark: mark.map(|(_, mark)| mark) }))
    }

    fn statement(&mut self) -> Result<Vec<Statement<'t>>> {
        let (keyword, start) = (self.cursor.peek(), self.cursor.ahead(0).span);
        let action = if self.braces && keyword == "{" {
            return self.block();
        } else if self.cursor.at_name() && self.cursor.ahead(1).text == "(" {
            let (name, arguments) = self.call()?;
            return self.macros.expand(name, &arguments, self.depth);
        } else if self.cursor.at_name() {
            self.assignments()?
        } else {
            self.keyword_statement(keyword)?
        };
        let span = if action.branches().is_empty() { start.to(self.cursor.previous().span) } else { start };
        Ok(vec![Statement { label: None, action, span }])
    }

    fn keyword_statement(&mut self, keyword: &str) -> Result<Action<'t>> {
        let unknown = self.cursor.expected("a statement");
        self.cursor.eat(keyword);
        let action = match keyword {
            "if" => self.conditional()?,
            "while" => Action::While(self.head(|this| this.cursor.expression())?, self.after("do")?),
            "with" => {
                let bindings = self.head(Self::bindings)?;
                if let Some(binding) = bindings.iter().find(|binding| binding.value.is_none()) {
                    return Err(needs_value(binding.name));
                }
                Action::With(bindings, self.after("do")?)
            }
            "either" => {
                let mut branches = vec![self.branch()?];
                while self.cursor.eat("or") {
                    branches.push(self.branch()?);
                }
                Action::Either(branches)
            }
            "await" | "when" => Action::Await(self.cursor.expression()?),
            "print" => Action::Print(self.cursor.expression()?),
            "assert" => Action::Assert(self.cursor.expression()?, None),
            "skip" => Action::Skip,
            "return" => Action::Return,
            "goto" => Action::Goto(self.cursor.name()?),
            "call" => self.call().map(|(name, arguments)| Action::Call(name, arguments, AfterCall::Continue))?,
            _ => return Err(unknown),
        };
        if !action.branches().is_empty() {
            self.end(keyword)?;
        }
        Ok(action)
    }

    /// What follows `if` or `elsif`.
    fn conditional(&mut self) -> Result<Action<'t>> {
        let condition = self.head(|this| this.cursor.expression())?;
        let then = self.after("then")?;
        let otherwise = if self.cursor.eat("else") {
            self.branch()?
        } else if !self.braces && self.cursor.eat("elsif") {
            let span = self.cursor.previous().span;
            vec![Statement { label: None, action: self.nested(Self::conditional)?, span }]
        } else {
            Vec::new()
        };
        Ok(Action::If(condition, [then, otherwise]))
    }

    fn call(&mut self) -> Result<(Word<'t>, Vec<Text<'t>>)> {
        Ok((self.cursor.name()?, self.parenthesised(|this| this.cursor.expression())?))
    }

    fn assignments(&mut self) -> Result<Action<'t>> {
        let mut assignments = Vec::new();
        while assignments.is_empty() || self.cursor.eat("||") {
            let variable = self.cursor.name()?;
            let mut previous_is_dot = false;
            let path = self
                .cursor
                .take_until(|text| !std::mem::replace(&mut previous_is_dot, text == ".") && !matches!(text, "[" | "."));
            if self.cursor.peek() == "=" {
                return Err(self.cursor.expected("`:=`").with_help("`:=` assigns, and `=` compares"));
            }
            self.cursor.expect(":=")?;
            assignments.push(Assignment { variable, path: Vec::from_iter(path), value: self.cursor.expression()? });
        }
        Ok(Action::Assign(assignments))
    }
}

fn needs_value(name: Word) -> SyntaxError {
    SyntaxError::new(name.span, format!("expected `=` or `\\in` after `{}`", name.text))
}

/// Adds a statement to a sequence, where a `return` or a `goto` joins the call before it.
fn append<'t>(statements: &mut Vec<Statement<'t>>, next: Statement<'t>) {
    match (statements.last_mut().map(|last| &mut last.action), &next.label, &next.action) {
        (Some(Action::Call(_, _, after @ AfterCall::Continue)), None, Action::Return) => *after = AfterCall::Return,
        (Some(Action::Call(_, _, after @ AfterCall::Continue)), None, Action::Goto(to)) => {
            *after = AfterCall::Goto(*to)
        }
        _ => statements.push(next),
    }
}
