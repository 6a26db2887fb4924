//! `planwatch report`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::Global;
use super::listing::{ScopeArgs, limit};
use super::output::{print, print_json};
use crate::app::report::{self, ENTRIES_SHOWN};
use crate::render::report::{html, markdown, text};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch report
  planwatch report --since 30d --label team=payments --format markdown
  planwatch report --format html > report.html")]
pub struct Args {
    /// Where the period starts, such as 14d, tuesday or 2027-01-05 [default: 7d]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// The most entries in a section, or `all` [default: 10, or all as JSON]
    #[arg(long, short = 'n', value_name = "N", value_parser = limit)]
    limit: Option<u32>,
    /// How the report is printed
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "table", alias = "terminal")]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Html,
}

pub async fn run(Args { since, scope, limit, format }: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let app = global.open().await?;
    let most = limit.unwrap_or(if format == Format::Json { u32::MAX } else { ENTRIES_SHOWN });
    let report = report::preview(&app, &scope.with(Vec::new()), since.as_deref(), most, Timestamp::now()).await?;
    match format {
        Format::Text => print(&text(&report))?,
        Format::Markdown => print(&markdown(&report))?,
        Format::Json => print_json(&report)?,
        Format::Html => print(&html(&report))?,
    }
    Ok(ExitCode::SUCCESS)
}
