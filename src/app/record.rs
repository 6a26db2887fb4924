//! Records a finished run: its findings' events and their place in each queue commit with it, or not at all.

use jiff::Timestamp;

use super::{App, alerts, history};
use crate::domain::analysis::Analysis;
use crate::domain::diff::{self, Diff};
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::memory::{Landmark, Memory};
use crate::domain::news::{HealthChange, RunNews};
use crate::domain::relay::LastOrdinary;
use crate::domain::run::{Run, RunStatus};
use crate::domain::tracked::Commits;
use crate::store::Tx;

/// What came of a run.
pub struct Finished {
    /// Without an analysis, it must carry a failure.
    pub run: Run,
    pub analysis: Option<Analysis>,
    pub code_version: Option<String>,
    /// Since the last complete run.
    pub commits: Option<Commits>,
    pub last_ordinary: Option<LastOrdinary>,
}

impl Finished {
    pub fn new(run: Run, analysis: Option<Analysis>) -> Self {
        Self { run, analysis, code_version: None, commits: None, last_ordinary: None }
    }

    pub(super) fn landmark(&self) -> Landmark {
        Landmark {
            commit: self.run.commit.clone(),
            code_version: self.code_version.clone(),
            toolchain: self.run.toolchain.clone(),
            serial: self.run.serial,
        }
    }

    /// The run as it is stored. The verdict comes from the plan, never from an exit code.
    fn verdict(&self, now: Timestamp) -> Run {
        let mut run = Run { finished_at: Some(now), status: RunStatus::Failed, ..self.run.clone() };
        if let Some(analysis) = &self.analysis {
            run.counts = analysis.counts;
            run.status = if analysis.partial.is_some() { RunStatus::Partial } else { RunStatus::Complete };
            run.failure = analysis.partial.map(|partial| {
                let next_step = "Until a full plan succeeds, no finding here is resolved.";
                run.failure
                    .take()
                    .unwrap_or_else(|| Failure::new(Category::PartialPlan, Step::Plan, partial.explain(), next_step))
            });
        }
        run
    }
}

/// `tx` must hold the workspace's lock and have started the run. After the commit, call [`App::announce`].
pub async fn record(app: &App, tx: &mut Tx, finished: &Finished, now: Timestamp) -> anyhow::Result<RunNews> {
    let run = finished.verdict(now);
    tx.finish_run(&run).await?;
    history::note_run(tx, &app.config(), &run).await?;
    if run.speculative {
        tx.keep_speculative(run.id, finished.analysis.as_ref().map_or(&[], |analysis| &analysis.findings)).await?;
        return Ok(RunNews { run, first_run: false, events: Vec::new(), health: None });
    }

    let past = tx.past(&run.workspace, now).await?;
    let landmark = finished.landmark();
    let mut diff = match &finished.analysis {
        Some(analysis) => diff::compare(&past, analysis, &landmark, app.key()?.fingerprint()),
        None => Diff { memory: past.memory.clone(), ..Diff::default() },
    };
    let mut memory = std::mem::take(&mut diff.memory);
    let cause = past.memory.last_complete.as_ref().map(|last| diff::cause(last, &landmark, finished.commits.clone()));
    let events = tx.record_diff(&run, diff, cause.as_ref(), now).await?;

    let health = health_change(&mut memory, &run);
    memory.planned_at = memory.planned_at.map(|planned| planned.min(now));
    memory.last_ordinary = finished.last_ordinary.clone().or(memory.last_ordinary);
    if memory != past.memory {
        tx.remember(&run.workspace, &memory).await?;
    }

    let news = RunNews { run, first_run: past.memory.key.is_none(), events, health };
    alerts::queue_run(tx, &app.config(), &news, now).await?;
    Ok(news)
}

/// Each kind of failure is told once until a plan is complete again.
fn health_change(memory: &mut Memory, run: &Run) -> Option<HealthChange> {
    match &run.failure {
        Some(failure) => memory.failures_told.insert(failure.category).then_some(HealthChange::Failing),
        None => (!std::mem::take(&mut memory.failures_told).is_empty()).then_some(HealthChange::Recovered),
    }
}
