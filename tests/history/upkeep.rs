//! Pruning, backups, checks and the move to PostgreSQL.

use std::os::unix::fs::PermissionsExt;

use jiff::Timestamp;
use planwatch::domain::finding::{Kind, Severity};
use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::fleet::{Fleet, WORKSPACES, assert_has, column, database, drift, finding, on_both_databases};
use crate::support::{Postgres, Project, Receiver, scaled, wait_until};
use crate::year;

fn sqlite(project: &Project) -> String {
    format!("sqlite://{}", project.path("data/planwatch.db").display())
}

/// The first column of each row, as a number.
fn numbers(url: &str, sql: &str) -> Vec<i64> {
    sqlx::any::install_default_drivers();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut db = AnyConnection::connect(url).await.unwrap();
        let numbers = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut db).await.unwrap();
        db.close().await.unwrap();
        numbers
    })
}

fn made_up(size: year::Size) -> Project {
    let project = Project::new();
    year::write(project.root(), size, Timestamp::now());
    project
}

const SMALL: year::Size = year::Size { workspaces: 15, days: 60, findings: 2_000 };

#[test]
fn pruning_keeps_an_open_finding_and_its_beginning() {
    on_both_databases(&format!("retention_days = 30\n{WORKSPACES}"), |fleet| {
        let web = |paths| finding(Kind::Replace, Severity::High, "aws_instance.web", paths);
        let beginning = fleet.plan("billing", 24 * 90, &[web(&["ami"]), drift("aws_vpc.old")]).run.id;
        fleet.plan("billing", 24 * 80, &[web(&["ami"])]);
        fleet.fail("billing", 24 * 70);
        let change = fleet.plan("billing", 24 * 60, &[web(&["key_name"]), drift("aws_vpc.recent")]).run.id;
        let only = fleet.plan("network", 24 * 50, &[]).run.id;
        let last = fleet.plan("billing", 24 * 5, &[web(&["key_name"])]).run.id;
        let before = fleet.json("history aws_instance.web")["resources"][0]["events"].clone();

        let pruned = fleet.json("db prune");
        assert_eq!((&pruned["findings"], &pruned["runs"]), (&json!(1), &json!(2)));
        assert_eq!(fleet.addresses("--status all"), ["aws_instance.web", "aws_vpc.recent"]);
        assert_eq!(column(&fleet.json("runs")["runs"], "id"), [last, only, change, beginning].map(|id| id.to_string()));
        assert_eq!(fleet.json("history aws_instance.web")["resources"][0]["events"], before);
        assert_has(&fleet.text("findings --at 85d"), &["aws_instance.web", "was pruned"]);
        assert!(!fleet.text("findings --at 29d").contains("pruned"));
        assert_has(&fleet.text(&format!("show {beginning}")), &["past the retention"]);
        assert_eq!(fleet.json("db prune")["runs"], 0);
        assert_eq!(fleet.json("db check")["ok"], true);
    });
}

#[test]
fn pruning_takes_as_many_steps_as_it_needs() {
    let mut project = made_up(scaled(SMALL, year::Size::YEAR));
    let open = project.json(&["findings", "--limit", "all"])["findings"].clone();
    project.env.insert("PLANWATCH_RETENTION_DAYS".into(), "2".into());
    assert!(project.json(&["db", "prune"])["findings"].as_u64().unwrap() > 1_000);
    assert_eq!(project.json(&["findings", "--limit", "all"])["findings"], open);
    let old = "SELECT COUNT(*) FROM findings WHERE resolved_at < unixepoch('now', '-3 days') * 1000";
    assert_eq!(numbers(&sqlite(&project), old), [0]);
    project.planwatch(&["db", "check"]).ok();
}

#[test]
fn a_backup_made_beside_the_daemon_restores() {
    let fleet = Fleet::new(WORKSPACES);
    fleet.plan("billing", 1, &[database()]);
    let _daemon = fleet.project.serve();
    wait_until("the daemon has the database", || {
        !fleet.runtime.block_on(fleet.app.store.holders()).unwrap().is_empty()
    });
    assert_has(&fleet.text("db backup it's.db"), &["Wrote it's.db", "digest key", "its own copy"]);
    assert_eq!(std::fs::metadata(fleet.project.path("it's.db")).unwrap().permissions().mode() & 0o077, 0);
    assert_has(&fleet.error("db backup it's.db"), &["already there"]);
    assert_has(&fleet.error("db backup nowhere/copy.db"), &["there is no folder"]);

    let restored = Project::new();
    restored.write("planwatch.toml", fleet.project.read("planwatch.toml"));
    restored.write("data/planwatch.db", std::fs::read(fleet.project.path("it's.db")).unwrap());
    assert_eq!(restored.json(&["findings"]), fleet.json("findings"));
    restored.planwatch(&["db", "check"]).ok();
    assert_eq!(numbers(&sqlite(&restored), "SELECT journal_mode = 'wal' FROM pragma_journal_mode"), [1]);
}

#[test]
fn a_newer_or_damaged_database_is_refused_untouched() {
    let project = made_up(SMALL);
    let sound = std::fs::read(project.path("data/planwatch.db")).unwrap();
    let refused = |bytes: Option<&[u8]>, commands: &[&[&str]], expected: &str| {
        for leftover in ["data/planwatch.db-wal", "data/planwatch.db-shm"] {
            _ = std::fs::remove_file(project.path(leftover));
        }
        let before = bytes.map_or_else(|| std::fs::read(project.path("data/planwatch.db")).unwrap(), <[u8]>::to_vec);
        project.write("data/planwatch.db", &before);
        for command in commands {
            assert_has(&project.planwatch(command).exits(1).stderr, &[expected]);
            assert!(std::fs::read(project.path("data/planwatch.db")).unwrap() == before, "{command:?} changed it");
        }
    };
    let all: &[&[&str]] = &[&["status"], &["db", "check"], &["db", "prune"], &["db", "backup", "copy.db"], &["scan"]];
    numbers(&sqlite(&project), "UPDATE _sqlx_migrations SET version = 9999 WHERE version = 3 RETURNING version");
    refused(None, all, "newer planwatch");
    refused(Some(b"This is not a database, though it is long enough to be taken for one."), all, "restore a backup");
    refused(Some(&sound[..sound.len() / 2]), all, "restore a backup");
    let mut scribbled = sound.clone();
    scribbled[sound.len() / 2..][..20_000].fill(0xff);
    refused(Some(&scribbled), &all[1..], "restore a backup");

    project.write("data/planwatch.db", sound);
    numbers(&sqlite(&project), "UPDATE findings SET revision = 0 WHERE rowid = 1 RETURNING revision");
    assert_has(&project.planwatch(&["db", "check"]).exits(1).stdout, &["findings lack their latest revision: 1"]);
}

#[test]
fn a_copy_to_postgres_is_whole_and_goes_on_where_it_ended() {
    let (mut project, postgres) = (made_up(scaled(SMALL, year::Size::YEAR)), Postgres::start());
    let receiver = Receiver::start();
    let more = format!("[workspaces.ci]\n[channels.ops]\ntype = 'webhook'\nurl = '{}'\n", receiver.url("/"));
    project.write("planwatch.toml", project.read("planwatch.toml") + &more);
    let ingest = |project: &Project, destroyed| {
        project.write("plan.json", crate::support::stand_in::plan(destroyed).to_string());
        project.planwatch(&["ingest", "ci", "plan.json"]).ok();
    };
    ingest(&project, &["a"]);
    let then = (Timestamp::now() - jiff::SignedDuration::from_hours(500)).to_string();
    let questions: [&[&str]; 5] = [
        &["findings", "--status", "all"],
        &["findings", "--at", &then],
        &["runs"],
        &["status"],
        &["diff", "16", "901"],
    ];
    let answers = questions.map(|question| project.json(question));

    let tables = project.json(&["db", "copy", "--to", &postgres.url()])["tables"].clone();
    let in_postgres = "SELECT COUNT(*) - 1 FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(numbers(&postgres.url(), in_postgres), [tables.as_object().unwrap().len() as i64]);
    for (table, rows) in tables.as_object().unwrap() {
        for url in [sqlite(&project), postgres.url()] {
            assert_eq!(numbers(&url, &format!("SELECT COUNT(*) FROM {table}")), [rows.as_i64().unwrap()], "{table}");
        }
    }
    project.env.insert("PLANWATCH_DATABASE_URL".into(), postgres.url());
    assert_has(&project.planwatch(&["db", "copy"]).exits(1).stderr, &["already has a history"]);
    assert_has(&project.planwatch(&["db", "backup", "copy.db"]).exits(1).stderr, &["pg_dump"]);
    for (question, answer) in questions.iter().zip(&answers) {
        assert!(project.json(question) == *answer, "{question:?} differs");
    }

    let told = receiver.bodies("/").len();
    ingest(&project, &["a", "b"]);
    assert_eq!(project.json(&["runs"])["runs"][0]["id"], answers[2]["runs"][0]["id"].as_i64().unwrap() + 1);
    let news: Vec<_> = receiver.bodies("/").into_iter().skip(told).filter(|body| body["workspace"] == "ci").collect();
    assert_eq!(news.iter().map(|body| body["events"].as_array().unwrap().len()).collect::<Vec<_>>(), [1]);
    project.planwatch(&["db", "check"]).ok();
}
