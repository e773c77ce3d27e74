//! The `CONSTANTS` of a `.cfg`: values and replacements for constants and definitions.

use hashbrown::HashMap;
use itertools::Itertools;
use tla_grammar::ast::{self, ExprKind};
use tla_grammar::config::{Config, Constant, ConstantValue};

use super::ir::Level;
use super::levels::level_of;
use super::lower::Lowering;
use super::resolve::{Resolver, arguments};
use super::term::*;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources, did_you_mean};
use crate::value::{Value, deeper};

/// Parses the text of a `.cfg`. `name` is what errors call it.
pub fn parse_config(name: &str, text: &str, sources: &mut Sources) -> Result<Config> {
    tla_grammar::parse_config(text, sources.add(name, text))
        .map_err(|error| Diagnostic::syntax(ErrorKind::Config, error))
}

/// Applies `N=5` or `N <- Other`, in place of whatever the `.cfg` says about `N`.
pub fn set_constant(config: &mut Config, assignment: &str, sources: &mut Sources) -> Result<()> {
    let mut parsed = parse_config("--constant", &format!("CONSTANT {assignment}"), sources)?;
    let given = std::mem::take(&mut parsed.constants);
    if given.is_empty() || parsed != Config::default() {
        return Err(Diagnostic::new(ErrorKind::Config, format!("`{assignment}` does not have the form NAME=VALUE")));
    }
    let is_replaced =
        |old: &Constant| given.iter().any(|new| new.arguments.is_empty() && new.name.text == old.name.text);
    config.constants.retain(|old| !is_replaced(old));
    config.constants.extend(given);
    Ok(())
}

/// The value of an expression in TLC's own forms, where every name is a model value.
pub fn literal(expr: &ast::Expr) -> Option<Result<Value>> {
    Some(Ok(match &expr.kind {
        ExprKind::Number(number) => Value::int(i64::try_from((*number)?).ok()?),
        ExprKind::String(text) => Value::string(text),
        ExprKind::Apply(name, operands) => match (name.text.as_str(), &operands[..]) {
            ("TRUE", []) => Value::TRUE,
            ("FALSE", []) => Value::FALSE,
            ("BOOLEAN", []) => return None,
            ("-.", [ast::Expr { kind: ExprKind::Number(number), .. }]) => {
                Value::int(0i64.checked_sub_unsigned((*number)?)?)
            }
            (name, []) => Value::model(name),
            _ => return None,
        },
        ExprKind::Set(items) => {
            let items: Option<Result<Vec<_>>> = items.iter().map(|item| deeper(|| literal(item))).collect();
            return Some(items?.and_then(Value::set).map_err(|error| unfit(error).at(expr.span)));
        }
        _ => return None,
    }))
}

/// Makes an error the `.cfg`'s fault.
pub(super) fn unfit(mut error: Error) -> Error {
    error.kind = ErrorKind::Config;
    error
}

fn error(name: &ast::Name, message: String) -> Error {
    Diagnostic::new(ErrorKind::Config, message).at(name.span)
}

impl Lowering {
    /// A name of `module`, perhaps qualified as in `I!Name`.
    pub(super) fn find(&mut self, module: ModuleId, name: &str) -> Result<SymbolId> {
        let home = self.program.module(module).clone();
        let mut parts = if name == "!!" { vec![name] } else { name.split('!').collect() }.into_iter();
        let first = parts.next().and_then(|first| home.scope.get(first).copied());
        first.and_then(|first| parts.try_fold(first, |instance, part| self.program.select(instance, part))).ok_or_else(
            || {
                let mut error =
                    Diagnostic::new(ErrorKind::Config, format!("module {} does not define `{name}`", home.name));
                error.help = did_you_mean(name, home.scope.keys().map(|known| &**known));
                error
            },
        )
    }

    /// Fills `overrides`. Gives the constants that have a plain value, and adds to `warnings`.
    pub(super) fn set_constants(
        &mut self,
        config: &Config,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<(String, Value)>> {
        let mut plain: Vec<(String, Value)> = Vec::new();
        let mut tables: HashMap<SymbolId, Vec<(Term, Term)>> = HashMap::new();
        for entry in &config.constants {
            let (name, scope) = (&entry.name, self.scope_of(entry)?);
            let target = match (self.find(scope, &name.text), &entry.value) {
                (Ok(target), _) => target,
                (Err(unknown), ConstantValue::Replacement(_)) => return Err(unknown.at(name.span)),
                // The Toolbox declares model values as `a = a`.
                (Err(_), ConstantValue::Expr(value)) if value.as_name().is_some_and(|it| it.text == name.text) => {
                    continue;
                }
                (Err(unknown), _) => {
                    warnings.push(*unknown.at(name.span).note("so this line has no effect"));
                    continue;
                }
            };
            if matches!(self.program.symbol(target).kind, SymbolKind::Variable | SymbolKind::Instance(_)) {
                return Err(error(name, format!("`{}` is neither a constant nor a definition", name.text)));
            }
            plain.retain(|(known, _)| *known != name.text || entry.module.is_some());
            let replacement = match &entry.value {
                ConstantValue::Replacement(other) => self.replacement(target, other)?,
                ConstantValue::Expr(value) if entry.arguments.is_empty() => {
                    let value = self.config_value(value)?;
                    if let (TermKind::Value(value), SymbolKind::Constant) =
                        (&value.kind, &self.program.symbol(target).kind)
                    {
                        plain.push((name.text.clone(), *value));
                    }
                    self.stand_in(target, |_| value)
                }
                ConstantValue::Expr(value) => {
                    let (arity, given) = (self.program.arity(target), entry.arguments.len());
                    if given != arity {
                        return Err(error(
                            name,
                            format!("`{}` takes {}, but is given {given}", name.text, arguments(arity)),
                        ));
                    }
                    let key = entry.arguments.iter().map(|it| self.config_value(it)).try_collect()?;
                    let rows = tables.entry(target).or_default();
                    rows.push((term(TermKind::Form(Form::Tuple, key), entry.span), self.config_value(value)?));
                    self.table(target, rows, name)
                }
            };
            if replacement != target {
                self.overrides.insert(target, replacement);
                self.inner_overrides.extend(entry.module.as_ref().map(|_| target));
            }
        }
        Ok(plain)
    }

    fn scope_of(&self, entry: &Constant) -> Result<ModuleId> {
        let Some(name) = &entry.module else { return Ok(self.root) };
        let found = self.program.modules.iter().position(|module| *module.name == name.text);
        found.map(ModuleId).ok_or_else(|| error(name, format!("the spec does not use a module `{}`", name.text)))
    }

    fn config_value(&mut self, expr: &ast::Expr) -> Result<Term> {
        if let Some(value) = literal(expr) {
            return Ok(term(TermKind::Value(value?), expr.span));
        }
        let mut resolver = Resolver::for_expressions(&mut self.program, self.root);
        resolver.in_config = true;
        let value = resolver.formula(expr).map_err(unfit)?;
        let whole = self.program.add_anonymous("", expr.span, Definition::anonymous(Vec::new(), value.clone()));
        match level_of(&mut self.program, whole) {
            Level::Constant => Ok(value),
            level => Err(Diagnostic::new(
                ErrorKind::Config,
                format!("expected a constant, but this is {}", level.described()),
            )
            .at(expr.span)),
        }
    }

    fn replacement(&mut self, target: SymbolId, other: &ast::Name) -> Result<SymbolId> {
        let replacement = self.find(self.root, &other.text).map_err(|unknown| unknown.at(other.span))?;
        let level = level_of(&mut self.program, replacement);
        let (old, new) = (self.program.symbol(target), self.program.symbol(replacement));
        if old.shape != new.shape {
            let (wanted, found) = (arguments(old.shape.len()), arguments(new.shape.len()));
            let why = if wanted == found {
                "their parameters differ in arity".to_owned()
            } else {
                format!("it takes {found}, not {wanted}")
            };
            return Err(error(other, format!("`{}` cannot replace `{}`: {why}", new.name, old.name)));
        }
        if matches!(old.kind, SymbolKind::Constant) && old.shape.is_empty() && level > Level::Constant {
            return Err(error(
                other,
                format!("`{}` is {}, so it cannot replace a constant", new.name, level.described()),
            ));
        }
        Ok(replacement)
    }

    /// A definition with the parameters of `target`. `body` gets them as terms.
    fn stand_in(&mut self, target: SymbolId, body: impl FnOnce(Vec<Term>) -> Term) -> SymbolId {
        let Symbol { name, span, shape, .. } = self.program.symbol(target).clone();
        let param = |&arity| Symbol {
            name: "argument".into(),
            span,
            shape: vec![0; arity],
            kind: SymbolKind::Bound(Level::Constant),
            library: false,
        };
        let params: Vec<_> = shape.iter().map(param).map(|param| self.program.add(param)).collect();
        let body = body(params.iter().map(|&param| term(TermKind::Apply(param, Vec::new()), span)).collect());
        self.program.add_anonymous(
            &name,
            span,
            Definition { home: Some(self.root), ..Definition::anonymous(params, body) },
        )
    }

    /// An operator that is given by its values. Of two rows for the same arguments, the last counts.
    fn table(&mut self, target: SymbolId, rows: &[(Term, Term)], name: &ast::Name) -> SymbolId {
        let equal = self.program.builtins["="];
        self.stand_in(target, |params| {
            let given = term(TermKind::Form(Form::Tuple, params), name.span);
            let matches = |key: &Term| term(TermKind::Apply(equal, vec![given.clone(), key.clone()]), key.span);
            let missing = crate::fault!("the .cfg gives `{}` no value for these arguments", name.text).at(name.span);
            let arms = rows.iter().rev().flat_map(|(key, value)| [matches(key), value.clone()]);
            term(
                TermKind::Form(Form::Case, arms.chain([term(TermKind::Fail(missing), name.span)]).collect()),
                name.span,
            )
        })
    }

    /// Every constant of the root needs a value.
    pub(super) fn require_constants(&self) -> Result<()> {
        let parameters =
            self.program.module(self.root).parameters.iter().filter(|id| !self.overrides.contains_key(*id));
        let missing = parameters
            .map(|&id| self.program.symbol(id))
            .filter(|it| matches!(it.kind, SymbolKind::Constant))
            .collect_vec();
        let Some(first) = missing.first() else { return Ok(()) };
        let names = missing.iter().map(|symbol| format!("`{}`", symbol.name)).join(", ");
        let form = if first.shape.is_empty() { "= ..." } else { "<- SomeDefinition" };
        Err(Diagnostic::new(ErrorKind::Config, format!("the .cfg gives no value to {names}"))
            .at(first.span)
            .help(format!("add a line such as `CONSTANT {} {form}`", first.name)))
    }
}
