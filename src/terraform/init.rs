//! `init`, when something that it acts on has changed and at no other time.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;
use xxhash_rust::xxh3::Xxh3;

use super::diagnose::{Complaint, Remedy, own_files};
use super::lock_file::{self, LockFile};
use super::module::{Declarations, Installed};
use super::output::{self, Transcript};
use super::providers::{Provider, ProviderStore, stamp, write_whole};
use super::{Session, Stop, blocking, children, file_name, inputs, remove};
use crate::domain::failure::{Category, Failure, Step};
use crate::domain::run::Toolchain;

const RECORD: &str = ".terraform/planwatch.json";
/// The backend's settings as `init` saved them, passwords included.
const SAVED_BACKEND: &str = ".terraform/terraform.tfstate";

/// What the last successful `init` did. It lives in the copy, so that the two go together.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    fingerprint: String,
    /// When versions were chosen, if a later `init` could choose others.
    resolved_at: Option<Timestamp>,
    pub toolchain: Toolchain,
    pub is_tofu: bool,
    pub providers: Vec<Provider>,
    /// The providers of a Terragrunt unit's dependencies.
    borrowed: Vec<Provider>,
    /// Terragrunt's own copy of the module.
    pub module_dir: Option<PathBuf>,
}

impl Record {
    pub fn read(copy: &Path) -> Self {
        serde_json::from_slice(&fs::read(copy.join(RECORD)).unwrap_or_default()).unwrap_or_default()
    }
}

impl Session {
    pub(super) async fn init_if_needed(&mut self) -> Result<(), Stop> {
        self.refuse_remote_runs()?;
        let age = self.record.resolved_at.map(|then| Timestamp::now().duration_since(then).unsigned_abs());
        let is_current = self.record.fingerprint == self.fingerprint()?
            && age.is_none_or(|age| age < self.job.workspace.refresh_interval)
            && self.record.providers.iter().chain(&self.record.borrowed).all(Provider::is_intact);
        if !is_current {
            return self.init().await;
        }
        if self.program.is_terragrunt() {
            self.declared = Declarations::read(self.module_dir());
            self.refuse_remote_runs()?;
        }
        Ok(())
    }

    /// Always starts from nothing, so there is never a state to migrate or a stale module to keep.
    pub(super) async fn init(&mut self) -> Result<(), Stop> {
        tracing::debug!(workspace = self.job.workspace.name, "running init");
        self.initialised = true;
        let _held = self.hold_providers(Step::Init).await?;
        let given = LockFile::read(&self.job.original).ok_or_else(damaged_lock_file)?;
        self.reset().map_err(own_files(Step::Init))?;
        self.identify_engine().await?;

        let mut tried = Vec::new();
        while let Some(complaint) = self.attempt_init(given.clone(), &tried).await? {
            let applies = |remedy: &Remedy| match remedy {
                Remedy::DownloadAfresh => true,
                Remedy::ForgetSavedBackend => self.users_backend().is_some(),
                // This backend has just shown that its init refuses an unknown workspace rather than creating it.
                Remedy::NameWorkspace => self.named_workspace().is_some(),
                Remedy::Init => false,
            };
            match complaint.remedy().filter(|remedy| applies(remedy) && !tried.contains(remedy)) {
                Some(remedy) => tried.push(remedy),
                None => return Err(self.failure(Step::Init, &complaint).into()),
            }
            self.reset().map_err(own_files(Step::Init))?;
        }
        self.refuse_remote_runs()?;
        self.adopt_providers(Step::Init, given.clone()).await?;

        let lock = LockFile::read(self.module_dir()).ok_or_else(damaged_lock_file)?;
        let may_move = self.program.is_terragrunt()
            || lock.providers.keys().any(|address| !given.providers.contains_key(address))
            || Installed::list(&self.job.copy).iter().any(Installed::may_move);
        if !self.program.is_terragrunt() {
            // Init has verified the packages, and each run checks that they are untouched. With hashes here, every
            // later command would spend seconds reading them again.
            lock.without_hashes().write(&self.job.copy).map_err(own_files(Step::Init))?;
        }
        self.record.resolved_at = may_move.then(Timestamp::now);
        self.record.fingerprint = self.fingerprint()?;
        Ok(self.save_record(Step::Init)?)
    }

    fn reset(&mut self) -> io::Result<()> {
        self.record.module_dir = None;
        remove(&self.job.copy.join(RECORD))?;
        remove(&self.job.copy.join(".terraform"))?;
        fs::create_dir(self.job.copy.join(".terraform"))
    }

    async fn identify_engine(&mut self) -> Result<(), Stop> {
        self.record.toolchain.engine = Some(self.program.engine);
        // Only Terragrunt knows what it runs; the plan will tell.
        if !self.program.is_terragrunt() {
            let mut command = self.command_for(&self.program.binary);
            // Away from the module, or it would hash the providers to list their versions.
            command.current_dir(&self.job.original).args(inputs::flags("-chdir=", [self.temp_dir()])).arg("version");
            let printed = self.succeed(Step::Init, command, Transcript::read).await?.stdout.text();
            let (is_tofu, version) = output::version(&printed).unzip();
            (self.record.is_tofu, self.record.toolchain.version) = (is_tofu == Some(true), version);
        }
        Ok(())
    }

    async fn attempt_init(&mut self, mut lock: LockFile, remedies: &[Remedy]) -> Result<Option<Complaint>, Stop> {
        let arguments = ["init", "-input=false", "-no-color", "-lock=false"];
        let named = remedies.contains(&Remedy::NameWorkspace);
        let mut command = if named { self.engine_in_workspace(&arguments) } else { self.engine(&arguments) };
        command.args(inputs::flags("-backend-config=", self.backend_files()?)).args(self.early_variables(Step::Init)?);
        let offered = !remedies.contains(&Remedy::DownloadAfresh);
        self.give_cache(&mut command, offered.then_some(&mut lock)).map_err(own_files(Step::Init))?;
        lock.write(&self.job.copy).map_err(own_files(Step::Init))?;
        if let Some(saved) = self.users_backend().filter(|_| !remedies.contains(&Remedy::ForgetSavedBackend)) {
            fs::write(self.job.copy.join(SAVED_BACKEND), saved).map_err(own_files(Step::Init))?;
        }

        // With a stray local state in sight, init would set about migrating it to the backend.
        let (copy, aside) = (self.job.copy.clone(), self.scratch.dir().to_owned());
        move_local_state(&copy, &aside).map_err(own_files(Step::Init))?;
        let ended = self.step(Step::Init, command, Transcript::read).await;
        move_local_state(&aside, &copy).map_err(own_files(Step::Init))?;
        let ended = ended?;
        if !ended.status.success() {
            return Ok(Some(ended.complaint()));
        }
        if self.program.is_terragrunt() {
            self.locate_module().await?;
        }
        Ok(None)
    }

    async fn locate_module(&mut self) -> Result<(), Stop> {
        let printed =
            self.succeed(Step::Init, self.terragrunt(&["info", "print"]), Transcript::read).await?.stdout.text();
        let value = printed.lines().find_map(|line| line.trim().strip_prefix("\"working_dir\":"));
        let dir = value.and_then(|value| serde_json::from_str::<PathBuf>(value.trim_end_matches(',')).ok());
        let next_step = "Use Terragrunt 1.0 or later.";
        let unknown = || {
            Failure::new(Category::VersionMismatch, Step::Init, "Terragrunt did not name its working folder", next_step)
        };
        self.record.module_dir = Some(dir.filter(|dir| dir.is_dir()).ok_or_else(unknown)?);
        self.declared = Declarations::read(self.module_dir());
        Ok(())
    }

    pub(super) async fn hold_providers(&self, step: Step) -> Result<fs::File, Failure> {
        let store = ProviderStore::new(&self.data_dir);
        blocking(move || store.hold()).await.map_err(own_files(step))
    }

    /// Gives the command a private provider cache: empty, or with what the store has for `lock`.
    pub(super) fn give_cache(&self, command: &mut Command, lock: Option<&mut LockFile>) -> io::Result<()> {
        let cache = self.scratch.dir().join("cache");
        remove(&cache)?;
        fs::create_dir(&cache)?;
        // Without this, a provider that the lock file lacks is downloaded again, over the cached one.
        command.env("TF_PLUGIN_CACHE_DIR", &cache).env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "true");
        let installed = (!self.program.is_terragrunt()).then(|| self.job.copy.join(".terraform/providers"));
        lock.map_or(Ok(()), |lock| ProviderStore::new(&self.data_dir).offer(lock, &cache, installed.as_deref()))
    }

    pub(super) async fn adopt_providers(&mut self, step: Step, given: LockFile) -> Result<(), Failure> {
        let (store, workspace) = (ProviderStore::new(&self.data_dir), self.job.workspace.name.clone());
        let (module, scratch) = (self.module_dir().to_owned(), self.scratch.dir().to_owned());
        let working = self.job.copy.join(".terraform");
        let dependencies = if self.program.is_terragrunt() { initialised_modules(&working) } else { Vec::new() };
        let adopt = move || {
            let private = [scratch.as_path(), &working];
            let providers = store.adopt(&module, &given, &private)?;
            let mut borrowed = Vec::new();
            for dependency in dependencies.iter().filter(|it| **it != module) {
                borrowed.extend(store.adopt(dependency, &LockFile::default(), &private)?);
            }
            store.claim(&workspace, providers.iter().chain(&borrowed))?;
            Ok((providers, borrowed))
        };
        (self.record.providers, self.record.borrowed) = blocking(adopt).await.map_err(own_files(step))?;
        let versions = self.providers().iter().map(|it| (it.address.clone(), it.version.clone())).collect();
        self.record.toolchain.providers = versions;
        Ok(())
    }

    pub(super) fn save_record(&self, step: Step) -> Result<(), Failure> {
        let write = || write_whole(&self.job.copy.join(RECORD), &serde_json::to_vec(&self.record)?);
        write().map_err(own_files(step))
    }

    /// The settings that the user's own `init` was given, which complete a partial backend block.
    fn users_backend(&self) -> Option<Vec<u8>> {
        let workspace = &self.job.workspace;
        let configured = !workspace.backend_config.is_empty() || !workspace.backend_config_files.is_empty();
        fs::read(self.job.original.join(SAVED_BACKEND)).ok().filter(|_| !configured && !self.program.is_terragrunt())
    }

    /// Sums up everything that would make `init` come out differently.
    fn fingerprint(&self) -> Result<String, Failure> {
        let Self { job, program, .. } = self;
        let mut hash = Xxh3::new();
        let mut add = |part: &[u8]| hash.update(&[&part.len().to_le_bytes(), part].concat());
        for binary in [&program.binary].into_iter().chain(&program.wrapped) {
            add(format!("{} {}", binary.display(), stamp(binary)).as_bytes());
        }
        add(format!("{} {:?}", job.copy.display(), job.workspace.workspace).as_bytes());
        add(&self.users_backend().unwrap_or_default());
        let mut files = self.backend_files()?;
        files.extend([&job.original, &job.copy].map(|dir| dir.join(lock_file::NAME)));
        if program.is_terragrunt() {
            let near = job.copy.ancestors().take_while(|dir| *dir != self.data_dir).flat_map(children);
            files.extend(near.filter(|file| file_name(file).ends_with(".hcl")));
        }
        files.iter().for_each(|file| add(&fs::read(file).unwrap_or_default()));
        let called = Installed::list(&job.copy);
        for dir in called.iter().filter_map(Installed::local_dir).collect::<BTreeSet<_>>() {
            add(Declarations::read(&job.copy.join(dir)).for_init.as_bytes());
        }
        if !program.is_terragrunt() {
            add(self.declared.for_init.as_bytes());
        }
        Ok(format!("{:032x}", hash.digest128()))
    }

    fn refuse_remote_runs(&self) -> Result<(), Failure> {
        // What init saved also covers code that we could not parse.
        let saved = fs::read(self.module_dir().join(SAVED_BACKEND)).ok().filter(|_| self.initialised);
        let saved: Value = saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let remote =
            self.declared.runs_remotely || matches!(saved["backend"]["type"].as_str(), Some("remote" | "cloud"));
        if !remote || self.job.workspace.plan_locally {
            return Ok(());
        }
        let name = &self.job.workspace.name;
        Err(Failure::new(
            Category::Backend,
            Step::Init,
            "This workspace has a remote or cloud backend, where a saved plan is a run that somebody could apply",
            format!(
                "Set workspaces.{name}.plan_locally = true if all its variables and credentials are here; otherwise \
                 send its plans to `planwatch ingest {name}`."
            ),
        ))
    }
}

fn damaged_lock_file() -> Failure {
    let next_step = "Restore it from version control, or write it again with `terraform providers lock`.";
    Failure {
        file: Some(lock_file::NAME.to_owned()),
        ..Failure::new(Category::Syntax, Step::Init, "The dependency lock file cannot be read", next_step)
    }
}

fn move_local_state(from: &Path, to: &Path) -> io::Result<()> {
    let present = ["terraform.tfstate", "terraform.tfstate.d"].into_iter().filter(|name| from.join(name).exists());
    present
        .into_iter()
        .try_for_each(|name| remove(&to.join(name)).and_then(|()| fs::rename(from.join(name), to.join(name))))
}

/// The modules below `dir` in which `init` has run.
fn initialised_modules(dir: &Path) -> Vec<PathBuf> {
    if dir.join(".terraform").is_dir() {
        return vec![dir.to_owned()];
    }
    let folders = children(dir).into_iter().filter(|it| it.is_dir() && !it.is_symlink() && file_name(it) != ".git");
    folders.flat_map(|folder| initialised_modules(&folder)).collect()
}
