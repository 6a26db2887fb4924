//! Times and lengths of time as people type and read them.

use std::time::Duration;

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, ToSpan, ZonedDateTime};

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a length of time; write it like 90s, 30m, 12h or 7d")]
pub struct BadDuration(String);

pub fn parse_duration(text: &str) -> Result<Duration, BadDuration> {
    let span = text.trim().to_lowercase().parse::<Span>();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| BadDuration(text.to_owned()))
}

/// The stretch of time that some words name: an instant, or a whole day, week, month, quarter or year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub start: Timestamp,
    /// Its last millisecond.
    pub end: Timestamp,
}

#[derive(Debug, thiserror::Error)]
pub enum BadTime {
    #[error("{0:?} is not a time; write it like 2027-01-05, \"2027-01-05 09:00\", 7d, yesterday or tuesday")]
    Unreadable(String),
    #[error("{text:?} is ambiguous: it could be {one} or {other}; write the one that you mean")]
    Ambiguous { text: String, one: String, other: String },
    #[error("{0:?} has already passed; give a time to come, such as 7d or friday")]
    Passed(String),
}

/// Reads `7d`, `tuesday` and the like as lying before `now`.
pub fn parse_past(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Period, BadTime> {
    Reader { text, now: now.to_zoned_datetime(zone.clone()), sign: -1 }.period()
}

/// Reads `7d`, `tuesday` and the like as lying after `now`. A day lasts to its end.
pub fn parse_future(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, BadTime> {
    let end = Reader { text, now: now.to_zoned_datetime(zone.clone()), sign: 1 }.period()?.end;
    if end > now { Ok(end) } else { Err(BadTime::Passed(text.to_owned())) }
}

struct Reader<'a> {
    text: &'a str,
    now: ZonedDateTime,
    /// -1 when relative words look back, 1 when they look ahead.
    sign: i32,
}

impl Reader<'_> {
    fn period(&self) -> Result<Period, BadTime> {
        let lower = self.text.to_lowercase().replace(',', " ");
        let words: Vec<&str> = lower.split_whitespace().filter(|word| *word != "at").collect();
        if let Some(instant) = self.exact(&words).or_else(|| self.relative(&words)) {
            return Ok(Period { start: instant, end: instant });
        }
        if let Some((first, length)) = self.calendar_unit(&words) {
            return self.days(first, length);
        }
        if let Ok(local) = words.join(" ").parse::<DateTime>()
            && lower.contains(':')
        {
            return self.instant(local);
        }
        match split_clock(&words) {
            (day, Some(clock)) => self.instant(self.day(day)?.to_datetime(clock)),
            (_, None) if words.is_empty() => Err(self.unreadable()),
            (day, None) => self.days(self.day(day)?, 1.day()),
        }
    }

    /// A time that carries its own offset.
    fn exact(&self, words: &[&str]) -> Option<Timestamp> {
        let text = match words {
            ["now"] => return Some(self.now.timestamp()),
            [day, clock, "utc" | "gmt"] => format!("{day} {clock}z"),
            [day, clock, offset] => format!("{day} {clock}{offset}"),
            _ => words.join(" "),
        };
        text.parse().ok().or_else(|| Some(jiff::fmt::rfc2822::parse(self.text.trim()).ok()?.timestamp()))
    }

    fn relative(&self, words: &[&str]) -> Option<Timestamp> {
        let (words, sign) = match words {
            ["in", rest @ ..] => (rest, 1),
            [rest @ .., "ago"] => (rest, -1),
            _ => (words, self.sign),
        };
        // The span parser would read 09:00:00 as nine hours.
        let text = Some(words.join(" ")).filter(|text| !text.contains(':'))?;
        let span: Span = text.parse().ok()?;
        let span = if sign < 0 && !span.is_negative() { span.negate() } else { span };
        Some(self.now.checked_add(span).ok()?.timestamp())
    }

    fn calendar_unit(&self, words: &[&str]) -> Option<(Date, Span)> {
        let today = self.now.date();
        let (steps, unit) = match words {
            ["last", unit] => (-1, *unit),
            ["this", unit] => (0, *unit),
            ["next", unit] => (1, *unit),
            [month] if month.len() == "2027-01".len() && month.contains('-') => {
                return Some((Date::strptime("%Y-%m-%d", format!("{month}-01")).ok()?, 1.month()));
            }
            _ => return None,
        };
        let (first, length) = match unit {
            "week" => (today.checked_sub(today.weekday().to_monday_zero_offset().days()).ok()?, 1.week()),
            "month" => (today.first_of_month(), 1.month()),
            "quarter" => (Date::new(today.year(), (today.month() - 1) / 3 * 3 + 1, 1).ok()?, 3.months()),
            "year" => (today.first_of_year(), 1.year()),
            _ => return None,
        };
        Some((first.checked_add(length.checked_mul(steps).ok()?).ok()?, length))
    }

    fn day(&self, words: &[&str]) -> Result<Date, BadTime> {
        let today = self.now.date();
        let nth = |name: &str, sign| today.nth_weekday(sign, weekday(name)?).ok();
        let day = match words {
            [] | ["today"] => Some(today),
            ["yesterday"] => today.yesterday().ok(),
            ["tomorrow"] => today.tomorrow().ok(),
            ["last", name] => nth(name, -1),
            ["next", name] => nth(name, 1),
            [name] if weekday(name).is_some() => nth(name, self.sign),
            [numbers] if !numbers.contains(char::is_alphabetic) => return self.numeric_day(numbers),
            _ => spelled_day(&words.join(" ").replace('-', " ")),
        };
        day.ok_or_else(|| self.unreadable())
    }

    fn numeric_day(&self, text: &str) -> Result<Date, BadTime> {
        let date = |year: &str, month: &str, day: &str| {
            Date::new(year.parse().ok().filter(|_| year.len() == 4)?, month.parse().ok()?, day.parse().ok()?).ok()
        };
        let day = match text.split(['-', '/', '.']).collect::<Vec<_>>()[..] {
            [year, month, day] if year.len() == 4 => date(year, month, day),
            [first, second, year] => match (date(year, first, second), date(year, second, first)) {
                (Some(one), Some(other)) if one != other => return Err(self.ambiguous(one, other)),
                (one, other) => one.or(other),
            },
            _ => text.parse().ok(),
        };
        day.ok_or_else(|| self.unreadable())
    }

    fn instant(&self, local: DateTime) -> Result<Period, BadTime> {
        let zone = self.now.time_zone();
        let candidates = zone.to_ambiguous_timestamp(local);
        let (Ok(earlier), Ok(later)) = (candidates.earlier(), candidates.later()) else {
            return Err(self.unreadable());
        };
        if earlier != later {
            // The clocks changed: this time came twice, or not at all.
            let with_offset = |time: Timestamp| time.display_with_offset(zone.to_offset(time));
            return Err(self.ambiguous(with_offset(earlier), with_offset(later)));
        }
        Ok(Period { start: earlier, end: earlier })
    }

    fn days(&self, first: Date, length: Span) -> Result<Period, BadTime> {
        let start_of = |day: Date| Some(day.to_zoned_datetime(self.now.time_zone().clone()).ok()?.timestamp());
        let period = || {
            let end = start_of(first.checked_add(length).ok()?)?.checked_sub(1.millisecond()).ok()?;
            Some(Period { start: start_of(first)?, end })
        };
        period().ok_or_else(|| self.unreadable())
    }

    fn unreadable(&self) -> BadTime {
        BadTime::Unreadable(self.text.to_owned())
    }

    fn ambiguous(&self, one: impl ToString, other: impl ToString) -> BadTime {
        BadTime::Ambiguous { text: self.text.to_owned(), one: one.to_string(), other: other.to_string() }
    }
}

/// Takes `09:00`, `9am` or `9:30 pm` off the end.
fn split_clock<'a>(words: &'a [&'a str]) -> (&'a [&'a str], Option<Time>) {
    let length = if matches!(words.last(), Some(&("am" | "pm"))) { 2 } else { 1 };
    let (day, clock) = words.split_at(words.len().saturating_sub(length));
    let clock = clock.concat();
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p", "%I%p"];
    match formats.iter().find_map(|format| Time::strptime(format, &clock).ok()) {
        Some(clock) => (day, Some(clock)),
        None => (words, None),
    }
}

fn weekday(word: &str) -> Option<Weekday> {
    let names = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let mut days = names.into_iter().zip(Weekday::Monday.cycle_forward());
    days.find(|(name, _)| word.len() >= 3 && name.starts_with(word)).map(|(_, day)| day)
}

fn spelled_day(text: &str) -> Option<Date> {
    let formats = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y", "%A %d %B %Y"];
    // With a short year, 05 jan 27 could as well be the year 2005.
    formats.iter().find_map(|format| Date::strptime(format, text).ok()).filter(|day| day.year() >= 1000)
}

/// To the minute, in a form that [`parse_past`] reads back.
pub fn local_time(time: Timestamp, zone: &TimeZone) -> String {
    // Several times as fast as strftime, and the fleet page shows thousands.
    const TO_THE_SECOND: DateTimePrinter = DateTimePrinter::new().separator(b' ').precision(Some(0));
    let mut text = TO_THE_SECOND.datetime_to_string(&zone.to_datetime(time));
    text.truncate(text.len() - ":00".len());
    text
}

/// In its largest whole unit, as in "3 days".
pub fn rough_length(seconds: i64) -> String {
    let (count, unit) = match seconds.max(0) {
        seconds @ ..60 => (seconds, "second"),
        seconds @ ..7_200 => (seconds / 60, "minute"),
        seconds @ ..172_800 => (seconds / 3_600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Thursday in summer time.
    fn now() -> Timestamp {
        "2027-07-08T11:00:00Z".parse().unwrap()
    }

    fn london() -> TimeZone {
        TimeZone::get("Europe/London").unwrap()
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for (expected, spellings) in [
            ("2027-07-05T23:00:00Z", &["2027-07-06", " 2027/7/6 ", "6 Jul 2027", "July 6, 2027", "06-JUL-2027"][..]),
            ("2027-07-05T23:00:00Z", &["tuesday", "Tue", "last Tuesday", "20270706"]),
            ("2027-07-06T08:00:00Z", &["2027-07-06 09:00", "2027-07-06T09:00", "2027-07-06 9:00", "tuesday at 9am"]),
            ("2027-07-06T08:00:00Z", &["2027-07-06T08:00:00Z", "2027-07-06 08:00 UTC", "2027-07-06 10:00:00 +0200"]),
            ("2027-07-06T08:00:00Z", &["Tue, 06 Jul 2027 08:00:00 +0000", "6 July 2027 9:00 AM"]),
            ("2027-07-01T11:00:00Z", &["7d", "7D", "1w", "7 days ago", "168h", "-7d"]),
            ("2027-07-07T22:30:00Z", &["yesterday 23:30", "Yesterday 11:30pm"]),
            ("2027-07-08T08:00:00Z", &["09:00", "09:00:00", "today 9am"]),
            ("2027-06-30T23:00:00Z", &["thursday", "2027-07", "this month", "this quarter"]),
            ("2027-01-25T00:00:00Z", &["25/01/2027", "01/25/2027", "25.1.2027"]),
        ] {
            for text in spellings {
                assert_eq!(parse_past(text, now(), &london()).unwrap().start.to_string(), expected, "{text}");
            }
        }
    }

    #[test]
    fn a_day_or_a_quarter_lasts_to_its_end() {
        let end = |text| parse_past(text, now(), &london()).unwrap().end.to_string();
        assert_eq!(end("yesterday"), "2027-07-07T22:59:59.999Z");
        assert_eq!(end("2027-01-05"), "2027-01-05T23:59:59.999Z");
        assert_eq!(end("20270105"), "2027-01-05T23:59:59.999Z");
        assert_eq!(end("2027-01"), "2027-01-31T23:59:59.999Z");
        assert_eq!(end("last quarter"), "2027-06-30T22:59:59.999Z");
    }

    #[test]
    fn ambiguous_and_unreadable_times_are_refused_by_name() {
        let error = |text| parse_past(text, now(), &london()).unwrap_err().to_string();
        assert!(error("01/05/2027").contains("\"01/05/2027\" is ambiguous: it could be 2027-01-05 or 2027-05-01"));
        assert!(error("2026-10-25 01:30").contains("2026-10-25T01:30:00+01:00 or 2026-10-25T01:30:00+00:00"));
        for text in ["", "soon", "7", "2027-02-30", "01/05/27", "05 jan 27", "99999999d", "25:00", "é"] {
            assert!(error(text).contains("is not a time"), "{text}");
        }
    }

    #[test]
    fn the_future_looks_ahead() {
        let future = |text| parse_future(text, now(), &london()).map(|time| time.to_string());
        assert_eq!(future("7d").unwrap(), "2027-07-15T11:00:00Z");
        assert_eq!(future("friday").unwrap(), "2027-07-09T22:59:59.999Z");
        assert!(matches!(future("yesterday"), Err(BadTime::Passed(_))));
    }
}
