//! What a spec offers for mining: the parts of its state, the sorts that variables can range over, its constants and
//! its own formulas.

use std::rc::Rc;

use itertools::Itertools;

use super::fragments::{Fragment, Fragments};
use super::places::{Kind, Place};
use super::source::{Writer, selector};
use super::types::{Type, TypeId, Types};
use crate::diagnostic::Result;
use crate::eval::Evaluator;
use crate::infer::slice::{EVERYTHING, Slice, slice_of};
use crate::infer::vocabulary::{Sort, SortId, Vocabulary, hole};
use crate::infer::{Goals, State, behaviour};
use crate::model::Model;
use crate::model::ir::{Expr, ExprId};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A constant set of scalars, such as the nodes.
    Domain,
    /// The elements of a set in the state, such as its messages.
    Element,
    /// The indices of a sequence in the state.
    Index,
    /// A constant set of sets, whose members occur in the state.
    Quorum,
}

#[derive(Clone)]
pub struct Range {
    pub sort: SortId,
    pub place: Rc<Place>,
    pub role: Role,
    /// For an element or an index, the state variable that it belongs to.
    pub variable: Option<usize>,
}

#[derive(Clone)]
pub struct Constant {
    pub text: String,
    pub value: Value,
    pub class: TypeId,
    /// It is a definition or a `CONSTANT`, not a number or a string.
    pub named: bool,
}

#[derive(Clone)]
pub struct Survey {
    pub types: Rc<Types>,
    /// The state variables that predicates may read.
    focus: Slice,
    variables: Vec<(String, Rc<Place>)>,
    pub ranges: Vec<Range>,
    pub constants: Vec<Constant>,
    pub fragments: Vec<Fragment>,
    /// A name that is free to bind.
    spare: Vec<String>,
}

impl Survey {
    pub fn new(
        model: &Model,
        goals: &Goals,
        states: &[State],
        is_defined: &dyn Fn(&str) -> bool,
        vocabulary: &mut Vocabulary,
    ) -> Result<Survey> {
        let (behaviour, ir) = (behaviour(model)?, &*model.ir);
        let safety = || goals.safety.iter().map(|formula| formula.expr);
        let formulas = [goals.type_invariant.expr, behaviour.init, behaviour.next].into_iter();
        let types = Types::infer(&mut Evaluator::new(model), formulas.chain(safety()));
        let text = |id: ExprId| {
            let mut writer = Writer::new(ir, is_defined, &|_, _| false);
            writer.term(id).filter(|_| writer.holes.is_empty())
        };
        let is_named = |id: ExprId| matches!(ir.expr(id), Expr::Named { .. });
        let place = |(index, name): (usize, &std::sync::Arc<str>)| {
            (name.to_string(), Place::new(&types, types.variables[index], states.iter().map(|state| state[index])))
        };
        let variables = ir.variables.iter().enumerate().map(place).collect_vec();
        let (mut constants, mut domains) = (Vec::new(), Vec::new());
        for (class, facts) in types.classes() {
            let constant =
                |&(id, value): &(ExprId, Value)| Some(Constant { text: text(id)?, value, class, named: is_named(id) });
            let all = facts
                .constants
                .iter()
                .filter_map(constant)
                .sorted_by_key(|constant| (constant.value, !constant.named, constant.text.len()));
            constants.extend(all.unique_by(|constant| constant.value));
            let is_part = |set: Value| {
                let larger = |other: &(ExprId, Value)| other.1 != set && set.is_subset_of(other.1).unwrap_or(false);
                !set.has_model_values() && facts.domains.iter().any(larger)
            };
            let wholes = facts
                .domains
                .iter()
                .filter(|domain| !is_part(domain.1))
                .sorted_by_key(|domain| (!is_named(domain.0), domain.0));
            domains.extend(wholes.filter_map(|&(id, set)| Some((class, text(id)?, set))).unique_by(|domain| domain.2));
        }
        let has_sort = |of: TypeId| domains.iter().any(|domain| domain.0 == types.root(of));
        let fragments = Fragments::collect(ir, &types, is_defined, &has_sort, behaviour.next, safety());
        let spare = (1..).map(|number| format!("u{number}")).filter(|name| !is_defined(name)).take(8).collect();
        let mut survey = Survey {
            types: Rc::new(types),
            focus: EVERYTHING,
            variables: variables.clone(),
            ranges: Vec::new(),
            constants,
            fragments,
            spare,
        };
        let mut indices = Vec::new();
        variables.iter().for_each(|(_, place)| {
            each_part(place, &mut |part| {
                indices.extend(part.mapping.iter().filter(|mapping| mapping.sequence).map(|mapping| mapping.key.of))
            })
        });
        for (class, set, value) in domains {
            if survey.occurs(class) && !indices.iter().any(|&index| survey.types.root(index) == class) {
                let place = Place::new(&survey.types, class, value.elements()?.iter().copied());
                survey.add_range(vocabulary, Sort::new(&set), place, Role::Domain, None);
            }
        }
        for (index, (name, place)) in variables.iter().enumerate() {
            survey.add_contents(vocabulary, index, name, &[], place);
        }
        Ok(survey)
    }

    /// What is left for predicates that read only the variables of `focus`.
    pub fn narrowed(&self, focus: Slice) -> Survey {
        let mut survey = Survey { focus, ..self.clone() };
        survey.fragments.retain(|fragment| fragment.reads & !focus == 0);
        let is_seen = |range: &&Range| match range.variable {
            Some(variable) => slice_of(&[variable]) & focus != 0,
            None => survey.occurs(range.place.of),
        };
        survey.ranges = self.ranges.iter().filter(is_seen).cloned().collect();
        survey
    }

    /// The state variables in focus, each with its number.
    pub fn state(&self) -> impl Iterator<Item = (usize, &(String, Rc<Place>))> {
        self.variables.iter().enumerate().filter(|&(index, _)| slice_of(&[index]) & self.focus != 0)
    }

    /// Has some part of the state this type?
    fn occurs(&self, of: TypeId) -> bool {
        let mut occurs = false;
        self.state().for_each(|(_, (_, place))| each_part(place, &mut |part| occurs |= self.types.same(part.of, of)));
        occurs
    }

    fn add_range(
        &mut self,
        vocabulary: &mut Vocabulary,
        sort: Sort,
        place: Rc<Place>,
        role: Role,
        variable: Option<usize>,
    ) {
        let sort = vocabulary.add_sort(sort);
        if self.ranges.iter().all(|range| range.sort != sort) {
            self.ranges.push(Range { sort, place, role, variable });
        }
    }

    pub fn range(&self, sort: SortId) -> Option<&Range> {
        self.ranges.iter().find(|range| range.sort == sort)
    }

    pub fn domain_of(&self, of: TypeId) -> Option<&Range> {
        self.ranges.iter().find(|range| range.role == Role::Domain && self.types.same(range.place.of, of))
    }

    /// The sets of sets that the spec tests or ranges over, each with the sort of their members' members.
    pub fn quorum_systems(&self) -> impl Iterator<Item = (&Fragment, &Range)> {
        self.fragments.iter().filter_map(|fragment| {
            let Type::Set(quorum) = self.types.get(fragment.of) else { return None };
            let Type::Set(member) = self.types.get(*quorum) else { return None };
            Some((fragment, self.domain_of(*member)?))
        })
    }

    /// Adds the sorts of what the sets and sequences at `path` hold, where no domain covers it. `bounds` bind the
    /// indices in `path`.
    fn add_contents(
        &mut self,
        vocabulary: &mut Vocabulary,
        variable: usize,
        path: &str,
        bounds: &[String],
        place: &Place,
    ) {
        let over_all =
            |set: String| if bounds.is_empty() { set } else { format!("UNION {{{set} : {}}}", bounds.join(", ")) };
        for (key, field) in &place.fields {
            self.add_contents(vocabulary, variable, &format!("{path}{}", selector(*key)), bounds, field);
        }
        if let Some(mapping) = &place.mapping {
            if mapping.sequence {
                let sort = Sort { letter: 'i', ..Sort::new(&over_all(format!("DOMAIN {path}"))) };
                self.add_range(
                    vocabulary,
                    sort,
                    Place::new(&self.types, mapping.key.of, []),
                    Role::Index,
                    Some(variable),
                );
            } else if let Some(domain) = self.domain_of(mapping.key.of) {
                let name = &self.spare[bounds.len()];
                let bounds = [bounds, &[format!("{name} \\in {}", vocabulary.sort(domain.sort).set)]].concat();
                self.add_contents(vocabulary, variable, &format!("{path}[{name}]"), &bounds, &mapping.range);
            }
        }
        let Some(element) = place.element.as_ref().filter(|element| !element.values.is_empty()) else { return };
        let parts =
            if element.is_tuple() { element.fields.iter().map(|field| &field.1).collect() } else { vec![element] };
        if parts.iter().filter(|part| !self.has_variables(vocabulary, part)).count() == 0 {
            return;
        }
        let sort = Sort {
            letter: if element.is_tuple() || element.is_scalar() { 'e' } else { 'm' },
            bulky: !element.is_scalar(),
            ..Sort::new(&over_all(path.to_owned()))
        };
        let is_mixed = !element.values.iter().map(|value| value.domain().ok()).all_equal();
        let is_tag = |field: &&(Value, Rc<Place>)| field.1.kind == Kind::Name && self.domain_of(field.1.of).is_none();
        let Some((key, tags)) = element.fields.iter().find(is_tag).filter(|_| is_mixed) else {
            return self.add_range(vocabulary, sort, element.clone(), Role::Element, Some(variable));
        };
        for &tag in tags.values.iter().sorted() {
            let Some(text) =
                self.constants.iter().find(|constant| constant.value == tag).map(|constant| &constant.text)
            else {
                continue;
            };
            let sort = Sort { filter: Some(format!("{}{} = {text}", hole(0), selector(*key))), ..sort.clone() };
            let tagged =
                element.values.iter().copied().filter(|value| value.find(*key).is_some_and(|found| found.1 == tag));
            self.add_range(
                vocabulary,
                sort,
                Place::new(&self.types, element.of, tagged),
                Role::Element,
                Some(variable),
            );
        }
    }

    /// Can variables and constants name every value of a part? Adds the quorums as a sort if that helps.
    fn has_variables(&mut self, vocabulary: &mut Vocabulary, part: &Rc<Place>) -> bool {
        let fits = |system: &&Fragment| {
            system.constant
                && system.holes.is_empty()
                && matches!(self.types.get(system.of), Type::Set(quorum) if self.types.same(*quorum, part.of))
        };
        let system = self.quorum_systems().map(|system| system.0).find(fits).map(|system| Sort::new(&system.text));
        let is_quorum = system.is_some();
        system.into_iter().for_each(|sort| self.add_range(vocabulary, sort, part.clone(), Role::Quorum, None));
        is_quorum
            || self.domain_of(part.of).is_some()
            || matches!(part.kind, Kind::Name | Kind::Boolean)
                && part.values.iter().all(|value| value.as_int().is_err())
    }
}

fn each_part(place: &Place, visit: &mut impl FnMut(&Place)) {
    visit(place);
    let of_mapping = place.mapping.iter().flat_map(|mapping| [&mapping.key, &mapping.range]);
    place
        .fields
        .iter()
        .map(|field| &field.1)
        .chain(of_mapping)
        .chain(&place.element)
        .for_each(|part| each_part(part, visit));
}
