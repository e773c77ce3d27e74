//! Makes a [`Model`] from a [`Spec`] and a `.cfg`, and adds formulas to one.

use std::sync::Arc;

use tla_grammar::ast::{self, Name};
use tla_grammar::config::{Config, ConstantValue};

use super::constants::{literal, parse_config};
use super::ir::{Expr, ExprId, Ir, Level, LocalId};
use super::resolve::{Resolver, arguments};
use super::term::{SymbolId, SymbolKind, Term, TermKind, term};
use super::{Behaviour, Formula, Lowering, Model, Spec};
use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::library::{Effect, Op};
use crate::value::Value;

impl Model {
    pub fn new(spec: &Spec, config: &Config) -> Result<Model> {
        let mut model = Model::constants_only(spec, config)?;
        model.lowering.require_constants()?;
        for (name, assumption) in &spec.0.program.module(spec.0.root).assumptions {
            let name = name.as_deref().unwrap_or("ASSUME").to_owned();
            let expr = model.lower_term(assumption, &[])?;
            model.assumptions.push(Formula { name, expr });
        }
        model.behaviour = model.behaviour_of(config)?;
        model.invariants = model.formulas("INVARIANT", &config.invariants, Level::State)?;
        model.constraints = model.formulas("CONSTRAINT", &config.constraints, Level::State)?;
        model.action_constraints = model.formulas("ACTION_CONSTRAINT", &config.action_constraints, Level::Action)?;
        model.postconditions = model.formulas("POSTCONDITION", &config.postconditions, Level::Constant)?;
        model.view = model.formulas("VIEW", &config.view, Level::State)?.pop();
        model.symmetry = model.formulas("SYMMETRY", &config.symmetry, Level::Constant)?.pop();
        model.alias = model.formulas("ALIAS", &config.alias, Level::Action)?.pop();
        for property in model.formulas("PROPERTY", &config.properties, Level::Temporal)? {
            model.add_property(&property)?;
        }
        for possible in model.formulas("_POSSIBLE", &config.possible, Level::Action)? {
            model.add_possibility(possible);
        }
        for name in config.periodic.iter().chain(&config.reward) {
            let message = format!("`{}` is not evaluated: _PERIODIC and _RL_REWARD have no effect", name.text);
            model.warnings.push(*Diagnostic::new(ErrorKind::Config, message).at(name.span));
        }
        Ok(model)
    }

    /// A model with no formulas yet. Only the `CONSTANTS` are read, and one without a value fails only if it is used.
    pub fn constants_only(spec: &Spec, config: &Config) -> Result<Model> {
        if let Some(class) = spec.0.java_overrides.first() {
            let message = format!("TLC would run {} in place of that module's definitions", class.display());
            let error = Diagnostic::new(ErrorKind::Unsupported, message).note("endive does not run Java");
            return Err(error.help("move the file away to check the definitions as they are written"));
        }
        // Strings and model values order by first appearance, and TLC reads the .cfg first.
        for entry in &config.constants {
            let value = if let ConstantValue::Expr(value) = &entry.value { Some(value) } else { None };
            entry.arguments.iter().chain(value).for_each(|expr| drop(literal(expr)));
        }
        spec.0.strings.iter().for_each(|text| _ = Value::string(text));

        let (program, mut ir) = (&spec.0.program, Ir::default());
        let mut lowering = Lowering::new(program.clone(), spec.0.root);
        for &id in &program.module(spec.0.root).parameters {
            if matches!(program.symbol(id).kind, SymbolKind::Variable) {
                lowering.variables.insert(id, ir.variables.len());
                ir.variables.push(program.symbol(id).name.clone());
            }
        }
        let mut warnings = spec.warnings().to_vec();
        Ok(Model {
            name: spec.name().to_owned(),
            ir: Arc::new(ir),
            constants: lowering.set_constants(config, &mut warnings)?,
            check_deadlock: config.check_deadlock.unwrap_or(true),
            warnings,
            lowering: Arc::new(lowering),
            ..Model::default()
        })
    }

    /// For tests and examples. A text without a `MODULE` line gets one, which extends the usual standard modules.
    pub fn from_text(spec: &str, config: &str) -> Result<Model> {
        let words = || spec.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let (name, text) =
            match words().skip_while(|&word| word != "MODULE").nth(1).filter(|_| spec.trim_start().starts_with("----"))
            {
                Some(name) => (name, spec.to_owned()),
                None => {
                    let has_extends = words().next() == Some("EXTENDS");
                    let extends = if has_extends { "" } else { "EXTENDS Integers, Sequences, FiniteSets, TLC" };
                    ("Test", format!("---- MODULE Test ---- {extends}\n{spec}\n===="))
                }
            };
        let mut sources = Sources::default();
        let spec =
            Spec::from_text(format!("{name}.tla"), text, &[], &mut sources).map_err(|mut errors| errors.remove(0))?;
        Model::new(&spec, &parse_config("Test.cfg", config, &mut sources)?)
    }

    fn behaviour_of(&mut self, config: &Config) -> Result<Option<Behaviour>> {
        let error = |message: &str| Diagnostic::new(ErrorKind::Config, message);
        match (&config.specification, &config.init, &config.next) {
            (Some(name), None, None) => {
                let spec = self.formula("SPECIFICATION", name, Level::Temporal)?;
                if self.ir.variables.is_empty() && config.invariants.is_empty() && config.properties.is_empty() {
                    return Ok(None);
                }
                self.split_specification(&spec, name.span).map(Some)
            }
            (None, Some(init), Some(next)) => {
                let (init, next) =
                    (self.formula("INIT", init, Level::State)?, self.formula("NEXT", next, Level::Action)?);
                Ok(Some(Behaviour { init: init.expr, next: next.expr, fairness: Vec::new() }))
            }
            (Some(name), ..) => Err(error("a .cfg has either a SPECIFICATION, or an INIT and a NEXT").at(name.span)),
            (None, Some(name), None) => Err(error("the .cfg has an INIT but no NEXT").at(name.span)),
            (None, None, Some(name)) => Err(error("the .cfg has a NEXT but no INIT").at(name.span)),
            (None, None, None)
                if self.ir.variables.is_empty() && config.invariants.is_empty() && config.properties.is_empty() =>
            {
                Ok(None)
            }
            (None, None, None) => Err(error("the .cfg does not say which behaviours to check")
                .help("add `SPECIFICATION Spec`, or `INIT Init` and `NEXT Next`")),
        }
    }

    /// A constraint that cuts nothing notes each witness in a register, which a postcondition then reads.
    fn add_possibility(&mut self, Formula { name, expr }: Formula) {
        let (ir, register) = (Arc::make_mut(&mut self.ir), Value::computed_string(&format!("s:_possible:{name}")));
        let (span, level) = (ir.span(expr), ir.level(expr));
        let [register, truth] = [register, Value::TRUE].map(|value| ir.add(Expr::Const(value), span));
        let note = ir.add(Expr::Effect(Effect::TlcSet, vec![register, truth]), span);
        let watch = Formula { name: name.clone(), expr: ir.add(Expr::If(expr, note, truth), span) };
        if level == Level::Action { &mut self.action_constraints } else { &mut self.constraints }.push(watch);
        let read = ir.add(Expr::Effect(Effect::TlcGet, vec![register]), span);
        let unseen = ir.add(Expr::Effect(Effect::Fails, vec![read]), span);
        self.postconditions.push(Formula { name, expr: ir.add(Expr::Op(Op::Not, vec![unseen]), span) });
    }

    fn formulas<'a>(
        &mut self,
        keyword: &str,
        names: impl IntoIterator<Item = &'a Name>,
        highest: Level,
    ) -> Result<Vec<Formula>> {
        names.into_iter().map(|name| self.formula(keyword, name, highest)).collect()
    }

    fn formula(&mut self, keyword: &str, name: &Name, highest: Level) -> Result<Formula> {
        let formula = self.definition(&name.text).map_err(|error| error.at(name.span))?;
        let level = self.ir.level(formula.expr);
        if level <= highest {
            return Ok(formula);
        }
        let message = format!("{keyword} takes {}, but `{}` is {}", highest.described(), name.text, level.described());
        let error = Diagnostic::new(ErrorKind::Config, message).at(name.span);
        Err(match (keyword, level) {
            ("INVARIANT", Level::Action) => {
                error.help("to check every step, define `[][A]_vars` and make that a PROPERTY")
            }
            ("INVARIANT", _) => error.help("make it a PROPERTY"),
            _ => error,
        })
    }

    pub(super) fn ir_mut(&mut self) -> &mut Ir {
        Arc::make_mut(&mut self.ir)
    }

    fn lower_term(&mut self, term: &Term, free: &[(SymbolId, LocalId)]) -> Result<ExprId> {
        Arc::make_mut(&mut self.lowering).lower(Arc::make_mut(&mut self.ir), term, free)
    }

    /// Lowers a definition without parameters that the root module can name.
    ///
    /// This and the methods below only add to [`Model::ir`], which they first copy if an evaluator holds it.
    pub fn definition(&mut self, name: &str) -> Result<Formula> {
        let lowering = Arc::make_mut(&mut self.lowering);
        let id = lowering.find(lowering.root, name)?;
        let symbol = lowering.program.symbol(id);
        let problem = match symbol.shape.len() {
            0 if matches!(symbol.kind, SymbolKind::Instance(_)) => format!("`{name}` is an instance, not a formula"),
            0 => {
                let whole = term(TermKind::Apply(id, Vec::new()), symbol.span);
                return Ok(Formula { name: name.to_owned(), expr: self.lower_term(&whole, &[])? });
            }
            arity => format!("`{name}` takes {}, so it is not a formula", arguments(arity)),
        };
        Err(Diagnostic::new(ErrorKind::Config, problem))
    }

    /// A local that [`Model::lower`] can leave free.
    pub fn new_local(&mut self, name: &str) -> LocalId {
        self.ir_mut().add_local(name, None)
    }

    /// Lowers an expression as if it stood at the end of the root module, with `locals` in scope under their names.
    pub fn lower(&mut self, expr: &ast::Expr, locals: &[LocalId]) -> Result<ExprId> {
        let lowering = Arc::make_mut(&mut self.lowering);
        let mut resolver = Resolver::for_expressions(&mut lowering.program, lowering.root);
        let free: Vec<_> =
            locals.iter().map(|&local| (resolver.free_name(&self.ir.local(local).name), local)).collect();
        let resolved = resolver.formula(expr)?;
        self.lower_term(&resolved, &free)
    }

    pub fn lower_text(&mut self, text: &str, locals: &[LocalId], sources: &mut Sources) -> Result<ExprId> {
        let parsed = tla_grammar::parse_expression(text, sources.add("<expression>", text));
        self.lower(&parsed.map_err(|error| Diagnostic::syntax(ErrorKind::Spec, error))?, locals)
    }
}
