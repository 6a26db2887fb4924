//! A finding as it is followed from run to run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::acknowledgement::Acknowledgement;
use super::finding::Finding;

named_enum! {
    pub enum Status { Open, Resolved }
}

named_enum! {
    pub enum EventKind { Opened, Changed, Resolved, Reopened }
}

named_enum! {
    /// How a finding left the plan, which is not always good news.
    pub enum Outcome { Withdrawn, Applied, Reverted, Absorbed, Superseded, Unknown }
}

impl Outcome {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Withdrawn => "the change is no longer planned, and the object is the same",
            Self::Applied => "the change was applied",
            Self::Reverted => "it was put back",
            Self::Absorbed => "an apply stored the drifted value; nothing was put back",
            Self::Superseded => "another finding took its place",
            Self::Unknown => "it left the plan, and the plan does not tell how",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StoredFinding {
    pub id: String,
    pub workspace: String,
    pub status: Status,
    #[serde(flatten)]
    pub finding: Finding,
    #[schema(value_type = String, format = DateTime)]
    pub first_seen: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub last_seen: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub resolved_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// What had changed when it last opened or changed; absent on a workspace's first run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<Acknowledgement>,
    /// The reason of the `[[ignore]]` rule that silences it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<String>,
}

/// What changed between the last complete run and the one that brought a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    /// Providers, and the engine, whose version moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upgrades: Vec<Upgrade>,
    /// Whether the module's files changed, committed or not; absent when that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_changed: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Commits {
    pub from: String,
    pub to: String,
    pub count: u32,
    pub authors: Vec<String>,
    /// The newest few of those that touch this module or the local modules that it calls.
    pub touching: Vec<Commit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Commit {
    pub id: String,
    pub author: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Upgrade {
    pub name: String,
    pub from: String,
    pub to: String,
}
