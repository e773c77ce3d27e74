//! The primitives of Json, CSV and IOUtils. Paths are relative to the working directory, as in TLC.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value as Json;

use super::primitive::{Entry, native};
use super::{Effect, Primitive};
use crate::diagnostic::{ErrorKind, Result, Sources};
use crate::fault;
use crate::value::{Value, View, deeper};

macro_rules! effect {
    ($kind:ident, $name:literal, $arity:literal, $run:expr) => {
        ($name, &[0; $arity], Primitive::Effect(Effect::$kind(native!($name, $run))))
    };
}

const NO_PROCESS: Primitive = Primitive::Refused("a spec never starts a process");
const NO_BINARY: Primitive =
    Primitive::Refused("it uses TLC's own binary format; the Json module reads and writes values");

pub(super) static PRIMITIVES: &[Entry] = &[
    native!("ToJson", 1, |args| json_text(args[0])),
    native!("ToJsonArray", 1, |args| match args[0].settled()?.view() {
        View::Set(_) | View::Seq(_) => json_text(args[0]),
        _ => Err(args[0].is_not("a set or a sequence")),
    }),
    native!("ToJsonObject", 1, |args| match args[0].view() {
        View::Seq(items) => json_text(Value::from_pairs((0..).map(Value::int).zip(items.iter().copied()))?),
        _ => args[0].domain().and_then(|_| json_text(args[0])),
    }),
    effect!(Native, "JsonDeserialize", 1, |args| parsed(&read(args[0])?, args[0], 1)),
    effect!(Native, "ndJsonDeserialize", 1, |args| {
        let text = read(args[0])?;
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        Ok(Value::seq(&lines.map(|(line, number)| parsed(line, args[0], number)).collect::<Result<Vec<_>>>()?))
    }),
    effect!(Write, "JsonSerialize", 2, |args| write(args[0], &to_json(args[1])?.to_string(), false)),
    effect!(Write, "ndJsonSerialize", 2, |args| {
        let lines: Result<String> = args[1].as_seq()?.iter().map(|&item| Ok(format!("{}\n", to_json(item)?))).collect();
        write(args[0], &lines?, false)
    }),
    effect!(Write, "CSVWrite", 3, |args| write(args[2], &filled(args[0].as_str()?, args[1].as_seq()?)?, true)),
    effect!(Write, "CSVWriteRecord", 4, |args| {
        let (record, separator) = (args[0], args[1].as_str()?);
        let names: Vec<_> = record.pairs()?.map(|(name, _)| name.as_str()).try_collect()?;
        let heading = if args[2].as_bool()? { names.join(separator) + "\n" } else { String::new() };
        write(args[3], &format!("{heading}{}\n", record.function_values()?.iter().join(separator)), true)
    }),
    effect!(Native, "CSVRead", 3, |args| csv_rows(args[0].as_seq()?, args[1].as_str()?, &read_if_there(args[2])?)),
    effect!(Native, "CSVRecords", 1, |args| Ok(Value::int(read_if_there(args[0])?.lines().count() as i64))),
    effect!(Native, "Deserialize", 2, |args| read_as_result(args[0], args[1])),
    native!("IOEnv", 0, |_| {
        let text = |word: std::ffi::OsString| Value::computed_string(&word.to_string_lossy());
        Value::from_pairs(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
    }),
    native!("atoi", 1, |args| args[0]
        .as_str()?
        .parse()
        .map(Value::int)
        .map_err(|_| args[0].is_not("an integer's digits"))),
    ("Serialize", &[0; 3], Primitive::Refused("the Json and CSV modules write files")),
    ("IOSerialize", &[0; 3], NO_BINARY),
    ("IODeserialize", &[0; 2], NO_BINARY),
    ("IOExec", &[0], NO_PROCESS),
    ("IOEnvExec", &[0; 2], NO_PROCESS),
    ("IOExecTemplate", &[0; 2], NO_PROCESS),
    ("IOEnvExecTemplate", &[0; 3], NO_PROCESS),
];

fn read(path: Value) -> Result<String> {
    let mut sources = Sources::default();
    let file = sources.read(Path::new(path.as_str()?), ErrorKind::Evaluation)?;
    Ok(sources.get(file).text.clone())
}

fn read_if_there(path: Value) -> Result<String> {
    if Path::new(path.as_str()?).exists() { read(path) } else { Ok(String::new()) }
}

/// IOUtils reports a failure as a value.
fn read_as_result(path: Value, options: Value) -> Result<Value> {
    let option = |name| options.apply(Value::computed_string(name))?.as_str();
    if option("format")? != "TXT" || !["UTF-8", "US-ASCII"].contains(&option("charset")?) {
        return Err(options.is_not(r#"[format |-> "TXT", charset |-> "UTF-8"]"#));
    }
    let (code, out, err) =
        read(path).map_or_else(|error| (1, String::new(), error.message), |text| (0, text, String::new()));
    let text = Value::computed_string;
    Value::from_pairs([
        (text("exitValue"), Value::int(code)),
        (text("stdout"), text(&out)),
        (text("stderr"), text(&err)),
    ])
}

fn write(path: Value, text: &str, append: bool) -> Result<Value> {
    let path = Path::new(path.as_str()?);
    let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| {
        OpenOptions::new()
            .create(true)
            .write(true)
            .append(append)
            .truncate(!append)
            .open(path)?
            .write_all(text.as_bytes())
    });
    written.map(|()| Value::TRUE).map_err(|error| fault!("cannot write {}: {error}", path.display()))
}

fn json_text(value: Value) -> Result<Value> {
    Ok(Value::computed_string(&to_json(value)?.to_string()))
}

pub fn to_json(value: Value) -> Result<Json> {
    deeper(|| match value.settled()?.view() {
        View::Bool(truth) => Ok(truth.into()),
        View::Int(number) => Ok(number.into()),
        View::Str(text) | View::Model(text) => Ok(text.into()),
        View::Set(items) | View::Seq(items) => items.iter().map(|&item| to_json(item)).collect(),
        View::Function { keys, values } => {
            let name = |key: &Value| key.as_str().map_or_else(|_| key.to_string(), str::to_owned);
            keys.iter()
                .zip(values)
                .map(|(key, &value)| Ok((name(key), to_json(value)?)))
                .try_collect()
                .map(Json::Object)
        }
        View::Lazy(_) => Err(value.is_not("a finite value")),
    })
}

/// `text` starts at line `first` of the file.
fn parsed(text: &str, path: Value, first: usize) -> Result<Value> {
    let json = serde_json::from_str(text).map_err(|error| {
        let line = first + error.line().saturating_sub(1);
        let cause = error.to_string();
        fault!(
            "{path} is not JSON at line {line}, column {}: {}",
            error.column(),
            cause.split(" at line").next().unwrap_or_default()
        )
    });
    from_json(&json?).map_err(|error| error.note(format!("while reading {path}")))
}

fn from_json(json: &Json) -> Result<Value> {
    match json {
        Json::Bool(truth) => Ok(Value::bool(*truth)),
        Json::Number(number) if let Some(number) = number.as_i64() => Ok(Value::int(number)),
        Json::String(text) => Ok(Value::computed_string(text)),
        Json::Array(items) => Ok(Value::seq(&items.iter().map(from_json).collect::<Result<Vec<_>>>()?)),
        Json::Object(fields) => {
            let pairs = fields.iter().map(|(name, value)| Ok((Value::computed_string(name), from_json(value)?)));
            Value::from_pairs(pairs.collect::<Result<Vec<_>>>()?)
        }
        Json::Null | Json::Number(_) => Err(fault!("the JSON value {json} has no counterpart in TLA+")),
    }
}

/// A line in the manner of Java's `String.format`: `%s` is the next value, and `%2$s` the second.
fn filled(template: &str, values: &[Value]) -> Result<String> {
    let (mut line, mut rest, mut next) = (String::new(), template, 0);
    while let Some((before, after)) = rest.split_once('%') {
        line.push_str(before);
        let end = after.find(['s', 'n', '%']).ok_or_else(|| fault!("the template {template:?} has a stray `%`"))?;
        let position = match after.split_at(end) {
            ("", kind) if kind.starts_with('s') => {
                next += 1;
                Some(next)
            }
            (number, kind) if kind.starts_with('s') => number.strip_suffix('$').and_then(|digits| digits.parse().ok()),
            _ => None,
        };
        match (&after[..=end], position.and_then(|position: usize| values.get(position.checked_sub(1)?))) {
            ("%", _) => line.push('%'),
            ("n", _) => line.push('\n'),
            (_, Some(value)) => line.push_str(&value.to_string()),
            (field, None) => return Err(fault!("no value fits `%{field}` in the template {template:?}")),
        }
        rest = &after[end + 1..];
    }
    Ok(line + rest + "\n")
}

fn csv_rows(columns: &[Value], separator: &str, text: &str) -> Result<Value> {
    let row = |(line, number): (&str, usize)| {
        let cells: Vec<_> = line.split(separator).map(Value::computed_string).collect();
        if cells.len() < columns.len() {
            return Err(fault!("line {number} of the file has {} columns, not {}", cells.len(), columns.len()));
        }
        Value::from_pairs(columns.iter().copied().zip(cells))
    };
    Ok(Value::seq(&text.lines().zip(1..).map(row).collect::<Result<Vec<_>>>()?))
}
