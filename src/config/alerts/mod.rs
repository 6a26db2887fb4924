//! `[channels]`, `[[routes]]`, `[[ignore]]` and `[alerts]`.

mod channel;
mod list;
mod rules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::Secret;
use crate::domain::alert::Rules;
use crate::domain::time::parse_duration;
pub use channel::{Channel, Endpoint, RawChannel, Smtp, SmtpTls, Target};
pub use rules::{RawIgnore, RawRoute};

#[derive(Clone, Debug, Default)]
pub struct Alerts {
    pub channels: BTreeMap<String, Channel>,
    pub rules: Rules,
    /// How long news waits for other runs under way, so that one cause is one message.
    pub group_wait: Duration,
    /// The wait after a first failed attempt. It doubles with each further one.
    pub retry_delay: Duration,
    pub retry_for: Duration,
    pub heartbeat: Option<Heartbeat>,
}

#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub endpoint: Endpoint,
    pub ca_file: Option<PathBuf>,
    pub every: Duration,
}

/// When people are reminded, how delivery is retried, and the heartbeat.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RawAlerts {
    /// How often an open critical finding is repeated until acknowledged, or "never". Default 24h.
    remind_every: Option<String>,
    /// How long news waits for other runs under way, so that one cause is one message. Default 1m.
    group_wait: Option<String>,
    /// A finding that opens a third time, with no longer than this between its turns, is flapping. Default 30h.
    flap_window: Option<String>,
    /// The wait after a first failed attempt; it doubles up to 15 minutes. Default 2s.
    retry_delay: Option<String>,
    /// How long a message is retried. Default 3d.
    retry_for: Option<String>,
    /// Fetched while the schedule is being kept, for a dead man's switch.
    heartbeat_url: Option<String>,
    heartbeat_url_env: Option<String>,
    heartbeat_url_file: Option<PathBuf>,
    /// Default 1m.
    heartbeat_every: Option<String>,
    /// Certificates to trust beside the system's, as PEM, for the heartbeat and every channel without its own.
    ca_file: Option<PathBuf>,
}

impl RawAlerts {
    /// Relative files start at `base`. No secret is read.
    pub fn validate(
        self,
        channels: BTreeMap<String, RawChannel>,
        routes: Vec<RawRoute>,
        ignore: Vec<RawIgnore>,
        zone: &TimeZone,
        base: &Path,
    ) -> anyhow::Result<Alerts> {
        let ca_file = self.ca_file.map(|file| base.join(file));
        let channels = channels
            .into_iter()
            .map(|(name, raw)| Ok((name.clone(), raw.validate(name, ca_file.as_deref(), base)?)))
            .collect::<anyhow::Result<BTreeMap<_, _>>>()?;
        let kinds = channels.iter().map(|(name, channel)| (name.clone(), channel.kind())).collect();
        let remind_every = match self.remind_every {
            Some(text) if text.trim().eq_ignore_ascii_case("never") => None,
            text => Some(period("alerts.remind_every", text, "24h")?),
        };
        let fingerprint = xxh3_64(format!("{kinds:?}{routes:?}{ignore:?}{remind_every:?}").as_bytes());
        let rules = Rules {
            routes: rules::routes(routes, &kinds)?,
            ignore: rules::ignore(ignore, zone)?,
            channels: kinds,
            remind_every,
            flap_window: length("alerts.flap_window", self.flap_window, "30h")?,
            fingerprint: format!("{fingerprint:x}"),
        };
        let every = period("alerts.heartbeat_every", self.heartbeat_every, "1m")?;
        let key = "alerts.heartbeat_url";
        let url = Secret::choose(key, self.heartbeat_url, self.heartbeat_url_env, self.heartbeat_url_file, base)?;
        Ok(Alerts {
            channels,
            rules,
            group_wait: length("alerts.group_wait", self.group_wait, "1m")?,
            retry_delay: period("alerts.retry_delay", self.retry_delay, "2s")?,
            retry_for: length("alerts.retry_for", self.retry_for, "3d")?,
            heartbeat: url.map(|url| Heartbeat { endpoint: Endpoint { url, proxy: None }, ca_file, every }),
        })
    }
}

impl Alerts {
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let heartbeat = self.heartbeat.iter().map(|heartbeat| &heartbeat.endpoint.url);
        self.channels.values().flat_map(Channel::secrets).chain(heartbeat)
    }
}

/// The certificates of a `ca_file`, in the form that `parse` gives them.
pub fn read_ca<T>(file: &Path, parse: impl Fn(&[u8]) -> Option<T>) -> anyhow::Result<T> {
    let pem = crate::files::read_text(file).with_context(|| format!("ca_file {} cannot be read", file.display()))?;
    parse(pem.as_bytes()).with_context(|| format!("ca_file {} holds no certificate in PEM form", file.display()))
}

fn length(key: &str, text: Option<String>, default: &str) -> anyhow::Result<Duration> {
    parse_duration(text.as_deref().unwrap_or(default)).context(key.to_owned())
}

fn period(key: &str, text: Option<String>, default: &str) -> anyhow::Result<Duration> {
    let period = length(key, text, default)?;
    ensure!(!period.is_zero(), "{key} cannot be zero; leave it out for {default}");
    Ok(period)
}
