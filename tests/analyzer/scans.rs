//! Drift from run to run, through `planwatch scan` and `ingest`.

use serde_json::{Value, json};

use crate::plan::Plan;
use crate::support::{Moto, Project, Receiver};

const GROUP: &str = r#"
resource "aws_security_group" "web" { name = "web" }
"#;

fn rule(port: u16) -> String {
    format!(
        r#"resource "aws_vpc_security_group_ingress_rule" "managed" {{
             security_group_id = aws_security_group.web.id
             ip_protocol       = "tcp"
             from_port         = {port}
             to_port           = {port}
             cidr_ipv4         = "10.0.0.0/8"
           }}
        "#
    )
}

fn watched_project(workspace: &str) -> (Project, Receiver) {
    let (project, receiver) = (Project::new(), Receiver::start());
    let channel = format!("[channels.hook]\ntype = \"webhook\"\nurl = \"{}\"\n", receiver.url("/"));
    project.write("planwatch.toml", format!("[workspaces.web]\n{workspace}\n{channel}"));
    (project, receiver)
}

/// Each event that was sent, as `event kind address paths`.
fn told(receiver: &Receiver) -> Vec<String> {
    let line = |event: &Value| {
        let finding = &event["finding"];
        format!("{} {} {} {}", event["event"], finding["kind"], finding["address"], finding["paths"]).replace('"', "")
    };
    let bodies: Vec<_> = receiver.requests().iter().map(|request| request.json()).collect();
    bodies.iter().flat_map(|body| body["events"].as_array().unwrap()).map(line).collect()
}

#[test]
fn managed_rules_are_no_drift_and_a_port_opened_by_hand_outlasts_an_apply() {
    let (mut project, receiver) = watched_project("path = \"web\"\nengine = \"terraform\"");
    let moto = Moto::start(&mut project);
    let open_after_scan = || {
        project.planwatch(&["scan"]).ok();
        project.json(&["findings", "--kind", "drift"])["findings"].as_array().unwrap().len()
    };
    let apply = |more: &str| {
        project.write("web/main.tf", format!("{GROUP}{more}"));
        project.apply("terraform", "web");
    };
    let by_hand = |verb: &str| {
        let rule = "GroupName='web', IpProtocol='tcp', FromPort=22, ToPort=22, CidrIp='0.0.0.0/0'";
        moto.by_hand(&project, &format!("boto3.client('ec2').{verb}_security_group_ingress({rule})"));
    };

    for more in [&rule(443), &rule(8443), ""] {
        apply(more);
        assert_eq!(open_after_scan(), 0, "after applying {more}");
    }
    assert!(told(&receiver).is_empty());

    let opened = "opened drift aws_security_group.web [ingress]";
    by_hand("authorize");
    assert_eq!(open_after_scan(), 1);
    apply(&rule(9443));
    assert_eq!((open_after_scan(), told(&receiver)), (1, vec![opened.to_owned()]));

    by_hand("revoke");
    assert_eq!(open_after_scan(), 0);
    assert_eq!(told(&receiver), [opened, "resolved drift aws_security_group.web [ingress]"]);
}

#[test]
fn the_path_of_the_copy_and_what_follows_from_it_alone_are_no_findings() {
    let (project, receiver) = watched_project("path = \"web\"\nengine = \"terraform\"");
    let code = r#"
        variable "v" { default = 1 }
        resource "local_file" "file" {
          filename = "${abspath(path.module)}/out.txt"
          content  = "text"
        }
        resource "terraform_data" "folder" { input = { path = abspath(path.module) } }
        resource "terraform_data" "replaced" { triggers_replace = local_file.file.id }
        resource "terraform_data" "updated" { input = [terraform_data.replaced.id, terraform_data.folder.output] }
        resource "terraform_data" "edited" { triggers_replace = "${local_file.file.id}-${var.v}" }
    "#;
    project.write("web/main.tf", code);
    project.apply("terraform", "web");
    project.edit("web/main.tf", "default = 1", "default = 2");
    project.planwatch(&["scan"]).ok();
    assert_eq!(project.json(&["findings"])["findings"].as_array().unwrap().len(), 1);
    assert_eq!(told(&receiver), ["opened replace terraform_data.edited [triggers_replace]"]);
}

#[test]
fn twenty_runs_of_a_moving_clock_send_nothing_and_lost_protection_sends_one_alert() {
    let (project, receiver) = watched_project("");
    let database = "aws_db_instance.billing";
    for run in 1..=21 {
        let time = format!("2020-01-01T00:00:{run:02}Z");
        let refreshed = json!({"latest_restorable_time": time, "deletion_protection": run < 21});
        let mut plan = Plan::case("aws-fresh-apply")
            .set("resource_drift", database, "/change/before", json!({"deletion_protection": true}))
            .set("resource_drift", database, "/change/after", refreshed.clone())
            .set("resource_changes", database, "/change/before", refreshed.clone())
            .set("resource_changes", database, "/change/after", refreshed);
        plan.0["timestamp"] = json!(time);
        project.write("plan.json", plan.0.to_string());
        assert!(told(&receiver).is_empty(), "before run {run}");
        project.planwatch(&["ingest", "web", "plan.json"]).ok();
    }
    assert_eq!(told(&receiver), ["opened drift aws_db_instance.billing [deletion_protection]"]);
}
