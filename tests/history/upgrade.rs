//! What a released version stored opens whole.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlx::migrate::Migrator;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::fleet::assert_has;
use crate::support::{Postgres, Project};
use crate::year;

static SQLITE: Migrator = sqlx::migrate!("migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("migrations/postgres");

/// The last migration of each version that is in use.
const RELEASED: [i64; 2] = [3, 4];
const QUESTIONS: [&str; 5] =
    ["findings --limit all", "findings --status all --path ami", "runs", "status", "history aws_instance.*"];

fn with_database<T>(url: &str, work: impl AsyncFnOnce(&mut AnyConnection) -> T) -> T {
    sqlx::any::install_default_drivers();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut db = AnyConnection::connect(url).await.unwrap();
        let result = work(&mut db).await;
        db.close().await.unwrap();
        result
    })
}

fn answers(project: &Project) -> [serde_json::Value; 5] {
    QUESTIONS.map(|question| project.json(&question.split(' ').collect::<Vec<_>>()))
}

/// A made-up history, and a project that has the same rows in the tables of migration `version`.
fn present_and_released(version: i64) -> (Project, Project) {
    let (present, released) = (Project::new(), Project::new());
    year::write(present.root(), year::Size { workspaces: 15, days: 60, findings: 2_000 }, Timestamp::now());
    released.write("planwatch.toml", present.read("planwatch.toml"));
    released.write("infra/main.tf", "");
    let file = released.write("data/planwatch.db", "");
    with_database(&format!("sqlite://{}", file.display()), async |db| {
        SQLITE.run_to(version, &mut *db).await.unwrap();
        let list = "SELECT t.name, group_concat('\"' || c.name || '\"') FROM sqlite_schema t, pragma_table_info(t.name) c \
            WHERE t.type = 'table' AND t.name NOT GLOB '*sql*' GROUP BY t.name";
        let tables: Vec<(String, String)> = sqlx::query_as(list).fetch_all(&mut *db).await.unwrap();
        let copies = tables.iter().map(|(name, columns)| {
            format!("REPLACE INTO main.{name} ({columns}) SELECT {columns} FROM present.{name};")
        });
        let script = format!(
            "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; ATTACH '{}' AS present; {}",
            present.path("data/planwatch.db").display(),
            copies.collect::<String>()
        );
        sqlx::raw_sql(AssertSqlSafe(script)).execute(db).await.unwrap();
    });
    (present, released)
}

#[test]
fn released_migrations_stay_as_they_are() {
    let digest = |migrator: &Migrator| {
        let released = migrator.iter().filter(|one| RELEASED.iter().any(|last| one.version <= *last));
        hex::encode(&Sha256::digest(released.map(|one| one.sql.as_str()).collect::<String>())[..8])
    };
    assert_eq!([digest(&SQLITE), digest(&POSTGRES)], ["556b1ad31508b465", "282491126b802529"]);
}

#[test]
fn a_released_database_gives_the_same_answers() {
    for version in RELEASED {
        let (present, released) = present_and_released(version);
        let expected = answers(&present);
        assert!(expected[0]["findings"].as_array().unwrap().len() > 10);
        assert!(answers(&released) == expected, "from migration {version}");
        released.planwatch(&["db", "check"]).ok();
    }
}

#[test]
fn released_postgres_tables_are_migrated() {
    for version in RELEASED {
        let ((mut project, _), postgres) = (present_and_released(version), Postgres::start());
        with_database(&postgres.url(), async |db| POSTGRES.run_to(version, db).await.unwrap());
        let expected = answers(&project);
        project.env.insert("PLANWATCH_DATABASE_URL".into(), postgres.url());
        project.planwatch(&["db", "copy"]).ok();
        assert!(answers(&project) == expected, "from migration {version}");
    }
}

#[test]
fn a_damaged_database_is_not_migrated() {
    let (_, released) = present_and_released(RELEASED[0]);
    let mut bytes = std::fs::read(released.path("data/planwatch.db")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..][..20_000].fill(0xff);
    let file = released.write("data/planwatch.db", &bytes);
    assert_has(&released.planwatch(&["status"]).exits(1).stderr, &["the database is damaged"]);
    assert!(std::fs::read(file).unwrap() == bytes);
}
