//! `planwatch analyze`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;

use super::GATE_TRIPPED;
use super::output::{print, print_json};
use crate::analyze::catalogue::Catalogue;
use crate::analyze::gate::{FailOn, Gate};
use crate::analyze::lifecycle::Lifecycle;
use crate::analyze::{DEFAULT_COPY_RATE, Options};
use crate::app::plan_file::read_plan;
use crate::domain::finding::Kind;
use crate::render::analysis::Review;
use crate::source::modules::read_lifecycle;

const EXAMPLES: &str = "Examples:
  planwatch analyze tfplan --source .
  terraform show -json tfplan | planwatch analyze - --format markdown > comment.md
  planwatch analyze plan.json --fail-on data-loss,guard_removed --allow aws_db_instance.old
  planwatch analyze plan.json --fail-on high --max-data-loss 1

Exit codes: 0 done, 1 error or errored plan, 2 the gate failed. A partial plan never passes a gate.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The output of `show -json`, or a saved plan; - reads stdin
    plan: PathBuf,
    /// The root module, to read lifecycle settings and give each finding a file and line
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// How the result is printed
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    /// List the drift that was set aside as noise, with the reason
    #[arg(long)]
    show_noise: bool,
    /// List audit findings instead of counting them
    #[arg(long, alias = "audit", requires = "source")]
    show_audit: bool,
    /// Overrule the catalogue on whether a type holds data
    #[arg(long, value_name = "TYPE[=false]", value_delimiter = ',', value_parser = type_override)]
    holds_data: Vec<(String, bool)>,
    /// Megabytes a second, for the copy time of a replaced data store
    #[arg(long, value_name = "MB", default_value_t = DEFAULT_COPY_RATE, value_parser = clap::value_parser!(u32).range(1..))]
    copy_rate: u32,
    /// Exit 2 on data-loss, on a severity or worse, or on kinds such as replace,destroy,drift
    #[arg(long, value_name = "WHAT", value_delimiter = ',', help_heading = "Gate")]
    fail_on: Vec<FailOn>,
    /// Let the destroy or replacement at this exact address pass --fail-on; repeat for more
    #[arg(long, value_name = "ADDRESS", help_heading = "Gate")]
    allow: Vec<String>,
    /// Exit 2 when more than N data stores go, allowed or not
    #[arg(long, value_name = "N", help_heading = "Gate")]
    max_data_loss: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[value(alias = "table", alias = "terminal")]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

fn type_override(text: &str) -> Result<(String, bool), &'static str> {
    let (name, holds) = text.split_once('=').unwrap_or((text, "true"));
    let holds = holds.trim().to_ascii_lowercase().parse().map_err(|_| "write TYPE, TYPE=true or TYPE=false")?;
    Ok((name.to_owned(), holds))
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options {
        catalogue: Catalogue::with_overrides(args.holds_data),
        copy_rate: Some(args.copy_rate),
        lifecycle: args.source.as_deref().map(read_source).transpose()?,
        list_noise: args.show_noise,
        ..Options::default()
    };
    ensure!(
        !args.fail_on.contains(&FailOn::Kind(Kind::Audit))
            || options.lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.unread.is_empty()),
        "--fail-on audit needs --source with all of the code readable; run without --fail-on to see what is not"
    );
    let analysis = read_plan(&args.plan, args.source.as_deref(), &options)?;
    let allow = args.allow.iter().map(|address| address.trim().to_owned()).collect();
    let gate = Gate { fail_on: args.fail_on, allow, max_data_loss: args.max_data_loss };
    let review = Review {
        analysis: &analysis,
        lifecycle_unknown: options.lifecycle.as_ref().map_or(&[], |lifecycle| &lifecycle.unread),
        verdict: gate.judge(&analysis),
        gate: &gate,
        show_audit: args.show_audit,
    };
    let printed = match args.format {
        Format::Text => print(&review.to_terminal()),
        Format::Markdown => print(&review.to_markdown()),
        Format::Json => print_json(&review),
    };
    // A reader that stops early, such as `head`, must not turn a failed gate into a pass.
    printed.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    if args.format != Format::Text {
        // Those formats go to a file or a program, and the job's log should still say what is wrong.
        anstream::eprint!("{}", review.warnings());
    }
    Ok(match review.verdict.passed {
        _ if analysis.errored => ExitCode::FAILURE,
        Some(false) => GATE_TRIPPED.into(),
        Some(true) | None => ExitCode::SUCCESS,
    })
}

fn read_source(folder: &Path) -> anyhow::Result<Lifecycle> {
    ensure!(folder.is_dir(), "--source {} is not a folder; give the root module that was planned", folder.display());
    Ok(read_lifecycle(folder))
}
