//! What pages and the API both ask, as it comes in a URL or a form.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::problem::Problem;
use super::tokens::Caller;
use crate::app::{App, alerts, history};
use crate::domain::alert::{Delivery, DeliveryFilter, DeliveryState};
use crate::domain::history::{Diff, FindingQuery, History, Paging, RunQuery, Scope, WorkspaceStatus};
use crate::domain::time::parse_future;
use crate::domain::tracked::StoredFinding;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ScopeParams {
    /// Names or globs.
    workspace: Vec<String>,
    /// `key=value`; a workspace must have them all.
    label: Vec<String>,
}

impl From<ScopeParams> for Scope {
    fn from(ScopeParams { workspace, label }: ScopeParams) -> Self {
        Self { workspace, label }
    }
}

pub async fn workspace(app: &App, name: &str, now: Timestamp) -> Result<WorkspaceStatus, Problem> {
    let found = history::status(app, &Scope::of(name), now).await?.into_iter().find(|one| one.name == name);
    found.ok_or_else(|| Problem::not_found(format!("there is no workspace {name:?}; give its exact name")))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct FindingParams {
    /// Names or globs.
    workspace: Vec<String>,
    /// `key=value`; a workspace must have them all.
    label: Vec<String>,
    /// Such as `replace`, `destroy` or `drift`.
    kind: Vec<String>,
    /// `critical`, `high`, `medium`, `low` or `info`; `high+` is high and worse.
    severity: Vec<String>,
    /// Resource types or globs.
    r#type: Vec<String>,
    /// Addresses or globs.
    address: Vec<String>,
    /// Attribute paths or globs.
    path: Vec<String>,
    /// `open` (the default), `resolved` or `all`.
    status: Option<String>,
    /// What was open at this time, such as `2027-01-05 09:00` or `yesterday`.
    at: Option<String>,
    /// Open at some time since this one, such as `7d`.
    since: Option<String>,
    /// Open at some time up to this one.
    until: Option<String>,
    /// Only what opened between `since` and `until`.
    new: bool,
}

impl From<FindingParams> for FindingQuery {
    fn from(params: FindingParams) -> Self {
        let FindingParams { workspace, label, kind, severity, r#type, address, path, status, at, since, until, new } =
            params;
        // `high+`, typed into a URL as it is, arrives as `high `.
        let plus = |text: String| text.strip_suffix(' ').map_or_else(|| text.clone(), |name| format!("{name}+"));
        let (scope, severity) = (Scope { workspace, label }, severity.into_iter().map(plus).collect());
        Self { scope, kind, severity, resource_type: r#type, address, path, status, at, since, until, new }
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct RunParams {
    /// Names or globs.
    workspace: Vec<String>,
    /// `key=value`; a workspace must have them all.
    label: Vec<String>,
    /// `running`, `complete`, `partial`, `failed` or `interrupted`.
    status: Vec<String>,
    /// A time, such as `7d` or `2027-01-05`.
    since: Option<String>,
    until: Option<String>,
}

impl From<RunParams> for RunQuery {
    fn from(RunParams { workspace, label, status, since, until }: RunParams) -> Self {
        Self { scope: Scope { workspace, label }, status, since, until }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffParams {
    /// A run; by default the plan before `to`.
    from: Option<i64>,
    /// A run.
    to: Option<i64>,
    /// Instead of runs: this workspace's last two plans.
    workspace: Option<String>,
}

impl DiffParams {
    pub async fn ask(self, app: &App, now: Timestamp) -> Result<Diff, Problem> {
        Ok(match (self.from, self.to, self.workspace) {
            (Some(from), Some(to), None) => history::diff(app, from, to).await?,
            (None, Some(to), None) => history::diff_from_previous(app, to).await?,
            (None, None, workspace) => history::diff_latest(app, workspace.as_deref(), now).await?,
            _ => return Err(Problem::invalid("give the runs from and to, or to alone, or a workspace")),
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HistoryParams {
    /// An address or a glob.
    address: String,
    /// Names or globs.
    #[serde(default)]
    workspace: Vec<String>,
    /// `key=value`; a workspace must have them all.
    #[serde(default)]
    label: Vec<String>,
}

impl HistoryParams {
    pub async fn ask(self, app: &App, paging: Paging, now: Timestamp) -> Result<History, Problem> {
        let scope = Scope { workspace: self.workspace, label: self.label };
        Ok(history::resource_history(app, &self.address, &scope, paging, now).await?)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryParams {
    channel: Option<String>,
    state: Option<DeliveryState>,
    workspace: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryList {
    /// Newest first.
    pub deliveries: Vec<Delivery>,
    /// Where the next page starts; null when there are no more.
    pub next_offset: Option<u32>,
}

impl DeliveryParams {
    pub async fn ask(self, app: &App, paging: Paging) -> Result<DeliveryList, Problem> {
        let filter = DeliveryFilter { channel: self.channel, state: self.state, workspace: self.workspace };
        let mut deliveries = alerts::deliveries(app, &filter, paging.limit + 1, paging.offset).await?;
        Ok(DeliveryList { next_offset: paging.cut(&mut deliveries), deliveries })
    }
}

pub async fn retry_delivery(app: &App, id: &str, now: Timestamp) -> Result<(), Problem> {
    match alerts::retry(app, None, Some(id), now).await? {
        0 => Err(Problem::not_found(format!("there is no refused or expired delivery {id:?}"))),
        _ => Ok(()),
    }
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acknowledge {
    /// Why nobody need be told again.
    pub reason: String,
    /// When the silence ends, such as `7d` or `friday`; by default, when the finding changes.
    pub until: Option<String>,
}

impl Acknowledge {
    pub async fn give(&self, app: &App, id: &str, caller: &Caller, now: Timestamp) -> Result<StoredFinding, Problem> {
        let until = self.until.as_deref().filter(|text| !text.trim().is_empty());
        let until = until.map(|text| parse_future(text, now, &app.config().timezone)).transpose();
        let until = until.map_err(|error| Problem::invalid(format!("until: {error}")))?;
        Ok(alerts::acknowledge(app, id, &caller.name, &self.reason, until, now).await?)
    }
}
