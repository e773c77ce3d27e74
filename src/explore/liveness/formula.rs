//! Temporal formulas over numbered predicates, in negation normal form.
//!
//! Formulas are interned, and simplified as they are built. The aim of the simplifications is to bring *limit*
//! formulas, the Boolean combinations of `[]<>p` and `<>[]p`, to the top: they need no tableau.

use ahash::AHashMap;

use super::graph::Label;
use crate::value::deeper;

/// An index into [`Formulas`].
pub type Formula = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    State(usize),
    Step(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// The atom has this truth value.
    Is(Atom, bool),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Always(Formula),
    Eventually(Formula),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No temporal operator: true or false of a single step.
    Instant,
    /// Depends only on the steps that recur for ever.
    Limit,
    General,
}

#[derive(Debug)]
pub struct Formulas {
    forms: Vec<(Form, Kind)>,
    numbers: AHashMap<Form, Formula>,
    negations: AHashMap<Formula, Formula>,
}

pub const TRUE: Formula = 0;
pub const FALSE: Formula = 1;

impl Formulas {
    pub fn new() -> Formulas {
        let mut formulas = Formulas { forms: Vec::new(), numbers: AHashMap::new(), negations: AHashMap::new() };
        formulas.intern(Form::And(Vec::new()), Kind::Instant);
        formulas.intern(Form::Or(Vec::new()), Kind::Instant);
        formulas
    }

    fn intern(&mut self, form: Form, kind: Kind) -> Formula {
        *self.numbers.entry(form).or_insert_with_key(|form| {
            self.forms.push((form.clone(), kind));
            self.forms.len() - 1
        })
    }

    pub fn form(&self, formula: Formula) -> &Form {
        &self.forms[formula].0
    }

    pub fn kind(&self, formula: Formula) -> Kind {
        self.forms[formula].1
    }

    pub fn atom(&mut self, atom: Atom) -> Formula {
        self.intern(Form::Is(atom, true), Kind::Instant)
    }

    /// The conjuncts of `formula` if `conjunction`, else its disjuncts.
    pub fn parts(&self, conjunction: bool, formula: Formula) -> Vec<Formula> {
        match (self.form(formula), conjunction) {
            (Form::And(parts), true) | (Form::Or(parts), false) => parts.clone(),
            _ => vec![formula],
        }
    }

    /// The conjunction of `parts` if `conjunction`, else their disjunction.
    pub fn join(&mut self, conjunction: bool, parts: impl IntoIterator<Item = Formula>) -> Formula {
        let mut parts: Vec<Formula> = parts.into_iter().flat_map(|part| self.parts(conjunction, part)).collect();
        parts.sort_unstable();
        parts.dedup();
        let decisive = if conjunction { FALSE } else { TRUE };
        if parts.contains(&decisive) {
            return decisive;
        }
        if let [only] = parts[..] {
            return only;
        }
        let all = |kind: &Kind| parts.iter().all(|&part| self.kind(part) == *kind);
        let kind = [Kind::Instant, Kind::Limit].into_iter().find(all).unwrap_or(Kind::General);
        self.intern(if conjunction { Form::And(parts) } else { Form::Or(parts) }, kind)
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        self.join(true, parts)
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        self.join(false, parts)
    }

    pub fn always(&mut self, body: Formula) -> Formula {
        self.modal(true, body)
    }

    pub fn eventually(&mut self, body: Formula) -> Formula {
        self.modal(false, body)
    }

    /// `[]body` if `always`, else `<>body`. The comments speak of `[]`; each law has its dual.
    fn modal(&mut self, always: bool, body: Formula) -> Formula {
        let wrap = if always { Form::Always } else { Form::Eventually };
        match self.kind(body) {
            _ if body == TRUE || body == FALSE => return body,
            Kind::Limit => return body,
            Kind::Instant => return self.intern(wrap(body), Kind::General),
            Kind::General => {}
        }
        deeper(|| match (self.form(body).clone(), always) {
            (Form::Always(_), true) | (Form::Eventually(_), false) => body,
            (Form::Always(inner) | Form::Eventually(inner), _) if self.kind(inner) == Kind::Instant => {
                self.intern(wrap(body), Kind::Limit)
            }
            // [](F /\ G) is []F /\ []G.
            (Form::And(parts), true) | (Form::Or(parts), false) => {
                let parts: Vec<Formula> = parts.into_iter().map(|part| self.modal(always, part)).collect();
                self.join(always, parts)
            }
            // [](F \/ L) is []F \/ L, since a limit formula holds of all suffixes or of none.
            (Form::And(parts) | Form::Or(parts), _) if parts.iter().any(|&part| self.kind(part) == Kind::Limit) => {
                let (mut limits, rest): (Vec<_>, Vec<_>) = parts.iter().partition(|&&p| self.kind(p) == Kind::Limit);
                let rest = self.join(!always, rest);
                limits.push(self.modal(always, rest));
                self.join(!always, limits)
            }
            _ => self.intern(wrap(body), Kind::General),
        })
    }

    pub fn not(&mut self, formula: Formula) -> Formula {
        if let Some(&known) = self.negations.get(&formula) {
            return known;
        }
        let negation = deeper(|| match self.form(formula).clone() {
            Form::Is(atom, truth) => self.intern(Form::Is(atom, !truth), Kind::Instant),
            ref junction @ (Form::And(ref parts) | Form::Or(ref parts)) => {
                let parts: Vec<Formula> = parts.iter().map(|&part| self.not(part)).collect();
                self.join(matches!(junction, Form::Or(_)), parts)
            }
            modal @ (Form::Always(body) | Form::Eventually(body)) => {
                let body = self.not(body);
                self.modal(matches!(modal, Form::Eventually(_)), body)
            }
        });
        self.negations.insert(formula, negation);
        negation
    }

    /// `IF condition THEN yes ELSE no`
    pub fn branch(&mut self, condition: Formula, yes: Formula, no: Formula) -> Formula {
        let otherwise = self.not(condition);
        let arms = [self.and([condition, yes]), self.and([otherwise, no])];
        self.or(arms)
    }

    /// `SF` if `strong`, else `WF`.
    pub fn fair(&mut self, strong: bool, enabled: Formula, step: Formula) -> Formula {
        let disabled = self.not(enabled);
        let wanted = if strong { step } else { self.or([disabled, step]) };
        let sometime = self.eventually(wanted);
        let recurs = self.always(sometime);
        if !strong {
            return recurs;
        }
        let stays_disabled = self.always(disabled);
        let ends_disabled = self.eventually(stays_disabled);
        self.or([ends_disabled, recurs])
    }

    /// The truth of an instant formula on a step.
    pub fn holds(&self, formula: Formula, label: Label) -> bool {
        match self.form(formula) {
            Form::Is(Atom::State(predicate), truth) => label.state(*predicate) == *truth,
            Form::Is(Atom::Step(predicate), truth) => label.step(*predicate) == *truth,
            Form::And(parts) => deeper(|| parts.iter().all(|&part| self.holds(part, label))),
            Form::Or(parts) => deeper(|| parts.iter().any(|&part| self.holds(part, label))),
            Form::Always(_) | Form::Eventually(_) => unreachable!("a temporal formula is not true of one step"),
        }
    }
}
