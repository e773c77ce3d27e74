//! The strict operators of the language and of its core modules: values in, one value out.

use crate::diagnostic::Result;
use crate::fault;
use crate::value::{Lazy, MAX_SET_SIZE, Value, Values, View};

/// A pure operator of a standard module that no engine needs to know by name.
#[derive(Debug)]
pub struct Native {
    pub name: &'static str,
    /// Arguments may be lazy.
    pub run: fn(&[Value]) -> Result<Value>,
}

impl Native {
    /// May the result depend on the order or the names of model values? Then it can break a `SYMMETRY`.
    pub fn goes_by_order(&self) -> bool {
        !["IsFiniteSet", "Permutations", "SetToSeqs", "kSubset"].contains(&self.name)
    }
}

impl PartialEq for Native {
    fn eq(&self, other: &Native) -> bool {
        std::ptr::eq(self, other)
    }
}

/// `#`, `\notin`, `>` and `>=` are written with `Not` or with their operands swapped, and `-x` as `0 - x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Not,
    Equivalent,
    Equal,
    In,
    SubsetEq,
    /// `{a, b, ...}`
    Set,
    Union,
    Intersection,
    Difference,
    /// `SUBSET S`
    Subsets,
    /// `UNION S`
    Flatten,
    Cardinality,
    /// `[S -> T]`
    Functions,
    /// `[a : S, b : T]` or `S \X T`. It holds the set of fields, or `1..n`; the operands follow that set's order.
    Product(Value),
    /// `Seq(S)`
    Sequences,
    Tuple,
    /// `[a |-> x, b |-> y]`. It holds the set of fields; the operands follow that set's order.
    Record(Value),
    /// `f[x]` and `r.field`
    Apply,
    Domain,
    /// `key :> value`
    Singleton,
    /// `f @@ g`
    Merge,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    Less,
    LessEq,
    /// `a..b`
    Interval,
    Len,
    Append,
    Head,
    Tail,
    Concat,
    SubSeq,
    Native(&'static Native),
}

/// Operators that read or change something outside the state. They are never folded, cached or grounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// `Print(out, value)`
    Print,
    /// `PrintT(out)`
    PrintT,
    TlcGet,
    TlcSet,
    RandomElement,
    /// Is it an error to evaluate the operand?
    Fails,
    /// One that reads the clock or a file.
    Native(&'static Native),
    /// One that writes a file, and gives TRUE.
    Write(&'static Native),
    /// One that draws random numbers. It gets a fresh random integer as an extra, last argument.
    Random(&'static Native),
}

fn settled(values: &[Value]) -> Result<Values> {
    values.iter().map(|value| value.settled()).collect()
}

fn sets(values: &[Value]) -> Result<Values> {
    values.iter().map(|value| value.checked_set()).collect()
}

impl Op {
    /// Inlined, so that a caller with a known operator gets only that operator's code.
    #[inline(always)]
    pub fn apply(self, args: &[Value]) -> Result<Value> {
        let int = |index: usize| args[index].as_int();
        let exact = |result: Option<i64>, symbol: &str| match result {
            Some(result) => Ok(Value::int(result)),
            None => Err(fault!("{} {symbol} {} does not fit in 64 bits", args[0], args[1])),
        };
        Ok(match self {
            Op::Not => Value::bool(!args[0].as_bool()?),
            Op::Equivalent => Value::bool(args[0].as_bool()? == args[1].as_bool()?),
            Op::Equal => Value::bool(args[0].equals(args[1])?),
            Op::In => Value::bool(args[1].contains(args[0])?),
            Op::SubsetEq => Value::bool(args[0].is_subset_of(args[1])?),
            Op::Set => Value::set(args.iter().copied())?,
            Op::Union => args[0].union(args[1])?,
            Op::Intersection => args[0].intersection(args[1])?,
            Op::Difference => args[0].difference(args[1])?,
            Op::Subsets => Lazy::Subsets(args[0].checked_set()?).value(),
            Op::Flatten => args[0].flatten()?,
            Op::Cardinality => Value::int(args[0].cardinality()?),
            Op::Functions => Lazy::Functions { domain: args[0].checked_set()?, range: args[1].checked_set()? }.value(),
            Op::Product(fields) => Lazy::Product(Value::function(fields, &sets(args)?)).value(),
            Op::Sequences => Lazy::Sequences(args[0].checked_set()?).value(),
            Op::Tuple => Value::seq(&settled(args)?),
            Op::Record(fields) => Value::function(fields, &settled(args)?),
            Op::Apply => args[0].apply(args[1])?,
            Op::Domain => args[0].domain()?,
            Op::Singleton => Value::function(Value::sorted_set(&[args[0].settled()?]), &[args[1].settled()?]),
            Op::Merge => merge(args[0], args[1])?,
            Op::Add => exact(int(0)?.checked_add(int(1)?), "+")?,
            Op::Subtract => exact(int(0)?.checked_sub(int(1)?), "-")?,
            Op::Multiply => exact(int(0)?.checked_mul(int(1)?), "*")?,
            Op::Divide => exact(divide(int(0)?, int(1)?)?, "\\div")?,
            Op::Modulo => match (int(0)?, int(1)?) {
                (dividend, divisor @ 1..) => Value::int(dividend.rem_euclid(divisor)),
                (dividend, divisor) => {
                    return Err(fault!("{dividend} % {divisor} is undefined: the divisor must be positive"));
                }
            },
            Op::Power => exact(power(int(0)?, int(1)?)?, "^")?,
            Op::Less => Value::bool(int(0)? < int(1)?),
            Op::LessEq => Value::bool(int(0)? <= int(1)?),
            Op::Interval => Value::interval(int(0)?, int(1)?),
            Op::Len => Value::int(length(args[0])? as i64),
            Op::Append => concat(args[0].as_seq()?, &[args[1].settled()?])?,
            Op::Head => *args[0].as_seq()?.first().ok_or_else(|| fault!("Head of an empty sequence"))?,
            Op::Tail => match length(args[0])? {
                0 => return Err(fault!("Tail of an empty sequence")),
                length => subsequence(args[0], 2, length as i64)?,
            },
            Op::Concat => match args[0].view() {
                View::Str(left) => concat_strings(left, args[1].as_str()?)?,
                _ => concat(args[0].as_seq()?, args[1].as_seq()?)?,
            },
            Op::SubSeq => subsequence(args[0], int(1)?, int(2)?)?,
            Op::Native(native) => (native.run)(args)?,
        })
    }
}

fn merge(first: Value, second: Value) -> Result<Value> {
    Value::from_pairs(first.pairs()?.chain(second.pairs()?))
}

/// Rounds down.
fn divide(dividend: i64, divisor: i64) -> Result<Option<i64>> {
    if divisor == 0 {
        return Err(fault!("{dividend} \\div 0 is undefined"));
    }
    let rounded_up = || dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
    Ok(dividend.checked_div(divisor).map(|quotient| quotient - i64::from(rounded_up())))
}

fn power(base: i64, exponent: i64) -> Result<Option<i64>> {
    if exponent < 0 || (base, exponent) == (0, 0) {
        return Err(fault!("{base} ^ {exponent} is undefined"));
    }
    // Past 64, only the parity can matter.
    Ok(base.checked_pow(exponent.min(64 + exponent % 2) as u32))
}

#[inline]
fn length(sequence: Value) -> Result<usize> {
    if sequence.is_function() {
        return Ok(sequence.as_seq()?.len());
    }
    if let View::Str(text) = sequence.view() { Ok(text.chars().count()) } else { Err(sequence.is_not("a sequence")) }
}

fn within_limit(length: usize) -> Result<()> {
    if length > MAX_SET_SIZE {
        Err(fault!("this sequence is longer than {MAX_SET_SIZE}, which is the limit"))
    } else {
        Ok(())
    }
}

fn concat(left: &[Value], right: &[Value]) -> Result<Value> {
    within_limit(left.len() + right.len())?;
    let mut items = Values::from_slice(left);
    items.extend_from_slice(right);
    Ok(Value::seq(&items))
}

fn concat_strings(left: &str, right: &str) -> Result<Value> {
    within_limit(left.len() + right.len())?;
    Ok(Value::computed_string(&[left, right].concat()))
}

fn subsequence(sequence: Value, from: i64, to: i64) -> Result<Value> {
    let length = length(sequence)?;
    let range = match (from, to) {
        _ if from > to => 0..0,
        (1.., _) if to <= length as i64 => from as usize - 1..to as usize,
        _ => return Err(fault!("{from}..{to} is not within the domain of {}", sequence.brief())),
    };
    Ok(match sequence.view() {
        View::Str(text) => Value::computed_string(&text.chars().take(range.end).skip(range.start).collect::<String>()),
        _ => Value::seq(&sequence.as_seq()?[range]),
    })
}
