//! The reports that were sent.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;

use super::{Rendered, Visit, attachment, render};
use crate::app::report;
use crate::domain::history::Paging;
use crate::domain::report::{Outline, ReportList};
use crate::http::Web;
use crate::http::problem::Problem;
use crate::render::report::{html, outline};

#[derive(Template)]
#[template(path = "reports.html")]
struct ReportsPage {
    v: Visit,
    list: ReportList,
    paging: Paging,
}

pub async fn list(State(web): State<Arc<Web>>, v: Visit, paging: Paging) -> Rendered {
    render(ReportsPage { v, list: report::sent_reports(&web.app, paging).await?, paging })
}

#[derive(Template)]
#[template(path = "sent_report.html")]
struct ReportPage {
    v: Visit,
    id: i64,
    outline: Outline,
}

pub async fn one(State(web): State<Arc<Web>>, v: Visit, Path(id): Path<i64>) -> Rendered {
    render(ReportPage { v, id, outline: outline(&report::sent_report(&web.app, id).await?) })
}

pub async fn download(State(web): State<Arc<Web>>, Path(id): Path<i64>) -> Result<Response, Problem> {
    let report = report::sent_report(&web.app, id).await?;
    Ok(attachment(&format!("planwatch-report-{id}.html"), "text/html", html(&report)))
}
