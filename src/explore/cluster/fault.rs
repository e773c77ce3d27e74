//! A fault as bytes, so that every process reports it.

use tla_grammar::{FileId, Span};

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore::Verdict;
use crate::explore::engine::{Cause, Problem};
use crate::explore::wave::pending::Fault;
use crate::model::ir::Ir;
use crate::value::{Decoder, Encoder};
use crate::wire::{Put, Reader};

const KINDS: [ErrorKind; 6] = {
    use ErrorKind::*;
    [Evaluation, Assert, Unsupported, Incomplete, Spec, Config]
};

fn write_error(error: &Diagnostic, out: &mut Vec<u8>) {
    out.number(KINDS.iter().position(|&kind| kind == error.kind).unwrap_or(0) as u64);
    let span = error.span.map(|span| [span.file.0, span.start, span.end].map(u64::from));
    out.numbers(span.as_slice().as_flattened());
    out.blob(error.message.as_bytes());
    out.blob(error.help.as_deref().unwrap_or_default().as_bytes());
    out.number(error.notes.len() as u64);
    error.notes.iter().for_each(|note| out.blob(note.as_bytes()));
}

fn read_error(reader: &mut Reader) -> Option<Error> {
    let kind = *KINDS.get(reader.number()? as usize)?;
    let span = <[u64; 3]>::try_from(reader.numbers()?).ok().map(|numbers| numbers.map(|number| number as u32));
    let (message, help) = (reader.text()?.into(), reader.text()?);
    let notes = (0..reader.count()?).map(|_| reader.text().map(String::from)).collect::<Option<_>>()?;
    let span = span.map(|[file, start, end]| Span { file: FileId(file), start, end });
    Some(Box::new(Diagnostic { kind, message, span, notes, help: (!help.is_empty()).then(|| help.into()) }))
}

pub fn write(fault: &Fault, out: &mut Vec<u8>) -> Result<()> {
    let (tag, name, error) = match &fault.problem.cause {
        Cause::Asymmetry => (0, "", None),
        Cause::Verdict(Verdict::Ok | Verdict::Liveness(_) | Verdict::Assumption(_) | Verdict::AssumptionError(_)) => {
            unreachable!("no single state or step gives this verdict")
        }
        Cause::Verdict(Verdict::Deadlock) => (1, "", None),
        Cause::Verdict(Verdict::Invariant(name)) => (2, &name[..], None),
        Cause::Verdict(Verdict::InitialProperty(name)) => (3, &name[..], None),
        Cause::Verdict(Verdict::ActionProperty(name)) => (4, &name[..], None),
        Cause::Verdict(Verdict::Error(error)) => (5, "", Some(error)),
        Cause::Verdict(Verdict::InvariantError(error)) => (6, "", Some(error)),
    };
    out.numbers(&[fault.parent, fault.is_admission.into(), tag]);
    out.blob(name.as_bytes());
    error.into_iter().for_each(|error| write_error(error, out));
    let Some(successor) = &fault.problem.successor else { return Ok(()) };
    let mut encoder = Encoder::default();
    out.number(successor.len() as u64);
    successor.iter().try_for_each(|&value| encoder.encode(value, out))
}

/// Its place and index, which mean something only where it arose, are 0.
pub fn read(reader: &mut Reader) -> Option<Fault> {
    let [parent, is_admission, tag] = reader.numbers()?.try_into().ok()?;
    let name = reader.text()?.to_string();
    let cause = match tag {
        0 => Cause::Asymmetry,
        1 => Cause::Verdict(Verdict::Deadlock),
        2 => Cause::Verdict(Verdict::Invariant(name)),
        3 => Cause::Verdict(Verdict::InitialProperty(name)),
        4 => Cause::Verdict(Verdict::ActionProperty(name)),
        5 => Cause::Verdict(Verdict::Error(read_error(reader)?)),
        6 => Cause::Verdict(Verdict::InvariantError(read_error(reader)?)),
        _ => return None,
    };
    let mut successor = None;
    if let Some(width) = reader.count() {
        Decoder::default().decode_into(reader, width, successor.insert(Vec::new()))?;
    }
    Some(Fault { problem: Problem { index: 0, cause, successor }, parent, place: 0, is_admission: is_admission == 1 })
}

/// Drops a span that points at no expression here, as when the sender's files have other line ends.
pub fn placed(mut fault: Fault, ir: &Ir) -> Fault {
    if let Cause::Verdict(Verdict::Error(error) | Verdict::InvariantError(error)) = &mut fault.problem.cause {
        error.span = error.span.filter(|&span| ir.nodes.iter().any(|node| node.span == span));
    }
    fault
}
