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
use super::search::Round;
use super::slice::{Locality, reads, slice};
use super::standings::Found;
use super::vocabulary::Clause;
use super::walk::Fault;
use super::{Event, Names, State};
use crate::diagnostic::{Result, Sources};
use crate::explore::Stop;
use crate::induct::{Cti, LemmaId, Step};

const CTIS_PER_ROUND: usize = 32;
/// With fewer CTIs left than this, fresh ones say more about which lemma is best.
const ENOUGH_CTIS: u32 = 10;
/// Reachable states at first, and at most. In between, their number grows with the square of the rounds.
pub const FIRST_STATES: usize = 4000;
const MAX_STATES: usize = 256_000;
const STATES_PER_SQUARE: usize = 120;
/// What it costs a candidate that one action does not preserve it. Each further action costs half as much.
const DEBT: f32 = 0.8;

/// The rounds between two checks of whether some of the lemmas already suffice.
const REVIEW: usize = 8;
/// The fruitless searches after which a language is widened. The widest is given ten times as many.
const MAX_FAILURES: usize = 3;
/// The rounds before the first restart. Each stint is a third longer than the last.
const FIRST_STINT: usize = 30;
/// What each variable beyond a few adds to that.
const ROUNDS_PER_VARIABLE: usize = 4;
const FEW_VARIABLES: usize = 16;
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
    pub ladder: Ladder,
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
        // Lemmas may have to link all the variables before any of them is proved.
        let variables = self.instances[0].model.ir.variables.len();
        let stint = FIRST_STINT + ROUNDS_PER_VARIABLE * variables.saturating_sub(FEW_VARIABLES);
        let (mut stint, mut restarts, last) = (stint, 0, self.rounds + rounds);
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
        if self.ladder.climbed == 0 && !self.widen() || !self.lemmas[goal.0].active {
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
        let spoken_of = self.needed().into_iter().skip(1).chain([goal]);
        let cone = spoken_of.fold(0, |all, lemma| all | reads(&model.ir, checker.lemma(lemma).expr));
        self.lemmas[goal.0].rounds += 1;
        let mut round =
            Round::new(instance, Locality { slice, cone }, ctis.iter().map(|cti| cti.before.clone()).collect());
        loop {
            let (rivals, is_complete) = self.ladder.exclude(&mut self.evidence, &mut round, &self.stop)?;
            let is_hopeless = round.is_hopeless(&rivals);
            if is_hopeless && self.doubt(instance, goal)? {
                break;
            } else if is_hopeless && !is_complete && !self.is_goal(goal) {
                // Not finding a lemma is no proof that there is none, so nothing is conceded yet.
                self.failures += 1;
                self.penalise(goal, 1.0);
                self.retract(goal, "no candidate was found that supports it");
                break;
            } else if rivals.is_empty() {
                return Ok(Some(&ctis[round.left.trailing_zeros() as usize]));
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

    /// Adopts the best of some candidates, counting against each the actions that do not preserve it yet.
    fn choose(&mut self, instance: usize, rivals: Vec<Found>, ctis: &[Cti]) -> Result<Option<(LemmaId, Found)>> {
        let (mut best, count): (Option<(f32, LemmaId, Found, Support)>, _) = (None, rivals.len());

        for found in rivals {
            let to_beat = best.as_ref().map_or(f32::NEG_INFINITY, |best| best.0);
            if found.merit <= to_beat {
                break;
            }
            if !self.evidence.confirms(&found.clause) {
                continue;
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

    /// Moves on to the next language, if there is one.
    pub fn widen(&mut self) -> bool {
        let Some(language) = self.ladder.climb(&mut self.evidence) else { return false };
        let predicates =
            language.families.iter().flat_map(|family| &family.offers).unique_by(|offer| offer.shape).count();
        (self.observe)(Event::Language { mined: language.mined, predicates, literals: language.max_literals });
        self.failures = 0;
        self.evidence.penalties.ease();
        true
    }
}
