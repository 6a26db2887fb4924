//! A workspace's private copy.
//!
//! A run has a whole tree to itself, always at the same path. Afterwards the tree becomes a spare, which the next
//! run on the same source takes by renaming it and brings into step. So there are as many trees as there were runs
//! at once, however many workspaces there are.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{self, COPIES, LOCK, REPOS, SPARES, TREES, io_failure};
use super::git::Head;
use super::original::Original;
use super::reach::{Reach, is_below};
use super::state::{self, State};
use super::sync::Sync;
use super::{Checkout, Outcome, failure};
use crate::config::Workspace;
use crate::files::{children, file_name, if_present, remove};

/// The runner's files in the root module, which stay with the workspace from run to run.
const RUNNER_FILES: [&str; 2] = [".terraform", ".terraform.lock.hcl"];

const TREE: &str = "tree";
const KEPT: &str = "kept";
const USES: &str = "uses";

pub struct PrivateCopy {
    original: Original,
    tree: PathBuf,
    /// Where the runner's files wait between runs.
    kept: PathBuf,
    /// Where the tree goes afterwards.
    spare: PathBuf,
    needed: BTreeSet<PathBuf>,
    states: Vec<State>,
    is_whole: bool,
    lock: File,
}

pub fn make(data_dir: &Path, workspace: &Workspace, original: Original, head: Option<Head>) -> Outcome<Checkout> {
    disk::create_private(data_dir).map_err(io_failure)?;
    let data_dir = data_dir.canonicalize().map_err(io_failure)?;
    let reach = Reach::of(&original, workspace);
    refuse_missing_code(&original, &reach, &data_dir)?;
    let (code_version, needed) = (reach.code_version(), reach.paths);
    let mut private =
        PrivateCopy::claim(&disk::home(&data_dir), &workspace.name, original, needed).map_err(io_failure)?;
    private.fill(&data_dir, head.as_ref()).map_err(io_failure)?;
    let original = &private.original;
    let holds_all = |dir: &&Path| private.needed.iter().all(|path| path.starts_with(dir));
    let top =
        original.root.ancestors().take_while(|dir| *dir != original.base).find(holds_all).unwrap_or(&original.root);
    Ok(Checkout {
        original: original.module.clone(),
        copy: private.mirror_of(&original.module),
        roots: (private.mirror_of(top), top.to_owned()),
        commit: head.and_then(|head| head.commit),
        code_version,
        private,
    })
}

/// A plan that lacks part of its code would destroy what that part made.
fn refuse_missing_code(original: &Original, reach: &Reach<'_>, data_dir: &Path) -> Outcome<()> {
    if data_dir.starts_with(&original.root) && reach.code.iter().any(|path| path.starts_with(data_dir)) {
        return Err(failure("data_dir holds files that the module needs", "Give data_dir a folder of its own"));
    }
    match reach.code.iter().find(|path| path.exists() && original.is_excluded(path, path.is_dir())) {
        Some(path) => Err(failure(
            format!("exclude leaves out {}, which the module needs", original.shown(path).display()),
            "Narrow the pattern",
        )),
        None => Ok(()),
    }
}

impl PrivateCopy {
    fn claim(home: &Path, name: &str, original: Original, needed: BTreeSet<PathBuf>) -> io::Result<Self> {
        let dir = home.join(COPIES).join(name);
        let lock = disk::lock(&dir)?;
        let uses: Vec<_> = original.uses.iter().map(|path| path.to_string_lossy()).collect();
        fs::write(dir.join(USES), uses.join("\n"))?;
        let (tree, spares) = (dir.join(TREE), home.join(&original.uses[0]));
        let spare = spares.join(name);
        remove(&tree)?;
        if ![spare.clone()].into_iter().chain(children(&spares)).any(|spare| fs::rename(spare, &tree).is_ok()) {
            fs::create_dir(&tree)?;
        }
        // What was kept for another module or repository is of no use.
        let kept = dir.join(KEPT).join(disk::key((original.shown(&original.module), original.uses.get(1))));
        children(&dir.join(KEPT)).iter().filter(|other| **other != kept).try_for_each(|other| remove(other))?;
        Ok(Self { original, tree, kept, spare, needed, states: Vec::new(), is_whole: false, lock })
    }

    fn fill(&mut self, data_dir: &Path, head: Option<&Head>) -> io::Result<()> {
        let Self { original, needed, states, .. } = self;
        let outside = needed.iter().filter(|path| !path.starts_with(&original.root));
        let covered = outside.chain([&original.root]).cloned().collect();
        Sync { original, covered, needed, data_dir, states }.folder(&original.base, &self.tree, false)?;
        if let Some((top, head)) = self.original.repository.as_ref().zip(head) {
            head.imitate(&self.mirror_of(top).join(".git"))?;
        }
        move_runner_files(&self.kept, &self.mirror_of(&self.original.module))?;
        for unit in &self.needed {
            let to = self.mirror_of(unit).join(state::DEFAULT_NAME);
            self.states.extend(state::cached_by_terragrunt(unit).map(|from| State::new(from, to)));
        }
        // Last, so that a shutdown during a long copy leaves none behind.
        self.states.iter_mut().try_for_each(State::copy)?;
        self.is_whole = true;
        Ok(())
    }

    fn mirror_of(&self, path: &Path) -> PathBuf {
        self.tree.join(path.strip_prefix(&self.original.base).unwrap_or(Path::new("")))
    }

    pub fn state_moved(&self) -> bool {
        self.states.iter().any(|state| is_below(&state.from, &self.needed) && state.has_moved())
    }

    fn release(&self) -> io::Result<()> {
        self.states.iter().try_for_each(|state| remove(&state.to))?;
        let module = self.mirror_of(&self.original.module);
        disk::create_private(&self.kept)?;
        move_runner_files(&module, &self.kept)?;
        self.spare.parent().map_or(Ok(()), disk::create_private)?;
        fs::rename(&self.tree, &self.spare)
    }
}

impl Drop for PrivateCopy {
    fn drop(&mut self) {
        let is_released = self.is_whole && self.release().is_ok();
        if !is_released && let Err(error) = remove(&self.tree).and(remove(&self.kept)) {
            tracing::warn!(copy = %self.tree.display(), %error, "a private copy, which may hold state, could not be removed");
        }
        // Closing it would not do while another thread's new child still shares the descriptor.
        let _ = self.lock.unlock();
    }
}

fn move_runner_files(from: &Path, to: &Path) -> io::Result<()> {
    RUNNER_FILES.iter().try_for_each(|name| {
        remove(&to.join(name))?;
        if_present(fs::rename(from.join(name), to.join(name))).map(drop)
    })
}

pub fn remove_abandoned(home: &Path) -> io::Result<()> {
    for dir in children(&home.join(COPIES)).iter().filter(|dir| dir.join(TREE).exists()) {
        if let Some(_lock) = disk::try_lock(&dir.join(LOCK))? {
            remove(&dir.join(KEPT))?;
            remove(&dir.join(TREE))?;
        }
    }
    Ok(())
}

/// `used` starts as the repositories and trees that this process expects to need.
pub fn prune(home: &Path, keep: &BTreeSet<String>, mut used: BTreeSet<PathBuf>) -> io::Result<()> {
    for dir in children(&home.join(COPIES)) {
        if keep.contains(file_name(&dir)) || !remove_if_idle(&dir)? {
            used.extend(fs::read_to_string(dir.join(USES)).unwrap_or_default().lines().map(PathBuf::from));
        }
    }
    for kind in [SPARES, TREES, REPOS] {
        for dir in children(&home.join(kind)).iter().filter(|dir| !used.contains(&Path::new(kind).join(file_name(dir))))
        {
            remove_if_idle(dir)?;
        }
    }
    Ok(())
}

fn remove_if_idle(dir: &Path) -> io::Result<bool> {
    match if_present(disk::try_lock(&dir.join(LOCK)))? {
        Some(None) => Ok(false),
        _lock => remove(dir).map(|()| true),
    }
}
