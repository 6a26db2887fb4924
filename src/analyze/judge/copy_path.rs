//! A change that is only the private copy's path makes values unknown, and so seems to change what reads them.

use foldhash::HashMap;

use super::Judge;
use super::references::module_of;
use crate::analyze::path;
use crate::analyze::read::{Action, Change};
use crate::analyze::values::{Difference, Excuse};

/// Each pass follows one more reference. What lies further is reported.
const MAX_PASSES: usize = 8;

impl Judge<'_> {
    pub(super) fn excuse_followers_of_copy_path(&self, changes: &mut [Change]) {
        for _ in 0..MAX_PASSES {
            if !changes.iter().any(|change| self.is_only_copy_path(change)) {
                return;
            }
            let mut is_noise: HashMap<String, bool> = HashMap::default();
            for change in changes.iter().filter(|change| change.action != Action::Nothing) {
                *is_noise.entry(path::without_indexes(&change.address)).or_insert(true) &=
                    self.is_only_copy_path(change);
            }
            let mut progressed = false;
            for change in changes.iter_mut().filter(|change| self.follows(change, &is_noise)) {
                (change.action, change.reason, progressed) = (Action::Update, None, true);
                change.differences.excuse_unknown(Excuse::CopyPath);
            }
            if !progressed {
                return;
            }
        }
    }

    fn is_only_copy_path(&self, change: &Change) -> bool {
        change.action == Action::Update
            && change.differences.iter().any(|one| one.excuse == Some(Excuse::CopyPath))
            && !change.differences.iter().any(|one| self.is_intended(change, one))
    }

    /// An unknown value could also hide an edit of its expression, so a data store's replacement is never excused.
    fn follows(&self, change: &Change, is_noise: &HashMap<String, bool>) -> bool {
        let is_update = change.action == Action::Update;
        let may_follow = is_update || (change.is_forced_by_attributes() && !change.resource_type.holds_data.is_yes());
        let block = path::without_indexes(&change.address);
        let is_to_noise = |reference: &str| {
            let resource = path::steps(reference).nth(1).map_or("", |(_, end)| &reference[..end]);
            is_noise.get(&format!("{}{resource}", module_of(&block))) == Some(&true)
        };
        let reads_only_noise = |one: &Difference| {
            let mut arguments = self.plan.configuration.setting(&block, &one.path).peekable();
            one.new.is_none()
                && arguments.peek().is_some()
                && arguments.all(|one| !one.references.is_empty() && one.references.iter().all(|to| is_to_noise(to)))
        };
        let mut causes = change.differences.iter().filter(|one| !is_update || self.is_intended(change, one)).peekable();
        may_follow && causes.peek().is_some() && causes.all(reads_only_noise)
    }
}
