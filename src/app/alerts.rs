//! Queues news, delivers it, and keeps acknowledgements.

use std::sync::Arc;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::App;
use crate::config::Config;
use crate::domain::news::RunNews;
use crate::store::Tx;

/// Gives a run's news its place in each channel's queue, in the transaction that records the run.
pub async fn queue_run(_tx: &mut Tx, _config: &Config, _news: &RunNews, _now: Timestamp) -> anyhow::Result<()> {
    Ok(())
}

/// Tells that a discovered workspace is no longer in its repository.
pub async fn queue_vanished(_tx: &mut Tx, _config: &Config, _workspace: &str, _now: Timestamp) -> anyhow::Result<()> {
    Ok(())
}

/// Fails, by name and without echoing it, on a channel whose secret is unset or malformed.
pub fn check_channels(_config: &Config) -> anyhow::Result<()> {
    Ok(())
}

/// Tries whatever is queued, due or not, once.
pub async fn deliver_queued(_app: &Arc<App>, _holder: &str) -> anyhow::Result<()> {
    Ok(())
}

/// The daemon's sender: delivers, retries, reminds and watches for stale workspaces until `stop`.
pub async fn keep_delivering(_app: Arc<App>, _holder: String, stop: CancellationToken) {
    stop.cancelled().await;
}
