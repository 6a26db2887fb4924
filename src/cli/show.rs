//! `planwatch show`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::Global;
use super::listing::{Forms, Output, run_id};
use crate::app::{fleet, history};
use crate::render::history::{self as render, Clock, csv};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch show f3c9a1e07b   A finding: why, its cause, its timeline, who was told, how to see the values
  planwatch show 1042         A run: its findings, counts, commit, versions and timings")]
pub struct Args {
    /// A finding's id or the start of it, or a run's number
    id: String,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Args { id, output }: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let (app, now) = (global.open().await?, Timestamp::now());
    let clock = Clock { now, zone: &app.config().timezone };
    if let Some(number) = run_id(&id) {
        let run = history::run(&app, number).await?;
        return output.print(Forms {
            json: &run,
            document: &|| render::run(&run, clock),
            csv: &|| csv::plan(&run.findings),
            warnings: run.warnings.clone(),
            next_offset: None,
        });
    }
    let workspace = history::find_finding(&app, &id, now).await?.stored.workspace;
    if !app.config().discover.is_empty() && !app.config().workspaces.contains_key(&workspace) {
        // Only discovery knows its folder and files, which the command for the values names.
        fleet::refresh(&app).await;
    }
    let detail = history::finding(&app, &id, now).await?;
    output.print(Forms {
        json: &detail,
        document: &|| render::finding(&detail, clock),
        csv: &|| csv::findings(std::slice::from_ref(&detail.finding)),
        warnings: render::caveats(&detail.caveats, clock),
        next_offset: None,
    })
}
