//! Queues news, delivers it, and keeps acknowledgements.
//!
//! Delivery is at least once. A run queues notices in its own transaction; whoever holds a channel turns them into
//! stored messages and sends those in order. Only a crash between sending and recording repeats one, with its id.

mod acknowledge;
mod courier;
mod queue;
mod rounds;
mod values;
mod watchdog;

use anyhow::Context;
use jiff::Timestamp;

use super::App;
use crate::config::Config;
use crate::config::alerts::Channel;
use crate::domain::alert::{ChannelStatus, Delivery, DeliveryFilter, Telling};
use crate::domain::nearest;
use crate::notify::{self, Answer, Sender};
pub use acknowledge::{AckError, acknowledge, acknowledged, undo_acknowledgement};
pub use queue::{queue_report, queue_run, queue_vanished};
pub use rounds::{deliver_queued, keep_delivering};
pub use values::values_command;

/// Fails, by name and without echoing it, on a channel whose secret is unset or malformed.
pub fn check_channels(config: &Config) -> anyhow::Result<()> {
    let channels = config.alerts.channels.values().filter_map(|channel| Sender::new(channel).err());
    let heartbeat = config.alerts.heartbeat.iter().filter_map(|heartbeat| watchdog::pinger(heartbeat).err());
    let problems: Vec<String> = channels.chain(heartbeat).map(|error| format!("{error:#}")).collect();
    anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}

pub fn channel<'a>(config: &'a Config, name: &str) -> anyhow::Result<&'a Channel> {
    let channels = &config.alerts.channels;
    channels.get(name).with_context(|| match nearest(name, channels.keys().map(String::as_str)) {
        Some(near) => format!("there is no channel {name:?}; did you mean {near:?}?"),
        None => format!("there is no channel {name:?}; see [channels] in {}", config.path.display()),
    })
}

/// Sends a marked sample at once, past the queue.
pub async fn test_channel(config: &Config, channel: &Channel, now: Timestamp) -> anyhow::Result<Answer> {
    let sender = Sender::new(channel)?;
    let mut answer = Answer::Accepted(String::new());
    for draft in notify::sample(config, channel.kind(), &channel.name) {
        if matches!(answer, Answer::Accepted(_)) {
            answer = sender.send(&draft.id, draft.body, now).await;
        }
    }
    Ok(answer)
}

/// Who was told of a finding and when, or why nobody was; oldest first.
pub async fn tellings(app: &App, finding_id: &str) -> anyhow::Result<Vec<Telling>> {
    app.store.tellings(finding_id).await
}

/// Newest first.
pub async fn deliveries(app: &App, filter: &DeliveryFilter, limit: u32, offset: u32) -> anyhow::Result<Vec<Delivery>> {
    app.store.deliveries(filter, limit, offset).await
}

pub async fn channel_status(app: &App) -> anyhow::Result<Vec<ChannelStatus>> {
    let mut statuses = Vec::new();
    for (name, kind) in &app.config().alerts.rules.channels {
        statuses.push(app.store.channel_status(name, *kind).await?);
    }
    Ok(statuses)
}

/// Queues refused and expired messages again, and counts them: all, a channel's, or the one with `message_id`.
pub async fn retry(app: &App, channel: Option<&str>, message_id: Option<&str>, now: Timestamp) -> anyhow::Result<u64> {
    let config = app.config();
    let (mut tx, mut requeued) = (app.store.begin().await?, 0);
    for name in config.alerts.channels.keys().filter(|name| channel.is_none_or(|only| only == *name)) {
        requeued += tx.requeue(name, message_id, now).await?;
    }
    tx.commit().await?;
    app.news_queued.notify_one();
    Ok(requeued)
}
