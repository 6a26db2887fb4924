//! Sweeps of AWS workspaces on moto, against tfdrift and shell loops with as many workers.
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `SWEEP` | `12:first,repeat,latency,news 60:repeat` | fleets to build, each a size and its rows |
//! | `SWEEP_WORKERS` | the number of cores | plans at once, for every sweeper |
//! | `SWEEP_PAUSE` | unset | if set, waits for Enter between a fleet's set-up and its rows |

#[path = "../../tests/relay/standalone.rs"]
mod standalone;
#[path = "../../tests/support/mod.rs"]
mod support;

mod fleet;
mod latency;
mod sweepers;

use std::env;
use std::time::Duration;

use fleet::Fleet;
use latency::SlowLink;
use sweepers::{Cost, bare_loop, forget_init, full_loop, planwatch, tfdrift};

const ROWS: [&str; 4] = ["first", "repeat", "latency", "news"];
const FULL_LOOP: &str = "init, plan, show";

fn main() {
    let fleets = env::var("SWEEP").unwrap_or_else(|_| format!("12:{} 60:repeat", ROWS.join(",")));
    let cores = std::thread::available_parallelism().unwrap().get();
    let workers = env::var("SWEEP_WORKERS").map_or(cores, |count| count.parse().expect("SWEEP_WORKERS is a number"));
    println!("{workers} workers on {cores} cores; seconds of wall time, and of CPU time without moto's\n");
    println!("| Sweep | Workspaces | Peer | Peer wall | Our wall | Ratio | Peer CPU | Our CPU | Ratio | Target |");
    println!("|---|---|---|---|---|---|---|---|---|---|");
    for fleet in fleets.split_whitespace() {
        let (size, rows) = fleet.split_once(':').expect("SWEEP looks like 12:first,repeat");
        let rows: Vec<_> = rows.split(',').collect();
        assert!(rows.iter().all(|row| ROWS.contains(row)), "the rows are {ROWS:?}");
        measure(size.parse().expect("a fleet's size is a number"), workers, &rows);
    }
}

fn measure(size: usize, workers: usize, rows: &[&str]) {
    let print = |sweep: &str, ours: Cost, name: &str, peer: Cost, target: &str| {
        let compare = |peer: f64, ours: f64| format!("{peer:.1} | {ours:.1} | {:.2}x", peer / ours);
        let (wall, cpu) = (compare(peer.wall, ours.wall), compare(peer.cpu, ours.cpu));
        println!("| {sweep} | {size} | {name} | {wall} | {cpu} | {target} |");
    };
    eprintln!("Setting up {size} workspaces");
    let mut fleet = Fleet::build(size, workers);
    if rows.contains(&"first") {
        pause();
        forget_init(&fleet);
        print("first", planwatch(&fleet, "first_run"), FULL_LOOP, full_loop(&fleet), "1x");
    } else {
        planwatch(&fleet, "first_run");
        pause();
    }
    // The first relayed run after a provider's upgrade fills the schema cache for the whole fleet.
    fleet.project.planwatch(&["scan", &fleet.names[0]]).ok();

    if rows.contains(&"repeat") {
        let ours = planwatch(&fleet, "relay");
        print("repeat", ours, "tfdrift", tfdrift(&fleet), "8x");
        print("repeat", ours, "bare plan", bare_loop(&fleet), "4x");
    }
    if rows.contains(&"latency") {
        let link = SlowLink::to(fleet.moto.port, Duration::from_millis(50));
        let direct = fleet.project.env.clone();
        fleet.project.env.insert("AWS_ENDPOINT_URL".to_owned(), link.url.clone());
        let ours = planwatch(&fleet, "relay");
        print("repeat, 50 ms a call", ours, "tfdrift", tfdrift(&fleet), "none");
        print("repeat, 50 ms a call", ours, "bare plan", bare_loop(&fleet), "4x in CPU");
        fleet.project.env = direct;
    }
    if rows.contains(&"news") {
        fleet.give_every_workspace_news();
        print("all news", planwatch(&fleet, "confirmed"), FULL_LOOP, full_loop(&fleet), "1x");
    }
}

/// Set-up is long and can share the machine; the rows cannot.
fn pause() {
    if env::var_os("SWEEP_PAUSE").is_some() {
        eprintln!("Set up. Press Enter when the machine is quiet.");
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
}
