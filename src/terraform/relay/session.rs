//! Plans of a session that go through the relay.

use std::collections::BTreeSet;

use crate::terraform::{SavedPlan, Session, Stop};

impl Session {
    /// Whether the relay can serve this workspace and would save anything.
    pub fn can_relay(&self) -> bool {
        false
    }

    /// Plans with schemas trimmed to `types`; the plan is then shown the same way. After a failure of
    /// either step, the caller plans again the ordinary way.
    pub async fn plan_through_relay(&mut self, _types: &BTreeSet<String>) -> Result<SavedPlan, Stop> {
        unimplemented!()
    }
}
