//! What the notes say, and where they must not fire. `findings.txt` holds the notes of each recorded plan.

use planwatch::analyze::Options;
use planwatch::domain::finding::{Finding, Kind};
use serde_json::{Value, json};

use crate::plan::{Plan, assert_findings, find, note};

const CHANGES: &str = "resource_changes";
const DATABASE: &str = "aws_db_instance.billing";

fn database(before: Value, options: &Options) -> Finding {
    let plan = Plan::case("aws-database-replaced").set(CHANGES, DATABASE, "/change/before", before);
    find(&plan.analyze_with(options), Kind::Replace, DATABASE).clone()
}

#[test]
fn copy_time_follows_the_size_and_the_rate() {
    let text = |size: Value, copy_rate| {
        let found = database(json!({"allocated_storage": size}), &Options { copy_rate, ..Options::default() });
        found.has_note("copy_time").then(|| note(&found, "copy_time").to_owned())
    };
    let slow = text(json!(800), None).unwrap();
    assert!(slow.contains("2.2 hours at 100 MB/s") && slow.contains("a migration") && !slow.contains("800"), "{slow}");
    let fast = text(json!(800), Some(1000)).unwrap();
    assert!(fast.contains("13 minutes") && fast.contains("a maintenance window"), "{fast}");
    assert_eq!(text(Value::Null, None), None);
}

#[test]
fn a_final_snapshot_needs_no_warning_and_force_destroy_does() {
    assert!(!database(json!({"skip_final_snapshot": false}), &Options::default()).has_note("no_final_snapshot"));
    let bucket =
        |force| Plan::empty().planned("aws_s3_bucket.a", &["delete"], json!({"force_destroy": force}), Value::Null);
    assert_findings(&bucket(true), &["destroy critical aws_s3_bucket.a data +data_loss +no_final_snapshot"]);
    assert_findings(&bucket(false), &["destroy critical aws_s3_bucket.a data +data_loss"]);
}

#[test]
fn deletion_protection_blocks_a_replacement() {
    let found = database(json!({"deletion_protection": true}), &Options::default());
    assert!(note(&found, "blocked").contains("deletion_protection"));
}

#[test]
fn a_refusal_by_terraform_blocks_only_what_it_names() {
    let blocked = |named: &str| {
        let analysis =
            Plan::case("prevent-destroy").analyze_with(&Options { blocked: vec![named.into()], ..Options::default() });
        analysis.findings[0].has_note("blocked")
    };
    assert!(blocked("local_file.db") && !blocked("local_file.other"));
}

#[test]
fn data_is_lost_in_either_order() {
    let plan =
        Plan::case("aws-database-replaced").set(CHANGES, DATABASE, "/change", json!({"actions": ["create", "delete"]}));
    let notes = "+data_loss +no_final_snapshot +copy_time +staged_migration +name_collision +identity";
    assert_findings(&plan, &[&format!("replace critical {DATABASE} data storage_encrypted {notes}")]);
}

#[test]
fn downtime_says_whether_create_before_destroy_can_help() {
    let text = |case| note(&Plan::case(case).analyze().findings[0], "downtime").to_owned();
    assert!(text("taint").contains("can close the gap"));
    assert!(text("aws-database-replaced").contains("cannot close the gap while both have the same identifier"));
}

#[test]
fn a_new_or_generated_name_does_not_collide() {
    let (plan, group) = (Plan::case("aws-create-first-name-collision"), "aws_security_group.web");
    let bent = [("/change/after", json!({"name": "web-2"})), ("/change/after_unknown", json!({"name": true}))];
    for (pointer, fields) in bent {
        assert_findings(
            &plan.clone().set(CHANGES, group, pointer, fields),
            &["replace medium aws_security_group.web description"],
        );
    }
}

#[test]
fn an_address_that_the_code_fixes_is_no_loss_of_identity() {
    let replace = |after| {
        let plan =
            Plan::empty().planned("aws_instance.a", &["delete", "create"], json!({"private_ip": "10.0.0.1"}), after);
        plan.analyze().findings[0].has_note("identity")
    };
    assert!(replace(json!({})) && !replace(json!({"private_ip": "10.0.0.1"})));
}

#[test]
fn a_guess_names_its_word() {
    let analysis = Plan::empty().planned("acme_database.a", &["delete"], json!({}), Value::Null).analyze();
    assert!(note(&analysis.findings[0], "guessed_data").contains("\"database\""));
}

#[test]
fn a_rename_gets_its_moved_block_unless_it_is_in_doubt() {
    let plan = Plan::case("rename-without-moved");
    let analysis = plan.analyze();
    assert!(
        note(&analysis.findings[0], "missing_moved")
            .ends_with("moved {\n  from = local_file.old\n  to   = local_file.new\n}")
    );

    let with_twin = |address: &str| {
        let mut plan = plan.clone();
        let change = plan.entry(CHANGES, address)["change"].clone();
        plan.add(CHANGES, "local_file.twin", change)
    };
    let different = plan.clone().set(CHANGES, "local_file.new", "/change/after", json!({"filename": "other.txt"}));
    for doubtful in [with_twin("local_file.new"), with_twin("local_file.old"), different] {
        assert!(!doubtful.analyze().findings.iter().any(|finding| finding.has_note("missing_moved")));
    }
}

#[test]
fn dependents_are_followed_through_a_data_source() {
    let analysis = Plan::case("data-read").analyze();
    assert_eq!(note(&analysis.findings[0], "dependents"), "Because of it, terraform_data.user is replaced.");
}
