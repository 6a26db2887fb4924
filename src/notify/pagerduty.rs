//! PagerDuty's Events API v2: an incident for each finding, or one for many that have one cause.

use serde_json::{Value, json};

use super::card::{Card, line};
use super::{draft, email, new_id, news, sole_workspace};
use crate::config::Config;
use crate::domain::alert::{Bulletin, Draft, Health, Incidents, Item, Notice, Queued};
use crate::domain::finding::Severity;

/// More findings than this in one run are one incident.
const MOST_INCIDENTS: usize = 10;
const MOST_IN_SUMMARY: usize = 1024;
const MOST_IN_DETAILS: usize = 100_000;

/// One finding's event, or else the turn in a workspace's health.
#[derive(Clone, Copy)]
struct Part<'a> {
    queued: &'a Queued,
    place: Option<usize>,
}

impl<'a> Part<'a> {
    fn item(self) -> Option<&'a Item> {
        self.queued.notice.items.get(self.place?)
    }

    /// Its name among the incidents.
    fn member(self) -> String {
        self.item()
            .map_or_else(|| format!("workspace {}", self.queued.notice.workspace), |item| item.finding.id.clone())
    }

    fn is_over(self) -> bool {
        self.item()
            .map_or(matches!(self.queued.notice.health, Some(Health::Recovered | Health::Removed)), Item::is_over)
    }

    fn is_data_loss(self) -> bool {
        self.item().is_some_and(Item::is_data_loss)
    }
}

pub(super) fn drafts(config: &Config, bulletin: &Bulletin, incidents: &mut Incidents) -> Vec<Draft> {
    let parts = bulletin.iter().flat_map(|&queued| {
        let places = (0..queued.notice.items.len()).map(Some).chain(queued.notice.health.iter().map(|_| None));
        places.map(move |place| Part { queued, place })
    });
    let (over, open): (Vec<Part>, Vec<Part>) = parts.partition(|part| part.is_over());
    let (lost, open): (Vec<Part>, Vec<Part>) = open.into_iter().partition(|part| part.is_data_loss());

    // Forgetting an incident leaves it to a person to close.
    let abandoned: Vec<String> = lost.iter().filter_map(|part| incidents.remove(&part.member())).collect();
    incidents.retain(|_, key| !abandoned.contains(key));
    let mut drafts = resolves(&over, incidents);

    let one_cause = bulletin.len() > 1 || bulletin[0].notice.mass.is_some();
    let at_once = |parts: &[Part]| if one_cause || parts.len() > MOST_INCIDENTS { parts.len().max(1) } else { 1 };
    drafts.extend(lost.chunks(at_once(&lost)).map(|parts| page(config, parts, &new_key())));

    let (known, new): (Vec<Part>, Vec<Part>) =
        open.into_iter().partition(|part| incidents.contains_key(&part.member()));
    for parts in new.chunks(at_once(&new)) {
        let key = new_key();
        incidents.extend(parts.iter().map(|part| (part.member(), key.clone())));
        drafts.push(page(config, parts, &key));
    }
    let known = news::gather(known, |part| incidents.get(&part.member()));
    drafts.extend(known.iter().map(|parts| page(config, parts, &incidents[&parts[0].member()])));
    drafts
}

/// An incident is resolved with the last of its members.
fn resolves(over: &[Part], incidents: &mut Incidents) -> Vec<Draft> {
    let left: Vec<(Part, String)> =
        over.iter().filter_map(|part| Some((*part, incidents.remove(&part.member())?))).collect();
    let still_open: std::collections::HashSet<&String> = incidents.values().collect();
    let ended = news::gather(left.iter().filter(|(_, key)| !still_open.contains(key)), |(_, key)| key);
    let resolved = |members: &Vec<&(Part, String)>| {
        let parts: Vec<Part> = members.iter().map(|(part, _)| *part).collect();
        let key = &members[0].1;
        event(key, &format!("{}: incident resolved", parts[0].queued.notice.workspace), &resolve(key), &parts)
    };
    ended.iter().map(resolved).collect()
}

fn page(config: &Config, parts: &[Part], key: &str) -> Draft {
    let narrowed = |parts: &[Part]| {
        let Queued { id, notice } = parts[0].queued;
        let notice = Notice {
            items: parts.iter().filter_map(|part| part.item()).cloned().collect(),
            health: notice.health.clone().filter(|_| parts.iter().any(|part| part.place.is_none())),
            run: notice.run.clone(),
            mass: notice.mass,
            ..Notice::new(&notice.workspace, notice.topic, notice.at)
        };
        Queued { id: *id, notice }
    };
    let notices: Vec<Queued> = parts.chunk_by(|a, b| a.queued.id == b.queued.id).map(narrowed).collect();
    let bulletin = notices.iter().collect();
    let card = news::card(config, &bulletin);
    let worst = parts.iter().map(|part| part.item().map_or(Severity::High, |item| item.finding.finding.severity)).max();
    let severity = match worst {
        Some(Severity::Critical) => "critical",
        Some(Severity::High) => "error",
        Some(Severity::Medium | Severity::Low) => "warning",
        Some(Severity::Info) | None => "info",
    };
    event(key, &card.title, &trigger(&card, key, severity, sole_workspace(&bulletin).unwrap_or("planwatch")), parts)
}

/// With no workspace, so that no event overtakes another.
fn event(key: &str, summary: &str, body: &Value, parts: &[Part]) -> Draft {
    let covers = parts.iter().filter_map(|part| Some((part.queued.id, part.place?..part.place? + 1))).collect();
    Draft { incident: Some(key.to_owned()), ..draft(new_id(), summary, body, None, covers) }
}

/// The routing key is a secret, so the sender adds it.
pub(super) fn trigger(card: &Card, key: &str, severity: &str, source: &str) -> Value {
    let summary = card.headline().map_or_else(|| card.title.clone(), |worst| format!("{}. {worst}", card.title));
    let details = card.fit(email::text, |text| text.len() <= MOST_IN_DETAILS);
    let entry_link = card.sections.first().and_then(|section| section.entries.first()?.link.as_ref());
    json!({
        "event_action": "trigger",
        "dedup_key": key,
        "client": "planwatch",
        "links": Vec::from_iter(entry_link.or(card.link.as_ref()).map(|url| json!({"href": url, "text": "Open in planwatch"}))),
        "payload": {
            // Counted as if every character took four bytes.
            "summary": line(&summary, if summary.is_ascii() { MOST_IN_SUMMARY - 2 } else { MOST_IN_SUMMARY / 4 }),
            "source": source,
            "severity": severity,
            "custom_details": {"details": details},
        },
    })
}

fn resolve(key: &str) -> Value {
    json!({"event_action": "resolve", "dedup_key": key})
}

pub(super) fn sample(card: &Card) -> Vec<Draft> {
    let key = new_key();
    [trigger(card, &key, "info", "planwatch"), resolve(&key)]
        .iter()
        .map(|body| event(&key, &card.title, body, &[]))
        .collect()
}

fn new_key() -> String {
    new_id().replace("msg_", "planwatch-")
}
