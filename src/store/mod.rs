//! All SQL. Each query is written once, with `$N` parameters, and runs on SQLite and PostgreSQL.

mod batch;
mod claims;
mod columns;
pub mod delivery;
mod finding_ids;
mod findings;
pub mod history;
mod holders;
mod open;
mod past;
mod rows;
mod runs;
mod workspaces;

use futures_util::future::BoxFuture;
use sqlx::any::AnyRow;
use sqlx::{Any, AnyPool, Transaction};

use batch::{Param, params};
pub use holders::Holder;
pub use open::Location;
pub use workspaces::{Known, Listing};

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

    /// Ends a `SELECT` that waits for its rows and then keeps other writers from them.
    fn for_update(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => " FOR UPDATE",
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
    fn fetch(
        &mut self,
        sql: impl Into<String>,
        values: impl IntoIterator<Item = Param>,
    ) -> BoxFuture<'_, sqlx::Result<Vec<AnyRow>>> {
        batch::fetch(&mut self.inner, sql, values)
    }

    /// Waits until no other transaction holds the lock called `name`, and holds it until this one ends.
    pub async fn lock(&mut self, name: &str) -> anyhow::Result<()> {
        if self.dialect == Dialect::Postgres {
            self.fetch("SELECT 1 FROM pg_advisory_xact_lock(hashtext($1))", params![name]).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> anyhow::Result<()> {
        Ok(self.inner.commit().await?)
    }
}
