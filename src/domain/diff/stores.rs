//! Remembers data stores, to notice one that went between two runs.

use std::collections::BTreeMap;

use super::present::Present;
use super::{Entry, Identity, guards};
use crate::domain::finding::{Finding, Kind, Note, Severity};
use crate::domain::memory::{Memory, Remembered, Tracked};

pub(super) fn remember(memory: &Memory, present: &Present) -> BTreeMap<String, Remembered> {
    let before: BTreeMap<&str, &Remembered> = memory
        .objects
        .iter()
        .map(|(address, one)| (present.locate(address, &one.resource_type, present.id_of(one)), one))
        .collect();
    // Only a complete plan may tell that a data store went, so until then the old id stands.
    let unsettled = before.iter().filter(|_| !present.is_complete());
    let mut objects: BTreeMap<_, _> = unsettled
        .map(|(address, one)| (address.to_string(), Remembered { id: present.id_of(one), ..(*one).clone() }))
        .collect();
    for (address, object) in &present.analysis.inventory.objects {
        let guards = guards::on(object, before.get(address.as_str()).map(|one| &one.guards));
        if let Some(remembered) = objects.get_mut(address) {
            remembered.guards = guards;
        } else if (object.holds_data || !guards.is_empty()) && !present.has(Kind::Import, address) {
            let resource_type = object.resource_type.to_string();
            objects.insert(
                address.clone(),
                Remembered { resource_type, holds_data: object.holds_data, id: object.id, guards },
            );
        }
    }
    objects
}

/// Data stores that are gone or are another object now, with no open finding to tell it.
pub(super) fn lost(memory: &Memory, open: &BTreeMap<Identity, &Tracked>, present: &Present) -> Vec<Entry> {
    if !present.is_complete() {
        return Vec::new();
    }
    let stores = memory.objects.iter().filter(|(_, remembered)| remembered.holds_data);
    stores
        .filter_map(|(known_as, remembered)| {
            let id = present.id_of(remembered);
            let address = present.locate(known_as, &remembered.resource_type, id);
            let was_open = |kind| open.contains_key(&(kind, address.to_owned(), None));
            if [Kind::Replace, Kind::Destroy, Kind::Forget].into_iter().any(was_open)
                || present.deleted_outside(address)
            {
                return None;
            }
            let (kind, text) = match present.object(address) {
                None if present.state_moved != Some(false) => (Kind::Destroy, DESTROYED),
                // A provider upgrade can respell every id.
                Some(_) if present.upgrades.is_empty() && present.has_other_id(address, id) => {
                    (Kind::Replace, REPLACED)
                }
                _ => return None,
            };
            let mut finding = Finding::new(kind, Severity::Critical, address, &remembered.resource_type);
            finding.holds_data = true;
            finding.notes.push(Note::new("unannounced", text));
            Some(present.entry(finding))
        })
        .collect()
}

const DESTROYED: &str = "It left the state between two runs, so no plan of ours showed it. Unless it was only removed \
    from the state, its contents are gone: check that it was meant, and restore from a backup if not.";
const REPLACED: &str = "It became another object between two runs, so no plan of ours showed it. Check that it was \
    meant, and restore its contents from a backup if not.";
