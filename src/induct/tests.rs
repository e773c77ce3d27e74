//! The checker against brute force, on small random specs.

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::eval::Evaluator;
use crate::model::ir::Env;
use crate::model::{Formula, Model};

const SPECS: u64 = 400;

/// A kind of random spec.
struct Genre {
    declarations: &'static str,
    constants: &'static str,
    /// Each kind of expression, how many of its forms end soon, and its forms. Many fail in some states.
    forms: &'static [(&'static str, usize, &'static [&'static str])],
    /// What an action can do to each variable.
    updates: &'static [&'static [&'static str]],
    next: &'static str,
}

#[rustfmt::skip]
const NUMBERS: Genre = Genre {
    declarations: r"VARIABLES x, s, f, q
        TypeOK == x \in 0..2 /\ s \subseteq {1, 2} /\ f \in [{1, 2} -> 0..1] /\ q \in {<<>>, <<0>>, <<1>>, <<1, 0>>}
        Init == x = 0 /\ s = {} /\ f = <<0, 0>> /\ q = <<>>",
    constants: "",
    forms: &[
        ("I", 5, &["x", "0", "1", "2", "P", "f[I]", "(I + I)", "(I - 1)", "Len(Q)", "Cardinality(S)", "Head(Q)",
            "(IF B THEN I ELSE I)", "((I + 1) % 3)", r"(CHOOSE V \in S : B)"]),
        ("S", 3, &["s", "{1, 2}", "{}", "{I}", r"(S \cup S)", r"(S \ S)", "(I..I)", r"{V \in S : B}",
            r"{I : V \in S}"]),
        ("Q", 2, &["q", "<<>>", "Append(Q, I)", "Tail(Q)"]),
        ("B", 6, &["(I = I)", "(I < I)", "(I # I)", r"(I \in S)", r"(S \subseteq S)", "(Q = Q)", r"(B \/ B)",
            r"(B /\ B)", "(B => B)", r"(\A V \in S : B)", r"(\E V \in S : B)"]),
    ],
    updates: &[
        &["x' = x", "x' = x", "x' = I", r"x' \in S", "x' = (I % 3)"],
        &["s' = s", "s' = s", "s' = S", r"s' \in SUBSET S", r"s' = s \ {I}"],
        &["f' = f", "f' = f", "f' = [f EXCEPT ![I] = I]", r"f' \in [{1, 2} -> 0..1]"],
        &["q' = q", "q' = q", "q' = q", "q' = Q", r"(q' = q \/ q' = <<>>)"],
    ],
    next: r"(\E p \in 0..2 : A0(p)) \/ (\E p \in s : A1(p)) \/ (\E o \in 1..2 : \E p \in o..2 : A2(p))",
};

/// Mostly symmetric. `CHOOSE`, and a quantifier whose body can fail, are not.
#[rustfmt::skip]
const NODES: Genre = Genre {
    declarations: r"CONSTANT Node VARIABLES x, s, f
        TypeOK == x \in Node /\ s \subseteq Node /\ f \in [Node -> {<<>>, <<1>>}]
        Init == x \in Node /\ s = {} /\ f = [n \in Node |-> <<>>]",
    constants: "CONSTANT Node = {n1, n2, n3}",
    forms: &[
        ("I", 4, &["x", "P", "P", "P", "P", "P", "(IF B THEN I ELSE I)", r"(CHOOSE V \in Node : B)"]),
        ("S", 3, &["s", "Node", "{I}", r"(S \cup S)", r"(S \ S)", r"{V \in S : B}"]),
        ("B", 6, &["(I = I)", "(I # I)", r"(I \in S)", r"(I \notin s)", "(f[I] = <<>>)", "(Cardinality(S) < 2)",
            "(Head(f[I]) = 1)", r"(B \/ B)", r"(B /\ B)", r"(\A V \in S : B)", r"(\E V \in S : B)",
            r"(\E V \in S : Head(f[V]) = 1)"]),
    ],
    updates: &[
        &["x' = x", "x' = I", r"x' \in S"],
        &["s' = s", r"s' = s \cup {I}", r"s' = s \ {I}", "s' = S"],
        &["f' = f", "f' = [f EXCEPT ![I] = <<1>>]", "f' = [f EXCEPT ![I] = f[I]]"],
    ],
    next: r"(\E p \in Node : A0(p)) \/ (\E p \in s : A1(p)) \/ (\E o \in Node : \E p \in Node \ {o} :
        o \in s /\ A2(p))",
};

struct Writer {
    genre: &'static Genre,
    random: StdRng,
    names: usize,
}

impl Writer {
    /// Fills in the capitals of `form`. `P` is a name in scope, and `V` a new one.
    fn fill(&mut self, form: &str, depth: usize, scope: &[String]) -> String {
        self.names += 1;
        let (name, mut text) = (format!("v{}", self.names), String::new());
        let inner = [scope, std::slice::from_ref(&name)].concat();
        for (_, letters) in &form.chars().chunk_by(|c| c.is_alphabetic()) {
            let word: String = letters.collect();
            let is_bound = form.contains('V') && (word == "B" || word == "I");
            text += &match self.genre.forms.iter().find(|kind| word == kind.0) {
                Some(&(_, short, forms)) => {
                    let form = if depth == 0 { &forms[..short] } else { forms }.choose(&mut self.random).unwrap();
                    self.fill(form, depth.saturating_sub(1), if is_bound { &inner } else { scope })
                }
                None if word == "V" => name.clone(),
                None if word == "P" => scope.choose(&mut self.random).map_or("x".into(), String::clone),
                None => word,
            };
        }
        text
    }

    fn spec(&mut self) -> String {
        let mut text = format!("{}\n", self.genre.declarations);
        for action in 0..3 {
            let updates = self.genre.updates.iter().map(|forms| *forms.choose(&mut self.random).unwrap()).collect_vec();
            let parts = ["B"].iter().chain(&updates).map(|form| self.fill(form, 1, &["p".into()])).join(" /\\ ");
            text += &format!("A{action}(p) == {parts}\n");
        }
        for lemma in 0..4 {
            let depth = self.random.random_range(1..3);
            text += &format!("L{lemma} == {}\n", self.fill("(B \\/ B)", depth, &[]));
        }
        text + "Next == " + self.genre.next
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
    compare(&NUMBERS);
}

#[test]
fn sat_agrees_with_brute_force_under_symmetry() {
    compare(&NODES);
}

fn compare(genre: &'static Genre) {
    let (mut proved, mut refuted, mut supported) = (0, 0, 0);
    for seed in 0..SPECS {
        let text = Writer { genre, random: StdRng::seed_from_u64(seed), names: 0 }.spec();
        let mut model = Model::from_text(&text, &format!("INIT Init NEXT Next {}", genre.constants)).unwrap();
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

/// In each of these lemmas the circuit sees a failure in the state `Tricky`, and the evaluator a value. To assume the
/// lemma must not hide that state, from which a step breaks `Calm`.
#[test]
fn a_lemma_that_only_the_circuit_takes_to_fail_hides_no_state() {
    let lemmas = [
        r"\E log \in {q, q \o f} : log = <<>> \/ log[9] = 1",
        r"\E log \in {SubSeq(q \o f \o f, 1, n) : n \in {0, 5}} : log = <<>> \/ log[9] = 1",
        r"<<x, 1 \div x>> # <<1, 1>>",
        r"<< <<x, 1 \div x>> >> # << <<1, 1>> >>",
        r#"{<<x, 1>>, <<1, 1>>} # {<<0, 2>>, <<1, "a">>}"#,
        r"ENABLED (\E n \in {0, 1} : alarm' = 1 \div (1 - n - x))",
        r"Down(3000 + x) = 0",
    ];
    for lemma in lemmas {
        let text = format!(
            r"VARIABLES x, q, f, alarm
            RECURSIVE Down(_)
            Down(n) == IF n + x <= x THEN 0 ELSE Down(n - 1)
            TypeOK == x \in 0..1 /\ q \in UNION {{[1..n -> 0..2] : n \in 0..2}} /\ f \in [1..3 -> 0..2]
                      /\ alarm \in BOOLEAN
            Tricky == x = 0 /\ q = <<>> /\ f = <<0, 0, 0>>
            Init == Tricky /\ alarm = FALSE
            Next == alarm' = Tricky /\ UNCHANGED <<x, q, f>>
            Lemma == {lemma}
            Calm == ~alarm"
        );
        let mut model = Model::from_text(&text, "INIT Init NEXT Next").unwrap();
        let [types, own, calm, tricky] =
            ["TypeOK", "Lemma", "Calm", "Tricky"].map(|name| model.definition(name).unwrap());
        let mut checker = Checker::new(&model, &types, &Setup::default()).unwrap();
        let all = [LemmaId::TYPES, checker.add(&model, &own), checker.add(&model, &calm)];
        let (tricky, state) = (checker.add(&model, &tricky), checker.initial_states()[0].clone());
        assert!(checker.holds(all[1], &state), "{lemma} has no value");
        assert!(!checker.implies(&[tricky], all[1]).unwrap(), "the circuit is exact on {lemma}, so this shows nothing");
        assert!(matches!(checker.consecution(&all, all[2], 0, &[]).unwrap(), Step::Ctis(_)), "{lemma} hides the state");
    }
}

#[test]
fn a_choice_among_large_values_does_not_list_their_cases() {
    let text = r"VARIABLE q
        TypeOK == q \in UNION {[1..n -> SUBSET (0..3)] : n \in 0..2}
        Init == q = <<>>
        Cut(s) == IF Len(s) > 2 THEN SubSeq(s, Len(s) - 1, Len(s)) ELSE s
        Next == q' \in {Cut(q \o q), Cut(<<{}>> \o Cut(q \o q))}";
    let mut model = Model::from_text(text, "INIT Init NEXT Next").unwrap();
    let types = model.definition("TypeOK").unwrap();
    let mut checker = Checker::new(&model, &types, &Setup { conflicts: Some(2000), ..Setup::default() }).unwrap();
    assert!(matches!(checker.consecution(&[], LemmaId::TYPES, 0, &[]).unwrap(), Step::Holds(_)));
    assert!(!checker.used_sampler());
}
