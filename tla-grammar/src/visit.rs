//! Walking the syntax tree without naming each form.

use crate::Span;
use crate::ast::*;

impl Expr {
    /// The expressions directly inside this one, in the order in which they were written. They include the domains
    /// of bound variables and the bodies of a LET's definitions.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Number(_) | ExprKind::Decimal(_) | ExprKind::String(_) | ExprKind::At => Vec::new(),
            ExprKind::Apply(_, items)
            | ExprKind::Conjunction(items)
            | ExprKind::Disjunction(items)
            | ExprKind::Set(items)
            | ExprKind::Tuple(items)
            | ExprKind::Product(items) => items.iter().collect(),
            ExprKind::Path(selectors) => selectors.iter().flat_map(Selector::arguments).collect(),
            ExprKind::Quantified(_, bounds, body) | ExprKind::Function(bounds, body) => {
                domains(bounds).chain([&**body]).collect()
            }
            ExprKind::Choose(bound, body) | ExprKind::SetFilter(bound, body) => {
                bound.domain.iter().chain([&**body]).collect()
            }
            ExprKind::SetMap(body, bounds) => [&**body].into_iter().chain(domains(bounds)).collect(),
            ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            ExprKind::Case(arms, other) => {
                arms.iter().flat_map(|(guard, value)| [guard, value]).chain(other.as_deref()).collect()
            }
            ExprKind::Let(units, body) => units.iter().flat_map(Unit::expressions).chain([&**body]).collect(),
            ExprKind::Lambda(_, body) | ExprKind::Field(body, _) | ExprKind::Label(_, _, body) => vec![body],
            ExprKind::FunctionSet(domain, range) => vec![domain, range],
            ExprKind::Index(function, arguments) => [&**function].into_iter().chain(arguments).collect(),
            ExprKind::Record(fields) | ExprKind::RecordSet(fields) => fields.iter().map(|(_, value)| value).collect(),
            ExprKind::Except(function, updates) => {
                let of_updates = updates
                    .iter()
                    .flat_map(|update| update.path.iter().flat_map(Accessor::arguments).chain([&update.value]));
                [&**function].into_iter().chain(of_updates).collect()
            }
            ExprKind::Subscripted { form: Subscripted::Square | Subscripted::Angle, action, subscript } => {
                vec![action, subscript]
            }
            ExprKind::Subscripted { action, subscript, .. } => vec![subscript, action],
            ExprKind::AssumeProve(hypotheses, goal) => {
                let assumed = hypotheses.iter().filter_map(|hypothesis| match hypothesis {
                    Hypothesis::Fact(fact) => Some(fact),
                    Hypothesis::New { domain, .. } => domain.as_ref(),
                });
                assumed.chain([&**goal]).collect()
            }
        }
    }

    /// This expression and all those inside it, each before its children. Uses no recursion.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Apply(name, arguments) if arguments.is_empty() => Some(name),
            _ => None,
        }
    }
}

impl Unit {
    /// Of a list of declarations, this covers only the names.
    pub fn span(&self) -> Span {
        match self {
            Unit::Variables(names) => names[0].span.to(names[names.len() - 1].span),
            Unit::Constants(all) | Unit::Recursive(all) => all[0].name.span.to(all[all.len() - 1].name.span),
            Unit::Definition(Definition { span, .. })
            | Unit::Instance(Instance { span, .. })
            | Unit::Assumption(Assumption { span, .. })
            | Unit::Theorem(Theorem { span, .. })
            | Unit::UseOrHide(UseOrHide { citations: Citations { span, .. }, .. })
            | Unit::Module(Module { span, .. }) => *span,
        }
    }

    /// The outermost expressions of this unit, leaving out those of proofs and nested modules.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Unit::Definition(Definition { body: DefinitionBody::Operator(body), .. })
            | Unit::Assumption(Assumption { body, .. })
            | Unit::Theorem(Theorem { statement: body, .. }) => vec![body],
            Unit::Definition(Definition { body: DefinitionBody::Function(bounds, body), .. }) => {
                domains(bounds).chain([body]).collect()
            }
            Unit::Definition(Definition { body: DefinitionBody::Instance(instance), .. })
            | Unit::Instance(instance) => instance.substitutions.iter().map(|(_, value)| value).collect(),
            Unit::Variables(_) | Unit::Constants(_) | Unit::Recursive(_) | Unit::UseOrHide(_) | Unit::Module(_) => {
                Vec::new()
            }
        }
    }
}

impl Selector {
    pub fn arguments(&self) -> &[Expr] {
        match &self.kind {
            SelectorKind::Name(_, arguments) | SelectorKind::Arguments(arguments) => arguments,
            _ => &[],
        }
    }
}

impl Accessor {
    pub fn arguments(&self) -> &[Expr] {
        match self {
            Accessor::Index(arguments) => arguments,
            Accessor::Field(_) => &[],
        }
    }
}

fn domains(bounds: &[Bound]) -> impl Iterator<Item = &Expr> {
    bounds.iter().filter_map(|bound| bound.domain.as_ref())
}
