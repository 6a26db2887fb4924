//! Lets a request through only with a token that allows it.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use cookie::Cookie;
use jiff::Timestamp;

use super::Web;
use super::api::upload;
use super::problem::Problem;
use super::tokens::Caller;
use crate::config::http::Access;

pub const SESSION_COOKIE: &str = "planwatch_session";

/// Puts the [`Caller`], if there is one, among the request's extensions.
pub fn identify(web: &Web, request: &mut Request) {
    if let Some(caller) = caller(web, request.headers()) {
        request.extensions_mut().insert(caller);
    }
}

fn caller(web: &Web, headers: &HeaderMap) -> Option<Arc<Caller>> {
    let keyring = web.keyring();
    let authorization = headers.get(AUTHORIZATION).and_then(|value| str::from_utf8(value.as_bytes()).ok());
    let bearer = authorization.and_then(|text| text.split_once(' ')).filter(|(s, _)| s.eq_ignore_ascii_case("bearer"));
    // A sign-on proxy in front may add a bearer token of its own, which must not hide the session.
    bearer.and_then(|(_, token)| keyring.by_token(token)).or_else(|| {
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut sessions = lines.flat_map(Cookie::split_parse).flatten().filter(|c| c.name() == SESSION_COOKIE);
        sessions.find_map(|cookie| keyring.by_session(cookie.value(), Timestamp::now()))
    })
}

/// Rights go by method, so that a new route is closed before anyone thinks of it.
pub async fn authorize(request: Request, next: Next) -> Result<Response, Problem> {
    let caller = request.extensions().get::<Arc<Caller>>().ok_or_else(Problem::no_token)?;
    let is_upload = request.method() == Method::POST
        && request.extensions().get::<MatchedPath>().is_some_and(|route| route.as_str() == upload::ROUTE);
    let limit = match caller.access {
        Access::Read if !request.method().is_safe() => "may only read",
        Access::Upload if !is_upload => "may only upload plans",
        _ => return Ok(next.run(request).await),
    };
    Err(Problem::new(StatusCode::FORBIDDEN, format!("the token of {} {limit}; use one with more access", caller.name)))
}

pub async fn refuse_cross_site(State(web): State<Arc<Web>>, request: Request, next: Next) -> Result<Response, Problem> {
    if request.method().is_safe() || is_same_origin(&web, request.headers()) {
        return Ok(next.run(request).await);
    }
    let message = "another site cannot make changes here; behind a proxy, set [http] public_url to this address";
    Err(Problem::new(StatusCode::FORBIDDEN, message))
}

/// Browsers say where a request comes from. Other clients say nothing, and carry no cookie unasked.
fn is_same_origin(web: &Web, headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_ours = |origin: &str| {
        let public = web.app.config().http.public_url.as_ref().map(|url| url.origin().ascii_serialization());
        public.as_deref() == Some(origin)
            || origin.split_once("://").is_some_and(|(_, host)| header(HOST.as_str()) == Some(host))
    };
    match header("sec-fetch-site") {
        Some(site) => matches!(site, "same-origin" | "none"),
        None => header(ORIGIN.as_str()).is_none_or(is_ours),
    }
}
