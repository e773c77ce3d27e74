//! Compiles operators, and spares them from building values that they only look into.
//!
//! `x \in {y \in S : P}` tests one element, and `[y \in S |-> e][x]` computes one value. TLC does the same, so a spec
//! may rely on the rest not being evaluated.

use super::compile::Compiler;
use super::compiled::{Compiled, codes};
use super::machine::BUILD_COST;
use super::path::Key;
use super::term::Term;
use crate::library::{Native, Op};
use crate::model::ir::{Binder, Expr, ExprId, LocalId};
use crate::value::{Value, deeper};

/// A longer path is not worth reading in one piece.
const MAX_PATH_SIZE: usize = 12;
/// A mapping with a domain up to this size is built whole, and then looked into.
const MAX_MAPPING_SIZE: u64 = 64;

static OUTSIDE_DOMAIN: Native = Native {
    name: "function application",
    run: |args| Err(crate::fault!("{} is not in the domain of this function", args[0].brief())),
};

impl Compiler {
    pub fn operator(&mut self, id: ExprId, op: Op, args: &[ExprId]) -> Compiled {
        match (op, args) {
            (Op::In, &[element, set]) => {
                let element = self.value(element);
                self.membership(id, element, set)
            }
            (Op::Apply, &[function, key]) => {
                let key = self.value(key);
                self.application(id, function, key)
            }
            (Op::Equal, &[left, right]) => self.equality(id, left, right),
            _ => {
                let args = self.values(args);
                self.operation(id, op, args)
            }
        }
    }

    pub fn operation(&mut self, id: ExprId, op: Op, args: Vec<Compiled>) -> Compiled {
        let (term, cost) = match op {
            Op::Not => (Term::Not(args[0].code.clone()), 0),
            Op::Equal => (Term::Equal(args[0].code.clone(), args[1].code.clone()), 0),
            Op::In if args[1].constant().is_none_or(|set| set.listed().is_some()) => (Term::Op(op, codes(&args)), 3),
            Op::Equivalent | Op::Apply | Op::Less | Op::LessEq | Op::Len | Op::Head | Op::Cardinality => {
                (Term::Op(op, codes(&args)), 1)
            }
            Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Modulo => (Term::Op(op, codes(&args)), 1),
            _ => (Term::Op(op, codes(&args)), BUILD_COST),
        };
        let whole = Compiled::over(term, id, &args).costing(cost);
        if op == Op::Apply
            && let Some(mut path) = args[0].path()
            && let Some(key) = args[1].constant().map(Key::Const).or_else(|| args[1].path().map(Key::Path))
        {
            path.keys.push(key);
            if path.size() <= MAX_PATH_SIZE {
                return Compiled::leaf(Term::Path { path, slow: whole.code }, id);
            }
        }
        self.finish(whole)
    }

    pub fn and(&mut self, id: ExprId, mut parts: Vec<Compiled>) -> Compiled {
        parts.retain(|part| part.constant() != Some(Value::TRUE));
        self.finish(Compiled::over(Term::And(codes(&parts)), id, &parts))
    }

    pub fn or(&mut self, id: ExprId, mut parts: Vec<Compiled>, exhaustive: bool) -> Compiled {
        parts.retain(|part| part.constant() != Some(Value::FALSE));
        self.finish(Compiled::over(Term::Or { items: codes(&parts), exhaustive }, id, &parts))
    }

    pub fn branch(&mut self, id: ExprId, condition: Compiled, then: Compiled, otherwise: Compiled) -> Compiled {
        let term = Term::If(condition.code.clone(), then.code.clone(), otherwise.code.clone());
        self.finish(Compiled::over(term, id, [&condition, &then, &otherwise]))
    }

    /// Compiles `inside` for the expression behind any names and `Let`s.
    fn look_into(&mut self, id: ExprId, inside: &mut dyn FnMut(&mut Compiler, ExprId) -> Compiled) -> Compiled {
        deeper(|| match *self.ir.expr(id) {
            Expr::Named { body, .. } => self.look_into(body, inside),
            Expr::Let(local, body) => self.under_let(local, |compiler| compiler.look_into(body, inside)),
            Expr::Local(local) if let Some(definition) = self.ir.local(local).definition => {
                self.look_into(definition, inside)
            }
            _ => inside(self, id),
        })
    }

    /// Evaluates `value` once, into the slot of `local` if there is one, for `body` to use freely.
    fn with(
        &mut self,
        id: ExprId,
        local: Option<LocalId>,
        value: Compiled,
        body: impl FnOnce(&mut Compiler, Compiled) -> Compiled,
    ) -> Compiled {
        if local.is_none() && (value.constant().is_some() || value.path().is_some()) {
            return body(self, value);
        }
        let outer =
            local.and_then(|local| self.bound.get_key_value(&local).map(|(local, binding)| (*local, binding.clone())));
        let slot = local.map(|local| self.bind(local)).unwrap_or_else(|| self.slot());
        let body = body(self, Compiled::leaf(Term::Slot(slot), id));
        self.bound.extend(outer);
        let term = Term::With { slot, value: value.code.clone(), body: body.code.clone() };
        self.finish(Compiled::over(term, id, [&value, &body]).hiding(&[slot]))
    }

    /// The value of a closed constant, if it folds.
    fn folded(&mut self, id: ExprId) -> Option<Compiled> {
        self.is_closed(id).then(|| self.value(id)).filter(|compiled| compiled.constant().is_some())
    }

    pub fn membership(&mut self, id: ExprId, element: Compiled, set: ExprId) -> Compiled {
        let ir = self.ir.clone();
        let has_shortcut = matches!(
            ir.expr(ir.unwrapped(set)),
            Expr::Op(Op::Domain | Op::Set | Op::Union | Op::Intersection | Op::Difference, _)
                | Expr::Bind { binder: Binder::Filter, .. }
        );
        if let Some(set) = if has_shortcut { self.folded(set) } else { Some(self.value(set)) } {
            return self.operation(id, Op::In, vec![element, set]);
        }
        self.look_into(set, &mut |compiler, set| match ir.expr(set) {
            Expr::Op(Op::Domain, function) => {
                let function = compiler.value(function[0]);
                let term = Term::HasKey { function: function.code.clone(), key: element.code.clone() };
                compiler.finish(Compiled::over(term, id, [&function, &element]).costing(2))
            }
            Expr::Bind { local, domain, body, .. } => {
                compiler.with(id, Some(*local), element.clone(), |compiler, element| {
                    let parts = vec![compiler.membership(id, element, *domain), compiler.value(*body)];
                    compiler.and(id, parts)
                })
            }
            Expr::Op(op, operands) => compiler.with(id, None, element.clone(), |compiler, element| {
                let mut test = |&operand: &ExprId| match op {
                    Op::Set => {
                        let other = compiler.value(operand);
                        compiler.operation(id, Op::Equal, vec![element.clone(), other])
                    }
                    _ => deeper(|| compiler.membership(id, element.clone(), operand)),
                };
                let mut parts: Vec<_> = operands.iter().map(&mut test).collect();
                if *op == Op::Difference {
                    parts[1] = compiler.operation(id, Op::Not, vec![parts[1].clone()]);
                }
                if matches!(op, Op::Set | Op::Union) { compiler.or(id, parts, false) } else { compiler.and(id, parts) }
            }),
            _ => unreachable!("only these sets have a shortcut"),
        })
    }

    fn application(&mut self, id: ExprId, function: ExprId, key: Compiled) -> Compiled {
        let ir = self.ir.clone();
        // A `Let` local is built once and may be applied often, so only what is written in place counts.

        let &Expr::Bind { binder: Binder::Function, local, domain, body } = ir.written(function) else {
            if let Some(part) = key.constant().and_then(|key| self.plain_part(function, key)) {
                return self.look_into(function, &mut |compiler, _| compiler.value(part));
            }
            let function = self.value(function);
            return self.operation(id, Op::Apply, vec![function, key]);
        };
        if let Some(function) =
            self.folded(function).filter(|function| function.constant().is_some_and(Value::is_function))
        {
            return self.operation(id, Op::Apply, vec![function, key]);
        }
        let one_value = self.look_into(function, &mut |compiler, _| {
            compiler.with(id, Some(local), key.clone(), |compiler, key| {
                let in_domain = compiler.membership(id, key.clone(), domain);
                let outside =
                    Compiled::over(Term::Op(Op::Native(&OUTSIDE_DOMAIN), [key.code.clone()].into()), id, [&key]);
                let body = compiler.value(body);
                compiler.branch(id, in_domain, body, outside)
            })
        });
        let is_small = |domain: Compiled| {
            domain.constant().and_then(Value::size_hint).is_some_and(|size| size <= MAX_MAPPING_SIZE)
        };
        if !self.is_mapping(function) || one_value.impure || !self.folded(domain).is_some_and(is_small) {
            return one_value;
        }
        let parts = vec![self.value(function), key];
        let lookup = self.operation(id, Op::Apply, parts);
        Compiled::over(Term::Either(lookup.code.clone(), one_value.code), id, [&lookup])
    }

    /// The component at `key`, if this is a tuple of variables and the like, which cannot fail.
    fn plain_part(&self, tuple: ExprId, key: Value) -> Option<ExprId> {
        let Expr::Op(Op::Tuple, parts) = self.ir.expr(self.ir.unwrapped(tuple)) else { return None };
        let is_plain = |&part: &ExprId| {
            matches!(self.ir.expr(self.ir.unwrapped(part)), Expr::Var(_) | Expr::Const(_) | Expr::Local(_))
        };
        let index = usize::try_from(key.as_int().ok()?).ok()?.checked_sub(1)?;
        parts.get(index).copied().filter(|_| parts.iter().all(is_plain))
    }

    /// Tuples of one length, such as `vars'` and `vars`, are compared part by part.
    fn equality(&mut self, id: ExprId, left: ExprId, right: ExprId) -> Compiled {
        let ir = self.ir.clone();
        let tuple = |mut side: ExprId| loop {
            match ir.expr(side) {
                Expr::Named { body, .. } => side = *body,
                Expr::Op(Op::Tuple, items) => return Some(items),
                _ => return None,
            }
        };
        if let (Some(left), Some(right)) = (tuple(left), tuple(right))
            && left.len() == right.len()
        {
            let parts =
                left.iter().zip(right).map(|(&left, &right)| deeper(|| self.equality(id, left, right))).collect();
            return self.and(id, parts);
        }
        let sides = self.values(&[left, right]);
        self.operation(id, Op::Equal, sides)
    }
}
