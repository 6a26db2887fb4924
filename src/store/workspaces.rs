//! The table of workspaces, which mirrors the configuration and holds the schedule.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::batch::{fetch, for_rows, params};
use super::columns::{get, maybe};
use super::{Store, Tx};
use crate::domain::run::Trigger;
use crate::domain::schedule::Due;

/// What the configuration says of a workspace.
pub struct Listing<'a> {
    pub name: &'a str,
    pub enabled: bool,
    pub discovered: bool,
    pub scanned: bool,
    pub labels: &'a BTreeMap<String, String>,
    pub schedule: Option<String>,
    pub group: Option<(&'a str, u32)>,
    pub next: Option<Due>,
}

/// What the database knows of a workspace that is still listed.
pub struct Known {
    pub discovered: bool,
    pub last_commit: Option<String>,
    pub last_duration_ms: i64,
}

/// A new workspace is due at once. A known one keeps a run that is already due, and else follows its schedule.
const LIST: &str = "INSERT INTO workspaces \
    (name, state, discovered, scanned, labels, schedule, concurrency_group, group_limit, added_at, slot_at, due_at) \
    VALUES {rows} ON CONFLICT (name) DO UPDATE SET state = excluded.state, discovered = excluded.discovered, \
    scanned = excluded.scanned, labels = excluded.labels, schedule = excluded.schedule, \
    concurrency_group = excluded.concurrency_group, group_limit = excluded.group_limit, \
    slot_at = CASE WHEN workspaces.slot_at <= $1 AND excluded.slot_at IS NOT NULL \
        THEN workspaces.slot_at ELSE excluded.slot_at END, \
    due_at = CASE WHEN workspaces.slot_at <= $1 AND excluded.slot_at IS NOT NULL \
        THEN workspaces.due_at ELSE excluded.due_at END \
    RETURNING name, CASE WHEN last_run IS NULL AND running_run IS NULL AND slot_at > $1 THEN 1 ELSE 0 END AS unplanned";

impl Tx {
    pub async fn list_workspaces(&mut self, listings: &[Listing<'_>], now: Timestamp) -> anyhow::Result<()> {
        let row = |listing: &Listing| -> anyhow::Result<_> {
            Ok(params![
                listing.name,
                if listing.enabled { "active" } else { "disabled" },
                listing.discovered,
                listing.scanned,
                serde_json::to_string(listing.labels)?,
                listing.schedule.as_deref(),
                listing.group.map(|(name, _)| name),
                listing.group.map(|(_, limit)| limit),
                listing.next.map(|due| due.slot),
                listing.next.map(|due| due.at),
            ])
        };
        let rows = listings.iter().map(row).collect::<anyhow::Result<_>>()?;
        let listed = for_rows(&mut self.inner, LIST, &params![now], "(?, ?, ?, ?, ?, ?, ?, ?, $1, ?, ?)", rows).await?;
        let mut unplanned = Vec::new();
        for row in &listed {
            if get(row, "unplanned")? {
                unplanned.push(params![get::<String>(row, "name")?]);
            }
        }
        let sql = "UPDATE workspaces SET slot_at = $1, due_at = $1 WHERE name IN ({rows})";
        for_rows(&mut self.inner, sql, &params![now], "?", unplanned).await?;
        Ok(())
    }

    /// Keeps its history. False when it was already unlisted.
    pub async fn unlist_workspace(&mut self, name: &str) -> anyhow::Result<bool> {
        let sql = "UPDATE workspaces SET state = 'removed', slot_at = NULL, due_at = NULL, requested = NULL \
            WHERE name = $1 AND state <> 'removed' RETURNING name";
        Ok(!self.fetch(sql, params![name]).await?.is_empty())
    }

    /// Holds off every other writer of this workspace's findings until the transaction ends.
    pub async fn lock_workspace(&mut self, name: &str) -> anyhow::Result<()> {
        let sql = format!("SELECT name FROM workspaces WHERE name = $1{}", self.dialect.for_update());
        self.fetch(sql, params![name]).await?;
        Ok(())
    }
}

impl Store {
    pub async fn known_workspaces(&self) -> anyhow::Result<BTreeMap<String, Known>> {
        let sql = "SELECT w.name, w.discovered, w.last_duration_ms, r.commit_id \
            FROM workspaces w LEFT JOIN runs r ON r.id = w.last_run WHERE w.state <> 'removed'";
        let known = |row| {
            let known = Known {
                discovered: get(row, "discovered")?,
                last_commit: maybe(row, "commit_id")?,
                last_duration_ms: get(row, "last_duration_ms")?,
            };
            Ok((get(row, "name")?, known))
        };
        fetch(&mut *self.reader.acquire().await?, sql, []).await?.iter().map(known).collect()
    }

    /// Puts a workspace at the front of the queue. Asking again before it starts changes nothing.
    pub async fn request_run(&self, name: &str, trigger: Trigger, now: Timestamp) -> anyhow::Result<()> {
        // A commit's run that is under way has not recorded its commit yet, and would be asked for twice.
        let sql = "UPDATE workspaces SET requested = $2, slot_at = 0, due_at = $3 \
            WHERE name = $1 AND slot_at IS NOT NULL AND requested IS NULL AND ($2 <> 'commit' OR holder IS NULL)";
        fetch(&mut *self.writer.acquire().await?, sql, params![name, trigger.as_str(), now]).await?;
        Ok(())
    }
}
