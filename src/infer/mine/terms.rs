//! The terms that can be written over some variables: parts of the state, fields of messages, the spec's own terms.

use std::rc::Rc;

use itertools::Itertools;

use super::fragments::Fragment;
use super::places::{Mapping, Place};
use super::source::selector;
use super::survey::{Range, Role, Survey};
use crate::infer::vocabulary::{Variable, fill, hole};

/// What it adds to use a term that is not a variable as an index or an argument. A message's field adds less.
const NESTING: f32 = 0.75;

/// A condition under which a term is defined.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Guard {
    Holds(String),
    /// An index variable lies in the domain of its sequence.
    Within(Variable, String),
}

#[derive(Clone)]
pub struct Term {
    /// It needs no parentheses as an operand of a relation.
    pub text: String,
    /// The variables that it mentions, one bit each.
    pub mask: u32,
    pub weight: f32,
    pub guards: Vec<Guard>,
    pub place: Rc<Place>,
    pub variable: Option<Variable>,
    /// The state variable that it is a part of.
    pub root: Option<usize>,
    pub constant: bool,
}

impl Term {
    pub fn plain(text: String, place: &Rc<Place>) -> Term {
        Term {
            text,
            mask: 0,
            weight: 0.0,
            guards: Vec::new(),
            place: place.clone(),
            variable: None,
            root: None,
            constant: false,
        }
    }

    fn part(&self, text: String, weight: f32, place: &Rc<Place>) -> Term {
        Term { text, weight: self.weight + weight, place: place.clone(), variable: None, ..self.clone() }
    }

    /// What it costs inside another term or as an argument.
    pub fn nested_weight(&self) -> f32 {
        self.weight
            + match self.root {
                _ if self.variable.is_some() || self.constant || !self.place.is_scalar() => 0.0,
                None => NESTING / 5.0,
                Some(_) => NESTING,
            }
    }

    pub fn operand(&self) -> String {
        let is_compound =
            self.text.contains(' ') && !self.text.ends_with([')', ']']) || self.text.starts_with(['(', '-']);
        if is_compound { format!("({})", self.text) } else { self.text.clone() }
    }
}

/// Each choice of one term from each list whose nested weights add up to at most `limit`, with that sum.
pub fn choices<'a>(lists: &[Vec<&'a Term>], limit: f32) -> Vec<(Vec<&'a Term>, f32)> {
    let mut all = vec![(Vec::new(), 0.0)];
    for list in lists {
        let longer = |(start, weight): &(Vec<&'a Term>, f32)| {
            let fitting = list.iter().filter(|term| weight + term.nested_weight() <= limit);
            fitting.map(|term| ([&start[..], &[*term]].concat(), weight + term.nested_weight())).collect_vec()
        };
        all = all.iter().flat_map(longer).collect();
    }
    all
}

pub fn mask_of(terms: &[&Term]) -> u32 {
    terms.iter().fold(0, |mask, term| mask | term.mask)
}

pub fn guards_of(terms: &[&Term]) -> Vec<Guard> {
    terms.iter().flat_map(|term| &term.guards).unique().cloned().collect()
}

pub struct Terms<'a> {
    survey: &'a Survey,
    scope: &'a [&'a Range],
    limit: f32,
    pub all: Vec<Term>,
}

impl<'a> Terms<'a> {
    /// Those that weigh at most `limit`.
    pub fn new(survey: &'a Survey, scope: &'a [&'a Range], limit: f32) -> Terms<'a> {
        let variable = |(index, range): (Variable, &&Range)| Term {
            mask: 1 << index,
            variable: Some(index),
            ..Term::plain(hole(index).into(), &range.place)
        };
        let landmark = |constant: &super::survey::Constant| {
            survey
                .domain_of(constant.class)
                .filter(|domain| constant.named && domain.place.values.contains(&constant.value))?;
            let place = Place::new(&survey.types, constant.class, [constant.value]);
            Some(Term { weight: 0.2, constant: true, ..Term::plain(constant.text.clone(), &place) })
        };
        let variables =
            (0..).zip(scope).map(variable).chain(survey.constants.iter().filter_map(landmark)).collect_vec();
        let state =
            survey.state().map(|(index, (name, place))| Term { root: Some(index), ..Term::plain(name.clone(), place) });
        let roots = variables.iter().cloned().chain(state).collect_vec();
        let mut terms = Terms { survey, scope, limit, all: Vec::new() };
        roots.iter().for_each(|root| terms.add(root.clone(), &variables));
        let computed = survey
            .fragments
            .iter()
            .filter(|fragment| !survey.types.class(fragment.of).is_some_and(|class| class.boolean));
        let computed =
            computed.flat_map(|fragment| terms.filled(fragment)).unique_by(|term| term.text.clone()).collect_vec();
        let indices = std::mem::take(&mut terms.all).into_iter().chain(computed.iter().cloned()).collect_vec();
        roots.into_iter().for_each(|root| terms.add(root, &indices));
        terms.all.extend(computed);
        terms
    }

    /// A fragment, with each choice of terms in its holes.
    pub fn filled(&self, fragment: &Fragment) -> Vec<Term> {
        let fitting = |hole: &super::fragments::Hole| {
            self.all.iter().filter(|term| hole.accepts(&self.survey.types, &term.place)).collect()
        };
        let place = Place::new(&self.survey.types, fragment.of, []);
        let term = |(args, weight): (Vec<&Term>, f32)| Term {
            mask: mask_of(&args),
            weight: fragment.weight
                + weight
                + 0.3 * (args.len() - args.iter().map(|arg| &arg.text).unique().count()) as f32,
            guards: guards_of(&args),
            constant: fragment.constant && args.iter().all(|arg| arg.constant),
            ..Term::plain(fill(&fragment.text, |index| args[index as usize].operand()), &place)
        };
        choices(&fragment.holes.iter().map(fitting).collect_vec(), self.limit - fragment.weight)
            .into_iter()
            .map(term)
            .collect()
    }

    /// Adds a term and its parts.
    fn add(&mut self, term: Term, indices: &[Term]) {
        if term.weight > self.limit {
            return;
        }
        let place = term.place.clone();
        for (key, field) in &place.fields {
            self.add(term.part(term.text.clone() + &selector(*key), 0.02, field), indices);
        }
        if let Some(mapping) = &place.mapping {
            self.add_entries(&term, mapping, indices);
        }
        self.all.push(term);
    }

    fn add_entries(&mut self, term: &Term, mapping: &Mapping, indices: &[Term]) {
        let (function, types) = (&term.text, &self.survey.types);
        if mapping.sequence {
            self.add(term.part(format!("Len({function})"), 0.1, &Place::new(types, mapping.key.of, [])), indices);
            let mut head = term.part(format!("Head({function})"), 0.35, &mapping.range);
            head.guards.push(Guard::Holds(format!("{function} # <<>>")));
            self.add(head, indices);
        }
        let keys = if mapping.key.is_tuple() {
            mapping.key.fields.iter().map(|field| &field.1).collect()
        } else {
            vec![&mapping.key]
        };
        let fitting = |key: &&Rc<Place>| indices.iter().filter(|index| types.same(index.place.of, key.of)).collect();
        for (args, weight) in choices(&keys.iter().map(fitting).collect_vec(), self.limit - term.weight) {
            let key = args.iter().map(|arg| &arg.text).join(", ");
            let mut entry = term.part(format!("{function}[{key}]"), weight, &mapping.range);
            entry.mask |= mask_of(&args);
            entry.guards = guards_of(&[&[term], &args[..]].concat());
            let own_index = |variable: &Variable| {
                let range = self.scope[*variable as usize];
                range.role == Role::Index && range.variable == term.root
            };
            let may_miss =
                |(arg, key): (&&Term, &&Rc<Place>)| arg.place.values.iter().any(|value| !key.values.contains(value));
            match (&args[..], args[0].variable.filter(own_index)) {
                ([_], Some(variable)) => entry.guards.push(Guard::Within(variable, format!("DOMAIN {function}"))),
                ([_], _) if *key == format!("Len({function})") => {
                    entry.guards.push(Guard::Holds(format!("{function} # <<>>")))
                }
                ([_], _) if mapping.sequence || args.iter().zip(&keys).any(may_miss) => {
                    entry.guards.push(Guard::Holds(format!("{key} \\in DOMAIN {function}")));
                }
                _ => {}
            }
            self.add(entry, indices);
        }
    }
}
