//! What the analyzer hands to the comparison of runs.

use planwatch::analyze::Options;
use planwatch::domain::analysis::{Recall, WatchedValue};
use planwatch::domain::finding::{Kind, PathEvidence};
use planwatch::source::modules::read_lifecycle;
use serde_json::json;

use crate::echoes::{GROUP, shown};
use crate::plan::{Plan, find, tracking};
use crate::support::Project;

fn watching(address: &str, path: &str) -> Options {
    tracking(Recall { watched: [(address.to_owned(), [path.to_owned()].into())].into(), ..Recall::default() })
}

fn watched(plan: &Plan, address: &str, options: &Options) -> WatchedValue {
    plan.analyze_with(options).inventory.objects[address].watched[0].clone()
}

fn evidence(plan: &Plan, kind: Kind, address: &str) -> PathEvidence {
    find(&plan.analyze_with(&tracking(Recall::default())), kind, address).evidence[0].clone()
}

#[test]
fn a_port_opened_by_hand_keeps_its_digest_until_it_is_closed() {
    let (ssh, https) = (shown(22, &["0.0.0.0/0"]), shown(443, &["10.0.0.0/8"]));
    let opened = evidence(&Plan::of_group(&[], std::slice::from_ref(&ssh)), Kind::Drift, GROUP);
    assert!(opened.protective);
    let both = [https.clone(), ssh];
    assert_eq!(evidence(&Plan::of_group(&[], &both).managing(443, "10.0.0.0/8"), Kind::Drift, GROUP), opened);
    let now = |rules: &[_]| {
        watched(&Plan::of_group(rules, rules).managing(443, "10.0.0.0/8"), GROUP, &watching(GROUP, "ingress"))
    };
    assert_eq!(Some(now(&both).digest), opened.new);
    assert_eq!(now(&[shown(22, &["0.0.0.0/0"]), https.clone()]).digest, now(&both).digest);
    assert_eq!(now(&[https]).digest, opened.old);
}

#[test]
fn a_watched_path_follows_a_move_and_reads_as_null_when_missing() {
    let tagged = json!({"tags": {"a.b/c \"d\"": "x"}});
    let added =
        evidence(&Plan::empty().drifted("x_y.old", json!({"tags": null}), tagged.clone()), Kind::Drift, "x_y.old");
    let options = watching("x_y.old", &added.path);
    let moved = |values| {
        Plan::empty().kept("x_y.new", values).set(
            "resource_changes",
            "x_y.new",
            "",
            json!({"previous_address": "x_y.old"}),
        )
    };
    assert_eq!(Some(watched(&moved(tagged), "x_y.new", &options).digest), added.new);
    assert_eq!(watched(&moved(json!({})), "x_y.new", &options).digest, added.old);
    assert_eq!(moved(json!({})).analyze_with(&options).inventory.moves["x_y.old"], "x_y.new");
}

#[test]
fn planned_values_have_evidence_unless_they_are_unknown() {
    let plan = Plan::case("data-read");
    let known = evidence(&plan, Kind::Replace, "local_file.a");
    assert_eq!(watched(&plan, "local_file.a", &watching("local_file.a", "content")).digest, known.old);
    assert!(known.new.is_some_and(|new| new != known.old));
    assert_eq!(evidence(&plan, Kind::Replace, "terraform_data.user").new, None);
}

#[test]
fn a_value_is_asked_for_when_the_code_sets_it_and_does_not_ignore_it() {
    let project = Project::new();
    let asked_for = |case: &str, address: &str, path: &str, source: Option<&str>| {
        let lifecycle = source.map(|body| {
            let (resource_type, name) = address.split_once('.').unwrap();
            project.write("main.tf", format!("resource \"{resource_type}\" \"{name}\" {{\n{body}\n}}\n"));
            read_lifecycle(project.root())
        });
        watched(&Plan::case(case), address, &Options { lifecycle, ..watching(address, path) }).asked_for
    };
    assert!(asked_for("aws-fresh-apply", GROUP, "ingress", Some("ingress {}")));
    assert!(!asked_for("aws-fresh-apply", GROUP, "ingress", Some("lifecycle {\nignore_changes = [ingress]\n}")));
    assert!(!asked_for("aws-port-opened", GROUP, "ingress", Some("ingress {}")), "the plan would change it");
    assert!(!asked_for("aws-sibling-rule-added-by-hand", GROUP, "ingress", Some("")), "the code does not set it");
    assert!(asked_for("aws-fresh-apply", "aws_db_instance.billing", "skip_final_snapshot", None));
    assert!(!asked_for("aws-drift-under-ignore-changes", "aws_subnet.app", "tags.Name", None));
}

#[test]
fn the_inventory_holds_what_exists_after_the_refresh() {
    let inventory = |case| Plan::case(case).analyze_with(&tracking(Recall::default())).inventory;
    assert!(!inventory("drift-deleted").objects.contains_key("local_file.gone"));
    assert!(inventory("empty-state").objects.is_empty());
    assert_eq!(inventory("targeted").objects.len(), 2);
    assert_eq!(Vec::from_iter(inventory("data-read").types), ["local_file", "terraform_data"]);
    assert!(inventory("tofu-ephemeral").types.contains("random_password"));

    let database = |case| inventory(case).objects["aws_db_instance.billing"].clone();
    let fresh = database("aws-fresh-apply");
    assert!(fresh.holds_data && fresh.id.is_some() && fresh.prevent_destroy.is_none());
    assert_eq!(fresh.protection, Some(("deletion_protection".into(), false)));
    assert_eq!(database("aws-database-replaced").id, fresh.id);
}
