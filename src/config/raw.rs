//! The file's top level as written, and its validation.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::alerts::{RawAlerts, RawChannel, RawIgnore, RawRoute};
use super::http::RawHttp;
use super::raw_workspace::{Inherited, RawWorkspace};
use super::reports::{self, RawReports};
use super::values::{Length, resolve};
use super::{Config, Secret};
use crate::analyze::catalogue::Catalogue;
use crate::domain::alert::ChannelKind;
use crate::domain::nearest;

const MAX_RETENTION_DAYS: u32 = 36_500;

/// The configuration of planwatch.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "planwatch.toml")]
pub(super) struct RawConfig {
    /// Holds the history, private copies and providers. Relative paths start at this file. Default: "data".
    data_dir: Option<PathBuf>,
    /// The zone of schedules and reports, such as "Europe/London". Default: UTC.
    timezone: Option<String>,
    /// How many plans run at once. Default: from the machine's cores and memory.
    concurrency: Option<NonZeroU16>,
    /// How many plans of each named group run at once.
    groups: BTreeMap<String, NonZeroU32>,
    /// A PostgreSQL URL. Default: a SQLite file in data_dir.
    database_url: Option<String>,
    /// The variable that holds database_url.
    database_url_env: Option<String>,
    /// The file that holds database_url.
    database_url_file: Option<PathBuf>,
    /// Keys the digests that stand in for values. Default: generated into data_dir.
    digest_key: Option<String>,
    /// The variable that holds digest_key.
    digest_key_env: Option<String>,
    /// The file that holds digest_key.
    digest_key_file: Option<PathBuf>,
    /// How long a silent replica keeps its work. Default: 60s.
    lease: Option<Length>,
    /// How long history is kept. Default: 400.
    retention_days: Option<NonZeroU32>,
    /// How often repositories are fetched and discovery runs. Default: 5m.
    poll_interval: Option<Length>,
    /// Scheduled starts are spread over this long. Default: 60s.
    spread: Option<Length>,
    /// The wait before a run is tried again. Default: 20s.
    retry_delay: Option<Length>,
    /// Whether plans go through the provider relay. Default: true.
    relay: Option<bool>,
    analyze: RawAnalyze,
    /// Keys for every workspace that does not set them.
    defaults: RawWorkspace,
    /// The root modules to watch, by name.
    workspaces: BTreeMap<String, RawWorkspace>,
    /// Folders or repositories whose root modules are all watched.
    discover: Vec<RawWorkspace>,
    /// Where alerts and reports go, by name.
    channels: BTreeMap<String, RawChannel>,
    /// Which findings go to which channels. Default: every default alert to every channel.
    routes: Vec<RawRoute>,
    /// Findings that stay silent.
    ignore: Vec<RawIgnore>,
    alerts: RawAlerts,
    /// Scheduled reports, by name.
    reports: RawReports,
    http: RawHttp,
}

/// Corrections to the analyzer's knowledge.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Analyze")]
struct RawAnalyze {
    /// Megabytes a second, for the copy time of a replaced data store. Default: 100.
    copy_rate: Option<NonZeroU32>,
    /// Resource type to whether it holds data, overriding the catalogue.
    holds_data: BTreeMap<String, bool>,
}

/// serde tells a struct's fields to whoever offers it one that it lacks.
pub(super) fn top_level_keys() -> &'static [&'static str] {
    let offer = figment::value::Value::from(BTreeMap::from([("", true)]));
    match offer.deserialize::<RawConfig>().map_err(|error| error.kind) {
        Err(figment::error::Kind::UnknownField(_, keys)) => keys,
        _ => &[],
    }
}

impl RawConfig {
    pub fn validate(self, path: PathBuf) -> anyhow::Result<Config> {
        let base = path.parent().unwrap_or(Path::new("/"));
        let groups: BTreeMap<_, _> = self.groups.into_iter().map(|(name, limit)| (name, limit.get())).collect();
        let inherited = Inherited::new(self.defaults, self.relay, &groups, base)?;
        let workspaces = self.workspaces.into_iter().map(|(name, raw)| {
            let workspace = raw.into_workspace(&name, &inherited)?;
            Ok((name, Arc::new(workspace)))
        });
        let discover = self.discover.into_iter().enumerate().map(|(index, raw)| raw.into_discover(index, &inherited));
        let retention_days = self.retention_days.map_or(400, NonZeroU32::get);
        ensure!(
            retention_days <= MAX_RETENTION_DAYS,
            "retention_days is over a century; give {MAX_RETENTION_DAYS} or less"
        );
        let timezone = self.timezone.as_deref().map_or(Ok(TimeZone::UTC), time_zone).context("timezone")?;
        let alerts = self.alerts.validate(self.channels, self.routes, self.ignore, &timezone, base)?;
        let takes_reports =
            alerts.channels.iter().map(|(name, to)| (name.clone(), to.kind() != ChannelKind::Pagerduty));
        Ok(Config {
            workspaces: workspaces.collect::<anyhow::Result<_>>()?,
            discover: discover.collect::<anyhow::Result<_>>()?,
            data_dir: resolve(base, self.data_dir.as_deref().unwrap_or(Path::new("data"))),
            timezone,
            concurrency: self.concurrency.map(|limit| limit.get().into()),
            groups,
            database_url: Secret::choose(
                "database_url",
                self.database_url,
                self.database_url_env,
                self.database_url_file,
                base,
            )?,
            digest_key: Secret::choose("digest_key", self.digest_key, self.digest_key_env, self.digest_key_file, base)?,
            lease: Length::positive(self.lease, Duration::from_secs(60), format_args!("lease"))?,
            retention_days,
            poll_interval: Length::positive(self.poll_interval, Duration::from_mins(5), format_args!("poll_interval"))?,
            spread: Length::or(self.spread, Duration::from_secs(60)),
            retry_delay: Length::or(self.retry_delay, Duration::from_secs(20)),
            catalogue: Catalogue::with_overrides(self.analyze.holds_data),
            copy_rate: self.analyze.copy_rate.map(NonZeroU32::get),
            reports: reports::validate(self.reports, &takes_reports.collect())?,
            alerts,
            http: self.http.validate(base)?,
            path,
        })
    }
}

fn time_zone(name: &str) -> anyhow::Result<TimeZone> {
    TimeZone::get(name.trim()).map_err(|_| {
        let known: Vec<String> = jiff::tz::db().available().map(|zone| zone.to_string()).collect();
        let city = format!("/{}", name.trim().replace(' ', "_").to_lowercase());
        let by_city = known.iter().map(String::as_str).find(|zone| zone.to_lowercase().ends_with(&city));
        let example = by_city.or_else(|| nearest(name, known.iter().map(String::as_str))).unwrap_or("Europe/London");
        anyhow!("{name:?} is not a time zone; use an IANA name such as {example:?}")
    })
}
