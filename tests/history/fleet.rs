//! A history that is recorded the way the daemon records it, at times of the test's choosing.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use planwatch::app::App;
use planwatch::app::record::{Finished, record};
use planwatch::app::roster::{self, Occasion};
use planwatch::config::Config;
use planwatch::domain::analysis::{Analysis, Object, Partial};
use planwatch::domain::failure::{Category, Failure, Step};
use planwatch::domain::finding::{Drift, Finding, Kind, Order, Severity};
use planwatch::domain::news::RunNews;
use planwatch::domain::run::Trigger;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::{Postgres, Project};

pub const WORKSPACES: &str = "
[workspaces.billing]
labels = { team = 'payments', env = 'prod' }
[workspaces.network]
labels = { team = 'platform', env = 'prod' }
";

pub struct Fleet {
    pub app: Arc<App>,
    pub runtime: Runtime,
    pub project: Project,
    pub started: Timestamp,
}

/// Runs `test` on SQLite and then on PostgreSQL.
pub fn on_both_databases(configuration: &str, test: impl Fn(&Fleet)) {
    test(&Fleet::new(configuration));
    let postgres = Postgres::start();
    eprintln!("now on PostgreSQL");
    test(&Fleet::new(&format!("database_url = '{}'\n{configuration}", postgres.url())));
}

impl Fleet {
    pub fn new(configuration: &str) -> Self {
        let project = Project::new();
        project.write("planwatch.toml", format!("data_dir = 'data'\n{configuration}"));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let app = runtime.block_on(open(&project));
        runtime.block_on(roster::refresh(&app, Occasion::Loaded)).unwrap();
        Self { app, runtime, project, started: Timestamp::from_second(Timestamp::now().as_second()).unwrap() }
    }

    pub fn hours_ago(&self, hours: i64) -> Timestamp {
        self.started - SignedDuration::from_hours(hours)
    }

    /// `None` is a run that failed.
    pub fn record(&self, workspace: &str, at: Timestamp, analysis: Option<Analysis>) -> RunNews {
        self.runtime.block_on(async {
            let mut tx = self.app.store.begin().await.unwrap();
            let mut run = tx.start_run(workspace, Trigger::Schedule, at).await.unwrap();
            let refused =
                Failure::new(Category::Credentials, Step::Plan, "the credentials were refused", "Renew them.");
            run.failure = analysis.is_none().then_some(refused);
            let news = record(&self.app, &mut tx, &Finished::new(run, analysis), at).await.unwrap();
            tx.commit().await.unwrap();
            news
        })
    }

    pub fn plan(&self, workspace: &str, hours_ago: i64, findings: &[Finding]) -> RunNews {
        self.record(workspace, self.hours_ago(hours_ago), Some(analysis(findings, true)))
    }

    pub fn fail(&self, workspace: &str, hours_ago: i64) -> RunNews {
        self.record(workspace, self.hours_ago(hours_ago), None)
    }

    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        self.project.planwatch(&words(arguments)).ok().stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.project.json(&words(arguments))
    }

    #[track_caller]
    pub fn error(&self, arguments: &str) -> String {
        self.project.planwatch(&words(arguments)).exits(1).stderr
    }

    /// Those that `findings` lists, sorted.
    #[track_caller]
    pub fn addresses(&self, options: &str) -> Vec<String> {
        let mut addresses = column(&self.json(&format!("findings {options}"))["findings"], "address");
        addresses.sort();
        addresses
    }
}

pub async fn open(project: &Project) -> Arc<App> {
    App::open(Config::load(&project.path("planwatch.toml")).unwrap()).await.unwrap()
}

fn words(arguments: &str) -> Vec<&str> {
    arguments.split_whitespace().collect()
}

pub fn column(rows: &Value, key: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    rows.as_array().unwrap().iter().map(|row| text(&row[key])).collect()
}

pub fn analysis(findings: &[Finding], complete: bool) -> Analysis {
    let mut analysis = Analysis { findings: findings.to_vec(), ..Analysis::default() };
    analysis.partial = (!complete).then_some(Partial::Incomplete);
    for finding in findings {
        let object = Object { resource_type: finding.resource_type.as_str().into(), ..Object::default() };
        analysis.inventory.objects.insert(finding.address.clone(), object);
        analysis.inventory.moves.extend(finding.previous_address.clone().map(|from| (from, finding.address.clone())));
    }
    analysis
}

pub fn finding(kind: Kind, severity: Severity, address: &str, paths: &[&str]) -> Finding {
    let resource_type = address.split('.').find(|part| part.starts_with("aws_")).unwrap_or("aws_thing");
    Finding {
        holds_data: severity == Severity::Critical,
        order: (kind == Kind::Replace).then_some(Order::DestroyFirst),
        drift: (kind == Kind::Drift).then_some(Drift::Modified),
        paths: paths.iter().map(|path| (*path).to_owned()).collect(),
        ..Finding::new(kind, severity, address, resource_type)
    }
}

pub fn drift(address: &str) -> Finding {
    finding(Kind::Drift, Severity::Medium, address, &["tags.Owner"])
}

pub fn database() -> Finding {
    finding(Kind::Replace, Severity::Critical, "aws_db_instance.main", &["storage_encrypted"])
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?}, in that order, in:\n{text}")).1;
    }
}
