//! A resource's past: its events in order, and what they add up to.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Lapse, is_repeat_offender};
use crate::domain::finding::{Kind, Severity};
use crate::domain::run::RunId;
use crate::domain::tracked::{Cause, EventKind, Outcome};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct TimelineEvent {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub event: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// Absent when an acknowledgement ended the finding.
    #[schema(value_type = Option<i64>)]
    pub run: Option<RunId>,
    /// The finding's id.
    pub finding: String,
    pub workspace: String,
    pub kind: Kind,
    pub severity: Severity,
    /// As it was then.
    pub address: String,
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct History {
    /// By address, then workspace.
    pub resources: Vec<ResourceHistory>,
    /// Where the next page starts; null when there are no more.
    pub next_offset: Option<u32>,
    pub caveats: Vec<Lapse>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ResourceHistory {
    pub workspace: String,
    pub address: String,
    pub former_addresses: Vec<String>,
    pub summary: Vec<KindSummary>,
    /// Oldest first.
    pub events: Vec<TimelineEvent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct KindSummary {
    pub kind: Kind,
    #[schema(value_type = String, format = DateTime)]
    pub first_seen: Timestamp,
    /// How often it opened.
    pub times: u32,
    /// How long it has been open, over all those times.
    pub open_seconds: i64,
    pub open: bool,
    pub repeat_offender: bool,
}

/// `events` are one resource's, oldest first.
pub fn summarise(events: &[TimelineEvent], now: Timestamp) -> Vec<KindSummary> {
    let mut kinds = BTreeMap::new();
    let mut open_since = BTreeMap::new();
    for event in events {
        let (kind, first_seen) = (event.kind, event.at);
        let fresh = KindSummary { kind, first_seen, times: 0, open_seconds: 0, open: false, repeat_offender: false };
        let summary = kinds.entry(kind).or_insert(fresh);
        match event.event {
            EventKind::Opened | EventKind::Reopened => {
                summary.times += 1;
                open_since.insert((kind, &event.finding), event.at);
            }
            EventKind::Changed => {}
            EventKind::Resolved => match open_since.remove(&(kind, &event.finding)) {
                Some(since) => summary.open_seconds += event.at.duration_since(since).as_secs().max(0),
                // A data store went between two runs.
                None => summary.times += 1,
            },
        }
    }
    for summary in kinds.values_mut() {
        for (_, since) in open_since.iter().filter(|((kind, _), _)| *kind == summary.kind) {
            summary.open = true;
            summary.open_seconds += now.duration_since(*since).as_secs().max(0);
        }
        summary.repeat_offender = is_repeat_offender(summary.kind, summary.times);
    }
    kinds.into_values().collect()
}

/// An address within a workspace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub address: String,
    pub workspace: String,
}

/// The places that `moved` blocks have made one resource.
#[derive(Default)]
pub struct Aliases {
    /// Each group has its latest place last.
    groups: Vec<Vec<Place>>,
    group_of: BTreeMap<Place, usize>,
}

impl Aliases {
    /// Moves must be added oldest first.
    pub fn add_move(&mut self, from: Place, to: Place) {
        let mut places = self.take(from);
        if !places.contains(&to) {
            places.extend(self.take(to.clone()));
        }
        places.sort_by_key(|place| *place == to);
        self.group_of.extend(places.iter().map(|place| (place.clone(), self.groups.len())));
        self.groups.push(places);
    }

    fn take(&mut self, place: Place) -> Vec<Place> {
        self.group_of.get(&place).map_or_else(|| vec![place], |group| std::mem::take(&mut self.groups[*group]))
    }

    /// Every place of the resource that was at `place`, the latest last.
    pub fn of<'a>(&'a self, place: &'a Place) -> &'a [Place] {
        self.group_of.get(place).map_or(std::slice::from_ref(place), |group| &self.groups[*group])
    }

    pub fn latest<'a>(&'a self, place: &'a Place) -> &'a Place {
        self.of(place).last().unwrap_or(place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_moves_and_a_move_back_are_one_resource() {
        let place = |address: &str| Place { address: address.to_owned(), workspace: "w".to_owned() };
        let mut aliases = Aliases::default();
        for (from, to) in [("a", "b"), ("a", "b"), ("x", "y"), ("b", "c"), ("c", "a")] {
            aliases.add_move(place(from), place(to));
        }
        assert_eq!(aliases.of(&place("b")), ["b", "c", "a"].map(place));
        assert_eq!(aliases.latest(&place("x")), &place("y"));
        assert_eq!(aliases.of(&place("z")), [place("z")]);
    }
}
