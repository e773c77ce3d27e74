//! Grammars: the user's templates and predicates, read from either file format and turned into a language.
//!
//! A template with `\E` becomes a `\A` template whose literals carry the rest of the prefix. Its `\A` variables are
//! offered outside too, since that is where they usually belong.

mod flatten;
mod json;
mod text;

use std::path::Path;

use itertools::Itertools;
use tla_grammar::ast::{self, ExprKind};
use tla_grammar::{Span, parse_expression_at};

pub use text::emit;

use super::vocabulary::{Family, Language, Literal, Offer, Sort, SortId, Variable, Vocabulary, as_hole, fill, hole};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources};
use crate::model::Model;
use crate::model::ir::{Level, LocalId};

const DEFAULT_LITERALS: usize = 3;
pub const MAX_LITERALS: usize = 12;
const MAX_QUANTIFIERS: usize = 24;
/// Of one predicate, over one set. It is tried with them in every order.
const MAX_ALIKE_VARIABLES: usize = 7;
/// The variables that a set mentions, with those that their sets mention and so on, each as often as it is reached.
const MAX_DEPENDENCIES: usize = 100;
const DEFAULT_VARIABLES: usize = 6;
/// Disjunctions tried under the `\E` of one template.
const MAX_BODIES: usize = 20_000;

/// An expression, and its text on one line with holes for the template's variables.
#[derive(Clone, Debug)]
struct Snippet {
    expr: ast::Expr,
    text: String,
}

#[derive(Clone, Debug)]
struct Quantifier {
    exists: bool,
    name: ast::Name,
    domain: Snippet,
    /// See [`MAX_DEPENDENCIES`].
    dependencies: usize,
}

#[derive(Clone, Debug)]
struct Template {
    prefix: Vec<Quantifier>,
    predicates: Vec<Snippet>,
}

#[derive(Clone, Debug, Default)]
pub struct Grammar {
    pub safety: Vec<ast::Name>,
    pub type_invariant: Option<ast::Name>,
    /// The text of a `.cfg`, which the original endive's format carries.
    pub config: Option<String>,
    literals: Option<usize>,
    variables: Option<usize>,
    templates: Vec<Template>,
    hints: Vec<Snippet>,
}

fn mistake(message: impl Into<String>, span: Span) -> Error {
    Diagnostic::new(ErrorKind::Spec, message).at(span)
}

impl Snippet {
    fn parse(text: &str, span: Span, variables: &[Quantifier]) -> Result<Snippet> {
        let expr = parse_expression_at(text, span).map_err(|error| Diagnostic::syntax(ErrorKind::Spec, error))?;
        Ok(Snippet::new(text, expr, variables))
    }

    fn new(text: &str, expr: ast::Expr, variables: &[Quantifier]) -> Snippet {
        let names = variables.iter().map(|variable| variable.name.text.as_str()).collect_vec();
        Snippet { text: flatten::one_line(text, &expr, &names), expr }
    }

    fn mentions(&self, variable: usize) -> bool {
        self.text.contains(hole(variable as Variable))
    }

    fn check(&self, model: &mut Model, locals: &[LocalId]) -> Result<()> {
        let lowered = model.lower(&self.expr, locals)?;
        if model.ir.level(lowered) > Level::State {
            let error =
                mistake("a lemma is about one state, but this is an action or a temporal formula", self.expr.span);
            return Err(error);
        }
        Ok(())
    }
}

impl Template {
    /// `span` covers quantifiers such as `\A n \in Node : \E q \in Quorum :`, or nothing.
    fn parse(text: &str, span: Span) -> Result<Template> {
        let malformed = || {
            mistake("expected quantifiers that end in a colon", span)
                .help("write `TEMPLATE \\A n \\in Node :`, then one predicate on each indented line")
        };
        let written = text[span.range()].trim_end();
        if !written.is_empty() && !written.ends_with(':') {
            return Err(malformed());
        }
        let completed = format!("{} TRUE", &text[..span.end as usize]);
        let mut expr =
            parse_expression_at(&completed, Span { end: completed.len() as u32, ..span }).map_err(|mut error| {
                (error.span.start, error.span.end) = (error.span.start.min(span.end), error.span.end.min(span.end));
                Diagnostic::syntax(ErrorKind::Spec, error)
            })?;
        let mut prefix: Vec<Quantifier> = Vec::new();
        while let ExprKind::Quantified(kind @ (ast::Quantifier::Forall | ast::Quantifier::Exists), bounds, body) =
            expr.kind
        {
            for bound in bounds {
                let Some(domain) = bound.domain.filter(|_| !bound.tuple) else {
                    return Err(mistake("a template's variable needs the form `x \\in S`", bound.span));
                };
                let domain = Snippet::new(text, domain, &prefix);
                let mentioned = prefix.iter().enumerate().filter(|&(variable, _)| domain.mentions(variable));
                let dependencies = mentioned.map(|(_, earlier)| 1 + earlier.dependencies).sum();
                if dependencies > MAX_DEPENDENCIES {
                    let message = format!(
                        "this set depends on earlier variables in more than {MAX_DEPENDENCIES} ways, which is the limit"
                    );
                    return Err(mistake(message, domain.expr.span));
                }
                for name in bound.names {
                    if prefix.iter().any(|earlier| earlier.name.text == name.text) {
                        return Err(mistake(
                            format!("`{}` is already a variable of this template", name.text),
                            name.span,
                        ));
                    }
                    if prefix.len() == MAX_QUANTIFIERS {
                        return Err(mistake(format!("a template has at most {MAX_QUANTIFIERS} variables"), name.span));
                    }
                    prefix.push(Quantifier {
                        exists: kind == ast::Quantifier::Exists,
                        name,
                        domain: domain.clone(),
                        dependencies,
                    });
                }
            }
            expr = *body;
        }
        if expr.span.start < span.end { Err(malformed()) } else { Ok(Template { prefix, predicates: Vec::new() }) }
    }

    fn add(&mut self, text: &str, span: Span) -> Result<()> {
        let predicate = Snippet::parse(text, span, &self.prefix)?;
        let used = (0..self.prefix.len()).filter(|&variable| predicate.mentions(variable));
        if used.counts_by(|variable| self.universe(variable)).into_values().any(|count| count > MAX_ALIKE_VARIABLES) {
            return Err(mistake(
                format!("a predicate may use at most {MAX_ALIKE_VARIABLES} variables over one set"),
                span,
            ));
        }
        self.predicates.push(predicate);
        Ok(())
    }

    fn depends(&self, variable: usize) -> impl Iterator<Item = usize> {
        (0..variable).filter(move |&earlier| self.prefix[variable].domain.mentions(earlier))
    }

    /// All that a variable can be, whatever the others are.
    fn universe(&self, variable: usize) -> String {
        let name = |other: Variable| &self.prefix[other as usize].name.text;
        let domain = &self.prefix[variable].domain.text;
        if let Ok(Some(other)) = domain.chars().exactly_one().map(as_hole) {
            return format!("UNION ({})", self.universe(other as usize));
        }
        let bounds = self.depends(variable).map(|other| format!("{} \\in {}", name(other as u8), self.universe(other)));
        match bounds.format(", ").to_string() {
            bounds if bounds.is_empty() => domain.clone(),
            bounds => format!("UNION {{({}) : {bounds}}}", fill(domain, name)),
        }
    }

    fn family(&self, vocabulary: &mut Vocabulary, max_literals: usize) -> Family {
        let count = self.prefix.len();
        let sort = |variable: usize| {
            let mut sort = Sort::new(&self.universe(variable));
            if let Ok(letter) = self.prefix[variable].name.text.chars().exactly_one() {
                sort.letter = letter;
            }
            vocabulary.add_sort(sort)
        };
        let scope: Vec<SortId> = (0..count).map(sort).collect();
        let guard = |variable: usize| {
            let domain = &self.prefix[variable].domain.text;
            self.depends(variable).next().map(|_| vocabulary.within(&scope, variable as Variable, domain))
        };
        let guards = (0..count).map(guard).collect_vec();
        let mut inner: Vec<usize> = Vec::new();
        for variable in 0..count {
            if self.prefix[variable].exists || self.depends(variable).any(|other| inner.contains(&other)) {
                inner.push(variable);
            }
        }
        let outer = (0..count).filter(|variable| !inner.contains(variable)).collect_vec();
        let suffix = (inner.first().copied().unwrap_or(count)..count).collect_vec();
        let atoms =
            self.predicates.iter().map(|predicate| vocabulary.atom(&scope, &predicate.text)).unique().collect_vec();
        let uses_any = |literal: &Literal, variables: &[usize]| {
            literal.args.iter().any(|&arg| variables.contains(&(arg as usize)))
        };

        let plain = atoms.iter().filter(|atom| !uses_any(atom, &inner));
        let mut offers = plain.map(|atom| Offer::new(atom.shape, 1.0)).collect_vec();
        offers.extend(outer.iter().flat_map(|&variable| &guards[variable]).map(|guard| Offer::new(guard.shape, 1.0)));
        let deep = atoms.iter().filter(|atom| uses_any(atom, &suffix)).collect_vec();
        let signed = |atoms: Vec<&&Literal>| {
            atoms.into_iter().map(|&atom| [atom.clone(), atom.negated()]).multi_cartesian_product().collect_vec()
        };
        let bodies =
            (1..=max_literals).flat_map(|size| deep.iter().combinations(size)).flat_map(signed).take(MAX_BODIES);
        for body in bodies.filter(|body| body.iter().any(|literal| uses_any(literal, &inner))) {
            for variables in [&inner, &suffix] {
                if let Some(whole) = self.quantify(vocabulary, &scope, &guards, variables, body.clone()) {
                    offers.push(Offer::new(whole.shape, 0.5 + body.len() as f32));
                }
            }
        }
        let offers = offers.into_iter().unique_by(|offer| offer.shape).collect();
        Family { variables: outer.iter().map(|&variable| scope[variable]).collect(), offers }
    }

    /// The disjunction `body` under the quantifiers of `variables`, unless that falls apart into several literals.
    fn quantify(
        &self,
        vocabulary: &mut Vocabulary,
        scope: &[SortId],
        guards: &[Option<Literal>],
        variables: &[usize],
        mut body: Vec<Literal>,
    ) -> Option<Literal> {
        for &variable in variables.iter().rev() {
            let (guard, bound) = (guards[variable].iter(), variable as Variable);
            let inside: Vec<Literal> = body.extract_if(.., |literal| literal.args.contains(&bound)).collect();
            if self.prefix[variable].exists {
                let guarded = |literal: &Literal| guard.clone().chain([literal]).cloned().collect_vec();
                body.extend(inside.iter().map(|literal| vocabulary.exists(scope, bound, &guarded(literal))));
            } else if !inside.is_empty() {
                body.push(vocabulary.forall(scope, bound, &guard.map(Literal::negated).chain(inside).collect_vec()));
            }
        }
        body.into_iter().exactly_one().ok()
    }
}

impl Grammar {
    /// Reads a file in either format: the original endive's is a JSON object.
    pub fn read(path: &Path, sources: &mut Sources) -> Result<Grammar> {
        let file = sources.read(path, ErrorKind::Config)?;
        let text = sources.get(file).text.clone();
        if text.trim_start().starts_with('{') { json::parse(&text, file, sources) } else { text::parse(&text, file) }
    }

    /// Resolves every name, so that a mistake is reported where it stands.
    pub(super) fn check(&self, model: &mut Model) -> Result<()> {
        for template in &self.templates {
            let mut locals = Vec::new();
            for quantifier in &template.prefix {
                quantifier.domain.check(model, &locals)?;
                locals.push(model.new_local(&quantifier.name.text));
            }
            template.predicates.iter().try_for_each(|predicate| predicate.check(model, &locals))?;
        }
        self.hints.iter().try_for_each(|hint| hint.check(model, &[]))
    }

    /// The `LEMMA`s, each on one line.
    pub(super) fn hints(&self) -> impl Iterator<Item = (String, Span)> {
        self.hints.iter().map(|hint| (hint.text.clone(), hint.expr.span))
    }

    pub(super) fn language(&self, vocabulary: &mut Vocabulary) -> Option<Language> {
        let literals = self.literals.unwrap_or(DEFAULT_LITERALS);
        let families = self.templates.iter().map(|template| template.family(vocabulary, literals)).collect();
        let dependent = |template: &Template| {
            let leading = template.prefix.iter().take_while(|quantifier| !quantifier.exists);
            leading
                .filter(|quantifier| quantifier.domain.text.contains(|character| as_hole(character).is_some()))
                .count()
        };
        let max_literals = (literals + self.templates.iter().map(dependent).max()?).min(MAX_LITERALS);
        Some(Language {
            families,
            max_literals,
            max_variables: self.variables.unwrap_or(DEFAULT_VARIABLES),
            max_cost: f32::INFINITY,
            mined: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use tla_grammar::FileId;

    use super::*;

    fn refusal(text: &str) -> String {
        text::parse(text, FileId(0)).unwrap_err().message
    }

    #[test]
    fn any_line_end_closes_a_comment_and_a_predicate() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["\\* two", "TEMPLATE", "  x \\* one", "  y", "LEMMA z"].join(end);
            let grammar = text::parse(&text, FileId(0)).unwrap();
            let snippets = grammar.templates.iter().flat_map(|template| &template.predicates).chain(&grammar.hints);
            assert_eq!(snippets.map(|snippet| &snippet.text).collect_vec(), ["x", "y", "z"]);
        }
    }

    #[test]
    fn a_string_cannot_pass_for_a_variable() {
        assert!(refusal(&format!("TEMPLATE\n  x = \"{}\"", hole(3))).contains("private-use"));
    }

    #[test]
    fn templates_that_would_take_for_ever_are_refused() {
        let names = |count: usize| (0..count).map(|index| format!("v{index}")).join(", ");
        let alike = |count| format!("TEMPLATE \\A {0} \\in Node :\n  {{{0}}} = x", names(count));
        assert!(text::parse(&alike(7), FileId(0)).is_ok());
        assert!(refusal(&alike(8)).contains("at most 7 variables over one set"));
        let nested = (0..20).map(|index| format!("\\A v{index} \\in {{{}}} :", names(index))).join(" ");
        assert!(refusal(&format!("TEMPLATE {nested}\n  x")).contains("in more than 100 ways"));
    }
}
