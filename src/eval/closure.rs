//! The bodies of lazy filters and functions, such as `{n \in Nat : n > 0}`.
//!
//! Such a value outlives the evaluation that made it and can reach any thread, so it brings evaluators of its own.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use crossbeam::queue::SegQueue;
use hashbrown::HashMap;

use super::{Evaluator, Uses};
use crate::fault;
use crate::model::ir::{Env, Expr, ExprId, Ir};
use crate::value::{Closure, Value};

const MAX_NESTING: u32 = 1000;

/// One number for each binder, so that all threads make equal values. A body keeps its IR, and so its address, alive.
static NUMBERS: LazyLock<Mutex<HashMap<(usize, ExprId), u32>>> = LazyLock::new(Mutex::default);

thread_local! {
    static NESTING: std::cell::Cell<u32> = const { std::cell::Cell::new(0) };
}

pub(super) fn closure_of(ir: &Arc<Ir>, binder: ExprId, captured: &[Value]) -> Closure {
    let mut numbers = NUMBERS.lock().unwrap_or_else(PoisonError::into_inner);
    let body = *numbers.entry((Arc::as_ptr(ir).addr(), binder)).or_insert_with(|| register(ir.clone(), binder));
    Closure { body, captured: Value::seq(captured) }
}

fn register(ir: Arc<Ir>, binder: ExprId) -> u32 {
    let Expr::Bind { local, body, .. } = *ir.expr(binder) else { unreachable!("only binders make closures") };
    let uses = Uses::of(&ir, binder);
    let idle = SegQueue::new();
    Closure::register(move |captured, argument| {
        if NESTING.get() == MAX_NESTING {
            return Err(fault!(
                "infinite sets and functions are nested more than {MAX_NESTING} deep, which is the limit"
            ));
        }
        let mut captured = captured.iter().copied();
        let env: Env = uses.locals.iter().copied().zip(&mut captured).chain([(local, argument)]).collect();
        let [state, next] = [(&uses.variables, 0), (&uses.next_variables, ir.hidden.len())].map(|(variables, more)| {
            let mut state = vec![Value::UNSET; ir.variables.len() + more];
            variables.iter().zip(&mut captured).for_each(|(&variable, value)| state[variable] = value);
            state
        });
        let mut evaluator = idle.pop().unwrap_or_else(|| Evaluator::for_ir(&ir));
        NESTING.set(NESTING.get() + 1);
        let result = evaluator.value(body, &env, &state, &next);
        NESTING.set(NESTING.get() - 1);
        idle.push(evaluator);
        result?.settled()
    })
}
