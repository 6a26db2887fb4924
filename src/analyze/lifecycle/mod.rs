//! Lifecycle settings, read from the source because the plan holds none.

mod audit;
mod hcl;
mod json;
mod module;
mod rollout;

use std::sync::Arc;

use serde_json::{Map, Value};

use super::path::{is_index, steps};
pub use module::{Module, configuration_files};

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub root: Arc<Module>,
    /// The files that would not parse and the modules that were not found.
    pub unread: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Declared<'a> {
    /// Its module was not found, or has a file that would not parse.
    Unknown,
    /// The source was read, and has no such block.
    Absent,
    Block(&'a Block),
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Relative to the root module.
    pub file: String,
    pub line: u32,
    /// `None` for an expression that only the engine can work out.
    pub prevent_destroy: Option<bool>,
    pub create_before_destroy: Option<bool>,
    /// References, as they are written.
    pub replace_triggered_by: Vec<String>,
    ignore_changes: IgnoreChanges,
    /// The arguments, with null for all that is not constant. They are compared, and never shown.
    constants: Map<String, Value>,
}

#[derive(Clone, Debug, Default)]
struct IgnoreChanges {
    /// As they are written; [`IgnoreChanges::ALL`] stands alone.
    paths: Vec<String>,
    has_comment: bool,
}

impl IgnoreChanges {
    const ALL: &str = "all";

    fn is_all(&self) -> bool {
        self.paths == [Self::ALL]
    }
}

impl Block {
    /// Whether `ignore_changes` covers `path`, as a finding spells it.
    pub fn ignores(&self, path: &str) -> bool {
        // The providers that have these work them out from `tags` and `labels`.
        let alias = |name| match name {
            "tags_all" => "tags",
            "effective_labels" => "labels",
            _ => name,
        };
        let covers = |ignored: &String| {
            let mut below = keys(path);
            keys(ignored).all(|key| below.next().is_some_and(|name| [name, alias(name)].contains(&key)))
        };
        self.ignore_changes.is_all() || self.ignore_changes.paths.iter().any(covers)
    }
}

/// The steps of a path, so that `tags["a"]` is `tags.a` and `disk[0]` is `disk.0`.
fn keys(path: &str) -> impl Iterator<Item = &str> {
    steps(path).map(|(step, _)| step.trim_matches(['[', ']', ' ']).trim_matches('"'))
}

impl<'a> Declared<'a> {
    pub fn block(self) -> Option<&'a Block> {
        match self {
            Self::Block(block) => Some(block),
            Self::Unknown | Self::Absent => None,
        }
    }

    /// Deleting a block deletes its guard.
    pub fn prevent_destroy(self) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Absent => Some(false),
            Self::Block(block) => block.prevent_destroy,
        }
    }
}

impl Lifecycle {
    /// The block behind a managed resource's address, which may have modules and instance keys.
    pub fn of(&self, address: &str) -> Declared<'_> {
        let mut names = steps(address).map(|(step, _)| step).filter(|step| !is_index(step));
        let mut module = &*self.root;
        while let (Some(kind), Some(name)) = (names.next(), names.next()) {
            let missing = if module.is_whole { Declared::Absent } else { Declared::Unknown };
            match (kind, module.calls.get(name)) {
                ("data" | "ephemeral", _) => break,
                ("module", Some(call)) => module = &call.module,
                ("module", None) => return missing,
                _ => return module.resources.get(kind).and_then(|all| all.get(name)).map_or(missing, Declared::Block),
            }
        }
        Declared::Unknown
    }
}
