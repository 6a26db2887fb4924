//! Starts due runs while there is room, and waits for them at shutdown.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use crate::app::lease::Lease;
use crate::app::scan::{self, Claim};

/// Starts nothing before `listed`, since the store may hold the schedule of an older configuration.
pub(super) async fn run(lease: Arc<Lease>, mut beats: watch::Receiver<()>, listed: oneshot::Receiver<()>) {
    let _ = listed.await;
    let mut running = JoinSet::new();
    while !lease.stop.is_cancelled() {
        match lease.stop.run_until_cancelled(fill(&lease, &mut running)).await {
            Some(Ok(())) => _ = lease.app.pulse.send_replace(Instant::now()),
            Some(Err(error)) => tracing::warn!("cannot start runs: {error:#}"),
            None => break,
        }
        tokio::select! {
            Some(_) = running.join_next() => {}
            () = super::next_beat(&mut beats) => {}
            () = lease.app.runs_wanted.notified() => {}
            () = lease.stop.cancelled() => {}
        }
    }
    while running.join_next().await.is_some() {}
}

async fn fill(lease: &Arc<Lease>, running: &mut JoinSet<()>) -> anyhow::Result<()> {
    lease.free_dead().await?;
    scan::free_abandoned(lease).await?;
    let room = super::concurrency(&lease.app.config());
    while running.len() < room {
        let Some(claim) = scan::claim_due(lease).await? else { break };
        running.spawn(work(lease.clone(), claim));
    }
    Ok(())
}

async fn work(lease: Arc<Lease>, claim: Claim) {
    let workspace = claim.workspace().to_owned();
    match scan::perform(&lease, claim, false).await {
        Ok(Some(news)) => {
            let (run, events) = (news.run.id, news.events.len());
            match &news.run.failure {
                None => tracing::info!(workspace, run, events, "run complete"),
                Some(failure) => tracing::warn!(workspace, run, events, "run {}: {failure}", news.run.status),
            }
        }
        Ok(None) => tracing::info!(workspace, "run interrupted"),
        Err(error) => tracing::error!(workspace, "{error:#}"),
    }
}
