//! This process's right to hold work, and the freeing of work that dead processes held.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::bail;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{App, home};
use crate::domain::digest::DigestKey;
use crate::domain::run::RunId;
use crate::store::Holder;

pub struct Lease {
    pub app: Arc<App>,
    pub holder: Holder,
    pub(super) key: DigestKey,
    /// Cancelled when the process is asked to stop.
    pub stop: CancellationToken,
    /// Every plan holds a share. A plan that ran out of memory takes it whole, to be tried alone.
    pub(super) machine: RwLock<()>,
    /// Cancelled when the lease is lost, since other processes may then start the same runs.
    term: Mutex<CancellationToken>,
    in_hand: Mutex<HashMap<RunId, Weak<()>>>,
    /// Locked for as long as we live, so that neighbours see our death at once.
    _alive: File,
}

/// Keeps a lease renewed until it is given up.
pub struct Renewal {
    lease: Arc<Lease>,
    task: AbortOnDropHandle<()>,
}

impl Lease {
    pub async fn take(app: Arc<App>, stop: CancellationToken) -> anyhow::Result<(Arc<Self>, Renewal)> {
        let config = app.config();
        let key = app.key()?.clone();
        let holder = Holder {
            id: home::random_hex::<8>()?,
            home: home::generated_secret(&config.data_dir, "home-id")?.expose_secret().to_owned(),
            key: key.fingerprint(),
        };
        fs::create_dir_all(config.data_dir.join("holders"))?;
        let alive = File::create(alive_file(&app, &holder))?;
        alive.lock()?;
        let term = Mutex::new(stop.child_token());
        let lease = Arc::new(Self {
            app,
            holder,
            key,
            stop,
            machine: RwLock::new(()),
            term,
            in_hand: Mutex::default(),
            _alive: alive,
        });
        lease.app.store.add_holder(&lease.holder, config.lease).await?;
        let renewal =
            Renewal { lease: lease.clone(), task: AbortOnDropHandle::new(tokio::spawn(lease.clone().keep())) };
        if lease.free_dead().await?.iter().any(|other| other.key != lease.holder.key) {
            renewal.give_up().await?;
            bail!(
                "another planwatch on this database uses a different digest key. Give every replica the same \
                 digest_key; to change it, stop them all first"
            );
        }
        home::keep_reserve(&config.data_dir);
        Ok((lease, renewal))
    }

    /// Cancelled when a run that starts now must end.
    pub(super) fn term(&self) -> CancellationToken {
        self.term.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The run counts as being worked on for as long as the result is kept.
    pub(super) fn take_in_hand(&self, run: RunId) -> Arc<()> {
        let token = Arc::new(());
        self.in_hand.lock().unwrap_or_else(PoisonError::into_inner).insert(run, Arc::downgrade(&token));
        token
    }

    pub(super) fn runs_in_hand(&self) -> HashSet<RunId> {
        let mut in_hand = self.in_hand.lock().unwrap_or_else(PoisonError::into_inner);
        in_hand.retain(|_, token| token.strong_count() > 0);
        in_hand.keys().copied().collect()
    }

    async fn keep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(self.app.config().lease / 4).await;
            if let Err(error) = self.renew().await {
                home::ran_out_of_space(&self.app.config().data_dir);
                tracing::warn!("cannot renew the lease: {error:#}");
            }
        }
    }

    async fn renew(&self) -> anyhow::Result<()> {
        let (store, length) = (&self.app.store, self.app.config().lease);
        if !store.renew_holder(&self.holder.id, length).await? {
            tracing::warn!("the lease ran out and others took over our work; dropping it and starting afresh");
            self.term().cancel();
            let _runs_ended = self.machine.write().await;
            *self.term.lock().unwrap_or_else(PoisonError::into_inner) = self.stop.child_token();
            store.add_holder(&self.holder, length).await?;
        }
        Ok(())
    }

    /// Frees the work of dead holders, and gives the living ones.
    pub async fn free_dead(&self) -> anyhow::Result<Vec<Holder>> {
        let mut living = Vec::new();
        for (other, expired) in self.app.store.holders().await? {
            let died_here = other.home == self.holder.home && !is_locked(&alive_file(&self.app, &other));
            if other.id == self.holder.id || !(died_here || expired) {
                living.push(other);
                continue;
            }
            if died_here {
                // Its plans must be ended before their workspaces are free.
                self.app.clean_up().await?;
                let _ = fs::remove_file(alive_file(&self.app, &other));
            }
            self.app.store.remove_holder(&other.id, Timestamp::now()).await?;
            self.app.runs_wanted.notify_one();
        }
        Ok(living)
    }
}

impl Renewal {
    pub async fn give_up(self) -> anyhow::Result<()> {
        self.task.abort();
        let Lease { app, holder, .. } = &*self.lease;
        app.store.remove_holder(&holder.id, Timestamp::now()).await?;
        Ok(fs::remove_file(alive_file(app, holder))?)
    }
}

fn alive_file(app: &App, holder: &Holder) -> PathBuf {
    app.config().data_dir.join("holders").join(&holder.id)
}

fn is_locked(path: &std::path::Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}
