//! How many workspaces the store and queue can keep on schedule, and what an idle daemon costs.
//!
//! The engine is a stand-in, so the figures are planwatch's own overhead. Parts: `idle`, `hourly`, `replicas`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::{Background, Postgres, Project, Receiver, stand_in, tools};

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wants = |part: &str| wanted.is_empty() || wanted.iter().any(|one| one == part);
    if wants("idle") {
        idle(1000);
    }
    if wants("hourly") {
        hourly(10_000, None);
        hourly(10_000, Some(Postgres::start()));
    }
    if wants("replicas") {
        let rates = [1, 2, 4].map(|count| (count, replicas(count)));
        for (count, rate) in rates {
            println!(
                "{count} replicas of 4 workers, plans of 1 s: {rate:.1} runs a second, {:.2} times one replica",
                rate / rates[0].1
            );
        }
    }
}

struct Fleet {
    project: Project,
    receiver: Receiver,
    size: usize,
}

impl Fleet {
    /// Every tenth workspace has a finding to tell.
    fn new(size: usize, postgres: Option<&Postgres>, schedule: &str) -> Self {
        let (project, receiver) = (Project::new(), Receiver::start());
        let table = |n| stand_in::workspace(&project, &format!("w{n}"), if n % 10 == 0 { &["a"] } else { &[] });
        let config = format!(
            "concurrency = 4\ndigest_key = 'one key for every replica to share'\n{}\n[http]\nlisten = '127.0.0.1:0'\n\
             [channels.hook]\ntype = 'webhook'\nurl = '{}'\n[defaults]\nschedule = '{schedule}'\n{}{}",
            postgres.map_or(String::new(), |postgres| format!("database_url = '{}'", postgres.url())),
            receiver.url("/"),
            stand_in::install(&project),
            (0..size).map(table).collect::<String>()
        );
        project.write("planwatch.toml", config);
        Self { project, receiver, size }
    }

    fn serve(&self, replica: usize) -> Background {
        let data_dir = self.project.path(&format!("data{replica}"));
        Background::start(self.project.command(tools::planwatch()).arg("serve").env("PLANWATCH_DATA_DIR", data_dir))
    }

    /// Starts daemons, and times them until every workspace is recorded and every alert has arrived.
    fn sweep(&self, replicas: usize) -> (Vec<Background>, f64) {
        let started = Instant::now();
        let daemons: Vec<_> = (0..replicas).map(|replica| self.serve(replica)).collect();
        let recorded = || daemons.iter().map(|daemon| daemon.log().matches("run complete").count()).sum::<usize>();
        while recorded() < self.size || self.receiver.requests().len() < self.size / 10 {
            assert!(started.elapsed() < Duration::from_secs(3600), "the sweep did not fit in its hour");
            std::thread::sleep(Duration::from_millis(250));
        }
        (daemons, started.elapsed().as_secs_f64())
    }
}

fn hourly(size: usize, postgres: Option<Postgres>) {
    let fleet = Fleet::new(size, postgres.as_ref(), "0 * * * *");
    let (daemons, seconds) = fleet.sweep(1);
    let database = if postgres.is_some() { "PostgreSQL" } else { "SQLite" };
    println!(
        "{size} workspaces on {database}, first runs and {} alerts: {seconds:.0} s, {:.1}% of the hour; {} MB resident",
        size / 10,
        seconds / 36.0,
        resident_mb(&daemons[0])
    );
}

fn replicas(count: usize) -> f64 {
    let postgres = Postgres::start();
    let mut fleet = Fleet::new(160, Some(&postgres), "0 0 29 2 *");
    fleet.project.env.insert("PLAN_SECONDS".into(), "1".into());
    fleet.size as f64 / fleet.sweep(count).1
}

fn idle(size: usize) {
    const WATCHED: Duration = Duration::from_secs(30);
    let fleet = Fleet::new(size, None, "0 0 29 2 *");
    let (daemons, _) = fleet.sweep(1);
    std::thread::sleep(Duration::from_secs(3));
    let before = cpu_seconds(&daemons[0]);
    std::thread::sleep(WATCHED);
    let share = (cpu_seconds(&daemons[0]) - before) / WATCHED.as_secs_f64();
    println!(
        "idle with {size} workspaces, after a sweep: {} MB resident, {:.2}% of a core",
        resident_mb(&daemons[0]),
        share * 100.0
    );
}

fn process<T>(daemon: &Background, read: impl FnOnce(&sysinfo::Process) -> T) -> T {
    let (mut system, pid) = (sysinfo::System::new(), sysinfo::Pid::from_u32(daemon.pid()));
    let wanted = sysinfo::ProcessRefreshKind::nothing().with_cpu().with_memory();
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[pid]), true, wanted);
    read(system.process(pid).unwrap())
}

fn resident_mb(daemon: &Background) -> u64 {
    process(daemon, sysinfo::Process::memory) >> 20
}

fn cpu_seconds(daemon: &Background) -> f64 {
    process(daemon, sysinfo::Process::accumulated_cpu_time) as f64 / 1000.0
}
