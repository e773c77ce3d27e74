//! Types by unification, to tell which parts of a spec speak of the same kind of thing.
//!
//! Two integers have one type only if the spec compares them or moves one into the other, so terms are never set
//! against log indices. TLA+ has no types, so nothing here can fail: a wrong guess costs candidates, not soundness.

use std::collections::BTreeMap;

use ahash::AHashMap;
use itertools::Itertools;

use crate::eval::Evaluator;
use crate::library::Op;
use crate::model::ir::{Binder, Env, Expr, ExprId, Ir, Level, LocalId};
use crate::value::{Value, View, deeper};

/// Shared constant definitions are typed afresh at each use, which this bounds.
const MAX_STEPS: usize = 1 << 20;
const MAX_DOMAIN: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

/// What is known of one kind of scalar.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// Finite sets of such scalars, which the spec names or writes as an interval.
    pub domains: Vec<(ExprId, Value)>,
    pub constants: Vec<(ExprId, Value)>,
    /// The spec compares them by size, or computes with them.
    pub ordered: bool,
    pub boolean: bool,
}

#[derive(Clone, Debug)]
pub enum Type {
    Unknown,
    Same(TypeId),
    Scalar(Class),
    Set(TypeId),
    /// Also a sequence.
    Function(TypeId, TypeId),
    /// A record or a tuple.
    Fields(BTreeMap<Value, TypeId>),
}

#[derive(Default)]
pub struct Types {
    nodes: Vec<Type>,
    pub variables: Vec<TypeId>,
    pub of_expr: AHashMap<ExprId, TypeId>,
    of_local: AHashMap<LocalId, TypeId>,
    of_domain: AHashMap<String, TypeId>,
    steps: usize,
}

impl Types {
    pub fn infer(evaluator: &mut Evaluator, formulas: impl IntoIterator<Item = ExprId>) -> Types {
        let ir = evaluator.ir().clone();
        let mut types = Types::default();
        types.variables = ir.variables.iter().map(|_| types.add(Type::Unknown)).collect();
        for formula in formulas {
            types.of(&ir, evaluator, formula);
        }
        types
    }

    pub fn root(&self, mut id: TypeId) -> TypeId {
        while let Type::Same(other) = self.nodes[id.0 as usize] {
            id = other;
        }
        id
    }

    pub fn get(&self, id: TypeId) -> &Type {
        &self.nodes[self.root(id).0 as usize]
    }

    pub fn class(&self, id: TypeId) -> Option<&Class> {
        if let Type::Scalar(class) = self.get(id) { Some(class) } else { None }
    }

    pub fn classes(&self) -> impl Iterator<Item = (TypeId, &Class)> {
        (0..)
            .zip(&self.nodes)
            .filter_map(|(id, node)| if let Type::Scalar(class) = node { Some((TypeId(id), class)) } else { None })
    }

    pub fn same(&self, a: TypeId, b: TypeId) -> bool {
        self.same_within(a, b, 6)
    }

    fn same_within(&self, a: TypeId, b: TypeId, depth: u32) -> bool {
        let same = |a: &TypeId, b: &TypeId| depth > 0 && self.same_within(*a, *b, depth - 1);
        self.root(a) == self.root(b)
            || match (self.get(a), self.get(b)) {
                (Type::Set(a), Type::Set(b)) => same(a, b),
                (Type::Function(a, x), Type::Function(b, y)) => same(a, b) && same(x, y),
                (Type::Fields(a), Type::Fields(b)) => {
                    a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
                }
                _ => false,
            }
    }

    fn add(&mut self, node: Type) -> TypeId {
        self.nodes.push(node);
        TypeId(self.nodes.len() as u32 - 1)
    }

    fn unify(&mut self, a: TypeId, b: TypeId) -> TypeId {
        let (a, b) = (self.root(a), self.root(b));
        let rank = |node: &Type| match node {
            Type::Unknown | Type::Same(_) => 0,
            Type::Scalar(_) => 1,
            Type::Fields(_) => 2,
            Type::Function(..) | Type::Set(_) => 3,
        };
        // The richer type survives: a record that may also be `Nil` is a record.
        let (kept, merged) = if (rank(self.get(a)), b.0) >= (rank(self.get(b)), a.0) { (a, b) } else { (b, a) };
        if a == b {
            return a;
        }
        let old = std::mem::replace(&mut self.nodes[merged.0 as usize], Type::Same(kept));
        let pairs = match (&mut self.nodes[kept.0 as usize], old) {
            (Type::Scalar(class), Type::Scalar(other)) => {
                for (all, more) in [(&mut class.domains, other.domains), (&mut class.constants, other.constants)] {
                    *all = all.drain(..).chain(more).unique().collect();
                }
                class.ordered |= other.ordered;
                class.boolean |= other.boolean;
                Vec::new()
            }
            (Type::Set(a), Type::Set(b)) => vec![(*a, b)],
            (Type::Function(a, x), Type::Function(b, y)) => vec![(*a, b), (*x, y)],
            (Type::Function(_, range), Type::Fields(fields)) => {
                fields.into_values().map(|field| (*range, field)).collect()
            }
            (Type::Fields(all), Type::Fields(more)) => {
                more.into_iter().map(|(key, field)| (*all.entry(key).or_insert(field), field)).collect()
            }
            _ => Vec::new(),
        };
        pairs.into_iter().for_each(|(a, b)| _ = deeper(|| self.unify(a, b)));
        kept
    }

    fn unify_all(&mut self, all: &[TypeId]) -> TypeId {
        let start = self.add(Type::Unknown);
        all.iter().fold(start, |a, &b| self.unify(a, b))
    }

    fn set_of(&mut self, element: TypeId) -> TypeId {
        self.add(Type::Set(element))
    }

    fn element(&mut self, set: TypeId) -> TypeId {
        let element = self.add(Type::Unknown);
        let shape = self.set_of(element);
        self.unify(set, shape);
        element
    }

    fn key_and_range(&mut self, function: TypeId) -> (TypeId, TypeId) {
        let (key, range) = (self.add(Type::Unknown), self.add(Type::Unknown));
        let shape = self.add(Type::Function(key, range));
        self.unify(function, shape);
        (key, range)
    }

    fn number(&mut self, all: &[TypeId]) -> TypeId {
        let number = self.add(Type::Scalar(Class { ordered: true, ..Class::default() }));
        all.iter().fold(number, |a, &b| self.unify(a, b))
    }

    fn boolean(&mut self) -> TypeId {
        self.add(Type::Scalar(Class { boolean: true, ..Class::default() }))
    }

    /// The one type of all uses of a name.
    fn named(&mut self, name: String, id: TypeId) -> TypeId {
        let known = *self.of_domain.entry(name).or_insert(id);
        self.unify(known, id)
    }

    fn of_value(&mut self, value: Value) -> TypeId {
        match value.view() {
            View::Set(items) => {
                let items = items.iter().take(MAX_DOMAIN as usize).map(|&item| self.of_value(item)).collect_vec();
                let element = self.unify_all(&items);
                self.set_of(element)
            }
            View::Model(name) => {
                let scalar = self.add(Type::Scalar(Class::default()));
                self.named(format!("value {name}"), scalar)
            }
            View::Bool(_) => self.boolean(),
            View::Int(_) | View::Str(_) => self.add(Type::Scalar(Class::default())),
            _ => self.add(Type::Unknown),
        }
    }

    fn local(&mut self, local: LocalId, id: TypeId) {
        self.of_local.insert(local, id);
    }

    fn apply(&mut self, ir: &Ir, function: TypeId, key: ExprId, key_type: TypeId) -> TypeId {
        if let Expr::Const(field) = ir.expr(key)
            && !matches!(self.get(function), Type::Function(..))
        {
            let result = self.add(Type::Unknown);
            let shape = self.add(Type::Fields([(*field, result)].into()));
            self.unify(function, shape);
            return result;
        }
        let (domain, range) = self.key_and_range(function);
        self.unify(domain, key_type);
        range
    }

    fn of(&mut self, ir: &Ir, evaluator: &mut Evaluator, id: ExprId) -> TypeId {
        self.steps += 1;
        if let Some(&known) = self.of_expr.get(&id).filter(|_| ir.level(id) > Level::Constant || self.steps > MAX_STEPS)
        {
            return known;
        }
        let uses = evaluator.uses(id);
        let is_closed = ir.level(id) == Level::Constant && uses.locals.is_empty() && !uses.impure;
        let value = is_closed.then(|| evaluator.constant(id, &Env::new()).ok()).flatten();
        let result = match value.map(|value| (value, value.view())) {
            Some((value, View::Int(_) | View::Str(_) | View::Model(_))) => {
                self.add(Type::Scalar(Class { constants: vec![(id, value)], ..Class::default() }))
            }
            _ => deeper(|| self.of_parts(ir, evaluator, id, value)),
        };
        self.of_expr.insert(id, result);
        result
    }

    /// A set of scalars that variables could range over, as opposed to a list of options such as `{"on", "off"}`.
    fn note_domain(&mut self, ir: &Ir, id: ExprId, name: String, set: TypeId, value: Option<Value>) {
        let small = value.filter(|value| value.size_hint().is_some_and(|size| (1..=MAX_DOMAIN).contains(&size)));
        let Some(value) = small.and_then(|value| value.settled().ok()) else { return };
        let items = value.listed().unwrap_or_default();
        let is_given = matches!(ir.expr(ir.unwrapped(id)), Expr::Const(_));
        let is_listed = matches!(ir.expr(ir.unwrapped(id)), Expr::Op(Op::Set, _));
        let fits = |item: &Value| match item.view() {
            View::Int(_) => true,
            View::Model(_) => !is_listed,
            View::Str(_) => is_given,
            _ => false,
        };
        if !items.is_empty() && items.iter().all(fits) && !matches!(name.as_str(), "Nat" | "Int") {
            let class = self.add(Type::Scalar(Class { domains: vec![(id, value)], ..Class::default() }));
            let (class, element) = (self.named(name, class), self.element(set));
            self.unify(class, element);
        }
    }

    fn of_parts(&mut self, ir: &Ir, evaluator: &mut Evaluator, id: ExprId, value: Option<Value>) -> TypeId {
        let mut of = |types: &mut Types, id: ExprId| types.of(ir, evaluator, id);
        match ir.expr(id) {
            Expr::Const(value) => self.of_value(*value),
            Expr::NextVar(variable) if *variable >= self.variables.len() => self.add(Type::Unknown),
            Expr::Var(variable) | Expr::NextVar(variable) => self.variables[*variable],
            Expr::Local(local) => match (self.of_local.get(local), ir.local(*local).definition) {
                (Some(&known), _) => known,
                (None, definition) => {
                    let result =
                        definition.map(|definition| of(self, definition)).unwrap_or_else(|| self.add(Type::Unknown));
                    self.local(*local, result);
                    result
                }
            },
            Expr::Let(_, body) => of(self, *body),
            Expr::Named { name, args, body } => {
                args.iter().for_each(|&arg| _ = of(self, arg));
                let result = of(self, *body);
                if args.is_empty() {
                    self.note_domain(ir, id, name.to_string(), result, value);
                }
                result
            }
            Expr::Op(Op::Interval, ends) if value.is_some() => {
                let element = self.add(Type::Unknown);
                let set = self.set_of(element);
                let name = super::source::closed_text(ir, id).unwrap_or_else(|| format!("{ends:?}"));
                self.note_domain(ir, id, name, set, value);
                set
            }
            Expr::Op(op, operands) => {
                let types = operands.iter().map(|&operand| of(self, operand)).collect_vec();
                if *op == Op::Apply {
                    self.apply(ir, types[0], operands[1], types[1])
                } else {
                    self.of_operator(*op, &types)
                }
            }
            Expr::If(condition, then, otherwise) => {
                let [_, then, otherwise] = [*condition, *then, *otherwise].map(|part| of(self, part));
                self.unify(then, otherwise)
            }
            Expr::Bind { binder, local, domain, body } => {
                let set = of(self, *domain);
                let element = self.element(set);
                self.local(*local, element);
                let body = of(self, *body);
                match binder {
                    Binder::Forall | Binder::Exists => self.boolean(),
                    Binder::Choose => element,
                    Binder::Filter => set,
                    Binder::Map => self.set_of(body),
                    Binder::Function => self.add(Type::Function(element, body)),
                }
            }
            Expr::Except { function, path, old, value } => {
                let whole = of(self, *function);
                let part = path.iter().fold(whole, |part, &key| {
                    let key_type = of(self, key);
                    self.apply(ir, part, key, key_type)
                });
                self.local(*old, part);
                let value = of(self, *value);
                self.unify(part, value);
                whole
            }
            other => {
                other.children().into_iter().for_each(|child| _ = of(self, child));
                if matches!(other, Expr::And(_) | Expr::Or(_) | Expr::Implies(..)) {
                    self.boolean()
                } else {
                    self.add(Type::Unknown)
                }
            }
        }
    }

    fn of_operator(&mut self, op: Op, types: &[TypeId]) -> TypeId {
        let keys = |fields: Value| fields.elements().unwrap_or_default().iter().copied();
        match op {
            Op::Not | Op::Equivalent => self.boolean(),
            Op::Equal | Op::SubsetEq => {
                self.unify_all(types);
                self.boolean()
            }
            Op::In => {
                let element = self.element(types[1]);
                self.unify(types[0], element);
                self.boolean()
            }
            Op::Less | Op::LessEq => {
                self.number(types);
                self.boolean()
            }
            Op::Set => {
                let element = self.unify_all(types);
                self.set_of(element)
            }
            Op::Union | Op::Intersection | Op::Difference | Op::Merge | Op::Concat => self.unify_all(types),
            Op::Subsets => self.set_of(types[0]),
            Op::Flatten => self.element(types[0]),
            Op::Cardinality | Op::Multiply | Op::Divide | Op::Power => self.number(&[]),
            Op::Add | Op::Subtract => {
                // An offset is not one of the things counted.
                let is_offset = |id: &TypeId| {
                    self.class(*id)
                        .is_some_and(|class| class.domains.is_empty() && !class.ordered && class.constants.len() == 1)
                };
                self.number(if is_offset(&types[1]) { &types[..1] } else { types })
            }
            Op::Modulo => self.number(&types[..1]),
            Op::Interval => {
                let element = self.number(types);
                self.set_of(element)
            }
            Op::Functions | Op::Sequences => {
                let key = if op == Op::Functions { self.element(types[0]) } else { self.number(&[]) };
                let range = self.element(types[types.len() - 1]);
                let function = self.add(Type::Function(key, range));
                self.set_of(function)
            }
            Op::Product(fields) => {
                let fields = keys(fields).zip(types).map(|(key, &set)| (key, self.element(set))).collect();
                let record = self.add(Type::Fields(fields));
                self.set_of(record)
            }
            Op::Tuple => self.add(Type::Fields((1..).map(Value::int).zip(types.iter().copied()).collect())),
            Op::Record(fields) => self.add(Type::Fields(keys(fields).zip(types.iter().copied()).collect())),
            Op::Singleton => self.add(Type::Function(types[0], types[1])),
            Op::Domain => {
                let key = self.key_and_range(types[0]).0;
                self.set_of(key)
            }
            Op::Len | Op::Head | Op::Tail | Op::Append | Op::SubSeq => {
                let (key, range) = self.key_and_range(types[0]);
                self.number(&[key]);
                types[1..].iter().for_each(|&other| _ = self.unify(if op == Op::Append { range } else { key }, other));
                match op {
                    Op::Len => key,
                    Op::Head => range,
                    _ => types[0],
                }
            }
            Op::Apply | Op::Native(_) => self.add(Type::Unknown),
        }
    }
}
