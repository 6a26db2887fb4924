//! One run's use of an engine: how each of its steps is started and judged.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Instant;

use tokio::process::Command;

use super::diagnose::{Complaint, misconfigured, own_files, see_errors};
use super::engine::Program;
use super::environment::{self, Environment};
use super::module::{self, Declarations};
use super::output::Transcript;
use super::process::{self, Ending, Limits, Pipe};
use super::providers::Provider;
use super::record::Record;
use super::scratch::{self, Scratch};
use super::{Job, Stop, inputs, terragrunt};
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::run::{Timings, Toolchain};

pub struct Session {
    pub(super) job: Job,
    pub(super) data_dir: PathBuf,
    pub(super) program: Program,
    pub(super) declared: Declarations,
    pub(super) record: Record,
    /// Whether `init` has run in this session.
    pub(super) initialised: bool,
    pub(super) scratch: Scratch,
    env: Environment,
    timings: Timings,
}

/// A step that ended by itself.
pub(super) struct Ended<T> {
    pub status: ExitStatus,
    pub stdout: T,
    pub stderr: Transcript,
}

impl Ended<Transcript> {
    pub fn complaint(self) -> Complaint {
        Complaint::new(self.status, self.stdout, &self.stderr)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.program.is_terragrunt()
            && let Err(error) = terragrunt::remove_copied_state(&self.working_dir())
        {
            tracing::warn!(workspace = self.job.workspace.name, %error, "cannot remove a state from Terragrunt's cache");
        }
    }
}

impl Session {
    pub(super) fn open(data_dir: PathBuf, job: Job) -> Result<Self, Stop> {
        let program = Program::find(&job.workspace, Some(&job.original)).map_err(misconfigured(Step::Init))?;
        let mut env = environment::for_job(&job, &program).map_err(misconfigured(Step::Init))?;
        // A killed `scan` may have left an engine at work in this very copy.
        if let Err(error) = scratch::remove_abandoned(&data_dir) {
            tracing::warn!(%error, "cannot clean up after an earlier run");
        }
        let scratch = Scratch::create(&data_dir).map_err(own_files(Step::Init))?;
        env.extend(scratch.environment());
        if program.is_terragrunt() {
            terragrunt::wrap_engines(&program, scratch.dir(), &mut env).map_err(own_files(Step::Init))?;
        }
        let (declared, record) = (Declarations::read(&job.copy), Record::read(&job.copy));
        Ok(Self {
            job,
            data_dir,
            program,
            declared,
            record,
            initialised: false,
            scratch,
            env,
            timings: Timings::default(),
        })
    }

    /// It can change during `plan`, when that finds `init` to be needed after all.
    pub fn toolchain(&self) -> &Toolchain {
        &self.record.toolchain
    }

    /// Where the engine finds the root module: the copy, or Terragrunt's cache.
    pub fn module_dir(&self) -> &Path {
        self.record.module_dir.as_deref().unwrap_or(&self.job.copy)
    }

    /// Summed over every step so far.
    pub fn timings(&self) -> Timings {
        self.timings
    }

    /// What `init` verified, unchanged since.
    pub(super) fn providers(&self) -> &[Provider] {
        &self.record.providers
    }

    /// The engine's TMPDIR: private, and short enough for sockets.
    pub(super) fn temp_dir(&self) -> &Path {
        self.scratch.temp()
    }

    /// The workspace's program, started where version managers and `path.cwd` expect it.
    pub(super) fn command_in_start_dir(&self) -> Command {
        let mut command = Command::new(&self.program.binary);
        command.env_clear().envs(&self.env).current_dir(&self.job.original);
        command
    }

    pub(super) fn engine(&self, arguments: &[&str]) -> Command {
        if self.program.is_terragrunt() {
            return self.terragrunt(&[&["run", "--"], arguments].concat());
        }
        let mut command = self.command_in_start_dir();
        if arguments.first() == Some(&"plan") && module::may_write_to_cwd(&self.job.copy) {
            command.current_dir(&self.job.copy);
        }
        command.args(inputs::flags("-chdir=", [&self.job.copy])).args(arguments);
        command
    }

    /// What is kept between runs: the engine's own folder, or Terragrunt's cache.
    pub(super) fn working_dir(&self) -> PathBuf {
        self.job.copy.join(".terraform")
    }

    /// The engine in the configured workspace. Only for one known to exist: naming a workspace creates it.
    pub(super) fn engine_in_workspace(&self, arguments: &[&str]) -> Command {
        let mut command = self.engine(arguments);
        command.envs(self.named_workspace().map(|name| (OsStr::new("TF_WORKSPACE"), name)));
        command
    }

    pub(super) fn named_workspace(&self) -> Option<&str> {
        self.job.workspace.workspace.as_deref().filter(|name| *name != "default")
    }

    /// Variables for a command besides `plan`, where this engine evaluates them before it reads modules or state.
    pub(super) fn early_variables(&self, step: Step) -> Result<Vec<OsString>, Failure> {
        let version = self.record.toolchain.version.as_deref().unwrap_or_default();
        let version: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let since = if self.record.is_tofu { [1, 8] } else { [1, 15] };
        if self.program.is_terragrunt() || version[..] < since[..] {
            return Ok(Vec::new());
        }
        self.variable_arguments(step)
    }

    pub(super) async fn step<T: Send + 'static>(
        &mut self,
        step: Step,
        command: Command,
        read_stdout: impl FnOnce(Pipe) -> T + Send + 'static,
    ) -> Result<Ended<T>, Stop> {
        if self.job.cancel.is_cancelled() {
            return Err(Stop::Interrupted);
        }
        let (workspace, timeouts) = (&self.job.workspace.name, self.job.workspace.timeouts);
        let (timeout, spent) = match step {
            Step::Source | Step::Init => (timeouts.init, &mut self.timings.init_ms),
            Step::Plan => (timeouts.plan, &mut self.timings.plan_ms),
            Step::Show => (timeouts.show, &mut self.timings.show_ms),
        };
        let started = Instant::now();
        let limits = Limits { timeout, grace: timeouts.grace, cancel: &self.job.cancel };
        let ran = process::run(command, limits, read_stdout, Transcript::read).await;
        let elapsed = u32::try_from(started.elapsed().as_millis()).unwrap_or(u32::MAX);
        *spent = Some(spent.unwrap_or(0).saturating_add(elapsed));

        let failure = match ran {
            Ok((Ending::Exited(status), stdout, stderr)) => return Ok(Ended { status, stdout, stderr }),
            Ok((Ending::Cancelled, ..)) => return Err(Stop::Interrupted),
            Ok((Ending::TimedOut, _, stderr)) => {
                if self.job.show_errors {
                    Complaint::print_text(step, workspace, &stderr.text());
                }
                let cause = format!(
                    "{step} did not finish within {:#}",
                    jiff::SignedDuration::try_from(timeout).unwrap_or_default()
                );
                let next_step =
                    format!("Look for a credential prompt or an unreachable service, or raise timeouts.{step}.");
                Failure::new(Category::Timeout, step, cause, next_step + &see_errors(workspace))
            }
            Err(error) => {
                let out_of_memory = error.kind() == std::io::ErrorKind::OutOfMemory;
                let category = if out_of_memory { Category::OutOfMemory } else { Category::Other };
                let cause = format!("{} could not be started: {error}", self.program.binary.display());
                Failure::new(category, step, cause, format!("Check workspaces.{workspace}.binary."))
            }
        };
        Err(failure.into())
    }

    /// Runs a step that has to succeed.
    pub(super) async fn succeed<T: Send + 'static>(
        &mut self,
        step: Step,
        command: Command,
        read_stdout: impl FnOnce(Pipe) -> T + Send + 'static,
    ) -> Result<Ended<T>, Stop> {
        let ended = self.step(step, command, read_stdout).await?;
        if ended.status.success() {
            return Ok(ended);
        }
        Err(self.failure(step, &Complaint::new(ended.status, Transcript::default(), &ended.stderr)).into())
    }

    pub(super) fn failure(&self, step: Step, complaint: &Complaint) -> Failure {
        if self.job.show_errors {
            complaint.print(step, &self.job.workspace.name);
        }
        complaint.failure(step, &self.job.workspace.name, [self.module_dir(), &self.job.copy])
    }
}
