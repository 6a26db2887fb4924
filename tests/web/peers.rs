//! What others' tools make of the API and the metrics.

use std::fs::File;

use crate::site::ADMIN;
use crate::support::{Receiver, run, scaled, stand_in, tools, wait_until};
use crate::{fixture, site};

#[test]
fn schemathesis_finds_no_server_error_and_no_answer_outside_the_document() {
    let site = site("[reports.often]\nschedule = '* * * * * *'\n");
    site.upload("other", &fixture("aws-database-replaced"));
    site.upload("ci", &stand_in::plan(&["a", "b"]));
    site.upload("ci", &stand_in::plan(&["b", "c"]));
    wait_until("a report is sent", || site.get("/api/v1/reports/1").status == 200);
    site.project.edit("planwatch.toml", "* * * * * *", "0 9 * * TUE");
    site.daemon.signal(rustix::process::Signal::HUP);

    let check = |settings: String, phases: &str| {
        site.project.write("schemathesis.toml", settings);
        let mut command = site.project.command("schemathesis");
        command.args(["run", &site.url("/api/v1/openapi.json"), "-H", &format!("Authorization: Bearer {ADMIN}")]);
        command.args([
            "--checks",
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
        ]);
        command.args(["--phases", phases, "--seed", "1", "--max-examples", scaled("8", "200"), "--no-color"]);
        run(command.args([
            "--suppress-health-check",
            "all",
            "--generation-database",
            "none",
            "--request-timeout",
            "120",
        ]))
        .ok();
    };
    // Made-up names and ids would only ever be answered with 404.
    let finding = site.first_finding("");
    let known = format!(
        "[parameters]\n'path.name' = 'ci'\n\
         [[operations]]\ninclude-path-regex = '/findings/'\nparameters = {{ 'path.id' = '{finding}' }}\n\
         [[operations]]\ninclude-path-regex = '/(runs|reports)/'\nparameters = {{ 'path.id' = 1 }}\n\
         [[operations]]\ninclude-path-regex = '/history'\nparameters = {{ 'query.address' = '*' }}\n"
    );
    check(known, "coverage,fuzzing");
    if scaled(false, true) {
        check(String::new(), "coverage,fuzzing,stateful");
    }
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules_that_use_them() {
    let receiver = Receiver::start();
    let site = site(&format!("[channels.hook]\ntype = 'webhook'\nurl = '{}'\n", receiver.url("/")));
    site.upload("ci", &stand_in::plan(&["a", "b"]));
    let metrics = site.get("/metrics").is(200);
    let metrics = metrics.says("planwatch_open_findings{workspace=\"ci\",kind=\"destroy\",severity=\"high\"} 2\n");
    let metrics = metrics.says("planwatch_last_success_timestamp_seconds{workspace=\"other\"} 0\n").text;
    let file = File::open(site.project.write("metrics.txt", &metrics)).unwrap();
    run(site.project.command("promtool").args(["check", "metrics"]).stdin(file)).ok();

    let rules = tools::checkout().join("deploy/prometheus/alerts.yml");
    run(site.project.command("promtool").args(["check", "rules"]).arg(&rules)).ok();
    run(site
        .project
        .command("promtool")
        .args(["test", "rules"])
        .arg(tools::checkout().join("tests/web/alerts_test.yml")))
    .ok();
    let rules = std::fs::read_to_string(rules).unwrap();
    for name in rules.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("planwatch_")) {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "the rules use {name}, which is not exported");
    }
}
