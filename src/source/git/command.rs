//! Runs `git` with no terminal, a time limit, and credentials that are in no argument and no file.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::ExposeSecret;
use tokio::process::Command;

use crate::config::{Remote, Secret};
use crate::domain::failure::{Category, Failure};
use crate::source::{Outcome, disk, failure};

const LOCAL_TIMEOUT: Duration = Duration::from_mins(2);

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // The folder is one that the configuration names, whoever owns it.
    "safe.directory=*",
    "safe.bareRepository=all",
    // Nothing may outlive the command.
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

/// Set inside a git hook, where they would turn every command on the hook's repository.
const REDIRECTIONS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"];

const HELPER: &str = r#"!f() { [ "$1" = get ] && printf 'username=%s\npassword=%s\n' "${GIT_SOURCE_USER:-x-access-token}" "$GIT_SOURCE_TOKEN"; }; f"#;

pub struct GitCommand {
    command: Command,
    timeout: Duration,
}

pub enum GitError {
    Start(io::Error),
    TimedOut,
    /// Its stderr, in lower case. A server can put anything there, so it is only searched.
    Refused(String),
}

/// Ends git's helpers too, should the command be dropped or run out of time.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

impl GitCommand {
    pub fn new(dir: &Path) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        for name in REDIRECTIONS {
            command.env_remove(name);
        }
        // A damaged repository of ours must not be taken for the user's around it.
        command.envs(dir.parent().map(|above| ("GIT_CEILING_DIRECTORIES", above)));
        command.envs([
            ("LC_ALL", "C"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
        ]);
        command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force"), ("GCM_INTERACTIVE", "never")]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        Self { command, timeout: LOCAL_TIMEOUT }
    }

    pub fn reaching(dir: &Path, remote: &Remote, timeout: Duration) -> Outcome<Self> {
        let Self { mut command, .. } = Self::new(dir);
        if let Some(origin) = remote.origin().filter(|_| remote.user.is_some() || remote.token.is_some()) {
            if let Some(user) = &remote.user {
                command.env("GIT_SOURCE_USER", reveal(user)?.expose_secret());
                command.arg(format!("--config-env=credential.{origin}.username=GIT_SOURCE_USER"));
            }
            if let Some(token) = &remote.token {
                // The empty helper drops the user's own, which would store the token.
                command.env("GIT_SOURCE_TOKEN", reveal(token)?.expose_secret());
                command.args(["-c", &format!("credential.{origin}.helper=")]);
            }
            command.args(["-c", &format!("credential.{origin}.helper={HELPER}")]);
        }
        if let Some(key) = &remote.ssh_key {
            command.env("GIT_SOURCE_KEY", key);
            let ssh = std::env::var("GIT_SSH_COMMAND").unwrap_or_else(|_| "ssh".to_owned());
            command.env("GIT_SSH_COMMAND", format!(r#"{ssh} -o IdentitiesOnly=yes -i "$GIT_SOURCE_KEY""#));
        }
        Ok(Self { command, timeout })
    }

    /// Gives what it printed, without the last line end.
    pub async fn run(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String, GitError> {
        let child = self.command.args(args).spawn().map_err(GitError::Start)?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let output =
            tokio::time::timeout(self.timeout, child.wait_with_output()).await.map_err(|_| GitError::TimedOut)?;
        group.0 = None;
        let output = output.map_err(GitError::Start)?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()),
            false => Err(GitError::Refused(String::from_utf8_lossy(&output.stderr).to_lowercase())),
        }
    }
}

fn reveal(secret: &Secret) -> Outcome<secrecy::SecretString> {
    secret.reveal().map_err(|error| {
        Box::new(Failure { category: Category::Credentials, ..*failure(error.to_string(), "Then scan again") })
    })
}

impl GitError {
    fn says(&self, phrases: &[&str]) -> bool {
        matches!(self, Self::Refused(text) if phrases.iter().any(|phrase| text.contains(phrase)))
    }

    /// Whether the fault is in our own repository, as after a kill or a full disk.
    pub fn is_damage(&self) -> bool {
        self.says(&[".lock'", "corrupt", "bad object", "is empty", "fatal: not a git repository", "bad config"])
    }

    pub fn explain(&self, url: &str) -> Box<Failure> {
        let try_it = format!("Run `git ls-remote {url}` as planwatch's user to see why");
        let (category, why, next_step) = match self {
            Self::Start(error) if error.kind() == ErrorKind::NotFound => {
                (Category::Source, "git is not on PATH", "Install git")
            }
            Self::TimedOut => (Category::Timeout, "git ran out of time", "Check the network, or raise timeouts.init"),
            _ if self.says(&["no space left", "quota exceeded"]) => return disk::disk_full(),
            _ if self.says(&["host key verification"]) => (
                Category::Credentials,
                "the host's SSH key is not known",
                "Add it to the known_hosts of planwatch's user",
            ),
            _ if self.says(&[
                "authentication failed",
                "permission denied (",
                "could not read username",
                "could not read password",
                "error: 401",
                "error: 403",
            ]) =>
            {
                (
                    Category::Credentials,
                    "the server wants other credentials",
                    "Set git_token_env or ssh_key_file to ones that can read it",
                )
            }
            _ if self.says(&["error: 429"]) => {
                (Category::Throttled, "the server limits our requests", "Raise poll_interval")
            }
            _ if self.says(&["certificate"]) => (
                Category::Source,
                "the server's certificate is not trusted",
                "Name its authority's file in GIT_SSL_CAINFO",
            ),
            _ if self.says(&["' not found", "repository not found", "does not appear to be a git repository"]) => (
                Category::Source,
                "there is no such repository, or it is hidden from us",
                "Check git and its credentials",
            ),
            _ if self.says(&[
                "could not resolve",
                "connect",
                "timed out",
                "too slow",
                "early eof",
                "error: 5",
                "unreachable",
            ]) =>
            {
                (Category::Network, "the server did not answer", try_it.as_str())
            }
            Self::Start(_) | Self::Refused(_) => (Category::Source, "git failed", try_it.as_str()),
        };
        Box::new(Failure { category, ..*failure(format!("{url} could not be fetched: {why}"), next_step) })
    }
}
