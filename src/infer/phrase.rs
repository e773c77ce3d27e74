//! Clauses as one line of TLA+ that a person would write: guards first, as an implication, with short names.
//!
//! The text means what the clause means, with one exception in its favour: a variable that is guarded by membership
//! of a subset of its sort ranges over that subset.

use itertools::Itertools;
use tla_grammar::ast::ExprKind;
use tla_grammar::{FileId, parse_expression};

use super::vocabulary::{Body, Clause, Literal, ShapeId, SortId, Variable, Vocabulary, fill, hole};

/// How loosely a text binds, which decides where it needs parentheses.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    /// Safe as an operand of `/\` and `\/`.
    Tight,
    Conjunction,
    Disjunction,
    /// An implication, or a form that extends as far right as it can.
    Open,
}

#[derive(Clone)]
struct Phrase {
    text: String,
    binding: Binding,
}

impl Phrase {
    fn parenthesised_if(self, needed: bool) -> String {
        if needed { format!("({})", self.text) } else { self.text }
    }

    fn joined(mut parts: Vec<Phrase>, binding: Binding) -> Phrase {
        let (symbol, empty) = if binding == Binding::Conjunction { (" /\\ ", "TRUE") } else { (" \\/ ", "FALSE") };
        let operand = |part: Phrase| {
            let mixed = part.binding != Binding::Tight && part.binding != binding;
            part.parenthesised_if(mixed)
        };
        match parts.len() {
            0 => Phrase { text: empty.to_owned(), binding: Binding::Tight },
            1 => parts.remove(0),
            _ => Phrase { text: parts.into_iter().map(operand).join(symbol), binding },
        }
    }

    /// `text`, or its negation in the plainest form.
    fn of(text: &str, positive: bool) -> Phrase {
        let Ok(expr) = parse_expression(text, FileId::default()) else {
            return Phrase { text: format!("{}({text})", if positive { "" } else { "~" }), binding: Binding::Tight };
        };
        let (binding, bare) = match &expr.kind {
            ExprKind::Apply(name, args) => match name.text.as_str() {
                "/\\" => (Binding::Conjunction, false),
                "\\/" => (Binding::Disjunction, false),
                "=>" | "<=>" => (Binding::Open, false),
                "~" if !positive => return Phrase::of(&text[args[0].span.range()], true),
                symbol => match opposite(symbol) {
                    Some(opposite) if !positive => {
                        let (left, right) = (&text[..name.span.start as usize], &text[name.span.end as usize..]);
                        return Phrase { text: [left, opposite, right].concat(), binding: Binding::Tight };
                    }
                    _ => (Binding::Tight, symbol.starts_with(char::is_alphabetic)),
                },
            },
            ExprKind::Index(..) | ExprKind::Field(..) | ExprKind::Path(_) => (Binding::Tight, true),
            _ => (Binding::Open, false),
        };
        let phrase = Phrase { text: text.to_owned(), binding };
        if positive {
            phrase
        } else {
            Phrase { text: format!("~{}", phrase.parenthesised_if(!bare)), binding: Binding::Tight }
        }
    }
}

fn opposite(symbol: &str) -> Option<&'static str> {
    let pairs = [("=", "#"), ("\\in", "\\notin"), ("<", ">="), ("<=", ">")];
    pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == symbol).map(|pair| pair.1)
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

pub struct Phraser<'a> {
    vocabulary: &'a Vocabulary,
    is_taken: &'a dyn Fn(&str) -> bool,
    is_partial: &'a dyn Fn(ShapeId) -> bool,
    /// Identifiers inside the predicates, some of which they may bind.
    mentioned: Vec<String>,
    /// The name of each variable in scope.
    names: Vec<String>,
    /// Memberships that the enclosing quantifiers guarantee.
    given: Vec<Literal>,
}

impl<'a> Phraser<'a> {
    /// `is_partial` tells the predicates that can fail to evaluate: they go after the others, which may guard them.
    pub fn new(
        vocabulary: &'a Vocabulary,
        is_taken: &'a dyn Fn(&str) -> bool,
        is_partial: &'a dyn Fn(ShapeId) -> bool,
    ) -> Phraser<'a> {
        Phraser { vocabulary, is_taken, is_partial, mentioned: Vec::new(), names: Vec::new(), given: Vec::new() }
    }

    pub fn clause(mut self, clause: &Clause) -> String {
        clause.literals.iter().for_each(|literal| self.mention(literal.shape));
        let (mut sorts, mut literals) = (clause.sorts.clone(), Vec::new());
        clause.literals.iter().for_each(|literal| self.hoist(literal, &mut sorts, &mut literals));
        self.declare(&sorts);
        // Premises come first, and quantified formulas last.
        let rank = |literal: &Literal| {
            let quantified = matches!(self.vocabulary.shape(literal.shape).body, Body::Any(Some(_), _));
            ((self.is_partial)(literal.shape), !self.is_premise(literal), quantified)
        };
        literals.sort_by_key(rank);
        self.quantified(&sorts, &literals, true).text
    }

    /// Moves a literal's own `\A`s to the front, unless there is an `\E` below them.
    fn hoist(&self, literal: &Literal, sorts: &mut Vec<SortId>, literals: &mut Vec<Literal>) {
        let is_universal = |inner: &Literal| {
            inner.positive || !matches!(self.vocabulary.shape(inner.shape).body, Body::Any(Some(_), _))
        };
        match &self.vocabulary.shape(literal.shape).body {
            Body::Any(Some(sort), inner) if literal.positive && inner.iter().all(is_universal) => {
                let new = sorts.len() as Variable;
                sorts.push(*sort);
                let outer = |hole: Variable| literal.args.get(hole as usize).copied().unwrap_or(new);
                inner.iter().for_each(|inner| self.hoist(&inner.renamed(outer), sorts, literals));
            }
            _ => literals.push(literal.clone()),
        }
    }

    /// Names `sorts` as the variables in scope, for use with [`Phraser::predicate`], and returns their binders.
    pub fn template(&mut self, sorts: &[SortId], shapes: impl Iterator<Item = ShapeId>) -> String {
        shapes.for_each(|shape| self.mention(shape));
        self.declare(sorts);
        let domain = |(sort, name): (&SortId, &String)| {
            let sort = self.vocabulary.sort(*sort);
            let element = format!("{}_", sort.letter);
            let filtered = |filter| format!("{{{element} \\in {} : {}}}", sort.set, fill(filter, |_| &element));
            (name.clone(), sort.filter.as_deref().map_or(sort.set.clone(), filtered))
        };
        binders(sorts.iter().zip(&self.names).map(domain).collect(), " : \\A ")
    }

    pub fn predicate(&mut self, literal: &Literal) -> String {
        self.literal(literal).text
    }

    fn mention(&mut self, id: ShapeId) {
        let shape = self.vocabulary.shape(id);
        let sorts = shape.holes.iter().map(|&sort| self.vocabulary.sort(sort).set.clone());
        for text in sorts.chain(shape.text()) {
            let fresh = identifiers(&text).filter(|word| !self.mentioned.iter().any(|known| known == word));
            self.mentioned.extend(fresh.map(str::to_owned).collect_vec());
        }
        if let Body::Any(_, literals) = &shape.body {
            literals.iter().for_each(|literal| self.mention(literal.shape));
        }
    }

    fn declare(&mut self, sorts: &[SortId]) {
        let first = self.names.len();
        self.names.resize(first + sorts.len(), String::new());
        for &sort in sorts.iter().unique() {
            let places = sorts.iter().positions(|&other| other == sort).collect_vec();
            let letter = self.vocabulary.sort(sort).letter;
            let is_free =
                |name: &String| !(self.is_taken)(name) && !self.mentioned.contains(name) && !self.names.contains(name);
            let numbered = |stem: String| (1..=places.len()).map(|number| format!("{stem}{number}")).collect_vec();
            let lettered =
                |letters: &str| letters.chars().map(String::from).filter(is_free).take(places.len()).collect();
            let run: String = match letter {
                'm' => "m".into(),
                'n' if places.len() == 1 => "nijk".into(),
                'n' => "ijkl".into(),
                _ => (letter..)
                    .take(5)
                    .filter(|next| next.is_ascii_alphabetic() && (*next == letter || !"loO".contains(*next)))
                    .collect(),
            };
            let usual = [lettered(&run), numbered(letter.into()), lettered("ijkxyzwu")];
            let mut choices =
                usual.into_iter().chain((1..).map(|bars| numbered(format!("{letter}{}", "_".repeat(bars)))));
            let chosen = choices.find(|names: &Vec<String>| names.len() == places.len() && names.iter().all(is_free));
            for (place, name) in places.into_iter().zip(chosen.into_iter().flatten()) {
                self.names[first + place] = name;
            }
        }
    }

    /// Does the literal read as the negation of something plain?
    fn is_premise(&self, literal: &Literal) -> bool {
        match &self.vocabulary.shape(literal.shape).body {
            Body::Any(None, _) => literal.positive,
            Body::Any(Some(_), inner) => literal.positive && inner.iter().all(|inner| !inner.positive),
            _ => !literal.positive,
        }
    }

    /// The operands of a disjunction, with nested ones spliced in.
    fn disjuncts(&self, literals: &[Literal]) -> Vec<Literal> {
        let spliced = |literal: &Literal| match &self.vocabulary.shape(literal.shape).body {
            Body::Any(None, inner) if literal.positive => self
                .disjuncts(&inner.iter().map(|inner| inner.renamed(|hole| literal.args[hole as usize])).collect_vec()),
            _ => vec![literal.clone()],
        };
        literals.iter().flat_map(spliced).filter(|literal| !self.given.contains(&literal.negated())).unique().collect()
    }

    fn literal(&mut self, literal: &Literal) -> Phrase {
        let shape = self.vocabulary.shape(literal.shape);
        let Body::Any(over, inner) = &shape.body else {
            let text =
                fill(&shape.text().unwrap_or_default(), |hole| &self.names[literal.args[hole as usize] as usize]);
            return Phrase::of(&text, literal.positive);
        };
        let depth = self.names.len();
        let outer = |hole: Variable| literal.args.get(hole as usize).copied().unwrap_or(depth as Variable);
        let inner = inner.iter().map(|inner| inner.renamed(outer)).collect_vec();
        if let Some(text) = self.inclusion(&inner, depth as Variable).filter(|_| over.is_some()) {
            return Phrase::of(&text, literal.positive);
        }
        self.declare(over.as_slice());
        let phrase = self.quantified(over.as_slice(), &inner, literal.positive);
        self.names.truncate(depth);
        phrase
    }

    /// `Q \subseteq S`, if that is what `\A` over `variable` makes of these disjuncts.
    fn inclusion(&self, literals: &[Literal], variable: Variable) -> Option<String> {
        let [outside, inside] = literals else { return None };
        let set = |literal: &Literal| {
            let text = self.vocabulary.shape(literal.shape).text()?;
            let set = text.strip_prefix(hole(0))?.strip_prefix(" \\in ")?;
            let is_plain = literal.args[0] == variable && !set.contains([' ', hole(0)]);
            is_plain.then(|| fill(set, |hole| &self.names[literal.args[hole as usize] as usize]))
        };
        let is_within = matches!(self.vocabulary.shape(outside.shape).body, Body::Within(_));
        let (subset, superset) = (set(outside)?, set(inside)?);
        (is_within && !outside.positive && inside.positive).then(|| format!("{subset} \\subseteq {superset}"))
    }

    /// `\A` over the last variables declared, of a disjunction; or its negation, `\E` of a conjunction.
    fn quantified(&mut self, sorts: &[SortId], literals: &[Literal], positive: bool) -> Phrase {
        let (first, given) = (self.names.len() - sorts.len(), self.given.len());
        let mut narrowed: Vec<(Variable, String)> = Vec::new();
        for literal in self.disjuncts(literals).into_iter().filter(|literal| !literal.positive) {
            let Body::Within(set) = &self.vocabulary.shape(literal.shape).body else { continue };
            let variable = literal.args[0];
            // A set is written after those that mention no new variable, so no earlier one may mention this one.
            if variable as usize >= first && !self.given[given..].iter().any(|earlier| earlier.args.contains(&variable))
            {
                narrowed.push((variable, fill(set, |hole| &self.names[literal.args[hole as usize] as usize])));
                self.given.push(literal.negated());
            }
        }
        let mut bound = Vec::new();
        let mut premises = Vec::new();
        for (variable, &sort) in (first..).zip(sorts).sorted_by_key(|(_, sort)| **sort) {
            let (sort, name) = (self.vocabulary.sort(sort), &self.names[variable]);
            premises.extend(sort.filter.iter().map(|filter| Phrase::of(&fill(filter, |_| name), true)));
            if narrowed.iter().all(|(other, _)| *other as usize != variable) {
                bound.push((name.clone(), sort.set.clone()));
            }
        }
        let word = if positive { "\\A" } else { "\\E" };
        let mut prefix = if bound.is_empty() { String::new() } else { format!("{word} {} : ", binders(bound, ", ")) };
        for (variable, set) in narrowed {
            prefix += &format!("{word} {} \\in {set} : ", self.names[variable as usize]);
        }
        let disjuncts = self.disjuncts(literals);
        let leading = disjuncts.iter().take_while(|literal| self.is_premise(literal)).count();
        let split = if positive { leading.min(disjuncts.len().saturating_sub(1)) } else { disjuncts.len() };
        premises.extend(disjuncts[..split].iter().map(|literal| self.literal(&literal.negated())));
        let conclusion =
            Phrase::joined(disjuncts[split..].iter().map(|one| self.literal(one)).collect(), Binding::Disjunction);
        self.given.truncate(given);
        let body = match (positive, premises.is_empty()) {
            (false, _) => Phrase::joined(premises, Binding::Conjunction),
            (true, true) => conclusion,
            (true, false) => {
                let premise = Phrase::joined(premises, Binding::Conjunction);
                let open = premise.binding == Binding::Open;
                let nested = conclusion.binding == Binding::Open && !conclusion.text.starts_with('\\');
                let text = format!("{} => {}", premise.parenthesised_if(open), conclusion.parenthesised_if(nested));
                Phrase { text, binding: Binding::Open }
            }
        };
        if prefix.is_empty() { body } else { Phrase { text: prefix + &body.text, binding: Binding::Open } }
    }
}

/// `a, b \in S, c \in T`
fn binders(bound: Vec<(String, String)>, separator: &str) -> String {
    let groups = bound.into_iter().chunk_by(|(_, set)| set.clone());
    groups
        .into_iter()
        .map(|(set, names)| format!("{} \\in {set}", names.map(|(name, _)| name).join(", ")))
        .join(separator)
}
