//! When each channel is seen to: once for a command, or for as long as the daemon runs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::courier::{Courier, Errand, Pace, Trip};
use super::watchdog;
use crate::app::App;
use crate::config::Config;
use crate::store::delivery::Backlog;

const POLL: Duration = Duration::from_secs(1);
/// How long a command waits for a channel that another process holds, and a stopping daemon for an answer.
const SHORT_WAIT: Duration = Duration::from_secs(5);
/// The longest `Retry-After` that a command sits out.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// The rest of an outage that has been told waits this many times as long as fresh news.
const PATIENCE: u32 = 15;

/// Tries whatever is queued, due or not, once.
pub async fn deliver_queued(app: &Arc<App>, holder: &str) -> anyhow::Result<()> {
    let config = &app.config();
    watchdog::remind(app, config, true, Timestamp::now()).await?;
    let couriers: Vec<_> =
        config.alerts.channels.values().map(|channel| Courier { app, config, channel, holder }).collect();
    let mut working: Vec<&Courier> = couriers.iter().collect();
    // A second round carries what the first one's refusals had to say.
    for _ in 0..2 {
        let backlogs = backlogs(app, config).await?;
        let drains = working.iter().map(|courier| drain(courier, backlogs.get(&courier.channel.name).cloned()));
        let drained = join_all(drains).await.into_iter().collect::<anyhow::Result<Vec<bool>>>()?;
        working =
            working.into_iter().zip(drained).filter_map(|(courier, drained)| drained.then_some(courier)).collect();
    }
    Ok(())
}

/// False when something is left that another try would not move.
async fn drain(courier: &Courier<'_>, mut backlog: Option<Backlog>) -> anyhow::Result<bool> {
    let (started, mut paused) = (Instant::now(), false);
    while let Some(errand) = backlog.map(|backlog| everything(&backlog)).filter(|errand| *errand != Errand::default()) {
        match courier.run(errand, Pace::Command).await? {
            Trip::Done => {}
            Trip::Taken if started.elapsed() < SHORT_WAIT => sleep(Duration::from_millis(50)).await,
            Trip::Blocked { sent, wait: Some(wait) } if wait <= LONGEST_PAUSE && (sent > 0 || !paused) => {
                paused = true;
                sleep(wait).await;
            }
            Trip::Taken | Trip::Blocked { .. } => return Ok(false),
        }
        backlog = courier.app.store.backlogs().await?.remove(&courier.channel.name);
    }
    Ok(true)
}

fn everything(backlog: &Backlog) -> Errand {
    let compose = backlog.oldest_notice.is_some();
    Errand { summarise: backlog.summary_due && !backlog.has_messages, compose, send: backlog.has_messages }
}

/// The daemon's sender: delivers, retries, reminds and watches for stale workspaces until `stop`.
pub async fn keep_delivering(app: Arc<App>, holder: String, stop: CancellationToken) {
    tokio::join!(keep_sending(&app, &holder, &stop), stop.run_until_cancelled(watchdog::keep_watching(&app)));
}

async fn keep_sending(app: &Arc<App>, holder: &str, stop: &CancellationToken) {
    let mut trips = HashMap::new();
    let mut failing = false;
    while let Some(started) = stop.run_until_cancelled(start_trips(app, holder, &mut trips, stop)).await {
        if let (Err(error), false) = (&started, failing) {
            tracing::error!("cannot read the queue of alerts, and will keep trying: {error:#}");
        }
        failing = started.is_err();
        stop.run_until_cancelled(timeout(POLL, app.news_queued.notified())).await;
    }
    // An attempt that is cut off is made again after the restart.
    let _ = timeout(SHORT_WAIT, join_all(trips.values_mut())).await;
    trips.values().for_each(JoinHandle::abort);
}

/// Each channel has a task of its own, so that a dead one holds up no other.
async fn start_trips(
    app: &Arc<App>,
    holder: &str,
    trips: &mut HashMap<String, JoinHandle<()>>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    trips.retain(|_, trip| !trip.is_finished());
    let config = app.config();
    for (name, backlog) in backlogs(app, &config).await? {
        if trips.contains_key(&name) || backlog.holder.as_ref().is_some_and(|other| other != holder) {
            continue;
        }
        let errand = due(app, &config, &name, &backlog, Timestamp::now()).await?;
        if errand == Errand::default() {
            continue;
        }
        let (app, config, holder, stop) = (app.clone(), config.clone(), holder.to_owned(), stop.clone());
        let trip = |name: String| async move {
            let courier =
                Courier { app: &app, config: &config, channel: &config.alerts.channels[&name], holder: &holder };
            if let Err(error) = courier.run(errand, Pace::Daemon(&stop)).await {
                tracing::error!(channel = name, "cannot deliver, and will keep trying: {error:#}");
                stop.run_until_cancelled(sleep(SHORT_WAIT)).await;
            }
        };
        trips.insert(name.clone(), tokio::spawn(trip(name)));
    }
    Ok(())
}

async fn due(app: &App, config: &Config, name: &str, backlog: &Backlog, now: Timestamp) -> anyhow::Result<Errand> {
    let mut errand = everything(backlog);
    errand.send &= backlog.next_attempt_at <= Some(now);
    if let Some(oldest) = backlog.oldest_notice.filter(|_| !backlog.is_urgent) {
        let patient = config.alerts.group_wait.saturating_mul(PATIENCE);
        let is_within = |since: Timestamp, wait| now.duration_since(since).unsigned_abs() < wait;
        let is_old_news = backlog.cause_told_at.is_some_and(|told| is_within(told, patient));
        let may_wait = is_within(oldest, if is_old_news { patient } else { config.alerts.group_wait });
        errand.compose = !(may_wait && app.store.is_run_awaited(name, oldest, now).await?);
    }
    Ok(errand)
}

/// Of the configured channels, each registered first if it is new or has changed its type.
async fn backlogs(app: &App, config: &Config) -> anyhow::Result<BTreeMap<String, Backlog>> {
    let channels = &config.alerts.rules.channels;
    let mut backlogs = app.store.backlogs().await?;
    for (name, kind) in channels {
        if backlogs.get(name).is_none_or(|backlog| backlog.kind != *kind) {
            app.store.register_channel(name, *kind, Timestamp::now()).await?;
            backlogs = app.store.backlogs().await?;
        }
    }
    backlogs.retain(|name, _| channels.contains_key(name));
    Ok(backlogs)
}
