//! The findings and counts of a planned change.

use super::{Judge, Relations, finding, is_mirror};
use crate::analyze::read::{Action, Change, Drifted, unknown_action};
use crate::analyze::values::{Difference, Excuse};
use crate::domain::analysis::Analysis;
use crate::domain::finding::{Finding, Kind, Note, Order, Severity};

impl Judge<'_> {
    pub(super) fn change(
        &self,
        change: &Change,
        drifted: Option<&Drifted>,
        relations: Relations,
        analysis: &mut Analysis,
    ) {
        let action = change.action;
        analysis.counts.add +=
            u32::from(matches!(action, Action::Create | Action::Replace(_) | Action::ForgetAndCreate));
        analysis.counts.destroy += u32::from(action.destroys());
        let was_deleted = drifted.is_some_and(|drifted| drifted.deleted);
        let found = match action {
            Action::Nothing => None,
            Action::Create => (!was_deleted).then(|| about(change, Kind::Create, Severity::Info)),
            Action::Update => self.update(change, drifted, analysis),
            Action::Delete | Action::Replace(_) => Some(self.destruction(change, drifted, relations)),
            Action::Forget | Action::ForgetAndCreate => Some(self.with_cause(change, Kind::Forget, Severity::Info)),
            Action::Unknown => Some(Finding {
                notes: vec![unknown_action()],
                ..self.with_cause(change, Kind::Unknown, Severity::High)
            }),
        };
        analysis.findings.extend(found);
        analysis.findings.extend(guard_removed(change));
        let bookkeeping = [
            (Kind::Create, action == Action::ForgetAndCreate),
            (Kind::Import, change.importing),
            (Kind::Move, change.previous_address.is_some() && change.deposed.is_none()),
        ];
        for (kind, _) in bookkeeping.into_iter().filter(|(_, applies)| *applies) {
            analysis.findings.push(about(change, kind, Severity::Info));
        }
    }

    fn destruction(&self, change: &Change, drifted: Option<&Drifted>, relations: Relations) -> Finding {
        let holds_data = change.resource_type.holds_data.is_yes();
        let order = if let Action::Replace(order) = change.action { Some(order) } else { None };
        let kind = match order {
            _ if change.deposed.is_some() => Kind::Deposed,
            Some(_) => Kind::Replace,
            None => Kind::Destroy,
        };
        let severity = match (kind, holds_data) {
            (Kind::Deposed, true) => Severity::High,
            (Kind::Deposed, false) => Severity::Info,
            (_, true) => Severity::Critical,
            _ if order == Some(Order::CreateFirst) => Severity::Medium,
            _ => Severity::High,
        };
        Finding { order, notes: self.notes(change, drifted, relations), ..self.with_cause(change, kind, severity) }
    }

    fn with_cause(&self, change: &Change, kind: Kind, severity: Severity) -> Finding {
        let mut found =
            Finding { reason: change.reason.as_deref().map(str::to_owned), ..about(change, kind, severity) };
        change.differences.iter().for_each(|difference| self.add_planned(&mut found, difference));
        found
    }

    fn update(&self, change: &Change, drifted: Option<&Drifted>, analysis: &mut Analysis) -> Option<Finding> {
        let all = &change.differences;
        let is_copy_path = |one: &&Difference| one.excuse == Some(Excuse::CopyPath);
        let (undoing, others): (Vec<_>, Vec<_>) =
            all.iter().partition(|one| drifted.is_some_and(|drifted| self.undoes_drift(change, drifted, one)));
        let mut listed: Vec<_> = others.iter().copied().filter(|one| self.is_intended(change, one)).collect();
        let copy_paths: Vec<_> = others.iter().copied().filter(is_copy_path).collect();
        copy_paths.iter().for_each(|one| self.list_noise(analysis, &change.address, &one.path, Excuse::CopyPath));
        if listed.is_empty() && undoing.is_empty() && !copy_paths.is_empty() {
            analysis.counts.noise += u32::from(drifted.is_none());
            return None;
        }
        analysis.counts.change += 1;
        if listed.is_empty() {
            if !undoing.is_empty() {
                return None;
            }
            listed = others;
        }
        let mut found = about(change, Kind::Update, Severity::Low);
        listed.into_iter().filter(|one| !is_mirror(one, all)).for_each(|one| self.add_planned(&mut found, one));
        Some(found)
    }

    fn add_planned(&self, finding: &mut Finding, difference: &Difference) {
        let own = |print| self.plan.siblings.own(print);
        self.add_path(finding, &difference.path, own(&difference.old), difference.new.as_ref().map(own), false);
    }
}

fn about(change: &Change, kind: Kind, severity: Severity) -> Finding {
    Finding {
        deposed: change.deposed.clone(),
        previous_address: change.previous_address.clone(),
        ..finding(kind, severity, &change.address, &change.resource_type)
    }
}

fn guard_removed(change: &Change) -> Option<Finding> {
    let switch = change.stakes.protection.filter(|_| change.stakes.protection_goes)?;
    let text = "The plan turns deletion protection off. Once it is applied, nothing in the cloud stops a destroy.";
    Some(Finding {
        paths: vec![switch.path.to_owned()],
        notes: vec![Note::new("protection_off", text)],
        ..about(change, Kind::GuardRemoved, Severity::High)
    })
}
