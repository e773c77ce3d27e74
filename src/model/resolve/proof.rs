//! Theorems and their proofs. Only names, arities and levels are checked: nothing is proved.

use std::mem::{replace, take};

use tla_grammar::ast::{self, Citation, ExprKind, Hypothesis, NewKind, Proof, StepKind};

use super::{Resolver, error};
use crate::model::ir::Level;
use crate::model::levels::Check;
use crate::model::term::*;
use crate::value::deeper;

impl Resolver<'_, '_> {
    pub(super) fn theorem(&mut self, theorem: &ast::Theorem) -> Option<SymbolId> {
        let before = self.scope.order.len();
        let statement = self.claim(&theorem.statement);
        let declared = self.leave(before);
        let symbol = theorem.name.as_ref().map(|name| self.name_fact(name, &statement, self.scope.module));
        let outside = replace(&mut self.scope.in_proof, true);
        self.proof(theorem.proof.as_ref(), declared);
        self.scope.in_proof = outside;
        symbol
    }

    /// An expression, or an `ASSUME ... PROVE`, whose `NEW` names stay in scope.
    pub(super) fn statement(&mut self, expr: &ast::Expr) -> Term {
        let ExprKind::AssumeProve(hypotheses, goal) = &expr.kind else { return self.expression(expr) };
        let mut parts = Vec::new();
        for hypothesis in hypotheses {
            parts.push(match hypothesis {
                Hypothesis::Fact(fact) => self.expression(fact),
                Hypothesis::New { kind, parameter, domain } => {
                    let domain = domain.as_ref().map(|domain| self.expression(domain));
                    let level = match kind {
                        NewKind::Constant => Level::Constant,
                        NewKind::Variable | NewKind::State => Level::State,
                        NewKind::Action => Level::Action,
                        NewKind::Temporal => Level::Temporal,
                    };
                    self.declare(&parameter.name, parameter.arity, SymbolKind::Bound(level));
                    term(TermKind::Form(Form::Tuple, Vec::from_iter(domain)), parameter.name.span)
                }
            });
        }
        parts.push(self.expression(goal));
        term(TermKind::Form(Form::AssumeProve, parts), expr.span)
    }

    fn claim(&mut self, expr: &ast::Expr) -> Term {
        let statement = self.statement(expr);
        self.checks.push(Check::Formula(statement.clone()));
        statement
    }

    /// `declared` is in scope in this proof alone.
    fn proof(&mut self, proof: Option<&Proof>, declared: Vec<(std::sync::Arc<str>, SymbolId)>) {
        self.scoped(|this| {
            declared.into_iter().for_each(|(name, symbol)| this.enter(name, symbol));
            match proof {
                Some(Proof::By(citations)) => this.citations(citations),
                Some(Proof::Steps(steps)) => steps.iter().for_each(|step| deeper(|| this.step(step))),
                Some(Proof::Obvious(_) | Proof::Omitted(_)) | None => {}
            }
        });
    }

    fn step(&mut self, step: &ast::Step) {
        let before = self.scope.order.len();
        let all = |parts| term(TermKind::Form(Form::Tuple, parts), step.span);
        let statement = match &step.kind {
            StepKind::Assert(claim) => self.claim(claim),
            StepKind::Suffices(claim) | StepKind::Case(claim) | StepKind::Have(claim) => all(vec![self.claim(claim)]),
            StepKind::Witness(values) => all(values.iter().map(|value| self.claim(value)).collect()),
            StepKind::Take(bounds) => all(self.bounds(bounds).into_iter().flat_map(|it| it.domain).collect()),
            StepKind::Pick(bounds, body) => {
                let bounds = self.bounds(bounds);
                term(
                    TermKind::Bind(Binding::Plain(crate::model::ir::Binder::Exists), bounds, self.claim(body)),
                    step.span,
                )
            }
            StepKind::Define(units) => term(TermKind::Let(self.define(units), all(Vec::new())), step.span),
            StepKind::UseOrHide(step) => {
                self.citations(&step.citations);
                all(Vec::new())
            }
            StepKind::Qed => all(Vec::new()),
        };
        self.scope.label_params.clear();
        // What an assertion declares is for its own proof; what any other step declares is for the steps after it.
        let mut later = self.leave(before);
        let inside = if matches!(step.kind, StepKind::Assert(_)) { take(&mut later) } else { Vec::new() };
        if let Some(name) = &step.name {
            self.name_fact(name, &statement, None);
        }
        self.proof(step.proof.as_ref(), inside);
        later.into_iter().for_each(|(name, symbol)| self.enter(name, symbol));
    }

    pub(super) fn citations(&mut self, citations: &ast::Citations) {
        let facts = citations.facts.iter().map(|fact| (fact, false));
        for (citation, is_definition) in facts.chain(citations.definitions.iter().map(|name| (name, true))) {
            let expr = match citation {
                Citation::Expr(expr) => expr,
                Citation::Module(name) => {
                    if !self.loading.iter().any(|open| **open == name.text) {
                        self.find_module(name);
                    }
                    continue;
                }
            };
            let is_instance = |symbol| matches!(self.program.symbol(symbol).kind, SymbolKind::Instance(_));
            match &expr.kind {
                ExprKind::Apply(name, _) if self.lookup(&name.text).is_some_and(is_instance) => {}
                _ if !is_definition => drop(self.scoped(|this| this.claim(expr))),
                ExprKind::Path(selectors) => drop(self.path(selectors, None, expr.span)),
                ExprKind::Apply(name, operands) if operands.is_empty() => {
                    if let TermKind::Operator(symbol) = self.application(name, &[], None, expr.span).kind
                        && let symbol = self.program.symbol(symbol)
                        && (symbol.is_declared() || matches!(symbol.kind, SymbolKind::Bound(_)))
                    {
                        self.report(error(name.span, format!("`{}` has no definition to expand", name.text)));
                    }
                }
                _ => drop(self.report(error(expr.span, "expected the name of a definition"))),
            }
        }
    }
}
