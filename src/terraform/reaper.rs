//! The duties of process 1, for a container that has no other init.
//!
//! Process 1 inherits every orphan and must collect it. Doing so beside the real work would steal the exit status
//! of our own children, so the real work moves to a child.

use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};
use tokio::signal::unix::{SignalKind, signal};

/// As process 1, runs this program again as a child and gives its exit code. Otherwise does nothing.
pub fn act_as_init() -> Option<ExitCode> {
    if !getpid().is_init() {
        return None;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Some(runtime.and_then(|runtime| runtime.block_on(supervise())).unwrap_or_else(|error| {
        eprintln!("error: planwatch cannot start itself as a child of process 1: {error}; run it under an init");
        ExitCode::FAILURE
    }))
}

async fn supervise() -> io::Result<ExitCode> {
    let mut exits = signal(SignalKind::child())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let worker = Pid::from_child(&Command::new(std::env::current_exe()?).args(std::env::args_os().skip(1)).spawn()?);
    loop {
        while let Some((pid, status)) = wait(WaitOptions::NOHANG)? {
            if pid == worker {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                return Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from));
            }
        }
        let passed_on = tokio::select! {
            _ = exits.recv() => continue,
            _ = terminate.recv() => Signal::TERM,
            _ = hangup.recv() => Signal::HUP,
            // A terminal sends Ctrl-C to the child itself.
            _ = interrupt.recv(), if !io::stdin().is_terminal() => Signal::INT,
        };
        kill_process(worker, passed_on)?;
    }
}
