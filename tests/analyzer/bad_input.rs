//! What is not a whole plan is refused by name, and never read as a clean one.

use planwatch::analyze::{Options, PlanError, analyze};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::plan::{Plan, fixture, lines};
use crate::support::{CANARY, Project, scaled};

fn real() -> String {
    String::from_utf8(fixture("forced-replace", "plan.json")).unwrap().trim_end().to_owned()
}

fn read(input: impl AsRef<[u8]>) -> Result<Vec<String>, PlanError> {
    analyze(input.as_ref(), &Options::default()).map(|analysis| lines(&analysis))
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn the_command_names_the_cause_and_quotes_nothing() {
    let real = real();
    let large = fixture("aws-drift-under-ignore-changes", "plan.json");
    let inputs = [
        (String::new(), "empty"),
        (" \r\n".to_owned(), "empty"),
        (String::from_utf8_lossy(&large[..32_768]).into_owned(), "cut short after 32768 bytes"),
        (format!("{CANARY} INFO starting\n{real}"), "log text"),
        (format!("[{CANARY}] starting\n{real}"), "log text"),
        (format!("{real}\n{CANARY}"), "more text follows"),
        (format!("{real}{real}"), "more text follows"),
        (json!(real).to_string(), "wrapped in quotes"),
        (format!("'{real}'"), "wrapped in quotes"),
        ("{}".to_owned(), "not a Terraform plan"),
        (json!({"format_version": "1.0"}).to_string(), "not a Terraform plan"),
        (json!({"resource_changes": []}).to_string(), "not a Terraform plan"),
        (Plan::case("no-op").0["prior_state"].to_string(), "state, not a plan"),
        (json!({"version": 4, "lineage": CANARY, "resources": []}).to_string(), "state, not a plan"),
        (json!({"@level": "info", "@message": CANARY}).to_string(), "event log"),
        (real.replacen("\"1.2\"", "\"2.0\"", 1), "format_version is 2.x"),
        (real.replacen("\"1.2\"", &json!(CANARY).to_string(), 1), "`format_version`"),
        (real.replacen("\"errored\":false", &format!("\"errored\":\"{CANARY}\""), 1), "`errored`"),
        (json!({"format_version": "1.2", "resource_changes": CANARY}).to_string(), "`resource_changes`"),
        (json!({"format_version": "1.2", "resource_drift": [CANARY]}).to_string(), "`resource_drift`"),
        (real.replace("[\"delete\",\"create\"]", "[]"), "`resource_changes`"),
        (real.replacen("\"planned_values\":{", &format!("\"planned_values\":{{{CANARY}"), 1), "damaged at byte"),
    ];
    let project = Project::new();
    for (input, cause) in inputs {
        project.write("plan.json", input);
        let ran = project.planwatch(&["analyze", "plan.json"]).exits(1);
        assert!(
            ran.stderr.contains(cause) && !ran.stderr.contains(CANARY) && ran.stdout.is_empty(),
            "{cause}: {ran:?}"
        );
    }
}

#[test]
fn a_plan_cut_anywhere_is_an_error() {
    let real = real();
    for length in 1..real.len() {
        assert!(matches!(read(&real.as_bytes()[..length]), Err(PlanError::Cut(at)) if at == length as u64), "{length}");
    }
}

#[test]
fn a_byte_order_mark_and_utf16_are_read() {
    let plan = String::from_utf8(fixture("odd-keys", "plan.json")).unwrap();
    let marked = format!("\u{feff}{plan}\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for input in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(read(input).unwrap(), read(&plan).unwrap());
    }
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let plan = |section: &str, depth: usize| {
        let [old, new] = ["1", "2"].map(|leaf| format!("{}{leaf}{}", "{\"a\":".repeat(depth), "}".repeat(depth)));
        let change = format!(r#"{{"actions":["update"],"before":{old},"after":{new}}}"#);
        format!(r#"{{"format_version":"1.2","{section}":[{{"address":"a.b","type":"a","change":{change}}}]}}"#)
    };
    assert_eq!(read(plan("resource_drift", 508)).unwrap().len(), 1);
    for input in [plan("resource_drift", 509), plan("planned_values", 509), plan("planned_values", 100_000)] {
        assert!(read(input).unwrap_err().to_string().contains("limit of 512 levels"));
    }
    let modules = format!(r#"{{"prior_state":{{"values":{{"root_module":{}"#, r#"{"child_modules":["#.repeat(100_000));
    assert!(matches!(read(modules), Err(PlanError::TooDeep)));
}

#[test]
fn hook_output_around_a_plan_is_skipped_only_when_asked() {
    let options = Options { skip_preamble: true, ..Options::default() };
    let hooks = "{\"hook\": true}\nchecking { things\n".repeat(5000);
    let wrapped = format!("{hooks}{}\nall done\n", real());
    assert_eq!(lines(&analyze(wrapped.as_bytes(), &options).unwrap()), read(real()).unwrap());
    assert!(read(&wrapped).is_err());
    assert!(analyze(hooks.as_bytes(), &options).is_err());
}

proptest! {
    #![proptest_config(seeded(scaled(5000, 2_000_000)))]

    #[test]
    fn a_skipped_part_is_held_to_the_same_grammar_as_serde_json(
        tokens in prop::collection::vec(prop::sample::select(&[
            "{", "}", "[", "]", ",", ":", "\"", "\"k\":", "\"a longer string\"", "\\", "\\\"", "\\u00e9", "\\u0g", "\\n",
            "null", "nul", "true", "false", "0", "12", "-", ".", "e", "E+", " ", "\n", "\t", "\u{1}", "é", "!", "#",
        ][..]), 0..9),
        around in prop::sample::select(&[("", ""), ("[", "]"), ("{\"k\":", "}"), ("\"", "\""), ("[[1],", "]")][..]),
    ) {
        let value = format!("{}{}{}", around.0, tokens.concat(), around.1);
        let plan = format!(r#"{{"format_version":"1.2","planned_values":{value},"errored":false}}"#);
        prop_assert_eq!(read(&plan).is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&plan).is_ok());
    }
}

proptest! {
    #![proptest_config(seeded(scaled(1000, 100_000)))]

    #[test]
    fn a_damaged_plan_is_never_accepted_and_never_panics(at: prop::sample::Index, byte in 0..128_u8) {
        let mut plan = fixture("create-before-destroy-inherited", "plan.json");
        *at.get_mut(&mut plan) = byte;
        prop_assert!(read(&plan).is_err() || serde_json::from_slice::<Value>(&plan).is_ok());
    }
}
