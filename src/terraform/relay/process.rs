//! Real provider processes: starting one as the engine would, calling it, and leaving none behind.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::{Pid, Signal, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use super::REATTACH;
use super::wire::{Call, Reply, empty_call};
use crate::terraform::process::yield_to_planwatch;

/// Public, and the same for every provider: it only tells the program that it is being run as a plugin.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// As long as the engines wait.
pub(super) const START_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_HANDSHAKE: u64 = 4096;

/// Unless the workspace sets them. A provider builds tables that all stay alive, so early collections free nothing.
/// The limit is soft, and takes the extra room away again from a provider that grows large.
const GO_TUNING: [(&str, &str); 2] = [("GOGC", "400"), ("GOMEMLIMIT", "1GiB")];

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
pub(super) enum Protocol {
    #[strum(serialize = "5")]
    Five = 5,
    #[strum(serialize = "6")]
    Six = 6,
}

impl Protocol {
    pub fn path(self, method: &str) -> String {
        format!("/tfplugin{self}.Provider/{method}")
    }

    pub fn get_schema(self) -> &'static str {
        match self {
            Self::Five => "GetSchema",
            Self::Six => "GetProviderSchema",
        }
    }
}

/// The process group of one run's providers. It ends when this is dropped, or when planwatch dies in any way.
pub(super) struct Group {
    _leader: Child,
    pub id: Pid,
}

impl Group {
    pub fn start() -> anyhow::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -s KILL 0"]).env_clear().process_group(0);
        let leader = leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed())).context("/bin/sh ended at once")?;
        Ok(Self { _leader: leader, id })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The leader has not been waited for, so its id cannot have passed to another process.
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

/// The environment and working directory that a provider starts in.
pub(super) struct Surroundings {
    env: BTreeMap<OsString, OsString>,
    dir: PathBuf,
}

impl Surroundings {
    /// Those of the engine itself. Terragrunt, or a wrapper that assumes a role, makes them differ from what we gave.
    pub fn of_process(pid: u32) -> anyhow::Result<Self> {
        let pid = sysinfo::Pid::from_u32(pid);
        let wanted = ProcessRefreshKind::nothing().without_tasks();
        let wanted = wanted.with_environ(UpdateKind::Always).with_cwd(UpdateKind::Always);
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let engine = system.process(pid).context("the engine's process is not visible")?;
        let pairs = engine.environ().iter().filter_map(|pair| {
            let (name, value) = pair.as_bytes().split_at(memchr::memchr(b'=', pair.as_bytes())?);
            Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
        });
        let mut env: BTreeMap<_, _> = pairs.collect();
        ensure!(env.remove(OsStr::new(REATTACH)).is_some(), "the engine's environment is not readable");
        Ok(Self { env, dir: engine.cwd().context("the engine's working directory is not readable")?.to_owned() })
    }

    /// Nothing of any workspace, for asking about a schema that all will share.
    pub fn bare(dir: &Path) -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        Self { env: [("PATH".into(), path), ("HOME".into(), dir.into())].into(), dir: dir.to_owned() }
    }
}

/// How to start one provider for one run.
#[derive(Clone)]
pub(super) struct Launcher {
    pub binary: PathBuf,
    pub group: Pid,
    /// Private, because these sockets have no TLS.
    pub sockets: PathBuf,
}

/// Killed when dropped.
pub(super) struct Process {
    pub protocol: Protocol,
    sender: SendRequest<Full<Bytes>>,
    _child: Child,
}

impl Launcher {
    pub async fn start(&self, surroundings: &Surroundings) -> anyhow::Result<Process> {
        let mut child = self.command(surroundings).spawn().context("cannot start the provider")?;
        yield_to_planwatch(self.group);
        let mut stdout = BufReader::new(child.stdout.take().context("the provider has no stdout")?);
        let mut line = String::new();
        let mut first_line = (&mut stdout).take(LONGEST_HANDSHAKE);
        tokio::time::timeout(START_TIMEOUT, first_line.read_line(&mut line)).await??;
        let (protocol, socket) = parse_handshake(&line)?;
        ensure!(socket.starts_with(&self.sockets), "the provider listens outside the private folder");

        let stream = TokioIo::new(UnixStream::connect(socket).await?);
        let (sender, connection) = http2::handshake(TokioExecutor::new(), stream).await?;
        tokio::spawn(connection);
        // A provider that prints blocks once nobody reads, whether on the pipe or on the stream that replaces it.
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        tokio::spawn(discard_output(sender.clone()));
        Ok(Process { protocol, sender, _child: child })
    }

    fn command(&self, surroundings: &Surroundings) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear().envs(GO_TUNING).envs(&surroundings.env).current_dir(&surroundings.dir);
        command.env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE).env("PLUGIN_PROTOCOL_VERSIONS", "5,6");
        // Older providers know only the second.
        command.env("PLUGIN_UNIX_SOCKET_DIR", &self.sockets).env("TMPDIR", &self.sockets);
        // Left alone, a provider formats megabytes of trace logs for the engine to filter.
        command.env("TF_LOG_SDK", "off").env("TF_LOG_PROVIDER", "off");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.process_group(self.group.as_raw_pid()).kill_on_drop(true);
        command
    }
}

impl Process {
    pub async fn call(&self, call: Call) -> anyhow::Result<Reply> {
        Reply::receive(self.sender.clone().send_request(call).await?).await
    }
}

/// The line is `core version|protocol|network|address|grpc|certificate`.
fn parse_handshake(line: &str) -> anyhow::Result<(Protocol, &Path)> {
    match line.trim_end().split('|').collect::<Vec<_>>()[..] {
        ["1", protocol, "unix", socket, "grpc"] | ["1", protocol, "unix", socket, "grpc", "", ..] => {
            Ok((protocol.parse().context("the provider speaks neither protocol 5 nor 6")?, Path::new(socket)))
        }
        _ => bail!("the provider did not offer plain gRPC on a Unix socket"),
    }
}

async fn discard_output(mut sender: SendRequest<Full<Bytes>>) -> anyhow::Result<()> {
    let mut output = sender.send_request(empty_call("/plugin.GRPCStdio/StreamStdio")?).await?.into_body();
    while output.frame().await.transpose()?.is_some() {}
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_grpc_on_a_unix_socket_is_accepted() {
        assert_eq!(parse_handshake("1|5|unix|/t/plugin1|grpc|\n").unwrap(), (Protocol::Five, Path::new("/t/plugin1")));
        assert_eq!(parse_handshake("1|6|unix|/t/plugin1|grpc\n").unwrap().0, Protocol::Six);
        for line in ["", "panic: no", "1|7|unix|/t/p|grpc|", "1|5|tcp|127.0.0.1:1|grpc|", "1|5|unix|/t/p|grpc|MIIC"] {
            assert!(parse_handshake(line).is_err(), "{line}");
        }
    }
}
