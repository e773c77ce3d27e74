//! The names that a module which extends the spec can see, and what each definition depends on.
//!
//! A proof cites and quotes the spec as it was written, so this works on syntax trees: the IR has lost the names.
//! TLA+ forbids shadowing, so a name that is found here is never a bound variable.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use tla_grammar::ast::Subscripted::{StrongFairness, WeakFairness};
use tla_grammar::ast::{Assumption, Bound, Definition, DefinitionBody, Expr, ExprKind, Name, SelectorKind, Unit};

use super::library::Library;
use super::reach::Reach;
use crate::diagnostic::Sources;
use crate::model::Spec;

/// Names, and what to call them in the proof. Under a [`tuple_key`] stands the operator that replaces `<<...>>`.
pub(super) type Renames = HashMap<String, String>;

pub(super) fn tuple_key(length: usize) -> String {
    format!("<<{length}>>")
}

/// How a module's units reach the root: through which instances, with which substitutions.
#[derive(Clone, Default)]
struct Route<'a> {
    /// Such as `I!J!`.
    prefix: String,
    /// Each with the prefix under which its expression is read.
    substitutions: Vec<(&'a str, &'a Expr, String)>,
    instantiated: bool,
}

struct Entry<'a> {
    name: String,
    definition: &'a Definition,
    route: Route<'a>,
    /// The text of the body means the same in the proof module.
    quotable: bool,
    mentions_variable: OnceCell<bool>,
}

pub(super) struct Scope<'a> {
    pub spec: &'a Spec,
    sources: &'a Sources,
    entries: Vec<Entry<'a>>,
    by_name: HashMap<String, usize>,
    /// By prefix, the first of the entries.
    first_of_instance: HashMap<String, usize>,
    pub constants: Vec<&'a str>,
    pub variables: Vec<&'a str>,
    variable_names: HashSet<&'a str>,
    /// With whether the text of each can be restated.
    pub assumptions: Vec<(&'a Assumption, bool)>,
    /// The modules that the spec imports and that the user did not write.
    pub standard_modules: BTreeSet<&'a str>,
    imported: HashSet<&'a str>,
    /// What the proof module calls TLAPS, if it cannot extend it.
    pub tlaps_instance: Option<String>,
    /// Every name that the user's modules declare or define.
    declared: HashSet<String>,
    /// Every bound variable and parameter, which a new definition must not take either.
    bound: HashSet<&'a str>,
    generated: HashSet<String>,
    /// Definitions that no step expands, because facts describe them better.
    pub opaque: HashSet<String>,
}

impl<'a> Scope<'a> {
    pub fn new(spec: &'a Spec, sources: &'a Sources) -> Self {
        let mut scope = Scope {
            spec,
            sources,
            entries: Vec::new(),
            by_name: HashMap::new(),
            first_of_instance: HashMap::new(),
            constants: Vec::new(),
            variables: Vec::new(),
            variable_names: HashSet::new(),
            assumptions: Vec::new(),
            standard_modules: BTreeSet::new(),
            imported: HashSet::new(),
            tlaps_instance: None,
            declared: HashSet::new(),
            bound: HashSet::new(),
            generated: HashSet::new(),
            opaque: HashSet::new(),
        };
        scope.import(spec.name(), &Route::default(), &mut HashSet::new());
        scope.variable_names = scope.variables.iter().copied().collect();
        scope.tlaps_instance = (!scope.can_extend(Library::Tlaps)).then(|| scope.fresh("Tlaps"));
        scope
    }

    fn import(&mut self, name: &'a str, route: &Route<'a>, seen: &mut HashSet<String>) {
        self.imported.extend((!route.instantiated).then_some(name));
        let Some(module) = self.spec.module(name) else {
            self.standard_modules.insert(name);
            return;
        };
        if !seen.insert(format!("{}{name}", route.prefix)) {
            return;
        }
        for parent in &module.extends {
            self.import(&parent.text, route, seen);
        }
        let is_local = |unit: &Unit| match unit {
            Unit::Definition(definition) => definition.local,
            Unit::Instance(instance) => instance.local,
            _ => false,
        };
        let quotable = route.prefix.is_empty() && route.substitutions.is_empty() && !module.units.iter().any(is_local);
        for unit in &module.units {
            self.bound.extend(unit.expressions().into_iter().flat_map(bound_names).map(|name| name.text.as_str()));
            let mut declare = |name: &str| self.declared.insert(format!("{}{name}", route.prefix));
            match unit {
                Unit::Constants(constants) if !route.instantiated => {
                    constants.iter().for_each(|constant| _ = declare(&constant.name.text));
                    let plain = constants.iter().filter(|constant| constant.arity == 0);
                    self.constants.extend(plain.map(|constant| constant.name.text.as_str()));
                }
                Unit::Variables(variables) if !route.instantiated => {
                    variables.iter().for_each(|variable| _ = declare(&variable.text));
                    self.variables.extend(variables.iter().map(|variable| variable.text.as_str()));
                }
                Unit::Assumption(assumption) if !route.instantiated => {
                    assumption.name.iter().for_each(|name| _ = declare(&name.text));
                    self.assumptions.push((assumption, quotable));
                }
                Unit::Theorem(theorem) => theorem.name.iter().for_each(|name| _ = declare(&name.text)),
                Unit::Instance(instance) if !instance.local => {
                    self.import(&instance.module.text, &route.through("", instance), seen);
                }
                Unit::Definition(definition) if !definition.local => {
                    declare(&definition.name.text);
                    self.bound.extend(definition.parameters.iter().map(|parameter| parameter.name.text.as_str()));
                    if let DefinitionBody::Instance(instance) = &definition.body {
                        let inner = route.through(&format!("{}!", definition.name.text), instance);
                        self.import(&instance.module.text, &inner, seen);
                    } else {
                        let name = format!("{}{}", route.prefix, definition.name.text);
                        self.by_name.entry(name.clone()).or_insert(self.entries.len());
                        self.first_of_instance.entry(route.prefix.clone()).or_insert(self.entries.len());
                        self.entries.push(Entry {
                            name,
                            definition,
                            route: route.clone(),
                            quotable,
                            mentions_variable: OnceCell::new(),
                        });
                    }
                }
                _ => {}
            }
        }
    }

    pub fn definition(&self, name: &str) -> Option<&'a Definition> {
        self.by_name.get(name).map(|&index| self.entries[index].definition)
    }

    /// The body of an operator, if its text means the same in the proof module.
    pub fn body(&self, name: &str) -> Option<&'a Expr> {
        let entry = &self.entries[*self.by_name.get(name)?];
        match &entry.definition.body {
            DefinitionBody::Operator(body) if entry.quotable => Some(body),
            _ => None,
        }
    }

    /// The operators that have a [`Self::body`], in the spec's order.
    pub fn operators(&self) -> impl Iterator<Item = (&'a Definition, &'a Expr)> + '_ {
        self.entries.iter().filter_map(|entry| Some((entry.definition, self.body(&entry.name)?)))
    }

    /// Does one of the user's modules declare or define `name`?
    pub fn declares(&self, name: &str) -> bool {
        self.declared.contains(name)
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.spec.meaning(name).is_some() || self.generated.contains(name) || super::library::exports(name)
    }

    /// A name for a new definition or lemma. tlapm would silently accept a second definition of a name.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let name = self.unused(wanted);
        self.generated.insert(name.clone());
        name
    }

    /// A name for a definition inside one step.
    pub fn unused(&self, wanted: &str) -> String {
        variants(wanted, |name| !self.is_taken(name) && !self.bound.contains(name))
    }

    /// A name for a bound variable that stands beside `others`.
    pub fn fresh_variable(&self, wanted: &str, others: &[&str]) -> String {
        variants(wanted, |name| !self.is_taken(name) && !others.contains(&name))
    }

    pub fn reach_of_name(&self, name: &str) -> Reach {
        self.explore(Vec::new(), Some(name), false)
    }

    pub fn reach(&self, expr: &'a Expr) -> Reach {
        self.explore(vec![(expr, None, false)], None, false)
    }

    /// Each pending expression comes with the definition that it stands in, and whether it is under a prime.
    /// If `is_hasty`, the first variable ends the search.
    fn explore(&self, mut pending: Vec<(&'a Expr, Option<usize>, bool)>, first: Option<&str>, is_hasty: bool) -> Reach {
        let (mut reach, mut names, mut written) = (Reach::default(), BTreeSet::new(), BTreeSet::new());
        let mut seen = HashSet::new();
        let mut mentions: Vec<(String, &str, Option<usize>, bool)> =
            first.map(|name| (name.to_string(), "", None, false)).into_iter().collect();
        let mut substituted: Vec<(&'a Expr, &str, bool)> = Vec::new();
        loop {
            if let Some((name, prefix, owner, primed)) = mentions.pop() {
                if !seen.insert((name.clone(), prefix, primed)) {
                    continue;
                }
                let route = owner.map(|owner| &self.entries[owner].route);
                let replacement = route.and_then(|route| route.substitutions.iter().rfind(|(of, ..)| *of == name));
                if let Some((_, expr, outer)) = replacement {
                    substituted.push((expr, outer, primed));
                } else if let Some(index) = self.resolve(prefix, &name) {
                    let entry = &self.entries[index];
                    names.insert(entry.name.clone());
                    if !self.opaque.contains(&entry.name) {
                        reach.definitions.insert(index);
                        pending.extend(parts(entry.definition).map(|part| (part, Some(index), primed)));
                    }
                } else {
                    if primed {
                        written.insert(name.clone());
                    }
                    let is_enough = is_hasty && self.variable_names.contains(name.as_str());
                    names.insert(name);
                    if is_enough {
                        break;
                    }
                }
            } else if let Some((expr, prefix, primed)) = substituted.pop() {
                let owner = self.first_of_instance.get(prefix).copied().filter(|_| !prefix.is_empty());
                pending.push((expr, owner, primed));
            } else if let Some((expr, owner, primed)) = pending.pop() {
                let prefix = owner.map_or("", |owner| &self.entries[owner].route.prefix);
                mentions.extend(head(expr).map(|name| (name, prefix, owner, primed)));
                reach.tuples.extend(self.data_tuple(expr));
                names.extend(matches!(expr.kind, ExprKind::Product(_)).then(|| "\\X".to_string()));
                reach.is_temporal |= match &expr.kind {
                    ExprKind::Apply(name, _) => ["[]", "<>", "~>", "-+->"].contains(&name.text.as_str()),
                    ExprKind::Subscripted { form, .. } => matches!(form, WeakFairness | StrongFairness),
                    _ => false,
                };
                let children = match &expr.kind {
                    ExprKind::Apply(name, sides) if name.text == "=" && keeps(&sides[0], &sides[1]) => vec![&sides[1]],
                    _ => expr.children(),
                };
                let primed = primed || matches!(&expr.kind, ExprKind::Apply(name, _) if name.text == "'");
                pending.extend(children.into_iter().map(|child| (child, owner, primed)));
            } else {
                break;
            }
        }
        Reach { names: names.into(), written: written.into(), ..reach }
    }

    /// The length of `expr`, if it is a tuple of two or more that is not just a list of variables.
    fn data_tuple(&self, expr: &Expr) -> Option<usize> {
        let ExprKind::Tuple(items) = &expr.kind else { return None };
        let is_state =
            |name: &Name| self.variable_names.contains(name.text.as_str()) || self.by_name.contains_key(&name.text);
        (items.len() > 1 && !items.iter().all(|item| item.as_name().is_some_and(is_state))).then_some(items.len())
    }

    /// Looks in the instance that `prefix` names, then in those around it.
    fn resolve(&self, prefix: &str, name: &str) -> Option<usize> {
        let ends = prefix.match_indices('!').map(|(at, _)| at + 1).rev().chain([0]);
        ends.filter_map(|end| self.by_name.get(&format!("{}{name}", &prefix[..end]))).copied().next()
    }

    /// Adds the opaque definitions that `reach` mentions.
    pub fn open_opaque(&self, reach: &mut Reach) {
        for index in
            self.opaque.iter().filter(|name| reach.names.contains(name)).map(|name| self.by_name[name]).collect_vec()
        {
            reach.definitions.insert(index);
            parts(self.entries[index].definition).for_each(|part| reach.add(&self.reach(part)));
        }
    }

    /// What a `DEF` clause must list to open everything in `reach`.
    pub fn expansions(&self, reach: &Reach) -> Vec<String> {
        reach.definitions.iter().map(|&index| self.entries[index].name.clone()).collect()
    }

    pub fn mentions_variable(&self, reach: &Reach) -> bool {
        reach.names.iter().any(|name| self.variable_names.contains(name.as_str()))
    }

    /// The [`Self::expansions`] that mention a variable.
    pub fn stateful_expansions(&self, reach: &Reach) -> Vec<String> {
        let is_stateful = |entry: &&Entry| {
            let mentions = || self.mentions_variable(&self.explore(Vec::new(), Some(&entry.name), true));
            *entry.mentions_variable.get_or_init(mentions)
        };
        let entries = reach.definitions.iter().map(|&index| &self.entries[index]);
        entries.filter(is_stateful).map(|entry| entry.name.clone()).collect()
    }

    /// The text of `expr` with some names replaced, its lines still aligned with each other. What it binds is renamed
    /// where it would clash with a later definition or with the variables `outer`.
    ///
    /// `None` if a renaming would move a bullet.
    pub fn quote(&self, expr: &Expr, renames: &Renames, outer: &[&str]) -> Option<String> {
        let mut renames = renames.clone();
        let binders = bound_names(expr).collect_vec();
        for name in binders.iter().filter(|name| self.is_taken(&name.text) || outer.contains(&name.text.as_str())) {
            let others = binders.iter().map(|name| &name.text).chain(renames.values()).map(String::as_str);
            let fresh = self.fresh_variable(&name.text, &others.chain(outer.iter().copied()).collect_vec());
            renames.entry(name.text.clone()).or_insert(fresh);
        }
        let source = &self.sources.get(expr.span.file).text;
        let lists = expr.descendants().filter(|part| {
            matches!(part.kind, ExprKind::Conjunction(_) | ExprKind::Disjunction(_))
                && source[part.span.range()].contains('\n')
        });
        let bullets = lists.map(|list| list.span.start as usize).collect_vec();
        let uses = expr.descendants().filter_map(|part| match &part.kind {
            ExprKind::Apply(name, _) => Some(name),
            _ => None,
        });
        let names = uses.chain(binders).filter_map(|name| Some((name.span.range(), renames.get(&name.text)?.clone())));
        let brackets = expr.descendants().filter_map(|part| {
            let (operator, place) = (renames.get(&tuple_key(self.data_tuple(part)?))?, part.span.range());
            let is_ascii = source[place.clone()].starts_with("<<") && source[place.clone()].ends_with(">>");
            is_ascii.then(|| {
                [(place.start..place.start + 2, format!("{operator}(")), (place.end - 2..place.end, ")".into())]
            })
        });
        let edits = names.chain(brackets.flatten());
        let (mut text, offset) = (source[expr.span.range()].to_string(), expr.span.start as usize);
        for (old, new) in edits.sorted_by_key(|(old, _)| std::cmp::Reverse(old.start)) {
            let is_moved = |&bullet: &usize| source.get(old.end..bullet).is_some_and(|between| !between.contains('\n'));
            if new.len() != old.len() && bullets.iter().any(is_moved) {
                return None;
            }
            text.replace_range(old.start - offset..old.end - offset, &new);
        }
        Some(super::layout::dedent(source[..offset].rsplit('\n').next().unwrap_or_default(), &text))
    }

    /// Can the proof module extend `library` without a clash of names?
    pub fn can_extend(&self, library: Library) -> bool {
        self.imported.contains(library.module()) || !library.names().any(|name| self.declares(name))
    }

    /// How to cite `name` of the module TLAPS.
    pub fn pragma(&self, name: &str) -> String {
        self.tlaps_instance.as_ref().map_or(name.to_string(), |instance| format!("{instance}!{name}"))
    }
}

impl<'a> Route<'a> {
    fn through(&self, name: &str, instance: &'a tla_grammar::ast::Instance) -> Route<'a> {
        let own = instance.substitutions.iter().map(|(of, value)| (of.text.as_str(), value, self.prefix.clone()));
        Route {
            prefix: format!("{}{name}", self.prefix),
            substitutions: self.substitutions.iter().cloned().chain(own).collect(),
            instantiated: true,
        }
    }
}

/// `wanted`, or else the first of `wanted_2`, `wanted_3`... that is free.
fn variants(wanted: &str, is_free: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_string();
    for suffix in 2.. {
        if is_free(&name) {
            break;
        }
        name = format!("{wanted}_{suffix}");
    }
    name
}

/// The operator that `expr` applies, such as `Send` or `I!Send`.
pub(super) fn head(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Apply(name, _) => Some(name.text.clone()),
        ExprKind::Path(selectors) => {
            let names = selectors.iter().map_while(|selector| match &selector.kind {
                SelectorKind::Name(name, _) => Some(&name.text),
                _ => None,
            });
            Some(names.format("!").to_string())
        }
        _ => None,
    }
}

/// The operands of a chain of `/\` or of `\/`, bulleted or infix. Anything else is a chain of one.
pub(super) fn junction<'e>(expr: &'e Expr, operator: &str) -> Vec<&'e Expr> {
    let (mut pending, mut operands) = (vec![expr], Vec::new());
    while let Some(next) = pending.pop() {
        match &next.kind {
            ExprKind::Conjunction(items) if operator == "/\\" => pending.extend(items.iter().rev()),
            ExprKind::Disjunction(items) if operator == "\\/" => pending.extend(items.iter().rev()),
            ExprKind::Apply(name, items) if name.text == operator => pending.extend(items.iter().rev()),
            _ => operands.push(next),
        }
    }
    operands
}

/// Is `left = right` of the form `x' = x`?
fn keeps(left: &Expr, right: &Expr) -> bool {
    let ExprKind::Apply(prime, operand) = &left.kind else { return false };
    let name = |expr: &'_ Expr| expr.as_name().map(|name| name.text.clone());
    prime.text == "'" && name(right).is_some() && operand.first().and_then(name) == name(right)
}

fn parts(definition: &Definition) -> impl Iterator<Item = &Expr> {
    let (bounds, body): (&[Bound], _) = match &definition.body {
        DefinitionBody::Operator(body) => (&[], Some(body)),
        DefinitionBody::Function(bounds, body) => (bounds, Some(body)),
        DefinitionBody::Instance(_) => (&[], None),
    };
    bounds.iter().filter_map(|bound| bound.domain.as_ref()).chain(body)
}

/// The names that binders and `LET`s introduce anywhere inside `expr`.
fn bound_names(expr: &Expr) -> impl Iterator<Item = &Name> {
    fn of_bounds(bounds: &[Bound]) -> Vec<&Name> {
        bounds.iter().flat_map(|bound| &bound.names).collect()
    }
    expr.descendants().flat_map(|part| match &part.kind {
        ExprKind::Quantified(_, bounds, _) | ExprKind::Function(bounds, _) | ExprKind::SetMap(_, bounds) => {
            of_bounds(bounds)
        }
        ExprKind::Choose(bound, _) | ExprKind::SetFilter(bound, _) => bound.names.iter().collect(),
        ExprKind::Lambda(names, _) => names.iter().collect(),
        ExprKind::Let(units, _) => {
            let mut names = Vec::new();
            for unit in units {
                if let Unit::Definition(definition) = unit {
                    names.push(&definition.name);
                    names.extend(definition.parameters.iter().map(|parameter| &parameter.name));
                    if let DefinitionBody::Function(bounds, _) = &definition.body {
                        names.extend(of_bounds(bounds));
                    }
                }
            }
            names
        }
        _ => Vec::new(),
    })
}
