//! How the fleet stands, and how it has been going.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{Answer, Selection};
use crate::app::App;
use crate::domain::history::{Health, OpenCount, RunMark, Scope, SeverityCounts, TrendPoint, WorkspaceStatus};

/// Worst first. A workspace that has left the configuration is listed while it has open findings, or by name.
pub async fn status(app: &App, scope: &Scope, now: Timestamp) -> Answer<Vec<WorkspaceStatus>> {
    let mut workspaces = statuses(app, &Selection::load(app, scope, now).await?, now).await?;
    workspaces
        .retain(|one| one.health != Health::Removed || one.open.total() > 0 || scope.workspace.contains(&one.name));
    workspaces.sort_by_key(|one| {
        let SeverityCounts { critical, high, medium, low, .. } = one.open;
        (one.health > Health::Ok, Reverse(critical), one.health, Reverse((high, medium, low)))
    });
    Ok(workspaces)
}

/// By name.
pub(in crate::app) async fn statuses(app: &App, selection: &Selection, now: Timestamp) -> Answer<Vec<WorkspaceStatus>> {
    let (last_runs, open) =
        tokio::try_join!(app.store.last_runs(selection.names()), app.store.open_counts(selection.names()))?;
    let mut last_runs: HashMap<_, _> = last_runs.into_iter().map(|run| (run.workspace.clone(), run)).collect();
    let mut counts = HashMap::<String, Vec<OpenCount>>::default();
    open.into_iter().for_each(|(workspace, count)| counts.entry(workspace).or_default().push(count));

    let mut workspaces = Vec::new();
    for (name, member) in &selection.members {
        let (record, health) = (&member.record, selection.health(member));
        let open_by_kind = counts.remove(name).unwrap_or_default();
        let mut open = SeverityCounts::default();
        open_by_kind.iter().for_each(|one| open.add(one.severity, one.count.cast_signed()));
        let scanned = selection.config.workspaces.get(name).is_none_or(|workspace| workspace.source.is_some());
        let next_slot = || member.schedule.as_ref()?.next_after(now, &selection.config.timezone);
        workspaces.push(WorkspaceStatus {
            name: name.clone(),
            health,
            labels: record.labels.clone(),
            open,
            open_by_kind,
            last_run: last_runs.remove(name),
            last_complete_at: record.last_complete_at,
            failing_since: record.failing_since,
            next_run: record.due_at.or_else(next_slot).filter(|_| scanned && health <= Health::Ok),
            running: record.running_run,
            requested: record.requested,
        });
    }
    Ok(workspaces)
}

/// The last `count` runs of each of `workspaces` that has any, oldest first.
pub async fn recent_runs(app: &App, workspaces: &[String], count: u32) -> Answer<HashMap<String, Vec<RunMark>>> {
    Ok(app.store.recent_runs(workspaces, count).await?)
}

/// `points` points, `days_apart` from each other and ending at `now`.
pub async fn trend(app: &App, scope: &Scope, points: u8, days_apart: u8, now: Timestamp) -> Answer<Vec<TrendPoint>> {
    trend_of(app, Selection::load_names(app, scope, now).await?.as_deref(), points, days_apart, now).await
}

pub(in crate::app) async fn trend_of(
    app: &App,
    workspaces: Option<&[String]>,
    points: u8,
    days_apart: u8,
    now: Timestamp,
) -> Answer<Vec<TrendPoint>> {
    let step = SignedDuration::from_hours(24 * i64::from(days_apart.max(1)));
    let times = (0..i32::from(points.max(1))).rev().filter_map(|back| now.checked_sub(step * back).ok());
    Ok(app.store.trend(workspaces, &times.collect::<Vec<_>>()).await?)
}
