//! What happens around every route: the sub-path, the caller, the form of errors and the security headers.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, REFERRER_POLICY, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Json, RequestExt};

use super::pages::{self, Explained, Visit};
use super::problem::Problem;
use super::{Web, access, assets};

pub async fn wrap(State(web): State<Arc<Web>>, mut request: Request, next: Next) -> Response {
    if let Some(uri) = below(web.app.config().http.base_path(), request.uri()) {
        *request.uri_mut() = uri;
    }
    access::identify(&web, &mut request);
    let Ok(visit) = request.extract_parts_with_state::<Visit, _>(&web).await;
    // PostgreSQL takes no NUL in text, and no name has one.
    let has_nul = request.uri().path_and_query().is_some_and(|target| target.as_str().contains("%00"));
    let mut response = match has_nul {
        true => Problem::invalid("the address holds a NUL character; remove it").into_response(),
        false => next.run(request).await,
    };
    if response.status() >= StatusCode::BAD_REQUEST && response.extensions().get::<Explained>().is_none() {
        response = explain(response, visit).await;
    }
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"planwatch\""));
    }
    let headers = response.headers_mut();
    headers.entry(CONTENT_SECURITY_POLICY).or_insert_with(|| assets::POLICY.clone());
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // `no-referrer` would also blank the Origin of our own forms.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// Some proxies strip the sub-path and some pass it on, so both are served.
fn below(base: &str, uri: &Uri) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(base)?;
    match rest.chars().next() {
        Some('/') => rest.parse().ok(),
        Some('?') | None => format!("/{rest}").parse().ok(),
        Some(_) => None,
    }
}

/// Gives an error, ours or the framework's, as JSON to programs and as a page to people.
async fn explain(response: Response, visit: Visit) -> Response {
    let (mut head, body) = response.into_parts();
    let problem = match head.extensions.remove::<Problem>() {
        Some(problem) => problem,
        None => Problem::from_rejection(head.status, body).await,
    };
    let for_programs = ["/api", "/metrics", "/healthz", "/readyz"].iter().any(|path| visit.path.starts_with(path));
    let (form, body) =
        if for_programs { Json(problem).into_response() } else { pages::refusal(visit, &problem) }.into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.extend(form.headers);
    Response::from_parts(head, body)
}
