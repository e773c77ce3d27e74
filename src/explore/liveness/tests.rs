//! The check against brute force. The oracle shares nothing with it: it lists lassos, and evaluates the formula as
//! written on each.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::formula::Atom;
use super::*;

#[derive(Debug)]
enum Ltl {
    State(usize),
    /// `<<A>>_v`, which like every step predicate here is false when stuttering.
    Step(usize),
    Not(Box<Ltl>),
    And(Vec<Ltl>),
    Or(Vec<Ltl>),
    Always(Box<Ltl>),
    Eventually(Box<Ltl>),
    /// Strong or weak, with the predicates of its `ENABLED` and of its step.
    Fair(bool, usize, usize),
}

const PREDICATES: usize = 3;

impl Ltl {
    /// A formula that stuttering cannot change, as TLA+ demands.
    fn random(rng: &mut StdRng, depth: usize) -> Ltl {
        let inner = |rng: &mut StdRng| Ltl::random(rng, depth - 1);
        let predicate = rng.random_range(0..PREDICATES);
        match rng.random_range(0..if depth == 0 { 5 } else { 20 }) {
            0..4 => Ltl::State(predicate),
            4 => Ltl::Eventually(Box::new(Ltl::Step(predicate))),
            5 => Ltl::Fair(rng.random(), rng.random_range(0..PREDICATES), predicate),
            6..9 => Ltl::Not(Box::new(inner(rng))),
            9..11 => Ltl::And(vec![inner(rng), inner(rng)]),
            11..14 => Ltl::Or(vec![inner(rng), inner(rng)]),
            14..17 => Ltl::Always(Box::new(inner(rng))),
            _ => Ltl::Eventually(Box::new(inner(rng))),
        }
    }

    fn build(&self, formulas: &mut Formulas) -> Formula {
        let parts = match self {
            Ltl::Not(body) | Ltl::Always(body) | Ltl::Eventually(body) => vec![body.build(formulas)],
            Ltl::And(parts) | Ltl::Or(parts) => parts.iter().map(|part| part.build(formulas)).collect(),
            Ltl::Fair(_, enabled, step) => vec![formulas.atom(Atom::State(*enabled)), formulas.atom(Atom::Step(*step))],
            Ltl::State(predicate) => return formulas.atom(Atom::State(*predicate)),
            Ltl::Step(predicate) => return formulas.atom(Atom::Step(*predicate)),
        };
        match self {
            Ltl::Not(_) => formulas.not(parts[0]),
            Ltl::Always(_) => formulas.always(parts[0]),
            Ltl::Eventually(_) => formulas.eventually(parts[0]),
            Ltl::Fair(strong, ..) => formulas.fair(*strong, parts[0], parts[1]),
            junction => formulas.join(matches!(junction, Ltl::And(_)), parts),
        }
    }

    /// Its truth from position `at` of the behaviour whose steps are `word`, and then `word[back..]` for ever.
    fn holds(&self, word: &[(u64, u64)], back: usize, at: usize) -> bool {
        let mut future = at.min(back)..word.len();
        match self {
            Ltl::State(predicate) => word[at].0 >> predicate & 1 == 1,
            Ltl::Step(predicate) => word[at].1 >> predicate & 1 == 1,
            Ltl::Not(body) => !body.holds(word, back, at),
            Ltl::And(parts) => parts.iter().all(|part| part.holds(word, back, at)),
            Ltl::Or(parts) => parts.iter().any(|part| part.holds(word, back, at)),
            Ltl::Always(body) => future.all(|at| body.holds(word, back, at)),
            Ltl::Eventually(body) => future.any(|at| body.holds(word, back, at)),
            Ltl::Fair(strong, enabled, step) => {
                let mut enabled = word[back..].iter().map(|letter| letter.0 >> enabled & 1 == 1);
                let due = if *strong { enabled.any(|is| is) } else { enabled.all(|is| is) };
                !due || word[back..].iter().any(|letter| letter.1 >> step & 1 == 1)
            }
        }
    }
}

#[derive(Debug)]
struct Toy {
    initial: u32,
    states: Vec<u64>,
    /// The step predicates on the edge from one state to another, if there is one.
    edges: Vec<Vec<Option<u64>>>,
}

impl Toy {
    fn random(rng: &mut StdRng) -> Toy {
        let size = rng.random_range(1..=5);
        let initial = rng.random_range(1..=size.min(2));
        let mut edges = vec![vec![None; size]; size];
        for target in 0..size {
            let parent = (target >= initial).then(|| rng.random_range(0..target));
            for (source, edges) in edges.iter_mut().enumerate() {
                let exists = source != target && (parent == Some(source) || rng.random_bool(0.3));
                edges[target] = exists.then(|| rng.random_range(0..1 << PREDICATES));
            }
        }
        Toy {
            initial: initial as u32,
            states: (0..size).map(|_| rng.random_range(0..1 << PREDICATES)).collect(),
            edges,
        }
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new(self.initial, 1, 1);
        for (state, edges) in self.states.iter().zip(&self.edges) {
            graph.add_state(&[*state], &[0]);
            for (target, step) in (0..).zip(edges) {
                step.iter().for_each(|step| graph.add_edge(target, &[*step]));
            }
        }
        graph
    }

    /// Is the lasso a behaviour of this graph that satisfies the formula?
    fn satisfies(&self, states: &[u32], back_to: Option<usize>, formula: &Ltl) -> bool {
        let letter = |at: usize| {
            let next = states.get(at + 1).or(back_to.map(|back| &states[back]));
            let state = states[at] as usize;
            Some((self.states[state], next.map_or(Some(0), |&next| self.edges[state][next as usize])?))
        };
        let word: Option<Vec<_>> = (0..states.len()).map(letter).collect();
        states[0] < self.initial && word.is_some_and(|word| formula.holds(&word, back_to.unwrap_or(word.len() - 1), 0))
    }

    /// Does some lasso of at most seven states that starts with `path` satisfy the formula?
    fn has_witness(&self, path: &[u32], formula: &Ltl) -> bool {
        let next = |&state: &u32| match path.last() {
            Some(&last) => self.edges[last as usize][state as usize].is_some(),
            None => state < self.initial,
        };
        let mut longer = (0..self.states.len() as u32).filter(next).map(|state| [path, &[state]].concat());
        (0..path.len()).any(|back| self.satisfies(path, (back + 1 < path.len()).then_some(back), formula))
            || (path.len() < 7 && longer.any(|path| self.has_witness(&path, formula)))
    }
}

fn check(graph: &Graph, fairness: &Ltl, property: &Ltl) -> Result<Verdict> {
    let mut formulas = Formulas::new();
    let (fairness, property) = (fairness.build(&mut formulas), property.build(&mut formulas));
    Plan::of_formulas(formulas, vec![fairness], vec![("P".into(), property)]).check(graph, &|| Ok(()))
}

#[test]
fn agrees_with_brute_force_on_random_graphs_and_formulas() {
    let mut verdicts = [0; 4];
    for seed in 0..20_000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let toy = Toy::random(rng);
        let limit = |rng: &mut StdRng| Ltl::Fair(rng.random(), rng.random_range(0..3), rng.random_range(0..3));
        let condition = |rng: &mut StdRng| match rng.random_range(0..6) {
            0 => Ltl::random(rng, 3),
            1 => Ltl::Or(vec![Ltl::Not(Box::new(limit(rng))), Ltl::Not(Box::new(limit(rng)))]),
            _ => limit(rng),
        };
        let fairness = Ltl::And((0..rng.random_range(0..4)).map(|_| condition(rng)).collect());
        let property = Ltl::random(rng, 4);
        let verdict = check(&toy.graph(), &fairness, &property).unwrap();
        let is_fair = toy.has_witness(&[], &fairness);
        let violation = Ltl::And(vec![fairness, Ltl::Not(Box::new(property))]);
        let (kind, right) = match &verdict {
            Verdict::NoFairBehaviour => (0, !is_fair),
            Verdict::Holds => (1, is_fair && !toy.has_witness(&[], &violation)),
            Verdict::Violated { lasso, .. } => {
                (2 + usize::from(lasso.back_to.is_some()), toy.satisfies(&lasso.states, lasso.back_to, &violation))
            }
        };
        assert!(right, "seed {seed}: {verdict:?} for {violation:?} on {toy:?}");
        verdicts[kind] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 500), "each kind of verdict is common: {verdicts:?}");
}

fn words(bits: impl IntoIterator<Item = usize>) -> [u64; 4] {
    let mut words = [0; 4];
    bits.into_iter().for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
    words
}

/// A corridor in which action `i` leads from room `i` back to room `i - 1`, and is also enabled, in vain, in the room
/// before. Only the exit is missing its step, so each round of refinement rules out one more room.
#[test]
fn peels_two_hundred_strong_fairness_conditions_one_by_one() {
    const ROOMS: usize = 200;
    let mut graph = Graph::new(1, 4, 4);
    for room in 0..ROOMS {
        graph.add_state(&words([room]), &words([]));
        if room + 1 < ROOMS {
            graph.add_edge(room as u32 + 1, &words([room]));
        }
        if room > 0 {
            graph.add_edge(room as u32 - 1, &words([]));
        }
    }
    let fairness = |rooms: usize| Ltl::And((0..rooms).map(|room| Ltl::Fair(true, room, room)).collect());
    let never = Ltl::Or(Vec::new());
    assert_eq!(check(&graph, &fairness(ROOMS), &never), Ok(Verdict::NoFairBehaviour));
    let lasso = Lasso { states: (0..ROOMS as u32).collect(), back_to: None };
    let reaches_the_exit = Ltl::Always(Box::new(Ltl::Not(Box::new(Ltl::State(ROOMS - 1)))));
    let Ok(Verdict::Violated { lasso: found, .. }) = check(&graph, &fairness(ROOMS - 1), &reaches_the_exit) else {
        panic!("a fair behaviour reaches the last room");
    };
    assert_eq!(found, lasso);
}

#[test]
fn ignores_steps_to_states_that_are_not_yet_explored() {
    let mut graph = Graph::new(1, 1, 1);
    graph.add_state(&[1], &[0]);
    graph.add_edge(1, &[1]);
    let (fairness, never) = (Ltl::Fair(false, 0, 0), Ltl::Or(Vec::new()));
    assert_eq!(check(&graph, &fairness, &never), Ok(Verdict::NoFairBehaviour));
    graph.add_state(&[1], &[0]);
    graph.add_edge(0, &[1]);
    let lasso = Lasso { states: vec![0, 1], back_to: Some(0) };
    assert_eq!(check(&graph, &fairness, &never), Ok(Verdict::Violated { property: "P".into(), lasso }));
}

#[test]
fn refuses_a_tableau_past_the_limit() {
    let mut graph = Graph::new(1, 4, 4);
    graph.add_state(&words(0..40), &words([]));
    let stays = |predicate| Ltl::Always(Box::new(Ltl::State(predicate)));
    let choices = Ltl::And((0..20).map(|at| Ltl::Or(vec![stays(2 * at), stays(2 * at + 1)])).collect());
    let error = check(&graph, &choices, &Ltl::State(50)).unwrap_err();
    assert_eq!(error.kind, crate::diagnostic::ErrorKind::Unsupported);
}
