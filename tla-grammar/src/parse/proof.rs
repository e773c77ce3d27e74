//! Theorems and their proofs. The grammar gives a flat list of steps; their level numbers make it a tree.

use super::builder::{Builder, Part, Parts, next, peek_rule, take};
use super::step_name::{Level, split_step, step_name};
use super::unit::after_keyword;
use super::{Result, Rule};
use crate::SyntaxError;
use crate::ast::*;

/// The number of the step that comes next, if one does.
fn next_step<'t>(parts: &Parts<'t>) -> Option<Part<'t>> {
    parts.peek().filter(|part| part.as_rule() == Rule::step)?.into_inner().next()
}

impl<'t> Builder<'t> {
    pub fn theorem(&mut self, part: Part<'t>) -> Result<Theorem> {
        let start = self.span(&part);
        let parts = &mut after_keyword(part);
        let (name, statement) = (self.optional_name(parts)?, self.statement(next(parts))?);
        let proof = self.proof(parts)?;
        if let Some(extra) = next_step(parts).or_else(|| parts.next()) {
            return Err(SyntaxError::new(self.span(&extra), "the proof of the theorem is complete before this"));
        }
        Ok(Theorem { name, statement, proof, span: self.since(start) })
    }

    fn statement(&mut self, part: Part<'t>) -> Result<Expr> {
        if part.as_rule() == Rule::expr { self.expr(part) } else { self.nested(|this| this.assume_prove(part)) }
    }

    fn assume_prove(&mut self, part: Part<'t>) -> Result<Expr> {
        let parts = &mut part.into_inner();
        let label = self.optional_name(parts)?;
        let start = self.next_token(parts)?;
        let mut hypotheses = Vec::new();
        while !self.eat(parts, Rule::kw_prove)? {
            hypotheses.push(match take(parts, Rule::new) {
                Some(new) => self.new_symbol(&mut new.into_inner())?,
                None => Hypothesis::Fact(self.statement(next(parts))?),
            });
        }
        let goal = Box::new(self.next_expr(parts)?);
        let statement = self.node(start, ExprKind::AssumeProve(hypotheses, goal));
        Ok(match label {
            Some(label) => self.node(label.span, ExprKind::Label(label, Vec::new(), Box::new(statement))),
            None => statement,
        })
    }

    fn new_symbol(&mut self, parts: &mut Parts<'t>) -> Result<Hypothesis> {
        self.eat(parts, Rule::kw_new)?;
        let kind = match take(parts, Rule::kw_level).map(|level| level.as_str().trim_end_matches('S')) {
            Some("VARIABLE") => NewKind::Variable,
            Some("STATE") => NewKind::State,
            Some("ACTION") => NewKind::Action,
            Some("TEMPORAL") => NewKind::Temporal,
            _ => NewKind::Constant,
        };
        let parameter = self.parameter(next(parts))?;
        let domain = self.eat(parts, Rule::member_of)?.then(|| self.next_expr(parts)).transpose()?;
        if domain.is_some() && (kind != NewKind::Constant || parameter.arity > 0) {
            return Err(SyntaxError::new(
                parameter.name.span,
                "only a new constant without parameters is `\\in` a set",
            ));
        }
        Ok(Hypothesis::New { kind, parameter, domain })
    }

    /// The proof of the theorem or step that has just ended, if it has one.
    fn proof(&mut self, parts: &mut Parts<'t>) -> Result<Option<Proof>> {
        let announced = take(parts, Rule::kw_proof);
        let deeper = self.level.map_or(0, |level| level.saturating_add(1));
        let level = match next_step(parts).map(|number| split_step(number.as_str()).0) {
            Some(Level::Number(level)) if Some(level) > self.level => Some(level),
            Some(Level::Deeper) => Some(deeper),
            Some(Level::Same) if announced.is_some() || self.level.is_none() => Some(deeper),
            _ => None,
        };
        Ok(Some(match (level, peek_rule(parts), announced) {
            (Some(level), ..) => Proof::Steps(self.nested(|this| this.steps(parts, level))?),
            (_, Some(Rule::by), _) => Proof::By(self.citations(next(parts))?),
            (_, Some(Rule::kw_obvious), _) => Proof::Obvious(self.next_token(parts)?),
            (_, Some(Rule::kw_omitted), _) => Proof::Omitted(self.next_token(parts)?),
            (.., Some(keyword)) => return Err(SyntaxError::new(self.span(&keyword), "no proof follows this PROOF")),
            (.., None) => return Ok(None),
        }))
    }

    fn steps(&mut self, parts: &mut Parts<'t>, level: u32) -> Result<Vec<Step>> {
        let outer = self.level.replace(level);
        let mut steps = vec![self.step(parts)?];
        while let Some(last) = steps.last().filter(|step| step.kind != StepKind::Qed) {
            let number = next_step(parts);
            let written = number.as_ref().map(|number| split_step(number.as_str()).0);
            if written != Some(Level::Same) && written != Some(Level::Number(level)) {
                let span = number.or_else(|| parts.peek()).map_or(last.span, |found| self.span(&found));
                return Err(SyntaxError::new(span, format!("the steps of level <{level}> end here without a QED")));
            }
            steps.push(self.step(parts)?);
        }
        self.level = outer;
        Ok(steps)
    }

    /// The next step, with its proof.
    fn step(&mut self, rest: &mut Parts<'t>) -> Result<Step> {
        let parts = &mut next(rest).into_inner();
        let number = next(parts);
        let start = self.token(&number)?;
        let written = number.as_str().trim_end_matches('.');
        let name = (!split_step(written).1.is_empty())
            .then(|| Name { text: step_name(written, self.level), span: start.part(0..written.len()) });
        let kind = self.step_kind(parts)?;
        let provable = !matches!(kind, StepKind::Define(_) | StepKind::UseOrHide(_));
        let proof = self.proof(rest)?;
        if proof.is_some() && !provable {
            return Err(SyntaxError::new(start, "this step asserts nothing, so it takes no proof"));
        }
        Ok(Step { name, kind, proof, span: self.since(start) })
    }

    fn step_kind(&mut self, parts: &mut Parts<'t>) -> Result<StepKind> {
        self.eat(parts, Rule::kw_define)?;
        if matches!(peek_rule(parts), Some(Rule::definition | Rule::recursive | Rule::instance)) {
            return Ok(StepKind::Define(self.units(parts)?));
        }
        let first = next(parts);
        Ok(match first.as_rule() {
            Rule::kw_qed => self.token(&first).map(|_| StepKind::Qed)?,
            Rule::use_or_hide => StepKind::UseOrHide(self.use_or_hide(first)?),
            Rule::kw_have => StepKind::Have(self.next_expr(parts)?),
            Rule::kw_case => StepKind::Case(self.next_expr(parts)?),
            Rule::kw_take => StepKind::Take(self.quantifier_bounds(next(parts))?),
            Rule::kw_witness => StepKind::Witness(self.exprs(parts)?),
            Rule::kw_pick => {
                let bounds = self.quantifier_bounds(next(parts))?;
                self.next_token(parts)?;
                StepKind::Pick(bounds, self.next_expr(parts)?)
            }
            Rule::kw_suffices => StepKind::Suffices(self.statement(next(parts))?),
            _ => StepKind::Assert(self.statement(first)?),
        })
    }

    pub fn use_or_hide(&mut self, part: Part<'t>) -> Result<UseOrHide> {
        Ok(UseOrHide { hide: part.as_str().starts_with("HIDE"), citations: self.citations(part)? })
    }

    fn citations(&mut self, part: Part<'t>) -> Result<Citations> {
        let parts = &mut part.into_inner();
        let start = self.next_token(parts)?;
        let only = self.eat(parts, Rule::kw_only)?;
        let (facts, definitions) = (self.cited(parts)?, self.cited(parts)?);
        Ok(Citations { only, facts, definitions, span: self.since(start) })
    }

    /// The citations up to the next `DEF`.
    fn cited(&mut self, parts: &mut Parts<'t>) -> Result<Vec<Citation>> {
        let mut cited = Vec::new();
        while let Some(part) = parts.next() {
            cited.push(match part.as_rule() {
                Rule::kw_def => break,
                Rule::kw_module => Citation::Module(self.next_name(parts)?),
                _ => Citation::Expr(self.argument(part)?),
            });
        }
        Ok(cited)
    }
}
