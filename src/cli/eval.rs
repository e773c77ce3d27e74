//! `endive eval`: the value of one expression, or a REPL.
//!
//! Each input is checked at the end of a module that holds the definitions made so far, so the REPL has exactly the
//! language and the errors of a spec.

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;

use tla_grammar::config::Config;
use tla_grammar::{FileId, parse_expression, parse_module};

use super::context::{Context, Failure};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::eval::Evaluator;
use crate::model::ir::{Env, Level};
use crate::model::{self, Model, Spec};
use crate::report::{self, Report, diagnostic::warning_text};
use crate::value::Value;

const MODULE: &str = "REPL";
const STANDARD_MODULES: &str = "Integers, Sequences, FiniteSets, Bags, TLC";

#[derive(clap::Args)]
pub struct Args {
    /// A constant expression [default: read expressions and definitions, one after another]
    #[arg(allow_hyphen_values = true)]
    expression: Option<String>,
    /// Use the definitions of SPEC, with the constants of its .cfg
    #[arg(long, value_name = "SPEC")]
    spec: Option<PathBuf>,
}

struct Session {
    /// The path of a module that would see the spec beside it.
    path: PathBuf,
    extends: Vec<String>,
    /// Each input that was not an expression, with the name that it defines.
    units: Vec<(Option<String>, String)>,
    config: Config,
    model: Model,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let Some(expression) = &args.expression else { return Session::new(args, context)?.converse(context) };
    context.watch();
    let value = Session::new(args, context)?.evaluate(expression, context)?;
    Ok(value_report(value))
}

fn value_report(value: Value) -> Report {
    let mut report = Report::new("ok", 0);
    report.line(value.to_string());
    report.field("value", value.to_string());
    report
}

fn module_text(extends: &[String], body: &str) -> String {
    format!("---- MODULE {MODULE} ---- EXTENDS {}\n{body}\n====", extends.join(", "))
}

/// Does more have to follow, as after `(1 +` or `IF a THEN b`?
fn is_unfinished(input: &str) -> bool {
    if is_unit(input) {
        let module = module_text(&[STANDARD_MODULES.into()], input);
        return parse_module(&module, FileId(0)).is_err_and(|error| error.span.end as usize == module.len());
    }
    // An error moves along to whatever is appended only if the text was fine up to its end.
    parse_expression(input, FileId(0)).is_err()
        && parse_expression(&format!("{input} ;"), FileId(0))
            .is_err_and(|error| error.span.start as usize > input.len())
}

/// Is the input a definition or the like, or meant to be one?
fn is_unit(input: &str) -> bool {
    let Err(error) = parse_expression(input, FileId(0)) else { return false };
    let (before, found) = (&input[..error.span.start as usize], &input[error.span.range()]);
    let is_keyword = matches!(found, "EXTENDS" | "RECURSIVE" | "INSTANCE" | "LOCAL") && before.trim().is_empty();
    is_keyword || found == "==" || found == "≜"
}

impl Session {
    fn new(args: &Args, context: &mut Context) -> Result<Session, Failure> {
        let (mut path, mut extends) = (PathBuf::from(format!("{MODULE}.tla")), vec![STANDARD_MODULES.to_string()]);
        let mut config = Config::default();
        let mut has_config = false;
        if let Some(spec) = &args.spec {
            let spec = context.spec(spec)?;
            (path, extends) = (spec.path().with_file_name(&path), vec![spec.name().into()]);
            has_config = context.global.config.is_some() || spec.has_config();
            if has_config {
                config = context.config(&spec)?;
            }
        }
        for constant in context.global.constants.iter().filter(|_| !has_config) {
            model::set_constant(&mut config, constant, &mut context.sources)?;
        }
        let mut session = Session { path, extends, units: Vec::new(), config, model: Model::default() };
        session.model = session.load(&session.extends, &session.units, context)?;
        session.model.warnings.iter().for_each(|warning| report::note(&warning_text(warning, &context.sources)));
        Ok(session)
    }

    fn load(
        &self,
        extends: &[String],
        units: &[(Option<String>, String)],
        context: &mut Context,
    ) -> Result<Model, Failure> {
        let body: Vec<_> = units.iter().map(|(_, text)| text.as_str()).collect();
        let text = module_text(extends, &body.join("\n"));
        let spec = Spec::from_text(&self.path, text, &context.global.include, &mut context.sources)?;
        Ok(Model::constants_only(&spec, &self.config)?)
    }

    fn evaluate(&mut self, text: &str, context: &mut Context) -> Result<Value, Failure> {
        let expr = self.model.lower_text(text, &[], &mut context.sources)?;
        if self.model.ir.level(expr) > Level::Constant {
            let error = Diagnostic::new(ErrorKind::Spec, "this depends on variables, which have no values here");
            return Err(error.at(self.model.ir.span(expr)).into());
        }
        let value = Evaluator::new(&self.model).constant(expr, &Env::new())?;
        Ok(value.settled().unwrap_or(value))
    }

    /// A definition replaces an earlier one of its name. If anything is wrong, all stays as it was.
    fn define(&mut self, input: &str, context: &mut Context) -> Result<(), Failure> {
        let (mut extends, mut units) = (self.extends.clone(), self.units.clone());
        if let Some(modules) = input.trim().strip_prefix("EXTENDS") {
            extends.push(modules.into());
        } else {
            let parsed = parse_module(&module_text(&extends, input), FileId(0)).ok();
            let name = parsed.and_then(|mut file| match file.modules.swap_remove(0).units.pop()? {
                tla_grammar::ast::Unit::Definition(definition) => Some(definition.name.text),
                _ => None,
            });
            match units.iter_mut().find(|(old, _)| name.is_some() && *old == name) {
                Some((_, old)) => *old = input.into(),
                None => units.push((name, input.into())),
            }
        }
        self.model = self.load(&extends, &units, context)?;
        (self.extends, self.units) = (extends, units);
        Ok(())
    }

    /// Answers each input at once. From a pipe, the exit code is that of the first input that failed.
    fn converse(&mut self, context: &mut Context) -> Result<Report, Failure> {
        let (mut lines, mut input, mut exit) = (Lines::new()?, String::new(), 0);
        loop {
            let line = lines.next(if input.is_empty() { "tla> " } else { "...> " });
            match &line {
                Line::Text(text) => input += &format!("{}\n", text.trim_start_matches('\u{feff}')),
                Line::End => {}
            }
            let goes_on = matches!(&line, Line::Text(text) if !text.trim().is_empty());
            if is_blank(&input) {
                input.clear();
            } else if !(goes_on && (is_unfinished(&input) || awaits_definition(&input))) {
                let input = std::mem::take(&mut input);
                let answer = match is_unit(&input) {
                    true => self.define(input.trim_end(), context).map(|()| Report::new("ok", 0)),
                    false => self.evaluate(input.trim_end(), context).map(value_report),
                };
                let answer = answer.unwrap_or_else(|Failure(errors)| Report::failure(&errors, &context.sources));
                answer.print(context.global.json);
                exit = if exit == 0 && !lines.is_terminal() { answer.exit } else { exit };
            }
            if matches!(line, Line::End) {
                return Ok(Report::new(if exit == 0 { "ok" } else { "error" }, exit));
            }
        }
    }
}

/// Nothing but blanks and comments.
fn is_blank(input: &str) -> bool {
    parse_expression(&format!("{input}\n0"), FileId(0)).is_ok_and(|zero| zero.span.start as usize > input.len())
}

/// `RECURSIVE F(_)` is an error until `F` is defined.
fn awaits_definition(input: &str) -> bool {
    input.trim_start().starts_with("RECURSIVE") && !input.contains("==") && !input.contains('≜')
}

enum Line {
    Text(String),
    End,
}

/// Standard input, with prompts on a terminal.
struct Lines(bool);

impl Lines {
    fn new() -> Result<Lines, Failure> {
        Ok(Lines(std::io::stdin().is_terminal()))
    }

    fn is_terminal(&self) -> bool {
        self.0
    }

    fn next(&mut self, prompt: &str) -> Line {
        if self.0 {
            eprint!("{prompt}");
        }
        let line = std::io::stdin().lock().split(b'\n').next().and_then(Result::ok);
        line.map_or(Line::End, |bytes| Line::Text(String::from_utf8_lossy(&bytes).into()))
    }
}
