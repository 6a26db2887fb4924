//! The plan being compared, indexed for the questions that the comparison asks of it.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::{Entry, cause};
use crate::domain::analysis::{Analysis, Object, WatchedValue};
use crate::domain::digest::Digest;
use crate::domain::finding::{Drift, Finding, Kind, PathEvidence, Severity};
use crate::domain::memory::{Landmark, Memory, Remembered, Trail};
use crate::domain::tracked::Upgrade;

pub(super) struct Present<'a> {
    pub analysis: &'a Analysis,
    pub made_from: &'a Landmark,
    pub key: Digest,
    /// Whether the state was written since the last complete run, when both serials are known.
    pub state_moved: Option<bool>,
    pub upgrades: Vec<Upgrade>,
    memory: &'a Memory,
    findings: HashMap<(Kind, &'a str), &'a Finding>,
    /// The address of each type and id; `None` where several objects share them.
    by_id: OnceCell<HashMap<(&'a str, Digest), Option<&'a str>>>,
}

impl<'a> Present<'a> {
    pub fn new(memory: &'a Memory, analysis: &'a Analysis, made_from: &'a Landmark, key: Digest) -> Self {
        let last = memory.last_complete.as_ref();
        Self {
            analysis,
            made_from,
            key,
            state_moved: last.and_then(|last| Some(last.serial? != made_from.serial?)),
            upgrades: last.map(|last| cause::upgrades(&last.toolchain, &made_from.toolchain)).unwrap_or_default(),
            memory,
            findings: analysis
                .findings
                .iter()
                .map(|finding| ((finding.kind, finding.address.as_str()), finding))
                .collect(),
            by_id: OnceCell::new(),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.analysis.partial.is_none()
    }

    pub fn object(&self, address: &str) -> Option<&'a Object> {
        self.analysis.inventory.objects.get(address)
    }

    pub fn watched(&self, address: &str, path: &str) -> Option<&'a WatchedValue> {
        self.object(address)?.watched.iter().find(|value| value.path == path)
    }

    pub fn has(&self, kind: Kind, address: &str) -> bool {
        self.findings.contains_key(&(kind, address))
    }

    pub fn deleted_outside(&self, address: &str) -> bool {
        self.findings.get(&(Kind::Drift, address)).is_some_and(|finding| finding.drift == Some(Drift::Deleted))
    }

    pub fn entry(&self, mut finding: Finding) -> Entry {
        let trail = Trail {
            key: Some(self.key),
            object: self.object(&finding.address).and_then(|object| object.id),
            values: std::mem::take(&mut finding.evidence),
            ..Trail::default()
        };
        Entry { finding, trail }
    }

    /// A finding that the plan itself does not show.
    pub fn held(&self, kind: Kind, address: &str, object: &Object) -> Entry {
        let finding = Finding::new(kind, Severity::High, address, &*object.resource_type);
        let mut entry = self.entry(Finding { holds_data: object.holds_data, ..finding });
        entry.trail.held = true;
        entry
    }

    pub fn after_moves<'s>(&'s self, address: &'s str) -> &'s str {
        self.analysis.inventory.moves.get(address).map_or(address, String::as_str)
    }

    /// Where an object is now: after a `moved` block, or after a move that was applied between two runs.
    pub fn locate<'s>(&'s self, address: &'s str, resource_type: &str, id: Option<Digest>) -> &'s str {
        let address = self.after_moves(address);
        if self.object(address).is_some() || self.deleted_outside(address) {
            return address;
        }
        let twin = id.and_then(|id| *self.by_id().get(&(resource_type, id))?);
        twin.filter(|twin| !self.memory.objects.contains_key(*twin)).unwrap_or(address)
    }

    fn by_id(&self) -> &HashMap<(&'a str, Digest), Option<&'a str>> {
        self.by_id.get_or_init(|| {
            let mut index = HashMap::default();
            for (address, object) in &self.analysis.inventory.objects {
                let Some(id) = object.id else { continue };
                index
                    .entry((&*object.resource_type, id))
                    .and_modify(|one| *one = None)
                    .or_insert(Some(address.as_str()));
            }
            index
        })
    }

    /// Digests made with another key say nothing.
    pub fn values_in<'t>(&self, trail: &'t Trail) -> &'t [PathEvidence] {
        if trail.key == Some(self.key) { &trail.values } else { &[] }
    }

    pub fn id_in(&self, trail: &Trail) -> Option<Digest> {
        trail.object.filter(|_| trail.key == Some(self.key))
    }

    pub fn id_of(&self, remembered: &Remembered) -> Option<Digest> {
        remembered.id.filter(|_| self.memory.key == Some(self.key))
    }

    pub fn is_another_object(&self, address: &str, trail: &Trail) -> bool {
        // A provider upgrade can respell every id without an apply.
        let respelled = !self.upgrades.is_empty() && self.state_moved == Some(false);
        !respelled && self.has_other_id(address, self.id_in(trail))
    }

    pub fn has_other_id(&self, address: &str, id: Option<Digest>) -> bool {
        id.zip(self.object(address).and_then(|object| object.id)).is_some_and(|(then, now)| then != now)
    }
}
