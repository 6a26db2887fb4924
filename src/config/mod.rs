//! `planwatch.toml`: its raw form, and the validated form that the rest of the program takes.

pub mod alerts;
mod file;
mod globs;
pub mod http;
mod overrides;
mod raw;
mod raw_workspace;
mod remote;
pub mod reports;
mod secret;
mod values;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::tz::TimeZone;

use crate::analyze::catalogue::Catalogue;
pub use globs::Globs;
pub use remote::Remote;
pub use secret::Secret;
pub use workspace::*;

#[derive(Clone, Debug)]
pub struct Config {
    /// The file that was read.
    pub path: PathBuf,
    pub data_dir: PathBuf,
    pub timezone: TimeZone,
    /// `None` leaves it to the machine's cores and memory.
    pub concurrency: Option<usize>,
    /// How many runs of each named group may be under way at once.
    pub groups: BTreeMap<String, u32>,
    /// PostgreSQL; without it, history is a SQLite file in `data_dir`.
    pub database_url: Option<Secret>,
    /// Generated into `data_dir` when absent.
    pub digest_key: Option<Secret>,
    /// How long a silent replica keeps its work.
    pub lease: Duration,
    pub retention_days: u32,
    pub poll_interval: Duration,
    /// Scheduled starts are spread over this long, or a tenth of the schedule's interval if that is less.
    pub spread: Duration,
    /// The wait before a run is tried again after a passing fault or somebody's apply.
    pub retry_delay: Duration,
    pub catalogue: Catalogue,
    pub copy_rate: Option<u32>,
    /// Configured workspaces, and discovered ones once discovery has run.
    pub workspaces: BTreeMap<String, Arc<Workspace>>,
    pub discover: Vec<Discover>,
    pub alerts: alerts::Alerts,
    pub reports: reports::Reports,
    pub http: http::Http,
}

/// Any program needs these, so one workspace's naming them does not take them from the others.
const SHARED_VARIABLES: [&str; 6] = ["PATH", "HOME", "USER", "TMPDIR", "LANG", "TZ"];

impl Config {
    /// Needs no folder, program or secret to exist; `app::fleet::verify` looks for those.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let load = || file::read(path)?.validate(std::path::absolute(path)?);
        load().with_context(|| path.display().to_string())
    }

    /// Environment variables that must not reach this workspace's plan: our secrets, and other workspaces'.
    pub fn hidden_from(&self, workspace: &Workspace) -> Vec<String> {
        let set: Vec<String> = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect();
        let own: BTreeSet<&str> = workspace.secrets().filter_map(Secret::variable).chain(SHARED_VARIABLES).collect();
        let others = self.workspaces_and_templates().flat_map(Workspace::secrets).filter_map(Secret::variable);
        let tokens = self.workspaces_and_templates().filter_map(|one| one.git()?.remote.token.as_ref());
        let ours = self.database_url.iter().chain(&self.digest_key).chain(tokens);
        let ours = ours.chain(self.alerts.secrets()).chain(self.http.secrets());
        let overrides = set.iter().map(String::as_str).filter(|name| name.starts_with(overrides::PREFIX));
        let hidden = others.chain(ours.filter_map(Secret::variable)).chain(overrides);
        let hidden: BTreeSet<&str> = hidden.filter(|name| !own.contains(name)).collect();
        hidden.into_iter().map(str::to_owned).collect()
    }

    /// Where relative paths start.
    pub fn base(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn workspaces_and_templates(&self) -> impl Iterator<Item = &Workspace> {
        self.workspaces.values().map(Arc::as_ref).chain(self.discover.iter().map(|rule| &rule.template))
    }
}

/// The JSON Schema of the file.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(raw::RawConfig).to_value()
}
