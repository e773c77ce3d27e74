//! The Pratt pass: from a flat sequence of prefixes, atoms and operators to a tree, by precedence and by column.

use super::builder::{Builder, Part, Parts, next, peek_rule, take};
use super::{Result, Rule};
use crate::ast::{Expr, ExprKind, Name, Quantifier};
use crate::operators::{Precedence, canonical, precedence};
use crate::{Span, SyntaxError};

/// An operator that waits for its last operand.
#[derive(Clone, Copy)]
struct Pending<'a> {
    name: &'a str,
    precedence: Precedence,
}

impl<'a> Pending<'a> {
    fn new(name: &'a str) -> Self {
        Pending { name, precedence: precedence(name).expect("every symbol of the grammar has a precedence") }
    }
}

impl<'t> Builder<'t> {
    pub fn expr(&mut self, part: Part<'t>) -> Result<Expr> {
        self.whole_sequence(part.into_inner())
    }

    pub fn next_expr(&mut self, parts: &mut Parts<'t>) -> Result<Expr> {
        self.expr(next(parts))
    }

    pub fn exprs(&mut self, parts: &mut Parts<'t>) -> Result<Vec<Expr>> {
        self.each(parts, Rule::expr, Self::expr)
    }

    pub fn whole_sequence(&mut self, mut items: Parts<'t>) -> Result<Expr> {
        let expr = self.operand(&mut items, None)?;
        let Some(stray) = items.next() else { return Ok(expr) };
        self.check_fence(&stray)?;
        let span = self.span(&stray);
        Err(match stray.as_rule() {
            Rule::case_arm => SyntaxError::new(span, "this arm belongs to no CASE")
                .with_help("OTHER is the last arm, and each arm stands right of the bullet that holds its CASE"),
            _ => SyntaxError::new(span, "only a name can stand before `::` as a label"),
        })
    }

    /// The longest expression at the front of `items` whose operators bind more tightly than the pending one.
    fn operand(&mut self, items: &mut Parts<'t>, pending: Option<Pending>) -> Result<Expr> {
        self.nested(|this| {
            let first = next(items);
            let start = this.span(&first);
            this.check_fence(&first)?;
            let mut left = this.term(first, items, pending)?;
            while let Some(item) = items.peek() {
                if matches!(item.as_rule(), Rule::case_arm | Rule::label_mark)
                    || this.is_fenced_off(&item)
                    || !this.binds_first(&item, pending)?
                {
                    break;
                }
                items.next();
                this.deepen()?;
                let kind = this.continuation(left, item, items)?;
                left = this.node(start, kind);
            }
            Ok(left)
        })
    }

    /// Does `item` take the operand before it away from the pending operator?
    fn binds_first(&self, item: &Part, pending: Option<Pending>) -> Result<bool> {
        let (Some(pending), Rule::infix_op | Rule::postfix_op) = (pending, item.as_rule()) else { return Ok(true) };
        let (before, after) = (pending.precedence, Pending::new(canonical(item.as_str())));
        if after.precedence.low > before.high {
            return Ok(true);
        }
        if after.precedence.high < before.low || (after.name == pending.name && before.associative) {
            return Ok(false);
        }
        let (first, second) = (pending.name.strip_prefix("-.").map_or(pending.name, |_| "-"), item.as_str());
        let error = SyntaxError::new(self.span(item), format!("`{second}` after `{first}` needs parentheses"));
        Err(error.with_help(match after.name {
            "/\\" | "\\/" => "if this is a bullet, put it in the same column as the others of its list",
            _ => "neither operator binds more tightly than the other",
        }))
    }

    /// What an infix or postfix `item` makes of the expression on its left.
    fn continuation(&mut self, left: Expr, item: Part<'t>, items: &mut Parts<'t>) -> Result<ExprKind> {
        Ok(match item.as_rule() {
            Rule::index => ExprKind::Index(Box::new(left), self.bracketed(item)?),
            Rule::field => ExprKind::Field(Box::new(left), self.name(&item)?),
            Rule::postfix_op => ExprKind::Apply(self.name(&item)?, vec![left]),
            _ => {
                let name = self.name(&item)?;
                let pending = Some(Pending::new(&name.text));
                let mut operands = vec![left, self.operand(items, pending)?];
                if name.text != "\\X" {
                    return Ok(ExprKind::Apply(name, operands));
                }
                while items.peek().is_some_and(|item| canonical(item.as_str()) == "\\X" && !self.is_fenced_off(&item)) {
                    items.next();
                    operands.push(self.operand(items, pending)?);
                }
                ExprKind::Product(operands)
            }
        })
    }

    /// An atom, or a prefix with all that it governs.
    fn term(&mut self, first: Part<'t>, items: &mut Parts<'t>, pending: Option<Pending>) -> Result<Expr> {
        let start = self.span(&first);
        let kind = match first.as_rule() {
            Rule::bullet | Rule::prefix_op if items.peek().is_some_and(is_argument_list) => {
                let name = Name { text: canonical(first.as_str()).into(), span: self.token(&first)? };
                ExprKind::Apply(name, self.bracketed(next(items))?)
            }
            Rule::bullet => self.bulleted_list(&first, items)?,
            Rule::prefix_op => {
                let name = self.name(&first)?;
                let operand = self.operand(items, Some(Pending::new(&name.text)))?;
                ExprKind::Apply(name, vec![operand])
            }
            Rule::quantified | Rule::choose | Rule::lambda | Rule::if_then | Rule::let_in => {
                self.open_ended(first, items)?
            }
            Rule::case_first => self.case(first, items)?,
            Rule::reference if peek_rule(items) == Some(Rule::label_mark) => self.labelled(first, items, pending)?,
            _ => return self.atom(first),
        };
        Ok(self.node(start, kind))
    }

    fn bulleted_list(&mut self, first: &Part<'t>, items: &mut Parts<'t>) -> Result<ExprKind> {
        let (bullet, column) = (canonical(first.as_str()), self.column(first));
        let outer = std::mem::replace(&mut self.fence, column);
        let mut list = vec![self.operand(items, None)?];
        while items.peek().is_some_and(|item| canonical(item.as_str()) == bullet && self.column(&item) == column) {
            items.next();
            list.push(self.operand(items, None)?);
        }
        self.fence = outer;
        Ok(if bullet == "/\\" { ExprKind::Conjunction(list) } else { ExprKind::Disjunction(list) })
    }

    fn body(&mut self, items: &mut Parts<'t>) -> Result<Box<Expr>> {
        self.operand(items, None).map(Box::new)
    }

    fn open_ended(&mut self, prefix: Part<'t>, items: &mut Parts<'t>) -> Result<ExprKind> {
        let parts = &mut prefix.into_inner();
        let keyword = next(parts);
        Ok(match keyword.as_rule() {
            Rule::quantifier => {
                let quantifier = match keyword.as_str() {
                    "\\AA" => Quantifier::TemporalForall,
                    "\\EE" => Quantifier::TemporalExists,
                    "\\A" | "\\forall" | "∀" => Quantifier::Forall,
                    _ => Quantifier::Exists,
                };
                let bounds = self.quantifier_bounds(next(parts))?;
                let temporal = matches!(quantifier, Quantifier::TemporalForall | Quantifier::TemporalExists);
                if temporal && bounds[0].domain.is_some() {
                    let message = format!("`{}` takes variables without a set", keyword.as_str());
                    return Err(SyntaxError::new(bounds[0].span, message));
                }
                self.next_token(parts)?;
                ExprKind::Quantified(quantifier, bounds, self.body(items)?)
            }
            Rule::kw_choose => {
                let bound = self.single_bound(next(parts).into_inner(), "CHOOSE")?;
                self.next_token(parts)?;
                ExprKind::Choose(bound, self.body(items)?)
            }
            Rule::kw_lambda => ExprKind::Lambda(self.names(parts)?, self.body(items)?),
            Rule::kw_if => {
                let condition = Box::new(self.next_expr(parts)?);
                self.next_token(parts)?;
                let then = Box::new(self.next_expr(parts)?);
                self.next_token(parts)?;
                ExprKind::If(condition, then, self.body(items)?)
            }
            _ => {
                let units = self.units(parts)?;
                self.next_token(parts)?;
                ExprKind::Let(units, self.body(items)?)
            }
        })
    }

    fn case(&mut self, first: Part<'t>, items: &mut Parts<'t>) -> Result<ExprKind> {
        let mut arms = Vec::new();
        let mut arm = first;
        loop {
            let parts = &mut arm.into_inner();
            take(parts, Rule::kw_case);
            if self.eat(parts, Rule::kw_other)? {
                return Ok(ExprKind::Case(arms, Some(self.body(items)?)));
            }
            let guard = self.next_expr(parts)?;
            self.next_token(parts)?;
            arms.push((guard, self.operand(items, None)?));
            if !items.peek().is_some_and(|item| item.as_rule() == Rule::case_arm && !self.is_fenced_off(&item)) {
                return Ok(ExprKind::Case(arms, None));
            }
            arm = next(items);
        }
    }

    fn labelled(&mut self, label: Part<'t>, items: &mut Parts<'t>, pending: Option<Pending>) -> Result<ExprKind> {
        let label = self.atom(label)?;
        let malformed = |span: Span| SyntaxError::new(span, "a label is a name, perhaps with names as its parameters");
        let ExprKind::Apply(name, arguments) = label.kind else { return Err(malformed(label.span)) };
        let parameters = arguments.iter().map(|argument| argument.as_name().cloned().ok_or(malformed(argument.span)));
        let parameters = parameters.collect::<Result<_>>()?;
        self.next_token(items)?;
        let body = self.operand(items, pending)?;
        // A label reaches as far right as it can, and may not change how the expression reads without it.
        if items.peek().is_some_and(|item| item.as_rule() == Rule::infix_op && !self.is_fenced_off(&item)) {
            return Err(SyntaxError::new(name.span, format!("the label `{}` changes how this is grouped", name.text))
                .with_help("put parentheses around the label and what it names"));
        }
        Ok(ExprKind::Label(name, parameters, Box::new(body)))
    }
}

/// Is this the `(a, b)` of `-(a, b)`?
fn is_argument_list(item: Part) -> bool {
    item.as_rule() == Rule::group && item.into_inner().nth(1).is_some_and(|second| second.as_rule() == Rule::expr)
}
