//! Which actions the value of one variable rules out.
//!
//! Most actions begin with guards that each read one variable, such as `pc[self] = "wait"`. For each value of such a
//! variable we remember which actions it rules out, so a state costs one lookup per variable, not one per action.
//!
//! The `pc` of several processes with many labels seldom has the same value twice. So the guards that compare one part
//! of it with a constant are also indexed by that constant.

use hashbrown::HashMap;

use super::machine::Machine;
use super::memo;
use super::path::{Path, Slot};
use super::term::{Code, Term};
use crate::value::{Value, View};

const FIRST_TABLE_BITS: u32 = 6;
/// Words in the table of one variable.
const MAX_TABLE_WORDS: usize = 1 << 18;

type Guard = (usize, Code);

/// The guards that read one variable, and their outcomes by its value.
#[derive(Default)]
pub(super) struct Screen {
    pub variable: usize,
    switches: Vec<Switch>,
    /// The others. Each comes after any guard that its action has in a switch.
    guards: Vec<Guard>,
    last_action: Option<usize>,
    /// A bit for each action that goes on to a guard on another variable, which must not hide an error in these.
    followed: Vec<u64>,
    /// Rows of a handle, the actions with a false guard, and the actions with a guard that fails.
    table: Vec<u64>,
    bits: u32,
    misses: usize,
    hits: usize,
    /// States left to pass without the table, because the variable's values seldom repeat.
    asleep: usize,
}

/// Values of one such kind can always be compared, and are equal just if their handles are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Integer,
    String,
}

fn kind(value: Value) -> Option<Kind> {
    match (value != Value::UNSET).then(|| value.view())? {
        View::Int(_) => Some(Kind::Integer),
        View::Str(_) => Some(Kind::String),
        _ => None,
    }
}

/// Guards of the form `subject = constant`, of different actions.
struct Switch {
    subject: Path,
    kind: Kind,
    guards: Vec<Guard>,
    /// A bit for the action of each guard.
    actions: Vec<u64>,
    by_constant: HashMap<Value, Vec<usize>>,
}

impl Switch {
    /// Adds to `masks` the actions whose guard is false, and says whether it could tell.
    fn rule_out(&mut self, slots: &[Value], masks: &mut [u64]) -> bool {
        let Some(value) = self.subject.read(slots).filter(|&value| kind(value) == Some(self.kind)) else {
            return false;
        };
        let passing = self.by_constant.get(&value).map_or(&[][..], Vec::as_slice);
        let flip = |actions: &mut [u64]| passing.iter().for_each(|action| actions[action / 64] ^= 1 << (action % 64));
        flip(&mut self.actions);
        include(masks, &self.actions);
        flip(&mut self.actions);
        true
    }
}

/// `action` is at least as high as those before it.
fn insert(actions: &mut Vec<u64>, action: usize) {
    actions.resize(action / 64 + 1, 0);
    actions[action / 64] |= 1 << (action % 64);
}

#[inline]
fn include(masks: &mut [u64], actions: &[u64]) {
    masks.iter_mut().zip(actions).for_each(|(mask, bits)| *mask |= bits);
}

fn comparison(guard: &Code) -> Option<(Path, Value, Kind)> {
    let Term::Equal(left, right) = &guard.term else { return None };
    let (subject, constant) = match (&left.term, &right.term) {
        (subject, &Term::Const(constant)) | (&Term::Const(constant), subject) => (subject.path()?, constant),
        _ => return None,
    };
    Some((subject, constant, kind(constant)?))
}

/// Runs the guards of the actions that are not yet ruled out. `masks` is as a row of the table, without the handle.
fn run(guards: &[Guard], machine: &mut Machine, masks: &mut [u64]) {
    for (action, guard) in guards {
        let (word, bit) = (action / 64, 1 << (action % 64));
        if masks[word] & bit == 0 {
            match machine.test(guard) {
                Ok(true) => {}
                Ok(false) => masks[word] |= bit,
                Err(_) => masks[word + masks.len() / 2] |= bit,
            }
        }
    }
}

impl Screen {
    pub fn new(variable: usize) -> Screen {
        Screen { variable, ..Screen::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.last_action.is_none()
    }

    /// Guards come action by action, and those of one action in their order.
    pub fn add(&mut self, action: usize, guard: Code, is_followed: bool) {
        let is_first = self.last_action.replace(action) != Some(action);
        let Some((subject, constant, kind)) = comparison(&guard).filter(|_| is_first) else {
            if is_followed {
                insert(&mut self.followed, action);
            }
            return self.guards.push((action, guard));
        };
        let known = self.switches.iter().rposition(|switch| switch.subject == subject && switch.kind == kind);
        let at = known.unwrap_or_else(|| {
            let (guards, actions, by_constant) = Default::default();
            self.switches.push(Switch { subject, kind, guards, actions, by_constant });
            self.switches.len() - 1
        });
        let switch = &mut self.switches[at];
        switch.guards.push((action, guard));
        insert(&mut switch.actions, action);
        switch.by_constant.entry(constant).or_default().push(action);
    }

    /// Adds to `masks` the actions with a false guard in the machine's state, and then those with one that fails.
    #[inline]
    pub fn apply(&mut self, machine: &mut Machine, value: Value, lets: &[Slot], masks: &mut [u64]) {
        if self.asleep > 0 {
            self.asleep -= 1;
            return self.apply_switches(&machine.slots, masks);
        }
        let width = masks.len() + 1;
        let mut start = self.start(value, width);
        if self.table.get(start) == Some(&(u64::from(value.handle()) + 1)) {
            self.hits += 1;
        } else {
            start = self.learn(machine, value, lets, width);
        }
        include(masks, &self.table[start + 1..]);
    }

    /// The guards that are left untried count as failing, so that their actions are run.
    fn apply_switches(&mut self, slots: &[Value], masks: &mut [u64]) {
        let (false_ones, failing) = masks.split_at_mut(masks.len() / 2);
        include(failing, &self.followed);
        for switch in &mut self.switches {
            if !switch.rule_out(slots, false_ones) {
                include(failing, &switch.actions);
            }
        }
    }

    fn start(&self, value: Value, width: usize) -> usize {
        ((memo::mix(0, value) >> 32) << self.bits >> 32) as usize * width
    }

    #[inline(never)]
    fn learn(&mut self, machine: &mut Machine, value: Value, lets: &[Slot], width: usize) -> usize {
        self.misses += 1;
        if self.table.is_empty() || self.misses > 1 << self.bits {
            if self.table.is_empty() || width << (self.bits + 2) <= MAX_TABLE_WORDS {
                self.bits = (self.bits + 2).max(FIRST_TABLE_BITS);
                self.table = vec![0; width << self.bits];
            } else if self.hits < self.misses / 2 {
                self.asleep = 64 * self.misses;
            }
            (self.hits, self.misses) = (0, 0);
        }
        let start = self.start(value, width);
        lets.iter().for_each(|&slot| machine.set(slot, Value::UNSET));
        let row = &mut self.table[start..start + width];
        row.fill(0);
        let order_uses = machine.order_uses;
        for switch in &mut self.switches {
            if !switch.rule_out(&machine.slots, &mut row[1..]) {
                run(&switch.guards, machine, &mut row[1..]);
            }
        }
        run(&self.guards, machine, &mut row[1..]);
        if machine.order_uses == order_uses {
            row[0] = u64::from(value.handle()) + 1;
        }
        start
    }
}
