//! What reaches the engine, and what does not.

use super::*;
use crate::support::CANARY;

#[test]
fn variables_win_over_files_keep_their_types_and_stay_off_the_command_line() {
    let code = r#"
        variable "text" {}
        variable "zones" { type = list(string) }
        variable "json" { type = string }
        variable "from_file" {}
        resource "terraform_data" "thing" { triggers_replace = [var.text, var.zones, var.json, var.from_file] }"#;
    let text = format!("{CANARY} \"${{a}}\" %{{b}} \\n é\nsecond line");
    for engine in ENGINES {
        let mut project = Project::new();
        project.write("app/main.tf", code);
        project.write("app/terraform.tfvars", "text = \"loses\"\nfrom_file = \"loses\"");
        project.write("vars/prod.tfvars", "from_file = \"wins\"\nzones = []");
        let text_flag = format!("-var=text={text}");
        let flags = ["-var-file=../vars/prod.tfvars", &text_flag, r#"-var=zones=["a","b"]"#, r#"-var=json={"a":1}"#];
        project.run_in("app", engine, &[&["apply", "-auto-approve"][..], &flags].concat());
        project.env.insert("SECRET".into(), text.clone());
        let variables = r#"variables = { text = { from_env = "SECRET" }, zones = ["a", "b"], json = '{"a":1}' }"#;
        configure(&project, &format!("{}var_files = ['../vars/prod.tfvars']\n{variables}", spy(&project, engine, "")));
        assert_clean(&project);
        assert!(!project.read("commands").contains(CANARY));
    }
}

#[test]
fn the_outer_environment_neither_bends_a_plan_nor_hands_over_our_secrets() {
    let mut project = applied("terraform", THING);
    let outer = [
        ("TF_CLI_ARGS_plan", "-destroy"),
        ("TF_CLI_ARGS", "-lock=true"),
        ("TF_WORKSPACE", "stray"),
        ("TF_DATA_DIR", "/nowhere"),
        ("TF_LOG", "trace"),
        ("TF_REATTACH_PROVIDERS", "{"),
        ("HOOK_URL", "http://127.0.0.1:1/CANARY-7f3a"),
        ("OTHERS_KEY", CANARY),
    ];
    project.env.extend(outer.map(|(name, value)| (name.into(), value.into())));
    project.env.insert("SHARED".into(), "everyone's".into());
    let rest = "env = { MINE = 'mine', TF_CLI_ARGS_plan = '-parallelism=3' }
        [workspaces.other]\npath = 'app'\nenabled = false\nenv = { KEY = { from_env = 'OTHERS_KEY' } }
        [channels.hook]\ntype = 'webhook'\nurl_env = 'HOOK_URL'";
    configure(&project, &(spy(&project, "terraform", "env >>$root/env") + rest));
    assert_clean(&project);
    let seen = project.read("env");
    assert!(outer.iter().all(|(name, value)| !seen.contains(&format!("{name}={value}"))), "{seen}");
    assert!(["SHARED=everyone's", "MINE=mine", "-parallelism=3"].iter().all(|it| seen.contains(it)), "{seen}");
}

#[test]
fn a_workspace_cannot_bend_its_own_plan_either() {
    let project = applied("terraform", THING);
    configure(&project, "env = { TF_CLI_ARGS_plan = '-refresh=false' }");
    let ran = project.planwatch(&["scan"]).exits(1);
    assert!((ran.stdout + &ran.stderr).contains("workspaces.app sets TF_CLI_ARGS_plan"));
}

#[test]
fn path_cwd_is_the_users_folder_unless_the_plan_could_write_there() {
    let project = applied("terraform", r#"resource "terraform_data" "thing" { triggers_replace = md5(path.cwd) }"#);
    let writes_if_asked = "[ $step = plan ] && grep -q archive_file main.tf && touch code.zip";
    configure(&project, &spy(&project, "terraform", writes_if_asked));
    assert_clean(&project);

    project.edit("app/main.tf", "resource", "# archive_file\nresource");
    let before = project.files("app");
    scan(&project);
    assert_eq!(project.files("app"), before);
}

#[test]
fn a_version_managers_shim_picks_the_engine_that_the_folder_names() {
    let mut project = applied("terraform", THING);
    let data = project.path("mise");
    let installed = data.join("installs/terraform/1.99.0");
    std::fs::create_dir_all(&installed).unwrap();
    std::fs::create_dir_all(data.join("shims")).unwrap();
    spy(&project, "terraform", "");
    std::fs::rename(project.path("spy"), installed.join("terraform")).unwrap();
    std::os::unix::fs::symlink(tools::find("mise"), data.join("shims/terraform")).unwrap();
    project.write("app/mise.toml", "[tools]\nterraform = '1.99.0'\n");
    project.env.extend([
        ("MISE_DATA_DIR".into(), data.display().to_string()),
        ("MISE_OFFLINE".into(), "1".into()),
        ("PATH".into(), format!("{}/shims:{}", data.display(), tools::path())),
    ]);
    project.run_in("app", "mise", &["trust"]);
    configure(&project, "");
    assert_clean(&project);
    assert_eq!(commands(&project), ["version", "init", "plan", "show"]);
}

#[test]
fn a_lock_file_tells_which_engine_a_module_is_for() {
    let project = applied("tofu", r#"resource "null_resource" "thing" {}"#);
    configure(&project, "");
    assert_eq!(scan_all(&project, 0)[0]["toolchain"]["engine"], "tofu");
}

#[test]
fn opentofu_gets_its_variables_early_enough_for_an_encrypted_state() {
    let mut project = Project::new();
    let encryption = r#"
        variable "phrase" {}
        terraform {
          encryption {
            key_provider "pbkdf2" "key" {
              passphrase = var.phrase
              iterations = 200000
            }
            method "aes_gcm" "all" { keys = key_provider.pbkdf2.key }
            state { method = method.aes_gcm.all }
            plan { method = method.aes_gcm.all }
          }
        }"#;
    project.write("app/main.tf", format!("{THING}{encryption}\n"));
    project.env.insert("TF_VAR_phrase".into(), "correct horse battery".into());
    project.apply("tofu", "app");
    project.env.remove("TF_VAR_phrase");
    configure(&project, "engine = 'tofu'\nvariables = { phrase = 'correct horse battery', size = 'large' }");
    assert_eq!(scan(&project), ["replace terraform_data.thing"]);
}

#[test]
fn providers_start_under_a_long_data_dir_and_tmpdir() {
    let mut project = applied("terraform", r#"resource "null_resource" "thing" {}"#);
    let long = project.path(&"long name ".repeat(15)).join("x");
    std::fs::create_dir_all(&long).unwrap();
    project.env.insert("TMPDIR".into(), long.display().to_string());
    project.write("planwatch.toml", format!("data_dir = '{}/data'\n[workspaces.app]\npath = 'app'", long.display()));
    assert_clean(&project);
}
