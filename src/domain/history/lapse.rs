//! The times that an answer cannot speak for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Window;

named_enum! {
    /// Worst first. Only `ok` says that the findings are current.
    pub enum Health { Failing, Stale, Unchecked, Ok, Disabled, Removed }
}

named_enum! {
    pub enum LapseReason {
        /// Its plans failed or were partial.
        Failing,
        /// It was never planned, or missed two of its slots.
        Unchecked,
        /// The history of that time is past the retention.
        Pruned,
    }
}

/// Findings may have come or gone unseen in this time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lapse {
    /// Absent when it holds for all.
    pub workspace: Option<String>,
    pub reason: LapseReason,
    /// Absent for the time before a workspace's first plan.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub from: Option<Timestamp>,
    /// Absent while it lasts.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub to: Option<Timestamp>,
    /// How many separate stretches lie between `from` and `to`.
    pub times: u32,
}

impl Lapse {
    pub fn overlaps(&self, window: Window) -> bool {
        self.from.is_none_or(|from| from <= window.until) && self.to.is_none_or(|to| to > window.since)
    }
}

/// How far a workspace's last complete plan vouches for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    NeverPlanned,
    Until(Timestamp),
    /// It has no schedule to fall behind.
    Lasting,
}

/// What lies between a workspace's last complete plan and `now`, oldest first. The last one still lasts.
pub fn lapses(workspace: &str, freshness: Freshness, failing_since: Option<Timestamp>, now: Timestamp) -> Vec<Lapse> {
    let lapse = |reason, from, to| Lapse { workspace: Some(workspace.to_owned()), reason, from, to, times: 1 };
    let unchecked = match freshness {
        Freshness::NeverPlanned => Some(lapse(LapseReason::Unchecked, None, failing_since)),
        Freshness::Until(stale) if stale < failing_since.unwrap_or(now) => {
            Some(lapse(LapseReason::Unchecked, Some(stale), failing_since))
        }
        Freshness::Until(_) | Freshness::Lasting => None,
    };
    unchecked.into_iter().chain(failing_since.map(|since| lapse(LapseReason::Failing, Some(since), None))).collect()
}
