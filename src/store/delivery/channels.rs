//! Each channel's lease, its record of failures, and what waits for it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::domain::alert::{ChannelKind, ChannelStatus, Incidents};
use crate::store::batch::params;
use crate::store::columns::{Json, Named, get, maybe};
use crate::store::{Store, Tx};

const WEEK_MS: i64 = 7 * 24 * 3_600_000;

/// A process's hold on a channel.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub channel: &'a str,
    pub holder: &'a str,
}

#[derive(Clone, Debug)]
pub struct Backlog {
    pub kind: ChannelKind,
    pub holder: Option<String>,
    pub failures: u32,
    pub losing: bool,
    pub next_attempt_at: Option<Timestamp>,
    pub has_messages: bool,
    pub summary_due: bool,
    pub oldest_notice: Option<Timestamp>,
    /// Some notice has nothing to gain by waiting for other runs.
    pub is_urgent: bool,
    /// When the cause that every notice has was told for many workspaces.
    pub cause_told_at: Option<Timestamp>,
}

impl Store {
    pub async fn backlogs(&self) -> anyhow::Result<BTreeMap<String, Backlog>> {
        let sql = "SELECT c.name, c.kind, c.holder, c.failures, c.losing, c.next_attempt_at, c.summary_due, \
            c.shared_at, c.shared_cause, n.oldest, n.waits, n.cause, n.other_cause, \
            (SELECT MIN(id) FROM messages m WHERE m.state = 'pending' AND m.channel = c.name) AS first_message \
            FROM channels c LEFT JOIN (SELECT channel, MIN(queued_at) AS oldest, MIN(waits) AS waits, \
            MIN(COALESCE(patient_cause, '')) AS cause, MAX(COALESCE(patient_cause, '')) AS other_cause \
            FROM notices GROUP BY channel) n ON n.channel = c.name";
        let backlog = |row| {
            let shared: Option<String> = maybe(row, "shared_cause")?;
            let all_shared = shared == maybe(row, "cause")? && shared == maybe(row, "other_cause")?;
            let backlog = Backlog {
                kind: get::<Named<_>>(row, "kind")?.0,
                holder: maybe(row, "holder")?,
                failures: get(row, "failures")?,
                losing: get(row, "losing")?,
                next_attempt_at: maybe(row, "next_attempt_at")?,
                has_messages: maybe::<i64>(row, "first_message")?.is_some(),
                summary_due: get(row, "summary_due")?,
                oldest_notice: maybe(row, "oldest")?,
                is_urgent: maybe(row, "waits")? == Some(false),
                cause_told_at: maybe(row, "shared_at")?.filter(|_| all_shared),
            };
            Ok((get(row, "name")?, backlog))
        };
        self.select(sql, []).await?.iter().map(backlog).collect()
    }

    /// Messages made for another type of channel are of no use to this one, so a summary takes their place.
    pub async fn register_channel(&self, name: &str, kind: ChannelKind, now: Timestamp) -> anyhow::Result<()> {
        let mut tx = self.begin().await?;
        let sql = "INSERT INTO channels (name, kind) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
        tx.fetch(sql, params![name, kind.as_str()]).await?;
        let sql = "UPDATE channels SET kind = $2, summary_due = 1, failures = 0, error = NULL, next_attempt_at = NULL, \
            losing = 0, incidents = '{}' WHERE name = $1 AND kind <> $2 RETURNING name";
        if !tx.fetch(sql, params![name, kind.as_str()]).await?.is_empty() {
            let sql = "UPDATE messages SET state = 'expired', body = '', incident = NULL, finished_at = $2, \
                error = 'the channel changed its type' WHERE channel = $1 AND state <> 'delivered'";
            tx.fetch(sql, params![name, now]).await?;
        }
        tx.commit().await
    }

    pub async fn claim_channel(&self, claim: Claim<'_>) -> anyhow::Result<bool> {
        let sql = "UPDATE channels SET holder = $2 WHERE name = $1 AND (holder IS NULL OR holder = $2) \
            AND EXISTS (SELECT 1 FROM holders WHERE id = $2) RETURNING name";
        Ok(!self.write(sql, params![claim.channel, claim.holder]).await?.is_empty())
    }

    pub async fn release_channel(&self, claim: Claim<'_>) -> anyhow::Result<()> {
        let sql = "UPDATE channels SET holder = NULL WHERE name = $1 AND holder = $2";
        self.write(sql, params![claim.channel, claim.holder]).await.map(drop)
    }

    pub async fn incidents(&self, channel: &str) -> anyhow::Result<Incidents> {
        let row = self.select("SELECT incidents FROM channels WHERE name = $1", params![channel]).await?.pop();
        row.map_or_else(|| Ok(Incidents::new()), |row| Ok(get::<Json<_>>(&row, "incidents")?.0))
    }

    pub async fn channel_status(&self, name: &str, kind: ChannelKind) -> anyhow::Result<ChannelStatus> {
        let failed = format!(
            "FROM messages m WHERE m.state IN ('refused', 'expired') AND m.channel = $1 AND m.body <> '' \
             AND m.finished_at > COALESCE(c.delivered_at, 0) - {WEEK_MS}"
        );
        let sql = format!(
            "SELECT (SELECT COUNT(*) FROM notices WHERE channel = $1) \
             + (SELECT COUNT(*) FROM messages WHERE state = 'pending' AND channel = $1) AS queued, \
             (SELECT COUNT(*) {failed}) AS failed, c.next_attempt_at, \
             COALESCE(c.error, (SELECT m.error {failed} ORDER BY m.id DESC LIMIT 1)) AS error \
             FROM (SELECT 1 AS one) AS always LEFT JOIN channels c ON c.name = $1"
        );
        let rows = self.select(sql, params![name]).await?;
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        Ok(ChannelStatus {
            name: name.to_owned(),
            kind,
            queued: get(row, "queued")?,
            failed: get(row, "failed")?,
            error: maybe(row, "error")?,
            next_attempt_at: maybe(row, "next_attempt_at")?,
        })
    }

    /// Fails when the lease was lost; else nobody can take the channel until the transaction ends.
    pub async fn begin_holding(&self, claim: Claim<'_>) -> anyhow::Result<Tx> {
        let mut tx = self.begin().await?;
        let sql = format!("SELECT name FROM channels WHERE name = $1 AND holder = $2{}", self.dialect.for_update());
        let held = tx.fetch(sql, params![claim.channel, claim.holder]).await?;
        anyhow::ensure!(!held.is_empty(), "another process has taken over its messages");
        Ok(tx)
    }
}

impl Tx {
    pub async fn save_incidents(&mut self, channel: &str, incidents: &Incidents) -> anyhow::Result<()> {
        let values = params![channel, serde_json::to_string(incidents)?];
        self.fetch("UPDATE channels SET incidents = $2 WHERE name = $1", values).await?;
        Ok(())
    }

    pub async fn note_shared_cause(&mut self, channel: &str, cause: &str, now: Timestamp) -> anyhow::Result<()> {
        let sql = "UPDATE channels SET shared_cause = $2, shared_at = $3 WHERE name = $1";
        self.fetch(sql, params![channel, cause, now]).await?;
        Ok(())
    }

    pub async fn set_summary_due(&mut self, channel: &str, due: bool) -> anyhow::Result<()> {
        self.fetch("UPDATE channels SET summary_due = $2 WHERE name = $1", params![channel, due]).await?;
        Ok(())
    }

    /// It gave a final answer, so there is nothing to wait for. `delivered_at` is absent for a refusal.
    pub async fn channel_answered(&mut self, channel: &str, delivered_at: Option<Timestamp>) -> anyhow::Result<()> {
        let sql = "UPDATE channels SET failures = 0, error = NULL, next_attempt_at = NULL, \
            losing = CASE WHEN $2 IS NULL THEN losing ELSE 0 END, delivered_at = COALESCE($2, delivered_at) \
            WHERE name = $1";
        self.fetch(sql, params![channel, delivered_at]).await?;
        Ok(())
    }

    pub async fn channel_failed(&mut self, channel: &str, error: &str, again_at: Timestamp) -> anyhow::Result<()> {
        let sql = "UPDATE channels SET failures = failures + 1, error = $2, next_attempt_at = $3 WHERE name = $1";
        self.fetch(sql, params![channel, error, again_at]).await?;
        Ok(())
    }

    /// True for the first loss since a message was delivered.
    pub async fn channel_lost_a_message(&mut self, channel: &str) -> anyhow::Result<bool> {
        let sql = "UPDATE channels SET losing = 1 WHERE name = $1 AND losing = 0 RETURNING name";
        Ok(!self.fetch(sql, params![channel]).await?.is_empty())
    }
}
