//! The part of a formula that a state breaks.

use std::sync::Arc;

use tla_grammar::Span;

use super::system::quiet_evaluator;
use crate::diagnostic::Error;
use crate::model::Formula;
use crate::model::ir::{Binder, Env, Expr, Ir};
use crate::value::Value;

/// The innermost conjunct that is not true.
#[derive(Clone, Debug)]
pub struct Blame {
    /// The nearest definition around it.
    pub name: Arc<str>,
    pub span: Span,
    /// The values of the `\A`s around it.
    pub witnesses: Vec<(Arc<str>, Value)>,
    /// The variables that it reads, and that those `\A`s do.
    pub variables: Vec<usize>,
    /// Why it has no value, if it is not simply false.
    pub error: Option<Error>,
}

impl Blame {
    pub fn of(ir: &Arc<Ir>, formula: &Formula, state: &[Value]) -> Blame {
        let mut evaluator = quiet_evaluator(ir);
        let (mut name, mut at, mut env) = (formula.name.as_str().into(), formula.expr, Env::new());
        let mut variables = Vec::new();
        loop {
            let inner = match ir.expr(at) {
                Expr::Named { name: inner, args, body } if args.is_empty() => {
                    name = inner.clone();
                    Some(*body)
                }
                Expr::Let(_, body) => Some(*body),
                Expr::And(parts) => {
                    parts.iter().copied().find(|&part| evaluator.holds(part, &env, state, &[]) != Ok(true))
                }
                &Expr::Bind { binder: Binder::Forall, local, domain, body } => {
                    let elements = evaluator.value(domain, &env, state, &[]).and_then(Value::elements).unwrap_or(&[]);
                    variables.extend(&evaluator.uses(domain).variables);
                    let with = |element: Value| [&env[..], &[(local, element)]].concat();
                    let mut envs = elements.iter().map(|&element| with(element));
                    envs.find(|env| evaluator.holds(body, env, state, &[]) != Ok(true)).map(|wider| {
                        env = wider;
                        body
                    })
                }
                _ => None,
            };
            let Some(inner) = inner else { break };
            at = inner;
        }
        variables.extend(&evaluator.uses(at).variables);
        Blame {
            name,
            variables,
            span: ir.span(at),
            witnesses: env.iter().map(|&(local, value)| (ir.local(local).name.clone(), value)).collect(),
            error: evaluator.holds(at, &env, state, &[]).err(),
        }
    }
}
