//! Searches findings, as they are or as they were.

use jiff::Timestamp;
use sqlx::any::AnyRow;

use super::sql::{Sql, any, limit, literals, ms};
use crate::domain::finding::Severity;
use crate::domain::history::{FindingFilter, ListedFinding, Paging, Pattern, StatusFilter, When, Window};
use crate::domain::tracked::Status;
use crate::store::columns::get;
use crate::store::rows::{self, FINDING_COLUMNS};
use crate::store::{Dialect, Store};

const LISTING_ORDER: &str = "ORDER BY v.severity DESC, v.from_time DESC, v.id DESC";
/// Up to this many workspaces have so few revisions that sorting them all beats searching in order.
const FEW_WORKSPACES: usize = 4;
const FEW_REVISIONS: usize = 3_000;

impl Store {
    /// Each finding comes once, as the last of its revisions that matches.
    pub async fn search_findings(
        &self,
        filter: &FindingFilter,
        workspaces: Option<&[String]>,
        paging: Paging,
        now: Timestamp,
    ) -> anyhow::Result<Vec<ListedFinding>> {
        let mut sql = Sql::new(self.dialect);
        let mut conditions = matching(&mut sql, "v", filter);
        conditions.push(sql.within("v.workspace", workspaces));
        let status = filter.when.status();
        if matches!(status, Some(StatusFilter::Resolved | StatusFilter::All)) {
            let later = matching(&mut sql, "later", filter).join(" AND ");
            conditions.push(format!(
                "NOT EXISTS (SELECT 1 FROM revisions later {} WHERE later.finding = v.finding AND later.id > v.id \
                 AND {later})",
                sql.indexed_by("revisions_by_finding")
            ));
        }
        if status == Some(StatusFilter::Resolved) {
            conditions.push("(SELECT status FROM findings WHERE id = v.finding) = 'resolved'".to_owned());
        }
        let index = sql.indexed_by(match status {
            Some(StatusFilter::Open) => "revisions_open",
            _ if workspaces.is_some_and(|names| names.len() <= FEW_WORKSPACES) => "revisions_by_run",
            _ if self.is_rare("address", &filter.addresses).await? => "revisions_by_address",
            _ if self.is_rare("resource_type", &filter.types).await? => "revisions_by_type",
            _ => "revisions_search",
        });
        let (conditions, limit) = (conditions.join(" AND "), limit(paging));
        let page = format!("SELECT v.id FROM revisions v {index} WHERE {conditions} {LISTING_ORDER} {limit}");
        let select = if let When::At(time) = filter.when { select_as_of(time) } else { select_latest(now) };
        sql.fetch(&self.reader, format!("{select} WHERE v.id IN ({page}) {LISTING_ORDER}"), |row| {
            let mut found = listed(row)?;
            if let When::At(time) = filter.when {
                let stored = &mut found.stored;
                (stored.status, stored.resolved_at, stored.outcome) = (Status::Open, None, None);
                stored.last_seen = stored.last_seen.min(time);
            }
            Ok(found)
        })
        .await
    }

    /// Whether so few revisions start as this one pattern does that sorting them beats searching in order.
    async fn is_rare(&self, column: &str, patterns: &[Pattern]) -> anyhow::Result<bool> {
        let ([pattern], Dialect::Sqlite) = (patterns, self.dialect) else { return Ok(false) };
        let Some(start) = pattern.literal_start() else { return Ok(false) };
        let mut sql = Sql::new(self.dialect);
        let query =
            format!("SELECT 1 FROM revisions WHERE {} LIMIT 1 OFFSET {FEW_REVISIONS}", sql.matches(column, &start));
        Ok(sql.fetch(&self.reader, query, |_| Ok(())).await?.is_empty())
    }

    /// The first few whose id starts with `prefix`.
    pub async fn findings_by_id(&self, prefix: &str, now: Timestamp) -> anyhow::Result<Vec<ListedFinding>> {
        let mut sql = Sql::new(self.dialect);
        let prefix_sql = sql.text(prefix);
        let next = format!("SELECT revision FROM findings WHERE id >= {prefix_sql} ORDER BY id LIMIT 5");
        let query = format!("{} WHERE v.id IN ({next}) ORDER BY f.id", select_latest(now));
        let mut found = sql.fetch(&self.reader, query, listed).await?;
        found.retain(|one| one.stored.id.starts_with(prefix));
        Ok(found)
    }

    /// Ids that a mistyped one may have been meant as: the latest open ones, and its neighbours in order.
    pub async fn likely_finding_ids(&self, given: &str) -> anyhow::Result<Vec<String>> {
        let mut sql = Sql::new(self.dialect);
        let given = sql.text(given);
        let query = format!(
            "SELECT id FROM (SELECT id FROM findings WHERE id >= {given} ORDER BY id LIMIT 500) above \
             UNION SELECT id FROM (SELECT id FROM findings WHERE id < {given} ORDER BY id DESC LIMIT 500) below \
             UNION SELECT id FROM (SELECT v.finding AS id FROM revisions v WHERE v.to_time IS NULL {LISTING_ORDER} \
             LIMIT 3000) worst"
        );
        sql.fetch(&self.reader, query, |row| get(row, "id")).await
    }
}

/// Findings `f` with any revision `v`, and the acknowledgement that was in force at `time`.
pub(super) fn select_findings(columns: &str, from: &str, time: &str) -> String {
    format!(
        "SELECT {FINDING_COLUMNS}, {columns} FROM {from} JOIN findings f ON f.id = v.finding \
         LEFT JOIN acknowledgements a ON a.id = (SELECT MAX(id) FROM acknowledgements WHERE finding = f.id \
         AND at <= {time} AND (ended_at IS NULL OR ended_at > {time}) AND (until IS NULL OR until > {time}))"
    )
}

/// The columns `opened_at` and `reopenings`, counting only the events `o` that meet `before`.
pub(super) fn life_so_far(before: &str) -> String {
    let events = format!("FROM events o WHERE o.finding = f.id AND {before}");
    format!(
        "COALESCE((SELECT MAX(o.at) {events} AND o.event IN ('opened', 'reopened')), v.from_time) AS opened_at, \
         (SELECT COUNT(*) {events} AND o.event = 'reopened') AS reopenings"
    )
}

fn select_latest(now: Timestamp) -> String {
    select_findings("f.opened_at, f.reopenings", "revisions v", &ms(now).to_string())
}

fn select_as_of(time: Timestamp) -> String {
    select_findings(&life_so_far(&format!("o.at <= {}", ms(time))), "revisions v", &ms(time).to_string())
}

pub(super) fn listed(row: &AnyRow) -> anyhow::Result<ListedFinding> {
    Ok(ListedFinding {
        stored: rows::finding(row)?,
        opened_at: get(row, "opened_at")?,
        reopenings: get(row, "reopenings")?,
    })
}

/// Conditions on the revision `v`, the cheapest first.
fn matching(sql: &mut Sql, v: &str, filter: &FindingFilter) -> Vec<String> {
    let mut conditions = vec![in_time(v, filter.when)];
    // Naming them all lets a search jump to the right time within each.
    let severities = if filter.severities.is_empty() { Severity::ALL } else { &filter.severities };
    conditions.push(format!("{v}.severity IN {}", literals(severities.iter().map(|one| *one as u8))));
    if !filter.kinds.is_empty() {
        conditions.push(format!("{v}.kind IN {}", literals(&filter.kinds)));
    }
    if !filter.types.is_empty() {
        conditions.push(any(filter.types.iter().map(|one| sql.matches(&format!("{v}.resource_type"), one))));
    }
    if !filter.addresses.is_empty() {
        conditions.push(any(filter.addresses.iter().map(|one| sql.covers(&format!("{v}.address"), one))));
    }
    if !filter.paths.is_empty() {
        let paths = format!("{v}.paths");
        conditions.push(any(filter.paths.iter().map(|one| {
            let (likely, exact) = (sql.matches(&paths, &one.inside_json()), sql.covers("value", one));
            format!("({likely} AND EXISTS (SELECT 1 FROM {} WHERE {exact}))", sql.each(&paths))
        })));
    }
    conditions
}

fn in_time(v: &str, when: When) -> String {
    // A data store that went unseen has a revision that lasts no time, so a window includes its ends.
    let overlaps = |v: &str, Window { since, until }| {
        format!("{v}.from_time <= {} AND ({v}.to_time IS NULL OR {v}.to_time >= {})", ms(until), ms(since))
    };
    let opened = |Window { since, until }| {
        let (since, until) = (ms(since), ms(until));
        format!(
            "{v}.from_time >= {since} AND EXISTS (SELECT 1 FROM events e WHERE e.finding = {v}.finding \
             AND e.at BETWEEN {since} AND {until} \
             AND (e.event IN ('opened', 'reopened') OR {v}.from_time = {v}.to_time))"
        )
    };
    match when {
        When::Latest(StatusFilter::Open) => format!("{v}.to_time IS NULL"),
        When::Latest(_) => "TRUE".to_owned(),
        When::At(time) => {
            format!("{v}.from_time <= {0} AND ({v}.to_time IS NULL OR {v}.to_time > {0})", ms(time))
        }
        When::During(StatusFilter::Open, window) => format!(
            "{v}.to_time IS NULL AND EXISTS (SELECT 1 FROM revisions w WHERE w.finding = {v}.finding AND {})",
            overlaps("w", window)
        ),
        When::During(_, window) => overlaps(v, window),
        When::OpenedIn(StatusFilter::Open, window) => format!("{v}.to_time IS NULL AND {}", opened(window)),
        When::OpenedIn(_, window) => format!("{v}.from_time <= {} AND {}", ms(window.until), opened(window)),
    }
}
