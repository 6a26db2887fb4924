//! One run of one workspace, from its claim to its record.

mod attempt;
mod planning;
pub mod sweep;

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use super::lease::Lease;
use super::record::{Finished, record};
use super::{App, home, roster};
use crate::config::Workspace;
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::news::RunNews;
use crate::domain::run::{Run, Trigger};
use crate::domain::tracked::StoredFinding;
use crate::store::Tx;

/// A finished plan is worth waiting a while for a database that is restarting or locked.
const RECORD_ATTEMPTS: u32 = 8;

pub struct Claim {
    run: Run,
    workspace: Arc<Workspace>,
    cancel: CancellationToken,
    /// The lease sees through this whether anyone still works on the run.
    _in_hand: Arc<()>,
}

impl Claim {
    pub fn workspace(&self) -> &str {
        &self.workspace.name
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    UnknownWorkspace(anyhow::Error),
    #[error("workspace {0} is disabled; set enabled = true to scan it")]
    Disabled(String),
    #[error("workspace {0} has no path or git source to scan; its plans come from `planwatch ingest`")]
    NoSource(String),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

pub fn scannable(app: &App, name: &str) -> Result<Arc<Workspace>, RequestError> {
    let config = app.config();
    match config.workspaces.get(name) {
        None => Err(RequestError::UnknownWorkspace(roster::unknown_workspace(&config, name))),
        Some(workspace) if workspace.source.is_none() => Err(RequestError::NoSource(name.to_owned())),
        Some(workspace) if !workspace.enabled => Err(RequestError::Disabled(name.to_owned())),
        Some(workspace) => Ok(workspace.clone()),
    }
}

/// Asks the daemon for a run now.
pub async fn request(app: &App, name: &str) -> Result<(), RequestError> {
    scannable(app, name)?;
    app.store.request_run(name, Trigger::Manual, Timestamp::now()).await?;
    app.runs_wanted.notify_one();
    Ok(())
}

/// Worst first.
pub async fn open_findings(app: &App, name: &str) -> anyhow::Result<Vec<StoredFinding>> {
    let (config, workspace, now) = (app.config(), scannable(app, name)?, Timestamp::now());
    let mut open: Vec<_> = app.store.past(name, now).await?.open.into_iter().map(|tracked| tracked.stored).collect();
    for stored in &mut open {
        let rule = config.alerts.rules.ignoring(name, &workspace.labels, &stored.finding, now);
        stored.ignored = rule.map(|rule| rule.reason.clone());
    }
    open.sort_by(|a, b| a.finding.rank().cmp(&b.finding.rank()));
    Ok(open)
}

/// Frees our claims that no task works on, as after a commit whose answer never came, so that none is stuck.
/// The caller must not be claiming at the same time.
pub async fn free_abandoned(lease: &Lease) -> anyhow::Result<()> {
    let in_hand = lease.runs_in_hand();
    for run in lease.app.store.runs_held_by(&lease.holder).await?.iter().filter(|run| !in_hand.contains(&run.id)) {
        conclude(lease, run, None).await?;
    }
    Ok(())
}

/// Claims the most pressing workspace that is due.
pub async fn claim_due(lease: &Lease) -> anyhow::Result<Option<Claim>> {
    let (app, now) = (&lease.app, Timestamp::now());
    if !app.store.has_due(&lease.holder, now).await? {
        return Ok(None);
    }
    let claim = async {
        let mut tx = app.store.begin().await?;
        while let Some((name, trigger)) = tx.pick_due(&lease.holder, now).await? {
            match scannable(app, &name) {
                Ok(workspace) => return claim(lease, tx, workspace, trigger).await,
                Err(_) => tx.put_off(&name, now + SignedDuration::from_mins(1)).await?,
            }
        }
        tx.commit().await.map(|()| None)
    };
    claim.await.inspect_err(|_| _ = home::ran_out_of_space(&app.config().data_dir))
}

async fn claim(
    lease: &Lease,
    mut tx: Tx,
    workspace: Arc<Workspace>,
    trigger: Trigger,
) -> anyhow::Result<Option<Claim>> {
    let (cancel, now) = (lease.term(), Timestamp::now());
    let next = roster::next_run(&lease.app.config(), &workspace, now);
    let run = tx.claim(&lease.holder, &workspace.name, trigger, next, now).await?;
    tx.commit().await?;
    Ok(run.map(|run| Claim { _in_hand: lease.take_in_hand(run.id), run, workspace, cancel }))
}

/// Plans and records. `None` when the run was interrupted, which is no news.
pub async fn perform(lease: &Lease, claim: Claim, show_errors: bool) -> anyhow::Result<Option<RunNews>> {
    let app = &lease.app;
    let mut finished = attempt::until_settled(lease, &claim, show_errors).await;
    app.set_step(&claim.workspace.name, None);
    let mut tries = 0;
    let news = loop {
        let error = match conclude(lease, &claim.run, finished.as_ref()).await {
            Ok(news) => break news,
            Err(error) => error,
        };
        tries += 1;
        if home::ran_out_of_space(&app.config().data_dir) {
            finished = finished.map(|_| failed(claim.run.clone(), disk_full()));
        }
        if tries == RECORD_ATTEMPTS || (lease.stop.is_cancelled() && tries > 1) {
            return Err(error.context(format!("cannot record the run of {}", claim.workspace.name)));
        }
        tracing::warn!(workspace = claim.workspace.name, "cannot record the run yet: {error:#}");
        lease.stop.run_until_cancelled(tokio::time::sleep(Duration::from_millis(125 << tries))).await;
    };
    if let Some(news) = &news {
        app.announce(news);
        if news.run.failure.is_none() {
            home::keep_reserve(&app.config().data_dir);
        }
    }
    Ok(news)
}

async fn conclude(lease: &Lease, run: &Run, finished: Option<&Finished>) -> anyhow::Result<Option<RunNews>> {
    let mut tx = lease.app.store.begin().await?;
    if !tx.release(&lease.holder, run).await? {
        return Ok(None);
    }
    let now = Timestamp::now();
    let news = match finished {
        Some(finished) => Some(record(&lease.app, &mut tx, finished, now).await?),
        None => tx.interrupt_run(&run.workspace, run.id, now).await.map(|()| None)?,
    };
    tx.commit().await?;
    Ok(news)
}

fn failed(run: Run, failure: Failure) -> Finished {
    Finished::new(Run { failure: Some(failure), ..run }, None)
}

fn disk_full() -> Failure {
    Failure::new(
        Category::DiskFull,
        Step::Show,
        "the disk of data_dir is full",
        "Free some space; the next run recovers by itself.",
    )
}
