//! `[reports]`: when each report goes out, about which workspaces, and to whom.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::domain::nearest;
use crate::domain::schedule::Schedule;
use crate::domain::time::parse_duration;

const TUESDAY_MORNING: &str = "0 9 * * TUE";

/// `[reports.NAME]` by name.
pub type RawReports = BTreeMap<String, RawReport>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawReport {
    /// A cron line in the configured time zone; Tuesdays at 09:00 when left out.
    schedule: Option<String>,
    /// How far back it looks, such as "7d"; back to the report before when left out.
    since: Option<String>,
    /// Only workspaces that carry all of these labels.
    #[serde(default)]
    labels: BTreeMap<String, String>,
    /// Where it goes; every channel but PagerDuty when left out.
    channels: Option<Vec<String>>,
    /// Set to false to stop sending it.
    enabled: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Reports {
    pub scheduled: Vec<ScheduledReport>,
}

#[derive(Clone, Debug)]
pub struct ScheduledReport {
    pub name: String,
    pub schedule: Schedule,
    pub since: Option<Duration>,
    pub labels: BTreeMap<String, String>,
    pub channels: Vec<String>,
}

/// `channels` gives each channel's name and whether it can carry a report, which PagerDuty cannot.
pub fn validate(mut raw: RawReports, channels: &BTreeMap<String, bool>) -> anyhow::Result<Reports> {
    if raw.is_empty() {
        raw.insert("weekly".to_owned(), RawReport::default());
    }
    let mut scheduled = Vec::new();
    for (name, report) in raw {
        let enabled = report.enabled.unwrap_or(true);
        let report = report.validate(name, channels)?;
        scheduled.extend(enabled.then_some(report));
    }
    Ok(Reports { scheduled })
}

impl RawReport {
    fn validate(self, name: String, known: &BTreeMap<String, bool>) -> anyhow::Result<ScheduledReport> {
        let schedule = self.schedule.as_deref().unwrap_or(TUESDAY_MORNING).parse();
        let schedule = schedule.with_context(|| format!("reports.{name}.schedule"))?;
        let since = self.since.as_deref().map(parse_duration).transpose();
        let since = since.with_context(|| format!("reports.{name}.since"))?;
        ensure!(since != Some(Duration::ZERO), "reports.{name}.since covers no time; write it like 7d");
        let every = || known.iter().filter(|(_, carries)| **carries).map(|(name, _)| name.clone()).collect();
        let mut channels: Vec<String> = self.channels.unwrap_or_else(every);
        channels.sort();
        channels.dedup();
        for channel in &channels {
            check_channel(channel, known).with_context(|| format!("reports.{name}.channels"))?;
        }
        Ok(ScheduledReport { name, schedule, since, labels: self.labels, channels })
    }
}

fn check_channel(channel: &str, known: &BTreeMap<String, bool>) -> anyhow::Result<()> {
    match (known.get(channel), nearest(channel, known.keys().map(String::as_str))) {
        (Some(true), _) => Ok(()),
        (Some(false), _) => bail!("{channel:?} is a PagerDuty channel, and a report must not page; name another"),
        (None, Some(near)) => bail!("there is no channel {channel:?}; did you mean {near:?}?"),
        (None, None) => bail!("there is no channel {channel:?}; add it under [channels]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reports(text: &str) -> Result<Vec<ScheduledReport>, String> {
        let channels = BTreeMap::from([("ops".to_owned(), true), ("pager".to_owned(), false)]);
        let reports = validate(toml::from_str(text).unwrap(), &channels);
        reports.map(|reports| reports.scheduled).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn the_default_goes_out_on_tuesdays_and_never_pages() {
        let weekly = &reports("").unwrap()[0];
        assert_eq!((weekly.name.as_str(), weekly.schedule.to_string().as_str()), ("weekly", "0 9 * * TUE"));
        assert_eq!(weekly.channels, ["ops"]);
        assert!(reports("weekly.enabled = false").unwrap().is_empty());
    }

    #[test]
    fn errors_name_the_key_and_the_fix() {
        for (text, expected) in [
            ("a.schedule = 'often'", "reports.a.schedule: \"often\" is not a cron line"),
            ("a.since = 'long'", "reports.a.since: \"long\" is not a length of time"),
            ("a.channels = ['opz']", "reports.a.channels: there is no channel \"opz\"; did you mean \"ops\"?"),
            ("a.channels = ['pager']", "must not page"),
        ] {
            let error = reports(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
