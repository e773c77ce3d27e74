//! Makes sure that what is checked is a file's PlusCal algorithm as it stands now.
//!
//! A translation that says the same as the algorithm is kept as it is. One that is missing or out of date is replaced,
//! in memory only. One that may have been edited on purpose is kept, with a warning.

use std::ops::Range;

use tla_grammar::ast::{File, Module, Unit};
use tla_grammar::pluscal::{self, Freshness, Translation};
use tla_grammar::{FileId, Span};

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources};

/// Brings `tree` in line with the algorithm in its file, if there is one. May give a warning.
pub fn reconcile(file: FileId, tree: &mut File, sources: &mut Sources) -> Result<Option<Error>> {
    let source = sources.get(file);
    let Some(place) = pluscal::locate(&source.text) else { return Ok(None) };
    // An algorithm outside every module, or beside another next-state relation, is only quoted.
    let module = tree.modules.iter().find(|module| module.span.range().contains(&place.start));
    if module.is_none_or(|module| defines_next_outside(module, &place)) {
        return Ok(None);
    }
    let translation = pluscal::translate(&source.text, file, sources.next_file()).map_err(|error| {
        let mut error = Diagnostic::syntax(ErrorKind::Spec, error);
        let way_out = "to check the translation without its algorithm, delete its BEGIN and END TRANSLATION lines";
        error.notes.extend((!place.is_empty()).then(|| way_out.into()));
        error
    })?;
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
            let warning =
                warning(format!("this translation differs from the algorithm in `{name}`, and may hold edits"));
            let help = format!("to check the algorithm instead, run {run} with --force");
            return Ok(Some(warning.note("the translation is checked, not the algorithm").help(help)));
        }
        Freshness::Missing => None,
        Freshness::Stale(name) => Some(
            warning(format!("this translation differs from the algorithm in `{name}`"))
                .note("the algorithm is checked, not the translation")
                .help(match &*name {
                    "Spec" => format!("run {run}; fairness from pcal's flags belongs in `PlusCal options (wf)`"),
                    _ => format!("run {run}, so that other tools see the same"),
                }),
        ),
    };
    let replaced = translation.replaced_units(module);
    let generated = sources.add(format!("{} (translation)", source.path.display()), translation.text);
    sources.set_origins(generated, translation.origins);
    module.units.splice(replaced, translation.units);
    Ok(warning)
}

fn defines_next_outside(module: &Module, block: &Range<usize>) -> bool {
    let mut outside = module.units.iter().filter(|unit| !block.contains(&(unit.span().start as usize)));
    outside.any(|unit| matches!(unit, Unit::Definition(definition) if definition.name.text == "Next"))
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
