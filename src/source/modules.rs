//! Reads a root module, and the modules that it calls, for the lifecycle audit.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use crate::analyze::lifecycle::{Lifecycle, Module, configuration_files};

const LARGEST_FILE: u64 = 32 << 20;
const DEEPEST_CALL: usize = 64;

/// Whatever cannot be read or parsed is "lifecycle unknown".
pub fn read_lifecycle(root_module: &Path) -> Lifecycle {
    let lock_file = read_text(&root_module.join(".terraform.lock.hcl")).unwrap_or_default();
    let mut reader = Reader {
        root: root_module,
        installed: installed_modules(root_module).unwrap_or_default(),
        // The lock file's first line names the engine, and Terraform reads no `.tofu` file.
        with_tofu: !lock_file.contains("\"terraform init\""),
        read: HashMap::new(),
        unread: Vec::new(),
    };
    let root = reader.module(Path::new(""), &[]).unwrap_or_else(|| reader.missing("the root module".to_owned()));
    Lifecycle { root, unread: reader.unread }
}

struct Reader<'a> {
    root: &'a Path,
    /// Where `init` put each module, by the names of the calls that lead to it.
    installed: HashMap<String, PathBuf>,
    with_tofu: bool,
    /// Each folder is read once. It has no module while it is being read, which ends a cycle of calls.
    read: HashMap<PathBuf, Option<Arc<Module>>>,
    unread: Vec<String>,
}

impl Reader<'_> {
    /// `folder` is relative to the root module.
    fn module(&mut self, folder: &Path, calls: &[&str]) -> Option<Arc<Module>> {
        let real = self.root.join(folder).canonicalize().ok().filter(|_| calls.len() <= DEEPEST_CALL)?;
        if let Some(module) = self.read.get(&real) {
            return module.clone();
        }
        self.read.insert(real.clone(), None);
        let entries = fs::read_dir(&real).ok()?.collect::<Result<Vec<_>, _>>().ok()?;
        let entries = entries.iter().filter(|entry| !entry.path().is_dir());
        let names: BTreeSet<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        let files = Some(configuration_files(&names, self.with_tofu)).filter(|files| !files.is_empty())?;
        let texts = files.iter().map(|name| (folder.join(name).display().to_string(), read_text(&real.join(name))));
        let mut module = Module::parse(texts, &mut self.unread);
        module.link(|name, source| self.called(folder, &[calls, &[name]].concat(), source));
        let module = Arc::new(module);
        self.read.insert(real, Some(module.clone()));
        Some(module)
    }

    fn called(&mut self, caller: &Path, calls: &[&str], source: &str) -> Arc<Module> {
        let source = source.replace('\\', "/");
        let is_local = source.starts_with("./") || source.starts_with("../");
        let folder = if is_local { Some(join(caller, &source)) } else { self.installed.get(&calls.join(".")).cloned() };
        let module = folder.and_then(|folder| self.module(&folder, calls));
        module.unwrap_or_else(|| self.missing(format!("module.{}", calls.join(".module."))))
    }

    fn missing(&mut self, name: String) -> Arc<Module> {
        self.unread.push(name);
        Arc::default()
    }
}

/// Joins as Terraform does: by the text, without following links.
fn join(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for step in Path::new(relative).components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            _ => path.push(step),
        }
    }
    path
}

fn installed_modules(root: &Path) -> Option<HashMap<String, PathBuf>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Manifest {
        modules: Vec<Installed>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Installed {
        key: String,
        dir: PathBuf,
    }
    let manifest: Manifest = serde_json::from_str(&read_text(&root.join(".terraform/modules/modules.json"))?).ok()?;
    Some(manifest.modules.into_iter().map(|module| (module.key, module.dir)).collect())
}

fn read_text(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    Some(encoding_rs::UTF_8.decode(&fs::read(path).ok()?).0.replace("\r\n", "\n"))
}
