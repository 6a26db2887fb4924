//! Makes up a fleet's history, for benchmarks and pictures. It writes the tables directly, in the order in which
//! the daemon would have, so that a year takes seconds.

use std::fmt::Write;
use std::path::Path;

use jiff::Timestamp;
use planwatch::domain::failure::{Category, Failure, Step};
use planwatch::domain::finding::{Drift, Finding, Kind, NextApply, Note, Order, Severity};
use planwatch::store::{Location, Store};
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy)]
pub struct Size {
    pub workspaces: i64,
    pub days: i64,
    pub findings: i64,
}

impl Size {
    pub const YEAR: Self = Self { workspaces: 500, days: 365, findings: 200_000 };
}

const HOUR_MS: i64 = 3_600_000;
const SLOT_MS: i64 = 6 * HOUR_MS;
const TEAMS: [&str; 5] = ["payments", "platform", "data", "identity", "storefront"];
const SERVICES: [&str; 10] =
    ["billing", "network", "warehouse", "login", "catalog", "ledger", "cluster", "events", "directory", "checkout"];
const NAMES: [&str; 8] = ["main", "api", "worker", "reports", "archive", "edge", "queue", "admin"];
/// Per thousand findings.
const MIX: [(i64, Kind, Severity, &str, &str); 13] = [
    (6, Kind::Replace, Severity::Critical, "aws_db_instance", "storage_encrypted"),
    (4, Kind::Destroy, Severity::Critical, "aws_ebs_volume", ""),
    (70, Kind::Replace, Severity::High, "aws_instance", "ami"),
    (40, Kind::Destroy, Severity::High, "aws_iam_role", ""),
    (90, Kind::Drift, Severity::High, "aws_security_group", "ingress"),
    (50, Kind::Replace, Severity::Medium, "aws_ecs_task_definition", "container_definitions"),
    (130, Kind::Drift, Severity::Medium, "aws_autoscaling_group", "desired_capacity"),
    (90, Kind::Drift, Severity::Low, "aws_s3_bucket", "tags.Owner"),
    (300, Kind::Update, Severity::Low, "aws_lambda_function", "memory_size"),
    (195, Kind::Create, Severity::Info, "aws_cloudwatch_metric_alarm", ""),
    (10, Kind::Move, Severity::Info, "aws_route53_record", ""),
    (5, Kind::Drift, Severity::Info, "aws_ecs_service", "desired_count"),
    (10, Kind::Audit, Severity::Low, "aws_dynamodb_table", ""),
];

/// Such as `billing-prod` or, from the 21st on, `billing-prod-2`.
pub fn workspace_name(number: i64) -> String {
    let region = if number < 20 { String::new() } else { format!("-{}", number / 20 + 1) };
    format!("{}-{}{region}", SERVICES[number as usize % 10], environment(number))
}

fn environment(number: i64) -> &'static str {
    ["prod", "staging"][number as usize / 10 % 2]
}

/// Writes `planwatch.toml`, an empty module and `data/planwatch.db` into `root`. Each workspace has the labels
/// `team` and `env`, and four runs a day until `now`. In each hundred, the 8th is failing and the 14th stale.
pub fn write(root: &Path, size: Size, now: Timestamp) {
    let slots = size.days * 4;
    // The next run is hours away at any time of day. A daemon would plan the empty module and resolve every finding.
    let first_slot = (now.as_millisecond() / HOUR_MS - 1) * HOUR_MS - (slots - 1) * SLOT_MS;
    let year = Year { size, slots, first_slot };
    std::fs::create_dir_all(root.join("data")).unwrap();
    std::fs::create_dir_all(root.join("infra")).unwrap();
    std::fs::write(root.join("infra/main.tf"), "").unwrap();
    std::fs::write(root.join("planwatch.toml"), year.configuration()).unwrap();
    // On a thread of its own, so that it can be called from inside a runtime.
    let fill = || tokio::runtime::Runtime::new().unwrap().block_on(year.fill(&root.join("data")));
    std::thread::scope(|scope| scope.spawn(fill).join().unwrap());
}

struct Year {
    size: Size,
    slots: i64,
    first_slot: i64,
}

/// What a finding said from one slot up to another.
struct Revision {
    number: i64,
    from: i64,
    to: Option<i64>,
    began: &'static str,
    outcome: Option<&'static str>,
}

fn random(number: i64, purpose: i64, below: i64) -> i64 {
    (xxh3_64([number.to_le_bytes(), purpose.to_le_bytes()].as_flattened()) % below as u64) as i64
}

impl Year {
    fn schedule(&self) -> String {
        format!("0 {}-23/6 * * *", self.first_slot % SLOT_MS / HOUR_MS)
    }

    fn configuration(&self) -> String {
        let mut text = format!("data_dir = 'data'\n\n[defaults]\nschedule = '{}'\n", self.schedule());
        for number in 0..self.size.workspaces {
            let (name, team, env) = (workspace_name(number), TEAMS[number as usize % 5], environment(number));
            write!(text, "\n[workspaces.{name}]\npath = 'infra'\nlabels = {{ team = '{team}', env = '{env}' }}\n")
                .unwrap();
        }
        text
    }

    async fn fill(&self, data_dir: &Path) {
        Store::open(data_dir, &Location::Sqlite).await.unwrap().close().await;
        let options = SqliteConnectOptions::new().filename(data_dir.join(Store::FILE_NAME)).foreign_keys(false);
        let options = options.pragma("synchronous", "off").pragma("cache_size", "-400000");
        let mut db = SqliteConnection::connect_with(&options).await.unwrap();
        let names =
            (0..self.size.workspaces).map(|number| json!([number, workspace_name(number), self.last_slot(number)]));
        stage(&mut db, "fleet", &["w", "name", "last"], names).await;
        let mut revisions: Vec<_> = (0..self.size.findings).flat_map(|number| self.life(number)).collect();
        revisions.sort_by_key(|revision| self.run(self.workspace(revision.number), revision.from));
        let columns = ["finding", "workspace", "from_run", "to_run", "began", "outcome", "severity", "body", "cause"];
        stage(&mut db, "staged", &columns, revisions.iter().map(|revision| self.row(revision))).await;

        let failure = Failure::new(
            Category::Credentials,
            Step::Plan,
            "the credentials were refused or have expired",
            "Renew them.",
        );
        let mut script = include_str!("year.sql").replace(":failure", &serde_json::to_string(&failure).unwrap());
        script = script.replace(":schedule", &self.schedule());
        for (name, value) in [(":slots", self.slots), (":start", self.first_slot), (":fleet", self.size.workspaces)] {
            script = script.replace(name, &value.to_string());
        }
        sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut db).await.unwrap();
        db.close().await.unwrap();
    }

    fn workspace(&self, number: i64) -> i64 {
        random(number, 0, self.size.workspaces)
    }

    fn run(&self, workspace: i64, slot: i64) -> i64 {
        slot * self.size.workspaces + workspace + 1
    }

    /// The last that may have given a complete plan.
    fn last_slot(&self, workspace: i64) -> i64 {
        self.slots - if matches!(workspace % 100, 7 | 13) { 10 } else { 1 }
    }

    /// The first from `slot` on whose plan was complete. `year.sql` fails the same runs.
    fn planned(&self, workspace: i64, slot: i64) -> Option<i64> {
        let last = self.last_slot(workspace);
        (slot..=last).find(|slot| *slot == 0 || *slot == last || (slot * 31 + workspace * 17) % 97 != 0)
    }

    fn life(&self, number: i64) -> Vec<Revision> {
        let (workspace, Finding { kind, severity, .. }) = (self.workspace(number), finding(number));
        let neglected = kind == Kind::Audit || severity < Severity::High && random(number, 2, 100) == 0;
        let spells = if kind == Kind::Drift && random(number, 3, 12) == 0 { 2 + random(number, 4, 4) } else { 1 };
        let outcomes = if kind == Kind::Drift {
            ["reverted", "reverted", "absorbed"]
        } else {
            ["applied", "withdrawn", "withdrawn"]
        };
        let mut revisions = Vec::new();
        let mut start = self.planned(workspace, random(number, 5, self.last_slot(workspace) + 1));
        for spell in 0..spells {
            let Some(mut from) = start else { break };
            let length = 1 + random(number, 10 + spell, if random(number, 6, 4) == 0 { 70 } else { 10 });
            let to = self.planned(workspace, from + length).filter(|_| !neglected);
            let mut began = if spell == 0 { "opened" } else { "reopened" };
            let change = self.planned(workspace, from + 1).filter(|slot| to.is_none_or(|to| *slot < to));
            if let Some(slot) = change.filter(|_| random(number, 7, 7) == 0) {
                revisions.push(Revision { number, from, to: Some(slot), began, outcome: None });
                (from, began) = (slot, "changed");
            }
            let outcome = to.map(|_| outcomes[random(number, 8, 3) as usize]);
            revisions.push(Revision { number, from, to, began, outcome });
            start = to.and_then(|to| self.planned(workspace, to + 1 + random(number, 20 + spell, 24)));
        }
        revisions
    }

    fn row(&self, &Revision { number, from, to, began, outcome }: &Revision) -> Value {
        let (workspace, mut finding) = (self.workspace(number), finding(number));
        if began == "changed" && !finding.paths.is_empty() {
            finding.paths.push("tags.Name".to_owned());
        }
        let commit = |slot| format!("{:016x}{:024x}", random(slot, 30, i64::MAX), 0);
        let touching = [json!({"id": commit(from), "author": "release-bot", "subject": "Update the shared modules"})];
        let range = json!({"from": commit(from - 1), "to": commit(from), "count": 2, "authors": ["release-bot"], "touching": touching});
        let cause = match finding.kind {
            Kind::Drift => json!({"code_changed": false}),
            _ => json!({"commits": range, "code_changed": true}),
        };
        let id = format!("f{:09x}", (number + 1) * 0x9e37_79b1_u32 as i64 * 27 % (1 << 36));
        let (from, to) = (self.run(workspace, from), to.map(|slot| self.run(workspace, slot)));
        json!([id, workspace_name(workspace), from, to, began, outcome, finding.severity as u8, finding, cause])
    }
}

fn finding(number: i64) -> Finding {
    let mut share = random(number, 1, 1000);
    let &(_, kind, severity, resource_type, path) = MIX
        .iter()
        .find(|(part, ..)| {
            share -= part;
            share < 0
        })
        .unwrap();
    let [module, name] = [31, 32].map(|purpose| NAMES[random(number, purpose, 8) as usize]);
    let address = |name| format!("module.{module}.{resource_type}.{name}[{number}]");
    let mut finding = Finding::new(kind, severity, address(name), resource_type);
    finding.holds_data = severity == Severity::Critical || kind == Kind::Audit;
    finding.paths.extend((!path.is_empty()).then(|| path.to_owned()));
    (finding.file, finding.line) = (Some(format!("modules/{module}/main.tf")), Some(1 + number as u32 % 200));
    match kind {
        Kind::Replace => {
            finding.order = Some(if severity == Severity::Medium { Order::CreateFirst } else { Order::DestroyFirst });
            finding.reason = Some("replace_because_cannot_update".to_owned());
        }
        Kind::Destroy => finding.reason = Some("delete_because_no_resource_config".to_owned()),
        Kind::Drift => (finding.drift, finding.next_apply) = (Some(Drift::Modified), Some(NextApply::Revert)),
        Kind::Move => finding.previous_address = Some(address("old")),
        Kind::Audit => finding
            .notes
            .push(Note::new("unguarded", "It holds data, and nothing stops a destroy. Set prevent_destroy.")),
        _ => {}
    }
    if resource_type == "aws_db_instance" {
        finding.notes.push(Note::new("no_final_snapshot", "No final snapshot will be taken. Take one by hand first."));
    }
    finding
}

/// A temporary table from rows that are JSON lists.
async fn stage(db: &mut SqliteConnection, table: &str, columns: &[&str], rows: impl Iterator<Item = Value>) {
    let create = format!("CREATE TEMP TABLE {table} ({})", columns.join(", "));
    sqlx::query(AssertSqlSafe(create)).execute(&mut *db).await.unwrap();
    let values: Vec<String> = (0..columns.len()).map(|column| format!("value ->> {column}")).collect();
    let insert = format!("INSERT INTO {table} SELECT {} FROM json_each($1)", values.join(", "));
    let mut rows = rows.peekable();
    while rows.peek().is_some() {
        let batch: Value = rows.by_ref().take(5_000).collect();
        sqlx::query(AssertSqlSafe(insert.clone())).bind(batch.to_string()).execute(&mut *db).await.unwrap();
    }
}
