//! Every action is reported as what it is, and one that we do not know is never clean.

use planwatch::analyze::Options;
use planwatch::domain::finding::Kind;
use serde_json::{Value, json};

use crate::plan::{Plan, assert_findings, find, lines};

const CHANGES: &str = "resource_changes";

#[test]
fn forgetting_a_data_store_loses_no_data() {
    for actions in [["create", "forget"], ["forget", "create"]] {
        let plan = Plan::empty().planned("aws_db_instance.a", &actions, json!({"id": "1"}), json!({}));
        assert_findings(&plan, &["create info aws_db_instance.a data", "forget info aws_db_instance.a data"]);
        assert!(!plan.analyze().findings.iter().any(|finding| finding.loses_data()));
    }
}

#[test]
fn an_invented_action_is_unknown_wherever_it_is() {
    let unknown = ["unknown high x_y.a +unknown_action"];
    for actions in [&["teleport"][..], &["update", "delete"], &["delete", "create", "delete"]] {
        for section in [CHANGES, "resource_drift"] {
            assert_findings(&Plan::empty().add(section, "x_y.a", json!({"actions": actions})), &unknown);
        }
    }
    let mut plan = Plan::empty();
    plan.0["action_invocations"] = json!([{"address": "x_y.a", "type": "x_y"}]);
    assert_findings(&plan, &unknown);
}

#[test]
fn an_invented_reason_is_kept_as_it_is() {
    let plan = Plan::case("taint").set(CHANGES, "terraform_data.a", "", json!({"action_reason": "replace_on_a_whim"}));
    assert_eq!(find(&plan.analyze(), Kind::Replace, "terraform_data.a").reason.as_deref(), Some("replace_on_a_whim"));
}

#[test]
fn a_move_and_an_import_do_not_hide_a_replacement() {
    let plan = Plan::case("taint")
        .set(CHANGES, "terraform_data.a", "", json!({"previous_address": "terraform_data.old"}))
        .set(CHANGES, "terraform_data.a", "/change", json!({"importing": {"id": "1"}}));
    let analysis = plan.analyze();
    let kinds: Vec<_> = analysis.findings.iter().map(|finding| finding.kind).collect();
    assert_eq!(kinds, [Kind::Replace, Kind::Import, Kind::Move]);
    assert_eq!(analysis.findings[0].previous_address.as_deref(), Some("terraform_data.old"));
}

#[test]
fn a_deposed_data_store_is_no_destroy_but_loses_data() {
    let plan = Plan::empty().planned("aws_s3_bucket.a", &["delete"], json!({"id": "1"}), Value::Null);
    let plan = plan.set(CHANGES, "aws_s3_bucket.a", "", json!({"deposed": "0a1b2c3d"}));
    assert_findings(&plan, &["deposed high aws_s3_bucket.a data +data_loss"]);
}

#[test]
fn reads_and_outputs_are_no_findings() {
    let mut plan = Plan::case("output-only");
    let read = json!({"address": "data.x_y.z", "mode": "data", "type": "x_y", "change": {"actions": ["read"]}});
    plan.0[CHANGES].as_array_mut().unwrap().push(read);
    assert_findings(&plan, &[]);
}

#[test]
fn turning_deletion_protection_off_removes_a_guard() {
    let update = |address, before, after| Plan::empty().planned(address, &["update"], before, after);
    let [on, off] = [true, false].map(|on| json!({"deletion_protection": on}));
    let removed = "guard_removed high aws_db_instance.a data deletion_protection +protection_off";
    let updated = "update low aws_db_instance.a data deletion_protection";
    assert_findings(&update("aws_db_instance.a", on.clone(), off.clone()), &[removed, updated]);
    assert_findings(&update("aws_db_instance.a", off, on), &[updated]);

    let [on, off] = [true, false].map(|on| json!({"settings": [{"deletion_protection_enabled": on}]}));
    let analysis = update("google_sql_database_instance.a", on, off).analyze();
    assert_eq!(analysis.findings[0].kind, Kind::GuardRemoved);
}

#[test]
fn a_drift_entry_without_an_address_is_given_one() {
    let mut plan = Plan::empty();
    let entry = json!({"module_address": "module.m", "type": "x_y", "name": "z", "index": "k", "change": {"actions": ["delete"]}});
    plan.0["resource_drift"] = json!([entry]);
    assert_findings(&plan, &[r#"drift high module.m.x_y.z["k"] keep"#]);
}

#[test]
fn only_the_path_of_the_copy_is_noise() {
    let options = Options { copy_of: Some(("/data/copy".into(), "/home/infra".into())), ..Options::default() };
    let findings = |actions: &[&str], after: Value| {
        let plan =
            Plan::empty().planned("x_y.a", actions, json!({"file": "/home/infra/a", "size": 1, "on": false}), after);
        let analysis =
            plan.set(CHANGES, "x_y.a", "/change", json!({"replace_paths": [["file"]]})).analyze_with(&options);
        (lines(&analysis), analysis.counts.destroy, analysis.counts.noise)
    };
    let (update, replace) = (&["update"][..], &["delete", "create"][..]);
    assert_eq!(findings(update, json!({"file": "/data/copy/a", "size": 1, "on": false})), (vec![], 0, 1));
    assert_eq!(findings(replace, json!({"file": "/data/copy/a", "size": 1, "on": null})), (vec![], 0, 1));
    assert_eq!(
        findings(replace, json!({"file": "/data/copy/a", "size": 2})),
        (vec!["update low x_y.a size".into()], 0, 0)
    );
    let elsewhere = findings(replace, json!({"file": "/data/copy/b", "size": 1}));
    assert_eq!(elsewhere, (vec!["replace high x_y.a file +downtime".into()], 1, 0));
}
