//! Answers about the past, for people and for spreadsheets.

mod caveats;
mod changes;
pub mod csv;
mod details;
pub mod document;
mod listings;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::domain::time::{local_time, rough_length};
pub use caveats::caveats;
pub use changes::{change_details, diff, history, kind_summary};
pub(super) use details::{REPEAT_ADVICE, explanation};
pub use details::{finding, run};
pub use listings::{findings, runs, status};

/// What times are shown against.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub now: Timestamp,
    pub zone: &'a TimeZone,
}

impl Clock<'_> {
    pub fn time(self, time: Timestamp) -> String {
        local_time(time, self.zone)
    }

    pub fn since(self, time: Timestamp) -> String {
        rough_length(self.now.duration_since(time).as_secs())
    }

    fn time_and_age(self, time: Timestamp) -> String {
        format!("{} ({} ago)", self.time(time), self.since(time))
    }
}
