//! Uses of names: definitions, instances, recursion, and functions that are defined by their values.

use std::ops::Range;
use std::sync::Arc;

use tla_grammar::Span;

use super::{Binding, Closure, Context, Env, Lowerer, Mode};
use crate::diagnostic::Result;
use crate::library::{OUTSIDE_DOMAIN, Op};
use crate::model::ir::{Expr, ExprId, Level, Recursive, RecursiveId};
use crate::model::term::{Bound, InstanceId, SymbolId, SymbolKind, Term, TermKind};
use crate::value::Value;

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
    fn replacement(&self, Closure { symbol, env }: Closure) -> Option<Closure> {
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
    fn name_of(&self, closure: Closure) -> Arc<str> {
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
    fn enter(&mut self, id: InstanceId, env: Env) -> Env {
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
    fn inside(&self, Closure { symbol, env }: Closure, span: Span) -> Env {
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

    /// Makes the routine for a key once. `body` gets its parameters.
    fn routine(
        &mut self,
        key: (Closure, Mode, Vec<Closure>, usize),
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
        self.work.recursives.insert(key, id);
        self.ir.recursives[id.0 as usize].body = body(self, values)?;
        self.ir.settle_levels(first, id);
        Ok(id)
    }

    /// There is one routine for each choice of the arguments that are operators.
    fn recursive_operator(
        &mut self,
        closure: Closure,
        args: &[Term],
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let Some(definition) = self.program.definition(closure.symbol) else { unreachable!("it is a definition") };
        let (mut inner, mut operators) = (self.inside(closure, span), Vec::new());
        let (mut params, mut values) = (Vec::new(), Vec::new());
        for (&param, arg) in definition.params.iter().zip(args) {
            if let TermKind::Operator(operator) = arg.kind
                && let Binding::Operator(operator) = self.meaning(operator, env)
            {
                inner = self.bind(inner, param, Binding::Operator(operator));
                operators.push(operator);
            } else {
                params.push(param);
                values.push(self.term(arg, env, mode)?);
            }
        }
        let names = params.iter().map(|&param| self.program.symbol(param).name.clone()).collect();
        let key = (Closure { env: self.inside(closure, span), ..closure }, mode, operators, 0);
        let routine = self.routine(key, names, span, |this, locals| {
            let inner = params
                .iter()
                .zip(locals)
                .fold(inner, |env, (&param, local)| this.bind(env, param, Binding::Value(local)));
            this.term(&definition.body, inner, mode)
        })?;
        Ok(self.ir.add(Expr::Call(routine, values), span))
    }

    /// `[x \in S |-> f[x]]`
    fn recursive_function(&mut self, closure: Closure, bounds: &[Bound], mode: Mode, span: Span) -> Result<ExprId> {
        let domain = self.function_domain(bounds, self.inside(closure, span), mode, span)?;
        let local = self.ir.add_local(self.program.symbol(bounds[0].names[0]).name.clone(), None);
        let key = self.ir.add(Expr::Local(local), span);
        let body = self.value_at(closure, &[key], mode, span)?;
        Ok(self.ir.add(Expr::Bind { binder: crate::model::ir::Binder::Function, local, domain, body }, span))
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
        let key = (Closure { env, ..function }, mode, Vec::new(), own.len());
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
