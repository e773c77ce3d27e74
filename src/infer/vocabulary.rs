//! The formulas that lemmas are made of, each stored once whatever its variables are called.
//!
//! A lemma is a [`Clause`]: `\A` over a disjunction of literals. Every other quantifier lives inside a literal, so
//! one search serves all templates. The leaves are TLA+ text with numbered holes, which only the evaluator reads.

use ahash::AHashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::diagnostic::Result;
use crate::library::Op;
use crate::value::Value;

/// A variable's number: in a clause, a template or a draft, or among the holes of a shape.
pub type Variable = u8;
pub type Variables = SmallVec<[Variable; 8]>;

/// Variables are numbered below this, so that a set of them fits in a `u32`.
pub const MAX_VARIABLES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SortId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ShapeId(pub u32);

/// Holes are characters of Unicode's private use area, which no TLA+ token contains.
const FIRST_HOLE: u32 = 0x10_F000;

pub fn hole(variable: Variable) -> char {
    char::from_u32(FIRST_HOLE + u32::from(variable)).expect("the private use area has room")
}

pub fn as_hole(character: char) -> Option<Variable> {
    u32::from(character).checked_sub(FIRST_HOLE).filter(|&index| index < MAX_VARIABLES as u32).map(|index| index as u8)
}

/// `text` with each hole replaced.
pub fn fill<S: std::fmt::Display>(text: &str, mut with: impl FnMut(Variable) -> S) -> String {
    use std::fmt::Write;
    let mut filled = String::with_capacity(text.len());
    for character in text.chars() {
        match as_hole(character) {
            Some(variable) => write!(filled, "{}", with(variable)).expect("a string accepts any text"),
            None => filled.push(character),
        }
    }
    filled
}

/// What a variable ranges over: the elements of `set` that pass `filter`. Both may depend on the state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    pub set: String,
    /// A formula with one hole, such as a test of a message's type.
    pub filter: Option<String>,
    /// The letter that its variables are named after.
    pub letter: char,
    /// Its elements have several fields, so one of its variables counts for one and a half.
    pub bulky: bool,
}

impl Sort {
    pub fn new(set: &str) -> Sort {
        let letter = set.chars().find(char::is_ascii_alphabetic).filter(|_| set.starts_with(char::is_alphabetic));
        let letter = match letter.map_or('i', |letter| letter.to_ascii_lowercase()) {
            _ if set.to_lowercase().contains("quorum") => 'Q',
            letter => letter,
        };
        Sort { set: set.to_owned(), filter: None, letter, bulky: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    pub shape: ShapeId,
    /// The variable in each of the shape's holes.
    pub args: Variables,
    pub positive: bool,
}

impl Literal {
    pub fn negated(&self) -> Literal {
        Literal { positive: !self.positive, ..self.clone() }
    }

    /// Is it the same, but perhaps for its variables?
    pub fn is_like(&self, other: &Literal) -> bool {
        (self.shape, self.positive) == (other.shape, other.positive)
    }

    pub fn renamed(&self, mut rename: impl FnMut(Variable) -> Variable) -> Literal {
        Literal { args: self.args.iter().map(|&arg| rename(arg)).collect(), ..*self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Atom(String),
    /// `hole 0 \in set`, where the set lies within the hole's sort, so that a quantifier may range over it instead.
    Within(String),
    /// A disjunction, read from the left. With a sort, it is under `\A`, whose variable follows the holes.
    Any(Option<SortId>, Vec<Literal>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub holes: Vec<SortId>,
    pub body: Body,
}

impl Shape {
    /// The text that the evaluator reads, if this is a leaf.
    pub fn text(&self) -> Option<String> {
        match &self.body {
            Body::Atom(text) => Some(text.clone()),
            Body::Within(set) => Some(format!("{} \\in {set}", hole(0))),
            Body::Any(..) => None,
        }
    }

    /// The sort that it quantifies over.
    pub fn bound(&self) -> Option<SortId> {
        if let Body::Any(over, _) = self.body { over } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Equal,
    Less,
    In,
    Subset,
}

impl Relation {
    fn symbol(self) -> &'static str {
        match self {
            Relation::Equal => "=",
            Relation::Less => "<",
            Relation::In => "\\in",
            Relation::Subset => "\\subseteq",
        }
    }

    #[inline]
    pub fn holds(self, left: Value, right: Value) -> Result<bool> {
        let args = [left, right];
        match self {
            Relation::Equal => Op::Equal.apply(&args),
            Relation::Less => Op::Less.apply(&args),
            Relation::In => Op::In.apply(&args),
            Relation::Subset => Op::SubsetEq.apply(&args),
        }?
        .as_bool()
    }
}

/// `\A` over the variables, of a disjunction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    pub sorts: Vec<SortId>,
    pub literals: Vec<Literal>,
}

impl Clause {
    /// Keeps only the variables that occur, numbered by first use. Also returns their old numbers.
    pub fn new(sorts: &[SortId], literals: impl IntoIterator<Item = Literal>) -> (Clause, Variables) {
        let mut used = Variables::new();
        let literals = literals.into_iter().sorted().map(|literal| literal.renamed(|old| number(&mut used, old)));
        let literals = literals.collect();
        (Clause { sorts: used.iter().map(|&old| sorts[old as usize]).collect(), literals }, used)
    }
}

fn number(used: &mut Variables, variable: Variable) -> Variable {
    let index = used.iter().position(|&other| other == variable).unwrap_or_else(|| {
        used.push(variable);
        used.len() - 1
    });
    index as Variable
}

#[derive(Default)]
pub struct Vocabulary {
    sorts: Vec<Sort>,
    shapes: Vec<Shape>,
    known: AHashMap<Shape, ShapeId>,
    /// The atoms that are known to relate two terms. A term is stored as an atom is.
    relations: AHashMap<ShapeId, (Relation, [Literal; 2])>,
}

/// The builders take the sorts of the variables in scope, and return a literal over those variables.
impl Vocabulary {
    pub fn add_sort(&mut self, sort: Sort) -> SortId {
        let known = self.sorts.iter().position(|other| (&other.set, &other.filter) == (&sort.set, &sort.filter));
        SortId(known.unwrap_or_else(|| {
            self.sorts.push(sort);
            self.sorts.len() - 1
        }) as u32)
    }

    pub fn sort(&self, id: SortId) -> &Sort {
        &self.sorts[id.0 as usize]
    }

    pub fn shape(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.0 as usize]
    }

    pub fn sorts(&self) -> &[Sort] {
        &self.sorts
    }

    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    fn intern(&mut self, scope: &[SortId], args: Variables, body: Body) -> Literal {
        let shape = Shape { holes: args.iter().map(|&arg| scope[arg as usize]).collect(), body };
        let shape = *self.known.entry(shape).or_insert_with_key(|shape| {
            self.shapes.push(shape.clone());
            ShapeId(self.shapes.len() as u32 - 1)
        });
        Literal { shape, args, positive: true }
    }

    pub fn atom(&mut self, scope: &[SortId], text: &str) -> Literal {
        let mut args = Variables::new();
        let text = fill(text, |variable| hole(number(&mut args, variable)));
        self.intern(scope, args, Body::Atom(text))
    }

    /// An atom that is computed from its terms, which are far fewer than the atoms.
    pub fn relation(&mut self, scope: &[SortId], left: &str, relation: Relation, right: &str) -> Literal {
        let known = self.shapes.len();
        let literal = self.atom(scope, &format!("{left} {} {right}", relation.symbol()));
        if self.shapes.len() > known {
            let mut holes = literal.args.clone();
            let terms = [left, right].map(|term| self.atom(scope, term).renamed(|old| number(&mut holes, old)));
            self.relations.insert(literal.shape, (relation, terms));
        }
        literal
    }

    pub fn as_relation(&self, id: ShapeId) -> Option<&(Relation, [Literal; 2])> {
        self.relations.get(&id)
    }

    /// What a shape is computed from. There is nothing for a leaf.
    pub fn parts(&self, id: ShapeId) -> &[Literal] {
        match &self.shape(id).body {
            Body::Any(_, parts) => parts,
            _ => self.as_relation(id).map_or(&[], |(_, terms)| terms),
        }
    }

    /// `variable \in set`, for a subset of the variable's sort.
    pub fn within(&mut self, scope: &[SortId], variable: Variable, set: &str) -> Literal {
        let mut args = Variables::from_slice(&[variable]);
        let set = fill(set, |variable| hole(number(&mut args, variable)));
        self.intern(scope, args, Body::Within(set))
    }

    pub fn any(&mut self, scope: &[SortId], literals: &[Literal]) -> Literal {
        if let [only] = literals {
            return only.clone();
        }
        let mut args = Variables::new();
        let literals = literals.iter().map(|literal| literal.renamed(|old| number(&mut args, old))).collect();
        self.intern(scope, args, Body::Any(None, literals))
    }

    pub fn all(&mut self, scope: &[SortId], literals: &[Literal]) -> Literal {
        self.any(scope, &literals.iter().map(Literal::negated).collect_vec()).negated()
    }

    /// `\A variable : ` a disjunction.
    pub fn forall(&mut self, scope: &[SortId], variable: Variable, literals: &[Literal]) -> Literal {
        let free = literals.iter().flat_map(|literal| &literal.args).filter(|&&arg| arg != variable);
        let mut args: Variables = free.copied().unique().chain([variable]).collect();
        let literals = literals.iter().map(|literal| literal.renamed(|old| number(&mut args, old))).collect();
        args.pop();
        self.intern(scope, args, Body::Any(Some(scope[variable as usize]), literals))
    }

    /// `\E variable : ` a conjunction.
    pub fn exists(&mut self, scope: &[SortId], variable: Variable, literals: &[Literal]) -> Literal {
        self.forall(scope, variable, &literals.iter().map(Literal::negated).collect_vec()).negated()
    }
}

/// A predicate that a language offers, and what using it costs: about 1 for the plainest.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    pub shape: ShapeId,
    pub cost: f32,
    /// What the predicate itself, and its negation, cost on top.
    pub surcharge: [f32; 2],
}

impl Offer {
    pub fn new(shape: ShapeId, cost: f32) -> Offer {
        Offer { shape, cost, surcharge: [0.0; 2] }
    }
}

/// Predicates that may be combined, over any of these variables. Variables of one sort are interchangeable.
#[derive(Clone, Debug)]
pub struct Family {
    pub variables: Vec<SortId>,
    pub offers: Vec<Offer>,
}

/// A finite set of candidate lemmas.
#[derive(Clone, Debug)]
pub struct Language {
    pub families: Vec<Family>,
    pub max_literals: usize,
    pub max_variables: usize,
    /// For a clause's literals and variables together.
    pub max_cost: f32,
    /// Are there predicates from outside the user's grammar?
    pub mined: bool,
}

impl Language {
    /// With room for these clauses, which may come from the local languages that go with a mined one.
    pub fn including(&self, clauses: &[&Clause]) -> Language {
        let mut language = self.clone();
        for clause in clauses.iter().filter(|_| self.mined) {
            language.max_literals = language.max_literals.max(clause.literals.len());
            let offers = &mut language.families[0].offers;
            for literal in &clause.literals {
                if offers.iter().all(|offer| offer.shape != literal.shape) {
                    offers.push(Offer::new(literal.shape, 1.0));
                }
            }
        }
        language
    }
}

/// Every selection of at most `most` of `variables`, each sorted, the shorter first.
pub fn selections(variables: &[SortId], most: usize, vocabulary: &Vocabulary) -> Vec<Vec<SortId>> {
    let mut all = vec![Vec::new()];
    for (count, sort) in variables.iter().copied().sorted().dedup_with_count() {
        let longer = |start: Vec<SortId>| {
            (0..=count.min(most - start.len())).map(move |copies| [start.clone(), vec![sort; copies]].concat())
        };
        all = all.into_iter().flat_map(longer).collect();
    }
    all.retain(|sorts| {
        sorts.iter().map(|&sort| 2 + usize::from(vocabulary.sort(sort).bulky)).sum::<usize>() <= 2 * most
    });
    all.sort_by_key(Vec::len);
    all
}

/// Every way to give each hole a variable of its own, of its sort.
pub fn placements(holes: &[SortId], variables: &[SortId]) -> Vec<Variables> {
    let mut all = vec![Variables::new()];
    for sort in holes {
        let longer = |start: Variables| {
            let fitting = variables.iter().positions(move |other| other == sort).map(|index| index as Variable);
            fitting
                .filter(|next| !start.contains(next))
                .map(|next| start.iter().copied().chain([next]).collect())
                .collect_vec()
        };
        all = all.into_iter().flat_map(longer).collect();
    }
    all
}
