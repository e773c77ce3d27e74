//! Expressions that delimit themselves: literals, references and everything in brackets. Also bound variables.

use super::builder::{Builder, Part, Parts, next, peek_rule, take};
use super::{Result, Rule};
use crate::ast::{Accessor, Bound, Expr, ExprKind, Name, Selector, SelectorKind, Subscripted, Update};
use crate::operators::canonical;
use crate::{Span, SyntaxError};

impl<'t> Builder<'t> {
    pub fn atom(&mut self, part: Part<'t>) -> Result<Expr> {
        let start = self.span(&part);
        let kind = match part.as_rule() {
            Rule::reference | Rule::symbolic => self.reference(part.into_inner())?,
            Rule::operator | Rule::field => ExprKind::Apply(self.name(&part)?, Vec::new()),
            Rule::group => return only(self.bracketed(part)?),
            Rule::braces => self.braces(&mut part.into_inner())?,
            Rule::angles => self.angles(&mut part.into_inner())?,
            Rule::square => self.square(&mut part.into_inner())?,
            Rule::fairness => self.fairness(&mut part.into_inner())?,
            rule => {
                self.token(&part)?;
                match rule {
                    Rule::number => ExprKind::Number(number(part.as_str())),
                    Rule::decimal => ExprKind::Decimal(part.as_str().into()),
                    Rule::string => ExprKind::String(unescape(part.as_str())),
                    _ => ExprKind::At,
                }
            }
        };
        Ok(self.node(start, kind))
    }

    /// An expression, or an operator symbol that is passed as a value.
    pub fn argument(&mut self, part: Part<'t>) -> Result<Expr> {
        if part.as_rule() == Rule::expr { self.expr(part) } else { self.atom(part) }
    }

    /// The expressions between a pair of brackets.
    pub fn bracketed(&mut self, part: Part<'t>) -> Result<Vec<Expr>> {
        let mut parts = part.into_inner();
        let closer = parts.next_back().expect("a bracket is closed");
        let items = parts.map(|item| self.argument(item)).collect::<Result<_>>()?;
        self.token(&closer)?;
        Ok(items)
    }

    pub fn arguments(&mut self, parts: &mut Parts<'t>) -> Result<Vec<Expr>> {
        take(parts, Rule::arguments).map_or(Ok(Vec::new()), |arguments| self.bracketed(arguments))
    }

    fn reference(&mut self, mut parts: Parts<'t>) -> Result<ExprKind> {
        let name = self.next_name(&mut parts)?;
        let arguments = self.arguments(&mut parts)?;
        if parts.peek().is_none() {
            return Ok(ExprKind::Apply(name, arguments));
        }
        let mut path = vec![Selector { span: self.since(name.span), kind: SelectorKind::Name(name, arguments) }];
        while let Some(part) = parts.next() {
            let start = self.span(&part);
            let kind = match part.as_rule() {
                Rule::name | Rule::operator => SelectorKind::Name(self.name(&part)?, self.arguments(&mut parts)?),
                Rule::bindings => SelectorKind::Arguments(self.arguments(&mut part.into_inner())?),
                _ => {
                    self.token(&part)?;
                    match part.as_str() {
                        "<<" | "⟨" => SelectorKind::Left,
                        ">>" | "⟩" => SelectorKind::Right,
                        ":" => SelectorKind::Colon,
                        "@" => SelectorKind::At,
                        digits => SelectorKind::Operand(number(digits).map_or(usize::MAX, |n| n as usize)),
                    }
                }
            };
            path.push(Selector { kind, span: self.since(start) });
        }
        Ok(ExprKind::Path(path))
    }

    fn braces(&mut self, parts: &mut Parts<'t>) -> Result<ExprKind> {
        let mut ahead = parts.clone().skip(1);
        let kind = if ahead.next().is_some_and(|part| part.as_rule() == Rule::colon) {
            let (first, _, rest) = (next(parts), next(parts), next(parts));
            let mut after_colon = rest.clone().into_inner();
            if after_colon.len() == 1 && binder(first.clone()).is_some_and(|binder| binder.domain.is_some()) {
                let bound = self.single_bound([first].into_iter(), "a set filter")?;
                ExprKind::SetFilter(bound, Box::new(self.next_expr(&mut after_colon)?))
            } else {
                ExprKind::SetMap(Box::new(self.expr(first)?), self.bounds_with_domains(rest)?)
            }
        } else {
            ExprKind::Set(self.exprs(parts)?)
        };
        self.next_token(parts)?;
        Ok(kind)
    }

    fn angles(&mut self, parts: &mut Parts<'t>) -> Result<ExprKind> {
        let items = self.exprs(parts)?;
        let closer = self.next_token(parts)?;
        match parts.next() {
            None => Ok(ExprKind::Tuple(items)),
            Some(_) if items.is_empty() => Err(SyntaxError::new(closer, "expected an action before this subscript")),
            Some(subscript) => Ok(subscripted(Subscripted::Angle, only(items)?, self.subscript(subscript)?)),
        }
    }

    fn subscript(&mut self, part: Part<'t>) -> Result<Expr> {
        self.nested(|this| this.atom(part))
    }

    fn square(&mut self, parts: &mut Parts<'t>) -> Result<ExprKind> {
        let kind = if let Some(first) = take(parts, Rule::bounds) {
            let separator = next(parts);
            if separator.as_rule() == Rule::maps_to {
                let bounds = self.bounds_with_domains(first)?;
                self.token(&separator)?;
                ExprKind::Function(bounds, Box::new(self.next_expr(parts)?))
            } else {
                let first = only(self.exprs(&mut first.into_inner())?)?;
                self.token(&separator)?;
                match separator.as_rule() {
                    Rule::arrow => ExprKind::FunctionSet(Box::new(first), Box::new(self.next_expr(parts)?)),
                    Rule::kw_except => ExprKind::Except(Box::new(first), self.each(parts, Rule::update, Self::update)?),
                    _ => return Ok(subscripted(Subscripted::Square, first, self.subscript(next(parts))?)),
                }
            }
        } else {
            let (mut fields, mut is_set) = (Vec::new(), false);
            while let Some(field) = take(parts, Rule::field) {
                is_set = next(parts).as_rule() == Rule::colon;
                fields.push((self.name(&field)?, self.next_expr(parts)?));
            }
            if is_set { ExprKind::RecordSet(fields) } else { ExprKind::Record(fields) }
        };
        self.next_token(parts)?;
        Ok(kind)
    }

    fn update(&mut self, part: Part<'t>) -> Result<Update> {
        let parts = &mut part.into_inner();
        let mut path = Vec::new();
        while !self.eat(parts, Rule::equals)? {
            let accessor = next(parts);
            path.push(match accessor.as_rule() {
                Rule::field => Accessor::Field(self.name(&accessor)?),
                _ => Accessor::Index(self.bracketed(accessor)?),
            });
        }
        Ok(Update { path, value: self.next_expr(parts)? })
    }

    fn fairness(&mut self, parts: &mut Parts<'t>) -> Result<ExprKind> {
        let weak = next(parts).as_str() == "WF_";
        let form = if weak { Subscripted::WeakFairness } else { Subscripted::StrongFairness };
        let mut subscript = self.subscript(next(parts))?;
        let mut action = self.arguments(parts)?;
        if action.is_empty() {
            action = detach_arguments(&mut subscript);
        }
        if action.is_empty() {
            return Err(SyntaxError::new(subscript.span, "expected an action in parentheses after this subscript")
                .with_help("fairness is written `WF_vars(Next)`"));
        }
        Ok(subscripted(form, only(action)?, subscript))
    }

    fn bounds(&mut self, exprs: impl Iterator<Item = Part<'t>>) -> Result<Vec<Bound>> {
        let mut bounds: Vec<Bound> = Vec::new();
        for part in exprs {
            let start = self.span(&part);
            let Some(Binder { names, tuple, domain }) = binder(part.clone()) else {
                return Err(SyntaxError::new(self.expr(part)?.span, "expected a variable to bind, as in `x \\in S`"));
            };
            let names: Vec<Name> = names.iter().map(|name| self.name(name)).collect::<Result<_>>()?;
            let domain = domain.map(|items| self.whole_sequence(items)).transpose()?;
            match bounds.last_mut() {
                Some(last) if !tuple && !last.tuple && last.domain.is_none() => {
                    last.names.extend(names);
                    (last.domain, last.span) = (domain, self.since(last.span));
                }
                _ => bounds.push(Bound { names, tuple, domain, span: self.since(start) }),
            }
        }
        Ok(bounds)
    }

    pub fn bounds_with_domains(&mut self, part: Part<'t>) -> Result<Vec<Bound>> {
        require_domains(self.bounds(part.into_inner())?)
    }

    /// Bounds that all have a domain, or else plain names.
    pub fn quantifier_bounds(&mut self, part: Part<'t>) -> Result<Vec<Bound>> {
        let bounds = self.bounds(part.into_inner())?;
        if bounds.len() == 1 && !bounds[0].tuple { Ok(bounds) } else { require_domains(bounds) }
    }

    pub fn single_bound(&mut self, exprs: impl Iterator<Item = Part<'t>>, form: &str) -> Result<Box<Bound>> {
        let mut bounds = self.bounds(exprs)?;
        let bound = bounds.swap_remove(0);
        if !bounds.is_empty() || (bound.names.len() > 1 && !bound.tuple) {
            return Err(SyntaxError::new(self.since(bound.span), format!("{form} binds only one variable"))
                .with_help("bind a tuple, as in `<<x, y>> \\in S \\X T`"));
        }
        Ok(Box::new(bound))
    }
}

/// An expression of the form `x`, `<<x, y>>`, or either followed by `\in S`.
struct Binder<'t> {
    names: Vec<Part<'t>>,
    tuple: bool,
    domain: Option<Parts<'t>>,
}

fn binder(expr: Part) -> Option<Binder> {
    let mut items = expr.into_inner();
    let first = next(&mut items);
    let tuple = first.as_rule() == Rule::angles;
    let names = if tuple {
        let mut components = first.into_inner();
        components.next_back().filter(|closer| closer.as_rule() == Rule::close_angle)?;
        components.map(|component| plain_name(sole(component)?)).collect::<Option<Vec<_>>>()?
    } else {
        vec![plain_name(first)?]
    };
    let domain = match items.next() {
        None => None,
        Some(operator) if canonical(operator.as_str()) == "\\in" => Some(items),
        Some(_) => return None,
    };
    (!names.is_empty()).then_some(Binder { names, tuple, domain })
}

fn plain_name(item: Part) -> Option<Part> {
    (item.as_rule() == Rule::reference).then_some(item).and_then(sole).filter(|name| name.as_rule() == Rule::name)
}

fn sole(part: Part) -> Option<Part> {
    let mut parts = part.into_inner();
    parts.next().filter(|_| peek_rule(&parts).is_none())
}

fn require_domains(bounds: Vec<Bound>) -> Result<Vec<Bound>> {
    match bounds.iter().find(|bound| bound.domain.is_none()) {
        Some(bound) => Err(SyntaxError::new(bound.span, "expected `\\in` and a set after this")),
        None => Ok(bounds),
    }
}

fn only(mut items: Vec<Expr>) -> Result<Expr> {
    match items.get(1) {
        Some(second) => Err(SyntaxError::new(second.span, "only one expression can stand between these brackets")
            .with_help("a tuple is written `<<a, b>>`, and a set `{a, b}`")),
        None => Ok(items.swap_remove(0)),
    }
}

fn subscripted(form: Subscripted, action: Expr, subscript: Expr) -> ExprKind {
    ExprKind::Subscripted { form, action: Box::new(action), subscript: Box::new(subscript) }
}

/// Takes the `(A)` off `vars(A)` or `I!vars(A)`.
fn detach_arguments(reference: &mut Expr) -> Vec<Expr> {
    let (name, arguments): (Span, _) = match &mut reference.kind {
        ExprKind::Apply(name, arguments) => (name.span, arguments),
        ExprKind::Path(path) => match path.last_mut() {
            Some(Selector { kind: SelectorKind::Name(name, arguments), span }) => {
                *span = name.span;
                (name.span, arguments)
            }
            _ => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    reference.span.end = name.end;
    std::mem::take(arguments)
}

fn number(written: &str) -> Option<u64> {
    let value = match written.as_bytes() {
        [b'\\', b'b' | b'B', ..] => u64::from_str_radix(&written[2..], 2),
        [b'\\', b'o' | b'O', ..] => u64::from_str_radix(&written[2..], 8),
        [b'\\', ..] => u64::from_str_radix(&written[2..], 16),
        _ => written.parse(),
    };
    value.ok().filter(|&value| value <= 1 << 63)
}

/// A backslash that starts no known escape stands for itself.
fn unescape(quoted: &str) -> String {
    let mut chars = quoted[1..quoted.len() - 1].chars().peekable();
    std::iter::from_fn(|| {
        let first = chars.next()?;
        Some(match chars.next_if(|&second| first == '\\' && "ntrf\\\"".contains(second)) {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('f') => '\x0C',
            second => second.unwrap_or(first),
        })
    })
    .collect()
}
