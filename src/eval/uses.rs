//! What an expression depends on.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use crate::library::Effect;
use crate::model::ir::{Expr, ExprId, Ir, LocalId, RecursiveId};
use crate::value::deeper;

/// Each list ascends. `Let` locals and recursive operators count for what their definitions use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub variables: Vec<usize>,
    pub next_variables: Vec<usize>,
    /// Bound locals that are free in the expression.
    pub locals: Vec<LocalId>,
    /// It has an [`Effect`].
    pub impure: bool,
    /// It has an effect that TLC repeats even in a constant definition, such as `TLCGet`.
    pub volatile: bool,
}

fn unite<T: Ord + Copy>(into: &mut Vec<T>, other: &[T]) {
    if !other.is_empty() && into[..] != *other {
        *into = into.iter().merge(other).dedup().copied().collect();
    }
}

impl Uses {
    pub fn of(ir: &Ir, expr: ExprId) -> Uses {
        Arc::unwrap_or_clone(UsesCache::default().of(ir, expr))
    }

    fn merge(&mut self, other: &Uses) {
        unite(&mut self.variables, &other.variables);
        unite(&mut self.next_variables, &other.next_variables);
        unite(&mut self.locals, &other.locals);
        self.impure |= other.impure;
        self.volatile |= other.volatile;
    }

    /// What a node uses by itself, apart from its operands.
    fn of_leaf(ir: &Ir, expr: &Expr) -> Uses {
        let mut uses = Uses::default();
        match expr {
            Expr::Var(variable) => uses.variables.push(*variable),
            Expr::NextVar(variable) => uses.next_variables.push(*variable),
            Expr::Local(local) if ir.local(*local).definition.is_none() => uses.locals.push(*local),
            Expr::Effect(effect, _) => {
                uses.impure = true;
                uses.volatile = matches!(effect, Effect::TlcGet | Effect::TlcSet);
            }
            _ => {}
        }
        uses
    }
}

fn bound_by(expr: &Expr) -> [Option<LocalId>; 2] {
    match *expr {
        Expr::Bind { local, .. } | Expr::Except { old: local, .. } => [Some(local), None],
        Expr::Fold { accumulator, item, .. } => [Some(accumulator), Some(item)],
        _ => [None, None],
    }
}

fn operands(ir: &Ir, expr: &Expr) -> impl Iterator<Item = ExprId> + use<> {
    let definition = if let Expr::Local(local) = expr { ir.local(*local).definition } else { None };
    expr.children().into_iter().chain(definition)
}

#[derive(Default)]
pub(super) struct UsesCache {
    expressions: HashMap<ExprId, Arc<Uses>>,
    routines: HashMap<RecursiveId, Arc<Uses>>,
}

impl UsesCache {
    pub fn of(&mut self, ir: &Ir, id: ExprId) -> Arc<Uses> {
        if let Some(known) = self.expressions.get(&id) {
            return known.clone();
        }
        let expr = ir.expr(id);
        let mut uses = Uses::of_leaf(ir, expr);
        for operand in operands(ir, expr) {
            uses.merge(&deeper(|| self.of(ir, operand)));
        }
        uses.locals.retain(|local| !bound_by(expr).contains(&Some(*local)));
        match expr {
            Expr::Call(routine, _) => uses.merge(&self.of_routine(ir, *routine)),
            Expr::Enabled { primed: false, .. } => uses.next_variables.clear(),
            Expr::Enabled { primed: true, .. } => uses.next_variables = std::mem::take(&mut uses.variables),
            _ => {}
        }
        let uses = Arc::new(uses);
        self.expressions.insert(id, uses.clone());
        uses
    }

    /// What a recursive definition uses besides its parameters: a fixed point over the routines that it reaches.
    pub fn of_routine(&mut self, ir: &Ir, routine: RecursiveId) -> Arc<Uses> {
        if let Some(known) = self.routines.get(&routine) {
            return known.clone();
        }
        let (mut group, mut nodes, mut pending) = (vec![routine], HashSet::new(), vec![ir.recursive(routine).body]);
        while let Some(id) = pending.pop() {
            if self.expressions.contains_key(&id) || !nodes.insert(id) {
                continue;
            }
            pending.extend(operands(ir, ir.expr(id)));
            if let Expr::Call(callee, _) = ir.expr(id)
                && !self.routines.contains_key(callee)
                && !group.contains(callee)
            {
                group.push(*callee);
                pending.push(ir.recursive(*callee).body);
            }
        }
        self.routines.extend(group.iter().map(|&member| (member, Arc::default())));
        let mut grew = true;
        while std::mem::take(&mut grew) {
            nodes.iter().for_each(|id| drop(self.expressions.remove(id)));
            for &member in &group {
                let definition = ir.recursive(member);
                let mut uses = Arc::unwrap_or_clone(self.of(ir, definition.body));
                uses.locals.retain(|local| !definition.params.contains(local));
                grew |= *self.routines[&member] != uses;
                self.routines.insert(member, Arc::new(uses));
            }
        }
        self.routines[&routine].clone()
    }
}
