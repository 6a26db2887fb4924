//! Searches findings, as they are or as they were.

use jiff::Timestamp;

use super::sql::{Sql, any, joined, limit, literals, ms};
use crate::domain::finding::Severity;
use crate::domain::history::{FindingFilter, ListedFinding, Paging, StatusFilter, When, Window};
use crate::domain::tracked::Status;
use crate::store::Store;
use crate::store::columns::{Row, get};
use crate::store::rows::{self, FINDING_COLUMNS};

pub(super) const JOIN_FINDINGS: &str = "JOIN findings f ON f.id = v.finding";
const LIFE: &str = "f.opened_at, f.reopenings";
const LISTING_ORDER: &str = "ORDER BY v.severity DESC, v.from_time DESC, v.id DESC";
/// Up to this many workspaces have so few revisions that sorting them all beats searching in order.
const FEW_WORKSPACES: usize = 4;

impl Store {
    /// Each finding comes once, as the last of its revisions that matches.
    pub async fn search_findings(
        &self,
        filter: &FindingFilter,
        workspaces: Option<&[String]>,
        paging: Paging,
        now: Timestamp,
    ) -> anyhow::Result<Vec<ListedFinding>> {
        let add = |part: &mut Vec<_>, found| {
            part.push(found);
            Ok(())
        };
        Ok(joined(self.gather_findings(filter, workspaces, paging, now, add).await?))
    }

    /// The same findings, each added to a part of the answer as it is read. The parts come in order.
    pub async fn gather_findings<Part: Default + Send>(
        &self,
        filter: &FindingFilter,
        workspaces: Option<&[String]>,
        paging: Paging,
        now: Timestamp,
        add: impl Fn(&mut Part, ListedFinding) -> anyhow::Result<()> + Sync,
    ) -> anyhow::Result<Vec<Part>> {
        if filter.when.window(now).is_empty() {
            return Ok(Vec::new());
        }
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
            let open = sql.indexed_by("findings_open_by_id");
            conditions
                .push(format!("NOT EXISTS (SELECT 1 FROM findings {open} WHERE id = v.finding AND status = 'open')"));
        }
        let order_and_page = format!("{LISTING_ORDER} {}", limit(paging));
        if status == Some(StatusFilter::Open) {
            let select = select_open(&sql, filter.brief, now);
            let query = format!("{select} WHERE {} {order_and_page}", conditions.join(" AND "));
            return sql.fetch_parts(&self.reader, query, |part, row| add(part, listed(row)?)).await;
        }
        let index = if workspaces.is_some_and(|names| names.len() <= FEW_WORKSPACES) {
            sql.indexed_by("revisions_by_run")
        } else if let Some(ids) = self.few_candidates(filter).await? {
            conditions.push(format!("v.id IN {}", literals(ids)));
            "NOT INDEXED".to_owned()
        } else {
            sql.indexed_by("revisions_search")
        };
        let page = format!("SELECT v.id FROM revisions v {index} WHERE {} {order_and_page}", conditions.join(" AND "));
        let select = if let When::At(time) = filter.when { select_as_of(time) } else { select_latest(now) };
        let query = format!("{select} WHERE v.id IN ({page}) {LISTING_ORDER}");
        let read = |part: &mut Part, row: &dyn Row| {
            let mut found = listed(row)?;
            if let When::At(time) = filter.when {
                let stored = &mut found.stored;
                (stored.status, stored.resolved_at, stored.outcome) = (Status::Open, None, None);
                stored.last_seen = stored.last_seen.min(time);
            }
            add(part, found)
        };
        sql.fetch_parts(&self.reader, query, read).await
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

/// From revisions `v` and their findings `f`, with the acknowledgement that was in force at `time`.
pub(super) fn select_findings(columns: &str, from: &str, time: &str) -> String {
    format!(
        "SELECT {FINDING_COLUMNS}, {columns} FROM {from} \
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

/// Reads only two indexes, which hold all that is shown.
fn select_open(sql: &Sql, brief: bool, now: Timestamp) -> String {
    let [revisions, findings] = ["revisions_open", "findings_open_by_revision"].map(|index| sql.indexed_by(index));
    let columns =
        if brief { &FINDING_COLUMNS.replace("v.cause", "CAST(NULL AS TEXT) AS cause") } else { FINDING_COLUMNS };
    format!(
        "SELECT {columns}, {LIFE} FROM revisions v {revisions} \
         JOIN findings f {findings} ON f.revision = v.id AND f.status = 'open' \
         LEFT JOIN acknowledgements a ON a.finding = f.id AND a.ended_at IS NULL AND (a.until IS NULL OR a.until > {})",
        ms(now)
    )
}

fn select_latest(now: Timestamp) -> String {
    select_findings(LIFE, &format!("revisions v {JOIN_FINDINGS}"), &ms(now).to_string())
}

fn select_as_of(time: Timestamp) -> String {
    let life = life_so_far(&format!("o.at <= {}", ms(time)));
    select_findings(&life, &format!("revisions v {JOIN_FINDINGS}"), &ms(time).to_string())
}

pub(super) fn listed(row: &dyn Row) -> anyhow::Result<ListedFinding> {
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
        conditions.push(any(filter.paths.iter().map(|one| sql.any_covered(&format!("{v}.paths"), one))));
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
