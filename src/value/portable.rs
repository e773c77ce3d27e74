//! Values as bytes that mean the same in every process. `docs/checkpoint-format.md` gives the format, which must not change.
//!
//! A stream spells each string and compound value once, and after that refers to it by number. So a [`Decoder`] must
//! read all that its [`Encoder`] wrote, in order.

use hashbrown::HashMap;

use super::{Lazy, Value, Values, View, deeper};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::wire::{Put, Reader};

mod form {
    pub const FALSE: u64 = 0;
    pub const TRUE: u64 = 1;
    pub const INTEGER: u64 = 2;
    pub const STRING: u64 = 3;
    pub const MODEL: u64 = 4;
    pub const SET: u64 = 5;
    pub const SEQUENCE: u64 = 6;
    pub const FUNCTION: u64 = 7;
    pub const DESCRIBED: u64 = 8;
}

#[derive(Default)]
pub struct Encoder {
    numbers: HashMap<Value, u32>,
}

#[derive(Default)]
pub struct Decoder {
    spelled: Vec<Value>,
}

/// The kind and operands of a set that cannot be listed, unless it holds code.
fn description(lazy: Lazy) -> Option<(u64, Vec<Value>)> {
    Some(match lazy {
        Lazy::Nat => (0, vec![]),
        Lazy::Int => (1, vec![]),
        Lazy::Strings => (2, vec![]),
        Lazy::Anything => (3, vec![]),
        Lazy::Interval(low, high) => (4, vec![Value::int(low), Value::int(high)]),
        Lazy::Subsets(base) => (5, vec![base]),
        Lazy::Sequences(base) => (6, vec![base]),
        Lazy::Functions { domain, range } => (7, vec![domain, range]),
        Lazy::Product(fields) => (8, vec![fields]),
        Lazy::Union(left, right) => (9, vec![left, right]),
        Lazy::Intersection(left, right) => (10, vec![left, right]),
        Lazy::Difference(left, right) => (11, vec![left, right]),
        Lazy::Filter { .. } | Lazy::Function { .. } | Lazy::Patched { .. } => return None,
    })
}

fn described(kind: u64, operands: &[Value]) -> Option<Lazy> {
    let are_sets = |values: &[Value]| values.iter().all(|value| value.is_set());
    Some(match (kind, operands) {
        (4, &[low, high]) => Lazy::Interval(low.as_int().ok()?, high.as_int().ok()?),
        (8, &[fields]) if are_sets(fields.listed_values()?) => Lazy::Product(fields),
        _ if !are_sets(operands) => return None,
        (0, []) => Lazy::Nat,
        (1, []) => Lazy::Int,
        (2, []) => Lazy::Strings,
        (3, []) => Lazy::Anything,
        (5, &[base]) => Lazy::Subsets(base),
        (6, &[base]) => Lazy::Sequences(base),
        (7, &[domain, range]) => Lazy::Functions { domain, range },
        (9, &[left, right]) => Lazy::Union(left, right),
        (10, &[left, right]) => Lazy::Intersection(left, right),
        (11, &[left, right]) => Lazy::Difference(left, right),
        _ => return None,
    })
}

impl Encoder {
    /// How many values it has spelled.
    pub fn spelled(&self) -> usize {
        self.numbers.len()
    }

    pub fn encode(&mut self, value: Value, out: &mut Vec<u8>) -> Result<()> {
        if let Some(&number) = self.numbers.get(&value) {
            out.number(u64::from(number) << 1 | 1);
            return Ok(());
        }
        match value.view() {
            View::Bool(is_true) => out.number(if is_true { form::TRUE } else { form::FALSE } << 2),
            View::Int(number @ 0..0x4000_0000_0000_0000) => out.number((number as u64) << 2 | 2),
            View::Int(number) => {
                out.number(form::INTEGER << 2);
                out.number((number << 1 ^ number >> 63) as u64);
            }
            _ => {
                deeper(|| self.spell(value, out))?;
                self.numbers.insert(value, self.numbers.len() as u32);
            }
        }
        Ok(())
    }

    fn spell(&mut self, value: Value, out: &mut Vec<u8>) -> Result<()> {
        let operands;
        let (form, count, head, items) = match value.view() {
            View::Str(text) | View::Model(text) => {
                out.number(if value.is_model() { form::MODEL } else { form::STRING } << 2);
                out.blob(text.as_bytes());
                return Ok(());
            }
            View::Set(items) => (form::SET, items.len(), None, items),
            View::Seq(items) => (form::SEQUENCE, items.len(), None, items),
            View::Function { values, .. } => (form::FUNCTION, values.len() + 1, Some(value.function_domain()), values),
            _ => {
                let refusal = || format!("a state holds {}, which cannot be written out", value.brief());
                let description = value.lazy().and_then(description);
                operands = description.ok_or_else(|| Diagnostic::new(ErrorKind::Unsupported, refusal()))?;
                (form::DESCRIBED, operands.1.len() + 1, Some(Value::int(operands.0 as i64)), &operands.1[..])
            }
        };
        out.number(form << 2);
        out.number(count as u64);
        head.iter().chain(items).try_for_each(|&item| self.encode(item, out))
    }
}

impl Decoder {
    pub fn decode(&mut self, reader: &mut Reader) -> Option<Value> {
        let code = reader.number()?;
        match (code & 3, code >> 2) {
            (1 | 3, _) => self.spelled.get((code >> 1) as usize).copied(),
            (2, number) => Some(Value::int(number as i64)),
            (_, form::FALSE) => Some(Value::FALSE),
            (_, form::TRUE) => Some(Value::TRUE),
            (_, form::INTEGER) => reader.number().map(|code| Value::int((code >> 1) as i64 ^ -((code & 1) as i64))),
            (_, form) => deeper(|| self.read(form, reader)).inspect(|&value| self.spelled.push(value)),
        }
    }

    /// Replaces `values` by the next `count`.
    pub fn decode_into(&mut self, reader: &mut Reader, count: usize, values: &mut Vec<Value>) -> Option<()> {
        values.clear();
        (0..count).try_for_each(|_| self.decode(reader).map(|value| values.push(value)))
    }

    fn read(&mut self, form: u64, reader: &mut Reader) -> Option<Value> {
        match form {
            // A string that the spec holds is known already, with its place in the order.
            form::STRING => return reader.text().map(Value::computed_string),
            form::MODEL => return reader.text().map(Value::model),
            _ => {}
        }
        let items: Values = (0..reader.count()?).map(|_| self.decode(reader)).collect::<Option<_>>()?;
        match (form, &items[..]) {
            (form::SET, _) => items.is_sorted_by(|a, b| a < b).then(|| Value::sorted_set(&items)),
            (form::SEQUENCE, _) => Some(Value::seq(&items)),
            (form::FUNCTION, [domain, values @ ..]) if domain.listed()?.len() == values.len() => {
                Some(Value::function(*domain, values))
            }
            (form::DESCRIBED, [kind, operands @ ..]) => {
                described(kind.as_int().ok()? as u64, operands).map(Lazy::value)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<Value> {
        let numbers = [0, 5, -1, 1 << 40, i64::MAX, i64::MIN].map(Value::int);
        let words = [Value::string("é\"\n"), Value::model("portable"), Value::TRUE, Value::FALSE];
        let naturals = Lazy::Subsets(Lazy::Nat.value()).value();
        let record = Value::record([("a", Value::seq(&words)), ("b", Value::set(numbers).unwrap())]).unwrap();
        vec![record, Value::seq(&[record, naturals, record]), Value::seq(&[]), Value::empty_set(), words[0]]
    }

    fn encoded(values: &[Value]) -> Vec<u8> {
        let (mut encoder, mut bytes) = (Encoder::default(), Vec::new());
        values.iter().for_each(|&value| encoder.encode(value, &mut bytes).unwrap());
        bytes
    }

    fn decoded(bytes: &[u8]) -> Vec<Value> {
        let (mut decoder, mut reader) = (Decoder::default(), Reader(bytes));
        std::iter::from_fn(|| decoder.decode(&mut reader)).collect()
    }

    #[test]
    fn values_come_back() {
        assert_eq!(decoded(&encoded(&samples())), samples());
    }

    #[test]
    fn the_bytes_are_as_documented() {
        let word = Value::string("a");
        assert_eq!(
            encoded(&[Value::seq(&[word, word, Value::int(3), Value::int(-2)])]),
            [24, 4, 12, 1, 97, 1, 14, 8, 3]
        );
    }

    #[test]
    fn bytes_that_are_cut_short_give_fewer_values() {
        let bytes = encoded(&samples());
        for end in 0..bytes.len() {
            let values = decoded(&bytes[..end]);
            assert!(values.len() < samples().len() && samples().starts_with(&values));
        }
    }
}
