//! Claims a workspace for one run, so that nothing is planned twice however many processes share the store.

use jiff::Timestamp;

use super::batch::{fetch, params};
use super::columns::{Named, get, maybe};
use super::{Holder, Store, Tx, rows};
use crate::domain::run::{Run, RunId, Trigger};
use crate::domain::schedule::Due;

/// How long a due workspace waits for the replica whose cache is warm.
const WARM_WAIT_MS: i64 = 15_000;

const GROUP_HAS_ROOM: &str = "(w.group_limit IS NULL OR w.group_limit > \
    (SELECT COUNT(*) FROM workspaces o WHERE o.holder IS NOT NULL AND o.concurrency_group = w.concurrency_group))";

/// With the time as `$1` and the claimant's home as `$2`: the longest overdue first, and of those the slowest.
fn next_due() -> String {
    format!(
        "SELECT w.name, w.requested FROM workspaces w WHERE w.slot_at <= $1 AND w.due_at <= $1 AND w.holder IS NULL \
         AND (w.warm_home IS NULL OR w.warm_home = $2 OR w.due_at <= $1 - {WARM_WAIT_MS} \
              OR NOT EXISTS (SELECT 1 FROM holders h WHERE h.home = w.warm_home)) \
         AND {GROUP_HAS_ROOM} ORDER BY w.slot_at, w.last_duration_ms DESC LIMIT 1"
    )
}

impl Store {
    /// How many workspaces are due and not yet running.
    pub async fn waiting_runs(&self, now: Timestamp) -> anyhow::Result<i64> {
        let sql = "SELECT COUNT(*) FROM workspaces WHERE slot_at <= $1 AND due_at <= $1 AND holder IS NULL";
        Ok(sqlx::query_scalar(sql).bind(now.as_millisecond()).fetch_one(&self.reader).await?)
    }

    pub async fn runs_held_by(&self, holder: &Holder) -> anyhow::Result<Vec<Run>> {
        let sql = format!("{} WHERE r.id IN (SELECT running_run FROM workspaces WHERE holder = $1)", rows::SELECT_RUNS);
        fetch(&mut *self.reader.acquire().await?, sql, params![&*holder.id]).await?.iter().map(rows::run).collect()
    }

    /// Only reads, so that an idle daemon takes no write lock.
    pub async fn has_due(&self, holder: &Holder, now: Timestamp) -> anyhow::Result<bool> {
        Ok(!fetch(&mut *self.reader.acquire().await?, next_due(), params![now, &*holder.home]).await?.is_empty())
    }
}

impl Tx {
    pub async fn pick_due(&mut self, holder: &Holder, now: Timestamp) -> anyhow::Result<Option<(String, Trigger)>> {
        let rows = self.fetch(next_due() + self.dialect.skip_locked(), params![now, &*holder.home]).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let trigger = maybe::<Named<_>>(row, "requested")?.map_or(Trigger::Schedule, |named| named.0);
        Ok(Some((get(row, "name")?, trigger)))
    }

    /// Leaves a due workspace to a process whose configuration has it.
    pub async fn put_off(&mut self, name: &str, until: Timestamp) -> anyhow::Result<()> {
        self.fetch("UPDATE workspaces SET due_at = $2 WHERE name = $1", params![name, until]).await?;
        Ok(())
    }

    /// Starts a run, unless one is under way or the workspace's group is full. However many slots were
    /// missed, this run stands for them all.
    pub async fn claim(
        &mut self,
        holder: &Holder,
        name: &str,
        trigger: Trigger,
        next: Option<Due>,
        now: Timestamp,
    ) -> anyhow::Result<Option<Run>> {
        self.lock_workspace(name).await?;
        let sql = "SELECT concurrency_group FROM workspaces WHERE name = $1 AND group_limit IS NOT NULL";
        if let Some(row) = self.fetch(sql, params![name]).await?.first() {
            self.lock(&format!("group {}", get::<String>(row, "concurrency_group")?)).await?;
        }
        let sql = format!(
            "UPDATE workspaces AS w SET holder = $2, requested = NULL, slot_at = $3, due_at = $4 \
             WHERE w.name = $1 AND w.holder IS NULL AND {GROUP_HAS_ROOM} \
             AND EXISTS (SELECT 1 FROM holders WHERE id = $2) RETURNING name"
        );
        let values = params![name, &*holder.id, next.map(|due| due.slot), next.map(|due| due.at)];
        if self.fetch(sql, values).await?.is_empty() {
            return Ok(None);
        }
        let run = self.start_run(name, trigger, now).await?;
        self.fetch("UPDATE workspaces SET running_run = $2 WHERE name = $1", params![name, run.id]).await?;
        Ok(Some(run))
    }

    /// Ends the claim of `run`. False when it was lost with its lease; the run must then not be recorded.
    pub async fn release(&mut self, holder: &Holder, run: &Run) -> anyhow::Result<bool> {
        let sql = "UPDATE workspaces SET holder = NULL, running_run = NULL, warm_home = $4 \
            WHERE name = $1 AND holder = $2 AND running_run = $3 RETURNING name";
        Ok(!self.fetch(sql, params![&*run.workspace, &*holder.id, run.id, &*holder.home]).await?.is_empty())
    }

    /// Records a run as interrupted, and makes its workspace due again.
    pub async fn interrupt_run(&mut self, workspace: &str, run: RunId, now: Timestamp) -> anyhow::Result<()> {
        self.fetch("UPDATE runs SET status = 'interrupted', finished_at = $2 WHERE id = $1", params![run, now]).await?;
        let sql = "UPDATE workspaces SET running_run = NULL, \
            slot_at = CASE WHEN slot_at > $2 THEN $2 ELSE slot_at END, \
            due_at = CASE WHEN due_at > $2 THEN $2 ELSE due_at END WHERE name = $1";
        self.fetch(sql, params![workspace, now]).await?;
        Ok(())
    }
}
