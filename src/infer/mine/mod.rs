//! Mines a language from the spec itself, for when there is no grammar or it has run out.
//!
//! `survey` finds the sorts, `terms` and `atoms` the plain predicates over them. Here they are put under quantifiers:
//! "for some node", "for all members of some quorum". Each predicate has a weight, and a [`Reach`] admits the light ones.

mod atoms;
mod fragments;
mod places;
mod source;
mod survey;
mod terms;
mod types;

use itertools::Itertools;

pub use survey::Survey;

use super::vocabulary::{
    Body, Family, Literal, Offer, Relation, ShapeId, Sort, SortId, Variable, Vocabulary, fill, hole, placements,
    selections,
};
use atoms::{Atom, Atoms};
use survey::{Range, Role};

/// The most variables in one predicate.
const MAX_ARITY: usize = 4;
/// The lightest predicates over some variables that are paired under one quantifier.
const MAX_PAIRED: usize = 40;
const MAX_PROJECTED: f32 = 0.65;
const CROWDING: f32 = 0.2;
/// What a unit of weight adds to the cost of a literal.
const COST_OF_WEIGHT: f32 = 1.5;
const QUANTIFIER: f32 = 0.35;
/// Lemmas that promise some unspecified witness are often true by accident.
const WITNESS: f32 = 0.5;

/// How much a mined language holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reach {
    /// The most that a predicate may cost beyond the plainest.
    pub weight: f32,
    /// Are predicates also put under quantifiers of ours?
    pub quantifies: bool,
    /// About how many quantifiers over two predicates there are.
    pub paired: usize,
    /// The lightest plain predicates over each choice of variables that are kept.
    pub per_scope: usize,
    /// The predicates that are kept in all.
    pub most: usize,
}

struct Miner<'a> {
    survey: &'a Survey,
    vocabulary: &'a mut Vocabulary,
    reach: Reach,
    atoms: Vec<Atom>,
}

pub fn family(survey: &Survey, vocabulary: &mut Vocabulary, reach: Reach, max_variables: usize) -> Family {
    let copies = |range: &Range| vec![range.sort; if range.role == Role::Domain { max_variables.min(5) } else { 2 }];
    let variables = survey.ranges.iter().flat_map(copies).collect_vec();
    let mut scopes = selections(&variables, MAX_ARITY, vocabulary);
    // A predicate about two messages is about nothing else.
    scopes.retain(|scope| scope.len() <= 2 || scope.iter().filter(|&&sort| vocabulary.sort(sort).bulky).count() <= 1);
    let mut miner = Miner { survey, vocabulary, reach, atoms: Vec::new() };
    for scope in &scopes {
        let ranges = scope.iter().filter_map(|&sort| survey.range(sort)).collect_vec();
        let atoms = Atoms::over(survey, miner.vocabulary, &ranges, reach.weight).into_iter();
        let lightest = atoms.sorted_by(|a, b| a.weight.total_cmp(&b.weight)).unique_by(|atom| atom.literal.shape);
        miner.atoms.extend(lightest.take(reach.per_scope));
    }
    miner.tidy();
    if reach.quantifies {
        miner.project();
        miner.tidy();
        // Each pair comes in four signs, and under several quantifiers.
        let paired = (reach.paired / (8 * scopes.len())).max(8);
        let quantified = scopes.iter().flat_map(|scope| miner.quantify(scope, paired)).collect_vec();
        miner.atoms.extend(quantified);
        miner.tidy();
    }
    // With many message sets, most predicates relate two of them, and few of those matter.
    let messages = |atom: &Atom| miner.messages_in(atom.literal.shape);
    let crowding = |atom: &Atom| atom.weight + CROWDING * messages(atom).saturating_sub(1) as f32;
    let kept = miner.atoms.iter().map(|atom| (crowding(atom), atom)).sorted_by(|a, b| a.0.total_cmp(&b.0));
    let kept = kept.take(reach.most).map(|(_, atom)| atom);
    let offer = |atom: &Atom| {
        let [own, negated] = atom.surcharge;
        let surcharge = if atom.literal.positive { [own, negated] } else { [negated, own] };
        Offer { shape: atom.literal.shape, cost: 1.0 + COST_OF_WEIGHT * atom.weight, surcharge }
    };
    Family { variables, offers: kept.map(offer).collect() }
}

impl Miner<'_> {
    fn tidy(&mut self) {
        self.atoms.sort_by(|a, b| a.weight.total_cmp(&b.weight));
        self.atoms = std::mem::take(&mut self.atoms).into_iter().unique_by(|atom| atom.literal.shape).collect();
    }

    /// The message variables of a predicate, free or bound.
    fn messages_in(&self, shape: ShapeId) -> usize {
        let is_message = |sort: &&SortId| self.vocabulary.sort(**sort).bulky;
        let shape = self.vocabulary.shape(shape);
        let free = shape.holes.iter().filter(is_message).count();
        let Body::Any(over, parts) = &shape.body else { return free };
        parts
            .iter()
            .map(|part| self.messages_in(part.shape))
            .fold(free + over.iter().filter(is_message).count(), usize::max)
    }

    fn is_plain(&self, sort: SortId) -> bool {
        self.survey.range(sort).is_some_and(|range| range.role != Role::Element)
    }

    fn reads_state(&self, literal: &Literal) -> bool {
        let text = self.vocabulary.shape(literal.shape).text();
        text.is_none_or(|text| text.contains(char::is_alphabetic))
    }

    fn is_comparison(&self, literal: &Literal) -> bool {
        self.vocabulary.shape(literal.shape).text().is_some_and(|text| text.contains(" < "))
    }

    /// Does it say who `variable` is? To single out a member of a quorum is a way to count to two.
    fn identifies(&self, literal: &Literal, variable: Variable) -> bool {
        let Some((Relation::Equal, sides)) = self.vocabulary.as_relation(literal.shape) else { return false };
        let is_bare = |side: &&Literal| self.vocabulary.shape(side.shape).text() == Some(hole(0).to_string());
        sides.iter().filter(is_bare).any(|side| literal.args[side.args[0] as usize] == variable)
    }

    /// Each predicate for some values of some of its variables, and for all values of one.
    fn project(&mut self) {
        let mut projected = Vec::new();
        for atom in self.atoms.iter().filter(|atom| !atom.defines) {
            let sorts = self.vocabulary.shape(atom.literal.shape).holes.clone();
            let whole = Literal { args: (0..sorts.len() as Variable).collect(), ..atom.literal.clone() };
            let hideable =
                whole.args.iter().copied().filter(|&variable| self.is_plain(sorts[variable as usize])).collect_vec();
            for hidden in hideable.into_iter().powerset().skip(1) {
                let weight = atom.weight + QUANTIFIER + 0.05 * hidden.len() as f32;
                // Few predicates are worth a quantifier, and there are many.
                if weight <= self.reach.weight.min(MAX_PROJECTED) {
                    let some = hidden
                        .iter()
                        .fold(whole.clone(), |body, &variable| self.vocabulary.exists(&sorts, variable, &[body]));
                    projected.push(Atom { surcharge: [WITNESS, 0.0], ..Atom::new(some, weight) });
                    if let [variable] = hidden[..]
                        && self.survey.range(sorts[variable as usize]).is_some_and(|range| range.role == Role::Domain)
                    {
                        let all = self.vocabulary.forall(&sorts, variable, std::slice::from_ref(&whole));
                        projected.push(Atom { surcharge: [0.0, 2.0 * WITNESS], ..Atom::new(all, weight) });
                    }
                }
            }
        }
        self.atoms.extend(projected);
    }

    /// The quantified predicates that bind one variable of `scope` and mention all the others.
    fn quantify(&mut self, scope: &[SortId], paired: usize) -> Vec<Atom> {
        let placed = |atom: &Atom| {
            let all = placements(&self.vocabulary.shape(atom.literal.shape).holes, scope).into_iter();
            all.map(|args| (Literal { args, ..atom.literal.clone() }, atom.weight)).collect_vec()
        };
        let light = self
            .atoms
            .iter()
            .take_while(|atom| atom.weight + QUANTIFIER <= self.reach.weight)
            .flat_map(placed)
            .collect_vec();
        let mut found = Vec::new();
        let limit = self.reach.weight;
        let bindable = (0..scope.len()).filter(|&at| scope.get(at + 1) != Some(&scope[at]) && self.is_plain(scope[at]));
        for bound in bindable.collect_vec() {
            let about = light.iter().filter(|(literal, _)| literal.args.contains(&(bound as Variable))).collect_vec();
            let signed = |literal: &Literal| [literal.clone(), literal.negated()];
            let mut bodies = about
                .iter()
                .flat_map(|(literal, weight)| signed(literal).map(|one| (vec![one], *weight)))
                .collect_vec();
            let stateful = about.iter().filter(|(literal, _)| self.reads_state(literal)).take(MAX_PAIRED).collect_vec();
            let covers =
                |[a, b]: &[&&&(Literal, f32); 2]| a.0.args.iter().chain(&b.0.args).unique().count() == scope.len();
            let pairs = stateful.iter().array_combinations().filter(covers);
            for [a, b] in pairs.sorted_by(|[a, b], [c, d]| (a.1 + b.1).total_cmp(&(c.1 + d.1))).take(paired) {
                let both = signed(&a.0).into_iter().cartesian_product(signed(&b.0));
                bodies.extend(both.map(|(first, second)| (vec![first, second], a.1 + b.1 + 0.36)));
            }
            bodies.retain(|(body, _)| body.len() > 1 || self.reads_state(&body[0]));
            for (mut body, weight) in bodies.into_iter().filter(|(_, weight)| weight + QUANTIFIER <= limit) {
                body.sort_by_key(|literal| literal.positive);
                let weight = weight + QUANTIFIER;
                // "Some quorum has not voted" is a way to count that works on small instances only.
                let is_absence = body.iter().any(|literal| !literal.positive && !self.is_comparison(literal));
                let surcharge = [if is_absence { 3.0 * WITNESS } else { 0.0 }, 0.0];
                let is_anonymous = !body.iter().any(|literal| self.identifies(literal, bound as Variable));
                let lifted = if is_anonymous { self.lifted(scope, bound as Variable, &body) } else { Vec::new() };
                found.extend(lifted.into_iter().map(|literal| Atom { surcharge, ..Atom::new(literal, weight) }));
                if body.len() > 1 && !body[0].positive && scope.len() < MAX_ARITY && weight + 0.1 <= limit {
                    let all = self.vocabulary.forall(scope, bound as Variable, &body);
                    found.push(Atom { surcharge: [0.0, WITNESS], ..Atom::new(all, weight) });
                }
            }
        }
        found.retain(|atom| atom.literal.args.len() + 1 == scope.len());
        found
    }

    /// "Some quorum's members all satisfy this disjunction", for each quorum system. Its negation is "every quorum
    /// has a member that does not".
    fn lifted(&mut self, scope: &[SortId], member: Variable, body: &[Literal]) -> Vec<Literal> {
        let (quorum, mut lifted) = (scope.len() as Variable, Vec::new());
        let mentioned = body.iter().flat_map(|literal| &literal.args).unique().count();
        for (system, members) in
            self.survey.quorum_systems().filter(|(_, members)| members.sort == scope[member as usize])
        {
            let fitting = |hole: &fragments::Hole| {
                let fits = |at: &Variable| {
                    self.survey
                        .range(scope[*at as usize])
                        .is_some_and(|range| hole.accepts(&self.survey.types, &range.place))
                };
                (0..quorum).filter(|&at| at != member).filter(fits).collect_vec()
            };
            for args in system
                .holes
                .iter()
                .map(fitting)
                .multi_cartesian_product()
                .filter(|args| mentioned + args.len() >= scope.len())
            {
                let universe = format!("SUBSET ({})", self.vocabulary.sort(members.sort).set);
                let sort = Sort { letter: 'Q', ..Sort::new(if args.is_empty() { &system.text } else { &universe }) };
                let sorts = [scope, &[self.vocabulary.add_sort(sort)]].concat();
                let outside = self.vocabulary.within(&sorts, member, &hole(quorum).to_string()).negated();
                let all = self.vocabulary.forall(&sorts, member, &[&[outside], body].concat());
                let set = fill(&system.text, |index| hole(args[index as usize]));
                let guard = (!args.is_empty()).then(|| self.vocabulary.within(&sorts, quorum, &set));
                lifted.push(self.vocabulary.exists(&sorts, quorum, &guard.into_iter().chain([all]).collect_vec()));
            }
        }
        lifted
    }
}
