//! Spares a plan the fixed cost of hashing providers and decoding their whole schemas.

use std::collections::BTreeSet;

use super::{SavedPlan, Session, Stop};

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
