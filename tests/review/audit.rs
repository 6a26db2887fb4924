use planwatch::analyze::catalogue::Catalogue;
use planwatch::domain::finding::Note;
use serde_json::{Value, json};

use crate::lifecycle::read;
use crate::support::{CANARY, Project};

fn notes(resource_type: &str, body: &str, after: Value) -> Vec<Note> {
    let lifecycle = read(&[("main.tf", &format!("resource \"{resource_type}\" \"a\" {{\n{body}\n}}\n"))]);
    assert!(lifecycle.unread.is_empty(), "{body}");
    let finding = lifecycle.audit(&Catalogue::default(), &format!("{resource_type}.a"), resource_type, || after);
    finding.map(|finding| finding.notes).unwrap_or_default()
}

fn fires(code: &str, resource_type: &str, body: &str, after: Value) -> bool {
    notes(resource_type, body, after).iter().any(|note| note.code == code)
}

#[test]
fn a_data_store_is_unguarded_with_neither_guard() {
    let unguarded = |resource_type, body, after| fires("unguarded", resource_type, body, after);
    assert!(unguarded("aws_db_instance", "", json!({"deletion_protection": false})));
    assert!(unguarded("aws_cognito_user_pool", "", json!({"deletion_protection": "INACTIVE"})));
    assert!(!unguarded("aws_cognito_user_pool", "", json!({"deletion_protection": "ACTIVE"})));
    assert!(!unguarded("aws_db_instance", "", json!({"deletion_protection": true})));
    assert!(!unguarded(
        "google_sql_database_instance",
        "",
        json!({"settings": [{"deletion_protection_enabled": true}]})
    ));
    assert!(!unguarded("aws_ebs_volume", "lifecycle { prevent_destroy = true }", json!({})));
    assert!(!unguarded("aws_ebs_volume", "lifecycle { prevent_destroy = var.keep }", json!({})));
    assert!(!unguarded("aws_vpc", "", json!({})));
}

#[test]
fn only_a_comment_beside_ignore_changes_names_an_owner() {
    for (body, has_owner) in [
        ("lifecycle {\n  ignore_changes = [size]\n}", false),
        ("lifecycle { ignore_changes = [tags[\"a#b//c\"]] }", false),
        ("# why\nsize = 1\nlifecycle {\n  ignore_changes = [size]\n}", false),
        ("lifecycle {\n  prevent_destroy = true # why\n  ignore_changes = [size]\n}", false),
        ("lifecycle {\n  # the autoscaler\n  ignore_changes = [size]\n}", true),
        ("lifecycle {\n  ignore_changes = [size] // the autoscaler\n}", true),
        ("lifecycle {\n  ignore_changes = [\n    size, # the autoscaler\n  ]\n}", true),
        ("/* the\n autoscaler */\nlifecycle {\n  ignore_changes = [size]\n}", true),
        ("# the autoscaler\nlifecycle {\n  create_before_destroy = true\n  ignore_changes = [size]\n}", true),
        ("# the autoscaler\nlifecycle { ignore_changes = [size] }", true),
        ("lifecycle {\n  ignore_changes = []\n}", true),
    ] {
        assert_eq!(!fires("ignored_without_owner", "acme_app", body, json!({})), has_owner, "{body}");
    }
}

#[test]
fn ignoring_all_is_named() {
    assert!(fires("ignores_all", "acme_app", "lifecycle { ignore_changes = all }", json!({})));
    assert!(!fires("ignores_all", "acme_app", "lifecycle { ignore_changes = [size] }", json!({})));
}

#[test]
fn an_ignored_constant_is_an_edit_when_the_object_lacks_it() {
    for (code, ignored, after, expected) in [
        ("size = 3", "[size]", json!({"size": 2}), true),
        ("size = 3", "all", json!({"size": 2}), true),
        ("size = 3", "[size]", json!({"size": null}), true),
        ("size = 3", "[size]", json!({"size": 3}), false),
        ("size = 3", "[size]", json!({"size": "3"}), false),
        ("size = 3", "[other]", json!({"size": 2}), false),
        ("size = var.size", "[size]", json!({"size": 2}), false),
        ("version = \"1.10\"", "[version]", json!({"version": "1.1"}), true),
        ("name = \"a-${var.b}\"", "[name]", json!({"name": "c"}), false),
        ("count = 2", "all", json!({}), false),
        ("tags = { a = \"1\", b = \"2\" }", "[tags]", json!({"tags": {"a": "1"}}), true),
        ("tags = { a = \"1\", b = \"2\" }", "[tags[\"a\"]]", json!({"tags": {"a": "1"}}), false),
        ("tags = { a = \"1\" }", "[tags]", json!({"tags": {"a": "1", "added": "by a tool"}}), false),
        ("zones = [\"a\", \"b\"]", "[zones]", json!({"zones": ["b", "a"]}), false),
        ("zones = [\"a\", \"c\"]", "[zones]", json!({"zones": ["b", "a"]}), true),
        ("scaling { size = 3 }", "[scaling[0].size]", json!({"scaling": [{"size": 9}]}), true),
        ("scaling { size = 3 }", "[scaling]", json!({"scaling": [{"size": 3, "most": 9}]}), false),
        ("policy = \"{ \\\"a\\\": 1 }\"", "[policy]", json!({"policy": "{\"a\":1}"}), false),
    ] {
        let body = format!("{code}\nlifecycle {{ ignore_changes = {ignored} }}");
        assert_eq!(fires("ignored_edit", "acme_app", &body, after.clone()), expected, "{body} against {after}");
    }
}

#[test]
fn each_weakness_of_a_rollout_is_named_and_a_safe_one_passes() {
    let group = json!({"health_check_type": "ELB", "target_group_arns": ["a"],
        "instance_refresh": [{"preferences": [{"min_healthy_percentage": 100}]}]});
    let instances = json!({"auto_healing_policies": [{}],
        "update_policy": [{"type": "PROACTIVE", "max_unavailable_fixed": 0, "replacement_method": "SUBSTITUTE"}]});
    let scale_set =
        json!({"upgrade_mode": "Rolling", "rolling_upgrade_policy": [{"maximum_surge_instances_enabled": true}]});
    let pod = json!({"termination_grace_period_seconds": 30, "container": [{"readiness_probe": [{}]}]});
    let deployment = json!({"spec": [{"replicas": "3", "strategy": [], "template": [{"spec": [pod]}]}]});
    let service = json!({"deployment_minimum_healthy_percent": 100});
    let (manager, azure) = ("google_compute_instance_group_manager", "azurerm_linux_virtual_machine_scale_set");
    let pod = |field| format!("/spec/0/template/0/spec/0/{field}");
    for (resource_type, safe, pointer, value, expected) in [
        ("aws_autoscaling_group", &group, "/instance_refresh/0/preferences", json!([]), "drops capacity"),
        ("aws_autoscaling_group", &group, "/health_check_type", json!("EC2"), "ELB"),
        ("aws_ecs_service", &service, "/deployment_minimum_healthy_percent", json!(50), "drops capacity"),
        (
            "aws_lb_target_group",
            &json!({"deregistration_delay": "300"}),
            "/deregistration_delay",
            json!("0"),
            "draining",
        ),
        (manager, &instances, "/update_policy/0/max_unavailable_fixed", json!(1), "drops capacity"),
        (manager, &instances, "/auto_healing_policies", json!([]), "health check"),
        (azure, &scale_set, "/upgrade_mode", json!("Automatic"), "at once"),
        (azure, &scale_set, "/rolling_upgrade_policy", json!([]), "drops capacity"),
        ("kubernetes_deployment_v1", &deployment, "/spec/0/replicas", json!("4"), "drops capacity"),
        ("kubernetes_deployment_v1", &deployment, "/spec/0/strategy", json!([{"type": "Recreate"}]), "drops capacity"),
        ("kubernetes_deployment", &deployment, &pod("container/0/readiness_probe"), json!([]), "readiness_probe"),
        ("kubernetes_deployment", &deployment, &pod("termination_grace_period_seconds"), json!(0), "draining"),
    ] {
        assert_eq!(notes(resource_type, "", safe.clone()), [], "{resource_type}");
        let mut weak = safe.clone();
        *weak.pointer_mut(pointer).unwrap() = value;
        let found = notes(resource_type, "", weak);
        assert!(
            matches!(&found[..], [note] if note.code == "unsafe_rollout" && note.text.contains(expected)),
            "{pointer}"
        );
    }
}

#[test]
fn a_real_plan_is_audited_through_its_modules() {
    let project = Project::new();
    project.write("main.tf", "module \"app\" {\n  source = \"./app\"\n  for_each = toset([\"a.b\"])\n}\n");
    let resource =
        "\nresource \"terraform_data\" \"a\" {\n  input = \"old\"\n  lifecycle { ignore_changes = all }\n}\n";
    project.write("app/main.tf", resource);
    project.apply("terraform", ".");
    project.edit("app/main.tf", "old", CANARY);
    project.run_in(".", "terraform", &["plan", "-out=tfplan"]);
    project.write("plan.json", project.run_in(".", "terraform", &["show", "-json", "tfplan"]).stdout);
    let command = ["analyze", "plan.json", "--source", ".", "--holds-data", "terraform_data"];
    let with = |more: &[&str]| project.planwatch(&[&command, more].concat());

    let result = project.json(&command);
    let [finding] = &result["findings"].as_array().unwrap()[..] else { panic!("{result}") };
    let codes: Vec<_> = finding["notes"].as_array().unwrap().iter().map(|note| &note["code"]).collect();
    assert_eq!(codes, ["unguarded", "ignored_without_owner", "ignores_all", "ignored_edit"]);
    assert_eq!(finding["address"], "module.app[\"a.b\"].terraform_data.a");
    assert_eq!((&finding["file"], &finding["line"]), (&json!("app/main.tf"), &json!(2)));
    assert!(!result.to_string().contains(CANARY));

    let summed = with(&[]).ok().stdout;
    assert!(summed.contains("Weak lifecycle settings in 1 resource") && !summed.contains("app/main.tf"), "{summed}");
    assert!(with(&["--show-audit"]).ok().stdout.contains("app/main.tf:2"));
    assert!(with(&["--fail-on", "audit"]).exits(2).stdout.contains("app/main.tf:2"));

    project.write("app/main.tf", format!("resource {CANARY} {{"));
    let broken = with(&[]).ok().stdout;
    assert!(broken.contains("Lifecycle unknown: could not read app/main.tf") && !broken.contains(CANARY), "{broken}");
    with(&["--fail-on", "audit"]).exits(1);
    project.planwatch(&["analyze", "plan.json", "--fail-on", "audit"]).exits(1);
    assert!(project.planwatch(&["analyze", "plan.json", "--source", "typo"]).exits(1).stderr.contains("not a folder"));
}
