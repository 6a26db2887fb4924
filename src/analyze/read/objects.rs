//! Which objects exist, whether the plan covers them, and what the next comparison needs of each.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Summary;
use super::change::{self, Action};
use super::entries::Entry;
use crate::analyze::json::Json;
use crate::analyze::values::{self, Print, Side, Sides};
use crate::domain::analysis::Object;

#[derive(Default)]
pub struct Objects {
    /// By a hash of the address and deposed key, since a plan can hold a million.
    seen: HashMap<u64, Seen>,
    pub watched: HashMap<String, Vec<Watched>>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    /// It was in the state before the refresh, and is not deposed.
    stored: bool,
    refreshed: bool,
    planned: bool,
    importing: bool,
}

/// The present value at the path of an open finding.
pub struct Watched {
    pub path: String,
    pub print: Print,
    pub plan_keeps_it: bool,
}

impl Objects {
    fn seen(&mut self, address: &str, entry: &Entry) -> &mut Seen {
        let address = values::hash(address);
        let key = entry.deposed.as_ref().map_or(address, |deposed| values::combine(address, values::hash(deposed)));
        self.seen.entry(key).or_default()
    }

    pub(super) fn stored(&mut self, entry: &Entry) {
        self.seen(&entry.address, entry).stored |= entry.deposed.is_none();
    }

    pub fn count(&self) -> u32 {
        self.seen.values().filter(|seen| seen.stored && !seen.importing).count() as u32
    }

    pub fn are_all_planned(&self) -> bool {
        self.seen.values().all(|seen| seen.planned || !seen.refreshed)
    }
}

impl Summary<'_> {
    pub(super) fn planned_object(&mut self, entry: &Entry, sides: Sides, action: Action, importing: bool) {
        let exists = entry.deposed.is_none() && !sides.old.is_null();
        let seen = self.objects.seen(&entry.address, entry);
        *seen = Seen { stored: seen.stored || exists, planned: true, importing, ..*seen };
        if let Some(previous) = &entry.previous_address {
            self.objects.seen(previous, entry).planned = true;
        }
        self.moved(entry);
        if action != Action::Nothing {
            self.siblings.add(Side::Planned, entry.resource_type.echoes, sides.new);
        }
        if exists {
            self.present(entry, sides, matches!(action, Action::Nothing | Action::Update));
        }
    }

    /// An object of `prior_state`. Its entry in `resource_changes`, if it has one, says more.
    pub(super) fn refreshed_object(&mut self, entry: &Entry, values: Json) {
        let seen = self.objects.seen(&entry.address, entry);
        seen.refreshed = true;
        seen.stored |= entry.deposed.is_none();
        if !seen.planned && entry.deposed.is_none() {
            self.present(entry, Sides::present(values), false);
        }
    }

    pub(super) fn moved(&mut self, entry: &Entry) {
        if let (Some(previous), Some(_)) = (&entry.previous_address, &self.options.tracking) {
            self.analysis.inventory.moves.insert(previous.to_string(), entry.address.to_string());
        }
    }

    fn present(&mut self, entry: &Entry, sides: Sides, stays: bool) {
        let resource_type = &entry.resource_type;
        self.siblings.add(Side::Refreshed, resource_type.echoes, sides.old);
        let Some(tracking) = &self.options.tracking else { return };
        let id = sides.old.get("id").scalar();
        let lifecycle = self.options.lifecycle.as_ref();
        let protection = change::protection(resource_type.facts, sides.old);
        let object = Object {
            resource_type: resource_type.name.clone(),
            holds_data: resource_type.holds_data.is_yes(),
            id: (!id.is_empty()).then(|| tracking.digest(values::hash(&id))),
            prevent_destroy: lifecycle.and_then(|lifecycle| lifecycle.of(&entry.address).prevent_destroy()),
            protection: protection.map(|(switch, on)| (self.names.share(switch.path), on)),
            watched: Vec::new(),
        };
        self.analysis.inventory.objects.insert(entry.address.to_string(), object);

        let addresses = [Some(&entry.address), entry.previous_address.as_ref()].into_iter().flatten();
        let paths: BTreeSet<_> = addresses.filter_map(|one| tracking.recall.watched.get(&**one)).flatten().collect();
        if paths.is_empty() {
            return;
        }
        let lens = self.lens(resource_type);
        let watched = paths.into_iter().map(|path| {
            let (here, mut path) = (sides.follow(path), path.clone());
            let print = lens.print(sides.old, &mut path, here.old);
            let plan_keeps_it = stays && !here.is_unknown() && lens.print(sides.new, &mut path, here.new) == print;
            Watched { path, print, plan_keeps_it }
        });
        self.objects.watched.insert(entry.address.to_string(), watched.collect());
    }
}
