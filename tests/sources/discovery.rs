//! `init` and `[[discover]]`.

use serde_json::{Value, json};

use crate::support::{Project, Receiver};
use crate::{MODULE, column};

const S3: &str = "terraform {\n  backend \"s3\" {\n    bucket = \"b\"\n    key = \"k\"\n  }\n}\n";
const PARTIAL: &str = "terraform {\n  backend \"s3\" {}\n}\n";
const CHILD: &str = "variable \"name\" {}\nresource \"terraform_data\" \"it\" {}\n";

fn estate(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().for_each(|(path, text)| drop(project.write(&format!("infra/{path}"), text)));
    project
}

/// Each proposal as a line: its name, then its workspace and files, then whether it is off.
fn proposed(project: &Project) -> Vec<String> {
    let line = |one: &Value| {
        let files = ["var_files", "backend_config_files"].into_iter().flat_map(|key| one[key].as_array().unwrap());
        let words = [&one["name"], &one["workspace"]].into_iter().chain(files).filter_map(Value::as_str);
        words.chain((one["enabled"] == false).then_some("OFF")).collect::<Vec<_>>().join(" ")
    };
    let lines = project.json(&["init", "infra"])["workspaces"].as_array().unwrap().iter().map(line).collect();
    project.planwatch(&["check"]).ok();
    lines
}

#[test]
fn roots_and_units_are_found_but_not_children_or_examples() {
    let project = estate(&[
        ("envs/prod/main.tf", &format!("{S3}module \"a\" {{\n  source = \"../../lib/called\"\n}}\n")),
        ("envs/test/main.tf", S3),
        ("envs/json/main.tf.json", r#"{"terraform": {"backend": {"gcs": {"bucket": "b"}}}}"#),
        ("envs/broken/main.tf", "resource \"a\" {"),
        ("envs/with space/main.tofu", &format!("\u{feff}{S3}")),
        ("envs-prod/main.tf", MODULE),
        ("lib/called/main.tf", MODULE),
        ("lib/uncalled/main.tf", CHILD),
        ("lib/commented/main.tf", &format!("/*\n{S3}*/\n{CHILD}")),
        ("lib/for-terragrunt/main.tf", &format!("{PARTIAL}{MODULE}")),
        ("modules/unused/main.tf", MODULE),
        ("modules/unused/examples/basic/main.tf", S3),
        ("tests/setup/main.tf", MODULE),
        ("envs/prod/.terraform/modules/x/main.tf", S3),
        ("web/node_modules/x/main.tf", S3),
        ("live/terragrunt.hcl", "remote_state {}"),
        ("live/db/terragrunt.hcl", "terraform {\n  source = \"${get_repo_root()}/lib//for-terragrunt\"\n}\n"),
        ("live/db/.terragrunt-cache/x/terragrunt.hcl", ""),
    ]);
    let found = proposed(&project);
    assert_eq!(found[..5], ["envs-broken", "envs-json", "envs-prod", "envs-test", "envs-with-space"]);
    assert!(found[5].starts_with("envs-prod-") && found[6..] == ["live-db"], "{found:?}");
    let engines = project.json(&["check"])["workspaces"].take();
    assert_eq!(column(&engines, "engine")[5..], ["tofu", "terragrunt"]);
}

#[test]
fn a_var_file_is_enabled_only_with_a_state_of_its_name() {
    let project = estate(&[
        ("files/main.tf", PARTIAL),
        ("files/common.tfvars", ""),
        ("files/terraform.tfvars", ""),
        ("files/x.auto.tfvars", ""),
        ("files/example.tfvars", ""),
        ("files/env/dev.tfvars", ""),
        ("files/env/prod.tfvars.json", "{}"),
        ("files/env/qa.tfvars", ""),
        ("files/dev.s3.tfbackend", ""),
        ("files/backend-prod.hcl", ""),
        ("folders/main.tf", PARTIAL),
        ("folders/envs/eu/terraform.tfvars", ""),
        ("folders/envs/eu/backend.tfvars", ""),
        ("misnamed/main.tf", PARTIAL),
        ("misnamed/prd.tfvars", ""),
        ("misnamed/production.tfbackend", ""),
        ("one-state/main.tf", S3),
        ("one-state/prod.tfvars", ""),
        ("prod/main.tf", S3),
        ("prod/prod.tfvars", ""),
        ("spaces/main.tf", MODULE),
        ("spaces/dev.tfvars", ""),
        ("spaces/terraform.tfstate", "{}"),
        ("spaces/terraform.tfstate.d/dev/terraform.tfstate", "{}"),
        ("spaces/terraform.tfstate.d/Blue/terraform.tfstate", "{}"),
    ]);
    assert_eq!(
        proposed(&project),
        [
            "files-dev common.tfvars env/dev.tfvars dev.s3.tfbackend",
            "files-prod common.tfvars env/prod.tfvars.json backend-prod.hcl",
            "files-qa common.tfvars env/qa.tfvars OFF",
            "folders-eu envs/eu/terraform.tfvars envs/eu/backend.tfvars",
            "misnamed-prd prd.tfvars OFF",
            "misnamed-production production.tfbackend OFF",
            "one-state-prod prod.tfvars OFF",
            "prod prod.tfvars",
            "spaces",
            "spaces-blue Blue",
            "spaces-dev dev dev.tfvars",
        ]
    );
}

#[test]
fn init_notes_what_needs_a_person_and_overwrites_nothing() {
    let project = estate(&[
        ("selected/main.tf", S3),
        ("selected/.terraform/environment", "staging"),
        ("partial/main.tf", &format!("{PARTIAL}{CHILD}")),
        ("cloud/main.tf", "terraform {\n  cloud {}\n}\n"),
    ]);
    project.write("data/theirs.csv", "");
    let before = project.files("infra");
    project.planwatch(&["init", "infra"]).ok();
    let written = project.read("planwatch.toml");
    for note in [
        "# You have the Terraform workspace staging selected",
        "workspace = \"staging\"",
        "# The s3 backend is partial.",
        "# Nothing here gives a value to name",
        "plan_locally = true",
        "data_dir = \".planwatch\"",
    ] {
        assert!(written.contains(note), "{note} is not in\n{written}");
    }
    project.write("planwatch.toml", "# mine");
    assert!(project.planwatch(&["init", "infra"]).exits(1).stderr.contains("already exists"));
    assert_eq!(project.planwatch(&["init", "infra", "--print"]).ok().stdout, written);
    assert!(project.read("planwatch.toml") == "# mine" && project.files("infra") == before);

    project.planwatch(&["init", "data", "--config", "none.toml"]).exits(1);
    assert!(!project.path("none.toml").exists());
    project.planwatch(&["init", "infra", "--config", "data/elsewhere.toml"]).ok();
    project.planwatch(&["check", "--config", "data/elsewhere.toml"]).ok();
}

#[test]
fn discovery_obeys_its_globs_and_yields_to_a_named_workspace() {
    let project = estate(&[
        ("envs/a/main.tf", S3),
        ("envs/b/main.tf", S3),
        ("envs/old/main.tf", S3),
        ("envs/two/main.tf", PARTIAL),
        ("envs/two/dev.tfbackend", ""),
        ("envs/two/prod.tfbackend", ""),
        ("envs/unit/terragrunt.hcl", ""),
        ("sandbox/envs/c/main.tf", S3),
    ]);
    project.write(
        "planwatch.toml",
        "workspaces.mine.path = 'infra/envs/b/../b'
        workspaces.live = { path = 'infra/envs/two', backend_config_files = ['prod.tfbackend'] }
        [[discover]]
        path = 'infra'
        include = ['envs/*']
        skip = ['**/old']
        prefix = 'x-'
        engine = 'tofu'
        schedule = '5 4 * * *'",
    );
    let found = project.json(&["check"])["workspaces"].take();
    assert_eq!(column(&found, "name"), ["live", "mine", "x-envs-a", "x-envs-two-dev", "x-envs-unit"]);
    assert_eq!(column(&found, "engine")[2..], ["tofu", "tofu", "terragrunt"]);
    assert_eq!((&found[2]["schedule"], &found[2]["discovered"]), (&json!("5 4 * * *"), &json!(true)));
}

#[test]
fn a_module_that_vanishes_is_told_once_but_a_failed_fetch_is_no_vanishing() {
    let project = estate(&[("a/main.tf", MODULE), ("b/main.tf", MODULE)]);
    project.commit("infra", "Start");
    let receiver = Receiver::start();
    let channel = format!("channels.hook = {{ type = 'webhook', url = '{}' }}", receiver.url("/hook"));
    project.write("planwatch.toml", format!("{channel}\n[[discover]]\ngit = 'infra'\nallow_empty_state = true"));
    assert_eq!(column(&project.json(&["scan"])["runs"], "workspace"), ["a", "b"]);

    std::fs::rename(project.path("infra"), project.path("away")).unwrap();
    assert!(project.planwatch(&["scan"]).exits(1).stderr.contains("could not be fetched"));
    std::fs::rename(project.path("away"), project.path("infra")).unwrap();
    assert!(receiver.requests().is_empty());

    std::fs::remove_dir_all(project.path("infra/b")).unwrap();
    project.commit("infra", "Remove b");
    for _ in 0..2 {
        assert_eq!(column(&project.json(&["scan"])["runs"], "workspace"), ["a"]);
    }
    let told = receiver.requests();
    assert!(told.len() == 1 && told[0].json()["workspace"] == "b");
    assert_eq!(column(&project.json(&["runs", "--workspace", "b"])["runs"], "workspace"), ["b"]);
}
