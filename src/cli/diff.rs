//! `planwatch diff`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Global;
use super::listing::{Forms, Output, run_id};
use crate::app::{App, history};
use crate::domain::history::Diff;
use crate::render::history::{self as render, Clock, csv};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch diff billing               Its last two plans: did my fix work?
  planwatch diff 1042                  That run against the plan before it
  planwatch diff 1017 1042             Any two runs
  planwatch diff old.json new.json     Two plan files; needs no configuration
  planwatch diff 1042 tfplan           A run against a plan that you have just made")]
pub struct Args {
    /// A run or a plan file; alone, a workspace or a run
    from: Option<String>,
    /// A run or a plan file
    to: Option<String>,
    /// Compare this workspace's last two plans
    #[arg(long, short, value_name = "NAME", conflicts_with = "from")]
    workspace: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let now = Timestamp::now();
    let (diff, zone) = match (args.from.or(args.workspace), args.to) {
        (Some(from), Some(to)) if run_id(&from).is_none() && run_id(&to).is_none() => {
            ensure!(from != "-" || to != "-", "only one of the two plans can come from stdin");
            (history::diff_files(Path::new(&from), Path::new(&to))?, TimeZone::UTC)
        }
        (from, to) => {
            let app = global.open().await?;
            (stored(&app, from.as_deref(), to.as_deref(), now).await?, app.config().timezone.clone())
        }
    };
    args.output.print(Forms {
        json: &diff,
        document: &|| render::diff(&diff, Clock { now, zone: &zone }),
        csv: &|| csv::diff(&diff),
        warnings: diff.warnings.clone(),
        next_offset: None,
    })
}

/// At least one of the two plans is in the history.
async fn stored(app: &App, from: Option<&str>, to: Option<&str>, now: Timestamp) -> anyhow::Result<Diff> {
    let is_workspace = |name: &str| app.config().workspaces.contains_key(name);
    let operand = |text| run_id(text).map_or(history::Operand::File(Path::new(text)), history::Operand::Run);
    Ok(match (from, to) {
        (Some(from), Some(to)) => history::diff_operands(app, operand(from), operand(to)).await?,
        (Some(name), None) if !is_workspace(name) && Path::new(name).is_file() => {
            bail!("{name} is one plan; name a second plan file or a run to compare it with")
        }
        (name, _) => match name.filter(|name| !is_workspace(name)).and_then(run_id) {
            Some(run) => history::diff_from_previous(app, run).await?,
            None => history::diff_latest(app, name, now).await?,
        },
    })
}
