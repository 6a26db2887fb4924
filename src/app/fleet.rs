//! Keeps the list of workspaces in step with their repositories, and finds what would stop one from running.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;

use super::App;
use crate::config::{Config, Workspace};
use crate::source;
use crate::terraform::find_engine;

const MOST_PROBLEMS_SHOWN: usize = 20;

/// Fetches each repository once and runs `[[discover]]`, leaving the result in the app's configuration.
/// Gives false when some discovery failed, so that a missing workspace proves nothing.
pub async fn refresh(app: &App) -> bool {
    let config = app.config();
    for failure in app.sources.fetch(config.workspaces_and_templates().filter(|one| one.enabled)).await.values() {
        tracing::warn!("{failure}");
    }
    true
}

/// The git workspaces that a commit has touched since the one that each last planned.
pub async fn touched(app: &App, planned: &BTreeMap<String, String>) -> Vec<String> {
    let config = app.config();
    let enabled = config.workspaces.values().filter(|workspace| workspace.enabled);
    app.sources.touched(enabled.filter_map(|one| Some((&**one, planned.get(&one.name)?.as_str()))).collect()).await
}

/// Fails on a missing folder, file, program or secret of any enabled workspace that the file names.
pub fn verify(config: &Config) -> anyhow::Result<()> {
    let configured = config.workspaces.values().filter(|workspace| workspace.enabled && !workspace.discovered);
    refuse(configured.flat_map(|workspace| problems(workspace)).chain(shared_problems(config)))
}

pub fn verify_workspace(workspace: &Workspace) -> anyhow::Result<()> {
    refuse(problems(workspace).into_iter())
}

fn refuse(problems: impl Iterator<Item = String>) -> anyhow::Result<()> {
    // A fault in [defaults] is every workspace's, and is told once.
    let problems: BTreeSet<String> = problems.collect();
    let mut lines: Vec<_> = problems.iter().take(MOST_PROBLEMS_SHOWN).cloned().collect();
    if problems.len() > lines.len() {
        lines.push(format!("and {} more, which `planwatch check` lists", problems.len() - lines.len()));
    }
    ensure!(problems.is_empty(), "{}", lines.join("\n"));
    Ok(())
}

/// What stops a workspace from running, as far as can be told without the network.
pub fn problems(workspace: &Workspace) -> Vec<String> {
    if workspace.source.is_none() {
        return Vec::new();
    }
    let key = format!("workspaces.{}", workspace.name);
    let mut problems = unset_secrets(workspace);
    problems.extend(source::inspect_folder(workspace).err().map(|failure| format!("{key}: {failure}")));
    problems.extend(find_engine(workspace).err().map(|error| format!("{error:#}")));
    problems
}

fn unset_secrets(workspace: &Workspace) -> Vec<String> {
    let remote = workspace.git().map(|git| &git.remote);
    let secrets = workspace.secrets().chain(remote.and_then(|remote| remote.token.as_ref()));
    let key = remote.and_then(|remote| remote.ssh_key.as_ref()).filter(|key| !key.is_file());
    let no_key = key.map(|_| {
        format!("the ssh_key_file of {} is not a file; correct the path", remote.map_or("", |remote| &remote.url))
    });
    secrets.filter_map(|secret| secret.reveal().err()).map(|error| error.to_string()).chain(no_key).collect()
}

/// The problems that belong to no one workspace.
pub fn shared_problems(config: &Config) -> Vec<String> {
    let secrets = config.database_url.iter().chain(&config.digest_key);
    let mut problems: Vec<_> =
        secrets.filter_map(|secret| secret.reveal().err()).map(|error| error.to_string()).collect();
    for rule in config.discover.iter().filter(|rule| rule.template.enabled) {
        problems.extend(unset_secrets(&rule.template));
    }
    problems
}
