//! Keeps the history: pruning, backups, checks and the move to PostgreSQL.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde::Serialize;

use crate::app::App;
use crate::config::Config;
use crate::store::history::Prunable;
use crate::store::{Dialect, Location, Store};

/// SQLite has no queue of writers: one in another process gets in only if it finds the lock free.
const PAUSE_BETWEEN_STEPS: Duration = Duration::from_millis(10);

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub before: Timestamp,
    pub findings: u64,
    pub runs: u64,
    pub reports: u64,
}

/// Drops what is older than the retention, in small steps.
pub async fn prune(app: &App, now: Timestamp) -> anyhow::Result<Pruned> {
    let retention = SignedDuration::from_hours(24 * i64::from(app.config().retention_days));
    let before = now.checked_sub(retention).unwrap_or_default().max(Timestamp::UNIX_EPOCH);
    let drop_all = async |what| {
        let mut dropped = 0;
        while let step @ 1.. = app.store.prune_step(what, before).await? {
            dropped += step;
            tokio::time::sleep(PAUSE_BETWEEN_STEPS).await;
        }
        anyhow::Ok(dropped)
    };
    // Findings go first, since a run stays as long as an event names it.
    let findings = drop_all(Prunable::Findings).await?;
    let pruned =
        Pruned { before, findings, runs: drop_all(Prunable::Runs).await?, reports: drop_all(Prunable::Reports).await? };
    drop_all(Prunable::Lapses).await?;
    app.store.prune_deliveries(before).await?;
    Ok(pruned)
}

/// Gives the copy's size in bytes. Nothing appears at `to` until the copy is whole.
pub async fn backup(app: &App, to: &Path) -> anyhow::Result<u64> {
    ensure!(app.store.dialect() == Dialect::Sqlite, "this history is in PostgreSQL; back it up with pg_dump");
    ensure!(!to.exists(), "{} is already there; name a new file", to.display());
    app.store.refuse_if_damaged().await?;
    let cannot_write = || format!("cannot write {}", to.display());
    let folder = std::path::absolute(to)?.parent().with_context(cannot_write)?.to_owned();
    ensure!(folder.is_dir(), "there is no folder {}; create it first", folder.display());
    let draft = tempfile::Builder::new().prefix(".planwatch-backup").tempfile_in(folder).with_context(cannot_write)?;
    app.store.write_copy(draft.path()).await.with_context(cannot_write)?;
    draft.as_file().sync_all().with_context(cannot_write)?;
    Ok(draft.persist_noclobber(to).with_context(cannot_write)?.metadata()?.len())
}

/// Copies the SQLite history in `data_dir` into an empty PostgreSQL database, and gives each table's rows.
pub async fn copy_to_postgres(config: &Config, url: SecretString) -> anyhow::Result<Vec<(String, u64)>> {
    let file = config.data_dir.join(Store::FILE_NAME);
    ensure!(file.is_file(), "there is no SQLite history at {}; check data_dir", file.display());
    let source = Store::open(&config.data_dir, &Location::Sqlite).await?;
    source.refuse_if_damaged().await?;
    let target = Store::open(&config.data_dir, &Location::Postgres(url)).await?;
    for (store, place) in [(&source, "the SQLite history"), (&target, "the PostgreSQL database")] {
        ensure!(
            store.holders().await?.iter().all(|(_, expired)| *expired),
            "planwatch is at work on {place}; stop it first. If it was killed, try again once its lease has run out"
        );
    }
    source.copy_into(&target).await
}

/// What is wrong with the database, in words.
pub async fn check(app: &App) -> anyhow::Result<Vec<String>> {
    app.store.problems().await
}
