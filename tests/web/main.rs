//! Pages, API and metrics, through the real daemon.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod api;
mod browser;
mod limits;
mod pages;
mod peers;
mod site;

use serde_json::Value;
use site::{HTTP, Site};
use support::{Project, tools};

/// A daemon with the upload-only workspaces `ci` and `other`. `more` starts inside `[http]`.
fn site(more: &str) -> Site {
    let project = Project::new();
    let workspaces = "[workspaces.ci]\nlabels = { team = 'payments' }\n[workspaces.other]\n";
    project.write("planwatch.toml", format!("{workspaces}{HTTP}{more}"));
    Site::start(project)
}

/// A real plan, without the time that would make it older than another.
fn fixture(case: &str) -> Value {
    let file = tools::checkout().join(format!("tests/fixtures/plans/{case}/plan.json"));
    let mut plan: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    plan.as_object_mut().unwrap().remove("timestamp");
    plan
}
