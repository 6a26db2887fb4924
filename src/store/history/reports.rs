//! What a report is built from, and the reports that were sent.

use std::collections::BTreeMap;

use anyhow::Context;
use jiff::Timestamp;

use super::findings::{JOIN_FINDINGS, life_so_far, listed, select_findings};
use super::sql::{Sql, limit, ms};
use crate::domain::history::{ListedFinding, Paging, Window};
use crate::domain::report::{Report, SentReport};
use crate::domain::tracked::Status;
use crate::store::batch::params;
use crate::store::columns::{Json, Named, Row, get, maybe};
use crate::store::{Store, Tx};

impl Store {
    /// Each time that a finding was resolved after the window's start, as it stood then. It may be open again.
    pub async fn resolutions(
        &self,
        workspaces: Option<&[String]>,
        window: Window,
    ) -> anyhow::Result<Vec<ListedFinding>> {
        let mut sql = Sql::new(self.dialect);
        let columns = format!("e.at AS ended, e.outcome AS ending, {}", life_so_far("o.id < e.id"));
        let index = sql.indexed_by("events_resolved");
        let from = format!("events e {index} JOIN revisions v ON v.id = e.revision {JOIN_FINDINGS}");
        let query = format!(
            "{} WHERE e.event = 'resolved' AND e.at > {} AND e.at <= {} AND {}",
            select_findings(&columns, &from, "e.at"),
            ms(window.since),
            ms(window.until),
            // As an expression, so that the planner starts from the events.
            sql.within("v.workspace || ''", workspaces),
        );
        sql.fetch(&self.reader, query, |row| {
            let mut found = listed(row)?;
            found.stored.status = Status::Resolved;
            found.stored.resolved_at = Some(get(row, "ended")?);
            found.stored.outcome = maybe::<Named<_>>(row, "ending")?.map(|named| named.0);
            Ok(found)
        })
        .await
    }

    /// For each report's name, the time up to which its slots are dealt with.
    pub async fn report_schedules(&self) -> anyhow::Result<BTreeMap<String, Timestamp>> {
        let rows = sqlx::query("SELECT name, done_until FROM report_schedules").fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((get(row, "name")?, get(row, "done_until")?))).collect()
    }

    /// Where the last report of this name ended.
    pub async fn reported_until(&self, name: &str) -> anyhow::Result<Option<Timestamp>> {
        let query = sqlx::query("SELECT MAX(until) AS last FROM reports WHERE name = $1").bind(name);
        maybe(&query.fetch_one(&self.reader).await?, "last")
    }

    /// Newest first.
    pub async fn sent_reports(&self, paging: Paging) -> anyhow::Result<Vec<SentReport>> {
        let query = format!("SELECT id, name, since, until, verdict FROM reports ORDER BY id DESC {}", limit(paging));
        let read = |row: &dyn Row| {
            Ok(SentReport {
                id: get(row, "id")?,
                name: get(row, "name")?,
                since: get(row, "since")?,
                until: get(row, "until")?,
                verdict: get(row, "verdict")?,
            })
        };
        Sql::new(self.dialect).fetch(&self.reader, query, read).await
    }

    pub async fn sent_report(&self, id: i64) -> anyhow::Result<Option<Report>> {
        let row = sqlx::query("SELECT body FROM reports WHERE id = $1").bind(id).fetch_optional(&self.reader).await?;
        row.map(|row| Ok(get::<Json<_>>(&row, "body")?.0)).transpose()
    }
}

impl Tx {
    /// Slots before `now` are not owed.
    pub async fn start_report_schedule(&mut self, name: &str, now: Timestamp) -> anyhow::Result<()> {
        let insert = "INSERT INTO report_schedules (name, done_until) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
        self.fetch(insert, params![name, now]).await?;
        Ok(())
    }

    /// Claims `slot` and stores the report for it, giving its id; `None` when another process has done so.
    pub async fn claim_report(&mut self, report: &Report, name: &str, slot: Timestamp) -> anyhow::Result<Option<i64>> {
        let claim = "UPDATE report_schedules SET done_until = $3 WHERE name = $1 AND done_until < $2 RETURNING name";
        if self.fetch(claim, params![name, slot, report.until]).await?.is_empty() {
            return Ok(None);
        }
        let insert = "INSERT INTO reports (name, since, until, verdict, body) VALUES ($1, $2, $3, $4, $5) RETURNING id";
        let values = params![name, report.since, report.until, &*report.verdict, serde_json::to_string(report)?];
        get(self.fetch(insert, values).await?.first().context("the report was not stored")?, "id").map(Some)
    }
}
