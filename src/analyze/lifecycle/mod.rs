//! Lifecycle settings, read from the source because the plan holds none.

use serde_json::Value;

use super::catalogue::Catalogue;
use crate::domain::finding::Finding;

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {}

#[derive(Clone, Copy, Debug)]
pub enum Declared<'a> {
    /// Its module was not found, or one of its files would not parse.
    Unknown,
    /// The source was read, and has no such block.
    Absent,
    Block(&'a Block),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Relative to the root module.
    pub file: String,
    pub line: u32,
    /// `None` for an expression that only the engine can work out.
    pub prevent_destroy: Option<bool>,
    pub create_before_destroy: Option<bool>,
    /// References, without any value that they index by.
    pub replace_triggered_by: Vec<String>,
}

impl Block {
    /// Whether `ignore_changes` covers `path`, as a finding spells it.
    pub fn ignores(&self, _path: &str) -> bool {
        false
    }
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
    pub fn of(&self, _address: &str) -> Declared<'_> {
        Declared::Unknown
    }

    pub fn audit(
        &self,
        _catalogue: &Catalogue,
        _address: &str,
        _resource_type: &str,
        _after: impl FnOnce() -> Value,
    ) -> Option<Finding> {
        None
    }
}
