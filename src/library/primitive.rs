//! The operators that are defined in Rust, by name.

use super::{Effect, Op, community, files, random, standard};
use crate::value::{Lazy, Value};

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

const fn op(name: &'static str, shape: &'static [usize], op: Op) -> Entry {
    (name, shape, Primitive::Op(op))
}

const fn special(name: &'static str, shape: &'static [usize], special: Special) -> Entry {
    (name, shape, Primitive::Special(special))
}

const ONE: &[usize] = &[0];
const TWO: &[usize] = &[0, 0];

/// What needs no module.
pub static LANGUAGE: &[Entry] = &[
    ("TRUE", &[], Primitive::Constant(|| Value::TRUE)),
    ("FALSE", &[], Primitive::Constant(|| Value::FALSE)),
    ("BOOLEAN", &[], Primitive::Constant(|| Value::sorted_set(&[Value::FALSE, Value::TRUE]))),
    ("STRING", &[], Primitive::Constant(|| Lazy::Strings.value())),
    op("~", ONE, Op::Not),
    op("<=>", TWO, Op::Equivalent),
    op("=", TWO, Op::Equal),
    ("#", TWO, Primitive::Negated(Op::Equal)),
    op("\\in", TWO, Op::In),
    ("\\notin", TWO, Primitive::Negated(Op::In)),
    op("\\subseteq", TWO, Op::SubsetEq),
    op("\\cup", TWO, Op::Union),
    op("\\cap", TWO, Op::Intersection),
    op("\\", TWO, Op::Difference),
    op("SUBSET", ONE, Op::Subsets),
    op("UNION", ONE, Op::Flatten),
    op("DOMAIN", ONE, Op::Domain),
    special("/\\", TWO, Special::And),
    special("\\/", TWO, Special::Or),
    special("=>", TWO, Special::Implies),
    special("'", ONE, Special::Prime),
    special("UNCHANGED", ONE, Special::Unchanged),
    special("ENABLED", ONE, Special::Enabled),
    special("\\cdot", TWO, Special::Compose),
    special("[]", ONE, Special::Always),
    special("<>", ONE, Special::Eventually),
    special("~>", TWO, Special::LeadsTo),
    special("-+->", TWO, Special::WhilePlus),
];

static CORE: &[Entry] = &[
    ("Nat", &[], Primitive::Constant(|| Lazy::Nat.value())),
    ("Int", &[], Primitive::Constant(|| Lazy::Int.value())),
    ("Any", &[], Primitive::Constant(|| Lazy::Anything.value())),
    op("+", TWO, Op::Add),
    op("-", TWO, Op::Subtract),
    op("*", TWO, Op::Multiply),
    op("\\div", TWO, Op::Divide),
    op("%", TWO, Op::Modulo),
    op("^", TWO, Op::Power),
    op("<", TWO, Op::Less),
    op("<=", TWO, Op::LessEq),
    (">", TWO, Primitive::Swapped(Op::Less)),
    (">=", TWO, Primitive::Swapped(Op::LessEq)),
    op("..", TWO, Op::Interval),
    special("-.", ONE, Special::Negative),
    ("Real", &[], Primitive::Refused("there are no real numbers in a model")),
    ("Infinity", &[], Primitive::Refused("there are no real numbers in a model")),
    ("/", TWO, Primitive::Refused("there are no real numbers in a model; `\\div` divides integers")),
    op("Cardinality", ONE, Op::Cardinality),
    op("Seq", ONE, Op::Sequences),
    op("Len", ONE, Op::Len),
    op("Append", TWO, Op::Append),
    op("Head", ONE, Op::Head),
    op("Tail", ONE, Op::Tail),
    op("\\o", TWO, Op::Concat),
    op("SubSeq", &[0; 3], Op::SubSeq),
    op(":>", TWO, Op::Singleton),
    op("@@", TWO, Op::Merge),
    ("Print", TWO, Primitive::Effect(Effect::Print)),
    ("PrintT", ONE, Primitive::Effect(Effect::PrintT)),
    ("TLCGet", ONE, Primitive::Effect(Effect::TlcGet)),
    ("TLCSet", TWO, Primitive::Effect(Effect::TlcSet)),
    ("RandomElement", ONE, Primitive::Effect(Effect::RandomElement)),
    ("Fails", ONE, Primitive::Effect(Effect::Fails)),
    special("AsFunction", ONE, Special::AsFunction),
    special("TLCEval", ONE, Special::Identity),
    special("Fold", &[2, 0, 0], Special::Fold),
];

/// The shape and the meaning of a module's primitive.
pub fn primitive(name: &str) -> Option<(&'static [usize], Primitive)> {
    let mut entries = [CORE, standard::PRIMITIVES, random::PRIMITIVES, community::PRIMITIVES, files::PRIMITIVES]
        .into_iter()
        .flatten();
    entries.find(|entry| entry.0 == name).map(|entry| (entry.1, entry.2))
}
