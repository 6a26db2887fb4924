//! The files that a root module depends on: its folder, the modules that it calls and the paths that they name.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use secrecy::ExposeSecret;
use xxhash_rust::xxh3::Xxh3;

use super::literals::{self, Literal, Role, Start};
use super::original::{Original, is_code_file, is_unit_file};
use crate::config::Workspace;
use crate::files::{children, file_name};

/// Version managers look for these in the folders above.
const VERSION_FILES: [&str; 6] =
    [".terraform-version", ".opentofu-version", ".terragrunt-version", ".tool-versions", "mise.toml", ".mise.toml"];

pub struct Reach<'a> {
    original: &'a Original,
    /// Each stands for everything below it, and need not exist.
    pub paths: BTreeSet<PathBuf>,
    /// The folders and files whose content is code.
    pub code: BTreeSet<PathBuf>,
    /// Folders above the unit that hold a file which it includes.
    parents: BTreeSet<PathBuf>,
    pending: Vec<Pending>,
}

struct Pending {
    code: PathBuf,
    working: PathBuf,
}

impl<'a> Reach<'a> {
    pub fn of(original: &'a Original, workspace: &Workspace) -> Self {
        let module = &original.module;
        let (paths, code, parents) = Default::default();
        let mut reach = Self { original, paths, code, parents, pending: Vec::new() };
        for path in [Path::new(".")]
            .into_iter()
            .chain(workspace.var_files.iter().chain(&workspace.backend_config_files).map(PathBuf::as_path))
        {
            reach.add(&module.join(path), Role::Called, module);
        }
        let values = workspace.secrets().filter_map(|value| value.reveal().ok());
        for value in values.filter(|value| value.expose_secret().starts_with("../")) {
            reach.add(&module.join(value.expose_secret()), Role::Other, module);
        }
        // The backend settings that the user's own `init` was given.
        reach.scan_file(&module.join(".terraform/terraform.tfstate"), module);
        for name in VERSION_FILES {
            reach.paths.extend(reach.nearest_above(module, name));
        }
        while let Some(Pending { code, working }) = reach.pending.pop() {
            if code.is_dir() {
                reach.scan_module(&code, &working);
            } else {
                reach.scan_file(&code, &working);
            }
        }
        reach
    }

    /// A digest of the code. It holds no path above the module, so a checkout's place does not count.
    pub fn code_version(&self) -> String {
        let mut digest = Xxh3::new();
        let mut buffer = vec![0; 1 << 16];
        for path in self.code.iter().filter(|path| path.is_file()) {
            digest.update(file_name(path).as_bytes());
            // A file that cannot be read fails the copy.
            let Ok(mut file) = File::open(path) else { continue };
            while let Ok(length @ 1..) = file.read(&mut buffer) {
                digest.update(&buffer[..length]);
            }
        }
        format!("{:032x}", digest.digest128())
    }

    fn scan_module(&mut self, dir: &Path, working: &Path) {
        let files = children(dir);
        let working = if files.iter().any(|file| is_unit_file(file_name(file))) { dir } else { working };
        for file in files {
            let name = file_name(&file);
            let stem = name.strip_suffix(".json").unwrap_or(name);
            let is_loaded = stem == "terraform.tfvars" || stem.ends_with(".auto.tfvars");
            if is_code_file(name) || is_loaded {
                self.add(&file, Role::Called, working);
            } else if file.is_symlink() && !self.original.is_excluded(&file, false) {
                self.add(&file, Role::Other, working);
            }
        }
    }

    fn scan_file(&mut self, file: &Path, working: &Path) {
        let (Some(dir), true) = (file.parent(), file.is_file()) else { return };
        let Ok(bytes) = fs::read(file) else { return };
        let is_terragrunt = file_name(file).trim_end_matches(".json").ends_with(".hcl");
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        if let (true, Ok(down)) = (is_terragrunt, working.strip_prefix(dir)) {
            let up = vec![".."; down.iter().count()].join("/");
            text = text.replace("${path_relative_to_include()}", &down.to_string_lossy());
            text = text.replace("${path_relative_from_include()}", &up);
        }
        for Literal { start, path, role } in literals::find(&text, is_terragrunt) {
            let found = match start {
                Start::File => expand(dir, &path),
                Start::Working => expand(working, &path),
                Start::Parents => {
                    let found = self.nearest_above(working, &path);
                    self.parents.extend(found.as_deref().and_then(Path::parent).map(Path::to_owned));
                    Vec::from_iter(found)
                }
                Start::Unknown => {
                    let starts = [dir, working]
                        .into_iter()
                        .chain(self.parents.iter().chain(&self.original.repository).map(PathBuf::as_path));
                    starts.flat_map(|start| expand(start, &path)).filter(|path| path.exists()).collect()
                }
            };
            found.iter().for_each(|path| self.add(path, role, working));
        }
    }

    fn nearest_above(&self, dir: &Path, name: &str) -> Option<PathBuf> {
        let above = dir.ancestors().skip(1).take_while(|above| above.starts_with(&self.original.base));
        above.map(|above| above.join(name)).find(|path| path.exists())
    }

    fn add(&mut self, path: &Path, role: Role, working: &Path) {
        let path = without_dots(path);
        let target = path.canonicalize().unwrap_or_else(|_| path.clone());
        if target != self.original.module && (self.is_too_wide(&target) || self.is_too_wide(&path)) {
            return;
        }
        // A linked folder is read where it really is, which also ends any loop of links.
        let code = if target.is_dir() { target.clone() } else { path.clone() };
        if role != Role::Other && self.code.insert(code.clone()) && role == Role::Called {
            self.pending.push(Pending { code, working: working.to_owned() });
        }
        for path in [path, target] {
            if !is_below(&path, &self.paths) {
                self.paths.insert(path);
            }
        }
    }

    /// A stray `"../../.."` must not copy the machine.
    fn is_too_wide(&self, path: &Path) -> bool {
        let holds = |dir: PathBuf| dir.starts_with(path);
        let is_everything = !path.starts_with(&self.original.base) || path == self.original.base;
        is_everything || holds(std::env::temp_dir()) || std::env::home_dir().is_some_and(holds)
    }
}

/// Whether `path` is one of `tops` or below one.
pub fn is_below(path: &Path, tops: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|above| tops.contains(above))
}

/// Terraform resolves `..` by name, before any link.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(clean.pop()),
            Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}

fn expand(start: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![start.to_owned()], |dirs, part| match (part.split_once('*'), part.rsplit_once('*')) {
        (Some((prefix, _)), Some((_, suffix))) => {
            let fits = |name: &str| name.starts_with(prefix) && name.ends_with(suffix) && !name.starts_with('.');
            dirs.iter().flat_map(|dir| children(dir)).filter(|path| fits(file_name(path))).collect()
        }
        _ => dirs.iter().map(|dir| dir.join(part)).collect(),
    })
}
