//! Plans, built from what happens to each resource.

use serde_json::{Value, json};

pub const DB: &str = "aws_db_instance.main";
pub const VM: &str = "aws_instance.web";

#[derive(Clone)]
pub enum Fate {
    Same,
    Destroy,
    Update,
    Deleted,
    /// Attributes that were changed by hand, each to the value with this number.
    Drift(&'static [(&'static str, u32)]),
}

pub fn plan<A: AsRef<str>>(resources: &[(A, Fate)]) -> Value {
    let (mut state, mut changes, mut drift) = (Vec::new(), Vec::new(), Vec::new());
    for (address, fate) in resources {
        let address = address.as_ref();
        let (kind, name) = address.split_once('.').unwrap();
        let name = name.split('[').next().unwrap();
        let resource = json!({"address": address, "mode": "managed", "type": kind, "name": name});
        let with = |key: &str, value: Value| {
            let mut entry = resource.clone();
            entry[key] = value;
            entry
        };
        let change = |action: &str, before: &Value, after: &Value| {
            with("change", json!({"actions": [action], "before": before, "after": after}))
        };
        let stored = json!({"id": format!("CANARY-7f3a-{address}"), "colour": "CANARY-7f3a", "weight": "CANARY-7f3a"});
        let edited = |values: &[(&str, u32)]| {
            let mut edited = stored.clone();
            values.iter().for_each(|(path, value)| edited[path] = json!(format!("CANARY-7f3a-{value}")));
            edited
        };
        let (real, action, planned) = match fate {
            Fate::Same => (stored.clone(), "no-op", stored.clone()),
            Fate::Destroy => (stored.clone(), "delete", Value::Null),
            Fate::Update => (stored.clone(), "update", edited(&[("colour", 1)])),
            Fate::Deleted => (Value::Null, "create", stored.clone()),
            Fate::Drift(values) => (edited(values), "update", stored.clone()),
        };
        changes.push(change(action, &real, &planned));
        if real != stored {
            drift.push(change(if real.is_null() { "delete" } else { "update" }, &stored, &real));
        }
        if !real.is_null() {
            state.push(with("values", real));
        }
    }
    json!({
        "format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {"root_module": {}},
        "resource_changes": changes, "resource_drift": drift,
        "prior_state": {"values": {"root_module": {"resources": state}}},
        "configuration": {"root_module": {}}, "complete": true, "errored": false,
    })
}

/// One database and one machine.
pub fn pair(db: Fate, vm: Fate) -> Value {
    plan(&[(DB, db), (VM, vm)])
}

pub fn clean() -> Value {
    pair(Fate::Same, Fate::Same)
}

pub fn errored() -> Value {
    let mut plan = clean();
    plan["errored"] = true.into();
    plan
}

/// `count` resources of the type `kind`, and the fate of each by its index.
pub fn many(kind: &str, count: usize, fate: impl Fn(usize) -> Fate) -> Value {
    plan(&(0..count).map(|index| (format!("{kind}.n[{index}]"), fate(index))).collect::<Vec<_>>())
}
