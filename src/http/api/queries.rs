//! The API's questions.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::{history, report};
use crate::domain::history::{Diff, FindingDetail, FindingList, History, Paging, RunDetail, RunList, WorkspaceStatus};
use crate::domain::report::{Report, ReportList};
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::query::{PageParams, Params, keep_page};
use crate::http::questions::{
    self, DeliveryList, DeliveryParams, DiffParams, FindingParams, HistoryParams, RunParams, ScopeParams,
};

type Answer<T> = Result<Json<T>, Problem>;

#[derive(Serialize, ToSchema)]
pub struct WorkspaceList {
    /// Worst first.
    workspaces: Vec<WorkspaceStatus>,
    /// Where the next page starts; null when there are no more.
    next_offset: Option<u32>,
}

/// List workspaces, worst first
#[utoipa::path(
    get, path = "/api/v1/workspaces", tag = "workspaces", params(ScopeParams, PageParams),
    responses((status = 200, description = "A page of workspaces", body = WorkspaceList)),
)]
pub async fn list_workspaces(
    State(web): State<Arc<Web>>,
    Params(scope): Params<ScopeParams>,
    paging: Paging,
) -> Answer<WorkspaceList> {
    let mut workspaces = history::status(&web.app, &scope.into(), Timestamp::now()).await?;
    Ok(Json(WorkspaceList { next_offset: keep_page(&mut workspaces, paging), workspaces }))
}

/// Show how one workspace stands
#[utoipa::path(
    get, path = "/api/v1/workspaces/{name}", tag = "workspaces",
    responses((status = 200, description = "The workspace", body = WorkspaceStatus)),
)]
pub async fn get_workspace(State(web): State<Arc<Web>>, Path(name): Path<String>) -> Answer<WorkspaceStatus> {
    Ok(Json(questions::workspace(&web.app, &name, Timestamp::now()).await?))
}

/// List findings, open ones by default
#[utoipa::path(
    get, path = "/api/v1/findings", tag = "findings", params(FindingParams, PageParams),
    responses((status = 200, description = "A page of findings", body = FindingList)),
)]
pub async fn list_findings(
    State(web): State<Arc<Web>>,
    Params(filters): Params<FindingParams>,
    paging: Paging,
) -> Answer<FindingList> {
    Ok(Json(history::findings(&web.app, &filters.into(), paging, Timestamp::now()).await?))
}

/// Show a finding, its timeline and who was told
#[utoipa::path(
    get, path = "/api/v1/findings/{id}", tag = "findings",
    responses((status = 200, description = "The finding", body = FindingDetail)),
)]
pub async fn get_finding(State(web): State<Arc<Web>>, Path(id): Path<String>) -> Answer<FindingDetail> {
    Ok(Json(history::finding(&web.app, &id, Timestamp::now()).await?))
}

/// List runs, newest first
#[utoipa::path(
    get, path = "/api/v1/runs", tag = "runs", params(RunParams, PageParams),
    responses((status = 200, description = "A page of runs", body = RunList)),
)]
pub async fn list_runs(
    State(web): State<Arc<Web>>,
    Params(filters): Params<RunParams>,
    paging: Paging,
) -> Answer<RunList> {
    Ok(Json(history::runs(&web.app, &filters.into(), paging, Timestamp::now()).await?))
}

/// Show a run and what its plan said
#[utoipa::path(
    get, path = "/api/v1/runs/{id}", tag = "runs",
    responses((status = 200, description = "The run", body = RunDetail)),
)]
pub async fn get_run(State(web): State<Arc<Web>>, Path(id): Path<i64>) -> Answer<RunDetail> {
    Ok(Json(history::run(&web.app, id).await?))
}

/// Compare two runs
#[utoipa::path(
    get, path = "/api/v1/diff", tag = "runs", params(DiffParams),
    responses((status = 200, description = "What differs", body = Diff)),
)]
pub async fn diff_runs(State(web): State<Arc<Web>>, Params(runs): Params<DiffParams>) -> Answer<Diff> {
    Ok(Json(runs.ask(&web.app, Timestamp::now()).await?))
}

/// Show all that has happened to some resources
#[utoipa::path(
    get, path = "/api/v1/history", tag = "findings", params(HistoryParams, PageParams),
    responses((status = 200, description = "A page of resources", body = History)),
)]
pub async fn resource_history(
    State(web): State<Arc<Web>>,
    Params(resources): Params<HistoryParams>,
    paging: Paging,
) -> Answer<History> {
    Ok(Json(resources.ask(&web.app, paging, Timestamp::now()).await?))
}

/// List the reports that were sent, newest first
#[utoipa::path(
    get, path = "/api/v1/reports", tag = "reports", params(PageParams),
    responses((status = 200, description = "A page of reports", body = ReportList)),
)]
pub async fn list_reports(State(web): State<Arc<Web>>, _: Params<PageParams>, paging: Paging) -> Answer<ReportList> {
    Ok(Json(report::sent_reports(&web.app, paging).await?))
}

/// Show a report as it was sent
#[utoipa::path(
    get, path = "/api/v1/reports/{id}", tag = "reports",
    responses((status = 200, description = "The report", body = Report)),
)]
pub async fn get_report(State(web): State<Arc<Web>>, Path(id): Path<i64>) -> Answer<Report> {
    Ok(Json(report::sent_report(&web.app, id).await?))
}

/// List messages to channels, newest first
#[utoipa::path(
    get, path = "/api/v1/deliveries", tag = "deliveries", params(DeliveryParams, PageParams),
    responses((status = 200, description = "A page of deliveries", body = DeliveryList)),
)]
pub async fn list_deliveries(
    State(web): State<Arc<Web>>,
    Params(filters): Params<DeliveryParams>,
    paging: Paging,
) -> Answer<DeliveryList> {
    Ok(Json(filters.ask(&web.app, paging).await?))
}
