//! The queue of notices, and the record of who was told of each finding.

use jiff::Timestamp;

use crate::domain::alert::{DeliveryState, Notice, Queued, Silence, Telling, Verdict};
use crate::store::batch::{for_rows, params};
use crate::store::columns::{Json, Named, get, maybe};
use crate::store::{Store, Tx};

/// More than this are left for the next message.
const MOST_AT_ONCE: u32 = 20_000;

impl Tx {
    /// `waits` says whether other runs could add to its message.
    pub async fn queue_notice(&mut self, channel: &str, notice: &Notice, waits: bool) -> anyhow::Result<()> {
        let sql = "INSERT INTO notices (channel, workspace, queued_at, waits, patient_cause, body) \
            VALUES ($1, $2, $3, $4, $5, $6) RETURNING id";
        let patient_cause = notice.can_wait().then(|| notice.cause());
        let values =
            params![channel, &*notice.workspace, notice.at, waits, patient_cause, serde_json::to_string(notice)?];
        for row in self.fetch(sql, values).await? {
            let shared = params![notice.at, channel, get::<i64>(&row, "id")?];
            let rows = notice.items.iter().zip(0_i64..);
            let rows = rows.map(|(item, place)| params![&*item.finding.id, item.event.as_str(), place]).collect();
            let sql = "INSERT INTO tellings (at, channel, notice, finding, event, item) VALUES {rows}";
            for_rows(&mut self.inner, sql, &shared, "($1, $2, $3, ?, ?, ?)", rows).await?;
        }
        Ok(())
    }

    pub async fn record_silences(&mut self, silences: &[Silence], now: Timestamp) -> anyhow::Result<()> {
        let row =
            |one: &Silence| params![&*one.finding, one.event.as_str(), one.verdict.as_str(), one.detail.as_deref()];
        let sql = "INSERT INTO tellings (at, finding, event, verdict, detail) VALUES {rows}";
        for_rows(&mut self.inner, sql, &params![now], "($1, ?, ?, ?, ?)", silences.iter().map(row).collect()).await?;
        Ok(())
    }

    /// By id and not by range, since on PostgreSQL a lower id may commit later.
    pub async fn remove_notices(&mut self, queue: &[Queued]) -> anyhow::Result<()> {
        let ids: Vec<_> = queue.iter().map(|queued| params![queued.id]).collect();
        for table_and_key in ["notices WHERE id", "tellings WHERE notice"] {
            let sql = format!("DELETE FROM {table_and_key} IN ({{rows}})");
            for_rows(&mut self.inner, &sql, &[], "?", ids.clone()).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Oldest first.
    pub async fn queued_notices(&self, channel: &str) -> anyhow::Result<Vec<Queued>> {
        let sql = "SELECT id, body FROM notices WHERE channel = $1 ORDER BY id LIMIT $2";
        let queued = |row| Ok(Queued { id: get(row, "id")?, notice: get::<Json<_>>(row, "body")?.0 });
        self.select(sql, params![channel, MOST_AT_ONCE]).await?.iter().map(queued).collect()
    }

    /// Whether a workspace that has not been heard from since `since` is being planned, or is about to be.
    pub async fn is_run_awaited(&self, channel: &str, since: Timestamp, now: Timestamp) -> anyhow::Result<bool> {
        let sql = "SELECT w.name FROM workspaces w LEFT JOIN runs r ON r.id = w.last_run \
            WHERE (w.running_run IS NOT NULL OR w.slot_at <= $3) AND COALESCE(r.finished_at, 0) < $2 \
            AND w.name NOT IN (SELECT workspace FROM notices WHERE channel = $1) LIMIT 1";
        Ok(!self.select(sql, params![channel, since, now]).await?.is_empty())
    }

    /// Oldest first.
    pub async fn tellings(&self, finding: &str) -> anyhow::Result<Vec<Telling>> {
        let sql = "SELECT t.at, t.event, t.channel, t.verdict, t.message, m.state, m.finished_at, \
            COALESCE(t.detail, m.error) AS detail FROM tellings t LEFT JOIN messages m ON m.id = t.message \
            WHERE t.finding = $1 ORDER BY t.id";
        let telling = |row| {
            let verdict = match (maybe(row, "verdict")?, maybe(row, "state")?) {
                (Some(Named(verdict)), _) => verdict,
                (None, None | Some(Named(DeliveryState::Pending))) => Verdict::Queued,
                (None, Some(Named(DeliveryState::Delivered))) => Verdict::Told,
                (None, Some(Named(DeliveryState::Refused))) => Verdict::Refused,
                (None, Some(Named(DeliveryState::Expired))) => Verdict::Expired,
            };
            let (channel, detail): (Option<String>, Option<String>) = (maybe(row, "channel")?, maybe(row, "detail")?);
            Ok(Telling {
                at: get(row, "at")?,
                event: get::<Named<_>>(row, "event")?.0,
                verdict,
                delivered_at: maybe(row, "finished_at")?.filter(|_| verdict == Verdict::Told),
                text: verdict.explain(channel.as_deref().unwrap_or_default(), detail.as_deref()),
                channel,
            })
        };
        self.select(sql, params![finding]).await?.iter().map(telling).collect()
    }
}
