//! A real estate, from `init` to a true scan: shared modules, two environments, a Terragrunt pair, OpenTofu and S3.

use serde_json::Value;

use crate::column;
use crate::support::{CANARY, Moto, Project};

const SERVICE: &str = r#"
variable "name" {}
resource "terraform_data" "service" {
  input            = var.name
  triggers_replace = "v1"
}
output "id" { value = terraform_data.service.id }
"#;

const APP: &str = r#"
terraform {
  backend "s3" {
    bucket         = "states"
    use_path_style = true
  }
}
variable "name" {}
module "service" {
  source = "../../modules/service"
  name   = var.name
}
"#;

const ROOT: &str = r#"
generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite"
  contents  = <<-END
    terraform {
      backend "s3" {
        bucket         = "states"
        key            = "live/${path_relative_to_include()}"
        use_path_style = true
      }
    }
  END
}
"#;

const UNIT: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform {
  source = "${get_repo_root()}/modules//service"
  before_hook "write" {
    commands = ["plan"]
    execute  = ["sh", "-c", "echo '# planned' >> ${get_repo_root()}/.gitignore"]
  }
}
"#;

const DEPENDENCY: &str = r#"
dependency "vpc" { config_path = "../vpc" }
inputs = { name = dependency.vpc.outputs.id }
"#;

fn apply_units(project: &Project, units: [&str; 2]) {
    for unit in units {
        project.run_in(unit, "terragrunt", &["run", "--non-interactive", "--", "apply", "-auto-approve"]);
    }
}

fn standalone(key: &str) -> String {
    APP.replace("use_path_style", &format!("key = \"{key}\"\n    use_path_style"))
        .replace("\"name\" {}", "\"name\" { default = \"one\" }")
}

/// Written and applied as its owners would.
fn build(project: &Project) {
    project.write("repo/.gitignore", ".terraform\n.terragrunt-cache\n*.tfstate*\n");
    project.write("repo/modules/service/main.tf", SERVICE);
    project.write(
        "repo/modules/service/examples/basic/main.tf",
        "module \"it\" {\n  source = \"../..\"\n  name = \"x\"\n}\n",
    );
    project.write("repo/stacks/app/main.tf", APP);
    project.write("repo/stacks/dns/main.tofu", standalone("dns"));
    project.write("repo/live/root.hcl", ROOT);
    project.write("repo/live/vpc/terragrunt.hcl", format!("{UNIT}inputs = {{ name = \"vpc\" }}\n"));
    project.write("repo/live/db/terragrunt.hcl", format!("{UNIT}{DEPENDENCY}"));
    project.commit("repo", "Start");
    for name in ["dev", "prod"] {
        project.write(&format!("repo/stacks/app/env/{name}.tfvars"), format!("name = \"{name}\"\n"));
        project.write(&format!("repo/stacks/app/env/{name}.s3.tfbackend"), format!("key = \"app/{name}\"\n"));
        project.run_in(
            "repo/stacks/app",
            "terraform",
            &["init", "-reconfigure", &format!("-backend-config=env/{name}.s3.tfbackend")],
        );
        project.run_in(
            "repo/stacks/app",
            "terraform",
            &["apply", "-auto-approve", &format!("-var-file=env/{name}.tfvars")],
        );
    }
    project.apply("tofu", "repo/stacks/dns");
    apply_units(project, ["repo/live/vpc", "repo/live/db"]);
    project.commit("repo", "Add the environments");
}

/// Each run as its workspace and the kinds that are open. Every one must be complete, and on `commit`.
fn scan(project: &Project, commit: Option<&str>) -> Vec<String> {
    let line = |run: &Value| {
        assert!(run["status"] == "complete" && run["commit"].as_str() == commit, "{run:#}");
        [vec![run["workspace"].as_str().unwrap()], column(&run["findings"], "kind")].concat().join(" ")
    };
    project.json(&["scan"])["runs"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn an_estate_goes_through_init_check_and_scan_with_no_edit() {
    let mut project = Project::new();
    let moto = Moto::start(&mut project);
    moto.by_hand(&project, "boto3.client('s3').create_bucket(Bucket='states')");
    build(&project);
    let commit = project.commit("repo", "Nothing");
    let objects = || {
        moto.by_hand(&project, "print([(o.key, o.e_tag) for o in boto3.resource('s3').Bucket('states').objects.all()])")
    };
    let before = (project.files("repo"), objects());

    project.planwatch(&["init", "repo"]).ok();
    let checked = project.json(&["check"])["workspaces"].take();
    assert_eq!(column(&checked, "engine"), ["terragrunt", "terragrunt", "terraform", "terraform", "tofu"]);
    assert_eq!(
        scan(&project, Some(&commit)),
        ["live-db", "live-vpc", "stacks-app-dev", "stacks-app-prod", "stacks-dns"]
    );
    assert!((project.files("repo"), objects()) == before, "the folder or a state changed");

    // The same estate by its URL, after a commit to the shared module and a new root.
    project.write("planwatch.toml", format!("[[discover]]\ngit = 'file://{}'", project.path("repo").display()));
    project.edit("repo/modules/service/main.tf", "v1", "v2");
    project.write("repo/stacks/new/main.tf", standalone("new"));
    project.apply("terraform", "repo/stacks/new");
    let commit = project.commit("repo", "Move the service to v2");
    assert_eq!(
        scan(&project, Some(&commit)),
        [
            "live-db replace",
            "live-vpc replace",
            "stacks-app-dev replace",
            "stacks-app-prod replace",
            "stacks-dns replace",
            "stacks-new"
        ]
    );
    let findings = project.json(&["findings", "--workspace", "stacks-app-prod"]);
    assert!(findings.to_string().contains("Move the service to v2"), "the cause names no commit: {findings:#}");
}

#[test]
fn local_state_and_relative_paths_work_and_leave_no_trace() {
    let project = Project::new();
    project.write("infra/modules/service/main.tf", SERVICE);
    project.write(
        "infra/app/main.tf",
        format!(
            r#"terraform {{
              backend "local" {{ path = "../state/app.json" }}
            }}
            resource "terraform_data" "secret" {{ input = strrev("{}") }}
            resource "terraform_data" "place" {{ triggers_replace = [abspath(path.module), basename(abspath(path.root))] }}
            module "service" {{
              source = "../modules/service"
              name   = "app"
            }}"#,
            CANARY.chars().rev().collect::<String>()
        ),
    );
    project.apply("terraform", "infra/app");
    let before = project.files("infra");
    project.planwatch(&["init", "infra"]).ok();
    for _ in 0..2 {
        assert_eq!(scan(&project, None), ["app"]);
    }
    assert!(project.files("infra") == before && project.files_containing("data", CANARY).is_empty());
}

#[test]
fn terragrunt_finds_its_local_state_outside_any_repository() {
    let project = Project::new();
    project.write("infra/modules/service/main.tf", SERVICE);
    project.write(
        "infra/live/root.hcl",
        r#"remote_state {
          backend  = "local"
          generate = { path = "backend.tf", if_exists = "overwrite" }
          config   = { path = "${get_parent_terragrunt_dir()}/states/${path_relative_to_include()}/terraform.tfstate" }
        }"#,
    );
    let source = "terraform { source = \"../../../modules//service\" }\n";
    // With no backend, this one's state is in its cache.
    project.write("infra/live/eu/vpc/terragrunt.hcl", format!("{source}inputs = {{ name = \"vpc\" }}\n"));
    let include = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n";
    project.write("infra/live/eu/db/terragrunt.hcl", format!("{include}{source}{DEPENDENCY}"));
    apply_units(&project, ["infra/live/eu/vpc", "infra/live/eu/db"]);
    let before = project.files("infra");
    project.planwatch(&["init", "infra"]).ok();
    assert_eq!(scan(&project, None), ["live-eu-db", "live-eu-vpc"]);
    assert!(
        project.files("infra") == before
            && project
                .files_containing("data", "\"lineage\":")
                .iter()
                .all(|file| file.ends_with(".terraform/terraform.tfstate"))
    );
}
