//! The long-running process: heartbeat, workers, reload and shutdown.

pub mod capacity;
mod chores;
mod scheduler;
pub mod signals;
mod sources;

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_cron_scheduler::{Job, JobScheduler};

use crate::app::lease::Lease;
use crate::app::{App, alerts};
use crate::config::Config;
use crate::http::Server;

pub fn concurrency(config: &Config) -> usize {
    config.concurrency.unwrap_or_else(capacity::default_concurrency)
}

/// Returns once a signal has asked it to stop and every run has ended.
pub async fn serve(config: Config) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    let hang_ups = signal(SignalKind::hangup())?;
    sources::verify(&config)?;
    let app = App::open_checked(config).await?;
    let server = Server::bind(app.clone()).await?;
    let (lease, renewal) = Lease::take(app.clone(), stop.clone()).await?;
    app.clean_up().await?;
    let (mut clock, beats) = heartbeat().await?;

    let mut tasks = JoinSet::new();
    let (listed, first_listing) = tokio::sync::oneshot::channel();
    tasks.spawn(sources::follow(lease.clone(), hang_ups, listed));
    tasks.spawn(scheduler::run(lease.clone(), beats.clone(), first_listing));
    tasks.spawn(chores::run(lease.clone(), beats));
    tasks.spawn(alerts::keep_delivering(app.clone(), lease.holder.id.clone(), stop.clone()));
    if let Some(server) = server {
        tasks.spawn(server.serve(stop.clone()));
    }
    tracing::info!(workspaces = app.config().workspaces.len(), version = env!("CARGO_PKG_VERSION"), "started");

    // A task ends early only by a panic. Going on without it would look healthy and watch nothing.
    let mut ended = Ok(());
    while let Some(result) = tasks.join_next().await {
        stop.cancel();
        ended = ended.and(result);
    }
    clock.shutdown().await?;
    if let Err(error) = renewal.give_up().await {
        tracing::warn!("could not give up the lease, which will run out by itself: {error:#}");
    }
    tracing::info!("stopped");
    Ok(ended?)
}

/// Ticks each second, in UTC. Schedules are worked out from the store, because this scheduler keeps a
/// job's first UTC offset for ever and forgets everything at a restart.
async fn heartbeat() -> anyhow::Result<(JobScheduler, watch::Receiver<()>)> {
    let (beat, beats) = watch::channel(());
    let beat = Arc::new(beat);
    let clock = JobScheduler::new().await?;
    clock.add(Job::new("* * * * * *", move |_, _| beat.send_replace(()))?).await?;
    clock.start().await?;
    Ok((clock, beats))
}

/// Waits for a tick. They follow the wall clock, and pause when it steps back.
async fn next_beat(beats: &mut watch::Receiver<()>) {
    let _ = tokio::time::timeout(std::time::Duration::from_secs(2), beats.changed()).await;
}
