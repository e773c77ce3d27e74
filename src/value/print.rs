//! Values as TLA+ text, in TLC's notation.

use std::fmt::{self, Debug, Display, Formatter, Write};

use super::{Lazy, Value, View, deeper, heap};

const BRIEF_LENGTH: usize = 160;

fn list<T>(
    f: &mut Formatter,
    [open, between, close]: [&str; 3],
    items: impl IntoIterator<Item = T>,
    each: impl Fn(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { between })?;
        deeper(|| each(f, item))?;
    }
    f.write_str(close)
}

fn plain(f: &mut Formatter, value: &Value) -> fmt::Result {
    Display::fmt(value, f)
}

fn is_field_name(key: &Value) -> bool {
    key.as_str().is_ok_and(|name| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && name.bytes().any(|byte| byte.is_ascii_alphabetic())
    })
}

fn fields(f: &mut Formatter, record: Value, arrow: &str) -> fmt::Result {
    let pairs = record.pairs().map_err(|_| fmt::Error)?;
    list(f, ["[", ", ", "]"], pairs, |f, (name, value)| write!(f, "{}{arrow}{value}", heap::text(name)))
}

fn quoted(f: &mut Formatter, text: &str) -> fmt::Result {
    f.write_char('"')?;
    for letter in text.chars() {
        match letter {
            '"' | '\\' => write!(f, "\\{letter}")?,
            '\n' => f.write_str("\\n")?,
            '\t' => f.write_str("\\t")?,
            '\r' => f.write_str("\\r")?,
            '\x0c' => f.write_str("\\f")?,
            _ => f.write_char(letter)?,
        }
    }
    f.write_char('"')
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.view() {
            _ if *self == Value::UNSET => f.write_str("(no value)"),
            View::Bool(value) => f.write_str(if value { "TRUE" } else { "FALSE" }),
            View::Int(value) => write!(f, "{value}"),
            View::Str(text) => quoted(f, text),
            View::Model(name) => f.write_str(name),
            View::Set(items) => list(f, ["{", ", ", "}"], items, plain),
            View::Seq(items) => list(f, ["<<", ", ", ">>"], items, plain),
            View::Function { keys, .. } if keys.iter().all(is_field_name) => fields(f, *self, " |-> "),
            View::Function { keys, values } => {
                list(f, ["(", " @@ ", ")"], keys.iter().zip(values), |f, (key, value)| write!(f, "{key} :> {value}"))
            }
            View::Lazy(lazy) => deeper(|| Display::fmt(&lazy, f)),
        }
    }
}

impl Display for Lazy {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Lazy::Nat => f.write_str("Nat"),
            Lazy::Int => f.write_str("Int"),
            Lazy::Strings => f.write_str("STRING"),
            Lazy::Anything => f.write_str("Any"),
            Lazy::Interval(low, high) => write!(f, "{low}..{high}"),
            Lazy::Subsets(base) => write!(f, "SUBSET ({base})"),
            Lazy::Sequences(base) => write!(f, "Seq({base})"),
            Lazy::Functions { domain, range } => write!(f, "[{domain} -> {range}]"),
            Lazy::Product(sets) => match sets.as_seq() {
                Ok(sets) => list(f, ["(", " \\X ", ")"], sets, plain),
                Err(_) => fields(f, sets, ": "),
            },
            Lazy::Union(left, right) => write!(f, "({left} \\cup {right})"),
            Lazy::Intersection(left, right) => write!(f, "({left} \\cap {right})"),
            Lazy::Difference(left, right) => write!(f, "({left} \\ {right})"),
            Lazy::Filter { base, .. } => write!(f, "{{x \\in {base} : ...}}"),
            Lazy::Function { domain, .. } => write!(f, "[x \\in {domain} |-> ...]"),
            Lazy::Patched { function, key, value } => write!(f, "[{function} EXCEPT ![{key}] = {value}]"),
        }
    }
}

impl Debug for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Refuses text past `BRIEF_LENGTH`, so that a huge value costs no more than a small one.
struct Brief(String);

impl Write for Brief {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(BRIEF_LENGTH.saturating_sub(self.0.len()));
        self.0.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Value {
    /// The text, cut to a length that suits a message.
    pub fn brief(self) -> String {
        let mut brief = Brief(String::new());
        if write!(brief, "{self}").is_err() {
            brief.0.push_str(" ...");
        }
        brief.0
    }
}
