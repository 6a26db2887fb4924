//! Opens the database and brings its tables up to date.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::Migrator;
use sqlx::{AnyPool, ConnectOptions, Executor};

use super::{Dialect, Store};

static SQLITE_MIGRATIONS: Migrator = sqlx::migrate!("migrations/sqlite");
static POSTGRES_MIGRATIONS: Migrator = sqlx::migrate!("migrations/postgres");

const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 30000";
/// A replica frozen inside a transaction must not keep rows from the others for ever.
const POSTGRES_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning";

pub enum Location {
    /// [`Store::FILE_NAME`] in `data_dir`.
    Sqlite,
    Postgres(SecretString),
}

impl Store {
    pub const FILE_NAME: &str = "planwatch.db";

    /// `data_dir` must exist.
    pub async fn open(data_dir: &Path, location: &Location) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        match location {
            Location::Sqlite => Self::open_sqlite(data_dir).await.with_context(|| {
                format!("cannot open {}; if it is damaged, restore a backup", data_dir.join(Self::FILE_NAME).display())
            }),
            Location::Postgres(url) => {
                Self::open_postgres(url).await.context("cannot open the database at database_url")
            }
        }
    }

    async fn open_sqlite(data_dir: &Path) -> anyhow::Result<Self> {
        let file = url::Url::from_file_path(std::path::absolute(data_dir.join(Self::FILE_NAME))?)
            .map_err(|()| anyhow!("data_dir is not a usable path"))?;
        let options: AnyConnectOptions = format!("sqlite://{}?mode=rwc", file.path()).parse()?;
        let store = Self {
            reader: pool(&options, 4, SQLITE_SETTINGS),
            writer: pool(&options, 1, SQLITE_SETTINGS),
            dialect: Dialect::Sqlite,
        };
        if !store.is_migrated(&SQLITE_MIGRATIONS).await? {
            // sqlx's own migration lock does nothing on SQLite.
            let lock = File::create(data_dir.join("migrate.lock"))?;
            let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
            store.refuse_if_damaged().await?;
            store.writer.execute("PRAGMA journal_mode = WAL").await?;
            SQLITE_MIGRATIONS.run(&store.writer).await?;
        }
        Ok(store)
    }

    async fn open_postgres(url: &SecretString) -> anyhow::Result<Self> {
        let url = url.expose_secret();
        let options = url.parse::<AnyConnectOptions>().ok().filter(|_| url.starts_with("postgres"));
        let options = options.context("write it as postgres://USER:PASSWORD@HOST/DATABASE")?;
        // A pool reports only that it timed out; a single connection says why.
        sqlx::Connection::close(options.connect().await?).await?;
        let store = Self {
            reader: pool(&options, 6, POSTGRES_SETTINGS),
            writer: pool(&options, 6, POSTGRES_SETTINGS),
            dialect: Dialect::Postgres,
        };
        if !store.is_migrated(&POSTGRES_MIGRATIONS).await? {
            POSTGRES_MIGRATIONS.run(&store.writer).await?;
        }
        Ok(store)
    }

    /// Only reads, so that a database that we refuse stays untouched.
    async fn is_migrated(&self, migrations: &Migrator) -> anyhow::Result<bool> {
        let has_table = match self.dialect {
            Dialect::Sqlite => "SELECT COUNT(*) FROM sqlite_schema WHERE name = '_sqlx_migrations'",
            Dialect::Postgres => "SELECT COUNT(to_regclass('_sqlx_migrations'))",
        };
        let mut connection = self.reader.acquire().await?;
        if sqlx::query_scalar::<_, i64>(has_table).fetch_one(&mut *connection).await? == 0 {
            return Ok(false);
        }
        let applied: Vec<i64> =
            sqlx::query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(&mut *connection).await?;
        ensure!(
            applied.iter().all(|version| migrations.version_exists(*version)),
            "it was written by a newer planwatch; upgrade planwatch, or restore a backup made by this version"
        );
        Ok(applied.len() == migrations.iter().count())
    }
}

fn pool(options: &AnyConnectOptions, size: u32, settings: &'static str) -> AnyPool {
    AnyPoolOptions::new()
        .max_connections(size)
        // A file cannot hang up, and each test is one more wait for a core.
        .test_before_acquire(options.database_url.scheme() != "sqlite")
        .acquire_timeout(Duration::from_secs(45))
        .after_connect(move |connection, _| Box::pin(async move { connection.execute(settings).await.map(drop) }))
        .connect_lazy_with(options.clone().disable_statement_logging())
}
