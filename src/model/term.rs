//! Modules with every name resolved. Levels are checked on this form, and the IR is made from it.
//!
//! Each declaration, parameter and bound variable is one [`Symbol`], so nothing here depends on spelling or scope.
//! Instances are not expanded: `I!F` is a [`SymbolKind::Member`], made when it is first used.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tla_grammar::Span;
use tla_grammar::ast::Subscripted;

use super::ir::{Binder, Level};

use crate::diagnostic::Error;
use crate::library::Primitive;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstanceId(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleId(pub usize);

pub type Names = HashMap<Arc<str>, SymbolId>;

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Arc<str>,
    pub span: Span,
    /// The arity of each parameter.
    pub shape: Vec<usize>,
    pub kind: SymbolKind,
    /// Built in, or from a built-in module.
    pub library: bool,
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Constant,
    Variable,
    /// A parameter, a bound variable, or what a proof declares with `NEW`.
    Bound(Level),
    Primitive(Primitive),
    /// Also a `LAMBDA`, a named subexpression, theorem, assumption or step, and what a `.cfg` puts in a name's place.
    Definition(Arc<Definition>),
    Instance(InstanceId),
    /// `target` as seen through an instance. Its parameters are the instance's, then the target's.
    Member {
        instance: InstanceId,
        target: SymbolId,
    },
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub params: Vec<SymbolId>,
    pub body: Term,
    /// The module at whose top level it stands. Otherwise it may use what is bound around it.
    pub home: Option<ModuleId>,
    pub recursive: bool,
    /// Written `f[x \in S] == e`: the body is that function.
    pub function: bool,
    /// It has no name that a user would know.
    pub anonymous: bool,
}

impl Definition {
    pub fn anonymous(params: Vec<SymbolId>, body: Term) -> Definition {
        Definition { params, body, home: None, recursive: false, function: false, anonymous: true }
    }
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub name: Option<Arc<str>>,
    pub params: Vec<SymbolId>,
    pub module: ModuleId,
    /// One for each of the module's constants and variables.
    pub substitutions: Vec<(SymbolId, Term)>,
    /// In a `LET` or a proof.
    pub nested: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub name: Arc<str>,
    pub library: bool,
    /// Every name that is visible at its end.
    pub scope: Arc<Names>,
    /// What `EXTENDS` brings in, in the order of declaration.
    pub exports: Vec<(Arc<str>, SymbolId)>,
    /// Its constants and variables, with those of the modules that it extends.
    pub parameters: Vec<SymbolId>,
    /// What it assumes, after what the modules that it extends assume.
    pub assumptions: Vec<(Option<Arc<str>>, Term)>,
    /// The modules that it extends, directly or not.
    pub extends: Vec<ModuleId>,
    pub submodules: Vec<ModuleId>,
    /// Its definitions mean the same in every instance.
    pub closed: bool,
    /// It stands inside another module.
    pub inner: bool,
}

pub type Term = Arc<TermNode>;

#[derive(Debug)]
pub struct TermNode {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TermKind {
    Value(Value),
    /// Not yet a value, because the order in which strings are interned depends on the `.cfg`.
    String(Arc<str>),
    /// Something that has no value, or did not resolve.
    Fail(Error),
    Apply(SymbolId, Vec<Term>),
    /// An operator that is passed as an argument.
    Operator(SymbolId),
    Form(Form, Vec<Term>),
    Bind(Binding, Vec<Bound>, Term),
    Except(Term, Vec<Update>),
    Let(Vec<SymbolId>, Term),
    Label(Arc<str>, Vec<SymbolId>, Term),
}

#[derive(Debug)]
pub enum Form {
    And,
    Or,
    If,
    /// Guards and values in turn, then the value of `OTHER` if there is one.
    Case,
    Set,
    Tuple,
    Product,
    FunctionSet,
    /// A function and one key.
    Index,
    Record(Vec<Arc<str>>),
    RecordSet(Vec<Arc<str>>),
    /// The action and the subscript.
    Subscripted(Subscripted),
    /// The hypotheses, then the goal.
    AssumeProve,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binding {
    Plain(Binder),
    /// `\EE` or `\AA`
    Temporal,
}

#[derive(Debug)]
pub struct Bound {
    pub names: Vec<SymbolId>,
    pub tuple: bool,
    pub domain: Option<Term>,
}

#[derive(Debug)]
pub struct Update {
    pub path: Vec<Term>,
    /// `@`
    pub old: SymbolId,
    pub value: Term,
}

pub fn term(kind: TermKind, span: Span) -> Term {
    Arc::new(TermNode { kind, span })
}

impl TermNode {
    /// The parts of `[x \in S |-> e]`.
    pub fn as_function(&self) -> Option<(&[Bound], &Term)> {
        match &self.kind {
            TermKind::Bind(Binding::Plain(Binder::Function), bounds, body) => Some((bounds, body)),
            _ => None,
        }
    }

    /// The operands, without the bodies of a `LET`'s definitions.
    pub fn children(&self) -> Vec<&Term> {
        match &self.kind {
            TermKind::Value(_) | TermKind::String(_) | TermKind::Fail(_) | TermKind::Operator(_) => Vec::new(),
            TermKind::Apply(_, operands) | TermKind::Form(_, operands) => operands.iter().collect(),
            TermKind::Bind(_, bounds, body) => bounds.iter().flat_map(|bound| &bound.domain).chain([body]).collect(),
            TermKind::Except(function, updates) => {
                let parts = updates.iter().flat_map(|update| update.path.iter().chain([&update.value]));
                [function].into_iter().chain(parts).collect()
            }
            TermKind::Let(_, body) | TermKind::Label(_, _, body) => vec![body],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    symbols: Vec<Symbol>,
    pub instances: Vec<Arc<Instance>>,
    pub modules: Vec<Arc<Module>>,
    /// The operators and constants of the language itself.
    pub builtins: Names,
    members: HashMap<(InstanceId, SymbolId), SymbolId>,
    /// A constant or variable that two extended modules both declare is one: the second stands for the first.
    pub aliases: HashMap<SymbolId, SymbolId>,
    /// Names of built-in modules that a spec may take for itself.
    pub yielding: HashSet<SymbolId>,
    pub summaries: HashMap<SymbolId, Arc<Summary>>,
}

impl Program {
    pub fn add(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    /// Adds a definition that no scope holds.
    pub fn add_anonymous(&mut self, name: &str, span: Span, definition: Definition) -> SymbolId {
        let shape = self.shape_of(&definition.params);
        self.add(Symbol {
            name: name.into(),
            span,
            shape,
            kind: SymbolKind::Definition(Arc::new(definition)),
            library: false,
        })
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    pub fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.0 as usize]
    }

    pub fn module(&self, id: ModuleId) -> &Arc<Module> {
        &self.modules[id.0]
    }

    pub fn instance(&self, id: InstanceId) -> &Arc<Instance> {
        &self.instances[id.0]
    }

    pub fn definition(&self, id: SymbolId) -> Option<&Arc<Definition>> {
        if let SymbolKind::Definition(definition) = &self.symbol(id).kind { Some(definition) } else { None }
    }

    pub fn arity(&self, id: SymbolId) -> usize {
        self.symbol(id).shape.len()
    }

    pub fn shape_of(&self, params: &[SymbolId]) -> Vec<usize> {
        params.iter().map(|&param| self.arity(param)).collect()
    }

    /// The instances through which a symbol is seen, outermost first, and the symbol behind them.
    pub fn unwrap_members(&self, mut id: SymbolId) -> (Vec<InstanceId>, SymbolId) {
        let mut chain = Vec::new();
        while let SymbolKind::Member { instance, target } = self.symbol(id).kind {
            chain.push(instance);
            id = target;
        }
        (chain, id)
    }

    /// The inverse of [`Program::unwrap_members`].
    pub fn wrap_members(&mut self, chain: &[InstanceId], target: SymbolId) -> SymbolId {
        chain.iter().rev().fold(target, |target, &instance| self.member(instance, target))
    }

    fn member(&mut self, id: InstanceId, target: SymbolId) -> SymbolId {
        let (instance, inner) = (self.instance(id), self.symbol(target));
        let is_closed = self.definition(target).and_then(|it| it.home).is_some_and(|home| self.is_closed(home));
        let unchanged = instance.substitutions.is_empty() || is_closed || inner.library && inner.is_primitive();
        if instance.name.is_none() && unchanged {
            return target;
        }
        if let Some(&known) = self.members.get(&(id, target)) {
            return known;
        }
        let name = instance.name.as_ref().map_or(inner.name.clone(), |name| format!("{name}!{}", inner.name).into());
        let shape = [self.shape_of(&instance.params), inner.shape.clone()].concat();
        let member = self.add(Symbol { name, shape, kind: SymbolKind::Member { instance: id, target }, ..*inner });
        self.members.insert((id, target), member);
        member
    }

    pub fn is_closed(&self, module: ModuleId) -> bool {
        self.module(module).closed
    }

    /// What `instance!name` is, if `instance` names an instance whose module defines `name`.
    pub fn select(&mut self, instance: SymbolId, name: &str) -> Option<SymbolId> {
        let (mut chain, base) = self.unwrap_members(instance);
        let SymbolKind::Instance(last) = self.symbol(base).kind else { return None };
        let target = self.definitions_of(self.instance(last).module).rfind(|(known, _)| **known == *name)?.1;
        chain.push(last);
        Some(self.wrap_members(&chain, target))
    }

    /// What `INSTANCE` brings in.
    pub fn definitions_of(&self, module: ModuleId) -> impl DoubleEndedIterator<Item = &(Arc<str>, SymbolId)> {
        self.module(module).exports.iter().filter(|(_, id)| !self.symbol(*id).is_declared())
    }
}

impl Symbol {
    /// A constant or a variable.
    pub fn is_declared(&self) -> bool {
        matches!(self.kind, SymbolKind::Constant | SymbolKind::Variable)
    }

    fn is_primitive(&self) -> bool {
        matches!(self.kind, SymbolKind::Primitive(_))
    }
}

/// The level of a term: `level`, or the highest of what is substituted for the parameters and constants in `carries`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rank {
    pub level: Level,
    pub carries: SmallVec<[SymbolId; 6]>,
}

/// What a term asks of the parameters and constants in it.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// The highest level that each can have. One that is listed is read in another state than the current.
    pub limits: BTreeMap<SymbolId, Level>,
    /// An operator parameter, a position, and an argument that it must accept there.
    pub passed: Vec<(SymbolId, usize, Rank)>,
}

/// What `levels` has found out about a definition.
#[derive(Clone, Debug)]
pub struct Summary {
    pub params: Vec<SymbolId>,
    pub rank: Rank,
    pub demands: Demands,
}
