//! One instance of the spec: its reachable states so far, its solver, and the part of the proof graph that holds on it.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};

use super::walk::{Fault, Region, Walker};
use super::{Goals, Size, State};
use crate::induct::instances::Instance as Resized;
use crate::induct::{Checker, LemmaId, Setup};
use crate::model::Model;
use itertools::Itertools;
use tla_grammar::config::Config;

/// A lemma under an action family.
pub type Node = (LemmaId, usize);

/// The nodes that are proved, each with the other lemmas that its proof assumes.
pub type Support = BTreeMap<Node, Vec<LemmaId>>;

pub struct Instance {
    pub size: Size,
    /// How it differs from the given instance.
    pub changes: String,
    pub config: Config,
    pub model: Model,
    pub checker: Checker,
    pub walker: Walker,
    region: Region,
    /// The most states that have been asked for.
    budget: usize,
    /// The states that have been handed out.
    pub states: Vec<State>,
    /// Those that the solver can represent.
    fitting: Vec<State>,
    pub support: Support,
    /// The lemmas that the solver has tried to break.
    unrolled: BTreeSet<LemmaId>,
}

impl Instance {
    /// Explores about `budget` states. The safety properties are the first lemmas.
    pub fn new(
        size: Size,
        resized: Resized,
        goals: &Goals,
        constrained: bool,
        budget: usize,
        setup: &Setup,
    ) -> Result<Instance, Fault> {
        let Resized { model, config, changes } = resized;
        let changes = changes.iter().map(|change| brief(change)).join(", ");
        let mut walker = Walker::new(&model, goals, constrained, setup.seed, &setup.stop)?;
        let region = walker.reachable(budget)?;
        let mut checker = Checker::new(&model, &goals.type_invariant, setup)?;
        checker.assume_constraint(constrained);
        goals.safety.iter().for_each(|formula| _ = checker.add(&model, formula));
        Ok(Instance {
            size,
            changes,
            config,
            model,
            checker,
            walker,
            region,
            budget,
            states: Vec::new(),
            fitting: Vec::new(),
            support: Support::new(),
            unrolled: BTreeSet::new(),
        })
    }

    pub fn is_exhausted(&self) -> bool {
        self.region.exhaustive
    }

    /// Explores up to `budget` states in all, and returns those that are new, shuffled.
    pub fn explore(&mut self, budget: usize, random: &mut Xoshiro256PlusPlus) -> Result<Vec<State>, Fault> {
        if budget > self.budget {
            self.budget = budget;
            self.walker.extend(&mut self.region, budget)?;
        }
        let mut new: Vec<State> = self.region.states().skip(self.states.len()).cloned().collect();
        self.states.extend_from_slice(&new);
        self.fitting.extend(new.iter().filter(|state| self.checker.fits(state)).cloned());
        new.shuffle(random);
        Ok(new)
    }

    /// A behaviour that ends where `lemma` is false, if the solver finds one. It is asked once for each lemma.
    pub fn behaviour_against(&mut self, lemma: LemmaId) -> crate::diagnostic::Result<Option<Vec<State>>> {
        if self.is_exhausted() || !self.unrolled.insert(lemma) {
            return Ok(None);
        }
        self.checker.behaviour_against(&self.model, lemma)
    }

    pub fn some_states(&self, count: usize, random: &mut Xoshiro256PlusPlus) -> Vec<State> {
        self.fitting.sample(random, count).cloned().collect()
    }
}

/// A constant's new value, cut short if it is long.
fn brief(change: &str) -> String {
    if change.len() > 60 { format!("{} ...", &change[..change.floor_char_boundary(40)]) } else { change.to_owned() }
}
