//! `init`, when something that it acts on has changed and at no other time.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;
use tokio::process::Command;

use super::diagnose::{Complaint, Remedy, own_files};
use super::lock_file::{self, LockFile};
use super::module::{Declarations, Installed};
use super::output::{self, Transcript};
use super::providers::ProviderStore;
use super::record::RECORD;
use super::session::Ended;
use super::{Session, Stop, blocking, inputs, remove, terragrunt};
use crate::domain::failure::{Category, Failure, Step};

/// The backend's settings as `init` saved them, passwords included.
const SAVED_BACKEND: &str = ".terraform/terraform.tfstate";

impl Session {
    pub(super) async fn init_if_needed(&mut self) -> Result<(), Stop> {
        if !self.record_is_current()? {
            return self.init().await;
        }

        self.refuse_remote_runs()?;
        if self.record.merges_mocks && self.check_dependencies().await.is_err() {
            // The cause may be a dependency that needs init; if not, this fails in the same way.
            return self.init().await;
        }
        Ok(())
    }

    /// Always starts from nothing, so there is never a state to migrate or a stale module to keep.
    pub(super) async fn init(&mut self) -> Result<(), Stop> {
        tracing::debug!(workspace = self.job.workspace.name, "running init");
        self.initialised = true;
        let store = ProviderStore::new(&self.data_dir);
        let _held = blocking(move || store.hold()).await.map_err(own_files(Step::Init))?;
        self.identify_engine().await?;
        let mut tried = Vec::new();
        let given = loop {
            let given = self.start_afresh().await?;
            let complaint = self.attempt_init(given.clone(), &tried).await?;
            self.refuse_remote_runs()?;
            let Some(complaint) = complaint else { break given };
            match complaint.remedy().filter(|remedy| self.may_try(*remedy) && !tried.contains(remedy)) {
                Some(remedy) => tried.push(remedy),
                None => return Err(self.failure(Step::Init, &complaint).into()),
            }
        };
        if self.program.is_terragrunt() {
            self.check_dependencies().await?;
        }
        self.adopt_providers(given.clone()).await?;

        let may_move = self.program.is_terragrunt()
            || self.providers().iter().any(|provider| !given.providers.contains_key(&provider.address))
            || Installed::list(&self.job.copy).iter().any(Installed::may_move);
        // Init has verified the packages, and each run checks that they are untouched. With hashes here, every later
        // command would spend seconds reading them again.
        self.write_lock(&read_lock(self.module_dir())?.without_hashes()).map_err(own_files(Step::Init))?;
        self.record.resolved_at = may_move.then(Timestamp::now);
        self.record.fingerprint = self.fingerprint()?;
        Ok(self.save_record(Step::Init)?)
    }

    async fn identify_engine(&mut self) -> Result<(), Stop> {
        self.record.toolchain.engine = Some(self.program.engine);
        // Only Terragrunt knows what it runs; the plan will tell.
        if !self.program.is_terragrunt() {
            let command = self.engine(&["version"]);
            let printed = self.succeed(Step::Init, command, Transcript::read).await?.stdout.text();
            let (is_tofu, version) = output::version(&printed).unzip();
            (self.record.is_tofu, self.record.toolchain.version) = (is_tofu == Some(true), version);
        }
        Ok(())
    }

    /// Clears what an earlier `init` made, and gives the user's lock file.
    async fn start_afresh(&mut self) -> Result<LockFile, Stop> {
        let (copy, working) = (&self.job.copy, self.working_dir());
        let old = [copy.join(RECORD), copy.join(lock_file::NAME), working.clone(), self.cache_dir()];
        let clear = move || old.iter().try_for_each(|path| remove(path)).and_then(|()| fs::create_dir(working));
        blocking(clear).await.map_err(own_files(Step::Init))?;
        self.record.module_dir = None;
        let mut given = read_lock(&self.job.original)?;
        if self.program.is_terragrunt() {
            self.fetch_module().await?;
            if given.providers.is_empty() {
                given = read_lock(self.module_dir())?;
            }
        }
        self.refuse_remote_runs()?;
        Ok(given)
    }

    async fn attempt_init(&mut self, mut lock: LockFile, remedies: &[Remedy]) -> Result<Option<Complaint>, Stop> {
        let arguments = ["init", "-input=false", "-no-color", "-lock=false"];
        let named = remedies.contains(&Remedy::NameWorkspace);
        let mut command = if named { self.engine_in_workspace(&arguments) } else { self.engine(&arguments) };
        command.args(inputs::flags("-backend-config=", self.backend_files()?)).args(self.early_variables(Step::Init)?);
        // Without the second, a provider that the lock file lacks is downloaded again, over the cached one.
        command.env("TF_PLUGIN_CACHE_DIR", self.cache_dir()).env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1");
        self.lay_out(&mut lock, remedies).map_err(own_files(Step::Init))?;

        let ended = self.without_local_state(command).await?;
        // A unit that only some commands can evaluate has mocks that are allowed for those alone.
        let unevaluated = self.program.is_terragrunt() && self.record.module_dir.is_none();
        if ended.stderr.mocked || (unevaluated && ended.status.success()) {
            return Err(terragrunt::mock_outputs(Step::Init).into());
        }
        Ok((!ended.status.success()).then(|| ended.complaint()))
    }

    /// With a stray local state in sight, init would set about migrating it to the backend.
    async fn without_local_state(&mut self, init: Command) -> Result<Ended<Transcript>, Stop> {
        let (module, aside) = (self.job.copy.clone(), self.scratch.dir().to_owned());
        if !self.program.is_terragrunt() {
            move_local_state(&module, &aside).map_err(own_files(Step::Init))?;
        }
        let ended = self.step(Step::Init, init, Transcript::read).await;
        move_local_state(&aside, &module).map_err(own_files(Step::Init))?;
        ended
    }

    /// Puts in place what `init` is to start from.
    fn lay_out(&self, lock: &mut LockFile, remedies: &[Remedy]) -> io::Result<()> {
        fs::create_dir(self.cache_dir())?;
        let is_located = !self.program.is_terragrunt() || self.record.module_dir.is_some();
        if is_located && !remedies.contains(&Remedy::DownloadAfresh) {
            let installed = self.module_dir().join(".terraform/providers");
            ProviderStore::new(&self.data_dir).offer(lock, &self.cache_dir(), &installed)?;
        }
        if let Some(saved) = self.users_backend().filter(|_| !remedies.contains(&Remedy::ForgetSavedBackend)) {
            fs::write(self.job.copy.join(SAVED_BACKEND), saved)?;
        }
        self.write_lock(lock)
    }

    /// Terragrunt copies a unit's lock file to its cache only when other files have changed too.
    fn write_lock(&self, lock: &LockFile) -> io::Result<()> {
        lock.write(&self.job.copy).and_then(|()| lock.write(self.module_dir()))
    }

    fn may_try(&self, remedy: Remedy) -> bool {
        match remedy {
            Remedy::DownloadAfresh => true,
            Remedy::ForgetSavedBackend => self.users_backend().is_some(),
            // This backend has just shown that its init refuses an unknown workspace rather than creating it.
            Remedy::NameWorkspace => self.named_workspace().is_some(),
            Remedy::Init => false,
        }
    }

    fn cache_dir(&self) -> PathBuf {
        self.scratch.dir().join("cache")
    }

    async fn adopt_providers(&mut self, given: LockFile) -> Result<(), Failure> {
        let (store, workspace) = (ProviderStore::new(&self.data_dir), self.job.workspace.name.clone());
        let (module, cache, working) = (self.module_dir().to_owned(), self.cache_dir(), self.working_dir());
        let is_terragrunt = self.program.is_terragrunt();
        let adopt = move || {
            let private = [cache.as_path(), &working];
            let providers = store.adopt(&module, &given, &private)?;
            let mut borrowed = Vec::new();
            let others = if is_terragrunt { terragrunt::initialised_modules(&working) } else { Vec::new() };
            for dependency in others.iter().filter(|it| **it != module) {
                borrowed.extend(store.adopt(dependency, &LockFile::default(), &private)?);
            }
            store.claim(&workspace, providers.iter().chain(&borrowed))?;
            Ok((providers, borrowed))
        };
        (self.record.providers, self.record.borrowed) = blocking(adopt).await.map_err(own_files(Step::Init))?;
        let versions = self.providers().iter().map(|it| (it.address.clone(), it.version.clone())).collect();
        self.record.toolchain.providers = versions;
        Ok(())
    }

    /// The settings that the user's own `init` was given, which complete a partial backend block.
    pub(super) fn users_backend(&self) -> Option<Vec<u8>> {
        let workspace = &self.job.workspace;
        let configured = !workspace.backend_config.is_empty() || !workspace.backend_config_files.is_empty();
        fs::read(self.job.original.join(SAVED_BACKEND)).ok().filter(|_| !configured && !self.program.is_terragrunt())
    }

    fn refuse_remote_runs(&mut self) -> Result<(), Failure> {
        if self.program.is_terragrunt() {
            // It generates files, a backend among them, as it goes.
            self.declared = Declarations::read(self.module_dir());
        }
        // What init saved also covers code that we could not parse.
        let saved = fs::read(self.module_dir().join(SAVED_BACKEND)).unwrap_or_default();
        let saved: Value = serde_json::from_slice(&saved).unwrap_or_default();
        let remote =
            self.declared.runs_remotely || matches!(saved["backend"]["type"].as_str(), Some("remote" | "cloud"));
        if !remote || self.job.workspace.plan_locally {
            return Ok(());
        }
        let name = &self.job.workspace.name;
        Err(Failure::new(
            Category::Backend,
            Step::Init,
            "this workspace has a remote or cloud backend, where a saved plan is a run that somebody could apply",
            format!(
                "Set workspaces.{name}.plan_locally = true if all its variables and credentials are here; otherwise \
                 send its plans to `planwatch ingest {name}`."
            ),
        ))
    }
}

fn read_lock(module: &Path) -> Result<LockFile, Failure> {
    let next_step = "Restore it from version control, or write it again with `terraform providers lock`.";
    LockFile::read(module).ok_or_else(|| Failure {
        file: Some(lock_file::NAME.to_owned()),
        ..Failure::new(Category::Syntax, Step::Init, "the dependency lock file cannot be read", next_step)
    })
}

fn move_local_state(from: &Path, to: &Path) -> io::Result<()> {
    for name in ["terraform.tfstate", "terraform.tfstate.d"].into_iter().filter(|name| from.join(name).exists()) {
        remove(&to.join(name))?;
        fs::rename(from.join(name), to.join(name))?;
    }
    Ok(())
}
