//! The report's words, once for every format.

use jiff::tz::TimeZone;

use crate::domain::history::{Health, ListedFinding};
use crate::domain::report::{
    Entry, Group, Listed, Outage, Outline, Report, Section, Sections, Silence, Unapplied, Weakness,
};
use crate::domain::time::rough_length;
use crate::domain::tracked::Outcome;
use crate::render::history::{Clock, REPEAT_ADVICE, explanation};
use crate::render::words::{self, count, list};

const NAMED: usize = 5;
/// Other members of a group, when each needs its address too.
const PLACES_NAMED: usize = 2;
pub(super) const TREND: &str = "Trend";

pub(super) fn zone(report: &Report) -> TimeZone {
    TimeZone::get(&report.timezone).unwrap_or(TimeZone::UTC)
}

pub fn outline(report: &Report) -> Outline {
    let clock = Clock { now: report.until, zone: &zone(report) };
    let about: Vec<&str> = report.name.iter().chain(&report.scope).map(String::as_str).collect();
    Outline {
        title: if about.is_empty() {
            "planwatch report".to_owned()
        } else {
            format!("planwatch report: {}", list(&about, 3))
        },
        period: format!("{} to {} ({})", clock.time(report.since), clock.time(report.until), report.timezone),
        verdict: report.verdict.clone(),
        tone: report.tone,
        sections: sections(&report.sections, clock).filter(|section| !section.entries.is_empty()).collect(),
    }
}

fn sections(facts: &Sections, clock: Clock) -> impl Iterator<Item = Section> {
    let open = [
        section("Would lose data on the next apply", &facts.data_loss, |group| in_full(group, clock)),
        // A loss of data has just been explained.
        section("New", &facts.new, |group| match group.finding.stored.finding.loses_data() {
            true => headline(group),
            false => in_full(group, clock),
        }),
        section("Still open", &facts.still_open, |group| {
            let why = words::why(&group.finding.stored.finding).unwrap_or_default();
            let age = format!("Open for {}. {why}", clock.since(group.finding.opened_at));
            with(headline(group), [age.trim_end().to_owned()])
        }),
    ];
    let resolved =
        facts.resolved.iter().map(|one| section(&format!("Resolved: {}", one.outcome), &one.findings, resolution));
    let rest = [
        coverage(facts, clock),
        section("Acknowledgements about to end", &facts.silences_ending, |one| silence(one, clock)),
        section("Repeat offenders", &facts.repeat_offenders, |group| offender(group, clock)),
        section("Unapplied code", &facts.unapplied, |one| unapplied(one, clock)),
        section("Lifecycle audit", &facts.audit, weakness),
        trend(facts),
    ];
    open.into_iter().chain(resolved).chain(rest)
}

fn section<T>(title: &str, listed: &Listed<T>, entry: impl Fn(&T) -> Entry) -> Section {
    let entries = listed.entries.iter().map(entry).collect();
    Section { title: format!("{title} ({})", listed.count), entries, more: listed.more }
}

fn line(text: String) -> Entry {
    Entry { text, ..Entry::default() }
}

fn with(mut entry: Entry, details: impl IntoIterator<Item = String>) -> Entry {
    entry.details.extend(details);
    entry
}

fn about(finding: &ListedFinding, what: &str) -> Entry {
    let (stored, finding) = (&finding.stored, &finding.stored.finding);
    Entry {
        severity: Some(finding.severity),
        text: format!("{}: {} {what}", stored.workspace, words::subject(finding)),
        address: Some(finding.address.clone()),
        finding: Some(stored.id.clone()),
        ..Entry::default()
    }
}

/// Names the first finding, and where the others are.
fn about_group(group: &Group, what: &str) -> Entry {
    let first = &group.finding.stored;
    let one_address = group.members.iter().all(|one| one.address == first.finding.address);
    let named = if one_address { NAMED } else { PLACES_NAMED };
    let others = group.members.iter().skip(1).take(named).map(|one| {
        match (one.address == first.finding.address, one.workspace == first.workspace) {
            (true, _) => one.workspace.clone(),
            (false, true) => one.address.clone(),
            (false, false) => format!("{}: {}", one.workspace, one.address),
        }
    });
    let mut others: Vec<String> = others.collect();
    let unnamed = group.count.saturating_sub(1 + others.len());
    others.extend((unnamed > 0).then(|| format!("{unnamed} more")));
    let spread = (!others.is_empty()).then(|| {
        let workspaces = count(group.workspaces.len(), "workspace");
        format!("{} alike in {workspaces}; also {}.", group.count, list(&others, others.len()))
    });
    with(Entry { link: group.link.clone(), ..about(&group.finding, what) }, spread)
}

fn headline(group: &Group) -> Entry {
    about_group(group, words::what(&group.finding.stored.finding))
}

fn in_full(group: &Group, clock: Clock) -> Entry {
    let stored = &group.finding.stored;
    let acknowledged = stored.acknowledged.as_ref();
    let acknowledged =
        acknowledged.map(|ack| format!("Acknowledged by {} at {}: {}", ack.by, clock.time(ack.at), ack.reason));
    let silenced = acknowledged.or_else(|| stored.ignored.as_ref().map(|reason| format!("Ignored: {reason}")));
    let cause = stored.cause.as_ref().and_then(words::cause);
    with(headline(group), silenced.into_iter().chain(explanation(&stored.finding)).chain(cause))
}

fn resolution(group: &Group) -> Entry {
    let stored = &group.finding.stored;
    let outcome = stored.outcome.unwrap_or(Outcome::Unknown);
    let kind = stored.finding.kind;
    let what = match (outcome == Outcome::Applied && stored.finding.loses_data(), &stored.acknowledged) {
        (true, Some(ack)) => format!("({kind}) was destroyed with its data, as {} acknowledged", ack.by),
        (true, None) => format!("({kind}) was destroyed with its data, and nobody had acknowledged that"),
        (false, _) => format!("({kind}): {}", outcome.explain()),
    };
    about_group(group, &what)
}

fn coverage(facts: &Sections, clock: Clock) -> Section {
    let mut section = section("Not checked", &facts.unchecked, |one| outage(one, clock));
    if section.entries.is_empty() {
        section.title = "Gaps in checking".to_owned();
    }
    if !facts.recovered.is_empty() {
        let names = list(&facts.recovered, NAMED);
        section.entries.push(line(format!("Failing or unchecked for part of the period, and checked since: {names}")));
    }
    if facts.totals.disabled > 0 {
        section.entries.push(line(format!("Disabled: {}", count(facts.totals.disabled, "workspace"))));
    }
    section
}

fn outage(outage: &Outage, clock: Clock) -> Entry {
    let length = outage.since.map(|time| clock.since(time)).unwrap_or_default();
    let (state, detail) = match outage.health {
        Health::Failing => (format!("failing for {length}"), outage.failure.as_ref().map(ToString::to_string)),
        Health::Stale => (format!("stale, last planned {length} ago"), None),
        _ => ("never planned".to_owned(), None),
    };
    with(line(format!("{}: {state}", list(&outage.workspaces, NAMED))), detail)
}

fn silence(silence: &Silence, clock: Clock) -> Entry {
    let until = clock.time(silence.until);
    let Some(finding) = &silence.finding else {
        return with(line(format!("An ignore rule ends at {until}")), [silence.reason.clone()]);
    };
    let by = finding.stored.acknowledged.as_ref().map_or("", |ack| &ack.by);
    with(about(finding, &format!("is acknowledged until {until}")), [format!("{by}: {}", silence.reason)])
}

fn offender(group: &Group, clock: Clock) -> Entry {
    let (times, stored) = (group.finding.reopenings + 1, &group.finding.stored);
    let what = format!("has drifted {times} times in {}", clock.since(stored.first_seen));
    let paths = &stored.finding.paths;
    let paths = if paths.is_empty() { String::new() } else { format!("Changed: {}. ", list(paths, NAMED)) };
    with(about_group(group, &what), [paths + REPEAT_ADVICE])
}

fn unapplied(code: &Unapplied, clock: Clock) -> Entry {
    let waiting =
        format!("{}: {}, waiting for {}", code.workspace, count(code.changes, "change"), clock.since(code.since));
    let rest = code.changes - code.addresses.len();
    let named = code.addresses.join(", ") + &if rest > 0 { format!(" and {rest} more") } else { String::new() };
    let perpetual = (!code.perpetual.is_empty())
        .then(|| format!("A perpetual diff, still there after an apply: {}.", list(&code.perpetual, NAMED)));
    with(line(waiting), [named].into_iter().chain(perpetual))
}

fn weakness(weakness: &Weakness) -> Entry {
    let (resources, workspaces) = (count(weakness.resources, "resource"), count(weakness.workspaces, "workspace"));
    let (example, advice) = (&weakness.example, weakness.text.lines().next().unwrap_or_default());
    let detail = format!("Such as {} in {}. {advice}", example.address, example.workspace);
    with(line(format!("{}: {resources} in {workspaces}", weakness.code)), [detail])
}

fn trend(facts: &Sections) -> Section {
    let totals: Vec<u32> = facts.trend.iter().map(|point| point.open.total()).collect();
    let weekly = totals.split_last().map(|(now, earlier)| {
        let before = earlier.last().copied().unwrap_or(0);
        let against = match now.cmp(&before) {
            std::cmp::Ordering::Greater => format!("{} more than", now - before),
            std::cmp::Ordering::Less => format!("{} fewer than", before - now),
            std::cmp::Ordering::Equal => "as many as".to_owned(),
        };
        let weeks = totals.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let open = count(*now as usize, "finding");
        with(
            line(format!("{open} open, counting silenced ones: {against} a week ago")),
            [format!("Week by week: {weeks}.")],
        )
    });
    let median = facts
        .median_seconds_to_resolve
        .map(|seconds| line(format!("Median time to resolve: {}", rough_length(seconds))));
    Section { title: TREND.to_owned(), entries: weekly.into_iter().chain(median).collect(), more: 0 }
}
