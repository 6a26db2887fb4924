//! Routes say who hears of a finding; ignore rules say that nobody need.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::{Labels, Patterns, Selector};
use crate::domain::finding::{Finding, Kind, Severity};

named_enum! {
    pub enum ChannelKind { Slack, Webhook, Teams, Pagerduty, Email }
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub channels: BTreeMap<String, ChannelKind>,
    /// With none configured, these are the ones that give every channel every default alert.
    pub routes: Vec<RouteRule>,
    pub ignore: Vec<IgnoreRule>,
    /// How often an open critical finding is repeated.
    pub remind_every: Option<Duration>,
    /// A finding flaps when it keeps turning with no longer than this between turns.
    pub flap_window: Duration,
    /// Changes when any of the above does.
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default)]
pub struct RouteRule {
    pub selector: Selector,
    /// The least severity that it takes.
    pub severity: Option<Severity>,
    pub notes: Vec<String>,
    pub channels: Vec<String>,
    /// In Slack's markup, for critical findings.
    pub mention: Option<String>,
    /// Later routes are tried too.
    pub continues: bool,
}

#[derive(Clone, Debug, Default)]
pub struct IgnoreRule {
    pub selector: Selector,
    pub paths: Patterns,
    pub reason: String,
    pub expires: Option<Timestamp>,
}

/// Channels, each with the mention that its route asks for.
pub(super) type Audience<'a> = BTreeMap<&'a str, Option<&'a str>>;

impl RouteRule {
    pub fn takes_every_finding(&self) -> bool {
        self.selector.takes_every_finding() && self.severity.is_none() && self.notes.is_empty()
    }

    fn takes(&self, finding: &Finding) -> bool {
        self.selector.takes_finding(finding)
            && self.severity.is_none_or(|least| finding.severity >= least)
            && (self.notes.is_empty() || self.notes.iter().any(|code| finding.has_note(code)))
            && (finding.alerts_by_default() || self.asks_by_name(finding))
    }

    /// Naming `drift` does not ask for the drift that `ignore_changes` hands to someone else.
    fn asks_by_name(&self, finding: &Finding) -> bool {
        let kind_named = !self.selector.kinds.is_empty() && (finding.kind != Kind::Drift || self.severity.is_some());
        kind_named || !self.notes.is_empty()
    }
}

impl Rules {
    pub(super) fn audience(&self, workspace: &str, labels: &Labels, finding: &Finding, may_page: bool) -> Audience<'_> {
        self.follow(|route| route.takes(finding) && route.selector.takes_workspace(workspace, labels), may_page)
    }

    /// Who hears that a workspace is failing or stale.
    pub(super) fn keepers(&self, workspace: &str, labels: &Labels, may_page: bool) -> Audience<'_> {
        self.follow(|route| route.takes_every_finding() && route.selector.takes_workspace(workspace, labels), may_page)
    }

    /// What may not page passes over a route that only pages, so that somebody still hears of it.
    fn follow(&self, takes: impl Fn(&RouteRule) -> bool, may_page: bool) -> Audience<'_> {
        let mut audience = Audience::new();
        for route in self.routes.iter().filter(|route| takes(route)) {
            let channels: Vec<&String> = route.channels.iter().filter(|name| may_page || !self.pages(name)).collect();
            for channel in &channels {
                let mention = audience.entry(channel).or_default();
                *mention = mention.or(route.mention.as_deref());
            }
            let only_pages = channels.is_empty() && !route.channels.is_empty();
            if !route.continues && !only_pages {
                break;
            }
        }
        audience
    }

    /// Reminders that are due by then go out now, with any that is due already, so that they share a message.
    pub fn review_horizon(&self, now: Timestamp) -> Timestamp {
        now.checked_add(self.remind_every.unwrap_or_default() / 24).unwrap_or(now)
    }

    pub fn pages(&self, channel: &str) -> bool {
        self.channels.get(channel) == Some(&ChannelKind::Pagerduty)
    }

    /// The rule that silences `finding`. Rules with paths do so only when together they cover all of its paths;
    /// then this is the one that expires first.
    pub fn ignoring(&self, workspace: &str, labels: &Labels, finding: &Finding, now: Timestamp) -> Option<&IgnoreRule> {
        let rules = self.ignore_rules_for(workspace, labels, finding, now);
        let end = |rule: &&IgnoreRule| rule.expires.unwrap_or(Timestamp::MAX);
        rules.iter().copied().filter(|rule| rule.paths.is_empty()).max_by_key(end).or_else(|| {
            let covering = |path: &String| rules.iter().copied().filter(|rule| rule.paths.allow(path)).max_by_key(end);
            finding.paths.iter().map(covering).collect::<Option<Vec<_>>>()?.into_iter().min_by_key(end)
        })
    }

    pub(super) fn ignore_rules_for(
        &self,
        workspace: &str,
        labels: &Labels,
        finding: &Finding,
        now: Timestamp,
    ) -> Vec<&IgnoreRule> {
        let applies = |rule: &&IgnoreRule| {
            rule.expires.is_none_or(|end| end > now)
                && rule.selector.takes_finding(finding)
                && rule.selector.takes_workspace(workspace, labels)
        };
        self.ignore.iter().filter(applies).collect()
    }
}
