//! What time, or a change of the rules, gives to tell.

use jiff::Timestamp;

use super::Teller;
use crate::domain::alert::ledger::Watch;
use crate::domain::alert::rules::Audience;
use crate::domain::alert::{Happening, Item, Remark, Topic};
use crate::domain::tracked::{Status, StoredFinding};

impl Teller<'_> {
    /// Tells what time or a change of the rules has made due. `findings` are the open ones and those of
    /// [`Ledger::held_resolutions`]; `forgetful` is a channel that lost messages, and hears everything again.
    pub fn review(&mut self, findings: &[StoredFinding], forgetful: Option<&str>) {
        let mut unseen = std::mem::take(&mut self.ledger.findings);
        for stored in findings {
            // Only a workspace's first run gives a finding no cause.
            let unheard_of = Watch { already_there: stored.cause.is_none(), ..Watch::default() };
            let is_routed = || !self.audience(&stored.finding, true).is_empty();
            let Some(mut watch) = unseen.remove(&stored.id).or_else(|| is_routed().then_some(unheard_of)) else {
                continue;
            };
            self.settle(&mut watch, stored);
            if stored.status == Status::Open {
                self.review_open(&mut watch, stored, forgetful);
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

    fn review_open(&mut self, watch: &mut Watch, stored: &StoredFinding, forgetful: Option<&str>) {
        let silenced = stored.acknowledged.is_some() || self.ignoring(&stored.finding).is_some();
        let was_silenced = std::mem::replace(&mut watch.silenced, silenced);
        if silenced {
            return;
        }
        let all = self.audience(&stored.finding, !watch.already_there);
        if was_silenced {
            watch.told_at = Some(self.now);
            let item = Item::new(Happening::Reminder, Some(Remark::Unsilenced), stored);
            return self.tell(watch, &all, Topic::Reminder, &item);
        }
        let (mut newcomers, others): (Audience, Audience) =
            all.into_iter().partition(|(name, _)| self.is_owed_summary(name, watch.heard.contains(*name), forgetful));
        newcomers.values_mut().for_each(|mention| *mention = None);
        self.tell(watch, &newcomers, Topic::Summary, &Item::new(Happening::Open, None, stored));

        let soon = self.rules.review_horizon(self.now);
        if self.reminder_at(watch, &stored.finding).is_some_and(|due| due <= soon) {
            watch.told_at = Some(self.now);
            self.tell(watch, &others, Topic::Reminder, &Item::new(Happening::Reminder, None, stored));
        }
        watch.told_at.get_or_insert(self.now);
    }

    /// A summary pages only for what should have paged before.
    fn is_owed_summary(&self, channel: &str, has_heard: bool, forgetful: Option<&str>) -> bool {
        if has_heard { forgetful == Some(channel) } else { !self.rules.pages(channel) }
    }
}
