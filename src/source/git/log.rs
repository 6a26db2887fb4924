//! What happened between two commits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::command::GitCommand;
use crate::domain::tracked::{Commit, Commits};

const MOST_TOUCHING: &str = "--max-count=5";
const MOST_AUTHORS: usize = 20;
const LONGEST_TEXT: usize = 200;

/// `paths` are those of the module, from the top of the repository.
pub async fn commits(repository: &Path, from: &str, to: &str, paths: &[PathBuf]) -> Option<Commits> {
    let range = format!("{from}..{to}");
    let log = async |options: &[&str], paths: &[PathBuf]| {
        let start =
            ["log", "--no-show-signature", "--no-follow", "--encoding=UTF-8"].iter().chain(options).map(PathBuf::from);
        let paths = paths.iter().map(|path| Path::new(".").join(path));
        let args: Vec<_> = start.chain(["--end-of-options", &range, "--"].map(PathBuf::from)).chain(paths).collect();
        GitCommand::new(repository).run(args).await.ok()
    };
    let everyone = log(&["--format=%aN"], &[]).await?;
    let touching = log(&["--format=%H%x00%aN%x00%s", MOST_TOUCHING], paths).await?;
    let mut seen = BTreeSet::new();
    Some(Commits {
        from: from.to_owned(),
        to: to.to_owned(),
        count: everyone.lines().count().try_into().ok()?,
        authors: everyone.lines().filter(|author| seen.insert(*author)).take(MOST_AUTHORS).map(bounded).collect(),
        touching: touching.lines().filter_map(commit).collect(),
    })
}

fn commit(line: &str) -> Option<Commit> {
    let mut fields = line.split('\0').map(bounded);
    Some(Commit { id: fields.next()?, author: fields.next()?, subject: fields.next()? })
}

fn bounded(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).collect()
}

/// The files that differ, or `None` when a commit is gone.
pub async fn changed(repository: &Path, from: &str, to: &str) -> Option<Vec<PathBuf>> {
    let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--end-of-options", from, to];
    Some(GitCommand::new(repository).run(diff).await.ok()?.split_terminator('\0').map(PathBuf::from).collect())
}
