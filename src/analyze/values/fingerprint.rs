//! Hashes a value so that differences which mean nothing do not show.

use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::echo::{self, Member};
use crate::analyze::catalogue::Facts;
use crate::analyze::json::Json;
use crate::analyze::path;

/// The hash of null, of a missing value and of an empty one.
pub const EMPTY: u64 = 0;

/// A longer string is compared as it was written, so that it is never copied.
const MAX_DECODED: usize = 4 << 20;

/// Why a difference is noise. Each allows for those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Excuse {
    Unchanged,
    Empty,
    CopyPath,
    Json,
    Order,
    Moving,
    Echo,
    UnusedPort,
}

impl Excuse {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Unchanged => "no value differs",
            Self::Empty => "null against empty",
            Self::CopyPath => "the path of planwatch's private copy",
            Self::Json => "the same JSON, in another order or spacing",
            Self::Order => "the same elements in another order",
            Self::Moving => "an attribute that moves by itself",
            Self::Echo => "an echo of what a sibling resource manages",
            Self::UnusedPort => "a port of a rule that covers every protocol",
        }
    }
}

/// What is kept of a value.
#[derive(Clone, PartialEq, Eq)]
pub enum Print {
    Whole(u64),
    /// Sibling resources may manage some of these, and that is known only at the end of the plan.
    Members(Box<[Member]>),
}

/// How to look at the values of one resource type.
#[derive(Clone, Copy)]
pub struct Lens<'a> {
    pub facts: &'static Facts,
    pub copy_of: Option<&'a (String, String)>,
    allowed: Excuse,
}

impl<'a> Lens<'a> {
    pub fn new(facts: &'static Facts, copy_of: Option<&'a (String, String)>) -> Self {
        Self { facts, copy_of, allowed: Excuse::Moving }
    }

    /// `value` is at `path` in `object`.
    pub fn print(self, object: Json, path: &mut String, value: Json) -> Print {
        match echo::members(self, object, path, value) {
            Some(members) => Print::Members(members),
            None => Print::Whole(self.hash(path, value)),
        }
    }

    /// The first excuse under which two values are the same.
    pub fn excuse(self, path: &mut String, old: Json, new: Json) -> Option<Excuse> {
        [Excuse::Empty, Excuse::CopyPath, Excuse::Json, Excuse::Order, Excuse::Moving].into_iter().find(|&allowed| {
            let lens = Self { allowed, ..self };
            lens.hash(path, old) == lens.hash(path, new)
        })
    }

    /// A path stops at a list or a sensitive value, and what protects the object may lie inside.
    pub(super) fn protective_differs_below(self, path: &str, old: Json, new: Json) -> bool {
        if !old.is_container() && !new.is_container() {
            return false;
        }
        let (facts, above) = (self.facts, path::without_indexes(path) + ".");
        let switches = facts.protection.iter().map(|switch| &switch.path);
        facts.access.iter().chain(&facts.encryption).chain(switches).any(|protective| {
            protective.strip_prefix(&above).is_some_and(|rest| {
                let [old, new] = [old, new].map(|value| self.hash_all(&mut protective.to_string(), value, rest));
                old != new
            })
        })
    }

    /// Hashes the value at `rest` in every block that has one.
    fn hash_all(self, path: &mut String, value: Json, rest: &str) -> u64 {
        if rest.is_empty() {
            return self.hash(path, value);
        }
        if value.is_array() {
            return value.children().fold(EMPTY, |sum, block| sum.wrapping_add(self.hash_all(path, block, rest)));
        }
        let (name, rest) = rest.split_once('.').unwrap_or((rest, ""));
        self.hash_all(path, value.get(name), rest)
    }

    pub fn hash(self, path: &mut String, value: Json) -> u64 {
        if value.is_object() {
            self.hash_fields(path, value.children())
        } else if value.is_array() {
            let unordered = self.allowed >= Excuse::Order && self.facts.is_unordered(path);
            hash_list(value.children().map(|element| self.hash(path, element)), unordered)
        } else if value.is_string() && value.raw().len() <= MAX_DECODED {
            let text = value.scalar();
            if text.is_empty() && !is_label(path) { EMPTY } else { self.hash_text(&text) }
        } else if value.is_null() {
            EMPTY
        } else {
            xxh3_64_with_seed(value.raw(), 1)
        }
    }

    pub(super) fn hash_fields<'j>(self, path: &mut String, fields: impl Iterator<Item = Json<'j>>) -> u64 {
        let length = path.len();
        fields.fold(EMPTY, |sum, field| {
            let key = field.key();
            path::push_key(path, &String::from_utf8_lossy(&key));
            let moving = self.allowed >= Excuse::Moving && self.facts.moves_by_itself(path);
            let value = if moving { EMPTY } else { self.hash(path, field) };
            path.truncate(length);
            if value == EMPTY { sum } else { sum.wrapping_add(xxh3_64_with_seed(&key, value)) }
        })
    }

    fn hash_text(self, text: &str) -> u64 {
        let copy_of = self.copy_of.filter(|(copy, _)| self.allowed >= Excuse::CopyPath && text.contains(copy));
        let original = copy_of.map(|(copy, original)| text.replace(copy, original));
        let text = original.as_deref().unwrap_or(text);
        let may_be_json = self.allowed >= Excuse::Json && text.trim_start().starts_with(['{', '[']);
        match may_be_json.then(|| serde_json::from_str::<Value>(text)) {
            Some(Ok(document)) => {
                let is_policy = ["Statement", "statement", "bindings"].iter().any(|key| document.get(key).is_some());
                hash_document(&document, is_policy)
            }
            _ => hash(text),
        }
    }
}

/// A tag with an empty value is still a tag.
fn is_label(path: &str) -> bool {
    let parent = path::steps(path).map(|(step, _)| step).fold(["", ""], |[_, last], step| [last, step])[0];
    ["tags", "tags_all", "labels", "annotations"].iter().any(|map| parent.ends_with(map))
}

/// In an access policy, lists are sets, and one element may stand without its brackets.
fn hash_document(value: &Value, is_policy: bool) -> u64 {
    match value {
        Value::Object(fields) => fields.iter().fold(hash("{}"), |sum, (key, field)| {
            sum.wrapping_add(xxh3_64_with_seed(key.as_bytes(), hash_document(field, is_policy)))
        }),
        Value::Array(elements) => match &elements[..] {
            [only] if is_policy => hash_document(only, is_policy),
            _ => combine(hash("[]"), hash_list(elements.iter().map(|one| hash_document(one, is_policy)), is_policy)),
        },
        scalar => hash(&scalar.to_string()),
    }
}

fn hash_list(elements: impl Iterator<Item = u64>, unordered: bool) -> u64 {
    elements.fold(EMPTY, |so_far, element| {
        if unordered { so_far.wrapping_add(combine(EMPTY, element)) } else { combine(so_far, element) }
    })
}

pub fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

pub fn combine(first: u64, second: u64) -> u64 {
    xxh3_64(&(u128::from(first) << 64 | u128::from(second)).to_le_bytes())
}
