//! The places in a next-state relation where an action stands, and what a log may call each.
//!
//! Unlike [`crate::eval::actions`], this lists no instances: a log supplies the arguments, from sets of any size.

use std::sync::Arc;

use crate::model::ir::{Binder, Expr, ExprId, Ir, Level, LocalId};
use crate::value::deeper;

#[derive(Clone, Debug)]
pub struct Site {
    /// The definitions passed on the way here, outermost first, each with its arguments.
    pub calls: Vec<(Arc<str>, Vec<ExprId>)>,
    /// The `\E`s passed on the way here, outermost first: each one's local and its domain.
    pub binders: Vec<(LocalId, ExprId)>,
    pub body: ExprId,
}

impl Site {
    /// All of `body`, unsplit.
    pub fn whole(body: ExprId) -> Site {
        Site { calls: Vec::new(), binders: Vec::new(), body }
    }

    /// The actions of a next-state relation, which can be called `Next` whatever its name.
    pub fn all(ir: &Ir, next: ExprId) -> Vec<Site> {
        let mut found = Vec::new();
        Site { calls: vec![("Next".into(), Vec::new())], ..Site::whole(next) }.split(ir, &mut found);
        found
    }

    /// The arguments that the definition `name` gets on the way here, if it is passed.
    pub fn arguments_of(&self, name: &str) -> Option<&[ExprId]> {
        self.calls.iter().rfind(|call| *call.0 == *name).map(|call| &call.1[..])
    }

    /// Splits through `\/`, `\E` and definitions.
    fn split(mut self, ir: &Ir, found: &mut Vec<Site>) {
        self.body = match ir.expr(self.body) {
            _ if ir.level(self.body) < Level::Action => return found.push(self),
            Expr::Or(parts) => {
                return parts.iter().for_each(|&body| deeper(|| Site { body, ..self.clone() }.split(ir, found)));
            }
            Expr::Let(_, body) => *body,
            Expr::Named { name, args, body } => {
                self.calls.push((name.clone(), args.clone()));
                *body
            }
            Expr::Bind { binder: Binder::Exists, local, domain, body } => {
                self.binders.push((*local, *domain));
                *body
            }
            _ => return found.push(self),
        };
        deeper(|| self.split(ir, found));
    }
}
