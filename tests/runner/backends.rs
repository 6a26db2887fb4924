//! States are read, and never locked, written or created.

use super::*;
use crate::support::{Answer, CANARY, Receiver, wait_until};

/// An `http` backend that serves the state of `app` to whoever has a password.
fn state_server(project: &Project) -> Receiver {
    let state = project.read("app/terraform.tfstate");
    Receiver::answering(0, move |request| {
        let mut answer = Answer::new(state.clone());
        if !request.headers.contains_key("authorization") {
            *answer.status_mut() = 401.try_into().unwrap();
        }
        answer
    })
}

fn use_server(project: &Project, server: &Receiver) {
    let (state, lock) = (server.url("/state"), server.url("/lock"));
    let backend = format!("address = \"{state}\"\nlock_address = \"{lock}\"\nunlock_address = \"{lock}\"");
    project.write("app/backend.tf", format!("terraform {{\nbackend \"http\" {{\n{backend}\n}}\n}}\n"));
}

#[test]
fn neither_init_nor_plan_locks_or_writes_even_beside_a_stray_state() {
    for engine in ENGINES {
        let project = applied(engine, THING);
        let server = state_server(&project);
        use_server(&project, &server);
        project.edit("app/terraform.tfstate", "small", "stray");
        project.write("app/prod.tfbackend", "username = \"reader\"\n");
        let backend =
            format!("backend_config_files = ['prod.tfbackend']\nbackend_config = {{ password = '[{CANARY}' }}");
        configure(&project, &(spy(&project, engine, "") + &backend));
        assert_clean(&project);
        assert!(server.requests().iter().all(|request| request.path == "/state" && request.body.is_empty()));
        assert!(!project.read("commands").contains(CANARY));
        let holders = project.files_containing("data", CANARY);
        assert!(holders.iter().all(|file| file.ends_with(".terraform/terraform.tfstate")), "{holders:?}");
    }
}

#[test]
fn a_partial_backend_takes_the_settings_of_the_users_own_init() {
    let project = applied("terraform", THING);
    let server = state_server(&project);
    std::fs::remove_file(project.path("app/terraform.tfstate")).unwrap();
    project.write("app/backend.tf", "terraform {\nbackend \"http\" {}\n}\n");
    configure(&project, "");
    fails_with(&project, "backend");

    let address = format!("-backend-config=address={}", server.url("/state"));
    project.run_in("app", "terraform", &["init", &address, "-backend-config=username=a", "-backend-config=password=b"]);
    assert_clean(&project);

    // The saved settings are for the old block, and the new one has no password.
    use_server(&project, &server);
    fails_with(&project, "credentials");
}

#[test]
fn a_mistyped_workspace_is_not_created() {
    for engine in ENGINES {
        let project = Project::new();
        let states = project.path("states");
        let backend = format!("terraform {{\nbackend \"local\" {{ workspace_dir = {states:?} }}\n}}");
        project.write("app/main.tf", format!("{THING}{backend}\n"));
        project.run_in("app", engine, &["init"]);
        project.run_in("app", engine, &["workspace", "new", "prod"]);
        project.apply(engine, "app");
        let before = project.files("states");

        configure(&project, &format!("engine = '{engine}'\nworkspace = 'prdo'"));
        assert!(says(&fails_with(&project, "backend"), "\"prod\""));
        configure(&project, &format!("engine = '{engine}'\nworkspace = 'prod'\nvariables = {{ size = 'large' }}"));
        assert_eq!(scan(&project), ["replace terraform_data.thing"]);
        assert!(!states.join("prdo").exists());
        assert_eq!(project.files("states"), before);
    }
}

#[test]
fn a_person_can_apply_during_a_plan_and_the_scan_then_looks_again() {
    let project = Project::new();
    let (state, gate) = (project.path("state/app.tfstate"), project.path("gate"));
    let backend = format!("terraform {{\nbackend \"local\" {{ path = {state:?} }}\n}}");
    // Reading a named pipe holds the plan after it has opened the state.
    let waits = format!(
        "variable \"wait\" {{ default = 0 }}\ndata \"local_file\" \"gate\" {{\ncount = var.wait\nfilename = {gate:?}\n}}"
    );
    project.write("app/main.tf", format!("{THING}{backend}\n{waits}\n"));
    project.apply("terraform", "app");
    project.edit("app/main.tf", "small", "large");
    project.run_in("", "mkfifo", &["gate"]);
    configure(&project, "variables = { wait = 1 }");

    std::thread::scope(|scope| {
        let scanning = scope.spawn(|| scan_all(&project, 0));
        let mut writer = None;
        wait_until("the plan reads the pipe", || {
            let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC;
            writer = rustix::fs::open(&gate, flags, rustix::fs::Mode::empty()).ok();
            writer.is_some() || scanning.is_finished()
        });
        project.apply("terraform", "app");
        std::fs::rename(project.write("plain", ""), &gate).unwrap();
        drop(writer);
        let run = &scanning.join().unwrap()[0];
        assert_eq!(findings(run), [""; 0]);
        assert_eq!(run["serial"], serde_json::from_str::<Value>(&project.read("state/app.tfstate")).unwrap()["serial"]);
    });
}
