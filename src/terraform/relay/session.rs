//! Plans of a session that go through the relay.

use std::collections::BTreeSet;

use super::{Relay, words_in_code};
use crate::domain::failure::{Category, Failure, Step};
use crate::terraform::{SavedPlan, Session, Stop, blocking};

impl Session {
    /// Whether the relay can serve this workspace and would save anything.
    pub fn can_relay(&self) -> bool {
        !self.providers().is_empty()
    }

    /// Plans with schemas trimmed to `types` and those that the code names; the plan is then shown the same way.
    /// After a failure of either step, the caller plans again the ordinary way.
    pub async fn plan_through_relay(&mut self, types: &BTreeSet<String>) -> Result<SavedPlan, Stop> {
        let module = self.module_dir().to_owned();
        let mut kept = blocking(move || words_in_code(&module)).await;
        kept.extend(types.iter().cloned());
        let providers = self.providers().iter().map(|it| (it.address.clone(), it.binary.clone())).collect();
        let cache = self.data_dir.join("schemas");
        let starting = Relay::start(&providers, &kept, &cache, self.temp_dir());
        let relay = self.job.cancel.run_until_cancelled(starting).await.ok_or(Stop::Interrupted)?.map_err(|error| {
            tracing::warn!(workspace = self.job.workspace.name, "{error:#}");
            trouble()
        })?;

        let mut plan = self.plan_with(vec![relay.variable()]).await?;
        if relay.had_trouble() {
            return Err(trouble().into());
        }
        plan.relay = Some(Box::new(relay));
        Ok(plan)
    }
}

fn trouble() -> Failure {
    Failure::new(Category::Other, Step::Plan, "The relay could not reach a provider", "Plan the ordinary way.")
}
