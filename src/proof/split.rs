//! Proves a step in pieces: a conjunction one conjunct at a time, and a `\A` for arbitrary values.

use itertools::Itertools;
use tla_grammar::ast::{Expr, ExprKind, Quantifier};

use super::layout::{NOTHING, by, hang, sequent};
use super::module::Writer;
use super::outline::Binder;
use super::scope::{Renames, junction};
use super::steps::{Goal, Planner, Tactic};

impl Writer<'_, '_> {
    /// A proof in several steps, if the goal has parts.
    pub(super) fn split_proof(&self, goal: Goal, tactic: &Tactic) -> Option<String> {
        let Planner { scope, outline, .. } = self.planner;
        let (target, binders, prime): (_, &[Binder], _) = match goal {
            Goal::Initial(conjunct) => (&outline.conjuncts[conjunct], &[], false),
            Goal::Safety(safety) => (&outline.safety[safety], &[], false),
            Goal::Preserved { conjunct, action } => {
                (&outline.conjuncts[conjunct], &outline.actions[action].binders, true)
            }
            Goal::Stuttering | Goal::Action(_) => {
                let goals = outline.conjuncts.iter().map(|conjunct| format!("{}'", conjunct.text)).collect_vec();
                return Some(self.one_by_one(goal, tactic, &goals, &outline.invariant));
            }
            _ => return None,
        };
        // Only an ASSUME makes its hypotheses available to the steps below it.
        let mut proof = String::new();
        if !prime {
            let statement = self.statement(goal, tactic);
            let premise = statement.rsplit_once(" => ")?.0;
            proof = format!("  <1> SUFFICES ASSUME {premise} PROVE {}\n    OBVIOUS\n", target.text);
        }
        let after = |text: &str| if prime { hang("(", text) + ")'" } else { text.to_string() };
        let mut outer = binders.iter().map(|binder| binder.name.clone()).collect_vec();
        let quote = |expr: &Expr, renames: &Renames, outer: &[String]| {
            scope.quote(expr, renames, &outer.iter().map(String::as_str).collect_vec())
        };
        let (mut body, mut renames) = (target.body?, Renames::new());
        let items = junction(body, "/\\");
        if items.len() > 1 {
            let goals: Option<Vec<_>> = items.iter().map(|item| Some(after(&quote(item, &renames, &outer)?))).collect();
            return Some(proof + &self.one_by_one(goal, tactic, &goals?, &target.text));
        }
        let (mut arbitrary, mut has_fixed_domains) = (Vec::new(), true);
        while let ExprKind::Quantified(Quantifier::Forall, bounds, inner) = &body.kind {
            for bound in bounds {
                let set = bound.domain.as_ref().filter(|_| !bound.tuple)?;
                let is_fixed = !scope.mentions_variable(&scope.reach(set));
                has_fixed_domains &= is_fixed;
                for name in &bound.names {
                    let domain = quote(set, &renames, &outer)?;
                    let fresh = scope.fresh_variable(&name.text, &outer.iter().map(String::as_str).collect_vec());
                    arbitrary.push(
                        Binder { name: fresh.clone(), domain: if is_fixed { domain } else { after(&domain) } }
                            .hypothesis(),
                    );
                    renames.insert(name.text.clone(), fresh.clone());
                    outer.push(fresh);
                }
            }
            body = inner;
        }
        let instance = quote(body, &renames, &outer).filter(|_| !arbitrary.is_empty())?;
        let open = by(4, NOTHING, &[&target.text]);
        proof += &format!("{}\n{open}\n", hang("  <1> SUFFICES ", &sequent(&arbitrary, &after(&instance))));
        let mut earlier = Vec::new();
        if prime && has_fixed_domains {
            proof += &format!("{}\n{open}\n", hang("  <1>1. ", &instance));
            earlier.push("<1>1".to_string());
        }
        Some(format!("{proof}  <1> QED\n{}", self.justification(4, goal, tactic, &earlier)))
    }

    /// A step for each of `goals`, which together are the definition of `whole`.
    fn one_by_one(&self, goal: Goal, tactic: &Tactic, goals: &[String], whole: &str) -> String {
        let labels = (1..=goals.len()).map(|number| format!("<1>{number}")).collect_vec();
        let justification = self.justification(4, goal, tactic, &[]);
        let steps = labels
            .iter()
            .zip(goals)
            .map(|(label, goal)| format!("{}\n{justification}\n", hang(&format!("  {label}. "), goal)));
        format!("{}  <1> QED\n{}", steps.format(""), by(4, &labels, &[whole]))
    }
}
