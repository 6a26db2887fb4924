//! One watched root module, validated.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::{Globs, Remote, Secret};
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

impl Workspace {
    /// What a workspace has when neither it nor `[defaults]` says otherwise.
    pub(super) fn built_in(schedule: Schedule, relay: bool) -> Self {
        Self {
            name: String::new(),
            source: None,
            enabled: true,
            discovered: false,
            schedule: Some(schedule),
            labels: BTreeMap::new(),
            group: None,
            engine: None,
            binary: None,
            terragrunt_engine: None,
            workspace: None,
            var_files: Vec::new(),
            variables: BTreeMap::new(),
            backend_config_files: Vec::new(),
            backend_config: BTreeMap::new(),
            env: BTreeMap::new(),
            timeouts: Timeouts {
                init: Duration::from_mins(10),
                plan: Duration::from_mins(30),
                show: Duration::from_mins(15),
                grace: Duration::from_secs(30),
            },
            plan_locally: false,
            allow_empty_state: false,
            relay,
            refresh_interval: Duration::from_hours(24),
        }
    }

    /// The values that its plan is given.
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.variables.values().chain(self.backend_config.values()).chain(self.env.values())
    }

    pub fn git(&self) -> Option<&Git> {
        match &self.source {
            Some(Source::Git(git)) => Some(git),
            Some(Source::Folder(_)) | None => None,
        }
    }
}

/// The nearest text that can be a workspace's name, and so a file's.
pub fn safe_name(text: &str) -> String {
    const MAX_BYTES: usize = 200;
    let safe = text.replace(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter), "-");
    match safe[..safe.floor_char_boundary(MAX_BYTES)].trim_start_matches(['-', '.']) {
        "" => "main".to_owned(),
        name => name.to_owned(),
    }
}

/// One `[[discover]]` table.
#[derive(Clone, Debug)]
pub struct Discover {
    /// Such as `discover[0]`, for errors.
    pub key: String,
    /// Its source is where to look; the rest goes to each workspace found.
    pub template: Workspace,
    pub include: Globs,
    pub skip: Globs,
    pub prefix: String,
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
    pub remote: Remote,
    /// The remote's default branch when absent.
    pub reference: Option<String>,
    /// The root module inside the repository.
    pub path: PathBuf,
    pub exclude: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub init: Duration,
    pub plan: Duration,
    pub show: Duration,
    /// How long an interrupted step may take to stop before it is killed.
    pub grace: Duration,
}
