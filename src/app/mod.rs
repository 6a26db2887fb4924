//! Use cases shared by the command line, the daemon and the HTTP server.

pub mod alerts;
pub mod fleet;
pub mod history;
pub mod home;
pub mod ingest;
pub mod lease;
pub mod plan_file;
pub mod record;
pub mod report;
pub mod roster;
pub mod scan;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::Instant;

use secrecy::ExposeSecret;
use tokio::sync::{Notify, broadcast, watch};

use crate::analyze::{Options, Tracking};
use crate::config::Config;
use crate::domain::digest::DigestKey;
use crate::domain::failure::Step;
use crate::domain::memory::Past;
use crate::domain::news::RunNews;
use crate::domain::run::Run;
use crate::source::Sources;
use crate::store::{Location, Store};
use crate::terraform::Runner;

/// The generated digest key's file in `data_dir`.
pub const KEY_FILE: &str = "digest.key";

pub struct App {
    config: RwLock<Arc<Config>>,
    pub store: Store,
    pub sources: Sources,
    pub runner: Runner,
    /// The database holds the work; these only mean "look now".
    pub runs_wanted: Notify,
    pub news_queued: Notify,
    /// When the scheduler last looked for due work and the store answered.
    pub pulse: watch::Sender<Instant>,
    /// Each run that this process records.
    pub finished: broadcast::Sender<Run>,
    steps: Mutex<HashMap<String, Step>>,
    key: OnceLock<DigestKey>,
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
            pulse: watch::Sender::new(Instant::now()),
            finished: broadcast::Sender::new(256),
            steps: Mutex::default(),
            key: OnceLock::new(),
        }))
    }

    /// For recording runs. It first reads the whole database, so that a damaged one is refused untouched.
    pub async fn open_checked(config: Config) -> anyhow::Result<Arc<Self>> {
        let app = Self::open(config).await?;
        app.store.refuse_if_damaged().await?;
        Ok(app)
    }

    /// The same for a short command. Beside a process that checked the file and is writing to it, a refusal would
    /// protect nothing, and on a long history the check takes a hundred times as long as recording a plan.
    pub async fn open_checked_unless_in_use(config: Config) -> anyhow::Result<Arc<Self>> {
        let app = Self::open(config).await?;
        let in_use = app.store.holders().await.is_ok_and(|holders| holders.iter().any(|(_, expired)| !expired));
        if !in_use {
            app.store.refuse_if_damaged().await?;
        }
        Ok(app)
    }

    /// The configuration now; a reload or discovery may replace it.
    pub fn config(&self) -> Arc<Config> {
        self.config.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_config(&self, config: Config) {
        *self.config.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(config);
    }

    /// Where this process's run of a workspace has got to.
    pub fn step(&self, workspace: &str) -> Option<Step> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner).get(workspace).copied()
    }

    fn set_step(&self, workspace: &str, step: Option<Step>) {
        let mut steps = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        match step {
            Some(step) => steps.insert(workspace.to_owned(), step),
            None => steps.remove(workspace),
        };
    }

    /// Tells this process's other tasks of a run that was just committed.
    pub fn announce(&self, news: &RunNews) {
        let _ = self.finished.send(news.run.clone());
        self.news_queued.notify_one();
    }

    /// Ends the processes and removes the secrets that a killed planwatch left in `data_dir`.
    pub async fn clean_up(&self) -> anyhow::Result<()> {
        self.runner.clean_up().await?;
        self.sources.clean_up().await
    }

    /// Read on first use, since queries need no key.
    pub fn key(&self) -> anyhow::Result<&DigestKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let config = self.config();
        let secret = match &config.digest_key {
            Some(secret) => secret.reveal()?,
            None => home::generated_secret(&config.data_dir, KEY_FILE)?,
        };
        Ok(self.key.get_or_init(|| DigestKey::new(secret.expose_secret().as_bytes())))
    }

    /// For a plan that will be compared with `past`.
    fn analyzer_options(&self, past: &Past, key: &DigestKey) -> Options {
        let config = self.config();
        Options {
            catalogue: config.catalogue.clone(),
            copy_rate: config.copy_rate,
            tracking: Some(Tracking { key: key.clone(), recall: past.recall() }),
            ..Options::default()
        }
    }
}
