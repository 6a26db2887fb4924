//! The private `data_dir`, and the small files that planwatch keeps at its top.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, ensure};
use secrecy::SecretString;
use tempfile::NamedTempFile;

/// Room to record and tell that the disk is full.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: u64 = 2 << 20;

pub(super) fn create(data_dir: &Path) -> anyhow::Result<()> {
    let make_private = || {
        if !data_dir.exists() {
            DirBuilder::new().recursive(true).mode(0o700).create(data_dir)?;
            // It often sits in the user's repository, and holds the digest key and a token.
            fs::write(data_dir.join(".gitignore"), "*\n")?;
        }
        let folder = fs::metadata(data_dir)?;
        // A volume's top that belongs to root, or a shared folder such as /tmp, is not ours to change.
        if folder.mode() & 0o077 != 0
            && folder.uid() == rustix::process::geteuid().as_raw()
            && folder.mode() & 0o1000 == 0
        {
            fs::set_permissions(data_dir, Permissions::from_mode(0o700))?;
        }
        std::io::Result::Ok(())
    };
    make_private()
        .with_context(|| format!("cannot create {}; set data_dir to a folder that you can write", data_dir.display()))
}

/// A random secret in a file that only its owner can read, made on first use.
pub fn generated_secret(data_dir: &Path, file_name: &str) -> anyhow::Result<SecretString> {
    let path = data_dir.join(file_name);
    if !path.exists() {
        write_secret(data_dir, &path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!text.trim().is_empty(), "{} is empty; restore it, or delete it to have a new one made", path.display());
    Ok(text.trim().into())
}

fn write_secret(data_dir: &Path, path: &Path) -> anyhow::Result<()> {
    let mut file = NamedTempFile::new_in(data_dir)?;
    writeln!(file, "{}", random_hex::<32>()?)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        // Another process got there first, and its secret stands.
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error.into()),
        _ => Ok(()),
    }
}

pub(super) fn random_hex<const BYTES: usize>() -> anyhow::Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

fn free_bytes(data_dir: &Path) -> u64 {
    rustix::fs::statvfs(data_dir).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

pub(super) fn keep_reserve(data_dir: &Path) {
    let path = data_dir.join(RESERVE);
    if !path.exists() && free_bytes(data_dir) > 2 * RESERVE_BYTES {
        // Without it a full disk is only logged, which is no reason to stop.
        let _ = fs::write(path, vec![0xff; RESERVE_BYTES as usize]);
    }
}

/// Call after a failed write. True when the disk is full, and then the reserve is given up.
pub(super) fn ran_out_of_space(data_dir: &Path) -> bool {
    let is_full = free_bytes(data_dir) < RESERVE_BYTES / 2;
    if is_full {
        let _ = fs::remove_file(data_dir.join(RESERVE));
    }
    is_full
}
