//! Names with a `!`: the definitions of instances, labels, and subexpressions by position.
//!
//! A subexpression becomes a definition of its own, whose parameters are all that is bound around it.

use tla_grammar::Span;
use tla_grammar::ast::{Selector, SelectorKind, Subscripted};

use super::{Resolver, arguments, error};
use crate::diagnostic::{Result, did_you_mean};
use crate::model::term::*;
use crate::value::deeper;

/// A place inside a definition.
struct Selection {
    term: Term,
    params: Vec<SymbolId>,
    /// The definitions of the `LET`s around it.
    lets: Vec<SymbolId>,
}

impl Resolver<'_, '_> {
    /// `wanted` is as for [`Resolver::use_symbol`].
    pub(super) fn path(&mut self, selectors: &[Selector], wanted: Option<usize>, span: Span) -> Term {
        let mut operands = Vec::new();
        match self.follow(selectors, &mut operands, span) {
            Ok(symbol) => self.use_symbol(symbol, operands, wanted, span),
            Err(problem) => self.report_unknown(problem),
        }
    }

    fn follow(&mut self, mut selectors: &[Selector], operands: &mut Vec<Term>, span: Span) -> Result<SymbolId> {
        let mut symbol = None;
        while let [selector @ Selector { kind: SelectorKind::Name(name, _), .. }, rest @ ..] = selectors {
            let (found, bound) = match symbol {
                None => (self.find(name)?, 0),
                Some(outer) => {
                    let base = self.program.symbol(self.program.unwrap_members(outer).1);
                    let SymbolKind::Instance(instance) = base.kind else { break };
                    let module = self.program.instance(instance).module;
                    self.saw(name);
                    let member = self.program.select(outer, &name.text).ok_or_else(|| {
                        let home = &self.program.module(module).name;
                        let mut problem = error(name.span, format!("module {home} does not define `{}`", name.text));
                        problem.help = did_you_mean(&name.text, self.program.definitions_of(module).map(|it| &*it.0));
                        problem
                    })?;
                    (member, self.program.arity(outer))
                }
            };
            let shape = self.program.symbol(found).shape[bound..].to_vec();
            self.supply(selector, &shape, operands)?;
            (symbol, selectors) = (Some(found), rest);
        }
        let symbol = symbol.ok_or_else(|| error(span, "expected a name before `!`"))?;
        if selectors.is_empty() {
            return Ok(symbol);
        }
        let (chain, base) = self.program.unwrap_members(symbol);
        let name = self.program.symbol(base).name.clone();
        let Some(definition) = self.program.definition(base).cloned() else {
            return Err(error(selectors[0].span, format!("`{name}` is not a definition, so it has no parts")));
        };
        let mut place =
            Selection { term: definition.body.clone(), params: definition.params.clone(), lets: Vec::new() };
        for selector in selectors {
            let bound = place.params.len();
            self.descend(&mut place, selector)?;
            let shape = self.program.shape_of(&place.params[bound..]);
            self.supply(selector, &shape, operands)?;
        }
        let body = term(TermKind::Let(place.lets, place.term.clone()), place.term.span);
        let part = Definition { home: definition.home, ..Definition::anonymous(place.params, body) };
        let part = self.program.add_anonymous(&name, span, part);
        Ok(self.program.wrap_members(&chain, part))
    }

    /// A part of a path gives all of its arguments, or none if the path names an operator.
    fn supply(&mut self, selector: &Selector, shape: &[usize], operands: &mut Vec<Term>) -> Result<()> {
        let given = selector.arguments();
        if !given.is_empty() && given.len() != shape.len() {
            return Err(error(
                selector.span,
                format!("this takes {}, but is given {}", arguments(shape.len()), given.len()),
            ));
        }
        operands.extend(self.operands(given, shape));
        Ok(())
    }

    fn descend(&self, place: &mut Selection, selector: &Selector) -> Result<()> {
        if let SelectorKind::Name(name, _) = &selector.kind
            && let Some((params, body)) = find_label(&place.term, &name.text, &mut place.lets)
        {
            place.params.extend(params);
            place.term = body;
            return Ok(());
        }
        while let TermKind::Label(_, _, body) = &place.term.kind {
            place.term = body.clone();
        }
        let here = place.term.clone();
        if let (TermKind::Let(defined, _), false) = (&here.kind, selector.kind == SelectorKind::Colon) {
            place.lets.extend(defined);
        }
        let operands = operands(&here);
        let next = match (&selector.kind, &here.kind) {
            (SelectorKind::Colon, _) => Some(here.clone()),
            (SelectorKind::Operand(position), _) => {
                position.checked_sub(1).and_then(|index| operands.get(index)).cloned()
            }
            (SelectorKind::Left, _) => operands.first().cloned(),
            (SelectorKind::Right, _) => operands.get(1).filter(|_| operands.len() == 2).cloned(),
            (SelectorKind::Arguments(_) | SelectorKind::At, TermKind::Bind(_, bounds, body)) => {
                place.params.extend(bounds.iter().flat_map(|bound| &bound.names));
                Some(body.clone())
            }
            (SelectorKind::Arguments(_) | SelectorKind::At, TermKind::Operator(lambda)) => {
                self.enter_body(*lambda, place)
            }
            (SelectorKind::Name(name, _), TermKind::Let(defined, _)) => defined
                .iter()
                .find(|&&symbol| *self.program.symbol(symbol).name == name.text)
                .and_then(|&symbol| self.enter_body(symbol, place)),
            _ => None,
        };
        place.term = next.ok_or_else(|| match &selector.kind {
            SelectorKind::Name(name, _) => {
                error(name.span, format!("there is no label or definition `{}` here", name.text))
            }
            _ => error(selector.span, "the expression has no such part"),
        })?;
        Ok(())
    }

    fn enter_body(&self, symbol: SymbolId, place: &mut Selection) -> Option<Term> {
        let definition = self.program.definition(symbol)?;
        place.params.extend(&definition.params);
        Some(definition.body.clone())
    }
}

/// What `!1`, `!2` and so on select.
fn operands(whole: &Term) -> Vec<Term> {
    match &whole.kind {
        TermKind::Bind(_, bounds, _) => bounds.iter().flat_map(|bound| bound.domain.clone()).collect(),
        TermKind::Except(function, updates) => {
            [function].into_iter().chain(updates.iter().map(|it| &it.value)).cloned().collect()
        }
        TermKind::Form(Form::Case, parts) => {
            let arm = |arm: &[Term]| vec![arm[0].clone(), arm[arm.len() - 1].clone()];
            parts.chunks(2).map(|parts| term(TermKind::Form(Form::Tuple, arm(parts)), whole.span)).collect()
        }
        TermKind::Form(Form::Subscripted(Subscripted::WeakFairness | Subscripted::StrongFairness), parts) => {
            parts.iter().rev().cloned().collect()
        }
        _ => whole.children().into_iter().cloned().collect(),
    }
}

/// The parameters and the body of a label that no other label encloses. Adds the `LET`s on the way to `lets`.
fn find_label(whole: &Term, wanted: &str, lets: &mut Vec<SymbolId>) -> Option<(Vec<SymbolId>, Term)> {
    if let TermKind::Label(name, params, body) = &whole.kind {
        return (**name == *wanted).then(|| (params.clone(), body.clone()));
    }
    let found = whole.children().into_iter().find_map(|part| deeper(|| find_label(part, wanted, lets)))?;
    if let TermKind::Let(defined, _) = &whole.kind {
        lets.splice(0..0, defined.iter().copied());
    }
    Some(found)
}
