//! Listings. Each has the shape in which the command line and the API print it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Health, Lapse, TimelineEvent};
use crate::domain::alert::Telling;
use crate::domain::finding::{Finding, Kind, Severity};
use crate::domain::run::{Run, RunId, RunStatus};
use crate::domain::tracked::StoredFinding;

/// Kinds that only say that code is waiting for an apply.
pub const UNAPPLIED: [Kind; 5] = [Kind::Create, Kind::Update, Kind::Forget, Kind::Import, Kind::Move];

/// Whether a finding of this kind, above `info`, is one for somebody to work through.
pub fn needs_attention(kind: Kind) -> bool {
    kind != Kind::Audit && !UNAPPLIED.contains(&kind)
}

/// Drift that came back after each of two fixes has an owner other than Terraform.
pub fn is_repeat_offender(kind: Kind, times_opened: u32) -> bool {
    kind == Kind::Drift && times_opened >= 3
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ListedFinding {
    #[serde(flatten)]
    pub stored: StoredFinding,
    /// When it last opened or reopened.
    #[schema(value_type = String, format = DateTime)]
    pub opened_at: Timestamp,
    pub reopenings: u32,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FindingList {
    /// Worst first, then newest.
    pub findings: Vec<ListedFinding>,
    /// The moment that was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
    /// Where the next page starts; null when there are no more.
    pub next_offset: Option<u32>,
    pub caveats: Vec<Lapse>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FindingDetail {
    #[serde(flatten)]
    pub finding: ListedFinding,
    /// Oldest first.
    pub events: Vec<TimelineEvent>,
    /// Who was told and when, or why nobody was; oldest first.
    pub told: Vec<Telling>,
    /// Shell lines that show the values on the reader's own machine.
    pub values_command: Option<String>,
    pub caveats: Vec<Lapse>,
}

/// How many findings a run opened or reopened, changed and resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct NewsCounts {
    pub opened: u32,
    pub changed: u32,
    pub resolved: u32,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ListedRun {
    #[serde(flatten)]
    pub run: Run,
    pub news: NewsCounts,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RunList {
    /// Newest first.
    pub runs: Vec<ListedRun>,
    /// Where the next page starts; null when there are no more.
    pub next_offset: Option<u32>,
}

/// A finding as one plan had it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct PlanFinding {
    /// Absent for a speculative plan or a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(flatten)]
    pub finding: Finding,
}

impl From<Finding> for PlanFinding {
    fn from(finding: Finding) -> Self {
        Self { id: None, finding }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    /// Which way it was planned and why, in words.
    pub route_reason: Option<&'static str>,
    /// What was open once it had finished, worst first.
    pub findings: Vec<PlanFinding>,
    pub events: Vec<TimelineEvent>,
    /// Why `findings` may not be all that the plan would have said.
    pub warnings: Vec<String>,
}

/// One cell in a strip of recent runs.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RunMark {
    #[schema(value_type = i64)]
    pub id: RunId,
    pub status: RunStatus,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    pub had_news: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SeverityCounts {
    pub critical: u32,
    pub high: u32,
    pub medium: u32,
    pub low: u32,
    pub info: u32,
}

impl SeverityCounts {
    pub fn add(&mut self, severity: Severity, change: i32) {
        let count = match severity {
            Severity::Critical => &mut self.critical,
            Severity::High => &mut self.high,
            Severity::Medium => &mut self.medium,
            Severity::Low => &mut self.low,
            Severity::Info => &mut self.info,
        };
        *count = count.saturating_add_signed(change);
    }

    pub fn worst_first(self) -> [(Severity, u32); 5] {
        [
            (Severity::Critical, self.critical),
            (Severity::High, self.high),
            (Severity::Medium, self.medium),
            (Severity::Low, self.low),
            (Severity::Info, self.info),
        ]
    }

    pub fn total(self) -> u32 {
        self.worst_first().iter().map(|(_, count)| count).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct OpenCount {
    pub kind: Kind,
    pub severity: Severity,
    pub count: u32,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct WorkspaceStatus {
    pub name: String,
    pub health: Health,
    pub labels: BTreeMap<String, String>,
    pub open: SeverityCounts,
    pub open_by_kind: Vec<OpenCount>,
    /// The last that was neither speculative nor interrupted. It holds the failure, if there is one.
    pub last_run: Option<Run>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_complete_at: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub failing_since: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_run: Option<Timestamp>,
    /// The run that is under way.
    #[schema(value_type = Option<i64>)]
    pub running: Option<RunId>,
    /// A run was asked for ahead of the schedule, and has not started.
    pub requested: bool,
}

/// Open findings that need attention: not `info`, the audit or unapplied code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TrendPoint {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub open: SeverityCounts,
}
