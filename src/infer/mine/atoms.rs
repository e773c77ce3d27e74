//! The predicates without a quantifier of ours, over some variables: relations between terms, and the spec's formulas.

use std::rc::Rc;

use itertools::Itertools;

use super::places::{Kind, Place};
use super::survey::{Constant, Range, Role, Survey};
use super::terms::{Guard, Term, Terms, choices, guards_of, mask_of};
use crate::infer::vocabulary::Relation::{self, Equal, In, Less, Subset};
use crate::infer::vocabulary::{Literal, SortId, Vocabulary};
use crate::value::Value;

/// The lightest searches of one set of messages that are kept, for each choice of variables.
const MAX_SEARCHES: usize = 80;
/// The shortest runs of options that are kept.
const MAX_RUNS: usize = 800;

pub struct Atom {
    pub literal: Literal,
    /// What it costs beyond the plainest predicate.
    pub weight: f32,
    /// It compares a variable with a term, so `\E` over that variable says little.
    pub defines: bool,
    /// What the literal itself, and its negation, cost on top.
    pub surcharge: [f32; 2],
}

impl Atom {
    pub fn new(literal: Literal, weight: f32) -> Atom {
        Atom { literal, weight, defines: false, surcharge: [0.0; 2] }
    }
}

pub struct Atoms<'a> {
    survey: &'a Survey,
    vocabulary: &'a mut Vocabulary,
    scope: &'a [&'a Range],
    sorts: Vec<SortId>,
    limit: f32,
    found: Vec<Atom>,
}

impl<'a> Atoms<'a> {
    /// Those that mention every variable of `scope` and weigh at most `limit`.
    pub fn over(survey: &'a Survey, vocabulary: &'a mut Vocabulary, scope: &'a [&'a Range], limit: f32) -> Vec<Atom> {
        let sorts = scope.iter().map(|range| range.sort).collect();
        let mut atoms = Atoms { survey, vocabulary, scope, sorts, limit, found: Vec::new() };
        let terms = Terms::new(survey, scope, limit);
        for (index, term) in terms.all.iter().enumerate() {
            atoms.tests(term);
            atoms.memberships(term, &terms.all);
            terms.all[..index].iter().for_each(|earlier| atoms.comparisons(term, earlier));
        }
        let formulas = survey
            .fragments
            .iter()
            .filter(|fragment| survey.types.class(fragment.of).is_some_and(|class| class.boolean));
        for formula in formulas.flat_map(|fragment| terms.filled(fragment)) {
            atoms.tests(&formula);
        }
        let messages = scope.iter().filter(|range| range.role == Role::Element).count();
        survey
            .ranges
            .iter()
            .filter(|range| range.role == Role::Element && messages <= 1)
            .for_each(|range| atoms.searches(range, &terms.all));
        atoms.found
    }

    fn guarded(&mut self, sorts: &[SortId], terms: &[&Term], literal: Literal) -> Literal {
        let guard = |guard: Guard| match guard {
            Guard::Holds(text) => self.vocabulary.atom(sorts, &text),
            Guard::Within(variable, set) => self.vocabulary.within(sorts, variable, &set),
        };
        let all = guards_of(terms).into_iter().map(guard).chain([literal]).collect_vec();
        self.vocabulary.all(sorts, &all)
    }

    fn is_wanted(&self, terms: &[&Term], weight: f32) -> bool {
        mask_of(terms) + 1 == 1 << self.scope.len() && weight <= self.limit && !terms.iter().all(|term| term.constant)
    }

    fn relate(&mut self, terms: &[&Term], weight: f32, left: &str, relation: Relation, right: &str) {
        self.add(terms, weight, |vocabulary, sorts| vocabulary.relation(sorts, left, relation, right));
    }

    fn add(&mut self, terms: &[&Term], weight: f32, make: impl FnOnce(&mut Vocabulary, &[SortId]) -> Literal) {
        let weight = weight + terms.iter().map(|term| term.weight).sum::<f32>();
        if self.is_wanted(terms, weight) {
            let literal = make(self.vocabulary, &self.sorts);
            let literal = self.guarded(&self.sorts.clone(), terms, literal);
            let defines =
                terms.iter().all(|term| term.place.is_scalar()) && terms.iter().any(|term| term.variable.is_some());
            self.found.push(Atom { defines, ..Atom::new(literal, weight) });
        }
    }

    /// The constants that a part of the state is worth comparing with.
    fn constants(&self, place: &Place) -> Vec<&'a Constant> {
        let (types, domain) = (&self.survey.types, self.survey.domain_of(place.of));
        // A range such as `0..3` is the same in every instance, so to name a member does not lean on its size.
        let is_written_out = |domain: &Range| !self.vocabulary.sort(domain.sort).set.contains(char::is_alphabetic);
        let may_name_members = place.kind == Kind::Number || domain.is_some_and(is_written_out);
        let fits = |constant: &&Constant| {
            let (is_own, is_seen) = (types.root(place.of) == constant.class, place.values.contains(&constant.value));
            let is_member = domain.is_some_and(|domain| domain.place.values.contains(&constant.value));
            match constant.value.as_int() {
                Ok(_) => is_own && (is_seen || place.values.is_empty()) && (may_name_members || !is_member),
                Err(_) => !is_member && (is_seen || is_own && domain.is_none()),
            }
        };
        self.survey.constants.iter().filter(fits).unique_by(|constant| constant.value).collect()
    }

    /// What can be said of one term.
    fn tests(&mut self, term: &Term) {
        let (text, place) = (&term.text, &term.place);
        if place.kind == Kind::Boolean {
            return self.add(&[term], 0.0, |vocabulary, sorts| vocabulary.atom(sorts, text));
        }
        if place.element.is_some() && term.variable.is_none() {
            self.relate(&[term], 0.05, text, Equal, "{}");
        }
        if place.mapping.as_ref().is_some_and(|mapping| mapping.sequence) {
            self.relate(&[term], 0.05, text, Equal, "<<>>");
        }
        let constants = self.constants(place);
        if term.text.contains(" + ") || term.text.contains(" - ") {
            return;
        }
        let is_tag = term.root.is_none() && place.values.len() == 1;
        let is_choice = place.kind == Kind::Name && self.survey.domain_of(place.of).is_none();
        for constant in
            &constants[..if is_choice && constants.len() == 2 { 1 } else { constants.len() } * usize::from(!is_tag)]
        {
            let is_least = place.values.iter().min().is_none_or(|least| *least == constant.value);
            let weight = match place.kind {
                _ if term.variable.is_some() => 0.4,
                Kind::Number if is_least => 0.1,
                Kind::Number => 0.5,
                _ => 0.0,
            };
            self.relate(&[term], weight, text, Equal, &constant.text);
            let beyond =
                |side| place.values.is_empty() || place.values.iter().any(|value| value.cmp(&constant.value) == side);
            if place.kind == Kind::Number && beyond(std::cmp::Ordering::Less) && beyond(std::cmp::Ordering::Greater) {
                self.relate(&[term], weight + 0.1, text, Less, &constant.text);
                self.add(&[term], weight + 0.1, |vocabulary, sorts| {
                    vocabulary.atom(sorts, &format!("{text} > {}", constant.text))
                });
            }
        }
        // A floor that the type does not state, such as that of an index.
        if let (Kind::Number, None, Some(least)) = (place.kind, term.variable, place.values.iter().min())
            && let Some(floor) = constants.iter().find(|constant| constant.value == *least)
            && least.as_int().is_ok_and(|least| least > 0)
            && self.survey.domain_of(place.of).is_none()
        {
            self.relate(&[term], 0.0, text, Less, &floor.text);
        }
        // Pairs of a few options, and runs of many, in the order in which the spec names them.
        let groups = match constants.len() {
            _ if !is_choice || is_tag => Vec::new(),
            ..4 => Vec::new(),
            4..6 => constants.iter().copied().combinations(2).collect(),
            count => {
                (2..count - 1).flat_map(|size| constants.windows(size)).take(MAX_RUNS).map(<[_]>::to_vec).collect()
            }
        };
        for group in groups {
            let set = format!("{{{}}}", group.iter().map(|constant| &constant.text).join(", "));
            self.relate(&[term], 0.3, text, In, &set);
        }
    }

    fn comparisons(&mut self, a: &Term, b: &Term) {
        let wanted = self.is_wanted(&[a, b], a.weight + b.weight) && a.text != b.text;
        if !wanted
            || a.place.kind != b.place.kind && !(a.place.is_scalar() && b.place.is_scalar())
            || !self.survey.types.same(a.place.of, b.place.of)
        {
            return;
        }
        let is_fixed = |term: &Term| term.place.values.len() == 1 && !term.constant;
        let holds_records = |term: &Term| {
            term.place.element.as_ref().is_some_and(|element| !element.fields.is_empty() && !element.is_tuple())
        };
        if holds_records(a) {
            return;
        }
        let is_choice =
            a.place.is_scalar() && a.place.kind != Kind::Number && self.survey.domain_of(a.place.of).is_none();
        if is_fixed(a)
            || is_fixed(b)
            || a.place.kind == Kind::Boolean
            || a.place.mapping.as_ref().is_some_and(|mapping| !mapping.sequence)
        {
            return;
        }
        let weight = if a.variable.is_some() && b.variable.is_some() {
            0.0
        } else if is_choice {
            0.4
        } else if a.place.is_scalar() {
            0.05
        } else {
            0.2
        };
        let (left, right) = if a.variable.is_some() { (b, a) } else { (a, b) };
        self.relate(&[a, b], weight, &left.text, Equal, &right.text);
        for (low, high) in [(a, b), (b, a)] {
            if (a.place.kind, b.place.kind) == (Kind::Number, Kind::Number) {
                self.relate(&[a, b], 0.05, &low.text, Less, &high.text);
            } else if a.place.element.is_some() {
                self.relate(&[a, b], 0.3, &low.text, Subset, &high.text);
            }
        }
    }

    fn memberships(&mut self, set: &Term, all: &[Term]) {
        let Some(element) = &set.place.element else { return };
        let types = &self.survey.types;
        let fitting = |part: &Rc<Place>| {
            all.iter()
                .filter(|term| types.same(term.place.of, part.of) && term.place.kind != Kind::Boolean)
                .collect_vec()
        };
        for member in fitting(element) {
            match member.variable.map(|variable| (variable, self.scope[variable as usize])) {
                Some((variable, range)) if range.role == Role::Element && range.variable == set.root => {
                    if self.vocabulary.sort(range.sort).set != set.text && self.is_wanted(&[member, set], set.weight) {
                        let literal = self.vocabulary.within(&self.sorts, variable, &set.text);
                        self.found.push(Atom { defines: true, ..Atom::new(literal, set.weight) });
                    }
                }
                _ if set.constant && member.place.is_scalar() => {}
                _ => self.relate(
                    &[member, set],
                    (member.nested_weight() - member.weight) / 2.0,
                    &member.text,
                    In,
                    &set.text,
                ),
            }
        }
        if element.is_tuple() {
            let fixed = element.fields.iter().map(|(_, part)| self.literals(part)).collect_vec();
            let lists = element
                .fields
                .iter()
                .zip(&fixed)
                .map(|((_, part), fixed)| fitting(part).into_iter().chain(fixed).collect())
                .collect_vec();
            for (parts, weight) in choices(&lists, self.limit - set.weight) {
                let weight = weight - parts.iter().map(|part| part.weight).sum::<f32>();
                self.add(&[&parts[..], &[set]].concat(), weight, |vocabulary, sorts| {
                    let tuple = format!("<<{}>>", parts.iter().map(|part| &part.text).join(", "));
                    vocabulary.relation(sorts, &tuple, In, &set.text)
                });
            }
        }
    }

    /// The constants of a part as terms.
    fn literals(&self, part: &Rc<Place>) -> Vec<Term> {
        let booleans = [Value::TRUE, Value::FALSE]
            .into_iter()
            .filter(|_| part.kind == Kind::Boolean)
            .map(|value| value.to_string());
        let texts = self.constants(part).into_iter().map(|constant| constant.text.clone()).chain(booleans);
        texts
            .map(|text| Term {
                constant: true,
                weight: if part.kind == Kind::Number { 0.3 } else { 0.0 },
                ..Term::plain(text, part)
            })
            .collect()
    }

    /// "There is a message with these values in some of its fields."
    fn searches(&mut self, range: &Range, all: &[Term]) {
        let sorts = [&self.sorts[..], &[range.sort]].concat();
        let message = self.sorts.len() as u8;
        let fields = range.place.fields.iter().filter(|(_, field)| field.values.len() > 1).collect_vec();
        let fixed = fields.iter().map(|(_, field)| self.literals(field)).collect_vec();
        let mut partial: Vec<(Vec<(String, &Term)>, f32)> = vec![(Vec::new(), 0.3)];
        for ((key, field), fixed) in fields.into_iter().zip(&fixed) {
            let selector = super::source::selector(*key);
            let is_own = |term: &Term| {
                term.root.is_none()
                    && (0..message)
                        .any(|variable| term.mask >> variable & 1 == 1 && self.sorts[variable as usize] == range.sort)
            };
            let fitting = all.iter().filter(|term| {
                self.survey.types.same(term.place.of, field.of) && field.kind != Kind::Boolean && !is_own(term)
            });
            let price = |term: &Term| {
                term.weight
                    + if term.variable.is_some() || term.constant || term.text.ends_with(&selector) {
                        0.02
                    } else {
                        0.12
                    }
            };
            let options = fitting.chain(fixed).collect_vec();
            let longer = partial
                .iter()
                .cartesian_product(options)
                .filter(|((_, weight), term)| weight + price(term) <= self.limit);
            let longer = longer
                .map(|((start, weight), term)| {
                    ([&start[..], &[(selector.clone(), term)]].concat(), weight + price(term))
                })
                .collect_vec();
            partial.extend(longer);
            partial.sort_by(|a, b| a.1.total_cmp(&b.1));
            partial.truncate(20 * MAX_SEARCHES);
        }
        partial.retain(|(equations, _)| {
            equations.iter().fold(0, |mask, equation| mask | equation.1.mask) + 1 == 1 << message
        });
        for (equations, weight) in partial.into_iter().take(MAX_SEARCHES) {
            let terms = equations.iter().map(|equation| equation.1).collect_vec();
            if weight <= self.limit {
                let equation = |(selector, term): &(String, &Term)| {
                    let field = format!("{}{selector}", crate::infer::vocabulary::hole(message));
                    match term.text.as_str() {
                        "TRUE" => self.vocabulary.atom(&sorts, &field),
                        "FALSE" => self.vocabulary.atom(&sorts, &field).negated(),
                        value => self.vocabulary.relation(&sorts, &field, Equal, value),
                    }
                };
                let equations = equations.iter().map(equation).collect_vec();
                let literal = self.vocabulary.exists(&sorts, message, &equations);
                let literal = self.guarded(&sorts, &terms, literal);
                self.found.push(Atom::new(literal, weight));
            }
        }
    }
}
