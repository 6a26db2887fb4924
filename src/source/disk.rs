//! Folders and locks below `data_dir/sources`, which several planwatch processes share.

use std::fs::{DirBuilder, File, Metadata, TryLockError};
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::failure;
use crate::domain::failure::{Category, Failure};

pub const COPIES: &str = "copies";
pub const SPARES: &str = "spares";
pub const REPOS: &str = "repos";
pub const TREES: &str = "trees";
pub const LOCK: &str = "lock";

pub fn home(data_dir: &Path) -> PathBuf {
    data_dir.join("sources")
}

/// A folder name that stands for `identity`.
pub fn key(identity: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    identity.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

pub fn open_lock(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Creates `dir` and waits to have it alone. The system frees the lock when its holder dies.
pub fn lock(dir: &Path) -> io::Result<File> {
    create_private(dir)?;
    let file = open_lock(&dir.join(LOCK))?;
    file.lock()?;
    Ok(file)
}

/// `None` while somebody holds it.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = open_lock(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn looks_alike(one: &Metadata, other: &Metadata) -> bool {
    let marks = |file: &Metadata| (file.len(), file.mode(), file.mtime(), file.mtime_nsec());
    marks(one) == marks(other)
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}

pub fn disk_full() -> Box<Failure> {
    let next_step = "Free some space, or leave large folders out of the copy with exclude";
    Box::new(Failure { category: Category::DiskFull, ..*failure("the disk that holds data_dir is full", next_step) })
}

pub fn io_failure(error: io::Error) -> Box<Failure> {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => disk_full(),
        _ => failure(
            format!("the source could not be copied: {error}"),
            "Let planwatch read the source and write data_dir, or leave the path out with exclude",
        ),
    }
}
