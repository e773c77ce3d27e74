//! The IR as TLA+ text again, with holes for its free variables and for chosen subexpressions.
//!
//! The text is only a proposal: it is parsed again in the root module, and dropped if that fails.

use itertools::Itertools;

use crate::infer::vocabulary::{Variable, as_hole, hole};
use crate::library::Op;
use crate::model::ir::{Binder, Expr, ExprId, Ir, LocalId};
use crate::value::{Value, View};

/// A longer formula would not make a lemma that anyone reads.
const MAX_NODES: usize = 80;
const MAX_HOLES: usize = 5;

/// How loosely a text binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Primary,
    Operation,
    Relation,
    Junction,
    Open,
}

pub struct Writer<'a> {
    ir: &'a Ir,
    /// Does the root module define this name?
    is_defined: &'a dyn Fn(&str) -> bool,
    /// Should this operand of this expression become a hole?
    abstracts: &'a dyn Fn(ExprId, ExprId) -> bool,
    bound: Vec<(LocalId, String)>,
    /// What each hole stands for, and its text.
    pub holes: Vec<(ExprId, String)>,
    nodes: usize,
}

/// The text of an expression without free variables, where every definition can be named.
pub fn closed_text(ir: &Ir, id: ExprId) -> Option<String> {
    let mut writer = Writer::new(ir, &|_| true, &|_, _| false);
    writer.formula(id).filter(|_| writer.holes.is_empty())
}

/// A string may hold any character, but predicates that are to be read back may not.
pub fn looks_like_a_hole(value: Value) -> bool {
    value.to_string().chars().any(|character| as_hole(character).is_some())
}

fn constant(value: Value) -> Option<(String, Level)> {
    match value.view() {
        View::Int(..0) => Some((value.to_string(), Level::Operation)),
        _ if value.has_model_values() || looks_like_a_hole(value) => None,
        _ => Some((value.to_string(), Level::Primary)),
    }
}

/// `.name` or `[1]`
pub fn selector(key: Value) -> String {
    let is_name = |text: &&str| {
        text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    key.as_str().ok().filter(is_name).map_or_else(|| format!("[{key}]"), |name| format!(".{name}"))
}

impl<'a> Writer<'a> {
    pub fn new(
        ir: &'a Ir,
        is_defined: &'a dyn Fn(&str) -> bool,
        abstracts: &'a dyn Fn(ExprId, ExprId) -> bool,
    ) -> Writer<'a> {
        Writer { ir, is_defined, abstracts, bound: Vec::new(), holes: Vec::new(), nodes: 0 }
    }

    pub fn formula(&mut self, id: ExprId) -> Option<String> {
        Some(self.write(id)?.0)
    }

    /// With parentheses, unless it can be an operand of a relation.
    pub fn term(&mut self, id: ExprId) -> Option<String> {
        let (text, level) = self.write(id)?;
        Some(if level > Level::Operation { format!("({text})") } else { text })
    }

    fn hole(&mut self, id: ExprId, key: String) -> Option<String> {
        let index = self.holes.iter().position(|(_, known)| *known == key).unwrap_or_else(|| {
            self.holes.push((id, key));
            self.holes.len() - 1
        });
        (index < MAX_HOLES).then(|| hole(index as Variable).into())
    }

    /// An operand of `parent`, in parentheses if it binds as loosely as `limit`.
    fn operand(&mut self, parent: ExprId, id: ExprId, limit: Level) -> Option<String> {
        if (self.abstracts)(parent, id) {
            let mut alone = Writer::new(self.ir, self.is_defined, &|_, _| false);
            let text = alone.formula(id)?;
            let is_bound = |(free, _): &(ExprId, String)| {
                self.bound.iter().any(|(local, _)| matches!(self.ir.expr(*free), Expr::Local(other) if other == local))
            };
            if !alone.holes.iter().any(is_bound) {
                let locals = alone.holes.iter().map(|(_, key)| key).join("");
                return self
                    .hole(id, if text.chars().count() == 1 && !locals.is_empty() { locals } else { text + &locals });
            }
        }
        let (text, level) = self.write(id)?;
        Some(if level >= limit && limit != Level::Open { format!("({text})") } else { text })
    }

    fn list(&mut self, parent: ExprId, items: &[ExprId], limit: Level, separator: &str) -> Option<String> {
        Some(items.iter().map(|&item| self.operand(parent, item, limit)).collect::<Option<Vec<_>>>()?.join(separator))
    }

    fn write(&mut self, id: ExprId) -> Option<(String, Level)> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return None;
        }
        let ir = self.ir;
        Some(match ir.expr(id) {
            Expr::Const(value) => constant(*value)?,
            Expr::Var(variable) => (ir.variables[*variable].to_string(), Level::Primary),
            Expr::Local(local) => {
                match (ir.local(*local).definition, self.bound.iter().find(|(bound, _)| bound == local)) {
                    (Some(definition), _) => self.write(definition)?,
                    (None, Some((_, name))) => (name.clone(), Level::Primary),
                    (None, None) => (self.hole(id, format!("{local:?}"))?, Level::Primary),
                }
            }
            Expr::Let(_, body) => self.write(*body)?,
            Expr::Named { name, body, .. } if !(self.is_defined)(name) => self.write(*body)?,
            Expr::Named { name, args, .. } => self.call(id, name, args)?,
            Expr::And(items) | Expr::Or(items) if items.len() == 1 => self.write(items[0])?,
            Expr::And(items) if !items.is_empty() => (self.list(id, items, Level::Junction, " /\\ ")?, Level::Junction),
            Expr::Or(items) if !items.is_empty() => (self.list(id, items, Level::Junction, " \\/ ")?, Level::Junction),
            Expr::Implies(a, b) => (self.list(id, &[*a, *b], Level::Junction, " => ")?, Level::Open),
            Expr::If(a, b, c) => {
                let [a, b, c] = [*a, *b, *c].map(|part| self.operand(id, part, Level::Open));
                (format!("IF {} THEN {} ELSE {}", a?, b?, c?), Level::Open)
            }
            Expr::Bind { binder, local, domain, body } => {
                let domain = self.operand(id, *domain, Level::Relation)?;
                let stem =
                    Some(&*ir.local(*local).name).filter(|name| name.starts_with(char::is_alphabetic)).unwrap_or("e");
                let mut names =
                    [stem.to_owned()].into_iter().chain((1..MAX_NODES).map(|number| format!("{stem}_{number}")));
                let name =
                    names.find(|name| !(self.is_defined)(name) && self.bound.iter().all(|(_, other)| other != name))?;
                self.bound.push((*local, name.clone()));
                let body = self.operand(id, *body, Level::Open)?;
                self.bound.pop();
                match binder {
                    Binder::Forall => (format!("\\A {name} \\in {domain} : {body}"), Level::Open),
                    Binder::Exists => (format!("\\E {name} \\in {domain} : {body}"), Level::Open),
                    Binder::Choose => (format!("CHOOSE {name} \\in {domain} : {body}"), Level::Open),
                    Binder::Filter => (format!("{{{name} \\in {domain} : {body}}}"), Level::Primary),
                    Binder::Map => (format!("{{{body} : {name} \\in {domain}}}"), Level::Primary),
                    Binder::Function => (format!("[{name} \\in {domain} |-> {body}]"), Level::Primary),
                }
            }
            Expr::Op(op, operands) => self.operator(id, *op, operands)?,
            _ => return None,
        })
    }

    fn call(&mut self, id: ExprId, name: &str, args: &[ExprId]) -> Option<(String, Level)> {
        Some(match args.len() {
            0 => (name.to_owned(), Level::Primary),
            2 if !name.starts_with(char::is_alphabetic) => {
                (self.list(id, args, Level::Operation, &format!(" {name} "))?, Level::Relation)
            }
            _ => (format!("{name}({})", self.list(id, args, Level::Open, ", ")?), Level::Primary),
        })
    }

    fn operator(&mut self, id: ExprId, op: Op, operands: &[ExprId]) -> Option<(String, Level)> {
        let ir = self.ir;
        let mut infix =
            |symbol: &str, level: Level| Some((self.list(id, operands, level, &format!(" {symbol} "))?, level));
        let fixed = |index: usize| if let Expr::Const(value) = ir.expr(operands[index]) { Some(*value) } else { None };
        match op {
            Op::Equivalent => infix("<=>", Level::Junction),
            Op::Equal => infix("=", Level::Relation),
            Op::In => infix("\\in", Level::Relation),
            Op::SubsetEq => infix("\\subseteq", Level::Relation),
            Op::Less => infix("<", Level::Relation),
            Op::LessEq => infix("<=", Level::Relation),
            Op::Union => infix("\\cup", Level::Operation),
            Op::Intersection => infix("\\cap", Level::Operation),
            Op::Difference => infix("\\", Level::Operation),
            Op::Add => infix("+", Level::Operation),
            Op::Subtract if fixed(0) == Some(Value::int(0)) => {
                Some((format!("-{}", self.operand(id, operands[1], Level::Operation)?), Level::Operation))
            }
            Op::Subtract => infix("-", Level::Operation),
            Op::Multiply => infix("*", Level::Operation),
            Op::Divide => infix("\\div", Level::Operation),
            Op::Modulo => infix("%", Level::Operation),
            Op::Concat => infix("\\o", Level::Operation),
            Op::Product(fields) if fields.contains(Value::int(1)).unwrap_or(false) => infix("\\X", Level::Operation),
            Op::Interval => Some((self.list(id, operands, Level::Operation, "..")?, Level::Operation)),
            Op::Not if let Expr::Op(inner @ (Op::Equal | Op::In), sides) = ir.expr(operands[0]) => {
                let symbol = if *inner == Op::Equal { " # " } else { " \\notin " };
                Some((self.list(operands[0], sides, Level::Relation, symbol)?, Level::Relation))
            }
            Op::Not => Some((format!("~{}", self.operand(id, operands[0], Level::Operation)?), Level::Relation)),
            Op::Subsets | Op::Flatten | Op::Domain => {
                let word = if op == Op::Subsets {
                    "SUBSET"
                } else if op == Op::Flatten {
                    "UNION"
                } else {
                    "DOMAIN"
                };
                Some((format!("{word} {}", self.operand(id, operands[0], Level::Operation)?), Level::Operation))
            }
            Op::Set => Some((format!("{{{}}}", self.list(id, operands, Level::Open, ", ")?), Level::Primary)),
            Op::Tuple => Some((format!("<<{}>>", self.list(id, operands, Level::Open, ", ")?), Level::Primary)),
            Op::Record(fields) => {
                let field = |(key, &value): (&Value, &ExprId)| {
                    Some(format!("{} |-> {}", key.as_str().ok()?, self.operand(id, value, Level::Open)?))
                };
                let fields: Option<Vec<_>> = fields.elements().ok()?.iter().zip(operands).map(field).collect();
                Some((format!("[{}]", fields?.join(", ")), Level::Primary))
            }
            Op::Apply => {
                let function = self.operand(id, operands[0], Level::Operation)?;
                let key = match fixed(1).filter(|key| !key.has_model_values()) {
                    Some(key) => selector(key),
                    None => format!("[{}]", self.operand(id, operands[1], Level::Open)?),
                };
                Some((function + &key, Level::Primary))
            }
            Op::Cardinality | Op::Len | Op::Append | Op::Head | Op::Tail | Op::SubSeq => {
                self.call(id, &format!("{op:?}"), operands)
            }
            Op::Native(native) => self.call(id, native.name, operands),
            Op::Product(_) | Op::Functions | Op::Sequences | Op::Singleton | Op::Merge | Op::Power => None,
        }
    }
}
