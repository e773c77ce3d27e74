//! Facts about constants: the spec's ASSUMEs, and a catalogue of what a finite instance gives for free.
//!
//! Invariant: a fact from the catalogue mentions no variable and is true in the instance, so the assumptions of a proof
//! never contradict each other. Where the spec's ASSUMEs and definitions imply a fact, it is proved instead of assumed.

use std::collections::BTreeSet;

use itertools::Itertools;
use tla_grammar::ast::{Bound, Expr, ExprKind, Quantifier};

use super::layout;
use super::library::Library;
use super::outline::Outline;
use super::reach::Reach;
use super::scope::{Renames, Scope, junction};
use crate::model::Meaning;
use crate::value::{Value, View};

/// The value in the instance of a formula that is given as text.
pub(super) type Evaluate<'e> = &'e mut dyn FnMut(&str) -> Option<Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// A named ASSUME.
    Spec,
    /// An ASSUME without a name, which the proof module repeats under one.
    Restated,
    Catalogue,
}

/// Which steps cite a fact at their first attempt, of those that mention its subjects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Always,
    /// Those that prove one of these conjuncts initially.
    Initially(Vec<usize>),
    OnRetry,
}

#[derive(Clone, Debug)]
pub(super) struct Derivation {
    /// The facts that it cites. They come earlier in the list.
    pub needs: Vec<usize>,
    pub library: Option<Library>,
    pub proof: String,
    /// It is expected to go through, so it is written even where there is no tlapm to try it.
    pub is_routine: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Fact {
    pub name: String,
    pub formula: String,
    pub origin: Origin,
    pub usage: Use,
    /// For each of its conjuncts, the constants and definitions that it is about.
    subjects: Vec<Vec<String>>,
    /// The definitions that a step must open to make use of it.
    pub reach: Reach,
    pub derivation: Option<Derivation>,
    /// Only then may it be assumed if its derivation fails.
    pub holds_in_instance: bool,
}

impl Fact {
    /// A fact that relates several things concerns a step that mentions two of them. In a `wide` sense, one is enough
    /// for the spec's own assumptions.
    pub fn concerns(&self, reach: &Reach, wide: bool) -> bool {
        let enough = if wide && self.origin != Origin::Catalogue { 1 } else { 2 };
        self.subjects.iter().any(|subjects| {
            let mentioned = subjects.iter().filter(|subject| reach.names.contains(subject)).count();
            mentioned >= subjects.len().clamp(1, enough)
        })
    }

    /// Is it an assumption that the spec does not make?
    pub fn is_proposed(&self) -> bool {
        self.origin == Origin::Catalogue && self.derivation.is_none()
    }
}

pub(super) struct Catalogue<'s, 'a> {
    pub scope: &'s mut Scope<'a>,
    evaluate: Evaluate<'s>,
    pub facts: Vec<Fact>,
    /// The constants whose values are sets of anything but sets.
    pub sets: Vec<&'a str>,
}

impl<'s, 'a> Catalogue<'s, 'a> {
    /// The facts that follow from definitions. Those definitions become opaque, so this comes before the outline.
    pub fn new(scope: &'s mut Scope<'a>, evaluate: Evaluate<'s>) -> Self {
        let mut catalogue = Catalogue { scope, evaluate, facts: Vec::new(), sets: Vec::new() };
        catalogue.sets = catalogue.constants(|value| value.listed().is_some() && !is_family(value));
        catalogue.assumptions();
        catalogue.outsiders();
        catalogue.majorities();
        catalogue
    }

    pub fn finish(mut self, outline: &Outline<'a>) -> Vec<Fact> {
        self.numbers();
        self.distinct_values(outline);
        self.quorums();
        self.witnesses(outline);
        for set in self.sets.clone() {
            self.non_empty(set, &[set], Use::OnRetry);
            self.finite(set);
        }
        for (inner, outer) in self.sets.clone().into_iter().permutations(2).map(|pair| (pair[0], pair[1])) {
            self.propose(
                &format!("{inner}In{outer}"),
                format!("{inner} \\subseteq {outer}"),
                &[inner, outer],
                Use::OnRetry,
            );
            if inner < outer {
                let formula = format!("{inner} \\cap {outer} = {{}}");
                self.propose(&format!("{inner}Avoids{outer}"), formula, &[inner, outer], Use::OnRetry);
            }
        }
        self.facts
    }

    fn constants(&mut self, is_wanted: impl Fn(Value) -> bool) -> Vec<&'a str> {
        let names = self.scope.constants.iter().copied();
        names.filter(|name| (self.evaluate)(name).is_some_and(&is_wanted)).collect()
    }

    fn assumptions(&mut self) {
        for (assumption, quotable) in self.scope.assumptions.clone() {
            let formula = self.scope.quote(&assumption.body, &Renames::new(), &[]).filter(|_| quotable);
            if formula.as_ref().is_some_and(|formula| (self.evaluate)(formula) == Some(Value::FALSE)) {
                continue;
            }
            let reach = self.scope.reach(&assumption.body);
            let constants = |reach: &Reach| {
                let is_constant = |name: &&String| self.scope.spec.meaning(name) == Some(Meaning::Constant);
                reach.names.iter().filter(is_constant).cloned().collect_vec()
            };
            let conjuncts = junction(&assumption.body, "/\\").into_iter();
            let subjects = conjuncts.map(|conjunct| constants(&self.scope.reach(conjunct))).collect_vec();
            let about = constants(&reach).into_iter().take(2).join("");
            let (name, origin) = match &assumption.name {
                Some(name) => (name.text.clone(), Origin::Spec),
                None if formula.is_none() || about.is_empty() => continue,
                None => (self.scope.fresh(&format!("{about}Assumption")), Origin::Restated),
            };
            let formula = formula.unwrap_or_default();
            self.facts.push(Fact {
                name,
                formula,
                origin,
                usage: Use::Always,
                subjects,
                reach,
                derivation: None,
                holds_in_instance: true,
            });
        }
    }

    /// The spec's ASSUMEs that mention any of `subjects`, if between them they mention all.
    fn assumptions_about(&self, subjects: &[&str]) -> Vec<usize> {
        let subjects = subjects.iter().copied().filter(|subject| self.scope.declares(subject)).collect_vec();
        let mentions =
            |fact: &Fact, subject: &&str| fact.origin != Origin::Catalogue && fact.reach.names.contains(subject);
        let covered = subjects.iter().all(|subject| self.facts.iter().any(|fact| mentions(fact, subject)));
        self.facts.iter().positions(|fact| covered && subjects.iter().any(|subject| mentions(fact, subject))).collect()
    }

    /// Adds a fact if the instance satisfies it. If the spec's ASSUMEs speak of its subjects, they are trusted to be
    /// enough: it is kept for a retry, with an attempt to derive it from them.
    pub fn propose(&mut self, name: &str, formula: String, subjects: &[&str], usage: Use) -> Option<usize> {
        if let Some(known) = self.facts.iter().position(|fact| fact.formula == formula) {
            return Some(known);
        }
        if (self.evaluate)(&formula) != Some(Value::TRUE) {
            return None;
        }
        let needs = self.assumptions_about(subjects);
        let derivation = (!needs.is_empty()).then(|| self.derivation(needs, Reach::default(), false));
        let usage = if derivation.is_some() && usage == Use::Always { Use::OnRetry } else { usage };
        Some(self.add(name, formula, subjects, usage, derivation))
    }

    fn add(
        &mut self,
        name: &str,
        formula: String,
        subjects: &[&str],
        usage: Use,
        derivation: Option<Derivation>,
    ) -> usize {
        self.facts.push(Fact {
            name: self.scope.fresh(name),
            formula,
            origin: Origin::Catalogue,
            usage,
            subjects: vec![subjects.iter().map(|subject| subject.to_string()).unique().collect()],
            reach: Reach::default(),
            derivation,
            holds_in_instance: true,
        });
        self.facts.len() - 1
    }

    /// One `BY` that cites `needs`, and opens their definitions and those in `reach`.
    fn derivation(&self, needs: Vec<usize>, mut reach: Reach, is_routine: bool) -> Derivation {
        needs.iter().for_each(|&fact| reach.add(&self.facts[fact].reach));
        let cited = needs.iter().map(|&fact| &self.facts[fact].name).collect_vec();
        Derivation { proof: layout::by(2, &cited, &self.scope.expansions(&reach)), needs, library: None, is_routine }
    }

    /// `None == CHOOSE v : v \notin Value`, which no model checker can evaluate and which holds by set theory.
    fn outsiders(&mut self) {
        for (definition, body) in self.scope.operators().collect_vec() {
            if let ExprKind::Choose(bound, condition) = &body.kind
                && let ExprKind::Apply(operator, sides) = &condition.kind
                && operator.text == "\\notin"
                && (bound.domain.is_none() && definition.parameters.is_empty())
                && sides[0].as_name().is_some_and(|name| name.text == bound.names[0].text)
                && !self.scope.reach(&sides[1]).names.contains(&bound.names[0].text)
                && !self.scope.mentions_variable(&self.scope.reach(body))
                && let Some(set) = self.scope.quote(&sides[1], &Renames::new(), &[])
            {
                let name = definition.name.text.as_str();
                let proof = layout::by(2, &[self.scope.pragma("NoSetContainsEverything")], &[name]);
                let derivation = Derivation { needs: Vec::new(), library: None, proof, is_routine: true };
                let formula = layout::hang(&format!("{name} \\notin "), &set);
                let fact = self.add(&format!("{name}IsOutside"), formula, &[name], Use::Always, Some(derivation));
                self.facts[fact].reach = self.scope.reach(&sides[1]);
                self.facts[fact].holds_in_instance = false;
                self.scope.opaque.insert(name.to_string());
            }
        }
    }

    pub fn finite(&mut self, set: &str) -> Option<usize> {
        let formula = format!("IsFiniteSet({set})");
        self.propose(&format!("{set}IsFinite"), formula, &[set, "Cardinality"], Use::Always)
    }

    fn non_empty(&mut self, set: &str, subjects: &[&str], usage: Use) -> Option<usize> {
        self.propose(&format!("{}IsNotEmpty", subjects.concat()), format!("{set} # {{}}"), subjects, usage)
    }

    fn numbers(&mut self) {
        for number in self.constants(|value| matches!(value.view(), View::Int(_))) {
            let natural =
                self.propose(&format!("{number}IsNatural"), format!("{number} \\in Nat"), &[number], Use::Always);
            natural.or_else(|| {
                self.propose(&format!("{number}IsInteger"), format!("{number} \\in Int"), &[number], Use::Always)
            });
            self.propose(&format!("{number}IsPositive"), format!("{number} > 0"), &[number], Use::OnRetry);
        }
        for flag in self.constants(|value| matches!(value.view(), View::Bool(_))) {
            self.propose(&format!("{flag}IsBoolean"), format!("{flag} \\in BOOLEAN"), &[flag], Use::Always);
        }
    }

    /// Model values differ from each other and from everything else. In TLA+ they need not.
    fn distinct_values(&mut self, outline: &Outline<'a>) {
        let mut used = outline.init.reach.clone();
        outline.conjuncts.iter().chain(&outline.actions).for_each(|part| used.add(&part.reach));
        let mut atoms = self.constants(|value| matches!(value.view(), View::Model(_) | View::Str(_)));
        atoms.retain(|atom| used.names.contains(atom));
        for (atom, set) in atoms.iter().copied().cartesian_product(self.sets.clone()) {
            let usage = if self.are_united(atom, set) { Use::Always } else { Use::OnRetry };
            self.propose(&format!("{atom}NotIn{set}"), format!("{atom} \\notin {set}"), &[atom, set], usage);
            self.propose(&format!("{atom}In{set}"), format!("{atom} \\in {set}"), &[atom, set], Use::Always);
        }
        let pairs = atoms.iter().array_combinations().map(|[one, other]| format!("{one} # {other}"));
        let pairs = pairs.filter(|pair| (self.evaluate)(pair) == Some(Value::TRUE)).collect_vec();
        if !pairs.is_empty() {
            let formula = if let [pair] = &pairs[..] { pair.clone() } else { layout::bullets(&pairs) };
            self.propose("DistinctConstants", formula, &atoms, Use::Always);
        }
    }

    /// Does the spec write `set \cup {atom}` somewhere?
    fn are_united(&self, atom: &str, set: &str) -> bool {
        let mentions =
            |expr: &Expr, wanted: &str| expr.descendants().filter_map(Expr::as_name).any(|name| name.text == wanted);
        let mut parts = self.scope.operators().flat_map(|(_, body)| body.descendants());
        parts.any(|part| {
            matches!(&part.kind, ExprKind::Apply(name, _) if name.text == "\\cup")
                && mentions(part, atom)
                && mentions(part, set)
        })
    }

    /// Z3 does far better with a witness than with `Q \cap R # {}`, so that form replaces the spec's own.
    fn quorums(&mut self) {
        let families = self.constants(is_family);
        for (family, set) in families.iter().copied().cartesian_product(self.sets.clone()) {
            self.propose(
                &format!("{family}In{set}"),
                format!("{family} \\subseteq SUBSET {set}"),
                &[family],
                Use::Always,
            );
        }
        for (&one, &other) in
            families.iter().enumerate().flat_map(|(at, one)| families[at..].iter().map(move |other| (one, other)))
        {
            let name = if one == other { format!("{one}Witness") } else { format!("{one}Meets{other}") };
            let Some(fact) = self.propose(&name, self.witness(one, other, &[]), &[one, other], Use::Always) else {
                continue;
            };
            let says_so = |fact: &Fact| {
                let names = &fact.reach.names;
                fact.origin != Origin::Catalogue && [one, other, "\\cap"].iter().all(|name| names.contains(name))
            };
            let is_alone = |fact: &Fact| {
                one != other || families.iter().filter(|name| fact.reach.names.contains(name)).count() == 1
            };
            if let Some(stated) = self.facts.iter().position(|fact| says_so(fact) && is_alone(fact)) {
                self.facts[fact].derivation = Some(self.derivation(vec![stated], Reach::default(), true));
                self.facts[fact].usage = Use::Always;
                if !self.facts[stated].reach.names.iter().any(|name| ["\\subseteq", "SUBSET"].contains(&name.as_str()))
                {
                    self.facts[stated].usage = Use::OnRetry;
                }
            } else if self.assumptions_about(&[one, other]).iter().all(|&stated| is_typing(&self.facts[stated])) {
                self.facts[fact].usage = Use::Always;
            }
        }
    }

    /// Any member of `one` shares an element with any member of `other`.
    pub fn witness(&self, one: &str, other: &str, outer: &[&str]) -> String {
        let [q, r, w] = ["Q", "R", "w"].map(|name| self.scope.fresh_variable(name, outer));
        let members =
            if one == other { format!("{q}, {r} \\in {one}") } else { format!("{q} \\in {one}, {r} \\in {other}") };
        format!("\\A {members} : \\E {w} \\in {q} : {w} \\in {r}")
    }

    /// What a `\E` needs to be true at first: that its set has an element, and for a range, which.
    fn witnesses(&mut self, outline: &Outline<'a>) {
        for (index, conjunct) in outline.conjuncts.iter().enumerate() {
            let Some(body) = conjunct.body else { continue };
            // A `\A` over a variable, unlike one over a constant, usually holds vacuously at first.
            let is_fixed =
                |bound: &Bound| !bound.domain.iter().any(|set| self.scope.mentions_variable(&self.scope.reach(set)));
            let leading = std::iter::successors(Some(body), |expr| match &expr.kind {
                ExprKind::Quantified(_, bounds, inner) if bounds.iter().all(is_fixed) => Some(&**inner),
                _ => None,
            });
            let leading = leading.map(|expr| expr.span).collect_vec();
            for part in body.descendants() {
                let ExprKind::Quantified(Quantifier::Exists, bounds, _) = &part.kind else { continue };
                for domain in bounds.iter().filter_map(|bound| bound.domain.as_ref()) {
                    let Some(fact) = self.element_of(domain, leading.contains(&part.span)) else { continue };
                    match &mut self.facts[fact].usage {
                        Use::Initially(conjuncts) => conjuncts.push(index),
                        usage @ Use::OnRetry => *usage = Use::Initially(vec![index]),
                        Use::Always => {}
                    }
                }
            }
        }
    }

    fn element_of(&mut self, domain: &'a Expr, is_needed: bool) -> Option<usize> {
        let reach = self.scope.reach(domain);
        let text = self.scope.quote(domain, &Renames::new(), &[]).filter(|text| !text.contains('\n'))?;
        let constants = self.scope.constants.iter().copied().filter(|name| reach.names.contains(name)).collect_vec();
        if self.scope.mentions_variable(&reach) || constants.is_empty() {
            return None;
        }
        let unfolded = domain.as_name().and_then(|name| self.scope.body(&name.text)).unwrap_or(domain);
        let ExprKind::Apply(operator, ends) = &unfolded.kind else { return None };
        if operator.text != ".." {
            return is_needed.then(|| self.non_empty(&text, &constants, Use::OnRetry))?;
        }
        let formula = format!("{} \\in {text}", self.scope.quote(&ends[0], &Renames::new(), &[])?);
        let fact = self.propose(&format!("{}RangeHasFirst", constants.concat()), formula, &constants, Use::OnRetry)?;
        if let Some(Derivation { needs, .. }) = self.facts[fact].derivation.take() {
            self.facts[fact].derivation = Some(self.derivation(needs, reach.clone(), true));
        }
        self.facts[fact].reach = reach;
        Some(fact)
    }
}

/// `facts` with all that their derivations cite.
pub(super) fn with_needs(all: &[Fact], facts: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
    let (mut pending, mut closed) = (facts.into_iter().collect_vec(), BTreeSet::new());
    while let Some(fact) = pending.pop() {
        if closed.insert(fact) {
            pending.extend(all[fact].derivation.iter().flat_map(|derivation| &derivation.needs));
        }
    }
    closed
}

/// Does an ASSUME do no more than say which sets its constants come from?
fn is_typing(fact: &Fact) -> bool {
    !["\\A", "\\E"].iter().any(|quantifier| fact.formula.contains(quantifier))
}

fn is_family(value: Value) -> bool {
    value.listed().is_some_and(|items| !items.is_empty() && items.iter().all(|item| item.is_set()))
}
