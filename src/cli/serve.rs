//! `planwatch serve`.

use std::process::ExitCode;

use super::Global;
use crate::daemon;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch serve
  planwatch serve --config /etc/planwatch/planwatch.toml --log-format json

SIGHUP reloads the configuration. SIGTERM interrupts the runs under way and exits 0.")]
pub struct Args {}

pub async fn run(_args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    daemon::serve(global.load_config()?).await?;
    Ok(ExitCode::SUCCESS)
}
