//! `planwatch scan` finds the same with the relay as without it.

use crate::estate::{PET, findings, headlines, route_of_scan, scan, watch};
use crate::support::{Answer, Project, Receiver};

const CODE: &str = r#"
terraform {
  required_providers {
    local      = { source = "hashicorp/local" }
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}
provider "kubernetes" { host = "CLUSTER" }
provider "random" { alias = "other" }
data "local_file" "input" { filename = "ROOT/input" }
resource "local_file" "motd" {
  filename = "ROOT/motd"
  content  = "exists: ${provider::local::direxists("ROOT")}"
}
resource "random_pet" "aliased" {
  provider = random.other
  prefix   = data.local_file.input.content
}
resource "random_pet" "plain" {}
"#;

const ORPHAN: &str = "resource \"random_id\" \"orphan\" { byte_length = 4 }";

const NEW_TYPES: &str = r#"
resource "random_uuid" "new" {}
resource "kubernetes_config_map_v1" "new" {
  metadata { name = "new" }
}
"#;

/// News is stored from the ordinary plan that confirms it. The next run, relayed alone, must find none.
#[track_caller]
fn assert_news(project: &Project, expected: &[&str]) {
    let runs = scan(project, &[]);
    assert_eq!([&runs["fast"]["route"], &runs["plain"]["route"]], ["confirmed", "relay_off"]);
    assert_eq!(route_of_scan(project), "relay");
    assert_eq!(findings(project, "fast"), findings(project, "plain"));
    assert_eq!(headlines(project, "fast"), expected);
}

fn findings_are_equal(engine: &str) {
    let (project, cluster) = (Project::new(), Receiver::start());
    let code = CODE.replace("ROOT", project.root().to_str().unwrap()).replace("CLUSTER", &cluster.url(""));
    project.write("infra/main.tf", code);
    project.write("infra/orphan.tf", ORPHAN);
    project.write("infra/old_data.tf", "data \"local_sensitive_file\" \"old\" { filename = \"main.tf\" }");
    project.write("input", "first");
    project.apply(engine, "infra");
    watch(&project, &format!("engine = \"{engine}\""));
    assert_eq!(scan(&project, &[])["fast"]["route"], "first_run");

    std::fs::remove_file(project.path("motd")).unwrap();
    project.write("input", "second");
    project.write("infra/orphan.tf", "");
    project.write("infra/old_data.tf", "");
    project.write("infra/new.tf", NEW_TYPES);
    assert_news(
        &project,
        &[
            "create kubernetes_config_map_v1.new",
            "create random_uuid.new",
            "destroy random_id.orphan",
            "drift local_file.motd",
            "replace random_pet.aliased",
        ],
    );
}

#[test]
fn under_terraform() {
    findings_are_equal("terraform");
}

#[test]
fn under_tofu() {
    findings_are_equal("tofu");
}

/// Only the `plan` that Terragrunt starts has the variable that tells the provider which cluster to ask.
const UNIT: &str = r#"
terraform {
  extra_arguments "cluster" {
    commands = ["plan"]
    env_vars = { KUBE_HOST = "CLUSTER" }
  }
}
dependency "names" { config_path = "../names" }
inputs = { prefix = dependency.names.outputs.name }
"#;

const UNIT_CODE: &str = r#"
variable "prefix" {}
data "kubernetes_server_version" "this" {}
resource "random_pet" "name" {
  for_each = toset([data.kubernetes_server_version.this.git_version])
  prefix   = var.prefix
}
"#;

#[test]
fn under_terragrunt_with_its_environment_and_a_dependency() {
    let project = Project::new();
    let cluster = Receiver::answering(0, |_| Answer::new(r#"{"gitVersion": "v1.33.0"}"#.to_owned()));
    let state = format!("terraform {{\n backend \"local\" {{ path = {:?} }}\n}}\n", project.path("names.tfstate"));
    project.write("names/main.tf", state + PET + "output \"name\" { value = random_pet.name.id }");
    project.write("names/terragrunt.hcl", "");
    project.apply("terraform", "names");
    project.write("infra/terragrunt.hcl", UNIT.replace("CLUSTER", &cluster.url("")));
    project.write("infra/main.tf", UNIT_CODE);
    project.write(".gitignore", "data\n.terraform\n");
    project.commit("", "Two units");
    watch(&project, "engine = \"terragrunt\"\nterragrunt_engine = \"terraform\"\nallow_empty_state = true");
    assert_eq!(scan(&project, &[])["fast"]["route"], "first_run");
    assert_eq!(route_of_scan(&project), "relay");

    project.edit("infra/main.tf", "\"name\"", "\"renamed\"");
    assert_news(&project, &["create random_pet.renamed[\"v1.33.0\"]"]);
}
