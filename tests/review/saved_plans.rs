use std::fs::File;

use crate::support::{CANARY, Project, run, tools};

fn planned_with(engine: &str) -> Project {
    let project = Project::new();
    let file = format!("resource \"local_file\" \"a\" {{\n  filename = \"a\"\n  content = \"{CANARY}\"\n}}\n");
    project.write("infra/main.tf", file);
    project.apply(engine, "infra");
    project.edit("infra/main.tf", CANARY, "new");
    project.run_in("infra", engine, &["plan", "-out=tfplan"]);
    project
}

#[test]
fn either_engine_shows_its_own_plan_from_a_file_or_stdin() {
    for engine in ["terraform", "tofu"] {
        let mut project = planned_with(engine);
        project.env.insert("TF_CLI_ARGS".into(), "-lock=false".into());
        let from_file = project.json(&["analyze", "infra/tfplan"]);
        assert_eq!(from_file["findings"][0]["kind"], "replace");

        let mut command = project.command(tools::planwatch());
        command.args(["analyze", "-", "--source", "infra"]).stdin(File::open(project.path("infra/tfplan")).unwrap());
        let text = run(&mut command).ok().stdout;
        assert!(text.contains("local_file.a") && text.contains("main.tf:1") && !text.contains(CANARY), "{text}");
    }
}

#[test]
fn a_plan_that_cannot_be_shown_says_what_it_needs() {
    let mut project = planned_with("terraform");
    std::fs::rename(project.path("infra/tfplan"), project.path("tfplan")).unwrap();
    let error = |project: &Project, plan| project.planwatch(&["analyze", plan]).exits(1).stderr;
    assert!(error(&project, "tfplan").contains("initialised root module"));
    assert!(error(&project, "typo.json").contains("typo.json"));
    project.env.insert("PATH".into(), project.path("empty").display().to_string());
    assert!(error(&project, "tfplan").contains("neither terraform nor tofu is on PATH"));
}
