//! Each way to sweep a fleet, timed, with its answer checked against what was done to the fleet.

use serde_json::Value;

use crate::fleet::{Answer, Fleet};
use crate::support::{Ran, run, tools};

/// Seconds. CPU time is that of the sweeper and all that it started, without moto.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

/// `route` is the way that every run must have gone, so that a row measures what it says.
pub fn planwatch(fleet: &Fleet, route: &str) -> Cost {
    let (scan, cost) = timed(fleet, &format!("'{}' scan --format json", tools::planwatch().display()));
    let scan = scan.ok().json();
    let routes: Vec<_> = items(&scan["runs"]).map(|run| text(&run["route"])).collect();
    assert_eq!(routes, vec![route; fleet.names.len()]);
    let findings = fleet.project.json(&["findings"]);
    let alarming = items(&findings["findings"]).filter(|finding| finding["kind"] != "audit");
    let answer = alarming.map(|finding| (text(&finding["workspace"]), text(&finding["address"])));
    assert_eq!(answer.collect::<Answer>(), fleet.truth, "planwatch");
    cost
}

pub fn tfdrift(fleet: &Fleet) -> Cost {
    let script = format!("tfdrift scan --path infra --workers {} --format json --output tfdrift.json", fleet.workers);
    let cost = timed(fleet, &script).1;
    let report: Value = serde_json::from_str(&fleet.project.read("tfdrift.json")).unwrap();
    assert_eq!(report["summary"]["has_errors"], false);
    let answer = items(&report["workspaces"]).flat_map(|workspace| {
        let name = text(&workspace["workspace_path"]).rsplit('/').next().unwrap().to_owned();
        items(&workspace["drifted_resources"]).map(move |resource| (name.clone(), text(&resource["address"])))
    });
    assert_eq!(answer.collect::<Answer>(), fleet.truth, "tfdrift");
    cost
}

pub fn bare_loop(fleet: &Fleet) -> Cost {
    shell_loop(fleet, "terraform plan -no-color", |output| {
        let updated = output.lines().filter_map(|line| line.strip_prefix("  # ")?.split_once(" will be "));
        updated.map(|(address, _)| address.to_owned()).collect()
    })
}

pub fn full_loop(fleet: &Fleet) -> Cost {
    let commands = "terraform init >&2 && terraform plan -out=plan >&2 && terraform show -json plan && rm plan";
    shell_loop(fleet, commands, |output| {
        let plan: Value = serde_json::from_str(output).unwrap();
        let changed = items(&plan["resource_changes"]).filter(|entry| entry["change"]["actions"][0] != "no-op");
        changed.map(|entry| text(&entry["address"])).collect()
    })
}

/// Leaves each workspace as a new checkout has it: the lock file, and nothing installed.
pub fn forget_init(fleet: &Fleet) {
    for name in &fleet.names {
        std::fs::remove_dir_all(fleet.project.path(&format!("infra/{name}/.terraform"))).unwrap();
    }
}

fn shell_loop(fleet: &Fleet, commands: &str, changed: fn(&str) -> Vec<String>) -> Cost {
    let each = format!("{{ cd infra/$0 && {commands}; }} >$0.out");
    let (ran, cost) = timed(fleet, &format!("ls infra | xargs -n 1 -P {} sh -c '{each}'", fleet.workers));
    ran.ok();
    let answer = fleet.names.iter().flat_map(|name| {
        changed(&fleet.project.read(&format!("{name}.out"))).into_iter().map(|address| (name.clone(), address))
    });
    assert_eq!(answer.collect::<Answer>(), fleet.truth, "{commands}");
    cost
}

fn timed(fleet: &Fleet, script: &str) -> (Ran, Cost) {
    let ran = run(fleet.project.command("bash").args(["-c", &format!("TIMEFORMAT='%R %U %S'; time {script}")]));
    let seconds: Vec<f64> = ran.stderr.lines().last().unwrap().split(' ').map(|part| part.parse().unwrap()).collect();
    (ran, Cost { wall: seconds[0], cpu: seconds[1] + seconds[2] })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
