//! The files in `deploy/`, checked by their own tools and run outside a container.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Background, Postgres, Project, Receiver, free_port, run, tools, wait_until};

fn shipped(file: &str) -> String {
    tools::checkout().join(file).display().to_string()
}

/// A container's command and environment, with its paths and port moved into a scratch project.
struct Container {
    command: Vec<String>,
    env: BTreeMap<String, String>,
}

impl Container {
    fn image() -> Self {
        let dockerfile = std::fs::read_to_string(shipped("deploy/container/Dockerfile")).unwrap();
        let instructions = |name: &'static str| dockerfile.lines().filter_map(move |line| line.strip_prefix(name));
        let list = |name| serde_json::from_str::<Vec<String>>(instructions(name).next().unwrap()).unwrap();
        assert_eq!(instructions("USER ").collect::<Vec<_>>(), ["10001:10001"]);
        let env = instructions("ENV ").map(|pair| pair.split_once('=').unwrap());
        Self {
            command: [list("ENTRYPOINT "), list("CMD ")].concat(),
            env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        }
    }

    /// Runs it until it has alerted and `probes` pass, then stops it as an orchestrator would.
    fn alerts(&self, project: &Project, receiver: &Receiver, probes: &[&str]) {
        let port = free_port();
        let root = project.root().display();
        let moved = |value: &str| match value.strip_prefix('/') {
            Some(path) => format!("{root}/{path}"),
            None => value.replace("0.0.0.0:7420", &format!("127.0.0.1:{port}")),
        };
        let mut command = project.command(tools::find(&self.command[0]));
        command.args(&self.command[1..]).envs(self.env.iter().map(|(name, value)| (name, moved(value))));
        command.env("PATH", format!("{}:{}", tools::planwatch().parent().unwrap().display(), tools::path()));
        let mut container = Background::start(command.env("HOOK_URL", receiver.url("/hook")));
        wait_until("it alerts", || !receiver.bodies("/hook").is_empty());
        assert_eq!(receiver.bodies("/hook")[0]["events"][0]["finding"]["kind"], "destroy");
        for probe in probes {
            let mut connection = TcpStream::connect(("127.0.0.1", port)).unwrap();
            write!(connection, "GET {probe} HTTP/1.1\r\nHost: 10.0.0.7:7420\r\nConnection: close\r\n\r\n").unwrap();
            let mut answer = String::new();
            connection.read_to_string(&mut answer).unwrap();
            assert!(answer.starts_with("HTTP/1.1 200"), "{probe}: {answer}");
        }
        assert_eq!(container.stop(Signal::TERM).code(), Some(0));
    }
}

/// A repository whose next apply destroys something, and a configuration that watches it.
fn estate() -> (Project, String) {
    let project = Project::new();
    project.write("repo/main.tf", r#"resource "terraform_data" "a" {}"#);
    project.apply("tofu", "repo");
    project.write("repo/main.tf", "");
    project.commit("repo", "Remove it");
    let config = format!(
        "[workspaces.site]\ngit = 'file://{}'\nengine = 'tofu'\n[channels.hook]\ntype = 'webhook'\nurl_env = 'HOOK_URL'\n",
        project.path("repo").display()
    );
    (project, config)
}

fn yaml_documents(project: &Project, text: &str) -> Vec<Value> {
    project.write("documents.yaml", text);
    let script = "import json, yaml; print(json.dumps([d for d in yaml.safe_load_all(open('documents.yaml')) if d]))";
    serde_json::from_value(project.run_in("", "python3", &["-c", script]).json()).unwrap()
}

#[test]
fn the_images_command_watches_a_repository() {
    let (project, config) = estate();
    project.write("etc/planwatch/planwatch.toml", config);
    Container::image().alerts(&project, &Receiver::start(), &["/healthz"]);
}

#[test]
fn compose_is_valid_and_mounts_what_the_image_reads() {
    let project = Project::new();
    project.write("compose.yaml", std::fs::read(shipped("deploy/container/compose.yaml")).unwrap());
    project.write(".env", "");
    let resolved = project.run_in("", "docker-compose", &["config", "--format", "json"]).json();
    let targets = resolved["services"]["planwatch"]["volumes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|volume| volume["target"].as_str().unwrap());
    let image = Container::image();
    for (target, variable) in targets.zip(["PLANWATCH_CONFIG", "PLANWATCH_DATA_DIR"]) {
        assert!(image.env[variable].starts_with(target), "{variable} is not in {target}");
    }
}

#[test]
fn the_charts_command_watches_a_repository_on_either_database() {
    let postgres = Postgres::start();
    let chart = shipped("deploy/helm/planwatch");
    for shared in [false, true] {
        let (mut project, config) = estate();
        let values = json!({"config": config, "existingSecret": "secrets", "postgresql": {"enabled": shared}, "replicas": 1 + u8::from(shared)});
        project.write("values.json", values.to_string());
        project.run_in("", "helm", &["lint", "--strict", &chart, "-f", "values.json"]);
        let documents = yaml_documents(
            &project,
            &project.run_in("", "helm", &["template", "ops", &chart, "-f", "values.json"]).stdout,
        );
        let find = |kind: &str| documents.iter().find(|document| document["kind"] == kind);
        assert_eq!(find("PersistentVolumeClaim").is_none(), shared);
        project.write(
            "etc/planwatch/planwatch.toml",
            find("ConfigMap").unwrap()["data"]["planwatch.toml"].as_str().unwrap(),
        );

        let pod = &find("Deployment").unwrap()["spec"]["template"]["spec"];
        assert!(pod["terminationGracePeriodSeconds"].as_u64().unwrap() > 30);
        let (spec, mut container) = (&pod["containers"][0], Container::image());
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        container.command.pop();
        container.command.extend(spec["args"].as_array().unwrap().iter().map(text));
        container
            .env
            .extend(spec["env"].as_array().unwrap().iter().map(|pair| (text(&pair["name"]), text(&pair["value"]))));
        if shared {
            let secret =
                [("DATABASE_URL", postgres.url()), ("DIGEST_KEY", "k".repeat(32)), ("PLANWATCH_TOKEN", "t".repeat(32))];
            project.env.extend(secret.map(|(name, value)| (name.to_owned(), value)));
        }
        let probes = ["startupProbe", "livenessProbe", "readinessProbe"]
            .map(|probe| spec[probe]["httpGet"]["path"].as_str().unwrap());
        container.alerts(&project, &Receiver::start(), &probes);
        assert_eq!(project.path("var/lib/planwatch/data/planwatch.db").exists(), !shared);
    }
}

#[test]
fn the_chart_refuses_replicas_on_sqlite() {
    let chart = shipped("deploy/helm/planwatch");
    let refused = run(Project::new().command("helm").args(["template", &chart, "--set", "replicas=2"])).exits(1);
    assert!(refused.stderr.contains("needs postgresql.enabled"));
}

#[test]
fn systemd_accepts_the_unit() {
    let project = Project::new();
    let unit = std::fs::read_to_string(shipped("deploy/systemd/planwatch.service")).unwrap();
    project.write("planwatch.service", unit.replace("/usr/local/bin/planwatch", tools::planwatch().to_str().unwrap()));
    let verified = project.run_in("", "systemd-analyze", &["verify", "./planwatch.service"]);
    assert!(!verified.stderr.contains("planwatch.service"), "{verified:?}");
    project.run_in("", "systemd-analyze", &["security", "--offline=true", "--threshold=25", "./planwatch.service"]);
}
