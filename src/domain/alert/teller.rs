//! Decides who hears of what in one workspace, and names the reason when nobody does.

use std::collections::BTreeMap;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::ledger::{Gist, Watch};
use super::rules::Audience;
use super::{Happening, Health, IgnoreRule, Item, Labels, Ledger, Mass, Notice, Remark, Rules, RunMark, Silence};
use super::{Topic, Verdict};
use crate::domain::finding::{Finding, Severity};
use crate::domain::news::{HealthChange, RunNews};
use crate::domain::run::{Route, RunStatus};
use crate::domain::tracked::{Status, StoredFinding};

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

    pub fn run(&mut self, news: &RunNews) {
        let run = &news.run;
        let items: Vec<Item> = news.events.iter().map(Item::of).collect();
        let mass = Mass::find(&items, run.counts.resources);
        for item in &items {
            self.event(item, news.first_run, mass.is_some() && item.is_disappearance());
        }
        match (news.health, &run.failure) {
            (Some(HealthChange::Failing), Some(failure)) => {
                self.health(Health::Failing { failure: failure.clone() }, !news.first_run);
            }
            _ if run.status == RunStatus::Complete => self.health(Health::Recovered, true),
            _ => {}
        }
        let unconfirmed = run.route == Some(Route::Unconfirmed);
        for notice in self.outbox.notices.values_mut() {
            let first = news.first_run && !notice.items.is_empty();
            notice.run = Some(RunMark { id: run.id, commit: run.commit.clone(), first, unconfirmed });
            notice.mass = mass.filter(|_| notice.items.iter().any(Item::is_disappearance));
        }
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

    /// Nothing suppresses an event that is part of a mass disappearance.
    pub fn event(&mut self, item: &Item, first_run: bool, in_mass: bool) {
        let mut audience = self.audience(&item.finding.finding);
        if in_mass && audience.is_empty() {
            audience = self.keepers(false);
        }
        let known = self.ledger.findings.remove(&item.finding.id);
        if known.is_none() && audience.is_empty() {
            let verdict =
                if item.finding.finding.alerts_by_default() { Verdict::NoChannel } else { Verdict::QuietKind };
            return self.silence(item, verdict, None);
        }
        let mut watch = known.unwrap_or_default();
        if item.event != Happening::Changed {
            watch.turn(item.event == Happening::Resolved, self.now, self.rules.flap_window);
        }
        let ignored = self.ignoring(&item.finding.finding).filter(|_| !in_mass);
        match item.event {
            Happening::Resolved => self.resolution(&mut watch, item, audience, ignored),
            _ => {
                watch.already_there = first_run;
                self.opening(&mut watch, item, audience, ignored, in_mass);
            }
        }
        // Whatever acknowledgement there was has ended with this event.
        watch.wake_at = self.wake_at(&watch, &item.finding.finding, None);
        self.ledger.findings.insert(item.finding.id.clone(), watch);
    }

    fn opening(
        &mut self,
        watch: &mut Watch,
        item: &Item,
        mut audience: Audience<'a>,
        ignored: Option<&IgnoreRule>,
        in_mass: bool,
    ) {
        let was_silenced = std::mem::replace(&mut watch.silenced, ignored.is_some());
        let (gist, ignoring_a_path) = self.gist(&item.finding.finding);
        let nothing_else_moved = item.event == Happening::Changed && gist.values.is_some() && gist == watch.gist;
        if let Some(rule) = ignored.or(ignoring_a_path.filter(|_| nothing_else_moved && !was_silenced)) {
            return self.silence(item, Verdict::Ignored, Some(&rule.reason));
        }
        if watch.flapping && gist.shape == watch.gist.shape && !in_mass {
            return self.silence(item, Verdict::Flapping, None);
        }
        let remark = watch.starts_to_flap().then_some(Remark::Flapping);
        watch.flapping |= remark.is_some();
        if watch.already_there {
            if audience.keys().any(|channel| self.rules.pages(channel)) {
                self.silence(item, Verdict::FirstScan, None);
            }
            audience = self.hushed(audience);
        } else if audience.is_empty() && watch.heard.is_empty() {
            return self.silence(item, Verdict::NoChannel, None);
        }
        watch.gist = gist;
        watch.told_at = Some(self.now);
        let audience = self.with_heard(audience, watch);
        self.tell(watch, &audience, Topic::Findings, &Item { remark, ..item.clone() });
    }

    fn resolution(&mut self, watch: &mut Watch, item: &Item, audience: Audience<'a>, ignored: Option<&IgnoreRule>) {
        if watch.flapping && !item.is_data_loss() {
            return self.silence(item, Verdict::Flapping, None);
        }
        let others = if item.is_data_loss() && ignored.is_none() { audience } else { Audience::new() };
        let audience = self.with_heard(others, watch);
        match ignored {
            _ if !audience.is_empty() => self.tell(watch, &audience, Topic::Findings, item),
            Some(rule) => self.silence(item, Verdict::Ignored, Some(&rule.reason)),
            None => self.silence(item, Verdict::OpeningUntold, None),
        }
        watch.heard.clear();
        watch.flapping = false;
    }

    /// Tells what time or a change of the rules has made due. `findings` are the open ones and those of
    /// [`Ledger::held_resolutions`]; `forgetful` is a channel that lost messages, and hears everything again.
    pub fn review(&mut self, findings: &[StoredFinding], forgetful: Option<&str>) {
        let mut unseen = std::mem::take(&mut self.ledger.findings);
        for stored in findings {
            let known = unseen.remove(&stored.id);
            let audience = self.audience(&stored.finding);
            let Some(mut watch) = known.or_else(|| (!audience.is_empty()).then(Watch::default)) else { continue };
            self.settle(&mut watch, stored);
            if stored.status == Status::Open {
                self.review_open(&mut watch, stored, audience, forgetful);
            }
            let acknowledged = stored.acknowledged.as_ref().map(|ack| ack.until.unwrap_or(Timestamp::MAX));
            watch.wake_at = self.wake_at(&watch, &stored.finding, acknowledged);
            self.ledger.findings.insert(stored.id.clone(), watch);
        }
        self.ledger.findings.extend(unseen.into_iter().filter(|(_, watch)| watch.resolved && !watch.flapping));

        let Some(trouble) = self.ledger.trouble.clone() else { return };
        for channel in self.keepers(true).into_keys() {
            if self.is_owed_summary(channel, self.ledger.heard_of_trouble.contains(channel), forgetful) {
                self.notice(channel, Topic::Summary).health = Some(trouble.clone());
                self.ledger.heard_of_trouble.insert(channel.to_owned());
            }
        }
    }

    /// Once a flapping finding has been calm for long enough, says where it came to rest.
    fn settle(&mut self, watch: &mut Watch, stored: &StoredFinding) {
        if !watch.flapping || watch.calm_at(self.rules.flap_window) > Some(self.now) {
            return;
        }
        watch.flapping = false;
        let heard = self.with_heard(Audience::new(), watch);
        if watch.resolved {
            self.tell(watch, &heard, Topic::Findings, &Item::new(Happening::Resolved, Some(Remark::Settled), stored));
            watch.heard.clear();
        } else if !watch.silenced {
            watch.told_at = Some(self.now);
            self.tell(watch, &heard, Topic::Reminder, &Item::new(Happening::Reminder, Some(Remark::Settled), stored));
        }
    }

    fn review_open(&mut self, watch: &mut Watch, stored: &StoredFinding, all: Audience<'a>, forgetful: Option<&str>) {
        let silenced = stored.acknowledged.is_some() || self.ignoring(&stored.finding).is_some();
        let was_silenced = std::mem::replace(&mut watch.silenced, silenced);
        if silenced {
            return;
        }
        if was_silenced {
            watch.told_at = Some(self.now);
            let audience = if watch.already_there { self.hushed(all) } else { all };
            let item = Item::new(Happening::Reminder, Some(Remark::Unsilenced), stored);
            return self.tell(watch, &audience, Topic::Reminder, &item);
        }
        let (mut newcomers, mut others): (Audience, Audience) =
            all.into_iter().partition(|(name, _)| self.is_owed_summary(name, watch.heard.contains(*name), forgetful));
        others.retain(|channel, _| watch.heard.contains(*channel));
        newcomers.values_mut().for_each(|mention| *mention = None);
        self.tell(watch, &newcomers, Topic::Summary, &Item::new(Happening::Open, None, stored));

        let soon = self.rules.review_horizon(self.now);
        if self.reminder_at(watch, &stored.finding).is_some_and(|due| due <= soon) {
            watch.told_at = Some(self.now);
            let others = if watch.already_there { self.hushed(others) } else { others };
            self.tell(watch, &others, Topic::Reminder, &Item::new(Happening::Reminder, None, stored));
        }
        watch.told_at.get_or_insert(self.now);
    }

    /// A summary pages only for what should have paged before.
    fn is_owed_summary(&self, channel: &str, has_heard: bool, forgetful: Option<&str>) -> bool {
        if has_heard { forgetful == Some(channel) } else { !self.rules.pages(channel) }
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

    /// Also gives a rule that ignores one of the finding's paths.
    fn gist(&self, finding: &Finding) -> (Gist, Option<&'a IgnoreRule>) {
        let rules = self.rules.ignore_rules_for(self.workspace, self.labels, finding, self.now);
        let covering = |path: &str| rules.iter().copied().find(|rule| rule.paths.allow(path));
        let paths: Vec<_> = finding.paths.iter().filter(|path| covering(path).is_none()).collect();
        let values: Vec<_> = finding.evidence.iter().filter(|value| covering(&value.path).is_none()).collect();
        let shape = xxh3_64(format!("{:?}", (finding.severity, finding.order, finding.drift, paths)).as_bytes());
        let values = (!values.is_empty()).then(|| xxh3_64(format!("{values:?}").as_bytes()));
        (Gist { shape, values }, finding.paths.iter().find_map(|path| covering(path)))
    }

    fn audience(&self, finding: &Finding) -> Audience<'a> {
        self.rules.audience(self.workspace, self.labels, finding)
    }

    fn keepers(&self, may_page: bool) -> Audience<'a> {
        let keepers = self.rules.keepers(self.workspace, self.labels);
        if may_page { keepers } else { self.hushed(keepers) }
    }

    fn ignoring(&self, finding: &Finding) -> Option<&'a IgnoreRule> {
        self.rules.ignoring(self.workspace, self.labels, finding, self.now)
    }

    /// Without pagers, which would wake somebody.
    fn hushed(&self, mut audience: Audience<'a>) -> Audience<'a> {
        audience.retain(|channel, _| !self.rules.pages(channel));
        audience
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

    fn silence(&mut self, item: &Item, verdict: Verdict, detail: Option<&str>) {
        let (finding, detail) = (item.finding.id.clone(), detail.map(str::to_owned));
        self.outbox.silences.push(Silence { finding, event: item.event, verdict, detail });
    }
}
