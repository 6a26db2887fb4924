//! Which program plans a workspace.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use secrecy::ExposeSecret;

use super::lock_file::LockFile;
use super::{children, environment, file_name};
use crate::config::{Source, Workspace};
use crate::domain::run::Engine;

pub(super) struct Program {
    pub engine: Engine,
    /// Never resolved through links: a version manager's shim goes by the name that it is called with.
    pub binary: PathBuf,
    /// What Terragrunt runs, unless that is left to it.
    pub wrapped: Option<PathBuf>,
}

/// The program that a workspace runs, or an error that names the key to fix.
pub fn find_engine(workspace: &Workspace) -> anyhow::Result<(Engine, PathBuf)> {
    environment::check(workspace)?;
    let module = match &workspace.source {
        Some(Source::Folder(folder)) => Some(folder.path.as_path()),
        Some(Source::Git(_)) | None => None,
    };
    Program::find(workspace, module).map(|program| (program.engine, program.binary))
}

impl Program {
    pub fn find(workspace: &Workspace, module: Option<&Path>) -> anyhow::Result<Self> {
        let key = format!("workspaces.{}", workspace.name);
        let variable = |name: &str| match workspace.env.get(name) {
            Some(value) => value.reveal().map(|value| Some(OsString::from(value.expose_secret()))),
            None => Ok(std::env::var_os(name)),
        };
        let path = variable("PATH")?.unwrap_or_default();
        let find = |program: &Path| executable(program, std::env::split_paths(&path));
        let on_path = |engine: Engine| find(engine.as_str().as_ref());
        let is_unit = module.is_some_and(|dir| dir.join("terragrunt.hcl").is_file());
        let written_for = module.and_then(written_for);

        let (engine, binary) = match (&workspace.binary, workspace.engine.or(is_unit.then_some(Engine::Terragrunt))) {
            (Some(binary), engine) => {
                let named = Engine::ALL.iter().copied().find(|one| file_name(binary).starts_with(one.as_str()));
                let found = find(binary).with_context(|| {
                    format!("{key}.binary names {}, which is not a program; correct the path", binary.display())
                })?;
                (workspace.engine.or(named).or(engine).or(written_for).unwrap_or(Engine::Terraform), found)
            }
            (None, Some(engine)) => {
                let found = on_path(engine).with_context(|| {
                    format!("{engine} is not on PATH; install it, change {key}.engine, or set {key}.binary to its path")
                })?;
                (engine, found)
            }
            (None, None) => {
                let mut candidates = written_for.into_iter().chain([Engine::Terraform, Engine::Tofu]);
                match candidates.find_map(|engine| Some((engine, on_path(engine)?))) {
                    Some(found) => found,
                    None => {
                        bail!("neither terraform nor tofu is on PATH; install one, or set {key}.binary to its path")
                    }
                }
            }
        };

        let wrapped = match workspace.terragrunt_engine.clone().or(variable("TG_TF_PATH")?.map(PathBuf::from)) {
            _ if engine != Engine::Terragrunt => None,
            Some(name) => Some(find(&name).with_context(|| {
                format!(
                    "{key}.terragrunt_engine or TG_TF_PATH names {}, which was not found; install it",
                    name.display()
                )
            })?),
            // Terragrunt prefers tofu, which would throw away the versions in Terraform's lock file.
            None if written_for == Some(Engine::Terraform) => on_path(Engine::Terraform),
            None => None,
        };
        Ok(Self { engine, binary, wrapped })
    }

    pub fn is_terragrunt(&self) -> bool {
        self.engine == Engine::Terragrunt
    }
}

fn written_for(module: &Path) -> Option<Engine> {
    let lock = LockFile::read(module).unwrap_or_default();
    let locks_from = |host: &str| lock.providers.keys().any(|address| address.starts_with(host));
    if locks_from("registry.opentofu.org/") || children(module).iter().any(|file| file_name(file).ends_with(".tofu")) {
        Some(Engine::Tofu)
    } else {
        locks_from("registry.terraform.io/").then_some(Engine::Terraform)
    }
}

fn executable(program: &Path, path: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let runs = |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let found = match program.components().count() {
        1 => path.map(|dir| dir.join(program)).find(runs),
        _ => Some(program.to_owned()).filter(runs),
    };
    std::path::absolute(found?).ok()
}
