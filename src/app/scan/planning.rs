//! One try at a plan: copy the source, plan through the relay where that is safe, and analyze.

use std::sync::Arc;

use jiff::Timestamp;

use super::Claim;
use crate::analyze::{Options, analyze};
use crate::app::App;
use crate::app::lease::Lease;
use crate::app::record::Finished;
use crate::config::Workspace;
use crate::domain::analysis::Analysis;
use crate::domain::diff;
use crate::domain::digest::Digest;
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::finding::Finding;
use crate::domain::memory::Past;
use crate::domain::relay::{self, LastOrdinary};
use crate::domain::run::{Engine, Route, Run};
use crate::source::{Checkout, modules};
use crate::terraform::{Job, SavedPlan, Session, Stop};

pub(super) struct Planned {
    pub finished: Finished,
    /// There is news, but the state changed meanwhile, so it may be an apply seen half-way.
    pub state_moved: bool,
}

/// Fills in `run` as it goes, so that a failure still tells its commit, versions and timings.
pub(super) async fn plan(
    lease: &Lease,
    claim: &Claim,
    past: &Past,
    run: &mut Run,
    show_errors: bool,
) -> Result<Planned, Stop> {
    let (app, workspace) = (&*lease.app, &claim.workspace);
    app.set_step(&workspace.name, Some(Step::Source));
    let checkout = claim.cancel.run_until_cancelled(app.sources.checkout(workspace)).await;
    let checkout = checkout.ok_or(Stop::Interrupted)?.map_err(Stop::Failed)?;
    run.commit.clone_from(&checkout.commit);

    app.set_step(&workspace.name, Some(Step::Init));
    let job = Job {
        workspace: workspace.clone(),
        original: checkout.original.clone(),
        copy: checkout.copy.clone(),
        hidden_env: app.config().hidden_from(workspace),
        cancel: claim.cancel.clone(),
        show_errors,
    };
    let session = app.runner.prepare(job).await?;
    run.toolchain = session.toolchain().clone();

    let (copy, original) = &checkout.roots;
    let options = Options {
        copy_of: Some((copy.display().to_string(), original.display().to_string())),
        skip_preamble: session.toolchain().engine == Some(Engine::Terragrunt),
        ..app.analyzer_options(past, &lease.key)
    };
    let key = lease.holder.key;
    let mut planner = Planner { app, workspace, past, checkout: &checkout, session, options, key, run: run.clone() };
    let planned = planner.settle().await;
    run.timings = planner.session.timings();
    let mut planned = planned?;
    planned.finished.run.timings = run.timings;
    Ok(planned)
}

struct Planner<'a> {
    app: &'a App,
    workspace: &'a Arc<Workspace>,
    past: &'a Past,
    checkout: &'a Checkout,
    session: Session,
    options: Options,
    key: Digest,
    run: Run,
}

impl Planner<'_> {
    async fn settle(&mut self) -> Result<Planned, Stop> {
        let mut finished = match self.route() {
            Route::Relay => self.through_relay().await?,
            route => self.ordinary(route, None).await?,
        };
        let (has_news, alerts) = self.news(&finished);
        if has_news {
            let then = self.past.memory.last_complete.as_ref().and_then(|last| last.commit.as_ref());
            if let Some((from, to)) = then.zip(self.run.commit.as_ref()).filter(|(from, to)| from != to) {
                finished.commits = self.app.sources.commits(self.workspace, from, to).await;
            }
        }
        let state_moved = alerts && self.state_moved(finished.run.serial).await;
        Ok(Planned { finished, state_moved })
    }

    fn route(&self) -> Route {
        if !self.workspace.relay {
            return Route::RelayOff;
        }
        match relay::route(self.past.memory.last_ordinary.as_ref(), &self.run.toolchain, Timestamp::now()) {
            Route::Relay if !self.session.can_relay() => Route::Unsupported,
            route => route,
        }
    }

    /// Nobody hears news on the relay's word alone, unless no ordinary plan can be had.
    async fn through_relay(&mut self) -> Result<Finished, Stop> {
        self.app.set_step(&self.workspace.name, Some(Step::Plan));
        let relayed = match self.session.plan_through_relay(&self.past.memory.types).await {
            Ok(plan) if plan.failure.is_none() => self.read(plan, Route::Relay).await,
            Ok(_) => return self.ordinary(Route::RelayTrouble, None).await,
            Err(stop) => Err(stop),
        };
        let mut relayed = match relayed {
            Ok(relayed) if is_complete(&relayed) => relayed,
            Err(Stop::Interrupted) => return Err(Stop::Interrupted),
            _ => return self.ordinary(Route::RelayTrouble, None).await,
        };
        if !self.news(&relayed).0 {
            return Ok(relayed);
        }
        match self.ordinary(Route::Confirmed, Some(findings(&relayed))).await {
            Ok(confirmed) if is_complete(&confirmed) => Ok(confirmed),
            Err(Stop::Interrupted) => Err(Stop::Interrupted),
            _ => {
                relayed.run.route = Some(Route::Unconfirmed);
                Ok(relayed)
            }
        }
    }

    async fn ordinary(&mut self, route: Route, relayed: Option<&[Finding]>) -> Result<Finished, Stop> {
        self.app.set_step(&self.workspace.name, Some(Step::Plan));
        let plan = self.session.plan().await?;
        let mut finished = self.read(plan, route).await?;
        if is_complete(&finished) {
            let agreed = relayed.map(|relayed| relay::agree(relayed, findings(&finished)));
            let before = self.past.memory.last_ordinary.as_ref();
            finished.last_ordinary = Some(LastOrdinary::after(before, Timestamp::now(), &self.run.toolchain, agreed));
        }
        Ok(finished)
    }

    async fn read(&mut self, plan: SavedPlan, route: Route) -> Result<Finished, Stop> {
        self.app.set_step(&self.workspace.name, Some(Step::Show));
        // A plan may have had to run `init`, and Terragrunt tells its engine's version only by planning.
        self.run.toolchain = self.session.toolchain().clone();
        let run = Run { route: Some(route), serial: plan.serial, failure: plan.failure.clone(), ..self.run.clone() };
        let options = Options { blocked: plan.blocked.clone(), ..self.options.clone() };
        let module = self.session.module_dir().to_owned();
        let read = move |json| analyze(json, &Options { lifecycle: Some(modules::read_lifecycle(&module)), ..options });
        let analysis = match self.session.show(plan, read).await? {
            Ok(analysis) => analysis,
            Err(error) => {
                let next_step = "Check that nothing wraps the engine or prints to its output.";
                return Err(fail(Category::UnreadablePlan, error.to_string().trim_end_matches('.'), next_step));
            }
        };
        if analysis.counts.resources == 0 && analysis.counts.add > 0 && !self.workspace.allow_empty_state {
            return Err(run.failure.map_or_else(empty_state, Stop::from));
        }
        Ok(Finished { code_version: Some(self.checkout.code_version.clone()), ..Finished::new(run, Some(analysis)) })
    }

    /// Whether recording this would open, change or resolve a finding, and one that alerts.
    fn news(&self, finished: &Finished) -> (bool, bool) {
        let Some(analysis) = &finished.analysis else { return (false, false) };
        let diff = diff::compare(self.past, analysis, &finished.landmark(), self.key);
        (diff.news().next().is_some(), diff.news().any(Finding::alerts_by_default))
    }

    async fn state_moved(&mut self, planned: Option<i64>) -> bool {
        // Failing to ask must not hold the news back.
        self.checkout.state_moved()
            || (planned.is_some() && self.session.serial().await.is_ok_and(|now| now.is_some() && now != planned))
    }
}

fn is_complete(finished: &Finished) -> bool {
    finished.analysis.as_ref().is_some_and(|analysis| analysis.partial.is_none())
}

fn findings(finished: &Finished) -> &[Finding] {
    finished.analysis.as_ref().map_or(&[], |analysis: &Analysis| &analysis.findings)
}

fn empty_state() -> Stop {
    fail(
        Category::EmptyState,
        "the state is empty (wrong backend or workspace?), so everything would be created",
        "Check backend_config and workspace, and that nobody destroyed it all. If nothing was applied yet, set \
         allow_empty_state = true.",
    )
}

fn fail(category: Category, cause: &str, next_step: &str) -> Stop {
    Failure::new(category, Step::Show, cause, next_step).into()
}
