//! When `init` runs.

use super::*;

const WITH_MODULE: &str = r#"
resource "null_resource" "thing" {}
module "part" { source = "./one" }
"#;

fn ran_init(project: &Project) -> bool {
    scan(project);
    commands(project).contains(&"init".to_owned())
}

#[test]
fn init_runs_only_after_a_change_that_it_acts_on() {
    for engine in ENGINES {
        let project = Project::new();
        project.write("app/main.tf", WITH_MODULE);
        project.write("app/one/main.tf", "");
        project.write("app/two/main.tf", "");
        project.apply(engine, "app");
        configure(&project, &(spy(&project, engine, "") + "relay = false"));
        assert!(ran_init(&project));
        assert_clean(&project);
        assert_eq!(commands(&project), ["plan", "show"]);

        project.write("app/more.tf", "variable \"unused\" { default = 1 }\noutput \"one\" { value = 1 }\n");
        assert!(!ran_init(&project));
        project.edit("app/.terraform.lock.hcl", "hashes = [", "hashes = [\"h1:other=\",");
        assert!(ran_init(&project), "the lock file");
        project.edit("app/main.tf", "./one", "./two");
        assert!(ran_init(&project), "a module's source");
        project.write("app/two/main.tf", "module \"inner\" { source = \"../one\" }");
        assert!(ran_init(&project), "a module's own call");
        project.write("app/backend.tf.json", r#"{"terraform": {"backend": {"local": {"path": "terraform.tfstate"}}}}"#);
        assert!(ran_init(&project), "the backend");
        spy(&project, engine, ": upgraded");
        assert!(ran_init(&project), "the engine");
        assert!(!ran_init(&project));
    }
}

#[test]
fn a_plan_that_asks_for_init_gets_it() {
    let project = applied("terraform", THING);
    configure(&project, &spy(&project, "terraform", ""));
    scan(&project);
    commands(&project);
    project.write("app/more.tf", r#"resource "random_id" "new" { byte_length = 1 }"#);
    let run = &scan_all(&project, 0)[0];
    assert_eq!(findings(run), ["create random_id.new"]);
    assert_eq!(commands(&project), ["plan", "version", "init", "plan", "show"]);
    assert!(run["toolchain"]["providers"]["registry.terraform.io/hashicorp/random"].is_string(), "{run:#}");
}

#[test]
fn another_engine_behind_the_same_shim_is_noticed() {
    let project = applied("terraform", THING);
    let switch = format!("[ -e $root/switched ] && real={}", tools::find("tofu").display());
    configure(&project, &spy(&project, "terraform", &switch));
    let before = scan_all(&project, 0)[0]["toolchain"]["version"].clone();
    project.write("switched", "");
    assert_ne!(scan_all(&project, 0)[0]["toolchain"]["version"], before);
}

#[test]
fn a_moving_module_is_fetched_again_after_the_interval_and_a_commit_never() {
    let project = Project::new();
    project.write("shared/main.tf", THING);
    let commit = project.commit("shared", "Add the module");
    let source = format!("git::file://{}?ref=main", project.path("shared").display());
    project.write("app/main.tf", format!("module \"shared\" {{ source = \"{source}\" }}"));
    project.apply("terraform", "app");
    let settings = spy(&project, "terraform", "");
    configure(&project, &settings);
    assert_clean(&project);
    project.edit("shared/main.tf", "small", "large");
    project.commit("shared", "Grow");
    assert_clean(&project);

    configure(&project, &(settings + "refresh_interval = '1s'"));
    support::wait_until("the branch is fetched", || scan(&project) == ["replace module.shared.terraform_data.thing"]);
    project.edit("app/main.tf", "ref=main", &format!("ref={commit}"));
    assert!(ran_init(&project));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(!ran_init(&project));
}
