//! A planned change, reduced.

use std::rc::Rc;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::ResourceType;
use super::entries::Entry;
use crate::analyze::catalogue::{Facts, Switch};
use crate::analyze::json::Json;
use crate::analyze::values::{Difference, Differences, EMPTY, Excuse, Lens, Names, Print, Sides};
use crate::domain::finding::Order;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Nothing,
    Create,
    Update,
    Delete,
    Replace(Order),
    Forget,
    /// A replacement that leaves the old object running.
    ForgetAndCreate,
    Unknown,
}

impl Action {
    /// `None` when `actions` is no list of actions.
    pub(super) fn parse(actions: Json) -> Option<Self> {
        actions.index(0).as_str()?;
        let [first, second, third] = [0, 1, 2].map(|index| actions.index(index).scalar());
        Some(match [&*first, &*second, &*third] {
            ["no-op" | "read" | "open", "", ""] => Self::Nothing,
            ["create", "", ""] => Self::Create,
            ["update", "", ""] => Self::Update,
            ["delete", "", ""] => Self::Delete,
            ["delete", "create", ""] => Self::Replace(Order::DestroyFirst),
            ["create", "delete", ""] => Self::Replace(Order::CreateFirst),
            ["forget", "", ""] => Self::Forget,
            ["create", "forget", ""] | ["forget", "create", ""] => Self::ForgetAndCreate,
            _ => Self::Unknown,
        })
    }

    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace(_))
    }
}

pub struct Change {
    pub address: String,
    pub resource_type: Rc<ResourceType>,
    pub deposed: Option<String>,
    pub previous_address: Option<String>,
    pub action: Action,
    pub importing: bool,
    pub reason: Option<Arc<str>>,
    /// What an update changes, or what forces a replacement.
    pub differences: Differences,
    pub stakes: Stakes,
    /// Of what is created or deleted, to tell a rename.
    pub attributes: Attributes,
}

/// Hashes of the name and the value of each known attribute, in order of the first.
pub type Attributes = Box<[(u32, u32)]>;

/// What the object's values say about changing it. Each path is one that the catalogue names.
#[derive(Default)]
pub struct Stakes {
    /// Deletion protection that is on now.
    pub protection: Option<&'static Switch>,
    pub protection_goes: bool,
    pub no_snapshot: Option<&'static Switch>,
    pub bytes: Option<f64>,
    /// A unique attribute that the new object shares with the old.
    pub kept_unique: Option<&'static str>,
    /// An address or hostname that does not survive.
    pub lost_identity: Option<&'static str>,
}

impl Change {
    pub(super) fn new(
        entry: Entry,
        json: Json,
        action: Action,
        importing: bool,
        lens: Lens,
        names: &mut Names,
    ) -> Self {
        let sides = Sides::of(json.get("change"));
        let mut change = Self {
            address: entry.address.into(),
            resource_type: entry.resource_type,
            deposed: entry.deposed.map(String::from),
            previous_address: entry.previous_address.map(String::from),
            action,
            importing,
            reason: json.get("action_reason").as_str().map(|reason| names.share(&reason)),
            differences: Differences::default(),
            stakes: Stakes::of(lens.facts, sides, action),
            attributes: Attributes::default(),
        };
        match action {
            Action::Update => change.differences = sides.differences(lens, names),
            Action::Replace(_) | Action::ForgetAndCreate => {
                change.differences = sides.forcing(json.at("change.replace_paths"), lens, names);
                if change.is_forced_by_copy_path() {
                    change.become_update(sides.differences(lens, names));
                }
            }
            Action::Create => change.attributes = attributes(lens, sides.known_fields()),
            Action::Delete => change.attributes = attributes(lens, sides.old.children()),
            Action::Nothing | Action::Forget | Action::Unknown => {}
        }
        change
    }

    pub fn is_forced_by_attributes(&self) -> bool {
        matches!(self.action, Action::Replace(_) | Action::ForgetAndCreate)
            && matches!(self.reason.as_deref(), None | Some("replace_because_cannot_update"))
            && !self.differences.is_empty()
    }

    fn is_forced_by_copy_path(&self) -> bool {
        self.is_forced_by_attributes() && self.differences.iter().all(|one| one.excuse == Some(Excuse::CopyPath))
    }

    /// A replacement plans null for what the code leaves out, which an update would have kept.
    fn become_update(&mut self, mut differences: Differences) {
        differences.retain(|one: &Difference| one.new != Some(Print::Whole(EMPTY)));
        (self.action, self.reason, self.differences) = (Action::Update, None, differences);
    }
}

fn attributes<'a>(lens: Lens, fields: impl Iterator<Item = Json<'a>>) -> Attributes {
    let mut path = String::new();
    let hashes = fields.map(|field| (xxh3_64(&field.key()), lens.hash(&mut path, field)));
    let mut set: Attributes =
        hashes.filter(|(_, value)| *value != EMPTY).map(|(name, value)| (name as u32, value as u32)).collect();
    set.sort_unstable();
    set
}

/// The object's deletion protection and whether it is on.
pub(super) fn protection(facts: &'static Facts, values: Json) -> Option<(&'static Switch, bool)> {
    let mut switches = facts.protection.iter();
    let on = switches.clone().find(|switch| is_on(switch, values)).map(|switch| (switch, true));
    on.or_else(|| switches.find(|switch| values.at(switch.path).exists()).map(|switch| (switch, false)))
}

fn is_on(switch: &Switch, values: Json) -> bool {
    let value = values.at(switch.path);
    value.exists() && switch.is_on(&value.scalar())
}

impl Stakes {
    fn of(facts: &'static Facts, sides: Sides, action: Action) -> Self {
        let mut stakes = Self::default();
        if action == Action::Update || action.destroys() {
            let mut on = facts.protection.iter().filter(|switch| is_on(switch, sides.old));
            let goes = |switch: &&Switch| {
                action != Action::Delete && !is_on(switch, sides.new) && !sides.at(switch.path).is_unknown()
            };
            let going = on.clone().find(goes);
            (stakes.protection, stakes.protection_goes) = (going.or_else(|| on.next()), going.is_some());
        }
        if action.destroys() {
            let is_set =
                |path: &str| !matches!(sides.old.at(path).raw(), b"null" | b"\"\"" | b"[]" | b"{}" | b"0" | b"false");
            let is_kept = |path: &&str| {
                let here = sides.at(path);
                here.is_unchanged() || (!is_set(path) && here.new.is_null() && !here.is_unknown())
            };
            let mut unique = facts.unique.iter().filter(|group| group.first().is_some_and(|first| is_set(first)));
            stakes.kept_unique = unique.find(|group| group.iter().all(is_kept)).map(|group| group[0]);
            stakes.lost_identity = facts.identity.iter().copied().find(|path| is_set(path) && !is_kept(path));
            stakes.no_snapshot = facts.no_snapshot.iter().find(|switch| is_on(switch, sides.old));
            stakes.bytes = facts.size.and_then(|size| size.bytes(&sides.old.at(size.path).scalar()));
        }
        stakes
    }
}
