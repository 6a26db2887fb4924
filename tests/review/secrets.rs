//! Plants secrets wherever a plan or its source has a value, and looks for them in every format.

use std::collections::BTreeSet;

use planwatch::analyze::catalogue::Catalogue;
use planwatch::analyze::gate::Gate;
use planwatch::analyze::{Options, analyze};
use planwatch::render::analysis::Review;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::{CANARY, scaled};
use crate::{fixtures, lifecycle};

const SECRET_NUMBER: u64 = 739_182_645;

/// Everything below one of these keys is a value.
const VALUE_KEYS: &str = "before after value constant_value default importing message generated_config \
    before_identity after_identity identity description";

fn secret(random: &mut TestRng) -> Value {
    // Few variants, so that two places often agree, as in a rename or a name collision.
    let variant = random.next_u32() % 2;
    let text = format!("{CANARY}-{variant}");
    match random.next_u32() % 8 {
        0 => json!(SECRET_NUMBER + u64::from(variant) * 1_000_000_000),
        1 => json!([text, {"inner": text}]),
        2 => json!(json!({"Statement": [{&text: text}]}).to_string()),
        _ => json!(text),
    }
}

/// Replaces one in `odds` of the values, and leaves the rest to keep the plan's story alive.
fn plant(node: &mut Value, is_value: bool, odds: u32, random: &mut TestRng) {
    match node {
        Value::Object(map) => {
            // A resource's `values` are its attributes; the state's own are its whole body.
            let is_resource = map.contains_key("address");
            for (key, child) in map {
                let starts_values = VALUE_KEYS.split(' ').any(|known| known == key) || (is_resource && key == "values");
                plant(child, is_value || starts_values, odds, random);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| plant(item, is_value, odds, random)),
        _ if is_value && random.next_u32().is_multiple_of(odds) => *node = secret(random),
        _ => {}
    }
}

/// Adds a sensitive map whose keys are secrets too, marked on one side only, and has it force the replacement.
fn plant_keys(change: &mut Value, random: &mut TestRng) {
    let marked = ["before_sensitive", "after_sensitive"][random.next_u32() as usize % 2];
    if !["before", "after", marked].iter().all(|side| change[side].is_object()) {
        return;
    }
    change["before"]["vault"] = json!({CANARY: "old"});
    change["after"]["vault"] = json!({CANARY: "new", format!("{CANARY}-more"): "new"});
    change[marked]["vault"] = json!(true);
    if let Some(paths) = change.get_mut("replace_paths").and_then(Value::as_array_mut) {
        paths.push(json!(["vault", CANARY]));
    }
}

/// Source for the plan's resources, whose ignored constants are secrets. Every type is taken for a data store.
fn options(plan: &Value) -> Options {
    let entries = plan["resource_changes"].as_array().into_iter().flatten();
    let names: BTreeSet<_> =
        entries.map(|one| (one["type"].as_str().unwrap(), one["name"].as_str().unwrap())).collect();
    let body = format!("id = \"{CANARY}\"\ntags = {{ \"{CANARY}\" = 1 }}\nlifecycle {{ ignore_changes = [id, tags] }}");
    let source: Vec<_> =
        names.iter().map(|(kind, name)| format!("resource {kind:?} {name:?} {{\n{body}\n}}\n")).collect();
    Options {
        catalogue: Catalogue::with_overrides(names.iter().map(|(kind, _)| ((*kind).to_owned(), true))),
        lifecycle: Some(lifecycle::read(&[("main.tf", &source.concat())])),
        list_noise: true,
        ..Options::default()
    }
}

fn every_format(plan: &Value, options: &Options) -> String {
    let analysis = analyze(plan.to_string().as_bytes(), options).unwrap();
    let gate = &Gate { fail_on: vec!["info".parse().unwrap()], ..Gate::default() };
    let review =
        Review { analysis: &analysis, lifecycle_unknown: &[], verdict: gate.judge(&analysis), gate, show_audit: true };
    [review.to_terminal(), review.to_markdown(), review.warnings(), serde_json::to_string(&review).unwrap()].concat()
}

#[test]
fn no_planted_secret_comes_out_in_any_format() {
    let files = std::fs::read_dir(fixtures()).unwrap().map(|case| case.unwrap().path().join("plan.json"));
    let mut seen = String::new();
    for file in files.filter(|file| file.is_file()) {
        let original: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        for seed in 0..scaled(8_u8, 255) {
            let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
            let mut plan = original.clone();
            plant(&mut plan, false, 1 << (seed % 4), &mut random);
            for list in ["resource_changes", "resource_drift"] {
                let entries = plan.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
                entries.for_each(|entry| plant_keys(&mut entry["change"], &mut random));
            }
            let output = every_format(&plan, &if seed < 4 { Options::default() } else { options(&original) });
            let leaks = output.contains(CANARY) || output.contains(&SECRET_NUMBER.to_string());
            assert!(!leaks, "{} with seed {seed}:\n{output}", file.display());
            seen += &output;
        }
    }
    for reached in ["vault", "data_loss", "ignored_edit", "was changed outside Terraform", "fails a check"] {
        assert!(seen.contains(reached), "no planted plan gave {reached}");
    }
}
