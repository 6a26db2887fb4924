//! Which way each run goes.

use crate::estate::{PET, headlines, route_of_scan, scan, scanned_once, watch};
use crate::support::{Project, Receiver, tools};

/// Terraform behind a script, whose `relayed` or `ordinary` lines run before each plan of that kind.
fn wrapped(relayed: &str, ordinary: &str) -> Project {
    let project = Project::new();
    let code = "variable \"length\" { default = 2 }\nresource \"random_pet\" \"name\" { length = var.length }";
    project.write("infra/main.tf", code);
    project.apply("terraform", "infra");
    let terraform = tools::find("terraform");
    let script = format!(
        "case \" $* \" in *' plan '*)\nif [ -n \"$TF_REATTACH_PROVIDERS\" ]; then :\n{relayed}\nelse :\n{ordinary}\nfi\nesac\nexec {terraform:?} \"$@\""
    );
    project.write_script("engine", &script);
    watch(&project, "binary = \"./engine\"");
    assert_eq!(route_of_scan(&project), "first_run");
    project
}

#[test]
fn a_repeat_run_is_relayed_without_init_and_show_says_so() {
    let project = scanned_once(PET);
    let run = &scan(&project, &["fast"])["fast"];
    assert_eq!(run["route"], "relay");
    assert!(run["timings"]["init_ms"].is_null(), "{run:#}");
    let shown = project.planwatch(&["show", &run["id"].to_string()]).ok().stdout;
    assert!(shown.contains("through the relay"), "{shown}");
}

#[test]
fn a_new_provider_or_engine_gives_an_ordinary_run() {
    let project = scanned_once(PET);
    project.write("infra/more.tf", "resource \"null_resource\" \"more\" {}");
    project.run_in("infra", "terraform", &["init"]);
    assert_eq!(route_of_scan(&project), "toolchain_changed");
    assert_eq!(route_of_scan(&project), "relay");
    watch(&project, "engine = \"tofu\"");
    assert_eq!(route_of_scan(&project), "toolchain_changed");
    assert_eq!(route_of_scan(&project), "relay");
}

#[test]
fn a_workspace_without_providers_has_nothing_to_relay() {
    assert_eq!(route_of_scan(&scanned_once("resource \"terraform_data\" \"only\" {}")), "unsupported");
}

#[test]
fn what_only_the_relay_sees_is_never_told_and_the_workspace_stays_ordinary() {
    let project = wrapped("export TF_VAR_length=3", "");
    let routes: Vec<_> = (0..5).map(|_| route_of_scan(&project)).collect();
    assert_eq!([&routes[0], &routes[3], &routes[4]], ["confirmed", "disagreed", "disagreed"]);
    assert!(headlines(&project, "fast").is_empty());
}

#[test]
fn news_goes_out_unconfirmed_when_the_ordinary_plan_fails() {
    let project = wrapped("", "[ -e ../broken ] && exit 1");
    let receiver = Receiver::start();
    let channel = format!("[channels.ops]\ntype = \"webhook\"\nurl = \"{}\"\n", receiver.url("/hook"));
    project.write("planwatch.toml", project.read("planwatch.toml") + &channel);
    project.write("broken", "");
    project.edit("infra/main.tf", "default = 2", "default = 3");
    assert_eq!(route_of_scan(&project), "unconfirmed");
    assert_eq!(headlines(&project, "fast"), ["replace random_pet.name"]);
    let told = receiver.bodies("/hook").pop().unwrap();
    assert_eq!(told["events"][0]["finding"]["address"], "random_pet.name");
    assert_eq!(told["unconfirmed"], true);
}
