//! Tells how a finding left the plan.

use super::present::Present;
use crate::domain::finding::{Drift, Kind};
use crate::domain::memory::Tracked;
use crate::domain::tracked::Outcome;

/// `address` is where its object is now. `None` when its absence from the plan means nothing.
pub(super) fn of(tracked: &Tracked, address: &str, present: &Present) -> Option<Outcome> {
    let case = Case { tracked, address, present };
    let exists = present.object(address).is_some();
    Some(match tracked.stored.finding.kind {
        Kind::Replace | Kind::Destroy | Kind::Update | Kind::Unknown => case.planned_change(),
        Kind::Drift => case.drift(),
        Kind::GuardRemoved => case.guard(),
        Kind::Deposed => case.applied_if_the_state_moved(),
        Kind::Create if exists && case.has_any(&[Kind::Move, Kind::Import]) => Outcome::Superseded,
        Kind::Create | Kind::Import | Kind::Move if exists => Outcome::Applied,
        Kind::Forget if !exists => case.applied_if_the_state_moved(),
        Kind::Forget => case.withdrawn(),
        Kind::Audit if case.source_is_unknown() => return None,
        Kind::Create | Kind::Import | Kind::Move | Kind::Check | Kind::Audit => Outcome::Withdrawn,
    })
}

struct Case<'a, 'p> {
    tracked: &'a Tracked,
    address: &'a str,
    present: &'a Present<'p>,
}

/// Where the values at a finding's paths stand now.
#[derive(PartialEq)]
enum Values {
    AllOld,
    SomeNew,
    Other,
    Unknown,
}

impl Case<'_, '_> {
    fn planned_change(&self) -> Outcome {
        let (finding, present) = (&self.tracked.stored.finding, self.present);
        if present.object(self.address).is_none() {
            return self.object_gone();
        }
        if present.is_another_object(self.address, &self.tracked.trail) {
            return Outcome::Applied;
        }
        if present.state_moved == Some(false) {
            return self.withdrawn();
        }
        // The id proves little: where it is a name, as a bucket's is, a replacement keeps it.
        match (finding.kind, self.values()) {
            (Kind::Destroy, _) if present.id_in(&self.tracked.trail).is_none() && finding.holds_data => {
                Outcome::Unknown
            }
            (Kind::Destroy, _) | (_, Values::AllOld) => self.withdrawn(),
            (Kind::Replace, _) if finding.has_note("caused_by_drift") => Outcome::Unknown,
            (Kind::Replace | Kind::Update, Values::SomeNew) => Outcome::Applied,
            (Kind::Replace | Kind::Update, Values::Other) if !present.has(Kind::Drift, self.address) => {
                Outcome::Applied
            }
            (Kind::Replace, Values::Unknown) if !finding.holds_data && present.id_in(&self.tracked.trail).is_some() => {
                self.withdrawn()
            }
            _ => Outcome::Unknown,
        }
    }

    fn object_gone(&self) -> Outcome {
        let resource_type = &self.tracked.stored.finding.resource_type;
        if self.present.deleted_outside(self.address) {
            Outcome::Superseded
        } else if self.present.locate(self.address, resource_type, self.present.id_in(&self.tracked.trail))
            != self.address
        {
            // Moved in the state, or destroyed and created again under the same name.
            Outcome::Unknown
        } else {
            self.applied_if_the_state_moved()
        }
    }

    fn drift(&self) -> Outcome {
        let exists = self.present.object(self.address).is_some();
        if self.tracked.stored.finding.drift == Some(Drift::Deleted) {
            return if exists { Outcome::Reverted } else { Outcome::Absorbed };
        }
        match self.values() {
            _ if !exists => self.object_gone(),
            Values::AllOld => Outcome::Reverted,
            _ if self.present.is_another_object(self.address, &self.tracked.trail) => Outcome::Applied,
            Values::SomeNew if self.present.state_moved != Some(false) => Outcome::Absorbed,
            _ => Outcome::Unknown,
        }
    }

    fn guard(&self) -> Outcome {
        let Some(object) = self.present.object(self.address) else { return self.object_gone() };
        let is_on = |guard: &String| super::guards::is_on(object, guard) == Some(true);
        match (self.tracked.stored.finding.paths.iter().all(is_on), self.tracked.trail.held) {
            (true, true) => Outcome::Reverted,
            (true, false) => Outcome::Withdrawn,
            (false, _) if self.has_any(&[Kind::Forget, Kind::Drift]) => Outcome::Superseded,
            (false, _) => Outcome::Applied,
        }
    }

    fn withdrawn(&self) -> Outcome {
        let successors = [Kind::Replace, Kind::Destroy, Kind::Update, Kind::Forget, Kind::Unknown];
        if self.has_any(&successors) { Outcome::Superseded } else { Outcome::Withdrawn }
    }

    fn applied_if_the_state_moved(&self) -> Outcome {
        if self.present.state_moved == Some(false) { Outcome::Unknown } else { Outcome::Applied }
    }

    fn has_any(&self, kinds: &[Kind]) -> bool {
        kinds.iter().any(|kind| self.present.has(*kind, self.address))
    }

    fn source_is_unknown(&self) -> bool {
        let instances = format!("{}[", self.address);
        let first_instance = || {
            let mut objects = self.present.analysis.inventory.objects.iter();
            objects.find(|(address, _)| address.starts_with(&instances)).map(|(_, object)| object)
        };
        self.present.object(self.address).or_else(first_instance).is_some_and(|object| object.prevent_destroy.is_none())
    }

    fn values(&self) -> Values {
        // A forcing path that did not change cannot show whether the change was made.
        let telling = self.present.values_in(&self.tracked.trail).iter().filter(|value| value.new != Some(value.old));
        let with_digests = telling.map(|value| Some((value, self.present.watched(self.address, &value.path)?.digest)));
        match with_digests.collect::<Option<Vec<_>>>().filter(|values| !values.is_empty()) {
            None => Values::Unknown,
            Some(values) if values.iter().all(|(value, now)| value.old == *now) => Values::AllOld,
            Some(values) if values.iter().any(|(value, now)| value.new == Some(*now)) => Values::SomeNew,
            Some(_) => Values::Other,
        }
    }
}
