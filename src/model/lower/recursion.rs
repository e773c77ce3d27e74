//! Recursive operators, and functions that are defined by their values: only the values that are used are computed.

use std::sync::Arc;

use tla_grammar::Span;

use super::{Binding, Closure, Env, Fixed, Leaf, Lowerer, Mode};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::library::{OUTSIDE_DOMAIN, Op};
use crate::model::ir::{Binder, Expr, ExprId, Level, Recursive, RecursiveId};
use crate::model::term::{Bound, SymbolId, SymbolKind, Term, TermKind};
use crate::value::{Value, deeper};

/// A recursion that makes a new operator in each call needs a routine for each call. This many are made.
const MAX_VERSIONS: usize = 100;

impl Lowerer<'_> {
    /// Makes the routine for a key once. `body` gets its parameters.
    fn routine(
        &mut self,
        key: (Closure, Mode, Vec<Fixed>),
        params: Vec<Arc<str>>,
        span: Span,
        body: impl FnOnce(&mut Self, Vec<ExprId>) -> Result<ExprId>,
    ) -> Result<RecursiveId> {
        if let Some(&known) = self.work.recursives.get(&key) {
            return Ok(known);
        }
        let (id, first) = (RecursiveId(self.ir.recursives.len() as u32), ExprId(self.ir.nodes.len() as u32));
        let params: Vec<_> = params.into_iter().map(|name| self.ir.add_local(name, None)).collect();
        let values = params.iter().map(|&param| self.ir.add(Expr::Local(param), span)).collect();
        let unfinished = self.ir.add(Expr::Const(Value::TRUE), span);
        let name = self.name_of(key.0);
        self.ir.recursives.push(Recursive { name, params, body: unfinished, level: Level::Constant });
        self.open.push(key.0.symbol);
        self.work.recursives.insert(key, id);
        self.ir.recursives[id.0 as usize].body = body(self, values)?;
        self.open.pop();
        self.ir.settle_levels(first, id);
        Ok(id)
    }

    /// There is one routine for each choice of the arguments that are operators, or variables that it hands on.
    pub(super) fn recursive_operator(
        &mut self,
        closure: Closure,
        args: &[Term],
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let Some(definition) = self.program.definition(closure.symbol) else { unreachable!("it is a definition") };
        let (mut inner, mut fixed) = (self.inside(closure, span), Vec::new());
        let (mut params, mut values) = (Vec::new(), Vec::new());
        for (position, (&param, arg)) in definition.params.iter().zip(args).enumerate() {
            if let TermKind::Operator(operator) = arg.kind
                && let Binding::Operator(operator) = self.meaning(operator, env)
            {
                inner = self.bind(inner, param, Binding::Operator(operator));
                fixed.push(Fixed::Operator(operator));
                continue;
            }
            let value = self.term(arg, env, mode)?;
            // A variable stays itself, so that the body can assign it.
            if let Some(variable @ (Leaf::Var(_) | Leaf::NextVar(_))) = self.leaf(value)
                && hands_on(&definition.body, closure.symbol, position, param)
            {
                inner = self.bind(inner, param, Binding::Value(value));
                fixed.push(Fixed::Variable(position, variable));
            } else {
                params.push(param);
                values.push(value);
            }
        }
        let names = params.iter().map(|&param| self.program.symbol(param).name.clone()).collect();
        let key = (Closure { env: self.inside(closure, span), ..closure }, mode, fixed);
        let routine = self.routine(key, names, span, |this, locals| {
            if this.open.iter().filter(|&&open| open == closure.symbol).count() > MAX_VERSIONS {
                let message =
                    format!("this recursion passes on a new LAMBDA more than {MAX_VERSIONS} times, which is the limit");
                return Ok(this.ir.add(Expr::Fail(Diagnostic::new(ErrorKind::Unsupported, message).at(span)), span));
            }
            let bind = |env, (&param, local)| this.bind(env, param, Binding::Value(local));
            let inner = params.iter().zip(locals).fold(inner, bind);
            this.term(&definition.body, inner, mode)
        })?;
        Ok(self.ir.add(Expr::Call(routine, values), span))
    }

    /// `[x \in S |-> f[x]]`
    pub(super) fn recursive_function(
        &mut self,
        closure: Closure,
        bounds: &[Bound],
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let domain = self.function_domain(bounds, self.inside(closure, span), mode, span)?;
        let local = self.ir.add_local(self.program.symbol(bounds[0].names[0]).name.clone(), None);
        let key = self.ir.add(Expr::Local(local), span);
        let body = self.value_at(closure, &[key], mode, span)?;
        Ok(self.ir.add(Expr::Bind { binder: Binder::Function, local, domain, body }, span))
    }

    /// The definition `f[x \in S] == ...` that a term names, perhaps through parameters and instances.
    pub(super) fn function_behind(&mut self, term: &Term, env: Env) -> Option<Closure> {
        let (mut term, mut env) = (term.clone(), env);
        let mut closure = loop {
            let TermKind::Apply(symbol, _) = term.kind else { return None };
            match self.meaning(symbol, env) {
                Binding::Value(_) => return None,
                Binding::Operator(closure) => break closure,
                Binding::Thunk(thunk) => match &self.work.thunks[thunk] {
                    super::Thunk { term: Some(argument), env: around, .. } => (term, env) = (argument.clone(), *around),
                    thunk => break Closure { symbol: thunk.symbol, env: thunk.env },
                },
            }
        };
        while self.replacement(closure).is_none() && self.program.arity(closure.symbol) == 0 {
            match &self.program.symbol(closure.symbol).kind {
                &SymbolKind::Member { instance, target } => {
                    closure = Closure { symbol: target, env: self.enter(instance, closure.env) }
                }
                SymbolKind::Definition(definition) if definition.function => return Some(closure),
                _ => break,
            }
        }
        None
    }

    /// The bounds and the body of a function's definition, and the environment of both.
    pub(super) fn function_parts(&self, function: Closure, span: Span) -> (Term, Env) {
        let Some(definition) = self.program.definition(function.symbol) else { unreachable!("it is a definition") };
        (definition.body.clone(), self.inside(function, span))
    }

    /// `f[a][b]...` for a defined function, without its other values.
    pub(super) fn value_at(&mut self, function: Closure, keys: &[ExprId], mode: Mode, span: Span) -> Result<ExprId> {
        let (whole, env) = self.function_parts(function, span);
        let name = self.name_of(function);
        if self.program.definition(function.symbol).is_some_and(|definition| !definition.recursive) {
            return self.constructed_at(&whole, env, &name, keys, mode, span);
        }
        let constructors = std::iter::successors(Some(&whole), |outer| outer.as_function().map(|(_, body)| body));
        let (own, rest) = keys.split_at(constructors.skip(1).take(keys.len()).count());
        let body = |this: &mut Self, keys: Vec<ExprId>| {
            this.constructed_at(&whole, env, &name, &keys, mode, env.site.unwrap_or(whole.span))
        };
        let key = (Closure { env, ..function }, mode, vec![Fixed::Keys(own.len())]);
        let routine = self.routine(key, vec!["key".into(); own.len()], span, body)?;
        let call = self.ir.add(Expr::Call(routine, own.to_vec()), span);
        Ok(self.applied(call, rest, span))
    }

    fn applied(&mut self, function: ExprId, keys: &[ExprId], span: Span) -> ExprId {
        keys.iter().fold(function, |function, &key| self.op(Op::Apply, [function, key], span))
    }

    /// `[x \in S |-> e][key]` is `IF key \in S THEN e ELSE` an error. Further keys go into `e`.
    pub(super) fn constructed_at(
        &mut self,
        function: &Term,
        env: Env,
        name: &str,
        keys: &[ExprId],
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let (Some((bounds, body)), [key, rest @ ..]) = (function.as_function(), keys) else {
            let function = self.term(function, env, mode)?;
            return Ok(self.applied(function, keys, span));
        };
        let mut locals = Vec::new();
        let key = self.shared(*key, &self.program.symbol(bounds[0].names[0]).name, &mut locals);
        let domain = self.function_domain(bounds, env, mode, span)?;
        let inner = self.bind_key(bounds, key, env, &mut locals);
        let value = self.nested(span, |this| this.constructed_at(body, inner, "this function", rest, mode, span))?;
        let name = self.ir.add(Expr::Const(Value::computed_string(name)), span);
        let is_inside = self.op(Op::In, [key, domain], span);
        let outside = self.op(Op::Native(&OUTSIDE_DOMAIN), [key, name], span);
        let checked = self.ir.add(Expr::If(is_inside, value, outside), span);
        Ok(self.under_lets(locals, checked))
    }
}

/// Does the body call `operator` with `param` itself at `position`?
fn hands_on(body: &Term, operator: SymbolId, position: usize, param: SymbolId) -> bool {
    let is_param = |arg: &Term| matches!(arg.kind, TermKind::Apply(symbol, _) if symbol == param);
    matches!(&body.kind, TermKind::Apply(symbol, args) if *symbol == operator && is_param(&args[position]))
        || body.children().into_iter().any(|part| deeper(|| hands_on(part, operator, position, param)))
}
