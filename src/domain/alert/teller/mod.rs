//! Decides who hears of what in one workspace, and names the reason when nobody does.

mod events;
mod review;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::ledger::Watch;
use super::rules::Audience;
use super::{Happening, Health, IgnoreRule, Item, Labels, Ledger, Notice, Rules, Silence, Topic};
use crate::domain::finding::{Finding, Severity};
pub use events::Evidence;

#[derive(Debug, Default)]
pub struct Outbox {
    /// By channel and topic.
    pub notices: BTreeMap<(String, Topic), Notice>,
    pub silences: Vec<Silence>,
}

pub struct Teller<'a> {
    rules: &'a Rules,
    workspace: &'a str,
    labels: &'a Labels,
    now: Timestamp,
    pub ledger: Ledger,
    outbox: Outbox,
}

impl<'a> Teller<'a> {
    pub fn new(rules: &'a Rules, workspace: &'a str, labels: &'a Labels, ledger: Ledger, now: Timestamp) -> Self {
        Self { rules, workspace, labels, now, ledger, outbox: Outbox::default() }
    }

    pub fn finish(mut self) -> (Ledger, Outbox) {
        let could_flap = |watch: &Watch| watch.calm_at(self.rules.flap_window) > Some(self.now);
        self.ledger.findings.retain(|_, watch| !watch.resolved || watch.flapping || could_flap(watch));
        for notice in self.outbox.notices.values_mut() {
            // A finding that is resolved and reopened in one run keeps that order.
            let is_back = |item: &Item| self.ledger.findings.get(&item.finding.id).is_some_and(|watch| !watch.resolved);
            let place = |item: &Item| (item.is_over() && !is_back(item), !item.is_data_loss());
            let items = &mut notice.items;
            items.sort_by(|a, b| (place(a), a.finding.finding.rank()).cmp(&(place(b), b.finding.finding.rank())));
        }
        (self.ledger, self.outbox)
    }

    /// Tells of a turn in the workspace's health. A recovery goes to those who heard of the trouble.
    pub fn health(&mut self, health: Health, may_page: bool) {
        let mut channels = std::mem::take(&mut self.ledger.heard_of_trouble);
        if health != Health::Recovered {
            let may_page = may_page && health != Health::Removed;
            channels.extend(self.keepers(may_page).into_keys().map(str::to_owned));
        }
        for channel in channels.iter().filter(|channel| self.rules.channels.contains_key(*channel)) {
            self.notice(channel, Topic::Findings).health = Some(health.clone());
        }
        self.ledger.trouble = Some(health).filter(|health| !matches!(health, Health::Recovered | Health::Removed));
        if self.ledger.trouble.is_some() {
            self.ledger.heard_of_trouble = channels;
        }
    }

    fn reminder_at(&self, watch: &Watch, finding: &Finding) -> Option<Timestamp> {
        let every = self.rules.remind_every.filter(|_| finding.severity == Severity::Critical && !watch.resolved)?;
        watch.told_at?.checked_add(every).ok()
    }

    fn wake_at(&self, watch: &Watch, finding: &Finding, acknowledged_until: Option<Timestamp>) -> Option<Timestamp> {
        let ignored_until = self.ignoring(finding).map(|rule| rule.expires.unwrap_or(Timestamp::MAX));
        let silent_until = acknowledged_until.max(ignored_until).filter(|_| !watch.resolved);
        let calm = watch.calm_at(self.rules.flap_window).filter(|_| watch.flapping);
        let due = silent_until.or_else(|| self.reminder_at(watch, finding));
        due.into_iter().chain(calm).min().filter(|time| *time < Timestamp::MAX)
    }

    fn audience(&self, finding: &Finding, may_page: bool) -> Audience<'a> {
        self.rules.audience(self.workspace, self.labels, finding, may_page)
    }

    fn keepers(&self, may_page: bool) -> Audience<'a> {
        self.rules.keepers(self.workspace, self.labels, may_page)
    }

    fn ignoring(&self, finding: &Finding) -> Option<&'a IgnoreRule> {
        self.rules.ignoring(self.workspace, self.labels, finding, self.now)
    }

    fn with_heard(&self, mut audience: Audience<'a>, watch: &Watch) -> Audience<'a> {
        for channel in self.rules.channels.keys().filter(|channel| watch.heard.contains(*channel)) {
            audience.entry(channel).or_default();
        }
        audience
    }

    fn tell(&mut self, watch: &mut Watch, audience: &Audience, topic: Topic, item: &Item) {
        // A mention wakes people much as a page does.
        let is_loud = item.is_critical() && !(watch.already_there && item.event == Happening::Opened);
        for (channel, mention) in audience {
            let notice = self.notice(channel, topic);
            notice.items.push(item.clone());
            notice.mentions.extend(mention.filter(|_| is_loud).map(str::to_owned));
            watch.heard.insert((*channel).to_owned());
        }
    }

    fn notice(&mut self, channel: &str, topic: Topic) -> &mut Notice {
        let new = || Notice::new(self.workspace, topic, self.now);
        self.outbox.notices.entry((channel.to_owned(), topic)).or_insert_with(new)
    }
}
