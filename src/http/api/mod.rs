//! `/api/v1`, and the OpenAPI document that is generated from its handlers.

mod actions;
mod queries;
pub mod upload;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder, Server};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Web;
use super::pages::Visit;
use super::problem::Problem;
use crate::domain::alert::DeliveryState;

#[derive(OpenApi)]
#[openapi(
    info(title = "planwatch", description = "Findings, runs and history of watched Terraform workspaces."),
    security(("token" = [])),
    components(schemas(Problem, DeliveryState))
)]
struct Document;

/// The routes with small bodies, and the one that takes plans.
pub fn routers() -> (Router<Arc<Web>>, Router<Arc<Web>>) {
    let (routes, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(queries::list_workspaces))
        .routes(routes!(queries::get_workspace))
        .routes(routes!(queries::list_findings))
        .routes(routes!(queries::get_finding))
        .routes(routes!(queries::list_runs))
        .routes(routes!(queries::get_run))
        .routes(routes!(queries::diff_runs))
        .routes(routes!(queries::resource_history))
        .routes(routes!(queries::list_reports))
        .routes(routes!(queries::get_report))
        .routes(routes!(queries::list_deliveries))
        .routes(routes!(actions::acknowledge, actions::undo_acknowledgement))
        .routes(routes!(actions::request_scan))
        .routes(routes!(actions::retry_delivery))
        .split_for_parts();
    let (uploads, more) = OpenApiRouter::new().routes(routes!(upload::upload_plan)).split_for_parts();
    document.merge(more);
    add_token_and_errors(&mut document);

    let document = Arc::new(document);
    let describe = async move |visit: Visit| {
        let mut document = openapi::OpenApi::clone(&document);
        document.servers = (!visit.base().is_empty()).then(|| vec![Server::new(visit.base())]);
        Json(document)
    };
    (routes.route("/api/v1/openapi.json", get(describe)), uploads)
}

fn add_token_and_errors(document: &mut openapi::OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let paths = document.paths.paths.values_mut();
    for operation in paths.flat_map(|path| [&mut path.get, &mut path.post, &mut path.delete]).flatten() {
        for (statuses, meaning) in [("4XX", "The request was refused"), ("5XX", "planwatch failed; its log says why")] {
            let body = Content::new(Some(Ref::from_schema_name("Problem")));
            let response = ResponseBuilder::new().description(meaning).content("application/json", body).build();
            operation.responses.responses.insert(statuses.to_owned(), response.into());
        }
    }
}
