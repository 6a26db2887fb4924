//! Lists runs, and rebuilds what each one found.

use foldhash::HashMap;

use super::sql::{Sql, limit, literals, ms};
use crate::domain::finding::Finding;
use crate::domain::history::{ListedRun, NewsCounts, Paging, PlanFinding, RunFilter, RunMark, Window};
use crate::domain::run::{Run, RunId, RunStatus};
use crate::store::Store;
use crate::store::columns::{Json, Named, Row, get};
use crate::store::rows::{self, SELECT_RUNS};

const NEWEST_FIRST: &str = "ORDER BY r.started_at DESC, r.id DESC";
/// With more workspaces than this, a page fills sooner from the newest runs of all.
const FEW_WORKSPACES: usize = 30;
/// The same within a window, where going by workspace must read each run to learn its time.
const FEW_IN_A_WINDOW: usize = 4;

impl Store {
    pub async fn search_runs(
        &self,
        filter: &RunFilter,
        workspaces: Option<&[String]>,
        paging: Paging,
    ) -> anyhow::Result<Vec<ListedRun>> {
        let mut sql = Sql::new(self.dialect);
        let mut conditions = sql.within("r.workspace", workspaces);
        let few = if filter.window.is_some() { FEW_IN_A_WINDOW } else { FEW_WORKSPACES };
        let (mut index, order) = match workspaces {
            Some(names) if names.len() <= few => ("runs_by_workspace", "ORDER BY r.id DESC"),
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
        let query = format!(
            "SELECT workspace, id, status, started_at, \
             CAST(CAST(EXISTS (SELECT 1 FROM events WHERE run = runs.id) AS INTEGER) AS BIGINT) AS news FROM runs \
             WHERE speculative = 0 AND id IN (SELECT r.id FROM workspaces w CROSS JOIN runs r {} WHERE {} \
             AND r.workspace = w.name AND r.id > COALESCE((SELECT id FROM runs o WHERE workspace = w.name \
             AND NOT EXISTS (SELECT 1 FROM runs {} WHERE id = o.id AND speculative = 1) \
             ORDER BY id DESC LIMIT 1 OFFSET {count}), 0)) ORDER BY id",
            sql.indexed_by("runs_by_workspace"),
            sql.one_of("w.name", workspaces),
            sql.indexed_by("runs_speculative"),
        );
        let marks = sql.fetch_many(&self.reader, query, |row| {
            let (id, status, started_at) =
                (get(row, "id")?, get::<Named<_>>(row, "status")?.0, get(row, "started_at")?);
            Ok((get(row, "workspace")?, RunMark { id, status, started_at, had_news: get(row, "news")? }))
        });
        let mut strips = HashMap::<String, Vec<_>>::default();
        marks.await?.into_iter().for_each(|(workspace, mark)| strips.entry(workspace).or_default().push(mark));
        Ok(strips)
    }
}
