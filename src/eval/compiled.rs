//! A term with its inputs and its cost, from which the compiler decides where a memo is worth having.

use std::sync::Arc;

use super::inputs::Inputs;
use super::memo::{MAX_INPUTS, Memo};
use super::path::Path;
use super::term::{Code, Node, Slot, Term};
use crate::model::ir::ExprId;
use crate::value::Value;

/// Levels of nesting between two checks of the stack.
const NESTING_PER_CHECK: u32 = 24;
/// What a derived input costs to read, as it is remembered itself.
const DERIVED_COST: u64 = 4;

/// A term, and what the compiler knows about it.
#[derive(Clone)]
pub(super) struct Compiled {
    pub code: Code,
    pub inputs: Inputs,
    pub cost: u64,
    pub impure: bool,
    pub height: u32,
}

impl Compiled {
    pub fn constant(&self) -> Option<Value> {
        if let Term::Const(value) = self.code.term { Some(value) } else { None }
    }

    pub fn path(&self) -> Option<Path> {
        self.code.term.path()
    }

    pub fn leaf(term: Term, origin: ExprId) -> Compiled {
        let mut inputs = Inputs::default();
        let mut cost = 0;
        match &term {
            Term::Slot(slot) => inputs.add(&Path::slot(*slot)),
            Term::Path { path, .. } => {
                inputs.add(path);
                cost = path.size() as u64;
            }
            _ => {}
        }
        Compiled { code: Arc::new(Node { term, origin, names: Vec::new() }), inputs, cost, impure: false, height: 0 }
    }

    /// A term over `parts`, before folding and memos.
    pub fn over<'a>(term: Term, origin: ExprId, parts: impl IntoIterator<Item = &'a Compiled>) -> Compiled {
        let mut whole = Compiled { cost: 1, ..Compiled::leaf(term, origin) };
        for part in parts {
            whole.inputs.merge(&part.inputs);
            whole.cost = whole.cost.saturating_add(part.cost);
            whole.impure |= part.impure;
            whole.height = whole.height.max(part.height + 1);
        }
        whole
    }

    pub fn costing(self, extra: u64) -> Compiled {
        Compiled { cost: self.cost.saturating_add(extra), ..self }
    }

    pub fn hiding(self, slots: &[Slot]) -> Compiled {
        Compiled { inputs: self.inputs.outside(&|slot| slots.contains(&slot)), ..self }
    }

    /// Lets the terms around this one be remembered by its value, in place of its inputs.
    /// It must read no `Let` from outside.
    pub fn into_input(self) -> Compiled {
        if self.impure || self.constant().is_some() {
            return self;
        }
        Compiled { inputs: self.inputs.behind(self.code.clone()), cost: DERIVED_COST, ..self }
    }

    /// With a memo, if the term costs more than a lookup.
    pub fn remembered(mut self, memos: &mut Vec<Memo>) -> Compiled {
        let (paths, derived): (_, Box<[Code]>) = (self.inputs.paths(), self.inputs.derived().cloned().collect());
        let lookup_cost =
            2 + DERIVED_COST * derived.len() as u64 + paths.iter().map(|path| path.size() as u64).sum::<u64>();
        if !self.impure && paths.len() + derived.len() <= MAX_INPUTS && self.cost > lookup_cost + 3 {
            drop_inner_memos(&mut self);
            memos.push(Memo::default());
            let (table, paths) = (memos.len() - 1, self.inputs.paths().into());
            self = self.wrapped(|body| Term::Memo { table, paths, derived, body });
        }
        if self.height > NESTING_PER_CHECK {
            self = Compiled { height: 0, ..self.wrapped(Term::Deeper) };
        }
        self
    }

    pub fn wrapped(self, wrap: impl FnOnce(Code) -> Term) -> Compiled {
        let origin = self.code.origin;
        Compiled { code: Arc::new(Node { term: wrap(self.code), origin, names: Vec::new() }), ..self }
    }
}

pub(super) fn codes(parts: &[Compiled]) -> Box<[Code]> {
    parts.iter().map(|part| part.code.clone()).collect()
}

pub(super) fn unsetting(slots: Vec<Slot>, mut body: Compiled) -> Compiled {
    if slots.is_empty() || body.constant().is_some() {
        return body;
    }
    let node = Arc::make_mut(&mut body.code);
    match &mut node.term {
        Term::Let { slots: inner, .. } => *inner = [&inner[..], &slots].concat().into(),
        // A hit then costs no unsetting.
        Term::Memo { body, .. } => {
            *body = Arc::new(Node {
                term: Term::Let { slots: slots.into(), body: body.clone() },
                origin: node.origin,
                names: Vec::new(),
            });
        }
        _ => return body.wrapped(|body| Term::Let { slots: slots.into(), body }),
    }
    body
}

/// An operand's memo with the same inputs as the whole would miss whenever the whole does.
fn drop_inner_memos(whole: &mut Compiled) {
    let operands: &mut [Code] = match &mut Arc::make_mut(&mut whole.code).term {
        Term::Op(_, all) | Term::And(all) | Term::Or { items: all, .. } => all,
        Term::Not(only) | Term::Except { function: only, .. } => std::slice::from_mut(only),
        _ => return,
    };
    for operand in operands {
        if let Term::Memo { paths, derived, body, .. } = &operand.term
            && operand.names.is_empty()
            && whole.inputs.same_as(paths, derived)
        {
            *operand = body.clone();
        }
    }
}
