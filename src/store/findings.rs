//! Writes what a run did to findings: their rows, revisions and events.

use jiff::Timestamp;

use super::batch::{Param, for_rows, params};
use super::columns::get;
use super::{Tx, past};
use crate::domain::diff::{Diff, Entry};
use crate::domain::finding::Kind;
use crate::domain::memory::{Tracked, Trail};
use crate::domain::news::FindingEvent;
use crate::domain::run::{Run, RunId};
use crate::domain::tracked::{Cause, EventKind, Outcome, Status, StoredFinding};

/// The point in a workspace's history at which something is written.
#[derive(Clone, Copy)]
struct Moment {
    /// The first run for which it holds.
    from_run: RunId,
    /// The run that brought it, if one did.
    run: Option<RunId>,
    at: Timestamp,
}

struct Version {
    stored: StoredFinding,
    trail: Trail,
}

const UPSERT: &str = "INSERT INTO findings (id, workspace, kind, address, deposed, resource_type, holds_data, severity, \
    trail, status, first_seen, opened_at, last_seen, revision) VALUES {rows} ON CONFLICT (id) DO UPDATE SET \
    address = excluded.address, resource_type = excluded.resource_type, holds_data = excluded.holds_data, \
    severity = excluded.severity, trail = excluded.trail, last_seen = excluded.last_seen, \
    opened_at = CASE WHEN findings.status = 'open' THEN findings.opened_at ELSE excluded.opened_at END, \
    reopenings = findings.reopenings + CASE WHEN findings.status = 'open' THEN 0 ELSE 1 END, \
    status = 'open', resolved_at = NULL, outcome = NULL";

impl Tx {
    /// Gives the run's events, worst first. `cause` goes to each finding that opens or changes.
    pub async fn record_diff(
        &mut self,
        run: &Run,
        diff: Diff<'_>,
        cause: Option<&Cause>,
        at: Timestamp,
    ) -> anyhow::Result<Vec<FindingEvent>> {
        let moment = Moment { from_run: run.id, run: Some(run.id), at };
        let lost = self.open(&run.workspace, diff.lost, cause, moment).await?;
        let ended = diff.resolved.into_iter().map(|(tracked, outcome)| (tracked.stored.clone(), outcome));
        let ended = ended.chain(lost.into_iter().map(|event| (event.finding, Outcome::Applied))).collect();
        let mut events = self.resolve(ended, moment).await?;

        let mut news = self.open(&run.workspace, diff.opened, cause, moment).await?;
        news.extend(self.change(diff.changed, cause, moment).await?);
        self.add_events(&news, moment).await?;
        self.keep(diff.standing, moment).await?;

        events.extend(news);
        // The sort is stable, so a finding that is resolved and reopened keeps that order.
        events.sort_by(|a, b| {
            let place = |event: &FindingEvent| (std::cmp::Reverse(event.severity()), event.finding.finding.kind);
            (place(a), &a.finding.finding.address).cmp(&(place(b), &b.finding.finding.address))
        });
        Ok(events)
    }

    /// Ends a finding that only waited for someone's word: a guard that is gone, or drift that an apply stored.
    pub async fn close_if_held(&mut self, finding_id: &str, now: Timestamp) -> anyhow::Result<Option<FindingEvent>> {
        let sql = format!(
            "SELECT last_run FROM workspaces WHERE name = (SELECT workspace FROM findings WHERE id = $1){}",
            self.dialect.for_update()
        );
        let workspace = self.fetch(sql, params![finding_id]).await?;
        let open = self.fetch(past::select_open("f.id = $2"), params![now, finding_id]).await?;
        let held = open.first().map(past::tracked).transpose()?.filter(|tracked| tracked.trail.held);
        let (Some(workspace), Some(Tracked { stored, .. })) = (workspace.first(), held) else { return Ok(None) };
        let outcome = if stored.finding.kind == Kind::Drift { Outcome::Absorbed } else { Outcome::Applied };
        let moment = Moment { from_run: get::<i64>(workspace, "last_run")? + 1, run: None, at: now };
        Ok(self.resolve(vec![(stored, outcome)], moment).await?.pop())
    }

    async fn open(
        &mut self,
        workspace: &str,
        entries: Vec<Entry>,
        cause: Option<&Cause>,
        moment: Moment,
    ) -> anyhow::Result<Vec<FindingEvent>> {
        let identified = self.identify(workspace, &entries).await?;
        let news = identified.into_iter().zip(entries).map(|(known, Entry { finding, trail })| {
            let stored = StoredFinding {
                id: known.id,
                workspace: workspace.to_owned(),
                status: Status::Open,
                finding,
                first_seen: known.first_seen.unwrap_or(moment.at),
                last_seen: moment.at,
                resolved_at: None,
                outcome: None,
                cause: cause.cloned(),
                acknowledged: None,
                ignored: None,
            };
            (
                if known.first_seen.is_some() { EventKind::Reopened } else { EventKind::Opened },
                Version { stored, trail },
            )
        });
        self.tell(news.collect(), moment).await
    }

    async fn change(
        &mut self,
        changed: Vec<(&Tracked, Entry)>,
        cause: Option<&Cause>,
        moment: Moment,
    ) -> anyhow::Result<Vec<FindingEvent>> {
        let news = changed.into_iter().map(|(tracked, entry)| {
            let mut version = next_version(tracked, entry, moment);
            version.stored.cause = cause.cloned();
            version.stored.acknowledged = None;
            (EventKind::Changed, version)
        });
        self.tell(news.collect::<Vec<_>>(), moment).await
    }

    /// Writes versions that are news, which ends their acknowledgements.
    async fn tell(&mut self, news: Vec<(EventKind, Version)>, moment: Moment) -> anyhow::Result<Vec<FindingEvent>> {
        let (kinds, versions): (Vec<_>, Vec<_>) = news.into_iter().unzip();
        self.write(&versions, moment).await?;
        self.revise(&versions, moment).await?;
        let sql = "UPDATE acknowledgements SET ended_at = $1 WHERE ended_at IS NULL AND finding IN ({rows})";
        for_rows(&mut self.inner, sql, &params![moment.at], "?", ids(&versions)).await?;
        let event = |(event, version): (_, Version)| FindingEvent { event, outcome: None, finding: version.stored };
        Ok(kinds.into_iter().zip(versions).map(event).collect())
    }

    /// Writes as little as will do: most standing findings need only a new `last_seen`.
    async fn keep(&mut self, standing: Vec<(&Tracked, Entry)>, moment: Moment) -> anyhow::Result<()> {
        let (mut reworded, mut retraced, mut same) = (Vec::new(), Vec::new(), Vec::new());
        for (tracked, entry) in standing {
            if entry.finding != tracked.stored.finding {
                reworded.push(next_version(tracked, entry, moment));
            } else if entry.trail != tracked.trail {
                retraced.push(next_version(tracked, entry, moment));
            } else {
                same.push(params![&*tracked.stored.id]);
            }
        }
        self.write(&reworded, moment).await?;
        self.revise(&reworded, moment).await?;
        self.write(&retraced, moment).await?;
        let sql = "UPDATE findings SET last_seen = $1 WHERE id IN ({rows})";
        for_rows(&mut self.inner, sql, &params![moment.at], "?", same).await?;
        Ok(())
    }

    async fn resolve(
        &mut self,
        ended: Vec<(StoredFinding, Outcome)>,
        moment: Moment,
    ) -> anyhow::Result<Vec<FindingEvent>> {
        for outcome in Outcome::ALL {
            let ids = ended.iter().filter(|(_, one)| one == outcome).map(|(stored, _)| params![&*stored.id]).collect();
            let sql = "UPDATE findings SET status = 'resolved', resolved_at = $1, outcome = $2, trail = '{}' WHERE id IN ({rows})";
            for_rows(&mut self.inner, sql, &params![moment.at, outcome.as_str()], "?", ids).await?;
        }
        self.end_revisions(ended.iter().map(|(stored, _)| params![&*stored.id]).collect(), moment).await?;
        let event = |(stored, outcome)| FindingEvent {
            event: EventKind::Resolved,
            outcome: Some(outcome),
            finding: StoredFinding {
                status: Status::Resolved,
                resolved_at: Some(moment.at),
                outcome: Some(outcome),
                ..stored
            },
        };
        let events: Vec<_> = ended.into_iter().map(event).collect();
        self.add_events(&events, moment).await?;
        Ok(events)
    }

    async fn write(&mut self, versions: &[Version], moment: Moment) -> anyhow::Result<()> {
        let mut rows = Vec::new();
        for Version { stored, trail } in versions {
            let finding = &stored.finding;
            rows.push(params![
                &*stored.id,
                &*stored.workspace,
                finding.kind.as_str(),
                &*finding.address,
                finding.deposed.as_deref().unwrap_or(""),
                &*finding.resource_type,
                finding.holds_data,
                finding.severity as i64,
                serde_json::to_string(trail)?,
            ]);
        }
        let row = "(?, ?, ?, ?, ?, ?, ?, ?, ?, 'open', $1, $1, $1, 0)";
        for_rows(&mut self.inner, UPSERT, &params![moment.at], row, rows).await?;
        Ok(())
    }

    async fn revise(&mut self, versions: &[Version], moment: Moment) -> anyhow::Result<()> {
        self.end_revisions(ids(versions), moment).await?;
        let mut rows = Vec::new();
        for Version { stored, .. } in versions {
            rows.push(params![
                &*stored.id,
                &*stored.workspace,
                stored.finding.kind.as_str(),
                &*stored.finding.address,
                stored.finding.severity as i64,
                serde_json::to_string(&stored.finding)?,
                stored.cause.as_ref().map(serde_json::to_string).transpose()?,
            ]);
        }
        let sql = "INSERT INTO revisions (finding, workspace, kind, address, severity, body, cause, from_run, from_time) \
            VALUES {rows}";
        for_rows(&mut self.inner, sql, &params![moment.from_run, moment.at], "(?, ?, ?, ?, ?, ?, ?, $1, $2)", rows)
            .await?;
        let sql = "UPDATE findings SET revision = (SELECT MAX(id) FROM revisions WHERE finding = findings.id) \
            WHERE id IN ({rows})";
        for_rows(&mut self.inner, sql, &[], "?", ids(versions)).await?;
        Ok(())
    }

    async fn end_revisions(&mut self, ids: Vec<[Param; 1]>, moment: Moment) -> anyhow::Result<()> {
        let sql = "UPDATE revisions SET to_run = $1, to_time = $2 \
            WHERE id IN (SELECT revision FROM findings WHERE id IN ({rows})) AND to_run IS NULL";
        for_rows(&mut self.inner, sql, &params![moment.from_run, moment.at], "?", ids).await?;
        Ok(())
    }

    async fn add_events(&mut self, events: &[FindingEvent], moment: Moment) -> anyhow::Result<()> {
        let values = |one: &FindingEvent| {
            params![&*one.finding.id, &*one.finding.id, one.event.as_str(), one.outcome.map(Outcome::as_str)]
        };
        let sql = "INSERT INTO events (finding, revision, event, outcome, run, at) VALUES {rows}";
        let row = "(?, (SELECT revision FROM findings WHERE id = ?), ?, ?, $1, $2)";
        let rows = events.iter().map(values).collect();
        for_rows(&mut self.inner, sql, &params![moment.run, moment.at], row, rows).await?;
        Ok(())
    }
}

fn next_version(tracked: &Tracked, Entry { finding, trail }: Entry, moment: Moment) -> Version {
    Version { stored: StoredFinding { finding, last_seen: moment.at, ..tracked.stored.clone() }, trail }
}

fn ids(versions: &[Version]) -> Vec<[Param; 1]> {
    versions.iter().map(|version| params![&*version.stored.id]).collect()
}
