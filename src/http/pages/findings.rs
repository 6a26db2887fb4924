//! Findings: a list, one in full, and all that a resource has had.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};

use super::{Visit, attachment, or_mistake, render_with_mistake};
use crate::app::{App, alerts, history};
use crate::config::http::Page;
use crate::domain::finding::{Kind, Severity};
use crate::domain::history::{FindingDetail, FindingList, History, Paging, StatusFilter};
use crate::domain::tracked::Status;
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::query::Params;
use crate::http::questions::{Acknowledge, FindingParams, HistoryParams};
use crate::http::tokens::Caller;
use crate::render::history::csv::{self, Sheet};
use crate::render::{self, words};

const MOST_IN_CSV: u32 = 50_000;
/// A resource has a whole timeline, so a page holds fewer of them.
const RESOURCES_ON_PAGE: u32 = 10;

#[derive(Template)]
#[template(path = "findings.html")]
struct FindingsPage {
    v: Visit,
    answer: Result<FindingList, Problem>,
    paging: Paging,
}

impl FindingsPage {
    fn severities(&self) -> Vec<String> {
        let names = Severity::ALL.iter().rev().map(Severity::to_string);
        names.chain(["high+", "medium+", "low+"].map(str::to_owned)).collect()
    }
}

pub async fn list(
    State(web): State<Arc<Web>>,
    v: Visit,
    Params(filters): Params<FindingParams>,
    paging: Paging,
) -> Result<Response, Problem> {
    let answer = or_mistake(history::findings(&web.app, &filters.into(), paging, v.now).await)?;
    let mistake = answer.as_ref().err().map(|problem| problem.status);
    render_with_mistake(FindingsPage { v, answer, paging }, mistake)
}

pub async fn csv(
    State(web): State<Arc<Web>>,
    v: Visit,
    Params(filters): Params<FindingParams>,
) -> Result<Response, Problem> {
    let sheets = history::export_findings(&web.app, &filters.into(), MOST_IN_CSV, v.now, Sheet::add_finding).await?;
    if sheets.iter().map(Sheet::rows).sum::<usize>() > MOST_IN_CSV as usize {
        let why =
            format!("over {MOST_IN_CSV} findings match; narrow the filters, or run `planwatch findings --format csv`");
        return Err(Problem::invalid(why));
    }
    Ok(attachment("findings.csv", "text/csv", csv::findings_from(sheets)?))
}

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage {
    v: Visit,
    detail: FindingDetail,
    typed: Acknowledge,
    mistake: Option<Problem>,
}

async fn show(
    app: &App,
    v: Visit,
    id: &str,
    typed: Acknowledge,
    mistake: Option<Problem>,
) -> Result<Response, Problem> {
    let detail = history::finding(app, id, v.now).await?;
    let status = mistake.as_ref().map(|problem| problem.status);
    render_with_mistake(FindingPage { v, detail, typed, mistake }, status)
}

pub async fn one(State(web): State<Arc<Web>>, v: Visit, Path(id): Path<String>) -> Result<Response, Problem> {
    show(&web.app, v, &id, Acknowledge::default(), None).await
}

pub async fn acknowledge(
    State(web): State<Arc<Web>>,
    v: Visit,
    Extension(caller): Extension<Arc<Caller>>,
    Path(id): Path<String>,
    Form(typed): Form<Acknowledge>,
) -> Result<Response, Problem> {
    match or_mistake(typed.give(&web.app, &id, &caller, v.now).await)? {
        Ok(finding) => Ok(v.redirect(Page::Finding(&finding.id)).into_response()),
        Err(mistake) => show(&web.app, v, &id, typed, Some(mistake)).await,
    }
}

pub async fn undo(State(web): State<Arc<Web>>, v: Visit, Path(id): Path<String>) -> Result<Redirect, Problem> {
    Ok(v.redirect(Page::Finding(&alerts::undo_acknowledgement(&web.app, &id, v.now).await?.id)))
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    v: Visit,
    /// `None` until an address is given.
    answer: Option<Result<History, Problem>>,
    paging: Paging,
}

pub async fn resource_history(
    State(web): State<Arc<Web>>,
    v: Visit,
    asked: Result<Params<HistoryParams>, Problem>,
    paging: Paging,
) -> Result<Response, Problem> {
    let paging = Paging { limit: paging.limit.min(RESOURCES_ON_PAGE), ..paging };
    let answer = match v.value("address") {
        "" => None,
        _ => Some(or_mistake(asked?.0.ask(&web.app, paging, v.now).await)?),
    };
    let mistake = answer.iter().find_map(|answer| Some(answer.as_ref().err()?.status));
    render_with_mistake(HistoryPage { v, answer, paging }, mistake)
}
