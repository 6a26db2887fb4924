//! One cause across many workspaces is one message.

use crate::fleet::{Fleet, assert_has};
use crate::plans::{self, DB, Fate};
use crate::support::{scaled, stand_in, wait_until};

const CHANNELS: [&str; 3] = ["slack", "pagerduty", "webhook"];

/// Workspaces `w0` onwards on the stand-in engine, with no slot to come.
fn scanned(count: usize, alerts: &str) -> Fleet {
    let fleet = Fleet::new();
    let workspaces: String = (0..count).map(|n| stand_in::workspace(&fleet.project, &format!("w{n}"), &[])).collect();
    let defaults = format!("[defaults]\nschedule = '0 0 29 2 *'\n{}", stand_in::install(&fleet.project));
    fleet.configure(
        &CHANNELS,
        &format!("concurrency = 4\nretry_delay = '0s'\n[alerts]\n{alerts}\n{defaults}{workspaces}"),
    );
    fleet
}

fn plan_all(fleet: &Fleet, count: usize, plan: &serde_json::Value) {
    (0..count).for_each(|n| drop(fleet.project.write(&format!("infra/w{n}/plan.json"), plan.to_string())));
}

#[test]
fn a_first_scan_of_a_fleet_is_one_message_for_people() {
    let count = scaled(12, 300);
    let fleet = scanned(count, "group_wait = '1h'");
    plan_all(&fleet, count, &plans::pair(Fate::Destroy, Fate::Same));
    let _daemon = fleet.project.serve();
    wait_until("all are told", || fleet.requests("webhook").len() == count && !fleet.requests("slack").is_empty());
    assert_has(&fleet.one("slack"), &[&format!("{count} workspaces: {count} destroys already there"), DB]);
    assert!(fleet.news("webhook").iter().all(|body| body["workspace"].is_string() && body["first_run"] == true));
    fleet.assert_silent("pagerduty");
}

#[test]
fn a_module_release_is_one_message_and_one_incident_that_ends_with_its_last_workspace() {
    let fleet = scanned(4, "");
    plan_all(&fleet, 4, &plans::clean());
    fleet.project.planwatch(&["scan"]).ok();
    plan_all(&fleet, 4, &plans::pair(Fate::Destroy, Fate::Same));
    fleet.project.write("infra/w3/plan.json", plans::pair(Fate::Same, Fate::Drift(&[("colour", 1)])).to_string());
    fleet.project.planwatch(&["scan"]).ok();
    let mut titles: Vec<String> = fleet.news("slack").iter().map(|body| body["text"].to_string()).collect();
    titles.sort();
    assert!(
        titles.len() == 2 && titles[0].contains("3 workspaces: 3 destroys") && titles[1].contains("w3"),
        "{titles:?}"
    );
    assert_eq!(fleet.told("pagerduty"), ["trigger"]);
    assert_eq!(fleet.news("webhook").len(), 4);

    plan_all(&fleet, 2, &plans::clean());
    fleet.project.planwatch(&["scan"]).ok();
    fleet.assert_silent("pagerduty");
    plan_all(&fleet, 3, &plans::clean());
    fleet.project.planwatch(&["scan"]).ok();
    assert_eq!(fleet.told("pagerduty"), ["resolve"]);
}

#[test]
fn a_shared_outage_is_one_alert_with_bounded_retries_and_so_is_its_end() {
    let count = scaled(12, 300);
    let fleet = scanned(count, "group_wait = '1h'");
    let engine = fleet.project.read("engine");
    let throttled = "echo 'Error: ThrottlingException: Rate exceeded CANARY-7f3a' >&2; exit 1";
    fleet.project.write_script("engine", &engine.replace("exec cp plan.json \"$out\"", throttled));
    let daemon = fleet.project.serve();
    wait_until("it is told", || ["slack", "webhook"].iter().all(|channel| !fleet.requests(channel).is_empty()));
    drop(daemon);
    let text = fleet.one("slack");
    assert_has(&text, &[&format!("{count} workspaces: failing"), "throttled"]);
    assert!(!text.contains("CANARY"));
    assert_eq!(fleet.news("webhook")[0]["workspaces"].as_array().unwrap().len(), count);
    assert!(stand_in::log(&fleet.project).iter().filter(|line| line.starts_with("start")).count() <= 4 * count);

    fleet.project.write_script("engine", &engine);
    fleet.project.planwatch(&["scan"]).ok();
    assert_has(&fleet.one("slack"), &[&format!("{count} workspaces: recovered")]);
    assert_eq!(fleet.told("webhook"), ["recovered"]);
}

#[test]
fn news_waits_no_longer_than_it_may_for_a_run_that_does_not_end() {
    let fleet = scanned(2, "group_wait = '2s'");
    stand_in::workspace(&fleet.project, "w0", &["a"]);
    let engine = fleet.project.read("engine").replace("while [ -e", "while [ $module = w1 ] && [ -e");
    fleet.project.write_script("engine", &engine);
    fleet.project.write("hold", "");
    let _daemon = fleet.project.serve();
    wait_until("w0 is told", || !fleet.requests("slack").is_empty());
    assert!(!stand_in::log(&fleet.project).contains(&"end w1".to_owned()));
    std::fs::remove_file(fleet.project.path("hold")).unwrap();
}
