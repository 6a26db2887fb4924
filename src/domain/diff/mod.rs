//! Compares a plan with the runs before it, and says what happens to each finding.

mod absorbed;
mod cause;
mod guards;
mod outcome;
mod present;
mod stores;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::analysis::Analysis;
use super::digest::Digest;
use super::finding::{Finding, Kind};
use super::memory::{Landmark, Memory, Past, Tracked, Trail};
use super::tracked::Outcome;
pub use cause::cause;
use present::Present;

#[derive(Clone, Debug)]
pub struct Entry {
    pub finding: Finding,
    pub trail: Trail,
}

#[derive(Debug, Default)]
pub struct Diff<'a> {
    /// New, or back after being resolved.
    pub opened: Vec<Entry>,
    pub changed: Vec<(&'a Tracked, Entry)>,
    /// Still there and no news, though its wording or digests may differ.
    pub standing: Vec<(&'a Tracked, Entry)>,
    pub resolved: Vec<(&'a Tracked, Outcome)>,
    /// Data stores that were replaced or destroyed with no run seeing it coming.
    pub lost: Vec<Entry>,
    pub memory: Memory,
}

impl Diff<'_> {
    /// The findings that this run opens, changes or resolves.
    pub fn news(&self) -> impl Iterator<Item = &Finding> {
        let entries = self.opened.iter().chain(&self.lost).chain(self.changed.iter().map(|(_, entry)| entry));
        entries.map(|entry| &entry.finding).chain(self.resolved.iter().map(|(tracked, _)| &tracked.stored.finding))
    }
}

/// Kind, address and deposed key.
type Identity = (Kind, String, Option<String>);

fn identity(finding: &Finding, address: &str) -> Identity {
    (finding.kind, address.to_owned(), finding.deposed.clone())
}

/// `key` is the fingerprint of the key behind the analysis's digests.
pub fn compare<'a>(past: &'a Past, analysis: &Analysis, made_from: &Landmark, key: Digest) -> Diff<'a> {
    let present = Present::new(&past.memory, analysis, made_from, key);
    let mut diff = Diff::default();
    let mut open = follow_moves(&past.open, &present, &mut diff);
    diff.lost = stores::lost(&past.memory, &open, &present);

    let entry = |finding: &Finding| (identity(finding, &finding.address), present.entry(finding.clone()));
    let mut entries: BTreeMap<Identity, Entry> = analysis.findings.iter().map(entry).collect();
    let put_back = absorbed::hold(&mut entries, &open, &past.memory, &present);
    guards::add_removed(&mut entries, &open, &past.memory, &present);

    for (identity, entry) in entries {
        match open.remove(&identity) {
            Some(tracked) => carry_on(tracked, entry, &present, &mut diff),
            None => diff.opened.push(cause::note_upgrade(entry, &present)),
        }
    }
    if present.is_complete() {
        let ended =
            |((_, address, _), tracked): (Identity, _)| Some((tracked, outcome::of(tracked, &address, &present)?));
        diff.resolved.extend(open.into_iter().filter_map(ended));
    }
    diff.memory = remember(&past.memory, &present);
    diff.memory.put_back = put_back;
    diff
}

/// Open findings under the address that their object has now.
fn follow_moves<'a>(open: &'a [Tracked], present: &Present, diff: &mut Diff<'a>) -> BTreeMap<Identity, &'a Tracked> {
    let mut followed = BTreeMap::new();
    for tracked in open {
        let finding = &tracked.stored.finding;
        let address = match finding.kind {
            // Whether these were carried out is told by the address itself.
            Kind::Destroy | Kind::Create | Kind::Move => present.after_moves(&finding.address),
            _ => present.locate(&finding.address, &finding.resource_type, present.id_in(&tracked.trail)),
        };
        if let Some(displaced) = followed.insert(identity(finding, address), tracked) {
            diff.resolved.push((displaced, Outcome::Superseded));
        }
    }
    followed
}

fn carry_on<'a>(tracked: &'a Tracked, mut entry: Entry, present: &Present, diff: &mut Diff<'a>) {
    let before = &tracked.stored.finding;
    if entry.trail.held {
        (entry.finding.file, entry.finding.line) = (before.file.clone(), before.line);
    }
    let was_applied = before.deposed.is_none() && present.is_another_object(&entry.finding.address, &tracked.trail);
    if before.loses_data() && was_applied {
        // It is planned again, but the data store that the finding was about is gone.
        if present.is_complete() {
            diff.resolved.push((tracked, Outcome::Applied));
            diff.opened.push(entry);
        }
        return;
    }
    let drifted_further = track_values(tracked, &mut entry, present);
    let now = &entry.finding;
    let is_news = drifted_further
        || now.paths != before.paths
        || now.order != before.order
        || now.drift != before.drift
        || now.severity > before.severity;
    if is_news {
        diff.changed.push((tracked, cause::note_upgrade(entry, present)));
    } else if present.is_complete() || now.severity == before.severity {
        diff.standing.push((tracked, cause::keep_notes(entry, tracked, present)));
    } else {
        // A partial plan may not know what the next apply does; the next complete one would look like news.
        diff.standing.push((tracked, Entry { finding: before.clone(), trail: tracked.trail.clone() }));
    }
}

/// Whether drift went to yet another value. One that moves run after run is news only the first time.
fn track_values(tracked: &Tracked, entry: &mut Entry, present: &Present) -> bool {
    if entry.finding.kind != Kind::Drift {
        return false;
    }
    let before: BTreeMap<_, _> =
        present.values_in(&tracked.trail).iter().map(|value| (&value.path, value.new)).collect();
    let moved =
        || entry.trail.values.iter().filter(|value| before.get(&value.path).is_some_and(|new| *new != value.new));
    let is_news = moved().any(|value| value.protective || !tracked.trail.moving.contains(&value.path));
    entry.trail.moving = moved().map(|value| value.path.clone()).collect::<BTreeSet<_>>();
    is_news
}

fn remember(before: &Memory, present: &Present) -> Memory {
    let inventory = &present.analysis.inventory;
    // A partial plan may not show all that the last one did.
    let earlier = if present.is_complete() { Cow::Owned(Memory::default()) } else { Cow::Borrowed(before) };
    Memory {
        key: Some(present.key),
        objects: stores::remember(before, present),
        put_back: BTreeMap::new(),
        siblings: &earlier.siblings | &inventory.siblings,
        types: &earlier.types | &inventory.types,
        planned_at: present.analysis.planned_at.or(before.planned_at),
        last_complete: earlier
            .last_complete
            .clone()
            .or_else(|| present.is_complete().then(|| present.made_from.clone())),
        last_ordinary: before.last_ordinary.clone(),
        failures_told: before.failures_told.clone(),
    }
}
