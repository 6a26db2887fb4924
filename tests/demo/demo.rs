//! `make demo`: a real workspace, the real daemon, and a loopback receiver in place of Slack.
//!
//! It applies, which planwatch itself never does. With `KEEP=1` it stays up to be browsed.

#[path = "../support/mod.rs"]
mod support;

use rustix::process::Signal;
use serde_json::Value;
use support::{Project, Receiver, free_port, wait_until};

const MODULE: &str = r#"resource "local_file" "database" {
  filename        = "CLOUD/billing.db"
  content         = "every invoice since 2019"
  file_permission = "0644"
}

resource "local_file" "settings" {
  filename = "CLOUD/settings.json"
  content  = jsonencode({ replicas = 3 })
}
"#;

const CONFIG: &str = r#"retry_delay = "1s"

[analyze]
holds_data = { local_file = true } # here a file plays the database

[workspaces.billing]
path = "infra"
schedule = "*/3 * * * * *"

[channels.ops]
type = "slack"
url = "RECEIVER"

[http]
listen = "LISTEN"
public_url = "http://LISTEN"
"#;

struct Demo {
    project: Project,
    slack: Receiver,
    shown: usize,
}

fn main() {
    let mut demo = Demo { project: Project::new(), slack: Receiver::start(), shown: 0 };
    let listen = format!("127.0.0.1:{}", free_port());
    // A provider mirror or proxy that the user has set up still applies.
    let inherited =
        std::env::vars().filter(|(name, _)| name.to_lowercase().ends_with("_proxy") || name == "TF_CLI_CONFIG_FILE");
    inherited.for_each(|(name, value)| _ = demo.project.env.entry(name).or_insert(value));

    heading("Apply a small workspace, and start planwatch on it");
    demo.project.write("infra/main.tf", MODULE.replace("CLOUD", &demo.project.path("cloud").display().to_string()));
    demo.project.write("planwatch.toml", CONFIG.replace("RECEIVER", &demo.slack.url("/")).replace("LISTEN", &listen));
    demo.project.apply("terraform", "infra");
    let mut daemon = demo.project.serve();
    demo.expect_silence(1);
    demo.show(&["status"]);

    heading("Somebody deletes a file by hand");
    std::fs::remove_file(demo.project.path("cloud/settings.json")).unwrap();
    demo.expect_alert();

    heading("Somebody edits one line, which replaces the database");
    demo.project.edit("infra/main.tf", "0644", "0600");
    demo.expect_alert();

    heading("The schedule goes on, and nothing is told twice");
    demo.expect_silence(2);
    demo.show(&["findings"]);

    heading("The edit is taken back");
    demo.project.edit("infra/main.tf", "0600", "0644");
    demo.expect_alert();

    heading("An apply brings the file back");
    demo.project.apply("terraform", "infra");
    demo.expect_alert();

    heading("The history");
    demo.show(&["history", "local_file.*"]);

    if std::env::var_os("KEEP").is_some_and(|keep| !keep.is_empty()) {
        heading("Browse it");
        demo.project.edit("infra/main.tf", "0644", "0600");
        let token = demo.project.read("data/http-token");
        println!("Open http://{listen} and log in with the token {}.", token.trim());
        println!("The workspace is in {}. Press Ctrl-C to stop.", demo.project.root().display());
        tokio::runtime::Runtime::new().unwrap().block_on(tokio::signal::ctrl_c()).unwrap();
    }
    if daemon.is_running() {
        assert!(daemon.stop(Signal::TERM).success());
    }
}

impl Demo {
    fn expect_alert(&mut self) {
        wait_until("the alert arrives", || self.slack.bodies("/").len() > self.shown);
        for line in texts(&self.slack.bodies("/")[self.shown]).iter().flat_map(|text| text.lines()) {
            println!("  slack | {}", line.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"));
        }
        self.shown += 1;
    }

    fn expect_silence(&self, runs: usize) {
        let complete = || {
            let listed = self.project.json(&["runs"]);
            listed["runs"].as_array().unwrap().iter().filter(|run| run["status"] == "complete").count()
        };
        let wanted = complete() + runs;
        wait_until("runs complete", || complete() >= wanted);
        assert_eq!(self.slack.bodies("/").len(), self.shown, "a run with no news sent a message");
        println!("  {wanted} complete so far, and no new message.");
    }

    fn show(&self, args: &[&str]) {
        println!("\n  $ planwatch {}", args.join(" "));
        self.project.planwatch(args).ok().stdout.lines().for_each(|line| println!("  {line}"));
    }
}

/// The words of a Block Kit message, without its fallback text.
fn texts(message: &Value) -> Vec<&str> {
    match message {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(block) => {
            let parts = ["blocks", "attachments", "elements", "fields", "text"];
            parts.iter().find_map(|part| block.get(*part)).map(texts).unwrap_or_default()
        }
        other => other.as_str().into_iter().collect(),
    }
}

fn heading(text: &str) {
    anstream::println!("\n\x1b[1m== {text}\x1b[0m");
}
