//! `planwatch history`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::Global;
use super::listing::{Forms, Output, PageArgs, ScopeArgs};
use crate::app::history;
use crate::render::history::{self as render, Clock, csv};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch history aws_security_group.web
  planwatch history 'module.db.*' --workspace billing
  planwatch history '*.aws_iam_role.*' --format csv")]
pub struct Args {
    /// An address, now or before a move, or a module or resource that holds it; * and ? are wildcards
    address: String,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Args { address, scope, page, output }: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let (app, now) = (global.open().await?, Timestamp::now());
    let found = history::resource_history(&app, &address, &scope.with(Vec::new()), page.paging(&output), now).await?;
    let clock = Clock { now, zone: &app.config().timezone };
    output.print(Forms {
        json: &found,
        document: &|| render::history(&found, clock),
        csv: &|| csv::history(&found.resources),
        warnings: render::caveats(&found.caveats, clock),
        next_offset: found.next_offset,
    })
}
