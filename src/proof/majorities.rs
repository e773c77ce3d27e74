//! Facts about a set of quorums that is defined by counting, such as `{Q \in SUBSET Node : 2 * Cardinality(Q) > N}`.
//!
//! No back end can count. So the facts are proved once from tlapm's library, and the definition stays closed.

use itertools::Itertools;
use tla_grammar::ast::ExprKind;

use super::facts::{Catalogue, Derivation, Use};
use super::layout;
use super::library::Library;

/// One way to speak of the quorums: `Quorum` over `Node`, or `Quorums(S)` over any subset `S` of `Node`.
struct Majority<'m> {
    definition: &'m str,
    /// The constant set that holds every member.
    universe: &'m str,
    /// The parameter, if the definition has one.
    subset: Option<String>,
}

impl Catalogue<'_, '_> {
    pub(super) fn majorities(&mut self) {
        for (definition, body) in self.scope.operators().collect_vec() {
            let ExprKind::SetFilter(bound, _) = &body.kind else { continue };
            let reach = self.scope.reach(body);
            let Some(ExprKind::Apply(operator, operand)) = bound.domain.as_ref().map(|domain| &domain.kind) else {
                continue;
            };
            if operator.text != "SUBSET" || !reach.names.contains("Cardinality") || self.scope.mentions_variable(&reach)
            {
                continue;
            }
            let Some(base) = operand[0].as_name().map(|name| name.text.as_str()) else { continue };
            let (universes, subset) = match &definition.parameters[..] {
                [] if self.sets.contains(&base) => (vec![base], None),
                [parameter] if parameter.name.text == base => {
                    (self.sets.clone(), Some(self.scope.fresh_variable("S", &[])))
                }
                _ => continue,
            };
            let opened = self.scope.expansions(&self.scope.reach_of_name(&definition.name.text));
            for universe in universes {
                let majority = Majority { definition: &definition.name.text, universe, subset: subset.clone() };
                if self.describe(&majority, &opened).is_some() {
                    self.scope.opaque.insert(definition.name.text.clone());
                }
            }
        }
    }

    /// Adds the facts about `majority`, unless its members fail to intersect.
    fn describe(&mut self, majority: &Majority, opened: &[String]) -> Option<()> {
        let &Majority { definition, universe, .. } = majority;
        let outer = majority.subset.iter().map(String::as_str).collect_vec();
        let [q, r, w] = ["Q", "R", "w"].map(|name| self.scope.fresh_variable(name, &outer));
        let (all, family, base, new) = match &majority.subset {
            Some(s) => (
                format!("\\A {s} \\in SUBSET {universe} : "),
                format!("{definition}({s})"),
                s.as_str(),
                format!("NEW {s} \\in SUBSET {universe}, "),
            ),
            None => (String::new(), definition.to_string(), universe, String::new()),
        };
        let subjects: &[&str] = if majority.subset.is_some() { &[definition, universe] } else { &[definition] };
        let witness = format!("{all}{}", self.witness(&family, &family, &outer));
        let finite = self.finite(universe)?;
        let open = opened.join(", ");
        let is_finite = layout::by(4, &[&self.facts[finite].name, "FS_Subset"], layout::NOTHING);
        let has_library = self.scope.can_extend(Library::FiniteSets);
        let mut add = |suffix: &str, formula: String, usage: Use, proof: String, counts: bool| {
            let fact = self.propose(&format!("{definition}{suffix}"), formula, subjects, Use::OnRetry)?;
            let (needs, library) =
                (counts.then_some(finite).into_iter().collect(), counts.then_some(Library::FiniteSets));
            self.facts[fact].usage = usage;
            self.facts[fact].derivation =
                (has_library || !counts).then_some(Derivation { needs, library, proof, is_routine: true });
            Some(())
        };
        let sizes = format!("Cardinality({q}) \\in Nat /\\ Cardinality({r}) \\in Nat /\\ Cardinality({base}) \\in Nat");
        let intersect = format!(
            "  <1> SUFFICES ASSUME {new}NEW {q} \\in {family}, NEW {r} \\in {family}
               PROVE  \\E {w} \\in {q} : {w} \\in {r}
    OBVIOUS
  <1>1. IsFiniteSet({base})
{is_finite}
  <1>2. {q} \\subseteq {base} /\\ {r} \\subseteq {base}
    BY DEF {open}
  <1>3. {sizes}
    BY <1>1, <1>2, FS_Subset, FS_CardinalityType
  <1>4. Cardinality({q}) + Cardinality({r}) > Cardinality({base})
    BY <1>3 DEF {open}
  <1>5. {q} \\cap {r} # {{}}
    BY <1>1, <1>2, <1>4, FS_MajoritiesIntersect
  <1> QED
    BY <1>5"
        );
        add("Witness", witness, Use::Always, intersect, true)?;
        add(
            &format!("In{universe}"),
            format!("{all}{family} \\subseteq SUBSET {base}"),
            Use::Always,
            format!("  BY DEF {open}"),
            false,
        );
        let grow = format!(
            "  <1> SUFFICES ASSUME {new}NEW {q} \\in {family}, NEW {r} \\in SUBSET {base}, {q} \\subseteq {r}
               PROVE  {r} \\in {family}
    OBVIOUS
  <1>1. IsFiniteSet({base}) /\\ IsFiniteSet({r})
{is_finite}
  <1>2. IsFiniteSet({q}) /\\ Cardinality({q}) <= Cardinality({r})
    BY <1>1, FS_Subset
  <1>3. {sizes}
    BY <1>1, <1>2, FS_CardinalityType
  <1> QED
    BY <1>2, <1>3 DEF {open}"
        );
        let closed =
            format!("{all}\\A {q} \\in {family}, {r} \\in SUBSET {base} : {q} \\subseteq {r} => {r} \\in {family}");
        add("Superset", closed, Use::OnRetry, grow, true);
        let whole = format!(
            "  <1> SUFFICES ASSUME {new}{base} # {{}} PROVE {base} \\in {family}
    OBVIOUS
  <1>1. IsFiniteSet({base})
{is_finite}
  <1>2. Cardinality({base}) \\in Nat /\\ Cardinality({base}) # 0
    BY <1>1, FS_CardinalityType, FS_EmptySet
  <1> QED
    BY <1>2 DEF {open}"
        );
        add("HasWhole", format!("{all}{base} # {{}} => {base} \\in {family}"), Use::OnRetry, whole, true);
        Some(())
    }
}
