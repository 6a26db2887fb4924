//! Runs one program in its own process group, to its end or ours.

use std::io::{self, Read};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, setpriority_pgrp};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::joined;

/// How long a pipe may stay silent once the program has ended. Only a process that left the group keeps it open.
const SILENCE: Duration = Duration::from_millis(250);

/// Not 19, where a provider on a machine that others keep busy could miss the minute that it has to start.
const NICENESS: i32 = 15;

const PIPE_CAPACITY: usize = 2 << 20;

pub(super) struct Limits<'a> {
    pub timeout: Duration,
    pub grace: Duration,
    pub cancel: &'a CancellationToken,
}

pub(super) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

/// Each reader runs on a blocking thread, and need not read to the end.
pub(super) async fn run<O: Send + 'static, E: Send + 'static>(
    mut command: Command,
    limits: Limits<'_>,
    read_stdout: impl FnOnce(Pipe) -> O + Send + 'static,
    read_stderr: impl FnOnce(Pipe) -> E + Send + 'static,
) -> io::Result<(Ending, O, E)> {
    let mut child =
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("a child that has just started");
    yield_to_planwatch(leader);
    let group = Group { leader, ended: CancellationToken::new() };
    let stdout = group.pipe(child.stdout.take().expect("stdout is piped"));
    let stderr = group.pipe(child.stderr.take().expect("stderr is piped"));
    let readers = (spawn_blocking(|| read_stdout(stdout)), spawn_blocking(|| read_stderr(stderr)));

    let ending = tokio::select! {
        biased;
        () = limits.cancel.cancelled() => Ending::Cancelled,
        status = child.wait() => Ending::Exited(status?),
        () = tokio::time::sleep(limits.timeout) => Ending::TimedOut,
    };
    if !matches!(ending, Ending::Exited(_)) {
        // To the engine alone: providers that got the signal would die before it could stop them.
        kill_process(leader, Signal::INT).ok();
        tokio::time::timeout(limits.grace, child.wait()).await.ok();
    }
    drop(group);
    child.wait().await?;
    Ok((ending, joined(readers.0).await, joined(readers.1).await))
}

/// Killed when dropped, also if the run's future is.
struct Group {
    leader: Pid,
    ended: CancellationToken,
}

impl Group {
    fn pipe(&self, stream: impl AsyncRead + Send + Unpin + 'static) -> Pipe {
        Pipe {
            stream: Box::new(stream),
            runtime: Handle::current(),
            ended: self.ended.clone(),
            read_since_end: 0,
            is_drained: false,
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        kill_process_group(self.leader, Signal::KILL).ok();
        self.ended.cancel();
    }
}

/// A program's output, which ends when the program does, whoever else holds the pipe.
pub(super) struct Pipe {
    stream: Box<dyn AsyncRead + Send + Unpin>,
    runtime: Handle,
    ended: CancellationToken,
    read_since_end: usize,
    is_drained: bool,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_drained || buffer.is_empty() {
            return Ok(0);
        }
        let had_ended = self.ended.is_cancelled();
        let silence = async {
            self.ended.cancelled().await;
            tokio::time::sleep(SILENCE).await;
        };
        let length = self.runtime.block_on(async {
            tokio::select! {
                biased;
                length = self.stream.read(buffer) => length,
                () = silence => Ok(0),
            }
        })?;
        if had_ended {
            self.read_since_end += length;
        }
        // Whatever comes after a pipe was once emptied, or beyond what it can hold, is not the program's.
        self.is_drained = length == 0 || (had_ended && length < buffer.len()) || self.read_since_end > PIPE_CAPACITY;
        Ok(length)
    }
}

impl Drop for Pipe {
    /// A program that met a closed pipe would fail for that reason and hide the real one.
    fn drop(&mut self) {
        if !self.ended.is_cancelled() {
            io::copy(self, &mut io::sink()).ok();
        }
    }
}

/// Plans fill every core, and pages, leases and alerts must not wait behind them.
pub(super) fn yield_to_planwatch(group: Pid) {
    // Refused only when planwatch itself is nicer than this.
    let _ = setpriority_pgrp(Some(group), NICENESS);
}
