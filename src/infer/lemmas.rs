//! Lemmas coming and going: each is known to every instance, and takes the proofs that rest on it when it goes.

use tla_grammar::Span;

use super::instance::Instance;
use super::phrase::Phraser;
use super::strengthen::{Inference, Lemma};
use super::vocabulary::Clause;
use super::{Event, State};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::induct::LemmaId;
use crate::model::Formula;
use crate::model::ir::Level;

/// Low, so that pruning keeps the user's wording where it can.
const HINT_COST: f32 = 1.0;

impl Inference<'_> {
    pub fn phrase(&self, clause: &Clause) -> String {
        let is_partial = |shape| self.evidence.is_partial(shape);
        Phraser::new(&self.evidence.vocabulary, &|name| self.names.is_taken(name), &is_partial).clause(clause)
    }

    /// Makes a lemma active, unless its text fails in an initial state or admits the state that it should exclude.
    pub fn adopt(
        &mut self,
        text: String,
        clause: Option<Clause>,
        cost: f32,
        excluded: Option<(usize, &State)>,
    ) -> Result<Option<LemmaId>> {
        let known = self.lemmas.iter().position(|lemma| lemma.text == text);
        let id = LemmaId(known.unwrap_or(self.lemmas.len()));
        if known.is_none() {
            let name = format!("L{}", id.0 + 1 - self.goals);
            let lower = |instance: &mut Instance| {
                Ok(Formula { name: name.clone(), expr: instance.model.lower_text(&text, &[], self.sources)? })
            };
            let Ok(formulas) = self.instances.iter_mut().map(lower).collect::<Result<Vec<_>>>() else {
                self.ban(clause);
                return Ok(None);
            };
            self.instances
                .iter_mut()
                .zip(&formulas)
                .for_each(|(instance, formula)| _ = instance.checker.add(&instance.model, formula));
            self.lemmas.push(Lemma { text, clause: clause.clone(), cost, active: false, rounds: 0 });
        }
        let mut is_good = !excluded.is_some_and(|(instance, state)| self.instances[instance].checker.holds(id, state));
        for index in 0..self.instances.len() {
            if is_good && let Some(state) = self.instances[index].checker.initiation(id)? {
                self.evidence.recall(index, vec![state]);
                is_good = false;
            }
        }
        if is_good {
            self.lemmas[id.0].active = true
        } else {
            self.ban(clause)
        }
        Ok(is_good.then_some(id))
    }

    /// A hint is a lemma like any other, if the reachable states admit it.
    pub fn take_hint(&mut self, text: String, span: Span) -> Result<()> {
        let mut model = self.instances[0].model.clone();
        let problem = match model.lower_text(&text, &[], self.sources) {
            Err(error) => error.message,
            Ok(expr) if model.ir.level(expr) > Level::State => "it is not about one state".to_owned(),
            Ok(_) => match self.adopt(text, None, HINT_COST, None)? {
                None => "an initial state breaks it".to_owned(),
                Some(lemma) => {
                    let admits = |instance: &mut Instance| {
                        instance.states.iter().all(|state| instance.checker.holds(lemma, state))
                    };
                    if self.is_goal(lemma) || self.instances.iter_mut().all(admits) {
                        return Ok(());
                    }
                    self.deactivate(lemma);
                    "a reachable state breaks it".to_owned()
                }
            },
        };
        let warning = Diagnostic::new(ErrorKind::Spec, format!("this lemma is not used: {problem}")).at(span);
        (self.observe)(Event::Warning(&warning));
        Ok(())
    }

    pub fn penalise(&mut self, lemma: LemmaId, cost: f32) {
        self.lemmas[lemma.0].clause.iter().for_each(|clause| self.evidence.penalties.add(clause, cost));
    }

    pub fn ban(&mut self, clause: Option<Clause>) {
        clause.into_iter().for_each(|clause| self.evidence.penalties.ban(clause));
    }

    pub fn retract(&mut self, lemma: LemmaId, why: &str) {
        (self.observe)(Event::Retracted { name: &self.instances[0].checker.lemma(lemma).name, why });
        self.deactivate(lemma);
    }

    pub fn deactivate(&mut self, lemma: LemmaId) {
        self.lemmas[lemma.0].active = false;
        for instance in &mut self.instances {
            instance.support.retain(|node, support| node.0 != lemma && !support.contains(&lemma));
        }
    }
}
