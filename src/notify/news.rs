//! Words a bulletin for people: which workspace, what, why and what to do.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use super::card::{Card, Entry, MOST_ENTRIES, Section};
use super::sole_workspace;
use crate::config::Config;
use crate::config::http::Page;
use crate::domain::alert::{Bulletin, Happening, Health, Item, Mass, Notice, Remark, Topic};
use crate::domain::failure::Category;
use crate::domain::finding::{Drift, Severity};
use crate::domain::report::Tone;
use crate::domain::time::local_time;
use crate::domain::tracked::Outcome;
use crate::render::words;

const NAMES_SHOWN: usize = 8;
pub(super) const MASS_ADVICE: &str = "deleted or no longer visible; check credentials";

pub(super) fn card(config: &Config, bulletin: &Bulletin) -> Card {
    let notices: Vec<&Notice> = bulletin.iter().map(|queued| &queued.notice).collect();
    let mut items: Vec<&Item> = notices.iter().flat_map(|notice| &notice.items).collect();
    items.sort_by(|a, b| a.rank().cmp(&b.rank()));
    let (first, sole) = (notices[0], sole_workspace(bulletin));
    let wording = Wording {
        config,
        many: sole.is_none(),
        mass: notices.iter().any(|one| one.mass.is_some()),
        first_run: notices.iter().all(|one| one.is_first_run()),
    };
    let page = match (sole, &first.run) {
        (Some(_), Some(run)) => Page::Run(run.id),
        (Some(workspace), None) => Page::Workspace(workspace),
        (None, _) => Page::Fleet,
    };
    let mut sections = vec![wording.findings(&items), wording.healths(&notices)];
    if !items.first().is_some_and(|worst| worst.is_critical()) {
        sections.reverse();
    }
    sections.retain(|section| !section.entries.is_empty());
    let mentions: BTreeSet<&String> = notices.iter().flat_map(|notice| &notice.mentions).collect();
    Card {
        title: wording.title(&notices, &items),
        tone: tone(&notices, &items),
        mentions: mentions.into_iter().cloned().collect(),
        lead: wording.lead(&notices, &items),
        sections,
        footer: wording.footer(first),
        link: config.http.link(page),
    }
}

fn tone(notices: &[&Notice], items: &[&Item]) -> Tone {
    let troubled = notices.iter().any(|one| one.health.as_ref().is_some_and(|health| *health != Health::Recovered));
    match items.first().filter(|worst| !worst.is_over()) {
        Some(worst) if worst.finding.finding.severity >= Severity::High => Tone::Danger,
        None if !troubled => Tone::Good,
        _ => Tone::Warning,
    }
}

/// Groups `things` that have the same key, in the order of each group's first.
pub(super) fn gather<T: Copy, K: Hash + Eq>(things: impl IntoIterator<Item = T>, key: impl Fn(T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    for thing in things {
        let place = *places.entry(key(thing)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(thing);
    }
    groups
}

fn section<T>(groups: &[Vec<T>], entry: impl Fn(&[T]) -> Entry, more_command: &'static str) -> Section {
    let (shown, rest) = groups.split_at(groups.len().min(MOST_ENTRIES));
    let entries = shown.iter().map(|group| Entry { count: group.len(), ..entry(group) }).collect();
    Section { title: None, entries, more: rest.iter().map(Vec::len).sum(), more_command }
}

struct Wording<'a> {
    config: &'a Config,
    /// It is about several workspaces, so each entry names its own.
    many: bool,
    first_run: bool,
    /// It leads with a mass disappearance.
    mass: bool,
}

impl Wording<'_> {
    fn title(&self, notices: &[&Notice], items: &[&Item]) -> String {
        let who = if self.many { words::count(notices.len(), "workspace") } else { notices[0].workspace.clone() };
        let gone: usize = notices.iter().filter_map(|notice| notice.mass).map(|mass| mass.gone).sum();
        if gone > 0 {
            return format!("{who}: {gone} resources {MASS_ADVICE}");
        }
        let count = |is: fn(&Item) -> bool| Some(items.iter().filter(|item| is(item)).count()).filter(|n| *n > 0);
        let lost = count(Item::is_data_loss).map(|n| format!("{} destroyed", words::count(n, "data store")));
        let open = items.iter().filter(|item| item.event != Happening::Resolved).map(|item| &item.finding.finding);
        let open = Some(words::tally(open)).filter(|tally| !tally.is_empty());
        let open = open.map(|tally| if self.first_run { format!("{tally} already there") } else { tally });
        let over = count(Item::is_over).map(|n| format!("{n} resolved"));
        let healths = gather(notices.iter().filter_map(|notice| notice.health.as_ref()), <&str>::from);
        let healths = healths.iter().map(|same| match same.len() == notices.len() {
            true => <&str>::from(same[0]).to_owned(),
            false => format!("{} {}", same.len(), <&str>::from(same[0])),
        });
        let what = lost.into_iter().chain(open).chain(over).chain(healths).collect::<Vec<_>>().join(", ");
        match notices[0].topic {
            Topic::Findings => format!("{who}: {what}"),
            Topic::Summary => format!("Summary of what is open in {who}: {what}"),
            Topic::Reminder => format!("Still open in {who}: {what}"),
        }
    }

    fn lead(&self, notices: &[&Notice], items: &[&Item]) -> Vec<String> {
        let mass = notices.iter().filter_map(|notice| notice.mass).map(|mass| (mass.gone, mass.of));
        let mass = mass.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).map(|(gone, of)| {
            format!(
                "{gone} of {of} resources are {MASS_ADVICE}, account and region before anyone applies: \
                 an apply would create them all again."
            )
        });
        let first_run = self.first_run.then(|| "First scan: this was already there, and may be old.".to_owned());
        let unconfirmed = notices.iter().any(|notice| notice.run.as_ref().is_some_and(|run| run.unconfirmed));
        let unconfirmed =
            unconfirmed.then(|| "Unconfirmed: the ordinary plan that should confirm this failed.".to_owned());
        let worst = items.first().filter(|worst| worst.event <= Happening::Changed && !self.many);
        let cause = worst.and_then(|worst| words::cause(worst.finding.cause.as_ref()?));
        [mass, first_run, unconfirmed, cause].into_iter().flatten().collect()
    }

    fn footer(&self, first: &Notice) -> String {
        let run = first.run.as_ref().filter(|_| !self.many);
        let commit = run.and_then(|run| run.commit.as_ref()).map(|commit| format!("commit {commit:.12}"));
        let parts =
            [Some("planwatch".to_owned()), run.map(|run| format!("run {}", run.id)), commit, Some(self.time(first.at))];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn time(&self, time: jiff::Timestamp) -> String {
        format!("{} {}", local_time(time, &self.config.timezone), self.config.timezone.iana_name().unwrap_or("UTC"))
    }

    fn findings(&self, items: &[&Item]) -> Section {
        let same = gather(items.iter().copied(), |item| {
            let finding = &item.finding.finding;
            (
                item.event,
                item.outcome,
                item.remark,
                finding.kind,
                finding.severity,
                words::subject(finding),
                &finding.paths,
            )
        });
        let all_over = items.iter().all(|item| item.is_over());
        section(
            &same,
            |same| self.finding(same),
            if all_over { "planwatch findings --status all" } else { "planwatch findings" },
        )
    }

    /// The same news of the same address, in one workspace or several.
    fn finding(&self, same: &[&Item]) -> Entry {
        let (item, stored) = (same[0], &same[0].finding);
        let finding = &stored.finding;
        let names: Vec<&str> = same.iter().map(|item| item.finding.workspace.as_str()).collect();
        let place = if self.many { format!(" (in {})", words::list(&names, NAMES_SHOWN)) } else { String::new() };
        let (text, details) = if item.event == Happening::Resolved { ending(item) } else { self.standing(item) };
        let ids: Vec<&str> = same.iter().take(NAMES_SHOWN).map(|item| item.finding.id.as_str()).collect();
        let command = match item.event {
            Happening::Resolved => item.is_data_loss().then(|| format!("planwatch show {}", stored.id)),
            _ => Some(format!("planwatch ack {} --reason \"…\"", ids.join(" "))),
        };
        Entry {
            label: Some(self.label(item)),
            subject: Some(words::subject(finding).into_owned()),
            text: text + &place,
            details,
            command,
            link: self.config.http.link(Page::Finding(&stored.id)),
            count: same.len(),
        }
    }

    fn label(&self, item: &Item) -> String {
        let state = match (item.remark, item.event) {
            (Some(Remark::DataLoss), _) => "data lost",
            (Some(Remark::Flapping), _) => "flapping",
            (_, Happening::Resolved) => return format!("Resolved, {}", item.outcome.unwrap_or(Outcome::Unknown)),
            (_, Happening::Opened) if self.first_run => "already there",
            (_, Happening::Opened) => "new",
            (_, Happening::Reopened) => "reopened",
            (_, Happening::Changed) => "changed",
            (_, Happening::Open | Happening::Reminder) => "still open",
        };
        format!("{}, {state}", item.finding.finding.severity.as_str().to_uppercase())
    }

    fn standing(&self, item: &Item) -> (String, Vec<String>) {
        let finding = &item.finding.finding;
        let remark = match item.remark {
            Some(Remark::Flapping) => {
                Some("It keeps coming and going, so you will hear no more of it until it settles.")
            }
            Some(Remark::Settled) => Some("It has stopped coming and going."),
            Some(Remark::Unsilenced) => Some("Its acknowledgement or ignore rule has ended."),
            Some(Remark::DataLoss) | None => None,
        };
        let since =
            (item.event > Happening::Changed).then(|| format!("First seen {}.", self.time(item.finding.first_seen)));
        let mut details: Vec<String> = [remark.map(str::to_owned), words::why(finding)].into_iter().flatten().collect();
        details.extend(words::next_step(finding).map(|step| format!("Next: {step}")));
        details.extend(
            finding
                .notes
                .iter()
                .filter(|note| !(self.mass && note.code == Mass::NOTE))
                .map(|note| note.text.split_whitespace().collect::<Vec<_>>().join(" ")),
        );
        details.extend(words::location(finding).map(|place| format!("Declared at {place}.")).into_iter().chain(since));
        (words::what(finding).to_owned(), details)
    }

    fn healths(&self, notices: &[&Notice]) -> Section {
        let troubled = notices.iter().filter_map(|notice| Some((notice.workspace.as_str(), notice.health.as_ref()?)));
        let same = gather(troubled, |(_, health)| match health {
            Health::Failing { failure } => failure.cause.as_str(),
            other => other.into(),
        });
        section(&same, |same| self.health(same), "planwatch status")
    }

    fn health(&self, same: &[(&str, &Health)]) -> Entry {
        let (workspace, health) = same[0];
        let alone = same.len() == 1;
        let (text, details) = match health {
            Health::Failing { failure } => {
                let why = if alone { failure.to_string() } else { format!("{}. {}", failure.cause, failure.next_step) };
                let meaning = "Until a plan is complete, nothing is resolved and new findings may be missed.";
                // A partial plan's own next step says that.
                let meaning = (failure.category != Category::PartialPlan).then(|| meaning.to_owned());
                let details = [format!("Why: {why}")].into_iter().chain(meaning).collect();
                (format!("could not be checked in full ({})", failure.category), details)
            }
            Health::Stale { last_checked } => {
                let last = last_checked.filter(|_| alone).map(|time| format!("Last checked {}.", self.time(time)));
                let step = "Next: see whether runs keep up with the schedule, or whether CI still uploads plans.";
                ("went unchecked for two intervals".to_owned(), last.into_iter().chain([step.to_owned()]).collect())
            }
            Health::Recovered => ("can be checked again".to_owned(), Vec::new()),
            Health::Removed => {
                let step = "Whatever it manages may still exist, and is no longer watched.";
                ("left the repository".to_owned(), vec![step.to_owned()])
            }
        };
        let names: Vec<&str> = same.iter().map(|(workspace, _)| *workspace).collect();
        Entry {
            label: Some(<&str>::from(health).to_uppercase()),
            subject: None,
            text: format!("{} {text}", words::list(&names, NAMES_SHOWN)),
            details,
            command: matches!(health, Health::Failing { .. } | Health::Stale { .. })
                .then(|| "planwatch status".to_owned()),
            link: self.config.http.link(Page::Workspace(workspace)).filter(|_| alone),
            count: same.len(),
        }
    }
}

fn ending(item: &Item) -> (String, Vec<String>) {
    let noun = words::noun(item.finding.finding.kind);
    if item.is_data_loss() {
        let why = format!("An apply carried out the {noun}, and nobody had acknowledged it.");
        let step = "Next: find out whether that was meant; if not, restore it from a backup now.";
        return ("held data and was destroyed".to_owned(), vec![why, step.to_owned()]);
    }
    let settled = (item.remark == Some(Remark::Settled)).then(|| "It has stopped coming and going.".to_owned());
    let acknowledged =
        item.finding.acknowledged.as_ref().map(|ack| format!("Acknowledged by {}: {}", ack.by, ack.reason));
    let finding = &item.finding.finding;
    let how = match item.outcome.unwrap_or(Outcome::Unknown) {
        Outcome::Reverted if finding.drift == Some(Drift::Deleted) && finding.holds_data => {
            "it exists again, but one that was created anew starts empty"
        }
        outcome => outcome.explain(),
    };
    (format!("({noun}): {how}"), settled.into_iter().chain(acknowledged).collect())
}
