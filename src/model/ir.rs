//! The resolved form of a spec, which every engine reads.
//!
//! Lowering leaves no names, modules, instances, operator arguments or primes behind:
//!
//! - A definition is inlined at each use, under an [`Expr::Named`]. Only recursive ones stay, as [`Expr::Call`].
//!   A definition without parameters or free locals is lowered once and shared, so the nodes form a DAG.
//! - A prime is pushed down to the variables. `UNCHANGED <<x, y>>` is `x' = x /\ y' = y`; `[A]_v` is
//!   `Or([A, UNCHANGED v])`; `<<A>>_v` is `And([A, ~(v' = v)])`.
//! - An argument or a `LET` body becomes an [`Expr::Let`]. It is substituted in place if it is a constant, a variable,
//!   a local, or mentions a primed variable. A `Let` depends on the next state only through a recursive call, whose
//!   level is not known until its body is.
//! - A binder has one local. Several nest, and a tuple pattern is one local with a `Let` for each component.
//!
//! Nothing is folded here: see `eval`.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use tla_grammar::Span;

use crate::diagnostic::Error;
use crate::library::{Effect, Op};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

/// Each binder and `Let` has its own, so there is no shadowing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecursiveId(pub u32);

/// Values for the bound locals that are free in an expression. `Let` locals need none: see [`Local::definition`].
pub type Env = Vec<(LocalId, Value)>;

/// What an expression may depend on: nothing, a state, a step or a behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Constant,
    State,
    Action,
    Temporal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    Forall,
    Exists,
    Choose,
    /// `{x \in S : body}`
    Filter,
    /// `{body : x \in S}`
    Map,
    /// `[x \in S |-> body]`
    Function,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Const(Value),
    /// An index into [`Ir::variables`], and into a state.
    Var(usize),
    /// Under `Enabled`, the index may go on into [`Ir::hidden`].
    NextVar(usize),
    Local(LocalId),
    Op(Op, Vec<ExprId>),
    Effect(Effect, Vec<ExprId>),
    And(Vec<ExprId>),
    Or(Vec<ExprId>),
    Implies(ExprId, ExprId),
    /// Also `CASE`, as a chain that ends in its `OTHER` or in a `Fail`.
    If(ExprId, ExprId, ExprId),
    /// The local's definition is evaluated on first use, at most once.
    Let(LocalId, ExprId),
    /// The body of the definition `name`. `args` are what its parameters stand for, for display only.
    Named {
        name: Arc<str>,
        args: Vec<ExprId>,
        body: ExprId,
    },
    Bind {
        binder: Binder,
        local: LocalId,
        domain: ExprId,
        body: ExprId,
    },
    /// Goes through a sequence, or a set in ascending order, from `start`; `step` gives the next accumulator.
    Fold {
        over: ExprId,
        start: ExprId,
        accumulator: LocalId,
        item: LocalId,
        step: ExprId,
    },
    /// `[function EXCEPT ![a][b] = value]`, with `old` for `@`. Several updates nest.
    Except {
        function: ExprId,
        path: Vec<ExprId>,
        old: LocalId,
        value: ExprId,
    },
    /// A recursive operator, or a recursive function at one argument. An argument fails only if it is used.
    Call(RecursiveId, Vec<ExprId>),
    /// `ENABLED action`, or `(ENABLED action)'`, in which the action's `Var`s read the next state.
    Enabled {
        action: ExprId,
        primed: bool,
    },
    /// `A \cdot B`
    Compose(ExprId, ExprId),
    Always(ExprId),
    Eventually(ExprId),
    /// `WF_v(A)` or `SF_v(A)`: `step` is `<<A>>_v` and `enabled` is `ENABLED <<A>>_v`.
    Fair {
        strong: bool,
        step: ExprId,
        enabled: ExprId,
    },
    /// Something that cannot be evaluated, such as an unbounded `CHOOSE`. An error only if it is reached.
    Fail(Error),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub expr: Expr,
    pub span: Span,
    /// A bound local counts as a constant; a `Let` local has the level of its definition.
    pub level: Level,
    /// The value of a closed constant expression, once some evaluator has needed it.
    pub constant: OnceLock<Value>,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Arc<str>,
    /// For a `Let` local, what it stands for.
    pub definition: Option<ExprId>,
}

/// The body may use locals of the scope in which the definition stands.
#[derive(Clone, Debug)]
pub struct Recursive {
    pub name: Arc<str>,
    pub params: Vec<LocalId>,
    pub body: ExprId,
    /// The level of the body, apart from the arguments.
    pub level: Level,
}

/// All the expressions of a model. An [`ExprId`] is an index into `nodes`.
#[derive(Clone, Debug, Default)]
pub struct Ir {
    pub variables: Vec<Arc<str>>,
    /// Variables of instances that stand for expressions. An `ENABLED` there looks for next values of these.
    pub hidden: Vec<Arc<str>>,
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    pub recursives: Vec<Recursive>,
}

impl Expr {
    /// The operands, without the definitions of locals or the bodies of recursive operators.
    pub fn children(&self) -> SmallVec<[ExprId; 4]> {
        match self {
            Expr::Const(_) | Expr::Var(_) | Expr::NextVar(_) | Expr::Local(_) | Expr::Fail(_) => SmallVec::new(),
            Expr::Op(_, all) | Expr::Effect(_, all) | Expr::And(all) | Expr::Or(all) | Expr::Call(_, all) => {
                all[..].into()
            }
            Expr::Let(_, body) | Expr::Named { body, .. } | Expr::Enabled { action: body, .. } => [*body][..].into(),
            Expr::Always(body) | Expr::Eventually(body) => [*body][..].into(),
            Expr::Implies(a, b) | Expr::Compose(a, b) => [*a, *b][..].into(),
            Expr::Bind { domain: a, body: b, .. } | Expr::Fair { step: a, enabled: b, .. } => [*a, *b][..].into(),
            Expr::If(a, b, c) | Expr::Fold { over: a, start: b, step: c, .. } => [*a, *b, *c][..].into(),
            Expr::Except { function, path, value, .. } => {
                [function].into_iter().chain(path).chain([value]).copied().collect()
            }
        }
    }
}

impl Ir {
    /// Adds a node, and works out its level.
    pub fn add(&mut self, expr: Expr, span: Span) -> ExprId {
        let level = self.level_of(&expr);
        self.nodes.push(Node { expr, span, level, constant: OnceLock::new() });
        ExprId(self.nodes.len() as u32 - 1)
    }

    /// Corrects the levels of the newest nodes and routines, which were made before the bodies that they call.
    pub(super) fn settle_levels(&mut self, first_node: ExprId, first_routine: RecursiveId) {
        let routines = first_routine.0 as usize..self.recursives.len();
        let is_low = |ir: &Ir, index: usize| ir.recursives[index].level < ir.level(ir.recursives[index].body);
        while let Some(index) = routines.clone().find(|&index| is_low(self, index)) {
            self.recursives[index].level = self.level(self.recursives[index].body);
            for node in first_node.0 as usize..self.nodes.len() {
                self.nodes[node].level = self.level_of(&self.nodes[node].expr);
            }
        }
    }

    fn level_of(&self, expr: &Expr) -> Level {
        let operands = || expr.children().into_iter().map(|child| self.level(child)).max().unwrap_or(Level::Constant);
        match expr {
            Expr::Var(_) | Expr::Enabled { primed: false, .. } => Level::State,
            Expr::NextVar(_) | Expr::Enabled { primed: true, .. } | Expr::Compose(..) => Level::Action,
            Expr::Always(_) | Expr::Eventually(_) | Expr::Fair { .. } => Level::Temporal,
            Expr::Local(local) => self.local(*local).definition.map_or(Level::Constant, |value| self.level(value)),
            Expr::Call(callee, _) => operands().max(self.recursive(*callee).level),
            _ => operands(),
        }
    }

    pub fn add_local(&mut self, name: impl Into<Arc<str>>, definition: Option<ExprId>) -> LocalId {
        self.locals.push(Local { name: name.into(), definition });
        LocalId(self.locals.len() as u32 - 1)
    }

    pub fn next_variable(&self, index: usize) -> &str {
        self.variables.get(index).unwrap_or_else(|| &self.hidden[index - self.variables.len()])
    }

    pub fn node(&self, id: ExprId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.node(id).expr
    }

    pub fn span(&self, id: ExprId) -> Span {
        self.node(id).span
    }

    pub fn level(&self, id: ExprId) -> Level {
        self.node(id).level
    }

    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id.0 as usize]
    }

    pub fn recursive(&self, id: RecursiveId) -> &Recursive {
        &self.recursives[id.0 as usize]
    }

    /// Visits each node that the `roots` can reach once, through definitions too. `enter` says whether to go inside.
    pub fn walk(&self, roots: impl IntoIterator<Item = ExprId>, mut enter: impl FnMut(ExprId) -> bool) {
        let (mut pending, mut visited) = (Vec::from_iter(roots), hashbrown::HashSet::new());
        while let Some(id) = pending.pop() {
            if visited.insert(id) && enter(id) {
                pending.extend(self.expr(id).children());
                match self.expr(id) {
                    Expr::Local(local) => pending.extend(self.local(*local).definition),
                    Expr::Call(callee, _) => pending.push(self.recursive(*callee).body),
                    _ => {}
                }
            }
        }
    }

    /// The expression behind any names and `Let`s, but not behind a `Let` local.
    pub fn written(&self, mut id: ExprId) -> &Expr {
        while let Expr::Named { body, .. } | Expr::Let(_, body) = self.expr(id) {
            id = *body;
        }
        self.expr(id)
    }

    /// The expression behind any names, `Let`s and `Let` locals.
    pub fn unwrapped(&self, mut id: ExprId) -> ExprId {
        loop {
            id = match self.expr(id) {
                Expr::Named { body, .. } | Expr::Let(_, body) => *body,
                Expr::Local(local) if let Some(definition) = self.local(*local).definition => definition,
                _ => return id,
            };
        }
    }
}

impl Level {
    /// "a constant", "an action"...
    pub fn described(self) -> &'static str {
        match self {
            Level::Constant => "a constant expression",
            Level::State => "a state function",
            Level::Action => "an action",
            Level::Temporal => "a temporal formula",
        }
    }
}
