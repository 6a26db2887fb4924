//! The workspaces that a question is about, from the configuration and the database together.

use std::collections::BTreeMap;
use std::sync::Arc;

use globset::Glob;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Answer, QueryError, suggest};
use crate::app::App;
use crate::config::Config;
use crate::domain::history::{self, Freshness, Health, Lapse, ListedFinding, Scope, Window, listed};
use crate::domain::run::{Run, RunStatus};
use crate::domain::schedule::Schedule;
use crate::domain::tracked::StoredFinding;
use crate::store::Tx;
use crate::store::history::WorkspaceRecord;

pub(in crate::app) struct Selection {
    pub config: Arc<Config>,
    pub members: BTreeMap<String, Member>,
    /// `None` when the question is about all.
    names: Option<Vec<String>>,
    now: Timestamp,
}

pub(in crate::app) struct Member {
    /// With the configuration's labels, where it has the workspace.
    pub record: WorkspaceRecord,
    pub schedule: Option<Schedule>,
    /// `Disabled` or `Removed`, if it is.
    retired: Option<Health>,
}

impl Selection {
    /// Load it before the findings: a run that ends in between must not make a workspace look checked and clean.
    pub async fn load(app: &App, scope: &Scope, now: Timestamp) -> Answer<Self> {
        let config = app.config();
        // A link to one workspace need not read the whole fleet.
        let is_exact =
            scope.label.is_empty() && scope.workspace.iter().all(|name| config.workspaces.contains_key(name));
        let only = Some(&scope.workspace[..]).filter(|names| is_exact && !names.is_empty());
        let members = members(&config, only, app.store.workspace_records(only).await?);
        let named = named(scope, &members)?;
        let labels = labels(scope, &members)?;
        let mut selection = Self { config, members, names: None, now };
        if !scope.workspace.is_empty() || !labels.is_empty() {
            selection.narrow(|WorkspaceRecord { name, labels: own, .. }| {
                (scope.workspace.is_empty() || named.contains(name))
                    && labels.iter().all(|(key, value)| own.get(*key).is_some_and(|one| one == value))
            });
        }
        Ok(selection)
    }

    /// For a question that needs only [`Self::names`], which for the whole fleet takes no reading.
    pub async fn load_names(app: &App, scope: &Scope, now: Timestamp) -> Answer<Option<Vec<String>>> {
        if scope.is_everything() {
            return Ok(None);
        }
        Ok(Self::load(app, scope, now).await?.names)
    }

    pub fn narrow(&mut self, keep: impl Fn(&WorkspaceRecord) -> bool) {
        self.members.retain(|_, member| keep(&member.record));
        self.names = Some(self.members.keys().cloned().collect());
    }

    /// Their findings can never be resolved, and would fill every report for good.
    pub fn drop_removed(&mut self) {
        let removed = self.members.extract_if(.., |_, member| member.retired == Some(Health::Removed)).count();
        if removed > 0 {
            self.narrow(|_| true);
        }
    }

    /// What the store's queries take.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    pub fn health(&self, member: &Member) -> Health {
        match (member.retired, self.freshness(member)) {
            (Some(retired), _) => retired,
            _ if member.record.failing_since.is_some() => Health::Failing,
            (None, Freshness::NeverPlanned) => Health::Unchecked,
            (None, Freshness::Until(stale)) if stale < self.now => Health::Stale,
            (None, _) => Health::Ok,
        }
    }

    fn freshness(&self, member: &Member) -> Freshness {
        match member.record.last_complete_at {
            Some(last) if member.retired.is_some() => Freshness::Until(last),
            last => freshness(last, member.schedule.as_ref(), &self.config.timezone),
        }
    }

    /// A workspace that is no longer watched gets one only where the answer shows something of it.
    pub async fn caveats(&self, app: &App, window: Window, shows: impl Fn(&str) -> bool) -> Answer<Vec<Lapse>> {
        let mut caveats = app.store.past_lapses(self.names(), window).await?;
        for (name, member) in &self.members {
            if member.retired.is_none() || self.members.len() == 1 || shows(name) {
                let lasting = history::lapses(name, self.freshness(member), member.record.failing_since, self.now);
                caveats.extend(lasting.into_iter().filter(|lapse| lapse.overlaps(window)));
            }
        }
        caveats.sort_by_key(|lapse| (lapse.workspace.is_some(), lapse.to.is_some(), lapse.reason));
        Ok(caveats)
    }

    /// Gives it the reason of the `[[ignore]]` rule that silences it.
    pub fn mark_ignored(&self, ListedFinding { stored, .. }: &mut ListedFinding) {
        let StoredFinding { workspace, finding, .. } = &*stored;
        let rules = &self.config.alerts.rules;
        if rules.ignore.is_empty() {
            return;
        }
        let Some(member) = self.members.get(workspace) else { return };
        let rule = rules.ignoring(workspace, &member.record.labels, finding, self.now);
        stored.ignored = rule.map(|rule| rule.reason.clone());
    }
}

/// Keeps the lapses that a complete run ends, so that a later change of schedule does not rewrite them.
pub async fn note_run(tx: &mut Tx, config: &Config, run: &Run) -> anyhow::Result<()> {
    let (RunStatus::Complete, false, Some(now)) = (run.status, run.speculative, run.finished_at) else { return Ok(()) };
    let (last_complete, failing_since) = tx.gap_before(run).await?;
    let schedule = config.workspaces.get(&run.workspace).and_then(|workspace| workspace.schedule.as_ref());
    let freshness = freshness(last_complete, schedule, &config.timezone);
    for lapse in history::lapses(&run.workspace, freshness, failing_since, now) {
        tx.close_lapse(&lapse, now).await?;
    }
    Ok(())
}

fn freshness(last_complete: Option<Timestamp>, schedule: Option<&Schedule>, zone: &TimeZone) -> Freshness {
    let Some(last) = last_complete else { return Freshness::NeverPlanned };
    schedule.and_then(|schedule| schedule.stale_at(last, zone)).map_or(Freshness::Lasting, Freshness::Until)
}

/// A query runs no discovery, so it takes the database's word on discovered workspaces.
fn members(config: &Config, only: Option<&[String]>, records: Vec<WorkspaceRecord>) -> BTreeMap<String, Member> {
    let mut schedules = BTreeMap::new();
    let mut members = BTreeMap::new();
    for record in records {
        let retired = match (record.discovered, record.state.as_str()) {
            (true, "active") => None,
            (true, "disabled") => Some(Health::Disabled),
            _ => Some(Health::Removed),
        };
        let schedule =
            record.schedule.clone().filter(|_| record.discovered).and_then(|text| {
                schedules.entry(text).or_insert_with_key(|text| text.parse::<Schedule>().ok()).clone()
            });
        members.insert(record.name.clone(), Member { record, schedule, retired });
    }
    for (name, workspace) in config.workspaces.iter().filter(|(name, _)| only.is_none_or(|only| only.contains(name))) {
        let record = members.remove(name).map(|member| member.record).unwrap_or_default();
        let member = Member {
            record: WorkspaceRecord { name: name.clone(), labels: workspace.labels.clone(), ..record },
            schedule: workspace.schedule.clone(),
            retired: (!workspace.enabled).then_some(Health::Disabled),
        };
        members.insert(name.clone(), member);
    }
    members
}

fn named(scope: &Scope, members: &BTreeMap<String, Member>) -> Answer<foldhash::HashSet<String>> {
    let mut named = foldhash::HashSet::default();
    for given in listed(&scope.workspace) {
        let glob = Glob::new(given).map_err(|error| QueryError::Invalid(format!("workspace: {error}")))?;
        let matching: Vec<&String> = match members.get_key_value(given) {
            Some((name, _)) => vec![name],
            None => {
                let glob = glob.compile_matcher();
                members.keys().filter(|name| glob.is_match(name)).collect()
            }
        };
        if matching.is_empty() {
            let hint = suggest(given, members.keys().map(String::as_str), "`planwatch status` lists them");
            return Err(QueryError::NotFound(format!("there is no workspace {given:?}; {hint}")));
        }
        named.extend(matching.into_iter().cloned());
    }
    Ok(named)
}

fn labels<'a>(scope: &'a Scope, members: &BTreeMap<String, Member>) -> Answer<Vec<(&'a str, &'a str)>> {
    let known = || members.values().flat_map(|member| &member.record.labels);
    let check = |given: &'a String| {
        let malformed = || QueryError::Invalid(format!("label: write {given:?} as KEY=VALUE, such as team=payments"));
        let (key, value) = given.split_once('=').ok_or_else(malformed)?;
        let label = (key.trim(), value.trim());
        if known().any(|(key, value)| (key.as_str(), value.as_str()) == label) {
            return Ok(label);
        }
        let known: Vec<String> = known().map(|(key, value)| format!("{key}={value}")).collect();
        let hint = suggest(given, known.iter().map(String::as_str), "check the labels in the configuration");
        Err(QueryError::NotFound(format!("no workspace has the label {given:?}; {hint}")))
    };
    scope.label.iter().map(check).collect()
}
