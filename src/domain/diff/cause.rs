//! What only history can tell about a finding: what changed before it came, and that it outlasts applies.

use super::Entry;
use super::present::Present;
use crate::domain::finding::{Kind, Note};
use crate::domain::memory::{Landmark, Tracked};
use crate::domain::run::Toolchain;
use crate::domain::tracked::{Cause, Commits, Upgrade};

const PERPETUAL: &str = "perpetual_diff";

pub fn cause(last: &Landmark, now: &Landmark, commits: Option<Commits>) -> Cause {
    Cause {
        commits,
        upgrades: upgrades(&last.toolchain, &now.toolchain),
        code_changed: last.code_version.as_ref().zip(now.code_version.as_ref()).map(|(then, now)| then != now),
    }
}

pub(super) fn upgrades(then: &Toolchain, now: &Toolchain) -> Vec<Upgrade> {
    let engine = now.engine.map_or("terraform", |engine| engine.as_str());
    let providers =
        now.providers.iter().map(|(name, version)| (name.as_str(), then.providers.get(name), Some(version)));
    std::iter::once((engine, then.version.as_ref(), now.version.as_ref()))
        .chain(providers)
        .filter_map(|(name, from, to)| Some(Upgrade { name: name.to_owned(), from: from?.clone(), to: to?.clone() }))
        .filter(|upgrade| upgrade.from != upgrade.to)
        .collect()
}

/// Marks a replacement that came together with a new version of its provider.
pub(super) fn note_upgrade(mut entry: Entry, present: &Present) -> Entry {
    let finding = &entry.finding;
    let serves_it = |upgrade: &&Upgrade| {
        // google-beta serves google_* types.
        let name = upgrade.name.rsplit('/').next().and_then(|name| name.split('-').next());
        name == finding.resource_type.split('_').next()
    };
    if let Some(Upgrade { name, from, to }) =
        present.upgrades.iter().find(serves_it).filter(|_| finding.kind == Kind::Replace)
    {
        let text = format!(
            "It came when {name} went from {from} to {to}, so no diff of the resource may show why. \
             Read the upgrade guide, or pin {from} until you have."
        );
        entry.trail.notes.push(Note::new("provider_upgrade", text));
    }
    with_trail_notes(entry)
}

/// Carries history's notes to a standing finding, and marks an update that an apply did not end.
pub(super) fn keep_notes(mut entry: Entry, tracked: &Tracked, present: &Present) -> Entry {
    entry.trail.notes.clone_from(&tracked.trail.notes);
    let outlasted_an_apply =
        entry.finding.kind == Kind::Update && present.is_complete() && present.state_moved == Some(true);
    if outlasted_an_apply && !tracked.stored.finding.has_note(PERPETUAL) {
        entry.trail.notes.push(Note::new(
            PERPETUAL,
            "This update is still planned after an apply. Unless that apply left it out, the provider never stores \
             what the code asks for: write the value as the provider returns it, or add it to ignore_changes.",
        ));
    }
    with_trail_notes(entry)
}

fn with_trail_notes(mut entry: Entry) -> Entry {
    entry.finding.notes.extend(entry.trail.notes.iter().cloned());
    entry
}
