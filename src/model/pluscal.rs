//! Makes sure that what is checked is a file's PlusCal algorithm as it stands now.
//!
//! A translation that says the same as the algorithm is kept as it is. One that is missing or out of date is replaced,
//! in memory only. One that was edited on purpose is kept, with a warning.

use tla_grammar::ast::{File, Module, Unit};
use tla_grammar::pluscal::{self, Freshness, Translation};
use tla_grammar::{FileId, Span};

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources};

/// Brings `tree` in line with the algorithm in its file, if there is one. May give a warning.
pub fn reconcile(file: FileId, tree: &mut File, sources: &mut Sources) -> Result<Option<Error>> {
    let source = sources.get(file);
    if !pluscal::has_algorithm(&source.text) {
        return Ok(None);
    }
    // Without a block, a module with a next-state relation of its own only quotes the algorithm.
    if !pluscal::has_block(&source.text) && defines(&tree.modules[0], "Next") {
        return Ok(None);
    }
    let translation = pluscal::translate(&source.text, file, sources.next_file())
        .map_err(|error| Diagnostic::syntax(ErrorKind::Spec, error))?;
    let module = holder(tree, &translation)?;
    let run = format!("`endive translate {}`", source.path.display());
    let marker = Span { end: translation.block.start, ..translation.block };
    let warning = |message: String| Diagnostic::new(ErrorKind::Spec, message).at(marker);
    let warning = match translation.freshness(&source.text, module) {
        Freshness::Current(origins) => {
            sources.set_origins(file, origins);
            return Ok(None);
        }
        Freshness::Edited(name) => {
            let warning = warning(format!("this translation was edited, and differs from the algorithm in `{name}`"));
            let help = format!("to check the algorithm instead, run {run} with --force");
            return Ok(Some(warning.note("the translation is checked, not the algorithm").help(help)));
        }
        Freshness::Missing => None,
        Freshness::Stale(name) => Some(
            warning(format!("this translation differs from the algorithm in `{name}`"))
                .note("the algorithm is checked, not the translation")
                .help(format!("run {run}, so that other tools see the same")),
        ),
    };
    let replaced = translation.replaced_units(module);
    let generated = sources.add(format!("{} (translation)", source.path.display()), translation.text);
    sources.set_origins(generated, translation.origins);
    module.units.splice(replaced, translation.units);
    Ok(warning)
}

fn defines(module: &Module, name: &str) -> bool {
    module.units.iter().any(|unit| matches!(unit, Unit::Definition(definition) if definition.name.text == name))
}

/// The module in which the translation belongs.
pub fn holder<'a>(tree: &'a mut File, translation: &Translation) -> Result<&'a mut Module> {
    let place = translation.block;
    tree.modules.iter_mut().find(|module| module.span.start < place.start && place.end < module.span.end).ok_or_else(
        || {
            Diagnostic::new(ErrorKind::Spec, "the algorithm's translation would stand outside the module")
                .at(place)
                .help("put the lines `\\* BEGIN TRANSLATION` and `\\* END TRANSLATION` where it belongs")
        },
    )
}
