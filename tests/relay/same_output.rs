//! The engine's own output, compared whole.

use std::process::Command;

use serde_json::Value;

use crate::standalone::Standalone;
use crate::support::{Project, Receiver, run};

const APPLIED: &str = r#"
terraform {
  required_providers {
    local      = { source = "hashicorp/local" }
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}
provider "random" { alias = "other" }
resource "local_file" "motd" {
  filename = "motd"
  content  = "directory: ${provider::local::direxists("child")}"
}
resource "random_pet" "name" {
  provider = random.other
  length   = 2
}
resource "random_integer" "orphan" {
  min = 1
  max = 9
}
resource "null_resource" "old" { triggers = { name = random_pet.name.id } }
module "child" { source = "./child" }
"#;

const ADDED: &str = r#"
provider "kubernetes" { host = "HOST" }
data "local_file" "code" { filename = "child/main.tf.json" }
ephemeral "random_password" "unsaved" { length = 8 }
resource "kubernetes_config_map_v1" "new" {
  metadata { name = "new" }
  data = { code = data.local_file.code.content, yaml = provider::kubernetes::manifest_encode({ apiVersion = "v1", kind = "Pod", metadata = { name = "a" } }) }
}
"#;

const CHILD: &str = r#"{"resource": {"random_id": {"only_here": {"byte_length": 4}}}}"#;

fn engine_in(project: &Project, engine: &str, relay: Option<&Standalone>, args: &[&str]) -> Command {
    let mut command = project.command(engine);
    command.current_dir(project.path("infra")).args(args);
    if let Some(relay) = relay {
        relay.attach(&mut command);
    }
    command
}

fn plan(project: &Project, engine: &str, relay: Option<&Standalone>) -> Value {
    run(&mut engine_in(project, engine, relay, &["plan", "-no-color", "-out=plan"])).ok();
    let mut plan = run(&mut engine_in(project, engine, relay, &["show", "-json", "plan"])).ok().json();
    plan["timestamp"].take();
    // The engines list these in no fixed order.
    plan["relevant_attributes"].as_array_mut().unwrap().sort_by_key(Value::to_string);
    plan
}

fn plans_are_identical(engine: &str) {
    let (project, cluster) = (Project::new(), Receiver::start());
    project.write("infra/main.tf", APPLIED);
    project.write("infra/child/main.tf.json", CHILD);
    project.apply(engine, "infra");
    project.write("infra/motd", "edited by hand");
    project.edit("infra/main.tf", "length   = 2", "length   = 3");
    project.edit("infra/main.tf", "resource \"random_integer\" \"orphan\" {\n  min = 1\n  max = 9\n}", "");
    project.write("infra/added.tf", ADDED.replace("HOST", &cluster.url("")));

    let ordinary = plan(&project, engine, None);
    let relay = Standalone::start(&project, "infra", &["random_integer"]);
    assert_eq!(plan(&project, engine, Some(&relay)), ordinary);
    assert!(!relay.relay.had_trouble());
    assert_eq!(ordinary["resource_drift"][0]["address"], "local_file.motd");
    let targets: Value = serde_json::from_str(&relay.relay.variable().1).unwrap();
    let protocols: Vec<_> = targets.as_object().unwrap().values().map(|target| &target["ProtocolVersion"]).collect();
    assert_eq!(protocols, [6, 5, 5, 5], "kubernetes, local, null and random are all relayed");

    let lacking_a_type = Standalone::start(&project, "infra", &[]);
    let refused = run(&mut engine_in(&project, engine, Some(&lacking_a_type), &["plan", "-no-color"])).exits(1);
    assert!(refused.stderr.contains("random_integer"), "{refused:?}");
}

#[test]
fn terraform_plans_are_identical() {
    plans_are_identical("terraform");
}

#[test]
fn tofu_plans_are_identical() {
    plans_are_identical("tofu");
}

/// Each fault is one that only the provider, not its schema, can find.
const TWO_CLOUDS: &str = r#"
provider "azurerm" {
  features {}
}
resource "azurerm_storage_account" "logs" {
  name                     = "logs"
  resource_group_name      = "logs"
  location                 = "westeurope"
  account_tier             = "Gold"
  account_replication_type = "LRS"
}
resource "google_compute_network" "main" {
  name         = "main"
  routing_mode = "SIDEWAYS"
}
data "google_project" "this" {}
"#;

#[test]
fn google_and_azure_validate_alike() {
    for engine in ["terraform", "tofu"] {
        let project = Project::new();
        project.write("infra/main.tf", TWO_CLOUDS);
        project.run_in("infra", engine, &["init"]);
        let validate = |relay| {
            let mut found = run(&mut engine_in(&project, engine, relay, &["validate", "-json"])).exits(1).json();
            found["diagnostics"].as_array_mut().unwrap().sort_by_key(Value::to_string);
            found
        };
        let relay = Standalone::start(&project, "infra", &[]);
        let ordinary = validate(None);
        assert_eq!(ordinary["error_count"], 2, "{ordinary:#}");
        assert_eq!(validate(Some(&relay)), ordinary);
        assert_eq!(relay.relay.variable().1.matches("hashicorp/").count(), 2);
    }
}
