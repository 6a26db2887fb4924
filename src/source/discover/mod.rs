//! Finds the root modules and Terragrunt units below a folder, and proposes a workspace for each environment.

mod environments;
mod module;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::Serialize;

use super::disk::{self, COPIES, REPOS};
use super::original::is_code_file;
use crate::config::safe_name;
use crate::domain::run::Engine;
use crate::files::file_name;
use module::Module;

/// Code in such a folder is never deployed.
const SAMPLE_FOLDERS: [&str; 7] = ["example", "examples", "_example", "_examples", "samples", "fixtures", "testdata"];
/// Code in such a folder is deployed only if it shows a state: `envs/test` can be an environment.
const LIBRARY_FOLDERS: [&str; 7] = ["modules", "module", "_modules", "test", "tests", "templates", "vendor"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Proposal {
    pub name: String,
    /// From the folder that was searched.
    pub path: PathBuf,
    /// Absent when the module has only one.
    pub environment: Option<String>,
    pub enabled: bool,
    pub engine: Option<Engine>,
    pub workspace: Option<String>,
    pub var_files: Vec<PathBuf>,
    pub backend_config_files: Vec<PathBuf>,
    /// What a person should know or confirm.
    pub notes: Vec<String>,
}

/// What the configuration already says of every module's environment.
#[derive(Clone, Default)]
pub struct Given {
    pub var_files: Vec<PathBuf>,
    /// It names the state, so each module has that one environment.
    pub names_state: bool,
}

/// `top` is canonical.
pub fn propose(top: &Path, given: &Given, is_left_out: impl Fn(&Path) -> bool) -> io::Result<Vec<Proposal>> {
    let folders = code_folders(top)?.into_iter().filter(|dir| !is_left_out(dir));
    let modules: BTreeMap<PathBuf, Module> = folders.map(|dir| (dir.clone(), Module::read(&dir))).collect();
    let is_in = |dir: &Path, names: &[&str]| {
        dir.ancestors()
            .take_while(|above| *above != top)
            .any(|above| names.contains(&file_name(above).to_lowercase().as_str()))
    };
    // An example calls the module that it shows, which may yet be a root.
    let real = || modules.iter().filter(|(dir, _)| !is_in(dir, &SAMPLE_FOLDERS));
    let called: BTreeSet<&PathBuf> =
        real().flat_map(|(dir, module)| module.calls.iter().filter(move |to| *to != dir)).collect();
    let is_root = |dir: &PathBuf, module: &Module| match module {
        Module { is_unit: true, .. } => {
            let holds_units = || real().any(|(other, module)| module.is_unit && other != dir && other.starts_with(dir));
            module.has_code || !holds_units()
        }
        Module { has_local_state: true, .. } => true,
        _ if called.contains(dir) => false,
        Module { backend: Some(backend), .. } if !backend.is_partial || !is_in(dir, &LIBRARY_FOLDERS[..3]) => true,
        _ => !is_in(dir, &LIBRARY_FOLDERS) && module.may_stand_alone(),
    };
    let mut proposals = Vec::new();
    for (dir, module) in real().filter(|(dir, module)| is_root(dir, module)) {
        let path = dir.strip_prefix(top).unwrap_or(dir);
        let place = if dir == top { file_name(top).into() } else { path.to_string_lossy() };
        for proposal in environments::of(dir, module, given) {
            let name = proposal
                .environment
                .iter()
                .fold(place.to_string(), |name, environment| format!("{name}-{environment}"));
            proposals.push(Proposal { name: safe_name(&name), path: path.to_owned(), ..proposal });
        }
    }
    let mut taken = BTreeSet::new();
    for proposal in &mut proposals {
        if !taken.insert(proposal.name.to_lowercase()) {
            proposal.name = distinct_name(&proposal.name, (&proposal.path, &proposal.environment));
        }
    }
    Ok(proposals)
}

/// Another name for the second of two that would share one, the same at every search.
pub fn distinct_name(name: &str, identity: impl std::hash::Hash) -> String {
    format!("{name}-{:.6}", disk::key(identity))
}

fn code_folders(top: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let is_ours = |dir: &Path| [COPIES, REPOS].iter().any(|kind| disk::home(dir).join(kind).exists());
    let walk = WalkBuilder::new(top)
        .standard_filters(false)
        .hidden(true)
        .filter_entry(move |entry| {
            entry.file_type().is_some_and(|kind| !kind.is_dir())
                || (entry.file_name() != "node_modules" && !is_ours(entry.path()))
        })
        .build();
    let mut folders = BTreeSet::new();
    for entry in walk {
        match entry {
            Ok(entry) if is_code_file(file_name(entry.path())) => {
                folders.extend(entry.path().parent().map(Path::to_owned))
            }
            Ok(_) => {}
            // Such as lost+found, or a folder that went while we looked.
            Err(error) if error.depth() > Some(0) && error.io_error().is_some_and(is_closed) => {}
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    Ok(folders)
}

fn is_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
}
