//! The sections of a configuration file.

use super::builder::{Builder, Part, Parts, next, take};
use super::unit::after_keyword;
use super::{Result, Rule};
use crate::SyntaxError;
use crate::ast::{Expr, ExprKind, Name};
use crate::config::{Config, Constant, ConstantValue};

impl<'t> Builder<'t> {
    pub fn config(&mut self, sections: Parts<'t>) -> Result<Config> {
        let mut config = Config::default();
        for section in sections {
            match section.as_rule() {
                Rule::constants_section => {
                    config.constants.extend(self.each(&mut after_keyword(section), Rule::constant, Self::constant)?);
                }
                Rule::deadlock_section => {
                    let parts = &mut section.into_inner();
                    let keyword = self.next_name(parts)?;
                    set_once(&mut config.check_deadlock, next(parts).as_str() == "TRUE", &keyword)?;
                }
                Rule::names_section => {
                    let parts = &mut section.into_inner();
                    let keyword = self.next_name(parts)?;
                    add_names(&mut config, &keyword, self.each(parts, Rule::config_name, |this, n| this.name(&n))?)?;
                }
                _ => {}
            }
        }
        Ok(config)
    }

    fn constant(&mut self, part: Part<'t>) -> Result<Constant> {
        let parts = &mut part.into_inner();
        let (name, arguments) = (self.next_name(parts)?, self.arguments(parts)?);
        let replaces = next(parts).as_rule() == Rule::left_arrow;
        let module = take(parts, Rule::in_module).map(|module| self.next_name(&mut module.into_inner())).transpose()?;
        let value = if replaces {
            ConstantValue::Replacement(self.next_name(parts)?)
        } else {
            ConstantValue::Expr(self.value(next(parts))?)
        };
        Ok(Constant { span: self.since(name.span), name, arguments, module, value })
    }

    fn value(&mut self, part: Part<'t>) -> Result<Expr> {
        if part.as_rule() != Rule::plain_set {
            return self.argument(part);
        }
        let span = self.span(&part);
        let mut parts = part.into_inner();
        let closer = parts.next_back().expect("a set is closed");
        let elements = self.nested(|this| parts.map(|element| this.value(element)).collect())?;
        self.token(&closer)?;
        Ok(Expr { kind: ExprKind::Set(elements), span })
    }
}

fn add_names(config: &mut Config, keyword: &Name, mut names: Vec<Name>) -> Result<()> {
    let slot = match keyword.text.as_str() {
        "INIT" => &mut config.init,
        "NEXT" => &mut config.next,
        "SPECIFICATION" => &mut config.specification,
        "VIEW" => &mut config.view,
        "SYMMETRY" => &mut config.symmetry,
        "ALIAS" => &mut config.alias,
        "_PERIODIC" => &mut config.periodic,
        "_RL_REWARD" => &mut config.reward,
        other => {
            let list = match other.trim_end_matches('S') {
                "INVARIANT" => &mut config.invariants,
                "CONSTRAINT" => &mut config.constraints,
                "ACTION_CONSTRAINT" => &mut config.action_constraints,
                "POSTCONDITION" => &mut config.postconditions,
                "_POSSIBLE" => &mut config.possible,
                _ => &mut config.properties,
            };
            list.append(&mut names);
            return Ok(());
        }
    };
    if let Some(second) = names.get(1) {
        let message = format!("{} takes one name, and `{}` is not a keyword", keyword.text, second.text);
        return Err(SyntaxError::new(second.span, message).with_help(super::error::CONFIG_KEYWORDS));
    }
    let name = names.pop().ok_or_else(|| SyntaxError::new(keyword.span, format!("{} needs a name", keyword.text)))?;
    set_once(slot, name, keyword)
}

fn set_once<T>(slot: &mut Option<T>, value: T, keyword: &Name) -> Result<()> {
    match slot.replace(value) {
        Some(_) => Err(SyntaxError::new(keyword.span, format!("{} is given twice", keyword.text))),
        None => Ok(()),
    }
}
