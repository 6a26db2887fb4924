//! Stale workspaces, the heartbeat, and the command that shows the values.

use crate::fleet::{Fleet, assert_has};
use crate::plans;
use crate::support::{stand_in, wait_until};

#[test]
fn a_workspace_unchecked_for_two_intervals_is_told_once_and_so_is_its_recovery() {
    let mut fleet = Fleet::new();
    let heartbeat =
        format!("[alerts]\nheartbeat_url = '{}'\nheartbeat_every = '500ms'", fleet.receiver.url("/ping/ping"));
    let workspaces = "[workspaces.hourly]\nschedule = '0 * * * *'\n[workspaces.daily]\nschedule = '0 0 * * *'";
    fleet.configure(&["webhook"], &format!("{heartbeat}\n{workspaces}"));
    for name in ["hourly", "daily"] {
        fleet.ingest(name, &plans::clean());
    }
    fleet.travel("+3h");
    let stale =
        |fleet: &Fleet| fleet.requests("webhook").iter().filter(|request| request.json()["type"] == "stale").count();
    for _ in 0..2 {
        let (_daemon, pings) = (fleet.project.serve(), fleet.requests("ping").len());
        wait_until("the daemon has looked", || stale(&fleet) > 0 && fleet.requests("ping").len() >= pings + 4);
    }
    let mut news = fleet.news("webhook");
    news.retain(|body| body["type"] != "report");
    assert_eq!((news.len(), news[0]["workspace"].as_str()), (1, Some("hourly")));

    fleet.ingest("hourly", &plans::clean());
    fleet.ingest("hourly", &plans::clean());
    assert_eq!(fleet.told("webhook"), ["recovered"]);
}

#[test]
fn the_heartbeat_stops_while_the_schedule_is_not_kept() {
    let mut fleet = Fleet::new();
    let heartbeat =
        format!("[alerts]\nheartbeat_url = '{}'\nheartbeat_every = '200ms'", fleet.receiver.url("/ping/ping"));
    let workspace = stand_in::workspace(&fleet.project, "app", &[]) + &stand_in::install(&fleet.project);
    fleet.configure(&["webhook"], &format!("spread = '0s'\n{heartbeat}\n{workspace}schedule = '0 * * * *'"));
    fleet.project.planwatch(&["scan"]).ok();
    fleet.project.write("hold", "");
    fleet.travel("+3h");
    let daemon = fleet.project.serve();
    wait_until("the heartbeat is withheld", || daemon.log().contains("the schedule is not being kept"));
    assert!(fleet.requests("ping").is_empty());
    std::fs::remove_file(fleet.project.path("hold")).unwrap();
    wait_until("it beats again", || !fleet.requests("ping").is_empty());
    assert!(
        fleet.requests("webhook").iter().all(|request| request.json()["type"] != "stale"),
        "a catch-up is not stale"
    );
}

#[test]
fn show_prints_a_command_that_shows_the_values() {
    let fleet = Fleet::new();
    let project = &fleet.project;
    project
        .write("my infra/main.tf", "variable \"v\" {}\nresource \"terraform_data\" \"a\" { triggers_replace = var.v }");
    project.write("my infra/it's.tfvars", "v = \"old\"");
    project.run_in("my infra", "terraform", &["workspace", "new", "prod"]);
    project.run_in("my infra", "terraform", &["apply", "-auto-approve", "-var-file=it's.tfvars"]);
    project.run_in("my infra", "terraform", &["workspace", "select", "default"]);
    project.write("my infra/it's.tfvars", "v = \"CANARY-7f3a\"");
    let workspace = "path = 'my infra'\nengine = 'terraform'\nworkspace = 'prod'\nvar_files = [\"it's.tfvars\"]";
    fleet.configure(&[], &format!("[workspaces.app]\n{workspace}"));
    project.planwatch(&["scan"]).ok();

    let why = fleet.why("terraform_data.a");
    let command = why.lines().find(|line| line.contains("terraform plan")).unwrap_or_else(|| panic!("{why}"));
    assert!(!why.contains("CANARY"));
    assert_has(&project.run_in("", "sh", &["-c", command]).stdout, &["CANARY-7f3a", "replaced"]);
}
