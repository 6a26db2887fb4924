//! `remote` and `cloud` backends, against a stand-in for the service that holds one workspace, `app-prod`.

use serde_json::json;

use super::*;
use crate::support::{Answer, Receiver};

const BACKENDS: [(&str, &str, &str); 4] = [
    ("cloud", "name = \"app-prod\"", "default"),
    ("cloud", "tags = [\"app\"]", "app-prod"),
    ("backend \"remote\"", "name = \"app-prod\"", "default"),
    ("backend \"remote\"", "prefix = \"app-\"", "prod"),
];

fn service(state: String) -> Receiver {
    Receiver::answering(0, move |request| {
        let host = request.headers["host"].to_str().unwrap();
        let attributes = json!({
            "name": "app-prod", "execution-mode": "remote", "operations": true, "terraform-version": "latest",
            "tag-names": ["app"], "permissions": {"can-queue-run": true},
        });
        let workspace = json!({"type": "workspaces", "id": "ws-1", "attributes": attributes});
        let one = |kind: &str, attributes: Value| json!({"data": {"type": kind, "id": "x", "attributes": attributes}});
        let body = match request.path.split('?').next().unwrap().trim_start_matches("/api/v2/") {
            "ping" => json!({}),
            "state" => serde_json::from_str(&state).unwrap(),
            "organizations/org/entitlement-set" => one("entitlement-sets", json!({"operations": true})),
            "organizations/org/workspaces" => {
                json!({"data": [workspace], "meta": {"pagination": {"current-page": 1, "total-pages": 1}}})
            }
            "organizations/org/workspaces/app-prod" | "workspaces/ws-1" => json!({"data": workspace}),
            "workspaces/ws-1/current-state-version" => {
                one("state-versions", json!({"hosted-state-download-url": format!("http://{host}/api/v2/state")}))
            }
            _ => Value::Null,
        };
        let status = if body.is_null() { 404 } else { 200 };
        let answer = Answer::new(body.to_string());
        let (mut head, body) = answer.into_parts();
        head.status = status.try_into().unwrap();
        head.headers.insert("tfp-api-version", "2.6".try_into().unwrap());
        Answer::from_parts(head, body)
    })
}

fn hosted() -> (Project, Receiver) {
    let mut project = applied("terraform", THING);
    let service = service(project.read("app/terraform.tfstate"));
    std::fs::remove_file(project.path("app/terraform.tfstate")).unwrap();
    let cli = format!(
        "host \"tfe.test\" {{\nservices = {{ \"tfe.v2\" = \"{0}\", \"tfe.v2.1\" = \"{0}\", \"state.v2\" = \"{0}\" }}\n}}\ncredentials \"tfe.test\" {{ token = \"t\" }}\n",
        service.url("/api/v2/")
    );
    project.env.insert("TF_CLI_CONFIG_FILE".into(), project.write("cli.tfrc", cli).display().to_string());
    (project, service)
}

fn declare(project: &Project, block: &str, workspaces: &str) {
    let settings = format!("hostname = \"tfe.test\"\norganization = \"org\"\nworkspaces {{ {workspaces} }}");
    project.write("app/backend.tf", format!("terraform {{\n{block} {{\n{settings}\n}}\n}}\n"));
}

#[test]
fn the_service_is_not_even_asked_without_plan_locally() {
    let (project, service) = hosted();
    configure(&project, "");
    for (block, workspaces, _) in BACKENDS {
        declare(&project, block, workspaces);
        let failure = fails_with(&project, "backend");
        assert!(says(&failure, "plan_locally = true") && says(&failure, "planwatch ingest app"), "{failure:#}");
    }
    assert!(service.requests().is_empty());
}

#[test]
fn plan_locally_reads_the_state_and_creates_no_run_and_no_workspace() {
    let (project, service) = hosted();
    for engine in ENGINES {
        for (block, workspaces, name) in BACKENDS {
            declare(&project, block, workspaces);
            let settings = format!("engine = '{engine}'\nplan_locally = true\nvariables = {{ size = 'large' }}");
            configure(&project, &format!("{settings}\nworkspace = '{name}'"));
            assert_eq!(scan(&project), ["replace terraform_data.thing"], "{engine} {block} {workspaces}");
            configure(&project, &format!("{settings}\nworkspace = 'mistyped'"));
            fails_with(&project, "backend");
            let changes: Vec<_> = service.requests().into_iter().filter(|it| !it.body.is_empty()).collect();
            assert!(changes.is_empty(), "{engine} {block} {workspaces}: {changes:#?}");
        }
    }
}
