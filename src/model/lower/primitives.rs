//! Built-in operators, and the operators of actions and of time.

use tla_grammar::Span;
use tla_grammar::ast::Subscripted;

use super::{Env, Index, Lowerer, Mode};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::library::{Effect, Op, Primitive, Special};
use crate::model::ir::{Binder, Expr, ExprId};
use crate::model::term::{SymbolId, SymbolKind, Term, TermKind};
use crate::value::{Value, deeper};

impl Lowerer<'_> {
    pub(super) fn primitive(
        &mut self,
        primitive: Primitive,
        symbol: SymbolId,
        args: &[Term],
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let expr = match primitive {
            Primitive::Constant(value) => Expr::Const(value()),
            Primitive::Op(Op::Domain) if let Some(function) = self.function_behind(&args[0], env) => {
                let (whole, env) = self.function_parts(function, span);
                let TermKind::Bind(_, bounds, _) = &whole.kind else { unreachable!("it is a function constructor") };
                return self.function_domain(bounds, env, mode, span);
            }
            Primitive::Op(op) => Expr::Op(op, self.terms(args, env, mode)?),
            Primitive::Swapped(op) => Expr::Op(op, self.terms(args, env, mode)?.into_iter().rev().collect()),
            Primitive::Negated(op) => {
                let operands = self.terms(args, env, mode)?;
                Expr::Op(Op::Not, vec![self.op(op, operands, span)])
            }
            Primitive::Effect(Effect::TlcGet)
                if mode.primed && matches!(&args[0].kind, TermKind::String(key) if **key == *"level") =>
            {
                let level = self.primitive(primitive, symbol, args, env, Mode::default(), span)?;
                Expr::Op(Op::Add, vec![level, self.ir.add(Expr::Const(Value::int(1)), span)])
            }
            Primitive::Effect(effect) => Expr::Effect(effect, self.terms(args, env, mode)?),
            Primitive::Refused(reason) => {
                let message = format!("`{}` is not supported: {reason}", self.program.symbol(symbol).name);
                Expr::Fail(Diagnostic::new(ErrorKind::Unsupported, message).at(span))
            }
            Primitive::Special(special) => return self.special(special, symbol, args, env, mode, span),
        };
        Ok(self.ir.add(expr, span))
    }

    fn special(
        &mut self,
        special: Special,
        symbol: SymbolId,
        args: &[Term],
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        let mut arg = |index: usize| self.term(&args[index], env, mode);
        let expr = match special {
            Special::Identity => return arg(0),
            Special::AsFunction => {
                let operand = arg(0)?;
                let written = match *self.ir.expr(operand) {
                    Expr::Local(local) => self.ir.local(local).definition.unwrap_or(operand),
                    _ => operand,
                };
                let Expr::Op(Op::Product(fields), sets) = self.ir.expr(written) else { return Ok(operand) };
                Expr::Op(Op::Record(*fields), sets.clone())
            }
            Special::And => Expr::And(self.terms(&chain(symbol, args), env, mode)?),
            Special::Or => Expr::Or(self.terms(&chain(symbol, args), env, mode)?),
            Special::Implies => Expr::Implies(arg(0)?, arg(1)?),
            Special::Negative => {
                let operand = arg(0)?;
                match *self.ir.expr(operand) {
                    Expr::Const(value) if let Ok(number @ 0..) = value.as_int() => Expr::Const(Value::int(-number)),
                    _ => Expr::Op(Op::Subtract, vec![self.ir.add(Expr::Const(Value::int(0)), span), operand]),
                }
            }
            Special::Prime => {
                let primed = self.primed(&args[0], env, mode, span)?;
                if !self.branches(primed) {
                    return Ok(self.used_at(primed, span));
                }
                // In an action a primed formula is only a test, so its `\/` stops at the first true disjunct.
                Expr::Op(Op::Not, vec![self.op(Op::Not, [primed], span)])
            }
            Special::Unchanged => {
                let (now, next) = (arg(0)?, self.primed(&args[0], env, mode, span)?);
                return Ok(self.unchanged(now, next, span));
            }
            Special::Enabled => {
                let mut inner = if mode.primed { self.moved() } else { mode };
                // As in TLC, an action that arrives whole as an argument has had its substitutions already.
                let is_param = |symbol| matches!(self.program.symbol(symbol).kind, SymbolKind::Bound(_));
                let is_argument =
                    matches!(args[0].kind, TermKind::Apply(symbol, ref all) if all.is_empty() && is_param(symbol));
                inner.hiding = if is_argument { None } else { self.hiding(env, span)? };
                Expr::Enabled { action: self.term(&args[0], env, inner)?, primed: mode.primed }
            }
            Special::Compose => {
                let (first, later) = (arg(0)?, self.moved());
                Expr::Compose(first, self.term(&args[1], env, later)?)
            }
            Special::Always => Expr::Always(arg(0)?),
            Special::Eventually => Expr::Eventually(arg(0)?),
            Special::LeadsTo => {
                let (cause, effect) = (arg(0)?, arg(1)?);
                let later = self.ir.add(Expr::Eventually(effect), span);
                Expr::Always(self.ir.add(Expr::Implies(cause, later), span))
            }
            Special::WhilePlus => return Ok(self.uncheckable("`-+->`", span)),
            Special::Fold => {
                let (start, over) = (arg(1)?, arg(2)?);
                let lambda =
                    if let TermKind::Operator(lambda) = args[0].kind { self.program.definition(lambda) } else { None };
                let Some(lambda) = lambda else { unreachable!("the built-in modules give Fold a LAMBDA") };
                let (accumulator, env) = self.bind_local(lambda.params[0], env, span);
                let (item, env) = self.bind_local(lambda.params[1], env, span);
                Expr::Fold { over, start, accumulator, item, step: self.term(&lambda.body, env, mode)? }
            }
        };
        Ok(self.ir.add(expr, span))
    }

    /// Is this a formula whose parts an action would take one by one?
    fn branches(&self, id: ExprId) -> bool {
        match *self.ir.expr(self.ir.unwrapped(id)) {
            Expr::And(_) | Expr::Or(_) | Expr::Implies(..) => true,
            Expr::Bind { binder, .. } => matches!(binder, Binder::Forall | Binder::Exists),
            Expr::If(_, then, otherwise) => deeper(|| self.branches(then) || self.branches(otherwise)),
            _ => false,
        }
    }

    /// A mode for an action that starts from another state than the current.
    fn moved(&mut self) -> Mode {
        self.work.epochs += 1;
        Mode { epoch: self.work.epochs, ..Mode::default() }
    }

    /// `ENABLED` binds the primed variables of its own module, so an instance's substitutions do not reach them. That
    /// matters unless they stand for distinct variables. Gives the context if it does.
    fn hiding(&mut self, env: Env, span: Span) -> Result<Index> {
        let Some(context) = env.context.map(|context| context as usize) else { return Ok(None) };
        if self.work.contexts[context].hidden.is_none() {
            let (mut hidden, mut taken) = (Vec::new(), Vec::new());
            for symbol in self.work.contexts[context].variables.clone() {
                let value = self.apply(symbol, &[], env, Mode::default(), span)?;
                match *self.ir.expr(self.ir.unwrapped(value)) {
                    Expr::Var(variable) if !taken.contains(&variable) => taken.push(variable),
                    _ => {
                        let name = &self.program.symbol(symbol).name;
                        let name = format!("{}{name}", self.work.contexts[context].prefix).into();
                        let known = self.ir.hidden.iter().position(|known| *known == name);
                        hidden.push((symbol, self.ir.variables.len() + known.unwrap_or(self.ir.hidden.len())));
                        self.ir.hidden.extend(known.is_none().then_some(name));
                    }
                }
            }
            self.work.contexts[context].hidden = Some(hidden);
        }
        Ok(env.context.filter(|_| self.work.contexts[context].hidden.iter().flatten().next().is_some()))
    }

    fn primed(&mut self, term: &Term, env: Env, mode: Mode, span: Span) -> Result<ExprId> {
        if mode.primed {
            return Ok(self.fail("this is primed twice", span));
        }
        self.term(term, env, Mode { primed: true, ..mode })
    }

    /// `next = now`, with tuples taken apart so that each variable can be assigned.
    fn unchanged(&mut self, now: ExprId, next: ExprId, span: Span) -> ExprId {
        let mut equations = Vec::new();
        self.equate(now, next, span, &mut equations);
        if let [only] = equations[..] { only } else { self.ir.add(Expr::And(equations), span) }
    }

    fn equate(&mut self, now: ExprId, next: ExprId, span: Span, equations: &mut Vec<ExprId>) {
        let inner = |id: ExprId| match *self.ir.expr(id) {
            Expr::Named { body, .. } => Some(body),
            Expr::Local(local) => self.ir.local(local).definition,
            _ => None,
        };
        let is_divisible =
            |id| matches!(self.ir.expr(self.ir.unwrapped(id)), Expr::Op(Op::Tuple, _) | Expr::NextVar(_));
        let pairs = match (self.ir.expr(now), self.ir.expr(next)) {
            _ if !is_divisible(next) => None,
            _ if inner(now).or(inner(next)).is_some() => {
                Some(vec![(inner(now).unwrap_or(now), inner(next).unwrap_or(next))])
            }
            (Expr::Op(Op::Tuple, now), Expr::Op(Op::Tuple, next)) => {
                Some(now.iter().copied().zip(next.iter().copied()).collect())
            }
            _ => None,
        };
        let under_let = match (self.ir.expr(now), self.ir.expr(next)) {
            (&Expr::Let(local, now), _) => Some((local, now, next)),
            (_, &Expr::Let(local, next)) => Some((local, now, next)),
            _ => None,
        };
        match (pairs, under_let) {
            (Some(pairs), _) => {
                pairs.into_iter().for_each(|(now, next)| deeper(|| self.equate(now, next, span, equations)))
            }
            (None, Some((local, now, next))) => {
                let body = deeper(|| self.unchanged(now, next, span));
                equations.push(self.ir.add(Expr::Let(local, body), span));
            }
            (None, None) => equations.push(self.op(Op::Equal, [next, now], span)),
        }
    }

    pub(super) fn subscripted(
        &mut self,
        form: Subscripted,
        action: &Term,
        subscript: &Term,
        env: Env,
        mode: Mode,
        span: Span,
    ) -> Result<ExprId> {
        if let Subscripted::WeakFairness | Subscripted::StrongFairness = form {
            let step = self.subscripted(Subscripted::Angle, action, subscript, env, mode, span)?;
            let action = match self.hiding(env, span)? {
                None => step,
                hiding => {
                    self.subscripted(Subscripted::Angle, action, subscript, env, Mode { hiding, ..mode }, span)?
                }
            };
            let enabled = self.ir.add(Expr::Enabled { action, primed: false }, span);
            return Ok(self.ir.add(Expr::Fair { strong: form == Subscripted::StrongFairness, step, enabled }, span));
        }
        let action = self.term(action, env, mode)?;
        let (now, next) = (self.term(subscript, env, mode)?, self.primed(subscript, env, mode, span)?);
        if form == Subscripted::Square {
            let stutter = self.unchanged(now, next, span);
            let square = self.ir.add(Expr::Or(vec![action, stutter]), span);
            self.squares.insert(square, (action, now));
            return Ok(square);
        }
        let same = self.op(Op::Equal, [next, now], span);
        let changed = self.op(Op::Not, [same], span);
        Ok(self.ir.add(Expr::And(vec![action, changed]), span))
    }
}

/// The operands of `a op b op c`.
fn chain(operator: SymbolId, args: &[Term]) -> Vec<Term> {
    let (mut first, mut operands) = (&args[0], vec![args[1].clone()]);
    while let TermKind::Apply(symbol, args) = &first.kind
        && *symbol == operator
    {
        operands.push(args[1].clone());
        first = &args[0];
    }
    operands.push(first.clone());
    operands.reverse();
    operands
}
