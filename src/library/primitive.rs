//! What a name can stand for when it is defined in Rust. The tables of such names are in the files beside this one.

use super::op::{Effect, Op};
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub enum Primitive {
    Constant(fn() -> Value),
    Op(Op),
    /// With its two operands in the other order.
    Swapped(Op),
    Negated(Op),
    Effect(Effect),
    /// It is an error to evaluate it, for this reason.
    Refused(&'static str),
    Special(Special),
}

/// Operators that do not simply take the values of their operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Special {
    And,
    Or,
    Implies,
    Negative,
    Identity,
    /// Takes `[a : S]` for `[a |-> S]`, as TLC's `IsInjective` does, and leaves all else as it is.
    AsFunction,
    Prime,
    Unchanged,
    Enabled,
    Compose,
    Always,
    Eventually,
    LeadsTo,
    WhilePlus,
    /// `Fold(LAMBDA accumulator, item : step, start, over)`
    Fold,
}

/// A name, the arity of each parameter, and the meaning.
pub(super) type Entry = (&'static str, &'static [usize], Primitive);

/// The entry of a pure operator whose parameters are values.
macro_rules! native {
    ($name:literal, $arity:literal, $run:expr) => {
        ($name, &[0; $arity], $crate::library::Primitive::Op($crate::library::Op::Native(native!($name, $run))))
    };
    ($name:literal, $run:expr) => {{
        static NATIVE: $crate::library::Native = $crate::library::Native { name: $name, run: $run };
        &NATIVE
    }};
}
pub(super) use native;
