//! A scratch folder where a user would run planwatch and Terraform.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Background, Ran, run, tools};

pub struct Project {
    root: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, String>,
    scratch: [TempDir; 2],
}

impl Project {
    pub fn new() -> Self {
        let [folder, home] = [(); 2].map(|()| tempfile::Builder::new().prefix("pw").tempdir().unwrap());
        Self {
            root: folder.path().canonicalize().unwrap(),
            env: tools::environment(home.path()),
            scratch: [folder, home],
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// A shell script, as a stand-in for what a real engine cannot be made to do.
    pub fn write_script(&self, relative: &str, body: &str) -> PathBuf {
        // Written by another process: a descriptor of ours could leak into a fork and make the file busy.
        let text = self.write(&format!("{relative}.txt"), format!("#!/bin/sh\n{body}\n"));
        let path = self.path(relative);
        run(Command::new("cp").arg(&text).arg(&path)).ok();
        std::fs::remove_file(text).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, relative: &str, from: &str, to: &str) {
        let text = self.read(relative);
        assert!(text.contains(from), "{relative} has no {from}");
        self.write(relative, text.replace(from, to));
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.env);
        command
    }

    /// Runs `program` in the folder `dir` and expects success.
    #[track_caller]
    pub fn run_in(&self, dir: &str, program: &str, args: &[&str]) -> Ran {
        run(self.command(program).current_dir(self.path(dir)).args(args)).ok()
    }

    /// What a person does: `init` if it was never run, then `apply`.
    #[track_caller]
    pub fn apply(&self, engine: &str, dir: &str) {
        if !self.path(dir).join(".terraform").exists() {
            self.run_in(dir, engine, &["init", "-input=false", "-no-color"]);
        }
        self.run_in(dir, engine, &["apply", "-auto-approve", "-input=false", "-no-color"]);
    }

    /// Commits everything in `dir`, making it a repository first if need be, and gives the commit's id.
    #[track_caller]
    pub fn commit(&self, dir: &str, message: &str) -> String {
        self.run_in(dir, "git", &["init", "-q", "-b", "main"]);
        self.run_in(dir, "git", &["add", "-A"]);
        self.run_in(dir, "git", &["commit", "-q", "--allow-empty", "-m", message]);
        self.run_in(dir, "git", &["rev-parse", "HEAD"]).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn planwatch(&self, args: &[&str]) -> Ran {
        run(self.command(tools::planwatch()).args(args))
    }

    /// The result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.planwatch(&[args, &["--format", "json"]].concat()).ok().json()
    }

    /// Starts the daemon. Tests run side by side, so it has no web server unless `[http]` is configured.
    pub fn serve(&self) -> Background {
        let mut command = self.command(tools::planwatch());
        if !self.read("planwatch.toml").contains("[http") {
            command.env("PLANWATCH_HTTP__ENABLED", "false");
        }
        Background::start(command.arg("serve"))
    }

    /// Every file below `dir`, with its contents.
    pub fn files(&self, dir: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        ignore::WalkBuilder::new(self.path(dir))
            .standard_filters(false)
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .filter_map(|entry| Some((entry.path().to_owned(), std::fs::read(entry.path()).ok()?)))
            .collect()
    }

    pub fn files_containing(&self, dir: &str, text: &str) -> Vec<PathBuf> {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        self.files(dir).into_iter().filter(|(_, bytes)| holds(bytes)).map(|(path, _)| path).collect()
    }
}
