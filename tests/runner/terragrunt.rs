//! A Terragrunt unit, `app`, that depends on another, `network`.

use super::providers::{copies, make_lock_foreign, publish, spoil_archives};
use super::*;
use crate::support::CANARY;

const ROOT: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
}
terraform {
  before_hook "before" {
    commands = ["init", "plan", "show", "state"]
    execute  = ["sh", "-c", "echo '{ before'; echo noise >/dev/stderr"]
  }
  after_hook "after" {
    commands = ["plan", "show"]
    execute  = ["echo", "after"]
  }
}
"#;

const APP: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "${get_repo_root()}/modules//thing" }
dependency "network" {
  config_path  = "../network"
  mock_outputs = { id = "mock-id", later = "mock-later" }
  # more
}
inputs = { size = dependency.network.outputs.id }
"#;

fn estate(project: &mut Project, engine: &str, code: &str) {
    project.write("infra/root.hcl", ROOT);
    project.write("infra/modules/thing/main.tf", format!("{THING}{code}"));
    project.write("infra/app/terragrunt.hcl", APP);
    project.write("infra/network/terragrunt.hcl", "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }");
    project.write("infra/network/main.tf", format!("variable \"id\" {{}}\noutput \"id\" {{ value = var.id }}\n{code}"));
    project.commit("infra", "Start");
    let mut person = project.command("terragrunt");
    person.env("TG_TF_PATH", engine).env("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true").env("TF_VAR_id", CANARY);
    support::run(person.current_dir(project.path("infra")).args(["run", "--all", "--non-interactive", "--", "apply"]))
        .ok();
    project.write("infra/network/terraform.tfvars", "id = \"unused\"");
    configure_all(project, "[workspaces.app]\npath = 'infra/app'");
}

fn plain_estate() -> Project {
    let mut project = Project::new();
    estate(&mut project, "tofu", "");
    project
}

#[test]
fn a_unit_with_a_dependency_and_hooks_plans_on_either_engine() {
    for (engine, registry) in [("terraform", "registry.terraform.io"), ("tofu", "registry.opentofu.org")] {
        let mut project = Project::new();
        let archive_hash = publish(&mut project, "1.0.0");
        estate(&mut project, engine, r#"resource "null_resource" "other" {}"#);
        for unit in ["infra/app", "infra/network"] {
            make_lock_foreign(&project, unit, &archive_hash);
        }
        publish(&mut project, "2.0.0");
        let before = project.files("infra");
        let run = &scan_all(&project, 0)[0];
        assert_eq!(findings(run), [""; 0]);
        assert_eq!(run["toolchain"]["providers"][format!("{registry}/hashicorp/null")], "1.0.0");
        assert!(project.files("infra") == before);

        // Reading the dependency's outputs must not download its providers again.
        spoil_archives(&project);
        project.edit("infra/network/terraform.tfstate", CANARY, "another");
        let run = &scan_all(&project, 0)[0];
        assert_eq!(findings(run), ["replace terraform_data.thing"]);
        assert!(run["timings"]["init_ms"].is_null() && run["toolchain"]["version"].is_string(), "{run:#}");
        assert_eq!(copies(&project).len(), 1);
        assert_eq!(project.files_containing("data", CANARY), Vec::<PathBuf>::new());
    }
}

#[test]
fn a_plan_from_mocks_is_a_failure_whatever_the_log_level() {
    let mut project = plain_estate();
    project.env.insert("TG_LOG_LEVEL".into(), "error".into());
    assert_clean(&project);
    std::fs::remove_file(project.path("infra/network/terraform.tfstate")).unwrap();
    fails_with(&project, "mock_outputs");
    project.edit("infra/app/terragrunt.hcl", "# more", r#"mock_outputs_allowed_terraform_commands = ["init", "plan"]"#);
    fails_with(&project, "mock_outputs");
}

#[test]
fn a_merged_mock_is_a_failure_only_when_an_input_uses_it() {
    let project = plain_estate();
    project.edit("infra/app/terragrunt.hcl", "# more", "mock_outputs_merge_strategy_with_state = \"shallow\"\n# more");
    assert_clean(&project);
    project.edit("infra/app/terragrunt.hcl", "outputs.id", "outputs.later");
    fails_with(&project, "mock_outputs");
    project.edit("infra/app/terragrunt.hcl", "# more", r#"mock_outputs_allowed_terraform_commands = ["init", "plan"]"#);
    fails_with(&project, "mock_outputs");
}

#[test]
fn states_that_lie_in_the_units_are_read_at_every_run_and_kept_by_none() {
    let project = Project::new();
    project.write("infra/network/main.tf", r#"output "id" { value = "${upper("canary")}-7f3a" }"#);
    project.write("infra/network/terragrunt.hcl", "");
    project.apply("tofu", "infra/network");
    project.write("infra/app/main.tf", THING);
    project.run_in("infra/app", "tofu", &["apply", "-auto-approve", &format!("-var=size={CANARY}")]);
    let unit =
        "dependency \"network\" { config_path = \"../network\" }\ninputs = { size = dependency.network.outputs.id }";
    project.write("infra/app/terragrunt.hcl", unit);
    configure_all(&project, "[workspaces.app]\npath = 'infra/app'\nroot = 'infra'");
    for _ in 0..2 {
        assert_clean(&project);
        assert_eq!(project.files_containing("data", CANARY), Vec::<PathBuf>::new());
    }
}

#[test]
fn a_unit_without_dependencies_can_name_a_workspace() {
    let project = Project::new();
    project.write("app/main.tf", THING);
    project.write("app/terragrunt.hcl", "");
    project.run_in("app", "tofu", &["workspace", "new", "prod"]);
    project.apply("tofu", "app");
    configure(&project, "workspace = 'prod'\nvariables = { size = 'large' }");
    assert_eq!(scan(&project), ["replace terraform_data.thing"]);
}

#[test]
fn faults_of_a_unit_are_named() {
    let project = plain_estate();
    configure_all(&project, "[workspaces.app]\npath = 'infra/app'\nworkspace = 'prod'");
    assert!(says(&fails_with(&project, "backend"), "Remove workspaces.app.workspace"));
    configure_all(&project, "[workspaces.app]\npath = 'infra/app'");
    project.edit("infra/root.hcl", "\"local\"", "\"remote\"");
    project.edit("infra/app/terragrunt.hcl", "# more", "enabled = false");
    assert!(says(&fails_with(&project, "backend"), "plan_locally"));
    project.edit("infra/root.hcl", "if_exists =", "if_exists = =");
    let failure = fails_with(&project, "syntax");
    assert_eq!((&failure["file"], &failure["line"]), (&"../root.hcl".into(), &4.into()));
}
