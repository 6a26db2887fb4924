//! Running programs to their end, or in the background.

use std::fs::File;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}

/// A program whose output goes to a file. Dropping it stops it.
pub struct Background {
    child: Child,
    log: NamedTempFile,
}

impl Background {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let file = || File::options().append(true).open(log.path()).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program())), log }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn wait(&mut self) -> ExitStatus {
        super::wait_until("the program exits", || !self.is_running());
        self.child.wait().unwrap()
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- output of process {} ---\n{}", self.pid(), self.log());
        }
        if self.is_running() {
            self.signal(Signal::CONT);
            self.signal(Signal::TERM);
            let stopped = (0..200).any(|_| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                !self.is_running()
            });
            if !stopped {
                self.stop(Signal::KILL);
            }
        }
    }
}
