//! The invariant as a module that extends the spec, with a `.cfg` under which TLC checks it.

use itertools::Itertools;
use tla_grammar::config::Config;

use crate::diagnostic::Sources;
use crate::induct::TypeInvariant;
use crate::model::Spec;

#[derive(Clone, Debug)]
pub struct Module {
    pub name: String,
    pub text: String,
    /// The name of the whole conjunction.
    pub invariant: String,
    pub type_invariant: String,
    /// Names and formulas.
    pub lemmas: Vec<(String, String)>,
    safety: Vec<String>,
}

impl Module {
    pub fn name_for(spec: &Spec) -> String {
        format!("{}_Ind", spec.name())
    }

    pub(super) fn new(spec: &Spec, types: &TypeInvariant, safety: &[String], lemmas: Vec<String>) -> Module {
        let is_free =
            |stem: &String| (1..=lemmas.len()).map(|n| format!("{stem}{n}")).all(|name| spec.fresh_name(&name) == name);
        let stem = (0..).map(|bars| format!("Lemma{}", "_".repeat(bars))).find(is_free).unwrap_or_default();
        let lemmas = (1..).map(|number| format!("{stem}{number}")).zip(lemmas).collect_vec();
        let (name, invariant, type_invariant) =
            (Module::name_for(spec), spec.fresh_name("Ind"), types.formula.name.clone());
        let conjunction = |name: &str, parts: Vec<&String>| match &parts[..] {
            [] => format!("{name} == TRUE\n\n"),
            _ => format!("{name} ==\n{}\n", parts.iter().map(|part| format!("  /\\ {part}\n")).join("")),
        };
        let rule = "-".repeat(76usize.saturating_sub(name.len() + 9).max(8) / 2);
        let mut text = format!("{rule} MODULE {name} {rule}\nEXTENDS {}\n\n", spec.name());
        if types.declared.as_ref() != Some(&type_invariant) {
            text += &conjunction(&type_invariant, types.declared.iter().chain(&types.inferred).collect());
        }
        text.extend(lemmas.iter().map(|(name, formula)| format!("{name} ==\n  {formula}\n\n")));
        text += &conjunction(
            &invariant,
            [&type_invariant].into_iter().chain(safety).chain(lemmas.iter().map(|lemma| &lemma.0)).collect(),
        );
        text += &format!("{}\n", "=".repeat(76));
        Module { name, text, invariant, type_invariant, lemmas, safety: safety.to_vec() }
    }

    /// TLC checks invariants in the states that a constraint cuts too, where the type invariant need not hold.
    pub fn config_text(&self, config: &Config, assumes_constraint: bool, sources: &Sources) -> String {
        let mut text = String::new();
        let mut section = |keyword: &str, entries: Vec<&str>| match &entries[..] {
            [] => {}
            [only] => text += &format!("{keyword} {only}\n"),
            _ => text += &format!("{keyword}\n{}", entries.iter().map(|entry| format!("  {entry}\n")).join("")),
        };
        fn names<'a>(names: impl IntoIterator<Item = &'a tla_grammar::ast::Name>) -> Vec<&'a str> {
            names.into_iter().map(|name| name.text.as_str()).collect()
        }
        section("SPECIFICATION", names(&config.specification));
        section("INIT", names(&config.init));
        section("NEXT", names(&config.next));
        section("CONSTANTS", config.constants.iter().map(|constant| sources.text(constant.span)).collect());
        section("CONSTRAINT", names(&config.constraints));
        section("ACTION_CONSTRAINT", names(&config.action_constraints));
        let parts = self.safety.iter().chain(self.lemmas.iter().map(|lemma| &lemma.0)).map(String::as_str);
        section("INVARIANT", if assumes_constraint { parts.collect() } else { vec![&self.invariant] });
        section("CHECK_DEADLOCK", vec!["FALSE"]);
        text
    }

    /// The lemmas as a grammar file of hints.
    pub fn hints_text(&self) -> String {
        let lemmas = self.lemmas.iter().map(|(_, formula)| format!("LEMMA {formula}\n")).join("");
        format!("\\* The lemmas so far. The next run starts from them, and from any that you add.\n{lemmas}")
    }
}
