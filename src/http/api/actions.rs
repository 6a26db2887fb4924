//! The API's writes, but for uploads.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;

use crate::app::{alerts, scan};
use crate::domain::history::WorkspaceStatus;
use crate::domain::tracked::StoredFinding;
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::questions::{self, Acknowledge};
use crate::http::tokens::Caller;

/// Acknowledge a finding, under the token's name
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/ack", tag = "findings", request_body = Acknowledge,
    responses((status = 200, description = "The finding as it now stands", body = StoredFinding)),
)]
pub async fn acknowledge(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(id): Path<String>,
    Json(word): Json<Acknowledge>,
) -> Result<Json<StoredFinding>, Problem> {
    Ok(Json(word.give(&web.app, &id, &caller, Timestamp::now()).await?))
}

/// Undo an acknowledgement
#[utoipa::path(
    delete, path = "/api/v1/findings/{id}/ack", tag = "findings",
    responses((status = 200, description = "The finding as it now stands", body = StoredFinding)),
)]
pub async fn undo_acknowledgement(
    State(web): State<Arc<Web>>,
    Path(id): Path<String>,
) -> Result<Json<StoredFinding>, Problem> {
    Ok(Json(alerts::undo_acknowledgement(&web.app, &id, Timestamp::now()).await?))
}

/// Ask for a scan now, as after an apply
///
/// It is done when the workspace has neither `requested` nor `running`.
#[utoipa::path(
    post, path = "/api/v1/workspaces/{name}/scan", tag = "workspaces",
    responses((status = 202, description = "The workspace, with its scan queued", body = WorkspaceStatus)),
)]
pub async fn request_scan(
    State(web): State<Arc<Web>>,
    Path(name): Path<String>,
) -> Result<(StatusCode, Json<WorkspaceStatus>), Problem> {
    scan::request(&web.app, &name).await?;
    Ok((StatusCode::ACCEPTED, Json(questions::workspace(&web.app, &name, Timestamp::now()).await?)))
}

/// Send a refused or expired message again
#[utoipa::path(
    post, path = "/api/v1/deliveries/{id}/retry", tag = "deliveries",
    responses((status = 204, description = "It is queued again")),
)]
pub async fn retry_delivery(State(web): State<Arc<Web>>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    questions::retry_delivery(&web.app, &id, Timestamp::now()).await?;
    Ok(StatusCode::NO_CONTENT)
}
