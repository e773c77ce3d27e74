//! Operators that reach outside the state: `Print`, `TLCGet`, `TLCSet`, files and the random ones.

use std::sync::OnceLock;
use std::time::Instant;

use hashbrown::HashMap;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::fault;
use crate::library::Effect;
use crate::value::{Value, View};

static PRINTER: OnceLock<fn(&str)> = OnceLock::new();

/// Says where the lines of `Print` go. Until then they go nowhere.
pub fn set_printer(printer: fn(&str)) {
    PRINTER.get_or_init(|| printer);
}

/// The world as one evaluator sees it.
#[derive(Clone)]
pub struct Effects {
    pub registers: HashMap<Value, Value>,
    pub random: SmallRng,
    /// `TLCGet("level")`: the number of states in the behaviour so far.
    pub level: u64,
    /// Drops the lines of `Print` and writes no file, for when a step is evaluated a second time.
    pub silent: bool,
    /// The spec has called `TLCSet("exit", TRUE)`.
    pub exit: bool,
    /// The fields of `TLCGet("config")`, as the run has set them.
    pub config: Vec<(&'static str, Value)>,
    /// The fields of `TLCGet("stats")` that the run keeps, such as `distinct`. Each is also a key by itself.
    pub counters: Vec<(&'static str, u64)>,
    /// For a postcondition: the name of the action that led to each state of the trace, and the state as a record.
    pub counterexample: Vec<(Value, Value)>,
    start: Instant,
}

impl Default for Effects {
    fn default() -> Effects {
        let (registers, level, silent, exit, config, counters, counterexample) = Default::default();
        let (random, start) = (SmallRng::seed_from_u64(0), Instant::now());
        Effects { registers, random, level, silent, exit, config, counters, counterexample, start }
    }
}

/// Is `TLCGet(key)` the same for a state however the search got there?
pub fn is_fixed_key(key: Value) -> bool {
    key.as_str().is_ok_and(|key| matches!(key, "level" | "config" | "revision") || key.starts_with("-D"))
}

fn record(fields: impl IntoIterator<Item = (&'static str, Value)>) -> Result<Value> {
    Value::from_pairs(fields.into_iter().map(|(name, value)| (Value::computed_string(name), value)))
}

fn is_register(key: Value) -> bool {
    matches!(key.view(), View::Int(0..)) || key.as_str().is_ok_and(|key| key.starts_with("s:"))
}

impl Effects {
    fn print(&self, values: &[Value]) -> Result<()> {
        if let Some(printer) = PRINTER.get().filter(|_| !self.silent) {
            let texts: Result<Vec<_>> = values.iter().map(|value| Ok(value.settled()?.to_string())).collect();
            printer(&texts?.join("  "));
        }
        Ok(())
    }

    pub(super) fn perform(&mut self, effect: Effect, args: &[Value]) -> Result<Value> {
        match effect {
            Effect::Print => self.print(args).map(|()| args[1]),
            Effect::PrintT => self.print(args).map(|()| Value::TRUE),
            Effect::TlcGet => self.get(args[0]),
            Effect::TlcSet => self.set(args[0], args[1]).map(|()| Value::TRUE),
            Effect::RandomElement => {
                let drawn = args[0].elements()?.choose(&mut self.random);
                drawn.copied().ok_or_else(|| fault!("RandomElement of an empty set"))
            }
            // The machine answers for an operand that fails before it has a value.
            Effect::Fails => Ok(Value::bool(args[0].settled().is_err())),
            Effect::Write(_) if self.silent => Ok(Value::TRUE),
            Effect::Native(native) | Effect::Write(native) => (native.run)(args),
            Effect::Random(native) => {
                (native.run)(&[args, &[Value::int(self.random.random_range(0..1 << 28))]].concat())
            }
        }
    }

    fn set(&mut self, key: Value, value: Value) -> Result<()> {
        match key.as_str() {
            _ if is_register(key) => _ = self.registers.insert(key, value),
            Ok("exit") => self.exit |= value.as_bool()?,
            Ok("pause") => {}
            Ok(name) if name.starts_with("-D") => {
                _ = self.registers.insert(key, Value::computed_string(&value.to_string()));
            }
            _ => return Err(key.is_not(r#"a natural number, "s:name", "exit" or "-Dname""#)),
        }
        Ok(())
    }

    fn statistics(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let always = [("duration", self.start.elapsed().as_secs()), ("worker", 0)];
        let before_the_run = ["generated", "distinct", "queue", "diameter", "initial"].map(|name| (name, 0));
        self.counters
            .iter()
            .copied()
            .chain(always)
            .chain(before_the_run)
            .map(|(name, count)| (name, Value::int(count as i64)))
    }

    fn get(&self, key: Value) -> Result<Value> {
        if let Some(&value) = self.registers.get(&key) {
            return Ok(value);
        }
        let text = Value::computed_string;
        let registers = |named: bool| {
            let listed = self.registers.iter().filter(|(key, _)| is_register(**key) && key.as_str().is_ok() == named);
            let pairs: Result<Vec<_>> =
                listed.map(|(&key, value)| Ok((key, Value::seq(&[value.settled()?])))).collect();
            Value::from_pairs(pairs?)
        };
        match key.as_str() {
            _ if is_register(key) => Err(fault!("TLCGet({key}) has no value: no TLCSet has given it one")),
            Ok("level") => Ok(Value::int(self.level as i64)),
            Ok("stats") => record(self.statistics()),
            Ok(name) if let Some((_, count)) = self.statistics().find(|(known, _)| *known == name) => Ok(count),
            Ok("config") => {
                let usual =
                    [("mode", text("bfs")), ("deadlock", Value::TRUE), ("worker", Value::int(1)), ("seed", text("0"))];
                record(
                    self.config.iter().copied().chain(usual).chain([("fingerprint", text("0")), ("install", text(""))]),
                )
            }
            // Specs use it to ask for a recent TLC, so it is the date of the one that endive follows.
            Ok("revision") => record([
                ("timestamp", Value::int(1_775_001_600)),
                ("date", text("2026-04-01T00:00:00.0Z")),
                ("calver", text("2026.04.01.000000")),
                ("count", Value::int(0)),
                ("tag", text(concat!("endive ", env!("CARGO_PKG_VERSION")))),
            ]),
            Ok("all") => registers(false),
            Ok("all:named") => registers(true),
            Ok("counterexample") => self.counterexample(),
            Ok("-Dtlc2.tool.impl.Tool.cdot") => Ok(text("true")),
            // TLC gives the name of a Java property that is not set.
            Ok(name) if name.starts_with("-D") => Ok(key),
            Ok("action" | "spec") => {
                Err(Diagnostic::new(ErrorKind::Unsupported, format!("TLCGet({key}) is not supported")))
            }
            _ => Err(fault!("TLCGet has no key {}", key.brief())),
        }
    }

    /// TLCExt's `CounterExample`: a graph of numbered states.
    fn counterexample(&self) -> Result<Value> {
        let node = |index: usize| Value::seq(&[Value::int(index as i64 + 1), self.counterexample[index].1]);
        let edge =
            |to: usize| Ok(Value::seq(&[node(to - 1), record([("name", self.counterexample[to].0)])?, node(to)]));
        let edges: Result<Vec<_>> = (1..self.counterexample.len()).map(edge).collect();
        record([("state", Value::set((0..self.counterexample.len()).map(node))?), ("action", Value::set(edges?)?)])
    }
}
