//! Splits the invariant into conjuncts and the next-state relation into actions, as text that a proof can cite.
//!
//! A piece without a name gets a definition in the proof module. Where a piece cannot be quoted, the definition around
//! it stays whole, which makes a step larger and never wrong.

use itertools::Itertools;
use tla_grammar::Span;
use tla_grammar::ast::{Expr, ExprKind, Quantifier, Subscripted};

use super::Request;
use super::layout;
use super::reach::Reach;
use super::scope::{Renames, Scope, head, junction};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::value::deeper;

/// A variable of a quantifier, with the text of its domain.
#[derive(Clone, Debug)]
pub(super) struct Binder {
    pub name: String,
    pub domain: String,
}

impl Binder {
    pub fn hypothesis(&self) -> String {
        layout::hang(&format!("NEW {} \\in ", self.name), &self.domain)
    }
}

/// A formula that a step assumes or proves.
#[derive(Clone, Debug)]
pub(super) struct Part<'a> {
    /// What the names of its lemmas are made from.
    pub label: String,
    /// Such as `Mutex` or `Send(m, n)`.
    pub text: String,
    /// For an action, the `\E`s around it.
    pub binders: Vec<Binder>,
    /// A formula that says the same as `text` once it is quoted with `renames`.
    pub body: Option<&'a Expr>,
    pub renames: Renames,
    pub reach: Reach,
    /// The definition that the proof module makes for it, if any.
    pub generated: Option<String>,
    /// The definitions that it was split from, and its place there: to find it in a proof graph.
    pub owners: Vec<String>,
    pub span: Option<Span>,
}

pub(super) struct Outline<'a> {
    /// The conjunction of `conjuncts`.
    pub invariant: String,
    pub conjuncts: Vec<Part<'a>>,
    /// Which conjuncts make up the type invariant.
    pub types: Vec<usize>,
    pub safety: Vec<Part<'a>>,
    /// The definitions between the user's formulas and the conjuncts.
    pub conjunct_wrappers: Vec<String>,
    pub init: Part<'a>,
    pub next: String,
    pub actions: Vec<Part<'a>>,
    /// The definitions between `next` and the actions.
    pub action_wrappers: Vec<String>,
    /// The `v` of `[][Next]_v`, as a part and as a subscript.
    pub variables: Part<'a>,
    /// The behaviour, and the definitions that lead from it to `init` and `next`.
    pub behaviour: String,
    pub behaviour_wrappers: Vec<String>,
    pub constraints: Vec<Part<'a>>,
    pub action_constraints: Vec<Part<'a>>,
    /// What the proof module defines.
    pub definitions: Vec<String>,
}

/// `init /\ [][next]_variables`, found in the definition of a behaviour.
struct Shape<'a> {
    init: Vec<&'a Expr>,
    next: &'a Expr,
    variables: &'a Expr,
    wrappers: Vec<String>,
}

/// An action, before it has a name.
struct Leaf<'a> {
    expr: &'a Expr,
    text: String,
    binders: Vec<Binder>,
    domains: Vec<&'a Expr>,
    renames: Renames,
    owner: String,
}

#[derive(Clone, Default)]
struct Frame<'a> {
    binders: Vec<Binder>,
    domains: Vec<&'a Expr>,
    renames: Renames,
    owner: String,
}

impl Frame<'_> {
    fn variables(&self) -> Vec<&str> {
        self.binders.iter().map(|binder| binder.name.as_str()).collect()
    }
}

struct Builder<'s, 'a> {
    scope: &'s mut Scope<'a>,
    definitions: Vec<String>,
}

impl<'a> Outline<'a> {
    pub fn new(scope: &mut Scope<'a>, request: &Request, inferred_types: &'a [Expr]) -> Result<Outline<'a>> {
        let mut builder = Builder { scope, definitions: Vec::new() };
        let (mut conjuncts, mut conjunct_wrappers) = (Vec::new(), Vec::new());
        conjuncts.extend(request.type_invariant.map(|name| builder.named(name)).transpose()?);
        if !inferred_types.is_empty() {
            conjuncts.push(builder.part("TypeOK", &inferred_types.iter().collect_vec())?);
        }
        let types = (0..conjuncts.len()).collect();
        for invariant in request.invariants {
            builder.split_conjuncts(invariant, &[], &mut conjuncts, &mut conjunct_wrappers)?;
        }
        let invariant = builder.conjunction(&request.invariants[0], &conjuncts);
        let safety = request.safety.iter().map(|name| builder.named(name)).try_collect()?;

        let (shape, behaviour) = builder.behaviour(request)?;
        let (init, next, variables) = match (&shape, &request.config.init, &request.config.next) {
            (Some(shape), ..) => (
                builder.part("Init", &shape.init)?,
                builder.part("Next", &[shape.next])?,
                builder.part("vars", &[shape.variables])?,
            ),
            (None, Some(init), Some(next)) => (builder.named(&init.text)?, builder.named(&next.text)?, builder.tuple()),
            _ => return Err(Diagnostic::new(ErrorKind::Config, "a proof needs INIT and NEXT, or a SPECIFICATION")),
        };
        let (actions, action_wrappers) = builder.actions(&next);
        let constraints = |names: &[tla_grammar::ast::Name]| -> Result<Vec<Part<'a>>> {
            names.iter().filter(|_| request.assumes_constraint).map(|name| builder.named(&name.text)).collect()
        };
        let mut behaviour_wrappers = shape.map(|shape| shape.wrappers).unwrap_or_default();
        let generated = [&init, &next, &variables].into_iter().filter_map(|part| part.generated.clone());
        behaviour_wrappers.extend(generated.filter(|_| behaviour.is_some()));
        Ok(Outline {
            invariant,
            conjuncts,
            types,
            safety,
            conjunct_wrappers,
            behaviour: behaviour.unwrap_or_else(|| format!("{} /\\ [][{}]_{}", init.text, next.text, variables.text)),
            behaviour_wrappers,
            init,
            next: next.text,
            actions,
            action_wrappers,
            variables,
            constraints: constraints(&request.config.constraints)?,
            action_constraints: constraints(&request.config.action_constraints)?,
            definitions: builder.definitions,
        })
    }
}

impl<'a> Builder<'_, 'a> {
    fn named(&self, name: &str) -> Result<Part<'a>> {
        let definition = self.scope.definition(name).ok_or_else(|| {
            Diagnostic::new(ErrorKind::Unsupported, format!("a proof cannot use `{name}`: it is LOCAL, or built in"))
        })?;
        Ok(self.plain(name, Some(definition.span)))
    }

    fn plain(&self, name: &str, span: Option<Span>) -> Part<'a> {
        Part {
            label: label(name),
            text: name.to_string(),
            binders: Vec::new(),
            body: self.scope.body(name),
            renames: Renames::new(),
            reach: self.scope.reach_of_name(name),
            generated: None,
            owners: Vec::new(),
            span,
        }
    }

    /// A new definition of `text`, which is the conjunction of `exprs`.
    fn define(&mut self, wanted: &str, parameters: &[&str], text: &str, exprs: &[&'a Expr]) -> Part<'a> {
        let name = self.scope.fresh(wanted);
        let call = if parameters.is_empty() { name.clone() } else { format!("{name}({})", parameters.join(", ")) };
        self.definitions.push(layout::definition(&call, text));
        let mut reach = Reach::default();
        exprs.iter().for_each(|expr| reach.add(&self.scope.reach(expr)));
        Part {
            label: name.clone(),
            text: call,
            binders: Vec::new(),
            body: exprs.iter().exactly_one().ok().copied(),
            renames: Renames::new(),
            reach,
            generated: Some(name),
            owners: Vec::new(),
            span: exprs.first().map(|expr| expr.span),
        }
    }

    /// The conjunction of `exprs` under its own name, or else under a new one.
    fn part(&mut self, wanted: &str, exprs: &[&'a Expr]) -> Result<Part<'a>> {
        if let [expr] = exprs
            && let Some(name) = self.reference(expr)
        {
            return self.named(&name);
        }
        if let [expr] = exprs
            && let Some(name) = expr.as_name()
        {
            return Ok(self.plain(&name.text, None));
        }
        let texts: Option<Vec<_>> = exprs.iter().map(|expr| self.scope.quote(expr, &Renames::new(), &[])).collect();
        let texts = texts.ok_or_else(|| {
            Diagnostic::new(ErrorKind::Unsupported, "a proof cannot restate this part of the specification")
                .at(exprs[0].span)
                .help("give it a definition of its own")
        })?;
        let text = if let [text] = &texts[..] { text.clone() } else { layout::bullets(&texts) };
        Ok(self.define(wanted, &[], &text, exprs))
    }

    /// The name of the definition that `expr` is, if it has no arguments.
    fn reference(&self, expr: &Expr) -> Option<String> {
        head(expr).filter(|name| expr.children().is_empty() && self.scope.definition(name).is_some())
    }

    /// All the variables, for a spec that does not list them in a behaviour.
    fn tuple(&mut self) -> Part<'a> {
        let lists_all = |body: &Expr| {
            let ExprKind::Tuple(items) = &body.kind else { return false };
            let listed = items.iter().filter_map(Expr::as_name).map(|name| name.text.as_str());
            listed.sorted().eq(self.scope.variables.iter().copied().sorted())
        };
        let own = self.scope.operators().find(|(definition, body)| definition.parameters.is_empty() && lists_all(body));
        own.and_then(|(definition, _)| self.named(&definition.name.text).ok()).unwrap_or_else(|| {
            let text = layout::list("<<", &self.scope.variables) + ">>";
            self.define("vars", &[], &text, &[])
        })
    }

    fn split_conjuncts(
        &mut self,
        name: &str,
        owners: &[String],
        conjuncts: &mut Vec<Part<'a>>,
        wrappers: &mut Vec<String>,
    ) -> Result<()> {
        if conjuncts.iter().any(|conjunct| conjunct.text == name) || wrappers.iter().any(|wrapper| wrapper == name) {
            return Ok(());
        }
        let items = self.scope.body(name).map(|body| junction(body, "/\\")).unwrap_or_default();
        let is_quotable = |item: &&Expr| self.scope.quote(item, &Renames::new(), &[]).is_some();
        let is_list = items.len() > 1 || items.first().is_some_and(|item| self.reference(item).is_some());
        if !is_list || !items.iter().all(is_quotable) {
            conjuncts.push(Part { owners: owners.to_vec(), ..self.named(name)? });
            return Ok(());
        }
        wrappers.push(name.to_string());
        let owners = [owners, &[name.to_string()]].concat();
        for (position, item) in items.into_iter().enumerate() {
            if let Some(inner) = self.reference(item) {
                deeper(|| self.split_conjuncts(&inner, &owners, conjuncts, wrappers))?;
            } else {
                let part = self.part(&format!("{}_{}", label(name), position + 1), &[item])?;
                wrappers.extend(part.generated.clone());
                conjuncts.push(Part { owners: owners.clone(), ..part });
            }
        }
        Ok(())
    }

    /// `invariant` if it lists exactly `conjuncts`, or else a new definition that does.
    fn conjunction(&mut self, invariant: &str, conjuncts: &[Part]) -> String {
        let names: Vec<String> = conjuncts.iter().map(|conjunct| conjunct.text.clone()).collect();
        let items = self.scope.body(invariant).map(|body| junction(body, "/\\")).unwrap_or_default();
        let listed = items.iter().map(|item| self.reference(item).unwrap_or_default());
        if listed.sorted().eq(names.iter().cloned().sorted()) {
            return invariant.to_string();
        }
        self.define("IndInv", &[], &layout::bullets(&names), &[]).text
    }

    /// The `SPECIFICATION`, or else a definition that is made of `INIT` and `NEXT`, with its name.
    fn behaviour(&self, request: &Request) -> Result<(Option<Shape<'a>>, Option<String>)> {
        if let Some(name) = &request.config.specification {
            let shape = self.shape(&name.text).ok_or_else(|| {
                let message = format!("cannot find `Init /\\ [][Next]_vars` in `{}`", name.text);
                Diagnostic::new(ErrorKind::Unsupported, message).at(name.span).help("give INIT and NEXT instead")
            })?;
            return Ok((Some(shape), Some(name.text.clone())));
        }
        let is = |expr: &Expr, name: &Option<tla_grammar::ast::Name>| {
            self.reference(expr).is_some_and(|found| name.as_ref().is_some_and(|name| name.text == found))
        };
        let found = self.scope.operators().find_map(|(definition, _)| {
            let shape = self.shape(&definition.name.text).filter(|_| definition.parameters.is_empty())?;
            let listed = self.scope.reach(shape.variables).names;
            let fits = matches!(shape.init[..], [init] if is(init, &request.config.init))
                && is(shape.next, &request.config.next)
                && self.scope.variables.iter().all(|variable| listed.contains(variable));
            fits.then(|| (shape, definition.name.text.clone()))
        });
        Ok(found.unzip())
    }

    fn shape(&self, name: &str) -> Option<Shape<'a>> {
        let mut pending = junction(self.scope.body(name)?, "/\\");
        let (mut init, mut steps, mut wrappers) = (Vec::new(), Vec::new(), vec![name.to_string()]);
        pending.reverse();
        while let Some(item) = pending.pop() {
            if let ExprKind::Apply(operator, operands) = &item.kind
                && operator.text == "[]"
                && let ExprKind::Subscripted { form: Subscripted::Square, action, subscript } = &operands[0].kind
            {
                steps.push((&**action, &**subscript));
            } else if !self.scope.reach(item).is_temporal {
                init.push(item);
            } else if let Some(inner) = self.reference(item).filter(|inner| !wrappers.contains(inner))
                && self.scope.reach(item).names.contains("[]")
            {
                pending.extend(junction(self.scope.body(&inner)?, "/\\").into_iter().rev());
                wrappers.push(inner);
            }
        }
        let &(next, variables) = steps.iter().exactly_one().ok()?;
        (!init.is_empty()).then_some(Shape { init, next, variables, wrappers })
    }

    fn actions(&mut self, next: &Part<'a>) -> (Vec<Part<'a>>, Vec<String>) {
        let mut wrappers = vec![next.text.clone()];
        let frame = Frame { owner: next.text.clone(), ..Frame::default() };
        let leaves = next.body.and_then(|body| self.split_action(body, &frame, &mut wrappers));
        let is_split = |leaves: &Vec<Leaf>| leaves.len() > 1 || self.is_call(leaves[0].expr);
        let Some(leaves) = leaves.filter(is_split) else { return (vec![next.clone()], Vec::new()) };
        let mut actions = Vec::new();
        for (position, leaf) in leaves.into_iter().enumerate() {
            let mut action = if self.is_call(leaf.expr) {
                let name = head(leaf.expr).unwrap_or_default();
                let (reach, span) = (self.scope.reach(leaf.expr), Some(leaf.expr.span));
                Part {
                    label: label(&name),
                    text: leaf.text,
                    body: Some(leaf.expr),
                    reach,
                    generated: None,
                    span,
                    ..next.clone()
                }
            } else {
                let parameters: Vec<&str> = leaf.binders.iter().map(|binder| binder.name.as_str()).collect();
                let wanted = format!("{}_{}", label(&leaf.owner), position + 1);
                let part = self.define(&wanted, &parameters, &leaf.text, &[leaf.expr]);
                wrappers.extend(part.generated.clone());
                Part { owners: vec![leaf.owner], ..part }
            };
            leaf.domains.iter().for_each(|domain| action.reach.add(&self.scope.reach(domain)));
            actions.push(Part { binders: leaf.binders, renames: leaf.renames, ..action });
        }
        (actions, wrappers.into_iter().unique().collect())
    }

    fn is_call(&self, expr: &Expr) -> bool {
        head(expr).is_some_and(|name| self.scope.definition(&name).is_some())
    }

    fn split_action(&self, expr: &'a Expr, frame: &Frame<'a>, wrappers: &mut Vec<String>) -> Option<Vec<Leaf<'a>>> {
        let mut leaves = Vec::new();
        for item in junction(expr, "\\/") {
            let mut opened = Vec::new();
            let inner = deeper(|| match &item.kind {
                ExprKind::Quantified(Quantifier::Exists, bounds, body) => {
                    self.split_action(body, &self.bind(bounds, frame)?, &mut opened)
                }
                ExprKind::Apply(name, arguments) => self.open(&name.text, arguments, frame, &mut opened),
                _ => None,
            });
            if let Some(inner) = inner {
                leaves.extend(inner);
                wrappers.extend(opened);
            } else {
                let text = self.scope.quote(item, &frame.renames, &frame.variables())?;
                let Frame { binders, domains, renames, owner } = frame.clone();
                leaves.push(Leaf { expr: item, text, binders, domains, renames, owner });
            }
        }
        Some(leaves)
    }

    fn bind(&self, bounds: &'a [tla_grammar::ast::Bound], outer: &Frame<'a>) -> Option<Frame<'a>> {
        let mut frame = outer.clone();
        for bound in bounds {
            let domain = bound.domain.as_ref().filter(|_| !bound.tuple)?;
            for name in &bound.names {
                let text = self.scope.quote(domain, &outer.renames, &frame.variables())?;
                let fresh = self.scope.fresh_variable(&name.text, &frame.variables());
                frame.renames.insert(name.text.clone(), fresh.clone());
                frame.binders.push(Binder { name: fresh, domain: text });
            }
            frame.domains.push(domain);
        }
        Some(frame)
    }

    /// The actions inside a definition that only chooses among other definitions.
    fn open(
        &self,
        name: &str,
        arguments: &[Expr],
        outer: &Frame<'a>,
        wrappers: &mut Vec<String>,
    ) -> Option<Vec<Leaf<'a>>> {
        let (definition, body) = (self.scope.definition(name)?, self.scope.body(name)?);
        let is_choice = junction(body, "\\/").len() > 1
            || junction(body, "\\/").iter().any(|item| matches!(item.kind, ExprKind::Quantified(..)));
        if !is_choice || self.scope.reach(body).names.contains(name) {
            return None;
        }
        let mut frame = Frame { renames: Renames::new(), owner: name.to_string(), ..outer.clone() };
        for (parameter, argument) in definition.parameters.iter().zip(arguments) {
            let is_atom =
                argument.as_name().is_some() || matches!(argument.kind, ExprKind::Number(_) | ExprKind::String(_));
            let text = self.scope.quote(argument, &outer.renames, &[]).filter(|_| is_atom && parameter.arity == 0)?;
            frame.renames.insert(parameter.name.text.clone(), text);
        }
        wrappers.push(name.to_string());
        self.split_action(body, &frame, wrappers).filter(|leaves| leaves.iter().any(|leaf| self.is_call(leaf.expr)))
    }
}

/// `name` as a piece of an identifier.
pub(super) fn label(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
