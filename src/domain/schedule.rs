//! Cron schedules in a time zone.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Debug)]
pub struct Schedule {
    text: Arc<str>,
    cron: Arc<Cron>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    pub slot: Timestamp,
    pub at: Timestamp,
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
        let schedule = Self { text: text.trim().into(), cron: cron.into() };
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

    /// The next run of the workspace `name`. Its start is put off by a share of `spread` that is its own, so
    /// that a fleet on one schedule does not reach the cloud in the same second.
    pub fn next_run(&self, name: &str, after: Timestamp, zone: &TimeZone, spread: Duration) -> Option<Due> {
        let slot = self.next_after(after, zone)?;
        let interval = self.next_after(slot, zone)?.duration_since(slot).unsigned_abs();
        let share = f64::from(xxh3_64(name.as_bytes()) as u16) / f64::from(u16::MAX);
        let delay = Duration::from_secs(spread.min(interval / 10).mul_f64(share).as_secs());
        Some(Due { slot, at: slot.checked_add(delay).ok()? })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn new_york() -> TimeZone {
        TimeZone::get("America/New_York").unwrap()
    }

    fn slots_on(line: &str, day: &str) -> Vec<Timestamp> {
        let start = day.parse::<jiff::civil::Date>().unwrap().in_tz("America/New_York").unwrap();
        let end = start.tomorrow().unwrap().timestamp();
        let schedule: Schedule = line.parse().unwrap();
        let just_before = start.timestamp() - SignedDuration::from_secs(1);
        schedule.slots_after(just_before, &new_york()).take_while(|slot| *slot < end).collect()
    }

    #[test]
    fn a_daily_job_fires_once_on_both_days_when_the_clocks_change() {
        for day in ["2027-03-14", "2027-11-07"] {
            for line in ["30 2 * * *", "30 1 * * *"] {
                assert_eq!(slots_on(line, day).len(), 1, "{line} on {day}");
            }
        }
    }

    #[test]
    fn a_daily_job_does_not_fire_again_when_asked_inside_the_repeated_hour() {
        let schedule: Schedule = "30 1 * * *".parse().unwrap();
        let next = schedule.next_after("2027-11-07T01:10-05:00".parse().unwrap(), &new_york());
        assert_eq!(next, "2027-11-08T01:30-05:00".parse().ok());
    }

    #[test]
    fn a_frequent_job_has_no_gap_when_the_clocks_change() {
        for (day, hours) in [("2027-03-14", 23), ("2027-11-07", 25)] {
            let slots = slots_on("*/15 * * * *", day);
            assert_eq!(slots.len(), hours * 4);
            assert!(slots.windows(2).all(|pair| pair[1].duration_since(pair[0]) == SignedDuration::from_mins(15)));
        }
    }

    #[test]
    fn late_starts_do_not_creep_over_a_year() {
        let schedule: Schedule = "30 23 * * *".parse().unwrap();
        let mut now: Timestamp = "2027-01-01T12:00-05:00".parse().unwrap();
        for _ in 0..365 {
            let due = schedule.next_run("billing", now, &new_york(), Duration::from_secs(60)).unwrap();
            assert_eq!(due.slot.to_zoned_datetime(new_york()).time(), jiff::civil::time(23, 30, 0, 0));
            now = due.at + SignedDuration::from_mins(47);
        }
        assert_eq!(now.to_zoned_datetime(new_york()).date(), jiff::civil::date(2028, 1, 1));
    }

    #[test]
    fn starts_are_spread_but_never_by_much_of_the_interval() {
        let delays = |line: &str| -> std::collections::BTreeSet<i64> {
            let schedule: Schedule = line.parse().unwrap();
            let due =
                |n| schedule.next_run(&format!("w{n}"), Timestamp::UNIX_EPOCH, &TimeZone::UTC, Duration::from_secs(60));
            (0..300).filter_map(due).map(|due| due.at.duration_since(due.slot).as_secs()).collect()
        };
        let hourly = delays("0 * * * *");
        assert!(hourly.len() > 50 && hourly.last() <= Some(&60));
        assert_eq!(delays("*/5 * * * * *"), [0].into());
    }

    #[test]
    fn a_line_that_is_malformed_or_never_due_is_refused() {
        for line in ["every day", "61 * * * *", "0 0 31 2 *", ""] {
            assert!(line.parse::<Schedule>().is_err(), "{line}");
        }
    }
}
