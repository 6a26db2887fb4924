//! No value comes out, marked sensitive or not.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::bad_input::seeded;
use crate::plan::{Plan, assert_findings, case_names};
use crate::support::{CANARY, Project, scaled};

/// The keys below which a plan holds values.
const VALUE_KEYS: [&str; 14] = [
    "before",
    "after",
    "value",
    "constant_value",
    "default",
    "importing",
    "generated_config",
    "message",
    "description",
    "identity",
    "before_identity",
    "after_identity",
    "source",
    "index",
];

/// A number that no count or time in a report could be.
const SECRET_NUMBER: u64 = 7_391_846_205;

/// Replaces each value for which `choose` gives a secret.
fn plant(value: &mut Value, is_value: bool, choose: &mut impl FnMut() -> Option<Value>) {
    let is_resource = value.get("address").is_some();
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| {
            plant(field, is_value || VALUE_KEYS.contains(&&**key) || (is_resource && key == "values"), choose);
        }),
        Value::Array(elements) => elements.iter_mut().for_each(|element| plant(element, is_value, choose)),
        Value::Null => {}
        scalar => *scalar = is_value.then(&mut *choose).flatten().unwrap_or_else(|| scalar.take()),
    }
}

fn assert_nothing_leaks(project: &Project, plan: &Plan) {
    project.write("plan.json", plan.0.to_string());
    for format in ["text", "json", "markdown"] {
        let ran = project.planwatch(&["analyze", "plan.json", "--show-noise", "--format", format]);
        assert_eq!(ran.code, Some(i32::from(plan.0["errored"] == true)), "{ran:?}");
        let all = format!("{}{}", ran.stdout, ran.stderr).to_uppercase();
        assert!(
            !ran.stdout.is_empty() && !all.contains("CANARY") && !all.contains(&SECRET_NUMBER.to_string()),
            "{all}"
        );
    }
}

#[test]
fn a_secret_in_every_position_of_every_plan_stays_in() {
    let project = Project::new();
    for case in case_names() {
        let (mut plan, mut count) = (Plan::case(&case), 0);
        plant(&mut plan.0, false, &mut || {
            count += 1;
            Some(json!(format!("{CANARY}-{count}")))
        });
        assert_nothing_leaks(&project, &plan);
    }
}

fn secret() -> impl Strategy<Value = Value> {
    let kinds = [
        json!(CANARY),
        json!(SECRET_NUMBER),
        json!([CANARY]),
        json!({"k": CANARY}),
        json!(json!({CANARY: 1}).to_string()),
    ];
    prop::sample::select(kinds.to_vec())
}

proptest! {
    #![proptest_config(seeded(scaled(60, 3000)))]

    #[test]
    fn secrets_of_any_shape_in_any_positions_stay_in(
        case in prop::sample::select(case_names()),
        secrets in prop::collection::vec(prop::option::of(secret()), 1..40),
    ) {
        let mut plan = Plan::case(&case);
        let mut secrets = secrets.into_iter().cycle();
        plant(&mut plan.0, false, &mut || secrets.next().flatten());
        assert_nothing_leaks(&Project::new(), &plan);
    }
}

#[test]
fn a_path_stops_where_a_value_is_marked_sensitive() {
    for marks in ["before_sensitive", "after_sensitive"] {
        let values = |value| json!({"block": [{"map": {CANARY: value}}]});
        let change = |actions: &[&str]| {
            json!({"actions": actions, "before": values(1), "after": values(2), marks: {"block": [{"map": true}]},
                   "replace_paths": [["block", 0, "map", CANARY]]})
        };
        let plan = Plan::empty()
            .add("resource_changes", "x_y.a", change(&["create", "delete"]))
            .add("resource_changes", "x_y.b", change(&["update"]))
            .add("resource_drift", "x_y.c", change(&["update"]));
        let expected =
            ["replace medium x_y.a block[0].map", "drift low x_y.c keep block[0].map", "update low x_y.b block[0].map"];
        assert_findings(&plan, &expected);
    }
}

#[test]
fn a_sensitive_key_does_not_come_out_through_an_unmarked_copy() {
    let values = |value| json!({"input": {CANARY: value}, "output": {CANARY: value}});
    let change =
        json!({"actions": ["update"], "before": values(1), "after": values(2), "after_sensitive": {"input": true}});
    assert_findings(&Plan::empty().add("resource_drift", "x_y.a", change), &["drift low x_y.a keep input,output"]);
}
