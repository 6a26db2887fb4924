//! Drift, its noise, its severity and the next apply.

use planwatch::domain::finding::Kind;
use serde_json::{Value, json};

use crate::plan::{Plan, assert_findings, find, note};

const DRIFT: &str = "resource_drift";
const DATABASE: &str = "aws_db_instance.billing";

fn drift(address: &str, stored: Value, refreshed: Value) -> Plan {
    Plan::empty().drifted(address, stored, refreshed.clone()).kept(address, refreshed)
}

#[track_caller]
fn assert_noise(plan: &Plan, reason: &str) {
    let analysis = plan.analyze();
    assert_eq!((analysis.findings, analysis.counts.noise), (vec![], 1));
    assert!(analysis.noise.iter().all(|noise| noise.reason.contains(reason)), "{:?}", analysis.noise);
}

#[test]
fn null_against_empty_is_noise_at_any_depth() {
    let stored = json!({"tags": null, "a": "", "b": [{"c": {"d": null}}], "e": [{"f": null}, {"f": []}], "g": null});
    let refreshed =
        json!({"tags": {}, "a": null, "b": [{"c": {"d": []}}], "e": [{"f": {}}, {"f": null}], "g": {"h": null}});
    assert_noise(&drift("x_y.a", stored, refreshed), "null against empty");
}

#[test]
fn one_real_tag_among_the_noise_is_drift() {
    for value in ["ops", ""] {
        let tags = json!({"tags": {"Owner": value}, "tags_all": {"Owner": value}});
        let plan = Plan::case("aws-fresh-apply").set(DRIFT, "aws_vpc.main", "/change/after", tags);
        assert_findings(&plan, &["drift low aws_vpc.main keep tags.Owner"]);
        assert_eq!(plan.analyze().counts.noise, 7);
    }
}

#[test]
fn an_empty_block_is_not_nothing() {
    let [allow, block] = [json!({"allow": [{}], "block": []}), json!({"allow": [], "block": [{}]})];
    let plan = drift("x_y.a", json!({"action": [allow]}), json!({"action": [block]}));
    assert_findings(&plan, &["drift low x_y.a keep action[0].allow,action[0].block"]);
}

#[test]
fn a_policy_in_another_order_or_spacing_is_noise_and_another_action_is_not() {
    let policy = |text: &str| json!({"policy": text});
    let stored = policy(r#"{"Version":"1","Statement":[{"Action":["a","b"],"Resource":["*"]},{"Action":"c"}]}"#);
    let same = r#" { "Statement": [{"Action": "c"}, {"Resource": "*", "Action": ["b", "a"]}], "Version": "1" }"#;
    assert_noise(&drift("aws_iam_policy.a", stored.clone(), policy(same)), "same JSON");
    let wider = drift("aws_iam_policy.a", stored, policy(&same.replace("\"c\"", "\"*\"")));
    assert_findings(&wider, &["drift high aws_iam_policy.a keep policy"]);
}

#[test]
fn order_counts_unless_the_catalogue_says_otherwise() {
    let reordered = |address, name: &str| drift(address, json!({name: ["a", "b"]}), json!({name: ["b", "a"]}));
    assert_noise(&reordered("aws_instance.a", "vpc_security_group_ids"), "another order");
    assert_findings(&reordered("x_y.a", "command"), &["drift low x_y.a keep command"]);
    let embedded =
        drift("x_y.a", json!({"task": r#"{"command":["a","b"]}"#}), json!({"task": r#"{"command":["b","a"]}"#}));
    assert_findings(&embedded, &["drift low x_y.a keep task"]);
}

#[test]
fn an_attribute_that_moves_by_itself_hides_nothing_beside_it() {
    let settings = |version, tier| json!({"settings": [{"version": version, "tier": tier}]});
    let address = "google_sql_database_instance.a";
    assert_noise(&drift(address, settings(1, "small"), settings(2, "small")), "moves by itself");
    let resized = drift(address, settings(1, "small"), settings(2, "large"));
    assert_findings(&resized, &["drift low google_sql_database_instance.a data keep settings[0].tier"]);
    let plan =
        Plan::case("aws-fresh-apply").set(DRIFT, DATABASE, "/change/before", json!({"deletion_protection": true}));
    assert_findings(&plan, &["drift high aws_db_instance.billing data keep deletion_protection"]);
}

#[test]
fn ports_mean_nothing_in_a_rule_for_every_protocol() {
    let narrowed = |protocol| {
        let [stored, refreshed] = [65535, 0].map(|port| json!({"protocol": protocol, "to_port": port}));
        drift("aws_security_group_rule.a", stored, refreshed)
    };
    assert_noise(&narrowed("-1"), "every protocol");
    assert_findings(&narrowed("tcp"), &["drift high aws_security_group_rule.a keep to_port"]);
}

#[test]
fn a_capacity_that_the_code_leaves_out_belongs_to_the_autoscaler() {
    let scaled = |argument: &str| {
        let address = "aws_autoscaling_group.a";
        let mut plan = drift(address, json!({"desired_capacity": 2}), json!({"desired_capacity": 5}));
        let block = json!({"address": address, "type": "aws_autoscaling_group", "expressions": {argument: {"constant_value": 2}}});
        plan.0["configuration"] = json!({"root_module": {"resources": [block]}});
        plan
    };
    assert_noise(&scaled("min_size"), "moves by itself");
    assert_findings(&scaled("desired_capacity"), &["drift low aws_autoscaling_group.a keep desired_capacity"]);
}

#[test]
fn a_forcing_path_is_never_noise() {
    let forced = json!({"replace_paths": [["latest_restorable_time"]]});
    let analysis = Plan::case("aws-database-replaced").set("resource_changes", DATABASE, "/change", forced).analyze();
    assert_eq!(find(&analysis, Kind::Drift, DATABASE).paths, ["latest_restorable_time"]);
    assert!(find(&analysis, Kind::Replace, DATABASE).has_note("caused_by_drift"));
}

#[test]
fn a_block_that_brings_access_rules_with_it_is_protective() {
    let block = |groups: &[&str]| json!({"vpc_config": [{"security_group_ids": groups, "subnet_ids": ["a"]}]});
    let plan = drift("aws_lambda_function.a", json!({"vpc_config": []}), block(&["sg-1"]));
    assert_findings(&plan, &["drift high aws_lambda_function.a keep vpc_config"]);
}

#[test]
fn undoing_drift_is_no_update_but_code_beside_it_is() {
    let values = |size, colour| json!({"size": size, "colour": colour});
    let plan = |after| {
        Plan::empty().drifted("x_y.a", values(1, "red"), values(2, "red")).planned(
            "x_y.a",
            &["update"],
            values(2, "red"),
            after,
        )
    };
    let reverted = "drift medium x_y.a revert size";
    assert_findings(&plan(values(1, "red")), &[reverted]);
    assert_findings(&plan(values(1, "blue")), &[reverted, "update low x_y.a colour"]);
    assert_findings(&plan(values(3, "red")), &[reverted, "update low x_y.a size"]);
    assert_findings(&plan(values(2, "blue")), &["drift low x_y.a keep size", "update low x_y.a colour"]);
    let recomputed =
        plan(values(1, "red")).set("resource_changes", "x_y.a", "/change", json!({"after_unknown": {"etag": true}}));
    assert_findings(&recomputed, &[reverted]);
}

#[test]
fn a_deleted_data_store_is_critical() {
    let plan = Plan::empty().drifted("aws_s3_bucket.a", json!({"id": "a"}), Value::Null);
    assert_findings(&plan, &["drift critical aws_s3_bucket.a data keep +data_loss"]);
    let recreated = plan.planned("aws_s3_bucket.a", &["create"], Value::Null, json!({}));
    assert_findings(&recreated, &["drift critical aws_s3_bucket.a data recreate +data_loss"]);
}

#[test]
fn a_plan_that_stopped_early_does_not_guess_the_next_apply() {
    let mut plan = Plan::empty().drifted("x_y.a", json!({"size": 1}), json!({"size": 2}));
    plan.0["errored"] = json!(true);
    assert_findings(&plan, &["drift low x_y.a size"]);
}

#[test]
fn most_of_a_state_vanishing_points_at_credentials_and_is_all_reported() {
    let vanish = |gone: usize| {
        let plan = (0..100).fold(Plan::empty(), |plan, number| match format!("x_y.a[{number}]") {
            address if number < gone => plan.drifted(&address, json!({"id": number}), Value::Null),
            address => plan.kept(&address, json!({"id": number})),
        });
        plan.analyze()
    };
    let most = vanish(95);
    assert_eq!((most.findings.len(), most.counts.resources), (95, 100));
    assert!(
        most.findings.iter().all(|one| note(one, "mass_deletion").contains("no longer visible; check credentials"))
    );
    assert!(vanish(10).findings.iter().all(|one| one.notes.is_empty()));
}
