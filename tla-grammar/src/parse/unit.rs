//! Modules and what they hold: declarations, definitions, instances and assumptions.

use super::builder::{Builder, Part, Parts, next, peek_rule, take};
use super::{Result, Rule};
use crate::ast::{Assumption, Definition, DefinitionBody, Instance, Module, Name, Parameter, Unit};

impl<'t> Builder<'t> {
    pub fn first_module(&mut self, mut parts: Parts<'t>) -> Result<Module> {
        self.module(next(&mut parts))
    }

    fn module(&mut self, part: Part<'t>) -> Result<Module> {
        let span = self.span(&part);
        let parts = &mut part.into_inner();
        let name = self.name(&parts.nth(2).expect("a header holds a name"))?;
        parts.next();
        let extends = match take(parts, Rule::extends) {
            Some(extends) => self.names(&mut after_keyword(extends))?,
            None => Vec::new(),
        };
        Ok(Module { name, extends, units: self.units(parts)?, span })
    }

    /// The units at the front of `parts`.
    pub fn units(&mut self, parts: &mut Parts<'t>) -> Result<Vec<Unit>> {
        let mut units = Vec::new();
        while !matches!(peek_rule(parts), None | Some(Rule::footer | Rule::kw_in | Rule::EOI)) {
            let local = self.eat(parts, Rule::kw_local)?;
            let part = next(parts);
            units.push(match part.as_rule() {
                Rule::dashes => continue,
                Rule::definition => Unit::Definition(self.definition(part, local)?),
                Rule::instance => Unit::Instance(self.instance(part, local)?),
                Rule::variables => Unit::Variables(self.names(&mut after_keyword(part))?),
                Rule::constants => Unit::Constants(self.parameters(&mut after_keyword(part))?),
                Rule::recursive => Unit::Recursive(self.parameters(&mut after_keyword(part))?),
                Rule::assumption => Unit::Assumption(self.assumption(part)?),
                Rule::theorem => Unit::Theorem(self.theorem(part)?),
                Rule::use_or_hide => Unit::UseOrHide(self.use_or_hide(part)?),
                _ => Unit::Module(self.nested(|this| this.module(part))?),
            });
        }
        Ok(units)
    }

    fn parameters(&mut self, parts: &mut Parts<'t>) -> Result<Vec<Parameter>> {
        self.each(parts, Rule::parameter, Self::parameter)
    }

    pub fn parameter(&mut self, part: Part<'t>) -> Result<Parameter> {
        let mut parts = part.into_inner();
        let arity = parts.clone().filter(|part| part.as_rule() == Rule::placeholder).count();
        take(&mut parts, Rule::placeholder);
        Ok(Parameter { name: self.next_name(&mut parts)?, arity })
    }

    fn definition(&mut self, part: Part<'t>, local: bool) -> Result<Definition> {
        let start = self.span(&part);
        let parts = &mut part.into_inner();
        let mut name = self.next_name(parts)?;
        let mut parameters = self.parameters(parts)?;
        if matches!(peek_rule(parts), Some(Rule::infix_op | Rule::postfix_op)) {
            let operand = std::mem::replace(&mut name, self.next_name(parts)?);
            parameters.push(Parameter { name: operand, arity: 0 });
        }
        parameters.extend(self.names(parts)?.into_iter().map(|name| Parameter { name, arity: 0 }));
        let bounds = take(parts, Rule::bounds).map(|bounds| self.bounds_with_domains(bounds)).transpose()?;
        let body = parts.next_back().expect("a definition has a body");
        let body = match (bounds, body.as_rule()) {
            (None, Rule::instance) => DefinitionBody::Instance(self.instance(body, false)?),
            (None, _) => DefinitionBody::Operator(self.expr(body)?),
            (Some(bounds), Rule::expr) => DefinitionBody::Function(bounds, self.expr(body)?),
            (Some(_), _) => {
                return Err(crate::SyntaxError::new(name.span, "a function cannot be defined as an INSTANCE")
                    .with_help("an instance takes parameters in parentheses: `I(x) == INSTANCE M WITH ...`"));
            }
        };
        Ok(Definition { local, name, parameters, body, span: self.since(start) })
    }

    fn instance(&mut self, part: Part<'t>, local: bool) -> Result<Instance> {
        let start = self.span(&part);
        let parts = &mut after_keyword(part);
        let module = self.next_name(parts)?;
        self.eat(parts, Rule::kw_with)?;
        let substitutions = self.each(parts, Rule::substitution, |this, substitution| {
            let parts = &mut substitution.into_inner();
            let name = this.next_name(parts)?;
            this.next_token(parts)?;
            Ok((name, this.argument(next(parts))?))
        })?;
        Ok(Instance { local, module, substitutions, span: self.since(start) })
    }

    fn assumption(&mut self, part: Part<'t>) -> Result<Assumption> {
        let start = self.span(&part);
        let parts = &mut part.into_inner();
        let axiom = next(parts).as_str() == "AXIOM";
        let (name, body) = (self.optional_name(parts)?, self.next_expr(parts)?);
        Ok(Assumption { axiom, name, body, span: self.since(start) })
    }

    /// The `Name ==` of a theorem or an assumption, or the `Name ::` of an ASSUME ... PROVE.
    pub fn optional_name(&mut self, parts: &mut Parts<'t>) -> Result<Option<Name>> {
        let Some(name) = take(parts, Rule::name) else { return Ok(None) };
        parts.next();
        self.name(&name).map(Some)
    }
}

pub(super) fn after_keyword(part: Part) -> Parts {
    let mut parts = part.into_inner();
    parts.next();
    parts
}
