use std::process::Stdio;

use serde_json::json;

use crate::support::{Project, tools};
use crate::{analyze, plan_of};

const DISKS: &str = "aws-three-disks-destroyed";
const ALLOW_DISKS: [&str; 3] =
    ["--allow=aws_ebs_volume.git[0]", "--allow=aws_ebs_volume.git[1]", "--allow=aws_ebs_volume.git[2]"];

#[test]
fn it_fails_on_a_severity_kinds_or_data_loss() {
    for (case, rule, code) in [
        (DISKS, "data-loss", 2),
        (DISKS, "DATA_LOSS", 2),
        (DISKS, "Critical", 2),
        (DISKS, "replace, destroy", 2),
        (DISKS, "replace,drift", 0),
        ("aws-database-replaced", "data-loss", 2),
        ("forced-replace", "medium", 2),
        ("forced-replace", "critical,data-loss", 0),
        ("drift-deleted", "drift", 2),
        ("deposed", "destroy", 0),
        ("removed-forget", "destroy,data-loss", 0),
        ("aws-fresh-apply", "info", 0),
    ] {
        assert_eq!(analyze(case, &["--fail-on", rule]).code, Some(code), "{case} with {rule}");
    }
    analyze(DISKS, &[]).ok();
}

#[test]
fn a_rule_that_is_misspelt_or_empty_is_an_error_not_a_pass() {
    for rule in ["destory", ""] {
        let error = analyze(DISKS, &["--fail-on", rule]).exits(1).stderr;
        assert!(error.contains("data-loss") && error.contains("destroy"), "{error}");
    }
}

#[test]
fn an_allow_covers_exactly_one_address() {
    let with = |allows: &[&str]| analyze(DISKS, &[&["--fail-on", "data-loss", "--format", "json"], allows].concat());
    assert_eq!(with(&ALLOW_DISKS[..2]).exits(2).json()["gate"]["tripped"], json!(["aws_ebs_volume.git[2]"]));
    assert_eq!(with(&ALLOW_DISKS).ok().json()["gate"]["passed"], true);

    let whole_resource = with(&["--allow", "aws_ebs_volume.git"]).exits(2);
    assert_eq!(whole_resource.json()["gate"]["unmatched_allows"], json!(["aws_ebs_volume.git"]));
    assert!(whole_resource.stderr.contains("--allow matches no destroy or replacement: aws_ebs_volume.git."));
    analyze("aws-port-opened", &["--fail-on", "drift", "--allow", "aws_security_group.web"]).exits(2);
}

#[test]
fn the_limit_on_data_loss_counts_what_is_allowed_too() {
    let with = |most| analyze(DISKS, &[&["--max-data-loss", most][..], &ALLOW_DISKS].concat());
    assert!(with("2").exits(2).stdout.contains("3 data stores would go, and --max-data-loss is 2"));
    assert!(with("3").ok().stdout.contains("Gate passed."));
}

#[test]
fn an_errored_plan_prints_its_findings_and_exits_1() {
    for gate in [&[][..], &["--fail-on", "replace"]] {
        let text = analyze("prevent-destroy", gate).exits(1).stdout;
        assert!(text.contains("1 replacement") && text.contains("stopped at an error"), "{text}");
    }
}

#[test]
fn a_partial_plan_never_passes() {
    for case in ["targeted", "moved-refresh-only"] {
        assert!(analyze(case, &[]).ok().stdout.contains("Partial:"));
        for gate in ["--fail-on=critical", "--max-data-loss=9"] {
            assert!(analyze(case, &[gate]).exits(2).stdout.contains("a partial plan never passes"));
        }
    }
}

#[test]
fn an_unknown_action_is_taken_for_a_possible_destroy() {
    let project = Project::new();
    project.write("plan.json", plan_of(&["vaporize"], ["aws_ebs_volume.a".to_owned()]));
    for gate in ["--fail-on=destroy", "--fail-on=data-loss", "--max-data-loss=0"] {
        let text = project.planwatch(&["analyze", "plan.json", gate]).exits(2).stdout;
        assert!(!text.contains("will be lost"), "{text}");
    }
}

#[test]
fn a_reader_that_stops_early_does_not_open_the_gate() {
    let project = Project::new();
    project.write("plan.json", plan_of(&["delete"], (0..2000).map(|n| format!("aws_ebs_volume.a[{n}]"))));
    for format in ["text", "json"] {
        let mut command = project.command(tools::planwatch());
        command.args(["analyze", "plan.json", "--fail-on=data-loss", "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(child.wait().unwrap().code(), Some(2));
    }
}
