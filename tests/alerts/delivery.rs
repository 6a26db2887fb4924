//! At least once, in order, with a stable id, whatever the receiver or the process does.

use std::net::TcpListener;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::fleet::{Fleet, URL_SECRET, assert_has};
use crate::plans::{self, DB, Fate, VM};
use crate::services::status;
use crate::support::{Postgres, Project, Receiver, free_port, stand_in, wait_until};

fn messages(project: &Project, state: &str) -> Vec<Value> {
    project.json(&["notify", "list", "--state", state])["deliveries"].as_array().unwrap().clone()
}

fn ids(fleet: &Fleet, channel: &str) -> Vec<String> {
    fleet.requests(channel).iter().map(|request| request.headers["webhook-id"].to_str().unwrap().to_owned()).collect()
}

#[test]
fn drift_found_while_the_receiver_is_down_arrives_once_after_a_kill() {
    let (project, port) = (Project::new(), free_port());
    project.write(
        "infra/main.tf",
        "resource \"local_file\" \"a\" {\n  filename = \"${path.module}/a\"\n  content = \"a\"\n}",
    );
    project.edit("infra/main.tf", "${path.module}", &project.root().display().to_string());
    project.apply("terraform", "infra");
    let channel = format!("[channels.hook]\ntype = 'webhook'\nurl = 'http://127.0.0.1:{port}/{URL_SECRET}'");
    let workspace = "[workspaces.app]\npath = 'infra'\nengine = 'terraform'\nrelay = false\nschedule = '0 0 29 2 *'";
    project.write("planwatch.toml", format!("[alerts]\nretry_delay = '200ms'\n{workspace}\n{channel}"));
    std::fs::remove_file(project.path("a")).unwrap();

    let mut daemon = project.serve();
    wait_until("an attempt has failed", || daemon.log().contains("stays queued"));
    daemon.stop(Signal::KILL);
    let status = project.planwatch(&["status"]).stdout;
    assert_has(&status, &["hook", "cannot connect"]);
    assert!(!(daemon.log() + &status).contains(URL_SECRET) && project.files_containing("data", URL_SECRET).is_empty());

    let receiver = Receiver::answering(port, |_| self::status(200, "ok"));
    let mut daemon = project.serve();
    wait_until("it is delivered", || messages(&project, "delivered").len() == 1);
    daemon.stop(Signal::TERM);
    project.planwatch(&["scan"]).ok();
    let bodies = receiver.bodies(&format!("/{URL_SECRET}"));
    assert_eq!((bodies.len(), bodies[0]["events"][0]["finding"]["kind"].as_str()), (1, Some("drift")));
}

#[test]
fn what_waited_goes_out_in_order_under_the_id_of_its_first_attempt() {
    let fleet = Fleet::watching(&["flaky:webhook", "webhook"], "[alerts]\nretry_delay = '1h'");
    fleet.set_flaky(500);
    fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
    fleet.ingest("app", &plans::clean());
    let expected = [format!("findings: opened {VM}"), format!("findings: resolved {VM}")];
    assert_eq!(fleet.told("webhook"), expected);
    assert_has(&fleet.why(VM), &["queued for flaky (HTTP 500", "told webhook"]);

    fleet.set_flaky(0);
    fleet.ingest("app", &plans::clean());
    assert_eq!(fleet.told("flaky"), expected);
    let ids = ids(&fleet, "flaky");
    assert!(ids.len() == 4 && ids[..3].iter().all(|id| *id == ids[0]) && ids[3] != ids[0], "{ids:?}");
}

#[test]
fn retry_after_is_obeyed_by_a_command_and_across_a_restart() {
    static ASKED_AT: Mutex<Vec<Instant>> = Mutex::new(Vec::new());
    let receiver = Receiver::answering(0, |_| {
        let mut asked_at = ASKED_AT.lock().unwrap();
        asked_at.push(Instant::now());
        let mut answer = status(if asked_at.len() <= 2 { 429 } else { 200 }, "");
        answer.headers_mut().insert("retry-after", 3.into());
        answer
    });
    let channel = format!("[channels.slack]\ntype = 'slack'\nurl = '{}'", receiver.url("/slack"));
    let fleet = Fleet::watching(&[], &format!("[alerts]\nretry_delay = '1ms'\n{channel}"));
    fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
    let _daemon = fleet.project.serve();
    wait_until("it is delivered", || receiver.bodies("/slack").len() == 1);
    // A slow machine only makes these longer.
    assert!(ASKED_AT.lock().unwrap().windows(2).all(|pair| pair[1] - pair[0] > Duration::from_millis(2900)));
}

#[test]
fn a_refusal_is_not_retried_shows_in_status_is_told_once_elsewhere_and_can_be_sent_again() {
    let fleet = Fleet::watching(&["flaky:slack", "pagerduty", "webhook"], "");
    fleet.set_flaky(400);
    fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
    fleet.ingest("app", &plans::clean());
    fleet.ingest("app", &plans::clean());
    assert_eq!(fleet.requests("flaky").len(), 2);
    assert_eq!(fleet.told("webhook").iter().filter(|kind| *kind == "delivery_failed").count(), 1);
    fleet.assert_silent("pagerduty");
    assert_has(&fleet.project.planwatch(&["status"]).stdout, &["HTTP 400", "planwatch notify retry flaky"]);
    assert_has(&fleet.why(VM), &["refused by flaky"]);
    assert!(fleet.project.files_containing("data", URL_SECRET).is_empty(), "the receiver's answer was kept");

    fleet.project.planwatch(&["notify", "retry"]).exits(1);
    fleet.set_flaky(0);
    assert_eq!(fleet.project.json(&["notify", "retry", "flaky"])["retried"], 2);
    assert_eq!(fleet.news("flaky").len(), 2);
    assert_eq!(ids(&fleet, "flaky")[4..], ids(&fleet, "flaky")[..2]);
    assert!(!fleet.project.planwatch(&["status"]).stdout.contains("notify retry"));
}

#[test]
fn a_page_that_is_sent_again_is_followed_by_its_resolve() {
    let fleet = Fleet::watching(&["flaky:pagerduty"], "");
    fleet.set_flaky(400);
    fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Same));
    fleet.set_flaky(0);
    fleet.ingest("app", &plans::clean());
    fleet.project.planwatch(&["notify", "retry"]).ok();
    assert_eq!(fleet.told("flaky"), ["resolve", "trigger", "resolve"]);
}

#[test]
fn after_three_days_a_channel_gets_one_summary_in_place_of_what_it_missed() {
    let mut fleet = Fleet::watching(&["flaky:webhook", "slack"], "[alerts]\nremind_every = 'never'");
    fleet.set_flaky(503);
    let plan = plans::pair(Fate::Destroy, Fate::Same);
    fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Destroy));
    fleet.ingest("app", &plan);
    fleet.travel("+71h");
    fleet.ingest("app", &plan);
    assert_eq!(messages(&fleet.project, "pending").len(), 2);
    fleet.news("slack");

    fleet.travel("+73h");
    fleet.ingest("app", &plan);
    assert_has(&fleet.one("slack"), &["cannot deliver to the channel flaky", "HTTP 503"]);
    fleet.set_flaky(0);
    fleet.ingest("app", &plan);
    fleet.ingest("app", &plan);
    assert_eq!(fleet.told("flaky"), [format!("summary: open {DB}")]);
}

#[test]
fn a_receiver_that_never_answers_holds_up_no_other_channel_and_no_run() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let fleet = Fleet::new();
    let dead =
        format!("[channels.dead]\ntype = 'slack'\ntimeout = '1h'\nurl = 'http://{}'", silent.local_addr().unwrap());
    let engine = stand_in::install(&fleet.project);
    let workspace = stand_in::workspace(&fleet.project, "app", &["a"]);
    fleet.configure(&["webhook"], &format!("[defaults]\nschedule = '* * * * * *'\n{engine}{workspace}{dead}"));
    let mut daemon = fleet.project.serve();
    let _held = silent.accept().unwrap();
    wait_until("the first alert arrives", || fleet.requests("webhook").len() == 1);
    stand_in::workspace(&fleet.project, "app", &[]);
    wait_until("a later run's alert arrives", || fleet.requests("webhook").len() == 2);
    assert!(daemon.stop(Signal::TERM).success());
}

#[test]
fn daemons_and_commands_on_one_postgres_send_each_message_once_and_in_order() {
    let postgres = Postgres::start();
    let mut fleet = Fleet::new();
    let names = ["a", "b", "c"];
    let config = format!("database_url = '{}'\n[alerts]\nflap_window = '0s'\n", postgres.url())
        + &names.map(|name| format!("[workspaces.{name}]\n")).concat();
    fleet.configure(&["webhook", "pagerduty", "flaky:slack"], &config);
    fleet.set_flaky(403);
    fleet.project.write("0.json", plans::clean().to_string());
    fleet.project.write("1.json", plans::pair(Fate::Destroy, Fate::Same).to_string());
    fleet.ingest("a", &plans::clean());
    let daemons = [fleet.project.serve(), fleet.project.serve()];
    std::thread::scope(|scope| {
        for name in names {
            let project = &fleet.project;
            scope.spawn(move || {
                (0..6).for_each(|run| drop(project.planwatch(&["ingest", name, &format!("{}.json", run % 2)]).ok()))
            });
        }
    });
    wait_until("all is sent", || {
        fleet.requests("webhook").len() >= 16 && messages(&fleet.project, "pending").is_empty()
    });
    drop(daemons);
    let news = fleet.news("webhook");
    for name in names {
        let events = news.iter().filter(|body| body["workspace"] == name).map(|body| &body["events"][0]["event"]);
        assert_eq!(events.collect::<Vec<_>>(), ["opened", "resolved", "reopened", "resolved", "reopened"]);
    }

    fleet.set_flaky(0);
    fleet.project.planwatch(&["notify", "retry"]).ok();
    fleet.project.planwatch(&["ack", &fleet.id_of(DB), "--reason", "known"]).ok();
    assert_has(&fleet.why(DB), &["told webhook", "told flaky", "known"]);
    fleet.travel("+25h");
    let _daemons = [fleet.project.serve(), fleet.project.serve()];
    let reminders = || fleet.requests("webhook").iter().filter(|request| request.json()["type"] == "reminder").count();
    wait_until("the two others are repeated", || reminders() >= 2 && messages(&fleet.project, "pending").is_empty());
    fleet.project.planwatch(&["db", "prune"]).ok();
    assert_eq!(reminders(), 2);
}
