//! Reads and writes what the next comparison starts from.

use jiff::Timestamp;
use sqlx::AnyConnection;
use sqlx::any::AnyRow;

use super::batch::{fetch, params};
use super::columns::{Json, get};
use super::rows::{self, FINDING_COLUMNS, LATEST_FINDINGS};
use super::{Store, Tx};
use crate::domain::memory::{Memory, Past, Tracked};

impl Store {
    pub async fn past(&self, workspace: &str, now: Timestamp) -> anyhow::Result<Past> {
        read(&mut *self.reader.acquire().await?, workspace, now).await
    }
}

impl Tx {
    pub async fn past(&mut self, workspace: &str, now: Timestamp) -> anyhow::Result<Past> {
        read(&mut self.inner, workspace, now).await
    }

    pub async fn memory(&mut self, workspace: &str) -> anyhow::Result<Memory> {
        read_memory(&mut self.inner, workspace).await
    }

    pub async fn remember(&mut self, workspace: &str, memory: &Memory) -> anyhow::Result<()> {
        let sql = "INSERT INTO memories (workspace, body) VALUES ($1, $2) \
            ON CONFLICT (workspace) DO UPDATE SET body = excluded.body";
        self.fetch(sql, params![workspace, serde_json::to_string(memory)?]).await?;
        Ok(())
    }
}

async fn read(connection: &mut AnyConnection, workspace: &str, now: Timestamp) -> anyhow::Result<Past> {
    let memory = read_memory(connection, workspace).await?;
    let open = fetch(connection, select_open("f.workspace = $2"), params![now, workspace]).await?;
    Ok(Past { memory, open: open.iter().map(tracked).collect::<anyhow::Result<_>>()? })
}

async fn read_memory(connection: &mut AnyConnection, workspace: &str) -> anyhow::Result<Memory> {
    let rows = fetch(connection, "SELECT body FROM memories WHERE workspace = $1", params![workspace]).await?;
    rows.first().map_or(Ok(Memory::default()), |row| Ok(get::<Json<_>>(row, "body")?.0))
}

/// Takes the time as `$1`.
pub(super) fn select_open(condition: &str) -> String {
    format!("SELECT {FINDING_COLUMNS}, f.trail FROM {LATEST_FINDINGS} WHERE f.status = 'open' AND {condition}")
}

pub(super) fn tracked(row: &AnyRow) -> anyhow::Result<Tracked> {
    Ok(Tracked { stored: rows::finding(row)?, trail: get::<Json<_>>(row, "trail")?.0 })
}
