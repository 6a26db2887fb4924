//! Answers as CSV. Columns are named after the JSON's fields, and hold the same values.

use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::history::{Diff, ListedFinding, ListedRun, PlanFinding, ResourceHistory, WorkspaceStatus};

type Csv = anyhow::Result<String>;

pub fn findings(findings: &[ListedFinding]) -> Csv {
    let columns = "id workspace status severity kind address resource_type holds_data order reason drift next_apply \
        paths first_seen opened_at last_seen resolved_at outcome reopenings file line acknowledged.by \
        acknowledged.reason ignored";
    write(columns, findings)
}

pub fn runs(runs: &[ListedRun]) -> Csv {
    let columns = "id workspace status trigger speculative started_at finished_at commit toolchain.engine \
        toolchain.version route counts.resources counts.add counts.change counts.destroy news.opened news.changed \
        news.resolved timings.init_ms timings.plan_ms timings.show_ms failure.category failure.cause";
    write(columns, runs)
}

pub fn status(workspaces: &[WorkspaceStatus]) -> Csv {
    let columns = "name health open.critical open.high open.medium open.low open.info last_complete_at failing_since \
        next_run last_run.id last_run.failure.category last_run.failure.cause";
    write(columns, workspaces)
}

pub fn plan(findings: &[PlanFinding]) -> Csv {
    write("id severity kind address resource_type holds_data order reason drift next_apply paths file line", findings)
}

pub fn history(resources: &[ResourceHistory]) -> Csv {
    let events = resources.iter().flat_map(|resource| &resource.events);
    write("at workspace address kind event outcome severity paths finding run", events)
}

pub fn diff(diff: &Diff) -> Csv {
    let diff = serde_json::to_value(diff)?;
    let mut rows = Vec::new();
    for change in ["opened", "changed", "resolved", "unverified", "unchanged"] {
        for mut row in diff[change].as_array().cloned().unwrap_or_default() {
            row["change"] = json!(change);
            rows.push(row);
        }
    }
    write("change id severity kind address paths paths_removed paths_added outcome", rows)
}

fn write(columns: &str, rows: impl IntoIterator<Item = impl Serialize>) -> Csv {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(columns.split(' ').map(|column| column.replace('.', "_")))?;
    for row in rows {
        let row = serde_json::to_value(row)?;
        csv.write_record(
            columns.split(' ').map(|column| cell(column.split('.').fold(&row, |value, key| &value[key]))),
        )?;
    }
    Ok(String::from_utf8(csv.into_inner()?)?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        Value::String(text) => {
            let text = crate::render::text::terminal(text);
            // A spreadsheet would run it as a formula.
            let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
            if formula { format!("'{text}") } else { text.into_owned() }
        }
        other => other.to_string(),
    }
}
