//! Scheduling and signals, on a stand-in engine that a test can hold.

use rustix::process::Signal;

use crate::support::stand_in::most_at_once;
use crate::support::{Background, Project, Receiver, stand_in, tools, wait_until};
use crate::{count_runs, runs, told, wait_for_more_runs, webhook};

const YEARLY: &str = "0 0 29 2 *";

fn fleet(top: &str, schedule: &str, workspaces: usize) -> Project {
    let project = Project::new();
    let tables: String = (0..workspaces).map(|n| stand_in::workspace(&project, &format!("w{n}"), &[])).collect();
    project.write(
        "planwatch.toml",
        format!("{top}\n[defaults]\nschedule = '{schedule}'\n{}{tables}", stand_in::install(&project)),
    );
    project
}

#[test]
fn concurrency_is_bounded_and_a_workspace_never_overlaps_itself() {
    let mut project = fleet("concurrency = 3", "* * * * * *", 5);
    project.env.insert("PLAN_SECONDS".into(), "1.2".into());
    let _daemon = project.serve();
    wait_for_more_runs(&project, 10);
    assert_eq!(most_at_once(&project, "w"), 3);
    for name in ["w0", "w1", "w2", "w3", "w4"] {
        assert_eq!(most_at_once(&project, name), 1, "{name} had its turn, one run at a time");
    }
}

#[test]
fn a_group_keeps_its_limit_between_the_daemon_and_a_scan() {
    let workspaces = crate::support::scaled(12, 300);
    let mut project = fleet("concurrency = 8\n[groups]\naccount = 2", YEARLY, workspaces);
    project.edit("planwatch.toml", "[defaults]", "[defaults]\ngroup = 'account'");
    project.env.insert("PLAN_SECONDS".into(), "0.3".into());
    let _daemon = project.serve();
    project.planwatch(&["scan"]).ok();
    assert!(count_runs(&project, "complete") >= workspaces);
    assert_eq!(most_at_once(&project, "w"), 2);
}

#[test]
fn downtime_gives_one_catch_up() {
    let project = fleet("", "0 * * * *", 1);
    let at = |time: &str| {
        let mut command = project.command(tools::planwatch());
        command.arg("serve").envs(tools::fake_clock(&project.write("clock", format!("@{time}"))));
        Background::start(command.env("PLANWATCH_HTTP__ENABLED", "false"))
    };
    for (time, total) in [("2027-03-01 10:10:00", 1), ("2027-03-01 10:30:00", 1), ("2027-03-04 17:10:00", 2)] {
        let mut daemon = at(time);
        wait_until("it has started", || daemon.log().contains("started") && count_runs(&project, "complete") == total);
        std::thread::sleep(std::time::Duration::from_secs(2));
        daemon.stop(Signal::TERM);
        assert_eq!(runs(&project).len(), total, "at {time}");
    }
}

#[test]
fn sigterm_interrupts_the_run_tells_nobody_and_the_next_start_makes_it_up() {
    let (project, receiver) = (fleet("", YEARLY, 1), Receiver::start());
    project.write("planwatch.toml", project.read("planwatch.toml") + &webhook(&receiver));
    let hold = project.write("hold", "");
    let mut daemon = project.serve();
    wait_until("the plan starts", || !stand_in::log(&project).is_empty());
    assert_eq!(runs(&project)[0]["status"], "running");
    assert_eq!(daemon.stop(Signal::TERM).code(), Some(0));
    assert_eq!(runs(&project)[0]["status"], "interrupted");

    std::fs::remove_file(hold).unwrap();
    let _daemon = project.serve();
    wait_for_more_runs(&project, 1);
    assert_eq!(told(&receiver), [""; 0]);
}

#[test]
fn a_scan_beside_the_daemon_plans_and_tells_nothing_twice() {
    let (project, receiver) = (fleet("concurrency = 1", YEARLY, 2), Receiver::start());
    project.write("planwatch.toml", project.read("planwatch.toml") + &webhook(&receiver));
    stand_in::workspace(&project, "w1", &["a"]);
    let hold = project.write("hold", "");
    let mut scan = Background::start(project.command(tools::planwatch()).arg("scan"));
    wait_until("the scan has one", || stand_in::log(&project).len() == 1);
    let _daemon = project.serve();
    wait_until("the daemon has the other", || stand_in::log(&project).len() == 2);
    std::fs::remove_file(hold).unwrap();
    assert_eq!(scan.wait().code(), Some(0));
    assert!(scan.log().contains("w0: clean") && scan.log().contains("w1: 1 destroy"), "{}", scan.log());
    wait_until("it is told", || !told(&receiver).is_empty());
    assert_eq!((runs(&project).len(), told(&receiver).len()), (2, 1));
}

#[test]
fn the_work_of_a_killed_scan_is_taken_up_at_once() {
    let project = fleet("lease = '1h'", YEARLY, 1);
    let hold = project.write("hold", "");
    let mut scan = Background::start(project.command(tools::planwatch()).arg("scan"));
    wait_until("the plan starts", || !stand_in::log(&project).is_empty());
    let _daemon = project.serve();
    scan.stop(Signal::KILL);
    wait_until("the daemon starts it again", || stand_in::log(&project).len() == 2);
    std::fs::remove_file(hold).unwrap();
    wait_until("it completes", || count_runs(&project, "complete") == 1);
    assert_eq!(count_runs(&project, "interrupted"), 1);
    assert_eq!(stand_in::log(&project), ["start w0", "start w0", "end w0"], "the orphaned plan was ended");
}

#[test]
fn sighup_takes_a_good_configuration_and_refuses_a_bad_one() {
    let project = fleet("", YEARLY, 1);
    let mut daemon = project.serve();
    wait_until("the first run completes", || count_runs(&project, "complete") == 1);
    let good = project.read("planwatch.toml") + &stand_in::workspace(&project, "added", &[]);

    project.write("planwatch.toml", format!("{good}schedule = 'soon'"));
    daemon.signal(Signal::HUP);
    wait_until("it is refused", || daemon.log().contains("workspaces.added.schedule"));
    assert!(daemon.is_running());

    project.write("planwatch.toml", good);
    daemon.signal(Signal::HUP);
    wait_until("the new workspace is planned", || count_runs(&project, "complete") == 2);
    assert_eq!(runs(&project)[0]["workspace"], "added");
}

#[test]
fn a_failing_workspace_holds_up_no_other_and_fails_the_scan() {
    let project = fleet("concurrency = 1", YEARLY, 3);
    project.write("infra/w1/plan.json", "{}");
    let result = project.planwatch(&["scan", "--format", "json"]).exits(1).json();
    let statuses: Vec<_> = result["runs"].as_array().unwrap().iter().map(|run| run["status"].clone()).collect();
    assert_eq!(statuses, ["complete", "failed", "complete"]);
    assert!(project.planwatch(&["scan", "w11"]).exits(1).stderr.contains("did you mean \"w1\""));
}

#[test]
fn a_scan_gates_on_open_findings_that_are_not_silenced() {
    let project = fleet("", YEARLY, 1);
    stand_in::workspace(&project, "w0", &["a"]);
    project.planwatch(&["scan", "--fail-on", "data-loss,drift"]).ok();
    project.planwatch(&["scan", "--fail-on", "high"]).exits(2);
    project
        .write("planwatch.toml", project.read("planwatch.toml") + "[[ignore]]\nkind = 'destroy'\nreason = 'retiring'");
    project.planwatch(&["scan", "--fail-on", "high"]).ok();
}

#[test]
fn a_missing_folder_or_binary_is_named_before_anything_runs() {
    for (key, wrong) in [("path", "path = 'nowhere'"), ("binary", "path = 'infra/w0'\nbinary = '/no/terraform'")] {
        let project = fleet("", YEARLY, 1);
        project.write("planwatch.toml", format!("{}[workspaces.z]\n{wrong}", project.read("planwatch.toml")));
        for command in ["scan", "serve"] {
            let error = project.planwatch(&[command]).exits(1).stderr;
            assert!(error.contains("workspaces.z") && error.contains(&format!("{key} names")), "{error}");
        }
        assert_eq!(stand_in::log(&project), [""; 0]);
    }
}
