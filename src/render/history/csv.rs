//! Answers as CSV. Columns are named after the JSON's fields, and hold the same values.

use std::fmt::{Display, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::history::{Diff, ListedFinding, ListedRun, PlanFinding, ResourceHistory, WorkspaceStatus};
use crate::render::text::terminal;

type Csv = anyhow::Result<String>;

pub fn findings(findings: &[ListedFinding]) -> Csv {
    let mut sheet = Sheet::default();
    findings.iter().try_for_each(|finding| sheet.add_finding(finding))?;
    findings_from(vec![sheet])
}

/// One file of sheets that [`Sheet::add_finding`] filled.
pub fn findings_from(sheets: Vec<Sheet>) -> Csv {
    let header = Sheet::with_header(
        "id workspace status severity kind address resource_type holds_data order reason drift next_apply paths \
         first_seen opened_at last_seen resolved_at outcome reopenings file line acknowledged.by acknowledged.reason \
         ignored",
    )?;
    Ok([header].into_iter().chain(sheets).map(Sheet::finish).collect::<Result<Vec<_>, _>>()?.concat())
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
        for column in columns.split(' ') {
            sheet.text(&plain(column.split('.').fold(&row, |value, key| &value[key])));
        }
        sheet.end_row()?;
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

pub struct Sheet {
    csv: csv::Writer<Vec<u8>>,
    rows: usize,
    row: csv::ByteRecord,
    cell: String,
}

impl Default for Sheet {
    fn default() -> Self {
        Self { csv: csv::Writer::from_writer(Vec::new()), rows: 0, row: csv::ByteRecord::new(), cell: String::new() }
    }
}

impl Sheet {
    /// Spelled out, since a fleet has thousands of findings and going through their JSON takes five times as long.
    pub fn add_finding(
        &mut self,
        ListedFinding { stored, opened_at, reopenings }: &ListedFinding,
    ) -> anyhow::Result<()> {
        let finding = &stored.finding;
        let (by, why) = stored.acknowledged.as_ref().map(|one| (&one.by, &one.reason)).unzip();
        self.text(&stored.id).text(&stored.workspace).own(stored.status).own(finding.severity).own(finding.kind);
        self.text(&finding.address).text(&finding.resource_type).own(finding.holds_data).maybe_own(finding.order);
        self.maybe_text(finding.reason.as_ref()).maybe_own(finding.drift).maybe_own(finding.next_apply);
        self.text(&finding.paths.join(" ")).own(stored.first_seen).own(opened_at).own(stored.last_seen);
        self.maybe_own(stored.resolved_at).maybe_own(stored.outcome).own(reopenings);
        self.maybe_text(finding.file.as_ref()).maybe_own(finding.line);
        Ok(self.maybe_text(by).maybe_text(why).maybe_text(stored.ignored.as_ref()).end_row()?)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn with_header(columns: &str) -> csv::Result<Self> {
        let mut sheet = Self::default();
        sheet.csv.write_record(columns.split(' ').map(|column| column.replace('.', "_")))?;
        Ok(sheet)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        let mut text = terminal(text);
        // A spreadsheet would run it as a formula.
        if text.trim_start().starts_with(['=', '+', '-', '@']) {
            text.to_mut().insert(0, '\'');
        }
        self.row.push_field(text.as_bytes());
        self
    }

    fn maybe_text(&mut self, text: Option<&String>) -> &mut Self {
        self.text(text.map_or("", String::as_str))
    }

    /// A name, number or time of our own, which needs no guard.
    fn own(&mut self, value: impl Display) -> &mut Self {
        self.maybe_own(Some(value))
    }

    fn maybe_own(&mut self, value: Option<impl Display>) -> &mut Self {
        self.cell.clear();
        if let Some(value) = value {
            _ = write!(self.cell, "{value}");
        }
        self.row.push_field(self.cell.as_bytes());
        self
    }

    fn end_row(&mut self) -> csv::Result<()> {
        self.csv.write_byte_record(&self.row)?;
        self.row.clear();
        self.rows += 1;
        Ok(())
    }

    fn finish(self) -> Csv {
        Ok(String::from_utf8(self.csv.into_inner()?)?)
    }
}
