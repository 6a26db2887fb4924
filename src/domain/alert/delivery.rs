//! Messages on their way to a channel.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::ChannelKind;

/// A message as it is stored before the first attempt.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// The same on every attempt.
    pub id: String,
    /// `None` when it is about several workspaces, or none.
    pub workspace: Option<String>,
    pub summary: String,
    /// JSON that holds no secret.
    pub body: String,
    /// The PagerDuty incident that it triggers or resolves.
    pub incident: Option<String>,
    /// The items that it carries, by queued notice and position.
    pub covers: Vec<(i64, Range<usize>)>,
}

/// The open PagerDuty incident of each finding or troubled workspace. Several may share one.
pub type Incidents = BTreeMap<String, String>;

named_enum! {
    pub enum DeliveryState { Pending, Delivered, Refused, Expired }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Delivery {
    pub id: String,
    pub channel: String,
    pub workspace: Option<String>,
    pub summary: String,
    pub state: DeliveryState,
    pub attempts: u32,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Timestamp>,
    /// Why the last attempt failed.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct DeliveryFilter {
    pub channel: Option<String>,
    pub state: Option<DeliveryState>,
    pub workspace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ChannelStatus {
    pub name: String,
    pub kind: ChannelKind,
    pub queued: u32,
    /// Messages that were refused or ran out of retries, until the channel has worked again for a week.
    pub failed: u32,
    /// Why the last attempt failed, or else the last of the failed messages.
    pub error: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_attempt_at: Option<Timestamp>,
}

impl ChannelStatus {
    /// What is wrong and what to do, if anything.
    pub fn problem(&self) -> Option<String> {
        let Self { name, queued, failed, .. } = self;
        let error = self.error.as_ref()?;
        match failed {
            0 if *queued == 0 => None,
            0 => Some(format!("channel {name} cannot be reached ({error}); {queued} queued, and still being retried")),
            _ => Some(format!(
                "channel {name} refused or never took {failed} of its messages ({error}); \
                 fix it, then run `planwatch notify retry {name}`"
            )),
        }
    }
}

/// The wait after `failures` failed attempts in a row.
pub fn backoff(first: Duration, failures: u32) -> Duration {
    const LONGEST: Duration = Duration::from_mins(15);
    first.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST.max(first))
}

/// Which pending message to try, given each one's workspace, oldest first. When the oldest keeps failing, other
/// workspaces' oldest take turns with it, so that one message that a receiver chokes on cannot hold up the rest.
pub fn next_in_turn<'a>(workspaces: impl IntoIterator<Item = Option<&'a str>>, failures: u32) -> usize {
    const PATIENCE: u32 = 4;
    let mut seen = HashSet::new();
    // A message about several workspaces is overtaken by none, and overtakes none.
    let single = workspaces.into_iter().map_while(|workspace| workspace).enumerate();
    let oldest: Vec<usize> = single.filter(|(_, workspace)| seen.insert(*workspace)).map(|(index, _)| index).collect();
    let turn = failures.saturating_sub(PATIENCE) as usize % oldest.len().max(1);
    oldest.get(turn).copied().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_limit() {
        let waits = [1, 2, 3, 9, 10, 4000].map(|failures| backoff(Duration::from_secs(2), failures).as_secs());
        assert_eq!(waits, [2, 4, 8, 512, 900, 900]);
    }

    #[test]
    fn only_another_workspace_overtakes_a_message_that_keeps_failing() {
        let pending = [Some("a"), Some("a"), Some("b"), None, Some("c")];
        assert_eq!([0, 4, 5, 6, 7].map(|failures| next_in_turn(pending, failures)), [0, 0, 2, 0, 2]);
        assert_eq!(next_in_turn([None, Some("a")], 5), 0);
    }
}
