//! Answers as CSV. Columns are named after the JSON's fields, and hold the same values.

use std::fmt::{Display, Write};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::history::{Diff, ListedFinding, ListedRun, PlanFinding, ResourceHistory, WorkspaceStatus};
use crate::render::text::terminal;

type Csv = anyhow::Result<String>;

const ROWS_PER_THREAD: usize = 500;

pub fn findings(findings: &[ListedFinding]) -> Csv {
    let header = Sheet::with_header(
        "id workspace status severity kind address resource_type holds_data order reason drift next_apply paths \
         first_seen opened_at last_seen resolved_at outcome reopenings file line acknowledged.by acknowledged.reason \
         ignored",
    )?;
    let rows: Vec<String> = findings.par_chunks(ROWS_PER_THREAD).map(finding_rows).collect::<Result<_, _>>()?;
    Ok(header.finish()? + &rows.concat())
}

/// Spelled out, since a fleet has thousands of findings and going through their JSON takes five times as long.
fn finding_rows(findings: &[ListedFinding]) -> Csv {
    fn maybe(value: &Option<impl Display>) -> &dyn Display {
        value.as_ref().map_or(&"", |value| value)
    }
    let mut sheet = Sheet::new();
    for ListedFinding { stored, opened_at, reopenings } in findings {
        let finding = &stored.finding;
        let (by, why) = stored.acknowledged.as_ref().map(|one| (&one.by, &one.reason)).unzip();
        let cells: [&dyn Display; _] = [
            &stored.id,
            &stored.workspace,
            &stored.status,
            &finding.severity,
            &finding.kind,
            &finding.address,
            &finding.resource_type,
            &finding.holds_data,
            maybe(&finding.order),
            maybe(&finding.reason),
            maybe(&finding.drift),
            maybe(&finding.next_apply),
            &finding.paths.join(" "),
            &stored.first_seen,
            opened_at,
            &stored.last_seen,
            maybe(&stored.resolved_at),
            maybe(&stored.outcome),
            reopenings,
            maybe(&finding.file),
            maybe(&finding.line),
            maybe(&by),
            maybe(&why),
            maybe(&stored.ignored),
        ];
        sheet.add(cells)?;
    }
    sheet.finish()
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
    let mut sheet = Sheet::with_header(columns)?;
    for row in rows {
        let row = serde_json::to_value(row)?;
        sheet.add(columns.split(' ').map(|column| plain(column.split('.').fold(&row, |value, key| &value[key]))))?;
    }
    sheet.finish()
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

struct Sheet {
    csv: csv::Writer<Vec<u8>>,
    cell: String,
}

impl Sheet {
    fn new() -> Self {
        Self { csv: csv::Writer::from_writer(Vec::new()), cell: String::new() }
    }

    fn with_header(columns: &str) -> anyhow::Result<Self> {
        let mut sheet = Self::new();
        sheet.add(columns.split(' ').map(|column| column.replace('.', "_")))?;
        Ok(sheet)
    }

    fn add(&mut self, cells: impl IntoIterator<Item = impl Display>) -> anyhow::Result<()> {
        for value in cells {
            self.cell.clear();
            write!(self.cell, "{value}")?;
            let mut text = terminal(&self.cell);
            // A spreadsheet would run it as a formula.
            if text.trim_start().starts_with(['=', '+', '-', '@']) {
                text.to_mut().insert(0, '\'');
            }
            self.csv.write_field(&*text)?;
        }
        Ok(self.csv.write_record(None::<&[u8]>)?)
    }

    fn finish(self) -> Csv {
        Ok(String::from_utf8(self.csv.into_inner()?)?)
    }
}
