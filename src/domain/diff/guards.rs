//! Notices that `prevent_destroy` or deletion protection was there and is gone.

use std::collections::{BTreeMap, BTreeSet};

use super::present::Present;
use super::{Entry, Identity};
use crate::domain::analysis::Object;
use crate::domain::finding::{Kind, Note};
use crate::domain::memory::{Memory, Tracked};

const PREVENT_DESTROY: &str = "prevent_destroy";

/// `None` when this run cannot tell, as when the source would not parse.
pub(super) fn is_on(object: &Object, guard: &str) -> Option<bool> {
    if guard == PREVENT_DESTROY {
        return object.prevent_destroy;
    }
    object.protection.as_ref().filter(|(attribute, _)| &**attribute == guard).map(|(_, on)| *on)
}

/// The guards to remember: those that are on, and those of `before` that this run cannot see.
pub(super) fn on(object: &Object, before: Option<&BTreeSet<String>>) -> BTreeSet<String> {
    let own = std::iter::once(PREVENT_DESTROY).chain(object.protection.as_ref().map(|(attribute, _)| &**attribute));
    let unseen = before.into_iter().flatten().map(String::as_str).filter(|guard| is_on(object, guard).is_none());
    own.filter(|guard| is_on(object, guard) == Some(true)).chain(unseen).map(str::to_owned).collect()
}

pub(super) fn add_removed(
    entries: &mut BTreeMap<Identity, Entry>,
    open: &BTreeMap<Identity, &Tracked>,
    memory: &Memory,
    present: &Present,
) {
    for (address, mut gone) in missing(open, memory, present) {
        let Some(object) = present.object(address).filter(|_| !present.has(Kind::Forget, address)) else { continue };
        // Protection that was switched off by hand is told once, as drift.
        if let Some(drift) = entries.get(&(Kind::Drift, address.to_owned(), None)) {
            gone.retain(|guard| !drift.finding.paths.iter().any(|path| path == guard));
        }
        let identity = (Kind::GuardRemoved, address.to_owned(), None);
        let accepted = open.get(&identity).is_some_and(|tracked| {
            tracked.stored.acknowledged.is_some()
                && gone.iter().all(|guard| tracked.stored.finding.paths.iter().any(|path| path == guard))
        });
        if gone.is_empty() || (accepted && !entries.contains_key(&identity)) {
            continue;
        }
        let finding = &mut entries.entry(identity).or_insert_with(|| removed(address, object, present)).finding;
        finding.paths.extend(gone.into_iter().map(str::to_owned));
        finding.paths.sort();
        finding.paths.dedup();
    }
}

/// By address, the guards that were on in the run before and are off, or whose removal is still open.
fn missing<'a>(
    open: &'a BTreeMap<Identity, &Tracked>,
    memory: &'a Memory,
    present: &'a Present,
) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let state = |address: &str, guard: &str| present.object(address).and_then(|object| is_on(object, guard));
    let mut missing: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (address, remembered) in &memory.objects {
        let address = present.locate(address, &remembered.resource_type, present.id_of(remembered));
        for guard in remembered.guards.iter().filter(|guard| state(address, guard) == Some(false)) {
            missing.entry(address).or_default().insert(guard.as_str());
        }
    }
    for ((_, address, _), tracked) in open.iter().filter(|((kind, ..), _)| *kind == Kind::GuardRemoved) {
        for guard in tracked.stored.finding.paths.iter().filter(|guard| state(address, guard) != Some(true)) {
            missing.entry(address).or_default().insert(guard.as_str());
        }
    }
    missing
}

fn removed(address: &str, object: &Object, present: &Present) -> Entry {
    let mut entry = present.held(Kind::GuardRemoved, address, object);
    let text = "An earlier run saw this guard, and it no longer stops a destroy. Put it back, or acknowledge this.";
    entry.finding.notes.push(Note::new("guard_gone", text));
    entry
}
