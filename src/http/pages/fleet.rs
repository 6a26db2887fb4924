//! Every workspace, and one of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;
use utoipa::IntoParams;

use super::chart::Chart;
use super::{Rendered, Visit, render};
use crate::app::{App, alerts, history, scan};
use crate::config::http::Page;
use crate::domain::failure::Step;
use crate::domain::history::{
    FindingList, FindingQuery, Health, Paging, RunList, RunMark, RunQuery, Scope, SeverityCounts, WorkspaceStatus,
};
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::query::{Params, keep_page};
use crate::http::questions::{self, ScopeParams};
use crate::render::words;

const RUNS_IN_STRIP: u32 = 14;
const ROWS_PER_THREAD: usize = 50;
const LISTED_ON_WORKSPACE: Paging = Paging::first(10);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Narrowing {
    /// Part of a name.
    #[serde(default)]
    q: String,
    health: Option<Health>,
}

#[derive(Template)]
#[template(path = "fleet.html")]
struct FleetPage {
    v: Visit,
    list: Listing,
    chart: Chart,
    channel_problems: Vec<String>,
    paging: Paging,
}

impl FleetPage {
    fn rows(&self) -> askama::Result<Vec<String>> {
        let workspaces = self.list.workspaces.par_iter().with_min_len(ROWS_PER_THREAD);
        workspaces.map(|w| FleetRow { v: &self.v, w, strip: self.list.strips.get(&w.name) }.render()).collect()
    }
}

#[derive(Template)]
#[template(path = "fleet_row.html")]
struct FleetRow<'a> {
    v: &'a Visit,
    w: &'a WorkspaceStatus,
    strip: Option<&'a Vec<RunMark>>,
}

#[derive(Default)]
struct Totals {
    workspaces: usize,
    open: SeverityCounts,
    health: BTreeMap<Health, usize>,
}

impl Totals {
    fn of(workspaces: &[WorkspaceStatus]) -> Self {
        let mut totals = Self { workspaces: workspaces.len(), ..Self::default() };
        for workspace in workspaces {
            *totals.health.entry(workspace.health).or_default() += 1;
            workspace.open_by_kind.iter().for_each(|open| totals.open.add(open.severity, open.count.cast_signed()));
        }
        totals
    }

    fn health_tiles(&self) -> [(Health, &'static str, usize); 4] {
        [
            (Health::Failing, "Failing"),
            (Health::Stale, "Stale"),
            (Health::Unchecked, "Never checked"),
            (Health::Ok, "Checked"),
        ]
        .map(|(health, name)| (health, name, self.health.get(&health).copied().unwrap_or(0)))
    }
}

pub async fn fleet(
    State(web): State<Arc<Web>>,
    v: Visit,
    Params(scope): Params<ScopeParams>,
    Params(narrowing): Params<Narrowing>,
    paging: Paging,
) -> Rendered {
    let (app, scope) = (&web.app, scope.into());
    let (listing, chart, channels) = tokio::join!(
        Listing::load(app, &scope, narrowing, paging, v.now),
        Chart::load(app, &scope, v.now),
        alerts::channel_status(app)
    );
    let channel_problems = channels?.iter().filter_map(|channel| channel.problem()).collect();
    render(FleetPage { list: listing?, chart: chart?, channel_problems, paging, v })
}

struct Listing {
    /// Of all that the labels select, whatever the search and the page.
    totals: Totals,
    matching: usize,
    workspaces: Vec<WorkspaceStatus>,
    strips: foldhash::HashMap<String, Vec<RunMark>>,
    next_offset: Option<u32>,
}

impl Listing {
    async fn load(
        app: &App,
        scope: &Scope,
        Narrowing { q, health }: Narrowing,
        paging: Paging,
        now: Timestamp,
    ) -> Result<Self, Problem> {
        let mut workspaces = history::status(app, scope, now).await?;
        let totals = Totals::of(&workspaces);
        let part = q.trim().to_lowercase();
        workspaces
            .retain(|one| one.name.to_lowercase().contains(&part) && health.is_none_or(|health| one.health == health));
        let (matching, next_offset) = (workspaces.len(), keep_page(&mut workspaces, paging));
        let names: Vec<String> = workspaces.iter().map(|one| one.name.clone()).collect();
        let strips = history::recent_runs(app, &names, RUNS_IN_STRIP).await?;
        Ok(Self { totals, matching, workspaces, strips, next_offset })
    }
}

#[derive(Template)]
#[template(path = "workspace.html")]
struct WorkspacePage {
    v: Visit,
    w: WorkspaceStatus,
    schedule: Option<String>,
    scannable: bool,
    step: Option<Step>,
    chart: Chart,
    open: FindingList,
    recent: RunList,
}

impl WorkspacePage {
    /// What the scan is doing, and its place among five stages.
    fn progress(&self) -> Option<(&'static str, u8)> {
        Some(match (self.w.running, self.step) {
            (None, _) => return self.w.requested.then_some(("Waiting for a free worker", 0)),
            (_, Some(Step::Source)) => ("Fetching the code", 1),
            (_, Some(Step::Init)) => ("Initialising", 2),
            // Another replica's step is not known here.
            (_, Some(Step::Plan) | None) => ("Planning", 3),
            (_, Some(Step::Show)) => ("Reading the plan", 4),
        })
    }
}

pub async fn workspace(State(web): State<Arc<Web>>, v: Visit, Path(name): Path<String>) -> Rendered {
    let (app, scope) = (&web.app, Scope::of(&name));
    // First, so that a page that shows a scan as over also shows what it found.
    let w = questions::workspace(app, &name, v.now).await?;
    let findings = FindingQuery { scope: scope.clone(), ..FindingQuery::default() };
    let runs = RunQuery { scope: scope.clone(), ..RunQuery::default() };
    let (chart, open, recent) = tokio::join!(
        Chart::load(app, &scope, v.now),
        history::findings(app, &findings, LISTED_ON_WORKSPACE, v.now),
        history::runs(app, &runs, LISTED_ON_WORKSPACE, v.now),
    );
    render(WorkspacePage {
        w,
        schedule: v.config.workspaces.get(&name).and_then(|one| Some(one.schedule.as_ref()?.to_string())),
        scannable: scan::scannable(app, &name).is_ok(),
        step: app.step(&name),
        chart: chart?,
        open: open?,
        recent: recent?,
        v,
    })
}

pub async fn scan(State(web): State<Arc<Web>>, v: Visit, Path(name): Path<String>) -> Result<Redirect, Problem> {
    scan::request(&web.app, &name).await?;
    Ok(v.redirect(Page::Workspace(&name)))
}
