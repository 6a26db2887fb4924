//! Which changes follow from which, by the configuration's references.

use foldhash::{HashMap, HashSet};

use super::Judge;
use super::references::{Fate, Resolver, Target};
use crate::analyze::path;
use crate::analyze::read::{Action, Change};
use crate::domain::finding::Order;

const MAX_NAMED: usize = 10;

#[derive(Default)]
pub struct Affected<'a> {
    pub first: Vec<&'a Change>,
    pub has_more: bool,
}

/// The instances of a block that a change draws on: those in one module instance, and with one key if it is known.
#[derive(PartialEq, Eq, Hash)]
struct Instances<'a> {
    block: &'a str,
    module: &'a str,
    key: Option<&'a str>,
}

#[derive(Default)]
pub struct Dependents<'a> {
    /// By the hash of [`Instances`].
    users: HashMap<u64, Vec<&'a Change>>,
    hasher: foldhash::fast::FixedState,
    /// For a block, one that depends on it and is replaced create-first.
    create_first: HashMap<&'a str, &'a str>,
}

impl<'a> Dependents<'a> {
    pub fn new(judge: &Judge<'a>, changes: &'a [Change]) -> Self {
        let mut dependents = Self::default();
        if !changes.iter().any(|change| change.action.destroys()) {
            return dependents;
        }
        let mut fates: HashMap<String, Fate> = HashMap::default();
        let mut ordered = HashSet::default();
        let acts = |one: &&Change| one.deposed.is_none() && (one.action.destroys() || one.action == Action::Update);
        let changes = changes.iter().filter(acts);
        for change in changes.clone() {
            let block = path::without_indexes(&change.address);
            if change.action == Action::Replace(Order::CreateFirst) {
                ordered.insert(block.clone());
            }
            let fate = fates.entry(block).or_default();
            fate.is_keyed |= path::instance_key(&change.address).is_some();
            fate.has_destroy |= change.action == Action::Delete;
            fate.changed_attributes
                .extend(change.differences.iter().filter_map(|one| Some(path::steps(&one.path).next()?.0)));
        }
        let mut resolver = Resolver::new(&judge.plan.configuration, &fates);
        changes.for_each(|change| dependents.add(judge, change, &mut resolver));
        if !ordered.is_empty() {
            dependents.add_orders(judge, &ordered);
        }
        dependents
    }

    fn add<'r>(&mut self, judge: &'r Judge<'a>, change: &'a Change, resolver: &mut Resolver<'r>) {
        let block = path::without_indexes(&change.address);
        for difference in change.differences.iter() {
            for argument in judge.plan.configuration.setting(&block, &difference.path) {
                for target in resolver.argument(&block, argument).iter() {
                    let fate = target.fate;
                    let changes = target.attribute.is_some_and(|name| fate.changed_attributes.contains(name));
                    if difference.new.is_none() || fate.has_destroy || changes {
                        self.link(change, target);
                    }
                }
            }
        }
        if change.reason.as_deref() == Some("replace_by_triggers") {
            let triggers = judge.block(&change.address).into_iter().flat_map(|block| &block.replace_triggered_by);
            for trigger in triggers {
                for target in resolver.reference(&block, trigger) {
                    self.link(change, &target);
                }
            }
        }
    }

    fn link(&mut self, change: &'a Change, target: &Target) {
        let in_common = |(ours, theirs): &(usize, usize)| {
            path::without_indexes(&change.address[..*ours]) == target.block[..*theirs]
        };
        let shared = path::module_ends(&change.address).zip(path::module_ends(target.block)).take_while(in_common);
        let module = &change.address[..shared.last().map_or(0, |(end, _)| end)];
        let own_key = path::instance_key(&change.address).filter(|_| target.is_paired && target.fate.is_keyed);
        let instances = self.hash(Instances { block: target.block, module, key: target.key.or(own_key) });
        let users = self.users.entry(instances).or_default();
        if users.len() <= MAX_NAMED + 1 && !users.last().is_some_and(|last| std::ptr::eq(*last, change)) {
            users.push(change);
        }
    }

    fn hash(&self, instances: Instances) -> u64 {
        std::hash::BuildHasher::hash_one(&self.hasher, instances)
    }

    /// The source says which block asks for the order. Without it, any dependent that shows the order will do.
    fn add_orders(&mut self, judge: &Judge<'a>, ordered: &HashSet<String>) {
        for (block, dependencies) in &judge.plan.configuration.dependencies {
            let declared = judge.block(block).and_then(|declared| declared.create_before_destroy);
            if declared.unwrap_or_else(|| ordered.contains(&**block)) {
                for dependency in dependencies.iter().filter(|one| ordered.contains(&***one)) {
                    let named = self.create_first.entry(dependency).or_insert(block);
                    *named = (*named).min(block);
                }
            }
        }
    }

    pub fn create_first_above(&self, change: &Change) -> Option<&'a str> {
        self.create_first.get(&*path::without_indexes(&change.address)).copied()
    }

    /// What is replaced or updated because of `cause`, nearest first.
    pub fn of(&self, cause: &Change) -> Affected<'a> {
        let mut affected = Affected::default();
        let mut next = Some(cause).filter(|_| !self.users.is_empty());
        let mut visited = 0;
        while let Some(change) = next {
            let address = &change.address;
            let block = path::without_indexes(address);
            let keys = [path::instance_key(address), None];
            for (end, key) in path::module_ends(address).chain([0]).flat_map(|end| keys.map(|key| (end, key))) {
                let instances = self.hash(Instances { block: &block, module: &address[..end], key });
                for user in self.users.get(&instances).into_iter().flatten().copied() {
                    if affected.first.iter().copied().chain([cause]).any(|known| std::ptr::eq(known, user)) {
                        continue;
                    }
                    if affected.first.len() == MAX_NAMED {
                        return Affected { has_more: true, ..affected };
                    }
                    affected.first.push(user);
                }
            }
            next = affected.first.get(visited).copied();
            visited += 1;
        }
        affected
    }
}
