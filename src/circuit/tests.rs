//! The circuit against the evaluator, on seeded random expressions and actions.

use itertools::Itertools;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::eval::{Action, Evaluator};
use crate::model::Model;
use crate::model::ir::ExprId;
use crate::value::Value;

/// Each variable and its values.
const VARIABLES: [(&str, &str); 11] = [
    ("n", "-3..50"),
    ("i", "0..3"),
    ("b", "BOOLEAN"),
    ("s", "SUBSET (0..2)"),
    ("q", "UNION {[1..k -> 0..2] : k \\in 0..3}"),
    ("f", "[0..2 -> 0..2]"),
    ("p", "UNION {[d -> 1..2] : d \\in SUBSET (0..2)}"),
    ("r", "[a : 0..1, c : SUBSET {1}] \\cup [a : {2}, d : {\"x\"}] \\cup {Nil}"),
    ("m", "SUBSET ([a : 0..1, c : {{}}] \\cup {[a |-> 2, d |-> \"x\"]})"),
    ("g", "[0..1 -> SUBSET (0..1)]"),
    ("w", "{Nil, \"x\", \"yz\"}"),
];

const DEFINITIONS: &str = r"
    CONSTANT Nil
    Init == b
    RECURSIVE Sum(_), Down(_, _), Reverse(_), Chase(_, _)
    Sum(S) == IF S = {} THEN 0 ELSE LET x == CHOOSE x \in S : TRUE IN x + Sum(S \ {x})
    Down(k, a) == IF k <= 0 THEN a ELSE Down(k - 1, 1 - k)
    Reverse(t) == IF t = <<>> THEN t ELSE Append(Reverse(Tail(t)), Head(t))
    Chase(j, k) == IF k = 0 \/ f[j] = j THEN j ELSE Chase(f[j], k - 1)
";

/// A kind, its leaves, and its compound forms. `$K` is a part of kind `K`; `@K` is one that may use the new local `#`.
const GRAMMAR: [(char, &str, &str); 10] = [
    (
        'I',
        "i; i; 0; 1; 2; f[1]",
        r"$I + $I; $I - $I; (n + $I) - (5 * i + n); n + (n - $I); (n - $I) % 4; $I % 3; 2 \div $I; Len($Q); Cardinality($S); $F[$I]; $Q[$I]; Head($Q); $R.a;
          IF $B THEN $I ELSE $I; CHOOSE # \in $S : @B; Sum($S); Down($I, $I); Chase($I, 3); LET # == $I IN @I;
          CASE $B -> $I [] $B -> $I; [# \in $S |-> @I][$I]; Cardinality($M); Cardinality($T); Len(w);
          LET h[# \in 0..3] == IF # = 0 THEN i ELSE h[# - 1] + 1 IN h[$I]",
    ),
    (
        'B',
        "b; i = 1; n - 20 < i; n = 25 - i; 9 <= n; 1 \\in s; TRUE; FALSE; r = Nil; w = \"x\"",
        r#"$B /\ $B; $B \/ $B; $B => $B; ~$B; $B <=> $B; $I < $I; $I <= $I; $I = $I; $S = $S; $Q = $Q; $F = $F; $R = $R;
          $I \in $S; $S \subseteq $S; \A # \in $S : @B; \E # \in $S : @B; $I \in Nat; $I \in Nat \ $S; $R \in $M; $M = $M;
          $S \in $T; $S \in SUBSET $S; $Q \in Seq($S); $F \in [$S -> $S]; $F \in [0..2 -> Nat]; <<$I, $I>> \in $S \X $S;
          $R \in [a : $S, c : SUBSET Nat] \cup {Nil}; \E e \in $M : e.a = $I; \A e \in $T : $I \in e; $T = $T;
          $I \in {# \in Nat : @B}; <<$I, $S>> = <<$I, $S>>; IF $B THEN $B ELSE $B; w \in STRING; "c" \in DOMAIN $R;
          ENABLED ($A); $T \subseteq SUBSET $S; \E e \in [$S -> 0..1] : e = $F; g \in [0..1 -> $T];
          \E e \in $W : e = $Q \/ e[$I] = 1; \A e \in $W : Len(e) < $I /\ Head(e) < 2; $Q \in $W;
          << <<$I, $I>> >> = << <<$I, $I>> >>; $I \in $X; $S \in $X; $X = $X; $X \subseteq $X"#,
    ),
    (
        'S',
        "s; s; {}; {1}; 0..2; g[0]",
        r"{$I}; {$I, $I}; $S \cup $S; $S \cap $S; $S \ $S; $I..$I; {# \in $S : @B}; {@I : # \in $S}; DOMAIN $F; DOMAIN $Q;
          UNION $T; IF $B THEN $S ELSE $S; $R.c; g[$I]; {e.a : e \in $M}; {e + @I : # \in $S, e \in $S}; $S \cap Nat;
          CHOOSE e \in $T : $I \in e",
    ),
    (
        'Q',
        "q; q; <<>>; <<1, 0>>",
        r"<<$I>>; <<$I, $I>>; Append($Q, $I); Tail($Q); $Q \o $Q; SubSeq($Q, $I, $I); [$Q EXCEPT ![$I] = $I]; Reverse($Q);
          IF $B THEN $Q ELSE $Q; SelectSeq($Q, LAMBDA # : @B); [# \in 1..$I |-> @I]",
    ),
    (
        'F',
        "f; p; q",
        r"[# \in $S |-> @I]; [$F EXCEPT ![$I] = @ + $I]; $I :> $I; $F @@ $F; IF $B THEN $F ELSE $F;
          [<<$F, $F>> EXCEPT ![$I][$I] = $I][1]",
    ),
    (
        'R',
        "r; r; Nil; [a |-> 1, c |-> {}]",
        r"[a |-> $I, c |-> $S]; [a |-> $I, d |-> w]; [$R EXCEPT !.a = $I]; IF $B THEN $R ELSE $R; CHOOSE e \in $M : TRUE",
    ),
    ('M', "m; m; {}", r"$M \cup {$R}; $M \ {$R}; {e \in $M : e.a < $I}; [a : $S, c : {{}}]; $M \cap $M"),
    (
        'T',
        "{s}; {{}, {1}}; SUBSET s",
        r"SUBSET $S; {$S, $S}; {@S : # \in $S}; $T \cup $T; $T \ {$S}; {e \in $T : $I \in e}",
    ),
    // Sets whose elements have too many cases to list.
    (
        'W',
        r"{q, q \o f}; {SubSeq(q \o f, 1, #) : # \in s}",
        r"{$Q \o f, $Q}; {@Q \o q : # \in $S}; IF $B THEN $W ELSE $W",
    ),
    // Sets whose possible elements are of several kinds.
    (
        'X',
        r#"{IF b THEN 1 ELSE "x"}; IF b THEN s ELSE {s}; {w}"#,
        r"$S; $T; $W; $X \cup $X; $X \ $X; IF $B THEN $X ELSE $X",
    ),
];

const ACTIONS: &str = r"$A /\ $A; $A /\ $A; $A \/ $A; $B /\ $A; \E # \in $S : @A; \A # \in $S : @A; IF $B THEN $A ELSE $A;
    $B => $A; i' = $I /\ (i' > 0 \/ $A \/ i' < 3); LET # == $I IN @A";
const ASSIGNMENTS: &str = r"i' = $I; i' \in $S; s' = $S; s' \subseteq $S; q' = $Q; r' = $R; p' = $F; m' = $M; i' > 0; b' = $B;
    n' = n + $I; n' = 20 * $I";

struct Generator {
    random: SmallRng,
    names: usize,
}

impl Generator {
    fn text(&mut self, kind: char, depth: usize, locals: &[String]) -> String {
        let is_leaf = depth == 0 || self.random.random_ratio(1, 6);
        let forms = match GRAMMAR.iter().find(|rule| rule.0 == kind) {
            None => [ACTIONS, ASSIGNMENTS][usize::from(is_leaf)],
            // Now and then a part of the wrong kind.
            Some(_) if self.random.random_ratio(1, 60) => GRAMMAR.choose(&mut self.random).unwrap().1,
            Some(_) if kind == 'I' && !locals.is_empty() && self.random.random_bool(0.4) => {
                return locals.choose(&mut self.random).unwrap().clone();
            }
            Some(rule) => [rule.2, rule.1][usize::from(is_leaf)],
        };
        let form = forms.split(';').collect_vec().choose(&mut self.random).unwrap().trim();
        self.names += 1;
        let (name, mut text, mut rest) = (self.names, String::from("("), form.chars().peekable());
        let inner = [locals, &[format!("x{name}")]].concat();
        while let Some(letter) = rest.next() {
            let is_alone = !text.ends_with(char::is_alphabetic) && !rest.peek().is_some_and(|c| c.is_alphabetic());
            match (letter, rest.next_if(|kind| "$@".contains(letter) && kind.is_ascii_uppercase())) {
                (_, Some(kind)) => {
                    text += &self.text(kind, depth.saturating_sub(1), if letter == '@' { &inner } else { locals });
                }
                ('#', _) => text += &format!("x{name}"),
                ('e' | 'h', _) if is_alone => text += &format!("{letter}{name}"),
                _ => text.push(letter),
            }
        }
        text + ")"
    }
}

/// A model with the formulas to test, and random states of it.
struct Bench {
    model: Model,
    formulas: Vec<(String, ExprId)>,
    layout: Layout,
    states: Vec<(Vec<Value>, Vec<u64>)>,
}

impl Bench {
    fn new(seed: u64, count: usize, mut formula: impl FnMut(&mut Generator) -> String) -> Bench {
        let mut generator = Generator { random: SmallRng::seed_from_u64(seed), names: 0 };
        let texts = (0..count).map(|_| formula(&mut generator)).collect_vec();
        let all = VARIABLES.iter().map(|variable| variable.1).chain(texts.iter().map(String::as_str));
        let definitions = all.enumerate().map(|(index, text)| format!("D{index} == {text}")).join("\n");
        let names = VARIABLES.iter().map(|variable| variable.0).join(", ");
        let spec = format!("VARIABLES {names}\n{DEFINITIONS}\n{definitions}");
        let mut model = Model::from_text(&spec, "CONSTANT Nil = Nil INIT Init NEXT Init").unwrap();
        let mut definition = |index: usize| model.definition(&format!("D{index}")).unwrap().expr;
        let types = (0..VARIABLES.len()).map(&mut definition).collect_vec();
        let formulas = texts.into_iter().zip((VARIABLES.len()..).map(definition)).collect();
        let values = |&set: &ExprId| Evaluator::new(&model).constant(set, &Vec::new()).unwrap().elements().unwrap();
        let universes = types.iter().map(values).collect_vec();
        let layout = Layout::compact(&universes.iter().map(|all| Shape::of(all.iter().copied())).collect_vec());
        let state = |_| {
            let state = universes.iter().map(|all| *all.choose(&mut generator.random).unwrap()).collect_vec();
            let mut row = vec![0; layout.words()];
            assert!(layout.encode(&state, &mut row));
            assert_eq!(layout.decode(&row), state);
            (state, row)
        };
        Bench { states: (0..24).map(state).collect(), model, formulas, layout }
    }

    /// `ground` gives where a formula fails, and something that `agrees` checks wherever it does not.
    fn compare<T, V>(
        &self,
        ground: impl Fn(&mut Grounder, ExprId, &SymbolicState) -> crate::diagnostic::Result<(Lit, T)>,
        evaluate: impl Fn(&mut Evaluator, ExprId, &[Value]) -> crate::diagnostic::Result<V>,
        agrees: impl Fn(&Circuit, &T, &Assignment, V, &str),
        precision: &mut Precision,
    ) {
        let (mut evaluator, mut defined) = (Evaluator::new(&self.model), 0);
        for (text, expr) in &self.formulas {
            let mut grounder = Grounder::new(&self.model);
            let symbolic = self.layout.symbolic(&mut grounder.circuit);
            grounder.circuit.set_budget(200_000);
            let grounded = ground(&mut grounder, *expr, &symbolic);
            for (state, row) in &self.states {
                let context = format!("{text} at {}", state.iter().join(", "));
                let at = grounder.circuit.gates.evaluate(|atom| row[atom / 64] >> (atom % 64) & 1 == 1);
                assert!(at.holds(symbolic.well_formed));
                let expected = evaluate(&mut evaluator, *expr, state);
                defined += usize::from(expected.is_ok());
                match (grounded.as_ref().ok().filter(|grounded| !at.holds(grounded.0)), expected) {
                    (Some(_), Err(error)) => panic!("the circuit misses \"{error}\" in {context}"),
                    (Some((_, result)), Ok(expected)) => agrees(&grounder.circuit, result, &at, expected, &context),
                    (None, Err(_)) => {}
                    (None, Ok(_)) => {
                        let is_foreseen = grounder.may_fail_falsely(&grounder.doubted.iter().copied().collect_vec());
                        precision.unforeseen.extend((grounded.is_ok() && !is_foreseen).then(|| context.clone()));
                        precision.missed.push(context);
                    }
                }
            }
        }
        assert!(3 * defined > self.formulas.len() * self.states.len(), "only {defined} cases have a value");
        precision.defined += defined;
    }
}

/// The cases that have a value, and those of them in which the circuit fails or does not ground.
#[derive(Default)]
struct Precision {
    defined: usize,
    missed: Vec<String>,
    /// Those that fail although the grounder claims to fail only where the evaluator does.
    unforeseen: Vec<String>,
}

impl Precision {
    fn assert_high(&self) {
        let Precision { defined, missed, .. } = self;
        assert!(100 * missed.len() < *defined, "{} of {defined} fail needlessly, as {}", missed.len(), missed[0]);
    }
}

/// `ENDIVE_TEST_SEEDS` asks for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ENDIVE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())
}

#[test]
fn expressions_have_the_evaluators_values_and_failures() {
    let mut precision = Precision::default();
    for seed in seeds() {
        let formula = |generator: &mut Generator| {
            let kind = "BBBBIISSQFRMT".as_bytes().choose(&mut generator.random).unwrap();
            generator.text(*kind as char, 3, &[])
        };
        Bench::new(seed, 1500, formula).compare(
            |grounder, expr, state| grounder.value(expr, &[], &state.values, &[]).map(|it| (it.fails, it.value)),
            |evaluator, expr, state| evaluator.value(expr, &Vec::new(), state, &[])?.settled(),
            |circuit, &value, at, expected, context| assert_eq!(circuit.value_at(value, at), Ok(expected), "{context}"),
            &mut precision,
        );
    }
    // Induction would assume such states away.
    assert_eq!(precision.unforeseen.first(), None);
    precision.assert_high();
}

#[test]
fn actions_have_the_evaluators_successors_in_its_order() {
    let mut precision = Precision::default();
    for seed in seeds() {
        let formula = |generator: &mut Generator| {
            let action = generator.text('A', 3, &[]);
            let names = VARIABLES.iter().map(|variable| variable.0);
            let kept = names.filter(|name| !action.contains(&format!("{name}'"))).join(", ");
            format!("{action} /\\ UNCHANGED <<{kept}>>")
        };
        let bench = Bench::new(seed, 400, formula);
        bench.compare(
            |grounder, expr, state| {
                let Branches { branches, fails } = grounder.action(expr, &[], &state.values)?;
                let mut rows = Vec::new();
                for branch in branches {
                    rows.push((bench.layout.atoms_after(&mut grounder.circuit, state, &branch.next)?, branch));
                }
                Ok((fails, rows))
            },
            |evaluator, body, state| {
                let action = Action { name: "A".into(), args: Vec::new(), body, env: Vec::new() };
                let (action, mut all) = (evaluator.prepare_action(&action), Vec::new());
                let keep = |next: &[Value]| {
                    all.push(next.to_vec());
                    Ok(())
                };
                evaluator.successors(action, state, keep).map(|()| all)
            },
            |circuit, rows, at, expected, context| {
                let taken = rows.iter().filter(|(_, branch)| at.holds(branch.guard)).collect_vec();
                assert_eq!(taken.len(), expected.len(), "{context}");
                for (((atoms, fits), branch), expected) in taken.into_iter().zip(expected) {
                    let next = branch.next.iter().map(|&sym| circuit.value_at(sym, at).unwrap()).collect_vec();
                    assert_eq!(next, expected, "{context}");
                    let mut row = vec![0; bench.layout.words()];
                    assert_eq!(at.holds(*fits), bench.layout.encode(&next, &mut row), "{context}");
                    let is_right =
                        |(atom, &lit): (usize, &Lit)| at.holds(lit) == (row[atom / 64] >> (atom % 64) & 1 == 1);
                    assert!(!at.holds(*fits) || atoms.iter().enumerate().all(is_right), "{context}");
                }
            },
            &mut precision,
        );
    }
    precision.assert_high();
}

#[test]
fn the_well_formed_rows_are_exactly_the_states() {
    let int = Value::int;
    let mut shape = Shape::sequences(&Shape::of([int(0), int(1), int(2)]), 2);
    shape.merge(&Shape::subsets([int(5), int(6)]));
    shape.learn(Value::model("None"));
    let layout = Layout::new(&[shape]);
    let mut circuit = Circuit::default();
    let symbolic = layout.symbolic(&mut circuit);
    let mut states = Vec::new();
    for row in 0..1u64 << layout.atom_count() {
        let at = circuit.gates.evaluate(|atom| row >> atom & 1 == 1);
        if at.holds(symbolic.well_formed) {
            let (state, mut again) = (layout.decode(&[row]), [0]);
            assert!(layout.encode(&state, &mut again) && again == [row]);
            assert_eq!(circuit.value_at(symbolic.values[0], &at), Ok(state[0]));
            states.push(state);
        }
    }
    assert_eq!(states.len(), 4 * 4 + 4 + 1);
}

#[test]
fn a_program_computes_its_gates_in_every_lane() {
    let mut random = SmallRng::seed_from_u64(7);
    let mut gates = Gates::default();
    let mut lits = (0..100).map(|_| gates.input()).chain([Lit::TRUE]).collect_vec();
    for _ in 0..600 {
        let [a, b, c] = [(); 3].map(|()| *lits.choose(&mut random).unwrap());
        lits.push(gates.ite(a, !b, c));
    }
    let outputs = lits.iter().copied().step_by(10).collect_vec();
    let rows = (0..2 * 300).map(|_| random.random()).collect_vec();
    let (program, mut columns, mut registers) = (Program::new(&gates, &outputs), Vec::new(), Registers::default());
    transpose(&rows, 2, &mut columns);
    program.run(&columns, &mut registers);
    for (lane, row) in rows.chunks(2).enumerate() {
        let at = gates.evaluate(|input| row[input / 64] >> (input % 64) & 1 == 1);
        assert!(outputs.iter().enumerate().all(|(k, &lit)| program.output(k, &registers).get(lane) == at.holds(lit)));
    }
    let mut again = vec![0; rows.len()];
    untranspose(&mut columns, 2, &mut again);
    assert_eq!(again, rows);
}
