//! What the report says, and that it goes out once.

use jiff::Timestamp;
use planwatch::app::report::{queue_due, sent_report, sent_reports};
use planwatch::domain::finding::{Finding, Kind, Note, Severity};
use planwatch::domain::history::Paging;

use crate::fleet::{Fleet, WORKSPACES, assert_has, database, drift, finding, on_both_databases, open};
use crate::support::{Receiver, wait_until};

#[test]
fn the_sections_come_in_order() {
    on_both_databases(&format!("{WORKSPACES}[workspaces.broken]\n[workspaces.fresh]\n"), |fleet| {
        let audit = finding(Kind::Audit, Severity::Low, "aws_ebs_volume.a", &[]);
        let audit = Finding { notes: vec![Note::new("unguarded", "Guard it.")], ..audit };
        let mut standing =
            vec![drift("aws_vpc.oldest"), audit, finding(Kind::Create, Severity::Info, "aws_eip.a", &[])];
        fleet.plan("billing", 24 * 20, &standing);
        standing.extend([finding(Kind::Drift, Severity::High, "aws_vpc.older", &["cidr"]), drift("aws_vpc.known")]);
        fleet.plan("billing", 24 * 10, &standing);
        standing.push(database());
        fleet.plan("billing", 24, &standing);
        for (hours_ago, drifted) in [(100, true), (98, false), (80, true), (76, false), (60, true), (50, false)] {
            fleet.plan("network", hours_ago, &Vec::from_iter(drifted.then(|| drift("aws_route.flappy"))));
        }
        fleet.fail("broken", 3);
        let known = fleet.json("findings --address aws_vpc.known")["findings"][0]["id"].clone();
        fleet.text(&format!("ack {} --reason migrating --until 3d", known.as_str().unwrap()));

        let verdict = "1 resource would lose data on the next apply; 3 findings open, 1 new; 2 of 4 workspaces not checked; \
            1 finding silenced; 1 change not applied.";
        let parts = [
            &[verdict, "Would lose data on the next apply (1)", "aws_db_instance.main", "storage_encrypted", "New (1)"]
                [..],
            &[
                "Still open (2)",
                "aws_vpc.oldest",
                "Open for 20 days",
                "aws_vpc.older",
                "Resolved: ",
                "aws_route.flappy",
            ],
            &["Not checked (2)", "broken: failing for 3 hours", "Renew them", "fresh: never planned"],
            &["Acknowledgements about to end (1)", "aws_vpc.known", "migrating"],
            &[
                "Repeat offenders (1)",
                "has drifted 3 times",
                "ignore_changes",
                "Unapplied code (1)",
                "waiting for 20 days",
            ],
            &[
                "Lifecycle audit (1)",
                "unguarded",
                "1 more than a week ago",
                "0, 1, 3, 4.",
                "Median time to resolve: 4 hours",
            ],
        ];
        for format in ["text", "markdown", "html"] {
            assert_has(&fleet.text(&format!("report --format {format}")), &parts.concat());
        }
        assert_eq!(fleet.json("report")["verdict"], verdict);
        assert_eq!(fleet.json("report --since 30d")["new"]["count"], 3);
        let clean = "All clean: 1 workspace checked, and nothing needs attention.";
        assert_eq!(fleet.json("report --label team=platform")["verdict"], clean);
    });
}

#[test]
fn one_cause_in_many_workspaces_is_one_entry() {
    let fleet = Fleet::new(&(0..40).map(|number| format!("[workspaces.w{number:02}]\n")).collect::<String>());
    for number in 0..40 {
        let (name, address) = (format!("w{number:02}"), format!("module.m{number}.aws_instance.web[0]"));
        fleet.plan(&name, 2, &[finding(Kind::Replace, Severity::High, &address, &["ami"])]);
        fleet.fail(&name, 1);
    }
    let report = fleet.json("report");
    for section in ["new", "unchecked"] {
        assert_eq!((&report[section]["count"], report[section]["entries"].as_array().unwrap().len()), (&40.into(), 1));
    }
    assert_has(&fleet.text("report"), &["40 alike in 40 workspaces", "and 37 more", "w04 and 35 more: failing"]);
}

#[test]
fn a_cap_hides_nothing_critical() {
    let fleet = Fleet::new("[workspaces.billing]\n");
    let mut plan = vec![drift("aws_vpc.first"), drift("aws_vpc.second"), drift("aws_vpc.third")];
    fleet.plan("billing", 24 * 30, &plan);
    plan.push(finding(Kind::Drift, Severity::Critical, "aws_ebs_volume.deleted", &[]));
    fleet.plan("billing", 24 * 20, &plan);
    assert_has(
        &fleet.text("report --limit 1"),
        &["Still open (4)", "aws_vpc.", "aws_ebs_volume.deleted", "And 2 more"],
    );
}

#[test]
fn a_destroyed_data_store_is_no_good_news() {
    let fleet = Fleet::new("[workspaces.billing]\n");
    fleet.plan("billing", 2, &[finding(Kind::Destroy, Severity::Critical, "aws_db_instance.main", &[])]);
    fleet.plan("billing", 1, &[]);
    assert_eq!(fleet.json("report")["tone"], "danger");
    assert_has(&fleet.text("report"), &["1 data store destroyed without an acknowledgement", "Resolved: applied"]);
    assert_has(&fleet.text("diff"), &["the data went with it"]);
}

#[test]
fn each_slot_gives_one_report_however_many_replicas_and_however_late() {
    on_both_databases(&format!("timezone = 'Europe/London'\n{WORKSPACES}"), |fleet| {
        fleet.runtime.block_on(async {
            let replica = open(&fleet.project).await;
            let time = |text: &str| text.parse::<Timestamp>().unwrap();
            for (now, expected) in [
                ("2027-06-28T12:00:00Z", 0),
                ("2027-06-29T07:59:59Z", 0),
                ("2027-06-29T08:00:00Z", 1),
                ("2027-06-29T08:00:01Z", 1),
                ("2027-06-29T07:30:00Z", 1),
                ("2027-07-05T12:00:00Z", 1),
                // Down for two Tuesdays.
                ("2027-07-15T12:00:00Z", 2),
                ("2027-07-15T12:00:01Z", 2),
            ] {
                tokio::try_join!(queue_due(&fleet.app, time(now)), queue_due(&replica, time(now))).unwrap();
                assert_eq!(sent_reports(&replica, Paging::ALL).await.unwrap().reports.len(), expected, "at {now}");
            }
            let sent = sent_reports(&replica, Paging::ALL).await.unwrap().reports;
            let late = sent_report(&replica, sent[0].id).await.unwrap();
            assert_eq!((late.since, late.until), (time("2027-06-29T08:00:00Z"), time("2027-07-15T12:00:00Z")));
            assert_eq!(sent[1].since, time("2027-06-22T08:00:00Z"));
        });
    });
}

#[test]
fn the_daemon_sends_each_team_its_own_also_when_all_is_clean() {
    let receiver = Receiver::start();
    let team = |name: &str| {
        let url = receiver.url(&format!("/{name}"));
        format!(
            "[channels.{name}]\ntype = 'webhook'\nurl = '{url}'\n\
             [reports.{name}]\nschedule = '*/3 * * * * *'\nlabels.team = '{name}'\nchannels = ['{name}']\n"
        )
    };
    let fleet = Fleet::new(&[WORKSPACES, &team("payments"), &team("platform")].concat());
    fleet.plan("billing", 0, &[database()]);
    fleet.plan("network", 0, &[]);
    let _daemon = fleet.project.serve();
    let report = |path| receiver.bodies(path).into_iter().find(|body| body["type"] == "report");
    wait_until("both reports arrive", || report("/payments").is_some() && report("/platform").is_some());
    assert_has(&report("/payments").unwrap().to_string(), &["1 resource would lose data"]);
    let platform = report("/platform").unwrap().to_string();
    assert!(platform.contains("All clean") && !platform.contains("aws_db_instance"), "{platform}");
}
