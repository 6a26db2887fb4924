//! Pairs a root module's var files with its states. One environment's variables against another's state would
//! show everything as changed, so a pair is made only where the names agree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::module::Module;
use super::{Given, Proposal, SAMPLE_FOLDERS};
use crate::files::{children, file_name, read_text};
use crate::render::words;
use crate::source::original::is_code_file;

/// Words in a file's path that do not tell environments apart.
const PLAIN_WORDS: [&str; 22] = [
    "terraform",
    "tofu",
    "tf",
    "tfvars",
    "vars",
    "variables",
    "values",
    "inputs",
    "backend",
    "backends",
    "config",
    "configs",
    "conf",
    "env",
    "envs",
    "environment",
    "environments",
    "workspaces",
    "common",
    "shared",
    "global",
    "secrets",
];
const SAMPLE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];
const FOLDERS_DEEP: usize = 2;

#[derive(Clone, Default)]
struct Environment {
    var_files: Vec<PathBuf>,
    backend_files: Vec<PathBuf>,
    workspace: Option<String>,
}

pub fn of(dir: &Path, module: &Module, given: &Given) -> Vec<Proposal> {
    let plain = Proposal { enabled: true, engine: module.engine, ..Proposal::default() };
    if module.is_unit || given.names_state {
        return vec![plain];
    }
    let selected = read_text(&dir.join(".terraform/environment")).ok().map(|name| name.trim().to_owned());
    let selected = selected.filter(|name| !name.is_empty() && name != "default");
    let mut environments = find(dir, module, given, selected.as_deref());
    let shared = environments.remove("").unwrap_or_default();
    // In envs/prod, prod.tfvars can only be meant for the folder's own state.
    let folders_own = Some(environment_name(Path::new(file_name(dir)), module)).filter(|_| environments.len() == 1);
    let is_unmatched = |name: &String, found: &Environment| {
        found.workspace.is_none()
            && found.backend_files.is_empty()
            && name != "default"
            && Some(name) != folders_own.as_ref()
    };
    let spare = environments.iter().find(|(name, found)| is_unmatched(name, found)).map(|(name, _)| name);
    let propose = |name: Option<&String>, found: &Environment| {
        let doubt = match (name, spare) {
            (Some(name), _) if is_unmatched(name, found) => Some(format!(
                "No backend file or Terraform workspace matches {name}, and its variables against another state would \
                 give false alarms. Set workspace or backend_config_files if it has a state of its own, then enable it."
            )),
            (Some(name), Some(spare)) if found.var_files.is_empty() => Some(format!(
                "No var file matches {name}, though that of {spare} may be meant. Set var_files if so, then enable it."
            )),
            _ => None,
        };
        let mut proposal = Proposal {
            environment: name.filter(|name| Some(*name) != folders_own.as_ref()).cloned(),
            enabled: doubt.is_none(),
            workspace: found.workspace.clone(),
            var_files: [&shared.var_files[..], &found.var_files].concat(),
            backend_config_files: [&shared.backend_files[..], &found.backend_files].concat(),
            ..plain.clone()
        };
        proposal.notes = doubt.into_iter().chain(notes(dir, module, &proposal, selected.as_deref())).collect();
        proposal
    };
    let mut proposals: Vec<_> = environments.iter().map(|(name, found)| propose(Some(name), found)).collect();
    let is_default_unclaimed = proposals.iter().all(|one| one.workspace.is_some()) && module.required.is_empty();
    if proposals.is_empty()
        || (is_default_unclaimed && dir.join("terraform.tfstate").metadata().is_ok_and(|state| state.len() > 0))
    {
        proposals.insert(0, propose(None, &Environment::default()));
    }
    proposals
}

/// By name; files that name no environment are under the empty one.
fn find(dir: &Path, module: &Module, given: &Given, selected: Option<&str>) -> BTreeMap<String, Environment> {
    let mut found: BTreeMap<String, Environment> = BTreeMap::new();
    for file in settings_files(dir, FOLDERS_DEEP) {
        let Ok(file) = file.strip_prefix(dir) else { continue };
        let text = file.to_string_lossy().to_lowercase();
        let Some((stem, extension)) = text.trim_end_matches(".json").rsplit_once('.') else { continue };
        let is_loaded_unasked = !stem.contains('/') && (stem == "terraform" || stem.ends_with(".auto"));
        if is_loaded_unasked
            || words_of(stem).any(|word| SAMPLE_WORDS.contains(&word))
            || given.var_files.iter().any(|named| named == file)
        {
            continue;
        }
        let name = environment_name(Path::new(stem), module);
        let says_backend = words_of(stem).any(|word| word.starts_with("backend"));
        let is_backend_file = match extension {
            "tfbackend" => true,
            "hcl" | "conf" | "config" | "cfg" => says_backend || sets_state(&dir.join(file)),
            "tfvars" if says_backend && module.backend.is_some() => true,
            "tfvars" => false,
            _ => continue,
        };
        if is_backend_file && module.backend.is_some() {
            found.entry(name).or_default().backend_files.push(file.to_owned());
        } else if extension == "tfvars" {
            found.entry(name).or_default().var_files.push(file.to_owned());
        }
    }
    let states = children(&dir.join("terraform.tfstate.d"));
    let with_state =
        states.iter().filter(|state| state.join("terraform.tfstate").exists()).map(|state| file_name(state));
    for workspace in with_state.chain(selected).collect::<BTreeSet<_>>() {
        let name = Some(environment_name(Path::new(workspace), module));
        let is_free = |name: &String| !name.is_empty() && found.get(name).is_none_or(|one| one.workspace.is_none());
        found.entry(name.filter(is_free).unwrap_or_else(|| workspace.to_owned())).or_default().workspace =
            Some(workspace.to_owned());
    }
    found
}

/// The module's files, and those of folders below it that hold no code.
fn settings_files(dir: &Path, depth: usize) -> Vec<PathBuf> {
    let (folders, mut files): (Vec<_>, Vec<_>) =
        children(dir).into_iter().filter(|path| !file_name(path).starts_with('.')).partition(|path| path.is_dir());
    let holds_settings = |folder: &&PathBuf| {
        let name = file_name(folder);
        name != "tests"
            && !SAMPLE_FOLDERS.contains(&name)
            && !children(folder).iter().any(|file| is_code_file(file_name(file)))
    };
    if depth > 0 {
        files.extend(folders.iter().filter(holds_settings).flat_map(|folder| settings_files(folder, depth - 1)));
    }
    files
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(['/', '.', '-', '_', ' ']).filter(|word| !word.is_empty())
}

/// `env/prod`, `backend-prod` and `prod.s3` all give `prod`.
fn environment_name(stem: &Path, module: &Module) -> String {
    let stem = stem.to_string_lossy().to_lowercase();
    let backend = module.backend.as_ref().map(|backend| format!(".{}", backend.kind)).unwrap_or_default();
    let mut words: Vec<_> =
        words_of(stem.strip_suffix(&backend).unwrap_or(&stem)).filter(|word| !PLAIN_WORDS.contains(word)).collect();
    words.dedup();
    words.join("-")
}

fn sets_state(file: &Path) -> bool {
    let body = read_text(file).ok().and_then(|text| hcl_edit::parser::parse_body(&text).ok());
    body.is_some_and(|body| ["bucket", "key", "prefix", "path"].iter().any(|setting| body.has_attribute(setting)))
}

fn notes(dir: &Path, module: &Module, proposal: &Proposal, selected: Option<&str>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(selected) = selected.filter(|selected| proposal.workspace.as_deref() == Some(selected)) {
        notes.push(format!("You have the Terraform workspace {selected} selected in this folder."));
    }
    notes.extend(match &module.backend {
        Some(backend) if matches!(backend.kind.as_str(), "cloud" | "remote") => Some(format!(
            "A {} backend is planned here only with plan_locally = true and all its variables. Otherwise remove \
             path and send its plans with `planwatch ingest`.",
            backend.kind
        )),
        Some(backend) if backend.is_partial && proposal.backend_config_files.is_empty() => Some(format!(
            "The {} backend is partial. {}",
            backend.kind,
            match dir.join(".terraform/terraform.tfstate").exists() {
                true => "The settings of your last `init` here are used unless you set backend_config or backend_config_files.",
                false => "Give the rest in backend_config or backend_config_files.",
            }
        )),
        Some(backend) if backend.is_partial => Some(format!("The {} backend is partial; the backend file completes it.", backend.kind)),
        None if !module.has_local_state => {
            Some("There is no backend and no state here, so a scan fails until the first apply.".to_owned())
        }
        _ => None,
    });
    let has_values =
        !proposal.var_files.is_empty() || children(dir).iter().any(|file| file_name(file).contains(".tfvars"));
    if !has_values && !module.required.is_empty() {
        let names = words::list(&Vec::from_iter(&module.required), 5);
        notes.push(format!("Nothing here gives a value to {names}; set variables or TF_VAR_ in the environment."));
    }
    notes
}
