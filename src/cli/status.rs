//! `planwatch status`.

use std::process::ExitCode;

use jiff::Timestamp;
use serde::Serialize;

use super::Global;
use super::listing::{Forms, Output, ScopeArgs};
use crate::app::{alerts, history};
use crate::domain::alert::ChannelStatus;
use crate::domain::history::WorkspaceStatus;
use crate::render::history::{self as render, Clock, csv};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch status
  planwatch status --label team=payments
  planwatch status --format json | jq -r '.workspaces[] | select(.health != \"ok\") | .name'")]
pub struct Args {
    /// Only these workspaces
    #[arg(value_name = "WORKSPACE")]
    names: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Status {
    workspaces: Vec<WorkspaceStatus>,
    channels: Vec<ChannelStatus>,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let (app, now) = (global.open().await?, Timestamp::now());
    let workspaces = history::status(&app, &args.scope.with(args.names), now).await?;
    let status = Status { workspaces, channels: alerts::channel_status(&app).await? };
    let problems: Vec<String> = status.channels.iter().filter_map(ChannelStatus::problem).collect();
    args.output.print(Forms {
        json: &status,
        document: &|| render::status(&status.workspaces, problems.clone(), Clock { now, zone: &app.config().timezone }),
        csv: &|| csv::status(&status.workspaces),
        warnings: problems.clone(),
        next_offset: None,
    })
}
