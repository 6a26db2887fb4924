//! Runs: a listing, and one in full.

use jiff::Timestamp;

use super::{Answer, QueryError, Selection};
use crate::app::App;
use crate::domain::history::{Paging, RunDetail, RunList, RunQuery};
use crate::domain::run::{Route, Run, RunId, RunStatus};

pub async fn runs(app: &App, query: &RunQuery, paging: Paging, now: Timestamp) -> Answer<RunList> {
    let filter = query.check(now, &app.config().timezone)?;
    let names = Selection::load_names(app, &query.scope, now).await?;
    let mut runs = app.store.search_runs(&filter, names.as_deref(), paging).await?;
    let next_offset = paging.cut(&mut runs);
    Ok(RunList { runs, next_offset })
}

pub async fn run(app: &App, id: RunId) -> Answer<RunDetail> {
    let run = find_run(app, id).await?;
    let (findings, events) = tokio::try_join!(app.store.findings_of_run(&run), app.store.events_of_run(id))?;
    Ok(RunDetail {
        route_reason: run.route.map(Route::explain),
        findings,
        events,
        warnings: warnings(app, &run).await?,
        run,
    })
}

pub(super) async fn find_run(app: &App, id: RunId) -> Answer<Run> {
    let hint = match app.store.nearest_run(id).await? {
        Some(run) if run.id == id => return Ok(run),
        Some(run) => format!("the nearest is {}, of {}", run.id, run.workspace),
        None => "none is recorded yet".to_owned(),
    };
    Err(QueryError::NotFound(format!("there is no run {id}; {hint}")))
}

pub(super) async fn warnings(app: &App, run: &Run) -> Answer<Vec<String>> {
    let carried = if run.speculative { "" } else { " What was open before it is carried over." };
    let fell_short = match run.status {
        RunStatus::Complete => None,
        RunStatus::Partial => Some("gave a partial plan, so it may have missed findings"),
        RunStatus::Failed => Some("failed, so it checked nothing"),
        RunStatus::Interrupted => Some("was interrupted, so it checked nothing"),
        RunStatus::Running => Some("has not finished"),
    };
    let fell_short = fell_short.map(|how| format!("Run {} {how}.{carried}", run.id));
    let pruned = app.store.pruned_before().await?.filter(|cutoff| run.started_at < *cutoff);
    let pruned = pruned.map(|_| format!("Run {} is past the retention, so some of its findings may be gone.", run.id));
    Ok(fell_short.into_iter().chain(pruned).collect())
}
