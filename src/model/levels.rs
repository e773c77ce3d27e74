//! Checks levels: that nothing is primed twice, that `[]` is not applied to a bare action, and the like.
//!
//! Each definition gets a [`Summary`] of what it asks of its parameters, which is checked wherever it is applied or
//! its module instantiated.

use std::mem::{replace, take};
use std::sync::Arc;

use smallvec::SmallVec;
use tla_grammar::Span;
use tla_grammar::ast::Subscripted;

use super::ir::{Binder, Level};
use super::term::*;
use crate::diagnostic::{Diagnostic, Error, ErrorKind};
use crate::library::{Primitive, Special};
use crate::value::deeper;

pub enum Check {
    Definition(SymbolId),
    Formula(Term),
    Assumption(Term),
    Instance(InstanceId),
}

/// What stands for a parameter.
struct Actual {
    rank: Rank,
    operator: Option<SymbolId>,
    span: Span,
}

impl Rank {
    fn of(level: Level) -> Rank {
        Rank { level, carries: SmallVec::new() }
    }

    fn join(mut self, other: &Rank) -> Rank {
        self.level = self.level.max(other.level);
        for symbol in &other.carries {
            if !self.carries.contains(symbol) {
                self.carries.push(*symbol);
            }
        }
        self
    }
}

fn joined<'a>(ranks: impl IntoIterator<Item = &'a Rank>) -> Rank {
    ranks.into_iter().fold(Rank::of(Level::Constant), Rank::join)
}

/// The level that an operator's operands may have, and that of its result, where they are fixed.
fn signature(primitive: Primitive) -> Option<(Level, Level)> {
    let Primitive::Special(special) = primitive else { return None };
    match special {
        Special::Prime | Special::Unchanged => Some((Level::State, Level::Action)),
        Special::Enabled => Some((Level::Action, Level::State)),
        Special::Compose => Some((Level::Action, Level::Action)),
        Special::Always | Special::Eventually | Special::LeadsTo | Special::WhilePlus => {
            Some((Level::Temporal, Level::Temporal))
        }
        _ => None,
    }
}

pub fn check(program: &mut Program, checks: Vec<Check>) -> Vec<Error> {
    let mut checker = Checker { program, demands: Demands::default(), errors: Vec::new() };
    for check in checks {
        match check {
            Check::Definition(symbol) => checker.definition(symbol),
            Check::Formula(formula) => drop(checker.rank(&formula)),
            Check::Assumption(formula) => {
                let level = checker.rank(&formula).level;
                if level > Level::Constant {
                    checker
                        .report(formula.span, format!("an ASSUME must be constant, but this is {}", level.described()));
                }
            }
            Check::Instance(instance) => checker.instance(instance),
        }
        checker.demands = Demands::default();
    }
    checker.errors
}

/// The level of a symbol that is applied to constants.
pub fn level_of(program: &mut Program, symbol: SymbolId) -> Level {
    Checker { program, demands: Demands::default(), errors: Vec::new() }.apply(symbol, &[]).level
}

struct Checker<'a> {
    program: &'a mut Program,
    /// Those of the definition that is being summarised.
    demands: Demands,
    errors: Vec<Error>,
}

impl Checker<'_> {
    fn report(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(ErrorKind::Spec, message).at(span));
    }

    fn definition(&mut self, symbol: SymbolId) {
        let Some(summary) = self.summary(symbol) else { return };
        let is_primed = |param| summary.demands.limits.get(param).is_some_and(|&limit| limit < Level::Action);
        if self.program.definition(symbol).is_some_and(|it| it.recursive) && summary.params.iter().any(is_primed) {
            let Symbol { name, span, .. } = self.program.symbol(symbol);
            self.report(*span, format!("`{name}` is recursive, so it cannot prime a parameter"));
        }
    }

    fn instance(&mut self, id: InstanceId) {
        let instance = self.program.instance(id).clone();
        if instance.substitutions.is_empty() {
            return;
        }
        let definitions: Vec<_> = self.program.definitions_of(instance.module).map(|(_, symbol)| *symbol).collect();
        let is_variable =
            |(symbol, _): &(SymbolId, Term)| matches!(self.program.symbol(*symbol).kind, SymbolKind::Variable);
        let mut is_constant = !instance.substitutions.iter().any(is_variable);
        let actuals = self.substitutions(&instance);
        let errors = self.errors.len();
        let summaries: Vec<_> = definitions.into_iter().filter_map(|symbol| self.summary(symbol)).collect();
        is_constant &= summaries.iter().all(|summary| summary.rank.level == Level::Constant);
        for (target, actual) in &actuals {
            let Symbol { name, kind, .. } = self.program.symbol(*target).clone();
            let limit = if matches!(kind, SymbolKind::Variable) { Level::State } else { Level::Constant };
            let shifts = |this: &mut Self, operator| {
                (0..this.program.arity(operator)).any(|at| this.limit(operator, at).is_some())
            };
            if actual.operator.is_some_and(|operator| shifts(self, operator)) {
                self.report(
                    actual.span,
                    format!("an operator that primes its argument, or is temporal in it, cannot stand for `{name}`"),
                );
            } else if !is_constant && actual.rank.level > limit {
                let (wanted, found) = (limit.described(), actual.rank.level.described());
                self.report(actual.span, format!("`{name}` must be replaced by {wanted}, but this is {found}"));
            }
        }
        for summary in summaries {
            if self.errors.len() == errors {
                self.substitute(&summary, &actuals, &self.program.module(instance.module).name.clone());
            }
        }
    }

    fn substitutions(&mut self, instance: &Instance) -> Vec<(SymbolId, Actual)> {
        instance.substitutions.iter().map(|(target, value)| (*target, self.actual(value))).collect()
    }

    fn summary(&mut self, symbol: SymbolId) -> Option<Arc<Summary>> {
        if let Some(known) = self.program.summaries.get(&symbol) {
            return Some(known.clone());
        }
        let kind = self.program.symbol(symbol).kind.clone();
        if !matches!(kind, SymbolKind::Definition(_) | SymbolKind::Member { .. }) {
            return None;
        }
        // What a recursive use sees: it has the level of its arguments.
        let params = self.program.definition(symbol).map_or(Vec::new(), |definition| definition.params.clone());
        let rank = Rank { level: Level::Constant, carries: params[..].into() };
        let mut summary = Summary { params, rank, demands: Demands::default() };
        self.program.summaries.insert(symbol, Arc::new(summary.clone()));
        let outer = take(&mut self.demands);
        match kind {
            SymbolKind::Definition(definition) => summary.rank = self.rank(&definition.body),
            SymbolKind::Member { instance, target } => {
                let instance = self.program.instance(instance).clone();
                summary.params = instance.params.clone();
                if let Some(inner) = deeper(|| self.summary(target)) {
                    // The instance's own check reports what is wrong with its substitutions.
                    let actuals = self.substitutions(&instance);
                    let errors = self.errors.len();
                    summary.rank = self.substitute(&inner, &actuals, "");
                    self.errors.truncate(errors);
                    summary.params.extend(&inner.params);
                }
            }
            _ => {}
        }
        summary.demands = replace(&mut self.demands, outer);
        let summary = Arc::new(summary);
        self.program.summaries.insert(symbol, summary.clone());
        Some(summary)
    }

    /// The highest level that an operator accepts at a position, if it reads that argument in another state.
    fn limit(&mut self, operator: SymbolId, position: usize) -> Option<Level> {
        if let SymbolKind::Primitive(primitive) = self.program.symbol(operator).kind {
            return signature(primitive).map(|(operand, _)| operand);
        }
        let summary = self.summary(operator)?;
        summary.demands.limits.get(summary.params.get(position)?).copied()
    }

    fn require(&mut self, rank: &Rank, limit: Level, span: Span, user: &str) {
        if rank.level > limit {
            let (wanted, found) = (limit.described(), rank.level.described());
            self.report(span, format!("`{user}` needs {wanted} here, but this is {found}"));
        }
        for &symbol in &rank.carries {
            let known = self.demands.limits.entry(symbol).or_insert(limit);
            *known = limit.min(*known);
        }
    }

    /// `operator` is applied to something of this rank.
    fn pass(&mut self, operator: SymbolId, position: usize, rank: Rank, span: Span) {
        let Symbol { name, kind, .. } = self.program.symbol(operator);
        if matches!(kind, SymbolKind::Bound(_) | SymbolKind::Constant) {
            let passed = (operator, position, rank);
            if !self.demands.passed.contains(&passed) {
                self.demands.passed.push(passed);
            }
        } else if let (name, Some(limit)) = (name.clone(), self.limit(operator, position)) {
            self.require(&rank, limit, span, &name);
        }
    }

    /// The rank of a summarised term with some of its parameters replaced. Checks its demands on those.
    fn substitute(&mut self, summary: &Summary, actuals: &[(SymbolId, Actual)], user: &str) -> Rank {
        let actual = |symbol: SymbolId| actuals.iter().find(|(known, _)| *known == symbol).map(|(_, actual)| actual);
        let replaced = |rank: &Rank| {
            rank.carries.iter().fold(Rank::of(rank.level), |sum, &symbol| match actual(symbol) {
                Some(actual) => sum.join(&actual.rank),
                None => sum.join(&Rank { level: Level::Constant, carries: [symbol][..].into() }),
            })
        };
        for (&symbol, &limit) in &summary.demands.limits {
            let rank = replaced(&Rank { level: Level::Constant, carries: [symbol][..].into() });
            self.require(&rank, limit, actual(symbol).map_or(Span::default(), |actual| actual.span), user);
        }
        for (operator, position, rank) in &summary.demands.passed {
            let (operator, span) =
                actual(*operator).map_or((Some(*operator), Span::default()), |it| (it.operator, it.span));
            if let Some(operator) = operator {
                self.pass(operator, *position, replaced(rank), span);
            }
        }
        replaced(&summary.rank)
    }

    fn actual(&mut self, term: &Term) -> Actual {
        let operator = if let TermKind::Operator(symbol) = term.kind { Some(symbol) } else { None };
        Actual { rank: self.rank(term), operator, span: term.span }
    }

    /// With no operands, the rank of the operator itself.
    fn apply(&mut self, symbol: SymbolId, operands: &[Term]) -> Rank {
        let mut actuals: Vec<_> = operands.iter().map(|operand| self.actual(operand)).collect();
        let name = self.program.symbol(symbol).name.clone();
        if let Some(summary) = self.summary(symbol) {
            let constant = || Actual { rank: Rank::of(Level::Constant), operator: None, span: Span::default() };
            let unnamed = joined(actuals.iter().skip(summary.params.len()).map(|actual| &actual.rank));
            actuals.resize_with(summary.params.len(), constant);
            let actuals: Vec<_> = summary.params.iter().copied().zip(actuals).collect();
            return self.substitute(&summary, &actuals, &name).join(&unnamed);
        }
        for (position, actual) in actuals.iter().enumerate() {
            self.pass(symbol, position, actual.rank.clone(), actual.span);
        }
        let all = joined(actuals.iter().map(|actual| &actual.rank));
        match self.program.symbol(symbol).kind {
            SymbolKind::Variable => Rank::of(Level::State),
            SymbolKind::Constant => all.join(&Rank { level: Level::Constant, carries: [symbol][..].into() }),
            SymbolKind::Bound(level) => all.join(&Rank { level, carries: [symbol][..].into() }),
            SymbolKind::Primitive(primitive) => {
                self.primitive(primitive, &name, operands, &actuals);
                signature(primitive).map_or(all, |(_, level)| Rank::of(level))
            }
            _ => all,
        }
    }

    fn primitive(&mut self, primitive: Primitive, name: &str, operands: &[Term], actuals: &[Actual]) {
        let mut actions = operands.iter().zip(actuals).filter(|(_, actual)| actual.rank.level == Level::Action);
        let is =
            |term: &Term, form| matches!(unlabelled(term).kind, TermKind::Form(Form::Subscripted(it), _) if it == form);
        let problem = match (name, primitive, actions.next()) {
            (_, Primitive::Special(Special::Always), Some((action, _))) if !is(action, Subscripted::Square) => {
                (action.span, "an action under `[]` must have the form `[A]_v`".to_owned())
            }
            (_, Primitive::Special(Special::Eventually), Some((action, _))) if !is(action, Subscripted::Angle) => {
                (action.span, "an action under `<>` must have the form `<<A>>_v`".to_owned())
            }
            ("~>" | "-+->", _, Some((action, _))) => (action.span, format!("`{name}` cannot be applied to an action")),
            ("/\\" | "\\/" | "=>" | "<=>", ..) => return self.unmixed(actuals),
            ("~" | "[]" | "<>" | "~>" | "-+->", ..) => return,
            _ if signature(primitive).is_none() && self.program.builtins.contains_key(name) => {
                return self.not_temporal(actuals);
            }
            _ => return,
        };
        self.report(problem.0, problem.1);
    }

    fn unmixed(&mut self, operands: &[Actual]) {
        let find = |level| operands.iter().find(|operand| operand.rank.level == level);
        if let (Some(action), Some(_)) = (find(Level::Action), find(Level::Temporal)) {
            let error =
                Diagnostic::new(ErrorKind::Spec, "this action is combined with a temporal formula").at(action.span);
            self.errors.push(error.help("an action A stands in a temporal formula as `[][A]_v` or `<><<A>>_v`"));
        }
    }

    fn not_temporal(&mut self, operands: &[Actual]) {
        for operand in operands.iter().filter(|operand| operand.rank.level == Level::Temporal) {
            self.report(operand.span, "a temporal formula has no value, so it cannot stand here");
        }
    }

    fn rank(&mut self, term: &Term) -> Rank {
        deeper(|| match &term.kind {
            TermKind::Apply(symbol, operands) => self.apply(*symbol, operands),
            TermKind::Operator(symbol) => self.apply(*symbol, &[]),
            _ => {
                let parts: Vec<_> = term.children().into_iter().map(|part| self.actual(part)).collect();
                self.construct(term, &parts)
            }
        })
    }

    fn construct(&mut self, term: &Term, parts: &[Actual]) -> Rank {
        let mut rank = joined(parts.iter().map(|part| &part.rank));
        match (&term.kind, parts) {
            (TermKind::Form(Form::And | Form::Or, _), _) => self.unmixed(parts),
            (TermKind::Form(Form::Subscripted(form), _), [action, subscript]) => {
                let (name, level) = match form {
                    Subscripted::Square => ("[A]_v", Level::Action),
                    Subscripted::Angle => ("<<A>>_v", Level::Action),
                    Subscripted::WeakFairness => ("WF", Level::Temporal),
                    Subscripted::StrongFairness => ("SF", Level::Temporal),
                };
                self.require(&action.rank, Level::Action, action.span, name);
                self.require(&subscript.rank, Level::State, subscript.span, name);
                return Rank::of(level);
            }
            (TermKind::Form(Form::Set | Form::Product | Form::FunctionSet | Form::RecordSet(_), _), _) => {
                self.not_temporal(parts)
            }
            (TermKind::Bind(binding, bounds, _), [domains @ .., body]) => {
                self.not_temporal(domains);
                if let Binding::Plain(Binder::Forall | Binder::Exists) = binding
                    && body.rank.level == Level::Temporal
                    && let Some(domain) = domains.iter().find(|domain| domain.rank.level == Level::Action)
                {
                    self.report(domain.span, "a temporal formula cannot be quantified over a set that has primes");
                }
                rank.carries.retain(|symbol| !bounds.iter().any(|bound| bound.names.contains(symbol)));
                if *binding == Binding::Temporal {
                    rank.level = Level::Temporal;
                }
            }
            (TermKind::Except(_, updates), _) => {
                rank.carries.retain(|symbol| updates.iter().all(|it| it.old != *symbol))
            }
            _ => {}
        }
        rank
    }
}

fn unlabelled(mut term: &Term) -> &Term {
    while let TermKind::Label(_, _, body) = &term.kind {
        term = body;
    }
    term
}
