//! Identical replicas that share only PostgreSQL.

use std::collections::BTreeMap;

use rustix::process::Signal;

use crate::fleet::{events_told, messages};
use crate::support::{Background, Postgres, Project, Receiver, scaled, stand_in, tools, wait_until};

fn replica(project: &Project, name: &str) -> Background {
    let mut command = project.command(tools::planwatch());
    let daemon = Background::start(command.arg("serve").env("PLANWATCH_DATA_DIR", project.path(name)));
    wait_until("the replica is up", || !daemon.log().is_empty());
    daemon
}

fn configure(project: &Project, postgres: &Postgres, top: &str, rest: &str) {
    let config = format!(
        "database_url = '{}'\n{top}\n[http]\nenabled = false\n[defaults]\nschedule = '0 0 29 2 *'\n{}{rest}",
        postgres.url(),
        stand_in::install(project)
    );
    project.write("planwatch.toml", config);
}

const KEY: &str = "digest_key = 'one key for every replica to share'";

/// By workspace.
fn runs(project: &Project, status: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for run in project.json(&["runs", "--status", status, "--limit", "1000"])["runs"].as_array().unwrap() {
        *counts.entry(run["workspace"].as_str().unwrap().to_owned()).or_default() += 1;
    }
    counts
}

#[test]
fn each_run_is_recorded_once_though_one_replica_is_killed_and_one_frozen() {
    let (project, postgres, receiver) = (Project::new(), Postgres::start(), Receiver::start());
    let names: Vec<_> = (0..scaled(40, 200)).map(|n| format!("w{n}")).collect();
    let workspaces: String = names.iter().map(|name| stand_in::workspace(&project, name, &["a"])).collect();
    let alerts = format!(
        "[channels.hook]\ntype = 'webhook'\nurl = '{}'\n[reports.often]\nschedule = '*/5 * * * * *'",
        receiver.url("/")
    );
    configure(&project, &postgres, &format!("{KEY}\nconcurrency = 2\nlease = '6s'"), &(workspaces + &alerts));

    let hold = project.write("hold", "");
    let [mut killed, frozen, _healthy] = ["killed", "frozen", "healthy"].map(|name| replica(&project, name));
    wait_until("every replica is planning", || stand_in::log(&project).len() >= 6);
    killed.stop(Signal::KILL);
    frozen.signal(Signal::STOP);
    std::fs::remove_file(hold).unwrap();
    wait_until("their work is taken over", || runs(&project, "complete").len() == names.len());

    frozen.signal(Signal::CONT);
    wait_until("the frozen one finds its lease gone", || frozen.log().contains("lease ran out"));
    wait_until("every alert arrives", || events_told(&receiver).len() == names.len());
    let reports = || messages(&receiver).into_iter().filter(|message| message["type"] == "report").collect::<Vec<_>>();
    wait_until("reports arrive", || reports().len() > 1);

    assert!(runs(&project, "complete").values().all(|count| *count == 1));
    assert!(runs(&project, "interrupted").len() >= 4);
    assert_eq!(runs(&project, "running"), BTreeMap::new());
    assert!(events_told(&receiver).values().all(|events| events == &["opened terraform_data.a"]));
    let mut periods: Vec<_> = reports().iter().map(|message| message["report"]["until"].to_string()).collect();
    periods.sort();
    assert!(periods.windows(2).all(|pair| pair[0] != pair[1]), "a report went twice: {periods:?}");
}

#[test]
fn a_group_keeps_its_limit_across_replicas() {
    let (mut project, postgres) = (Project::new(), Postgres::start());
    let workspaces: String = (0..16).map(|n| stand_in::workspace(&project, &format!("w{n}"), &[])).collect();
    configure(
        &project,
        &postgres,
        &format!("{KEY}\nconcurrency = 4\ngroups.account = 2"),
        &format!("group = 'account'\n{workspaces}"),
    );
    project.env.insert("PLAN_SECONDS".into(), "0.2".into());
    let _replicas = ["a", "b", "c"].map(|name| replica(&project, name));
    wait_until("all are planned", || runs(&project, "complete").len() == 16);
    assert_eq!(stand_in::most_at_once(&project, "w"), 2);
}

#[test]
fn a_workspace_stays_with_the_replica_whose_cache_is_warm() {
    let (project, postgres) = (Project::new(), Postgres::start());
    configure(&project, &postgres, KEY, &(stand_in::workspace(&project, "w", &[]) + "schedule = '* * * * * *'"));
    let mut warm = replica(&project, "warm");
    wait_until("it is planned", || warm.log().contains("run complete"));
    let cold = replica(&project, "cold");
    let so_far = runs(&project, "complete")["w"];
    wait_until("it is planned some more", || runs(&project, "complete")["w"] > so_far + 4);
    assert!(!cold.log().contains("run complete"));
    warm.stop(Signal::TERM);
    wait_until("the other takes it", || cold.log().contains("run complete"));
}

#[test]
fn a_replica_with_another_digest_key_refuses_to_start() {
    let (project, postgres) = (Project::new(), Postgres::start());
    configure(&project, &postgres, "", "");
    let _first = replica(&project, "first");
    let mut second = replica(&project, "second");
    assert_eq!(second.wait().code(), Some(1));
    assert!(second.log().contains("digest_key"), "{}", second.log());
}
