//! Compiled expressions and actions: what `compile` makes and the machine runs.

use std::ops::Range;
use std::sync::Arc;

use super::path::Path;
pub(super) use super::path::Slot;
use crate::diagnostic::Error;
use crate::library::{Effect, Op};
use crate::model::ir::{Binder, ExprId};
use crate::value::Value;

pub(super) type Code = Arc<Node>;

#[derive(Clone)]
pub(super) struct Node {
    pub term: Term,
    /// Where an error points.
    pub origin: ExprId,
    /// The definitions whose body this is, innermost first.
    pub names: Vec<Arc<str>>,
}

#[derive(Clone)]
pub(super) enum Term {
    Const(Value),
    Slot(Slot),
    /// `x[a].b`. `slow` is the same, step by step, for errors and lazy functions.
    Path {
        path: Path,
        slow: Code,
    },
    /// A `Let` local, which is computed when its slot is unset.
    Deferred {
        slot: Slot,
        definition: Code,
    },
    /// Unsets the slots of `Let` locals.
    Let {
        slots: Box<[Slot]>,
        body: Code,
    },
    With {
        slot: Slot,
        value: Code,
        body: Code,
    },
    Not(Code),
    Equal(Code, Code),
    /// `key \in DOMAIN function`
    HasKey {
        function: Code,
        key: Code,
    },
    Op(Op, Box<[Code]>),
    Effect(Effect, Box<[Code]>),
    And(Box<[Code]>),
    /// In an action, TLC evaluates every disjunct of a guard, so a later one can fail after a true one.
    Or {
        items: Box<[Code]>,
        exhaustive: bool,
    },
    If(Code, Code, Code),
    Bind(Box<Bind>),
    Fold {
        over: Code,
        start: Code,
        accumulator: Slot,
        item: Slot,
        step: Code,
    },
    Except {
        function: Code,
        path: Box<[Code]>,
        old: Slot,
        value: Code,
    },
    Call {
        routine: usize,
        args: Box<[Code]>,
    },
    Enabled {
        next: Range<Slot>,
        steps: Block,
    },
    /// The key is the values of `paths`, then of `derived`.
    Memo {
        table: usize,
        paths: Box<[Path]>,
        derived: Box<[Code]>,
        body: Code,
    },
    /// The elements of `set` for which `test`, which reads only `slot`, is not false.
    Sieve {
        set: Code,
        slot: Slot,
        test: Code,
        table: usize,
    },
    /// Two ways to one value. The second is for where the first fails.
    Either(Code, Code),
    /// A closed constant, shared by all evaluators through the IR's node.
    Once(Code),
    /// Makes sure of stack space. One stands at every few levels of nesting.
    Deeper(Code),
    Fail(Error),
}

impl Term {
    /// What it reads, if it does nothing else.
    pub fn path(&self) -> Option<Path> {
        match self {
            Term::Slot(slot) => Some(Path::slot(*slot)),
            Term::Path { path, .. } => Some(path.clone()),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Bind {
    pub binder: Binder,
    pub slot: Slot,
    pub domain: Code,
    pub body: Code,
    pub exhaustive: bool,
    /// What a lazy filter or function captures: its free locals, then its variables, then its next variables.
    pub captured: Box<[Code]>,
}

pub(super) type Block = Arc<[Step]>;

/// A part of an action, which tests, assigns or branches.
#[derive(Clone)]
pub(super) enum Step {
    Test(Code),
    /// `x' = value`: a test, if `x'` has a value already.
    Assign {
        slot: Slot,
        value: Code,
    },
    /// `UNCHANGED`: pairs of a next variable's slot and the current one's.
    Keep {
        pairs: Vec<(Slot, Slot)>,
        origin: ExprId,
    },
    /// `x' \in set`
    Pick {
        slot: Slot,
        set: Code,
    },
    Unset(Slot),
    If(Code, Block, Block),
    Or(Box<[Block]>),
    Exists {
        slot: Slot,
        domain: Code,
        body: Block,
    },
    /// `slots` are those of the bound local, which is the first, and of the body.
    Forall {
        slots: Range<Slot>,
        domain: Code,
        body: Block,
    },
    Call {
        routine: usize,
        args: Box<[Code]>,
    },
}

/// A recursive definition. A call saves and restores `slots`, of which the parameters are the first.
pub(super) struct Routine {
    pub name: Arc<str>,
    pub slots: Range<Slot>,
    pub body: RoutineBody,
    /// Within one evaluation, its arguments alone decide what it does.
    pub is_closed: bool,
}

pub(super) enum RoutineBody {
    Value(Code),
    Action(Block),
}
