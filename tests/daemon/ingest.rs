use serde_json::{Value, json};

use crate::support::{CANARY, Postgres, Project, Ran, Receiver, scaled, stand_in};
use crate::{runs, told, webhook};

fn project(top: &str, receiver: &Receiver) -> Project {
    let project = Project::new();
    project.write("planwatch.toml", format!("{top}\n[workspaces.ci]\n{}", webhook(receiver)));
    project
}

fn ingest(project: &Project, workspace: &str, mut plan: Value, hour: u32, flags: &[&str]) -> Ran {
    plan["timestamp"] = json!(format!("2025-01-01T{hour:02}:00:00Z"));
    project.write("plan.json", plan.to_string());
    project.planwatch(&[&["ingest", workspace, "plan.json", "--format", "json"], flags].concat())
}

#[test]
fn ingested_plans_are_compared_and_told_like_runs_on_both_databases() {
    let postgres = Postgres::start();
    for top in [String::new(), format!("database_url = '{}'", postgres.url())] {
        let receiver = Receiver::start();
        let project = project(&top, &receiver);
        for (hour, destroyed) in [&[][..], &["a"], &["a"], &["b"], &["a", "b"]].into_iter().enumerate() {
            ingest(&project, "ci", stand_in::plan(destroyed), hour as u32, &["--commit", "ABCDEF12"]).ok();
        }
        let expected = [
            "opened destroy terraform_data.a",
            "opened destroy terraform_data.b, resolved destroy terraform_data.a withdrawn",
            "reopened destroy terraform_data.a",
        ];
        let in_order = |message: &String| {
            let mut events: Vec<_> = message.split(", ").collect();
            events.sort();
            events.join(", ")
        };
        assert_eq!(told(&receiver).iter().map(in_order).collect::<Vec<_>>(), expected);
        assert_eq!(runs(&project)[0]["commit"], "abcdef12");
    }
}

#[test]
fn a_speculative_plan_is_stored_but_changes_no_finding() {
    let receiver = Receiver::start();
    let project = project("", &receiver);
    let scanned = stand_in::workspace(&project, "ours", &[]);
    project.write("planwatch.toml", project.read("planwatch.toml") + &scanned);
    ingest(&project, "ci", stand_in::plan(&[]), 5, &[]).ok();
    for (workspace, hour, flags, why) in
        [("ci", 6, &["--speculative"][..], "marked"), ("ci", 4, &[], "older"), ("ours", 6, &[], "scans this workspace")]
    {
        let ran = ingest(&project, workspace, stand_in::plan(&["a"]), hour, flags).ok();
        assert!(ran.stderr.contains(why), "{ran:?}");
        assert_eq!(ran.json()["speculative"], true);
        assert!(project.planwatch(&["show", &ran.json()["id"].to_string()]).ok().stdout.contains("terraform_data.a"));
    }
    assert_eq!(project.json(&["findings"])["findings"], json!([]));
    assert_eq!(told(&receiver), [""; 0]);
}

#[test]
fn what_is_no_plan_is_refused_unquoted_and_a_partial_one_resolves_nothing() {
    let receiver = Receiver::start();
    let project = project("", &receiver);
    ingest(&project, "ci", stand_in::plan(&["a"]), 1, &[]).ok();
    let refused = ingest(&project, "ci", json!({"secret": CANARY}), 2, &[]).exits(1);
    assert!(!refused.stderr.contains(CANARY));
    assert!(ingest(&project, "cl", stand_in::plan(&[]), 2, &[]).exits(1).stderr.contains("no workspace \"cl\""));
    assert_eq!(runs(&project).len(), 1);

    let mut targeted = stand_in::plan(&[]);
    targeted["complete"] = json!(false);
    assert_eq!(ingest(&project, "ci", targeted, 3, &[]).exits(1).json()["status"], "partial");
    assert_eq!(project.json(&["findings"])["findings"][0]["address"], "terraform_data.a");
}

#[test]
fn thousands_of_findings_open_stand_and_resolve() {
    let (project, size) = (Project::new(), scaled(1500, 50_000));
    project.write("planwatch.toml", "[workspaces.ci]");
    let mut plan = stand_in::plan(&[]);
    plan["resource_changes"].as_array_mut().unwrap().extend((0..size).map(|n| {
        json!({"address": format!("terraform_data.new[{n}]"), "mode": "managed", "type": "terraform_data", "name": "new",
            "index": n, "change": {"actions": ["create"], "before": null, "after": {}}})
    }));
    for (plan, events) in [(plan.clone(), size), (plan, 0), (stand_in::plan(&[]), size)] {
        assert_eq!(ingest(&project, "ci", plan, 1, &[]).ok().json()["events"].as_array().unwrap().len(), events);
    }
}
