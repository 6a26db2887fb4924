//! What changed between two plans, and over a resource's life.

use super::details::REPEAT_ADVICE;
use super::document::{Block, Document, plain};
use super::listings::{paths, severity};
use super::{Clock, caveats};
use crate::domain::finding::{Finding, Kind};
use crate::domain::history::{Change, Diff, History, KindSummary, PlanFinding, Resolution, Side, TimelineEvent};
use crate::domain::report::Entry;
use crate::domain::time::rough_length;
use crate::domain::tracked::Outcome;
use crate::render::text::{PLAIN, WARNING};
use crate::render::words;

const PATHS_NAMED: usize = 12;

pub(super) fn entry(PlanFinding { id, finding }: &PlanFinding) -> Entry {
    Entry {
        severity: Some(finding.severity),
        text: format!("{} {}", words::subject(finding), words::what(finding)),
        address: Some(finding.address.clone()),
        details: words::why(finding).into_iter().collect(),
        finding: id.clone(),
        link: None,
    }
}

pub fn diff(diff: &Diff, clock: Clock) -> Document {
    let changed = |change: &Change| Entry { details: change_details(change), ..entry(&change.after) };
    let sections = [
        ("New", diff.opened.iter().map(entry).collect::<Vec<_>>()),
        ("Changed", diff.changed.iter().map(changed).collect()),
        ("Gone", diff.resolved.iter().map(resolution).collect()),
        ("Not seen, and not known to be gone", diff.unverified.iter().map(entry).collect()),
    ];
    let same = sections.iter().all(|(_, entries)| entries.is_empty());
    let verdict =
        if diff.from.complete && diff.to.complete { "No finding differs." } else { "No difference is known." };
    let mut document = Document::default();
    document
        .heading(format!("From {} to {}", side(&diff.from, clock), side(&diff.to, clock)))
        .lines(PLAIN, toolchain_changes(diff).into_iter().chain(same.then(|| verdict.to_owned())))
        .lines(WARNING, &diff.warnings);
    // What a fix left standing is part of the answer; weak settings and bookkeeping only need counting.
    let (standing, minor): (Vec<_>, Vec<_>) = diff.unchanged.iter().partition(|one| one.finding.alerts_by_default());
    for (title, entries) in sections.into_iter().chain([("Still there", standing.into_iter().map(entry).collect())]) {
        if !entries.is_empty() {
            document.heading(format!("{title} ({})", entries.len())).add(Block::Entries(entries));
        }
    }
    let minor = (!minor.is_empty()).then(|| words::tally(minor.iter().map(|one| &one.finding)));
    document.lines(PLAIN, minor.map(|tally| format!("In both plans as well: {tally}.")));
    document
}

fn side(side: &Side, clock: Clock) -> String {
    match &side.run {
        Some(run) => format!("{} ({}, {})", side.name, run.workspace, clock.time(run.started_at)),
        None => side.name.clone(),
    }
}

fn toolchain_changes(diff: &Diff) -> Vec<String> {
    let (Some(from), Some(to)) = (&diff.from.run, &diff.to.run) else { return Vec::new() };
    let (old, new) = (&from.toolchain, &to.toolchain);
    let providers = new.providers.iter().map(|(name, version)| (&**name, old.providers.get(name), Some(version)));
    let own = [
        ("The commit", from.commit.as_ref(), to.commit.as_ref()),
        ("The engine", old.version.as_ref(), new.version.as_ref()),
    ];
    let went = |(name, from, to): (&str, Option<&String>, Option<&String>)| {
        (from? != to?).then_some(format!("{name} went from {:.12} to {:.12}.", from?, to?))
    };
    own.into_iter().chain(providers).filter_map(went).collect()
}

fn resolution(Resolution { before, outcome }: &Resolution) -> Entry {
    let finding = &before.finding;
    let how = match outcome {
        Some(Outcome::Applied) if finding.loses_data() => "it was applied, and the data went with it",
        Some(outcome) => outcome.explain(),
        None => "the second plan does not have it",
    };
    let outcome = outcome.map(|outcome| format!(" {outcome}")).unwrap_or_default();
    let text = format!("{}: {}{outcome}; {how}", words::subject(finding), finding.kind);
    Entry { text, details: Vec::new(), ..entry(before) }
}

/// Sentences on how the finding differs.
pub fn change_details(change: &Change) -> Vec<String> {
    let (before, after) = (&change.before, &change.after.finding);
    let moved = |what: &str, part: fn(&Finding) -> Option<String>| {
        let [from, to] = [before, after].map(|finding| part(finding).unwrap_or("none".to_owned()));
        (from != to).then(|| format!("{what} went from {from} to {to}."))
    };
    let details = [
        path_change(change),
        moved("Its address", |finding| Some(finding.address.clone())),
        moved("Its severity", |finding| Some(finding.severity.to_string())),
        moved("Its order", |finding| finding.order.map(|order| order.to_string())),
        moved("The drift", |finding| finding.drift.map(|drift| drift.to_string())),
        moved("Terraform's reason", |finding| finding.reason.clone()),
    ];
    let mut details: Vec<String> = details.into_iter().flatten().collect();
    if details.is_empty() {
        details.push("It drifted to another value.".to_owned());
    }
    details
}

/// `ami no longer forces the replacement, but subnet_id still does.`
fn path_change(change: &Change) -> Option<String> {
    let (does, do_) = match change.after.finding.kind {
        Kind::Replace => ("forces the replacement", "force the replacement"),
        Kind::Drift | Kind::GuardRemoved => ("differs", "differ"),
        _ => ("changes", "change"),
    };
    let clause = |paths: &[String], when, [one, several]: [&str; 2]| {
        let verb = if paths.len() == 1 { one } else { several };
        (!paths.is_empty()).then(|| format!("{} {when} {verb}", words::list(paths, PATHS_NAMED)))
    };
    let removed = clause(&change.paths_removed, "no longer", [does, do_]);
    let added = clause(&change.paths_added, "now", if removed.is_some() { ["does", "do"] } else { [does, do_] });
    let kept = clause(&change.paths_kept, "still", ["does", "do"]);
    let joint = if removed.is_some() { ", but " } else { ", and " };
    let mut clauses = [removed, added].into_iter().flatten();
    let first = clauses.next()?;
    let rest: Vec<String> = clauses.chain(kept).collect();
    Some(if rest.is_empty() { format!("{first}.") } else { format!("{first}{joint}{}.", rest.join(" and ")) })
}

pub fn history(history: &History, clock: Clock) -> Document {
    let mut document = Document::default();
    for resource in &history.resources {
        let former = &resource.former_addresses;
        let former = (!former.is_empty()).then(|| format!("Moved from {}.", words::list(former, 5)));
        document
            .heading(format!("{} in {}", resource.address, resource.workspace))
            .lines(PLAIN, former.into_iter().chain(resource.summary.iter().map(|one| kind_summary(one, clock))))
            .add(timeline(&resource.events, !resource.former_addresses.is_empty(), clock));
    }
    let none = "No finding on record has that address. Use * for any text, as in '*aws_instance.web'.";
    document
        .lines(PLAIN, history.resources.is_empty().then_some(none))
        .lines(WARNING, caveats(&history.caveats, clock));
    document
}

pub fn kind_summary(summary: &KindSummary, clock: Clock) -> String {
    let KindSummary { kind, first_seen, times, open_seconds, open, repeat_offender } = *summary;
    format!(
        "{kind}: first seen {}, {}, open for {} in all; {}.{}",
        clock.time(first_seen),
        words::count(times as usize, "time"),
        rough_length(open_seconds),
        if open { "open now" } else { "resolved" },
        if repeat_offender { format!(" {REPEAT_ADVICE}") } else { String::new() },
    )
}

pub(super) fn timeline(events: &[TimelineEvent], with_addresses: bool, clock: Clock) -> Block {
    let row = |one: &TimelineEvent| {
        let event = one.outcome.map_or(one.event.to_string(), |outcome| format!("{}: {outcome}", one.event));
        let run = one.run.map_or("-".to_owned(), |run| run.to_string());
        let when = [plain(clock.time(one.at)), plain(run), plain(&one.finding), plain(one.kind), plain(event)];
        let address = with_addresses.then(|| plain(&one.address));
        when.into_iter().chain([severity(one.severity)]).chain(address).chain([paths(&one.paths)]).collect()
    };
    let headers = ["When", "Run", "Finding", "Kind", "Event", "Severity"].into_iter();
    let headers = headers.chain(with_addresses.then_some("Address")).chain(["Paths"]);
    Block::Table(headers.collect(), events.iter().map(row).collect())
}
