//! From resolved terms to the IR, by inlining. Only what is used is lowered.
//!
//! An argument, a `LET` definition or a substitution is a [`Thunk`]: a term with its environment, lowered when it is
//! first used, once for each [`Mode`]. That is how primes reach variables and operators reach their parameters.

mod call;
mod forms;
mod primitives;
mod recursion;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tla_grammar::Span;

use super::ir::{Expr, ExprId, Ir, Level, LocalId, RecursiveId};
use super::term::{InstanceId, ModuleId, Program, SymbolId, Term};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::library::Op;
use crate::value::{Value, deeper};

/// The most nodes that one formula can have once its definitions are inlined.
const MAX_NODES: usize = 4_000_000;
/// The deepest that it can nest.
const MAX_NESTING: usize = 40_000;

/// A spec's terms and what has been made of them, so that a model can take more formulas.
#[derive(Clone, Debug, Default)]
pub struct Lowering {
    pub(super) program: Program,
    pub(super) root: ModuleId,
    /// What the `.cfg` puts in the place of constants and definitions.
    pub(super) overrides: HashMap<SymbolId, SymbolId>,
    /// Those overrides that were written with `[Module]`: they also hold for `I!Name`.
    pub(super) inner_overrides: HashSet<SymbolId>,
    pub(super) variables: HashMap<SymbolId, usize>,
    /// The `A` and the `v` of each `[A]_v`.
    pub(super) squares: HashMap<ExprId, (ExprId, ExprId)>,
    work: Work,
}

#[derive(Clone, Debug, Default)]
struct Work {
    frames: Vec<Frame>,
    thunks: Vec<Thunk>,
    contexts: Vec<Context>,
    epochs: u32,
    /// For each node, its size as a tree. Only a name without parameters is compiled once for all its uses.
    weights: Vec<u32>,
    entered: HashMap<(InstanceId, Index), Index>,
    /// Top-level names without parameters, and whether the `.cfg` has replaced them.
    names: HashMap<(SymbolId, Index, Mode, bool), ExprId>,
    /// The bodies of top-level definitions, by their arguments where those are simple.
    bodies: HashMap<(SymbolId, Index, Mode, Vec<Leaf>), ExprId>,
    recursives: HashMap<(Closure, Mode, Vec<Fixed>), RecursiveId>,
}

/// What one routine of a recursive definition is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Fixed {
    Operator(Closure),
    /// The argument at a position.
    Variable(usize, Leaf),
    /// How many keys a function is applied to.
    Keys(usize),
}

/// A place in one of [`Work`]'s lists.
type Index = Option<u32>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Env {
    /// The innermost binding of a parameter, a bound variable or a `LET`.
    frame: Index,
    /// The instance that the term is seen through.
    context: Index,
    /// Inside a built-in module: the user's expression that led there, at which errors point.
    site: Option<Span>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Mode {
    primed: bool,
    /// Changes where `\cdot` or a primed `ENABLED` moves the current state: no `Let` from outside holds there.
    epoch: u32,
    /// Under an `ENABLED` that stands in this context, and for which it has [`Context::hidden`] variables.
    hiding: Index,
}

#[derive(Clone, Debug)]
struct Frame {
    symbol: SymbolId,
    binding: Binding,
    parent: Index,
}

#[derive(Clone, Debug)]
struct Context {
    substitutions: Index,
    /// Such as `I!J!`.
    prefix: Arc<str>,
    variables: Vec<SymbolId>,
    /// The variables that do not simply stand for one of the root's own, with their indices as next variables.
    /// Worked out at the first `ENABLED`.
    hidden: Option<Vec<(SymbolId, usize)>>,
}

#[derive(Clone, Copy, Debug)]
enum Binding {
    Value(ExprId),
    Thunk(usize),
    Operator(Closure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Closure {
    symbol: SymbolId,
    env: Env,
}

#[derive(Clone, Debug)]
struct Thunk {
    /// The parameter or the definition.
    symbol: SymbolId,
    /// Nothing for a `LET` definition, which has its own.
    term: Option<Term>,
    env: Env,
    /// The epoch in which it can be a `Let`. A substitution has none: it is shared wherever its instance is.
    epoch: Option<u32>,
    lowered: SmallVec<[(Mode, ExprId); 1]>,
    locals: SmallVec<[LocalId; 1]>,
}

/// An expression that costs nothing to repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Leaf {
    Const(Value),
    Var(usize),
    NextVar(usize),
    Local(LocalId),
    Named(ExprId),
}

struct Lowerer<'a> {
    program: &'a Program,
    overrides: &'a HashMap<SymbolId, SymbolId>,
    inner_overrides: &'a HashSet<SymbolId>,
    variables: &'a HashMap<SymbolId, usize>,
    squares: &'a mut HashMap<ExprId, (ExprId, ExprId)>,
    work: &'a mut Work,
    ir: &'a mut Ir,
    node_limit: usize,
    depth: usize,
    /// The recursive definitions whose routines are being made.
    open: Vec<SymbolId>,
}

impl Lowering {
    pub(super) fn new(program: Program, root: ModuleId) -> Lowering {
        Lowering { program, root, ..Lowering::default() }
    }

    /// Lowers a term of the root module, in which the symbols of `free` stand for locals. A failure changes nothing.
    pub(super) fn lower(&mut self, ir: &mut Ir, term: &Term, free: &[(SymbolId, LocalId)]) -> Result<ExprId> {
        let Lowering { program, overrides, inner_overrides, variables, squares, work, .. } = self;
        let (nodes, locals, recursives) = (ir.nodes.len(), ir.locals.len(), ir.recursives.len());
        let node_limit = nodes + MAX_NODES;
        let mut lowerer = Lowerer {
            program,
            overrides,
            inner_overrides,
            variables,
            squares,
            work,
            ir,
            node_limit,
            depth: 0,
            open: Vec::new(),
        };
        let mut env = Env::default();
        for &(symbol, local) in free {
            let value = lowerer.ir.add(Expr::Local(local), term.span);
            env = lowerer.bind(env, symbol, Binding::Value(value));
        }
        let lowered = lowerer.term(term, env, Mode::default());
        lowered.and_then(|whole| lowerer.weigh().map(|()| whole)).inspect_err(|_| {
            ir.nodes.truncate(nodes);
            ir.locals.truncate(locals);
            ir.recursives.truncate(recursives);
            squares.retain(|id, _| (id.0 as usize) < nodes);
            *work = Work::default();
        })
    }
}

impl Lowerer<'_> {
    /// Runs one more level of lowering, within the limits.
    fn nested(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<ExprId> {
        if self.depth >= MAX_NESTING {
            let message = format!("definitions nest more than {MAX_NESTING} deep here, which is the limit");
            let error = Diagnostic::new(ErrorKind::Spec, message).at(span);
            return Err(error.help("look for a replacement in the .cfg that uses what it replaces"));
        }
        if self.ir.nodes.len() >= self.node_limit {
            return Err(too_large(span));
        }
        self.depth += 1;
        let lowered = deeper(|| work(self));
        self.depth -= 1;
        lowered
    }

    /// Refuses a node that is small only because it shares parts, which the engines would have to repeat.
    fn weigh(&mut self) -> Result<()> {
        let weights = &mut self.work.weights;
        for node in &self.ir.nodes[weights.len()..] {
            let mut parts = node.expr.children();
            if let Expr::Let(local, _) = node.expr {
                parts.extend(self.ir.local(local).definition);
            }
            let weight = 1 + parts.iter().map(|part| weights[part.0 as usize] as usize).sum::<usize>();
            if weight > MAX_NODES {
                return Err(too_large(node.span));
            }
            weights.push(if matches!(&node.expr, Expr::Named { args, .. } if args.is_empty()) {
                1
            } else {
                weight as u32
            });
        }
        Ok(())
    }

    fn bind(&mut self, env: Env, symbol: SymbolId, binding: Binding) -> Env {
        self.work.frames.push(Frame { symbol, binding, parent: env.frame });
        Env { frame: Some(self.work.frames.len() as u32 - 1), ..env }
    }

    fn bound(&self, mut frame: Index, symbol: SymbolId) -> Option<Binding> {
        loop {
            let here = &self.work.frames[frame? as usize];
            if here.symbol == symbol {
                return Some(here.binding);
            }
            frame = here.parent;
        }
    }

    fn thunk(&mut self, symbol: SymbolId, term: Option<Term>, env: Env, epoch: Option<u32>) -> Binding {
        self.work.thunks.push(Thunk { symbol, term, env, epoch, lowered: SmallVec::new(), locals: SmallVec::new() });
        Binding::Thunk(self.work.thunks.len() - 1)
    }

    fn force(&mut self, index: usize, mode: Mode, span: Span) -> Result<ExprId> {
        let Thunk { symbol, ref term, env, epoch, ref lowered, .. } = self.work.thunks[index];
        if let Some(&(_, known)) = lowered.iter().find(|(known, _)| *known == mode) {
            return Ok(known);
        }
        let mut value = match term.clone() {
            Some(term) => self.term(&term, env, mode)?,
            None => self.expand(Closure { symbol, env }, &[], env, mode, span)?,
        };
        if epoch == Some(mode.epoch) || epoch.is_some() && self.ir.level(value) == Level::Constant {
            let mut locals = Vec::new();
            value = self.shared(value, &self.program.symbol(symbol).name, &mut locals);
            self.work.thunks[index].locals.extend(locals);
        }
        self.work.thunks[index].lowered.push((mode, value));
        Ok(value)
    }

    /// What stands for `value` at each use: itself, or a new `Let` local that is added to `locals`.
    fn shared(&mut self, value: ExprId, name: &Arc<str>, locals: &mut Vec<LocalId>) -> ExprId {
        if self.leaf(value).is_some() || self.ir.level(value) >= Level::Action {
            return value;
        }
        let local = self.ir.add_local(name.clone(), Some(value));
        locals.push(local);
        self.ir.add(Expr::Local(local), self.ir.span(value))
    }

    fn leaf(&self, id: ExprId) -> Option<Leaf> {
        match *self.ir.expr(id) {
            Expr::Const(value) => Some(Leaf::Const(value)),
            Expr::Var(variable) => Some(Leaf::Var(variable)),
            Expr::NextVar(variable) => Some(Leaf::NextVar(variable)),
            Expr::Local(local) => Some(Leaf::Local(local)),
            Expr::Named { ref args, .. } if args.is_empty() && self.ir.level(id) == Level::Constant => {
                Some(Leaf::Named(id))
            }
            _ => None,
        }
    }

    /// A leaf is copied, so that an error points at this use of it.
    fn used_at(&mut self, id: ExprId, span: Span) -> ExprId {
        match self.leaf(id) {
            None | Some(Leaf::Named(_)) => id,
            Some(_) => self.ir.add(self.ir.expr(id).clone(), span),
        }
    }

    /// The `Let` locals that these thunks have made so far.
    fn locals_of(&self, thunks: std::ops::Range<usize>) -> Vec<LocalId> {
        self.work.thunks[thunks].iter().flat_map(|thunk| thunk.locals.iter().copied()).collect()
    }

    /// A local's definition can use only older locals, so the oldest goes outermost.
    fn under_lets(&mut self, mut locals: Vec<LocalId>, body: ExprId) -> ExprId {
        locals.sort_unstable();
        locals.into_iter().rfold(body, |body, local| self.ir.add(Expr::Let(local, body), self.ir.span(body)))
    }

    fn op(&mut self, op: Op, operands: impl Into<Vec<ExprId>>, span: Span) -> ExprId {
        self.ir.add(Expr::Op(op, operands.into()), span)
    }

    fn fail(&mut self, message: impl Into<String>, span: Span) -> ExprId {
        self.ir.add(Expr::Fail(Diagnostic::new(ErrorKind::Evaluation, message).at(span)), span)
    }
}

fn too_large(span: Span) -> Error {
    let message = format!("with its definitions expanded, this has more than {MAX_NODES} parts, which is the limit");
    Diagnostic::new(ErrorKind::Spec, message).at(span).help("a definition that is declared RECURSIVE is not expanded")
}
