//! The text of a proof module: flat lemmas, one for each conjunct under each action, and a few that put them together.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::facts::{Fact, Origin, with_needs};
use super::layout::{self, by, sequent};
use super::library::Library;
use super::outline::{Binder, Part};
use super::steps::{Depth, Goal, Planner, Step, Style, Tactic};

/// A module's text, and where each of its lemmas stands.
#[derive(Default)]
pub(super) struct Document {
    pub text: String,
    pub lemmas: Vec<(String, RangeInclusive<usize>)>,
    lines: usize,
}

impl Document {
    fn paragraph(&mut self, text: &str) -> RangeInclusive<usize> {
        let first = self.lines + 1;
        self.lines += text.lines().count() + 1;
        self.text += text;
        self.text += "\n\n";
        first..=self.lines - 1
    }

    fn lemma(&mut self, name: &str, text: &str) {
        let lines = self.paragraph(text);
        self.lemmas.push((name.to_string(), lines));
    }

    fn section(&mut self, title: &str) {
        self.paragraph(&format!("{}\n{}", "-".repeat(RULE), layout::comment(title)));
    }
}

const RULE: usize = 77;

pub(super) struct Writer<'w, 'a> {
    pub planner: Planner<'w, 'a>,
    pub name: &'w str,
    /// The module that defines the invariant.
    pub parent: &'w str,
    pub steps: &'w [Step],
    /// Paragraphs for the opening comment.
    pub remarks: &'w [String],
}

impl Writer<'_, '_> {
    /// The module with each of `chosen`: a step and its tactic. It states `facts` and those that the tactics cite,
    /// without their derivations unless `derive` is set, so that a trial repeats no work.
    pub fn document(&self, chosen: &[(&Step, &Tactic)], facts: &BTreeSet<usize>, derive: bool) -> Document {
        let Planner { scope, outline, facts: all } = self.planner;
        let facts = with_needs(all, facts.iter().chain(chosen.iter().flat_map(|(_, tactic)| &tactic.facts)).copied());
        let facts = facts.into_iter().map(|fact| &all[fact]).collect_vec();
        let cited = chosen.iter().flat_map(|(step, tactic)| self.libraries(step.goal, tactic));
        let derived = facts.iter().filter_map(|fact| fact.derivation.as_ref()?.library);
        let tlaps = scope.tlaps_instance.is_none().then_some(Library::Tlaps);
        let libraries = cited.chain(derived).chain(tlaps).sorted().dedup().map(|library| library.module());

        let mut document = Document::default();
        let remarks = self.remarks.iter().map(|remark| layout::comment(remark)).join("\n\\*\n");
        let extends = [self.parent].into_iter().chain(libraries).join(", ");
        document
            .paragraph(&format!("{:-^RULE$}\n{remarks}\nEXTENDS {extends}", format!("---- MODULE {} ----", self.name)));
        if let Some(instance) = &scope.tlaps_instance {
            document.paragraph(&format!("{instance} == INSTANCE TLAPS"));
        }
        let mut assume = |title: &str, is_listed: &dyn Fn(&Fact) -> bool| {
            let listed = facts.iter().filter(|fact| is_listed(fact));
            let lines =
                listed.map(|fact| layout::definition(&format!("ASSUME {}", fact.name), &fact.formula)).join("\n");
            if !lines.is_empty() {
                document.paragraph(&format!("{}\n{lines}", layout::comment(title)));
            }
        };
        assume(
            "The theorem rests on these assumptions, which the spec does not make. Each holds in the instance that was \
             checked. Make sure that it holds in every instance that you care about.",
            &Fact::is_proposed,
        );
        assume("The spec's own assumptions, under names that a proof can cite.", &|fact| {
            fact.origin == Origin::Restated
        });
        let is_derived = |fact: &Fact| fact.origin == Origin::Catalogue && fact.derivation.is_some();
        assume("Derived elsewhere.", &|fact| is_derived(fact) && !derive);
        outline.definitions.iter().for_each(|definition| _ = document.paragraph(definition));
        for fact in facts.iter().filter(|fact| is_derived(fact) && derive) {
            let statement = layout::definition(&format!("LEMMA {}", fact.name), &fact.formula);
            let proof = fact.derivation.iter().map(|derivation| &derivation.proof).join("");
            document.lemma(&fact.name, &format!("{statement}\n{proof}"));
        }
        let mut section = String::new();
        for (step, tactic) in chosen {
            let title = self.section(step.goal);
            if title != section {
                document.section(&title);
                section = title;
            }
            document.lemma(&step.name, &self.lemma(step, tactic));
        }
        document.text += &("=".repeat(RULE) + "\n");
        document
    }

    fn section(&self, goal: Goal) -> String {
        let outline = self.planner.outline;
        match goal {
            Goal::Initial(_) | Goal::Initiation => format!("{} holds initially.", outline.invariant),
            Goal::Preserved { action, .. } | Goal::Action(action) => {
                format!("{} preserves {}.", outline.actions[action].text, outline.invariant)
            }
            _ => format!("So {} always holds.", outline.invariant),
        }
    }

    pub fn lemma(&self, step: &Step, tactic: &Tactic) -> String {
        let keyword = if step.goal == Goal::Theorem { "THEOREM" } else { "LEMMA" };
        let statement = layout::definition(&format!("{keyword} {}", step.name), &self.statement(step.goal, tactic));
        let split = match tactic.style {
            Style::Direct => None,
            Style::Split => self.split_proof(step.goal, tactic),
            Style::Lean | Style::Bare => self.lean_proof(step.goal, tactic),
        };
        format!("{statement}\n{}", split.unwrap_or_else(|| self.justification(2, step.goal, tactic, &[])))
    }

    /// `Spec => []Safety`
    pub fn theorem(&self) -> String {
        let outline = self.planner.outline;
        let always = outline.constraints.iter().map(|constraint| format!("[]{}", constraint.text));
        let boxed = self.allowed_steps().map(|step| format!("[]{step}"));
        let premise = [outline.behaviour.clone()].into_iter().chain(always).chain(boxed).join(" /\\ ");
        let safety = texts(&outline.safety).join(" /\\ ");
        if outline.safety.len() == 1 {
            format!("{premise} => []{safety}")
        } else {
            format!("{premise} => []({safety})")
        }
    }

    fn allowed_steps(&self) -> impl Iterator<Item = String> {
        let outline = self.planner.outline;
        outline.action_constraints.iter().map(|constraint| format!("[{}]_{}", constraint.text, outline.variables.text))
    }

    pub fn statement(&self, goal: Goal, tactic: &Tactic) -> String {
        let outline = self.planner.outline;
        let invariant = &outline.invariant;
        let initially = |conclusion: &str| {
            format!("{} => {conclusion}", texts([&outline.init].into_iter().chain(&outline.constraints)).join(" /\\ "))
        };
        let inside = || {
            texts(&outline.constraints).flat_map(|constraint| [format!("{constraint}'"), constraint].into_iter().rev())
        };
        let preserves = |before: Vec<String>, action: &Part, after: &str| {
            let step = action
                .binders
                .iter()
                .map(Binder::hypothesis)
                .chain(texts([action].into_iter().chain(&outline.action_constraints)));
            sequent(&before.into_iter().chain(inside()).chain(step).collect_vec(), &format!("{after}'"))
        };
        match goal {
            Goal::Initial(conjunct) => initially(&outline.conjuncts[conjunct].text),
            Goal::Initiation => initially(invariant),
            Goal::Preserved { conjunct, action } => {
                let support = texts(tactic.support.iter().map(|&lemma| &outline.conjuncts[lemma])).collect();
                preserves(support, &outline.actions[action], &outline.conjuncts[conjunct].text)
            }
            Goal::Action(action) => preserves(vec![invariant.clone()], &outline.actions[action], invariant),
            Goal::Stuttering => {
                sequent(&[invariant.clone(), format!("UNCHANGED {}", outline.variables.text)], &format!("{invariant}'"))
            }
            Goal::Consecution => {
                let step = format!("[{}]_{}", outline.next, outline.variables.text);
                let mut premises =
                    [invariant.clone()].into_iter().chain(inside()).chain([step]).chain(self.allowed_steps());
                format!("{} => {invariant}'", premises.join(" /\\ "))
            }
            Goal::Safety(safety) => format!("{invariant} => {}", outline.safety[safety].text),
            Goal::Theorem => self.theorem(),
        }
    }

    fn libraries(&self, goal: Goal, tactic: &Tactic) -> Vec<Library> {
        if tactic.depth < Depth::Library {
            return Vec::new();
        }
        self.planner.libraries(&self.planner.reach(goal, &tactic.support, tactic.depth))
    }

    fn names(&self, is_wanted: impl Fn(Goal) -> bool) -> Vec<String> {
        self.steps.iter().filter(|step| is_wanted(step.goal)).map(|step| step.name.clone()).collect()
    }

    /// The one `BY` of a step, which also cites the steps `earlier`.
    pub fn justification(&self, indent: usize, goal: Goal, tactic: &Tactic, earlier: &[String]) -> String {
        let Planner { scope, outline, facts } = self.planner;
        let whole = std::slice::from_ref(&outline.invariant);
        match goal {
            Goal::Initiation => return by(indent, &self.names(|goal| matches!(goal, Goal::Initial(_))), whole),
            Goal::Action(own) => {
                let leaves = self.names(|goal| matches!(goal, Goal::Preserved { action, .. } if action == own));
                return by(indent, &leaves, whole);
            }
            Goal::Consecution => {
                let cases = self.names(|goal| matches!(goal, Goal::Action(_) | Goal::Stuttering));
                return by(indent, &cases, &outline.action_wrappers);
            }
            Goal::Theorem => {
                let mut cited =
                    self.names(|goal| matches!(goal, Goal::Initiation | Goal::Consecution | Goal::Safety(_)));
                cited.push(scope.pragma("PTL"));
                return by(indent, &cited, &outline.behaviour_wrappers);
            }
            _ => {}
        }
        let mut reach = self.planner.reach(goal, &tactic.support, tactic.depth);
        tactic.facts.iter().for_each(|&fact| reach.add(&facts[fact].reach));
        let mut opened = match goal {
            Goal::Stuttering | Goal::Safety(_) => whole.to_vec(),
            _ => Vec::new(),
        };
        if tactic.depth == Depth::Conjuncts {
            opened.extend(outline.conjunct_wrappers.iter().cloned());
        } else {
            opened.extend(
                self.planner.parts(goal, &tactic.support).into_iter().filter_map(|part| part.generated.clone()),
            );
            opened.extend(match tactic.depth {
                Depth::Variables => scope.stateful_expansions(&reach),
                _ => scope.expansions(&reach),
            });
        }
        let mut cited = earlier.iter().map(String::as_str).collect_vec();
        cited.extend(tactic.facts.iter().map(|&fact| facts[fact].name.as_str()));
        cited.extend(
            self.libraries(goal, tactic)
                .into_iter()
                .flat_map(|library| library.theorems().iter().map(|theorem| &**theorem)),
        );
        by(indent, &cited, &opened.into_iter().unique().collect_vec())
    }
}

fn texts<'p, 'a: 'p>(parts: impl IntoIterator<Item = &'p Part<'a>>) -> impl Iterator<Item = String> {
    parts.into_iter().map(|part| part.text.clone())
}
