//! Memory does not follow the size of a plan.

use serde_json::{Value, json};

use crate::generated::{AWS, Recipe, TINY, peak_megabytes};
use crate::plan::{Plan, lines};
use crate::support::{Project, scaled, tools};

const MB: usize = 1_000_000;

/// Gives the peak megabytes and the findings, for a plan that comes through a pipe.
fn analyze_piped(project: &Project) -> (u64, Vec<Value>) {
    let line = format!("cat plan.json | '{}' analyze - --format json > report.json", tools::planwatch().display());
    let megabytes = peak_megabytes(project, &line);
    let mut report: Value = serde_json::from_str(&project.read("report.json")).unwrap();
    (megabytes, std::mem::take(report["findings"].as_array_mut().unwrap()))
}

#[test]
fn a_huge_single_line_plan_is_read_in_little_memory() {
    let project = Project::new();
    let recipes = [
        (AWS, scaled((60, 50), (500, 200))),
        (TINY, scaled((5, 50), (500, 200))),
        (Recipe { troubled_every: 1, ..AWS }, scaled((10, 50), (500, 300))),
    ];
    for (recipe, (size, limit)) in recipes {
        let replaced = recipe.write(&project.path("plan.json"), size * MB);
        let (megabytes, findings) = analyze_piped(&project);
        assert_eq!(findings.len(), 2 * replaced);
        assert!(megabytes < limit, "{megabytes} MB for {size} MB of {}", recipe.fixture);
    }
}

#[test]
fn one_huge_string_is_held_only_while_its_entry_is_read() {
    let (size, limit) = scaled((5, 60), (50, 200));
    let project = Project::new();
    for line in ["plain text", "escaped \"\n"] {
        let text = String::from_utf8(crate::plan::fixture("forced-replace", "plan.json")).unwrap();
        let escaped = json!(line).to_string().trim_matches('"').to_owned();
        let huge = escaped.repeat(size * MB / escaped.len());
        project.write("plan.json", text.replace("-7f3a-v2", &huge).replace("-7f3a-v1", &format!("{huge}!")));
        let (megabytes, findings) = analyze_piped(&project);
        assert_eq!(findings[0]["paths"], json!(["content"]));
        assert!(megabytes < limit, "{megabytes} MB");
    }
}

#[test]
fn a_map_with_many_changed_keys_is_compared_in_full() {
    let count = scaled(5_000, 500_000);
    let map = |value| json!({"data": Value::from_iter((0..count).map(|key| (format!("k{key}"), value)))});
    let plan = Plan::empty().drifted("x_y.a", map(1), map(2)).planned("x_y.a", &["update"], map(2), map(1));
    let analysis = plan.analyze();
    assert_eq!((lines(&analysis).len(), analysis.findings[0].paths.len()), (1, count));
}
