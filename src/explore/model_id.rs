//! What tells one model from another, for checkpoints and for peers: the texts that the user wrote.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::diagnostic::Sources;

/// The name and the digest of each text, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelId(std::collections::BTreeMap<String, String>);

fn digest(text: &str) -> String {
    format!("{:032x}", xxh3_128(text.lines().join("\n").as_bytes()))
}

impl ModelId {
    /// Of the files among `sources`, the environment variables that they name for `IOEnv`, and the `constants` of the
    /// command line. Folders and line ends do not count.
    pub fn new(sources: &Sources, constants: &[String]) -> ModelId {
        let mut id = ModelId::default();
        for source in sources.iter().filter(|source| source.path.exists()) {
            let name = source.path.file_name().unwrap_or_default().to_string_lossy();
            let name = if name.ends_with(".tla") { &name } else { "the configuration" };
            // A later text under the same path is endive's translation of it.
            id.0.entry(name.into()).or_insert_with(|| digest(&source.text));
        }
        if sources.iter().any(|source| source.path.exists() && source.text.contains("IOEnv")) {
            for (name, value) in std::env::vars_os() {
                let name = name.to_string_lossy();
                let forms = [format!(".{name}"), format!("\"{name}\"")];
                if sources.iter().any(|it| it.path.exists() && forms.iter().any(|form| it.text.contains(form))) {
                    id.0.insert(format!("the environment variable {name}"), digest(&value.to_string_lossy()));
                }
            }
        }
        if !constants.is_empty() {
            id.0.insert("--constant".into(), digest(&constants.join("\n")));
        }
        id
    }

    /// For a file name.
    pub fn short(&self) -> String {
        digest(&self.0.iter().map(|(name, digest)| format!("{name} {digest}")).join("\n"))[..12].into()
    }

    /// Names what differs, if anything does.
    pub fn difference(&self, other: &ModelId) -> Option<String> {
        let names = self.0.keys().merge(other.0.keys()).dedup();
        let names = names.filter(|&name| self.0.get(name) != other.0.get(name)).collect_vec();
        let verb = if names.len() == 1 { "differs" } else { "differ" };
        (!names.is_empty()).then(|| format!("{} {verb}", names.iter().join(" and ")))
    }
}
