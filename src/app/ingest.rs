//! Records a plan that was made elsewhere as a run.

use jiff::Timestamp;

use super::record::{Finished, record};
use super::{App, roster};
use crate::analyze::Options;
use crate::domain::analysis::Analysis;
use crate::domain::news::RunNews;
use crate::domain::run::Trigger;

#[derive(Default)]
pub struct IngestOptions {
    pub speculative: bool,
    pub commit: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum IngestError {
    #[error(transparent)]
    UnknownWorkspace(anyhow::Error),
    /// Nothing was recorded.
    #[error(transparent)]
    BadInput(anyhow::Error),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

pub struct Ingested {
    pub news: RunNews,
    pub analysis: Analysis,
    /// Why the plan changed no finding.
    pub speculative_because: Option<&'static str>,
}

/// `read` analyzes the plan, on a blocking thread.
pub async fn ingest(
    app: &App,
    name: &str,
    read: impl FnOnce(&Options) -> anyhow::Result<Analysis> + Send + 'static,
    options: IngestOptions,
) -> Result<Ingested, IngestError> {
    let config = app.config();
    let workspace = config
        .workspaces
        .get(name)
        .ok_or_else(|| IngestError::UnknownWorkspace(roster::unknown_workspace(&config, name)))?;
    if options.commit.as_deref().is_some_and(|commit| !is_commit_id(commit)) {
        return Err(IngestError::BadInput(anyhow::anyhow!("the commit must be its id: 4 to 64 hexadecimal digits")));
    }
    let started = Timestamp::now();
    let analyzer = app.analyzer_options(&app.store.past(name, started).await?, app.key()?);
    let analysis = tokio::task::spawn_blocking(move || read(&analyzer)).await.map_err(anyhow::Error::from)?;
    let analysis = analysis.map_err(IngestError::BadInput)?;

    let mut tx = app.store.begin().await?;
    tx.list_workspaces(&[roster::listing(&config, workspace, started)], started).await?;
    let now = Timestamp::now();
    let latest = tx.memory(name).await?.planned_at;
    let speculative_because = [
        (options.speculative, "it was marked speculative"),
        (roster::is_scanned(workspace), "planwatch scans this workspace itself"),
        (analysis.planned_at.is_some_and(|planned| Some(planned) < latest), "it is older than the latest run"),
    ]
    .into_iter()
    .find_map(|(applies, why)| applies.then_some(why));

    let mut run = tx.start_run(name, Trigger::Ingest, started).await?;
    run.speculative = speculative_because.is_some();
    run.commit = options.commit.map(|commit| commit.to_ascii_lowercase());
    run.toolchain.version.clone_from(&analysis.engine_version);
    let finished = Finished::new(run, Some(analysis));
    let news = record(app, &mut tx, &finished, now).await?;
    tx.commit().await?;
    app.announce(&news);
    Ok(Ingested { news, analysis: finished.analysis.unwrap_or_default(), speculative_because })
}

fn is_commit_id(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
