//! Notes that need the source, on plans that Terraform and OpenTofu make now.

use planwatch::analyze::{Options, analyze};
use planwatch::domain::analysis::Analysis;
use planwatch::domain::finding::{Kind, Severity};
use planwatch::source::modules::read_lifecycle;

use crate::plan::{Plan, find, lines, note};
use crate::support::{Project, run};

const VERSION: &str = "variable \"v\" { default = 1 }\n";

/// Applies the project, then plans it with `v = 2`.
fn second_version(project: &Project, engine: &str) -> Analysis {
    project.apply(engine, "");
    run(project.command(engine).args(["plan", "-input=false", "-var=v=2", "-out=plan"]));
    let json = project.run_in("", engine, &["show", "-json", "plan"]).stdout;
    let options = Options { lifecycle: Some(read_lifecycle(project.root())), ..Options::default() };
    let mut analysis = analyze(json.as_bytes(), &options).unwrap();
    analysis.findings.retain(|finding| finding.kind != Kind::Audit);
    analysis
}

#[test]
fn prevent_destroy_fails_the_plan_and_the_replacement_is_still_reported() {
    for engine in ["terraform", "tofu"] {
        let project = Project::new();
        let guarded = r#"resource "terraform_data" "db" {
              triggers_replace = var.v
              lifecycle {
                prevent_destroy       = true
                create_before_destroy = true
              }
            }"#;
        project.write("main.tf", format!("{VERSION}{guarded}\n"));
        let analysis = second_version(&project, engine);
        assert!(analysis.errored);
        assert_eq!(lines(&analysis), ["replace medium terraform_data.db triggers_replace +blocked"]);
        assert_eq!((analysis.findings[0].file.as_deref(), analysis.findings[0].line), (Some("main.tf"), Some(2)));
    }
}

#[test]
fn causes_orders_and_dependents_are_named_across_modules() {
    let project = Project::new();
    project.write("main.tf", format!("{VERSION}{}", include_str!("chain/main.tf")));
    project.write("pair/main.tf", include_str!("chain/pair.tf"));
    let analysis = second_version(&project, "terraform");
    let replaced = |address| find(&analysis, Kind::Replace, address);
    let dependents = |address| note(replaced(address), "dependents");

    assert_eq!(
        dependents("terraform_data.base"),
        "Because of it, terraform_data.by_local is updated, terraform_data.triggered is replaced, \
         module.pair.terraform_data.first[0] is replaced, module.pair.terraform_data.first[1] is replaced, \
         module.pair.terraform_data.second[0] is updated, terraform_data.last is updated, \
         module.pair.terraform_data.second[1] is updated."
    );
    assert_eq!(
        dependents("module.pair.terraform_data.first[1]"),
        "Because of it, module.pair.terraform_data.second[1] is updated."
    );
    assert!(note(replaced("terraform_data.triggered"), "no_forcing_attribute").contains("(terraform_data.base)"));

    assert!(note(replaced("terraform_data.under"), "inherited_create_first").contains("terraform_data.unchanged"));
    for address in ["terraform_data.under", "terraform_data.own_order"] {
        assert!(!replaced(address).has_note("dependents"), "{address}");
    }
    assert!(!replaced("terraform_data.own_order").has_note("inherited_create_first"));
}

#[test]
fn ignored_drift_is_info_unless_it_is_protective() {
    let project = Project::new();
    let ignoring = |resource_type: &str, name: &str, ignored: &str| {
        format!(
            "resource \"{resource_type}\" \"{name}\" {{\n  lifecycle {{\n    ignore_changes = {ignored}\n  }}\n}}\n"
        )
    };
    let severity = |case: &str, address: &str, ignored: &str| {
        let (resource_type, name) = address.split_once('.').unwrap();
        project.write("main.tf", ignoring(resource_type, name, ignored));
        let options = Options { lifecycle: Some(read_lifecycle(project.root())), ..Options::default() };
        find(&Plan::case(case).analyze_with(&options), Kind::Drift, address).severity
    };
    let tag = |ignored| severity("aws-drift-under-ignore-changes", "aws_subnet.app", ignored);
    assert_eq!(["[tags]", "[tags[\"Name\"]]", "all"].map(tag), [Severity::Info; 3]);
    assert_eq!(tag("[tags[\"Owner\"]]"), Severity::Low);
    assert_eq!(severity("aws-sibling-rule-added-by-hand", "aws_security_group.web", "all"), Severity::High);
}
