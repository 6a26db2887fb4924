//! `[[routes]]` and `[[ignore]]`.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::List;
use crate::domain::alert::{ChannelKind, IgnoreRule, Patterns, RouteRule, Selector};
use crate::domain::finding::Severity;
use crate::domain::nearest;
use crate::domain::time::parse_past;

/// Says who hears of what. The first route that matches wins, and the last must match everything.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawRoute {
    #[serde(alias = "workspace")]
    workspaces: Option<List>,
    #[serde(default)]
    labels: BTreeMap<String, List>,
    /// Naming a kind that does not alert by default asks for it.
    #[serde(alias = "kind")]
    kinds: Option<List>,
    /// This severity or worse.
    #[serde(alias = "min_severity")]
    severity: Option<Severity>,
    #[serde(alias = "type", alias = "resource_types", alias = "resource_type")]
    types: Option<List>,
    #[serde(alias = "address")]
    addresses: Option<List>,
    /// Note codes, of which the finding must have one.
    #[serde(alias = "note")]
    notes: Option<List>,
    /// An empty list tells nobody.
    #[serde(alias = "channel")]
    channels: List,
    /// Whom Slack mentions for a critical finding: a group's or user's id, "@handle", "@here" or "@channel".
    mention: Option<String>,
    /// Try later routes too.
    #[serde(default)]
    r#continue: bool,
}

/// Silences findings. They are still stored, and counted in the report.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawIgnore {
    #[serde(alias = "workspace")]
    workspaces: Option<List>,
    #[serde(default)]
    labels: BTreeMap<String, List>,
    #[serde(alias = "kind")]
    kinds: Option<List>,
    #[serde(alias = "type", alias = "resource_types", alias = "resource_type")]
    types: Option<List>,
    #[serde(alias = "address")]
    addresses: Option<List>,
    /// A finding stays silent only while all of its paths are ignored.
    #[serde(alias = "path")]
    paths: Option<List>,
    #[schemars(required)]
    reason: Option<String>,
    /// A date, which lasts to its end, or a time.
    #[serde(alias = "until")]
    #[schemars(with = "Option<String>")]
    expires: Option<When>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a date such as 2027-03-01")]
enum When {
    Text(String),
    Native(toml::value::Datetime),
}

type Channels = BTreeMap<String, ChannelKind>;

pub(super) fn routes(raw: Vec<RawRoute>, channels: &Channels) -> anyhow::Result<Vec<RouteRule>> {
    let routes = numbered("routes", raw, |route| route.validate(channels))?;
    let Some((last, earlier)) = routes.split_last() else { return Ok(default_routes(channels)) };
    let takes_all = |route: &RouteRule| route.takes_every_finding() && route.selector.takes_every_workspace();
    ensure!(
        takes_all(last),
        "the last of [[routes]] must match everything, so that nothing is dropped; add one that has only `channels`"
    );
    if let Some(index) = earlier.iter().position(|route| takes_all(route) && !route.continues) {
        bail!("[[routes]] number {} matches everything and hides the later ones; add `continue = true`", index + 1);
    }
    Ok(routes)
}

fn default_routes(channels: &Channels) -> Vec<RouteRule> {
    let (pagers, others) = channels.keys().cloned().partition(|name| channels[name] == ChannelKind::Pagerduty);
    vec![
        RouteRule { severity: Some(Severity::Critical), channels: pagers, continues: true, ..RouteRule::default() },
        RouteRule { channels: others, ..RouteRule::default() },
    ]
}

pub(super) fn ignore(raw: Vec<RawIgnore>, zone: &TimeZone) -> anyhow::Result<Vec<IgnoreRule>> {
    numbered("ignore", raw, |rule| rule.validate(zone))
}

fn numbered<R, T>(table: &str, raw: Vec<R>, validate: impl Fn(R) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
    let one = |(raw, number)| validate(raw).with_context(|| format!("[[{table}]] number {number}"));
    raw.into_iter().zip(1..).map(one).collect()
}

impl RawRoute {
    fn validate(self, known: &Channels) -> anyhow::Result<RouteRule> {
        let channels = self.channels.into_vec();
        if let Some(unknown) = channels.iter().find(|name| !known.contains_key(*name)) {
            return Err(match nearest(unknown, known.keys().map(String::as_str)) {
                Some(name) => anyhow!("there is no channel {unknown:?}; did you mean {name:?}?"),
                None => anyhow!("there is no channel {unknown:?}; add [channels.{unknown}]"),
            });
        }
        ensure!(
            self.mention.is_none() || channels.iter().any(|name| known[name] == ChannelKind::Slack),
            "mention works only in Slack, and this route has no Slack channel; remove it"
        );
        Ok(RouteRule {
            selector: selector(self.workspaces, self.labels, self.kinds, self.types, self.addresses)?,
            severity: self.severity,
            notes: values("notes", self.notes)?,
            channels,
            mention: self.mention.as_deref().map(mention).transpose()?,
            continues: self.r#continue,
        })
    }
}

fn mention(text: &str) -> anyhow::Result<String> {
    let bare = text.trim().trim_start_matches(['<', '!', '@']).trim_start_matches("subteam^").trim_end_matches('>');
    let name = bare.split('|').next().unwrap_or_default();
    ensure!(
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)),
        "mention {text:?} is not a Slack id such as S0123ABCD, a handle such as @oncall, @here or @channel"
    );
    let is_id = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    Ok(match name {
        "here" | "channel" | "everyone" => format!("<!{name}>"),
        _ if is_id && name.starts_with('S') => format!("<!subteam^{name}>"),
        _ if is_id && name.starts_with(['U', 'W']) => format!("<@{name}>"),
        _ => format!("@{name}"),
    })
}

impl RawIgnore {
    fn validate(self, zone: &TimeZone) -> anyhow::Result<IgnoreRule> {
        let reason = self.reason.filter(|reason| !reason.trim().is_empty());
        let rule = IgnoreRule {
            reason: reason.context("it needs a reason, which the report shows; add reason = \"…\"")?,
            selector: selector(self.workspaces, self.labels, self.kinds, self.types, self.addresses)?,
            paths: Patterns::nested(&values("paths", self.paths)?)?,
            expires: self.expires.map(|when| when.end(zone)).transpose().context("expires")?,
        };
        ensure!(
            !(rule.selector.takes_every_workspace() && rule.selector.takes_every_finding() && rule.paths.is_empty()),
            "it would silence everything; add workspaces, labels, kinds, types, addresses or paths"
        );
        Ok(rule)
    }
}

impl When {
    fn end(self, zone: &TimeZone) -> anyhow::Result<Timestamp> {
        let text = match self {
            Self::Text(text) => text,
            Self::Native(time) => time.to_string(),
        };
        let end = parse_past(&text, Timestamp::UNIX_EPOCH, zone)?.end;
        let years_later = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * 1000);
        ensure!(
            parse_past(&text, years_later, zone)?.end == end,
            "{text:?} would move each time that the file is read; write a date such as 2027-03-01"
        );
        Ok(end)
    }
}

fn selector(
    workspaces: Option<List>,
    labels: BTreeMap<String, List>,
    kinds: Option<List>,
    types: Option<List>,
    addresses: Option<List>,
) -> anyhow::Result<Selector> {
    let label = |(key, list)| Ok((key, Patterns::whole(&values("labels", Some(list))?)?));
    Ok(Selector {
        workspaces: Patterns::whole(&values("workspaces", workspaces)?)?,
        labels: labels.into_iter().map(label).collect::<anyhow::Result<_>>()?,
        kinds: values("kinds", kinds)?.iter().map(|kind| kind.parse()).collect::<Result<_, _>>().context("kinds")?,
        types: Patterns::whole(&values("types", types)?)?,
        addresses: Patterns::nested(&values("addresses", addresses)?)?,
    })
}

/// An empty list could be read as "nothing" or as "anything", so it is refused.
fn values(key: &str, list: Option<List>) -> anyhow::Result<Vec<String>> {
    let Some(values) = list.map(List::into_vec) else { return Ok(Vec::new()) };
    ensure!(!values.is_empty(), "{key} is an empty list; fill it, or remove it to match anything");
    Ok(values)
}
