//! `planwatch ingest`.

use std::path::PathBuf;
use std::process::ExitCode;

use tokio_util::sync::CancellationToken;

use super::Global;
use super::output::{self, Format};
use crate::app::ingest::{IngestOptions, ingest};
use crate::app::lease::Lease;
use crate::app::plan_file::read_plan;
use crate::app::{App, alerts};
use crate::render;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  terraform show -json tfplan | planwatch ingest billing - --commit \"$GITHUB_SHA\"
  planwatch ingest billing plan.json --speculative

Exits 1 if the plan is errored or partial.")]
pub struct Args {
    /// A workspace of the configuration; it needs no path
    workspace: String,
    /// Plan JSON or a saved plan; - reads stdin
    plan: PathBuf,
    /// Store it for comparing but change no finding, as for a pull request's plan
    #[arg(long)]
    speculative: bool,
    /// The commit that was planned
    #[arg(long, value_name = "ID")]
    commit: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let app = App::open_checked_unless_in_use(global.load_config()?).await?;
    alerts::check_channels(&app.config())?;
    let (lease, renewal) = Lease::take(app.clone(), CancellationToken::new()).await?;
    let options = IngestOptions { speculative: args.speculative, commit: args.commit };
    let ingested = ingest(&app, &args.workspace, move |options| read_plan(&args.plan, None, options), options).await;
    let delivered = if ingested.is_ok() { alerts::deliver_queued(&app, &lease.holder.id).await } else { Ok(()) };
    renewal.give_up().await?;
    let ingested = ingested?;
    delivered?;

    if let Some(why) = ingested.speculative_because {
        anstream::eprintln!("The plan is stored, but changes no finding: {why}.");
    }
    let (news, findings) = (&ingested.news, &ingested.analysis.findings);
    let printed = match args.format {
        Format::Json => output::print_json(&output::run_json(news, findings)?),
        Format::Text => output::print(&render::run::summary(news, findings)),
    };
    if news.run.failure.is_some() {
        return Ok(ExitCode::FAILURE);
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}
