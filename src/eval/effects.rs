//! Operators that reach outside the state: `Print`, `TLCGet`, `TLCSet` and the random ones.

use std::sync::OnceLock;

use hashbrown::HashMap;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::diagnostic::Result;
use crate::fault;
use crate::library::Effect;
use crate::value::Value;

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
    /// Drops the lines of `Print`, for when a step is evaluated a second time.
    pub silent: bool,
    /// The spec has called `TLCSet("exit", TRUE)`.
    pub exit: bool,
}

impl Default for Effects {
    fn default() -> Effects {
        Effects { registers: HashMap::new(), random: SmallRng::seed_from_u64(0), level: 0, silent: false, exit: false }
    }
}

impl Effects {
    fn print(&self, value: Value) -> Result<()> {
        if let Some(printer) = PRINTER.get().filter(|_| !self.silent) {
            printer(&value.settled()?.to_string());
        }
        Ok(())
    }

    pub(super) fn perform(&mut self, effect: Effect, args: &[Value]) -> Result<Value> {
        match effect {
            Effect::Print => self.print(args[0]).map(|()| args[1]),
            Effect::PrintT => self.print(args[0]).map(|()| Value::TRUE),
            Effect::TlcGet => match args[0].as_str() {
                Ok("level") => Ok(Value::int(self.level as i64)),
                _ => self
                    .registers
                    .get(&args[0])
                    .copied()
                    .ok_or_else(|| fault!("TLCGet({}) has no value", args[0].brief())),
            },
            Effect::TlcSet => {
                match args[0].as_str() {
                    Ok("exit") => self.exit |= args[1].as_bool()?,
                    _ => drop(self.registers.insert(args[0], args[1])),
                }
                Ok(Value::TRUE)
            }
            Effect::RandomElement => args[0]
                .elements()?
                .choose(&mut self.random)
                .copied()
                .ok_or_else(|| fault!("RandomElement of an empty set")),
            Effect::Native(native) => (native.run)(args),
            Effect::Random(native) => {
                (native.run)(&[args, &[Value::int(self.random.random_range(0..1 << 28))]].concat())
            }
        }
    }
}
