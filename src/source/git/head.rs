//! A small `.git` for the private copy, so that Terragrunt's `get_repo_root()` finds the copy and a script's
//! `git rev-parse HEAD` answers as it would in the original, which neither can write.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::Tree;
use super::command::GitCommand;
use crate::files::if_present;

pub struct Head {
    /// Absent before the first commit, or without git.
    pub commit: Option<String>,
    /// Such as `refs/heads/main`.
    branch: Option<String>,
    git_dir: PathBuf,
    /// As `git show-ref` prints them, which is also the form of `packed-refs`.
    tags: String,
    origin: Option<String>,
}

impl Head {
    pub async fn of_folder(top: &Path) -> Self {
        let (head, tags, origin) = tokio::join!(
            GitCommand::new(top).run(["rev-parse", "--git-common-dir", "HEAD", "--symbolic-full-name", "HEAD"]),
            tags(top),
            GitCommand::new(top).run(["config", "--local", "remote.origin.url"]),
        );
        let head = head.unwrap_or_default();
        let mut lines = head.lines().map(str::to_owned);
        Self {
            git_dir: top.join(lines.next().as_deref().unwrap_or(".git")),
            commit: lines.next(),
            branch: lines.next().filter(|name| name.starts_with("refs/")),
            tags,
            // An HTTP URL's user is often a token.
            origin: origin.ok().filter(|url| !(url.starts_with("http") && url.contains('@'))),
        }
    }

    pub async fn of_tree(tree: &Tree) -> Self {
        let (commit, origin) = (Some(tree.commit.clone()), Some(tree.url.clone()));
        Self { commit, branch: None, git_dir: tree.mirror.clone(), tags: tags(&tree.mirror).await, origin }
    }

    pub fn imitate(&self, git_dir: &Path) -> io::Result<()> {
        borrow_objects(git_dir, &self.git_dir, self.origin.as_deref())?;
        let Some(commit) = &self.commit else { return Ok(()) };
        let branch = self.branch.iter().map(|branch| format!("{commit} {branch}\n"));
        let refs: String = branch.chain(self.tags.lines().map(|tag| format!("{tag}\n"))).collect();
        fs::write(git_dir.join("packed-refs"), refs)?;
        fs::write(
            git_dir.join("HEAD"),
            self.branch.as_ref().map_or(format!("{commit}\n"), |name| format!("ref: {name}\n")),
        )
    }
}

async fn tags(repository: &Path) -> String {
    GitCommand::new(repository).run(["show-ref", "--tags"]).await.unwrap_or_default()
}

/// Makes `git_dir` a repository, if it is none, that reads the objects of `lender`.
pub(super) fn borrow_objects(git_dir: &Path, lender: &Path, origin: Option<&str>) -> io::Result<()> {
    if !git_dir.exists() {
        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::create_dir(git_dir.join("refs"))?;
        let remote = origin.map(|url| format!("[remote \"origin\"]\n\turl = {url:?}\n"));
        fs::write(git_dir.join("config"), remote.unwrap_or_default())?;
        fs::write(git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
    }
    if_present(fs::copy(lender.join("shallow"), git_dir.join("shallow")))?;
    fs::write(git_dir.join("objects/info/alternates"), lender.join("objects").as_os_str().as_encoded_bytes())
}
