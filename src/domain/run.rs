//! One attempt to plan one workspace.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::analysis::Counts;
use super::failure::Failure;

/// Rises with time within a workspace.
pub type RunId = i64;

named_enum! {
    pub enum Engine { Terraform, Tofu, Terragrunt }
}

named_enum! {
    pub enum Trigger { Schedule, Manual, Commit, Ingest }
}

named_enum! {
    pub enum RunStatus { Running, Complete, Partial, Failed, Interrupted }
}

named_enum! {
    /// Which way a run was planned, and why.
    pub enum Route {
        Relay, Confirmed, Unconfirmed, FirstRun, ToolchainChanged, Weekly, RelayOff, RelayTrouble, Disagreed, Unsupported,
    }
}

impl Route {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Relay => "through the relay; there was no news to confirm",
            Self::Confirmed => "through the relay, then confirmed by an ordinary plan because there was news",
            Self::Unconfirmed => "through the relay; unconfirmed, because the ordinary plan failed",
            Self::FirstRun => "ordinary, as a workspace's first run is",
            Self::ToolchainChanged => "ordinary, because a provider or the engine changed",
            Self::Weekly => "ordinary, as one run a week is",
            Self::RelayOff => "ordinary, because the configuration says relay = false",
            Self::RelayTrouble => "ordinary, after the relayed plan did not finish cleanly",
            Self::Disagreed => "ordinary, because relayed and ordinary plans disagreed",
            Self::Unsupported => "ordinary, because the relay has nothing to save on this workspace",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Toolchain {
    pub engine: Option<Engine>,
    /// The version of Terraform or OpenTofu, also under Terragrunt.
    pub version: Option<String>,
    /// Provider source address to version.
    pub providers: BTreeMap<String, String>,
}

/// Milliseconds spent in each step; absent for a step that did not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Timings {
    pub init_ms: Option<u32>,
    pub plan_ms: Option<u32>,
    pub show_ms: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    #[schema(value_type = i64)]
    pub id: RunId,
    pub workspace: String,
    pub trigger: Trigger,
    pub status: RunStatus,
    /// Stored for comparing, but it changed no finding.
    pub speculative: bool,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Timestamp>,
    pub commit: Option<String>,
    pub toolchain: Toolchain,
    pub route: Option<Route>,
    /// The serial of the state that was planned against.
    pub serial: Option<i64>,
    pub counts: Counts,
    pub timings: Timings,
    /// Present on every failed or partial run.
    pub failure: Option<Failure>,
}

impl Run {
    pub fn started(id: RunId, workspace: &str, trigger: Trigger, started_at: Timestamp) -> Self {
        Self {
            id,
            workspace: workspace.to_owned(),
            trigger,
            status: RunStatus::Running,
            speculative: false,
            started_at,
            finished_at: None,
            commit: None,
            toolchain: Toolchain::default(),
            route: None,
            serial: None,
            counts: Counts::default(),
            timings: Timings::default(),
            failure: None,
        }
    }
}
