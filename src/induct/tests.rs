//! The checker against brute force, on small random specs.

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::eval::Evaluator;
use crate::model::ir::Env;
use crate::model::{Formula, Model};

const TYPES: &str = r"
    TypeOK == /\ x \in 0..2
              /\ s \subseteq {1, 2}
              /\ f \in [{1, 2} -> 0..1]
              /\ q \in {<<>>, <<0>>, <<1>>, <<1, 0>>}";
const SPECS: u64 = 400;

/// Each kind of expression and its forms, the first few without parts. Many fail in some states.
const FORMS: [(char, usize, &[&str]); 4] = [
    (
        'I',
        5,
        &[
            "x",
            "0",
            "1",
            "2",
            "P",
            "f[I]",
            "(I + I)",
            "(I - 1)",
            "Len(Q)",
            "Cardinality(S)",
            "Head(Q)",
            "(IF B THEN I ELSE I)",
            "((I + 1) % 3)",
            "(CHOOSE V \\in S : B)",
        ],
    ),
    ('S', 3, &["s", "{1, 2}", "{}", "{I}", "(S \\cup S)", "(S \\ S)", "(I..I)", "{V \\in S : B}", "{I : V \\in S}"]),
    ('Q', 2, &["q", "<<>>", "Append(Q, I)", "Tail(Q)"]),
    (
        'B',
        0,
        &[
            "(I = I)",
            "(I < I)",
            "(I # I)",
            "(I \\in S)",
            "(S \\subseteq S)",
            "(Q = Q)",
            "(B \\/ B)",
            "(B /\\ B)",
            "(B => B)",
            "(\\A V \\in S : B)",
            "(\\E V \\in S : B)",
        ],
    ),
];
const UPDATES: [&[&str]; 4] = [
    &["x' = x", "x' = x", "x' = I", "x' \\in S", "x' = (I % 3)"],
    &["s' = s", "s' = s", "s' = S", "s' \\in SUBSET S", "s' = s \\ {I}"],
    &["f' = f", "f' = f", "f' = [f EXCEPT ![I] = I]", "f' \\in [{1, 2} -> 0..1]"],
    &["q' = q", "q' = q", "q' = q", "q' = Q", "(q' = q \\/ q' = <<>>)"],
];

struct Writer(StdRng, usize);

impl Writer {
    /// Fills in the capitals of `form`. `P` is a name in scope, and `V` a new one.
    fn fill(&mut self, form: &str, depth: usize, scope: &[String]) -> String {
        self.1 += 1;
        let (name, mut text) = (format!("v{}", self.1), String::new());
        let inner = [scope, std::slice::from_ref(&name)].concat();
        for (is_word, letters) in &form.chars().chunk_by(|c| c.is_alphabetic()) {
            let word: String = letters.collect();
            let is_bound = form.contains('V') && (word == "B" || word == "I");
            text += &match FORMS.iter().find(|kind| is_word && word == kind.0.to_string()) {
                Some(&(_, plain, forms)) => {
                    let forms = if depth == 0 { &forms[..if plain == 0 { 6 } else { plain }] } else { forms };
                    let form = forms.choose(&mut self.0).unwrap();
                    self.fill(form, depth.saturating_sub(1), if is_bound { &inner } else { scope })
                }
                None if word == "V" => name.clone(),
                None if word == "P" => scope.choose(&mut self.0).map_or("x".into(), String::clone),
                None => word,
            };
        }
        text
    }

    fn spec(&mut self) -> String {
        let mut text = format!("VARIABLES x, s, f, q{TYPES}\n");
        for action in 0..3 {
            let updates = UPDATES.map(|forms| *forms.choose(&mut self.0).unwrap());
            let parts = ["B"].iter().chain(&updates).map(|form| self.fill(form, 1, &["p".into()])).join(" /\\ ");
            text += &format!("A{action}(p) == {parts}\n");
        }
        for lemma in 0..4 {
            let depth = self.0.random_range(1..3);
            text += &format!("L{lemma} == {}\n", self.fill("(B \\/ B)", depth, &[]));
        }
        text + r"
            Init == x = 0 /\ s = {} /\ f = <<0, 0>> /\ q = <<>>
            Next == (\E p \in 0..2 : A0(p)) \/ (\E p \in s : A1(p)) \/ (\E o \in 1..2 : \E p \in o..2 : A2(p))"
    }
}

/// For each typed state: which lemmas hold, and for each family which lemmas some step breaks.
fn brute_force(model: &Model, lemmas: &[Formula], families: &[Family]) -> Vec<(State, Vec<bool>, Vec<Vec<bool>>)> {
    let (mut evaluator, mut states) = (Evaluator::new(model), Vec::new());
    let keep = |state: &[_]| {
        states.push(state.to_vec());
        Ok(())
    };
    evaluator.initial_states(lemmas[0].expr, keep).unwrap();
    let prepare =
        |family: &Family| family.instances.iter().map(|action| evaluator.prepare_action(action)).collect_vec();
    let families = families.iter().map(prepare).collect_vec();
    let truths = |evaluator: &mut Evaluator, state: &State| {
        lemmas.iter().map(|lemma| evaluator.holds(lemma.expr, &Env::new(), state, &[]) == Ok(true)).collect_vec()
    };
    let row = |state: State| {
        let broken = families.iter().map(|instances| {
            let (mut broken, mut successors) = (vec![false; lemmas.len()], Vec::new());
            for &instance in instances {
                let keep = |after: &[_]| {
                    successors.push(after.to_vec());
                    Ok(())
                };
                broken[0] |= evaluator.successors(instance, &state, keep).is_err();
            }
            for after in &successors {
                broken.iter_mut().zip(truths(&mut evaluator, after)).for_each(|(broken, holds)| *broken |= !holds);
            }
            broken
        });
        let broken = broken.collect();
        (state.clone(), truths(&mut evaluator, &state), broken)
    };
    states.into_iter().map(row).collect()
}

#[test]
fn sat_agrees_with_brute_force() {
    let (mut proved, mut refuted, mut supported) = (0, 0, 0);
    for seed in 0..SPECS {
        let text = Writer(StdRng::seed_from_u64(seed), 0).spec();
        let mut model = Model::from_text(&text, "INIT Init NEXT Next").unwrap();
        let lemmas = ["TypeOK", "L0", "L1", "L2", "L3"].map(|name| model.definition(name).unwrap());
        let evaluator_only = seed % 10 == 0;
        let mut checker =
            Checker::new(&model, &lemmas[0], &Setup { seed, evaluator_only, ..Setup::default() }).unwrap();
        let all = [LemmaId::TYPES]
            .into_iter()
            .chain(lemmas[1..].iter().map(|lemma| checker.add(&model, lemma)))
            .collect_vec();
        let rows = brute_force(&model, &lemmas, checker.families());
        let near = rows.iter().step_by(67).map(|row| row.0.clone()).collect_vec();
        for (&goal, family) in all.iter().cartesian_product(0..checker.families().len()) {
            let allowed = |assumed: &[LemmaId]| {
                rows.iter().filter(|row| row.1[goal.0] && assumed.iter().all(|lemma| row.1[lemma.0])).collect_vec()
            };
            // Where an action fails, that counts against the type invariant, and what else it does is open.
            let fails = |assumed: &[LemmaId]| goal.0 > 0 && allowed(assumed).iter().any(|row| row.2[family][0]);
            let breaks = |assumed: &[LemmaId]| {
                allowed(assumed).iter().any(|row| row.2[family][goal.0] && (goal.0 == 0 || !row.2[family][0]))
            };
            match checker.consecution(&all, goal, family, &near).unwrap() {
                Step::Holds(support) => {
                    assert!(!breaks(&support), "seed {seed}: {goal:?} is not preserved by {family} in\n{text}");
                    for fewer in support.iter().copied().combinations(support.len().saturating_sub(1)) {
                        let is_excused = evaluator_only || support.is_empty() || fails(&fewer);
                        assert!(breaks(&fewer) || is_excused, "seed {seed}: {support:?} is not minimal in\n{text}");
                    }
                    proved += 1;
                    supported += usize::from(!support.is_empty());
                }
                Step::Ctis(ctis) => {
                    let is_real =
                        |cti: &Cti| allowed(&all).iter().any(|row| row.0 == cti.before && row.2[family][goal.0]);
                    assert!(ctis.iter().all(is_real) || fails(&all), "seed {seed}: a false CTI in\n{text}");
                    refuted += 1;
                }
                Step::Unknown => panic!("there is no budget"),
            }
        }
        assert_eq!(checker.used_sampler(), evaluator_only, "seed {seed}: the circuit was not enough for\n{text}");
    }
    assert!(proved > 200 && refuted > 150 && supported > 50, "{proved}, {refuted} and {supported} are too few");
}
