//! Uses of names: definitions, instances, and what the `.cfg` puts in their place.

use std::ops::Range;
use std::sync::Arc;

use tla_grammar::Span;

use super::{Binding, Closure, Context, Env, Lowerer, Mode};
use crate::diagnostic::Result;
use crate::model::ir::{Expr, ExprId};
use crate::model::term::{InstanceId, SymbolId, SymbolKind, Term, TermKind};

impl Lowerer<'_> {
    /// What a symbol stands for, apart from the `.cfg`.
    pub(super) fn meaning(&self, symbol: SymbolId, env: Env) -> Binding {
        let mut closure = Closure { symbol, env };
        let found = match &self.program.symbol(symbol).kind {
            SymbolKind::Constant | SymbolKind::Variable => {
                let substitutions = env.context.and_then(|it| self.work.contexts[it as usize].substitutions);
                let first = self.program.aliases.get(&symbol).copied();
                let substituted = self.bound(substitutions, symbol);
                closure.env.frame = None;
                substituted.or_else(|| first.map(|first| self.meaning(first, env)))
            }
            SymbolKind::Definition(definition) if definition.home.is_none() => self.bound(env.frame, symbol),
            SymbolKind::Bound(_) => self.bound(env.frame, symbol),
            SymbolKind::Member { instance, .. } if self.program.instance(*instance).nested => None,
            _ => {
                closure.env.frame = None;
                None
            }
        };
        found.unwrap_or(Binding::Operator(closure))
    }

    /// Built-in modules keep their meaning, whatever the `.cfg` replaces.
    pub(super) fn replacement(&self, Closure { symbol, env }: Closure) -> Option<Closure> {
        let symbol = *self.overrides.get(&symbol).filter(|_| env.site.is_none())?;
        Some(Closure { symbol, env: Env { frame: None, ..env } })
    }

    /// `symbol(args)`, where both stand in `env`.
    pub(super) fn apply(
        &mut self,
        symbol: SymbolId,
        args: &[Term],
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        if let Some(context) = mode.hiding.filter(|_| mode.primed && mode.hiding == env.context)
            && let Some(&(_, hidden)) =
                self.work.contexts[context as usize].hidden.iter().flatten().find(|it| it.0 == symbol)
        {
            return Ok(self.ir.add(Expr::NextVar(hidden), span));
        }
        let value = match self.meaning(symbol, env) {
            Binding::Value(value) => value,
            Binding::Thunk(thunk) => self.force(thunk, mode, span)?,
            Binding::Operator(closure) => return self.call(closure, args, env, mode, span),
        };
        Ok(self.used_at(value, span))
    }

    /// `env` is that of the arguments.
    fn call(&mut self, closure: Closure, args: &[Term], env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        let Some(replacement) = self.replacement(closure) else {
            return self.call_original(closure, args, env, mode, span);
        };
        let call = |this: &mut Self| this.nested(span, |this| this.call(replacement, args, env, mode, span));
        if args.is_empty() { self.named_once(closure, true, mode, span, call) } else { call(self) }
    }

    fn call_original(&mut self, closure: Closure, args: &[Term], env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        let symbol = self.program.symbol(closure.symbol);
        match &symbol.kind {
            SymbolKind::Primitive(primitive) => self.primitive(*primitive, closure.symbol, args, env, mode, span),
            SymbolKind::Definition(definition)
                if args.is_empty() && definition.home.is_some() && !definition.anonymous =>
            {
                self.named_once(closure, false, mode, span, |this| this.expand(closure, args, env, mode, span))
            }
            SymbolKind::Definition(_) => self.expand(closure, args, env, mode, span),
            &SymbolKind::Member { instance, target } => {
                let params = &self.program.instance(instance).params;
                let (own, rest) = args.split_at(params.len());
                let (outer, thunks) = self.bind_arguments(params, own, closure.env, env, Some(mode.epoch));
                let target = Closure { symbol: target, env: self.enter(instance, outer) };
                let call = if self.inner_overrides.contains(&target.symbol) { Self::call } else { Self::call_original };
                let body = self.nested(span, |this| call(this, target, rest, env, mode, span))?;
                Ok(self.under_lets(self.locals_of(thunks), body))
            }
            SymbolKind::Variable if let Some(&variable) = self.variables.get(&closure.symbol) => {
                Ok(self.ir.add(if mode.primed { Expr::NextVar(variable) } else { Expr::Var(variable) }, span))
            }
            _ => Ok(self.fail(format!("`{}` has no value", symbol.name), span)),
        }
    }

    /// The one node of a top-level name without parameters.
    fn named_once(
        &mut self,
        closure: Closure,
        is_replaced: bool,
        mode: Mode,
        span: Span,
        body: impl FnOnce(&mut Self) -> Result<ExprId>,
    ) -> Result<ExprId> {
        let symbol = self.program.symbol(closure.symbol);
        let key = (closure.symbol, closure.env.context, mode, is_replaced);
        if let Some(&known) = self.work.names.get(&key) {
            return Ok(known);
        }
        let named = Expr::Named { name: self.name_of(closure), args: Vec::new(), body: body(self)? };
        let named = self.ir.add(named, if symbol.library { span } else { symbol.span });
        self.work.names.insert(key, named);
        Ok(named)
    }

    /// The name by which the root module knows a definition, if it knows it at all.
    pub(super) fn name_of(&self, closure: Closure) -> Arc<str> {
        let symbol = self.program.symbol(closure.symbol);
        match closure.env.context.filter(|_| !symbol.library && !symbol.is_declared()) {
            Some(context) => format!("{}{}", self.work.contexts[context as usize].prefix, symbol.name).into(),
            None => symbol.name.clone(),
        }
    }

    /// Adds the parameters to `inner`. Gives the thunks that it made.
    fn bind_arguments(
        &mut self,
        params: &[SymbolId],
        args: &[Term],
        mut inner: Env,
        env: Env,
        epoch: Option<u32>,
    ) -> (Env, Range<usize>) {
        let first = self.work.thunks.len();
        for (&param, arg) in params.iter().zip(args) {
            let binding = match arg.kind {
                TermKind::Operator(operator) => self.meaning(operator, env),
                _ => self.thunk(param, Some(arg.clone()), env, epoch),
            };
            inner = self.bind(inner, param, binding);
        }
        (inner, first..self.work.thunks.len())
    }

    /// The environment of the definitions of an instance that stands in `env`.
    pub(super) fn enter(&mut self, id: InstanceId, env: Env) -> Env {
        let instance = self.program.instance(id);
        let is_fixed = instance.params.is_empty() && !instance.nested;
        if let Some(&context) = self.work.entered.get(&(id, env.context)).filter(|_| is_fixed) {
            return Env { frame: None, context, ..env };
        }
        let around = env.context.map(|context| &self.work.contexts[context as usize]);
        let own_prefix = instance.name.as_ref().map_or(String::new(), |name| format!("{name}!"));
        let prefix = format!("{}{own_prefix}", around.map_or("", |it| &it.prefix)).into();
        // An inner module also sees the constants and variables of the module around it.
        let outer = Env { frame: around.and_then(|it| it.substitutions), ..env };
        let (targets, values): (Vec<_>, Vec<_>) = instance.substitutions.iter().cloned().unzip();
        let substitutions = self.bind_arguments(&targets, &values, outer, env, None).0.frame;
        let variables =
            targets.into_iter().filter(|&it| matches!(self.program.symbol(it).kind, SymbolKind::Variable)).collect();
        self.work.contexts.push(Context { substitutions, prefix, variables, hidden: None });
        let context = Some(self.work.contexts.len() as u32 - 1);
        if is_fixed {
            self.work.entered.insert((id, env.context), context);
        }
        Env { frame: None, context, ..env }
    }

    /// The environment of a definition's body, apart from its parameters.
    pub(super) fn inside(&self, Closure { symbol, env }: Closure, span: Span) -> Env {
        if self.program.symbol(symbol).library { Env { site: env.site.or(Some(span)), ..env } } else { env }
    }

    /// A definition's body at these arguments.
    pub(super) fn expand(
        &mut self,
        closure: Closure,
        args: &[Term],
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let symbol = self.program.symbol(closure.symbol);
        let SymbolKind::Definition(definition) = &symbol.kind else { unreachable!("only definitions are expanded") };
        if definition.recursive {
            return match &definition.body.kind {
                TermKind::Bind(_, bounds, _) if definition.function => {
                    self.recursive_function(closure, bounds, mode, span)
                }
                _ => self.recursive_operator(closure, args, env, mode, span),
            };
        }
        let (inner, thunks) =
            self.bind_arguments(&definition.params, args, self.inside(closure, span), env, Some(mode.epoch));
        if definition.anonymous || args.is_empty() {
            let body = self.term(&definition.body, inner, mode)?;
            return Ok(self.under_lets(self.locals_of(thunks), body));
        }
        let values: Vec<_> = thunks.clone().map(|thunk| self.force(thunk, mode, span)).collect::<Result<_>>()?;
        let own = self.locals_of(thunks.clone());
        let is_simple = definition.home.is_some() && !symbol.library && own.is_empty() && values.len() == args.len();
        let leaves: Option<Vec<_>> = values.iter().map(|&value| self.leaf(value)).collect();
        let key = leaves.filter(|_| is_simple).map(|leaves| (closure.symbol, closure.env.context, mode, leaves));
        let body = match key.as_ref().and_then(|key| self.work.bodies.get(key)) {
            Some(&known) => known,
            None => {
                let body = self.term(&definition.body, inner, mode)?;
                let body = self.under_lets(self.locals_of(thunks), body);
                self.work.bodies.extend(key.map(|key| (key, body)));
                body
            }
        };
        let written = |value: ExprId| match *self.ir.expr(value) {
            Expr::Local(local) if own.contains(&local) => self.ir.local(local).definition.unwrap_or(value),
            _ => value,
        };
        let args = values.into_iter().map(written).collect();
        Ok(self.ir.add(Expr::Named { name: self.name_of(closure), args, body }, span))
    }
}
