//! A fleet lives through one story twice, in peace and under seeded faults. Both histories must be the same.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use crate::fleet::{Dice, events_told};
use crate::support::{Answer, Background, Postgres, Project, Receiver, run, scaled, stand_in, tools, wait_until};

const WORKSPACES: [&str; 4] = ["w0", "w1", "w2", "w3"];
/// What the plans destroy, chapter by chapter.
const STORY: [&[&str]; 6] = [&[], &["a"], &["a", "b"], &["b"], &["b", "c"], &["c"]];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill,
    FullDisk,
    /// A locked SQLite file, or a PostgreSQL restart.
    Database,
    ClockStep,
    DeadReceiver,
}

struct Fleet {
    daemon: Option<Background>,
    project: Project,
    receiver: Receiver,
    receiver_is_dead: Arc<AtomicBool>,
    postgres: Option<Postgres>,
    /// Keeps a mount namespace alive in which `disk` is a small file system.
    namespace: Background,
}

impl Fleet {
    fn new(postgres: Option<Postgres>) -> Self {
        let (mut project, receiver_is_dead) = (Project::new(), Arc::new(AtomicBool::new(false)));
        let is_dead = receiver_is_dead.clone();
        let receiver = Receiver::answering(0, move |_| {
            let mut answer = Answer::new(String::new());
            *answer.status_mut() = if is_dead.load(Ordering::SeqCst) { 503 } else { 200 }.try_into().unwrap();
            answer
        });
        let database =
            postgres.as_ref().map_or(String::new(), |postgres| format!("database_url = '{}'", postgres.url()));
        let workspaces = WORKSPACES.map(|name| stand_in::workspace(&project, name, &[])).concat();
        let config = format!(
            "data_dir = 'disk/data'\nconcurrency = 2\nlease = '8s'\npoll_interval = '1s'\nretry_delay = '0s'\n{database}\n\
             [http]\nenabled = false\n[channels.hook]\ntype = 'webhook'\nurl = '{}'\n\
             [defaults]\nschedule = '* * * * * *'\n{}{workspaces}",
            receiver.url("/hook"),
            stand_in::install(&project),
        );
        project.write("planwatch.toml", config);
        project.env.insert("PLAN_SECONDS".into(), "0.1".into());
        project.write("clock", "+0");

        let mount = "mkdir disk && mount -t tmpfs -o size=64m disk disk && echo mounted && exec sleep 1d";
        let namespace = Background::start(project.command("unshare").args(["-Urm", "sh", "-c", mount]));
        wait_until("the small disk is mounted", || !namespace.log().is_empty());
        assert_eq!(namespace.log().trim(), "mounted");
        Self { daemon: None, project, receiver, receiver_is_dead, postgres, namespace }
    }

    fn inside(&self, program: PathBuf) -> Command {
        let mut command = self.project.command("nsenter");
        command
            .args(["-U", "-m", "--preserve-credentials", "-w", "-t", &self.namespace.pid().to_string()])
            .arg(program);
        command
    }

    fn planwatch(&self, args: &[&str]) -> Command {
        let mut command = self.inside(tools::planwatch());
        command.args(args).envs(tools::fake_clock(&self.project.path("clock")));
        command
    }

    fn json(&self, args: &[&str]) -> Value {
        run(self.planwatch(args).args(["--format", "json"])).ok().json()
    }

    fn shell(&self, script: &str) -> String {
        run(self.inside("sh".into()).args(["-c", script])).stdout
    }

    fn start(&mut self) {
        self.daemon = Some(Background::start(&mut self.planwatch(&["serve"])));
    }

    fn tell(&self, chapter: &[&str]) {
        WORKSPACES.iter().for_each(|name| _ = stand_in::workspace(&self.project, name, chapter));
    }

    fn has_seen(&self, chapter: &[&str]) -> bool {
        let open = self.json(&["findings"]);
        let names = open["findings"].as_array().unwrap().iter().map(|one| one["address"].as_str().unwrap());
        let mut seen: Vec<_> = names.map(|address| address.trim_start_matches("terraform_data.")).collect();
        seen.sort();
        let planned = |workspace: &Value| workspace["last_run"]["status"] == "complete";
        seen == chapter.iter().flat_map(|name| WORKSPACES.map(|_| *name)).collect::<Vec<_>>()
            && self.json(&["status"])["workspaces"].as_array().unwrap().iter().all(planned)
    }

    fn suffer(&mut self, fault: Fault, dice: &mut Dice) {
        let pause = Duration::from_millis(dice.below(1500) as u64);
        match fault {
            Fault::Kill => {
                sleep(pause);
                let mut daemon = self.daemon.take().unwrap();
                assert!(daemon.is_running(), "the daemon gave up");
                daemon.stop(Signal::KILL);
                self.start();
            }
            Fault::FullDisk => {
                // A daemon that is still starting may rightly refuse to.
                wait_until("the daemon is up", || self.daemon.as_ref().unwrap().log().contains("started"));
                self.shell("cat /dev/zero >disk/filler; sleep 1; cat /dev/zero >>disk/filler");
                sleep(pause);
                self.shell("rm disk/filler");
            }
            Fault::Database => {
                wait_until("the daemon is up", || self.daemon.as_ref().unwrap().log().contains("started"));
                match &mut self.postgres {
                    Some(postgres) => postgres.restart(),
                    None => {
                        let lock = "import sqlite3, time; db = sqlite3.connect('disk/data/planwatch.db', timeout=60); \
                            db.execute('BEGIN IMMEDIATE'); time.sleep(2)";
                        run(self.inside("python3".into()).args(["-c", lock])).ok();
                    }
                }
            }
            Fault::ClockStep => {
                let draft = self.project.write("clock.new", ["-2h", "+3h", "-90", "+0"][dice.below(4)]);
                std::fs::rename(draft, self.project.path("clock")).unwrap();
                sleep(pause);
            }
            Fault::DeadReceiver => _ = self.receiver_is_dead.fetch_xor(true, Ordering::SeqCst),
        }
    }

    /// Each finding with its events, without times and run numbers.
    fn history(&self) -> BTreeSet<String> {
        let history = self.json(&["history", "*"]);
        let life = |one: &Value| {
            let events = one["events"].as_array().unwrap().iter();
            let events: Vec<_> = events.map(|event| [&event["finding"], &event["event"], &event["outcome"]]).collect();
            format!("{} {} {events:?}", one["workspace"], one["address"])
        };
        history["resources"].as_array().unwrap().iter().map(life).collect()
    }

    /// Open descriptors, resident kilobytes, and files in `data_dir`, at their lowest while `runs` more plans end.
    fn footprint(&self, runs: usize) -> [usize; 3] {
        let pid = self.daemon.as_ref().unwrap().pid();
        let measure =
            format!("ls /proc/{pid}/fd | wc -l; awk '/RssAnon/ {{print $2}}' /proc/{pid}/status; find disk | wc -l");
        let (until, mut lowest) = (stand_in::log(&self.project).len() + 2 * runs, [usize::MAX; 3]);
        wait_until("more plans end", || {
            for (lowest, line) in lowest.iter_mut().zip(self.shell(&measure).lines()) {
                *lowest = line.trim().parse::<usize>().unwrap().min(*lowest);
            }
            stand_in::log(&self.project).len() >= until
        });
        lowest
    }
}

fn survives(postgres: Option<Postgres>) {
    let peace = Fleet::new(None);
    for chapter in STORY {
        peace.tell(chapter);
        run(&mut peace.planwatch(&["scan"])).ok();
    }
    assert_eq!(peace.history().len(), 3 * WORKSPACES.len());

    let (mut fleet, mut dice) = (Fleet::new(postgres), Dice::new());
    let others = [Fault::FullDisk, Fault::Database, Fault::ClockStep, Fault::DeadReceiver];
    let mut faults = [vec![Fault::Kill; scaled(6, 200)], others.repeat(scaled(1, 10))].concat();
    fleet.start();
    for (index, chapter) in STORY.into_iter().enumerate() {
        fleet.tell(chapter);
        for _ in 0..faults.len() / (STORY.len() - index) {
            let fault = faults.swap_remove(dice.below(faults.len()));
            fleet.suffer(fault, &mut dice);
        }
        wait_until("the chapter is recorded", || fleet.has_seen(chapter));
    }

    fleet.receiver_is_dead.store(false, Ordering::SeqCst);
    let before = fleet.footprint(scaled(8, 100));
    fleet.footprint(scaled(8, 400));
    let after = fleet.footprint(scaled(8, 100));
    for (what, slack) in [(0, 16), (1, 8 * 1024), (2, 30)] {
        assert!(after[what] <= before[what] + slack, "descriptors, memory and files grew from {before:?} to {after:?}");
    }
    assert_eq!(fleet.daemon.take().unwrap().stop(Signal::TERM).code(), Some(0));
    // A scan sends what still waits for its next retry.
    run(&mut fleet.planwatch(&["scan"])).ok();

    assert_eq!(fleet.history(), peace.history());
    assert_eq!(events_told(&fleet.receiver), events_told(&peace.receiver));
    assert_eq!(fleet.json(&["runs", "--status", "running"])["runs"], serde_json::json!([]));
    run(&mut fleet.planwatch(&["db", "check"])).ok();
}

#[test]
fn faults_leave_no_mark_on_sqlite() {
    survives(None);
}

#[test]
fn faults_leave_no_mark_on_postgresql() {
    survives(Some(Postgres::start()));
}
