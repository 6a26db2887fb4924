//! Brings a tree into step with its original, touching only what differs. Every file is a real copy, since a plan
//! can write through a link.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, DirEntry, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::disk::looks_alike;
use super::original::Original;
use super::reach::is_below;
use super::state::{State, is_state};
use crate::files::{if_present, remove};

pub struct Sync<'a> {
    pub original: &'a Original,
    /// The root, and the named paths outside it.
    pub covered: BTreeSet<PathBuf>,
    /// Where an unreadable file is a fault rather than somebody else's business.
    pub needed: &'a BTreeSet<PathBuf>,
    pub data_dir: &'a Path,
    /// Those that were found, for the caller to copy.
    pub states: &'a mut Vec<State>,
}

impl Sync<'_> {
    /// Makes the existing folder `to` hold what it should of `from`, and nothing else.
    pub fn folder(&mut self, from: &Path, to: &Path, is_covered: bool) -> io::Result<()> {
        let entries = fs::read_dir(to)?.map(|entry| entry.map(|entry| (entry.file_name(), entry)));
        let mut present: HashMap<OsString, DirEntry> = entries.collect::<io::Result<_>>()?;
        for (name, found) in if is_covered { list(from)? } else { self.leading_to_covered(from)? } {
            let path = from.join(&name);
            let is_covered = is_covered || self.covered.contains(&path);
            if is_covered && (is_never_copied(&name.to_string_lossy()) || self.is_left_out(&path, found.is_dir())) {
                continue;
            }
            let (copy, there) = (to.join(&name), present.remove(&name).map(|entry| entry.metadata()).transpose()?);
            match self.entry(&path, &found, &copy, there, is_covered) {
                Err(error) if self.can_do_without(&path, &error) => remove(&copy)?,
                Err(error) if error.raw_os_error().is_some() => {
                    return Err(io::Error::new(
                        error.kind(),
                        format!("{}: {error}", self.original.shown(&path).display()),
                    ));
                }
                done => done?,
            }
        }
        present.values().try_for_each(|stray| remove(&stray.path()))
    }

    fn is_left_out(&self, path: &Path, is_dir: bool) -> bool {
        (is_dir && path == self.data_dir) || self.original.is_excluded(path, is_dir)
    }

    fn can_do_without(&self, path: &Path, error: &io::Error) -> bool {
        let is_ours = || is_below(path, self.needed) || self.needed.iter().any(|needed| needed.starts_with(path));
        match error.kind() {
            ErrorKind::NotFound => !path.exists(),
            ErrorKind::PermissionDenied => !is_ours(),
            _ => false,
        }
    }

    fn leading_to_covered(&self, dir: &Path) -> io::Result<Vec<(OsString, Metadata)>> {
        let names: BTreeSet<_> =
            self.covered.iter().filter_map(|path| path.strip_prefix(dir).ok()?.iter().next()).collect();
        // A named path may be no path at all, or one that is closed to us.
        Ok(names
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), dir.join(name).symlink_metadata().ok()?)))
            .collect())
    }

    fn entry(
        &mut self,
        from: &Path,
        found: &Metadata,
        to: &Path,
        there: Option<Metadata>,
        is_covered: bool,
    ) -> io::Result<()> {
        if found.is_dir() {
            if !there.is_some_and(|there| there.is_dir()) {
                remove(to)?;
                fs::create_dir(to)?;
            }
            self.folder(from, to, is_covered)
        } else if found.is_file() && is_covered {
            self.file(from, found, to, there)
        } else if found.is_symlink() {
            self.link(from, to, there)
        } else {
            remove(to)
        }
    }

    fn file(&mut self, from: &Path, found: &Metadata, to: &Path, there: Option<Metadata>) -> io::Result<()> {
        // An edit can keep a file's size and modification time, but not its time of change.
        let is_newer = |there: &Metadata| (there.ctime(), there.ctime_nsec()) > (found.ctime(), found.ctime_nsec());
        match there {
            Some(there) if looks_alike(&there, found) && is_newer(&there) => return Ok(()),
            Some(_) => remove(to)?,
            None => {}
        }
        if is_state(from)? {
            self.states.push(State::new(from.to_owned(), to.to_owned()));
            return Ok(());
        }
        fs::copy(from, to)?;
        File::open(to)?.set_modified(found.modified()?)
    }

    /// A link leads to the copy of its target where there is one.
    fn link(&mut self, from: &Path, to: &Path, there: Option<Metadata>) -> io::Result<()> {
        let Ok(target) = from.canonicalize() else { return remove(to) };
        let is_copied = is_below(&target, &self.covered) || self.covered.iter().any(|path| path.starts_with(&target));
        let depth = |path: &Path| path.components().count();
        let target = match target.strip_prefix(&self.original.base) {
            Ok(inside) if is_copied => {
                Path::new(&"../".repeat(depth(from) - depth(&self.original.base) - 1)).join(inside)
            }
            _ if target.is_file() => return self.file(&target, &target.metadata()?, to, there),
            _ => target,
        };
        if fs::read_link(to).is_ok_and(|current| current == target) {
            return Ok(());
        }
        remove(to)?;
        symlink(target, to)
    }
}

fn list(dir: &Path) -> io::Result<Vec<(OsString, Metadata)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        found.extend(if_present(entry.metadata())?.map(|metadata| (entry.file_name(), metadata)));
    }
    Ok(found)
}

fn is_never_copied(name: &str) -> bool {
    matches!(name, ".git" | ".terraform" | ".terragrunt-cache" | "planwatch.toml")
        || (name.contains(".tfstate.") && (name.ends_with(".backup") || name.ends_with(".lock.info")))
}
