//! The two paths that need no token.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Web;
use super::problem::Problem;

const STORE_ANSWERS_WITHIN: Duration = Duration::from_secs(3);
/// The scheduler makes a pass each second.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub async fn alive() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

pub async fn ready(State(web): State<Arc<Web>>) -> Result<Json<Value>, Problem> {
    let answer = tokio::time::timeout(STORE_ANSWERS_WITHIN, web.app.store.waiting_runs(Timestamp::now())).await;
    let why = if !matches!(answer, Ok(Ok(_))) {
        "the database does not answer; see the log"
    } else if web.app.pulse.borrow().elapsed() > LONGEST_PAUSE {
        "the schedule has been stuck for over a minute; see the log"
    } else {
        return Ok(alive().await);
    };
    Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, why))
}
