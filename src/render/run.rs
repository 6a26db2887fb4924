//! What a run that has just ended found, for the terminal.

use std::fmt::Write;

use super::text::{BAD, BOLD, Cell, DIM, GOOD, WARNING, paint, table};
use super::words;
use crate::domain::finding::{Finding, Kind};
use crate::domain::news::{FindingEvent, RunNews};
use crate::domain::run::RunStatus;
use crate::domain::tracked::EventKind;

const EVENTS_SHOWN: usize = 50;

/// `open` is every finding that is open after the run, or a speculative plan's own.
pub fn summary<'a>(news: &RunNews, open: impl IntoIterator<Item = &'a Finding>) -> String {
    let run = &news.run;
    let (audit, open): (Vec<&Finding>, Vec<_>) = open.into_iter().partition(|finding| finding.kind == Kind::Audit);
    let tally = words::tally(open.iter().copied());
    let (style, verdict) = match run.status {
        RunStatus::Complete if open.is_empty() => (GOOD, "clean".to_owned()),
        RunStatus::Complete => (WARNING, tally),
        status if open.is_empty() => (BAD, status.to_string()),
        status => (BAD, format!("{status}; open: {tally}")),
    };
    let mut detail = format!("run {}", run.id);
    if !audit.is_empty() {
        let _ = write!(detail, ", {}", words::tally(audit));
    }
    let mut text = format!("{}: {} ({})\n", paint(BOLD, &run.workspace), paint(style, &verdict), paint(DIM, &detail));
    if let Some(failure) = &run.failure {
        let _ = writeln!(text, "  {}", paint(BAD, &failure.to_string()));
    }

    let events: Vec<_> = news.events.iter().filter(|event| event.finding.finding.kind != Kind::Audit).collect();
    if !events.is_empty() {
        let rows = events.iter().take(EVENTS_SHOWN).map(|event| row(event, news.first_run));
        text.extend(table(&["NEWS", "SEVERITY", "ID", "FINDING"], rows).lines().map(|line| format!("  {line}\n")));
    }
    if events.len() > EVENTS_SHOWN {
        let _ = writeln!(text, "  and {} more: planwatch show {}", events.len() - EVENTS_SHOWN, run.id);
    }
    text
}

fn row(event: &FindingEvent, first_run: bool) -> Vec<Cell> {
    let finding = &event.finding.finding;
    let news = match (event.event, event.outcome) {
        _ if event.is_data_loss() => Cell::styled(BAD, "APPLIED"),
        (_, Some(outcome)) => Cell::plain(format!("resolved, {outcome}")),
        (EventKind::Opened, _) if first_run => Cell::plain("already there"),
        (kind, _) => Cell::plain(kind),
    };
    let what = match event.event {
        EventKind::Resolved => format!("{} of {}", words::noun(finding.kind), words::subject(finding)),
        _ => format!("{} {}", words::subject(finding), words::what(finding)),
    };
    vec![news, Cell::severity(event.severity()), Cell::plain(&event.finding.id), Cell::plain(what)]
}
