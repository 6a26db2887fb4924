//! The command line: a file per command. Results go to stdout, progress and logs to stderr.

mod ack;
mod analyze;
mod check;
mod completions;
mod db;
mod diff;
mod findings;
mod global;
mod history;
mod ingest;
mod init;
mod listing;
mod notify;
mod output;
mod report;
mod runs;
mod scan;
mod serve;
mod show;
mod status;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use global::Global;

/// A `--fail-on` gate tripped. Like Terraform, we keep 1 for errors.
const GATE_TRIPPED: u8 = 2;

/// Plans Terraform workspaces on a schedule, and tells you what would be destroyed or has drifted.
#[derive(Parser)]
#[command(name = "planwatch", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

const EXAMPLES: &str = "Examples:
  planwatch init infra/     Find root modules and write planwatch.toml
  planwatch scan            Plan every workspace once
  planwatch serve           Keep planning on schedule, and alert
  terraform show -json tfplan | planwatch analyze - --fail-on data-loss

Exit codes: 0 done, 1 error or failed plan, 2 a --fail-on gate tripped.";

#[derive(Subcommand)]
// Only the chosen command's options are built, which `analyze` feels on a small plan.
#[command(defer = true)]
enum Command {
    /// Find root modules and write a commented planwatch.toml
    Init(init::Args),
    /// Validate the configuration, tools, sources and channels, and show the next runs
    Check(check::Args),
    /// Run the daemon: schedules, alerts, reports and web pages
    Serve(serve::Args),
    /// Plan workspaces once, now, and deliver what is queued
    Scan(scan::Args),
    /// Review one plan; needs no configuration or database
    Analyze(analyze::Args),
    /// Record a plan made elsewhere as a run
    Ingest(ingest::Args),
    /// Show what is wrong now, and what has not been checked
    Status(status::Args),
    /// List findings, open now or at any past time
    Findings(findings::Args),
    /// List runs
    Runs(runs::Args),
    /// Show one finding or run in full
    Show(show::Args),
    /// Compare two runs or two plan files
    Diff(diff::Args),
    /// Show everything that happened to a resource
    History(history::Args),
    /// Acknowledge a finding, so that it stays silent until it changes
    Ack(ack::Args),
    /// Print the weekly report
    Report(report::Args),
    /// Test a channel, or send refused messages again
    Notify(notify::Args),
    /// Back up, check, prune or copy the database
    Db(db::Args),
    /// Print shell completions, the man page or the configuration's JSON Schema
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap would exit 2, which here means a tripped gate.
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match run(cli) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            anstream::eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { command, global }: Cli) -> anyhow::Result<ExitCode> {
    let global = &global;
    match command {
        Command::Analyze(args) => analyze::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Serve(args) => global.block_on("info", serve::run(args, global)),
        Command::Init(args) => global.block_on("warn", init::run(args, global)),
        Command::Check(args) => global.block_on("warn", check::run(args, global)),
        Command::Scan(args) => global.block_on("warn", scan::run(args, global)),
        Command::Ingest(args) => global.block_on("warn", ingest::run(args, global)),
        Command::Status(args) => global.block_on("warn", status::run(args, global)),
        Command::Findings(args) => global.block_on("warn", findings::run(args, global)),
        Command::Runs(args) => global.block_on("warn", runs::run(args, global)),
        Command::Show(args) => global.block_on("warn", show::run(args, global)),
        Command::Diff(args) => global.block_on("warn", diff::run(args, global)),
        Command::History(args) => global.block_on("warn", history::run(args, global)),
        Command::Ack(args) => global.block_on("warn", ack::run(args, global)),
        Command::Report(args) => global.block_on("warn", report::run(args, global)),
        Command::Notify(args) => global.block_on("warn", notify::run(args, global)),
        Command::Db(args) => global.block_on("warn", db::run(args, global)),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
