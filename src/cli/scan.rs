//! `planwatch scan`.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use serde_json::json;

use super::output::{self, Format};
use super::{GATE_TRIPPED, Global};
use crate::analyze::gate::FailOn;
use crate::app::lease::Lease;
use crate::app::roster::{self, Occasion};
use crate::app::scan::sweep::{Sweep, sweep};
use crate::app::{App, alerts, fleet, scan};
use crate::config::Workspace;
use crate::daemon::{self, signals};
use crate::domain::news::RunNews;
use crate::domain::tracked::StoredFinding;
use crate::render;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch scan                          Every enabled workspace
  planwatch scan billing network          Only these
  planwatch scan billing --show-errors    See why a plan fails

Exits 1 if any plan failed or was partial, and else 2 if --fail-on matches.")]
pub struct Args {
    /// Workspaces to plan [default: all that are enabled]
    #[arg(value_name = "WORKSPACE")]
    workspaces: Vec<String>,
    /// Print Terraform's own errors on stderr. They can quote secrets
    #[arg(long)]
    show_errors: bool,
    /// Exit 2 on an open finding that is not silenced: data-loss, a severity or worse, or kinds such as replace,drift
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let asked_at = Timestamp::now();
    let stop = signals::stop_token()?;
    let config = global.load_config()?;
    alerts::check_channels(&config)?;
    let app = App::open_checked_unless_in_use(config).await?;
    let Some(listed) = stop.run_until_cancelled(roster::refresh(&app, Occasion::Loaded)).await else {
        bail!("interrupted")
    };
    let discovery_is_whole = listed?;
    let workspaces = choose(&app, &args.workspaces)?;
    let asked_for = workspaces.len();

    let (lease, renewal) = Lease::take(app.clone(), stop.clone()).await?;
    app.clean_up().await?;
    let progress = progress(asked_for, args.show_errors)?;
    let how = Sweep { concurrency: daemon::concurrency(&app.config()), show_errors: args.show_errors, asked_at };
    let mut results = Vec::new();
    let swept = sweep(&lease, workspaces, &how, |news| {
        progress.set_message(format!("{} {}", news.run.workspace, news.run.status));
        progress.inc(1);
        results.push(news);
    })
    .await;
    progress.finish_and_clear();

    results.sort_by(|a, b| a.run.workspace.cmp(&b.run.workspace));
    let mut open = Vec::new();
    for news in &results {
        open.push(scan::open_findings(&app, &news.run.workspace).await?);
    }
    let printed = print(&results, &open, args.format);
    let delivered = stop.run_until_cancelled(alerts::deliver_queued(&app, &lease.holder.id)).await;
    renewal.give_up().await?;
    swept?;
    delivered.transpose()?;
    ensure!(results.len() == asked_for, "interrupted with {} of {asked_for} workspaces planned", results.len());
    ensure!(discovery_is_whole || !args.workspaces.is_empty(), "discovery failed, so some workspaces may be missing");
    if results.iter().any(|news| news.run.failure.is_some()) {
        return Ok(ExitCode::FAILURE);
    }
    let mut unsilenced = open.iter().flatten().filter(|one| one.acknowledged.is_none() && one.ignored.is_none());
    if unsilenced.any(|one| args.fail_on.iter().any(|what| what.matches(&one.finding))) {
        return Ok(ExitCode::from(GATE_TRIPPED));
    }
    printed.map(|()| ExitCode::SUCCESS)
}

fn choose(app: &App, names: &[String]) -> anyhow::Result<Vec<Arc<Workspace>>> {
    let config = app.config();
    let workspaces: Vec<_> = if names.is_empty() {
        config.workspaces.values().filter(|workspace| roster::is_scanned(workspace)).cloned().collect()
    } else {
        names
            .iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|name| scan::scannable(app, name))
            .collect::<Result<_, _>>()?
    };
    if workspaces.is_empty() {
        tracing::warn!("no enabled workspace has a path or git source, so there is nothing to plan");
    }
    // A discovered workspace's trouble is its own failure: nobody wrote it in the file.
    workspaces
        .iter()
        .filter(|workspace| !workspace.discovered)
        .try_for_each(|workspace| fleet::verify_workspace(workspace))?;
    Ok(workspaces)
}

/// Drawn only on a terminal.
fn progress(workspaces: usize, hidden: bool) -> anyhow::Result<ProgressBar> {
    if hidden {
        return Ok(ProgressBar::hidden());
    }
    let style = ProgressStyle::with_template("{spinner} planning {pos}/{len} [{bar:24}] {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new(workspaces as u64).with_style(style.progress_chars("=> "));
    bar.enable_steady_tick(Duration::from_millis(120));
    Ok(bar)
}

fn print(results: &[RunNews], open: &[Vec<StoredFinding>], format: Format) -> anyhow::Result<()> {
    let runs = results.iter().zip(open);
    match format {
        Format::Json => {
            let runs = runs.map(|(news, open)| output::run_json(news, open)).collect::<Result<Vec<_>, _>>()?;
            output::print_json(&json!({ "runs": runs }))?;
        }
        Format::Text => {
            let summaries = runs.map(|(news, open)| render::run::summary(news, open.iter().map(|one| &one.finding)));
            output::print(&summaries.collect::<String>())?;
        }
    }
    Ok(())
}
