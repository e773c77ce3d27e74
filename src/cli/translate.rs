//! `endive translate`

use std::io::Write;
use std::path::{Path, PathBuf};

use tla_grammar::Span;
use tla_grammar::pluscal::{self, Freshness};

use super::context::{Context, Failure};
use super::files::cannot_write;
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::model;
use crate::report::{BAD, Report};

#[derive(clap::Args)]
pub struct Args {
    /// A module with an algorithm in a comment
    spec: PathBuf,
    /// Write nothing; exit with 1 unless the translation says what the algorithm says
    #[arg(long)]
    check: bool,
    /// Replace a translation even if it was edited
    #[arg(long, conflicts_with = "check")]
    force: bool,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (path, sources) = (args.spec.display(), &mut context.sources);
    let file = sources.read(&args.spec, ErrorKind::Spec)?;
    let tree = model::parse_file(file, sources);
    let text = &sources.get(file).text;
    let translation = pluscal::translate(text, file, sources.next_file())
        .map_err(|error| Diagnostic::syntax(ErrorKind::Spec, error))?;
    let block = translation.block;
    let freshness = match tree {
        Ok(mut tree) => translation.freshness(text, model::pluscal::holder(&mut tree, &translation)?),
        // A merge, say, has broken the block that is about to be replaced.
        Err(error) if error.span.is_some_and(|span| block.range().contains(&(span.start as usize))) => {
            if !args.force {
                return Err(error.note("--force replaces the translation, whatever it holds").into());
            }
            Freshness::Missing
        }
        Err(error) => return Err(error.into()),
    };
    let mut report = Report::new("ok", 0);
    let new = translation.with_markers();
    // A block that says the same may still hold a theorem or a comment of the user's.
    let may_replace = !args.check && (args.force || translation.is_untouched(text));
    match freshness {
        Freshness::Current(_) if !may_replace || text[block.range()].lines().eq(new.lines()) => {
            report.line(format!("The translation in {path} is up to date."));
            report.field("written", false);
        }
        _ if args.check => {
            report = Report::new("stale", 1);
            report.line(match freshness {
                Freshness::Stale(name) | Freshness::Edited(name) => {
                    format!("{BAD}The translation in {path} differs from the algorithm in `{name}`.{BAD:#}")
                }
                _ => format!("{BAD}{path} has no translation of its algorithm.{BAD:#}"),
            });
        }
        Freshness::Edited(name) if !args.force => {
            let message = format!("this translation differs from the algorithm in `{name}`, and may hold edits");
            let error = Diagnostic::new(ErrorKind::Config, message).at(Span { end: block.start, ..block });
            return Err(error
                .help("move the edits into the algorithm or out of the block, or drop them with --force")
                .into());
        }
        _ => {
            let line = |offset| sources.position(file, offset).0 - 1;
            replace_lines(&args.spec, line(block.start)..line(block.end), &new)
                .map_err(|e| cannot_write(&args.spec, e))?;
            report.line(format!("Wrote the translation in {path}."));
            report.field("written", true);
        }
    }
    Ok(report)
}

/// Works on bytes, so the other lines stay exactly as they are. The file is replaced whole or not at all.
fn replace_lines(path: &Path, lines: std::ops::Range<usize>, new: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let (bytes, permissions) = (std::fs::read(&path)?, path.metadata()?.permissions());
    if permissions.readonly() {
        return Err(std::io::Error::other("it is read-only"));
    }
    let old: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let (Some(before), Some(after)) = (old.get(..lines.start), old.get(lines.end..)) else {
        return Err(std::io::Error::other("it changed while it was being translated"));
    };
    let ending = if before.last().is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    let mut scratch = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    scratch.write_all(&[&before.concat(), new.replace('\n', ending).as_bytes(), &after.concat()].concat())?;
    scratch.as_file().set_permissions(permissions)?;
    scratch.as_file().sync_all()?;
    scratch.persist(path).map(drop).map_err(|error| error.error)
}
