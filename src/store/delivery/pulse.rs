//! When each scheduled workspace was last heard from.

use jiff::Timestamp;
use sqlx::any::AnyRow;

use crate::store::batch::params;
use crate::store::columns::{get, maybe};
use crate::store::{Store, Tx};

const PULSES: &str = "SELECT w.name, w.scanned, w.added_at, r.finished_at, l.stale FROM workspaces w \
    LEFT JOIN runs r ON r.id = w.last_run LEFT JOIN ledgers l ON l.workspace = w.name \
    WHERE w.state = 'active' AND w.schedule IS NOT NULL";

#[derive(Debug, PartialEq, Eq)]
pub struct Pulse {
    pub workspace: String,
    /// False when its plans come only from `ingest`.
    pub scanned: bool,
    pub added_at: Timestamp,
    /// The end of its last run, complete or not.
    pub last_run_at: Option<Timestamp>,
    pub told_stale: bool,
}

fn pulse(row: &AnyRow) -> anyhow::Result<Pulse> {
    Ok(Pulse {
        workspace: get(row, "name")?,
        scanned: get(row, "scanned")?,
        added_at: get(row, "added_at")?,
        last_run_at: maybe(row, "finished_at")?,
        told_stale: maybe(row, "stale")? == Some(true),
    })
}

impl Store {
    pub async fn pulses(&self) -> anyhow::Result<Vec<Pulse>> {
        self.select(format!("{PULSES} ORDER BY w.name"), []).await?.iter().map(pulse).collect()
    }
}

impl Tx {
    pub async fn pulse(&mut self, workspace: &str) -> anyhow::Result<Option<Pulse>> {
        self.fetch(format!("{PULSES} AND w.name = $1"), params![workspace]).await?.first().map(pulse).transpose()
    }
}
