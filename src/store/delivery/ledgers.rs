//! Each workspace's ledger, and the findings that a review looks at.

use jiff::Timestamp;

use crate::domain::alert::{Evidence, Labels, Ledger};
use crate::domain::memory::Trail;
use crate::domain::news::FindingEvent;
use crate::domain::tracked::StoredFinding;
use crate::store::batch::{for_rows, params};
use crate::store::columns::{Json, get, maybe};
use crate::store::rows::{self, FINDING_COLUMNS, LATEST_FINDINGS};
use crate::store::{Store, Tx};

/// A workspace's ledger, and the labels that its routes depend on.
#[derive(Default)]
pub struct Account {
    pub ledger: Ledger,
    pub labels: Labels,
}

/// Those due by `$1`, and those last reviewed under other labels or, unless it is null, other rules than `$2`.
const TO_REVIEW: &str = "SELECT l.workspace FROM ledgers l JOIN workspaces w ON w.name = l.workspace \
    WHERE w.state = 'active' AND (l.review_at <= $1 OR l.labels <> w.labels OR l.rules <> $2)";

impl Tx {
    /// Locks the workspace, which also makes its notices commit in the order of their ids.
    pub async fn account(&mut self, workspace: &str) -> anyhow::Result<Account> {
        self.lock_workspace(workspace).await?;
        let sql =
            "SELECT w.labels, l.body FROM workspaces w LEFT JOIN ledgers l ON l.workspace = w.name WHERE w.name = $1";
        let Some(row) = self.fetch(sql, params![workspace]).await?.pop() else { return Ok(Account::default()) };
        let ledger = maybe::<Json<_>>(&row, "body")?.map(|json| json.0).unwrap_or_default();
        Ok(Account { ledger, labels: get::<Json<_>>(&row, "labels")?.0 })
    }

    pub async fn evidence(&mut self, events: &[FindingEvent]) -> anyhow::Result<Evidence> {
        let ids = events.iter().map(|event| params![&*event.finding.id]).collect();
        let rows =
            for_rows(&mut self.inner, "SELECT id, trail FROM findings WHERE id IN ({rows})", &[], "?", ids).await?;
        rows.iter().map(|row| Ok((get(row, "id")?, get::<Json<Trail>>(row, "trail")?.0.values))).collect()
    }

    pub async fn was_told_stale(&mut self, workspace: &str) -> anyhow::Result<bool> {
        let sql = "SELECT stale FROM ledgers WHERE workspace = $1 AND stale = 1";
        Ok(!self.fetch(sql, params![workspace]).await?.is_empty())
    }

    pub async fn save_ledger(&mut self, workspace: &str, ledger: &Ledger, rules: &str) -> anyhow::Result<()> {
        let sql = "INSERT INTO ledgers (workspace, body, rules, labels, review_at, stale) \
            SELECT name, $2, $3, labels, $4, $5 FROM workspaces WHERE name = $1 \
            ON CONFLICT (workspace) DO UPDATE SET body = $2, review_at = $4, stale = $5";
        let values = params![workspace, serde_json::to_string(ledger)?, rules, ledger.next_review(), ledger.is_stale()];
        self.fetch(sql, values).await?;
        Ok(())
    }

    pub async fn mark_reviewed(&mut self, workspace: &str, rules: &str) -> anyhow::Result<()> {
        let sql = "UPDATE ledgers SET rules = $2, labels = (SELECT labels FROM workspaces WHERE name = $1) \
            WHERE workspace = $1";
        self.fetch(sql, params![workspace, rules]).await?;
        Ok(())
    }

    /// In the order in which to lock them.
    pub async fn ledgers_to_review(&mut self, horizon: Timestamp, rules: Option<&str>) -> anyhow::Result<Vec<String>> {
        let sql = format!("{TO_REVIEW} ORDER BY l.workspace");
        self.fetch(sql, params![horizon, rules]).await?.iter().map(|row| get(row, "workspace")).collect()
    }

    pub async fn findings_to_review(
        &mut self,
        workspace: &str,
        ledger: &Ledger,
        now: Timestamp,
    ) -> anyhow::Result<Vec<StoredFinding>> {
        let select = format!("SELECT {FINDING_COLUMNS} FROM {LATEST_FINDINGS} WHERE");
        let open = format!("{select} f.workspace = $2 AND f.status = 'open'");
        let mut found = self.fetch(open, params![now, workspace]).await?;
        let held = ledger.held_resolutions().map(|id| params![id]).collect();
        let resolved = format!("{select} f.id IN ({{rows}}) AND f.status <> 'open'");
        found.extend(for_rows(&mut self.inner, &resolved, &params![now], "?", held).await?);
        found.iter().map(rows::finding).collect()
    }
}

impl Store {
    /// Only reads, so that an idle daemon takes no write lock.
    pub async fn is_review_due(&self, rules: Option<&str>, now: Timestamp) -> anyhow::Result<bool> {
        Ok(!self.select(format!("{TO_REVIEW} LIMIT 1"), params![now, rules]).await?.is_empty())
    }
}
