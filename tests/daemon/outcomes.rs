//! How findings end, on real Terraform, with `local_file` standing for a database.

use crate::support::{Project, Receiver};
use crate::{line, told, webhook};

struct Site {
    project: Project,
    receiver: Receiver,
}

impl Site {
    fn applied(lifecycle: &str) -> Self {
        let site = Self { project: Project::new(), receiver: Receiver::start() };
        site.declare("db", "one", lifecycle);
        site.project.write("infra/other.tf", r#"resource "terraform_data" "other" { input = "1" }"#);
        site.project.apply("terraform", "infra");
        let config =
            "relay = false\n[analyze]\nholds_data = { local_file = true }\n[workspaces.site]\npath = 'infra'\n";
        site.project.write("planwatch.toml", format!("{config}{}", webhook(&site.receiver)));
        assert_eq!(site.scan(0), [""; 0]);
        site
    }

    fn declare(&self, name: &str, content: &str, lifecycle: &str) {
        let file = self.project.path("cloud/db");
        let body = format!("filename = \"{}\"\ncontent = \"{content}\"\nlifecycle {{\n{lifecycle}\n}}", file.display());
        self.project.write("infra/db.tf", format!("resource \"local_file\" \"{name}\" {{\n{body}\n}}"));
    }

    /// The run's events, audits aside.
    #[track_caller]
    fn scan(&self, exit_code: i32) -> Vec<String> {
        let result = self.project.planwatch(&["scan", "--format", "json"]).exits(exit_code).json();
        let events = result["runs"][0]["events"].as_array().unwrap().iter();
        events.filter(|event| event["finding"]["kind"] != "audit").map(line).collect()
    }

    fn apply(&self) {
        self.project.apply("terraform", "infra");
    }
}

#[test]
fn a_replacement_is_withdrawn_reopened_and_applied_under_one_id() {
    let site = Site::applied("");
    site.declare("db", "two", "");
    assert_eq!(site.scan(0), ["opened replace local_file.db"]);
    site.declare("db", "one", "");
    assert_eq!(site.scan(0), ["resolved replace local_file.db withdrawn"]);
    site.declare("db", "two", "");
    assert_eq!(site.scan(0), ["reopened replace local_file.db"]);
    site.apply();
    assert_eq!(site.scan(0), ["resolved replace local_file.db applied"]);

    let all = site.project.json(&["findings", "--status", "all", "--kind", "replace"]);
    assert_eq!(all["findings"].as_array().unwrap().len(), 1);
    let last = site.receiver.bodies("/hook").pop().unwrap();
    assert_eq!(last["events"][0]["outcome"], "applied");
    assert_eq!(last["events"][0]["finding"]["severity"], "critical");
}

#[test]
fn a_database_that_goes_between_two_runs_is_told() {
    let site = Site::applied("");
    site.declare("db", "two", "");
    site.apply();
    assert_eq!(site.scan(0), ["resolved replace local_file.db applied"]);
    site.project.write("infra/db.tf", "");
    site.apply();
    assert_eq!(site.scan(0), ["resolved destroy local_file.db applied"]);
    assert_eq!(site.scan(0), [""; 0]);
    assert_eq!(told(&site.receiver).len(), 2);
}

#[test]
fn a_failed_plan_resolves_nothing_and_is_told_once() {
    let site = Site::applied("");
    std::fs::remove_file(site.project.path("cloud/db")).unwrap();
    assert_eq!(site.scan(0), ["opened drift local_file.db"]);
    site.project.write("infra/broken.tf", "resource {");
    for _ in 0..2 {
        assert_eq!(site.scan(1), [""; 0]);
    }
    site.project.write("infra/broken.tf", "");
    assert_eq!(site.scan(0), [""; 0]);
    let told = told(&site.receiver);
    assert_eq!(told.len(), 3, "the drift, the failure and the recovery: {told:?}");
}

#[test]
fn a_finding_follows_a_moved_block() {
    let site = Site::applied("");
    site.declare("db", "two", "");
    site.scan(0);
    let before = site.project.json(&["findings", "--kind", "replace"]);
    site.declare("main", "two", "");
    site.project.write("infra/moved.tf", "moved {\nfrom = local_file.db\nto = local_file.main\n}");
    assert!(site.scan(0).iter().all(|event| !event.contains("replace")));
    let after = site.project.json(&["findings", "--kind", "replace"]);
    assert_eq!(after["findings"][0]["address"], "local_file.main");
    assert_eq!(after["findings"][0]["id"], before["findings"][0]["id"]);
}

#[test]
fn a_removed_guard_is_open_until_it_is_put_back_or_acknowledged() {
    let site = Site::applied("prevent_destroy = true");
    site.project.write("infra/db.tf", "");
    assert_eq!(site.scan(0), ["opened destroy local_file.db", "opened guard_removed local_file.db"]);
    site.declare("db", "one", "prevent_destroy = true");
    assert_eq!(
        site.scan(0),
        ["resolved destroy local_file.db withdrawn", "resolved guard_removed local_file.db reverted"]
    );

    site.declare("db", "one", "");
    assert_eq!(site.scan(0), ["reopened guard_removed local_file.db"]);
    assert_eq!(site.scan(0), [""; 0]);
    let open = || site.project.json(&["findings", "--kind", "guard_removed"])["findings"].clone();
    site.project.planwatch(&["ack", open()[0]["id"].as_str().unwrap(), "--reason", "retiring it"]).ok();
    assert_eq!(site.scan(0), [""; 0]);
    assert_eq!(open(), serde_json::json!([]));
}

#[test]
fn an_apply_during_the_plan_is_not_told_as_news() {
    let site = Site::applied("");
    site.declare("db", "two", "");
    // The first plan sees the change unapplied, and a person applies it before that plan has ended.
    let root = site.project.root().display();
    let engine = site.project.write_script(
        "engine",
        &format!(
            r#"terraform "$@"; code=$?
            case " $* " in *" plan "*) mkdir {root}/once 2>/dev/null &&
              env -i PATH="$PATH" terraform -chdir={root}/infra apply -auto-approve -target=terraform_data.other >/dev/null 2>&1 &&
              cp {root}/db.tf {root}/infra/db.tf ;; esac
            exit $code"#
        ),
    );
    site.project.write("db.tf", site.project.read("infra/db.tf").replace("two", "one"));
    site.project.edit("infra/other.tf", "\"1\"", "\"2\"");
    site.project.edit(
        "planwatch.toml",
        "path = 'infra'",
        &format!("path = 'infra'\nengine = 'terraform'\nbinary = '{}'", engine.display()),
    );
    site.project.edit("planwatch.toml", "relay = false", "relay = false\nretry_delay = '0s'");
    assert_eq!(site.scan(0), [""; 0]);
    assert!(site.project.path("once").exists());
}
