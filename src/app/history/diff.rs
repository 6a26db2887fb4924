//! Compares two runs, two plan files, or one of each.

use std::path::Path;

use jiff::Timestamp;

use super::runs::{find_run, warnings};
use super::{Answer, QueryError, Selection};
use crate::analyze::{Options, Tracking};
use crate::app::App;
use crate::app::plan_file::read_plan;
use crate::domain::analysis::Recall;
use crate::domain::digest::DigestKey;
use crate::domain::history::{Diff, Plan, PlanFinding, Scope, Side};
use crate::domain::run::{Run, RunId, RunStatus};
use crate::render::words;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Run(RunId),
    File(&'a Path),
}

/// Any two runs, in either order, of one workspace or two.
pub async fn diff(app: &App, from: RunId, to: RunId) -> Answer<Diff> {
    compare(app, find_run(app, from).await?, find_run(app, to).await?).await
}

/// A run against the workspace's last plan before it.
pub async fn diff_from_previous(app: &App, to: RunId) -> Answer<Diff> {
    let to = find_run(app, to).await?;
    let from = app.store.last_two_plans(&to.workspace, to.id - 1).await?.into_iter().next();
    let first =
        || QueryError::NotFound(format!("{} has no plan before run {}; see `planwatch show {1}`", to.workspace, to.id));
    compare(app, from.ok_or_else(first)?, to).await
}

/// The last two runs that gave a plan. The workspace may be left out when there is only one.
pub async fn diff_latest(app: &App, workspace: Option<&str>, now: Timestamp) -> Answer<Diff> {
    let selection = Selection::load(app, &workspace.map(Scope::of).unwrap_or_default(), now).await?;
    let names: Vec<&String> = selection.members.keys().collect();
    let [name] = names[..] else {
        let names = if names.is_empty() { "there is none yet".to_owned() } else { words::list(&names, 5) };
        return Err(QueryError::Invalid(format!("name one workspace ({names}), two runs or two plan files")));
    };
    let Ok([to, from]) = <[Run; 2]>::try_from(app.store.last_two_plans(name, RunId::MAX).await?) else {
        return Err(QueryError::NotFound(format!("{name} has fewer than two plans to compare; scan it again")));
    };
    let last = app.store.last_runs(Some(std::slice::from_ref(name))).await?.pop().filter(|last| last.id > to.id);
    let failed = last.map(|last| format!("Run {} came later and failed, so this may no longer hold.", last.id));
    let mut diff = compare(app, from, to).await?;
    diff.warnings.extend(failed);
    Ok(diff)
}

pub async fn diff_operands(app: &App, from: Operand<'_>, to: Operand<'_>) -> Answer<Diff> {
    if let (Operand::Run(from), Operand::Run(to)) = (from, to) {
        return diff(app, from, to).await;
    }
    let config = app.config();
    let options = Options { catalogue: config.catalogue.clone(), copy_rate: config.copy_rate, ..Options::default() };
    let side = async |operand| match operand {
        Operand::Run(id) => plan(app, find_run(app, id).await?).await,
        Operand::File(path) => Ok(plan_in_file(path, &options)?),
    };
    Ok(Diff::new(side(from).await?, side(to).await?, &[]))
}

/// Needs no configuration or database.
pub fn diff_files(from: &Path, to: &Path) -> anyhow::Result<Diff> {
    // The digests tell whether a drifted value moved between the two. They are never stored, so any key will do.
    let tracking = Tracking { key: DigestKey::new(b"two plans"), recall: Recall::default() };
    let options = Options { tracking: Some(tracking), ..Options::default() };
    Ok(Diff::new(plan_in_file(from, &options)?, plan_in_file(to, &options)?, &[]))
}

fn plan_in_file(path: &Path, options: &Options) -> anyhow::Result<Plan> {
    let analysis = read_plan(path, None, options)?;
    let name = path.display().to_string();
    let warnings = analysis.partial.iter().map(|why| format!("{name} is partial: {}.", why.explain())).collect();
    let findings = analysis.findings.into_iter().map(PlanFinding::from).collect();
    Ok(Plan { side: Side { name, complete: analysis.partial.is_none(), run: None }, findings, warnings })
}

async fn compare(app: &App, from: Run, to: Run) -> Answer<Diff> {
    let one_history = from.workspace == to.workspace && !from.speculative && !to.speculative;
    let (from_id, to_id) = (from.id, to.id);
    let (from, to) = tokio::try_join!(plan(app, from), plan(app, to))?;
    let ids: Vec<&str> = from.findings.iter().filter_map(|one| one.id.as_deref()).filter(|_| one_history).collect();
    let between = app.store.events_between(&ids, from_id, to_id).await?;
    Ok(Diff::new(from, to, &between))
}

async fn plan(app: &App, run: Run) -> Answer<Plan> {
    let (findings, warnings) = (app.store.findings_of_run(&run).await?, warnings(app, &run).await?);
    let side = Side { name: format!("run {}", run.id), complete: run.status == RunStatus::Complete, run: Some(run) };
    Ok(Plan { side, findings, warnings })
}
