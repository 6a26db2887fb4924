//! Where a workspace's code comes from: folders, git checkouts and discovery.

pub mod modules;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::Workspace;
use crate::domain::failure::Failure;
use crate::domain::tracked::Commits;

pub struct Sources {}

/// A workspace's private copy, in step with its source. Dropping it removes any copied state.
pub struct Checkout {
    /// The root module in the user's folder or our checkout.
    pub original: PathBuf,
    /// The root module in the copy.
    pub copy: PathBuf,
    /// The top of the copy, and the top of what it stands for.
    pub roots: (PathBuf, PathBuf),
    pub commit: Option<String>,
    /// Changes when the module's code or the local modules that it calls do; state does not count.
    pub code_version: String,
}

impl Sources {
    pub fn new(_data_dir: &Path) -> Self {
        Self {}
    }

    pub async fn checkout(&self, _workspace: &Workspace) -> Result<Checkout, Box<Failure>> {
        unimplemented!()
    }

    /// The commits after `from` up to `to`, when the repository still has them.
    pub async fn commits(&self, _workspace: &Workspace, _from: &str, _to: &str) -> Option<Commits> {
        unimplemented!()
    }

    /// Removes state copied by runs whose planwatch died.
    pub async fn clean_up(&self) -> anyhow::Result<()> {
        unimplemented!()
    }

    /// Removes the copies of workspaces outside `keep`, and repositories that none uses.
    pub async fn prune(&self, _keep: &BTreeSet<String>) -> anyhow::Result<()> {
        unimplemented!()
    }
}
