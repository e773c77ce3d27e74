//! The constructs of the language that have a syntax of their own.

use std::sync::Arc;

use itertools::Itertools;
use tla_grammar::Span;

use super::{Binding, Closure, Env, Lowerer, Mode};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::library::Op;
use crate::model::ir::{Binder, Expr, ExprId, Level, LocalId};
use crate::model::term::{self, Bound, Form, SymbolId, Term, TermKind, Update};
use crate::value::Value;

/// How many keys of `f[a][b]...` go into the definition of `f`.
const MAX_KEYS: usize = 8;

impl Lowerer<'_> {
    pub(super) fn term(&mut self, term: &Term, env: Env, mode: Mode) -> Result<ExprId> {
        let span = env.site.unwrap_or(term.span);
        self.nested(span, |this| match &term.kind {
            TermKind::Value(value) => Ok(this.ir.add(Expr::Const(*value), span)),
            TermKind::String(text) => Ok(this.ir.add(Expr::Const(Value::string(text)), span)),
            TermKind::Fail(error) => Ok(this.ir.add(Expr::Fail(error.clone()), span)),
            TermKind::Apply(symbol, args) => this.apply(*symbol, args, env, mode, span),
            TermKind::Operator(_) => Ok(this.fail("an operator has no value without its arguments", span)),
            TermKind::Form(form, parts) => this.form(form, parts, env, mode, span),
            TermKind::Bind(term::Binding::Plain(binder), bounds, body) => {
                this.binder(*binder, bounds, body, env, mode, span)
            }
            TermKind::Bind(term::Binding::Temporal, ..) => Ok(this.uncheckable("`\\EE` and `\\AA`", span)),
            TermKind::Except(function, updates) => {
                let function = this.term(function, env, mode)?;
                updates.iter().try_fold(function, |function, update| this.update(function, update, env, mode, span))
            }
            TermKind::Let(defined, body) => this.let_in(defined, body, env, mode),
            TermKind::Label(_, _, body) => this.term(body, env, mode),
        })
    }

    pub(super) fn terms(&mut self, terms: &[Term], env: Env, mode: Mode) -> Result<Vec<ExprId>> {
        terms.iter().map(|term| self.term(term, env, mode)).collect()
    }

    /// A temporal formula that is an error wherever it is needed.
    pub(super) fn uncheckable(&mut self, what: &str, span: Span) -> ExprId {
        let error = Diagnostic::new(ErrorKind::Config, format!("a model checker cannot check {what}")).at(span);
        let failure = self.ir.add(Expr::Fail(error), span);
        self.ir.add(Expr::Always(failure), span)
    }

    fn form(&mut self, form: &Form, parts: &[Term], env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        let mut all = || self.terms(parts, env, mode);
        let expr = match form {
            Form::And => Expr::And(all()?),
            Form::Or => Expr::Or(all()?),
            Form::Set => Expr::Op(Op::Set, all()?),
            Form::Tuple => Expr::Op(Op::Tuple, all()?),
            Form::FunctionSet => Expr::Op(Op::Functions, all()?),
            Form::Product => product(all()?),
            Form::Record(names) => by_field(Op::Record, names, all()?),
            Form::RecordSet(names) => by_field(Op::Product, names, all()?),
            Form::If | Form::Case => return all().map(|parts| self.case(&parts, span)),
            Form::Index => return self.index(&parts[0], &parts[1], env, mode, span),
            Form::Subscripted(form) => return self.subscripted(*form, &parts[0], &parts[1], env, mode, span),
            Form::AssumeProve => return Ok(self.fail("an ASSUME ... PROVE has no value", span)),
        };
        Ok(self.ir.add(expr, span))
    }

    fn case(&mut self, parts: &[ExprId], span: Span) -> ExprId {
        let (arms, other) = parts.as_chunks();
        let other = other
            .first()
            .copied()
            .unwrap_or_else(|| self.fail("no arm of this CASE applies, and it has no OTHER", span));
        arms.iter().rfold(other, |otherwise, &[guard, value]| self.ir.add(Expr::If(guard, value, otherwise), span))
    }

    fn index(&mut self, function: &Term, key: &Term, env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        let (mut base, mut keys) = (function, vec![key.clone()]);
        while let TermKind::Form(Form::Index, parts) = &base.kind
            && keys.len() < MAX_KEYS
        {
            keys.insert(0, parts[1].clone());
            base = &parts[0];
        }
        if let Some(defined) = self.function_behind(base, env) {
            let keys = self.terms(&keys, env, mode)?;
            return self.value_at(defined, &keys, mode, span);
        }
        if base.as_function().is_some() {
            let keys = self.terms(&keys, env, mode)?;
            return self.constructed_at(base, env, "this function", &keys, mode, span);
        }
        let operands = [self.term(function, env, mode)?, self.term(key, env, mode)?];
        Ok(self.op(Op::Apply, operands, span))
    }

    fn update(&mut self, function: ExprId, update: &Update, env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        let path = self.terms(&update.path, env, mode)?;
        let (old, inner) = self.bind_local(update.old, env, span);
        let value = self.term(&update.value, inner, mode)?;
        Ok(self.ir.add(Expr::Except { function, path, old, value }, span))
    }

    fn let_in(&mut self, defined: &[SymbolId], body: &Term, env: Env, mode: Mode) -> Result<ExprId> {
        if defined.is_empty() {
            return self.term(body, env, mode);
        }
        // Each definition sees them all, for the sake of recursion.
        let all = Env { frame: Some((self.work.frames.len() + defined.len() - 1) as u32), ..env };
        let first = self.work.thunks.len();
        defined.iter().fold(env, |env, &symbol| {
            let binding = match self.program.definition(symbol) {
                Some(definition) if definition.params.is_empty() => self.thunk(symbol, None, all, Some(mode.epoch)),
                _ => Binding::Operator(Closure { symbol, env: all }),
            };
            self.bind(env, symbol, binding)
        });
        let thunks = first..self.work.thunks.len();
        let body = self.term(body, all, mode)?;
        Ok(self.under_lets(self.locals_of(thunks), body))
    }

    pub(super) fn bind_local(&mut self, symbol: SymbolId, env: Env, span: Span) -> (LocalId, Env) {
        let local = self.ir.add_local(self.program.symbol(symbol).name.clone(), None);
        let value = self.ir.add(Expr::Local(local), span);
        (local, self.bind(env, symbol, Binding::Value(value)))
    }

    /// A local that goes through the elements for these names: for several, a name that none of them has.
    fn element(&mut self, names: &[SymbolId], span: Span) -> (LocalId, ExprId) {
        let name = names.iter().map(|&name| &self.program.symbol(name).name).join("_");
        let local = self.ir.add_local(name, None);
        (local, self.ir.add(Expr::Local(local), span))
    }

    fn component(&mut self, tuple: ExprId, index: usize, name: SymbolId, locals: &mut Vec<LocalId>) -> ExprId {
        let span = self.ir.span(tuple);
        let position = self.ir.add(Expr::Const(Value::int(index as i64 + 1)), span);
        let component = self.op(Op::Apply, [tuple, position], span);
        self.shared(component, &self.program.symbol(name).name, locals)
    }

    fn bind_pattern(&mut self, pattern: Pattern, value: ExprId, env: Env, locals: &mut Vec<LocalId>) -> Env {
        pattern.names.iter().enumerate().fold(env, |env, (index, &name)| {
            let value = if pattern.tuple { self.component(value, index, name, locals) } else { value };
            self.bind(env, name, Binding::Value(value))
        })
    }

    /// Binds the variables of a function to the parts of a key.
    pub(super) fn bind_key(&mut self, bounds: &[Bound], key: ExprId, env: Env, locals: &mut Vec<LocalId>) -> Env {
        let patterns = patterns(bounds);
        patterns.iter().enumerate().fold(env, |env, (index, &pattern)| {
            let part = if patterns.len() == 1 { key } else { self.component(key, index, pattern.names[0], locals) };
            self.bind_pattern(pattern, part, env, locals)
        })
    }

    /// One for each of the [`patterns`].
    fn domains(&mut self, bounds: &[Bound], env: Env, mode: Mode) -> Result<Vec<ExprId>> {
        let mut domains = Vec::new();
        for bound in bounds {
            if let Some(domain) = &bound.domain {
                domains.extend(vec![self.term(domain, env, mode)?; if bound.tuple { 1 } else { bound.names.len() }]);
            }
        }
        Ok(domains)
    }

    pub(super) fn function_domain(&mut self, bounds: &[Bound], env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        let domains = self.domains(bounds, env, mode)?;
        Ok(if let [only] = domains[..] { only } else { self.ir.add(product(domains), span) })
    }

    fn binder(
        &mut self,
        binder: Binder,
        bounds: &[Bound],
        body: &Term,
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        if bounds.iter().any(|bound| bound.domain.is_none()) {
            let (what, help) = match binder {
                Binder::Choose => {
                    ("a CHOOSE", "give it a set, or replace the definition in the .cfg, as in `None = None`")
                }
                _ => ("a quantifier", "give it a set, as in `\\E x \\in S : ...`"),
            };
            let error = Diagnostic::new(ErrorKind::Evaluation, format!("{what} without a set cannot be evaluated"));
            return Ok(self.ir.add(Expr::Fail(error.at(span).help(help)), span));
        }
        let mut lets = Vec::new();
        if binder == Binder::Function {
            let domain = self.function_domain(bounds, env, mode, span)?;
            let (local, key) = self.element(&bounds.iter().flat_map(|bound| bound.names.clone()).collect_vec(), span);
            let inner = self.bind_key(bounds, key, env, &mut lets);
            let body = self.term(body, inner, mode)?;
            let body = self.under_lets(lets, body);
            return Ok(self.ir.add(Expr::Bind { binder, local, domain, body }, span));
        }
        let (mut inner, mut loops) = (env, Vec::new());
        for (pattern, domain) in patterns(bounds).into_iter().zip(self.domains(bounds, env, mode)?) {
            let (local, element) = self.element(pattern.names, span);
            inner = self.bind_pattern(pattern, element, inner, &mut lets);
            loops.push((local, domain));
        }
        let body = self.term(body, inner, mode)?;
        let mut whole = self.under_lets(lets, body);
        // TLC varies the first variable fastest, which decides the order of successors.
        if binder != Binder::Exists || self.ir.level(whole) != Level::Action {
            loops.reverse();
        }
        for (depth, (local, domain)) in loops.into_iter().enumerate() {
            whole = self.ir.add(Expr::Bind { binder, local, domain, body: whole }, span);
            if binder == Binder::Map && depth > 0 {
                whole = self.op(Op::Flatten, [whole], span);
            }
        }
        Ok(whole)
    }
}

/// One variable, or one tuple of variables.
#[derive(Clone, Copy)]
struct Pattern<'a> {
    names: &'a [SymbolId],
    tuple: bool,
}

fn patterns(bounds: &[Bound]) -> Vec<Pattern<'_>> {
    let mut patterns = Vec::new();
    for Bound { names, tuple, .. } in bounds {
        patterns
            .extend(names.chunks(if *tuple { names.len() } else { 1 }).map(|names| Pattern { names, tuple: *tuple }));
    }
    patterns
}

fn product(factors: Vec<ExprId>) -> Expr {
    let positions: Vec<_> = (1..=factors.len() as i64).map(Value::int).collect();
    Expr::Op(Op::Product(Value::sorted_set(&positions)), factors)
}

fn by_field(op: fn(Value) -> Op, names: &[Arc<str>], parts: Vec<ExprId>) -> Expr {
    let (fields, parts): (Vec<_>, Vec<_>) = names.iter().map(|name| Value::string(name)).zip(parts).sorted().unzip();
    Expr::Op(op(Value::sorted_set(&fields)), parts)
}
