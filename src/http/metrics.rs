//! `/metrics`. All but the step times come from the store, so every replica gives the same.

use std::sync::Arc;

use anyhow::Context;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tokio::sync::broadcast::error::RecvError;

use super::Web;
use super::problem::Problem;
use crate::app::{App, alerts, history};
use crate::domain::alert::ChannelStatus;
use crate::domain::failure::Step;
use crate::domain::history::{Scope, WorkspaceStatus};

const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const STEP_SECONDS: [f64; 11] = [0.25, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0];

pub struct StepTimes(Family<[(&'static str, &'static str); 1], Histogram>);

impl Default for StepTimes {
    fn default() -> Self {
        let steps: Family<_, _> = Family::new_with_constructor(|| Histogram::new(STEP_SECONDS));
        // A series that starts at zero lets `rate` see its first run.
        for step in [Step::Init, Step::Plan, Step::Show] {
            drop(steps.get_or_create(&[("step", step.as_str())]));
        }
        Self(steps)
    }
}

impl StepTimes {
    pub async fn follow(&self, app: &App) {
        let mut finished = app.finished.subscribe();
        loop {
            let took = match finished.recv().await {
                Ok(run) => run.timings,
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            for (step, ms) in [(Step::Init, took.init_ms), (Step::Plan, took.plan_ms), (Step::Show, took.show_ms)] {
                if let Some(ms) = ms {
                    self.0.get_or_create(&[("step", step.as_str())]).observe(f64::from(ms) / 1000.0);
                }
            }
        }
    }
}

pub async fn show(State(web): State<Arc<Web>>) -> Result<impl IntoResponse, Problem> {
    let (app, now) = (&web.app, Timestamp::now());
    let workspaces = history::status(app, &Scope::default(), now).await?;
    let mut registry = Registry::with_prefix("planwatch");
    describe_workspaces(&mut registry, &workspaces);
    describe_channels(&mut registry, &alerts::channel_status(app).await?);
    let running = workspaces.iter().filter(|one| one.running.is_some()).count() as i64;
    let waiting = app.store.waiting_runs(now).await?;
    gauge(&mut registry, "queue_depth", "Workspaces that are due and not yet running", [([], waiting)]);
    gauge(&mut registry, "runs_in_progress", "Runs under way", [([], running)]);
    let pause = app.pulse.borrow().elapsed().as_secs().cast_signed();
    gauge(&mut registry, "schedule_pause_seconds", "Time since this process last looked for due runs", [([], pause)]);
    registry.register("step_duration_seconds", "Time per step of this process's runs", web.step_times.0.clone());

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).context("cannot write the metrics")?;
    Ok(([(CONTENT_TYPE, FORMAT)], text))
}

fn describe_workspaces(registry: &mut Registry, workspaces: &[WorkspaceStatus]) {
    let open = workspaces.iter().flat_map(|one| {
        one.open_by_kind.iter().map(|open| {
            let labels =
                [("workspace", &*one.name), ("kind", open.kind.as_str()), ("severity", open.severity.as_str())];
            (labels, open.count.into())
        })
    });
    gauge(registry, "open_findings", "Open findings, acknowledged ones too", open);
    let health = workspaces.iter().map(|one| ([("workspace", &*one.name), ("health", one.health.as_str())], 1));
    gauge(registry, "workspace_health", "1 for each workspace's present health", health);
    let success = workspaces
        .iter()
        .map(|one| ([("workspace", &*one.name)], one.last_complete_at.map_or(0, Timestamp::as_second)));
    gauge(registry, "last_success_timestamp_seconds", "When the last complete plan ended; 0 if there is none", success);
}

fn describe_channels(registry: &mut Registry, channels: &[ChannelStatus]) {
    let each = |count: fn(&ChannelStatus) -> u32| {
        channels.iter().map(move |one| ([("channel", &*one.name)], count(one).into()))
    };
    gauge(registry, "queued_deliveries", "Messages that wait for a channel", each(|one| one.queued));
    gauge(registry, "failed_deliveries", "Messages that were refused or ran out of retries", each(|one| one.failed));
}

fn gauge<'a, const LABELS: usize>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = ([(&'static str, &'a str); LABELS], i64)>,
) {
    let family = Family::<_, Gauge>::default();
    for (labels, value) in samples {
        family.get_or_create(&labels.map(|(key, text)| (key, text.to_owned()))).set(value);
    }
    registry.register(name, help, family);
}
