//! The names of the operators of the language and of its core modules.

use super::op::{Effect, Op};
use super::primitive::{Entry, Primitive, Special};
use crate::value::{Lazy, Value};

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

/// Those of Naturals, Integers, Sequences and TLC that the engines know by name.
pub(super) static PRIMITIVES: &[Entry] = &[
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
