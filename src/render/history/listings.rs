//! The tables of `status`, `findings` and `runs`.

use anstyle::Style;

use super::document::{Block, Document, plain};
use super::{Clock, caveats};
use crate::domain::finding::Severity;
use crate::domain::history::{
    FindingList, Health, ListedFinding, ListedRun, NewsCounts, SeverityCounts, WorkspaceStatus,
};
use crate::domain::run::{Run, RunStatus};
use crate::render::text::{BAD, DIM, GOOD, PLAIN, WARNING, severity_style};
use crate::render::words;

/// `problems` are those of the channels.
pub fn status(workspaces: &[WorkspaceStatus], problems: Vec<String>, clock: Clock) -> Document {
    let row = |one: &WorkspaceStatus| {
        let next = match (one.running, one.requested, one.next_run) {
            (Some(_), ..) => "running now".to_owned(),
            (None, true, _) => "requested".to_owned(),
            (None, false, next) => next.map_or("-".to_owned(), |time| clock.time(time)),
        };
        let last = one.last_complete_at.map_or("never".to_owned(), |time| format!("{} ago", clock.since(time)));
        vec![plain(&one.name), (health_style(one.health), one.health.to_string()), open(one), plain(last), plain(next)]
    };
    let headers = vec!["Workspace", "Plans", "Open findings", "Last complete plan", "Next run"];
    let failures = workspaces.iter().filter(|one| one.health == Health::Failing).filter_map(|one| {
        let run = one.last_run.as_ref()?;
        Some(format!("{} (run {}): {}", one.name, run.id, run.failure.as_ref()?))
    });
    let with = |health| workspaces.iter().filter(|one| one.health == health).count();
    let behind = match (with(Health::Stale), with(Health::Unchecked)) {
        (0, 0) => None,
        (0, _) => Some("Unchecked workspaces have no plan yet: run `planwatch scan`, or `planwatch ingest` one."),
        _ => Some("Stale workspaces have missed two runs: is `planwatch serve` running?"),
    };
    let mut document = Document::default();
    document
        .add(Block::Table(headers, workspaces.iter().map(row).collect()))
        .lines(PLAIN, workspaces.is_empty().then_some("No workspace matches, or none has been discovered yet."))
        .lines(BAD, failures.chain(problems))
        .lines(WARNING, behind);
    document
}

fn health_style(health: Health) -> Style {
    match health {
        Health::Failing => BAD,
        Health::Stale | Health::Unchecked => WARNING,
        Health::Ok => PLAIN,
        Health::Disabled | Health::Removed => DIM,
    }
}

fn open(workspace: &WorkspaceStatus) -> (Style, String) {
    match (workspace.open.worst_first().into_iter().find(|(_, count)| *count > 0), workspace.health) {
        (Some((worst, _)), _) => (severity_style(worst), severity_tally(workspace.open)),
        (None, Health::Ok) => (GOOD, "none".to_owned()),
        (None, _) => (DIM, "unknown".to_owned()),
    }
}

/// `1 critical, 3 high`.
fn severity_tally(counts: SeverityCounts) -> String {
    let present = counts.worst_first().into_iter().filter(|(_, count)| *count > 0);
    present.map(|(severity, count)| format!("{count} {severity}")).collect::<Vec<_>>().join(", ")
}

pub(super) fn severity(severity: Severity) -> (Style, String) {
    (severity_style(severity), severity.to_string())
}

pub(super) fn paths(paths: &[String]) -> (Style, String) {
    plain(words::list(paths, 3))
}

pub fn findings(list: &FindingList, clock: Clock) -> Document {
    let row = |ListedFinding { stored, opened_at, .. }: &ListedFinding| {
        let state = match (stored.outcome, &stored.acknowledged, &stored.ignored) {
            (Some(outcome), ..) => (DIM, format!("resolved: {outcome}")),
            (None, Some(_), _) => (DIM, "acknowledged".to_owned()),
            (None, None, Some(_)) => (DIM, "ignored".to_owned()),
            (None, None, None) => plain(stored.status),
        };
        let finding = &stored.finding;
        let what = [plain(&stored.id), severity(finding.severity), plain(finding.kind), state];
        let place = [plain(&stored.workspace), plain(words::subject(finding)), paths(&finding.paths)];
        what.into_iter().chain([plain(clock.time(*opened_at))]).chain(place).collect()
    };
    let headers = vec!["Id", "Severity", "Kind", "Status", "Opened", "Workspace", "Address", "Paths"];
    let none = if list.caveats.is_empty() { "No findings match." } else { "No findings on record match." };
    let mut document = Document::default();
    document
        .lines(PLAIN, list.at.map(|time| format!("Open at {}:", clock.time(time))))
        .add(Block::Table(headers, list.findings.iter().map(row).collect()))
        .lines(PLAIN, list.findings.is_empty().then_some(none))
        .lines(WARNING, caveats(&list.caveats, clock));
    document
}

pub fn runs(runs: &[ListedRun], clock: Clock) -> Document {
    let row = |ListedRun { run, news }: &ListedRun| {
        let style = match run.status {
            RunStatus::Failed | RunStatus::Partial => BAD,
            RunStatus::Complete => PLAIN,
            RunStatus::Running | RunStatus::Interrupted => DIM,
        };
        let commit = run.commit.as_deref().map_or("-".to_owned(), |id| id.chars().take(7).collect());
        let when = [plain(run.id), plain(clock.time(run.started_at)), plain(took(run).unwrap_or("-".to_owned()))];
        let how = [plain(&run.workspace), (style, run.status.to_string()), plain(run.trigger), plain(commit)];
        when.into_iter().chain(how).chain([plain(result(run, *news))]).collect()
    };
    let headers = vec!["Run", "Started", "Took", "Workspace", "Status", "Trigger", "Commit", "Result"];
    let mut document = Document::default();
    document
        .add(Block::Table(headers, runs.iter().map(row).collect()))
        .lines(PLAIN, runs.is_empty().then_some("No runs match."));
    document
}

pub(super) fn took(run: &Run) -> Option<String> {
    Some(format!("{:.1} s", run.finished_at?.duration_since(run.started_at).as_secs_f64()))
}

fn result(run: &Run, news: NewsCounts) -> String {
    let counts = [(news.opened, "opened"), (news.changed, "changed"), (news.resolved, "resolved")];
    let news = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    let parts: Vec<String> = (run.speculative.then(|| "speculative".to_owned()).into_iter())
        .chain(news)
        .chain(run.failure.as_ref().map(|failure| failure.cause.clone()))
        .collect();
    if parts.is_empty() && run.status == RunStatus::Complete { "no news".to_owned() } else { parts.join(", ") }
}
