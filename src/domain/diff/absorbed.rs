//! Keeps drift in access rules, encryption and protection open after an apply has stored it.
//!
//! Terraform compares the state with the cloud, so any apply hides a port that was opened by hand, and
//! closing the port then shows as drift.

use std::collections::BTreeMap;

use super::present::Present;
use super::{Entry, Identity};
use crate::domain::finding::{Drift, Kind, NextApply, Note, PathEvidence, Severity};
use crate::domain::memory::{Memory, Tracked};

/// Corrects the drift among `entries`, and gives the listed drift that only puts a value back.
pub(super) fn hold(
    entries: &mut BTreeMap<Identity, Entry>,
    open: &BTreeMap<Identity, &Tracked>,
    memory: &Memory,
    present: &Present,
) -> BTreeMap<String, Vec<PathEvidence>> {
    let mut put_back = if present.is_complete() { BTreeMap::new() } else { memory.put_back.clone() };
    entries.retain(|identity @ (kind, address, _), entry| {
        if *kind != Kind::Drift || entry.finding.drift != Some(Drift::Modified) {
            return true;
        }
        let earlier = open.get(identity).map_or(&[][..], |tracked| present.values_in(&tracked.trail));
        let undone = drop_put_back(entry, earlier, memory.put_back.get(address).map_or(&[], Vec::as_slice));
        if undone.is_empty() {
            return true;
        }
        put_back.insert(address.clone(), undone);
        !entry.finding.paths.is_empty()
    });
    for (identity @ (kind, address, _), tracked) in open {
        if *kind == Kind::Drift && (present.is_complete() || entries.contains_key(identity)) {
            let held = still_wrong(tracked, address, entries.get(identity), present);
            add_held(entries, address, held, tracked.stored.finding.severity, present);
        }
    }
    for (address, values) in &memory.put_back {
        // Back at the value in the state, which is the wrong one, so Terraform lists nothing.
        let is_back = |value: &&PathEvidence| {
            present.watched(address, &value.path).is_some_and(|now| now.digest == value.old && !now.asked_for)
        };
        let flip = |value: &PathEvidence| Some(PathEvidence { old: value.new?, new: Some(value.old), ..value.clone() });
        add_held(entries, address, values.iter().filter(is_back).filter_map(flip).collect(), Severity::High, present);
    }
    put_back
}

/// Also measures drift from the value first seen, not from one that an apply stored since.
fn drop_put_back(entry: &mut Entry, earlier: &[PathEvidence], known: &[PathEvidence]) -> Vec<PathEvidence> {
    let mut undone = Vec::new();
    entry.trail.values.retain_mut(|value| {
        let original = earlier.iter().find(|one| one.protective && one.path == value.path).map(|one| one.old);
        let original =
            original.or_else(|| known.iter().find(|one| one.path == value.path && one.old == value.old)?.new);
        if original.is_some() && value.new == original {
            undone.push(value.clone());
            return false;
        }
        value.old = original.unwrap_or(value.old);
        true
    });
    entry.finding.paths.retain(|path| undone.iter().all(|value| value.path != *path));
    undone
}

/// The protective values that the plan no longer lists, though nobody put them back or asked for them.
fn still_wrong(tracked: &Tracked, address: &str, listed: Option<&Entry>, present: &Present) -> Vec<PathEvidence> {
    let accepted = tracked.stored.acknowledged.is_some() && listed.is_none();
    if accepted || present.object(address).is_none() || present.is_another_object(address, &tracked.trail) {
        return Vec::new();
    }
    let is_listed = |value: &PathEvidence| listed.is_some_and(|entry| entry.finding.paths.contains(&value.path));
    let unlisted = tracked.trail.values.iter().filter(|value| value.protective && !is_listed(value));
    unlisted
        .filter_map(|value| match present.watched(address, &value.path) {
            Some(now) if now.asked_for || now.digest == value.old => None,
            Some(now) => Some(PathEvidence { new: Some(now.digest), ..value.clone() }),
            None => Some(value.clone()),
        })
        .collect()
}

fn add_held(
    entries: &mut BTreeMap<Identity, Entry>,
    address: &str,
    held: Vec<PathEvidence>,
    severity: Severity,
    present: &Present,
) {
    let Some(object) = present.object(address).filter(|_| !held.is_empty()) else { return };
    let entry = entries.entry((Kind::Drift, address.to_owned(), None)).or_insert_with(|| {
        let mut entry = present.held(Kind::Drift, address, object);
        entry.finding.drift = Some(Drift::Modified);
        entry.finding.next_apply =
            Some(if present.has(Kind::Update, address) { NextApply::Revert } else { NextApply::Keep });
        entry
    });
    let finding = &mut entry.finding;
    finding.severity = finding.severity.max(severity);
    finding.paths.extend(held.iter().map(|value| value.path.clone()));
    finding.paths.sort();
    finding.paths.dedup();
    if !finding.has_note("absorbed") {
        finding.notes.push(Note::new(
            "absorbed",
            "An apply stored this change, so Terraform no longer lists it, but the code does not ask for it. \
             Put it back, add it to the code, or acknowledge it.",
        ));
    }
    entry.trail.values.extend(held);
}
