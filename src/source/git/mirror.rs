//! One bare mirror of each repository, and what its last fetch came to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::command::GitCommand;
use super::tree::Tree;
use crate::config::{Git, Remote, Secret, Workspace};
use crate::files::remove;
use crate::source::disk::{self, REPOS, TREES, blocking, io_failure};
use crate::source::{Outcome, failure};

/// A failed fetch answers for this long, so that a hundred workspaces do not each wait for a dead server.
const FAILURE_STANDS: Duration = Duration::from_secs(10);

const DEFAULT_BRANCH: &str = "refs/default/HEAD";

/// The last is a pattern so that a remote with no default branch still serves those who name one.
const REFSPECS: [&str; 3] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD*:refs/default/HEAD*"];

pub struct Mirrors {
    home: PathBuf,
    /// By folder.
    fetches: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Option<Fetch>>>>>,
    expected: Mutex<BTreeSet<PathBuf>>,
}

struct Fetch {
    ended: Instant,
    outcome: Outcome<()>,
    /// The commit of each ref that has been asked for since.
    commits: HashMap<Option<String>, String>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Other credentials get another mirror, so that one workspace's wrong token fails no other.
fn mirror_folder(remote: &Remote) -> PathBuf {
    let token = remote.token.as_ref();
    let identity = (&remote.url, &remote.ssh_key, token.map(Secret::variable), token.map(Secret::file));
    Path::new(REPOS).join(disk::key(identity))
}

fn folders(git: &Git) -> [PathBuf; 2] {
    let mirror = mirror_folder(&git.remote);
    let trees = Path::new(TREES).join(disk::key((&mirror, &git.reference)));
    [mirror, trees]
}

impl Mirrors {
    pub fn new(home: PathBuf) -> Self {
        Self { home, fetches: Mutex::default(), expected: Mutex::default() }
    }

    pub fn path(&self, remote: &Remote) -> PathBuf {
        self.home.join(mirror_folder(remote)).join("mirror.git")
    }

    /// Notes what these workspaces need kept, and gives each of their repositories once, with its time limit.
    pub fn expect<'a>(&self, workspaces: impl Iterator<Item = &'a Workspace>) -> Vec<(Remote, Duration)> {
        let sources: Vec<_> = workspaces.filter_map(|one| Some((one.git()?, one.timeouts.init))).collect();
        *locked(&self.expected) = sources.iter().flat_map(|(git, _)| folders(git)).collect();
        let once: BTreeMap<_, _> = sources.iter().map(|source| (mirror_folder(&source.0.remote), source)).collect();
        once.into_values().map(|(git, timeout)| (git.remote.clone(), *timeout)).collect()
    }

    pub fn folders_in_use(&self) -> BTreeSet<PathBuf> {
        locked(&self.expected).clone()
    }

    fn last_fetch(&self, remote: &Remote) -> Arc<tokio::sync::Mutex<Option<Fetch>>> {
        locked(&self.fetches).entry(mirror_folder(remote)).or_default().clone()
    }

    pub async fn fetch(&self, remote: &Remote, timeout: Duration) -> Outcome<()> {
        let last = self.last_fetch(remote);
        let mut last = last.lock().await;
        last.insert(self.download(remote, timeout).await).outcome.clone()
    }

    /// The source's commit as of the last fetch, if that succeeded.
    pub async fn fetched_commit(&self, git: &Git) -> Option<String> {
        self.resolve(git, self.last_fetch(&git.remote).lock().await.as_mut()?).await.ok()
    }

    /// The source's files. It fetches first unless this process has, and never falls back on an older fetch.
    pub async fn tree(&self, git: &Git, timeout: Duration) -> Outcome<Tree> {
        let mirror = self.path(&git.remote);
        let commit = {
            let last = self.last_fetch(&git.remote);
            let mut last = last.lock().await;
            let stands = |fetch: &Fetch| match fetch.outcome {
                Ok(()) => mirror.exists(),
                Err(_) => fetch.ended.elapsed() < FAILURE_STANDS,
            };
            let fetch = match last.take().filter(stands) {
                Some(fetch) => fetch,
                None => self.download(&git.remote, timeout).await,
            };
            self.resolve(git, last.insert(fetch)).await?
        };
        Tree::at(&self.home, folders(git), mirror, &git.remote, commit, timeout).await
    }

    async fn download(&self, remote: &Remote, timeout: Duration) -> Fetch {
        let outcome = update(self.path(remote), remote, timeout).await;
        Fetch { ended: Instant::now(), outcome, commits: HashMap::new() }
    }

    async fn resolve(&self, git: &Git, fetch: &mut Fetch) -> Outcome<String> {
        fetch.outcome.clone()?;
        if let Some(commit) = fetch.commits.get(&git.reference) {
            return Ok(commit.clone());
        }
        let wanted =
            format!("{}^{{commit}}", git.reference.as_deref().filter(|name| *name != "HEAD").unwrap_or(DEFAULT_BRANCH));
        let commit =
            GitCommand::new(&self.path(&git.remote)).run(["rev-parse", "--verify", "--end-of-options", &wanted]).await;
        let commit = commit.map_err(|_| match &git.reference {
            Some(name) => failure(format!("{} has no branch, tag or commit {name:?}", git.remote.url), "Correct ref"),
            None => failure(format!("{} has no default branch", git.remote.url), "Name a branch in ref"),
        })?;
        fetch.commits.insert(git.reference.clone(), commit.clone());
        Ok(commit)
    }
}

async fn update(mirror: PathBuf, remote: &Remote, timeout: Duration) -> Outcome<()> {
    let folder = mirror.with_file_name("");
    let _lock = blocking(move || disk::lock(&folder)).await.map_err(io_failure)?;
    let mut may_start_over = mirror.exists();
    loop {
        if !mirror.join("HEAD").exists() {
            disk::create_private(&mirror).map_err(io_failure)?;
            let created = GitCommand::new(&mirror).run(["init", "--quiet", "--bare", "--template="]).await;
            created.map_err(|error| error.explain(&remote.url))?;
        }
        let fetch = ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--", &remote.url];
        match GitCommand::reaching(&mirror, remote, timeout)?.run(fetch.iter().chain(&REFSPECS)).await {
            Err(error) if error.is_damage() && std::mem::take(&mut may_start_over) => {
                remove(&mirror).map_err(io_failure)?;
            }
            fetched => return fetched.map(drop).map_err(|error| error.explain(&remote.url)),
        }
    }
}
