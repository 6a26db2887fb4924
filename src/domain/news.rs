//! What happened that somebody may need to hear.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::finding::Severity;
use super::run::Run;
use super::tracked::{EventKind, Outcome, StoredFinding};

/// One step in a finding's life.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FindingEvent {
    pub event: EventKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// On `resolved` this still carries the acknowledgement that was in force.
    pub finding: StoredFinding,
}

impl FindingEvent {
    /// A data store is gone and nobody had acknowledged that: a critical alert that closes no incident.
    pub fn is_data_loss(&self) -> bool {
        self.outcome == Some(Outcome::Applied)
            && self.finding.finding.loses_data()
            && self.finding.acknowledged.is_none()
    }

    pub fn severity(&self) -> Severity {
        if self.is_data_loss() { Severity::Critical } else { self.finding.finding.severity }
    }
}

named_enum! {
    /// A turn in whether a workspace can be planned. A failure that goes on as it was is no turn.
    pub enum HealthChange { Failing, Recovered }
}

/// Everything that one finished run has to tell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct RunNews {
    pub run: Run,
    /// No plan was read before this one, so what it opens was already there.
    pub first_run: bool,
    /// Worst first. A data store that went with no run seeing it coming has a lone `resolved` event.
    pub events: Vec<FindingEvent>,
    pub health: Option<HealthChange>,
}
