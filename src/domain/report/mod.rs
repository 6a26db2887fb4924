//! The periodic report: its facts, and the worded outline that every format is drawn from.

mod build;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::failure::Failure;
use super::finding::Severity;
use super::history::{Health, ListedFinding, SeverityCounts, TrendPoint};
use super::tracked::Outcome;
pub use build::{Facts, sections};

named_enum! {
    pub enum Tone { Good, Warning, Danger }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Report {
    /// Its name under `[reports]`, if it has one.
    pub name: Option<String>,
    /// The workspace globs and labels that it is limited to.
    pub scope: Vec<String>,
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub until: Timestamp,
    pub timezone: String,
    /// Its own page.
    pub link: Option<String>,
    pub verdict: String,
    pub tone: Tone,
    #[serde(flatten)]
    pub sections: Sections,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sections {
    pub totals: Totals,
    /// What the next apply would destroy along with its data, acknowledged or not.
    pub data_loss: Listed<Group>,
    pub new: Listed<Group>,
    /// Oldest first.
    pub still_open: Listed<Group>,
    pub resolved: Vec<Resolved>,
    /// Failing, stale or never planned.
    pub unchecked: Listed<Outage>,
    /// Workspaces that are checked now, but were not for part of the period.
    pub recovered: Vec<String>,
    pub silences_ending: Listed<Silence>,
    pub repeat_offenders: Listed<Group>,
    /// Oldest first.
    pub unapplied: Listed<Unapplied>,
    pub audit: Listed<Weakness>,
    /// Week by week, ending now.
    pub trend: Vec<TrendPoint>,
    pub median_seconds_to_resolve: Option<i64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    /// Watched ones: neither disabled nor removed.
    pub workspaces: usize,
    pub disabled: usize,
    /// Open findings that need attention and are not silenced.
    pub open: SeverityCounts,
    /// Open findings that are acknowledged or ignored.
    pub silenced: usize,
    /// Data stores that went in the period with nobody's acknowledgement.
    pub data_lost: usize,
}

/// The first entries of a section.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Listed<T> {
    /// The findings or workspaces in all its entries, shown or not.
    pub count: usize,
    pub entries: Vec<T>,
    /// Entries left out.
    pub more: usize,
}

/// Findings with one cause.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Group {
    /// The first of them. It keeps its `cause` only if the others share it.
    pub finding: ListedFinding,
    pub link: Option<String>,
    pub count: usize,
    pub workspaces: Vec<String>,
    /// The first few, when there are several.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub id: String,
    pub workspace: String,
    pub address: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Resolved {
    pub outcome: Outcome,
    pub findings: Listed<Group>,
}

/// Workspaces that are not being checked, for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outage {
    pub health: Health,
    pub failure: Option<Failure>,
    pub workspaces: Vec<String>,
    /// The earliest start of a failure, or the earliest last plan of the stale.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
}

/// An acknowledgement, or an `[[ignore]]` rule, that will end before long.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Silence {
    #[schema(value_type = String, format = DateTime)]
    pub until: Timestamp,
    pub reason: String,
    /// Absent for a rule.
    pub finding: Option<ListedFinding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Unapplied {
    pub workspace: String,
    pub changes: usize,
    /// When the oldest appeared.
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
    /// The oldest few.
    pub addresses: Vec<String>,
    /// Updates that an apply did not clear.
    pub perpetual: Vec<String>,
}

/// One note of the lifecycle audit.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Weakness {
    pub code: String,
    pub resources: usize,
    pub workspaces: usize,
    pub example: Member,
    /// What the note says of the example.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SentReport {
    pub id: i64,
    pub name: String,
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub until: Timestamp,
    pub verdict: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ReportList {
    /// Newest first.
    pub reports: Vec<SentReport>,
    /// Where the next page starts; null when there are no more.
    pub next_offset: Option<u32>,
}

/// A report in plain words, not escaped.
#[derive(Clone, Debug)]
pub struct Outline {
    pub title: String,
    pub period: String,
    pub verdict: String,
    pub tone: Tone,
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub title: String,
    pub entries: Vec<Entry>,
    /// Entries left out.
    pub more: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub severity: Option<Severity>,
    pub text: String,
    /// The part of `text` that is an address.
    pub address: Option<String>,
    pub details: Vec<String>,
    /// The id of its finding, or of the first of them.
    pub finding: Option<String>,
    pub link: Option<String>,
}

impl Entry {
    /// Its text before the address, the address, and its text after.
    pub fn parts(&self) -> (&str, &str, &str) {
        let address = self.address.as_deref().unwrap_or_default();
        self.text.split_once(address).map_or((&self.text, "", ""), |(before, after)| (before, address, after))
    }
}
