//! Work that is neither a run nor a delivery: reports that fall due, and pruning.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

use crate::app::lease::Lease;
use crate::app::{App, history, report};

const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// Lets discovery finish first, and keeps a restart loop from doing nothing but prune.
const FIRST_PRUNE_AFTER: Duration = Duration::from_secs(30);

pub(super) async fn run(lease: Arc<Lease>, mut beats: watch::Receiver<()>) {
    let app = &lease.app;
    let reports = async {
        loop {
            super::next_beat(&mut beats).await;
            if let Err(error) = report::queue_due(app, Timestamp::now()).await {
                tracing::warn!("cannot queue a report: {error:#}");
            }
        }
    };
    let pruning = async {
        tokio::time::sleep(FIRST_PRUNE_AFTER).await;
        loop {
            if let Err(error) = prune(app).await {
                tracing::warn!("cannot prune: {error:#}");
            }
            tokio::time::sleep(PRUNE_EVERY).await;
        }
    };
    tokio::select! {
        () = reports => {}
        () = pruning => {}
        () = lease.stop.cancelled() => {}
    }
}

async fn prune(app: &App) -> anyhow::Result<()> {
    history::prune(app, Timestamp::now()).await?;
    let listed = app.store.known_workspaces().await?.into_keys().collect();
    app.sources.prune(&listed).await?;
    app.runner.prune(&listed).await
}
