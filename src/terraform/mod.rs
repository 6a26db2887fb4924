//! Runs Terraform, OpenTofu and Terragrunt without letting them change anything.

mod diagnose;
mod engine;
mod environment;
mod init;
mod inputs;
mod lock_file;
mod module;
mod output;
mod plan;
mod process;
mod providers;
mod reaper;
mod record;
pub mod relay;
mod scratch;
mod session;
mod terragrunt;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use crate::config::Workspace;
use crate::domain::failure::Failure;
use crate::files::{children, file_name, remove};
pub use engine::find_engine;
pub use plan::SavedPlan;
use providers::ProviderStore;
pub use reaper::act_as_init;
pub use session::Session;

/// Why a step gave no result.
#[derive(Debug)]
pub enum Stop {
    Failed(Box<Failure>),
    Interrupted,
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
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

pub struct Runner {
    data_dir: PathBuf,
}

impl Runner {
    pub fn new(data_dir: &Path) -> Self {
        Self { data_dir: std::path::absolute(data_dir).unwrap_or_else(|_| data_dir.to_owned()) }
    }

    /// Ends the processes and removes the files of runs whose planwatch died.
    pub async fn clean_up(&self) -> anyhow::Result<()> {
        let data_dir = self.data_dir.clone();
        blocking(move || scratch::remove_abandoned(&data_dir))
            .await
            .with_context(|| format!("cannot clean up after earlier runs in {}", self.data_dir.display()))
    }

    /// Removes what only workspaces outside `keep` used, providers included.
    pub async fn prune(&self, keep: &BTreeSet<String>) -> anyhow::Result<()> {
        let (store, keep) = (ProviderStore::new(&self.data_dir), keep.clone());
        blocking(move || store.prune(&keep))
            .await
            .with_context(|| format!("cannot remove unused providers from {}", self.data_dir.display()))
    }

    /// Runs `init` if it is needed. Dropping the session removes its plan files.
    pub async fn prepare(&self, job: Job) -> Result<Session, Stop> {
        let data_dir = self.data_dir.clone();
        let mut session = blocking(move || Session::open(data_dir, job)).await?;
        session.init_if_needed().await?;
        Ok(session)
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(tokio::task::spawn_blocking(work)).await
}

async fn joined<T>(task: tokio::task::JoinHandle<T>) -> T {
    match task.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}
