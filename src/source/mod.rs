//! Where a workspace's code comes from: folders, git checkouts and discovery.
//!
//! Below `data_dir/sources`, `repos/` holds a mirror of each repository and `trees/` its checked-out commits;
//! `copies/` holds each workspace's private copy during a run, and `spares/` the same trees between runs.

mod copy;
pub mod discover;
mod disk;
mod git;
mod literals;
pub mod modules;
mod original;
mod reach;
mod state;
mod sync;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};

use crate::config::{Discover, Source, Workspace};
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::tracked::Commits;
use copy::PrivateCopy;
use discover::{Given, Proposal};
use disk::blocking;
use git::Mirrors;
use original::Original;

const FETCHES_AT_ONCE: usize = 8;

type Outcome<T> = Result<T, Box<Failure>>;

fn failure(cause: impl Into<String>, next_step: impl Into<String>) -> Box<Failure> {
    Box::new(Failure::new(Category::Source, Step::Source, cause, next_step))
}

/// Finds what a run would find wrong with a folder source. A repository is known only once fetched.
pub fn inspect_folder(workspace: &Workspace) -> Outcome<()> {
    match &workspace.source {
        Some(Source::Folder(folder)) => Original::of_folder(folder)?.verify(workspace),
        Some(Source::Git(_)) | None => Ok(()),
    }
}

/// The same for the folder that a `[[discover]]` table searches.
pub fn inspect_search(rule: &Discover) -> Outcome<()> {
    match &rule.template.source {
        Some(Source::Folder(folder)) => Original::of_folder(folder).map(drop),
        Some(Source::Git(_)) | None => Ok(()),
    }
}

pub struct Sources {
    data_dir: PathBuf,
    mirrors: Mirrors,
}

/// A workspace's private copy, in step with its source. Dropping it removes the copy and any copied state.
pub struct Checkout {
    /// The root module in the user's folder or our checkout.
    pub original: PathBuf,
    /// The root module in the copy.
    pub copy: PathBuf,
    /// The top of the copy, and the top of what it stands for.
    pub roots: (PathBuf, PathBuf),
    pub commit: Option<String>,
    /// Changes when the module's code or the local modules that it calls do; state does not count.
    pub code_version: String,
    private: PrivateCopy,
}

impl Checkout {
    /// Whether somebody has written a local state of this module since it was copied.
    pub fn state_moved(&self) -> bool {
        self.private.state_moved()
    }
}

impl Sources {
    pub fn new(data_dir: &Path) -> Self {
        Self { data_dir: data_dir.to_owned(), mirrors: Mirrors::new(disk::home(data_dir)) }
    }

    /// Fetches each of these workspaces' repositories once, and gives the failures by URL.
    pub async fn fetch<'a>(&self, workspaces: impl Iterator<Item = &'a Workspace>) -> BTreeMap<String, Failure> {
        let due = self.mirrors.expect(workspaces);
        let fetches = due.into_iter().map(|(remote, timeout)| async move {
            let failure = self.mirrors.fetch(&remote, timeout).await.err()?;
            Some((remote.url, *failure))
        });
        let fetches: Vec<_> = fetches.collect();
        stream::iter(fetches).buffer_unordered(FETCHES_AT_ONCE).filter_map(std::future::ready).collect().await
    }

    async fn original(&self, workspace: &Workspace) -> Outcome<Original> {
        match &workspace.source {
            Some(Source::Folder(folder)) => Original::of_folder(folder),
            Some(Source::Git(git)) => Original::of_tree(git, self.mirrors.tree(git, workspace.timeouts.init).await?),
            None => Err(failure("it has no path to plan", "Give it a path, or send its plans with `planwatch ingest`")),
        }
    }

    /// Finds what a run would find wrong with the source, without making a copy.
    pub async fn inspect(&self, workspace: &Workspace) -> Outcome<()> {
        self.original(workspace).await?.verify(workspace)
    }

    pub async fn discover(&self, rule: &Discover) -> Outcome<Vec<Proposal>> {
        let (original, template) = (self.original(&rule.template).await?, &rule.template);
        let names_state = template.workspace.is_some() || !template.backend_config_files.is_empty();
        let given = Given { var_files: template.var_files.clone(), names_state };
        let search = move || discover::propose(&original.module, &given, |dir| original.is_excluded(dir, true));
        let mut proposals = blocking(search)
            .await
            .map_err(|error| failure(format!("the search failed: {error}"), "Let planwatch read the folder"))?;
        proposals.retain(|one| {
            (rule.include.is_empty() || rule.include.matches(&one.path, true)) && !rule.skip.matches(&one.path, true)
        });
        Ok(proposals)
    }

    pub async fn checkout(&self, workspace: &Workspace) -> Outcome<Checkout> {
        let original = self.original(workspace).await?;
        original.verify(workspace)?;
        let head = original.head().await;
        let (data_dir, workspace) = (self.data_dir.clone(), workspace.clone());
        blocking(move || copy::make(&data_dir, &workspace, original, head)).await
    }

    /// The commits after `from` up to `to`, when the repository still has them.
    pub async fn commits(&self, workspace: &Workspace, from: &str, to: &str) -> Option<Commits> {
        let original = self.original(workspace).await.ok()?;
        git::commits(original.repository.as_ref()?, from, to, &original.paths_in_repository(workspace)).await
    }

    /// Those of the git workspaces whose files have changed since the commit given with each.
    pub async fn touched(&self, planned: Vec<(&Workspace, &str)>) -> Vec<String> {
        let mut changes = HashMap::new();
        let mut touched = Vec::new();
        for (workspace, from) in planned {
            let Some(git) = workspace.git() else { continue };
            let Some(to) = self.mirrors.fetched_commit(git).await.filter(|to| to != from) else { continue };
            let range = (from, to);
            if !changes.contains_key(&range) {
                changes.insert(range.clone(), git::changed(&self.mirrors.path(&git.remote), from, &range.1).await);
            }
            // When the change or the module cannot be read, a run says what is wrong.
            let is_touched = match (&changes[&range], self.original(workspace).await) {
                (Some(files), Ok(original)) => {
                    let ours = original.paths_in_repository(workspace);
                    files.iter().any(|file| ours.iter().any(|path| file.starts_with(path) || path.starts_with(file)))
                }
                (_, Err(_)) if workspace.discovered => false,
                _ => true,
            };
            touched.extend(is_touched.then(|| workspace.name.clone()));
        }
        touched
    }

    /// Removes state copied by runs whose planwatch died.
    pub async fn clean_up(&self) -> anyhow::Result<()> {
        let home = disk::home(&self.data_dir);
        Ok(blocking(move || copy::remove_abandoned(&home)).await?)
    }

    /// Removes the copies of workspaces outside `keep`, and repositories that none uses.
    pub async fn prune(&self, keep: &BTreeSet<String>) -> anyhow::Result<()> {
        let (home, keep, expected) = (disk::home(&self.data_dir), keep.clone(), self.mirrors.folders_in_use());
        Ok(blocking(move || copy::prune(&home, &keep, expected)).await?)
    }
}
