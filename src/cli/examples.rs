//! What `--help` ends with.

pub const ALL: &str = "Examples:
  endive Spec.tla
  endive Spec.tla --grammar lemmas.txt
  endive check Spec.tla

`endive COMMAND --help` has more.";

pub const INFER: &str = "Examples:
  endive infer Spec.tla --grammar lemmas.txt
  endive infer Spec.tla --safety Agreement --larger Five.cfg --out proofs";

pub const CHECK: &str = "Examples:
  endive check Spec.tla
  endive check Spec.tla --config Small.cfg --constant N=5 --coverage
  endive check Spec.tla --report run.html --watch";

pub const INDUCT: &str = "Examples:
  endive induct Spec.tla --invariant Inv
  endive induct Spec.tla --invariant Inv --typeok TypeOK --watch";

pub const PARSE: &str = "Examples:
  endive parse Spec.tla -I ../modules
  endive parse Spec.tla --syntax-only --json";

pub const PROVE: &str = "Examples:
  endive prove Spec.tla --invariant Inv";

pub const SIMULATE: &str = "Examples:
  endive simulate Spec.tla
  endive simulate Spec.tla --behaviours 1000000 --depth 50 --seed 7";

pub const TRACE: &str = "Examples:
  endive trace Spec.tla run.ndjson";

pub const TRANSLATE: &str = "Examples:
  endive translate Spec.tla
  endive translate Spec.tla --check";

pub const EVAL: &str = "Examples:
  endive eval 'SUBSET {1,2}'
  endive eval Quorums --spec Spec.tla
  endive eval";

pub const COMPLETIONS: &str = "Examples:
  endive completions bash > ~/.local/share/bash-completion/completions/endive
  endive completions fish > ~/.config/fish/completions/endive.fish";

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use crate::cli::{Cli, parse};

    #[test]
    fn every_command_has_examples_that_it_accepts() {
        let cli = Cli::command();
        for command in cli.get_subcommands().filter(|command| !command.is_hide_set()).chain([&cli]) {
            let help = command.clone().render_long_help().to_string();
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  endive ")).collect();
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            for example in examples {
                let line = example.split(" > ").next().unwrap().replace("'SUBSET {1,2}'", "S");
                let words: Vec<_> = line.split_whitespace().map(Into::into).collect();
                assert!(parse(&words).is_ok(), "{example}");
            }
        }
    }
}
