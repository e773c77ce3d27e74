//! The main loop: take a node of the proof graph that is not proved, and add the lemmas that exclude its CTIs.
//!
//! Only lemmas that the safety properties rest on are ever proved. When no candidate excludes a CTI, every inductive
//! invariant of the language holds in it, and so in its successors. These are conceded, and the lemmas that they break
//! are retracted, as in Houdini. If they break safety itself, the language is too small.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;

use super::evidence::Evidence;
use super::instance::{Instance, Node, Support};
use super::ladder::Ladder;
use super::mine::Survey;
use super::phrase::Phraser;
use super::search::{Found, Round, Searcher};
use super::slice::slice;
use super::vocabulary::Clause;
use super::walk::Fault;
use super::{Event, Names, Size, State};
use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::explore::Stop;
use crate::induct::{Cti, LemmaId, Step};
use crate::model::Formula;
use crate::model::ir::Level;
use tla_grammar::Span;

const CTIS_PER_ROUND: usize = 32;
/// With fewer CTIs left than this, fresh ones say more about which lemma is best.
const ENOUGH_CTIS: u32 = 10;
/// States explored from a CTI that cannot be excluded.
const CONCESSION: usize = 200;
/// Reachable states at first, and at most. In between, their number grows with the square of the rounds.
pub const FIRST_STATES: usize = 4000;
const MAX_STATES: usize = 256_000;
const STATES_PER_SQUARE: usize = 120;
/// What it costs a candidate that one action does not preserve it. Each further action costs half as much.
const DEBT: f32 = 0.8;

/// Low, so that pruning keeps the user's wording where it can.
const HINT_COST: f32 = 1.0;

/// The rounds between two checks of whether some of the lemmas already suffice.
const REVIEW: usize = 8;
/// The fruitless searches after which a language is widened. The widest is given ten times as many.
const MAX_FAILURES: usize = 3;
/// The rounds before the first restart. Each stint is a third longer than the last.
const FIRST_STINT: usize = 30;
const RESTARTS_PER_LANGUAGE: usize = 3;

pub struct Lemma {
    pub text: String,
    /// The goals and the user's hints have none.
    pub clause: Option<Clause>,
    pub cost: f32,
    pub active: bool,
    /// The rounds spent on supporting it since it was last adopted.
    pub rounds: usize,
}

/// How an attempt to prove everything ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempt {
    Proved,
    /// There is a CTI that no language excludes.
    Stuck,
    /// The solver ran out of its budget.
    Undecided,
}

pub struct Inference<'a> {
    /// The given one is first.
    pub instances: Vec<Instance>,
    /// Those on which proofs are wanted for now.
    pub scope: Vec<usize>,
    /// Indexed by [`LemmaId`], which is the same in every instance. The goals come first.
    pub lemmas: Vec<Lemma>,
    pub goals: usize,
    pub evidence: Evidence,
    pub survey: Survey,
    pub ladder: Ladder,
    pub searcher: Option<Searcher>,
    pub rounds: usize,
    /// The searches in this language that ran out of steps.
    pub failures: usize,
    pub names: &'a Names,
    pub sources: &'a mut Sources,
    pub random: Xoshiro256PlusPlus,
    pub stop: Stop,
    pub observe: &'a mut dyn FnMut(Event),
    pub explored: usize,
}

impl Inference<'_> {
    pub fn active(&self) -> Vec<LemmaId> {
        self.lemmas.iter().positions(|lemma| lemma.active).map(LemmaId).collect()
    }

    /// The active lemmas, in the order in which a proof should rely on them.
    pub fn assumed(&self) -> Vec<LemmaId> {
        self.active().into_iter().sorted_by(|a, b| self.lemmas[a.0].cost.total_cmp(&self.lemmas[b.0].cost)).collect()
    }

    pub fn is_goal(&self, lemma: LemmaId) -> bool {
        lemma.0 < self.goals
    }

    /// The goals, and the lemmas that their proofs rest on so far, the nearest first.
    pub fn needed(&self) -> Vec<LemmaId> {
        let mut needed = (0..self.goals).map(LemmaId).collect_vec();
        let mut is_needed = (0..self.lemmas.len()).map(|index| index < self.goals).collect_vec();
        let mut done = 0;
        while let Some(&lemma) = needed.get(done) {
            let nodes = self
                .scope
                .iter()
                .flat_map(|&index| self.instances[index].support.range((lemma, 0)..(lemma, usize::MAX)));
            needed.extend(
                nodes.flat_map(|node| node.1).filter(|other| !std::mem::replace(&mut is_needed[other.0], true)),
            );
            done += 1;
        }
        needed
    }

    /// A node of `lemmas` that is not proved, on the first instance that has one.
    pub fn open_node(&self, lemmas: &[LemmaId]) -> Option<(usize, Node)> {
        self.scope.iter().find_map(|&index| {
            let instance = &self.instances[index];
            let mut nodes = lemmas.iter().copied().cartesian_product(0..instance.checker.families().len());
            Some((index, nodes.find(|node| !instance.support.contains_key(node))?))
        })
    }

    /// Tries to prove a node from the active lemmas, starting from its proof on another instance. A proof is recorded.
    pub fn ask(&mut self, index: usize, node: Node, near: &[State]) -> Result<Step> {
        self.stop.check()?;
        let (assumed, known) =
            (self.assumed(), self.instances.iter().find_map(|other| other.support.get(&node).cloned()));
        let instance = &mut self.instances[index];
        if let Some(support) = known {
            instance.checker.suggest(node.0, node.1, &support);
        }
        let step = instance.checker.consecution(&assumed, node.0, node.1, near)?;
        if let Step::Holds(support) = &step {
            instance.support.insert(node, support.clone());
        }
        Ok(step)
    }

    /// Proves the goals on the instances in scope, in languages up to the `highest`, within about `rounds`.
    pub fn strengthen(&mut self, highest: usize, rounds: usize) -> Result<Attempt, Fault> {
        let (mut stint, mut restarts, last) = (FIRST_STINT, 0, self.rounds + rounds);
        let (mut restart, mut review) = (self.rounds + stint, self.rounds + REVIEW);
        // Lemmas that came from another instance are replaced, not propped up.
        if self.rounds > 0 && !self.restart()? {
            return Ok(Attempt::Undecided);
        }
        loop {
            self.stop.check()?;
            if self.rounds >= last {
                return Ok(Attempt::Stuck);
            }
            let has_widened = self.failures >= MAX_FAILURES && self.ladder.climbed < highest && self.widen();
            if !has_widened && self.failures >= 10 * MAX_FAILURES {
                return Ok(Attempt::Stuck);
            }
            if self.rounds >= restart {
                (stint, restarts) = (stint + stint / 3, restarts + 1);
                restart = self.rounds + stint;
                self.restart()?;
                if restarts % RESTARTS_PER_LANGUAGE == 0 && self.ladder.climbed < highest {
                    self.widen();
                }
            } else if self.rounds >= review {
                review = self.rounds + REVIEW;
                self.try_without(&[])?;
            }
            let needed = self.needed();
            let Some((index, node)) = self.open_node(&needed) else {
                let changes =
                    self.scope.last().filter(|&&index| index > 0).map(|&index| self.instances[index].changes.as_str());
                (self.observe)(Event::Proved { lemmas: needed.len() - self.goals, changes });
                return Ok(Attempt::Proved);
            };
            let near = self.instances[index].some_states(CTIS_PER_ROUND, &mut self.random);
            match self.ask(index, node, &near)? {
                Step::Holds(_) => {}
                Step::Unknown => return Ok(Attempt::Undecided),
                Step::Ctis(ctis) => {
                    if let Some(cti) = self.round(index, node, &ctis)?
                        && !self.concede(index, node.0, cti)?
                    {
                        if !(self.ladder.climbed < highest && self.widen()) {
                            return Ok(Attempt::Stuck);
                        }
                        self.restart()?;
                    }
                }
            }
        }
    }

    /// Adds lemmas until few of the CTIs are left. Returns one that no candidate excludes.
    fn round<'c>(&mut self, instance: usize, (goal, family): Node, ctis: &'c [Cti]) -> Result<Option<&'c Cti>, Fault> {
        self.rounds += 1;
        if self.rounds * self.rounds * STATES_PER_SQUARE > 2 * self.explored && self.explored < MAX_STATES {
            self.explore(2 * self.explored)?;
        }
        if self.searcher.is_none() && !self.widen() || !self.lemmas[goal.0].active {
            return Ok(ctis.first());
        }
        (self.observe)(Event::Round {
            number: self.rounds,
            ctis: ctis.len(),
            goal: &self.instances[instance].checker.lemma(goal).name,
            action: &self.instances[instance].checker.families()[family].name,
            size: self.instances[instance].size,
        });
        let Instance { model, checker, .. } = &self.instances[instance];
        let slice = slice(&model.ir, checker.lemma(goal).expr, checker.families()[family].instances[0].body);
        self.lemmas[goal.0].rounds += 1;
        let mut round = Round::new(instance, slice, ctis.iter().map(|cti| cti.before.clone()).collect());
        while let Some(searcher) = &mut self.searcher {
            let target = round.left.trailing_zeros() as usize;
            let rivals = searcher.exclude(&mut self.evidence, &mut round, &self.stop)?;
            if rivals.is_empty() && round.gave_up && !self.is_goal(goal) {
                // Not finding a lemma is no proof that there is none, so nothing is conceded yet.
                self.failures += 1;
                self.penalise(goal, 1.0);
                self.retract(goal, "no candidate was found that supports it");
                break;
            } else if rivals.is_empty() {
                return Ok(Some(&ctis[target]));
            }
            let Some((lemma, found)) = self.choose(instance, rivals, ctis)? else { continue };
            let name = &self.instances[0].checker.lemma(lemma).name;
            (self.observe)(Event::Added {
                name,
                text: &self.lemmas[lemma.0].text,
                excluded: found.excluded.count_ones() as usize,
            });
            round.left &= !found.excluded;
            if round.left.count_ones() < ENOUGH_CTIS {
                break;
            }
        }
        Ok(None)
    }

    pub fn phrase(&self, clause: &Clause) -> String {
        let is_partial = |shape| self.evidence.is_partial(shape);
        Phraser::new(&self.evidence.vocabulary, &|name| self.names.is_taken(name), &is_partial).clause(clause)
    }

    /// Adopts the best of some candidates, counting against each the actions that do not preserve it yet.
    fn choose(&mut self, instance: usize, rivals: Vec<Found>, ctis: &[Cti]) -> Result<Option<(LemmaId, Found)>> {
        let (mut best, count): (Option<(f32, LemmaId, Found, Support)>, _) = (None, rivals.len());

        for found in rivals {
            let to_beat = best.as_ref().map_or(f32::NEG_INFINITY, |best| best.0);
            if found.merit <= to_beat {
                break;
            }
            let text = self.phrase(&found.clause);
            let excluded = &ctis[found.excluded.trailing_zeros() as usize].before;
            let Some(lemma) = self.adopt(text, Some(found.clause.clone()), found.cost, Some((instance, excluded)))?
            else {
                continue;
            };
            let (assumed, checker) = (self.assumed(), &mut self.instances[instance].checker);
            let (mut merit, mut support, mut debt) = (found.merit, Support::new(), DEBT);
            for family in (0..checker.families().len()).filter(|_| count > 1) {
                match checker.consecution(&assumed, lemma, family, &[])? {
                    Step::Holds(others) => _ = support.insert((lemma, family), others),
                    _ => (merit, debt) = (merit - debt, debt / 2.0),
                }
                if merit <= to_beat {
                    break;
                }
            }
            self.lemmas[lemma.0].active = false;
            if merit > to_beat {
                best = Some((merit, lemma, found, support));
            }
        }
        let Some((_, lemma, found, support)) = best else { return Ok(None) };
        self.lemmas[lemma.0].active = true;
        self.instances[instance].support.extend(support);
        Ok(Some((lemma, found)))
    }

    /// Makes a lemma active, unless its text fails in an initial state or admits the state that it should exclude.
    pub fn adopt(
        &mut self,
        text: String,
        clause: Option<Clause>,
        cost: f32,
        excluded: Option<(usize, &State)>,
    ) -> Result<Option<LemmaId>> {
        let known = self.lemmas.iter().position(|lemma| lemma.text == text);
        let id = LemmaId(known.unwrap_or(self.lemmas.len()));
        if known.is_none() {
            let name = format!("L{}", id.0 + 1 - self.goals);
            let lower = |instance: &mut Instance| {
                Ok(Formula { name: name.clone(), expr: instance.model.lower_text(&text, &[], self.sources)? })
            };
            let Ok(formulas) = self.instances.iter_mut().map(lower).collect::<Result<Vec<_>>>() else {
                self.ban(clause);
                return Ok(None);
            };
            self.instances
                .iter_mut()
                .zip(&formulas)
                .for_each(|(instance, formula)| _ = instance.checker.add(&instance.model, formula));
            self.lemmas.push(Lemma { text, clause: clause.clone(), cost, active: false, rounds: 0 });
        }
        let mut is_good = !excluded.is_some_and(|(instance, state)| self.instances[instance].checker.holds(id, state));
        for index in 0..self.instances.len() {
            if is_good && let Some(state) = self.instances[index].checker.initiation(id)? {
                self.evidence.add_reachable(index, vec![state]);
                is_good = false;
            }
        }
        if is_good {
            self.lemmas[id.0].active = true
        } else {
            self.ban(clause)
        }
        Ok(is_good.then_some(id))
    }

    /// A hint is a lemma like any other, if the reachable states admit it.
    pub fn take_hint(&mut self, text: String, span: Span) -> Result<()> {
        let mut model = self.instances[0].model.clone();
        let problem = match model.lower_text(&text, &[], self.sources) {
            Err(error) => error.message,
            Ok(expr) if model.ir.level(expr) > Level::State => "it is not about one state".to_owned(),
            Ok(_) => match self.adopt(text, None, HINT_COST, None)? {
                None => "an initial state breaks it".to_owned(),
                Some(lemma) => {
                    let admits = |instance: &mut Instance| {
                        instance.states.iter().all(|state| instance.checker.holds(lemma, state))
                    };
                    if self.is_goal(lemma) || self.instances.iter_mut().all(admits) {
                        return Ok(());
                    }
                    self.deactivate(lemma);
                    "a reachable state breaks it".to_owned()
                }
            },
        };
        let warning = Diagnostic::new(ErrorKind::Spec, format!("this lemma is not used: {problem}")).at(span);
        (self.observe)(Event::Warning(&warning));
        Ok(())
    }

    pub fn penalise(&mut self, lemma: LemmaId, cost: f32) {
        if let Some(clause) = self.lemmas[lemma.0].clause.clone() {
            *self.evidence.penalties.entry(clause).or_default() += cost;
        }
    }

    fn ban(&mut self, clause: Option<Clause>) {
        self.evidence.penalties.extend(clause.map(|clause| (clause, f32::INFINITY)));
    }

    /// Accepts the successors of a CTI as if they were reachable. Returns false if one of them breaks a goal.
    fn concede(&mut self, instance: usize, broken: LemmaId, cti: &Cti) -> Result<bool> {
        if !self.lemmas[broken.0].active {
            return Ok(true);
        }
        let (false, Ok(after)) = (self.is_goal(broken), &cti.after) else { return Ok(false) };
        let states = match self.instances[instance].walker.around(vec![after.clone()], CONCESSION) {
            Ok(region) => region.states().cloned().collect_vec(),
            Err(Fault::Error(error)) if error.kind == ErrorKind::Incomplete => return Err(error),
            Err(_) => return Ok(false),
        };
        self.evidence.concede(instance, states.clone());
        self.retract_refuted(instance, &states, "no candidate supports it");
        if self.lemmas[broken.0].active {
            self.ban(self.lemmas[broken.0].clause.clone());
            self.retract(broken, "it cannot always be evaluated");
        }
        Ok(true)
    }

    /// Explores the given instance and the largest up to `budget` states.
    pub fn explore(&mut self, budget: usize) -> Result<(), Fault> {
        self.explored = budget;
        for index in
            (0..self.instances.len().min(2)).filter(|&index| self.instances[index].size != Size::Smaller).collect_vec()
        {
            let states = match self.instances[index].explore(budget, &mut self.random) {
                // What goes wrong on the larger instance shows when its CTIs cannot be excluded.
                Err(Fault::Violation(..)) if index > 0 => continue,
                states => states?,
            };
            self.evidence.add_reachable(index, states.clone());
            self.retract_refuted(index, &states, "a reachable state breaks it");
        }
        Ok(())
    }

    /// `states` have just joined the evidence.
    fn retract_refuted(&mut self, instance: usize, states: &[State], why: &str) {
        for lemma in self.active().into_iter().skip(self.goals) {
            let is_refuted = match &self.lemmas[lemma.0].clause {
                Some(clause) => self.evidence.is_refuted_lately(clause),
                None => !states.iter().all(|state| self.instances[instance].checker.holds(lemma, state)),
            };
            if is_refuted {
                self.retract(lemma, why);
            }
        }
        self.evidence.settle();
    }

    pub fn retract(&mut self, lemma: LemmaId, why: &str) {
        (self.observe)(Event::Retracted { name: &self.instances[0].checker.lemma(lemma).name, why });
        self.deactivate(lemma);
    }

    pub fn deactivate(&mut self, lemma: LemmaId) {
        self.lemmas[lemma.0].active = false;
        for instance in &mut self.instances {
            instance.support.retain(|node, support| node.0 != lemma && !support.contains(&lemma));
        }
    }

    /// Moves on to the next language, if there is one.
    pub fn widen(&mut self) -> bool {
        let Some((language, steps)) = self.ladder.climb(&self.survey, &mut self.evidence.vocabulary) else {
            return false;
        };
        let predicates =
            language.families.iter().flat_map(|family| &family.offers).unique_by(|offer| offer.shape).count();
        (self.observe)(Event::Language { mined: language.mined, predicates, literals: language.max_literals });
        self.failures = 0;
        self.evidence.penalties.values_mut().for_each(|penalty| *penalty /= 4.0);
        self.evidence.take_back_concessions();
        self.evidence.learn(&language);
        self.searcher = Some(Searcher::new(language, steps, &self.evidence.vocabulary));
        true
    }
}
