//! Keeps drift in access rules, encryption and protection open after an apply has stored it.
//!
//! Terraform compares the state with the cloud, so any apply hides a port that was opened by hand, and
//! closing the port then shows as drift.

use std::collections::BTreeMap;

use super::present::Present;
use super::{Entry, Identity};
use crate::domain::finding::{Drift, Kind, NextApply, Note, PathEvidence};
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
            if !held.is_empty() {
                add_held(
                    entries.entry(identity.clone()).or_insert_with(|| unlisted(tracked, address, present)),
                    held,
                    tracked,
                );
            }
        }
    }
    put_back
}

/// Also measures drift from the value first seen, not from one that an apply stored since.
fn drop_put_back(entry: &mut Entry, earlier: &[PathEvidence], known: &[PathEvidence]) -> Vec<PathEvidence> {
    let mut undone = Vec::new();
    entry.trail.values.retain_mut(|value| {
        let original = earlier.iter().find(|one| one.protective && one.path == value.path).map(|one| one.old);
        if known.contains(value) || original.is_some_and(|original| value.new == Some(original)) {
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

fn unlisted(tracked: &Tracked, address: &str, present: &Present) -> Entry {
    let mut finding = tracked.stored.finding.clone();
    finding.address = address.to_owned();
    finding.next_apply = Some(if present.has(Kind::Update, address) { NextApply::Revert } else { NextApply::Keep });
    finding.paths.clear();
    finding.notes.clear();
    let mut entry = present.entry(finding);
    entry.trail.held = true;
    entry
}

fn add_held(entry: &mut Entry, held: Vec<PathEvidence>, tracked: &Tracked) {
    let finding = &mut entry.finding;
    finding.severity = finding.severity.max(tracked.stored.finding.severity);
    finding.paths.extend(held.iter().map(|value| value.path.clone()));
    finding.paths.sort();
    finding.notes.push(Note::new(
        "absorbed",
        "An apply stored this change, so Terraform no longer lists it, but the code does not ask for it. \
         Put it back, add it to the code, or acknowledge it.",
    ));
    entry.trail.values.extend(held);
}
