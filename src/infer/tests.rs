//! The tables of predicates against the evaluator, on random clauses of mined languages.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Goals;

use super::mine::{self, Reach, Survey};
use super::phrase::Phraser;
use super::reader::Reader;
use super::slice::{EVERYTHING, reads, slice_of};
use super::table::Block;
use super::vocabulary::{Clause, Literal, ShapeId, Vocabulary, placements};
use super::walk::Walker;
use crate::diagnostic::Sources;
use crate::eval::Evaluator;
use crate::explore::Stop;
use crate::model::Model;
use crate::model::ir::Env;

const SPEC: &str = r"
    CONSTANT Node
    VARIABLES term, votes, msgs, log
    Quorum == {Q \in SUBSET Node : 2 * Cardinality(Q) > Cardinality(Node)}
    TypeOK == /\ term \in [Node -> 0..2] /\ votes \in [Node -> SUBSET Node] /\ log \in Seq(0..2)
              /\ msgs \in SUBSET [from : Node, to : Node, term : 0..2]
    Init == term = [n \in Node |-> 0] /\ votes = [n \in Node |-> {}] /\ msgs = {} /\ log = <<>>
    Vote(n, c) == /\ term[n] < 2 /\ term' = [term EXCEPT ![n] = @ + 1]
                  /\ msgs' = msgs \cup {[from |-> n, to |-> c, term |-> term[n] + 1]} /\ UNCHANGED <<votes, log>>
    Count(m) == votes' = [votes EXCEPT ![m.to] = @ \cup {m.from}] /\ msgs' = msgs \ {m} /\ UNCHANGED <<term, log>>
    Win(n) == votes[n] \in Quorum /\ Len(log) < 2 /\ log' = Append(log, term[n]) /\ UNCHANGED <<term, votes, msgs>>
    Next == (\E m \in msgs : Count(m)) \/ \E n, c \in Node : Vote(n, c) \/ Win(n)";

const REACH: Reach = Reach { weight: 0.95, quantifies: true, paired: 2000, per_scope: 100, most: 2000 };

fn leaves(vocabulary: &Vocabulary, shape: ShapeId) -> Vec<ShapeId> {
    match vocabulary.parts(shape) {
        [] => vec![shape],
        parts => parts.iter().flat_map(|part| leaves(vocabulary, part.shape)).collect(),
    }
}

#[test]
fn a_clause_means_what_its_text_does_and_reads_only_its_focus() {
    let mut model = Model::from_text(SPEC, "INIT Init NEXT Next CONSTANT Node = {n1, n2, n3}").unwrap();
    let goals = Goals { type_invariant: model.definition("TypeOK").unwrap(), safety: Vec::new() };
    let region = Walker::new(&model, &goals, false, 0, &Stop::default()).unwrap().reachable(600).unwrap();
    let (states, mut random) = (region.states().cloned().collect_vec(), Xoshiro256PlusPlus::seed_from_u64(0));
    let (vocabulary, mut verdicts) = (&mut Vocabulary::default(), [0; 2]);
    let survey = Survey::new(&model, &goals, &states, &|name| name == "Node" || name == "Quorum", vocabulary).unwrap();
    for focus in [EVERYTHING, slice_of(&[0, 2]), slice_of(&[1, 3])] {
        let family = mine::family(&survey.narrowed(focus), vocabulary, REACH, 3);
        for _ in 0..150 {
            let shapes = family.offers.sample(&mut random, 2).map(|offer| offer.shape).collect_vec();
            let sorts = shapes.iter().map(|&shape| vocabulary.shape(shape).holes.clone()).concat();
            let literal = |&shape: &ShapeId| {
                let args = placements(&vocabulary.shape(shape).holes, &sorts).choose(&mut random).unwrap().clone();
                Literal { shape, args, positive: random.random() }
            };
            let (clause, _) = Clause::new(&sorts, shapes.iter().map(literal));
            let mut reader = Reader::new(&model);
            reader.catch_up(vocabulary, &shapes.iter().flat_map(|&shape| leaves(vocabulary, shape)).collect_vec());
            let sample = states.sample(&mut random, 3).cloned().collect_vec();
            let mut block = Block::new(sample.clone());
            let is_admitted = block.view(&mut reader, vocabulary).counterexample(&clause).is_none();

            let text = Phraser::new(vocabulary, &|_| false, &|_| false).clause(&clause);
            let mut scratch = model.clone();
            let formula = scratch.lower_text(&text, &[], &mut Sources::default()).unwrap();
            assert_eq!(reads(&scratch.ir, formula) & !focus, 0, "{text}");
            let mut evaluator = Evaluator::new(&scratch);
            let truths = sample.iter().map(|state| evaluator.holds(formula, &Env::new(), state, &[]));
            // The text is read from the left, so it can fail where a later literal would have been true.
            if let Ok(truths) = truths.collect::<Result<Vec<_>, _>>() {
                assert_eq!(is_admitted, !truths.contains(&false), "{text}");
                verdicts[usize::from(is_admitted)] += 1;
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 80), "{verdicts:?}");
}
