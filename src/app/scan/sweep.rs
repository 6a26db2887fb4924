//! Runs the given workspaces once, now, beside any daemon that shares the store.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;

use super::{claim, perform};
use crate::app::lease::Lease;
use crate::config::Workspace;
use crate::domain::news::RunNews;
use crate::domain::run::Trigger;

const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub struct Sweep {
    pub concurrency: usize,
    pub show_errors: bool,
    /// A run that another process began after this counts as ours, so that nothing is planned twice.
    pub asked_at: Timestamp,
}

/// Calls `done` for each run as it ends. Interrupted runs, and those that never began, are left out.
pub async fn sweep(
    lease: &Arc<Lease>,
    mut waiting: Vec<Arc<Workspace>>,
    how: &Sweep,
    mut done: impl FnMut(RunNews),
) -> anyhow::Result<()> {
    let store = &lease.app.store;
    let known = store.known_workspaces().await?;
    waiting.sort_by_key(|workspace| Reverse(known.get(&workspace.name).map_or(0, |known| known.last_duration_ms)));
    let mut running = JoinSet::new();
    let mut trouble = Ok(());
    while !running.is_empty() || !waiting.is_empty() {
        if let Err(error) = start(lease, &mut waiting, how, &mut running, &mut done).await {
            // Runs under way still have to end in good order.
            waiting.clear();
            trouble = Err(error);
        }
        tokio::select! {
            Some(ended) = running.join_next() => match ended? {
                Ok(news) => news.into_iter().for_each(&mut done),
                Err(error) => trouble = Err(error),
            },
            () = tokio::time::sleep(LOOK_AGAIN), if !waiting.is_empty() => {}
            else => break,
        }
    }
    trouble
}

async fn start(
    lease: &Arc<Lease>,
    waiting: &mut Vec<Arc<Workspace>>,
    how: &Sweep,
    running: &mut JoinSet<anyhow::Result<Option<RunNews>>>,
    done: &mut impl FnMut(RunNews),
) -> anyhow::Result<()> {
    if lease.stop.is_cancelled() {
        waiting.clear();
    }
    let store = &lease.app.store;
    let mut busy_groups = BTreeSet::new();
    let mut index = 0;
    while running.len() < how.concurrency && index < waiting.len() {
        let workspace = waiting[index].clone();
        if workspace.group.as_ref().is_some_and(|group| busy_groups.contains(group)) {
            index += 1;
            continue;
        }
        let mut tx = store.begin().await?;
        tx.lock_workspace(&workspace.name).await?;
        if let Some(run) = tx.latest_run_since(&workspace.name, how.asked_at).await? {
            done(RunNews { run, first_run: false, events: Vec::new(), health: None });
        } else if let Some(claim) = claim(lease, tx, workspace.clone(), Trigger::Manual).await? {
            let (lease, show_errors) = (lease.clone(), how.show_errors);
            running.spawn(async move { perform(&lease, claim, show_errors).await });
        } else {
            busy_groups.extend(workspace.group.clone());
            index += 1;
            continue;
        }
        waiting.remove(index);
    }
    if index > 0 {
        lease.free_dead().await?;
    }
    Ok(())
}
