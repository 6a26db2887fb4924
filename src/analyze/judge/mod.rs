//! Joins the reduced entries of a plan into findings.

mod changes;
mod dependents;
mod drift;
mod notes;
mod references;
mod renames;

use foldhash::HashMap;

use super::lifecycle::Block;
use super::path;
use super::read::{Change, Drifted, ResourceType, Summary, Watched};
use super::values::{Difference, Differences, Excuse, Print};
use crate::domain::analysis::{Analysis, Noise, Partial, WatchedValue};
use crate::domain::finding::{Finding, Kind, PathEvidence, Severity};
use dependents::Dependents;
use renames::Renames;

struct Judge<'a> {
    plan: &'a Summary<'a>,
    partial: Option<Partial>,
    /// Of current objects, not deposed ones.
    changes: HashMap<&'a str, &'a Change>,
    drifted: HashMap<&'a str, &'a Drifted>,
}

/// What changes have to do with each other.
struct Relations<'a> {
    dependents: Dependents<'a>,
    renames: Renames<'a>,
}

pub fn judge(mut plan: Summary) -> Analysis {
    let mut analysis = std::mem::take(&mut plan.analysis);
    let reasons = [
        (Partial::Errored, analysis.errored),
        (Partial::Incomplete, plan.incomplete),
        (Partial::Uncovered, !plan.objects.are_all_planned()),
    ];
    analysis.partial = reasons.into_iter().find(|(_, holds)| *holds).map(|(partial, _)| partial);
    analysis.counts.resources = plan.objects.count();
    let current = plan.changes.iter().filter(|change| change.deposed.is_none());
    let judge = Judge {
        plan: &plan,
        partial: analysis.partial,
        changes: current.map(|change| (&*change.address, change)).collect(),
        drifted: plan.drifted.iter().map(|drifted| (&*drifted.address, drifted)).collect(),
    };
    judge.all_drift(&mut analysis);
    let relations = Relations { dependents: Dependents::new(&judge), renames: Renames::new(&judge) };
    plan.changes.iter().for_each(|change| judge.change(change, &relations, &mut analysis));
    judge.finish(&mut analysis);
    analysis
}

impl Judge<'_> {
    fn finish(&self, analysis: &mut Analysis) {
        for finding in &mut analysis.findings {
            if let Some(block) = self.block(&finding.address) {
                (finding.file, finding.line) = (Some(block.file.clone()), Some(block.line));
            }
        }
        analysis.findings.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        analysis.findings.dedup_by(|a, b| a.rank() == b.rank());
        for (address, values) in &self.plan.objects.watched {
            if let Some(object) = analysis.inventory.objects.get_mut(address) {
                object.watched = values.iter().filter_map(|value| self.watched(address, value)).collect();
            }
        }
        analysis.inventory.siblings = self.plan.siblings.to_recall(self.partial.is_some());
    }

    fn watched(&self, address: &str, value: &Watched) -> Option<WatchedValue> {
        let digest = self.plan.options.tracking.as_ref()?.digest(self.plan.siblings.own(&value.print));
        let block = path::without_indexes(address);
        let mut arguments = self.plan.configuration.setting(&block, &value.path);
        let is_set = match self.block(address) {
            Some(declared) => arguments.next().is_some() && !declared.ignores(&value.path),
            // Without the source, `ignore_changes` may be why the plan keeps it. An equal constant settles that.
            None => arguments.any(|one| one.constant.is_some_and(|hash| value.print == Print::Whole(hash))),
        };
        Some(WatchedValue { path: value.path.clone(), digest, asked_for: is_set && value.plan_keeps_it })
    }

    fn block(&self, address: &str) -> Option<&Block> {
        self.plan.options.lifecycle.as_ref()?.of(address).block()
    }

    /// Whether a planned difference is a change of its own, not noise or a value that the provider works out anew.
    fn is_intended(&self, change: &Change, difference: &Difference) -> bool {
        match difference.new {
            Some(_) => !matches!(difference.excuse, Some(Excuse::Unchanged | Excuse::Empty | Excuse::CopyPath)),
            None => {
                let block = path::without_indexes(&change.address);
                self.plan.configuration.setting(&block, &difference.path).any(|one| one.constant.is_none())
            }
        }
    }

    fn add_path(&self, finding: &mut Finding, path: &str, old: u64, new: Option<u64>, protective: bool) {
        finding.paths.reserve_exact(usize::from(finding.paths.is_empty()));
        finding.paths.push(path.to_owned());
        if let Some(tracking) = &self.plan.options.tracking {
            let (old, new) = (tracking.digest(old), new.map(|new| tracking.digest(new)));
            finding.evidence.push(PathEvidence { path: path.to_owned(), old, new, protective });
        }
    }

    fn list_noise(&self, analysis: &mut Analysis, address: &str, path: &str, excuse: Excuse) {
        if self.plan.options.list_noise {
            analysis.noise.push(Noise { address: address.to_owned(), path: path.to_owned(), reason: excuse.explain() });
        }
    }
}

fn finding(kind: Kind, severity: Severity, address: &str, resource_type: &ResourceType) -> Finding {
    Finding {
        holds_data: resource_type.holds_data.is_yes(),
        ..Finding::new(kind, severity, address, &*resource_type.name)
    }
}

/// Whether the provider only copied this difference from another, as from `tags.Name` to `tags_all.Name`.
fn is_mirror(difference: &Difference, all: &Differences) -> bool {
    const MIRRORS: [(&str, &str); 4] = [
        ("tags_all", "tags"),
        ("terraform_labels", "labels"),
        ("effective_labels", "labels"),
        ("effective_annotations", "annotations"),
    ];
    MIRRORS.iter().any(|(mirror, source)| {
        let is_real = |one: &Difference| one.excuse.is_none();
        path::is_within(&difference.path, mirror)
            && all.overlapping(&difference.path.replacen(mirror, source, 1)).any(is_real)
    })
}
