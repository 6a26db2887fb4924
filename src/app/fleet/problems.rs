//! What would stop a workspace from running, as far as can be told without the network.

use std::collections::BTreeSet;

use anyhow::ensure;

use crate::config::{Config, Secret, Workspace};
use crate::source;
use crate::terraform::find_engine;

const MOST_SHOWN: usize = 20;

/// Fails on a missing folder, file, program or secret of any enabled workspace that the file names.
pub fn verify(config: &Config) -> anyhow::Result<()> {
    let named = config.workspaces.values().filter(|workspace| workspace.enabled && !workspace.discovered);
    refuse(named.flat_map(|workspace| problems(workspace)).chain(shared_problems(config)).collect())
}

pub fn verify_workspace(workspace: &Workspace) -> anyhow::Result<()> {
    refuse(problems(workspace).into_iter().collect())
}

/// A set, since a fault in `[defaults]` is every workspace's.
fn refuse(problems: BTreeSet<String>) -> anyhow::Result<()> {
    let mut lines: Vec<_> = problems.iter().take(MOST_SHOWN).cloned().collect();
    if problems.len() > MOST_SHOWN {
        lines.push(format!("and {} more, which `planwatch check` lists", problems.len() - MOST_SHOWN));
    }
    ensure!(problems.is_empty(), "{}", lines.join("\n"));
    Ok(())
}

pub fn problems(workspace: &Workspace) -> Vec<String> {
    if workspace.source.is_none() {
        return Vec::new();
    }
    let mut problems = missing_secrets(workspace);
    problems.extend(
        source::inspect_folder(workspace).err().map(|failure| format!("workspaces.{}: {failure}", workspace.name)),
    );
    problems.extend(find_engine(workspace).err().map(|error| format!("{error:#}")));
    problems
}

/// The problems that belong to no one workspace.
pub fn shared_problems(config: &Config) -> Vec<String> {
    let mut problems: Vec<_> = config.database_url.iter().chain(&config.digest_key).filter_map(unset).collect();
    for rule in config.discover.iter().filter(|rule| rule.template.enabled) {
        problems.extend(missing_secrets(&rule.template));
        problems.extend(source::inspect_search(rule).err().map(|failure| format!("{}: {failure}", rule.key)));
    }
    problems
}

fn missing_secrets(workspace: &Workspace) -> Vec<String> {
    let mut problems: Vec<_> = workspace.secrets().filter_map(unset).collect();
    if let Some(remote) = workspace.git().map(|git| &git.remote) {
        problems.extend(remote.token.as_ref().and_then(unset));
        if remote.ssh_key.as_ref().is_some_and(|key| !key.is_file()) {
            problems.push(format!("the ssh_key_file for {} is not a file; correct the path", remote.url));
        }
    }
    problems
}

fn unset(secret: &Secret) -> Option<String> {
    secret.reveal().err().map(|error| error.to_string())
}
