//! Loading, overrides, and what `check` says of a wrong file.

use std::time::Duration;

use planwatch::config::{Config, Workspace};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::support::{CANARY, Project, scaled};
use crate::{MODULE, column, load};

fn project(text: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project.write("app/main.tf", MODULE);
    project.write("planwatch.toml", text);
    project
}

fn set(project: &mut Project, variables: &[(&str, &str)]) {
    project.env.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
}

#[test]
fn an_empty_table_gets_the_documented_defaults() {
    let project = Project::new();
    let config = load(&project, "workspaces.app.path = 'missing'\n[workspaces.ci]");
    let (app, seconds) = (&config.workspaces["app"], |lengths: [Duration; 4]| lengths.map(|one| one.as_secs()));
    assert_eq!((&config.data_dir, config.retention_days), (&project.path("data"), 400));
    assert_eq!(seconds([config.lease, config.poll_interval, config.spread, config.retry_delay]), [60, 300, 60, 20]);
    let timeouts = app.timeouts;
    assert_eq!(seconds([timeouts.init, timeouts.plan, timeouts.show, timeouts.grace]), [600, 1800, 900, 30]);
    assert_eq!(app.schedule.as_ref().unwrap().to_string(), "0 */6 * * *");
    assert!(app.relay && app.enabled && app.refresh_interval == Duration::from_hours(24));
    assert!(config.workspaces["ci"].source.is_none() && config.workspaces["ci"].schedule.is_none());
}

#[test]
fn a_workspace_overrides_defaults_key_by_key() {
    let config = load(
        &Project::new(),
        "relay = false
        [defaults]
        git = 'https://git.example.com/infra.git'
        git_token_env = 'TOKEN'
        labels = { team = 'core', tier = 'low' }
        timeouts = { plan = '1h', init = '2m' }
        variables = { size = 3, tags = { env = 'prod' }, zones = ['a'] }
        [workspaces.app]
        path = './envs/prod/'
        labels.tier = 'high'
        timeouts.init = '1m'
        [workspaces.other]
        git = 'https://elsewhere.example.com/infra.git'
        relay = true
        [workspaces.ci]",
    );
    let [app, other, ci] = ["app", "other", "ci"].map(|name| &config.workspaces[name]);
    assert_eq!(json!(app.labels), json!({"team": "core", "tier": "high"}));
    assert_eq!((app.timeouts.init.as_secs(), app.timeouts.plan.as_secs()), (60, 3600));
    let values: Vec<_> =
        app.variables.values().map(|value| value.reveal().unwrap().expose_secret().to_owned()).collect();
    assert_eq!(values, ["3", r#"{"env":"prod"}"#, r#"["a"]"#]);
    assert_eq!(app.git().unwrap().path.to_str(), Some("envs/prod"));
    let has_token = |workspace: &Workspace| workspace.git().unwrap().remote.token.is_some();
    assert!(has_token(app) && !has_token(other), "a token must not go to another host");
    assert!(!app.relay && other.relay && ci.source.is_none());
}

#[test]
fn every_error_names_the_key_and_the_fix_and_quotes_no_secret() {
    let app = |keys: &str| format!("[workspaces.app]\npath = 'app'\n{keys}");
    for (text, expected) in [
        ("concurency = 2".to_owned(), "concurency is not a known key; did you mean concurrency?"),
        ("concurrency = 0".to_owned(), "concurrency must be a whole number, 1 or more"),
        ("retention_days = -1".to_owned(), "retention_days must be a whole number, 1 or more"),
        ("poll_interval = '0s'".to_owned(), "poll_interval is zero"),
        ("lease = 60".to_owned(), "lease must be a length of time with its unit"),
        (
            "timezone = 'London'".to_owned(),
            "timezone: \"London\" is not a time zone; use an IANA name such as \"Europe/London\"",
        ),
        (format!("database_url = ['{CANARY}']"), "database_url must be text in quotes, not a list"),
        (format!("database_url = {CANARY}"), "line 1, column 16 is not TOML"),
        (format!("digest_key = '{CANARY}'\ndigest_key_env = 'KEY'"), "digest_key is given more than one way"),
        (format!("digest_key_env = '{CANARY}'"), "give a variable's name, not its value"),
        ("digest_key_env = 'KEY'".to_owned(), "digest_key_env names KEY, which is not set; export it"),
        (format!("http = '{CANARY}'"), "http must be a table"),
        (
            format!("[channels.ops]\ntype = 'slack'\nurll = '{CANARY}'"),
            "channels.ops.urll is not a known key; did you mean url?",
        ),
        ("[channels.ops]\ntype = 'slack'\nurl_env = 'SLACK_URL'".to_owned(), "channels.ops.url_env names SLACK_URL"),
        ("data_dir = 'app/main.tf'".to_owned(), "main.tf, which cannot be written"),
        ("[defaults]\nschedule = 'hourly'".to_owned(), "defaults.schedule: \"hourly\" is not a cron line"),
        ("[[workspaces]]\npath = 'app'".to_owned(), "workspaces must be a table"),
        ("[workspaces.'../up']".to_owned(), "call it \"up\""),
        ("[[discover]]\ninclude = ['[a']".to_owned(), "discover[0].include"),
        ("[[discover]]\npth = '.'".to_owned(), "discover[0].pth is not a known key; did you mean path?"),
        ("[[discover]]\npath = 'gone'".to_owned(), "discover[0]: path names"),
        ("workspaces.app.path = 'gone'".to_owned(), "gone, which does not exist. Set path to a folder"),
        ("workspaces.app.path = '.'".to_owned(), "has no .tf, .tofu or terragrunt.hcl file"),
        (app("schedule = '0 0 31 2 *'"), "workspaces.app.schedule"),
        (app("engine = 'pulumi'"), "workspaces.app.engine: \"pulumi\" is not one of: terraform, tofu, terragrunt"),
        (app("binary = 'bin/terraform'"), "workspaces.app.binary"),
        (app("var_files = 'prod.tfvars'"), "workspaces.app.var_files must be a list"),
        (app("var_files = ['prod.tfvars']"), "prod.tfvars, which is not a file"),
        (app("group = 'aws'"), "workspaces.app.group is \"aws\", which [groups] does not have"),
        (app(&format!("git = 'oauth2:{CANARY}@example.com/a.git'")), "workspaces.app.git holds a password"),
        (app("ref = 'main'"), "add git = \"URL\""),
        (app("root = 'app/..//app/main.tf'"), "root names"),
        (app("pass_env = ['PROD_KEY']"), "workspaces.app.pass_env names PROD_KEY, which is not set"),
        (
            app(&format!("variables.a = {{ from_env = 'A', b = '{CANARY}' }}")),
            "workspaces.app.variables.a must be a value",
        ),
        (
            app(&format!("git = 'git::https://me:{CANARY}@example.com/a.git?ref=v1'")),
            "workspaces.app.git is a module address",
        ),
        ("[workspaces.app]\ngit = 'app'\npath = '../up'".to_owned(), "workspaces.app.path must be a subfolder"),
    ] {
        let ran = project(&text).planwatch(&["check"]).exits(1);
        assert!(ran.stderr.contains(expected), "{text}\n{}", ran.stderr);
        assert!(!format!("{ran:?}").contains(CANARY), "{ran:?}");
    }
}

#[test]
fn a_missing_file_points_to_init_and_no_parent_is_searched() {
    let project = project("");
    let ran = project.planwatch(&["check", "--config", "app/planwatch.toml"]).exits(1);
    assert!(ran.stderr.contains("app/planwatch.toml: there is no such file; write one with `planwatch init`"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = "\u{feff}timezone = 'europe/london'\r\n[workspaces.app]\r\npath = 'app'\r\nengine = 'Tofu'\r\n\
                [[ignore]]\r\nkinds = ['drift']\r\nreason = 'known'\r\nexpires = 2099-01-05\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let checked = project(bytes).json(&["check"]);
        assert_eq!(
            (&checked["timezone"], &checked["workspaces"][0]["engine"]),
            (&json!("Europe/London"), &json!("tofu"))
        );
    }
}

#[test]
fn variables_override_the_file() {
    let mut project =
        project("digest_key_file = 'gone'\n[workspaces.App-prod]\npath = 'app'\n[workspaces.off]\npath = 'gone'");
    set(
        &mut project,
        &[
            ("PLANWATCH_TIMEZONE", "Asia/Tokyo"),
            ("PLANWATCH_CONCURRENCY", "3"),
            ("PLANWATCH_DIGEST_KEY", "00712345678901234567"),
            ("PLANWATCH_WORKSPACES__APP_PROD__SCHEDULE", "30 9 * * *"),
            ("PLANWATCH_WORKSPACES__APP_PROD__EXCLUDE", "['docs']"),
            ("PLANWATCH_WORKSPACES__OFF__ENABLED", "false"),
        ],
    );
    let workspaces = &project.json(&["check"])["workspaces"];
    assert_eq!(column(workspaces, "name"), ["App-prod", "off"]);
    let runs = workspaces[0]["next_runs"].as_array().unwrap();
    assert!(runs.len() == 3 && runs.iter().all(|run| run.as_str().unwrap().ends_with("T00:30:00Z")), "{runs:?}");
    assert_eq!(workspaces[1]["next_runs"], json!([]));

    set(&mut project, &[("PLANWATCH_CONCURRENCY", CANARY)]);
    let stderr = project.planwatch(&["check"]).exits(1).stderr;
    assert!(
        stderr.contains("concurrency (from PLANWATCH_CONCURRENCY) must be") && !stderr.contains(CANARY),
        "{stderr}"
    );
}

#[test]
fn unrelated_variables_break_nothing_and_near_misses_are_told() {
    let mut project = project("http.token_env = 'PLANWATCH_HTTP'\ndatabase_url_env = 'PLANWATCH_DB__URL'");
    set(
        &mut project,
        &[
            ("PLANWATCH_TOKEN", CANARY),
            ("PLANWATCH_HTTP", "a-token-that-is-long-enough"),
            ("PLANWATCH_DB__URL", "postgres://localhost/planwatch"),
            ("PLANWATCH_CONFIG", "planwatch.toml"),
            ("PLANWATCH_LOG", "warn"),
            ("PLANWATCH_LOG_FORMAT", "text"),
            ("PLANWATCH_PORT", "tcp://127.0.0.1:7420"),
            ("PLANWATCH_PORT_7420_TCP_ADDR", "127.0.0.1"),
            ("PLANWATCH_SERVICE_HOST", "127.0.0.1"),
            ("PLANWATCH_HTTP_SERVICE_PORT", "7420"),
        ],
    );
    assert_eq!(project.planwatch(&["check"]).ok().stderr, "");

    set(&mut project, &[("PLANWATCH_CONCURENCY", "2"), ("PLANWATCH_HTTP_LISTEN", "127.0.0.1:1")]);
    let stderr = project.planwatch(&["check"]).ok().stderr;
    assert!(stderr.contains("did you mean PLANWATCH_CONCURRENCY?") && stderr.contains("two underscores"), "{stderr}");

    set(&mut project, &[("PLANWATCH_HTPP__LISTEN", "127.0.0.1:1")]);
    assert!(project.planwatch(&["check"]).exits(1).stderr.contains("PLANWATCH_HTPP__LISTEN names no section"));
}

#[test]
fn a_plan_is_denied_our_secrets_and_those_of_other_workspaces() {
    let config = load(
        &Project::new(),
        "database_url_env = 'DB'
        http.token_env = 'WEB'
        channels.ops = { type = 'slack', url_env = 'SLACK' }
        discover = [{ variables.key = { from_env = 'FOUND' } }]
        workspaces.dev = { git = 'https://example.com/a', git_token_env = 'GIT', pass_env = ['DEV', 'BOTH'] }
        workspaces.prod = { path = 'b', pass_env = ['BOTH', 'PATH'], env.KEY = { from_env = 'PROD' } }",
    );
    let mut hidden = config.hidden_from(&config.workspaces["dev"]);
    hidden.retain(|name| !name.starts_with("PLANWATCH_"));
    assert_eq!(hidden, ["DB", "FOUND", "GIT", "PROD", "SLACK", "WEB"]);
}

#[test]
fn a_large_fleet_loads_with_none_of_its_folders() {
    let size = scaled(2_000, 100_000);
    let text: String =
        (0..size).map(|n| format!("[workspaces.w{n}]\npath = 'envs/{n}'\nlabels.team = 't{n}'\n")).collect();
    assert_eq!(Config::load(&Project::new().write("planwatch.toml", text)).unwrap().workspaces.len(), size);
}
