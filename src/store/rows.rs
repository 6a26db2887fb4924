//! The columns of a run and of a finding, and how a row of them is read.

use super::columns::{Json, Named, Row, get, maybe};
use crate::domain::acknowledgement::Acknowledgement;
use crate::domain::analysis::Counts;
use crate::domain::run::{Run, Timings};
use crate::domain::tracked::StoredFinding;

/// Selects runs as `r`.
pub(super) const SELECT_RUNS: &str =
    "SELECT r.*, t.body AS toolchain_body FROM runs r LEFT JOIN toolchains t ON t.id = r.toolchain";

pub(super) fn run(row: &(impl Row + ?Sized)) -> anyhow::Result<Run> {
    Ok(Run {
        id: get(row, "id")?,
        workspace: get(row, "workspace")?,
        trigger: get::<Named<_>>(row, "triggered_by")?.0,
        status: get::<Named<_>>(row, "status")?.0,
        speculative: get(row, "speculative")?,
        started_at: get(row, "started_at")?,
        finished_at: maybe(row, "finished_at")?,
        commit: maybe(row, "commit_id")?,
        toolchain: maybe::<Json<_>>(row, "toolchain_body")?.map(|json| json.0).unwrap_or_default(),
        route: maybe::<Named<_>>(row, "route")?.map(|named| named.0),
        serial: maybe(row, "state_serial")?,
        counts: Counts {
            resources: get(row, "resources")?,
            add: get(row, "to_add")?,
            change: get(row, "to_change")?,
            destroy: get(row, "to_destroy")?,
            noise: get(row, "noise")?,
        },
        timings: Timings {
            init_ms: maybe(row, "init_ms")?,
            plan_ms: maybe(row, "plan_ms")?,
            show_ms: maybe(row, "show_ms")?,
        },
        failure: maybe::<Json<_>>(row, "failure")?.map(|json| json.0),
    })
}

/// Of a finding `f`, one of its revisions `v`, and its acknowledgement `a`.
pub(super) const FINDING_COLUMNS: &str = "f.id, f.workspace, f.status, f.first_seen, f.last_seen, f.resolved_at, \
    f.outcome, v.body, v.cause, a.who AS ack_by, a.reason AS ack_reason, a.at AS ack_at, a.until AS ack_until";

/// Findings as they last stood, with the acknowledgement in force at the time `$1`.
pub(super) const LATEST_FINDINGS: &str = "findings f JOIN revisions v ON v.id = f.revision \
    LEFT JOIN acknowledgements a ON a.finding = f.id AND a.ended_at IS NULL AND (a.until IS NULL OR a.until > $1)";

pub(super) fn finding(row: &(impl Row + ?Sized)) -> anyhow::Result<StoredFinding> {
    let acknowledged = match maybe(row, "ack_by")? {
        Some(by) => Some(Acknowledgement {
            by,
            reason: get(row, "ack_reason")?,
            at: get(row, "ack_at")?,
            until: maybe(row, "ack_until")?,
        }),
        None => None,
    };
    Ok(StoredFinding {
        id: get(row, "id")?,
        workspace: get(row, "workspace")?,
        status: get::<Named<_>>(row, "status")?.0,
        finding: get::<Json<_>>(row, "body")?.0,
        first_seen: get(row, "first_seen")?,
        last_seen: get(row, "last_seen")?,
        resolved_at: maybe(row, "resolved_at")?,
        outcome: maybe::<Named<_>>(row, "outcome")?.map(|named| named.0),
        cause: maybe::<Json<_>>(row, "cause")?.map(|json| json.0),
        acknowledged,
        ignored: None,
    })
}
