//! A run's private folders, and the end of everything that it started, even after planwatch was killed.
//!
//! A run holds a file lock in its folder, which the system releases however planwatch ends. Its processes carry
//! its id in their environment, so they are found without trusting a process id that may have been used again.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{children, file_name, remove};

const MARKER: &str = "PW_RUN_ID";
/// A socket's path holds 104 bytes on macOS; this leaves room for our folder and the socket's name.
const LONGEST_TEMP_ROOT: usize = 50;

pub(super) struct Scratch {
    dir: PathBuf,
    temp: PathBuf,
    _alive: File,
}

impl Scratch {
    pub fn create(data_dir: &Path) -> io::Result<Self> {
        let id = format!("{:016x}", getrandom::u64().map_err(io::Error::other)?);
        let dir = data_dir.join("runs").join(&id);
        let alive = {
            let _list = lock_list(data_dir)?;
            DirBuilder::new().mode(0o700).create(&dir)?;
            let alive = lock_file(&dir.join("alive"))?;
            alive.lock()?;
            alive
        };
        let root =
            Some(std::env::temp_dir()).filter(|it| it.is_absolute() && it.as_os_str().len() <= LONGEST_TEMP_ROOT);
        let scratch = Self { temp: root.unwrap_or_else(|| "/tmp".into()).join(format!("pw-{id}")), dir, _alive: alive };
        symlink(&scratch.temp, scratch.dir.join("tmp"))?;
        DirBuilder::new().mode(0o700).create(&scratch.temp).map_err(|error| {
            io::Error::new(error.kind(), format!("{}, below TMPDIR: {error}", scratch.temp.display()))
        })?;
        Ok(scratch)
    }

    /// For plans and other files that hold secrets.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }

    pub fn environment(&self) -> [(OsString, OsString); 2] {
        [(MARKER.into(), file_name(&self.dir).into()), ("TMPDIR".into(), self.temp.clone().into())]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = end_run(&self.dir) {
            tracing::warn!(folder = %self.dir.display(), %error, "cannot remove a run's files; the next run tries again");
        }
    }
}

pub(super) fn remove_abandoned(data_dir: &Path) -> io::Result<()> {
    let _list = lock_list(data_dir)?;
    for dir in children(&data_dir.join("runs")).iter().filter(|path| path.is_dir()) {
        // Without its lock file, a run was killed as it began or is now ending; either way it is over.
        if File::options().write(true).open(dir.join("alive")).map_or(true, |alive| alive.try_lock().is_ok()) {
            end_run(dir)?;
        }
    }
    Ok(())
}

pub(super) fn lock_file(path: &Path) -> io::Result<File> {
    File::options().create(true).truncate(false).read(true).write(true).open(path)
}

/// Keeps a run that is being created from being taken for an abandoned one.
fn lock_list(data_dir: &Path) -> io::Result<File> {
    let runs = data_dir.join("runs");
    DirBuilder::new().recursive(true).mode(0o700).create(&runs)?;
    let lock = lock_file(&runs.join("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn end_run(dir: &Path) -> io::Result<()> {
    kill_marked(file_name(dir));
    let removed = fs::read_link(dir.join("tmp")).map_or(Ok(()), |temp| remove(&temp)).and_then(|()| remove(dir));
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn kill_marked(id: &str) {
    let marker = OsString::from(format!("{MARKER}={id}"));
    let environment = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    // Looks again after each kill, for a child that was started meanwhile and to let the killed finish writing.
    for _ in 0..100 {
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, environment);
        let marked = system.processes().values().filter(|process| process.environ().contains(&marker));
        let pids: Vec<Pid> = marked.filter_map(|process| Pid::from_raw(process.pid().as_u32().cast_signed())).collect();
        if pids.is_empty() {
            return;
        }
        for pid in pids {
            // A group that it leads also holds the children that cleared their environment.
            kill_process_group(pid, Signal::KILL).ok();
            kill_process(pid, Signal::KILL).ok();
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
