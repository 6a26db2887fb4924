//! Local state, which holds secrets and so is in the copy only while a run needs it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::disk::looks_alike;
use crate::files::{children, file_name, if_present};

pub const DEFAULT_NAME: &str = "terraform.tfstate";

pub struct State {
    pub from: PathBuf,
    pub to: PathBuf,
    /// The original as it was when copied.
    seen: Option<Metadata>,
}

impl State {
    pub fn new(from: PathBuf, to: PathBuf) -> Self {
        Self { from, to, seen: None }
    }

    pub fn copy(&mut self) -> io::Result<()> {
        self.seen = if_present(self.from.metadata())?;
        if_present(fs::copy(&self.from, &self.to)).map(drop)
    }

    pub fn has_moved(&self) -> bool {
        !self.from.metadata().ok().zip(self.seen.as_ref()).is_some_and(|(now, seen)| looks_alike(&now, seen))
    }
}

/// The local backend lets a state have any name.
pub fn is_state(file: &Path) -> io::Result<bool> {
    let mut start = Vec::with_capacity(256);
    File::open(file)?.take(256).read_to_end(&mut start)?;
    let has = |key: &[u8]| memmem::find(&start, key).is_some();
    Ok(file_name(file).ends_with(".tfstate") || (start.starts_with(b"{") && has(b"\"serial\"") && has(b"\"lineage\"")))
}

/// A Terragrunt unit with no backend has its state in its cache. One beside the unit would be copied over it, and
/// of several nothing says which is current.
pub fn cached_by_terragrunt(unit: &Path) -> Option<PathBuf> {
    let mut folders = vec![unit.join(".terragrunt-cache")];
    let mut states = Vec::new();
    while let Some(folder) = folders.pop() {
        states.extend(Some(folder.join(DEFAULT_NAME)).filter(|state| state.metadata().is_ok_and(|it| it.len() > 0)));
        let is_searched = |path: &PathBuf| !file_name(path).starts_with('.') && path.is_dir() && !path.is_symlink();
        folders.extend(children(&folder).into_iter().filter(is_searched));
    }
    states.pop().filter(|_| states.is_empty() && !unit.join(DEFAULT_NAME).exists())
}
