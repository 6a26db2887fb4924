//! Server-rendered pages. Each works without script.

mod chart;
mod deliveries;
mod findings;
mod fleet;
mod reports;
mod runs;
pub mod session;
mod visit;

use std::sync::Arc;

use anyhow::Context;
use askama::Template;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};

use super::Web;
use super::problem::Problem;
pub use visit::Visit;

const SECTIONS: [(&str, &str); 6] = [
    ("Fleet", "/"),
    ("Findings", "/findings"),
    ("Runs", "/runs"),
    ("History", "/history"),
    ("Reports", "/reports"),
    ("Deliveries", "/deliveries"),
];

type Rendered = Result<Html<String>, Problem>;

pub fn router() -> Router<Arc<Web>> {
    Router::new()
        .route("/", get(fleet::fleet))
        .route("/workspaces/{name}", get(fleet::workspace))
        .route("/workspaces/{name}/scan", post(fleet::scan))
        .route("/findings", get(findings::list))
        .route("/findings.csv", get(findings::csv))
        .route("/findings/{id}", get(findings::one))
        .route("/findings/{id}/ack", post(findings::acknowledge))
        .route("/findings/{id}/unack", post(findings::undo))
        .route("/history", get(findings::resource_history))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(runs::one))
        .route("/diff", get(runs::diff))
        .route("/reports", get(reports::list))
        .route("/reports/{id}", get(reports::one))
        .route("/reports/{id}/download", get(reports::download))
        .route("/deliveries", get(deliveries::list))
        .route("/deliveries/{id}/retry", post(deliveries::retry))
}

fn render(page: impl Template) -> Rendered {
    Ok(Html(page.render().context("cannot render a page")?))
}

fn attachment(name: &str, media_type: &str, text: String) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(CONTENT_TYPE, format!("{media_type}; charset=utf-8")), (CONTENT_DISPOSITION, disposition)], text).into_response()
}

/// Lets a page show a mistake beside the form that made it, with what was typed still there.
fn render_with_mistake(page: impl Template, mistake: Option<StatusCode>) -> Result<Response, Problem> {
    let mut response = (mistake.unwrap_or(StatusCode::OK), render(page)?).into_response();
    response.extensions_mut().insert(Explained);
    Ok(response)
}

/// Marks a response whose body already tells what went wrong.
#[derive(Clone)]
pub struct Explained;

/// Sets the asker's own mistake apart from a failure of ours.
fn or_mistake<T>(answer: Result<T, impl Into<Problem>>) -> Result<Result<T, Problem>, Problem> {
    match answer.map_err(Into::into) {
        Err(problem) if problem.status.is_server_error() => Err(problem),
        answer => Ok(answer),
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct Refusal<'a> {
    v: Visit,
    title: &'static str,
    why: &'a str,
}

pub fn refusal(v: Visit, problem: &Problem) -> Response {
    match problem.status {
        StatusCode::UNAUTHORIZED => render(session::Login::instead_of(v)),
        status => render(Refusal { v, title: status.canonical_reason().unwrap_or("Error"), why: &problem.error }),
    }
    .into_response()
}
