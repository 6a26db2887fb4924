//! Builds the periodic report and queues it when it is due.

use jiff::{SignedDuration, Timestamp};

use super::App;
use super::history::{self, Answer, QueryError, Selection};
use crate::config::http::Page;
use crate::config::reports::ScheduledReport;
use crate::domain::history::{FindingQuery, Paging, Scope, Window};
use crate::domain::report::{Facts, Report, ReportList, sections};
use crate::render;

/// As many entries in a section as a meeting gets through.
pub const ENTRIES_SHOWN: u32 = 10;
const WEEKS_OF_TREND: u8 = 8;
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The report as it would be now. `since` is a time as typed, a week ago when absent; `most` caps each section.
pub async fn preview(app: &App, scope: &Scope, since: Option<&str>, most: u32, now: Timestamp) -> Answer<Report> {
    let window = Window::parse(since, None, now, &app.config().timezone)?;
    if window.is_some_and(Window::is_empty) {
        return Err(QueryError::Invalid("since lies in the future; write it like 7d".to_owned()));
    }
    let selection = Selection::load(app, scope, now).await?;
    let window = window.unwrap_or(Window { since: now - WEEK, until: now });
    build(app, selection, [&scope.workspace[..], &scope.label].concat(), window, most).await
}

pub async fn sent_reports(app: &App, paging: Paging) -> Answer<ReportList> {
    let mut reports = app.store.sent_reports(paging).await?;
    let next_offset = paging.cut(&mut reports);
    Ok(ReportList { reports, next_offset })
}

pub async fn sent_report(app: &App, id: i64) -> Answer<Report> {
    let report = app.store.sent_report(id).await?;
    report.ok_or_else(|| QueryError::NotFound(format!("there is no report {id}; it may be past the retention")))
}

/// Queues each report whose time has come, exactly once. Slots missed while down make one late report.
pub async fn queue_due(app: &App, now: Timestamp) -> anyhow::Result<()> {
    let config = app.config();
    let done = app.store.report_schedules().await?;
    for scheduled in &config.reports.scheduled {
        let Some(done_until) = done.get(&scheduled.name) else {
            let mut tx = app.store.begin().await?;
            tx.start_report_schedule(&scheduled.name, now).await?;
            tx.commit().await?;
            continue;
        };
        if let Some(slot) = scheduled.schedule.latest_by(now, &config.timezone).filter(|slot| slot > done_until) {
            queue(app, scheduled, slot, now).await?;
        }
    }
    Ok(())
}

async fn queue(app: &App, scheduled: &ScheduledReport, slot: Timestamp, now: Timestamp) -> anyhow::Result<()> {
    let config = app.config();
    let asked = scheduled.since.map(|length| now.checked_sub(length).unwrap_or_default());
    let slot_before = || scheduled.schedule.latest_by(slot - SignedDuration::from_secs(1), &config.timezone);
    let since = asked.or(app.store.reported_until(&scheduled.name).await?).or_else(slot_before).unwrap_or(now - WEEK);

    // Labels that no workspace carries make a report that says so, rather than none.
    let mut selection = Selection::load(app, &Scope::default(), now).await?;
    if !scheduled.labels.is_empty() {
        selection.narrow(|record| scheduled.labels.iter().all(|(key, value)| record.labels.get(key) == Some(value)));
    }
    let scope = scheduled.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let mut report = build(app, selection, scope, Window { since, until: now }, ENTRIES_SHOWN).await?;
    report.name = Some(scheduled.name.clone());

    let mut tx = app.store.begin().await?;
    let Some(id) = tx.claim_report(&report, &scheduled.name, slot).await? else { return Ok(()) };
    report.link = config.http.link(Page::Report(id));
    super::alerts::queue_report(&mut tx, &config, &scheduled.channels, &report, now).await?;
    tx.commit().await?;
    tracing::info!(report = scheduled.name, "report queued");
    app.news_queued.notify_one();
    Ok(())
}

async fn build(app: &App, mut selection: Selection, scope: Vec<String>, window: Window, most: u32) -> Answer<Report> {
    selection.drop_removed();
    let (config, names, now) = (&selection.config, selection.names(), window.until);
    let everything_open = FindingQuery::default().check(now, &config.timezone)?;
    let (mut open, mut resolved, lapses) = tokio::try_join!(
        app.store.search_findings(&everything_open, names, Paging::ALL, now),
        app.store.resolutions(names, window),
        app.store.past_lapses(names, window),
    )?;
    open.iter_mut().chain(&mut resolved).for_each(|finding| selection.mark_ignored(finding));
    let (workspaces, trend) = tokio::try_join!(
        history::statuses(app, &selection, now),
        history::trend_of(app, selection.names(), WEEKS_OF_TREND, 7, now),
    )?;
    let rules = config.alerts.rules.ignore.iter();
    let sections = sections(Facts {
        window,
        workspaces,
        open,
        resolved,
        lapses,
        expiring_rules: rules.filter_map(|rule| Some((rule.expires?, rule.reason.clone()))).collect(),
        trend,
        link: &|id| config.http.link(Page::Finding(id)),
        most: most as usize,
    });
    let (verdict, tone) = render::report::verdict(&sections);
    let timezone = config.timezone.iana_name().unwrap_or("UTC").to_owned();
    Ok(Report { name: None, scope, since: window.since, until: now, timezone, link: None, verdict, tone, sections })
}
