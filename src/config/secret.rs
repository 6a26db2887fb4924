//! A secret given in the file, by environment variable or by file, and read only when needed.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use secrecy::SecretString;

use super::values::resolve;
use crate::files::read_text;

#[derive(Clone, Debug)]
pub struct Secret {
    /// The configuration key, such as `channels.ops.url`, for errors.
    key: String,
    /// What ends the key where it is written: `_env`, `_file` or nothing.
    suffix: &'static str,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Inline(SecretString),
    Env(String),
    File(PathBuf),
}

impl Secret {
    /// From the keys `KEY`, `KEY_env` and `KEY_file`; a relative file starts at `base`.
    pub fn choose(
        key: &str,
        inline: Option<String>,
        env: Option<String>,
        file: Option<PathBuf>,
        base: &Path,
    ) -> anyhow::Result<Option<Self>> {
        let (suffix, place) = match (inline, env, file) {
            (None, None, None) => return Ok(None),
            (Some(value), None, None) => ("", Place::Inline(value.into())),
            (None, Some(name), None) => ("_env", Place::Env(name)),
            (None, None, Some(path)) => ("_file", Place::File(resolve(base, &path))),
            _ => bail!("{key} is given more than one way; keep one of {key}, {key}_env and {key}_file"),
        };
        Ok(Some(Self { key: key.to_owned(), suffix, place }))
    }

    pub(super) fn inline(key: &str, value: &str) -> Self {
        Self { key: key.to_owned(), suffix: "", place: Place::Inline(value.into()) }
    }

    pub(super) fn from_env(key: &str, name: &str) -> Self {
        Self { key: key.to_owned(), suffix: "", place: Place::Env(name.to_owned()) }
    }

    pub(super) fn from_file(key: &str, path: PathBuf) -> Self {
        Self { key: key.to_owned(), suffix: "", place: Place::File(path) }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn variable(&self) -> Option<&str> {
        match &self.place {
            Place::Env(name) => Some(name),
            Place::Inline(_) | Place::File(_) => None,
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match &self.place {
            Place::File(path) => Some(path),
            Place::Inline(_) | Place::Env(_) => None,
        }
    }

    pub fn reveal(&self) -> anyhow::Result<SecretString> {
        let Self { key, suffix, place } = self;
        let value = match place {
            Place::Inline(value) => return Ok(value.clone()),
            // What is not shaped like a name may be the secret itself, pasted under the wrong key.
            Place::Env(name) => std::env::var(name).map_err(|_| match looks_like_a_name(name) {
                true => anyhow!("{key}{suffix} names {name}, which is not set; export it"),
                false => anyhow!("{key}{suffix} names no variable that is set; give a variable's name, not its value"),
            })?,
            Place::File(path) => read_text(path).map_err(|error| match path.parent().is_some_and(Path::exists) {
                true => anyhow!("{key}{suffix} names {}, which cannot be read: {error}", path.display()),
                false => anyhow!("{key}{suffix} names a file in a folder that does not exist; correct the path"),
            })?,
        };
        // A variable handed on to a plan is handed on as it is.
        if suffix.is_empty() && self.variable().is_some() {
            return Ok(value.into());
        }
        ensure!(!value.trim().is_empty(), "{key} is empty; set it or remove the key");
        Ok(value.trim().into())
    }
}

fn looks_like_a_name(text: &str) -> bool {
    let is_plain = |letters: &str| letters.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let is_lowercase_words = text.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    is_plain(text) || is_lowercase_words || text.starts_with("TF_")
}
