//! One watched root module, validated.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::Secret;
use crate::domain::run::Engine;
use crate::domain::schedule::Schedule;

#[derive(Clone, Debug)]
pub struct Workspace {
    /// Safe as a file name.
    pub name: String,
    /// `None` for a workspace whose plans come only from `ingest`.
    pub source: Option<Source>,
    pub enabled: bool,
    pub discovered: bool,
    /// Always there with a source. Without one, it only says when plans are expected.
    pub schedule: Option<Schedule>,
    pub labels: BTreeMap<String, String>,
    /// The concurrency group, such as a cloud account.
    pub group: Option<String>,
    /// Found on PATH when absent.
    pub engine: Option<Engine>,
    pub binary: Option<PathBuf>,
    /// What Terragrunt runs: `terraform`, `tofu` or a path.
    pub terragrunt_engine: Option<PathBuf>,
    /// Terraform's own workspace.
    pub workspace: Option<String>,
    /// Relative to the module.
    pub var_files: Vec<PathBuf>,
    pub variables: BTreeMap<String, Secret>,
    /// Relative to the module.
    pub backend_config_files: Vec<PathBuf>,
    pub backend_config: BTreeMap<String, Secret>,
    pub env: BTreeMap<String, Secret>,
    pub timeouts: Timeouts,
    pub plan_locally: bool,
    pub allow_empty_state: bool,
    pub relay: bool,
    /// How often remote modules on a moving ref, and providers without a lock file, are resolved again.
    pub refresh_interval: Duration,
}

#[derive(Clone, Debug)]
pub enum Source {
    Folder(Folder),
    Git(Git),
}

#[derive(Clone, Debug)]
pub struct Folder {
    /// The root module, absolute.
    pub path: PathBuf,
    /// The tree to copy, when it is not the enclosing repository.
    pub root: Option<PathBuf>,
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Git {
    pub url: String,
    /// The remote's default branch when absent.
    pub reference: Option<String>,
    /// The root module inside the repository.
    pub path: PathBuf,
    pub exclude: Vec<String>,
    pub token: Option<Secret>,
    pub ssh_key: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub init: Duration,
    pub plan: Duration,
    pub show: Duration,
    /// How long an interrupted step may take to stop before it is killed.
    pub grace: Duration,
}
