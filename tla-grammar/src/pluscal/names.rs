//! The TLA+ name of each variable, label, process and procedure.
//!
//! PlusCal has scopes and a module has none. Where two names clash, the earlier one gets `_` and letters of its scope's
//! name, exactly as with `pcal`, because the rest of the module may use those names.

use std::collections::HashMap;

use super::Result;
use super::ast::{Algorithm, Kind, Word};
use crate::{Span, SyntaxError};

/// In the order in which clashes are resolved. The number is the last resort for a suffix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Global,
    Label,
    Procedure,
    Process,
    ProcessVariable,
    ProcedureVariable,
    Parameter,
}

struct Symbol<'a> {
    role: Role,
    routine: Option<usize>,
    written: &'a str,
    span: Span,
    name: String,
}

pub struct Variable {
    pub name: String,
    pub span: Span,
    /// A function with one value for each process. `pc` and `stack` do not count: users write their subscripts.
    pub per_process: bool,
}

pub struct Names<'a> {
    /// In the order of their declaration in the translation.
    pub variables: Vec<Variable>,
    /// How many of the variables, the first ones, the `define` block sees.
    pub globals: usize,
    /// By routine.
    pub routines: Vec<String>,
    /// A line for each name that was changed.
    pub renamings: Vec<String>,
    labels: HashMap<(usize, &'a str), String>,
    locals: HashMap<(usize, &'a str), usize>,
    by_name: HashMap<String, usize>,
}

impl<'a> Names<'a> {
    pub fn new(algorithm: &'a Algorithm, has_pc: bool) -> Result<Self> {
        let mut symbols = symbols(algorithm, has_pc);
        refuse_duplicates(&symbols)?;
        let renamings = disambiguate(&mut symbols, algorithm);
        let mut names = Names {
            variables: Vec::new(),
            globals: symbols.iter().filter(|symbol| symbol.role == Role::Global).count(),
            routines: vec![String::new(); algorithm.routines.len()],
            renamings,
            labels: HashMap::new(),
            locals: HashMap::new(),
            by_name: HashMap::new(),
        };
        let has_processes = algorithm.routines.iter().any(|routine| matches!(routine.kind, Kind::Process { .. }));
        for Symbol { role, routine, written, span, name } in symbols {
            match (role, routine) {
                (Role::Label, Some(routine)) => drop(names.labels.insert((routine, written), name)),
                (Role::Procedure | Role::Process, Some(routine)) => names.routines[routine] = name,
                _ => {
                    let per_process = routine.is_some_and(|routine| match algorithm.routines[routine].kind {
                        Kind::Process { many, .. } => many,
                        _ => has_processes,
                    });
                    names.locals.extend(routine.map(|routine| ((routine, written), names.variables.len())));
                    names.by_name.insert(name.clone(), names.variables.len());
                    names.variables.push(Variable { name, span, per_process });
                }
            }
        }
        Ok(names)
    }

    /// The variable that a name means inside a routine.
    pub fn variable(&self, routine: usize, written: &str) -> Option<usize> {
        self.locals.get(&(routine, written)).or_else(|| self.by_name.get(written)).copied()
    }

    pub fn label(&self, routine: usize, written: &'a str) -> Option<&str> {
        self.labels.get(&(routine, written)).map(String::as_str)
    }
}

fn symbols<'a>(algorithm: &'a Algorithm, has_pc: bool) -> Vec<Symbol<'a>> {
    let mut symbols = Vec::new();
    let mut add = |role, routine, Word { text, span }| {
        symbols.push(Symbol { role, routine, written: text, span, name: text.into() });
    };
    if has_pc {
        add(Role::Global, None, Word { text: "pc", ..algorithm.name });
    }
    algorithm.variables.iter().for_each(|variable| add(Role::Global, None, variable.name));
    if algorithm.routines[0].is_procedure() {
        add(Role::Global, None, Word { text: "stack", ..algorithm.name });
    }
    for (index, routine) in algorithm.routines.iter().enumerate() {
        let (role, of_variables) = match routine.kind {
            Kind::Procedure => (Some(Role::Procedure), Role::ProcedureVariable),
            Kind::Process { .. } => (Some(Role::Process), Role::ProcessVariable),
            Kind::Main => (None, Role::Global),
        };
        role.into_iter().for_each(|role| add(role, Some(index), routine.name));
        routine.parameters.iter().for_each(|parameter| add(Role::Parameter, Some(index), parameter.name));
        routine.variables.iter().for_each(|variable| add(of_variables, Some(index), variable.name));
        routine.labels().for_each(|label| add(Role::Label, Some(index), Word { text: &label.name, span: label.span }));
    }
    symbols
}

fn refuse_duplicates(symbols: &[Symbol]) -> Result<()> {
    let mut seen = HashMap::new();
    for symbol in symbols {
        let (what, scope) = match symbol.role {
            Role::Label => ("label", symbol.routine),
            Role::Procedure => ("procedure", None),
            Role::Process => ("process", None),
            _ => ("variable", symbol.routine),
        };
        let (name, earlier) = (symbol.written, seen.insert((what, scope, symbol.written), symbol.span));
        let (span, problem) = match (what, name, earlier) {
            ("label", "Done" | "Error", _) => (symbol.span, "is reserved for the translation"),
            // Of the two, the user's is not at the algorithm's name, which comes first.
            ("variable", "pc" | "stack", Some(earlier)) => {
                (earlier.max(symbol.span), "is reserved for the translation")
            }
            (.., Some(_)) => (symbol.span, "is declared twice"),
            _ => continue,
        };
        return Err(SyntaxError::new(span, format!("the {what} `{name}` {problem}")));
    }
    Ok(())
}

fn disambiguate(symbols: &mut [Symbol], algorithm: &Algorithm) -> Vec<String> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    symbols.iter().for_each(|symbol| *uses.entry(symbol.name.clone()).or_default() += 1);
    let mut in_order: Vec<_> = symbols.iter_mut().filter(|symbol| symbol.role != Role::Global).collect();
    in_order.sort_by_key(|symbol| symbol.role);
    let mut renamings = Vec::new();
    for symbol in in_order {
        let routine = symbol.routine.map(|routine| &algorithm.routines[routine]);
        let is_inside = !matches!(symbol.role, Role::Procedure | Role::Process);
        let scope = routine.filter(|routine| is_inside && !matches!(routine.kind, Kind::Main));
        let scope = scope.map_or("", |routine| routine.name.text);
        let mut suffix = "_".chars().chain(scope.chars()).chain(std::iter::repeat((b'0' + symbol.role as u8).into()));
        while let Some(count) = uses.get_mut(&symbol.name).filter(|count| **count > 1) {
            *count -= 1;
            symbol.name.extend(suffix.next());
            *uses.entry(symbol.name.clone()).or_default() += 1;
        }
        if symbol.name != symbol.written {
            let of = if scope.is_empty() { String::new() } else { format!(" of {scope}") };
            renamings.push(format!("\\* `{}`{of} is called {} here.", symbol.written, symbol.name));
        }
    }
    renamings
}
