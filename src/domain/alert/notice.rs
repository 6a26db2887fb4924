//! What one channel is to hear about one workspace, as it waits in the queue.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::failure::Failure;
use crate::domain::finding::Severity;
use crate::domain::news::FindingEvent;
use crate::domain::run::RunId;
use crate::domain::tracked::{EventKind, Outcome, StoredFinding};

named_enum! {
    pub enum Topic { Findings, Summary, Reminder }
}

named_enum! {
    /// A finding's own events, and the two ways in which a standing one is told.
    pub enum Happening { Opened, Reopened, Changed, Open, Reminder, Resolved }
}

named_enum! {
    pub enum Remark { DataLoss, Flapping, Settled, Unsilenced }
}

impl From<EventKind> for Happening {
    fn from(event: EventKind) -> Self {
        match event {
            EventKind::Opened => Self::Opened,
            EventKind::Reopened => Self::Reopened,
            EventKind::Changed => Self::Changed,
            EventKind::Resolved => Self::Resolved,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub event: Happening,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<Remark>,
    pub finding: StoredFinding,
}

impl Item {
    pub fn new(event: Happening, remark: Option<Remark>, finding: &StoredFinding) -> Self {
        Self {
            event,
            outcome: finding.outcome.filter(|_| event == Happening::Resolved),
            remark,
            finding: finding.clone(),
        }
    }

    pub(super) fn of(event: &FindingEvent) -> Self {
        let mut finding = event.finding.clone();
        finding.finding.severity = event.severity();
        let remark = event.is_data_loss().then_some(Remark::DataLoss);
        Self { event: event.event.into(), outcome: event.outcome, remark, finding }
    }

    pub fn is_data_loss(&self) -> bool {
        self.remark == Some(Remark::DataLoss)
    }

    /// Resolved, with nothing left to act on.
    pub fn is_over(&self) -> bool {
        self.event == Happening::Resolved && !self.is_data_loss()
    }

    pub fn is_critical(&self) -> bool {
        self.finding.finding.severity == Severity::Critical && !self.is_over()
    }

    pub(super) fn is_disappearance(&self) -> bool {
        self.event != Happening::Resolved && self.finding.finding.has_note(Mass::NOTE)
    }

    /// Sorts worst first.
    pub fn rank(&self) -> impl Ord + '_ {
        (self.is_over(), Reverse(self.is_data_loss()), self.finding.finding.rank())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "status", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Failing {
        failure: Failure,
    },
    Stale {
        last_checked: Option<Timestamp>,
    },
    Recovered,
    /// Discovery no longer finds it in its repository.
    Removed,
}

/// So many resources went at once that the credentials are the likelier cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mass {
    pub gone: usize,
    pub of: usize,
}

impl Mass {
    /// The analyzer's mark on each of them.
    pub const NOTE: &str = "mass_deletion";
    /// Fewer new ones only add to a disappearance that has been told.
    const FEWEST: usize = 5;

    pub(super) fn find(items: &[Item], resources: u32) -> Option<Self> {
        let gone = items.iter().filter(|item| item.is_disappearance()).count();
        let of = gone.max(resources as usize);
        (gone >= Self::FEWEST).then_some(Self { gone, of })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunMark {
    pub id: RunId,
    pub commit: Option<String>,
    /// What it found was already there.
    pub first: bool,
    /// The ordinary plan that should have confirmed a relayed one failed.
    pub unconfirmed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub workspace: String,
    pub topic: Topic,
    pub at: Timestamp,
    pub run: Option<RunMark>,
    pub health: Option<Health>,
    pub mass: Option<Mass>,
    /// Worst first.
    pub items: Vec<Item>,
    pub mentions: BTreeSet<String>,
}

impl Notice {
    pub fn new(workspace: &str, topic: Topic, at: Timestamp) -> Self {
        let (items, mentions) = Default::default();
        Self { workspace: workspace.to_owned(), topic, at, run: None, health: None, mass: None, items, mentions }
    }

    pub fn is_first_run(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.first)
    }
}
