//! Web pages, the API and metrics.

mod access;
mod api;
mod assets;
mod envelope;
mod health;
mod metrics;
mod pages;
mod problem;
mod query;
mod questions;
mod server;
mod tokens;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use tokio::sync::Semaphore;
use tower_http::timeout::RequestBodyDeadlineLayer;

use crate::app::App;
use metrics::StepTimes;
pub use server::Server;
use tokens::{Keyring, Tokens};

/// How long a client may take over its headers or a form, or leave an answer unread.
const PATIENCE: Duration = Duration::from_secs(15);
/// Of any body but a plan.
const MAX_BODY_BYTES: usize = 64 * 1024;

/// What every handler shares.
struct Web {
    app: Arc<App>,
    tokens: Tokens,
    uploads: Semaphore,
    step_times: StepTimes,
}

impl Web {
    fn new(app: Arc<App>) -> anyhow::Result<Self> {
        let tokens = Tokens::open(app.config())?;
        Ok(Self { app, tokens, uploads: Semaphore::new(api::upload::AT_ONCE), step_times: StepTimes::default() })
    }

    fn keyring(&self) -> Arc<Keyring> {
        self.tokens.keyring(self.app.config())
    }
}

fn router(web: &Arc<Web>) -> Router {
    let small_bodies = (DefaultBodyLimit::max(MAX_BODY_BYTES), RequestBodyDeadlineLayer::new(PATIENCE));
    let (api, uploads) = api::routers();
    let guarded = pages::router().merge(api).route("/metrics", get(metrics::show)).layer(small_bodies.clone());
    let open = pages::session::router().route("/healthz", get(health::alive)).route("/readyz", get(health::ready));
    // The last to be merged gives the fallback, which must ask for a token too.
    let routes = open
        .layer(small_bodies)
        .merge(guarded.merge(uploads).layer(from_fn(access::authorize)))
        .layer(from_fn_with_state(web.clone(), access::refuse_cross_site))
        .with_state(web.clone());
    // Outside the routes, since it changes the path by which one is chosen.
    Router::new().fallback_service(routes).layer(from_fn_with_state(web.clone(), envelope::wrap))
}
