//! One finding or one run in full.

use super::changes::{entry, timeline};
use super::document::{Block, Document, plain};
use super::listings::took;
use super::{Clock, caveats};
use crate::domain::alert::Telling;
use crate::domain::finding::Finding;
use crate::domain::history::{FindingDetail, PlanFinding, RunDetail, is_repeat_offender};
use crate::domain::report::Entry;
use crate::domain::run::{Run, RunStatus, Timings};
use crate::domain::tracked::{Cause, StoredFinding};
use crate::render::text::{BAD, PLAIN, WARNING};
use crate::render::words;

pub const REPEAT_ADVICE: &str =
    "It comes back after each fix: find out who or what owns it, or hand it over through ignore_changes.";

/// Why it is so, what follows, and what to do.
pub fn explanation(finding: &Finding) -> Vec<String> {
    let notes = finding.notes.iter().flat_map(|note| note.text.lines()).map(str::to_owned);
    words::why(finding).into_iter().chain(notes).chain(words::next_step(finding).map(str::to_owned)).collect()
}

pub fn finding(detail: &FindingDetail, clock: Clock) -> Document {
    let stored = &detail.finding.stored;
    let finding = &stored.finding;
    let repeats = is_repeat_offender(finding.kind, detail.finding.reopenings + 1);
    let mut document = Document::default();
    document
        .heading(format!("{} {}", words::subject(finding), words::what(finding)))
        .lines(PLAIN, explanation(finding).into_iter().chain(repeats.then(|| REPEAT_ADVICE.to_owned())))
        .add(Block::Fields(finding_fields(stored, clock)))
        .lines(WARNING, caveats(&detail.caveats, clock));
    if let Some(cause) = stored.cause.as_ref().map(cause_lines).filter(|lines| !lines.is_empty()) {
        document.heading("Cause").lines(PLAIN, cause);
    }
    document.heading("Timeline").add(timeline(&detail.events, false, clock));
    if !detail.told.is_empty() {
        let row = |one: &Telling| {
            vec![
                plain(clock.time(one.delivered_at.unwrap_or(one.at))),
                plain(one.event),
                plain(one.verdict),
                plain(&one.text),
            ]
        };
        let headers = vec!["When", "Event", "Verdict", "Detail"];
        document.heading("Who was told").add(Block::Table(headers, detail.told.iter().map(row).collect()));
    }
    if let Some(command) = detail.values_command.clone() {
        document.heading("To see the values, on your own machine").add(Block::Command(command));
    }
    document
}

fn finding_fields(stored: &StoredFinding, clock: Clock) -> Vec<(&'static str, Option<String>)> {
    let finding = &stored.finding;
    let status = match stored.resolved_at.zip(stored.outcome) {
        Some((time, outcome)) => format!("resolved {}, {outcome}: {}", clock.time(time), outcome.explain()),
        None => stored.status.to_string(),
    };
    let acknowledged = stored.acknowledged.as_ref().map(|ack| {
        let until = ack.until.map_or("it changes".to_owned(), |time| clock.time(time));
        format!("by {} at {}, until {until}: {}", ack.by, clock.time(ack.at), ack.reason)
    });
    vec![
        ("Finding", Some(stored.id.clone())),
        ("Workspace", Some(stored.workspace.clone())),
        ("Kind", Some(format!("{}, {}", finding.kind, finding.severity))),
        ("Status", Some(status)),
        ("Paths", (!finding.paths.is_empty()).then(|| finding.paths.join(", "))),
        ("Declared in", words::location(finding)),
        ("First seen", Some(clock.time_and_age(stored.first_seen))),
        ("Last seen", Some(clock.time_and_age(stored.last_seen))),
        ("Acknowledged", acknowledged),
        ("Ignored", stored.ignored.clone()),
    ]
}

fn cause_lines(cause: &Cause) -> Vec<String> {
    let commits = cause.commits.iter().flat_map(|commits| &commits.touching);
    let commits = commits.map(|commit| format!("{:.12} {} ({})", commit.id, commit.subject, commit.author));
    words::cause(cause).into_iter().chain(commits).collect()
}

pub fn run(detail: &RunDetail, clock: Clock) -> Document {
    let run = &detail.run;
    let in_full = |one: &PlanFinding| Entry { details: explanation(&one.finding), ..entry(one) };
    let mut document = Document::default();
    document
        .heading(format!("Run {} of {}: {}", run.id, run.workspace, run.status))
        .add(Block::Fields(run_fields(run, clock)))
        .lines(BAD, run.failure.as_ref().map(ToString::to_string))
        .lines(WARNING, &detail.warnings);
    if !detail.findings.is_empty() {
        let tally = words::tally(detail.findings.iter().map(|one| &one.finding));
        document
            .heading(format!("Findings: {tally}"))
            .add(Block::Entries(detail.findings.iter().map(in_full).collect()));
    } else if run.status == RunStatus::Complete {
        document.lines(PLAIN, ["No findings."]);
    }
    if !detail.events.is_empty() {
        document.heading("News").add(timeline(&detail.events, true, clock));
    }
    document
}

fn run_fields(run: &Run, clock: Clock) -> Vec<(&'static str, Option<String>)> {
    let (counts, tools) = (run.counts, &run.toolchain);
    let joined = |parts: Vec<String>, between| (!parts.is_empty()).then(|| parts.join(between));
    let Timings { init_ms, plan_ms, show_ms } = run.timings;
    let steps = [("init", init_ms), ("plan", plan_ms), ("show", show_ms)].into_iter();
    let steps = steps.filter_map(|(step, ms)| Some(format!("{step} {:.1} s", f64::from(ms?) / 1000.0)));
    let engine = tools.engine.map(|engine| engine.to_string()).into_iter().chain(tools.version.clone());
    let providers = tools.providers.iter().map(|(name, version)| format!("{name} {version}"));
    let planned = matches!(run.status, RunStatus::Complete | RunStatus::Partial);
    let plan = format!("{} to add, {} to change, {} to destroy", counts.add, counts.change, counts.destroy);
    let state = [words::count(counts.resources as usize, "resource")].into_iter();
    let state = state.chain(run.serial.map(|serial| format!("serial {serial}")));
    let speculative = if run.speculative { "; speculative, so it changed no finding" } else { "" };
    vec![
        ("Started", Some(clock.time_and_age(run.started_at))),
        ("Trigger", Some(format!("{}{speculative}", run.trigger))),
        ("Took", joined(took(run).into_iter().chain(steps).collect(), ", ")),
        ("Commit", run.commit.clone()),
        ("Engine", joined(engine.collect(), " ")),
        ("Providers", joined(providers.collect(), ", ")),
        ("Planned", run.route.map(|route| route.explain().to_owned())),
        ("Plan", planned.then_some(plan)),
        ("State", joined(state.collect(), ", ").filter(|_| planned)),
        (
            "Noise",
            (counts.noise > 0).then(|| format!("set aside on {}", words::count(counts.noise as usize, "resource"))),
        ),
    ]
}
