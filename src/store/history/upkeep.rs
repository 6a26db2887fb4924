//! Pruning, backing up and checking the database.

use std::path::Path;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{ConnectOptions, Connection};

use crate::store::batch::params;
use crate::store::{Dialect, Store};

const ROWS_PER_STEP: u32 = 1_000;
const SQLITE_CORRUPT: &str = "11";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prunable {
    Findings,
    Runs,
    Reports,
    Lapses,
}

impl Prunable {
    /// Its table, its key, and which of its rows may go when the cutoff is `$1`.
    fn rows(self) -> (&'static str, &'static str, &'static str) {
        match self {
            // Revisions, events and acknowledgements go with their finding, and only with it.
            Self::Findings => ("findings", "id", "status = 'resolved' AND resolved_at < $1"),
            Self::Runs => (
                "runs",
                "id",
                "started_at < $1 AND status <> 'running' AND NOT EXISTS (SELECT 1 FROM events WHERE run = runs.id) \
                 AND NOT EXISTS (SELECT 1 FROM workspaces WHERE name = runs.workspace \
                 AND runs.id IN (last_run, last_complete_run))",
            ),
            Self::Reports => ("reports", "id", "until < $1"),
            Self::Lapses => ("lapses", "to_time", "to_time < $1 AND workspace IS NOT NULL"),
        }
    }
}

/// Each counts rows that a sound history does not have.
const FAULTS: [(&str, &str); 4] = [
    (
        "findings lack their latest revision",
        "findings f WHERE NOT EXISTS (SELECT 1 FROM revisions v WHERE v.id = f.revision AND v.finding = f.id)",
    ),
    (
        "revisions disagree with their finding on whether it is open",
        "revisions v JOIN findings f ON f.id = v.finding \
         WHERE (v.to_time IS NULL) <> (f.status = 'open' AND f.revision = v.id)",
    ),
    ("events lack their revision", "events e WHERE NOT EXISTS (SELECT 1 FROM revisions WHERE id = e.revision)"),
    ("events lack their run", "events e WHERE run IS NOT NULL AND NOT EXISTS (SELECT 1 FROM runs WHERE id = e.run)"),
];

impl Store {
    /// Drops a few rows from before `cutoff`, and gives how many.
    pub async fn prune_step(&self, what: Prunable, cutoff: Timestamp) -> anyhow::Result<u64> {
        let (table, key, old) = what.rows();
        let mut tx = self.begin().await?;
        tx.lock("prune").await?;
        // The condition is there twice, so that PostgreSQL spares a finding that has reopened meanwhile.
        let delete = format!(
            "DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE {old} LIMIT {ROWS_PER_STEP}) AND {old} \
             RETURNING 1"
        );
        let dropped = tx.fetch(delete, params![cutoff]).await?.len() as u64;
        if dropped > 0 && what != Prunable::Reports {
            tx.fetch("DELETE FROM lapses WHERE workspace IS NULL AND to_time < $1", params![cutoff]).await?;
            let mark = "INSERT INTO lapses (reason, from_time, to_time) SELECT 'pruned', 0, $1 \
                WHERE NOT EXISTS (SELECT 1 FROM lapses WHERE workspace IS NULL)";
            tx.fetch(mark, params![cutoff]).await?;
        }
        tx.commit().await?;
        Ok(dropped)
    }

    /// Writes one consistent moment of a SQLite database into an empty file, without holding up a writer.
    pub async fn write_copy(&self, to: &Path) -> anyhow::Result<()> {
        sqlx::query("VACUUM INTO $1").bind(to.to_str().context("its name is not UTF-8")?).execute(&self.reader).await?;
        // The copy does not inherit the mode, and a restored one would make queries wait for writers.
        let options = SqliteConnectOptions::new().filename(to).journal_mode(SqliteJournalMode::Wal);
        Ok(options.connect().await?.close().await?)
    }

    /// Reads the whole file, so it is for work that is rare and would make damage worse or spread it.
    pub async fn refuse_if_damaged(&self) -> anyhow::Result<()> {
        let sound = self.damage("SELECT quick_check FROM pragma_quick_check").await?.is_empty();
        ensure!(
            sound,
            "the database is damaged, and was left as it is; see `planwatch db check`, and restore a backup"
        );
        Ok(())
    }

    /// What a check of the SQLite file finds. PostgreSQL looks after its own files.
    async fn damage(&self, check: &'static str) -> anyhow::Result<Vec<String>> {
        if self.dialect == Dialect::Postgres {
            return Ok(Vec::new());
        }
        match sqlx::query_scalar::<_, String>(check).fetch_all(&self.reader).await {
            Ok(lines) => Ok(lines.into_iter().filter(|line| line != "ok").collect()),
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(SQLITE_CORRUPT) => {
                Ok(vec![error.message().to_owned()])
            }
            Err(error) => Err(error.into()),
        }
    }

    /// What is wrong with the database, in words. It only reads.
    pub async fn problems(&self) -> anyhow::Result<Vec<String>> {
        let check = "SELECT integrity_check FROM pragma_integrity_check UNION ALL \
            SELECT DISTINCT 'rows of ' || \"table\" || ' lack their ' || parent FROM pragma_foreign_key_check";
        let mut problems = self.damage(check).await?;
        if problems.is_empty() {
            for (fault, rows) in FAULTS {
                let query = sqlx::query_scalar(sqlx::AssertSqlSafe(format!("SELECT COUNT(*) FROM {rows}")));
                let count: i64 = query.fetch_one(&self.reader).await?;
                problems.extend((count > 0).then(|| format!("{fault}: {count}")));
            }
        }
        Ok(problems)
    }
}
