//! Whatever goes wrong in the relay, the answer is right and no process is left.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::OFlags;
use rustix::process::{Pid, Signal, kill_process};

use crate::estate::{PET, headlines, processes, route_of_scan, scanned_once};
use crate::support::{Background, Project, tools, wait_until};

const READS_INPUT: &str = r#"
data "local_file" "input" { filename = "ROOT/input" }
resource "terraform_data" "copy" { triggers_replace = data.local_file.input.content }
"#;

/// A relayed scan whose provider is stuck reading `input`, for as long as the file that is returned stays open.
/// Any later reader finds new contents there.
fn stuck_scan(project: &Project) -> (Background, File) {
    let input = project.path("input");
    std::fs::remove_file(&input).unwrap();
    project.run_in("", "mkfifo", &["input"]);
    let scan = Background::start(project.command(tools::planwatch()).args(["scan", "fast"]));
    let mut pipe = None;
    wait_until("the provider reads the pipe", || {
        pipe = File::options().write(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(&input).ok();
        pipe.is_some()
    });
    std::fs::rename(project.write("new input", "changed"), input).unwrap();
    (scan, pipe.unwrap())
}

fn wait_for_no_process(project: &Project, name: &str) {
    wait_until("the processes have ended", || processes(project, name).is_empty());
}

#[test]
fn a_provider_killed_mid_plan_gives_an_ordinary_plan() {
    let project = scanned_once(READS_INPUT);
    let (mut scan, _pipe) = stuck_scan(&project);
    let [provider] = processes(&project, "terraform-provider-local")[..] else { panic!("not one provider process") };
    kill_process(Pid::from_raw(provider.as_u32().cast_signed()).unwrap(), Signal::KILL).unwrap();

    assert!(scan.wait().success());
    assert_eq!(project.json(&["runs"])["runs"][0]["route"], "relay_trouble");
    assert_eq!(headlines(&project, "fast"), ["replace terraform_data.copy"]);
    wait_for_no_process(&project, "");
    assert_eq!(route_of_scan(&project), "relay");
}

#[test]
fn providers_do_not_outlive_a_killed_planwatch() {
    let project = scanned_once(READS_INPUT);
    let (mut scan, _pipe) = stuck_scan(&project);
    scan.stop(Signal::KILL);
    wait_for_no_process(&project, "");
}

#[test]
fn a_damaged_cache_is_filled_again() {
    let project = scanned_once(PET);
    assert_eq!(route_of_scan(&project), "relay");
    let (entry, intact) = project.files("data/schemas").pop_first().unwrap();
    let renamed = memchr::memmem::find(&intact, b"separator").unwrap();
    let misspelt = [&intact[..renamed], b"S", &intact[renamed + 1..]].concat();
    for damaged in [&misspelt[..], &intact[..intact.len() / 2], b""] {
        std::fs::write(&entry, damaged).unwrap();
        assert_eq!(route_of_scan(&project), "relay");
        assert_eq!(std::fs::read(&entry).unwrap().len(), intact.len());
        assert_ne!(std::fs::read(&entry).unwrap(), damaged);
    }
    assert!(headlines(&project, "fast").is_empty());
    wait_for_no_process(&project, "");
}

#[test]
fn a_cache_that_cannot_be_written_gives_an_ordinary_plan() {
    let project = scanned_once(PET);
    project.write("data/schemas", "a file where the folder should be");
    assert_eq!(route_of_scan(&project), "relay_trouble");
}

#[test]
fn a_type_that_came_into_the_state_unseen_gives_an_ordinary_plan() {
    let project = scanned_once(PET);
    project.write("infra/branch.tf", "resource \"random_uuid\" \"unseen\" {}");
    project.apply("terraform", "infra");
    project.write("infra/branch.tf", "");
    assert_eq!(route_of_scan(&project), "relay_trouble");
    assert_eq!(headlines(&project, "fast"), ["destroy random_uuid.unseen"]);
    assert_eq!(route_of_scan(&project), "relay");
}
