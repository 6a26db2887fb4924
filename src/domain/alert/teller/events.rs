//! What a run gives to tell.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::Teller;
use crate::domain::alert::ledger::{Gist, Watch};
use crate::domain::alert::rules::Audience;
use crate::domain::alert::{Happening, Health, IgnoreRule, Item, Mass, Remark, RunMark, Silence, Topic, Verdict};
use crate::domain::finding::{Finding, PathEvidence};
use crate::domain::news::{FindingEvent, HealthChange, RunNews};
use crate::domain::run::{Route, RunStatus};

/// The digests of findings' values, by id. They show when only an ignored path has moved.
pub type Evidence = HashMap<String, Vec<PathEvidence>>;

impl<'a> Teller<'a> {
    pub fn run(&mut self, news: &RunNews, evidence: &Evidence) {
        let run = &news.run;
        let item = |event: &FindingEvent| {
            let mut item = Item::of(event);
            item.finding.finding.evidence = evidence.get(&event.finding.id).cloned().unwrap_or_default();
            item
        };
        let items: Vec<Item> = news.events.iter().map(item).collect();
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

    /// Tells that an acknowledgement has ended a finding.
    pub fn closed(&mut self, event: &FindingEvent) {
        self.event(&Item::of(event), false, false);
    }

    /// Nothing suppresses an event that is part of a mass disappearance.
    fn event(&mut self, item: &Item, first_run: bool, in_mass: bool) {
        let finding = &item.finding.finding;
        let routed = self.audience(finding, true);
        let known = self.ledger.findings.remove(&item.finding.id);
        if known.is_none() && routed.is_empty() && !in_mass {
            let verdict = if finding.alerts_by_default() { Verdict::NoChannel } else { Verdict::QuietKind };
            return self.silence(item, verdict, None);
        }
        let ignored = self.ignoring(finding).filter(|_| !in_mass);
        if first_run && ignored.is_none() && routed.keys().any(|channel| self.rules.pages(channel)) {
            self.silence(item, Verdict::FirstScan, None);
        }
        let mut audience = if first_run { self.audience(finding, false) } else { routed };
        if in_mass && audience.is_empty() {
            audience = self.keepers(false);
        }
        let mut watch = known.unwrap_or_default();
        if item.event != Happening::Changed {
            watch.turn(item.event == Happening::Resolved, self.now, self.rules.flap_window);
        }
        match item.event {
            Happening::Resolved => self.resolution(&mut watch, item, audience, ignored),
            _ => {
                watch.already_there = first_run;
                self.opening(&mut watch, item, audience, ignored, in_mass);
            }
        }
        // Whatever acknowledgement there was has ended with this event.
        watch.wake_at = self.wake_at(&watch, finding, None);
        self.ledger.findings.insert(item.finding.id.clone(), watch);
    }

    fn opening(
        &mut self,
        watch: &mut Watch,
        item: &Item,
        audience: Audience<'a>,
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
        if audience.is_empty() && watch.heard.is_empty() {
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

    /// Also gives a rule that ignores one of the finding's paths.
    fn gist(&self, finding: &Finding) -> (Gist, Option<&'a IgnoreRule>) {
        let rules = self.rules.ignore_rules_for(self.workspace, self.labels, finding, self.now);
        let covering = |path: &str| rules.iter().copied().find(|rule| rule.paths.allow(path));
        let paths: Vec<_> = finding.paths.iter().filter(|path| covering(path).is_none()).collect();
        let values = finding.evidence.iter().filter(|value| covering(&value.path).is_none());
        let values: Vec<_> = values.map(|value| (&value.path, value.new)).collect();
        let shape = xxh3_64(format!("{:?}", (finding.severity, finding.order, finding.drift, paths)).as_bytes());
        let values = (!values.is_empty()).then(|| xxh3_64(format!("{values:?}").as_bytes()));
        (Gist { shape, values }, finding.paths.iter().find_map(|path| covering(path)))
    }

    fn silence(&mut self, item: &Item, verdict: Verdict, detail: Option<&str>) {
        let (finding, detail) = (item.finding.id.clone(), detail.map(str::to_owned));
        self.outbox.silences.push(Silence { finding, event: item.event, verdict, detail });
    }
}
