//! Instances of a spec that are a little larger or smaller than the one in its `.cfg`.

use itertools::Itertools;
use tla_grammar::config::{Config, ConstantValue};

use super::resize::{Constants, dimensions, electorates, grown, shrunk};
use super::system::quiet_evaluator;
use crate::diagnostic::Sources;
use crate::explore::checks::check_constant_formulas;
use crate::library::Op;
use crate::model::ir::{Env, Expr, ExprId, Ir};
use crate::model::{self, Model, Spec};

/// A number that is further than this from the size asked for is a limit that nothing reaches, not a size.
const MAX_SHRINKINGS: usize = 64;

pub struct Instance {
    pub config: Config,
    pub model: Model,
    /// How it differs from the original, such as `N = 4`.
    pub changes: Vec<String>,
}

/// Makes instances whose `ASSUME`s hold.
pub struct Resizer<'a> {
    spec: &'a Spec,
    config: &'a Config,
    constants: Constants,
    /// The dimensions whose majorities matter.
    electorates: Vec<usize>,
}

/// Does the spec multiply or divide the size of a set, as in `2 * Cardinality(Q) > Cardinality(Node)`?
fn counts_majorities(ir: &Ir) -> bool {
    let is_size = |&operand: &ExprId| matches!(ir.expr(ir.unwrapped(operand)), Expr::Op(Op::Cardinality, _));
    ir.nodes
        .iter()
        .any(|node| matches!(&node.expr, Expr::Op(Op::Multiply | Op::Divide, sides) if sides.iter().any(is_size)))
}

impl<'a> Resizer<'a> {
    /// `model` is that of `spec` and `config`.
    pub fn new(spec: &'a Spec, config: &'a Config, model: &Model) -> Resizer<'a> {
        let mut scratch = model.clone();
        // Overridden definitions count, as in `Nat = {0, 1, 2}`; so does `Node <- ThreeNodes`.
        let entries = config.constants.iter().filter(|entry| entry.module.is_none() && entry.arguments.is_empty());
        let entries = entries
            .filter(|entry| matches!(entry.value, ConstantValue::Expr(_)) || spec.arity(&entry.name.text) == Some(0));
        let formulas = entries.filter_map(|entry| scratch.definition(&entry.name.text).ok()).collect_vec();
        let mut evaluator = quiet_evaluator(&scratch.ir);
        let constants = formulas.into_iter().filter_map(|formula| {
            let value = evaluator.constant(formula.expr, &Env::new()).ok()?;
            let is_small = !value.is_lazy() || value.size_hint().is_some_and(|size| size <= 4096);
            Some((formula.name, is_small.then(|| value.settled().ok())??))
        });
        let constants: Constants = constants.collect();
        Resizer { spec, config, electorates: electorates(&constants, counts_majorities(&model.ir)), constants }
    }

    fn instance(&self, constants: &Constants, sources: &mut Sources) -> Option<Instance> {
        let changed = constants.iter().zip(&self.constants).filter(|(new, old)| new != old);
        let changes = changed.map(|((name, value), _)| format!("{name} = {value}")).collect_vec();
        let mut config = self.config.clone();
        changes.iter().try_for_each(|change| model::set_constant(&mut config, change, sources)).ok()?;
        let model = Model::new(self.spec, &config).ok()?;
        check_constant_formulas(&model.assumptions, "assumption", &mut quiet_evaluator(&model.ir)).ok()?;
        (!changes.is_empty()).then_some(Instance { config, model, changes })
    }

    /// Like [`Resizer::one_larger`], but a set with majorities grows to an odd size: 4 nodes tolerate no more
    /// failures than 3 do, so a lemma that leans on that would pass.
    pub fn larger(&self, sources: &mut Sources) -> Option<Instance> {
        let is_odd = |&&dimension: &&usize| self.constants[dimension].1.size_hint().is_some_and(|size| size % 2 == 1);
        let twice = self.electorates.iter().filter(is_odd).copied();
        let all = dimensions(&self.constants).into_iter().chain(twice).collect_vec();
        self.instance(&grown(&self.constants, &all), sources).or_else(|| self.one_larger(sources))
    }

    /// One larger in every dimension, or in as many as the `ASSUME`s allow.
    pub fn one_larger(&self, sources: &mut Sources) -> Option<Instance> {
        let all = dimensions(&self.constants);
        self.instance(&grown(&self.constants, &all), sources).or_else(|| {
            let (mut taken, mut best) = (Vec::new(), None);
            for &dimension in &all {
                let more = [&taken[..], &[dimension]].concat();
                if let Some(instance) = self.instance(&grown(&self.constants, &more), sources) {
                    (taken, best) = (more, Some(instance));
                }
            }
            best
        })
    }

    /// With no more than `size` of anything that can do with less. A range of integers counts by its elements.
    pub fn smaller(&self, size: u64, sources: &mut Sources) -> Option<Instance> {
        let (mut constants, mut best) = (self.constants.clone(), None);
        for dimension in dimensions(&self.constants) {
            let is_large = |constants: &Constants| {
                let value = constants[dimension].1;
                value.as_int().map_or_else(|_| value.size_hint().unwrap_or(0), i64::unsigned_abs) > size
            };
            let mut trial = constants.clone();
            for _ in 0..MAX_SHRINKINGS {
                let Some(fewer) = shrunk(&trial, dimension).filter(|_| is_large(&trial)) else { break };
                trial = fewer;
            }
            let is_limit = is_large(&trial) && shrunk(&trial, dimension).is_some();
            if !is_limit && let Some(instance) = self.instance(&trial, sources) {
                (constants, best) = (trial, Some(instance));
            }
        }
        best
    }
}
