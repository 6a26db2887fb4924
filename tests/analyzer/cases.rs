//! Every recorded plan gives what its scenario did.

use std::collections::BTreeSet;
use std::io::Read;

use planwatch::analyze::analyze;
use planwatch::domain::analysis::{Partial, Recall};
use serde_json::{Value, json};

use crate::plan::{Plan, case_names, fixture, lines, reversed, tracking};
use crate::support::{Project, tools};

#[test]
fn the_command_lists_what_each_scenario_did() {
    let project = Project::new();
    for case in case_names() {
        let expected: Value = serde_json::from_slice(&fixture(&case, "expected.json")).unwrap();
        let plan = tools::checkout().join(format!("tests/fixtures/plans/{case}/plan.json"));
        let ran = project.planwatch(&["analyze", plan.to_str().unwrap(), "--format", "json"]);
        let report = ran.exits(i32::from(expected["errored"] == true)).json();
        assert_eq!(report["errored"], expected["errored"], "{case}");
        let kinds = [
            ("replaced", "replace"),
            ("destroyed", "destroy"),
            ("deposed", "deposed"),
            ("forgotten", "forget"),
            ("drifted", "drift"),
        ];
        for (key, kind) in kinds {
            let findings = report["findings"].as_array().unwrap().iter().filter(|one| one["kind"] == kind);
            let found: BTreeSet<_> = findings.map(|one| as_expected(one).to_string()).collect();
            let wanted: BTreeSet<_> = expected[key].as_array().unwrap().iter().map(Value::to_string).collect();
            assert_eq!(found, wanted, "{key} in {case}");
        }
    }
}

fn as_expected(one: &Value) -> Value {
    match one["kind"].as_str() {
        Some("replace") => {
            json!({"address": one["address"], "order": one["order"], "reason": one["reason"], "paths": one["paths"]})
        }
        Some("drift") => json!({"address": one["address"], "kind": one["drift"]}),
        _ => one["address"].clone(),
    }
}

#[test]
fn each_scenario_has_its_severities_next_applies_and_notes() {
    for case in case_names() {
        let prefix = format!("{}: ", case.trim_start_matches("tofu-"));
        let expected: Vec<_> =
            include_str!("findings.txt").lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
        assert_eq!(lines(&Plan::case(&case).analyze()), expected, "{case}");
    }
}

#[test]
fn only_plans_that_leave_something_out_are_partial() {
    for case in case_names() {
        let expected = match &*case {
            "precondition-failing" | "prevent-destroy" => Some(Partial::Errored),
            "targeted" => Some(Partial::Incomplete),
            "drift-refresh-only" | "moved-refresh-only" => Some(Partial::Uncovered),
            _ => None,
        };
        assert_eq!(Plan::case(&case).analyze().partial, expected, "{case}");
    }
}

#[test]
fn a_targeted_plan_is_partial_even_when_it_does_not_say_so() {
    let mut plan = Plan::case("targeted");
    plan.0.as_object_mut().unwrap().remove("complete");
    assert_eq!(plan.analyze().partial, Some(Partial::Uncovered));
}

#[test]
fn deferred_changes_make_a_plan_partial() {
    let mut plan = Plan::case("tofu-no-op");
    plan.0["deferred_changes"] = json!([{"reason": "provider_config_unknown"}]);
    assert_eq!(plan.analyze().partial, Some(Partial::Incomplete));
}

#[test]
fn counts_are_terraforms_own() {
    let expected = [
        ("aws-fresh-apply", [9, 0, 0, 0, 8]),
        ("aws-port-opened", [9, 0, 1, 0, 7]),
        ("drift-deleted", [2, 1, 0, 0, 0]),
        ("data-read", [2, 2, 0, 2, 0]),
        ("deposed", [1, 0, 0, 1, 0]),
        ("empty-state", [0, 2, 0, 0, 0]),
        ("import", [0, 0, 0, 0, 0]),
    ];
    for (case, numbers) in expected {
        let counts = Plan::case(case).analyze().counts;
        assert_eq!([counts.resources, counts.add, counts.change, counts.destroy, counts.noise], numbers, "{case}");
    }
}

/// Gives its bytes a few at a time, so that reads end in every kind of token.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = buffer.len().min(1 + self.0.len() % 23);
        self.0.read(&mut buffer[..count])
    }
}

#[test]
fn key_order_spacing_and_the_size_of_reads_change_nothing() {
    let options = tracking(Recall::default());
    for case in case_names() {
        let plain = analyze(&fixture(&case, "plan.json")[..], &options).unwrap();
        let bent = analyze(Trickle(reversed(&Plan::case(&case).0).as_bytes()), &options).unwrap();
        assert_eq!((plain.findings, plain.counts, plain.partial), (bent.findings, bent.counts, bent.partial), "{case}");
        assert_eq!(plain.inventory.objects, bent.inventory.objects, "{case}");
        assert_eq!(plain.inventory.siblings, bent.inventory.siblings, "{case}");
    }
}
