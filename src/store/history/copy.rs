//! Copies a SQLite database into PostgreSQL. It learns the tables from SQLite, so none can be forgotten.

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use sqlx::{AnyConnection, AssertSqlSafe, query_as, query_scalar};

use crate::store::batch::params;
use crate::store::{Store, Tx};

const BYTES_PER_INSERT: usize = 1 << 20;

/// In the order of their creation, which puts a table after those that it refers to.
const TABLES: &str = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' \
    AND name <> '_sqlx_migrations' ORDER BY rowid";

impl Store {
    /// Gives each table with its number of rows. Either all arrives or nothing does.
    pub async fn copy_into(&self, postgres: &Self) -> anyhow::Result<Vec<(String, u64)>> {
        let mut source = self.reader.begin().await?;
        let tables: Vec<String> = query_scalar(TABLES).fetch_all(&mut *source).await?;
        let mut target = postgres.begin().await?;
        target.fetch(format!("LOCK TABLE {}", tables.join(", ")), []).await?;
        ensure!(
            target.fetch("SELECT 1 FROM runs LIMIT 1", []).await?.is_empty(),
            "the PostgreSQL database already has a history, which was left as it is; copy into an empty one"
        );
        // A daemon that was only started there has left its list of workspaces.
        target.fetch(format!("TRUNCATE {}", tables.join(", ")), []).await?;

        let mut copied = Vec::new();
        for table in tables {
            let rows = copy_table(&mut source, &mut target, &table).await;
            copied.push((table.clone(), rows.with_context(|| format!("cannot copy {table}; nothing was kept"))?));
        }
        let sequences: Vec<(String, i64)> =
            query_as("SELECT CAST(name AS TEXT), seq + 0 FROM sqlite_sequence WHERE seq > 0")
                .fetch_all(&mut *source)
                .await?;
        for (table, last) in sequences {
            target.fetch("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)", params![table, last]).await?;
        }
        target.fetch("ANALYZE", []).await?;
        target.commit().await?;
        Ok(copied)
    }
}

/// Rows travel as JSON, which both databases write and read by themselves.
async fn copy_table(source: &mut AnyConnection, target: &mut Tx, table: &str) -> anyhow::Result<u64> {
    let columns: Vec<String> =
        query_scalar("SELECT name FROM pragma_table_info($1)").bind(table).fetch_all(&mut *source).await?;
    let members: Vec<String> = columns.iter().map(|name| format!("'{name}', \"{name}\"")).collect();
    let select = format!("SELECT json_object({}) FROM {table}", members.join(", "));
    let insert = format!(
        "INSERT INTO {table} (\"{0}\") SELECT \"{0}\" FROM json_populate_recordset(NULL::{table}, $1::json)",
        columns.join("\", \"")
    );
    let mut rows = query_scalar::<_, String>(AssertSqlSafe(select)).fetch(source);
    let mut copied = 0;
    loop {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BYTES_PER_INSERT
            && let Some(row) = rows.try_next().await?
        {
            bytes += row.len();
            batch.push(row);
        }
        target.fetch(&insert, params![format!("[{}]", batch.join(","))]).await?;
        copied += batch.len() as u64;
        if bytes < BYTES_PER_INSERT {
            return Ok(copied);
        }
    }
}
