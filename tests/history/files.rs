//! `diff` of plan files, with and without a history.

use crate::fleet::{Fleet, WORKSPACES, assert_has, column};
use crate::support::{CANARY, Project};

fn plan(case: &str) -> String {
    format!("{}/tests/fixtures/plans/{case}/plan.json", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn two_files_need_no_configuration() {
    let project = Project::new();
    let (replaced, clean) = (plan("forced-replace"), plan("no-op"));
    assert_eq!(column(&project.json(&["diff", &clean, &replaced])["opened"], "kind"), ["replace"]);
    assert_eq!(column(&project.json(&["diff", &replaced, &clean])["resolved"], "kind"), ["replace"]);
    assert_has(&project.planwatch(&["diff", &replaced, &replaced]).ok().stdout, &["No finding differs", "Still there"]);
    assert_has(
        &project.planwatch(&["diff", &replaced, &clean, "--format", "csv"]).ok().stdout,
        &["change,", "resolved,"],
    );
    assert!(project.files("").is_empty());

    project.write("state.json", format!("{{\"version\": 4, \"serial\": \"{CANARY}\"}}"));
    let error = project.planwatch(&["diff", &clean, "state.json"]).exits(1).stderr;
    assert!(error.contains("state.json") && !error.contains(CANARY), "{error}");
}

#[test]
fn a_partial_plan_resolves_nothing() {
    let diff = Project::new().json(&["diff", &plan("aws-database-replaced"), &plan("targeted")]);
    assert_eq!(column(&diff["resolved"], "kind"), [""; 0]);
    assert!(column(&diff["unverified"], "kind").contains(&"replace".to_owned()));
    assert_has(diff["warnings"][0].as_str().unwrap(), &["is partial"]);
}

#[test]
fn a_run_compares_with_a_file_and_with_a_speculative_run() {
    let fleet = Fleet::new(WORKSPACES);
    fleet.project.planwatch(&["ingest", "billing", &plan("no-op")]).ok();
    fleet.project.planwatch(&["ingest", "billing", &plan("forced-replace"), "--speculative"]).ok();
    for other in ["2".to_owned(), plan("forced-replace")] {
        assert_eq!(column(&fleet.project.json(&["diff", "1", &other])["opened"], "kind"), ["replace"]);
    }
    assert_eq!(column(&fleet.json("show 2")["findings"], "kind"), ["replace"]);
    assert_eq!(fleet.addresses(""), [""; 0]);
}
