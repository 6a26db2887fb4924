//! One folder watched twice: as `fast`, and as `plain` with the relay off.

use std::collections::BTreeMap;

use serde_json::Value;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::Project;

pub const PET: &str = "resource \"random_pet\" \"name\" { length = 2 }\n";

/// `settings` are lines of `[defaults]`.
pub fn watch(project: &Project, settings: &str) {
    let workspaces = "[workspaces.fast]\npath = \"infra\"\n[workspaces.plain]\npath = \"infra\"\nrelay = false";
    project.write("planwatch.toml", format!("[defaults]\n{settings}\n{workspaces}\n"));
}

/// `code`, applied with Terraform, after the ordinary first run of `fast`.
pub fn scanned_once(code: &str) -> Project {
    let project = Project::new();
    project.write("infra/main.tf", code.replace("ROOT", project.root().to_str().unwrap()));
    project.write("input", "steady");
    project.apply("terraform", "infra");
    watch(&project, "engine = \"terraform\"");
    assert_eq!(route_of_scan(&project), "first_run");
    project
}

/// The runs of a scan, by workspace.
#[track_caller]
pub fn scan(project: &Project, workspaces: &[&str]) -> BTreeMap<String, Value> {
    let scan = project.json(&[&["scan"], workspaces].concat());
    let runs = scan["runs"].as_array().unwrap().iter();
    runs.map(|run| (run["workspace"].as_str().unwrap().to_owned(), run.clone())).collect()
}

/// Scans `fast`, which must get a complete plan.
#[track_caller]
pub fn route_of_scan(project: &Project) -> Value {
    let mut run = scan(project, &["fast"]).remove("fast").unwrap();
    assert_eq!(run["status"], "complete", "{run:#}");
    run["route"].take()
}

/// The open findings of a workspace, without what is particular to their storage.
pub fn findings(project: &Project, workspace: &str) -> Vec<Value> {
    let all = project.json(&["findings"]);
    let own = all["findings"].as_array().unwrap().iter().filter(|finding| finding["workspace"] == workspace);
    let fields = ["kind", "address", "severity", "order", "reason", "paths", "drift", "next_apply", "notes"];
    let mut findings: Vec<Value> = own.map(|finding| fields.map(|field| finding[field].clone()).into()).collect();
    findings.sort_by_key(Value::to_string);
    findings
}

/// `kind address` of each open finding.
pub fn headlines(project: &Project, workspace: &str) -> Vec<String> {
    let headline = |finding: &Value| format!("{} {}", finding[0].as_str().unwrap(), finding[1].as_str().unwrap());
    findings(project, workspace).iter().map(headline).collect()
}

/// The live processes that work in this project's folders and whose program's name holds `name`.
pub fn processes(project: &Project, name: &str) -> Vec<Pid> {
    let mut system = System::new();
    let wanted =
        ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always).with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let ours = system.processes().values().filter(|process| {
        process.cwd().is_some_and(|dir| dir.starts_with(project.root()))
            && process.exe().and_then(|exe| exe.file_name()?.to_str()).is_some_and(|exe| exe.contains(name))
    });
    ours.map(sysinfo::Process::pid).collect()
}
