//! Use cases shared by the command line, the daemon and the HTTP server.

pub mod alerts;
pub mod fleet;
pub mod history;
mod home;
pub mod plan_file;
pub mod report;

use std::sync::{Arc, PoisonError, RwLock};

use tokio::sync::Notify;

use crate::config::Config;
use crate::source::Sources;
use crate::store::{Location, Store};
use crate::terraform::Runner;

pub struct App {
    config: RwLock<Arc<Config>>,
    pub store: Store,
    pub sources: Sources,
    pub runner: Runner,
    /// The database holds the work; these only mean "look now".
    pub runs_wanted: Notify,
    pub news_queued: Notify,
}

impl App {
    pub async fn open(config: Config) -> anyhow::Result<Arc<Self>> {
        home::create(&config.data_dir)?;
        let location = match &config.database_url {
            Some(url) => Location::Postgres(url.reveal()?),
            None => Location::Sqlite,
        };
        Ok(Arc::new(Self {
            store: Store::open(&config.data_dir, &location).await?,
            sources: Sources::new(&config.data_dir),
            runner: Runner::new(&config.data_dir),
            config: RwLock::new(Arc::new(config)),
            runs_wanted: Notify::new(),
            news_queued: Notify::new(),
        }))
    }

    /// The configuration now; a reload or discovery may replace it.
    pub fn config(&self) -> Arc<Config> {
        self.config.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_config(&self, config: Config) {
        *self.config.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(config);
    }
}
