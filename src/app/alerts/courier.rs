//! The work on one channel, under its lease: notices become messages, and messages are sent in order.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::queue::review;
use crate::app::App;
use crate::config::Config;
use crate::config::alerts::Channel;
use crate::domain::alert::{DeliveryState, backoff, bulletins};
use crate::notify::{self, Answer, Sender};
use crate::store::Tx;
use crate::store::delivery::Claim;

/// A receiver that asks for a longer wait than this is asked again after this.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

pub(super) struct Courier<'a> {
    pub app: &'a App,
    pub config: &'a Config,
    pub channel: &'a Channel,
    pub holder: &'a str,
}

/// What is ready to be done.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Errand {
    pub summarise: bool,
    pub compose: bool,
    pub send: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Pace<'a> {
    /// Tries what is queued, due or not.
    Command,
    /// Keeps to the times of retries, and once told to stop ends after the attempt under way.
    Daemon(&'a CancellationToken),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trip {
    /// Another process holds the channel.
    Taken,
    Done,
    /// An attempt failed; the receiver may have named a wait.
    Blocked {
        sent: usize,
        wait: Option<Duration>,
    },
}

impl Courier<'_> {
    fn claim(&self) -> Claim<'_> {
        Claim { channel: &self.channel.name, holder: self.holder }
    }

    pub async fn run(&self, errand: Errand, pace: Pace<'_>) -> anyhow::Result<Trip> {
        if !self.app.store.claim_channel(self.claim()).await? {
            return Ok(Trip::Taken);
        }
        let trip = self.run_claimed(errand, pace).await;
        self.app.store.release_channel(self.claim()).await?;
        trip
    }

    async fn run_claimed(&self, errand: Errand, pace: Pace<'_>) -> anyhow::Result<Trip> {
        // Read again under the lease: another process may have just done the work, or been told to wait.
        let Some(backlog) = self.app.store.backlogs().await?.remove(&self.channel.name) else { return Ok(Trip::Taken) };
        if errand.summarise && backlog.summary_due {
            self.summarise(Timestamp::now()).await?;
        }
        if errand.summarise || errand.compose {
            self.compose(Timestamp::now()).await?;
        }
        if matches!(pace, Pace::Daemon(_)) && backlog.next_attempt_at > Some(Timestamp::now()) {
            return Ok(Trip::Done);
        }
        self.send_all(backlog.failures, pace).await
    }

    async fn summarise(&self, now: Timestamp) -> anyhow::Result<()> {
        let name = &self.channel.name;
        let mut tx = self.app.store.begin_holding(self.claim()).await?;
        // No rules have an empty fingerprint, so this reviews every workspace.
        if !review(&mut tx, self.config, Some(""), Some(name), now).await? && !self.config.alerts.rules.pages(name) {
            tx.add_message(name, notify::empty_summary(self.config, self.channel.kind()), now).await?;
        }
        tx.set_summary_due(name, false).await?;
        tx.commit().await
    }

    async fn compose(&self, now: Timestamp) -> anyhow::Result<()> {
        let (store, name) = (&self.app.store, &self.channel.name);
        let queue = store.queued_notices(name).await?;
        let mut incidents = store.incidents(name).await?;
        let bulletins = bulletins(&queue);
        let compose = |bulletin| notify::compose(self.config, self.channel.kind(), bulletin, &mut incidents);
        let drafts: Vec<_> = bulletins.iter().flat_map(compose).collect();

        let mut tx = store.begin_holding(self.claim()).await?;
        for draft in drafts {
            tx.add_message(name, draft, now).await?;
        }
        if let Some(shared) = bulletins.iter().rfind(|bulletin| bulletin.len() > 1 && bulletin[0].notice.can_wait()) {
            tx.note_shared_cause(name, &shared[0].notice.cause(), now).await?;
        }
        tx.save_incidents(name, &incidents).await?;
        tx.remove_notices(&queue).await?;
        tx.commit().await
    }

    async fn send_all(&self, mut failures: u32, pace: Pace<'_>) -> anyhow::Result<Trip> {
        // Made anew on each trip that needs it, so that a secret's file can be replaced while we run.
        let sender = LazyLock::new(|| Sender::new(self.channel));
        let is_stopping = || matches!(pace, Pace::Daemon(stop) if stop.is_cancelled());
        let mut sent = 0;
        while let Some(message) = self.app.store.next_message(self.claim()).await?.filter(|_| !is_stopping()) {
            let answer = match &*sender {
                Ok(sender) => sender.send(&message.id, message.body, Timestamp::now()).await,
                Err(error) => Answer::Later { error: format!("{error:#}"), wait: None },
            };
            self.record_surely(&message.id, &answer, failures, pace).await?;
            match answer {
                Answer::Later { wait, .. } => return Ok(Trip::Blocked { sent, wait }),
                Answer::Accepted(_) => (sent, failures) = (sent + 1, 0),
                Answer::Refused(_) => failures = 0,
            }
        }
        Ok(Trip::Done)
    }

    /// An attempt that is not recorded is made again, so the daemon outlasts a full disk for as long as the lease is ours.
    async fn record_surely(&self, id: &str, answer: &Answer, failures: u32, pace: Pace<'_>) -> anyhow::Result<()> {
        loop {
            let Err(error) = self.record(id, answer, failures, Timestamp::now()).await else { return Ok(()) };
            let Pace::Daemon(stop) = pace else { return Err(error) };
            let is_lost = matches!(self.app.store.next_message(self.claim()).await, Ok(None));
            if is_lost || stop.run_until_cancelled(tokio::time::sleep(Duration::from_secs(1))).await.is_none() {
                return Err(error);
            }
        }
    }

    async fn record(&self, id: &str, answer: &Answer, failures: u32, now: Timestamp) -> anyhow::Result<()> {
        let (channel, alerts) = (&self.channel.name, &self.config.alerts);
        let mut tx = self.app.store.begin_holding(self.claim()).await?;
        match answer {
            Answer::Accepted(_) => {
                tx.record_attempt(id, DeliveryState::Delivered, None, now).await?;
                tx.channel_answered(channel, Some(now)).await?;
                tracing::info!(channel, id, "message delivered");
            }
            Answer::Refused(error) => {
                tx.record_attempt(id, DeliveryState::Refused, Some(error), now).await?;
                tx.channel_answered(channel, None).await?;
                self.tell_of_loss(&mut tx, error, now).await?;
                tracing::error!(
                    channel,
                    id,
                    "message refused ({error}); fix the channel, then run `planwatch notify retry`"
                );
            }
            Answer::Later { error, wait } => {
                let wait =
                    wait.map_or_else(|| backoff(alerts.retry_delay, failures + 1), |wait| wait.min(LONGEST_WAIT));
                tx.record_attempt(id, DeliveryState::Pending, Some(error), now).await?;
                tx.channel_failed(channel, error, now.checked_add(wait)?).await?;
                if tx.expire_messages(channel, now.checked_sub(alerts.retry_for)?, error, now).await? {
                    tx.set_summary_due(channel, true).await?;
                    self.tell_of_loss(&mut tx, error, now).await?;
                }
                tracing::warn!(channel, id, "message not delivered ({error}); it stays queued");
            }
        }
        tx.commit().await
    }

    /// Through one other channel: a working one before a failing one, and a pager last.
    async fn tell_of_loss(&self, tx: &mut Tx, error: &str, now: Timestamp) -> anyhow::Result<()> {
        let (broken, rules) = (&self.channel.name, &self.config.alerts.rules);
        if !tx.channel_lost_a_message(broken).await? {
            return Ok(());
        }
        let backlogs = self.app.store.backlogs().await?;
        let catch_all = rules.routes.last().map_or(&[][..], |route| &route.channels);
        let others = rules.channels.iter().filter(|(name, _)| *name != broken);
        let best = others.min_by_key(|(name, _)| {
            let is_failing = backlogs.get(*name).is_some_and(|backlog| backlog.losing || backlog.failures > 0);
            (rules.pages(name), is_failing, !catch_all.contains(name))
        });
        match best {
            Some((name, kind)) => tx.add_message(name, notify::loss(self.config, *kind, broken, error), now).await,
            None => Ok(()),
        }
    }
}
