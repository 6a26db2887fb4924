//! Puts news in each channel's queue, in the transaction that makes it true.

use jiff::Timestamp;

use crate::config::Config;
use crate::domain::alert::{ChannelKind, Health, Teller, Topic};
use crate::domain::news::RunNews;
use crate::domain::report::Report;
use crate::notify;
use crate::store::Tx;
use crate::store::delivery::Account;

/// Gives a run's news its place in each channel's queue, in the transaction that records the run.
pub async fn queue_run(tx: &mut Tx, config: &Config, news: &RunNews, now: Timestamp) -> anyhow::Result<()> {
    let workspace = &news.run.workspace;
    let is_quiet = news.events.is_empty() && news.health.is_none() && !tx.was_told_stale(workspace).await?;
    if is_quiet || news.run.speculative {
        return Ok(());
    }
    let account = tx.account(workspace).await?;
    let ignores_paths = config.alerts.rules.ignore.iter().any(|rule| !rule.paths.is_empty());
    let evidence = tx.evidence(if ignores_paths { &news.events } else { &[] }).await?;
    tell(tx, config, workspace, account, now, |teller| teller.run(news, &evidence)).await.map(drop)
}

/// Tells that a discovered workspace is no longer in its repository.
pub async fn queue_vanished(tx: &mut Tx, config: &Config, workspace: &str, now: Timestamp) -> anyhow::Result<()> {
    let account = tx.account(workspace).await?;
    tell(tx, config, workspace, account, now, |teller| teller.health(Health::Removed, false)).await.map(drop)
}

/// Queues a report for `channels`, in the transaction that claims its slot.
pub async fn queue_report(
    tx: &mut Tx,
    config: &Config,
    channels: &[String],
    report: &Report,
    now: Timestamp,
) -> anyhow::Result<()> {
    for (name, kind) in config.alerts.rules.channels.iter().filter(|(name, _)| channels.contains(name)) {
        tx.add_message(name, notify::report(*kind, report), now).await?;
    }
    Ok(())
}

/// Queues the reminders and summaries of the workspaces that are due, or were reviewed under other `rules`.
/// Gives whether `forgetful`, a channel that is to hear everything again, got anything.
pub(super) async fn review(
    tx: &mut Tx,
    config: &Config,
    rules: Option<&str>,
    forgetful: Option<&str>,
    now: Timestamp,
) -> anyhow::Result<bool> {
    tx.lock(MANY_WORKSPACES).await?;
    let mut reached = false;
    for workspace in tx.ledgers_to_review(config.alerts.rules.review_horizon(now), rules).await? {
        let account = tx.account(&workspace).await?;
        let findings = tx.findings_to_review(&workspace, &account.ledger, now).await?;
        let told = tell(tx, config, &workspace, account, now, |teller| teller.review(&findings, forgetful)).await?;
        reached |= told.iter().any(|channel| Some(channel.as_str()) == forgetful);
        tx.mark_reviewed(&workspace, &config.alerts.rules.fingerprint).await?;
    }
    Ok(reached)
}

/// Taken before locking several workspaces, so that replicas do such work one after another.
pub(super) const MANY_WORKSPACES: &str = "alerts for many workspaces";

/// Lets `speak` decide with the workspace's ledger, and stores all that follows. Gives the channels that got news.
pub(super) async fn tell(
    tx: &mut Tx,
    config: &Config,
    workspace: &str,
    account: Account,
    now: Timestamp,
    speak: impl FnOnce(&mut Teller),
) -> anyhow::Result<Vec<String>> {
    let rules = &config.alerts.rules;
    let mut teller = Teller::new(rules, workspace, &account.labels, account.ledger, now);
    speak(&mut teller);
    let (ledger, outbox) = teller.finish();
    tx.save_ledger(workspace, &ledger, &rules.fingerprint).await?;
    tx.record_silences(&outbox.silences, now).await?;
    for ((channel, topic), notice) in &outbox.notices {
        // A webhook gets each run's findings by themselves, however they are grouped for people.
        let alone = rules.channels.get(channel) == Some(&ChannelKind::Webhook) && notice.health.is_none();
        tx.queue_notice(channel, notice, *topic == Topic::Findings && notice.run.is_some() && !alone).await?;
    }
    Ok(outbox.notices.into_keys().map(|(channel, _)| channel).collect())
}
