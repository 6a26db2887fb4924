//! The catalogue, the lifecycle audit, the gate and the formats of `planwatch analyze`.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod catalogue;
mod formats;
mod gate;
mod lifecycle;
mod saved_plans;
mod secrets;

use std::path::PathBuf;

use serde_json::{Value, json};

use support::{Project, Ran, tools};

fn fixtures() -> PathBuf {
    tools::checkout().join("tests/fixtures/plans")
}

fn fixture(case: &str) -> String {
    fixtures().join(case).join("plan.json").display().to_string()
}

fn analyze(case: &str, args: &[&str]) -> Ran {
    Project::new().planwatch(&[&["analyze", &fixture(case)], args].concat())
}

/// A plan that does `actions` to each of `addresses`, which are in the root module.
fn plan_of(actions: &[&str], addresses: impl IntoIterator<Item = String>) -> String {
    let entry = |address: String| {
        let (resource_type, name) = address.split('[').next().unwrap().split_once('.').unwrap();
        let change = json!({"actions": actions, "before": {"id": "a"}, "after": null});
        json!({"address": address, "mode": "managed", "type": resource_type, "name": name, "change": change})
    };
    let changes: Vec<Value> = addresses.into_iter().map(entry).collect();
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes, "complete": true}).to_string()
}
