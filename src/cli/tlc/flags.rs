//! TLC's command line. Each flag is honoured, or has no bearing on the result and is ignored, or is refused by name.

use std::path::PathBuf;
use std::str::FromStr;

pub const HELP: &str = "\
Usage: endive tlc [FLAGS] SPEC[.tla]

Takes TLC's flags, prints its messages and exits with its codes.

  -config FILE          The configuration [default: SPEC.cfg]
  -workers N|auto       Threads to use [default: auto]
  -deadlock             Do not check for deadlock
  -continue             After a violation, go on with the other invariants and properties
  -inv EXPR             Check this invariant too
  -simulate [num=N]     Check random behaviours; with -depth N and -seed N
  -coverage MINUTES     End with the states that each action gave
  -difftrace            Show only the variables that a step changes
  -dump [dot[,actionlabels][,colorize]] FILE
                        Write the states, or their graph
  -dumpTrace json|tla|dot FILE
                        Write the trace of a fault
  -userFile FILE        Where Print writes
  -nowarning, -suppressMessages CODES
  -tool                 Frame each message, for editors
  -DTLA-Library=DIRS    Look for modules there too

Examples:
  endive tlc -workers auto -config Small.cfg Paxos
  endive tlc -simulate num=1000 -depth 50 Paxos";

/// These tune the JVM or TLC's own storage, or turn off what endive never does.
const IGNORED: [&str; 12] = [
    "-modelcheck",
    "-cleanup",
    "-gzip",
    "-terse",
    "-debug",
    "-nogeneratespecte",
    "-note",
    "-nogeneratespectebin",
    "-notebin",
    "-nomonolith",
    "-ea",
    "-server",
];
const IGNORED_WITH_VALUE: [&str; 8] =
    ["-metadir", "-checkpoint", "-fp", "-fpmem", "-fpbits", "-lncheck", "-maxsetsize", "-tespecoutdir"];

const REFUSED: [(&str, &str); 9] = [
    ("-dfid", "the search is always breadth first"),
    ("-recover", "TLC's checkpoints cannot be read"),
    ("-loadtrace", "use `endive trace` to check a recorded run"),
    ("-generatespecte", "use -dumpTrace tla for the trace as a module"),
    ("-debugger", "there is no debugger"),
    ("-view", "use ALIAS in the .cfg to choose what a trace shows"),
    ("-invlevel", "use -inv 'TLCGet(\"level\") < N'"),
    ("-postcondition", "use POSTCONDITION in the .cfg"),
    ("-messagesaserrors", "endive's warnings do not have TLC's codes"),
];

pub const NO_BINARY_TRACE: &str =
    "-dumpTrace tlc is not supported: only TLC can write its binary format; use -dumpTrace json";

#[derive(Clone, Copy, PartialEq)]
pub enum Dump {
    States,
    Dot { labels: bool, colours: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum TraceFormat {
    Json,
    Tla,
    Dot,
}

#[derive(Default)]
pub struct Flags {
    pub help: bool,
    pub spec: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub workers: Option<u16>,
    pub ignore_deadlock: bool,
    pub keep_going: bool,
    pub invariants: Vec<String>,
    pub simulate: bool,
    /// For each worker.
    pub behaviours: Option<u64>,
    pub depth: Option<i64>,
    pub seed: Option<i64>,
    pub coverage: bool,
    pub difftrace: bool,
    pub dump: Option<(Dump, PathBuf)>,
    pub traces: Vec<(TraceFormat, PathBuf)>,
    /// `-dumpTrace tlc`. Editors pass it on every run, so with `-tool` it gets a warning in place of a refusal.
    pub wants_binary_trace: bool,
    pub user_file: Option<PathBuf>,
    pub no_warnings: bool,
    pub suppressed: Vec<u32>,
    pub tool: bool,
}

fn number<T: FromStr>(flag: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{flag} cannot take the value `{text}`"))
}

fn refused(what: &str, why: &str) -> String {
    format!("{what} is not supported: {why}")
}

/// TLC adds the extension unless it is there.
fn with_extension(name: &str, extension: &str) -> PathBuf {
    if name.ends_with(extension) { name.into() } else { format!("{name}{extension}").into() }
}

impl Flags {
    pub fn parse(words: &[String]) -> Result<Flags, String> {
        let (mut flags, mut words) = (Flags::default(), words.iter().map(String::as_str).peekable());
        while let Some(flag) = words.next() {
            let is_simulate = flag == "-simulate" || flag == "-generate";
            let settings = words.next_if(|next| is_simulate && next.contains('=') && !next.starts_with('-'));
            let mut value = || words.next().ok_or_else(|| format!("{flag} needs a value"));
            match &*flag.to_lowercase() {
                "-h" | "-help" | "--help" => flags.help = true,
                "-config" => {
                    let name = value()?;
                    flags.config =
                        Some(if name.ends_with(".tla") { name.into() } else { with_extension(name, ".cfg") });
                }
                "-workers" => {
                    flags.workers = match value()? {
                        "auto" => None,
                        count => Some(number::<std::num::NonZeroU16>(flag, count)?.get().min(1024)),
                    }
                }
                "-deadlock" => flags.ignore_deadlock = true,
                "-continue" => flags.keep_going = true,
                "-inv" => flags.invariants.push(value()?.into()),
                "-simulate" | "-generate" => flags.simulation(settings.unwrap_or_default())?,
                "-depth" => flags.depth = Some(number(flag, value()?)?),
                "-seed" => flags.seed = Some(number(flag, value()?)?),
                "-aril" if value()? == "0" => {}
                "-aril" => return Err(refused(flag, "the seed alone decides the behaviours")),
                "-coverage" => flags.coverage = number::<u32>(flag, value()?).map(|_| true)?,
                "-difftrace" => flags.difftrace = true,
                "-dump" => {
                    let first = value()?;
                    flags.dump = Some(match first.split(',').next() {
                        Some("dot") => (graph_options(first)?, with_extension(value()?, ".dot")),
                        _ if first.starts_with("class,") => return Err(refused("-dump class", "no Java is run")),
                        _ => (Dump::States, with_extension(first, ".dump")),
                    });
                }
                "-dumptrace" => match (value()?, value()?) {
                    (format, _) if format.eq_ignore_ascii_case("tlc") => flags.wants_binary_trace = true,
                    (format, path) => flags.traces.push((trace_format(format)?, path.into())),
                },
                "-userfile" => flags.user_file = Some(value()?.into()),
                "-nowarning" => flags.no_warnings = true,
                "-suppressmessages" => {
                    flags.suppressed = value()?.split(',').map(|code| number(flag, code)).collect::<Result<_, _>>()?;
                }
                "-tool" => flags.tool = true,
                lower if IGNORED.contains(&lower) => {}
                lower if IGNORED_WITH_VALUE.contains(&lower) => drop(value()?),
                lower if let Some((_, why)) = REFUSED.iter().find(|(name, _)| *name == lower) => {
                    return Err(refused(flag, why));
                }
                _ if let Some(folders) = flag.strip_prefix("-DTLA-Library=") => {
                    flags.include.extend(std::env::split_paths(folders));
                }
                _ if flag.starts_with("-X") || flag.starts_with("-Dtlc2.") => {}
                _ if flag.starts_with('-') => return Err(format!("unrecognized option: {flag}")),
                _ if flags.spec.is_some() => return Err(format!("more than one input file: {flag}")),
                _ => flags.spec = Some(with_extension(flag, ".tla")),
            }
        }
        if flags.wants_binary_trace && !flags.tool {
            return Err(NO_BINARY_TRACE.into());
        }
        if flags.simulate && flags.dump.is_some() {
            return Err(refused("-dump with -simulate", "a simulation keeps no states"));
        }
        Ok(flags)
    }

    fn simulation(&mut self, settings: &str) -> Result<(), String> {
        self.simulate = true;
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            match setting.strip_prefix("num=") {
                Some(count) => self.behaviours = Some(number::<std::num::NonZeroU64>("num=", count)?.get()),
                None => return Err(refused(&format!("-simulate {setting}"), "only num=N is")),
            }
        }
        Ok(())
    }
}

fn graph_options(list: &str) -> Result<Dump, String> {
    let options: Vec<_> = list.split(',').skip(1).collect();
    match options.iter().find(|option| !["actionlabels", "colorize"].contains(option)) {
        Some(other) => Err(refused(&format!("-dump dot,{other}"), "only actionlabels and colorize are")),
        None => Ok(Dump::Dot { labels: options.contains(&"actionlabels"), colours: options.contains(&"colorize") }),
    }
}

fn trace_format(name: &str) -> Result<TraceFormat, String> {
    match &*name.to_lowercase() {
        "json" => Ok(TraceFormat::Json),
        "tla" => Ok(TraceFormat::Tla),
        "dot" => Ok(TraceFormat::Dot),

        _ => Err(refused(&format!("-dumpTrace {name}"), "only json, tla and dot are")),
    }
}
