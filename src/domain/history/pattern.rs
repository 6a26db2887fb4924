//! Globs for addresses, types and attribute paths.

/// Only `*` and `?` are special: brackets and quotes are part of an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(pub String);

impl Pattern {
    /// Itself and whatever lies inside it, as `-target` reads an address: `aws_instance.web` covers
    /// `aws_instance.web[0]`, and `module.app` its resources.
    pub fn with_children(&self) -> [Self; 3] {
        ["", "[*", ".*"].map(|inside| Self(format!("{}{inside}", self.0)))
    }

    /// One test that all of [`Self::with_children`] pass, and an index can serve.
    pub fn as_prefix(&self) -> Self {
        Self(format!("{}*", self.0.trim_end_matches('*')))
    }

    /// One test that the JSON text of a list passes if any of its strings starts with this pattern.
    pub fn inside_json(&self) -> Self {
        let escapes_itself = |c: char| matches!(c, '"' | '\\' | '?') || c.is_control();
        Self(format!("*{}", self.0.replace(escapes_itself, "*").trim_start_matches('*'))).as_prefix()
    }
}
