//! Runs Terraform, OpenTofu and Terragrunt without letting them change anything.

pub mod relay;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::config::Workspace;
use crate::domain::failure::Failure;
use crate::domain::run::{Engine, Timings, Toolchain};

/// Why a step gave no result.
#[derive(Debug)]
pub enum Stop {
    Failed(Box<Failure>),
    Interrupted,
}

pub struct Job {
    pub workspace: Arc<Workspace>,
    /// The root module in the user's folder or our checkout. Nothing is written there.
    pub original: PathBuf,
    /// The root module in this workspace's private copy.
    pub copy: PathBuf,
    /// Environment variables that must not reach the engine.
    pub hidden_env: Vec<String>,
    pub cancel: CancellationToken,
    /// Prints the engine's own errors on stderr. They can quote secrets.
    pub show_errors: bool,
}

/// The program that a workspace runs, or an error that names the key to fix.
pub fn find_engine(_workspace: &Workspace) -> anyhow::Result<(Engine, PathBuf)> {
    unimplemented!()
}

pub struct Runner {}

impl Runner {
    pub fn new(_data_dir: &Path) -> Self {
        Self {}
    }

    /// Ends the processes and removes the files of runs whose planwatch died.
    pub async fn clean_up(&self) -> anyhow::Result<()> {
        unimplemented!()
    }

    /// Removes what only workspaces outside `keep` used, providers included.
    pub async fn prune(&self, _keep: &BTreeSet<String>) -> anyhow::Result<()> {
        unimplemented!()
    }

    /// Runs `init` if it is needed. Dropping the session removes its plan files.
    pub async fn prepare(&self, _job: Job) -> Result<Session, Stop> {
        unimplemented!()
    }
}

pub struct Session {}

/// A saved plan, which holds secrets and is removed when dropped.
pub struct SavedPlan {
    /// Why the plan is partial, when the engine reported an error but still saved one.
    pub failure: Option<Failure>,
    /// Addresses, or `file:line` of their blocks, that `prevent_destroy` stopped.
    pub blocked: Vec<String>,
    /// The serial of the state that was planned against.
    pub serial: Option<i64>,
}

impl Session {
    pub fn toolchain(&self) -> &Toolchain {
        unimplemented!()
    }

    /// Where the engine finds the root module: the copy, or Terragrunt's cache.
    pub fn module_dir(&self) -> &Path {
        unimplemented!()
    }

    /// Summed over every step so far.
    pub fn timings(&self) -> Timings {
        unimplemented!()
    }

    pub async fn plan(&mut self) -> Result<SavedPlan, Stop> {
        unimplemented!()
    }

    /// Streams `show -json` into `read`, on a blocking thread.
    pub async fn show<T: Send + 'static>(
        &mut self,
        _plan: SavedPlan,
        _read: impl FnOnce(Box<dyn Read + Send>) -> T + Send + 'static,
    ) -> Result<T, Stop> {
        unimplemented!()
    }

    /// The serial of the state now, to tell whether somebody applied during the plan.
    pub async fn serial(&mut self) -> Result<Option<i64>, Stop> {
        unimplemented!()
    }
}
