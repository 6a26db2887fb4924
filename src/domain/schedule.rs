//! Cron schedules in a time zone.

use std::fmt;
use std::str::FromStr;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Debug)]
pub struct Schedule {
    text: String,
    cron: Cron,
}

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not a cron line ({why}); use five fields such as \"0 */6 * * *\", or six with seconds first")]
pub struct BadSchedule {
    text: String,
    why: String,
}

impl FromStr for Schedule {
    type Err = BadSchedule;

    fn from_str(text: &str) -> Result<Self, BadSchedule> {
        let bad = |why: String| BadSchedule { text: text.to_owned(), why };
        let parser =
            CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed).sloppy_ranges(true).build();
        let cron = parser.parse(text).map_err(|error| bad(error.to_string()))?;
        let schedule = Self { text: text.trim().to_owned(), cron };
        match schedule.next_after(Timestamp::UNIX_EPOCH, &TimeZone::UTC) {
            Some(_) => Ok(schedule),
            None => Err(bad("it never comes due".to_owned())),
        }
    }
}

impl Schedule {
    /// The first slot strictly after `time`.
    pub fn next_after(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let start = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(zone.clone());
        Some(self.cron.find_next_occurrence(&start, false).ok()?.timestamp())
    }

    /// The last slot at or before `time`.
    pub fn latest_by(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let start = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(zone.clone());
        Some(self.cron.find_previous_occurrence(&start, true).ok()?.timestamp())
    }

    pub fn slots_after<'a>(&'a self, time: Timestamp, zone: &'a TimeZone) -> impl Iterator<Item = Timestamp> + 'a {
        std::iter::successors(self.next_after(time, zone), move |slot| self.next_after(*slot, zone))
    }

    /// When a workspace last checked at `checked` becomes stale: two slots have passed, and the run of the
    /// second has had time to finish.
    pub fn stale_at(&self, checked: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        const TIME_TO_RUN: SignedDuration = SignedDuration::from_mins(15);
        self.slots_after(checked, zone).nth(1)?.checked_add(TIME_TO_RUN).ok()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
