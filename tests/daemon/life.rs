use rustix::process::Signal;

use crate::support::{CANARY, Project, Receiver, wait_until};
use crate::{told, wait_for_more_runs, webhook};

#[test]
fn terraform_drift_is_told_once_and_resolved_once() {
    drift_is_told_once_and_resolved_once("terraform");
}

#[test]
fn opentofu_drift_is_told_once_and_resolved_once() {
    drift_is_told_once_and_resolved_once("tofu");
}

fn drift_is_told_once_and_resolved_once(engine: &str) {
    let (project, receiver) = (Project::new(), Receiver::start());
    let file = project.path("cloud/motd");
    project.write(
        "infra/main.tf",
        format!(
            r#"variable "password" {{}}
            resource "local_file" "motd" {{
              filename = "{}"
              content  = var.password
            }}
            output "password" {{ value = var.password }}"#,
            file.display()
        ),
    );
    project.write("infra/terraform.tfvars", format!("password = \"{CANARY}\""));
    project.apply(engine, "infra");
    let slack = format!("[channels.chat]\ntype = 'slack'\nurl = '{}'\n", receiver.url("/slack"));
    let workspace = format!("[workspaces.site]\npath = 'infra'\nengine = '{engine}'\nschedule = '*/2 * * * * *'\n");
    project.write("planwatch.toml", format!("retry_delay = '0s'\n{workspace}{slack}{}", webhook(&receiver)));

    let mut daemon = project.serve();
    wait_for_more_runs(&project, 1);
    assert_eq!(told(&receiver), [""; 0]);

    std::fs::remove_file(&file).unwrap();
    wait_until("the drift is told", || !told(&receiver).is_empty() && !receiver.bodies("/slack").is_empty());
    wait_for_more_runs(&project, 2);
    assert_eq!(daemon.stop(Signal::TERM).code(), Some(0));
    let mut output = daemon.log();

    let mut daemon = project.serve();
    wait_for_more_runs(&project, 2);
    assert_eq!(told(&receiver), ["opened drift local_file.motd"]);

    project.apply(engine, "infra");
    wait_until("the resolution is told", || told(&receiver).len() > 1 && receiver.bodies("/slack").len() > 1);
    wait_for_more_runs(&project, 1);
    assert_eq!(daemon.stop(Signal::TERM).code(), Some(0));
    assert_eq!(told(&receiver), ["opened drift local_file.motd", "resolved drift local_file.motd reverted"]);
    assert_eq!(receiver.bodies("/slack").len(), 2);

    output += &daemon.log();
    output.extend(receiver.requests().into_iter().map(|request| request.body));
    for command in [&["status"][..], &["findings", "--status", "all"], &["runs"], &["show", "2"]] {
        output += &project.planwatch(command).ok().stdout;
    }
    assert!(!output.contains(CANARY));
    let holders = project.files_containing("data", CANARY);
    assert!(holders.iter().all(|path| path.ends_with("terraform.tfvars")), "{holders:?}");
}
