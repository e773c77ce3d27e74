//! Finds and parses modules: in the root's own file, beside it, on the include path, and last among those built in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tla_grammar::{FileId, Span, ast};

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources, did_you_mean};
use crate::library;

/// The folder that built-in modules seem to be in.
const BUILT_IN: &str = "<built in>";

/// One module of a parsed file.
#[derive(Clone, Debug)]
pub struct Parsed {
    file: Arc<ast::File>,
    index: usize,
    pub library: bool,
}

impl Parsed {
    pub fn module(&self) -> &ast::Module {
        &self.file.modules[self.index]
    }

    pub fn file(&self) -> &ast::File {
        &self.file
    }
}

/// Parses the text of a `.tla` file.
pub fn parse_file(file: FileId, sources: &mut Sources) -> Result<ast::File> {
    tla_grammar::parse_module(&sources.get(file).text, file).map_err(|error| Diagnostic::syntax(ErrorKind::Spec, error))
}

pub struct Loader<'a> {
    sources: &'a mut Sources,
    folders: Vec<PathBuf>,
    /// In the order in which they were read. The root is first.
    pub parsed: Vec<Parsed>,
    /// Class files that TLC would run in place of a module's definitions.
    pub java_overrides: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Loader<'a> {
    pub fn new(root: FileId, include: &[PathBuf], sources: &'a mut Sources) -> Result<Loader<'a>> {
        let path = sources.get(root).path.clone();
        let beside = path.parent().map(Path::to_path_buf);
        let folders = beside.into_iter().chain(include.iter().cloned()).collect();
        let mut loader =
            Loader { sources, folders, parsed: Vec::new(), java_overrides: Vec::new(), warnings: Vec::new() };
        loader.add(root, false)?;
        Ok(loader)
    }

    /// Parses a file, and gives its first module.
    fn add(&mut self, file: FileId, library: bool) -> Result<Parsed> {
        let mut tree = parse_file(file, self.sources)?;
        self.warnings.extend(super::pluscal::reconcile(file, &mut tree, self.sources)?.map(|warning| *warning));
        let tree = Arc::new(tree);
        let (path, name) = (&self.sources.get(file).path, &tree.modules[0].name);
        if path.file_stem().is_some_and(|stem| *stem != *name.text) {
            let message = format!("module `{}` is in the file {}", name.text, path.display());
            let help =
                format!("a module and its file have one name: rename the module, or the file to {}.tla", name.text);
            return Err(Diagnostic::new(ErrorKind::Spec, message).at(name.span).help(help));
        }
        let class = path.with_extension("class");
        if !library && library::module(&name.text).is_none() && class.is_file() {
            self.java_overrides.push(class);
        }
        let first = self.parsed.len();
        self.parsed.extend((0..tree.modules.len()).map(|index| Parsed { file: tree.clone(), index, library }));
        Ok(self.parsed[first].clone())
    }

    /// Built-in modules ask with `library` set: they see only each other.
    pub fn find(&mut self, name: &ast::Name, library: bool) -> Result<Parsed> {
        let is_it = |parsed: &&Parsed| parsed.library == library && parsed.module().name.text == name.text;
        if let Some(parsed) = self.parsed.iter().find(is_it) {
            return Ok(parsed.clone());
        }
        let mut broken = self.parsed.iter().flat_map(|parsed| &parsed.file.broken);
        if let Some((_, error)) = broken.find(|(known, _)| !library && known.text == name.text) {
            return Err(Diagnostic::syntax(ErrorKind::Spec, error.clone()));
        }
        let file_name = format!("{}.tla", name.text);
        if !library {
            let Some(path) = self.folders.iter().map(|folder| folder.join(&file_name)).find(|path| path.is_file())
            else {
                return self.find(name, true);
            };
            let file = self.sources.read(&path, ErrorKind::Spec).map_err(|error| error.at(name.span))?;
            return self.add(file, false);
        }
        let module = library::module(&name.text).ok_or_else(|| self.not_found(name))?;
        let file = self.sources.add(Path::new(BUILT_IN).join(file_name), module.text);
        self.add(file, true)
    }

    /// "line 4 of Spec.tla"
    pub fn place(&self, span: Span) -> String {
        let span = self.sources.origin(span);
        let path = &self.sources.get(span.file).path;
        if path.starts_with(BUILT_IN) {
            return format!("the built-in module {}", path.file_stem().unwrap_or_default().display());
        }
        let (line, _) = self.sources.position(span.file, span.start);
        format!("line {line} of {}", path.file_name().unwrap_or_default().display())
    }

    fn not_found(&self, name: &ast::Name) -> Error {
        let entries = self.folders.iter().flat_map(|folder| Path::new(".").join(folder).read_dir()).flatten().flatten();
        let mut known: Vec<String> =
            entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".tla")?.to_owned())).collect();
        known.extend(library::modules().map(|module| module.name.to_owned()));
        let help = did_you_mean(&name.text, known.iter().map(String::as_str))
            .unwrap_or_else(|| format!("put {}.tla beside the spec, or name its folder with -I", name.text));
        Diagnostic::new(ErrorKind::Spec, format!("cannot find module `{}`", name.text)).at(name.span).help(help)
    }
}
