//! Keeps the database's list of workspaces, and so the schedule, in step with the configuration.

use std::collections::BTreeMap;

use anyhow::anyhow;
use jiff::Timestamp;

use super::{App, alerts, fleet};
use crate::config::{Config, Workspace};
use crate::domain::nearest;
use crate::domain::run::Trigger;
use crate::domain::schedule::Due;
use crate::store::Listing;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The file was just read, so a configured workspace that it lacks was removed.
    Loaded,
    /// A later `scan` may have read a newer file.
    Poll,
}

/// Fetches, discovers, and lists the result. A discovered workspace that vanished is told once.
/// False when some discovery failed.
pub async fn refresh(app: &App, occasion: Occasion) -> anyhow::Result<bool> {
    let discovery_is_whole = fleet::refresh(app).await;
    let (config, now) = (app.config(), Timestamp::now());
    let known = app.store.known_workspaces().await?;
    let listings: Vec<_> = config.workspaces.values().map(|workspace| listing(&config, workspace, now)).collect();

    let mut tx = app.store.begin().await?;
    tx.lock("roster").await?;
    tx.list_workspaces(&listings, now).await?;
    for (name, known) in known.iter().filter(|(name, _)| !config.workspaces.contains_key(*name)) {
        let is_gone = if known.discovered { discovery_is_whole } else { occasion == Occasion::Loaded };
        if is_gone && tx.unlist_workspace(name).await? && known.discovered {
            alerts::queue_vanished(&mut tx, &config, name, now).await?;
        }
    }
    tx.commit().await?;
    app.runs_wanted.notify_one();
    Ok(discovery_is_whole)
}

/// Asks for a run of each git workspace that a new commit touches.
pub async fn follow_commits(app: &App) -> anyhow::Result<()> {
    let known = app.store.known_workspaces().await?;
    let planned: BTreeMap<_, _> =
        known.into_iter().filter_map(|(name, known)| Some((name, known.last_commit?))).collect();
    for name in fleet::touched(app, &planned).await {
        app.store.request_run(&name, Trigger::Commit, Timestamp::now()).await?;
        app.runs_wanted.notify_one();
    }
    Ok(())
}

pub fn is_scanned(workspace: &Workspace) -> bool {
    workspace.enabled && workspace.source.is_some()
}

pub fn unknown_workspace(config: &Config, name: &str) -> anyhow::Error {
    match nearest(name, config.workspaces.keys().map(String::as_str)) {
        Some(near) => anyhow!("there is no workspace {name:?}; did you mean {near:?}?"),
        None => anyhow!("there is no workspace {name:?}; add it under [workspaces] in {}", config.path.display()),
    }
}

pub(super) fn next_run(config: &Config, workspace: &Workspace, now: Timestamp) -> Option<Due> {
    let schedule = workspace.schedule.as_ref().filter(|_| is_scanned(workspace))?;
    schedule.next_run(&workspace.name, now, &config.timezone, config.spread)
}

pub(super) fn listing<'a>(config: &Config, workspace: &'a Workspace, now: Timestamp) -> Listing<'a> {
    Listing {
        name: &workspace.name,
        enabled: workspace.enabled,
        discovered: workspace.discovered,
        scanned: workspace.source.is_some(),
        labels: &workspace.labels,
        schedule: workspace.schedule.as_ref().map(ToString::to_string),
        group: workspace.group.as_deref().and_then(|group| Some((group, *config.groups.get(group)?))),
        next: next_run(config, workspace, now),
    }
}
