//! The syntax tree of a TLA+ module.
//!
//! The tree records what was written and resolves nothing: `TRUE`, `BOOLEAN`, `STRING`, `Nat`, variables and
//! operators are all an [`ExprKind::Apply`] of a name. Every spelling of an operator symbol becomes one ASCII name:
//!
//! | name | other spellings, besides Unicode |
//! |---|---|
//! | `/\`, `\/`, `~`, `<=>` | `\land`, `\lor`, `\lnot` and `\neg`, `\equiv` |
//! | `#`, `<=`, `>=` | `/=`, `=<` and `\leq`, `\geq` |
//! | `\cup`, `\cap`, `\o`, `%` | `\union`, `\intersect`, `\circ`, `\mod` |
//! | `\oplus`, `\ominus`, `\odot`, `\oslash`, `\otimes`, `\X` | `(+)`, `(-)`, `(.)`, `(/)`, `(\X)`, `\times` |
//! | `-.` | `-` as a prefix |
//!
//! The others keep their ASCII form: `'`, `[]`, `<>`, `ENABLED`, `UNCHANGED`, `SUBSET`, `UNION`, `DOMAIN`, `\in`...
//!
//! Parentheses leave no node, but the span of an expression covers those around its operands, so the text of any
//! span is a whole expression. No tree is deeper than [`crate::MAX_DEPTH`].

use crate::{Span, SyntaxError};

/// An identifier, an operator symbol under its canonical name, or the name of a proof step such as `<1>a`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// Everything that one `.tla` file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// The first module, then those that follow its footer. Never empty.
    pub modules: Vec<Module>,
    /// Modules after the footer that do not parse. That is an error only for a spec that uses one of them.
    pub broken: Vec<(Name, SyntaxError)>,
    /// The inside of a `---- CONFIG Name ----` block after the first module, for [`crate::parse_embedded_config`].
    pub config: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub name: Name,
    pub extends: Vec<Name>,
    pub units: Vec<Unit>,
    pub span: Span,
}

/// One declaration, definition or statement of a module, a LET or a proof's DEFINE step.
#[derive(Clone, Debug, PartialEq)]
pub enum Unit {
    Variables(Vec<Name>),
    Constants(Vec<Parameter>),
    Recursive(Vec<Parameter>),
    Definition(Definition),
    Instance(Instance),
    Assumption(Assumption),
    Theorem(Theorem),
    UseOrHide(UseOrHide),
    Module(Module),
}

/// A name that is declared with an arity: `x`, `F(_, _)`, `_ + _`.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Name,
    pub arity: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub local: bool,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: DefinitionBody,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DefinitionBody {
    /// `F(x) == e`, `a + b == e`
    Operator(Expr),
    /// `f[x \in S] == e`, where `e` may use `f`.
    Function(Vec<Bound>, Expr),
    /// `I(x) == INSTANCE M WITH ...`
    Instance(Instance),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// `LOCAL INSTANCE M`. For a named instance, see [`Definition::local`].
    pub local: bool,
    pub module: Name,
    pub substitutions: Vec<(Name, Expr)>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assumption {
    /// Written `AXIOM`, which a model checker does not evaluate.
    pub axiom: bool,
    pub name: Option<Name>,
    pub body: Expr,
    pub span: Span,
}

/// `THEOREM`, `LEMMA`, `PROPOSITION` or `COROLLARY`.
#[derive(Clone, Debug, PartialEq)]
pub struct Theorem {
    pub name: Option<Name>,
    /// May be an [`ExprKind::AssumeProve`].
    pub statement: Expr,
    pub proof: Option<Proof>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A natural number in any base. `None` if it exceeds 2^63; a sign is an application of `-.`.
    Number(Option<u64>),
    /// `3.14`, as written.
    Decimal(String),
    /// With its escapes decoded.
    String(String),
    /// `x`, `F(a, b)`, `a + b`, `~a`, `x'`. An operator that is passed as an argument has no arguments itself.
    Apply(Name, Vec<Expr>),
    /// `I!F(a)`, `I(x)!J!+(a, b)`, `Inv!2!(n)`: two or more parts, of which the first is a name.
    Path(Vec<Selector>),
    /// `@`
    At,
    /// A bulleted list of `/\`. The infix form is an `Apply`.
    Conjunction(Vec<Expr>),
    /// A bulleted list of `\/`.
    Disjunction(Vec<Expr>),
    /// `\A x \in S, y \in T : p`, `\E x : p`. Either every bound has a domain or none has.
    Quantified(Quantifier, Vec<Bound>, Box<Expr>),
    /// `CHOOSE x \in S : p`, `CHOOSE x : p`
    Choose(Box<Bound>, Box<Expr>),
    /// `IF c THEN a ELSE b`
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// The arms as (guard, value), and the value of `OTHER`.
    Case(Vec<(Expr, Expr)>, Option<Box<Expr>>),
    /// The units are `Definition` or `Recursive`.
    Let(Vec<Unit>, Box<Expr>),
    Lambda(Vec<Name>, Box<Expr>),
    /// `{a, b}`
    Set(Vec<Expr>),
    /// `{x \in S : p}`
    SetFilter(Box<Bound>, Box<Expr>),
    /// `{e : x \in S, y \in T}`
    SetMap(Box<Expr>, Vec<Bound>),
    /// `<<a, b>>`
    Tuple(Vec<Expr>),
    /// `A \X B \X C`, two or more factors.
    Product(Vec<Expr>),
    /// `[x \in S, y \in T |-> e]`
    Function(Vec<Bound>, Box<Expr>),
    /// `[S -> T]`
    FunctionSet(Box<Expr>, Box<Expr>),
    /// `f[a]`, `f[a, b]`
    Index(Box<Expr>, Vec<Expr>),
    /// `[a |-> 1, b |-> 2]`
    Record(Vec<(Name, Expr)>),
    /// `[a : S, b : T]`
    RecordSet(Vec<(Name, Expr)>),
    /// `r.a`
    Field(Box<Expr>, Name),
    /// `[f EXCEPT ![a].b = e, ...]`
    Except(Box<Expr>, Vec<Update>),
    /// `[A]_v`, `<<A>>_v`, `WF_v(A)`, `SF_v(A)`
    Subscripted {
        form: Subscripted,
        action: Box<Expr>,
        subscript: Box<Expr>,
    },
    /// `name(x, y) :: e`
    Label(Name, Vec<Name>, Box<Expr>),
    /// `ASSUME ... PROVE e`: only as the statement of a theorem or a step, or as a hypothesis of another one.
    AssumeProve(Vec<Hypothesis>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    /// `\AA`
    TemporalForall,
    /// `\EE`
    TemporalExists,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subscripted {
    /// `[A]_v`
    Square,
    /// `<<A>>_v`
    Angle,
    WeakFairness,
    StrongFairness,
}

/// `x \in S`, `x, y \in S`, `<<x, y>> \in S`, or the same without a domain.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub names: Vec<Name>,
    /// The names are the components of one tuple.
    pub tuple: bool,
    pub domain: Option<Expr>,
    pub span: Span,
}

/// `![a].b = value` in an EXCEPT.
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub path: Vec<Accessor>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Accessor {
    Index(Vec<Expr>),
    Field(Name),
}

/// One part of an [`ExprKind::Path`].
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub kind: SelectorKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectorKind {
    /// An instance, a definition, a label or a proof step, with its arguments.
    Name(Name, Vec<Expr>),
    /// `!(a, b)`: values for the variables that a quantifier or the like binds.
    Arguments(Vec<Expr>),
    /// `!2`
    Operand(usize),
    /// `!<<`
    Left,
    /// `!>>`
    Right,
    /// `!:`
    Colon,
    /// `!@`
    At,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hypothesis {
    /// A formula, or a nested (perhaps labelled) `ASSUME ... PROVE`.
    Fact(Expr),
    /// `NEW x \in S`, `NEW VARIABLE x`, `ACTION A(_)`
    New { kind: NewKind, parameter: Parameter, domain: Option<Expr> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewKind {
    Constant,
    Variable,
    State,
    Action,
    Temporal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Proof {
    Obvious(Span),
    Omitted(Span),
    By(Citations),
    /// The last step is the QED.
    Steps(Vec<Step>),
}

/// What follows `BY`, `USE` or `HIDE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Citations {
    pub only: bool,
    pub facts: Vec<Citation>,
    /// What follows `DEF`.
    pub definitions: Vec<Citation>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Citation {
    Expr(Expr),
    Module(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct UseOrHide {
    pub hide: bool,
    pub citations: Citations,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Such as `<2>a`, with `<+>` and `<*>` replaced by the level. A reference to the step is an `Apply` of this name.
    pub name: Option<Name>,
    pub kind: StepKind,
    pub proof: Option<Proof>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Assert(Expr),
    Suffices(Expr),
    Case(Expr),
    Have(Expr),
    Take(Vec<Bound>),
    Witness(Vec<Expr>),
    Pick(Vec<Bound>, Expr),
    /// The units are `Definition`, `Recursive` or `Instance`.
    Define(Vec<Unit>),
    UseOrHide(UseOrHide),
    Qed,
}
