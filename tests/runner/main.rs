//! Running Terraform, OpenTofu and Terragrunt, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod backends;
mod failures;
mod init;
mod inputs;
mod processes;
mod providers;
mod remote;
mod terragrunt;

use std::path::PathBuf;

use serde_json::Value;
use support::{Project, tools};

const ENGINES: [&str; 2] = ["terraform", "tofu"];

/// Needs no provider, so it plans quickly. Another value of `size` replaces it.
const THING: &str = r#"
variable "size" { default = "small" }
resource "terraform_data" "thing" { triggers_replace = var.size }
"#;

/// A project whose module `app` has been applied.
fn applied(engine: &str, code: &str) -> Project {
    let project = Project::new();
    project.write("app/main.tf", code);
    project.apply(engine, "app");
    project
}

/// `settings` belong to the workspace `app`, and may go on with other tables.
fn configure(project: &Project, settings: &str) {
    configure_all(project, &format!("[workspaces.app]\npath = 'app'\n{settings}"));
}

fn configure_all(project: &Project, settings: &str) {
    project.write("planwatch.toml", format!("data_dir = 'data'\nretry_delay = '0s'\n{settings}\n"));
}

/// Stands in front of the real engine, logs each command, and runs `before` with the subcommand in `$step`.
/// Gives the settings that select it.
fn spy(project: &Project, engine: &str, before: &str) -> String {
    let (root, real) = (project.root().display(), tools::find(engine));
    let script = format!(
        "root={root}; real={}; step=$2\necho \"$*\" >>$root/commands\n{before}\nexec $real \"$@\"",
        real.display()
    );
    format!("engine = '{engine}'\nbinary = '{}'\n", project.write_script("spy", &script).display())
}

/// The subcommands that the spy saw since the last call.
fn commands(project: &Project) -> Vec<String> {
    let log = project.read("commands");
    project.write("commands", "");
    log.lines().map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect()
}

/// The runs of a scan, by workspace name.
#[track_caller]
fn scan_all(project: &Project, exit_code: i32) -> Vec<Value> {
    project.planwatch(&["scan", "--show-errors", "--format", "json"]).exits(exit_code).json()["runs"]
        .as_array()
        .unwrap()
        .clone()
}

/// The open findings after a scan that must succeed, as `kind address`.
#[track_caller]
fn scan(project: &Project) -> Vec<String> {
    findings(&scan_all(project, 0)[0])
}

#[track_caller]
fn assert_clean(project: &Project) {
    assert_eq!(scan(project), [""; 0]);
}

fn findings(run: &Value) -> Vec<String> {
    let listed = run["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] != "audit");
    listed.map(|it| format!("{} {}", it["kind"].as_str().unwrap(), it["address"].as_str().unwrap())).collect()
}

/// The failure of a scan that must fail in this way.
#[track_caller]
fn fails_with(project: &Project, category: &str) -> Value {
    let failure = scan_all(project, 1)[0]["failure"].clone();
    assert_eq!(failure["category"], category, "{failure:#}");
    failure
}

fn says(failure: &Value, words: &str) -> bool {
    failure["next_step"].as_str().unwrap().contains(words)
}

fn run_folders(project: &Project) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(project.path("data/runs")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}
