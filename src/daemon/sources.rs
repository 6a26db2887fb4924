//! Follows what the daemon watches: the configuration on SIGHUP, and repositories at each poll.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use tokio::signal::unix::Signal;
use tokio::sync::oneshot;

use crate::app::lease::Lease;
use crate::app::roster::{self, Occasion};
use crate::app::{App, alerts, fleet};
use crate::config::Config;

const RETRY_AFTER: Duration = Duration::from_secs(5);

/// Everything that can be known to be wrong before anything runs.
pub(super) fn verify(config: &Config) -> anyhow::Result<()> {
    fleet::verify(config)?;
    alerts::check_channels(config)?;
    config.http.secrets().filter(|_| config.http.enabled).try_for_each(|secret| secret.reveal().map(drop))
}

/// Reports through `listed` when the store first holds this configuration's workspaces.
pub(super) async fn follow(lease: Arc<Lease>, mut hang_ups: Signal, listed: oneshot::Sender<()>) {
    let app = &lease.app;
    let mut listed = Some(listed);
    let mut occasion = Occasion::Loaded;
    let polling = async {
        loop {
            let wait = match poll(app, occasion).await {
                Ok(()) => {
                    listed.take().map(|listed| listed.send(()));
                    occasion = Occasion::Poll;
                    app.config().poll_interval
                }
                Err(error) => {
                    tracing::warn!("cannot update the list of workspaces: {error:#}");
                    RETRY_AFTER
                }
            };
            if tokio::time::timeout(wait, hang_ups.recv()).await.is_ok() {
                match reload(app) {
                    Ok(()) => occasion = Occasion::Loaded,
                    Err(error) => tracing::error!("the new configuration is refused, and the old one stays: {error:#}"),
                }
            }
        }
    };
    lease.stop.run_until_cancelled::<_>(polling).await;
}

async fn poll(app: &App, occasion: Occasion) -> anyhow::Result<()> {
    roster::refresh(app, occasion).await?;
    roster::follow_commits(app).await
}

fn reload(app: &App) -> anyhow::Result<()> {
    let old = app.config();
    let mut new = Config::load(&old.path)?;
    verify(&new)?;
    let fixed = |config: &Config| {
        (config.data_dir.clone(), config.database_url.is_some(), config.http.enabled, config.http.listen)
    };
    ensure!(
        fixed(&old) == fixed(&new),
        "data_dir, database_url, http.enabled and http.listen change only with a restart"
    );
    // They stay until discovery has run again.
    for workspace in old.workspaces.values().filter(|workspace| workspace.discovered) {
        new.workspaces.entry(workspace.name.clone()).or_insert_with(|| workspace.clone());
    }
    tracing::info!(workspaces = new.workspaces.len(), "configuration reloaded");
    app.set_config(new);
    Ok(())
}
