//! Loads a real plan, bends it, and asks about its findings.

use planwatch::analyze::{Options, Tracking, analyze};
use planwatch::domain::analysis::{Analysis, Recall};
use planwatch::domain::digest::DigestKey;
use planwatch::domain::finding::{Finding, Kind};
use serde_json::{Value, json};

use crate::generated::with;
use crate::support::tools;

pub fn fixture(case: &str, file: &str) -> Vec<u8> {
    std::fs::read(tools::checkout().join("tests/fixtures/plans").join(case).join(file)).unwrap()
}

pub fn case_names() -> Vec<String> {
    let folders = std::fs::read_dir(tools::checkout().join("tests/fixtures/plans")).unwrap();
    let mut names: Vec<_> = folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn tracking(recall: Recall) -> Options {
    Options { tracking: Some(Tracking { key: DigestKey::new(b"key"), recall }), ..Options::default() }
}

#[derive(Clone, Debug)]
pub struct Plan(pub Value);

impl Plan {
    pub fn case(name: &str) -> Self {
        Self(serde_json::from_slice(&fixture(name, "plan.json")).unwrap())
    }

    pub fn empty() -> Self {
        Self(json!({"format_version": "1.2", "resource_drift": [], "resource_changes": []}))
    }

    /// Adds an entry for a resource of the root module.
    pub fn add(mut self, section: &str, address: &str, change: Value) -> Self {
        let resource_type = address.split('.').next().unwrap();
        let entry = json!({"address": address, "mode": "managed", "type": resource_type, "change": change});
        self.0[section].as_array_mut().unwrap().push(entry);
        self
    }

    pub fn planned(self, address: &str, actions: &[&str], before: Value, after: Value) -> Self {
        self.add("resource_changes", address, json!({"actions": actions, "before": before, "after": after}))
    }

    pub fn kept(self, address: &str, values: Value) -> Self {
        self.planned(address, &["no-op"], values.clone(), values)
    }

    /// Drift, with no entry in `resource_changes` yet.
    pub fn drifted(self, address: &str, stored: Value, refreshed: Value) -> Self {
        let action = if refreshed.is_null() { "delete" } else { "update" };
        self.add("resource_drift", address, json!({"actions": [action], "before": stored, "after": refreshed}))
    }

    #[track_caller]
    pub fn entry(&mut self, section: &str, address: &str) -> &mut Value {
        self.0[section].as_array_mut().unwrap().iter_mut().find(|entry| entry["address"] == address).unwrap()
    }

    /// Sets fields of an object in an entry, found by a JSON pointer.
    #[track_caller]
    pub fn set(mut self, section: &str, address: &str, pointer: &str, fields: Value) -> Self {
        let object = self.entry(section, address).pointer_mut(pointer).unwrap();
        *object = with(object, fields);
        self
    }

    #[track_caller]
    pub fn analyze(&self) -> Analysis {
        self.analyze_with(&Options { list_noise: true, ..Options::default() })
    }

    #[track_caller]
    pub fn analyze_with(&self, options: &Options) -> Analysis {
        analyze(self.0.to_string().as_bytes(), options).unwrap()
    }
}

#[track_caller]
pub fn find<'a>(analysis: &'a Analysis, kind: Kind, address: &str) -> &'a Finding {
    let found = analysis.findings.iter().find(|finding| finding.kind == kind && finding.address == address);
    found.unwrap_or_else(|| panic!("no {kind} of {address} in {:#?}", lines(analysis)))
}

#[track_caller]
pub fn note<'a>(finding: &'a Finding, code: &str) -> &'a str {
    let found = finding.notes.iter().find(|note| note.code == code);
    &found.unwrap_or_else(|| panic!("no {code} in {finding:#?}")).text
}

/// Each finding as `kind severity address [data] [next apply] [paths] [+note]…`.
pub fn lines(analysis: &Analysis) -> Vec<String> {
    let line = |finding: &Finding| {
        let mut words = vec![finding.kind.to_string(), finding.severity.to_string(), finding.address.clone()];
        words.extend(finding.holds_data.then(|| "data".to_owned()));
        words.extend(finding.next_apply.map(|next| next.to_string()));
        words.extend((!finding.paths.is_empty()).then(|| finding.paths.join(",")));
        words.extend(finding.notes.iter().map(|note| format!("+{}", note.code)));
        words.join(" ")
    };
    analysis.findings.iter().map(line).collect()
}

#[track_caller]
pub fn assert_findings(plan: &Plan, expected: &[&str]) {
    assert_eq!(lines(&plan.analyze()), expected);
}

/// The same JSON with every object's keys in reverse order, across many lines.
pub fn reversed(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|(key, one)| format!("{} :\t{}", json!(key), reversed(one))).collect();
            format!("{{ {} }}", fields.into_iter().rev().collect::<Vec<_>>().join(" ,\r\n"))
        }
        Value::Array(elements) => format!("[ {} ]", elements.iter().map(reversed).collect::<Vec<_>>().join(" ,\n")),
        scalar => scalar.to_string(),
    }
}
