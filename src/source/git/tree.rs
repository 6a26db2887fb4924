//! Checked-out commits. Runs share a tree, which stays on its commit while any of them holds it; a newer commit
//! goes into a tree that is free, so no run sees two commits and none waits for another.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::command::GitCommand;
use super::head::borrow_objects;
use crate::config::Remote;
use crate::files::{children, remove};
use crate::source::Outcome;
use crate::source::disk::{self, LOCK, blocking, io_failure};

const COMMIT: &str = "commit";

pub struct Tree {
    pub top: PathBuf,
    pub commit: String,
    /// The mirror's folder and the trees', from `data_dir/sources`.
    pub uses: [PathBuf; 2],
    pub(super) mirror: PathBuf,
    pub(super) url: String,
    _hold: File,
}

impl Tree {
    pub(super) async fn at(
        home: &Path,
        uses: [PathBuf; 2],
        mirror: PathBuf,
        remote: &Remote,
        commit: String,
        timeout: Duration,
    ) -> Outcome<Self> {
        let (trees, wanted) = (home.join(&uses[1]), commit.clone());
        let (_choosing, place, hold) = blocking(move || choose(&trees, &wanted)).await.map_err(io_failure)?;
        let top = place.join("work").join(remote.name());
        let tree = Self { top, commit, uses, mirror, url: remote.url.clone(), _hold: hold };
        let marker = place.join(COMMIT);
        if !holds(&place, &tree.commit) {
            // With no marker, the last checkout was cut short and nothing in the tree can be trusted.
            let is_whole = fs::remove_file(&marker).is_ok();
            if !is_whole || tree.check_out(remote, timeout).await.is_err() {
                let top = tree.top.clone();
                blocking(move || remove(&top)).await.map_err(io_failure)?;
                tree.check_out(remote, timeout).await?;
            }
            fs::write(marker, &tree.commit).map_err(io_failure)?;
        }
        Ok(tree)
    }

    async fn check_out(&self, remote: &Remote, timeout: Duration) -> Outcome<()> {
        borrow_objects(&self.top.join(".git"), &self.mirror, Some(&self.url)).map_err(io_failure)?;
        let git = async |args: &[&str]| {
            GitCommand::reaching(&self.top, remote, timeout)?.run(args).await.map_err(|error| error.explain(&self.url))
        };
        git(&["checkout", "--quiet", "--force", "--detach", &self.commit]).await?;
        git(&["clean", "--quiet", "-ffdx"]).await?;
        if self.top.join(".gitmodules").exists() {
            git(&["submodule", "--quiet", "sync", "--recursive"]).await?;
            git(&["submodule", "--quiet", "update", "--init", "--recursive", "--force"]).await.map_err(
                |mut failure| {
                    failure.cause.insert_str(0, "a submodule of ");
                    failure
                },
            )?;
        }
        Ok(())
    }
}

fn holds(place: &Path, commit: &str) -> bool {
    fs::read_to_string(place.join(COMMIT)).is_ok_and(|there| there == commit)
}

/// Gives the lock on choosing, the tree's place, and a shared lock on that.
fn choose(trees: &Path, commit: &str) -> io::Result<(File, PathBuf, File)> {
    let choosing = disk::lock(trees)?;
    let mut chosen = children(trees).into_iter().find(|place| holds(place, commit));
    let mut number = 0;
    let place = loop {
        if let Some(place) = chosen {
            break place.canonicalize()?;
        }
        let place = trees.join(number.to_string());
        disk::create_private(&place)?;
        chosen = disk::try_lock(&place.join(LOCK))?.map(|_| place);
        number += 1;
    };
    let hold = disk::open_lock(&place.join(LOCK))?;
    hold.lock_shared()?;
    Ok((choosing, place, hold))
}
