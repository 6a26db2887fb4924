//! Runs: a list, one in full, and two compared.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;

use super::{Rendered, Visit, or_mistake, render, render_with_mistake};
use crate::app::history;
use crate::domain::history::{Diff, Paging, RunDetail, RunList, Side};
use crate::domain::run::{RunId, RunStatus};
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::query::{Params, keep_page};
use crate::http::questions::{DiffParams, RunParams};
use crate::render::words;

#[derive(Template)]
#[template(path = "runs.html")]
struct RunsPage {
    v: Visit,
    answer: Result<RunList, Problem>,
    paging: Paging,
}

pub async fn list(
    State(web): State<Arc<Web>>,
    v: Visit,
    Params(filters): Params<RunParams>,
    paging: Paging,
) -> Result<Response, Problem> {
    let answer = or_mistake(history::runs(&web.app, &filters.into(), paging, v.now).await)?;
    let mistake = answer.as_ref().err().map(|problem| problem.status);
    render_with_mistake(RunsPage { v, answer, paging }, mistake)
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    v: Visit,
    detail: RunDetail,
    findings: usize,
    events: usize,
    paging: Paging,
    next_offset: Option<u32>,
}

pub async fn one(State(web): State<Arc<Web>>, v: Visit, Path(id): Path<RunId>, paging: Paging) -> Rendered {
    let mut detail = history::run(&web.app, id).await?;
    let (findings, events) = (detail.findings.len(), detail.events.len());
    let next_offset = keep_page(&mut detail.findings, paging).or(keep_page(&mut detail.events, paging));
    render(RunPage { v, detail, findings, events, paging, next_offset })
}

#[derive(Template)]
#[template(path = "diff.html")]
struct DiffPage {
    v: Visit,
    diff: Diff,
    /// The name and whole length of each of the diff's lists.
    counts: [(&'static str, usize); 5],
    paging: Paging,
    next_offset: Option<u32>,
}

impl DiffPage {
    fn sides(&self) -> [&Side; 2] {
        [&self.diff.from, &self.diff.to]
    }
}

pub async fn diff(State(web): State<Arc<Web>>, v: Visit, Params(runs): Params<DiffParams>, paging: Paging) -> Rendered {
    let mut diff = runs.ask(&web.app, v.now).await?;
    let lists = [
        ("Opened", diff.opened.len(), keep_page(&mut diff.opened, paging)),
        ("Changed", diff.changed.len(), keep_page(&mut diff.changed, paging)),
        ("Resolved", diff.resolved.len(), keep_page(&mut diff.resolved, paging)),
        ("Not verified", diff.unverified.len(), keep_page(&mut diff.unverified, paging)),
        ("Unchanged", diff.unchanged.len(), keep_page(&mut diff.unchanged, paging)),
    ];
    let next_offset = lists.iter().find_map(|(_, _, next)| *next);
    render(DiffPage { v, diff, counts: lists.map(|(name, count, _)| (name, count)), paging, next_offset })
}
