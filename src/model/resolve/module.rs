//! Modules and their units: declarations, definitions, `EXTENDS` and `INSTANCE`.

use std::mem::{discriminant, replace, take};
use std::sync::Arc;

use itertools::Itertools;
use tla_grammar::Span;
use tla_grammar::ast::{self, DefinitionBody, Unit};

use super::{Resolver, Scope, arguments, error};
use crate::diagnostic::did_you_mean;
use crate::library;
use crate::model::ir::{Binder, Level};
use crate::model::levels::Check;
use crate::model::term::*;
use crate::value::{Value, deeper};

impl Resolver<'_, '_> {
    pub fn root(&mut self, module: &ast::Module) -> ModuleId {
        self.module(module, Scope::default(), false)
    }

    fn module(&mut self, tree: &ast::Module, scope: Scope, inner: bool) -> ModuleId {
        let id = ModuleId(self.program.modules.len());
        let name: Arc<str> = tree.name.text.as_str().into();
        let mut module = Module { name: name.clone(), library: scope.library, ..Module::default() };
        // It has no name until it is whole, so that nothing finds it before.
        self.program.modules.push(Arc::default());
        let around = replace(&mut self.scope, Scope { module: Some(id), ..scope });
        self.loading.push(name);
        self.saw(&tree.name);
        for name in &tree.extends {
            self.extend(name, &mut module);
        }
        for unit in &tree.units {
            deeper(|| self.unit(unit, &mut module));
        }
        self.end_recursion(Vec::new());
        self.loading.pop();
        let scope = replace(&mut self.scope, around);
        let mut names = Arc::unwrap_or_clone(scope.outer);
        names.extend(scope.names);
        module.scope = Arc::new(names);
        module.closed = module.parameters.is_empty() && !inner;
        module.inner = inner;
        if module.library && library::module(&module.name).is_some_and(|it| !it.is_standard()) {
            self.program.yielding.extend(module.exports.iter().map(|(_, symbol)| symbol));
        }
        self.program.modules[id.0] = Arc::new(module);
        id
    }

    pub(super) fn find_module(&mut self, name: &ast::Name) -> Option<ModuleId> {
        self.saw(name);
        let visible = self.scope.modules.iter().find(|&&id| *self.program.module(id).name == name.text);
        visible.copied().or_else(|| self.load(name, self.scope.library))
    }

    fn load(&mut self, name: &ast::Name, library: bool) -> Option<ModuleId> {
        let parsed = match self.loader.as_mut().map(|loader| loader.find(name, library)).transpose() {
            Ok(parsed) => parsed,
            Err(error) => {
                self.report(error);
                self.lacks_module = true;
                return None;
            }
        };
        let is_it = |module: &Arc<Module>| {
            *module.name == name.text && !module.inner && parsed.as_ref().is_none_or(|it| it.library == module.library)
        };
        if let Some(index) = self.program.modules.iter().position(is_it) {
            return Some(ModuleId(index));
        }
        let problem = match (parsed, self.loading.iter().position(|loading| **loading == name.text)) {
            (None, _) => error(name.span, format!("the spec does not use module `{}`", name.text)),
            (Some(parsed), Some(first)) if !parsed.library => error(
                name.span,
                format!("module `{}` depends on itself", name.text),
            )
            .note(format!("{} uses {}", self.loading[first..].join(" uses "), name.text)),
            (Some(parsed), _) => {
                let scope = Scope { library: parsed.library, ..Scope::default() };
                return Some(deeper(|| self.module(parsed.module(), scope, false)));
            }
        };
        self.report(problem);
        self.lacks_module = true;
        None
    }

    fn extend(&mut self, name: &ast::Name, module: &mut Module) {
        let Some(id) = self.find_module(name) else { return };
        let base = self.program.module(id).clone();
        for (known, symbol) in &base.exports {
            self.import(known, *symbol, name.span, Some(module));
        }
        let assumptions = module.assumptions.iter().chain(&base.assumptions);
        module.assumptions = assumptions.unique_by(|assumption| Arc::as_ptr(&assumption.1)).cloned().collect();
        module.extends = module.extends.iter().chain(&base.extends).copied().chain([id]).unique().collect();
        module.submodules.extend(&base.submodules);
        self.scope.modules.extend(&base.submodules);
    }

    /// Brings in a name of another module. Of two that are alike the first stays, as in SANY.
    fn import(&mut self, name: &Arc<str>, symbol: SymbolId, span: Span, exporter: Option<&mut Module>) {
        let earlier = if self.program.symbol(symbol).library { self.lookup(name) } else { self.taken(name) };
        match earlier {
            None => self.enter(name.clone(), symbol),
            Some(earlier) => self.meet(earlier, symbol, span),
        }
        let Some(module) = exporter else { return };
        if earlier.is_none() || !self.scope.exported.contains(name) {
            let kept = earlier.unwrap_or(symbol);
            self.export(name.clone(), kept, module);
            if self.program.symbol(kept).is_declared() {
                module.parameters.push(kept);
            }
        } else if let Some(earlier) = earlier.filter(|&it| it != symbol && self.program.symbol(it).is_declared()) {
            self.program.aliases.insert(symbol, earlier);
        }
    }

    fn export(&mut self, name: Arc<str>, symbol: SymbolId, module: &mut Module) {
        self.scope.exported.insert(name.clone());
        module.exports.push((name, symbol));
    }

    /// Two symbols have one name.
    fn meet(&mut self, earlier: SymbolId, later: SymbolId, span: Span) {
        let (first, second) = (self.program.symbol(earlier), self.program.symbol(later));
        if earlier == later
            || self.program.unwrap_members(earlier).1 == self.program.unwrap_members(later).1
            || self.program.yielding.contains(&later)
        {
            return;
        }
        let class = |symbol: &Symbol| symbol.is_declared().then(|| discriminant(&symbol.kind));
        let clash = error(span, format!("this gives `{}` a second meaning", first.name))
            .note(format!("it is already {}", self.describe(earlier)))
            .note(format!("here it is {}", self.describe(later)));
        if first.shape.len() != second.shape.len() || class(first) != class(second) {
            self.report(clash);
        } else if !first.library && !second.library {
            self.warnings.push(*clash.help("the first meaning is used"));
        }
    }

    fn unit(&mut self, unit: &Unit, module: &mut Module) {
        if matches!(unit, Unit::Variables(_) | Unit::Constants(_) | Unit::Module(_) | Unit::Theorem(_)) {
            self.end_recursion(Vec::new());
        }
        let mut defined = None;
        match unit {
            Unit::Variables(names) => {
                names.iter().for_each(|name| self.declaration(name, 0, SymbolKind::Variable, module));
            }
            Unit::Constants(constants) => {
                constants.iter().for_each(|it| self.declaration(&it.name, it.arity, SymbolKind::Constant, module));
            }
            Unit::Recursive(declared) => self.recursive(declared),
            Unit::Definition(definition) => {
                let symbol = match self.built_in_version(definition, module) {
                    Some(symbol) => symbol,
                    None => self.definition(definition, self.scope.module),
                };
                defined = Some(symbol).filter(|_| !definition.local);
            }
            Unit::Instance(instance) => {
                self.unnamed_instance(instance, (!instance.local).then_some(&mut *module), false)
            }
            Unit::Assumption(assumption) => {
                let body = self.expression(&assumption.body);
                defined = assumption.name.as_ref().map(|name| self.name_fact(name, &body, self.scope.module));
                if assumption.axiom {
                    self.checks.push(Check::Formula(body));
                } else {
                    self.checks.push(Check::Assumption(body.clone()));
                    module.assumptions.push((assumption.name.as_ref().map(|name| name.text.as_str().into()), body));
                }
            }
            Unit::Theorem(theorem) => defined = self.theorem(theorem),
            Unit::UseOrHide(step) => self.citations(&step.citations),
            Unit::Module(inner) => self.submodule(inner, module),
        }
        if let Some(symbol) = defined {
            self.export(self.program.symbol(symbol).name.clone(), symbol, module);
        }
    }

    fn declaration(&mut self, name: &ast::Name, arity: usize, kind: SymbolKind, module: &mut Module) {
        let symbol = self.new_symbol(name, vec![0; arity], kind);
        match self.lookup(&name.text) {
            Some(earlier) if self.program.symbol(earlier).is_declared() => self.meet(earlier, symbol, name.span),
            _ => {
                self.introduce(name, symbol);
                self.export(name.text.as_str().into(), symbol, module);
                module.parameters.push(symbol);
            }
        }
    }

    fn submodule(&mut self, inner: &ast::Module, module: &mut Module) {
        let mut taken = self.scope.modules.iter().chain(&module.extends);
        if taken.any(|&id| *self.program.module(id).name == inner.name.text) {
            self.report(error(inner.name.span, format!("there is already a module `{}` here", inner.name.text)));
        }
        let mut outer = Names::clone(&self.scope.outer);
        outer.extend(self.scope.names.clone());
        let (modules, library) = (self.scope.modules.clone(), self.scope.library);
        let id = self.module(inner, Scope { outer: Arc::new(outer), modules, library, ..Scope::default() }, true);
        self.scope.modules.push(id);
        module.submodules.push(id);
    }

    /// In a user's copy of a standard module, TLC replaces some definitions by its own code. So do we.
    fn built_in_version(&mut self, definition: &ast::Definition, module: &Module) -> Option<SymbolId> {
        library::module(&module.name).filter(|it| !module.library && it.replaces(&definition.name.text))?;
        let original = self.load(&ast::Name { text: module.name.to_string(), span: definition.name.span }, true)?;
        let symbol = *self.program.module(original).scope.get(definition.name.text.as_str())?;
        let shape = definition.parameters.iter().map(|parameter| parameter.arity);
        (shape.eq(self.program.symbol(symbol).shape.iter().copied()) && self.taken(&definition.name.text).is_none())
            .then(|| self.introduce(&definition.name, symbol))?;
        Some(symbol)
    }

    pub(super) fn recursive(&mut self, declared: &[ast::Parameter]) {
        for ast::Parameter { name, arity } in declared {
            let symbol = self.declare(name, *arity, placeholder(name.span));
            self.scope.pending.push(symbol);
        }
    }

    /// Everything declared `RECURSIVE` must be defined by now.
    pub(super) fn end_recursion(&mut self, outer: Vec<SymbolId>) {
        for symbol in replace(&mut self.scope.pending, outer) {
            let Symbol { name, span, .. } = self.program.symbol(symbol);
            let problem = error(*span, format!("`{name}` is declared RECURSIVE, but no definition follows"));
            self.report(problem.note("it must come before the next declaration, theorem or module, in the same scope"));
        }
    }

    pub(super) fn definition(&mut self, tree: &ast::Definition, home: Option<ModuleId>) -> SymbolId {
        let name = &tree.name;
        let shape: Vec<usize> = tree.parameters.iter().map(|parameter| parameter.arity).collect();
        let declared = self.scope.pending.iter().position(|&it| *self.program.symbol(it).name == name.text);
        let declared = declared.map(|index| self.scope.pending.remove(index));
        if let Some(arity) = declared.map(|symbol| self.program.arity(symbol)).filter(|&arity| arity != shape.len()) {
            let (declared, defined) = (arguments(arity), arguments(shape.len()));
            let message = format!("`{}` is declared RECURSIVE with {declared}, but defined with {defined}", name.text);
            self.report(error(name.span, message));
        }
        let symbol = declared.unwrap_or_else(|| self.new_symbol(name, Vec::new(), placeholder(name.span)));
        self.program.symbol_mut(symbol).shape = shape;
        let function = matches!(tree.body, DefinitionBody::Function(..));
        if function && declared.is_none() {
            self.introduce(name, symbol);
        }
        let label_params = take(&mut self.scope.label_params);
        let kind = self.scoped(|this| {
            let declare = |it: &ast::Parameter| this.declare(&it.name, it.arity, SymbolKind::Bound(Level::Constant));
            let params = tree.parameters.iter().map(declare).collect();
            let mut recursive = declared.is_some();
            let body = match &tree.body {
                DefinitionBody::Instance(instance) => {
                    let instance = this.instance(instance, Some(name), params, home.is_none());
                    return instance.map_or(placeholder(name.span), SymbolKind::Instance);
                }
                DefinitionBody::Operator(body) => match this.primitive(tree, body) {
                    Some(primitive) => return SymbolKind::Primitive(primitive),
                    None => this.expression(body),
                },
                DefinitionBody::Function(bounds, body) => {
                    this.scope.open_functions.push((symbol, false));
                    let function = this.binding(Binding::Plain(Binder::Function), bounds, body, tree.span);
                    recursive |= this.scope.open_functions.pop().is_some_and(|(_, used)| used);
                    function
                }
            };
            SymbolKind::Definition(Arc::new(Definition { params, body, home, recursive, function, anonymous: false }))
        });
        self.scope.label_params = label_params;
        self.program.symbol_mut(symbol).kind = kind;
        if !function && declared.is_none() {
            self.introduce(name, symbol);
        }
        if !self.scope.library {
            self.checks.push(Check::Definition(symbol));
        }
        symbol
    }

    /// A built-in module writes `Name == Primitive` for what is defined in Rust.
    fn primitive(&self, definition: &ast::Definition, body: &ast::Expr) -> Option<library::Primitive> {
        body.as_name().filter(|name| self.scope.library && name.text == "Primitive")?;
        library::primitive(&definition.name.text).map(|(_, primitive)| primitive)
    }

    /// Defines the name of an assumption, a theorem or a step.
    pub(super) fn name_fact(&mut self, name: &ast::Name, body: &Term, home: Option<ModuleId>) -> SymbolId {
        let definition = Definition { home, anonymous: false, ..Definition::anonymous(Vec::new(), body.clone()) };
        self.declare(name, 0, SymbolKind::Definition(Arc::new(definition)))
    }

    /// Gives the symbols that it brings in to `exporter`.
    pub(super) fn unnamed_instance(&mut self, tree: &ast::Instance, mut exporter: Option<&mut Module>, nested: bool) {
        let Some(instance) = self.instance(tree, None, Vec::new(), nested) else { return };
        let definitions: Vec<_> =
            self.program.definitions_of(self.program.instance(instance).module).cloned().collect();
        for (name, target) in definitions {
            let member = self.program.wrap_members(&[instance], target);
            self.import(&name, member, tree.span, exporter.as_deref_mut());
        }
    }

    fn instance(
        &mut self,
        tree: &ast::Instance,
        name: Option<&ast::Name>,
        params: Vec<SymbolId>,
        nested: bool,
    ) -> Option<InstanceId> {
        let module = self.find_module(&tree.module)?;
        let parameters = self.program.module(module).parameters.clone();
        let mut substitutions: Vec<(SymbolId, Term)> = Vec::new();
        for (target, value) in &tree.substitutions {
            self.saw(target);
            let names = || parameters.iter().map(|&parameter| &*self.program.symbol(parameter).name);
            match names().position(|known| known == target.text).map(|index| parameters[index]) {
                Some(parameter) if substitutions.iter().any(|(known, _)| *known == parameter) => {
                    self.report(error(target.span, format!("`{}` is substituted twice", target.text)));
                }
                Some(parameter) => substitutions.push((parameter, self.argument(value, self.program.arity(parameter)))),
                None => {
                    let message = format!("module {} has no constant or variable `{}`", tree.module.text, target.text);
                    let mut problem = error(target.span, message);
                    problem.help = did_you_mean(&target.text, names());
                    self.report(problem);
                }
            }
        }
        for &parameter in &parameters {
            if substitutions.iter().any(|(known, _)| *known == parameter) {
                continue;
            }
            let same = ast::Name { text: self.program.symbol(parameter).name.to_string(), span: tree.module.span };
            let value = match self.lookup(&same.text) {
                Some(symbol) => self.use_symbol(symbol, Vec::new(), Some(self.program.arity(parameter)), same.span),
                None => self.report(
                    error(
                        tree.span,
                        format!("nothing is substituted for `{}` of module {}", same.text, tree.module.text),
                    )
                    .help(format!("add `WITH {0} <- ...`, or declare or define `{0}` before this line", same.text)),
                ),
            };
            substitutions.push((parameter, value));
        }
        let name = name.map(|name| name.text.as_str().into());
        self.program.instances.push(Arc::new(Instance { name, params, module, substitutions, nested }));
        let id = InstanceId(self.program.instances.len() - 1);
        self.checks.push(Check::Instance(id));
        Some(id)
    }
}

/// What a symbol is until its definition has been resolved.
fn placeholder(span: Span) -> SymbolKind {
    SymbolKind::Definition(Arc::new(Definition::anonymous(Vec::new(), term(TermKind::Value(Value::TRUE), span))))
}
