//! Grounds a model over learned shapes, into the programs and tables that the engine runs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use itertools::Itertools;

use super::learn::Step;
use super::view::View;
use crate::circuit::{
    Branch, Circuit, Fact, Grounded, Grounder, LANES, Lanes, Layout, Lit, Program, Samples, Shape, Sym, SymbolicState,
    read_digits, transpose,
};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::{Evaluator, Uses};
use crate::explore::fingerprint::{Fingerprint, Place};
use crate::explore::liveness::Predicate;
use crate::explore::task::Task;
use crate::model::Formula;
use crate::model::ir::{Expr, ExprId};
use crate::value::Value;

/// Wider rows would cost more than the evaluator does.
const MAX_ATOMS: usize = 1 << 15;

/// How many of the states that escape are kept to learn from.
const MAX_EXAMPLES: u64 = 512;
/// A conjunct that takes more work than this to ground would run faster on the evaluator.
const MAX_CONJUNCT_WORK: u64 = 400_000;

/// The outputs of [`Compiled::expansion`] start with this, then the liveness predicates of a state.
pub const ESCAPES: usize = 0;
/// The outputs of [`Compiled::constraints`] and [`Compiled::steps`]. The latter go on with the liveness predicates.
pub const WITHIN: usize = 0;
pub const SUSPECT: usize = 1;

/// One way to take an action.
pub struct Move {
    pub action: u32,
    /// An output of [`Compiled::expansion`].
    pub guard: usize,
    /// Indices of [`Compiled::writes`].
    pub writes: Range<usize>,
    /// Indices of the [`Compiled::counters`] that it may change.
    pub counters: Vec<usize>,
}

/// An integer that is held in binary. Its atoms have no keys of their own.
pub struct Counter {
    atoms: Range<usize>,
    /// For each value, its share of the fingerprint of each image.
    keys: Vec<Fingerprint>,
}

impl Counter {
    #[inline(always)]
    pub fn keys(&self, row: &[u64], images: usize) -> &[Fingerprint] {
        &self.keys[read_digits(row, self.atoms.clone()) * images..][..images]
    }
}

/// An atom that a move may change, and the output that holds its new value.
#[derive(Clone, Copy)]
pub struct Write {
    pub atom: u32,
    pub output: u32,
}

/// A conjunct of an invariant.
#[derive(Clone)]
pub struct Conjunct {
    pub invariant: String,
    pub expr: ExprId,
    pub uses: Arc<Uses>,
    /// It grounds only when limited to what the samples show.
    is_frugal: bool,
    /// Why it stays on the evaluator, if it does.
    pub left_out: Option<Error>,
}

/// What the workers report, for deciding when to compile again.
#[derive(Default)]
pub struct Escapes {
    pub count: AtomicU64,
    pub nanoseconds: AtomicU64,
    /// The first few states that escaped, one after another.
    pub examples: Mutex<Vec<Value>>,
}

impl Escapes {
    pub fn wants_example(&self) -> bool {
        self.count.load(Ordering::Relaxed) < MAX_EXAMPLES
    }
}

pub struct Compiled {
    pub shapes: Vec<Shape>,
    pub layout: Layout,
    /// The length of a row. Its last bit is [`MISFIT`](super::batch::MISFIT).
    pub words: usize,
    /// The number of images under the symmetry.
    pub images: usize,
    /// For each atom, and then for the row of zeros, its share of the fingerprint of each image.
    pub keys: Vec<Fingerprint>,
    pub counters: Vec<Counter>,
    pub expansion: Program,
    pub moves: Vec<Move>,
    pub writes: Vec<Write>,
    pub conjuncts: Vec<Conjunct>,
    /// For each conjunct, where it is not known to hold.
    pub invariants: Program,
    pub constraints: Option<Program>,
    /// Action constraints and properties. Its inputs are the atoms of a state, then those of a successor.
    pub steps: Option<Program>,
    /// Which words of a successor's row those two read.
    pub judged_words: Vec<bool>,
    /// The states that do not fit the layout, one after another.
    pub misfits: RwLock<Vec<Value>>,
    pub escapes: Escapes,
    /// The parts that run on the evaluator wherever they are reached, and why.
    pub left_out: Vec<(String, Error)>,
}

struct Compiler<'a> {
    task: &'a Task<'a>,
    view: &'a View,
    layout: &'a Layout,
    grounder: Grounder,
    current: SymbolicState,
    left_out: Vec<(String, Error)>,
}

fn conjuncts(task: &Task, evaluator: &mut Evaluator) -> Vec<Conjunct> {
    let (ir, mut found) = (&task.model.ir, Vec::new());
    for invariant in &task.model.invariants {
        let mut pending = vec![invariant.expr];
        while let Some(expr) = pending.pop() {
            match ir.expr(ir.unwrapped(expr)) {
                Expr::And(items) => pending.extend(items.iter().rev()),
                _ => found.push(Conjunct {
                    invariant: invariant.name.clone(),
                    expr,
                    uses: evaluator.uses(expr),
                    is_frugal: false,
                    left_out: None,
                }),
            }
        }
    }
    found
}

/// It gives up once `interrupt` says so. What was too large for an `earlier` circuit is not tried again.
pub fn compile(
    task: &Task,
    shapes: &[Shape],
    samples: &[&Step],
    earlier: Option<&Compiled>,
    interrupt: Arc<dyn Fn() -> bool + Send + Sync>,
) -> Result<Compiled> {
    let layout = Layout::compact(shapes);
    if layout.atom_count() > MAX_ATOMS {
        return Err(Diagnostic::new(ErrorKind::Unsupported, format!("a state has more than {MAX_ATOMS} atoms")));
    }
    let mut evaluator = task.evaluator();
    let view = View::new(task.model, &mut evaluator);
    let mut conjuncts = earlier.map_or_else(|| conjuncts(task, &mut evaluator), |earlier| earlier.conjuncts.clone());
    let mut grounder = Grounder::new(task.model);
    grounder.left_out = Some(Vec::new());
    grounder.circuit.samples = Some(columns_of(&layout, samples));
    if !task.symmetry.is_trivial() {
        grounder.watch_order();
    }
    let current = layout.symbolic(&mut grounder.circuit);
    let mut compiler = Compiler { task, view: &view, layout: &layout, grounder, current, left_out: Vec::new() };
    compiler.grounder.circuit.interrupt = Some(interrupt.clone());
    let (expansion, mut moves, writes) = compiler.expansion()?;
    let (constraints, steps) = (compiler.constraints()?, compiler.steps()?);
    let invariants = compiler.invariants(&mut conjuncts, &*interrupt);
    let (images, keys, counters) = keys(task, &view, &layout);
    for step in &mut moves {
        let is_written =
            |counter: &Counter| writes[step.writes.clone()].iter().any(|w| counter.atoms.contains(&(w.atom as usize)));
        step.counters = counters.iter().positions(is_written).collect();
    }
    let atoms = layout.atom_count();
    let mut judged_words = vec![false; (atoms + 1).div_ceil(64)];
    let of_successor = steps.iter().flat_map(Program::inputs_read).filter_map(|input| input.checked_sub(atoms));
    constraints
        .iter()
        .flat_map(Program::inputs_read)
        .chain(of_successor)
        .for_each(|atom| judged_words[atom / 64] = true);
    Ok(Compiled {
        words: judged_words.len(),
        judged_words,
        counters,
        left_out: compiler.left_out,
        shapes: shapes.to_vec(),
        layout,
        images,
        keys,
        expansion,
        moves,
        writes,
        conjuncts,
        invariants,
        constraints,
        steps,
        misfits: RwLock::default(),
        escapes: Escapes::default(),
    })
}

fn columns_of(layout: &Layout, samples: &[&Step]) -> Samples {
    let words = layout.words();
    let batch = |steps: &[&Step]| {
        let (mut used, mut inputs) = (Lanes::ALL, Vec::new());
        for side in 0..2 {
            let (mut rows, mut fitting, mut columns) = (vec![0; steps.len() * words], Lanes::NONE, Vec::new());
            let encoded = steps.iter().zip(rows.chunks_mut(words)).map(|(step, row)| layout.encode(&step[side], row));
            encoded.positions(|fits| fits).for_each(|lane| fitting.set(lane));
            transpose(&rows, words, &mut columns);
            inputs.extend(&columns[..layout.atom_count()]);
            used = used & fitting;
        }
        (used, inputs)
    };
    Samples::new(samples.chunks(LANES).map(batch).collect())
}

fn keys(task: &Task, view: &View, layout: &Layout) -> (usize, Vec<Fingerprint>, Vec<Counter>) {
    let permutations = task.symmetry.permutations().unwrap_or_default();
    let (images, atoms) = (permutations.len(), layout.atom_count());
    let (mut keys, mut counters) = (vec![0; (atoms + 1) * images], BTreeMap::new());
    for (image, permutation) in permutations.iter().enumerate() {
        for (position, &column) in view.identity.iter().enumerate() {
            layout.each_fact(column, &mut |path, fact, holds_by| {
                let place =
                    path.iter().fold(Place::variable(position), |place, &key| place.child(permutation.image(key)));
                let key = match fact {
                    Fact::Scalar(value) => place.scalar(permutation.image(value)),
                    Fact::Member(value) => place.member(permutation.image(value)),
                    Fact::IntegerFrom(least) => {
                        let (first, values) = (holds_by[0].unwrap_or_default(), 1 << holds_by.len());
                        let blank = || Counter { atoms: first..first + holds_by.len(), keys: vec![0; values * images] };
                        let of_image =
                            counters.entry(first).or_insert_with(blank).keys.iter_mut().skip(image).step_by(images);
                        return of_image
                            .zip(least..)
                            .for_each(|(key, number)| *key ^= place.scalar(Value::int(number)));
                    }
                    Fact::Set => place.set(),
                    Fact::Function => place.function(),
                };
                holds_by.iter().for_each(|atom| keys[atom.unwrap_or(atoms) * images + image] ^= key);
            });
        }
    }
    (images, keys, counters.into_values().collect())
}

impl Compiler<'_> {
    fn circuit(&mut self) -> &mut Circuit {
        &mut self.grounder.circuit
    }

    /// Grounds one named part, and notes what it left out.
    fn part<T>(&mut self, name: &str, ground: impl FnOnce(&mut Grounder, &[Sym]) -> Result<T>) -> Result<T> {
        let result = ground(&mut self.grounder, &self.current.values);
        let reason = self.grounder.left_out.as_mut().and_then(|reasons| reasons.drain(..).next());
        if self.left_out.iter().all(|known| known.0 != name) {
            self.left_out.extend(reason.map(|reason| (name.to_string(), reason)));
        }
        result.map_err(|error| error.note(format!("in {name}")))
    }

    fn predicate(&mut self, predicate: &Predicate, next: &[Sym], suspect: &mut Lit) -> Result<Lit> {
        let locals = Grounder::locals_of(&predicate.env);
        let grounded = self.part("a temporal formula", |g, state| g.holds(predicate.expr, &locals, state, next))?;
        *suspect = self.circuit().gates.or(*suspect, grounded.fails);
        Ok(grounded.value)
    }

    /// The conjunction of formulas. It fails wherever one does.
    fn all(&mut self, formulas: &[Formula], next: &[Sym]) -> Result<Grounded<Lit>> {
        let mut all = Grounded { value: Lit::TRUE, fails: Lit::FALSE };
        for formula in formulas {
            let grounded =
                self.part(&formula.name, |grounder, state| grounder.holds(formula.expr, &[], state, next))?;
            let gates = &mut self.circuit().gates;
            all.fails = gates.or_and(all.fails, all.value, grounded.fails);
            all.value = gates.and(all.value, grounded.value);
        }
        Ok(all)
    }

    fn expansion(&mut self) -> Result<(Program, Vec<Move>, Vec<Write>)> {
        let task = self.task;
        let (mut escapes, mut outputs) = (Lit::FALSE, vec![Lit::FALSE]);
        if let Some(plan) = &task.liveness {
            for predicate in &plan.state_predicates {
                outputs.push(self.predicate(predicate, &[], &mut escapes)?);
            }
            let same = self.current.values.clone();
            for (index, predicate) in plan.step_predicates.iter().enumerate() {
                let is_fair = plan.fair_pairs.iter().any(|pair| pair.1 == index);
                outputs.push(if is_fair { Lit::FALSE } else { self.predicate(predicate, &same, &mut escapes)? });
            }
        }
        let (mut moves, mut writes, mut enabled) = (Vec::new(), Vec::new(), Lit::FALSE);
        for (action, index) in task.actions.iter().zip(0..) {
            let locals = Grounder::locals_of(&action.env);
            let grounded = self.part(&action.name, |grounder, state| grounder.action(action.body, &locals, state))?;
            escapes = self.circuit().gates.or(escapes, grounded.fails);
            for branch in grounded.branches {
                let guard = branch.guard;
                let (atoms, fits) = self.atoms_after(branch)?;
                let gates = &mut self.grounder.circuit.gates;
                (escapes, enabled) = (gates.or_and(escapes, guard, !fits), gates.or(enabled, guard));
                if fits == Lit::FALSE {
                    continue;
                }
                let start = writes.len();
                for atom in atoms.iter().zip(&self.current.atoms).positions(|(new, old)| new != old) {
                    writes.push(Write { atom: atom as u32, output: outputs.len() as u32 });
                    outputs.push(atoms[atom]);
                }
                moves.push(Move {
                    action: index,
                    guard: outputs.len(),
                    writes: start..writes.len(),
                    counters: Vec::new(),
                });
                outputs.push(guard);
            }
        }
        let gates = &mut self.grounder.circuit.gates;
        outputs[ESCAPES] = gates.or_and(escapes, Lit::constant(task.model.check_deadlock), !enabled);
        Ok((Program::new(gates, &outputs), moves, writes))
    }

    /// The row that a branch leads to, and where that is right.
    fn atoms_after(&mut self, mut branch: Branch) -> Result<(Vec<Lit>, Lit)> {
        let mut is_defined = Lit::TRUE;
        for &(part, _) in &self.view.derived {
            let grounded = self.part("the view", |grounder, _| grounder.value(part, &[], &branch.next, &[]))?;
            branch.next.push(grounded.value);
            is_defined = self.circuit().gates.and(is_defined, !grounded.fails);
        }
        let (atoms, fits) = self.layout.atoms_after(&mut self.grounder.circuit, &self.current, &branch.next)?;
        Ok((atoms, self.circuit().gates.and(fits, is_defined)))
    }

    fn constraints(&mut self) -> Result<Option<Program>> {
        let constraints = &self.task.model.constraints;
        let within = self.all(constraints, &[])?;
        Ok((!constraints.is_empty()).then(|| Program::new(&self.circuit().gates, &[within.value, within.fails])))
    }

    fn steps(&mut self) -> Result<Option<Program>> {
        let (model, liveness) = (self.task.model, &self.task.liveness);
        if model.action_constraints.is_empty() && model.action_properties.is_empty() && liveness.is_none() {
            return Ok(None);
        }
        let next = self.layout.symbolic(&mut self.grounder.circuit).values;
        let (within, passes) =
            (self.all(&model.action_constraints, &next)?, self.all(&model.action_properties, &next)?);
        let mut suspect = self.circuit().gates.any([within.fails, passes.fails, !passes.value]);
        let mut outputs = vec![within.value, Lit::FALSE];
        for predicate in liveness.iter().flat_map(|plan| &plan.step_predicates) {
            outputs.push(self.predicate(predicate, &next, &mut suspect)?);
        }
        outputs[SUSPECT] = suspect;
        Ok(Some(Program::new(&self.circuit().gates, &outputs)))
    }

    fn invariants(&mut self, conjuncts: &mut [Conjunct], interrupt: &dyn Fn() -> bool) -> Program {
        self.grounder.left_out = None;
        let mut outputs = vec![Lit::TRUE; conjuncts.len()];
        for is_frugal in [false, true] {
            self.circuit().is_frugal = is_frugal;
            for (conjunct, doubt) in conjuncts.iter_mut().zip(&mut outputs) {
                if conjunct.left_out.is_some() || conjunct.is_frugal != is_frugal {
                    continue;
                }
                self.circuit().set_budget(MAX_CONJUNCT_WORK);
                match self.grounder.holds(conjunct.expr, &[], &self.current.values, &[]) {
                    Ok(holds) => *doubt = self.circuit().gates.or(holds.fails, !holds.value),
                    // Out of time: it is tried again with the next circuit.
                    Err(_) if interrupt() => {}
                    Err(reason) if is_frugal => conjunct.left_out = Some(reason),
                    Err(_) => conjunct.is_frugal = true,
                }
            }
            self.grounder.forget();
        }
        Program::new(&self.circuit().gates, &outputs)
    }
}

impl Compiled {
    /// The numbers of atoms, moves and gates.
    pub fn size(&self) -> [usize; 3] {
        let programs = [&self.expansion, &self.invariants].into_iter().chain(&self.constraints).chain(&self.steps);
        [self.layout.atom_count(), self.moves.len(), programs.map(Program::gate_count).sum()]
    }
}
