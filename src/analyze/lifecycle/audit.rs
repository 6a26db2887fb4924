//! Standing weaknesses in a resource's lifecycle settings.

use std::borrow::Cow;
use std::cell::LazyCell;

use serde_json::Value;

use super::{Block, Lifecycle, keys, rollout};
use crate::analyze::catalogue::{Catalogue, Switch};
use crate::domain::finding::{Finding, Kind, Note, Severity};

const UNGUARDED: &str = "It holds data, and has neither prevent_destroy nor deletion protection. Add one; deletion \
    protection also survives the removal of the block.";
const IGNORED_WITHOUT_OWNER: &str =
    "No comment beside ignore_changes says who manages those attributes instead. Add one.";
const IGNORES_ALL: &str = "With ignore_changes = all, no edit to this block is ever applied. List only the attributes \
    that something else manages.";

impl Lifecycle {
    /// `after` gives the object's planned values, and is called only when they are needed.
    pub fn audit(
        &self,
        catalogue: &Catalogue,
        address: &str,
        resource_type: &str,
        after: impl FnOnce() -> Value,
    ) -> Option<Finding> {
        let block = self.of(address).block()?;
        let after = LazyCell::new(after);
        let holds_data = catalogue.holds_data(resource_type).is_yes();
        let is_on = |switch: &Switch| text(at(&after, switch.path)).is_some_and(|value| switch.is_on(&value));
        let is_protected = || catalogue.facts(resource_type).protection.iter().any(is_on);
        let ignored = &block.ignore_changes;
        let paths = if ignored.paths.is_empty() { Vec::new() } else { ignored_edits(block, &after) };
        let notes = [
            (holds_data && block.prevent_destroy == Some(false) && !is_protected())
                .then(|| Note::new("unguarded", UNGUARDED)),
            (!ignored.paths.is_empty() && !ignored.has_comment)
                .then(|| Note::new("ignored_without_owner", IGNORED_WITHOUT_OWNER)),
            ignored.is_all().then(|| Note::new("ignores_all", IGNORES_ALL)),
            (!paths.is_empty()).then(|| ignored_edit(&paths)),
            rollout::check(resource_type).and_then(|check| rollout::note(check(&after))),
        ];
        let notes: Vec<Note> = notes.into_iter().flatten().collect();
        (!notes.is_empty()).then(|| Finding {
            holds_data,
            paths,
            notes,
            file: Some(block.file.clone()),
            line: Some(block.line),
            ..Finding::new(Kind::Audit, Severity::Low, address, resource_type)
        })
    }
}

fn ignored_edit(paths: &[String]) -> Note {
    let text = format!(
        "The code gives {} a constant that the object does not have, and ignore_changes keeps it from being applied. \
         Stop ignoring it, or take the constant out.",
        paths.join(", ")
    );
    Note::new("ignored_edit", text)
}

/// The ignored paths whose constant is not what the object will have.
fn ignored_edits(block: &Block, after: &Value) -> Vec<String> {
    let is_edited = |path: &&String| {
        let Some(name) = keys(path).next() else { return false };
        // An argument that the object lacks is Terraform's own, such as `count`, or not known yet.
        let (Some(constant), Some(actual)) = (block.constants.get(name), after.get(name)) else { return false };
        let below = |value| keys(path).skip(1).fold(value, child);
        differs(below(constant), below(actual))
    };
    let ignored = &block.ignore_changes;
    let candidates: Vec<&String> =
        if ignored.is_all() { block.constants.keys().collect() } else { ignored.paths.iter().collect() };
    let mut edited: Vec<String> = candidates.into_iter().filter(is_edited).cloned().collect();
    edited.sort();
    edited
}

/// Whether the object lacks something that the constant gives. What it has beyond that is somebody else's.
fn differs(constant: &Value, actual: &Value) -> bool {
    match (constant, actual) {
        (Value::Null, _) => false,
        (Value::Object(map), _) => map.iter().any(|(key, item)| differs(item, child(actual, key))),
        (Value::Array(items), Value::Array(present)) => {
            // The list may be a set, so an item can be anywhere; it is usually in its place.
            let is_missing = |(index, item): (usize, &Value)| {
                differs(item, &actual[index]) && present.iter().all(|one| differs(item, one))
            };
            items.iter().enumerate().any(is_missing)
        }
        (Value::Array(items), _) => items.iter().any(|item| differs(item, actual)),
        _ => !is_same(constant, &text(actual).unwrap_or_default()),
    }
}

/// Terraform converts a constant to the attribute's type, and providers store false and zero as null.
fn is_same(constant: &Value, actual: &str) -> bool {
    let document = |text: &str| serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
    match constant {
        Value::String(text) => text == actual || document(text).is_some_and(|json| Some(json) == document(actual)),
        Value::Number(number) => number.as_f64() == if actual.is_empty() { Some(0.0) } else { actual.parse().ok() },
        _ => *constant == (actual == "true"),
    }
}

/// The value at a dotted path; null when there is none.
pub(super) fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, child)
}

/// A nested block is a list of one in a plan, and may be a bare object in the JSON syntax.
fn child<'a>(value: &'a Value, step: &str) -> &'a Value {
    match (value, step.parse::<usize>()) {
        (Value::Array(_), Ok(index)) => &value[index],
        (Value::Array(_), Err(_)) => &value[0][step],
        (Value::Object(map), Ok(0)) if !map.contains_key(step) => value,
        _ => &value[step],
    }
}

pub(super) fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
