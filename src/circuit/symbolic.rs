//! Symbolic values: TLA+ values that depend on the inputs of a circuit.
//!
//! Like values, they are interned, so a part that a step leaves alone is recognised by its handle.
//!
//! An operation that can fail adds the condition to a running total, which [`Circuit::attempt`] returns. Where that is true its result means nothing,
//! and every simplification here relies on that: a value with one case is that case.

use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use itertools::Itertools;

use super::arithmetic::Number;
use super::{Assignment, Gates, Lit, Samples};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::value::{Value, deeper};

/// The work between two calls of [`Circuit::interrupt`].
const POLL_WORK: u64 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sym {
    Const(Value),
    /// Never a constant literal.
    Bool(Lit),
    /// An index for [`Circuit::form`].
    Form(u32),
}

impl Sym {
    /// The result of something that always fails.
    pub const UNDEFINED: Sym = Sym::Form(0);

    /// A variable that has no value yet.
    pub const UNSET: Sym = Sym::Const(Value::UNSET);

    pub fn bool(lit: Lit) -> Sym {
        if lit.is_constant() { Sym::Const(Value::bool(lit == Lit::TRUE)) } else { Sym::Bool(lit) }
    }

    pub fn constant(self) -> Option<Value> {
        if let Sym::Const(value) = self { Some(value) } else { None }
    }
}

/// Distinct values in ascending order, each with a condition that is not [`Lit::FALSE`].
#[derive(Debug, Default)]
pub struct Table {
    rows: Vec<(Value, Lit)>,
    mixed: OnceLock<bool>,
}

impl std::ops::Deref for Table {
    type Target = [(Value, Lit)];

    fn deref(&self) -> &[(Value, Lit)] {
        &self.rows
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        self.rows == other.rows
    }
}

impl Eq for Table {}

impl std::hash::Hash for Table {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.rows.hash(state);
    }
}

impl Table {
    pub(super) fn new(mut rows: Vec<(Value, Lit)>) -> Arc<Table> {
        rows.retain(|row| row.1 != Lit::FALSE);
        Arc::new(Table { rows, mixed: OnceLock::new() })
    }

    pub(super) fn search(&self, value: Value) -> Result<usize, usize> {
        self.rows.binary_search_by(|row| row.0.cmp(&value))
    }

    pub fn condition(&self, value: Value) -> Lit {
        self.search(value).map_or(Lit::FALSE, |index| self.rows[index].1)
    }

    /// Might comparing two of the values be an error?
    pub(super) fn is_mixed(&self) -> bool {
        // If two values clash, two neighbours do; but an untyped model value can stand between typed ones.
        *self.mixed.get_or_init(|| {
            Value::some_model_value_is_typed() || self.rows.windows(2).any(|pair| pair[0].0.clashes_with(pair[1].0))
        })
    }

    /// Might comparing `value` with one of the values be an error?
    pub(super) fn may_clash_with(&self, value: Value) -> bool {
        let near = |at: usize| &self.rows[at.saturating_sub(1)..self.rows.len().min(at + 1)];
        let suspects = if self.is_mixed() { &self.rows } else { self.search(value).map_or_else(near, |_| &[]) };
        suspects.iter().any(|row| row.0.clashes_with(value))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub key: Value,
    pub present: Lit,
    pub value: Sym,
}

/// A set that is listed only if something needs its elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Described {
    Subsets(Sym),
    Sequences(Sym),
    Functions(Sym, Sym),
    /// The set of fields, and a set for each.
    Product(Value, Vec<Sym>),
    Union(Sym, Sym),
    Intersection(Sym, Sym),
    Difference(Sym, Sym),
    /// Elements that have too many cases to list, in no order and perhaps equal.
    Elements(Arc<[(Lit, Sym)]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// The value whose condition holds.
    Cases(Arc<Table>),
    /// The set of the values whose conditions hold.
    Set(Arc<Table>),
    /// A function, record, sequence or bag. Keys ascend.
    Function(Arc<[Entry]>),
    Described(Described),
    /// A mixture of kinds: the arm whose condition holds. No arm is itself a mixture.
    Mixture(Arc<[(Lit, Sym)]>),
}

/// A value split by kind. Each part means something only where its condition holds.
pub struct Parts {
    /// The cases that are neither listed sets nor listed functions.
    pub scalars: Arc<Table>,
    pub is_set: Lit,
    pub members: Arc<Table>,
    pub is_function: Lit,
    pub entries: Arc<[Entry]>,
}

/// What [`Circuit::remembered`] keeps apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Equal,
    Contains,
    Apply,
    Cases,
    Listing,
    Cardinality,
}

/// Gates, and symbolic values over them.
#[derive(Clone)]
pub struct Circuit {
    pub gates: Gates,
    /// With samples, what would be large is limited to what they show, and fails elsewhere.
    pub samples: Option<Samples>,
    /// With samples: also limits a result of more than a few cases to those that they show.
    pub is_frugal: bool,
    /// Asked now and then. Once it says yes, the budget counts as spent.
    pub interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Some values that cannot be compared have met, so a failure may be one that the evaluator avoids.
    pub(super) has_met_clash: bool,
    next_poll: u64,
    /// An operator that goes by the order of model values fails, as a search under a symmetry needs.
    pub(super) watches_order: bool,
    forms: Vec<Form>,
    handles: HashMap<Form, u32>,
    answers: HashMap<(Question, Sym, Sym), (Sym, Lit)>,
    pub(super) numbers: HashMap<Sym, Number>,
    pub(super) split: HashMap<Sym, Arc<Parts>>,
    /// Where the operations since the start of the innermost [`Circuit::attempt`] fail.
    fails: Lit,
    steps: u64,
    limit: u64,
}

impl Default for Circuit {
    fn default() -> Circuit {
        let mut circuit = Circuit {
            gates: Gates::default(),
            samples: None,
            is_frugal: false,
            interrupt: None,
            has_met_clash: false,
            next_poll: 0,
            watches_order: false,
            forms: Vec::new(),
            handles: HashMap::new(),
            answers: HashMap::new(),
            numbers: HashMap::new(),
            split: HashMap::new(),
            fails: Lit::FALSE,
            steps: 0,
            limit: Circuit::DEFAULT_BUDGET,
        };
        circuit.intern(Form::Cases(Arc::default()));
        circuit
    }
}

#[cold]
pub(super) fn unsupported(why: impl Into<String>) -> Error {
    Diagnostic::new(ErrorKind::Unsupported, why)
}

impl Circuit {
    /// Some seconds of work, and some hundred megabytes.
    pub const DEFAULT_BUDGET: u64 = 50_000_000;

    /// The gates made and the steps taken so far.
    pub fn work(&self) -> u64 {
        self.steps + self.gates.node_count() as u64
    }

    /// Allows this much more work. Past it, grounding gives an `Unsupported` error, and the circuit stays usable.
    pub fn set_budget(&mut self, budget: u64) {
        self.limit = self.work().saturating_add(budget);
    }

    /// Refuses, at no cost, what would take more work than is left.
    pub(super) fn afford(&self, steps: u64) -> Result<()> {
        if self.work().saturating_add(steps) > self.limit {
            return Err(unsupported("this is too large to turn into a circuit"));
        }
        Ok(())
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        if self.work() >= self.next_poll {
            self.next_poll = self.work() + POLL_WORK;
            if self.interrupt.as_ref().is_some_and(|interrupt| interrupt()) {
                self.limit = 0;
            }
        }
        self.afford(steps as u64)?;
        self.steps += steps as u64;
        Ok(())
    }

    /// Counts work in an operation that cannot be refused; the next one that can, will be.
    pub(super) fn count_steps(&mut self, steps: usize) {
        self.steps += steps as u64;
    }

    /// Are there samples, and does none of them meet the condition?
    pub(super) fn is_unlikely(&mut self, condition: Lit) -> bool {
        self.steps += 1;
        self.samples.as_mut().is_some_and(|samples| !samples.show(&self.gates, condition))
    }

    /// Fails everywhere.
    pub(super) fn undefined(&mut self) -> Sym {
        self.fails = Lit::TRUE;
        Sym::UNDEFINED
    }

    pub(super) fn fail(&mut self, condition: Lit) {
        self.fails = self.gates.or(self.fails, condition);
    }

    pub(super) fn fail_if_both(&mut self, a: Lit, b: Lit) {
        self.fails = self.gates.or_and(self.fails, a, b);
    }

    /// The result of an operation on values, as a symbolic value.
    pub(super) fn outcome(&mut self, result: Result<Value>) -> Sym {
        result.map_or_else(|_| self.undefined(), Sym::Const)
    }

    pub(super) fn swap_fails(&mut self, fails: Lit) -> Lit {
        std::mem::replace(&mut self.fails, fails)
    }

    /// Runs some operations, and returns where they fail instead of recording it.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Circuit) -> Result<T>) -> Result<(T, Lit)> {
        let outer = self.swap_fails(Lit::FALSE);
        let result = deeper(|| work(self));
        let fails = self.swap_fails(outer);
        Ok((result?, fails))
    }

    /// Runs operations that the evaluator reaches only where `condition` holds.
    pub(super) fn under<T>(&mut self, condition: Lit, work: impl FnOnce(&mut Circuit) -> Result<T>) -> Result<T> {
        let (result, fails) = self.attempt(work)?;
        self.fail_if_both(condition, fails);
        Ok(result)
    }

    pub(super) fn forget(&mut self) {
        self.answers.clear();
    }

    pub(super) fn remembered(
        &mut self,
        key: (Question, Sym, Sym),
        work: impl FnOnce(&mut Circuit) -> Result<Sym>,
    ) -> Result<Sym> {
        let (answer, fails) = match self.answers.get(&key) {
            Some(&known) => known,
            None => {
                let found = self.attempt(work)?;
                *self.answers.entry(key).or_insert(found)
            }
        };
        self.fail(fails);
        Ok(answer)
    }

    pub fn form(&self, sym: Sym) -> Option<&Form> {
        if let Sym::Form(index) = sym { Some(&self.forms[index as usize]) } else { None }
    }

    pub(super) fn intern(&mut self, form: Form) -> Sym {
        let forms = &mut self.forms;
        Sym::Form(*self.handles.entry(form).or_insert_with_key(|form| {
            forms.push(form.clone());
            forms.len() as u32 - 1
        }))
    }

    /// Sorts rows, and joins the conditions of equal values.
    pub(super) fn table(&mut self, mut rows: Vec<(Value, Lit)>) -> Arc<Table> {
        self.steps += rows.len() as u64;
        rows.sort_by_key(|row| row.0);
        rows.dedup_by(|later, first| {
            if later.0 == first.0 {
                first.1 = self.gates.or(first.1, later.1);
            }
            later.0 == first.0
        });
        Table::new(rows)
    }

    /// The value whose condition holds. Exactly one must.
    pub fn one_of(&mut self, mut cases: Vec<(Value, Lit)>) -> Sym {
        cases.retain(|case| case.1 != Lit::FALSE);
        let is_boolean = |case: &(Value, Lit)| matches!(case.0, Value::TRUE | Value::FALSE);
        if let Ok(only) = cases.iter().map(|case| case.0).all_equal_value() {
            return Sym::Const(only);
        }
        if !cases.is_empty() && cases.iter().all(is_boolean) {
            let (yes, no): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.0 == Value::TRUE);
            let fewer = if no.len() < yes.len() { &no } else { &yes };
            let lit = self.gates.any(fewer.iter().map(|case: &(Value, Lit)| case.1));
            return Sym::bool(if no.len() < yes.len() { !lit } else { lit });
        }
        let table = self.table(cases);
        match table.iter().find(|case| case.1 == Lit::TRUE) {
            Some(certain) => Sym::Const(certain.0),
            None => self.intern(Form::Cases(table)),
        }
    }

    /// The set of the values whose conditions hold. They are settled, distinct and ascending.
    pub fn set(&mut self, members: Vec<(Value, Lit)>) -> Sym {
        self.set_of_table(Table::new(members))
    }

    pub(super) fn set_of_table(&mut self, members: Arc<Table>) -> Sym {
        self.steps += members.len() as u64 / 8;
        if members.iter().all(|member| member.1 == Lit::TRUE) {
            return Sym::Const(Value::sorted_set(&members.iter().map(|member| member.0).collect_vec()));
        }
        self.intern(Form::Set(members))
    }

    /// Keys are distinct and ascending, and values are settled.
    pub fn function(&mut self, mut entries: Vec<Entry>) -> Sym {
        self.steps += entries.len() as u64 / 8;
        entries.retain(|entry| entry.present != Lit::FALSE);
        let certain = |entry: &Entry| entry.value.constant().filter(|_| entry.present == Lit::TRUE);
        match entries.iter().map(certain).collect::<Option<Vec<Value>>>() {
            Some(values) => {
                let keys = entries.iter().map(|entry| entry.key).collect_vec();
                Sym::Const(Value::function(Value::sorted_set(&keys), &values))
            }
            None => self.intern(Form::Function(entries.into())),
        }
    }

    /// What a symbolic value is under one choice of inputs, at which it does not fail.
    pub fn value_at(&self, sym: Sym, at: &Assignment) -> Result<Value> {
        use crate::library::Op;
        let form = match sym {
            Sym::Const(value) => return Ok(value),
            Sym::Bool(lit) => return Ok(Value::bool(at.holds(lit))),
            Sym::Form(index) => &self.forms[index as usize],
        };
        let part = |sym: Sym| deeper(|| self.value_at(sym, at));
        let apply = |op: Op, args: &[Sym]| op.apply(&args.iter().map(|&arg| part(arg)).collect::<Result<Vec<_>>>()?);
        let holding = |table: &Table| table.iter().filter(|row| at.holds(row.1)).map(|row| row.0).collect_vec();
        let taken = |arms: &[(Lit, Sym)]| arms.iter().filter(|arm| at.holds(arm.0)).map(|arm| arm.1).collect_vec();
        let undefined = || crate::fault!("this has no value in that state");
        match form {
            Form::Cases(cases) => holding(cases).pop().ok_or_else(undefined),
            Form::Set(members) => Ok(Value::sorted_set(&holding(members))),
            Form::Function(entries) => {
                let present = entries.iter().filter(|entry| at.holds(entry.present));
                Value::from_pairs(present.map(|entry| Ok((entry.key, part(entry.value)?))).collect::<Result<Vec<_>>>()?)
            }
            Form::Mixture(arms) => part(taken(arms).pop().ok_or_else(undefined)?),
            Form::Described(Described::Subsets(base)) => apply(Op::Subsets, &[*base]),
            Form::Described(Described::Sequences(base)) => apply(Op::Sequences, &[*base]),
            Form::Described(Described::Functions(a, b)) => apply(Op::Functions, &[*a, *b]),
            Form::Described(Described::Product(fields, sets)) => apply(Op::Product(*fields), sets),
            Form::Described(Described::Union(a, b)) => apply(Op::Union, &[*a, *b]),
            Form::Described(Described::Intersection(a, b)) => apply(Op::Intersection, &[*a, *b]),
            Form::Described(Described::Difference(a, b)) => apply(Op::Difference, &[*a, *b]),
            Form::Described(Described::Elements(elements)) => apply(Op::Set, &taken(elements)),
        }
    }
}
