//! Patterns that choose folders and files.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Matches paths relative to some top folder, and everything below a folder that matches.
#[derive(Clone, Debug)]
pub struct Globs(Gitignore);

impl Globs {
    /// As in `.gitignore`: a pattern with no slash matches at any depth.
    pub fn exclusions(patterns: &[String]) -> anyhow::Result<Self> {
        Self::new(patterns.iter().map(|pattern| {
            pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern).to_owned()
        }))
    }

    /// As in a shell: every pattern starts at the top.
    pub fn folders(patterns: &[String]) -> anyhow::Result<Self> {
        Self::new(
            patterns.iter().map(|pattern| format!("/{}", pattern.trim_start_matches("./").trim_start_matches('/'))),
        )
    }

    fn new(patterns: impl ExactSizeIterator<Item = String>) -> anyhow::Result<Self> {
        if patterns.len() == 0 {
            return Ok(Self(Gitignore::empty()));
        }
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            builder.add_line(None, &pattern).map_err(|error| anyhow::anyhow!("{error}; write it like \"envs/*\""))?;
        }
        Ok(Self(builder.build()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, relative: &Path, is_dir: bool) -> bool {
        self.0.matched_path_or_any_parents(relative, is_dir).is_ignore()
    }
}
