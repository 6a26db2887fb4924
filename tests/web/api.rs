use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use planwatch::app::App;
use planwatch::config::Config;
use planwatch::http::Server;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::site::{ADMIN, HTTP, Site, gzip};
use crate::support::{Answer, CANARY, Postgres, Project, Receiver, free_port, stand_in, wait_until};
use crate::{fixture, site};

#[test]
fn the_api_answers_as_the_command_line_does() {
    let site = site("");
    site.upload("other", &fixture("aws-database-replaced"));
    let first = site.upload("ci", &stand_in::plan(&["a", "b"]))["id"].to_string();
    let second = site.upload("ci", &stand_in::plan(&["b", "c"]))["id"].to_string();
    let id = site.first_finding("workspace=ci");
    for (path, command) in [
        ("findings", "findings"),
        ("findings?status=all&label=team%3Dpayments&kind=", "findings --status all --label team=payments"),
        ("findings?severity=critical&type=aws_db_*", "findings --severity critical --type aws_db_*"),
        ("findings?severity=high+", "findings --severity high+"),
        ("findings?address=*.b&address=*.c", "findings --address *.b --address *.c"),
        (&format!("findings/{id}"), &format!("show {id}")),
        ("runs?workspace=ci", "runs ci"),
        (&format!("runs/{first}"), &format!("show {first}")),
        (&format!("diff?from={first}&to={second}"), &format!("diff {first} {second}")),
        (&format!("diff?to={second}"), "diff ci"),
        ("diff?workspace=ci", "diff ci"),
    ] {
        assert_eq!(site.api(path), site.project.json(&Vec::from_iter(command.split(' '))), "{path}");
    }
    assert_eq!(site.api("workspaces")["workspaces"], site.project.json(&["status"])["workspaces"]);
    let events = &site.api("history?address=terraform_data.a")["resources"][0]["events"];
    assert_eq!([&events[0]["event"], &events[1]["event"]], ["opened", "resolved"]);
}

#[test]
fn pages_of_a_list_add_up_to_the_whole() {
    let site = site("");
    for destroyed in [&["a"][..], &["a", "b"], &["a", "b", "c", "d"]] {
        site.upload("ci", &stand_in::plan(destroyed));
    }
    for (list, length) in [("findings", 4), ("runs", 3), ("workspaces", 2)] {
        let (mut rows, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            let page = site.api(&format!("{list}?limit=1&offset={offset}"));
            rows.extend(page[list].as_array().unwrap().clone());
            offset = page["next_offset"].clone();
        }
        assert_eq!((rows.len(), Value::from(rows)), (length, site.api(list)[list].clone()));
    }
}

#[test]
fn errors_are_json_with_the_right_status_and_their_cause() {
    let site = site("");
    site.upload("ci", &stand_in::plan(&["a"]));
    let ack = format!("findings/{}/ack", site.first_finding(""));
    let long = json!({"reason": "x".repeat(70_000)}).to_string();
    for (method, path, body, status, cause) in [
        ("GET", "nowhere", "", 404, "nothing at this address"),
        ("GET", "workspaces/othr", "", 404, "did you mean other"),
        ("GET", "findings/nothing", "", 404, "no finding"),
        ("GET", "findings?severty=high", "", 400, "severty"),
        ("GET", "findings?kind=dirft", "", 400, "drift"),
        ("GET", "findings?at=01/05/2027", "", 400, "ambiguous"),
        ("GET", "findings?limit=501", "", 400, "500"),
        ("GET", "findings?offset=-1", "", 400, "offset"),
        ("GET", "findings?address=%00", "", 400, "NUL"),
        ("GET", "runs/x", "", 400, "x"),
        ("GET", "runs/-9223372036854775808", "", 404, "no run"),
        ("GET", "history", "", 400, "address"),
        ("GET", "diff?from=1", "", 400, "to"),
        ("GET", "reports/1", "", 404, "no report"),
        ("PUT", "findings", "", 405, "method"),
        ("POST", "workspaces/ci/scan", "", 409, "ingest"),
        ("POST", "workspaces/nobody/plans", "{}", 404, "nobody"),
        ("POST", "deliveries/1/retry", "", 404, "no refused"),
        ("POST", &ack, "{", 400, "JSON"),
        ("POST", &ack, "{}", 422, "reason"),
        ("POST", &ack, r#"{"reason": " "}"#, 400, "reason"),
        ("POST", &ack, r#"{"reason": "x", "until": "soon"}"#, 400, "until"),
        ("POST", &ack, &long, 413, "limit"),
        ("DELETE", &ack, "", 409, "not acknowledged"),
    ] {
        let reply = site.send(method, &format!("/api/v1/{path}"), |request| {
            request.bearer_auth(ADMIN).header("content-type", "application/json").body(body.to_owned())
        });
        let error = reply.json()["error"].as_str().unwrap().to_owned();
        assert!(reply.status == status && error.contains(cause), "{method} {path}: {} {error}", reply.status);
    }
}

#[test]
fn a_plan_is_taken_plain_or_gzipped_and_no_value_comes_back() {
    let site = site("");
    let mut plan = stand_in::plan(&["a"]);
    plan["resource_changes"][0]["change"]["before"]["input"] = json!(CANARY);
    let (text, path) = (plan.to_string(), "/api/v1/workspaces/ci/plans");
    let encoded = |coding: &str| {
        site.send("POST", path, |request| {
            request.bearer_auth(ADMIN).header("content-encoding", coding).body(gzip(text.as_bytes()))
        })
    };
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for reply in [encoded("gzip"), site.post(path, gzip(text.as_bytes())), site.post(path, utf16)] {
        assert!(!reply.text.contains(CANARY));
        assert_eq!(reply.is(201).json()["findings"][0]["address"], "terraform_data.a");
    }
    encoded("br").is(415);
    let cut = gzip(text.as_bytes());
    for damaged in
        [cut[..cut.len() - 4].to_vec(), text[..text.len() - 9].into(), format!("{CANARY}: no").into(), Vec::new()]
    {
        assert!(!site.post(path, damaged).is(400).text.contains(CANARY));
    }
    assert_eq!(site.api("runs")["runs"].as_array().unwrap().len(), 3);

    let pull_request =
        site.post(&format!("{path}?speculative=true&commit=abcdef12"), stand_in::plan(&[]).to_string()).is(201).json();
    assert_eq!((&pull_request["speculative"], &pull_request["commit"]), (&json!(true), &json!("abcdef12")));
    assert_eq!(site.api("workspaces/ci")["open"]["high"], 1);
}

#[test]
fn a_scan_can_be_asked_for_and_followed() {
    let project = Project::new();
    let workspace = stand_in::workspace(&project, "app", &[]) + &stand_in::install(&project);
    project.write("planwatch.toml", format!("{workspace}schedule = '0 0 29 2 *'\n{HTTP}"));
    let site = Site::start(project);
    wait_until("the first scan is over", || site.api("workspaces/app")["health"] == "ok");

    stand_in::workspace(&site.project, "app", &["a"]);
    let mut state = site.post("/api/v1/workspaces/app/scan", "").is(202).json();
    wait_until("the scan is over", || {
        state = site.api("workspaces/app");
        state["requested"] == false && state["running"].is_null()
    });
    assert_eq!((&state["last_run"]["trigger"], &state["open"]["high"]), (&json!("manual"), &json!(1)));
    wait_until("both plans are timed", || site.get("/metrics").text.contains("_seconds_count{step=\"plan\"} 2"));
}

#[test]
fn a_refused_alert_shows_everywhere_and_its_link_opens_the_finding_once_it_is_sent_again() {
    let status = Arc::new(AtomicU16::new(410));
    let answer = status.clone();
    let receiver = Receiver::answering(0, move |_| {
        let mut reply = Answer::default();
        *reply.status_mut() = answer.load(Ordering::SeqCst).try_into().unwrap();
        reply
    });
    let hook = receiver.url(&format!("/{CANARY}"));
    let site =
        site(&format!("public_url = 'https://ops.example.com/pw'\n[channels.hook]\ntype = 'slack'\nurl = '{hook}'\n"));
    site.upload("ci", &stand_in::plan(&["a"]));
    let refused = || site.api("deliveries?state=refused")["deliveries"][0]["id"].as_str().map(str::to_owned);
    wait_until("the alert is refused", || refused().is_some());
    site.get("/").says("Alerts are not arriving");
    site.get("/metrics").says("planwatch_failed_deliveries{channel=\"hook\"} 1");
    assert!(!site.get("/deliveries").says("Send again").text.contains(CANARY));

    status.store(200, Ordering::SeqCst);
    assert_eq!(
        site.post(&format!("/pw/deliveries/{}/retry", refused().unwrap()), "").is(303).header("location"),
        "/pw/deliveries"
    );
    let page = format!("/pw/findings/{}", site.first_finding(""));
    wait_until("the page says who was told", || site.get(&page).text.contains("told hook"));
    assert!(receiver.requests().last().unwrap().body.contains(&format!("https://ops.example.com{page}")));
}

#[test]
fn readiness_follows_the_database_and_liveness_does_not() {
    let mut postgres = Postgres::start();
    let project = Project::new();
    project.write("planwatch.toml", format!("database_url = '{}'\n[workspaces.ci]\n{HTTP}", postgres.url()));
    let site = Site::start(project);
    site.upload("ci", &stand_in::plan(&["a"]));
    for path in ["/readyz", "/", "/workspaces/ci", "/findings", "/runs/1", "/deliveries", "/reports", "/metrics"] {
        site.get(path).is(200);
    }
    postgres.stop();
    site.get("/readyz").is(503).says("database");
    site.get("/healthz").is(200);
    postgres.restart();
    wait_until("it is ready again", || site.get("/readyz").status == 200);
}

#[tokio::test]
async fn a_stuck_schedule_is_not_ready() {
    let (project, port) = (Project::new(), free_port());
    let file = project.write("planwatch.toml", format!("[workspaces.ci]\n[http]\nlisten = '127.0.0.1:{port}'"));
    let app = App::open(Config::load(&file).unwrap()).await.unwrap();
    tokio::spawn(Server::bind(app.clone()).await.unwrap().unwrap().serve(CancellationToken::new()));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (pause, answer) in [(0, "ok"), (90, "schedule has been stuck")] {
        app.pulse.send_replace(Instant::now() - Duration::from_secs(pause));
        let reply = client.get(format!("http://127.0.0.1:{port}/readyz")).send().await.unwrap();
        assert_eq!(reply.status().is_success(), pause == 0);
        assert!(reply.text().await.unwrap().contains(answer));
    }
}
