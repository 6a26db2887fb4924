//! What time alone gives to tell: reminders, stale workspaces, and the heartbeat that watches the watcher.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep};

use super::queue::{MANY_WORKSPACES, review, tell};
use crate::app::App;
use crate::config::Config;
use crate::config::alerts::Heartbeat;
use crate::domain::alert::Health;
use crate::notify::{Answer, Poster};
use crate::store::delivery::Pulse;

const TICK: Duration = Duration::from_secs(2);
const STALE_CHECK_EVERY: Duration = Duration::from_secs(60);
/// After a start, the runs that catch up get this long before their workspaces count as stale.
const CATCH_UP: SignedDuration = SignedDuration::from_mins(15);

pub(super) async fn keep_watching(app: &App) {
    tokio::join!(keep_reminding(app), keep_beating(app));
}

async fn keep_reminding(app: &App) {
    let started = Timestamp::now();
    let (mut reviewed_under, mut next_stale_check, mut failing) = (None, Instant::now(), false);
    loop {
        let (config, now) = (app.config(), Timestamp::now());
        let rules = Some(config.alerts.rules.fingerprint.clone());
        let round = async {
            // Only our own change of rules counts, or replicas would undo each other's during an upgrade.
            remind(app, &config, reviewed_under != rules, now).await?;
            if next_stale_check <= Instant::now() {
                tell_stale(app, &config, now.duration_since(started) > CATCH_UP, now).await?;
                next_stale_check = Instant::now() + STALE_CHECK_EVERY;
            }
            anyhow::Ok(())
        };
        match round.await {
            Ok(()) => (reviewed_under, failing) = (rules, false),
            Err(error) if !std::mem::replace(&mut failing, true) => {
                tracing::error!("cannot look for reminders and stale workspaces, and will keep trying: {error:#}");
            }
            Err(_) => {}
        }
        sleep(TICK).await;
    }
}

/// Queues the reminders that are due, and summaries for channels that new labels or `new_rules` have brought in.
pub(super) async fn remind(app: &App, config: &Config, new_rules: bool, now: Timestamp) -> anyhow::Result<()> {
    let rules = new_rules.then_some(config.alerts.rules.fingerprint.as_str());
    if app.store.is_review_due(rules, now).await? {
        let mut tx = app.store.begin().await?;
        review(&mut tx, config, rules, None, now).await?;
        tx.commit().await?;
        app.news_queued.notify_one();
    }
    Ok(())
}

/// The workspaces in which no run has ended for two intervals. One that fails on time is failing, not stale.
async fn overdue(app: &App, config: &Config, now: Timestamp) -> anyhow::Result<Vec<Pulse>> {
    let is_overdue = |pulse: &Pulse| {
        let schedule = config.workspaces.get(&pulse.workspace).and_then(|workspace| workspace.schedule.as_ref());
        let since = pulse.last_run_at.unwrap_or(pulse.added_at);
        schedule.and_then(|schedule| schedule.stale_at(since, &config.timezone)).is_some_and(|stale| stale <= now)
    };
    Ok(app.store.pulses().await?.into_iter().filter(is_overdue).collect())
}

async fn tell_stale(app: &App, config: &Config, caught_up: bool, now: Timestamp) -> anyhow::Result<()> {
    let mut stale = overdue(app, config, now).await?;
    stale.retain(|pulse| !pulse.told_stale && (caught_up || !pulse.scanned));
    if stale.is_empty() {
        return Ok(());
    }
    let mut tx = app.store.begin().await?;
    tx.lock(MANY_WORKSPACES).await?;
    for pulse in &stale {
        let account = tx.account(&pulse.workspace).await?;
        // A run or another replica may have come first.
        if tx.pulse(&pulse.workspace).await?.as_ref() == Some(pulse) {
            let health = Health::Stale { last_checked: pulse.last_run_at };
            tell(&mut tx, config, &pulse.workspace, account, now, |teller| teller.health(health, true)).await?;
        }
    }
    tx.commit().await?;
    app.news_queued.notify_one();
    Ok(())
}

pub(super) fn pinger(heartbeat: &Heartbeat) -> anyhow::Result<Poster> {
    Poster::new(&heartbeat.endpoint, heartbeat.ca_file.as_deref(), Duration::from_secs(15))
}

async fn keep_beating(app: &App) {
    let mut last_problem = None;
    loop {
        let config = app.config();
        let Some(heartbeat) = &config.alerts.heartbeat else {
            sleep(STALE_CHECK_EVERY).await;
            continue;
        };
        let problem = beat(app, &config, heartbeat).await.err().map(|error| format!("{error:#}"));
        if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
            tracing::warn!("no heartbeat was sent: {problem}");
        }
        last_problem = problem;
        sleep(heartbeat.every).await;
    }
}

async fn beat(app: &App, config: &Config, heartbeat: &Heartbeat) -> anyhow::Result<()> {
    let now = Timestamp::now();
    if let Some(late) = overdue(app, config, now).await?.iter().find(|pulse| pulse.scanned) {
        anyhow::bail!("the schedule is not being kept: {} has had no run for two intervals", late.workspace);
    }
    match pinger(heartbeat)?.get(now).await {
        Answer::Accepted(_) => Ok(()),
        Answer::Later { error, .. } | Answer::Refused(error) => anyhow::bail!(error),
    }
}
