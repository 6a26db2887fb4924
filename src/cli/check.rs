//! `planwatch check`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use rustix::fs::Access;
use serde::Serialize;
use serde_json::json;

use super::Global;
use super::output::{self, Format};
use crate::app::{alerts, fleet, roster};
use crate::config::{Config, Source, Workspace};
use crate::domain::run::Engine;
use crate::domain::time::local_time;
use crate::render::text::{self, BAD, Cell, DIM, GOOD};
use crate::render::words::count;
use crate::source::Sources;
use crate::terraform::find_engine;

const RUNS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch check
  planwatch check --config /etc/planwatch/planwatch.toml --format json

It fetches git sources, but plans nothing and sends nothing. Exits 1 if it finds a problem.")]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Serialize)]
struct Checked<'a> {
    name: &'a str,
    enabled: bool,
    discovered: bool,
    source: Option<String>,
    engine: Option<Engine>,
    schedule: Option<String>,
    next_runs: Vec<Timestamp>,
    note: Option<&'a str>,
    problems: Vec<String>,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let config = global.load_config()?;
    let sources = Sources::new(&config.data_dir);
    let survey = fleet::survey(&config, &sources).await;
    let now = Timestamp::now();
    let mut workspaces = Vec::new();
    for workspace in survey.workspaces.values() {
        let note = survey.notes.get(&workspace.name).map(String::as_str);
        workspaces.push(Checked { note, ..check(&config, &sources, workspace, now).await });
    }
    let mut problems: BTreeSet<String> = workspaces.iter().flat_map(|one| one.problems.clone()).collect();
    problems.extend(survey.unsearched.iter().cloned().chain(fleet::shared_problems(&config)));
    problems.extend(service_problems(&config));
    match args.format {
        Format::Text => output::print(&describe(&config, &workspaces, problems.is_empty(), now))?,
        Format::Json => output::print_json(&json!({
            "ok": problems.is_empty(),
            "timezone": config.timezone.iana_name(),
            "workspaces": workspaces,
            "channels": Vec::from_iter(config.alerts.channels.keys()),
            "problems": problems,
        }))?,
    }
    for problem in &problems {
        anstream::eprintln!("{} {}", text::paint(BAD, "error:"), text::terminal(problem));
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn check<'a>(config: &Config, sources: &Sources, workspace: &'a Workspace, now: Timestamp) -> Checked<'a> {
    let is_scanned = roster::is_scanned(workspace);
    let mut problems = if is_scanned { fleet::problems(workspace) } else { Vec::new() };
    if is_scanned && problems.is_empty() && workspace.git().is_some() {
        let failure = sources.inspect(workspace).await.err();
        problems.extend(failure.map(|failure| format!("workspaces.{}: {failure}", workspace.name)));
    }
    let schedule = workspace.schedule.iter().filter(|_| is_scanned);
    // The code decides the engine, and only a folder's is at hand.
    let is_readable = is_scanned && workspace.git().is_none();
    Checked {
        name: &workspace.name,
        enabled: workspace.enabled,
        discovered: workspace.discovered,
        source: workspace.source.as_ref().map(|source| source_text(source, config.base())),
        engine: workspace.engine.or_else(|| Some(find_engine(workspace).ok().filter(|_| is_readable)?.0)),
        schedule: workspace.schedule.as_ref().map(ToString::to_string),
        next_runs: schedule.flat_map(|schedule| schedule.slots_after(now, &config.timezone)).take(RUNS_SHOWN).collect(),
        note: None,
        problems,
    }
}

fn service_problems(config: &Config) -> Vec<String> {
    let tokens = config.http.secrets().filter(|_| config.http.enabled).filter_map(|token| token.reveal().err());
    let mut problems: Vec<_> =
        tokens.chain(alerts::check_channels(config).err()).map(|error| format!("{error:#}")).collect();
    let nearest = config.data_dir.ancestors().find(|dir| dir.exists());
    if !nearest.is_some_and(|dir| dir.is_dir() && rustix::fs::access(dir, Access::WRITE_OK).is_ok()) {
        problems.push(format!(
            "data_dir is {}, which cannot be written; name a folder that can",
            config.data_dir.display()
        ));
    }
    problems
}

fn source_text(source: &Source, base: &Path) -> String {
    match source {
        Source::Folder(folder) if folder.path == base => ".".to_owned(),
        Source::Folder(folder) => folder.path.strip_prefix(base).unwrap_or(&folder.path).display().to_string(),
        Source::Git(git) => {
            let reference = git.reference.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            format!("{}{reference} {}", git.remote.url, git.path.display()).trim_end().to_owned()
        }
    }
}

fn describe(config: &Config, workspaces: &[Checked<'_>], is_ok: bool, now: Timestamp) -> String {
    let zone = &config.timezone;
    let row = |one: &Checked<'_>| {
        let next = match one {
            _ if !one.problems.is_empty() => Cell::styled(BAD, "cannot run"),
            Checked { enabled: false, .. } => Cell::styled(DIM, "disabled"),
            Checked { source: None, .. } => Cell::styled(DIM, "plans come from ingest"),
            _ => Cell::plain(one.next_runs.iter().map(|time| local_time(*time, zone)).collect::<Vec<_>>().join(", ")),
        };
        let cells = [Some(one.name), one.engine.map(Engine::as_str), one.source.as_deref(), one.schedule.as_deref()];
        cells.map(|cell| Cell::plain(cell.unwrap_or("-"))).into_iter().chain([next]).collect()
    };
    let mut out = match workspaces {
        [] => "No workspace is configured. Add one under [workspaces.NAME], or a [[discover]] table.\n".to_owned(),
        _ => text::table(&["workspace", "engine", "source", "schedule", "next runs"], workspaces.iter().map(row)),
    };
    let notes = workspaces.iter().filter_map(|one| Some(format!("{}: {}", one.name, one.note?)));
    let channels = config.alerts.channels.iter().map(|(name, channel)| format!("Channel {name}: {}", channel.kind()));
    let no_channel =
        config.alerts.channels.is_empty().then(|| "No channel is configured, so nobody is alerted.".to_owned());
    let reports = config.reports.scheduled.iter().filter_map(|report| {
        Some(format!("Report {}: next on {}", report.name, local_time(report.schedule.next_after(now, zone)?, zone)))
    });
    out.push('\n');
    out.extend(
        notes.chain(channels).chain(no_channel).chain(reports).map(|line| format!("{}\n", text::terminal(&line))),
    );
    if is_ok {
        let (workspaces, zone) = (count(workspaces.len(), "workspace"), zone.iana_name().unwrap_or("UTC"));
        out += &format!("{} {workspaces}; times are in {zone}.\n", text::paint(GOOD, "The configuration is valid:"));
    }
    out
}
