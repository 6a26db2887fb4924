//! A secret given in the file, by environment variable or by file, and read only when needed.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use secrecy::SecretString;

#[derive(Clone, Debug)]
pub struct Secret {
    /// The configuration key, such as `channels.ops.url`, for errors.
    key: String,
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
        let place = match (inline, env, file) {
            (None, None, None) => return Ok(None),
            (Some(value), None, None) => Place::Inline(value.into()),
            (None, Some(name), None) => Place::Env(name),
            (None, None, Some(path)) => Place::File(base.join(path)),
            _ => bail!("{key} is given more than one way; keep one of {key}, {key}_env and {key}_file"),
        };
        Ok(Some(Self { key: key.to_owned(), place }))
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

    pub fn reveal(&self) -> anyhow::Result<SecretString> {
        let key = &self.key;
        let value = match &self.place {
            Place::Inline(value) => return Ok(value.clone()),
            Place::Env(name) => std::env::var(name)
                .ok()
                .with_context(|| format!("{key}_env names {name}, which is not set; export it"))?,
            Place::File(path) => std::fs::read_to_string(path)
                .with_context(|| format!("{key}_file names {}, which cannot be read", path.display()))?,
        };
        ensure!(!value.trim().is_empty(), "{key} is empty; set it or remove the key");
        Ok(value.trim().into())
    }
}
