//! Acknowledgements. A finding has at most one that has not ended.

use jiff::Timestamp;

use crate::domain::acknowledgement::Acknowledgement;
use crate::domain::tracked::StoredFinding;
use crate::store::batch::params;
use crate::store::rows::{self, FINDING_COLUMNS, LATEST_FINDINGS};
use crate::store::{Store, Tx};

impl Tx {
    pub async fn open_finding(&mut self, id: &str, now: Timestamp) -> anyhow::Result<Option<StoredFinding>> {
        let sql = format!("SELECT {FINDING_COLUMNS} FROM {LATEST_FINDINGS} WHERE f.id = $2 AND f.status = 'open'");
        self.fetch(sql, params![now, id]).await?.first().map(rows::finding).transpose()
    }

    pub async fn end_acknowledgement(&mut self, finding: &str, now: Timestamp) -> anyhow::Result<()> {
        let sql = "UPDATE acknowledgements SET ended_at = $2 WHERE finding = $1 AND ended_at IS NULL";
        self.fetch(sql, params![finding, now]).await?;
        Ok(())
    }

    /// Takes the place of any earlier one.
    pub async fn add_acknowledgement(&mut self, finding: &str, ack: &Acknowledgement) -> anyhow::Result<()> {
        self.end_acknowledgement(finding, ack.at).await?;
        let sql = "INSERT INTO acknowledgements (finding, who, reason, at, until) VALUES ($1, $2, $3, $4, $5)";
        self.fetch(sql, params![finding, &*ack.by, &*ack.reason, ack.at, ack.until]).await?;
        Ok(())
    }
}

impl Store {
    /// Open findings with an acknowledgement in force, the newest acknowledgement first.
    pub async fn acknowledged_findings(&self, now: Timestamp) -> anyhow::Result<Vec<StoredFinding>> {
        let sql = format!(
            "SELECT {FINDING_COLUMNS} FROM {LATEST_FINDINGS} WHERE f.status = 'open' AND a.id IS NOT NULL \
             ORDER BY a.id DESC"
        );
        self.select(sql, params![now]).await?.iter().map(rows::finding).collect()
    }
}
