//! Joins the reduced entries of a plan into findings.

mod changes;
mod copy_path;
mod dependents;
mod drift;
mod notes;
mod references;
mod renames;

use std::mem::take;

use foldhash::HashMap;

use super::lifecycle::Block;
use super::path;
use super::read::{Change, Drifted, ResourceType, Summary, Watched};
use super::values::{Difference, Differences, Excuse, Print};
use crate::domain::analysis::{Analysis, Noise, Partial, WatchedValue};
use crate::domain::finding::{Finding, Kind, Note, PathEvidence, Severity};
use dependents::Dependents;

struct Judge<'a> {
    plan: &'a Summary<'a>,
    partial: Option<Partial>,
    is_mass_deletion: bool,
}

/// What other changes have to do with a replacement or a destroy.
#[derive(Default, PartialEq)]
struct Relations {
    renamed_to: Option<String>,
    /// A dependent that is replaced create-first.
    create_first_above: Option<String>,
    dependents: Option<Note>,
}

pub fn judge(mut plan: Summary) -> Analysis {
    let mut analysis = take(&mut plan.analysis);
    let reasons = [
        (Partial::Errored, analysis.errored),
        (Partial::Incomplete, plan.incomplete),
        (Partial::Uncovered, !plan.objects.are_all_planned()),
    ];
    analysis.partial = reasons.into_iter().find(|(_, holds)| *holds).map(|(partial, _)| partial);
    analysis.counts.resources = plan.objects.count();
    let (mut changes, drifted) = (take(&mut plan.changes), take(&mut plan.drifted));
    let is_mass_deletion = drift::is_mass_deletion(&drifted, analysis.counts.resources);
    let judge = Judge { plan: &plan, partial: analysis.partial, is_mass_deletion };
    judge.excuse_followers_of_copy_path(&mut changes);
    judge.each_object(changes, drifted, &mut analysis);
    judge.finish(&mut analysis);
    analysis
}

impl Judge<'_> {
    /// Pairs each change with its drift and lets go of both, so that findings take their place in memory.
    fn each_object(&self, mut changes: Vec<Change>, mut drifted: Vec<Drifted>, analysis: &mut Analysis) {
        let mut relations = self.relations(&changes, &drifted);
        changes.sort_unstable_by(|a, b| a.address.cmp(&b.address));
        drifted.sort_unstable_by(|a, b| a.address.cmp(&b.address));
        while let Some(change) = changes.pop() {
            while let Some(unplanned) = drifted.pop_if(|one| one.address > change.address) {
                self.drift(&unplanned, None, analysis);
            }
            let is_current = change.deposed.is_none();
            let own = drifted.pop_if(|one| is_current && one.address == change.address);
            own.iter().for_each(|own| self.drift(own, Some(&change), analysis));
            let related = is_current.then(|| relations.remove(&change.address)).flatten();
            self.change(&change, own.as_ref(), related.unwrap_or_default(), analysis);
            if changes.len() < changes.capacity() / 2 {
                changes.shrink_to_fit();
                drifted.shrink_to_fit();
            }
        }
        drifted.iter().for_each(|unplanned| self.drift(unplanned, None, analysis));
    }

    /// By address, for those that have any.
    fn relations(&self, changes: &[Change], drifted: &[Drifted]) -> HashMap<String, Relations> {
        let (dependents, renames) = (Dependents::new(self, changes), renames::find(changes, drifted));
        let going = changes.iter().filter(|change| change.action.destroys() && change.deposed.is_none());
        let related = going.filter_map(|change| {
            let relations = Relations {
                renamed_to: renames.get(&*change.address).map(|to| (*to).to_owned()),
                create_first_above: dependents.create_first_above(change).map(str::to_owned),
                dependents: notes::dependents(&dependents.of(change)),
            };
            (relations != Relations::default()).then(|| (change.address.clone(), relations))
        });
        related.collect()
    }

    fn finish(&self, analysis: &mut Analysis) {
        for finding in &mut analysis.findings {
            if let Some(block) = self.block(&finding.address) {
                (finding.file, finding.line) = (Some(block.file.clone()), Some(block.line));
            }
        }
        analysis.findings.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        analysis.findings.dedup_by(|a, b| a.rank() == b.rank());
        analysis.noise.sort_by(|a, b| a.address.cmp(&b.address));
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
            _ if matches!(difference.excuse, Some(Excuse::Unchanged | Excuse::Empty | Excuse::CopyPath)) => false,
            Some(_) => true,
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
