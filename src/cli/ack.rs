//! `planwatch ack`.

use std::process::ExitCode;

use anyhow::Context;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::Global;
use super::output::{self, Format};
use crate::app::{App, alerts};
use crate::domain::time::{local_time, parse_future};
use crate::domain::tracked::{Status, StoredFinding};
use crate::render::text::{Cell, table, terminal};
use crate::render::words;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch ack f3a91c07b2 --reason \"planned migration, CHG-1234\"
  planwatch ack f3a91c07b2 --reason \"fix is in review\" --until 7d
  planwatch ack --list
  planwatch ack f3a91c07b2 --undo")]
pub struct Args {
    /// Findings, by the id that alerts and `findings` show
    #[arg(value_name = "ID", required_unless_present = "list")]
    ids: Vec<String>,
    /// Why it need not be told again
    #[arg(long, short, required_unless_present_any = ["list", "undo"])]
    reason: Option<String>,
    /// When the silence ends, such as 7d, friday or 2027-03-01 [default: when the finding changes]
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Who acknowledges it [default: your login name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// List the acknowledgements in force
    #[arg(long, conflicts_with_all = ["ids", "reason", "until", "by", "undo"])]
    list: bool,
    /// Take the acknowledgement back
    #[arg(long, conflicts_with_all = ["reason", "until", "by"])]
    undo: bool,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let app = global.open().await?;
    let (zone, now) = (app.config().timezone.clone(), Timestamp::now());
    let until = args.until.as_ref().map(|text| parse_future(text, now, &zone)).transpose().context("--until")?;
    let (findings, code) = match args.list {
        true => (alerts::acknowledged(&app, now).await?, ExitCode::SUCCESS),
        false => change(&app, &args, until, now).await,
    };
    match args.format {
        Format::Json => output::print_json(&json!({"findings": findings}))?,
        Format::Text if args.list => output::print(&list(&findings, &zone))?,
        Format::Text => output::print(&findings.iter().map(|finding| result(finding, &zone)).collect::<String>())?,
    }
    Ok(code)
}

/// One bad id does not stop the others.
async fn change(app: &App, args: &Args, until: Option<Timestamp>, now: Timestamp) -> (Vec<StoredFinding>, ExitCode) {
    let by = args.by.clone().unwrap_or_else(login_name);
    let (mut changed, mut code) = (Vec::new(), ExitCode::SUCCESS);
    for id in &args.ids {
        let result = match &args.reason {
            Some(reason) => alerts::acknowledge(app, id, &by, reason, until, now).await,
            None => alerts::undo_acknowledgement(app, id, now).await,
        };
        match result {
            Ok(finding) => changed.push(finding),
            Err(error) => {
                anstream::eprintln!("error: {error:#}");
                code = ExitCode::FAILURE;
            }
        }
    }
    (changed, code)
}

fn login_name() -> String {
    let named = |variable| std::env::var(variable).ok().filter(|name| !name.is_empty());
    let name = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(named);
    name.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}

fn result(stored: &StoredFinding, zone: &TimeZone) -> String {
    let effect = match (stored.status, stored.acknowledged.as_ref().map(|ack| ack.until)) {
        (Status::Resolved, _) => "is acknowledged, which resolves it".to_owned(),
        (_, Some(Some(until))) => format!("is acknowledged until it changes or {}", local_time(until, zone)),
        (_, Some(None)) => "is acknowledged until it changes".to_owned(),
        (_, None) => "is no longer acknowledged".to_owned(),
    };
    let subject = words::subject(&stored.finding);
    format!("{} ({} in {}) {effect}.\n", stored.id, terminal(&subject), terminal(&stored.workspace))
}

fn list(findings: &[StoredFinding], zone: &TimeZone) -> String {
    if findings.is_empty() {
        return "Nothing is acknowledged.\n".to_owned();
    }
    let rows = findings.iter().filter_map(|stored| {
        let ack = stored.acknowledged.as_ref()?;
        Some(vec![
            Cell::plain(&stored.id),
            Cell::severity(stored.finding.severity),
            Cell::plain(&stored.workspace),
            Cell::plain(words::subject(&stored.finding)),
            Cell::plain(&ack.by),
            Cell::plain(local_time(ack.at, zone)),
            Cell::plain(ack.until.map_or_else(|| "it changes".to_owned(), |until| local_time(until, zone))),
            Cell::plain(&ack.reason),
        ])
    });
    table(&["id", "severity", "workspace", "address", "by", "since", "until", "reason"], rows)
}
