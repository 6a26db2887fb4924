//! Plans of any size, made of copies of a real plan's resources, and what it costs to read them.

use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, tools};

/// Stands for a module instance's number in the text of a copy.
const NUMBER: &str = "@@";

#[derive(Clone, Copy)]
pub struct Recipe {
    /// The fixture whose resources fill each module instance.
    pub fixture: &'static str,
    /// An attribute that they all have.
    pub attribute: &'static str,
    /// In one module instance of this many, that attribute has drifted and forces a replacement of every resource.
    pub troubled_every: usize,
}

pub const AWS: Recipe = Recipe { fixture: "aws-fresh-apply", attribute: "region", troubled_every: 100 };
pub const TINY: Recipe = Recipe { fixture: "count-shrink", attribute: "input", troubled_every: 100 };

/// One module instance's text in each section.
struct Instance {
    planned: String,
    drift: String,
    changes: String,
    state: String,
}

impl Recipe {
    /// Writes a single-line plan of about `bytes`, and gives the number of replacements in it.
    pub fn write(self, path: &Path, bytes: usize) -> usize {
        let fixture = tools::checkout().join(format!("tests/fixtures/plans/{}/plan.json", self.fixture));
        let real: Value = serde_json::from_slice(&std::fs::read(fixture).unwrap()).unwrap();
        let entries = real["resource_changes"].as_array().unwrap();
        let [quiet, troubled] = [false, true].map(|troubled| self.instance(entries, troubled));
        let instance = |number: usize| if number.is_multiple_of(self.troubled_every) { &troubled } else { &quiet };
        let size = |one: &Instance| one.planned.len() + one.drift.len() + one.changes.len() + one.state.len();
        let count =
            (bytes * self.troubled_every / (0..self.troubled_every).map(instance).map(size).sum::<usize>()).max(1);

        let mut file = BufWriter::new(std::fs::File::create(path).unwrap());
        let mut section = |before: &str, text: fn(&Instance) -> &String| {
            file.write_all(before.as_bytes()).unwrap();
            for number in (0..count).filter(|number| !text(instance(*number)).is_empty()) {
                let comma = if number == 0 { "" } else { "," };
                write!(file, "{comma}{}", text(instance(number)).replace(NUMBER, &number.to_string())).unwrap();
            }
        };
        section(r#"{"format_version":"1.2","planned_values":{"root_module":{"child_modules":["#, |one| &one.planned);
        section(r#"]}},"resource_drift":["#, |one| &one.drift);
        section(r#"],"resource_changes":["#, |one| &one.changes);
        section(r#"],"prior_state":{"values":{"root_module":{"child_modules":["#, |one| &one.state);
        let module =
            json!({"root_module": {"module_calls": {"app": {"module": real["configuration"]["root_module"]}}}});
        write!(file, r#"]}}}}}},"configuration":{module},"complete":true,"errored":false}}"#).unwrap();
        file.flush().unwrap();
        count.div_ceil(self.troubled_every) * entries.len()
    }

    fn instance(self, entries: &[Value], troubled: bool) -> Instance {
        let module = format!("module.app[{NUMBER}]");
        let [mut planned, mut drift, mut changes, mut state] = [(); 4].map(|()| Vec::new());
        for real in entries {
            let mut head = real.clone();
            head.as_object_mut().unwrap().retain(|key, _| !matches!(&**key, "change" | "action_reason"));
            head["address"] = json!(format!("{module}.{}", real["address"].as_str().unwrap()));
            let (stored, marks) = (&real["change"]["before"], &real["change"]["before_sensitive"]);
            let mut refreshed = stored.clone();
            let change = |actions: &[&str], before: &Value, after: &Value| {
                json!({"actions": actions, "before": before, "after": after, "after_unknown": {},
                       "before_sensitive": marks, "after_sensitive": marks})
            };
            let mut entry = with(&head, json!({"change": change(&["no-op"], stored, stored)}));
            if troubled {
                refreshed[self.attribute] = json!(format!("changed-{NUMBER}"));
                drift.push(with(&head, json!({"change": change(&["update"], stored, &refreshed)})));
                let forced = json!({"replace_paths": [[self.attribute]], "after_unknown": {"id": true}});
                let change = with(&change(&["delete", "create"], &refreshed, stored), forced);
                entry = with(&head, json!({"change": change, "action_reason": "replace_because_cannot_update"}));
            }
            changes.push(entry);
            planned.push(with(&head, json!({"values": stored, "sensitive_values": marks})));
            state.push(with(&head, json!({"values": refreshed, "sensitive_values": marks})));
        }
        let list = |entries: Vec<Value>| entries.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        let child = |resources: Vec<Value>| json!({"resources": resources, "address": module}).to_string();
        Instance { planned: child(planned), drift: list(drift), changes: list(changes), state: child(state) }
    }
}

/// `object` with the fields of `more`.
pub fn with(object: &Value, more: Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// Runs a shell command line, and gives the peak resident megabytes of its largest process (10 or so at least).
pub fn peak_megabytes(project: &Project, line: &str) -> u64 {
    let measure = "import resource, subprocess, sys
subprocess.run(sys.argv[1], shell=True, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == 'darwin' else 1024))";
    project.run_in("", "python3", &["-c", measure, line]).stdout.trim().parse::<u64>().unwrap() / 1_000_000
}
