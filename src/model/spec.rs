//! A root module with all that it uses, resolved and checked. It does not depend on a `.cfg`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tla_grammar::config::Config;
use tla_grammar::{FileId, ast};

use super::ir::Level;
use super::levels;
use super::load::{Loader, Parsed};
use super::resolve::Resolver;
use super::term::{ModuleId, Program, SymbolId, SymbolKind};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources};
use crate::library;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Spec(pub(super) Arc<Loaded>);

#[derive(Debug)]
pub(super) struct Loaded {
    path: PathBuf,
    parsed: Vec<Parsed>,
    pub program: Program,
    pub root: ModuleId,
    /// The strings of the spec, in the order in which TLC first meets them.
    pub strings: Vec<Arc<str>>,
    pub warnings: Vec<Diagnostic>,
    pub java_overrides: Vec<PathBuf>,
}

/// What a name is at the end of the root module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Constant,
    Variable,
    /// Also a named theorem or assumption, and what an `INSTANCE` without a name brings in.
    Definition,
    Instance,
    /// A part of the language or of a built-in module.
    Library,
}

impl Spec {
    /// Gives every error that it finds. Either way `sources` gets the texts that were read.
    pub fn load(path: &Path, include: &[PathBuf], sources: &mut Sources) -> Result<Spec, Vec<Error>> {
        let file = sources.read(path, ErrorKind::Spec).map_err(|error| vec![error])?;
        Spec::from_file(file, include, sources)
    }

    /// As if `text` were the file at `path`.
    pub fn from_text(
        path: impl Into<PathBuf>,
        text: impl Into<String>,
        include: &[PathBuf],
        sources: &mut Sources,
    ) -> Result<Spec, Vec<Error>> {
        Spec::from_file(sources.add(path, text), include, sources)
    }

    fn from_file(file: FileId, include: &[PathBuf], sources: &mut Sources) -> Result<Spec, Vec<Error>> {
        let path = sources.get(file).path.clone();
        let mut loader = Loader::new(file, include, sources).map_err(|error| vec![error])?;
        let (tree, mut program) = (loader.parsed[0].clone(), Program::default());
        let mut resolver = Resolver::for_modules(&mut program, &mut loader);
        let root = resolver.root(tree.module());
        let errors = resolver.finish();
        if !errors.is_empty() {
            return Err(errors);
        }
        let Resolver { words, warnings, .. } = resolver;
        let Loader { parsed, java_overrides, warnings: of_files, .. } = loader;
        let warnings = [of_files, warnings].concat();
        let mut identifiers: Vec<_> = words.identifiers.iter().map(|(word, span)| (*span, word.as_str())).collect();
        for module in parsed.iter().filter(|parsed| parsed.library).map(Parsed::module) {
            let words = library::module(&module.name.text).map_or("", |module| module.identifiers);
            identifiers.extend(words.split_whitespace().map(|word| (module.span, word)));
        }
        identifiers.sort_by_key(|(span, _)| *span);
        let strings = identifiers.into_iter().map(|(_, word)| word.into()).chain(words.strings).collect();
        Ok(Spec(Arc::new(Loaded { path, parsed, program, root, strings, warnings, java_overrides })))
    }

    /// Reads `path`, or else the `.cfg` beside the spec, or else the `CONFIG` block in the spec's own file.
    pub fn read_config(&self, path: Option<&Path>, sources: &mut Sources) -> Result<Config> {
        let beside = self.path().with_extension("cfg");
        let is_own_file = |path: &Path| path.canonicalize().ok() == self.path().canonicalize().ok();
        let parsed = match self.0.parsed[0].file().config {
            Some(block) if path.map_or(!beside.exists(), is_own_file) => {
                tla_grammar::parse_embedded_config(&sources.get(block.file).text, block)
            }
            _ => {
                let file = sources.read(path.unwrap_or(&beside), ErrorKind::Config).map_err(|error| match path {
                    None if !beside.exists() => {
                        let message = format!("there is no {} to say what to check", beside.display());
                        let start = self.starter_config();
                        let help = format!("name another file with --config, or write one, such as:\n\n{start}");
                        Diagnostic::new(ErrorKind::Config, message).help(help)
                    }
                    _ => error,
                })?;
                tla_grammar::parse_config(&sources.get(file).text, file)
            }
        };
        parsed.map_err(|error| Diagnostic::syntax(ErrorKind::Config, error))
    }

    /// Is there a `.cfg` that [`Spec::read_config`] finds by itself?
    pub fn has_config(&self) -> bool {
        self.0.parsed[0].file().config.is_some() || self.path().with_extension("cfg").exists()
    }

    pub fn name(&self) -> &str {
        &self.root().name.text
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    pub fn root(&self) -> &ast::Module {
        self.0.parsed[0].module()
    }

    /// Every module that was read and is not built in. The root is first.
    pub fn modules(&self) -> impl Iterator<Item = &ast::Module> {
        self.0.parsed.iter().filter(|parsed| !parsed.library).map(Parsed::module)
    }

    pub fn module(&self, name: &str) -> Option<&ast::Module> {
        self.modules().find(|module| module.name.text == name)
    }

    /// The units of the root, after those of the modules that it extends and that are not built in.
    pub fn units(&self) -> impl Iterator<Item = &ast::Unit> {
        let Loaded { program, root, .. } = &*self.0;
        let modules = program.module(*root).extends.iter().chain([root]).map(|&id| program.module(id));
        modules.filter(|it| !it.library).filter_map(|it| self.module(&it.name)).flat_map(|module| &module.units)
    }

    fn symbol(&self, name: &str) -> Option<SymbolId> {
        let Loaded { program, root, .. } = &*self.0;
        program.module(*root).scope.get(name).or_else(|| program.builtins.get(name)).copied()
    }

    /// The names that can be used at the end of the root module, in the order of their declaration.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.0.program.module(self.0.root).scope.iter().map(|(name, id)| (id, &**name)).collect();
        names.sort_unstable();
        names.into_iter().map(|(_, name)| name).collect()
    }

    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        let program = &self.0.program;
        let symbol = program.symbol(program.unwrap_members(self.symbol(name)?).1);
        Some(match symbol.kind {
            _ if symbol.library => Meaning::Library,
            SymbolKind::Constant => Meaning::Constant,
            SymbolKind::Variable => Meaning::Variable,
            SymbolKind::Instance(_) => Meaning::Instance,
            _ => Meaning::Definition,
        })
    }

    pub fn arity(&self, name: &str) -> Option<usize> {
        Some(self.0.program.arity(self.symbol(name)?))
    }

    /// The level of a name whose arguments are constants.
    pub fn level(&self, name: &str) -> Option<Level> {
        let symbol = self.symbol(name)?;
        let known = self.0.program.summaries.get(&symbol).map(|summary| summary.rank.level);
        Some(known.unwrap_or_else(|| levels::level_of(&mut self.0.program.clone(), symbol)))
    }

    /// The text of a definition of the root, or of a module that it extends and that is not built in.
    pub fn definition(&self, name: &str) -> Option<&ast::Definition> {
        let span = self.0.program.symbol(self.symbol(name)?).span;
        self.units().find_map(|unit| match unit {
            ast::Unit::Definition(definition) if definition.name.span == span && definition.name.text == name => {
                Some(definition)
            }
            _ => None,
        })
    }

    /// `base`, or `base` with a number, which no module of the spec has as an identifier.
    pub fn fresh_name(&self, base: &str) -> String {
        let is_free = |name: &String| self.symbol(name).is_none() && self.0.strings.iter().all(|word| **word != *name);
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        std::iter::once(base.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
    }
}
