//! `planwatch db`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Global;
use super::output::{Format, print, print_json};
use crate::app::{App, KEY_FILE, history};
use crate::domain::time::local_time;
use crate::render::words::count;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch db backup /backups/planwatch-$(date +%F).db
  planwatch db check
  planwatch db prune
  planwatch db copy --to postgres://planwatch@db.example.com/planwatch")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// How the result is printed
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a copy of the SQLite history, also while the daemon runs
    #[command(after_help = "Examples:\n  planwatch db backup /backups/planwatch-$(date +%F).db")]
    Backup {
        /// A file that is not there yet
        file: PathBuf,
    },
    /// Look for damage, changing nothing; exits 1 if there is any
    #[command(after_help = "Examples:\n  planwatch db check --format json")]
    Check,
    /// Drop now what is older than retention_days, as the daemon does by itself
    #[command(after_help = "Examples:\n  PLANWATCH_RETENTION_DAYS=90 planwatch db prune")]
    Prune,
    /// Copy the SQLite history, whole, into an empty PostgreSQL database
    #[command(after_help = "Examples:\n  planwatch db copy --to postgres://planwatch@db.example.com/planwatch")]
    Copy {
        /// The PostgreSQL database [default: database_url]
        #[arg(long, value_name = "URL")]
        to: Option<String>,
        #[arg(hide = true, conflicts_with = "to")]
        url: Option<String>,
    },
}

fn key_reminder() -> String {
    format!("The digest key needs its own copy: it is {KEY_FILE} in data_dir, unless digest_key is configured.")
}

pub async fn run(Args { command, format }: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let (result, text) = match command {
        Command::Backup { file } => backup(global, &file).await?,
        Command::Check => check(global).await?,
        Command::Prune => prune(global).await?,
        Command::Copy { to, url } => copy(global, to.or(url)).await?,
    };
    match format {
        Format::Text => print(&format!("{text}\n"))?,
        Format::Json => print_json(&result)?,
    }
    ensure!(result["ok"] != false, "the database is damaged, and was left as it is; restore a backup");
    Ok(ExitCode::SUCCESS)
}

async fn backup(global: &Global, file: &Path) -> anyhow::Result<(Value, String)> {
    let bytes = history::backup(&*global.open().await?, file).await?;
    let note = key_reminder();
    let text = format!("Wrote {} ({:.1} MB).\n{note}", file.display(), bytes as f64 / 1e6);
    Ok((json!({"file": file.display().to_string(), "bytes": bytes, "note": note}), text))
}

async fn check(global: &Global) -> anyhow::Result<(Value, String)> {
    let problems = history::check(&*global.open().await?).await?;
    let text = if problems.is_empty() { "The database is ok.".to_owned() } else { problems.join("\n") };
    Ok((json!({"ok": problems.is_empty(), "problems": problems}), text))
}

async fn prune(global: &Global) -> anyhow::Result<(Value, String)> {
    let app = App::open_checked(global.load_config()?).await?;
    let pruned = history::prune(&app, Timestamp::now()).await?;
    let counts = [(pruned.findings, "resolved finding"), (pruned.runs, "run"), (pruned.reports, "report")];
    let counts = counts.map(|(number, noun)| count(number as usize, noun)).join(", ");
    let text = format!("Dropped from before {}: {counts}.", local_time(pruned.before, &app.config().timezone));
    Ok((json!(pruned), text))
}

async fn copy(global: &Global, url: Option<String>) -> anyhow::Result<(Value, String)> {
    let config = global.load_config()?;
    let url = match url {
        Some(url) => url.into(),
        None => config.database_url.as_ref().context("say where to copy: set database_url, or pass --to")?.reveal()?,
    };
    let tables = BTreeMap::from_iter(history::copy_to_postgres(&config, url).await?);
    let note = key_reminder();
    let text = format!(
        "Copied {} rows in {} tables. With database_url set, the SQLite file is no longer used.\n{note}",
        tables.values().sum::<u64>(),
        tables.len(),
    );
    Ok((json!({"tables": tables, "note": note}), text))
}
