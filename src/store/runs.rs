//! Writes runs.

use anyhow::Context;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::batch::params;
use super::columns::get;
use super::{Tx, rows};
use crate::domain::finding::Finding;
use crate::domain::run::{Run, RunId, Trigger};

impl Tx {
    pub async fn start_run(&mut self, workspace: &str, trigger: Trigger, now: Timestamp) -> anyhow::Result<Run> {
        let sql = "INSERT INTO runs (workspace, triggered_by, status, started_at) VALUES ($1, $2, 'running', $3) RETURNING id";
        let rows = self.fetch(sql, params![workspace, trigger.as_str(), now]).await?;
        Ok(Run::started(get(rows.first().context("the run was not stored")?, "id")?, workspace, trigger, now))
    }

    /// Stores how a run ended, and makes it the workspace's latest unless it is speculative.
    pub async fn finish_run(&mut self, run: &Run) -> anyhow::Result<()> {
        let toolchain = serde_json::to_string(&run.toolchain)?;
        let toolchain_id = xxh3_64(toolchain.as_bytes()).cast_signed();
        let sql = "INSERT INTO toolchains (id, body) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING";
        self.fetch(sql, params![toolchain_id, toolchain]).await?;

        let sql = "UPDATE runs SET status = $2, speculative = $3, finished_at = $4, commit_id = $5, toolchain = $6, \
            route = $7, state_serial = $8, resources = $9, to_add = $10, to_change = $11, to_destroy = $12, noise = $13, \
            init_ms = $14, plan_ms = $15, show_ms = $16, failure = $17 WHERE id = $1";
        let values = params![
            run.id,
            run.status.as_str(),
            run.speculative,
            run.finished_at,
            run.commit.as_deref(),
            toolchain_id,
            run.route.map(|route| route.as_str()),
            run.serial,
            run.counts.resources,
            run.counts.add,
            run.counts.change,
            run.counts.destroy,
            run.counts.noise,
            run.timings.init_ms,
            run.timings.plan_ms,
            run.timings.show_ms,
            run.failure.as_ref().map(serde_json::to_string).transpose()?,
        ];
        self.fetch(sql, values).await?;
        if run.speculative { Ok(()) } else { self.make_latest(run).await }
    }

    async fn make_latest(&mut self, run: &Run) -> anyhow::Result<()> {
        let health = match run.failure {
            None => "last_complete_run = $2, last_complete_at = $3, failing_since = NULL",
            Some(_) => "failing_since = COALESCE(failing_since, $3)",
        };
        let sql = format!(
            "UPDATE workspaces SET last_run = $2, last_duration_ms = $3 - $4, failing = $5, {health} WHERE name = $1"
        );
        let category = run.failure.as_ref().map(|failure| failure.category.as_str());
        self.fetch(sql, params![&*run.workspace, run.id, run.finished_at, run.started_at, category]).await?;
        Ok(())
    }

    pub async fn keep_speculative(&mut self, run: RunId, findings: &[Finding]) -> anyhow::Result<()> {
        let sql = "INSERT INTO speculative_plans (run, findings) VALUES ($1, $2)";
        self.fetch(sql, params![run, serde_json::to_string(findings)?]).await?;
        Ok(())
    }

    /// The workspace's latest run, if it began at or after `since`.
    pub async fn latest_run_since(&mut self, workspace: &str, since: Timestamp) -> anyhow::Result<Option<Run>> {
        let sql = format!(
            "{} WHERE r.id = (SELECT last_run FROM workspaces WHERE name = $1) AND r.started_at >= $2",
            rows::SELECT_RUNS
        );
        let found = self.fetch(sql, params![workspace, since]).await?;
        found.first().map(rows::run).transpose()
    }
}
