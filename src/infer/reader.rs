//! The vocabulary's texts, lowered for one instance and read by the evaluator.

use ahash::AHashSet;

use super::slice::{Slice, slice_of};
use super::vocabulary::{ShapeId, SortId, Vocabulary, fill};
use crate::diagnostic::Sources;
use crate::eval::Evaluator;
use crate::model::Model;
use crate::model::ir::{Env, ExprId, Level, LocalId};
use crate::value::Value;

struct Leaf {
    expr: ExprId,
    holes: Vec<LocalId>,
    /// The state variables that it reads.
    reads: Vec<usize>,
}

pub struct Reader {
    model: Model,
    evaluator: Evaluator,
    sorts: Vec<Option<Leaf>>,
    leaves: Vec<Option<Leaf>>,
    holes: Vec<LocalId>,
    /// The predicates that have failed to evaluate somewhere.
    pub partial: AHashSet<ShapeId>,
    env: Env,
}

impl Reader {
    pub fn new(model: &Model) -> Reader {
        let (sorts, leaves, holes, partial, env) = Default::default();
        Reader { model: model.clone(), evaluator: Evaluator::new(model), sorts, leaves, holes, partial, env }
    }

    /// Lowers the new sorts, and these leaves. A text that the root module cannot express never has a value.
    pub fn catch_up(&mut self, vocabulary: &Vocabulary, leaves: &[ShapeId]) {
        let known_sorts = self.sorts.len();
        for sort in &vocabulary.sorts()[known_sorts..] {
            let filtered = |filter| format!("{{endive_item \\in {} : {}}}", sort.set, fill(filter, |_| "endive_item"));
            let leaf = self.lower(&sort.filter.as_deref().map_or(sort.set.clone(), filtered), 0);
            self.sorts.push(leaf);
        }
        self.leaves.resize_with(vocabulary.shapes().len(), || None);
        for &id in leaves {
            let shape = vocabulary.shape(id);
            self.leaves[id.0 as usize] = shape.text().and_then(|text| self.lower(&text, shape.holes.len()));
        }
        self.evaluator = Evaluator::new(&self.model);
        let mut note_reads = |slot: &mut Option<Leaf>| {
            *slot = slot.take().and_then(|leaf| {
                let uses = self.evaluator.uses(leaf.expr);
                (!uses.impure).then(|| Leaf { reads: uses.variables.clone(), ..leaf })
            });
        };
        self.sorts[known_sorts..].iter_mut().for_each(&mut note_reads);
        leaves.iter().for_each(|id| note_reads(&mut self.leaves[id.0 as usize]));
    }

    fn lower(&mut self, text: &str, holes: usize) -> Option<Leaf> {
        let name = |hole: u8| format!("endive_hole_{hole}");
        while self.holes.len() < holes {
            self.holes.push(self.model.new_local(&name(self.holes.len() as u8)));
        }
        let holes = self.holes[..holes].to_vec();
        let expr = self.model.lower_text(&fill(text, name), &holes, &mut Sources::default()).ok()?;
        (self.model.ir.level(expr) <= Level::State).then_some(Leaf { expr, holes, reads: Vec::new() })
    }

    /// The state variables that these sorts depend on, some perhaps twice.
    pub fn reads_of_sorts(&self, sorts: &[SortId]) -> Vec<usize> {
        sorts.iter().flat_map(|sort| &self.sorts[sort.0 as usize]).flat_map(|leaf| &leaf.reads).copied().collect()
    }

    /// The same for a shape, apart from the sorts of its holes.
    pub fn reads_of_shape(&self, id: ShapeId, vocabulary: &Vocabulary) -> Vec<usize> {
        let mut reads = self.reads_of_sorts(vocabulary.shape(id).bound().as_slice());
        reads.extend(self.leaves[id.0 as usize].iter().flat_map(|leaf| &leaf.reads));
        reads.extend(vocabulary.parts(id).iter().flat_map(|part| self.reads_of_shape(part.shape, vocabulary)));
        reads
    }

    pub fn slice_of_sorts(&self, sorts: &[SortId]) -> Slice {
        slice_of(&self.reads_of_sorts(sorts))
    }

    pub fn elements(&mut self, sort: SortId, state: &[Value]) -> Option<&'static [Value]> {
        let set = self.evaluator.value(self.sorts[sort.0 as usize].as_ref()?.expr, &Env::new(), state, &[]).ok()?;
        set.elements().ok()
    }

    pub fn truth(&mut self, shape: ShapeId, args: impl Iterator<Item = Value>, state: &[Value]) -> Option<bool> {
        self.value(shape, args, state)?.as_bool().ok()
    }

    pub fn value(&mut self, shape: ShapeId, args: impl Iterator<Item = Value>, state: &[Value]) -> Option<Value> {
        let leaf = self.leaves[shape.0 as usize].as_ref()?;
        self.env.clear();
        self.env.extend(leaf.holes.iter().copied().zip(args));
        self.evaluator.value(leaf.expr, &self.env, state, &[]).ok()
    }
}
