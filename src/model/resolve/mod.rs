//! Turns syntax trees into [`Term`]s, checking names and arities on the way.
//!
//! An error never stops it: what does not resolve becomes a `Fail`, so that one run reports everything.

mod expression;
mod module;
mod path;
mod proof;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tla_grammar::{Span, ast};

use super::ir::Level;
use super::levels::{self, Check};
use super::load::Loader;
use super::term::{ModuleId, Names, Program, Symbol, SymbolId, SymbolKind, Term, TermKind, term};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, did_you_mean};
use crate::library;

/// Each suggestion looks at every name, so only the first errors get one.
const MAX_SUGGESTIONS: usize = 100;

/// What can be seen from the place that is being resolved.
#[derive(Default)]
struct Scope {
    names: Names,
    /// The keys of `names` in the order of their arrival, with what they meant before, so that they can leave again.
    order: Vec<(Arc<str>, Option<SymbolId>)>,
    /// The names of the enclosing module.
    outer: Arc<Names>,
    /// The names in the `exports` of the module.
    exported: HashSet<Arc<str>>,
    modules: Vec<ModuleId>,
    module: Option<ModuleId>,
    library: bool,
    /// Declared `RECURSIVE` in the current module or `LET`, and not yet defined.
    pending: Vec<SymbolId>,
    /// The functions whose definitions enclose this place, and whether each has been used.
    open_functions: Vec<(SymbolId, bool)>,
    /// What `@` stands for.
    at: Option<SymbolId>,
    /// In a proof, `@` may also stand for the right side of the previous step.
    in_proof: bool,
    /// The variables bound since the enclosing definition or label: the parameters that a label here must list.
    label_params: Vec<SymbolId>,
}

/// The spellings that decide the order of strings.
#[derive(Clone, Debug, Default)]
pub struct Words {
    /// Where each identifier first stands.
    pub identifiers: HashMap<String, Span>,
    /// In the order in which they were resolved.
    pub strings: Vec<Arc<str>>,
}

pub struct Resolver<'a, 'l> {
    program: &'a mut Program,
    /// Absent for a lone expression, which can use only the modules that are loaded.
    loader: Option<&'a mut Loader<'l>>,
    scope: Scope,
    /// The modules that are being resolved, each needed by the one before.
    loading: Vec<Arc<str>>,
    checks: Vec<Check>,
    errors: Vec<Error>,
    lacks_module: bool,
    pub warnings: Vec<Diagnostic>,
    pub words: Words,
    /// In a `.cfg`, where a name that nothing defines is a standard operator or else a model value.
    pub in_config: bool,
}

impl<'a, 'l> Resolver<'a, 'l> {
    pub fn for_modules(program: &'a mut Program, loader: &'a mut Loader<'l>) -> Self {
        for &(name, shape, primitive) in library::LANGUAGE {
            let kind = SymbolKind::Primitive(primitive);
            let symbol = Symbol { name: name.into(), span: Span::default(), shape: shape.into(), kind, library: true };
            let id = program.add(symbol);
            program.builtins.insert(name.into(), id);
        }
        Resolver::new(program, Some(loader), Scope::default())
    }

    /// Resolves expressions as if they stood at the end of `module`.
    pub fn for_expressions(program: &'a mut Program, module: ModuleId) -> Self {
        let scope = Scope { outer: program.module(module).scope.clone(), ..Scope::default() };
        Resolver::new(program, None, scope)
    }

    fn new(program: &'a mut Program, loader: Option<&'a mut Loader<'l>>, scope: Scope) -> Self {
        let (loading, checks, errors, lacks_module, warnings, words, in_config) = Default::default();
        Resolver { program, loader, scope, loading, checks, errors, lacks_module, warnings, words, in_config }
    }

    /// Brings a name into scope, whatever it meant before.
    pub fn free_name(&mut self, name: &str) -> SymbolId {
        let name = ast::Name { text: name.to_owned(), span: Span::default() };
        let symbol = self.new_symbol(&name, Vec::new(), SymbolKind::Bound(Level::Constant));
        self.enter(name.text.into(), symbol);
        symbol
    }

    /// Resolves an expression and checks its levels.
    pub fn formula(&mut self, expr: &ast::Expr) -> Result<Term, Error> {
        let resolved = self.expression(expr);
        self.checks.push(Check::Formula(resolved.clone()));
        self.finish().into_iter().next().map_or(Ok(resolved), Err)
    }

    /// Checks the levels of all that was resolved, and gives every error in the order of the text.
    pub fn finish(&mut self) -> Vec<Error> {
        let mut errors = std::mem::take(&mut self.errors);
        errors.extend(levels::check(self.program, std::mem::take(&mut self.checks)));
        errors.sort_by_key(|error| error.span);
        errors.dedup();
        errors
    }

    fn report(&mut self, error: Error) -> Term {
        let span = error.span.unwrap_or_default();
        self.errors.push(error.clone());
        term(TermKind::Fail(error), span)
    }

    fn lookup(&self, name: &str) -> Option<SymbolId> {
        [&self.scope.names, &*self.scope.outer, &self.program.builtins]
            .iter()
            .find_map(|names| names.get(name))
            .copied()
    }

    /// What stops the current module from giving `name` a meaning.
    fn taken(&self, name: &str) -> Option<SymbolId> {
        self.lookup(name).filter(|symbol| self.scope.library || !self.program.yielding.contains(symbol))
    }

    fn unknown(&self, name: &ast::Name) -> Error {
        let shown = if name.text == "-." { "the prefix `-`".to_owned() } else { format!("`{}`", name.text) };
        let error = error(name.span, format!("{shown} is not defined here"));
        if self.errors.len() >= MAX_SUGGESTIONS {
            return error;
        }
        let known = [&self.scope.names, &*self.scope.outer, &self.program.builtins];
        let is_word = name.text.starts_with(|first: char| first.is_alphanumeric() || first == '_');
        let help = library::home_of(&name.text)
            .map(|module| format!("module {module} defines it: add `EXTENDS {module}`"))
            .or_else(|| {
                did_you_mean(&name.text, known.iter().flat_map(|it| it.keys()).map(|it| &**it)).filter(|_| is_word)
            });
        match help {
            Some(help) => error.help(help),
            None => error,
        }
    }

    fn saw(&mut self, name: &ast::Name) {
        if !self.scope.library {
            let first = self.words.identifiers.entry_ref(&name.text).or_insert(name.span);
            *first = name.span.min(*first);
        }
    }

    fn new_symbol(&mut self, name: &ast::Name, shape: Vec<usize>, kind: SymbolKind) -> SymbolId {
        let library = self.scope.library;
        self.program.add(Symbol { name: name.text.as_str().into(), span: name.span, shape, kind, library })
    }

    fn enter(&mut self, name: Arc<str>, symbol: SymbolId) {
        let before = self.scope.names.insert(name.clone(), symbol);
        self.scope.order.push((name, before));
    }

    /// Brings a new symbol into scope. TLA+ lets no name hide another.
    fn introduce(&mut self, name: &ast::Name, symbol: SymbolId) {
        self.saw(name);
        match self.taken(&name.text) {
            None => self.enter(name.text.as_str().into(), symbol),
            Some(earlier) => {
                let clash = error(name.span, format!("`{}` already means something here", name.text));
                let clash = clash.note(format!("it is {}", self.describe(earlier))).help("choose another name");
                self.report(clash);
            }
        }
    }

    fn declare(&mut self, name: &ast::Name, arity: usize, kind: SymbolKind) -> SymbolId {
        let symbol = self.new_symbol(name, vec![0; arity], kind);
        self.introduce(name, symbol);
        symbol
    }

    fn describe(&self, id: SymbolId) -> String {
        let symbol = self.program.symbol(id);
        let what = match &symbol.kind {
            _ if self.program.builtins.contains_key(&symbol.name) => return "a part of TLA+ itself".to_owned(),
            SymbolKind::Constant => "a constant",
            SymbolKind::Variable => "a variable",
            SymbolKind::Bound(_) => "a parameter or a bound variable",
            SymbolKind::Instance(_) => "an instance",
            SymbolKind::Primitive(_) | SymbolKind::Definition(_) | SymbolKind::Member { .. } => "a definition",
        };
        match &self.loader {
            Some(loader) => format!("{what}, from {}", loader.place(symbol.span)),
            None => what.to_owned(),
        }
    }

    /// Runs `work`, then takes the names that it introduced out of scope.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (names, label_params) = (self.scope.order.len(), self.scope.label_params.len());
        let result = work(self);
        self.leave(names);
        self.scope.label_params.truncate(label_params);
        result
    }

    /// Takes all but the first `kept` names out of scope, and gives them.
    fn leave(&mut self, kept: usize) -> Vec<(Arc<str>, SymbolId)> {
        let Scope { order, names, .. } = &mut self.scope;
        let undo = |(name, before): (Arc<str>, Option<SymbolId>)| {
            let symbol = match before {
                Some(before) => names.insert(name.clone(), before),
                None => names.remove(&name),
            };
            Some((name, symbol?))
        };
        order.drain(kept..).rev().filter_map(undo).collect()
    }
}

fn error(span: Span, message: impl Into<String>) -> Error {
    Diagnostic::new(ErrorKind::Spec, message).at(span)
}

/// "no arguments", "1 argument", "2 arguments"
pub fn arguments(count: usize) -> String {
    match count {
        0 => "no arguments".to_owned(),
        1 => "1 argument".to_owned(),
        _ => format!("{count} arguments"),
    }
}
