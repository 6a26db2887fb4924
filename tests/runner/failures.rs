//! Failures in our own words, and no value in any of them.

use super::*;
use crate::support::{Answer, CANARY, Receiver, free_port};

#[test]
fn a_failure_has_a_category_a_place_and_a_next_step() {
    let terraform = |inside: &str| format!("\nterraform {{\n{inside}\n}}\n");
    let backend = |url: &str| terraform(&format!("backend \"http\" {{\naddress = \"{url}\"\nretry_max = 0\n}}"));
    let forbidding = Receiver::answering(0, |_| {
        let mut answer = Answer::new(String::new());
        *answer.status_mut() = 403.try_into().unwrap();
        answer
    });
    let failing = "\nresource \"terraform_data\" \"x\" {\nlifecycle {\nprecondition {\ncondition = path.root == \"\"\n\
                   error_message = \"access denied\"\n}\n}\n}";
    let cases = [
        ("backend", terraform("backend \"s3\" {}"), None),
        ("condition", failing.to_owned(), Some(5)),
        ("credentials", backend(&forbidding.url("/state")), None),
        ("missing_variable", "\nvariable \"needed\" {}".to_owned(), Some(2)),
        ("network", backend(&format!("http://127.0.0.1:{}/state", free_port())), None),
        ("provider_download", "resource \"absent_thing\" \"x\" {}".to_owned(), None),
        ("syntax", "\n\nresource \"terraform_data\" \"x\" { input = = \"rate exceeded\" }".to_owned(), Some(3)),
        ("version_mismatch", terraform("required_version = \"< 0.1\""), Some(3)),
    ];
    for engine in ENGINES {
        let project = Project::new();
        let mut settings = format!("[defaults]\nengine = '{engine}'\n");
        for (category, code, _) in &cases {
            project.write(&format!("{category}/main.tf"), code);
            settings += &format!("[workspaces.{category}]\npath = '{category}'\n");
        }
        configure_all(&project, &settings);
        for ((category, _, line), run) in cases.iter().zip(scan_all(&project, 1)) {
            let failure = &run["failure"];
            assert_eq!(failure["category"], *category, "{engine}: {failure:#}");
            assert!(says(failure, &format!("planwatch scan {category} --show-errors")));
            if let Some(line) = line {
                assert_eq!(
                    (&failure["file"], &failure["line"]),
                    (&"main.tf".into(), &(*line).into()),
                    "{engine} {category}"
                );
            }
        }
    }
}

#[test]
fn a_failure_between_two_plans_neither_resolves_nor_repeats_a_finding() {
    let project = applied("terraform", THING);
    let loses_exit_code = "[ $step = plan ] && { $real \"$@\" -detailed-exitcode; exit 0; }";
    configure(&project, &(spy(&project, "terraform", loses_exit_code) + "variables = { size = 'large' }"));
    assert_eq!(scan(&project), ["replace terraform_data.thing"]);
    let broken = project.write("app/broken.tf", "output \"x\" { value = var.absent }");
    let failed = &scan_all(&project, 1)[0];
    assert_eq!((&failed["failure"]["category"], &failed["events"]), (&"syntax".into(), &Value::Array(vec![])));
    std::fs::remove_file(broken).unwrap();
    let again = &scan_all(&project, 0)[0];
    assert_eq!((findings(again).len(), &again["events"]), (1, &Value::Array(vec![])));
}

#[test]
fn a_replacement_that_prevent_destroy_blocks_is_still_found() {
    let code = THING.replace(
        "{ triggers_replace = var.size }",
        "{\nfor_each = toset([\"a b\"])\ntriggers_replace = var.size\nlifecycle { prevent_destroy = true }\n}",
    );
    for engine in ENGINES {
        let project = applied(engine, &code);
        configure(&project, &format!("engine = '{engine}'\nvariables = {{ size = 'large' }}"));
        let run = &scan_all(&project, 1)[0];
        assert_eq!(findings(run), ["replace terraform_data.thing[\"a b\"]"]);
        assert_eq!((&run["status"], &run["failure"]["category"]), (&"partial".into(), &"prevent_destroy".into()));
        assert_eq!(run["failure"]["address"], "terraform_data.thing[\"a b\"]");
        assert!(run["findings"][0]["notes"].to_string().contains("blocked"), "{run:#}");
    }
}

#[test]
fn no_value_and_no_error_text_is_kept_or_sent() {
    let mut project = Project::new();
    let code = r#"
        variable "secret" {}
        variable "broken" { default = 0 }
        resource "terraform_data" "thing" { triggers_replace = var.secret }
        output "secret" { value = var.secret }
        data "local_file" "absent" {
          count    = var.broken
          filename = "/absent/${var.secret}"
        }"#;
    project.write("app/main.tf", code);
    project.env.insert("TF_VAR_secret".into(), format!("{CANARY}-old"));
    project.apply("terraform", "app");
    let imported =
        "import {\nto = random_string.id\nid = var.secret\n}\nresource \"random_string\" \"id\" { length = 15 }";
    project.write("app/import.tf", imported);
    project.env.insert("SECRET".into(), format!("{CANARY}-new"));
    let receiver = Receiver::start();
    let noisy = r#"[ $step = plan ] && printf 'Error: %s\n  on %s line 1:\n' "$SAID" "$SAID" >&2"#;
    let noisy = spy(&project, "terraform", noisy) + "env = { SAID = { from_env = 'SECRET' } }";
    let channel = format!("[channels.hook]\ntype = 'webhook'\nurl = '{}'", receiver.url("/"));
    project.env.insert("PLANWATCH_LOG".into(), "trace".into());
    for broken in [0, 1] {
        configure(
            &project,
            &format!("{noisy}\nvariables = {{ secret = {{ from_env = 'SECRET' }}, broken = {broken} }}\n{channel}"),
        );
        let ran = project.planwatch(&["scan"]).exits(broken);
        assert!(ran.stdout.contains("replace") && !format!("{ran:?}").contains(CANARY), "{ran:#?}");
    }
    assert!(!receiver.requests().is_empty() && receiver.requests().iter().all(|it| !it.body.contains(CANARY)));

    let shown = project.planwatch(&["scan", "--show-errors"]).exits(1);
    assert!(shown.stderr.contains(&format!("/absent/{CANARY}-new")) && !shown.stdout.contains(CANARY));
    assert!(shown.stdout.contains("data.local_file.absent[0] (main.tf:6)"), "{}", shown.stdout);
    assert_eq!(project.files_containing("data", CANARY), Vec::<PathBuf>::new());
    assert_eq!(run_folders(&project), Vec::<PathBuf>::new());
}
