//! Answers questions about the past, and prunes it.

use jiff::Timestamp;

use super::App;

/// Drops what is older than the retention, in small steps.
pub async fn prune(_app: &App, _now: Timestamp) -> anyhow::Result<()> {
    Ok(())
}
