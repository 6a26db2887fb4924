//! A real PostgreSQL server on loopback.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use super::{Background, free_port, run, tools, wait_until};

const NOBODY: u32 = 65534;

pub struct Postgres {
    port: u16,
    server: Option<Background>,
    dir: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres = Self { port: free_port(), server: None, dir: tempfile::tempdir().unwrap() };
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(postgres.dir.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        run(postgres.command("initdb").args([
            "-D",
            "data",
            "-U",
            "planwatch",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]))
        .ok();
        postgres.restart();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://planwatch@127.0.0.1:{}/postgres", self.port)
    }

    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.stop(Signal::INT);
        }
    }

    pub fn restart(&mut self) {
        self.stop();
        let port = self.port.to_string();
        let listen = ["-h", "127.0.0.1", "-p", &port];
        self.server = Some(Background::start(self.command("postgres").args(["-D", "data", "-k", ""]).args(listen)));
        wait_until("PostgreSQL is ready", || run(self.command("pg_isready").args(listen)).code == Some(0));
    }

    fn command(&self, program: &str) -> Command {
        // Debian's build comes first, because another user may be unable to reach into the checkout.
        let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debian = debian.map(|version| version.path().join("bin")).filter(|bin| bin.join("initdb").exists()).max();
        let mut command = Command::new(debian.map_or_else(|| tools::find(program), |bin| bin.join(program)));
        command.current_dir(self.dir.path()).env_clear();
        // PostgreSQL refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
