//! The events of a finding, of some runs or of some resources.

use super::sql::{Sql, limit};
use crate::domain::history::{Aliases, Paging, Pattern, Place, TimelineEvent};
use crate::domain::run::RunId;
use crate::domain::tracked::EventKind;
use crate::store::Store;
use crate::store::columns::{Json, Named, Row, get, maybe};

impl Store {
    pub async fn events_of_finding(&self, id: &str) -> anyhow::Result<Vec<TimelineEvent>> {
        let mut sql = Sql::new(self.dialect);
        let condition = format!("e.finding = {}", sql.text(id));
        self.timeline(sql, &condition).await
    }

    pub async fn events_of_run(&self, run: RunId) -> anyhow::Result<Vec<TimelineEvent>> {
        self.timeline(Sql::new(self.dialect), &format!("e.run = {run}")).await
    }

    /// What happened to `findings` in the runs after `from`, up to and including `to`.
    pub async fn events_between(
        &self,
        findings: &[&str],
        from: RunId,
        to: RunId,
    ) -> anyhow::Result<Vec<TimelineEvent>> {
        let mut sql = Sql::new(self.dialect);
        // The sum keeps the planner off the index by run, which spans every workspace.
        let condition = format!("{} AND e.run + 0 BETWEEN {from} + 1 AND {to}", sql.one_of("e.finding", findings));
        self.timeline(sql, &condition).await
    }

    /// Every event of each finding that was ever at one of `places`.
    pub async fn events_at(&self, places: &[&Place]) -> anyhow::Result<Vec<TimelineEvent>> {
        let mut sql = Sql::new(self.dialect);
        let addresses: Vec<&str> = places.iter().map(|place| place.address.as_str()).collect();
        let pairs: Vec<String> = places.iter().map(|place| format!("{} {}", place.workspace, place.address)).collect();
        let condition = format!(
            "e.finding IN (SELECT finding FROM revisions {} WHERE {} AND {})",
            sql.indexed_by("revisions_by_address"),
            sql.one_of("address", &addresses),
            sql.one_of("workspace || ' ' || address", &pairs),
        );
        self.timeline(sql, &condition).await
    }

    async fn timeline(&self, sql: Sql, condition: &str) -> anyhow::Result<Vec<TimelineEvent>> {
        let query = format!(
            "SELECT e.at, e.event, e.outcome, e.run, e.finding, v.workspace, v.kind, v.severity, v.address, v.paths, \
             v.cause FROM events e JOIN revisions v ON v.id = e.revision WHERE {condition} ORDER BY e.id"
        );
        sql.fetch_many(&self.reader, query, event).await
    }

    /// Places that match and have a history, or that something moved away from.
    pub async fn places(
        &self,
        pattern: &Pattern,
        workspaces: Option<&[String]>,
        paging: Paging,
    ) -> anyhow::Result<Vec<Place>> {
        let mut sql = Sql::new(self.dialect);
        let mut select = |column: &str, index: &str| {
            format!(
                "SELECT {column} AS address, workspace FROM revisions {} WHERE {column} IS NOT NULL AND {} AND {}",
                sql.indexed_by(index),
                sql.covers(column, pattern),
                sql.within("workspace", workspaces),
            )
        };
        let (now, before) = (select("address", "revisions_by_address"), select("previous_address", "revisions_moved"));
        let query = format!("{now} UNION {before} ORDER BY address, workspace {}", limit(paging));
        sql.fetch(&self.reader, query, |row| place(row, "address")).await
    }

    pub async fn aliases(&self, workspaces: &[&str]) -> anyhow::Result<Aliases> {
        let mut sql = Sql::new(self.dialect);
        let query = format!(
            "SELECT workspace, previous_address, address FROM revisions {} WHERE previous_address IS NOT NULL AND {} \
             GROUP BY workspace, previous_address, address ORDER BY MAX(id)",
            sql.indexed_by("revisions_moved"),
            sql.one_of("workspace", workspaces),
        );
        let moves = sql.fetch(&self.reader, query, |row| Ok((place(row, "previous_address")?, place(row, "address")?)));
        let mut aliases = Aliases::default();
        moves.await?.into_iter().for_each(|(from, to)| aliases.add_move(from, to));
        Ok(aliases)
    }
}

fn place(row: &dyn Row, column: &str) -> anyhow::Result<Place> {
    Ok(Place { address: get(row, column)?, workspace: get(row, "workspace")? })
}

fn event(row: &dyn Row) -> anyhow::Result<TimelineEvent> {
    let event = get::<Named<_>>(row, "event")?.0;
    Ok(TimelineEvent {
        at: get(row, "at")?,
        event,
        outcome: maybe::<Named<_>>(row, "outcome")?.map(|named| named.0),
        run: maybe(row, "run")?,
        finding: get(row, "finding")?,
        workspace: get(row, "workspace")?,
        kind: get::<Named<_>>(row, "kind")?.0,
        severity: get(row, "severity")?,
        address: get(row, "address")?,
        paths: get::<Json<_>>(row, "paths")?.0,
        // A revision's cause is why it began, not why it ended.
        cause: maybe::<Json<_>>(row, "cause")?.map(|json| json.0).filter(|_| event != EventKind::Resolved),
    })
}
