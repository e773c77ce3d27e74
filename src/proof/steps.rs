//! The steps of a proof, and for each the tactics to try, the most likely first.

use std::collections::BTreeSet;
use std::iter::once_with;

use itertools::Itertools;

use super::facts::{Fact, Use};
use super::library::Library;
use super::outline::{Outline, Part};
use super::reach::Reach;
use super::scope::Scope;
use super::support::Support;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    /// The conjunct holds initially.
    Initial(usize),
    Preserved {
        conjunct: usize,
        action: usize,
    },
    Stuttering,
    /// The invariant implies this safety property.
    Safety(usize),
    /// The rest only put other steps together.
    Initiation,
    Action(usize),
    Consecution,
    Theorem,
}

impl Goal {
    /// Does its proof stand without any other step?
    pub fn is_leaf(self) -> bool {
        matches!(self, Goal::Initial(_) | Goal::Preserved { .. } | Goal::Stuttering | Goal::Safety(_))
    }

    /// Can facts about the constants help it?
    fn takes_facts(self) -> bool {
        self.is_leaf() && self != Goal::Stuttering
    }
}

/// Which definitions a step opens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// Those between the invariant and its conjuncts.
    Conjuncts,
    /// Those that mention a variable, which is enough where the variables keep their values.
    Variables,
    #[default]
    Full,
    /// The same, and the step cites the library's theorems about the sets and sequences in them.
    Library,
    /// Like `Library`, but also the definitions that facts describe.
    Unrestricted,
}

/// The form of a step's proof. One that does not apply to a step falls back to `Direct`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Style {
    /// One `BY`.
    #[default]
    Direct,
    /// By the conjuncts or the leading `\A`s of the goal.
    Split,
    /// With tuples hidden, and without the types of sets of tuples.
    Lean,
    /// With tuples hidden, and only the types of the functions that change.
    Bare,
}

/// One way to prove a step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Tactic {
    /// The conjuncts that it assumes.
    pub support: BTreeSet<usize>,
    pub facts: BTreeSet<usize>,
    pub depth: Depth,
    pub style: Style,
}

impl Tactic {
    pub fn in_style(&self, style: Style) -> Tactic {
        Tactic { style, ..self.clone() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub name: String,
    pub goal: Goal,
    /// The most likely tactic.
    pub first: Tactic,
}

#[derive(Clone, Copy)]
pub(super) struct Planner<'p, 'a> {
    pub scope: &'p Scope<'a>,
    pub outline: &'p Outline<'a>,
    pub facts: &'p [Fact],
}

/// Every goal with a name, in the order of the module.
pub(super) fn goals(scope: &mut Scope, outline: &Outline) -> Vec<(String, Goal)> {
    let conjuncts = || outline.conjuncts.iter().map(|conjunct| &conjunct.label).enumerate();
    let whole = super::outline::label(&outline.invariant);
    let mut goals = conjuncts().map(|(at, label)| (format!("{label}_Init"), Goal::Initial(at))).collect_vec();
    goals.push(("Initiation".into(), Goal::Initiation));
    for (action, Part { label: suffix, .. }) in outline.actions.iter().enumerate() {
        goals.extend(
            conjuncts().map(|(conjunct, label)| (format!("{label}_{suffix}"), Goal::Preserved { conjunct, action })),
        );
        goals.push((format!("{whole}_{suffix}"), Goal::Action(action)));
    }
    goals.extend([("Stuttering".into(), Goal::Stuttering), ("Consecution".into(), Goal::Consecution)]);
    let implied = outline.safety.iter().enumerate().filter(|(_, safety)| safety.text != outline.invariant);
    goals.extend(implied.map(|(at, safety)| (format!("{whole}_Implies_{}", safety.label), Goal::Safety(at))));
    goals.push(("Invariance".into(), Goal::Theorem));
    goals.into_iter().map(|(name, goal)| (scope.fresh(&name), goal)).collect()
}

impl<'p, 'a> Planner<'p, 'a> {
    /// The formulas in the statement of a step that assumes `support`.
    pub fn parts(&self, goal: Goal, support: &BTreeSet<usize>) -> Vec<&'p Part<'a>> {
        let outline = self.outline;
        let mut parts = support.iter().map(|&conjunct| &outline.conjuncts[conjunct]).collect_vec();
        match goal {
            Goal::Initial(conjunct) => {
                parts.extend([&outline.init, &outline.conjuncts[conjunct]].into_iter().chain(&outline.constraints))
            }
            Goal::Preserved { action, .. } => {
                parts.extend(
                    [&outline.actions[action]]
                        .into_iter()
                        .chain(&outline.constraints)
                        .chain(&outline.action_constraints),
                );
            }
            Goal::Stuttering => parts.push(&outline.variables),
            Goal::Safety(safety) => parts.push(&outline.safety[safety]),
            _ => {}
        }
        parts
    }

    /// All that those formulas mention.
    pub fn reach(&self, goal: Goal, support: &BTreeSet<usize>, depth: Depth) -> Reach {
        let mut reach = Reach::default();
        self.parts(goal, support).into_iter().for_each(|part| reach.add(&part.reach));
        if depth == Depth::Unrestricted {
            self.scope.open_opaque(&mut reach);
        }
        reach
    }

    /// A tactic with the facts that it probably needs, or with every fact about what it mentions.
    fn tactic(&self, goal: Goal, support: BTreeSet<usize>, every_fact: bool) -> Tactic {
        let reach = self.reach(goal, &support, Depth::Full);
        let is_likely = |fact: &Fact| match &fact.usage {
            Use::Always => true,
            Use::Initially(conjuncts) => matches!(goal, Goal::Initial(conjunct) if conjuncts.contains(&conjunct)),
            Use::OnRetry => false,
        };
        let facts =
            self.facts.iter().positions(|fact| fact.concerns(&reach, every_fact) && (every_fact || is_likely(fact)));
        let needs_library = !every_fact && self.libraries(&reach).contains(&Library::FiniteSets);
        let depth = if needs_library { Depth::Library } else { Depth::Full };
        Tactic { support, facts: facts.collect(), depth, style: Style::Direct }
    }

    /// The library modules that have theorems about what `reach` mentions.
    pub fn libraries(&self, reach: &Reach) -> Vec<Library> {
        let mentions =
            |names: &[&str]| names.iter().any(|name| reach.names.contains(name) && !self.scope.declares(name));
        let wanted = [
            (Library::FiniteSets, mentions(&["Cardinality", "IsFiniteSet"])),
            (Library::Sequences, mentions(&["Seq", "Len", "Append", "Head", "Tail", "SubSeq"])),
        ];
        wanted
            .into_iter()
            .filter(|&(library, wanted)| wanted && self.scope.can_extend(library))
            .map(|pair| pair.0)
            .collect()
    }

    /// Never empty. Each is worked out only when it is asked for: most steps need one, and the last assume everything.
    pub fn tactics(self, goal: Goal, support: &Support) -> impl Iterator<Item = Tactic> {
        let usual = once_with(move || self.usual(goal, support));
        let retries = once_with(move || self.retries(goal, support));
        self.shortcut(goal).into_iter().chain(usual.flatten().chain(retries.flatten()))
    }

    /// For a step that holds by its form alone.
    fn shortcut(&self, goal: Goal) -> Option<Tactic> {
        let outline = self.outline;
        match goal {
            Goal::Preserved { conjunct, action } => {
                let is_untouched =
                    outline.conjuncts[conjunct].reach.names.is_disjoint(&outline.actions[action].reach.written);
                is_untouched.then(|| Tactic {
                    support: [conjunct].into(),
                    depth: Depth::Variables,
                    ..Tactic::default()
                })
            }
            Goal::Safety(safety) => {
                let name = &outline.safety[safety].text;
                let is_part = outline.conjunct_wrappers.contains(name)
                    || outline.conjuncts.iter().any(|conjunct| conjunct.text == *name);
                is_part.then(|| Tactic { depth: Depth::Conjuncts, ..Tactic::default() })
            }
            _ => None,
        }
    }

    /// The conjuncts that a step may assume, from the fewest to the most.
    fn supports(self, goal: Goal, support: &Support) -> impl Iterator<Item = BTreeSet<usize>> {
        let (outline, mut known) = (self.outline, Vec::new());
        if let Goal::Preserved { conjunct, action } = goal {
            let own = |found: BTreeSet<usize>| {
                found.into_iter().chain(outline.types.iter().copied()).chain([conjunct]).collect()
            };
            known.extend(support.of(conjunct, action).map(own));
        }
        let has_state_before = goal.is_leaf() && !matches!(goal, Goal::Initial(_));
        let most = if has_state_before { outline.conjuncts.len() } else { 0 };
        known.into_iter().chain(once_with(move || (0..most).collect()))
    }

    fn usual(&self, goal: Goal, support: &Support) -> Vec<Tactic> {
        let fewest = self.supports(goal, support).next().unwrap_or_default();
        if !goal.takes_facts() {
            let depth = if goal == Goal::Stuttering { Depth::Variables } else { Depth::Full };
            let direct = Tactic { support: fewest, depth, ..Tactic::default() };
            return vec![direct.clone(), direct.in_style(Style::Split)];
        }
        let narrow = self.tactic(goal, fewest, false);
        // Z3 rarely survives quantified facts together with its axioms for tuples.
        let has_quantified_fact = narrow.facts.iter().any(|&fact| self.facts[fact].formula.contains("\\E"));
        let is_lean = has_quantified_fact && !self.reach(goal, &narrow.support, narrow.depth).tuples.is_empty();
        let styles = is_lean.then_some(Style::Lean).into_iter().chain([Style::Direct, Style::Lean, Style::Split]);
        styles.map(|style| narrow.in_style(style)).collect()
    }

    fn retries(&self, goal: Goal, support: &Support) -> Vec<Tactic> {
        let mut tactics = Vec::new();
        if !goal.takes_facts() {
            return tactics;
        }
        let supports = self.supports(goal, support).collect_vec();
        let narrow = self.tactic(goal, supports[0].clone(), false);
        let informed = self.tactic(goal, supports[0].clone(), true);
        let wider = supports[1..].iter().map(|support| self.tactic(goal, support.clone(), false)).collect_vec();
        let widest = self.tactic(goal, supports[supports.len() - 1].clone(), true);
        let is_theorem = |fact: &&usize| self.facts[**fact].derivation.as_ref().is_some_and(|proof| proof.is_routine);
        let alone = informed.facts.difference(&narrow.facts).filter(is_theorem).map(|&fact| BTreeSet::from([fact]));
        tactics.extend([BTreeSet::new()].into_iter().chain(alone).map(|facts| Tactic { facts, ..narrow.clone() }));
        tactics.extend(wider.iter().cloned().chain([narrow.in_style(Style::Bare)]));
        // These come late: an unneeded fact can help by luck, and would then be listed as an assumption.
        tactics.extend([Style::Lean, Style::Direct, Style::Split].map(|style| informed.in_style(style)));
        tactics.extend(wider.iter().flat_map(|wide| [Style::Lean, Style::Split].map(|style| wide.in_style(style))));
        let with_library = Tactic { depth: Depth::Library, ..informed.clone() };
        tactics.extend([widest, with_library.in_style(Style::Direct), with_library.in_style(Style::Split)]);
        tactics.push(Tactic { depth: Depth::Unrestricted, ..informed });
        tactics
    }
}
