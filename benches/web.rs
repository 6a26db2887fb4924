//! Times each page and endpoint on a year of history, on an idle daemon and while Terraform sweeps.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/web/site.rs"]
mod site;
#[path = "../tests/support/mod.rs"]
mod support;
#[path = "../tests/history/year.rs"]
mod year;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::ExitCode;
use std::time::Instant;

use rustix::process::Signal;
use site::{ADMIN, HTTP, Site};
use support::{Project, Receiver, stand_in, wait_until};

const TARGET_MS: f64 = 50.0;
const REPEATS: usize = 21;
const SWEPT: usize = 24;

fn main() -> ExitCode {
    let (project, receiver) = (Project::new(), Receiver::start());
    year::write(project.root(), year::Size::YEAR, jiff::Timestamp::now());
    let channel = format!("[channels.hook]\ntype = 'webhook'\nurl = '{}'\n", receiver.url("/"));
    let base = format!("{}{channel}[workspaces.ci]\n{HTTP}", project.read("planwatch.toml"));
    project.write("planwatch.toml", format!("{base}[reports.now]\nschedule = '*/5 * * * * *'\nsince = '7d'\n"));
    let site = Site::start(project);
    wait_until("a report is sent", || site.get("/reports/1").status == 200);

    let site = restart(site, &base);
    let requests = requests(&site);
    let idle = measure(&site, &requests);

    let sweep = sweep(&site.project);
    let site = restart(site, &(base + &sweep));
    let newest_run = || site.api("runs?workspace=swept-*&status=complete&limit=1")["runs"][0]["id"].as_i64();
    wait_until("the sweep is under way", || newest_run().is_some());
    let first_run = newest_run();

    println!(
        "500 workspaces, 730,000 runs, 200,000 findings. Milliseconds: median, and 90th percentile of {REPEATS}.\n"
    );
    println!("| Request | Idle | During a sweep |\n|---|---|---|");
    let mut missed = 0;
    for ((request, idle), busy) in requests.iter().zip(idle).zip(measure(&site, &requests)) {
        missed += usize::from(idle.0.max(busy.0) >= TARGET_MS);
        let method = if request.1.is_some() { "POST" } else { "GET" };
        println!("| `{method} {}` | {:.0}, {:.0} | {:.0}, {:.0} |", request.0, idle.0, idle.1, busy.0, busy.1);
    }
    assert!(newest_run() > first_run, "the sweep stood still");
    println!("\n{missed} medians are over {TARGET_MS} ms");
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn restart(mut site: Site, configuration: &str) -> Site {
    site.daemon.stop(Signal::TERM);
    site.project.write("planwatch.toml", configuration);
    Site::start(site.project)
}

/// More workspaces, always due, that keep every worker busy with real plans.
fn sweep(project: &Project) -> String {
    project.write("swept/main.tf", "resource \"terraform_data\" \"one\" {\n  count = 100\n}\n");
    project.apply("terraform", "swept");
    (0..SWEPT).map(|n| format!("[workspaces.swept-{n}]\npath = 'swept'\nschedule = '* * * * * *'\n")).collect()
}

/// A path, and a body if it is a write.
type Request = (String, Option<String>);

fn requests(site: &Site) -> Vec<Request> {
    let id = site.first_finding("kind=drift");
    let both = [
        &format!("findings/{id}"),
        "workspaces/billing-prod",
        "findings",
        "findings?at=200d",
        "findings?status=all",
        "findings?status=all&since=180d&until=90d&label=env=prod&kind=replace&severity=critical&type=aws_db_*",
        "findings?status=all&path=kms_key_id",
        "history?address=module.api.aws_security_group.*&workspace=billing-prod",
        "history?address=*",
        "runs",
        "runs?status=failed&label=team=data",
        "runs/365001",
        "diff?from=501&to=729501",
        "reports",
        "reports/1",
        "deliveries",
    ];
    let single = [
        "/",
        "/?label=team=payments",
        "/?limit=500",
        "/findings.csv",
        "/findings.csv?label=team=payments",
        "/reports/1/download",
        "/api/v1/workspaces",
        "/api/v1/openapi.json",
        "/metrics",
        "/readyz",
    ];
    let reads = both.iter().flat_map(|path| [format!("/{path}"), format!("/api/v1/{path}")]);
    let writes = [
        (format!("/api/v1/findings/{id}/ack"), r#"{"reason": "known"}"#.to_owned()),
        ("/api/v1/workspaces/ci/plans".to_owned(), stand_in::plan(&["a"]).to_string()),
        // A failing workspace, whose findings the scan leaves alone.
        (format!("/api/v1/workspaces/{}/scan", year::workspace_name(7)), String::new()),
    ];
    let reads = single.into_iter().map(str::to_owned).chain(reads).map(|path| (path, None));
    reads.chain(writes.map(|(path, body)| (path, Some(body)))).collect()
}

/// The median and 90th percentile of each. They take turns, so that none finds the caches warmed by itself, and a
/// slow second of the machine does not fall on one alone.
fn measure(site: &Site, requests: &[Request]) -> Vec<(f64, f64)> {
    let (mut times, mut answer) = (vec![Vec::new(); requests.len()], Vec::new());
    for _ in 0..REPEATS {
        times.iter_mut().zip(requests).for_each(|(times, request)| times.push(time(site, request, &mut answer)));
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    times.iter().map(|times| (times[REPEATS / 2], times[REPEATS * 9 / 10])).collect()
}

/// To the answer's last byte. What a client then does with a megabyte is not the server's time.
fn time(site: &Site, (path, body): &Request, answer: &mut Vec<u8>) -> f64 {
    let (method, body) = body.as_ref().map_or(("GET", ""), |body| ("POST", body));
    let request = format!(
        "{method} {path} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {ADMIN}\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        site.address,
        body.len()
    );
    answer.clear();
    let start = Instant::now();
    let mut stream = TcpStream::connect(&site.address).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_end(answer).unwrap();
    assert!(answer.starts_with(b"HTTP/1.1 2"), "{path}: {}", String::from_utf8_lossy(answer));
    start.elapsed().as_secs_f64() * 1e3
}
