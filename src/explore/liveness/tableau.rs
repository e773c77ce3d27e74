//! The automaton that follows a behaviour and accepts it if it satisfies a formula.
//!
//! The limit conjuncts of the formula, which are all of the usual fairness, go straight into the acceptance condition.
//! Only the rest needs memory: a *phase* is the set of formulas that the remaining behaviour owes. A formula with no
//! such rest has one phase, so its product with the graph is the graph.
//!
//! Phases and moves are worked out when the search first needs them, for one concrete label at a time. So there are
//! no symbolic guards, and a combination of predicates that never occurs costs nothing.

use std::ops::Range;

use ahash::AHashMap;
use itertools::Itertools;

use super::acceptance::Acceptance;
use super::bits::Bits;
use super::formula::{Form, Formula, Formulas, Kind, TRUE};
use super::graph::{Graph, Label};
use crate::value::deeper;

/// The most phases that a tableau may have, and the most moves from one phase on one step.
pub const MAX_PHASES: usize = 1 << 16;
const MAX_MOVES: usize = 1 << 10;

#[derive(Clone, Debug)]
pub struct Move {
    pub phase: u32,
    pub marks: Bits,
    /// Is a cycle of this move alone accepted?
    pub accepted: bool,
}

/// What gives a step a mark.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark {
    /// An instant formula has this truth value on it.
    Is(Formula, bool),
    /// This `<>F` is not owed after it.
    Paid(Formula),
}

struct Phase {
    owed: Bits,
    /// For each class of labels, its part of `Tableau::moves`.
    moves: Vec<Option<Range<u32>>>,
}

pub struct Tableau<'a> {
    formulas: &'a Formulas,
    graph: &'a Graph,
    pub acceptance: Acceptance,
    /// If true, the formula is `<>F`, and phase 0 owes `F` from any reachable state instead of an initial one.
    pub starts_anywhere: bool,
    /// Set once a limit is passed. The tableau then lacks moves.
    pub too_large: bool,
    marks: Vec<Mark>,
    /// Labels that the formula cannot tell apart share a class.
    class_of_label: Vec<u32>,
    label_of_class: Vec<u32>,
    phases: Vec<Phase>,
    phase_numbers: AHashMap<Bits, u32>,
    pub moves: Vec<Move>,
}

impl<'a> Tableau<'a> {
    /// The tableau of the conjunction of `conjuncts`.
    pub fn new(formulas: &'a Formulas, graph: &'a Graph, conjuncts: &[Formula]) -> Tableau<'a> {
        let (limits, mut owed): (Vec<_>, Vec<_>) = conjuncts.iter().partition(|&&f| formulas.kind(f) == Kind::Limit);
        let mut starts_anywhere = owed.is_empty();
        if let [only] = owed[..]
            && let Form::Eventually(body) = formulas.form(only)
        {
            (starts_anywhere, owed) = (true, vec![*body]);
        }

        let mut marks = Vec::new();
        let mut conditions: Vec<_> = limits.iter().map(|&limit| acceptance(formulas, limit, &mut marks)).collect();
        let mut observed: Vec<Formula> = marks.iter().map(|&(Mark::Is(f, _) | Mark::Paid(f))| f).collect();
        let (mut unread, mut read) = (owed.clone(), Bits::default());
        while let Some(formula) = unread.pop() {
            if read.contains(formula) {
                continue;
            }
            read.insert(formula);
            match formulas.form(formula) {
                Form::And(parts) | Form::Or(parts) if formulas.kind(formula) != Kind::Instant => unread.extend(parts),
                Form::Always(body) => unread.push(*body),
                Form::Eventually(body) => {
                    conditions.push(Acceptance::Often(marks.len()));
                    marks.push(Mark::Paid(formula));
                    unread.push(*body);
                }
                _ => observed.push(formula),
            }
        }

        let (mut classes, mut label_of_class) = (AHashMap::new(), Vec::new());
        let class_of = |label: u32| {
            let view: Bits = observed.iter().positions(|&f| formulas.holds(f, graph.label(label))).collect();
            *classes.entry(view).or_insert_with(|| {
                label_of_class.push(label);
                label_of_class.len() as u32 - 1
            })
        };
        let class_of_label = (0..graph.label_count() as u32).map(class_of).collect();
        let mut tableau = Tableau {
            formulas,
            graph,
            acceptance: Acceptance::All(conditions),
            starts_anywhere,
            too_large: false,
            marks,
            class_of_label,
            label_of_class,
            phases: Vec::new(),
            phase_numbers: AHashMap::new(),
            moves: Vec::new(),
        };
        tableau.phase(owed.into_iter().filter(|&formula| formula != TRUE).collect());
        tableau
    }

    /// Is nothing owed from the start, so that only the acceptance condition counts?
    pub fn is_memoryless(&self) -> bool {
        self.starts_anywhere && self.phases[0].owed.is_empty()
    }

    pub fn phase_count(&self) -> usize {
        self.phases.len()
    }

    fn phase(&mut self, owed: Bits) -> u32 {
        *self.phase_numbers.entry(owed).or_insert_with_key(|owed| {
            self.phases.push(Phase { owed: owed.clone(), moves: vec![None; self.label_of_class.len()] });
            self.phases.len() as u32 - 1
        })
    }

    /// The indices in `moves` of the moves from `phase` on a step with this label.
    #[inline]
    pub fn moves_on(&mut self, phase: u32, label: u32) -> Range<u32> {
        let class = self.class_of_label[label as usize] as usize;
        match &self.phases[phase as usize].moves[class] {
            Some(known) => known.clone(),
            None => self.add_moves(phase as usize, class),
        }
    }

    #[cold]
    fn add_moves(&mut self, phase: usize, class: usize) -> Range<u32> {
        let label = self.graph.label(self.label_of_class[class]);
        let owed: Vec<Formula> = self.phases[phase].owed.iter().collect();
        let ways = self.ways_to_meet_all(&owed, label).filter(|_| self.phases.len() < MAX_PHASES);
        self.too_large |= ways.is_none();
        let start = self.moves.len() as u32;
        for owed in ways.unwrap_or_default() {
            let is_carried = |mark: &Mark| match *mark {
                Mark::Is(formula, truth) => self.formulas.holds(formula, label) == truth,
                Mark::Paid(formula) => !owed.contains(formula),
            };
            let marks = self.marks.iter().positions(is_carried).collect();
            let next = Move { phase: self.phase(owed), accepted: self.acceptance.accepts(&marks), marks };
            self.moves.push(next);
        }
        self.phases[phase].moves[class].insert(start..self.moves.len() as u32).clone()
    }

    /// The least sets of formulas that, owed after a step with this label, make `formula` hold before it.
    /// `None` if there are too many.
    fn ways_to_meet(&self, formula: Formula, label: Label) -> Option<Vec<Bits>> {
        let again = || Bits::from_iter([formula]);
        let temporal = self.formulas.kind(formula) != Kind::Instant;
        deeper(|| match self.formulas.form(formula) {
            Form::And(parts) if temporal => self.ways_to_meet_all(parts, label),
            Form::Or(parts) if temporal => {
                let each: Option<Vec<_>> = parts.iter().map(|&part| self.ways_to_meet(part, label)).collect();
                least(each?.into_iter().flatten())
            }
            Form::Always(body) => least(self.ways_to_meet(*body, label)?.iter().map(|way| way.union(&again()))),
            Form::Eventually(body) => least(self.ways_to_meet(*body, label)?.into_iter().chain([again()])),
            _ => Some(Vec::from_iter(self.formulas.holds(formula, label).then(Bits::default))),
        })
    }

    fn ways_to_meet_all(&self, parts: &[Formula], label: Label) -> Option<Vec<Bits>> {
        parts.iter().try_fold(vec![Bits::default()], |ways, &part| {
            let more = self.ways_to_meet(part, label)?;
            least(ways.iter().cartesian_product(&more).map(|(way, more)| way.union(more)))
        })
    }
}

/// Drops each set that includes another: owing less is never worse.
fn least(sets: impl Iterator<Item = Bits>) -> Option<Vec<Bits>> {
    let mut least: Vec<Bits> = Vec::new();
    for set in sets {
        if !least.iter().any(|other| other.is_subset(&set)) {
            least.retain(|other| !set.is_subset(other));
            least.push(set);
        }
        if least.len() > MAX_MOVES {
            return None;
        }
    }
    Some(least)
}

/// The condition that a limit formula puts on a cycle, over `marks`, which it extends.
fn acceptance(formulas: &Formulas, limit: Formula, marks: &mut Vec<Mark>) -> Acceptance {
    let mut number = |mark: Mark| {
        marks.iter().position(|&known| known == mark).unwrap_or_else(|| {
            marks.push(mark);
            marks.len() - 1
        })
    };
    match formulas.form(limit) {
        Form::Always(inner) | Form::Eventually(inner) => match *formulas.form(*inner) {
            Form::Eventually(instant) => Acceptance::Often(number(Mark::Is(instant, true))),
            Form::Always(instant) => Acceptance::Rarely(number(Mark::Is(instant, false))),
            _ => unreachable!("a limit formula has two temporal operators"),
        },
        junction @ (Form::And(parts) | Form::Or(parts)) => {
            let parts = deeper(|| parts.iter().map(|&part| acceptance(formulas, part, marks)).collect());
            if matches!(junction, Form::And(_)) { Acceptance::All(parts) } else { Acceptance::Any(parts) }
        }
        Form::Is(..) => unreachable!("an atom is not a limit formula"),
    }
}
