//! `planwatch runs`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::Global;
use super::listing::{Forms, Output, PageArgs, ScopeArgs};
use crate::app::history;
use crate::domain::history::RunQuery;
use crate::render::history::{self as render, Clock, csv};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch runs billing
  planwatch runs --status failed,partial --since 7d
  planwatch show 1042       One of them in full")]
pub struct Args {
    /// Only these workspaces
    #[arg(value_name = "WORKSPACE")]
    names: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// complete, partial, failed, interrupted or running; several with commas
    #[arg(long)]
    status: Vec<String>,
    /// Only runs that started since then, such as 7d or 2027-01-05
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only runs that started until then
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let Args { names, scope, status, since, until, page, output } = args;
    let (app, now) = (global.open().await?, Timestamp::now());
    let query = RunQuery { scope: scope.with(names), status, since, until };
    let list = history::runs(&app, &query, page.paging(&output), now).await?;
    output.print(Forms {
        json: &list,
        document: &|| render::runs(&list.runs, Clock { now, zone: &app.config().timezone }),
        csv: &|| csv::runs(&list.runs),
        warnings: Vec::new(),
        next_offset: list.next_offset,
    })
}
