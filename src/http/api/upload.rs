//! Takes a plan that was made elsewhere, and analyzes it as it arrives.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use flate2::bufread::MultiGzDecoder;
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use tokio_util::io::{StreamReader, SyncIoBridge};
use tower_http::timeout::{DeadlineBody, TimeoutBody};
use utoipa::{IntoParams, ToSchema};

use crate::analyze::{Options, analyze};
use crate::app::ingest::{IngestError, IngestOptions, ingest};
use crate::domain::analysis::Analysis;
use crate::domain::finding::Finding;
use crate::domain::news::FindingEvent;
use crate::domain::run::Run;
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::query::Params;
use crate::http::tokens::Caller;

pub const ROUTE: &str = "/api/v1/workspaces/{name}/plans";
/// Further uploads wait their turn.
pub const AT_ONCE: usize = 8;
/// Long, because `terraform show -json | curl` is silent until Terraform has read the whole plan.
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
const LONGEST_UPLOAD: Duration = Duration::from_mins(20);
const GZIP_FIRST_BYTE: u8 = 0x1f;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadParams {
    /// Store it for comparing but change no finding, as for a pull request's plan.
    #[serde(default)]
    speculative: bool,
    /// The id of the commit that was planned.
    #[param(pattern = "^[0-9a-fA-F]{4,64}$")]
    commit: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Uploaded {
    #[serde(flatten)]
    run: Run,
    events: Vec<FindingEvent>,
    findings: Vec<Finding>,
    /// Why the plan changed no finding.
    speculative_because: Option<&'static str>,
}

/// Record a plan as a run
///
/// The same as `planwatch ingest`. An errored or partial plan is recorded too: read `status`.
#[utoipa::path(
    post, path = ROUTE, tag = "workspaces",
    params(("name" = String, Path, description = "The workspace"), UploadParams),
    request_body(content = Object, description = "The output of `terraform show -json`, plain or gzipped"),
    responses((status = 201, description = "The recorded run", body = Uploaded)),
)]
pub async fn upload_plan(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(name): Path<String>,
    Params(UploadParams { speculative, commit }): Params<UploadParams>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Uploaded>), Problem> {
    if !caller.may_upload(&name) {
        let why = format!("the token of {} may not upload for {name}; add it to the token's workspaces", caller.name);
        return Err(Problem::new(StatusCode::FORBIDDEN, why));
    }
    let is_known =
        |coding: &[u8]| ["gzip", "x-gzip", "identity"].iter().any(|one| coding.eq_ignore_ascii_case(one.as_bytes()));
    if headers.get(CONTENT_ENCODING).is_some_and(|coding| !is_known(coding.as_bytes())) {
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the plan plain or compressed with gzip"));
    }
    let limit = u64::from(web.app.config().http.max_plan_mb) << 20;
    if body.size_hint().lower() > limit {
        return Err(too_large(limit));
    }
    let _turn = web.uploads.acquire().await;
    let chunks = DeadlineBody::new(LONGEST_UPLOAD, TimeoutBody::new(LONGEST_PAUSE, body)).into_data_stream();
    let sent = SyncIoBridge::new(StreamReader::new(Box::pin(chunks.map_err(io::Error::other))));
    let read = move |options: &Options| read(sent, limit, options);
    let ingested = ingest(&web.app, &name, read, IngestOptions { speculative, commit }).await.map_err(refusal)?;
    let uploaded = Uploaded {
        run: ingested.news.run,
        events: ingested.news.events,
        findings: ingested.analysis.findings,
        speculative_because: ingested.speculative_because,
    };
    Ok((StatusCode::CREATED, Json(uploaded)))
}

/// Holds the plan to `limit` bytes both as it is sent and once it is decompressed.
fn read(sent: impl BufRead + Send, limit: u64, options: &Options) -> anyhow::Result<Analysis> {
    let mut sent = sent.take(limit + 1);
    let plain: Box<dyn Read + Send> = match sent.fill_buf()?.first() {
        Some(&GZIP_FIRST_BYTE) => Box::new(MultiGzDecoder::new(&mut sent)),
        _ => Box::new(&mut sent),
    };
    let mut plain = plain.take(limit + 1);
    let analysis = analyze(&mut plain, options);
    let room = plain.limit();
    drop(plain);
    if room.min(sent.limit()) == 0 {
        return Err(too_large(limit).into());
    }
    Ok(analysis?)
}

fn too_large(limit: u64) -> Problem {
    let why = format!("the plan is larger than {} MiB; raise [http] max_plan_mb to accept it", limit >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why)
}

fn refusal(error: IngestError) -> Problem {
    match error {
        IngestError::UnknownWorkspace(why) => Problem::not_found(why.to_string()),
        IngestError::BadInput(why) => why.downcast().unwrap_or_else(|why| Problem::invalid(format!("{why:#}"))),
        IngestError::Other(error) => error.into(),
    }
}
