//! How workspaces stand, how they stood, and when nobody knew.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sql::{Sql, literals, ms};
use crate::domain::finding::{Kind, Severity};
use crate::domain::history::{Lapse, OpenCount, SeverityCounts, TrendPoint, Window, needs_attention};
use crate::domain::run::{Run, RunId};
use crate::store::columns::{Json, Named, Row, get, maybe};
use crate::store::rows::{self, SELECT_RUNS};
use crate::store::{Store, Tx};

/// A row of `workspaces`.
#[derive(Clone, Debug, Default)]
pub struct WorkspaceRecord {
    pub name: String,
    pub state: String,
    pub discovered: bool,
    pub labels: BTreeMap<String, String>,
    pub schedule: Option<String>,
    pub due_at: Option<Timestamp>,
    pub requested: bool,
    pub running_run: Option<RunId>,
    pub last_complete_at: Option<Timestamp>,
    pub failing_since: Option<Timestamp>,
}

impl Store {
    pub async fn workspace_records(&self, workspaces: Option<&[String]>) -> anyhow::Result<Vec<WorkspaceRecord>> {
        let mut sql = Sql::new(self.dialect);
        let query = format!(
            "SELECT name, state, discovered, labels, schedule, due_at, requested, running_run, last_complete_at, \
             failing_since FROM workspaces WHERE {}",
            sql.within("name", workspaces)
        );
        let read = |row: &dyn Row| {
            Ok(WorkspaceRecord {
                name: get(row, "name")?,
                state: get(row, "state")?,
                discovered: get(row, "discovered")?,
                labels: get::<Json<_>>(row, "labels")?.0,
                schedule: maybe(row, "schedule")?,
                due_at: maybe(row, "due_at")?,
                requested: maybe::<String>(row, "requested")?.is_some(),
                running_run: maybe(row, "running_run")?,
                last_complete_at: maybe(row, "last_complete_at")?,
                failing_since: maybe(row, "failing_since")?,
            })
        };
        sql.fetch_many(&self.reader, query, read).await
    }

    pub async fn last_runs(&self, workspaces: Option<&[String]>) -> anyhow::Result<Vec<Run>> {
        let mut sql = Sql::new(self.dialect);
        let within = sql.within("name", workspaces);
        let query = format!("{SELECT_RUNS} WHERE r.id IN (SELECT last_run FROM workspaces WHERE {within})");
        sql.fetch_many(&self.reader, query, |row| rows::run(row)).await
    }

    /// By workspace.
    pub async fn open_counts(&self, workspaces: Option<&[String]>) -> anyhow::Result<Vec<(String, OpenCount)>> {
        let mut sql = Sql::new(self.dialect);
        let query = format!(
            "SELECT workspace, kind, severity, COUNT(*) AS open FROM revisions {} WHERE to_time IS NULL AND {} \
             GROUP BY workspace, kind, severity ORDER BY workspace, kind, severity",
            sql.indexed_by("revisions_open_by_workspace"),
            sql.within("workspace", workspaces),
        );
        sql.fetch_many(&self.reader, query, |row| {
            let (kind, severity, count) = (get::<Named<_>>(row, "kind")?.0, get(row, "severity")?, get(row, "open")?);
            Ok((get(row, "workspace")?, OpenCount { kind, severity, count }))
        })
        .await
    }

    /// `times` must rise. Works back from what is open now, so it reads no revision that ended before them.
    pub async fn trend(&self, workspaces: Option<&[String]>, times: &[Timestamp]) -> anyhow::Result<Vec<TrendPoint>> {
        let mut sql = Sql::new(self.dialect);
        // Spelled as the trend's indexes spell it, or SQLite refuses them.
        let left_out = literals(Kind::ALL.iter().filter(|kind| !needs_attention(**kind)));
        let counted = format!("kind NOT IN {left_out} AND {}", sql.within("workspace", workspaces));
        let count = |index, condition| {
            let index = sql.indexed_by(index);
            format!("(SELECT COUNT(*) FROM revisions {index} WHERE severity = level AND {condition} AND {counted})")
        };
        let ends = times.iter().skip(1).map(|time| ms(*time)).chain([i64::MAX]);
        let steps: Vec<String> = times.iter().zip(ends).map(|(start, end)| literals([ms(*start), end])).collect();
        let levels: Vec<String> = Severity::ALL[1..].iter().map(|severity| literals([*severity as u8])).collect();
        let query = format!(
            "WITH steps (after, upto) AS (VALUES {}), levels (level) AS (VALUES {}) \
             SELECT CAST(after AS BIGINT) AS after, CAST(level AS BIGINT) AS level, \
             {} - {} + CASE upto WHEN {} THEN {} ELSE 0 END AS change FROM steps, levels",
            steps.join(", "),
            levels.join(", "),
            count("trend_ends", "to_time > after AND to_time <= upto"),
            count("trend_starts", "from_time > after AND from_time <= upto"),
            i64::MAX,
            count("trend_ends", "to_time IS NULL"),
        );
        let read = |row: &dyn Row| Ok((get::<i64>(row, "after")?, get(row, "level")?, get::<i64>(row, "change")?));
        let changes = sql.fetch_many(&self.reader, query, read).await?;
        let mut open = SeverityCounts::default();
        let mut points = Vec::new();
        for &at in times.iter().rev() {
            for (_, severity, change) in changes.iter().filter(|(after, ..)| *after == ms(at)) {
                open.add(*severity, i32::try_from(*change)?);
            }
            points.push(TrendPoint { at, open });
        }
        points.reverse();
        Ok(points)
    }

    /// Lapses that are over and overlap `window`, merged by workspace and reason.
    pub async fn past_lapses(&self, workspaces: Option<&[String]>, window: Window) -> anyhow::Result<Vec<Lapse>> {
        let mut sql = Sql::new(self.dialect);
        let query = format!(
            "SELECT workspace, reason, NULLIF(MIN(from_time), 0) AS first, MAX(to_time) AS last, COUNT(*) AS times \
             FROM lapses WHERE to_time > {} AND from_time <= {} AND (workspace IS NULL OR {}) \
             GROUP BY workspace, reason",
            ms(window.since),
            ms(window.until),
            sql.within("workspace", workspaces),
        );
        let read = |row: &dyn Row| {
            Ok(Lapse {
                workspace: maybe(row, "workspace")?,
                reason: get::<Named<_>>(row, "reason")?.0,
                from: maybe(row, "first")?,
                to: Some(get(row, "last")?),
                times: get(row, "times")?,
            })
        };
        let mut lapses = sql.fetch_many(&self.reader, query, read).await?;
        // Here, since the order of names in PostgreSQL depends on its locale.
        lapses.sort_by(|a, b| (&a.workspace, a.reason).cmp(&(&b.workspace, b.reason)));
        Ok(lapses)
    }

    /// Absent until pruning has dropped something.
    pub async fn pruned_before(&self) -> anyhow::Result<Option<Timestamp>> {
        let query = "SELECT MAX(to_time) AS cutoff FROM lapses WHERE workspace IS NULL";
        maybe(&sqlx::query(query).fetch_one(&self.reader).await?, "cutoff")
    }
}

impl Tx {
    /// When the workspace's last complete run before `run` finished, and when the first to fail after it did.
    pub async fn gap_before(&mut self, run: &Run) -> anyhow::Result<(Option<Timestamp>, Option<Timestamp>)> {
        let query = "WITH before AS (SELECT id, finished_at FROM runs WHERE workspace = $1 AND id < $2 \
            AND speculative = 0 AND status = 'complete' ORDER BY id DESC LIMIT 1) \
            SELECT (SELECT finished_at FROM before) AS complete, (SELECT finished_at FROM runs WHERE workspace = $1 \
            AND id > COALESCE((SELECT id FROM before), 0) AND id < $2 AND speculative = 0 \
            AND status IN ('failed', 'partial') ORDER BY id LIMIT 1) AS failed";
        let row = sqlx::query(query).bind(&run.workspace).bind(run.id).fetch_one(&mut *self.inner).await?;
        Ok((maybe(&row, "complete")?, maybe(&row, "failed")?))
    }

    /// It ends at `now` unless it ended before.
    pub async fn close_lapse(&mut self, lapse: &Lapse, now: Timestamp) -> anyhow::Result<()> {
        sqlx::query("INSERT INTO lapses (workspace, reason, from_time, to_time) VALUES ($1, $2, $3, $4)")
            .bind(&lapse.workspace)
            .bind(lapse.reason.as_str())
            .bind(lapse.from.map_or(0, ms))
            .bind(ms(lapse.to.unwrap_or(now)))
            .execute(&mut *self.inner)
            .await?;
        Ok(())
    }
}
