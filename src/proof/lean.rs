//! Proves a step without letting Z3 see a tuple.
//!
//! To tlapm's encoding a tuple is a function, and its axioms compare every two functions in sight, which drowns a proof
//! about relations. So the step restates its formulas with an operator in place of `<<...>>`, hides that operator's
//! definition, and keeps of the type invariant only what is not about tuples. What is left is plain first-order logic.

use itertools::Itertools;
use tla_grammar::ast::{Expr, ExprKind};

use super::layout::{self, NOTHING, by, hang};
use super::module::Writer;
use super::outline::Part;
use super::reach::Reach;
use super::scope::{Renames, junction, tuple_key};
use super::steps::{Goal, Planner, Style, Tactic};

/// The steps so far.
#[derive(Default)]
struct Steps {
    text: String,
    labels: Vec<String>,
}

impl Steps {
    fn assert(&mut self, formula: &str, justification: &str) {
        let label = format!("<1>{}", self.labels.len() + 1);
        self.text += &format!("{}\n{justification}\n", hang(&format!("  {label}. "), formula));
        self.labels.push(label);
    }

    fn define(&mut self, heading: &str, body: &str) {
        self.text += &(hang("  <1> DEFINE ", &layout::definition(heading, body)) + "\n");
    }
}

impl<'a> Writer<'_, 'a> {
    pub(super) fn lean_proof(&self, goal: Goal, tactic: &Tactic) -> Option<String> {
        let Planner { scope, outline, facts } = self.planner;
        let Goal::Preserved { conjunct, action } = goal else { return None };
        let (target, action) = (&outline.conjuncts[conjunct], &outline.actions[action]);
        if outline.types.contains(&conjunct) {
            return None;
        }
        let outer = action.binders.iter().map(|binder| binder.name.as_str()).collect_vec();
        let lemmas = tactic.support.iter().copied().filter(|lemma| !outline.types.contains(lemma)).collect();
        let mut reach = self.planner.reach(goal, &lemmas, tactic.depth);
        let mut steps = Steps::default();
        let (renames, mut closed) = self.copy_definitions(&reach, &outer, &mut steps)?;
        let quote = |part: &Part| {
            let renames = renames.clone().into_iter().chain(part.renames.clone()).collect();
            scope.quote(part.body.filter(|_| !part.reach.tuples.is_empty())?, &renames, &outer)
        };
        let own_definitions = |part: &Part| {
            let with_tuples = scope.expansions(&part.reach).into_iter().filter(|name| self.has_tuples(name));
            part.generated.clone().into_iter().chain(with_tuples).collect_vec()
        };

        let mut generated = Vec::new();
        for part in self.planner.parts(goal, &lemmas) {
            if let Some(formula) = quote(part) {
                steps.assert(&formula, &by(4, NOTHING, &own_definitions(part)));
                closed.push(part.text.clone());
            } else {
                generated.extend(part.generated.clone());
            }
        }
        let mut drops_types = false;
        for types in outline.types.iter().map(|&types| &outline.conjuncts[types]) {
            let all = self.type_conjuncts(types.body?);
            let kept = all.iter().filter(|(item, _)| self.keeps_type(item, action, tactic.style)).collect_vec();
            drops_types |= kept.len() < all.len();
            let formulas: Option<Vec<_>> =
                kept.iter().map(|(item, _)| scope.quote(item, &Renames::new(), &outer)).collect();
            kept.iter().for_each(|(item, _)| reach.add(&scope.reach(item)));
            let opened =
                [&types.text].into_iter().chain(kept.iter().flat_map(|(_, owners)| owners)).unique().collect_vec();
            match &formulas?[..] {
                [] => {}
                [formula] => steps.assert(formula, &by(4, NOTHING, &opened)),
                formulas => steps.assert(&layout::bullets(formulas), &by(4, NOTHING, &opened)),
            }
        }
        let hidden =
            reach.tuples.iter().filter_map(|&length| Some((length, renames.get(&tuple_key(length))?))).collect_vec();
        if hidden.is_empty() && !drops_types {
            return None;
        }
        for &(length, operator) in &hidden {
            steps.assert(&self.tuple_laws(operator, length, reach.names.contains("\\X"), &outer), "    OBVIOUS");
        }
        if let Some(formula) = quote(target) {
            steps.text +=
                &format!("{})'\n{}\n", hang("  <1> SUFFICES (", &formula), by(4, NOTHING, &own_definitions(target)));
        }
        if !hidden.is_empty() {
            steps.text += &format!("  <1> HIDE DEF {}\n", hidden.iter().map(|(_, operator)| operator).join(", "));
        }
        tactic.facts.iter().for_each(|&fact| reach.add(&facts[fact].reach));
        let opened = generated.into_iter().chain(scope.expansions(&reach)).filter(|name| !closed.contains(name));
        let cited = steps.labels.into_iter().chain(tactic.facts.iter().map(|&fact| facts[fact].name.clone()));
        Some(format!("{}  <1> QED\n{}", steps.text, by(4, &cited.collect_vec(), &opened.collect_vec())))
    }

    fn has_tuples(&self, definition: &str) -> bool {
        !self.planner.scope.reach_of_name(definition).tuples.is_empty()
    }

    /// Defines the operators that stand for tuples, and a copy that uses them of each definition that a formula calls.
    /// Returns the renaming into those, and the definitions that were copied.
    fn copy_definitions(&self, reach: &Reach, outer: &[&str], steps: &mut Steps) -> Option<(Renames, Vec<String>)> {
        let Planner { scope, outline, .. } = self.planner;
        let (mut renames, mut copied) = (Renames::new(), Vec::new());
        for &length in &reach.tuples {
            let operator = scope.unused(&format!("Tuple{length}"));
            let items = self.variables("x", length, outer).join(", ");
            steps.define(&format!("{operator}({items})"), &format!("<<{items}>>"));
            renames.insert(tuple_key(length), operator);
        }
        let is_conjunct = |name: &String| outline.conjuncts.iter().any(|conjunct| conjunct.text == *name);
        let is_whole_next = |name: &String| *name == outline.next;
        for name in scope.expansions(reach) {
            let (Some(definition), Some(body)) = (scope.definition(&name), scope.body(&name)) else { continue };
            let is_plain = definition.parameters.iter().all(|parameter| parameter.arity == 0)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_plain || is_conjunct(&name) || is_whole_next(&name) || !self.has_tuples(&name) {
                continue;
            }
            let (mut inner, mut taken) = (renames.clone(), outer.iter().map(|name| name.to_string()).collect_vec());
            for parameter in &definition.parameters {
                let fresh = scope.fresh_variable(&parameter.name.text, &taken.iter().map(String::as_str).collect_vec());
                inner.insert(parameter.name.text.clone(), fresh.clone());
                taken.push(fresh);
            }
            let (copy, parameters) = (scope.unused(&format!("{name}_")), taken[outer.len()..].join(", "));
            let heading = if parameters.is_empty() { copy.clone() } else { format!("{copy}({parameters})") };
            steps.define(&heading, &scope.quote(body, &inner, &taken.iter().map(String::as_str).collect_vec())?);
            renames.insert(name.clone(), copy);
            copied.push(name);
        }
        Some((renames, copied))
    }

    /// The conjuncts of a type invariant, each with the definitions on the way to it.
    fn type_conjuncts(&self, body: &'a Expr) -> Vec<(&'a Expr, Vec<String>)> {
        let (mut found, mut pending) = (Vec::new(), vec![(body, Vec::new())]);
        while let Some((expr, owners)) = pending.pop() {
            let items = junction(expr, "/\\");
            let name = expr.as_name().map(|name| &name.text).filter(|name| !owners.contains(*name));
            if items.len() > 1 {
                pending.extend(items.into_iter().rev().map(|item| (item, owners.clone())));
            } else if let Some((name, inner)) = name.and_then(|name| Some((name, self.planner.scope.body(name)?))) {
                pending.push((inner, [&owners[..], std::slice::from_ref(name)].concat()));
            } else {
                found.push((items[0], owners));
            }
        }
        found
    }

    /// An `EXCEPT` means nothing without the type of its function.
    fn keeps_type(&self, conjunct: &'a Expr, action: &Part, style: Style) -> bool {
        let reach = self.planner.scope.reach(conjunct);
        let is_function = conjunct.children().iter().any(|side| matches!(side.kind, ExprKind::FunctionSet(..)));
        let changes = self
            .planner
            .scope
            .variables
            .iter()
            .any(|&name| reach.names.contains(name) && action.reach.written.contains(name));
        (is_function && changes) || (style == Style::Lean && !reach.names.contains("\\X"))
    }

    /// What a proof needs to know about the hidden `operator`.
    fn tuple_laws(&self, operator: &str, length: usize, with_products: bool, outer: &[&str]) -> String {
        let (items, sets) = (self.variables("x", length, outer), self.variables("S", length, outer));
        let (all, tuple) = (items.join(", "), format!("{operator}({})", items.join(", ")));
        let parts = items.iter().zip(1..).map(|(item, position)| format!("{tuple}[{position}] = {item}")).collect_vec();
        let projections = hang(&format!("\\A {all} : "), &layout::bullets(&parts));
        if !with_products {
            return projections;
        }
        let members = items.iter().zip(&sets).map(|(item, set)| format!("{item} \\in {set}")).join(" /\\ ");
        let products = format!("\\A {all}, {} : {members} => {tuple} \\in {}", sets.join(", "), sets.join(" \\X "));
        layout::bullets(&[projections, products])
    }

    fn variables(&self, stem: &str, count: usize, outer: &[&str]) -> Vec<String> {
        (1..=count).map(|number| self.planner.scope.fresh_variable(&format!("{stem}{number}"), outer)).collect()
    }
}
