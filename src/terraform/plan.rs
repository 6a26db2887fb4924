//! `plan`, and the commands that read its result and the state.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tempfile::TempDir;
use tokio::process::Command;

use super::diagnose::{Complaint, own_files};

use super::output::{self, Transcript};
use super::session::Ended;
use super::{Session, Stop, inputs, terragrunt};
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::nearest;

const PLAN_FILE: &str = "tfplan";

/// A saved plan, which holds secrets and is removed when dropped.
pub struct SavedPlan {
    /// Why the plan is partial, when the engine reported an error but still saved one.
    pub failure: Option<Failure>,
    /// Addresses, or `file:line` of their blocks, that `prevent_destroy` stopped.
    pub blocked: Vec<String>,
    /// The serial of the state that was planned against.
    pub serial: Option<i64>,
    /// Kept alive until the plan has been shown.
    pub(super) relay: Option<Box<dyn Send + Sync>>,
    env: Vec<(String, String)>,
    /// A fresh one each time, since a failed plan leaves an older file in place.
    dir: TempDir,
}

impl Session {
    pub async fn plan(&mut self) -> Result<SavedPlan, Stop> {
        self.plan_with(Vec::new()).await
    }

    /// `env` is added for `plan` and `show`. It may name providers, so with any, a plan that needs `init` fails.
    pub(super) async fn plan_with(&mut self, env: Vec<(String, String)>) -> Result<SavedPlan, Stop> {
        loop {
            let dir = TempDir::new_in(self.scratch.dir()).map_err(own_files(Step::Plan))?;
            let file = dir.path().join(PLAN_FILE);
            self.check_workspace_exists(!self.initialised && env.is_empty()).await?;
            let may_init = !self.initialised && env.is_empty();
            let mut ended = match self.run_plan(&file, &env).await? {
                Some(ended) => ended,
                None if may_init => {
                    self.init().await?;
                    continue;
                }
                None => return Err(engine_changed().into()),
            };
            let blocked = std::mem::take(&mut ended.stdout.blocked);
            let saved = file.metadata().is_ok_and(|it| it.len() > 0);
            // A wrapper may have added -detailed-exitcode, or lost the exit code.
            let succeeded = saved && matches!(ended.status.code(), Some(0 | 2)) && ended.stdout.errors.is_empty();
            let complaint = (!succeeded).then(|| ended.complaint());
            if may_init && complaint.as_ref().is_some_and(Complaint::asks_for_init) {
                self.init().await?;
                continue;
            }
            // An ordinary plan follows a relayed one that failed, and prints the errors that count.
            let quietly =
                |it: &Complaint| it.failure(Step::Plan, &self.job.workspace.name, [self.module_dir(), &self.job.copy]);
            let failure = complaint.map(|it| if env.is_empty() { self.failure(Step::Plan, &it) } else { quietly(&it) });
            return match failure {
                Some(failure) if !saved || failure.category == Category::DiskFull => Err(failure.into()),
                failure => Ok(SavedPlan { failure, blocked, serial: planned_serial(&file), relay: None, env, dir }),
            };
        }
    }

    /// Gives nothing if the engine is not the one that ran `init`, as happens behind a version manager's shim.
    async fn run_plan(&mut self, file: &Path, env: &[(String, String)]) -> Result<Option<Ended<Transcript>>, Stop> {
        let mut command = self.engine_in_workspace(&["plan", "-json", "-input=false", "-lock=false", "-refresh=true"]);
        command.args(self.variable_arguments(Step::Plan)?).args(inputs::flags("-out=", [file])).envs(env.to_vec());
        let ended = self.step(Step::Plan, command, Transcript::read).await?;
        if ended.stderr.mocked {
            return Err(terragrunt::mock_outputs(Step::Plan).into());
        }
        let (known, seen) = (&self.record.toolchain.version, &ended.stdout.version);
        if !self.initialised && known.is_some() && seen.is_some() && known != seen {
            return Ok(None);
        }
        if seen.is_some() && known != seen {
            self.record.toolchain.version.clone_from(seen);
            self.save_record(Step::Plan)?;
        }
        Ok(Some(ended))
    }

    fn list_workspaces(&self) -> Result<Command, Failure> {
        let mut command = self.engine(&["workspace", "list", "-no-color"]);
        if self.record.is_tofu {
            command.args(self.early_variables(Step::Plan)?);
        }
        Ok(command)
    }

    async fn check_workspace_exists(&mut self, may_init: bool) -> Result<(), Stop> {
        let Some(name) = self.named_workspace().map(str::to_owned) else { return Ok(()) };

        let mut listed = self.succeed(Step::Plan, self.list_workspaces()?, Transcript::read).await;
        let is_backend_trouble = matches!(&listed, Err(Stop::Failed(failure)) if failure.category == Category::Backend);
        if is_backend_trouble && may_init {
            self.init().await?;
            listed = self.succeed(Step::Plan, self.list_workspaces()?, Transcript::read).await;
        }
        let listed = listed?.stdout.text();
        let names = || listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
        if names().any(|it| it.trim_end() == name) {
            return Ok(());
        }
        let key = format!("workspaces.{}.workspace", self.job.workspace.name);
        let next_step = match nearest(&name, names()) {
            Some(near) => format!("Correct {key}; the nearest name is {near:?}."),
            None => format!("Set {key} to a name that `workspace list` shows."),
        };
        Err(Failure::new(Category::Backend, Step::Plan, format!("the backend has no workspace {name:?}"), next_step)
            .into())
    }

    /// Streams `show -json` into `read`, on a blocking thread.
    pub async fn show<T: Send + 'static>(
        &mut self,
        plan: SavedPlan,
        read: impl FnOnce(Box<dyn Read + Send>) -> T + Send + 'static,
    ) -> Result<T, Stop> {
        let mut command = self.engine_in_workspace(&["show", "-json", "-no-color"]);
        if self.record.is_tofu {
            command.args(self.early_variables(Step::Show)?);
        }
        command.arg(plan.dir.path().join(PLAN_FILE)).envs(plan.env.clone());
        let shown = self.succeed(Step::Show, command, |pipe| read(Box::new(pipe))).await;
        drop(plan.relay);
        match (shown, plan.failure) {
            (Ok(ended), _) => Ok(ended.stdout),
            // Whatever broke the plan is the better explanation.
            (Err(Stop::Failed(_)), Some(failure)) => Err(failure.into()),
            (Err(stop), _) => Err(stop),
        }
    }

    /// The serial of the state now, to tell whether somebody applied during the plan.
    pub async fn serial(&mut self) -> Result<Option<i64>, Stop> {
        let mut command = self.engine_in_workspace(&["state", "pull", "-no-color"]);
        command.args(self.early_variables(Step::Plan)?);
        Ok(self.succeed(Step::Plan, command, output::serial).await?.stdout)
    }
}

/// Nothing for a plan that OpenTofu encrypted.
fn planned_serial(plan: &Path) -> Option<i64> {
    output::serial(zip::ZipArchive::new(File::open(plan).ok()?).ok()?.by_name("tfstate").ok()?)
}

fn engine_changed() -> Failure {
    Failure::new(
        Category::VersionMismatch,
        Step::Plan,
        "the engine's version changed after init",
        "Run the scan again.",
    )
}
