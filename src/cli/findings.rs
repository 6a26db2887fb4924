//! `planwatch findings`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::Global;
use super::listing::{Forms, Output, PageArgs, ScopeArgs};
use crate::app::history;
use crate::domain::history::FindingQuery;
use crate::render::history::{self as render, Clock, csv};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch findings --severity high+
  planwatch findings --at '2027-01-05 02:30'
  planwatch findings --status all --since 'last quarter' --until 'last quarter' \\
      --label env=prod --kind replace --severity critical --type 'aws_db_*' --format csv

A TIME is like 2027-01-05, '2027-01-05 09:00', 7d, yesterday or tuesday, in the configured zone.
A day starts --since at its beginning, and --until and --at at its end.")]
pub struct Args {
    /// Only these workspaces
    #[arg(value_name = "WORKSPACE")]
    names: Vec<String>,
    /// open, resolved or all [default: open]
    #[arg(long)]
    status: Option<String>,
    /// What was open at this moment
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Only what was open at some time since then
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only what was open at some time until then
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Only what opened between --since and --until
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Such as replace, destroy or drift; several with commas
    #[arg(long)]
    kind: Vec<String>,
    /// critical, high, medium, low or info; several with commas, or high+ for high and worse
    #[arg(long)]
    severity: Vec<String>,
    /// A resource type
    #[arg(long = "type", value_name = "GLOB")]
    resource_type: Vec<String>,
    /// An address, or a module or resource that holds it
    #[arg(long, value_name = "GLOB")]
    address: Vec<String>,
    /// An attribute that forces, drifted or changes, or one that holds it
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let Args {
        names,
        status,
        at,
        since,
        until,
        new,
        scope,
        kind,
        severity,
        resource_type,
        address,
        path,
        page,
        output,
    } = args;
    let query = FindingQuery {
        scope: scope.with(names),
        kind,
        severity,
        resource_type,
        address,
        path,
        status,
        at,
        since,
        until,
        new,
    };
    let (app, now) = (global.open().await?, Timestamp::now());
    let list = history::findings(&app, &query, page.paging(&output), now).await?;
    let clock = Clock { now, zone: &app.config().timezone };
    output.print(Forms {
        json: &list,
        document: &|| render::findings(&list, clock),
        csv: &|| csv::findings(&list.findings),
        warnings: render::caveats(&list.caveats, clock),
        next_offset: list.next_offset,
    })
}
