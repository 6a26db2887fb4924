//! All SQL. Each query is written once, with `$N` parameters, and runs on SQLite and PostgreSQL.

mod columns;
pub mod delivery;
pub mod history;
mod open;
mod rows;

use std::path::PathBuf;

use sqlx::{Any, AnyPool, Transaction};

pub use open::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// The database's clock in milliseconds, so that leases do not depend on any replica's.
    fn now(self) -> &'static str {
        match self {
            Self::Sqlite => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            Self::Postgres => "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
        }
    }

    /// Ends a `SELECT` that claims rows. SQLite has one writer at a time and needs nothing.
    fn skip_locked(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => " FOR UPDATE SKIP LOCKED",
        }
    }
}

#[derive(Clone)]
pub struct Store {
    reader: AnyPool,
    writer: AnyPool,
    dialect: Dialect,
    data_dir: PathBuf,
}

/// A write transaction, rolled back unless committed. SQLite has one at a time, so keep it short.
pub struct Tx {
    inner: Transaction<'static, Any>,
    dialect: Dialect,
}

impl Store {
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub async fn begin(&self) -> anyhow::Result<Tx> {
        let inner = match self.dialect {
            // Upgrading a deferred transaction can fail in spite of the busy timeout.
            Dialect::Sqlite => self.writer.begin_with("BEGIN IMMEDIATE").await?,
            Dialect::Postgres => self.writer.begin().await?,
        };
        Ok(Tx { inner, dialect: self.dialect })
    }

    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

impl Tx {
    pub async fn commit(self) -> anyhow::Result<()> {
        Ok(self.inner.commit().await?)
    }
}
