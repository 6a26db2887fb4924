//! Logging in and out.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use cookie::time::Duration;
use cookie::{Cookie, CookieBuilder, SameSite};
use serde::Deserialize;

use super::Visit;
use crate::config::http::{Access, Page};
use crate::http::Web;
use crate::http::access::SESSION_COOKIE;
use crate::http::problem::Problem;
use crate::http::tokens::SESSION_LENGTH;

/// Needs no token.
pub fn router() -> Router<Arc<Web>> {
    Router::new().route("/login", get(ask_for_token).post(log_in)).route("/logout", post(log_out))
}

#[derive(Template)]
#[template(path = "login.html")]
pub struct Login {
    v: Visit,
    /// Where to go afterwards, below the sub-path.
    next: String,
    refused: bool,
}

impl Login {
    /// Stands in for the page that was asked for, so that an alert's link still ends on its finding.
    pub fn instead_of(visit: Visit) -> Self {
        let refused = visit.path == "/login" && visit.is_write;
        let next = match (visit.path.as_str(), visit.is_write) {
            ("/login", _) => visit.value("next").to_owned(),
            (form, true) => form.rsplit_once('/').map_or("", |(page, _)| page).to_owned(),
            (_, false) => visit.here(),
        };
        Self { v: visit, next, refused }
    }
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

async fn log_in(
    State(web): State<Arc<Web>>,
    visit: Visit,
    headers: HeaderMap,
    Form(credentials): Form<Credentials>,
) -> Result<Response, Problem> {
    let caller = web.keyring().by_token(&credentials.token).filter(|caller| caller.access != Access::Upload);
    let session = caller.ok_or_else(Problem::no_token)?.session(visit.now + SESSION_LENGTH);
    let over_tls = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = session_cookie(&visit, session).secure(over_tls).max_age(Duration::seconds(SESSION_LENGTH.as_secs()));
    Ok(([(SET_COOKIE, cookie.to_string())], onward(&visit)).into_response())
}

async fn ask_for_token(visit: Visit) -> Result<Redirect, Problem> {
    visit.caller.as_ref().map(|_| onward(&visit)).ok_or_else(Problem::no_token)
}

fn onward(visit: &Visit) -> Redirect {
    match visit.value("next") {
        next if is_local(next) => Redirect::to(&format!("{}{next}", visit.base())),
        _ => visit.redirect(Page::Fleet),
    }
}

async fn log_out(visit: Visit) -> impl IntoResponse {
    ([(SET_COOKIE, session_cookie(&visit, String::new()).removal().to_string())], visit.redirect(Page::Fleet))
}

/// `Lax`, because `Strict` would ask for the token again on every link from a chat message.
fn session_cookie(visit: &Visit, value: String) -> CookieBuilder<'static> {
    let path = if visit.base().is_empty() { "/" } else { visit.base() };
    Cookie::build((SESSION_COOKIE, value)).path(path.to_owned()).http_only(true).same_site(SameSite::Lax)
}

/// Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
fn is_local(path: &str) -> bool {
    path.starts_with('/') && !path[1..].starts_with(['/', '\\']) && path.bytes().all(|byte| byte.is_ascii_graphic())
}
