//! Hangs, kills and floods: nothing outlives a run.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::{Background, scaled, wait_until};

const IMPATIENT: &str = "grace = '1s'";

/// At `step`, ignores interrupts for good, with one child in its group and one that left it.
fn hangs_at(step: &str) -> String {
    format!(
        r#"if [ $step = {step} ] && [ ! -e $root/mended ]; then
             trap 'echo engine >>$root/interrupts' INT
             env -i sleep 600 & child=$!
             setsid sleep 600 & stray=$!
             echo $TMPDIR >$root/temp; echo $$ $child $stray >$root/new; mv $root/new $root/pids
             while :; do sleep 0.05; done
           fi"#
    )
}

fn pids(project: &Project) -> Vec<String> {
    wait_until("the engine hangs", || project.path("pids").exists());
    project.read("pids").split_whitespace().map(str::to_owned).collect()
}

fn is_running(project: &Project, pid: &str) -> bool {
    let state = support::run(project.command("ps").args(["-o", "stat=", "-p", pid])).stdout;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

#[track_caller]
fn assert_nothing_is_left(project: &Project) {
    wait_until("the run's processes are gone", || !pids(project).iter().any(|pid| is_running(project, pid)));
    assert!(!Path::new(project.read("temp").trim()).exists());
    assert_eq!(run_folders(project), Vec::<PathBuf>::new());
}

fn start_scan(project: &Project, workspace: &str) -> Background {
    Background::start(project.command(tools::planwatch()).args(["scan", workspace]))
}

#[test]
fn a_step_that_ignores_interrupts_is_killed_and_holds_up_no_other_workspace() {
    for step in ["init", "plan", "show"] {
        let project = applied("terraform", THING);
        let rest = format!("timeouts = {{ {step} = '3s', {IMPATIENT} }}\n[workspaces.other]\npath = 'app'");
        configure(&project, &(spy(&project, "terraform", &hangs_at(step)) + &rest));
        let runs = scan_all(&project, 1);
        assert_eq!((&runs[0]["failure"]["category"], &runs[0]["failure"]["step"]), (&"timeout".into(), &step.into()));
        assert_eq!(runs[1]["status"], "complete");
        assert!(runs[1]["timings"]["show_ms"].is_number());
        assert_nothing_is_left(&project);
    }
}

#[test]
fn shutdown_interrupts_the_engine_alone_and_once_before_it_kills_the_group() {
    let project = applied("terraform", THING);
    // A shell's background job ignores interrupts, so the one that stands for a provider runs in the foreground.
    let script = r#"if [ $step = plan ]; then
        exec python3 -c "if True:
            import os, signal, time
            provider = os.fork()
            signal.signal(signal.SIGINT, lambda *_: print('engine' if provider else 'provider', file=open('$root/interrupts', 'a')))
            if provider:
                print(os.environ['TMPDIR'], file=open('$root/temp', 'w'))
                print(os.getpid(), provider, file=open('$root/new', 'w'))
                os.rename('$root/new', '$root/pids')
            time.sleep(600)"
        fi"#;
    configure(&project, &(spy(&project, "terraform", script) + "timeouts = { grace = '3s' }"));
    let mut daemon = project.serve();
    pids(&project);
    assert!(daemon.stop(Signal::TERM).success());
    assert_eq!(project.read("interrupts"), "engine\n");
    assert_nothing_is_left(&project);
    assert_eq!(project.json(&["runs"])["runs"][0]["status"], "interrupted");
}

#[test]
fn a_restart_ends_what_a_killed_planwatch_left_at_any_step() {
    for step in ["init", "plan", "show"] {
        let project = applied("terraform", THING);
        configure(&project, &spy(&project, "terraform", &hangs_at(step)));
        let mut daemon = project.serve();
        let orphans = pids(&project);
        daemon.stop(Signal::KILL);
        assert!(orphans.iter().all(|pid| is_running(&project, pid)));
        project.write("mended", "");
        assert_clean(&project);
        assert_nothing_is_left(&project);
        assert!(!project.json(&["runs"]).to_string().contains("\"running\""));
    }
}

#[test]
fn a_second_planwatch_spares_the_live_run_of_the_first() {
    let project = applied("terraform", THING);
    let rest = format!("timeouts = {{ {IMPATIENT} }}\n[workspaces.other]\npath = 'app'");
    configure(&project, &(spy(&project, "terraform", &hangs_at("show")) + &rest));
    let mut first = start_scan(&project, "app");
    let live = pids(&project);
    project.planwatch(&["scan", "other"]).ok();
    assert!(live.iter().all(|pid| is_running(&project, pid)));
    assert!(project.files("data/runs").keys().any(|file| file.ends_with("tfplan")));
    first.stop(Signal::INT);
    assert_nothing_is_left(&project);
}

#[test]
fn an_engine_that_is_killed_is_taken_for_out_of_memory_and_tried_again() {
    for step in ["init", "plan", "show"] {
        let project = applied("terraform", THING);
        configure(&project, &spy(&project, "terraform", &hangs_at(step)));
        let mut scanning = start_scan(&project, "app");
        let engine = Pid::from_raw(pids(&project)[0].parse().unwrap()).unwrap();
        project.write("mended", "");
        kill_process(engine, Signal::KILL).unwrap();
        assert!(scanning.wait().success());
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_provider_that_is_killed_fails_its_own_run_alone_as_out_of_memory() {
    let project =
        applied("terraform", &format!("{THING}resource \"local_file\" \"x\" {{\nfilename = \"x\"\ncontent = \"\"\n}}"));
    let gate = project.path("gate");
    project.run_in("", "mkfifo", &["gate"]);
    project.write("app/gate.tf", format!("data \"local_file\" \"gate\" {{ filename = {gate:?} }}"));
    project.write("other/main.tf", "output \"x\" { value = 1 }");
    // Opening the pipe returns once the provider is reading it; the provider is a child of this very engine.
    let kills = "[ $step = plan ] && (exec 3>$root/gate; kill -9 $(pgrep -P $$ -f terraform-provider-local)) &";
    configure(&project, &(spy(&project, "terraform", kills) + "[workspaces.other]\npath = 'other'"));
    let runs = scan_all(&project, 1);
    assert_eq!((&runs[0]["failure"]["category"], &runs[1]["status"]), (&"out_of_memory".into(), &"complete".into()));
    assert_eq!(commands(&project).iter().filter(|step| *step == "plan").count(), 3);
}

#[test]
fn neither_a_flood_nor_a_stray_that_keeps_the_pipes_open_blocks_a_run() {
    let project = applied("terraform", THING);
    let script = r#"
        head -c 20000000 /dev/zero >&2
        setsid sh -c 'touch $TMPDIR/left; exec sleep 600' & echo $! >>$root/pids
        until rm $TMPDIR/left 2>/dev/null; do sleep 0.01; done
        echo $TMPDIR >$root/temp"#;
    configure(&project, &spy(&project, "terraform", script));
    assert_clean(&project);
    assert_nothing_is_left(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn as_process_one_it_leaves_no_zombie_and_no_descriptor() {
    let project = Project::new();
    project.write("app/main.tf", THING);
    let engine = "sleep 600 & (setsid sleep 600 &) ; (true &)\necho >>$LOG\n[ $HANG = 0 ] && exec sleep 600\nexit 2";
    let (engine, log) = (project.write_script("engine", engine), project.write("log", ""));
    let runs = scaled(40, 200);
    let mut settings =
        format!("concurrency = 8\nspread = '0s'\n[defaults]\nbinary = {engine:?}\nschedule = '0 0 1 1 *'\n");
    for index in 0..runs {
        let rest = format!("env = {{ LOG = {log:?}, HANG = '{}' }}\ntimeouts = {{ init = '2s' }}", index % 5);
        settings += &format!("[workspaces.w{index}]\npath = 'app'\n{rest}\n");
    }
    configure_all(&project, &(settings + "[http]\nenabled = false"));
    let mut unshare = project.command("unshare");
    unshare.args(["--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]).arg(tools::planwatch());
    let mut container = Background::start(unshare.arg("serve"));
    let children = |parent: &str| -> Vec<String> {
        support::run(project.command("pgrep").args(["-P", parent])).stdout.lines().map(str::to_owned).collect()
    };
    wait_until("every workspace has run", || project.read("log").len() >= runs || !container.is_running());
    let init = children(&container.pid().to_string()).remove(0);
    wait_until("only planwatch is left", || matches!(&children(&init)[..], [worker] if children(worker).is_empty()));
    let descriptors = || fs::read_dir(format!("/proc/{}/fd", children(&init)[0])).unwrap().count();
    wait_until("the runs' descriptors are closed", || descriptors() < 40);
    kill_process(Pid::from_raw(init.parse().unwrap()).unwrap(), Signal::TERM).unwrap();
    assert!(container.wait().success());
}
