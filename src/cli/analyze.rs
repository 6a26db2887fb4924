//! `planwatch analyze`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output::{Format, print_json};
use crate::analyze::Options;
use crate::app::plan_file::read_plan;
use crate::source::modules::read_lifecycle;

#[derive(clap::Args)]
pub struct Args {
    plan: PathBuf,
    #[arg(long)]
    source: Option<PathBuf>,
    #[arg(long)]
    show_noise: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let lifecycle = args.source.as_deref().map(read_lifecycle);
    let options = Options { lifecycle, list_noise: args.show_noise, ..Options::default() };
    let analysis = read_plan(&args.plan, args.source.as_deref(), &options)?;
    print_json(&analysis)?;
    Ok(if analysis.errored { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
