//! Well-typed random specs with small state spaces.
//!
//! Every expression stays within its type, so the state space is bounded by construction. A few operators are partial
//! or break symmetry on purpose.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// The most states that the types of a spec's variables allow, by its seed. Few specs are large, since those take most
/// of the time.
const MAX_STATES: [u64; 7] = [3000, 300, 300, 300, 300, 300, 300];

#[derive(Clone, Debug, PartialEq)]
enum Type {
    Bool,
    /// `0..2`
    Int,
    Str,
    Node,
    Set(Box<Type>),
    /// Of at most two items.
    Seq(Box<Type>),
    /// From `Node`.
    Function(Box<Type>),
    Record(Box<Type>, Box<Type>),
    Pair(Box<Type>, Box<Type>),
    /// Or the model value `None`, so that one place holds several kinds of value.
    Optional(Box<Type>),
}

impl Type {
    fn size(&self) -> u64 {
        match self {
            Type::Bool | Type::Str => 2,
            Type::Int | Type::Node => 3,
            Type::Set(item) => 1 << item.size().min(20),
            Type::Seq(item) => 1 + item.size() + item.size().pow(2),
            Type::Function(range) => range.size().pow(3),
            Type::Record(a, b) | Type::Pair(a, b) => a.size() * b.size(),
            Type::Optional(some) => 1 + some.size(),
        }
        .min(1 << 20)
    }

    /// The set of its values.
    fn all(&self) -> String {
        match self {
            Type::Bool => "BOOLEAN".into(),
            Type::Int => "(0..2)".into(),
            Type::Str => r#"{"on", "off"}"#.into(),
            Type::Node => "Node".into(),
            Type::Set(item) => format!("(SUBSET {})", item.all()),
            Type::Seq(item) => format!("Short({})", item.all()),
            Type::Function(range) => format!("[Node -> {}]", range.all()),
            Type::Record(a, b) => format!("[a : {}, b : {}]", a.all(), b.all()),
            Type::Pair(a, b) => format!("({} \\X {})", a.all(), b.all()),
            Type::Optional(some) => format!("({} \\cup {{None}})", some.all()),
        }
    }

    /// Can a value be written without a node to hand?
    fn has_literal(&self) -> bool {
        match self {
            Type::Node => false,
            Type::Record(a, b) | Type::Pair(a, b) => a.has_literal() && b.has_literal(),
            _ => true,
        }
    }
}

pub struct Spec {
    /// Defines `Spec`, `TypeOK`, `Inv`, `Within`, `Moves`, `Step`, `Live` and `Perms`, over the constants `Node` and `None`.
    pub module: String,
    /// Some `CHOOSE` may tell nodes apart.
    pub may_be_asymmetric: bool,
    /// It may use operators that can fail.
    pub may_fail: bool,
}

struct Generator {
    random: Xoshiro256PlusPlus,
    /// The variables, then the bound names.
    scope: Vec<(String, Type)>,
    names: usize,
    /// May it use operators that can fail?
    is_reckless: bool,
    may_be_asymmetric: bool,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.random_range(0..limit as u32) as usize
    }

    fn one_of<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.below(options.len())]
    }

    fn kind(&mut self, depth: usize, max_size: u64) -> Type {
        loop {
            let choice = self.below(if depth == 0 { 4 } else { 12 });
            let mut inner = || Box::new(self.kind(depth - 1, max_size));
            let kind = match choice {
                0..4 => [Type::Bool, Type::Int, Type::Str, Type::Node][choice].clone(),
                4 | 5 => Type::Set(inner()),
                6 | 7 => Type::Function(inner()),
                8 => Type::Seq(inner()),
                9 => Type::Record(inner(), inner()),
                10 => Type::Pair(inner(), inner()),
                _ => Type::Optional(inner()),
            };
            if kind.size() <= max_size {
                return kind;
            }
        }
    }

    /// Mostly the type of something in scope, or of a part of it.
    fn nearby_kind(&mut self) -> Type {
        let mut kind = self.scope.choose(&mut self.random).map_or(Type::Int, |entry| entry.1.clone());
        while let Type::Set(part)
        | Type::Seq(part)
        | Type::Function(part)
        | Type::Record(part, _)
        | Type::Pair(_, part)
        | Type::Optional(part) = &kind
            && (kind.size() > 30 || self.below(2) == 0)
        {
            kind = (**part).clone();
        }
        if self.below(6) == 0 { self.kind(1, 30) } else { kind }
    }

    /// A new name, and a text in whose scope it is.
    fn binding(&mut self, kind: &Type, body: impl FnOnce(&mut Self) -> String) -> (String, String) {
        self.names += 1;
        let name = format!("k{}", self.names);
        self.scope.push((name.clone(), kind.clone()));
        let body = body(self);
        self.scope.pop();
        (name, body)
    }

    /// Something in scope, or a part of it.
    fn place(&mut self, wanted: &Type) -> Option<String> {
        let nodes: Vec<_> = self.scope.iter().filter(|entry| entry.1 == Type::Node).map(|entry| &entry.0).collect();
        let (mut places, mut found) = (self.scope.clone(), Vec::new());
        while let Some((text, kind)) = places.pop() {
            found.extend((kind == *wanted).then(|| text.clone()));
            match kind {
                Type::Function(range) => {
                    places.extend(nodes.iter().map(|node| (format!("{text}[{node}]"), *range.clone())))
                }
                Type::Record(a, b) => places.extend([(format!("{text}.a"), *a), (format!("{text}.b"), *b)]),
                Type::Pair(a, b) => places.extend([(format!("{text}[1]"), *a), (format!("{text}[2]"), *b)]),
                _ => {}
            }
        }
        found.choose(&mut self.random).cloned()
    }

    fn leaf(&mut self, kind: &Type) -> String {
        if let Some(place) = self.place(kind).filter(|_| !kind.has_literal() || self.below(5) > 0) {
            return place;
        }
        match kind {
            Type::Bool => self.one_of(&["TRUE", "FALSE"]).into(),
            Type::Int => self.below(3).to_string(),
            Type::Str => self.one_of(&[r#""on""#, r#""off""#]).into(),
            Type::Node => self.choice(kind, "Node", 0),
            Type::Set(item) if self.below(3) == 0 => item.all(),
            Type::Set(_) => "{}".into(),
            Type::Seq(_) => "<<>>".into(),
            Type::Function(range) => {
                let (node, value) = self.binding(&Type::Node, |this| this.leaf(range));
                format!("[{node} \\in Node |-> {value}]")
            }
            Type::Record(a, b) => format!("[a |-> {}, b |-> {}]", self.leaf(a), self.leaf(b)),
            Type::Pair(a, b) => format!("<<{}, {}>>", self.leaf(a), self.leaf(b)),
            Type::Optional(_) => "None".into(),
        }
    }

    fn choice(&mut self, kind: &Type, set: &str, depth: usize) -> String {
        self.may_be_asymmetric |= kind.all().contains("Node");
        let is_partial = self.is_reckless && depth > 0;
        let (name, test) = self.binding(kind, |this| if is_partial { this.test(depth - 1) } else { "TRUE".into() });
        format!("(CHOOSE {name} \\in {set} : {test})")
    }

    fn test(&mut self, depth: usize) -> String {
        self.value(&Type::Bool, depth)
    }

    fn set(&mut self, item: &Type, depth: usize) -> String {
        self.value(&Type::Set(item.clone().into()), depth)
    }

    fn seq(&mut self, item: &Type, depth: usize) -> String {
        self.value(&Type::Seq(item.clone().into()), depth)
    }

    fn value(&mut self, kind: &Type, depth: usize) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.leaf(kind) };
        match self.below(28) {
            0..3 if *kind != Type::Bool => self.leaf(kind),
            3 => format!("(IF {} THEN {} ELSE {})", self.test(less), self.value(kind, less), self.value(kind, less)),
            4 => {
                let other = self.nearby_kind();
                let (definition, (name, body)) =
                    (self.value(&other, less), self.binding(&other, |this| this.value(kind, less)));
                format!("(LET {name} == {definition} IN {body})")
            }
            5 => format!("(CASE {} -> {} [] OTHER -> {})", self.test(less), self.value(kind, less), self.leaf(kind)),
            6 if self.is_reckless && self.below(3) == 0 => format!("Head({})", self.seq(kind, less)),
            6 | 7 => format!("First({}, {})", self.seq(kind, less), self.leaf(kind)),
            8 if kind.size() <= 30 => {
                let set = format!("({} \\cup {{{}}})", self.set(kind, less), self.leaf(kind));
                self.choice(kind, &set, depth)
            }
            9 if kind.size() <= 14 => {
                let function = self.value(&Type::Function(kind.clone().into()), less);
                self.place(&Type::Node).map_or_else(|| self.leaf(kind), |node| format!("{function}[{node}]"))
            }
            10 => format!("Else({}, {})", self.value(&Type::Optional(kind.clone().into()), less), self.leaf(kind)),
            11 | 12 if self.is_reckless => self.partial(kind, less),
            _ => self.operation(kind, less),
        }
    }

    /// An expression that has no value in some states.
    fn partial(&mut self, kind: &Type, depth: usize) -> String {
        match self.below(3) {
            0 => format!(
                "(CASE {} -> {} [] {} -> {})",
                self.test(depth),
                self.leaf(kind),
                self.test(depth),
                self.leaf(kind)
            ),
            1 if *kind == Type::Int => format!("({} % {})", self.value(kind, depth), self.value(kind, depth)),
            _ => format!("<<{}, {}>>[{}]", self.leaf(kind), self.leaf(kind), self.value(&Type::Int, depth)),
        }
    }

    fn operation(&mut self, kind: &Type, depth: usize) -> String {
        let other = self.nearby_kind();
        match (kind, self.below(15)) {
            (Type::Bool, 0..2) => {
                format!("({} {} {})", self.test(depth), self.one_of(&["/\\", "\\/", "=>", "<=>"]), self.test(depth))
            }
            (Type::Bool, 2) => format!("(~{})", self.test(depth)),
            (Type::Bool, 3..6) => {
                format!("({} {} {})", self.leaf(&other), self.one_of(&["=", "#"]), self.value(&other, depth))
            }
            (Type::Bool, 6..8) => {
                format!(
                    "({} {} {})",
                    self.value(&other, depth),
                    self.one_of(&["\\in", "\\notin"]),
                    self.set(&other, depth)
                )
            }
            (Type::Bool, 8) => format!("({} \\subseteq {})", self.set(&other, depth), self.set(&other, depth)),
            (Type::Bool, 9) => {
                format!(
                    "({} {} {})",
                    self.value(&Type::Int, depth),
                    self.one_of(&["<", "<=", ">", ">="]),
                    self.leaf(&Type::Int)
                )
            }
            (Type::Bool, 10) if other.size() <= 30 => format!("({} \\in {})", self.value(&other, depth), other.all()),
            (Type::Bool, _) => {
                let (set, (name, body)) = (self.set(&other, depth), self.binding(&other, |this| this.test(depth)));
                format!("({} {name} \\in {set} : {body})", self.one_of(&["\\A", "\\E"]))
            }
            (Type::Int, 0..2) => format!("(Cardinality({}) % 3)", self.set(&other, depth)),
            (Type::Int, 2) => format!("Len({})", self.seq(&other, depth)),
            (Type::Int, 3) => format!("(Sum({}) % 3)", self.set(kind, depth)),
            (Type::Int, 4) => format!("({} \\div ({} + 1))", self.value(kind, depth), self.value(kind, depth)),
            (Type::Int, _) => {
                format!(
                    "(({} {} {}) % 3)",
                    self.value(kind, depth),
                    self.one_of(&["+", "+ 1 +", "-", "*"]),
                    self.leaf(kind)
                )
            }
            (Type::Str | Type::Node, _) => self.leaf(kind),
            (Type::Set(item), 0..4) => {
                format!(
                    "({} {} {{{}}})",
                    self.leaf(kind),
                    self.one_of(&["\\cup", "\\cup", "\\"]),
                    self.value(item, depth)
                )
            }
            (Type::Set(_), 4..6) => {
                format!(
                    "({} {} {})",
                    self.value(kind, depth),
                    self.one_of(&["\\cup", "\\cap", "\\"]),
                    self.value(kind, depth)
                )
            }
            (Type::Set(item), 6..8) => {
                let (set, (name, test)) = (self.value(kind, depth), self.binding(item, |this| this.test(depth)));
                format!("{{{name} \\in {set} : {test}}}")
            }
            (Type::Set(item), 8) if **item == Type::Int => {
                format!("({}..{})", self.value(item, depth), self.value(item, depth))
            }
            (Type::Set(_), 8 | 9) => format!("(UNION {{{}, {}}})", self.value(kind, depth), self.leaf(kind)),
            (Type::Set(item), 10) if **item == Type::Int => format!("(DOMAIN {})", self.seq(&other, depth)),
            (Type::Set(item), 10) => format!("Image({})", self.seq(item, depth)),
            (Type::Set(item), 11) => format!("{{{}, {}}}", self.value(item, depth), self.value(item, depth)),
            (Type::Set(item), _) => {
                let (set, (name, body)) =
                    (self.set(&other, depth), self.binding(&other, |this| this.value(item, depth)));
                format!("{{Same({body}) : {name} \\in {set}}}")
            }
            (Type::Seq(item), 0..6) => format!("Cut(Append({}, {}))", self.value(kind, depth), self.value(item, depth)),
            (Type::Seq(_), 6..8) => format!("Cut({} \\o {})", self.value(kind, depth), self.value(kind, depth)),
            (Type::Seq(item), 8) => format!("<<{}>>", self.value(item, depth)),
            (Type::Seq(item), 9 | 10) => {
                let (seq, (name, test)) = (self.value(kind, depth), self.binding(item, |this| this.test(depth)));
                format!("SelectSeq({seq}, LAMBDA {name} : {test})")
            }
            (Type::Seq(item), 11) => {
                let (seq, (name, body)) =
                    (self.seq(&other, depth), self.binding(&Type::Int, |this| this.value(item, depth)));
                format!("[{name} \\in 1..Len({seq}) |-> {body}]")
            }
            (Type::Seq(_), _) => {
                format!(
                    "{}({})",
                    if self.is_reckless && self.below(3) == 0 { "Tail" } else { "Rest" },
                    self.value(kind, depth)
                )
            }
            (Type::Function(range), 0..8) if let Some(node) = self.place(&Type::Node) => {
                let (old, value) = self.binding(range, |this| this.value(range, depth));
                // Without this, TLC overlooks the EXCEPT where the function is applied as a conjunct of an action.
                let eager = if **range == Type::Bool { "TLCEval" } else { "" };
                format!("{eager}([{} EXCEPT ![{node}] = LET {old} == @ IN {value}])", self.value(kind, depth))
            }
            (Type::Function(range), 8 | 9) if let Some(node) = self.place(&Type::Node) => {
                format!("(({node} :> {}) @@ {})", self.value(range, depth), self.value(kind, depth))
            }
            (Type::Function(range), _) => {
                let (node, value) = self.binding(&Type::Node, |this| this.value(range, depth));
                format!("[{node} \\in Node |-> {value}]")
            }
            (Type::Record(a, _), 0..6) => {
                format!("[{} EXCEPT !.a = {}]", self.value(kind, depth), self.value(a, depth))
            }
            (Type::Record(a, b), _) => format!("[b |-> {}, a |-> {}]", self.value(b, depth), self.value(a, depth)),
            (Type::Pair(_, b), 0..6) => format!("[{} EXCEPT ![2] = {}]", self.value(kind, depth), self.value(b, depth)),
            (Type::Pair(a, b), _) => format!("<<{}, {}>>", self.value(a, depth), self.value(b, depth)),
            (Type::Optional(_), 0..4) => "None".into(),
            (Type::Optional(some), _) => self.value(some, depth),
        }
    }

    fn action(&mut self, variables: &[(String, Type)], depth: usize) -> String {
        match if depth == 0 { 9 } else { self.below(8) } {
            0 => format!("({} \\/ {})", self.action(variables, depth - 1), self.action(variables, depth - 1)),
            1 => {
                let (yes, no) = (self.action(variables, depth - 1), self.action(variables, depth - 1));
                format!("(IF {} THEN {yes} ELSE {no})", self.test(2))
            }
            2..5 => {
                let kind = self.nearby_kind();
                let set = if self.below(2) == 0 { kind.all() } else { self.set(&kind, 1) };
                let (name, body) = self.binding(&kind, |this| this.action(variables, depth - 1));
                format!("(\\E {name} \\in {set} : {body})")
            }
            _ => {
                let mut parts: Vec<String> = (0..self.below(2)).map(|_| self.test(2)).collect();
                let outer = self.scope.len();
                for (name, kind) in variables {
                    parts.push(match self.below(10) {
                        0..4 => format!("UNCHANGED {name}"),
                        4 if kind.size() <= 9 => format!("{name}' \\in {}", kind.all()),
                        5 => format!("{name}' \\in {{{}, {}}}", self.value(kind, 1), self.value(kind, 2)),
                        _ => format!("{name}' = {}", self.value(kind, 2)),
                    });
                    if self.below(4) == 0 {
                        self.scope.push((format!("{name}'"), kind.clone()));
                    }
                }
                self.scope.truncate(outer);
                format!("({})", parts.join(" /\\ "))
            }
        }
    }

    fn temporal(&mut self, depth: usize) -> String {
        let less = depth.saturating_sub(1);
        match self.below(if depth == 0 { 5 } else { 9 }) {
            0..4 => format!("({}{})", self.one_of(&["<>", "[]<>", "<>[]", "[]"]), self.test(2)),
            4 => format!("({} ~> {})", self.test(1), self.test(2)),
            5 | 6 => format!("({} {} {})", self.temporal(less), self.one_of(&["\\/", "=>"]), self.temporal(less)),
            7 => format!("({}{})", self.one_of(&["<>", "[]", "~"]), self.temporal(less)),
            _ => {
                let (node, body) = self.binding(&Type::Node, |this| this.temporal(less));
                format!("({} {node} \\in Node : {body})", self.one_of(&["\\A", "\\E"]))
            }
        }
    }
}

/// A process orders strings as it first meets them, so `Strings` has all specs name theirs in one order.
const PRELUDE: &str = r#"---- MODULE Test ----
EXTENDS Integers, Sequences, FiniteSets, TLC
CONSTANTS Node, None
Strings == [b |-> "on", a |-> "off"]
Perms == Permutations(Node)
Same(value) == value
Short(S) == UNION {[1..length -> S] : length \in 0..2}
Cut(s) == IF Len(s) > 2 THEN SubSeq(s, Len(s) - 1, Len(s)) ELSE s
First(s, default) == IF s = <<>> THEN default ELSE s[1]
Rest(s) == IF s = <<>> THEN s ELSE Tail(s)
Else(value, default) == IF value = None THEN default ELSE value
Image(s) == {s[at] : at \in DOMAIN s}
RECURSIVE Sum(_)
Sum(S) == IF S = {} THEN 0 ELSE LET one == CHOOSE one \in S : TRUE IN one + Sum(S \ {one})"#;

pub fn spec(seed: u64) -> Spec {
    let random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut this = Generator { random, scope: Vec::new(), names: 0, is_reckless: false, may_be_asymmetric: false };
    let (mut variables, mut room, mut init) = (Vec::new(), MAX_STATES[seed as usize % MAX_STATES.len()], Vec::new());
    while room >= 3 && variables.len() < 4 {
        let (name, kind) = (format!("v{}", variables.len()), this.kind(2, room.min(512)));
        room /= kind.size();
        let is_open = !kind.has_literal() || (kind.size() < 30 && this.below(4) == 0);
        init.push(if is_open {
            format!("{name} \\in {}", kind.all())
        } else {
            format!("{name} = {}", this.leaf(&kind))
        });
        variables.push((name, kind));
    }
    (this.scope, this.is_reckless) = (variables.clone(), this.below(8) == 0);
    let names = variables.iter().map(|variable| &*variable.0).collect::<Vec<_>>().join(", ");
    let mut lines = vec![PRELUDE.into(), format!("VARIABLES {names}\nvars == <<{names}>>")];
    let (mut calls, mut fairness) = (Vec::new(), String::new());
    for index in 0..2 + this.below(4) {
        let (node, body) = this.binding(&Type::Node, |this| this.action(&variables, 2));
        lines.push(format!("A{index}({node}) == {body}"));
        calls.push(format!("A{index}(n)"));
        let fair = this.one_of(&["WF", "WF", "SF"]);
        match this.below(4) {
            0 => {}
            1 if index < 2 => fairness += &format!(" /\\ (\\A n \\in Node : {fair}_vars(A{index}(n)))"),
            _ => fairness += &format!(" /\\ {fair}_vars(\\E n \\in Node : A{index}(n))"),
        }
    }
    // Most random actions soon stop changing anything. This one keeps the state space from staying tiny.
    for (name, kind) in variables.iter().filter(|variable| variable.1.size() <= 30).take(this.below(3)) {
        let others: Vec<_> = variables.iter().map(|other| &*other.0).filter(|other| other != name).collect();
        lines.push(format!("Any{name} == {name}' \\in {} /\\ UNCHANGED <<{}>>", kind.all(), others.join(", ")));
        calls.push(format!("Any{name}"));
    }
    let types: Vec<_> = variables.iter().map(|(name, kind)| format!("{name} \\in {}", kind.all())).collect();
    let enabled = if this.below(4) == 0 { "(\\E n \\in Node : ENABLED A0(n))".into() } else { this.test(2) };
    lines.extend([
        format!("Init == {}", init.join(" /\\ ")),
        format!("Next == \\E n \\in Node : {}", calls.join(" \\/ ")),
        format!("Spec == Init /\\ [][Next]_vars{fairness}"),
        format!("TypeOK == {}", types.join(" /\\ ")),
        format!("Inv == Init \\/ {enabled} \\/ {}", this.test(3)),
        format!("Within == Init \\/ {}", this.test(2)),
        format!("Moves == {} \\/ {}'", this.test(2), this.test(2)),
        format!("Step == [][{} \\/ {}']_vars", this.test(2), this.test(2)),
        format!("Live == {}", this.temporal(2)),
    ]);
    Spec {
        module: lines.join("\n") + "\n====\n",
        may_be_asymmetric: this.may_be_asymmetric,
        may_fail: this.is_reckless,
    }
}
