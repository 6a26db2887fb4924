//! `/metrics`. All but the step times come from the store, so every replica gives the same.

use std::fmt;
use std::sync::Arc;

use anyhow::Context;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::family::Family;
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
    let gauges = Gauges {
        workspaces: history::status(app, &Scope::default(), now).await?,
        channels: alerts::channel_status(app).await?,
        waiting: app.store.waiting_runs(now).await?,
        pause: app.pulse.borrow().elapsed().as_secs().cast_signed(),
    };
    let mut registry = Registry::with_prefix("planwatch");
    registry.register_collector(Box::new(gauges));
    registry.register("step_duration_seconds", "Time per step of this process's runs", web.step_times.0.clone());

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).context("cannot write the metrics")?;
    Ok(([(CONTENT_TYPE, FORMAT)], text))
}

#[derive(Debug)]
struct Gauges {
    workspaces: Vec<WorkspaceStatus>,
    channels: Vec<ChannelStatus>,
    waiting: i64,
    pause: i64,
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (to, workspaces) = (&mut encoder, &self.workspaces);
        let open = workspaces.iter().flat_map(|one| {
            one.open_by_kind.iter().map(|open| {
                let labels =
                    [("workspace", &*one.name), ("kind", open.kind.as_str()), ("severity", open.severity.as_str())];
                (labels, open.count.into())
            })
        });
        gauge(to, "open_findings", "Open findings, acknowledged ones too.", open)?;
        let health = workspaces.iter().map(|one| ([("workspace", &*one.name), ("health", one.health.as_str())], 1));
        gauge(to, "workspace_health", "1 for each workspace's present health.", health)?;
        let success = workspaces
            .iter()
            .map(|one| ([("workspace", &*one.name)], one.last_complete_at.map_or(0, Timestamp::as_second)));
        gauge(to, "last_success_timestamp_seconds", "When the last complete plan ended; 0 if there is none.", success)?;

        let channels = |count: fn(&ChannelStatus) -> u32| {
            self.channels.iter().map(move |one| ([("channel", &*one.name)], count(one).into()))
        };
        gauge(to, "queued_deliveries", "Messages that wait for a channel.", channels(|one| one.queued))?;
        gauge(
            to,
            "failed_deliveries",
            "Messages that were refused or ran out of retries.",
            channels(|one| one.failed),
        )?;

        let running = workspaces.iter().filter(|one| one.running.is_some()).count() as i64;
        gauge(to, "queue_depth", "Workspaces that are due and not yet running.", [([], self.waiting)])?;
        gauge(to, "runs_in_progress", "Runs under way.", [([], running)])?;
        gauge(to, "schedule_pause_seconds", "Time since this process last looked for due runs.", [([], self.pause)])
    }
}

fn gauge<'a, const LABELS: usize>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = ([(&'static str, &'a str); LABELS], i64)>,
) -> fmt::Result {
    let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    samples.into_iter().try_for_each(|(labels, value)| metric.encode_family(&labels)?.encode_gauge(&value))
}
