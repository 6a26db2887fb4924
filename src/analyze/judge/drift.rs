//! Tells drift from noise, and says what the next apply does about it.

use super::{Judge, finding, is_mirror, notes};
use crate::analyze::path::without_indexes;
use crate::analyze::read::{Action, Change, Drifted};
use crate::analyze::values::{Difference, Differences, Excuse};
use crate::domain::analysis::{Analysis, Partial};
use crate::domain::finding::{Drift, Finding, Kind, NextApply, Severity};

/// So many objects, and half of the state, seldom go at once unless the credentials stopped seeing them.
const MASS_DELETION: usize = 5;

/// A drifted path, without what sibling resources manage.
struct Weighed {
    old: u64,
    new: u64,
    excuse: Option<Excuse>,
}

pub(super) fn is_mass_deletion(drifted: &[Drifted], resources: u32) -> bool {
    let deleted = drifted.iter().filter(|one| one.deleted).count();
    deleted >= MASS_DELETION && deleted * 2 >= resources as usize
}

impl Judge<'_> {
    pub(super) fn drift(&self, drifted: &Drifted, change: Option<&Change>, analysis: &mut Analysis) {
        let found = match drifted.deleted {
            true => Some(self.deleted(drifted, change)),
            false => self.modified(drifted, change, analysis),
        };
        analysis.counts.noise += u32::from(found.is_none());
        analysis.findings.extend(found);
    }

    fn deleted(&self, drifted: &Drifted, change: Option<&Change>) -> Finding {
        let resource_type = &drifted.resource_type;
        let severity = if resource_type.holds_data.is_yes() { Severity::Critical } else { Severity::High };
        let mut found = finding(Kind::Drift, severity, &drifted.address, resource_type);
        found.drift = Some(Drift::Deleted);
        found.next_apply = match change {
            Some(change) if change.action == Action::Create => Some(NextApply::Recreate),
            _ => self.when_nothing_is_planned(),
        };
        found.notes = notes::on_deletion(resource_type, self.is_mass_deletion);
        found
    }

    fn modified(&self, drifted: &Drifted, change: Option<&Change>, analysis: &mut Analysis) -> Option<Finding> {
        let mut found = finding(Kind::Drift, Severity::Info, &drifted.address, &drifted.resource_type);
        found.drift = Some(Drift::Modified);
        found.next_apply = match change.map(|change| change.action) {
            Some(Action::Replace(_) | Action::ForgetAndCreate) => Some(NextApply::Replace),
            Some(Action::Delete | Action::Unknown) => None,
            Some(_) => Some(NextApply::Keep),
            None => self.when_nothing_is_planned(),
        };
        let Some(differences) = &drifted.differences else {
            return Some(Finding { severity: Severity::Low, ..found });
        };
        let block = self.block(&drifted.address);
        for difference in differences.iter() {
            let path = &*difference.path;
            let Weighed { old, new, excuse } = self.weigh(drifted, difference, change);
            if let Some(excuse) = excuse {
                self.list_noise(analysis, &drifted.address, path, excuse);
                continue;
            }
            if is_mirror(difference, differences) {
                continue;
            }
            let protective = difference.protective_below || drifted.resource_type.facts.is_protective(path);
            let is_undone = change.is_some_and(|change| self.touches(change, path));
            if is_undone && found.next_apply == Some(NextApply::Keep) {
                found.next_apply = Some(NextApply::Revert);
            }
            found.severity = found.severity.max(match found.next_apply {
                _ if protective => Severity::High,
                _ if is_undone => Severity::Medium,
                _ if block.is_some_and(|block| block.ignores(path)) => Severity::Info,
                Some(NextApply::Replace) => Severity::Medium,
                _ => Severity::Low,
            });
            self.add_path(&mut found, path, old, Some(new), protective);
        }
        if differences.is_empty() {
            self.list_noise(analysis, &drifted.address, "", Excuse::Unchanged);
        }
        (!found.paths.is_empty()).then_some(found)
    }

    /// A plan that stopped early or was narrowed does not say what a whole one would do.
    fn when_nothing_is_planned(&self) -> Option<NextApply> {
        (!matches!(self.partial, Some(Partial::Errored | Partial::Incomplete))).then_some(NextApply::Keep)
    }

    fn touches(&self, change: &Change, path: &str) -> bool {
        change.differences.overlapping(path).any(|one| change.action != Action::Update || self.is_intended(change, one))
    }

    fn weigh(&self, drifted: &Drifted, difference: &Difference, change: Option<&Change>) -> Weighed {
        let path = &*difference.path;
        let refreshed = difference.new.as_ref().unwrap_or(&difference.old);
        let (old, new) = self.plan.siblings.own_drift(&difference.old, refreshed);
        let moves = drifted.resource_type.facts.moves_by_itself(path) || self.is_left_to_autoscaler(drifted, path);
        let excuse = difference.excuse.or((old == new).then_some(Excuse::Echo)).or(moves.then_some(Excuse::Moving));
        let matters = change.is_some_and(|change| match change.action {
            // The code sets it, so it was not meant to move.
            Action::Update => excuse == Some(Excuse::Moving) && moves && self.touches(change, path),
            _ => forces(&change.differences, path),
        });
        Weighed { old, new, excuse: excuse.filter(|_| !matters) }
    }

    fn is_left_to_autoscaler(&self, drifted: &Drifted, path: &str) -> bool {
        drifted.resource_type.facts.scaled.contains(&path) && {
            let arguments = self.plan.configuration.arguments(&without_indexes(&drifted.address));
            !arguments.is_empty() && arguments.iter().all(|one| *one.path != *path)
        }
    }

    /// Whether a path that forces this replacement was changed outside Terraform.
    pub(super) fn is_forced_by_drift(&self, change: &Change, drifted: &Drifted) -> bool {
        drifted.differences.iter().flat_map(|all| all.iter()).any(|difference| {
            self.touches(change, &difference.path) && self.weigh(drifted, difference, Some(change)).excuse.is_none()
        })
    }

    /// Whether a planned difference only puts back the stored value.
    pub(super) fn undoes_drift(&self, change: &Change, drifted: &Drifted, planned: &Difference) -> bool {
        let difference = drifted.differences.as_ref().and_then(|all| all.get(&planned.path));
        let (Some(difference), Some(value)) = (difference, &planned.new) else { return false };
        let weighed = self.weigh(drifted, difference, Some(change));
        // Taking away what a sibling manages is a change of its own, however the state came by it.
        weighed.excuse != Some(Excuse::Echo) && self.plan.siblings.own(value) == weighed.old
    }
}

/// Whether noise at `path` is what forces the replacement. Inside a forcing block that really changes, it is not.
fn forces(forcing: &Differences, path: &str) -> bool {
    forcing.overlapping(path).any(|one| one.path.len() >= path.len() || one.excuse.is_some())
}
