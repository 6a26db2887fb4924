//! Lists runs, and rebuilds what each one found.

use anyhow::Context;
use foldhash::HashMap;
use jiff::Timestamp;

use super::sql::{Sql, limit, literals, ms};
use crate::domain::finding::Finding;
use crate::domain::history::{ListedRun, NewsCounts, Paging, PlanFinding, RunFilter, RunMark, Window};
use crate::domain::run::{Run, RunId, RunStatus};
use crate::store::Store;
use crate::store::columns::{Json, Row, get};
use crate::store::rows::{self, SELECT_RUNS};

const NEWEST_FIRST: &str = "ORDER BY r.started_at DESC, r.id DESC";
/// With more workspaces than this, a page fills sooner from the newest runs of all.
const FEW_WORKSPACES: usize = 30;

impl Store {
    pub async fn search_runs(
        &self,
        filter: &RunFilter,
        workspaces: Option<&[String]>,
        paging: Paging,
    ) -> anyhow::Result<Vec<ListedRun>> {
        let mut sql = Sql::new(self.dialect);
        let mut conditions = sql.within("r.workspace", workspaces);
        let (mut index, order) = match workspaces {
            Some(names) if names.len() <= FEW_WORKSPACES => ("runs_by_workspace", "ORDER BY r.id DESC"),
            _ => ("runs_by_start", NEWEST_FIRST),
        };
        if let Some(Window { since, until }) = filter.window {
            conditions += &format!(" AND r.started_at BETWEEN {} AND {}", ms(since), ms(until));
        }
        if !filter.statuses.is_empty() {
            conditions += &format!(" AND r.status IN {}", literals(&filter.statuses));
            if !filter.statuses.contains(&RunStatus::Complete) {
                conditions += " AND r.status <> 'complete'";
                index = "runs_incomplete";
            }
        }
        let (index, limit) = (sql.indexed_by(index), limit(paging));
        let count = |events| format!("(SELECT COUNT(*) FROM events e WHERE e.run = r.id AND e.event IN ({events}))");
        let query = format!(
            "SELECT r.*, {} AS opened, {} AS changed, {} AS resolved FROM ({SELECT_RUNS} WHERE r.id IN \
             (SELECT r.id FROM runs r {index} WHERE {conditions} {order} {limit})) r {order}",
            count("'opened', 'reopened'"),
            count("'changed'"),
            count("'resolved'"),
        );
        sql.fetch_many(&self.reader, query, |row| {
            let (opened, changed, resolved) = (get(row, "opened")?, get(row, "changed")?, get(row, "resolved")?);
            Ok(ListedRun { run: rows::run(row)?, news: NewsCounts { opened, changed, resolved } })
        })
        .await
    }

    /// The run with this id or, if there is none, the one whose id is nearest.
    pub async fn nearest_run(&self, id: RunId) -> anyhow::Result<Option<Run>> {
        let query = format!(
            "{SELECT_RUNS} WHERE r.id IN ((SELECT MAX(id) FROM runs WHERE id <= {id}), \
             (SELECT MIN(id) FROM runs WHERE id >= {id}))"
        );
        let runs = Sql::new(self.dialect).fetch(&self.reader, query, |row| rows::run(row)).await?;
        Ok(runs.into_iter().min_by_key(|run| run.id.abs_diff(id)))
    }

    /// A workspace's last two runs up to `last` that gave a plan of what is deployed, newest first.
    pub async fn last_two_plans(&self, workspace: &str, last: RunId) -> anyhow::Result<Vec<Run>> {
        let mut sql = Sql::new(self.dialect);
        let query = format!(
            "{SELECT_RUNS} WHERE r.workspace = {} AND r.id <= {last} AND r.speculative = 0 \
             AND r.status IN ('complete', 'partial') ORDER BY r.id DESC LIMIT 2",
            sql.text(workspace)
        );
        sql.fetch(&self.reader, query, |row| rows::run(row)).await
    }

    /// What was open once `run` had finished; for a speculative run, what its own plan said.
    pub async fn findings_of_run(&self, run: &Run) -> anyhow::Result<Vec<PlanFinding>> {
        let (mut sql, id) = (Sql::new(self.dialect), run.id);
        if run.speculative {
            let query = format!("SELECT findings FROM speculative_plans WHERE run = {id}");
            let plans = sql.fetch(&self.reader, query, |row| get::<Json<Vec<Finding>>>(row, "findings")).await?;
            return Ok(plans.into_iter().flat_map(|plan| plan.0).map(PlanFinding::from).collect());
        }
        let query = format!(
            "SELECT finding, body FROM revisions {} WHERE workspace = {} AND from_run <= {id} \
             AND (to_run IS NULL OR to_run > {id})",
            sql.indexed_by("revisions_by_run"),
            sql.text(&run.workspace),
        );
        let read =
            |row: &dyn Row| Ok(PlanFinding { id: Some(get(row, "finding")?), finding: get::<Json<_>>(row, "body")?.0 });
        let mut findings = sql.fetch_many(&self.reader, query, read).await?;
        findings.sort_by(|a, b| a.finding.rank().cmp(&b.finding.rank()));
        Ok(findings)
    }

    /// The last `count` runs of each workspace, oldest first and without speculative ones.
    pub async fn recent_runs(
        &self,
        workspaces: &[String],
        count: u32,
    ) -> anyhow::Result<HashMap<String, Vec<RunMark>>> {
        let mut sql = Sql::new(self.dialect);
        // One row for each workspace, since a fleet's strips have thousands of marks.
        let query = format!(
            "SELECT w.name, (SELECT string_agg(mark, ',') FROM (SELECT concat_ws(' ', id, status, started_at, \
             CAST(EXISTS (SELECT 1 FROM events WHERE run = r.id) AS INTEGER)) AS mark FROM runs r {} \
             WHERE workspace = w.name AND speculative = 0 ORDER BY id DESC LIMIT {count}) recent) AS marks \
             FROM workspaces w WHERE {}",
            sql.indexed_by("runs_by_workspace"),
            sql.one_of("w.name", workspaces),
        );
        let read = |row: &dyn Row| {
            let Some(marks) = row.text("marks")? else { return Ok(None) };
            let marks: Option<Vec<RunMark>> = marks.split(',').map(run_mark).collect();
            let mut marks = marks.context("the database has a run that cannot be read; run `planwatch db check`")?;
            marks.sort_by_key(|mark| mark.id);
            Ok(Some((get(row, "name")?, marks)))
        };
        Ok(sql.fetch_many(&self.reader, query, read).await?.into_iter().flatten().collect())
    }
}

fn run_mark(text: &str) -> Option<RunMark> {
    let mut words = text.split_ascii_whitespace();
    Some(RunMark {
        id: words.next()?.parse().ok()?,
        status: words.next()?.parse().ok()?,
        started_at: Timestamp::from_millisecond(words.next()?.parse().ok()?).ok()?,
        had_news: words.next()? == "1",
    })
}
