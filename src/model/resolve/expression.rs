//! Expressions.

use std::mem::take;
use std::sync::Arc;

use itertools::Itertools;
use tla_grammar::Span;
use tla_grammar::ast::{self, Accessor, ExprKind, Quantifier, Unit};

use super::{Resolver, arguments, error};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::model::ir::{Binder, Level};
use crate::model::term::*;
use crate::value::{Value, deeper};
use crate::{fault, library};

impl Resolver<'_, '_> {
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> Term {
        deeper(|| self.expression_here(expr))
    }

    fn expression_here(&mut self, expr: &ast::Expr) -> Term {
        let span = expr.span;
        let mut form = |form: Form| {
            let operands = expr.children().into_iter().map(|operand| self.expression(operand)).collect();
            TermKind::Form(form, operands)
        };
        let plain = Binding::Plain;
        let kind = match &expr.kind {
            ExprKind::Number(number) => match number.and_then(|number| i64::try_from(number).ok()) {
                Some(number) => TermKind::Value(Value::int(number)),
                None => TermKind::Fail(fault!("this number does not fit in 64 bits").at(span)),
            },
            ExprKind::Decimal(text) => TermKind::Fail(fault!("{text} is not an integer, and so has no value").at(span)),
            ExprKind::String(text) => TermKind::String(self.string(text)),
            ExprKind::Apply(name, operands) => return self.application(name, operands, Some(0), span),
            ExprKind::Path(selectors) => return self.path(selectors, Some(0), span),
            ExprKind::At => match self.scope.at {
                Some(old) => TermKind::Apply(old, Vec::new()),
                None if self.scope.in_proof => TermKind::Value(Value::TRUE),
                None => return self.report(error(span, "`@` has a meaning only in the new value of an EXCEPT")),
            },
            ExprKind::Conjunction(_) => form(Form::And),
            ExprKind::Disjunction(_) => form(Form::Or),
            ExprKind::If(..) => form(Form::If),
            ExprKind::Case(..) => form(Form::Case),
            ExprKind::Set(_) => form(Form::Set),
            ExprKind::Tuple(_) => form(Form::Tuple),
            ExprKind::Product(_) => form(Form::Product),
            ExprKind::FunctionSet(..) => form(Form::FunctionSet),
            ExprKind::Subscripted { form, action, subscript } => {
                TermKind::Form(Form::Subscripted(*form), vec![self.expression(action), self.expression(subscript)])
            }
            ExprKind::Record(fields) => TermKind::Form(Form::Record(self.field_names(fields)), self.values(fields)),
            ExprKind::RecordSet(fields) => {
                TermKind::Form(Form::RecordSet(self.field_names(fields)), self.values(fields))
            }
            ExprKind::Field(record, name) => {
                TermKind::Form(Form::Index, vec![self.expression(record), self.field(name)])
            }
            ExprKind::Index(function, keys) => {
                let function = self.expression(function);
                self.check_key_count(&function, keys.len(), span);
                TermKind::Form(Form::Index, vec![function, self.key(keys, span)])
            }
            ExprKind::Except(function, updates) => {
                TermKind::Except(self.expression(function), updates.iter().map(|it| self.update(it, span)).collect())
            }
            ExprKind::Quantified(quantifier, bounds, body) => {
                let binding = match quantifier {
                    Quantifier::Forall => plain(Binder::Forall),
                    Quantifier::Exists => plain(Binder::Exists),
                    Quantifier::TemporalForall | Quantifier::TemporalExists => Binding::Temporal,
                };
                return self.binding(binding, bounds, body, span);
            }
            ExprKind::Choose(bound, body) => {
                return self.binding(plain(Binder::Choose), std::slice::from_ref(bound), body, span);
            }
            ExprKind::SetFilter(bound, body) => {
                return self.binding(plain(Binder::Filter), std::slice::from_ref(bound), body, span);
            }
            ExprKind::SetMap(body, bounds) => return self.binding(plain(Binder::Map), bounds, body, span),
            ExprKind::Function(bounds, body) => return self.binding(plain(Binder::Function), bounds, body, span),
            ExprKind::Let(units, body) => self.scoped(|this| TermKind::Let(this.define(units), this.expression(body))),
            ExprKind::Lambda(..) => {
                return self
                    .report(error(span, "a LAMBDA can only be the argument of an operator that takes an operator"));
            }
            ExprKind::Label(name, params, body) => self.label(name, params, body),
            ExprKind::AssumeProve(..) => return self.scoped(|this| this.statement(expr)),
        };
        term(kind, span)
    }

    /// The definitions of a `LET` or of a proof's `DEFINE` step. They stay in scope.
    pub(super) fn define(&mut self, units: &[Unit]) -> Vec<SymbolId> {
        let outer = take(&mut self.scope.pending);
        let mut defined = Vec::new();
        for unit in units {
            match unit {
                Unit::Recursive(declared) => self.recursive(declared),
                Unit::Definition(definition) => defined.push(self.definition(definition, None)),
                Unit::Instance(instance) => self.unnamed_instance(instance, None, true),
                _ => {}
            }
        }
        self.end_recursion(outer);
        defined
    }

    fn string(&mut self, text: &str) -> Arc<str> {
        let text: Arc<str> = text.into();
        self.words.strings.push(text.clone());
        text
    }

    fn field(&mut self, name: &ast::Name) -> Term {
        self.saw(name);
        term(TermKind::String(self.string(&name.text)), name.span)
    }

    fn field_names(&mut self, fields: &[(ast::Name, ast::Expr)]) -> Vec<Arc<str>> {
        for (name, _) in fields.iter().duplicates_by(|(name, _)| &name.text) {
            self.report(error(name.span, format!("the field `{}` is given twice", name.text)));
        }
        fields.iter().for_each(|(name, _)| self.saw(name));
        fields.iter().map(|(name, _)| self.string(&name.text)).collect()
    }

    fn values(&mut self, fields: &[(ast::Name, ast::Expr)]) -> Vec<Term> {
        fields.iter().map(|(_, value)| self.expression(value)).collect()
    }

    /// `f[a, b]` is `f[<<a, b>>]`.
    fn key(&mut self, keys: &[ast::Expr], span: Span) -> Term {
        match keys {
            [only] => self.expression(only),
            _ => term(TermKind::Form(Form::Tuple, keys.iter().map(|key| self.expression(key)).collect()), span),
        }
    }

    fn check_key_count(&mut self, function: &Term, given: usize, span: Span) {
        let TermKind::Apply(symbol, _) = function.kind else { return };
        let Some(definition) = self.program.definition(symbol).filter(|definition| definition.function) else { return };
        let TermKind::Bind(_, bounds, _) = &definition.body.kind else { return };
        let expected = match &bounds[..] {
            [only] => only.names.len(),
            _ => bounds.iter().map(|bound| if bound.tuple { 1 } else { bound.names.len() }).sum(),
        };
        if given > 1 && given != expected {
            let name = &self.program.symbol(symbol).name;
            self.report(error(span, format!("the function `{name}` takes {}, not {given}", arguments(expected))));
        }
    }

    fn update(&mut self, update: &ast::Update, span: Span) -> Update {
        let step = |accessor: &Accessor| match accessor {
            Accessor::Index(keys) => self.key(keys, span),
            Accessor::Field(name) => self.field(name),
        };
        let path = update.path.iter().map(step).collect();
        let name = ast::Name { text: "@".to_owned(), span };
        let old = self.new_symbol(&name, Vec::new(), SymbolKind::Bound(Level::Constant));
        let outer = self.scope.at.replace(old);
        let value = self.expression(&update.value);
        self.scope.at = outer;
        Update { path, old, value }
    }

    pub(super) fn binding(&mut self, binding: Binding, bounds: &[ast::Bound], body: &ast::Expr, span: Span) -> Term {
        self.scoped(|this| term(TermKind::Bind(binding, this.bounds(bounds), this.expression(body)), span))
    }

    /// Brings the bound variables into scope. No domain can use any of them.
    pub(super) fn bounds(&mut self, bounds: &[ast::Bound]) -> Vec<Bound> {
        let domains: Vec<_> =
            bounds.iter().map(|it| it.domain.as_ref().map(|domain| self.expression(domain))).collect();
        let declare = |(bound, domain): (&ast::Bound, _)| {
            let names: Vec<_> =
                bound.names.iter().map(|name| self.declare(name, 0, SymbolKind::Bound(Level::Constant))).collect();
            self.scope.label_params.extend(&names);
            Bound { names, tuple: bound.tuple, domain }
        };
        bounds.iter().zip(domains).map(declare).collect()
    }

    fn label(&mut self, name: &ast::Name, params: &[ast::Name], body: &ast::Expr) -> TermKind {
        let required = take(&mut self.scope.label_params);
        let name_of = |symbol: SymbolId| self.program.symbol(symbol).name.clone();
        let listed: Vec<_> =
            params.iter().filter_map(|it| required.iter().copied().find(|&known| *name_of(known) == it.text)).collect();
        if params.len() != required.len() || listed.iter().unique().count() != required.len() {
            let names = required.iter().map(|&symbol| name_of(symbol)).join(", ");
            let wanted = if names.is_empty() { name.text.clone() } else { format!("{}({names})", name.text) };
            let problem = error(name.span, "a label must list the variables that are bound around it, and no others");
            self.report(problem.help(format!("write `{wanted} ::`")));
        }
        let body = self.expression(body);
        self.scope.label_params = required;
        TermKind::Label(name.text.as_str().into(), listed, body)
    }

    /// The operand for a parameter that takes `arity` arguments itself.
    pub(super) fn argument(&mut self, expr: &ast::Expr, arity: usize) -> Term {
        match &expr.kind {
            _ if arity == 0 => self.expression(expr),
            ExprKind::Apply(name, operands) if operands.is_empty() => {
                self.application(name, &[], Some(arity), expr.span)
            }
            ExprKind::Path(selectors) => self.path(selectors, Some(arity), expr.span),
            ExprKind::Lambda(names, body) => {
                let label_params = take(&mut self.scope.label_params);
                let definition = self.scoped(|this| {
                    let params =
                        names.iter().map(|it| this.declare(it, 0, SymbolKind::Bound(Level::Constant))).collect();
                    Definition::anonymous(params, this.expression(body))
                });
                self.scope.label_params = label_params;
                let lambda = self.program.add_anonymous("LAMBDA", expr.span, definition);
                self.use_symbol(lambda, Vec::new(), Some(arity), expr.span)
            }
            _ => self.report(
                error(expr.span, format!("expected an operator of {}, but this is an expression", arguments(arity)))
                    .help("give an operator's name, or a LAMBDA"),
            ),
        }
    }

    pub(super) fn operands(&mut self, operands: &[ast::Expr], shape: &[usize]) -> Vec<Term> {
        let arities = shape.iter().copied().chain(std::iter::repeat(0));
        operands.iter().zip(arities).map(|(operand, arity)| self.argument(operand, arity)).collect()
    }

    /// `wanted` is as for [`Resolver::use_symbol`].
    pub(super) fn application(
        &mut self,
        name: &ast::Name,
        operands: &[ast::Expr],
        wanted: Option<usize>,
        span: Span,
    ) -> Term {
        let symbol = match self.find(name) {
            Ok(symbol) => symbol,
            Err(_) if self.in_config && operands.is_empty() => {
                return term(TermKind::Value(Value::model(&name.text)), span);
            }
            Err(problem) => {
                let is_value = |operand: &&ast::Expr| match &operand.kind {
                    ExprKind::Apply(name, all) if all.is_empty() => {
                        self.lookup(&name.text).is_none_or(|symbol| self.program.arity(symbol) == 0)
                    }
                    kind => !matches!(kind, ExprKind::Lambda(..) | ExprKind::Path(_)),
                };
                for operand in operands.iter().filter(is_value).collect_vec() {
                    self.expression(operand);
                }
                return self.report_unknown(problem);
            }
        };
        let shape = self.program.symbol(symbol).shape.clone();
        let operands = self.operands(operands, &shape);
        self.use_symbol(symbol, operands, wanted, span)
    }

    pub(super) fn find(&mut self, name: &ast::Name) -> crate::diagnostic::Result<SymbolId> {
        self.saw(name);
        if let Some(symbol) = self.lookup(&name.text) {
            if let Some(open) = self.scope.open_functions.iter_mut().find(|open| open.0 == symbol) {
                open.1 = true;
            }
            return Ok(symbol);
        }
        match library::primitive(&name.text).filter(|_| self.in_config || self.scope.library) {
            Some((shape, primitive)) => Ok(self.new_symbol(name, shape.into(), SymbolKind::Primitive(primitive))),
            None => Err(self.unknown(name)),
        }
    }

    /// Once a module is missing, most unknown names are its own, and would bury the error that matters.
    pub(super) fn report_unknown(&mut self, problem: crate::diagnostic::Error) -> Term {
        let span = problem.span.unwrap_or_default();
        if self.lacks_module { term(TermKind::Fail(problem), span) } else { self.report(problem) }
    }

    /// `wanted` is the arity that the place calls for: 0 for an expression, and nothing after `DEF`.
    pub(super) fn use_symbol(
        &mut self,
        symbol: SymbolId,
        operands: Vec<Term>,
        wanted: Option<usize>,
        span: Span,
    ) -> Term {
        let (name, arity) = (&self.program.symbol(symbol).name, self.program.arity(symbol));
        let is_instance =
            matches!(self.program.symbol(self.program.unwrap_members(symbol).1).kind, SymbolKind::Instance(_));
        let problem = match wanted {
            None => return term(TermKind::Operator(symbol), span),
            Some(_) if is_instance => {
                format!("`{name}` is an instance: name one of its definitions, as in `{name}!Next`")
            }
            Some(0) if operands.len() == arity => return term(TermKind::Apply(symbol, operands), span),
            Some(0) => format!("`{name}` takes {}, but is given {}", arguments(arity), operands.len()),
            Some(wanted) if !operands.is_empty() => {
                format!("expected an operator of {}, but this is an expression", arguments(wanted))
            }
            Some(wanted) if wanted != arity => {
                format!("expected an operator of {}, but `{name}` takes {}", arguments(wanted), arguments(arity))
            }
            Some(_) if self.program.symbol(symbol).shape.iter().any(|&arity| arity > 0) => {
                format!("`{name}` takes an operator, so it cannot be an argument itself")
            }
            Some(_) => return term(TermKind::Operator(symbol), span),
        };
        self.report(Diagnostic::new(ErrorKind::Spec, problem).at(span))
    }
}
