//! The daemon, `scan` and `ingest`, end to end through the binary.

#[path = "../support/mod.rs"]
mod support;

mod ingest;
mod life;
mod outcomes;
mod schedule;

use serde_json::Value;
use support::{Project, Receiver, wait_until};

fn webhook(receiver: &Receiver) -> String {
    format!("[channels.hook]\ntype = 'webhook'\nurl = '{}'\n", receiver.url("/hook"))
}

/// An event as `opened drift local_file.a`, or `resolved drift local_file.a reverted`.
fn line(event: &Value) -> String {
    let parts = [&event["event"], &event["finding"]["kind"], &event["finding"]["address"], &event["outcome"]];
    parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(" ")
}

/// Each webhook message so far, as its events or else its type.
fn told(receiver: &Receiver) -> Vec<String> {
    let message = |body: &Value| match body["events"].as_array() {
        Some(events) if body["type"] == "findings" => events.iter().map(line).collect::<Vec<_>>().join(", "),
        _ => body["type"].as_str().unwrap().to_owned(),
    };
    receiver.bodies("/hook").iter().map(message).collect()
}

/// Newest first.
fn runs(project: &Project) -> Vec<Value> {
    project.json(&["runs", "--limit", "1000"])["runs"].as_array().unwrap().clone()
}

fn count_runs(project: &Project, status: &str) -> usize {
    runs(project).iter().filter(|run| run["status"] == status).count()
}

fn wait_for_more_runs(project: &Project, more: usize) {
    let wanted = count_runs(project, "complete") + more;
    wait_until("more runs are complete", || count_runs(project, "complete") >= wanted);
}
