//! Each question, asked of the real binary.

use std::collections::BTreeMap;

use planwatch::app::{alerts, history};
use planwatch::domain::finding::{Finding, Kind, NextApply, Severity};
use serde_json::{Value, json};

use crate::fleet::{Fleet, WORKSPACES, assert_has, column, database, drift, finding, on_both_databases};
use crate::support::{Receiver, stand_in};

const NONE: [&str; 0] = [];

#[test]
fn status_never_calls_the_unknown_clean() {
    let configuration = "[workspaces.good]\nschedule = '0 * * * *'\n[workspaces.late]\nschedule = '0 * * * *'\n\
        [workspaces.broken]\n[workspaces.fresh]\n[workspaces.off]\nenabled = false\n[workspaces.gone]\n";
    on_both_databases(configuration, |fleet| {
        fleet.plan("good", 0, &[]);
        fleet.plan("late", 5, &[]);
        fleet.plan("gone", 0, &[drift("aws_vpc.a")]);
        fleet.plan("broken", 2, &[database()]);
        fleet.fail("broken", 1);
        fleet.project.edit("planwatch.toml", "[workspaces.gone]", "[workspaces.added]");

        let workspaces = &fleet.json("status")["workspaces"];
        assert_eq!(column(workspaces, "name"), ["broken", "late", "added", "fresh", "good", "off", "gone"]);
        assert_eq!(
            column(workspaces, "health"),
            ["failing", "stale", "unchecked", "unchecked", "ok", "disabled", "removed"]
        );
        assert_eq!(workspaces[0]["open"]["critical"], 1);
        assert_has(
            &fleet.text("status"),
            &["1 critical", "late", "unknown", "good", "none", "credentials were refused"],
        );
        let caveats =
            ["broken has been failing", "added is unchecked", "gone has been unchecked", "late has been unchecked"];
        assert_has(&fleet.text("findings"), &caveats);
    });
}

#[test]
fn a_strip_has_the_last_runs_of_what_is_deployed_oldest_first() {
    on_both_databases(&format!("{WORKSPACES}[workspaces.fresh]\n[workspaces.other]\n"), |fleet| {
        fleet.plan("billing", 6, &[]);
        fleet.plan("billing", 5, &[database()]);
        fleet.plan("network", 4, &[]);
        fleet.plan("billing", 3, &[database()]);
        fleet.project.write("plan.json", stand_in::plan(&["a"]).to_string());
        fleet.text("ingest billing plan.json --speculative");
        fleet.fail("billing", 2);
        fleet.plan("other", 1, &[]);

        let names = ["billing", "network", "fresh"].map(String::from);
        let strips = fleet.runtime.block_on(history::recent_runs(&fleet.app, &names, 3)).unwrap();
        let marks = |name: &str| -> Vec<_> {
            strips[name].iter().map(|mark| (mark.id, mark.status.as_str(), mark.started_at, mark.had_news)).collect()
        };
        let mark = |id, status, hours_ago, had_news| (id, status, fleet.hours_ago(hours_ago), had_news);
        assert_eq!(
            marks("billing"),
            [mark(2, "complete", 5, true), mark(4, "complete", 3, false), mark(6, "failed", 2, false)]
        );
        assert_eq!((strips.len(), marks("network")), (2, vec![mark(3, "complete", 4, false)]));
    });
}

#[test]
fn filters_narrow_the_findings() {
    on_both_databases(WORKSPACES, |fleet| {
        let keyed =
            finding(Kind::Drift, Severity::High, "module.a.aws_vpc.b[\"x_%\"]", &["ingress[0].port", "tags[\"a/b\"]"]);
        let (db, vpc, bucket) = ("aws_db_instance.main", keyed.address.as_str(), "aws_s3_bucket.logs");
        fleet.plan("billing", 300, &[database()]);
        fleet.plan("billing", 200, &[Finding { severity: Severity::High, ..database() }]);
        fleet.plan("billing", 100, &[drift(bucket)]);
        fleet.plan("network", 50, std::slice::from_ref(&keyed));
        for (options, expected) in [
            ("", &[bucket, vpc][..]),
            ("--status ALL", &[db, bucket, vpc]),
            ("--status resolved", &[db]),
            ("--status all --severity critical --kind replace --type aws_db_* --label env=prod --since 250h", &[db]),
            ("--status all --severity critical --since 150h", &NONE),
            ("--status all --until 150h", &[db]),
            ("--status all --since 75h", &[bucket, vpc]),
            ("--status all --since 75h --new", &[vpc]),
            ("--since 75h --new", &[vpc]),
            ("--until 75h", &[bucket]),
            ("--status all --since 2999-01-01", &NONE),
            ("--at 150h", &[db]),
            ("--severity high+", &[vpc]),
            ("--severity low,Medium", &[bucket]),
            ("--workspace bill*", &[bucket]),
            ("network --label team=payments", &NONE),
            ("--address module.a", &[vpc]),
            ("--address module.a.aws_vpc.b[\"x_%\"]", &[vpc]),
            ("--address *aws_vpc.?", &[vpc]),
            ("--address aws_s3_bucket.log --address aws_s3_bucket.LOGS --address aws_s3%", &NONE),
            ("--status all --address aws_db_instance.main", &[db]),
            ("--status all --address module.a.aws_vpc.b[*", &[vpc]),
            ("--status all --type aws_vpc,aws_db_instance", &[db, vpc]),
            ("--at 150h --type aws_db_instance", &[db]),
            ("--path ingress", &[vpc]),
            ("--path tags", &[bucket, vpc]),
            ("--path tags[\"a/b\"]", &[vpc]),
            ("--path port --path ingress*tags", &NONE),
        ] {
            assert_eq!(fleet.addresses(options), expected, "findings {options}");
        }
    });
}

#[test]
fn an_answer_says_when_a_workspace_was_failing_or_unchecked() {
    on_both_databases("[workspaces.billing]\nschedule = '0 * * * *'\n", |fleet| {
        fleet.plan("billing", 30, &[]);
        fleet.plan("billing", 20, &[]);
        fleet.fail("billing", 19);
        fleet.plan("billing", 10, &[]);
        // What was a lapse then stays one under a looser schedule.
        fleet.project.edit("planwatch.toml", "0 * * * *", "0 0 1 1 *");
        let reasons = |options: &str| column(&fleet.json(&format!("findings {options}"))["caveats"], "reason");
        assert_eq!(reasons("--at 40h"), ["unchecked"]);
        assert_eq!(reasons("--at 29h"), NONE);
        assert_eq!(reasons("--at 24h"), ["unchecked"]);
        assert_eq!(reasons("--at 15h"), ["failing"]);
        assert_eq!(reasons("--since 29h"), ["failing", "unchecked"]);
        assert_eq!(reasons("--since 9h"), NONE);
        assert_has(&fleet.text("findings --at 15h"), &["No findings on record", "billing was failing from"]);
        let csv = fleet.project.planwatch(&["findings", "--at", "15h", "--format", "csv"]).ok();
        assert_has(&csv.stderr, &["billing was failing"]);
    });
}

#[test]
fn times_are_in_the_configured_zone() {
    let fleet = Fleet::new(&format!("timezone = 'Asia/Tokyo'\n{WORKSPACES}"));
    fleet.record("billing", "2025-03-04T20:00:00Z".parse().unwrap(), Some(crate::fleet::analysis(&[database()], true)));
    assert_eq!(fleet.addresses("--at 2025-03-04"), NONE);
    assert_eq!(fleet.addresses("--at 2025-03-05T04:59"), NONE);
    assert_eq!(fleet.addresses("--at 2025-03-05T05:00"), ["aws_db_instance.main"]);
    assert_has(&fleet.text("findings"), &["2025-03-05 05:00"]);
}

#[test]
fn history_follows_a_move_and_names_a_repeat_offender() {
    on_both_databases(WORKSPACES, |fleet| {
        let (old, new) = ("aws_vpc.old", "module.net.aws_vpc.main");
        let moved = Finding { previous_address: Some(old.into()), ..finding(Kind::Move, Severity::Info, new, &[]) };
        let plans = [vec![drift(old)], vec![], vec![drift(old)], vec![], vec![moved], vec![drift(new)], vec![]];
        for (number, plan) in plans.iter().enumerate() {
            fleet.plan("network", 100 - 10 * number as i64, plan);
        }
        fleet.plan("billing", 5, &[drift("aws_vpc.older")]);
        for address in [old, new, "module.net", "*.main"] {
            let resources = &fleet.json(&format!("history {address}"))["resources"];
            assert_eq!(column(resources, "address"), [new]);
            assert_eq!(resources[0]["former_addresses"], json!([old]));
            let summary = json!({"kind": "drift", "first_seen": fleet.hours_ago(100), "times": 3,
                "open_seconds": 30 * 3600, "open": false, "repeat_offender": true});
            assert_eq!(resources[0]["summary"][0], summary);
        }
        assert_has(
            &fleet.text("history aws_vpc.old"),
            &["Moved from aws_vpc.old", "3 times", "30 hours", "ignore_changes"],
        );
        assert_eq!(column(&fleet.json("history *")["resources"], "workspace"), ["billing", "network"]);
    });
}

#[test]
fn diff_says_whether_a_fix_worked() {
    on_both_databases(WORKSPACES, |fleet| {
        let web = |paths| finding(Kind::Replace, Severity::High, "aws_instance.web", paths);
        let first =
            fleet.plan("billing", 3, &[web(&["ami", "subnet_id"]), drift("aws_vpc.a"), drift("aws_vpc.b")]).run.id;
        let second = fleet.plan("billing", 2, &[web(&["subnet_id"]), database(), drift("aws_vpc.b")]).run.id;
        let failed = fleet.fail("billing", 1).run.id;
        let fixed = "ami no longer forces the replacement, but subnet_id still does.";
        let parts = ["New (1)", "aws_db_instance.main", fixed, "Gone (1)", "aws_vpc.a", "Still there (1)", "aws_vpc.b"];
        for operands in ["billing".to_owned(), format!("{second}"), format!("{first} {second}")] {
            assert_has(&fleet.text(&format!("diff {operands}")), &parts);
        }
        assert_has(&fleet.text("diff billing"), &[&format!("Run {failed} came later and failed")]);
        assert_has(
            &fleet.text(&format!("diff {second} {failed}")),
            &["No difference is known", "failed, so it checked nothing"],
        );
        assert_has(
            &fleet.text(&format!("show {failed}")),
            &["credentials were refused", "carried over", "aws_instance.web"],
        );
        assert_eq!(column(&fleet.json("runs")["runs"], "status"), ["failed", "complete", "complete"]);
        assert_eq!(
            column(&fleet.json("runs billing --status complete --since 150m")["runs"], "id"),
            [second.to_string()]
        );
        assert_eq!(
            fleet.json("runs --limit 1 --offset 1")["runs"][0]["news"],
            json!({"opened": 1, "changed": 1, "resolved": 1})
        );
    });
}

#[test]
fn what_is_unknown_or_malformed_is_an_error_with_the_way_out() {
    on_both_databases(WORKSPACES, |fleet| {
        let id = fleet.plan("billing", 1, &[database()]).events[0].finding.id.clone();
        let typo = format!("fz{}", &id[2..]);
        for (arguments, expected) in [
            ("findings --workspace biling", "did you mean billing?"),
            ("runs netwrk", "did you mean network?"),
            ("report --label team=payment", "did you mean team=payments?"),
            ("status --label team", "KEY=VALUE"),
            (&format!("show {typo}"), &format!("did you mean {id}?")),
            ("show 99", "there is no run 99; the nearest is 1, of billing"),
            ("findings --at 01/05/2027", "at: \"01/05/2027\" is ambiguous"),
            ("findings --since 1d --until 2d", "swap them"),
            ("findings --at 1d --since 2d", "one or the other"),
            ("findings --kind drifts", "kind: \"drifts\" is not one of"),
            ("diff", "name one workspace (billing and network)"),
            ("diff billing", "fewer than two plans"),
            ("diff 1", "no plan before run 1"),
        ] {
            assert_has(&fleet.error(arguments), &[expected]);
        }
        assert_eq!(fleet.json(&format!("show {}", id[..6].to_uppercase()))["id"], id);
    });
}

#[test]
fn a_long_listing_says_how_to_get_the_rest() {
    on_both_databases(WORKSPACES, |fleet| {
        let plan: Vec<_> = (0..150).map(|number| drift(&format!("aws_vpc.a[{number}]"))).chain([database()]).collect();
        fleet.plan("billing", 1, &plan);
        assert_has(&fleet.text("findings"), &["aws_db_instance.main", "aws_vpc.a", "--offset 100", "--limit all"]);
        assert!(!fleet.text("findings --limit all").contains("--offset"));
        assert_eq!(fleet.json("findings --limit 100")["next_offset"], 100);
        let mut pages = [fleet.addresses("--limit 100"), fleet.addresses("--limit 100 --offset 100")].concat();
        pages.sort();
        assert_eq!((pages.len(), pages), (151, fleet.addresses("")));
    });
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let fleet = Fleet::new(WORKSPACES);
    let address = "aws_vpc.a[\"<script>|\u{1b}[2J\n\"]";
    let news = fleet.plan("billing", 1, &[finding(Kind::Drift, Severity::High, address, &["=cmd|calc"])]);
    let show = format!("show {}", news.events[0].finding.id);
    for command in ["findings", "history *", "show 1", "report", &show] {
        assert_has(&fleet.text(command), &[r"<script>|\u001b[2J\n"]);
    }
    for command in ["findings", "history *", "show 1", &show] {
        let csv = fleet.text(&format!("{command} --format csv"));
        let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
        assert!(rows.len() == 1 && rows[0].iter().any(|cell| cell == "'=cmd|calc"), "{csv}");
    }
    assert_has(&fleet.text("findings --format markdown"), &["| Id |", r"&lt;script&gt;\|"]);
    assert!(!fleet.text("report --format html").contains("<script"));
    assert_eq!(fleet.addresses(""), [address]);
}

#[test]
fn a_findings_cells_hold_what_its_json_does() {
    let fleet = Fleet::new(&format!("{WORKSPACES}[[ignore]]\npaths = ['tags']\nreason = 'expected, for now'\n"));
    let reason = Some("replace_because_cannot_update".to_owned());
    let located = Finding { reason, file: Some("main.tf".to_owned()), line: Some(12), ..database() };
    let reverted = Finding { next_apply: Some(NextApply::Revert), ..drift("aws_vpc.a") };
    let gone = finding(Kind::Update, Severity::Low, "aws_vpc.b", &["a", "b"]);
    fleet.plan("billing", 9, &[located.clone(), reverted.clone(), gone]);
    fleet.plan("billing", 8, &[located, reverted]);
    let listed = || fleet.json("findings --status all")["findings"].clone();
    fleet.text(&format!("ack {} --reason planned", listed()[0]["id"].as_str().unwrap()));

    let (json, csv) = (listed(), fleet.text("findings --status all --format csv"));
    let rows: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).into_deserialize().map(Result::unwrap).collect();
    assert_eq!((rows.len(), rows[0].len()), (3, 24));
    for name in rows[0].keys() {
        let pointer = format!("/{}", name.replace("acknowledged_", "acknowledged/"));
        let expected = json.as_array().unwrap().iter().map(|finding| match finding.pointer(&pointer) {
            None => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(Value::Array(paths)) => paths.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            Some(other) => other.to_string(),
        });
        let cells: Vec<_> = rows.iter().map(|row| row[name].clone()).collect();
        assert_eq!(cells, expected.collect::<Vec<_>>(), "{name}");
        assert!(!cells.concat().is_empty(), "no row has {name}");
    }
}

#[test]
fn an_acknowledgement_shows_for_the_time_that_it_held() {
    on_both_databases(WORKSPACES, |fleet| {
        let id = fleet.plan("billing", 10, &[database()]).events[0].finding.id.clone();
        let acknowledge =
            alerts::acknowledge(&fleet.app, &id, "on-call", "planned", Some(fleet.hours_ago(4)), fleet.hours_ago(8));
        fleet.runtime.block_on(acknowledge).unwrap();
        let by =
            |options: &str| fleet.json(&format!("findings {options}"))["findings"][0]["acknowledged"]["by"].clone();
        assert_eq!(
            ["--at 9h", "--at 6h", "--at 3h", ""].map(by),
            [json!(null), json!("on-call"), json!(null), json!(null)]
        );
    });
}

#[test]
fn show_says_who_was_told_and_how_to_see_the_values() {
    let receiver = Receiver::start();
    let fleet = Fleet::new(&format!("{WORKSPACES}[channels.ops]\ntype = 'webhook'\nurl = '{}'\n", receiver.url("/")));
    fleet.project.write("plan.json", stand_in::plan(&["a"]).to_string());
    fleet.text("ingest billing plan.json --commit abc1234");
    fleet.project.write("plan.json", stand_in::plan(&[]).to_string());
    fleet.text("ingest billing plan.json --commit def5678");
    let id = column(&fleet.json("findings --status resolved")["findings"], "id").remove(0);
    let parts = ["withdrawn", "Timeline", "Who was told", "told ops", "git checkout abc1234", "plan -lock=false"];
    assert_has(&fleet.text(&format!("show {id}")), &parts);
}
