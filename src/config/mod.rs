//! `planwatch.toml`: its raw form, and the validated form that the rest of the program takes.

pub mod alerts;
pub mod http;
pub mod reports;
mod secret;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;

use crate::analyze::catalogue::Catalogue;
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
    pub alerts: alerts::Alerts,
    pub reports: reports::Reports,
    pub http: http::Http,
}

impl Config {
    pub fn load(_path: &Path) -> anyhow::Result<Self> {
        unimplemented!()
    }

    /// Environment variables that must not reach this workspace's plan: our secrets, and other workspaces'.
    pub fn hidden_from(&self, _workspace: &Workspace) -> Vec<String> {
        unimplemented!()
    }
}
