//! What each channel has heard about one workspace, kept from run to run.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Health;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// By id: findings that some route takes, while they are open and for as long after as they could flap.
    pub(super) findings: BTreeMap<String, Watch>,
    /// Failing or stale.
    pub(super) trouble: Option<Health>,
    pub(super) heard_of_trouble: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Watch {
    pub resolved: bool,
    /// The channels that are owed its resolution.
    pub heard: BTreeSet<String>,
    pub told_at: Option<Timestamp>,
    pub gist: Gist,
    /// A first scan found it, so it does not page.
    pub already_there: bool,
    /// Acknowledged or ignored when it was last looked at.
    pub silenced: bool,
    /// When it last opened or resolved.
    pub turned_at: Option<Timestamp>,
    /// Turns in a row that each came soon after the one before.
    pub quick_turns: u32,
    pub flapping: bool,
    /// When time alone may give something to tell.
    pub wake_at: Option<Timestamp>,
}

/// Hashes of what was last told, leaving out ignored paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Gist {
    /// Severity, order and paths.
    pub shape: u64,
    /// Absent when the finding came without digests.
    pub values: Option<u64>,
}

impl Watch {
    /// Resolved, reopened, resolved and reopened again.
    const TURNS_TO_FLAP: u32 = 4;

    pub fn turn(&mut self, resolved: bool, now: Timestamp, window: Duration) {
        let quick = self.calm_at(window).is_some_and(|calm| calm > now);
        self.quick_turns = if quick { self.quick_turns + 1 } else { 0 };
        self.flapping &= quick;
        self.turned_at = Some(now);
        self.resolved = resolved;
    }

    pub fn starts_to_flap(&self) -> bool {
        !self.flapping && self.quick_turns >= Self::TURNS_TO_FLAP
    }

    pub fn calm_at(&self, window: Duration) -> Option<Timestamp> {
        self.turned_at?.checked_add(window).ok()
    }
}

impl Ledger {
    pub fn next_review(&self) -> Option<Timestamp> {
        self.findings.values().filter_map(|watch| watch.wake_at).min()
    }

    pub fn is_stale(&self) -> bool {
        matches!(self.trouble, Some(Health::Stale { .. }))
    }

    /// Findings whose resolution is held back while they flap.
    pub fn held_resolutions(&self) -> impl Iterator<Item = &str> {
        self.findings.iter().filter(|(_, watch)| watch.resolved && watch.flapping).map(|(id, _)| id.as_str())
    }

    pub fn acknowledge(&mut self, id: &str, until: Option<Timestamp>) {
        self.set_silenced(id, true, until);
    }

    /// Whoever undoes an acknowledgement knows of the finding, so only its reminders start again.
    pub fn undo_acknowledgement(&mut self, id: &str, now: Timestamp) {
        self.set_silenced(id, false, Some(now));
    }

    fn set_silenced(&mut self, id: &str, silenced: bool, wake_at: Option<Timestamp>) {
        if let Some(watch) = self.findings.get_mut(id) {
            (watch.silenced, watch.wake_at) = (silenced, wake_at);
        }
    }
}
