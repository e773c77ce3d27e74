//! An action as gates, with its parameters and its other choices left to the solver.

use itertools::Itertools;

use super::orbits::Swaps;
use crate::circuit::{Branches, Choices, Circuit, Grounder, Lit, Sym};
use crate::diagnostic::Result;
use crate::eval::Action;
use crate::model::ir::{Binder, Expr, ExprId, Ir};
use crate::value::Value;

/// Up to this many orbits are grounded one by one, so that what a step leaves alone is the same gate before and after.
const MAX_SEPARATE_ORBITS: usize = 8;

/// The work allowed for grounding one formula or action. The gates of an attempt that fails stay in memory, so a large
/// circuit gets less.
pub fn budget(circuit: &Circuit) -> u64 {
    40_000_000u64.saturating_sub(circuit.gates.node_count() as u64).clamp(4_000_000, 20_000_000)
}

#[derive(Clone)]
pub struct Transition {
    pub choices: Choices,
    /// The step is taken, and does not fail.
    pub taken: Lit,
    pub fails: Lit,
    /// A function of the state before and the choices. It need not fit any layout.
    pub next: Vec<Sym>,
}

impl Transition {
    /// Any state that satisfies `init`.
    pub fn initial(grounder: &mut Grounder, init: ExprId, width: usize) -> Result<Transition> {
        let (choices, branches) = choosing(grounder, Choices::default(), |grounder| grounder.initial(init))?;
        Ok(joined(&mut grounder.circuit, choices, vec![branches], width))
    }

    /// A step from `state` by any of `instances`, which share their body.
    pub fn of(grounder: &mut Grounder, instances: &[Action], state: &[Sym]) -> Result<Transition> {
        let (choices, parts) = match with_open_parameters(grounder, instances, state) {
            Ok((choices, branches)) => (choices, vec![branches]),
            // With constant parameters, more is left to the evaluator.
            Err(_) => {
                grounder.circuit.set_budget(budget(&grounder.circuit));
                let ground = |action: &Action| grounder.action(action.body, &Grounder::locals_of(&action.env), state);
                (Choices::default(), instances.iter().map(ground).try_collect()?)
            }
        };
        Ok(joined(&mut grounder.circuit, choices, parts, state.len()))
    }

    /// Steps that, up to symmetry, are all those of `instances`. None if symmetry saves nothing.
    pub fn of_orbits(
        grounder: &mut Grounder,
        ir: &Ir,
        instances: &[Action],
        swaps: &Swaps,
        state: &[Sym],
    ) -> Result<Vec<Transition>> {
        if let [only] = instances
            && only.env.is_empty()
            && let &Expr::Bind { binder: Binder::Exists, local, domain, body } = ir.expr(only.body)
        {
            // As in `\E m \in msgs`, where the state decides which instances there are.
            grounder.circuit.set_budget(budget(&grounder.circuit));
            let set = grounder.value(domain, &[], state, &[])?;
            let (circuit, mut choices) = (&mut grounder.circuit, Choices::default());
            let parts = circuit.parts(set.value)?;
            let few = swaps.representatives(&parts.members, |member| vec![member.0]);
            if few.len() == parts.members.len() || parts.is_set != Lit::TRUE {
                return Ok(Vec::new());
            }
            let few = circuit.set(few);
            let (present, element) = choices.element(circuit, few)?;
            let (choices, step) =
                choosing(grounder, choices, |grounder| grounder.action(body, &[(local, element)], state))?;
            let step = joined(&mut grounder.circuit, choices, vec![step], state.len());
            let gates = &mut grounder.circuit.gates;
            let (taken, fails) = (gates.and(present, step.taken), gates.or_and(set.fails, present, step.fails));
            return Ok(vec![Transition { taken, fails, ..step }]);
        }
        let few = swaps.representatives(instances, |instance| instance.env.iter().map(|entry| entry.1).collect());
        if few.len() == instances.len() {
            return Ok(Vec::new());
        }
        let together = if few.len() > MAX_SEPARATE_ORBITS { few.len() } else { 1 };
        few.chunks(together).map(|instances| Transition::of(grounder, instances, state)).collect()
    }
}

/// The one step among `parts` that new choices pick.
fn joined(circuit: &mut Circuit, mut choices: Choices, parts: Vec<Branches>, width: usize) -> Transition {
    let fails = circuit.gates.any(parts.iter().map(|part| part.fails));
    let branches = parts.into_iter().flat_map(|part| part.branches).collect_vec();
    let picks = choices.one_among(circuit, branches.len().max(1));
    let guards = branches.iter().zip(&picks).map(|(branch, &pick)| circuit.gates.and(pick, branch.guard)).collect_vec();
    let enabled = circuit.gates.any(guards);
    let values =
        |variable: usize| picks.iter().zip(&branches).map(|(&pick, branch)| (pick, branch.next[variable])).collect();
    let next = (0..width).map(|variable| circuit.select(values(variable))).collect();
    Transition { choices, taken: circuit.gates.and(enabled, !fails), fails, next }
}

/// Grounds the body of the instances once, with parameters that can be those of any of them.
fn with_open_parameters(grounder: &mut Grounder, instances: &[Action], state: &[Sym]) -> Result<(Choices, Branches)> {
    let (mut choices, circuit) = (Choices::default(), &mut grounder.circuit);
    let parameters = (0..instances[0].env.len()).map(|at| {
        let values = instances.iter().map(|instance| instance.env[at].1).unique().collect_vec();
        values.iter().copied().zip(choices.one_among(circuit, values.len())).collect_vec()
    });
    let parameters: Vec<Vec<(Value, Lit)>> = parameters.collect();
    let combinations = parameters.iter().fold(1, |count: usize, cases| count.saturating_mul(cases.len()));
    let mut is_instance =
        Lit::constant(instances.iter().map(|instance| &instance.env).unique().count() == combinations);
    for instance in instances.iter().take_while(|_| combinations > 1) {
        let picks = parameters
            .iter()
            .zip(&instance.env)
            .flat_map(|(cases, &(_, value))| cases.iter().filter(move |case| case.0 == value).map(|case| case.1));
        if is_instance != Lit::TRUE {
            let is_this = circuit.gates.all(picks);
            is_instance = circuit.gates.or(is_instance, is_this);
        }
    }
    let locals = instances[0].env.iter().zip(parameters).map(|(entry, cases)| (entry.0, circuit.one_of(cases)));
    let locals = locals.collect_vec();
    choices.well_formed = circuit.gates.and(choices.well_formed, is_instance);
    choosing(grounder, choices, |grounder| grounder.action(instances[0].body, &locals, state))
}

fn choosing(
    grounder: &mut Grounder,
    choices: Choices,
    ground: impl FnOnce(&mut Grounder) -> Result<Branches>,
) -> Result<(Choices, Branches)> {
    grounder.circuit.set_budget(budget(&grounder.circuit));
    grounder.choices = Some(choices);
    let branches = ground(grounder);
    let choices = grounder.choices.take().unwrap_or_default();
    Ok((choices, branches?))
}
