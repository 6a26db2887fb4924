//! Messages, from before their first attempt until they are pruned.

use jiff::Timestamp;

use super::Claim;
use crate::domain::alert::{Delivery, DeliveryFilter, DeliveryState, Draft, next_in_turn};
use crate::store::batch::{Param, params};
use crate::store::columns::{Named, get, maybe};
use crate::store::{Store, Tx};

const PRUNED_AT_ONCE: u32 = 1000;

pub struct Pending {
    pub id: String,
    pub body: String,
}

impl Tx {
    pub async fn add_message(&mut self, channel: &str, draft: Draft, now: Timestamp) -> anyhow::Result<()> {
        let sql = "INSERT INTO messages (public_id, channel, workspace, incident, summary, body, state, created_at, \
            queued_at) VALUES ($1, $2, $3, $4, $5, $6, 'pending', $7, $7) RETURNING id";
        let values = params![draft.id, channel, draft.workspace, draft.incident, draft.summary, draft.body, now];
        let id: i64 = get(self.fetch(sql, values).await?.first().ok_or(sqlx::Error::RowNotFound)?, "id")?;
        let sql = "UPDATE tellings SET message = $1, notice = NULL, item = NULL \
            WHERE notice = $2 AND item >= $3 AND item < $4";
        for (notice, items) in draft.covers.into_iter().filter(|(_, items)| !items.is_empty()) {
            self.fetch(sql, params![id, notice, i64::try_from(items.start)?, i64::try_from(items.end)?]).await?;
        }
        Ok(())
    }

    pub async fn record_attempt(
        &mut self,
        id: &str,
        state: DeliveryState,
        error: Option<&str>,
        now: Timestamp,
    ) -> anyhow::Result<()> {
        let sql = "UPDATE messages SET state = $2, error = $3, finished_at = $4, attempts = attempts + 1, \
            body = CASE WHEN $2 = 'delivered' AND incident IS NULL THEN '' ELSE body END WHERE public_id = $1";
        let finished_at = (state != DeliveryState::Pending).then_some(now);
        self.fetch(sql, params![id, state.as_str(), error, finished_at]).await?;
        Ok(())
    }

    /// Gives up on what was queued before `before`. False when there was nothing.
    pub async fn expire_messages(
        &mut self,
        channel: &str,
        before: Timestamp,
        error: &str,
        now: Timestamp,
    ) -> anyhow::Result<bool> {
        let sql = "UPDATE messages SET state = 'expired', error = $3, finished_at = $4 \
            WHERE state = 'pending' AND channel = $1 AND queued_at < $2 RETURNING id";
        Ok(!self.fetch(sql, params![channel, before, error, now]).await?.is_empty())
    }

    /// Queues the channel's refused and expired messages again, or the one with this id, and counts them.
    pub async fn requeue(&mut self, channel: &str, id: Option<&str>, now: Timestamp) -> anyhow::Result<u64> {
        self.fetch("UPDATE channels SET next_attempt_at = NULL WHERE name = $1", params![channel]).await?;
        let requeue = "UPDATE messages SET state = 'pending', finished_at = NULL, queued_at = $2 WHERE channel = $1";
        let failed = format!(
            "{requeue} AND state IN ('refused', 'expired') AND body <> '' AND public_id = COALESCE($3, public_id) \
             RETURNING id, incident"
        );
        let requeued = self.fetch(failed, params![channel, now, id]).await?;
        for row in &requeued {
            // A trigger that arrived after its own resolve would open an incident that nothing closes.
            if let Some(incident) = maybe::<String>(row, "incident")? {
                let later = format!("{requeue} AND state = 'delivered' AND id > $3 AND incident = $4");
                self.fetch(later, params![channel, now, get::<i64>(row, "id")?, incident]).await?;
            }
        }
        Ok(requeued.len() as u64)
    }
}

impl Store {
    /// `None` too when the lease was lost.
    pub async fn next_message(&self, claim: Claim<'_>) -> anyhow::Result<Option<Pending>> {
        let sql = "SELECT m.public_id, m.workspace, c.failures FROM messages m JOIN channels c ON c.name = $1 \
            WHERE c.holder = $2 AND m.state = 'pending' AND m.channel = $1 ORDER BY m.id LIMIT 32";
        let rows = self.select(sql, params![claim.channel, claim.holder]).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let workspaces =
            rows.iter().map(|row| maybe(row, "workspace")).collect::<anyhow::Result<Vec<Option<String>>>>()?;
        let turn = next_in_turn(workspaces.iter().map(Option::as_deref), get(first, "failures")?);
        let id: String = get(&rows[turn], "public_id")?;
        let row = self.select("SELECT body FROM messages WHERE public_id = $1", params![&*id]).await?.pop();
        row.map(|row| Ok(Pending { id, body: get(&row, "body")? })).transpose()
    }

    /// Newest first.
    pub async fn deliveries(&self, filter: &DeliveryFilter, limit: u32, offset: u32) -> anyhow::Result<Vec<Delivery>> {
        let wanted = [
            ("channel", filter.channel.as_deref()),
            ("state", filter.state.map(DeliveryState::as_str)),
            ("workspace", filter.workspace.as_deref()),
        ];
        let (mut conditions, mut values) = (String::new(), Vec::from(params![limit, offset]));
        for (column, value) in wanted.into_iter().filter(|(_, value)| value.is_some()) {
            values.push(Param::from(value));
            conditions += &format!(" AND {column} = ${}", values.len());
        }
        let sql = format!(
            "SELECT public_id, channel, workspace, summary, state, attempts, created_at, finished_at, error \
             FROM messages WHERE 1 = 1{conditions} ORDER BY id DESC LIMIT $1 OFFSET $2"
        );
        let delivery = |row| {
            Ok(Delivery {
                id: get(row, "public_id")?,
                channel: get(row, "channel")?,
                workspace: maybe(row, "workspace")?,
                summary: get(row, "summary")?,
                state: get::<Named<_>>(row, "state")?.0,
                attempts: get(row, "attempts")?,
                created_at: get(row, "created_at")?,
                finished_at: maybe(row, "finished_at")?,
                error: maybe(row, "error")?,
            })
        };
        self.select(sql, values).await?.iter().map(delivery).collect()
    }

    /// Drops messages made before `before`, in small steps, but not the one that first told of a finding that is kept.
    pub async fn prune_deliveries(&self, before: Timestamp) -> anyhow::Result<u64> {
        let old_repeats = "SELECT id FROM tellings WHERE at < $1 AND event = 'reminder'";
        let old_messages = "SELECT id FROM messages m WHERE queued_at < $1 \
            AND NOT EXISTS (SELECT 1 FROM tellings t WHERE t.message = m.id)";
        let mut pruned = 0;
        for (table, old) in [("tellings", old_repeats), ("messages", old_messages)] {
            let sql = format!("DELETE FROM {table} WHERE id IN ({old} LIMIT {PRUNED_AT_ONCE}) RETURNING id");
            while let step @ 1.. = self.write(&sql, params![before]).await?.len() {
                pruned += step as u64;
            }
        }
        Ok(pruned)
    }
}
