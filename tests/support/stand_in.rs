//! An engine that plans in no time, or for as long as a test says, for hundreds of workspaces and kills.

use serde_json::{Value, json};

use super::Project;

/// Its plan is the module's `plan.json`. Each plan is logged in `plans.log`, waits while a file `hold`
/// exists, and takes `$PLAN_SECONDS` if that is set.
pub fn install(project: &Project) -> String {
    let root = project.root().display();
    let body = format!(
        r#"module=${{PWD##*/}}
for argument; do
  case $argument in
    -chdir=*) cd "${{argument#-chdir=}}" ;;
    -out=*) out=${{argument#-out=}} ;;
    -*) ;;
    *) command=${{command:-$argument}}; last=$argument ;;
  esac
done
case $command in
  version) echo 'Terraform v1.15.5' ;;
  plan)
    echo "start $module" >>{root}/plans.log
    while [ -e {root}/hold ]; do sleep 0.05; done
    [ -z "$PLAN_SECONDS" ] || sleep "$PLAN_SECONDS"
    echo "end $module" >>{root}/plans.log
    exec cp plan.json "$out" ;;
  show) exec cat "$last" ;;
esac"#
    );
    format!("engine = 'terraform'\nbinary = '{}'\n", project.write_script("engine", &body).display())
}

/// Makes the module `infra/NAME` plan to destroy `destroyed`, and gives its table for the configuration.
pub fn workspace(project: &Project, name: &str, destroyed: &[&str]) -> String {
    if !project.path(&format!("infra/{name}")).exists() {
        project.write(&format!("infra/{name}/main.tf"), "");
    }
    // Renamed into place, so that no run copies half of it.
    let draft = project.write("draft.json", plan(destroyed).to_string());
    std::fs::rename(draft, project.path(&format!("infra/{name}/plan.json"))).unwrap();
    format!("[workspaces.{name}]\npath = 'infra/{name}'\n")
}

/// A state of `terraform_data.a` to `.d`.
pub fn plan(destroyed: &[&str]) -> Value {
    let resource = |name: &str| json!({"address": format!("terraform_data.{name}"), "mode": "managed", "type": "terraform_data", "name": name});
    let (mut state, mut changes) = (Vec::new(), Vec::new());
    for name in ["a", "b", "c", "d"] {
        let (mut object, mut change, values) = (resource(name), resource(name), json!({"id": name}));
        change["change"] = match destroyed.contains(&name) {
            true => json!({"actions": ["delete"], "before": values, "after": null}),
            false => json!({"actions": ["no-op"], "before": values, "after": values}),
        };
        object["values"] = values;
        state.push(object);
        changes.push(change);
    }
    json!({
        "format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {"root_module": {}},
        "resource_changes": changes, "prior_state": {"values": {"root_module": {"resources": state}}},
        "configuration": {"root_module": {}}, "complete": true, "errored": false,
    })
}

/// The lines of `plans.log`: `start NAME` and `end NAME`.
pub fn log(project: &Project) -> Vec<String> {
    std::fs::read_to_string(project.path("plans.log")).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// The most plans of modules named like `prefix` that were under way at once.
pub fn most_at_once(project: &Project, prefix: &str) -> i32 {
    let steps = log(project).into_iter().filter(|line| line.contains(&format!(" {prefix}")));
    steps
        .scan(0, |now, line| {
            *now += if line.starts_with("start") { 1 } else { -1 };
            Some(*now)
        })
        .max()
        .unwrap()
}
