//! What only history can tell, with real Terraform and a real repository.

use crate::fleet::{assert_has, column};
use crate::support::Project;

fn watch(main: &str) -> Project {
    let project = Project::new();
    project.write("repo/.gitignore", ".terraform*\n*.tfstate*\n");
    project.write("repo/app/main.tf", main);
    project.write("planwatch.toml", "[workspaces.app]\npath = 'repo/app'\nengine = 'terraform'\n");
    project.apply("terraform", "repo/app");
    project.commit("repo", "Start");
    project.planwatch(&["scan"]).ok();
    project
}

#[test]
fn a_replacement_names_the_commit_that_brought_it() {
    let project = watch("resource \"terraform_data\" \"web\" {\n  triggers_replace = \"one\"\n}\n");
    project.edit("repo/app/main.tf", "one", "two");
    let culprit = project.commit("repo", "Move the web server");
    project.write("repo/README.md", "Elsewhere.");
    let head = project.commit("repo", "Add a README");
    project.planwatch(&["scan"]).ok();

    let finding = &project.json(&["findings", "--kind", "replace"])["findings"][0];
    assert_eq!(column(&finding["cause"]["commits"]["touching"], "id"), [culprit.as_str()]);
    let shown = project.planwatch(&["show", finding["id"].as_str().unwrap()]).ok().stdout;
    assert_has(
        &shown,
        &["terraform_data.web", "triggers_replace", "2 commits", &culprit[..12], "Move the web server", "opened"],
    );
    assert_has(&project.planwatch(&["report"]).ok().stdout, &["New (1)", &culprit[..7], "Move the web server"]);
    let run = project.planwatch(&["show", "2"]).ok().stdout;
    assert_has(
        &run,
        &["Run 2 of app: complete", "plan ", &head, "terraform 1.", "ordinary", "1 to add", "1 replacement"],
    );
}

#[test]
fn an_update_that_survives_an_apply_is_a_perpetual_diff() {
    // Not timestamp(): two applies in one second would leave the state, and so its serial, as it was.
    let project = watch("resource \"terraform_data\" \"stamp\" {\n  input = uuid()\n}\n");
    let report = || project.planwatch(&["report"]).ok().stdout;
    assert_has(&report(), &["Unapplied code (1)", "app: 1 change, waiting for"]);
    assert!(!report().contains("perpetual"));
    project.apply("terraform", "repo/app");
    project.planwatch(&["scan"]).ok();
    assert_has(&report(), &["A perpetual diff, still there after an apply: terraform_data.stamp"]);
}
