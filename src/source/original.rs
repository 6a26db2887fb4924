//! The code that a private copy stands for: the user's folder, or one commit in our checkout.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::disk::{self, SPARES};
use super::git::{Head, Tree};
use super::reach::Reach;
use super::{Outcome, failure};
use crate::config::{Folder, Git, Globs, Workspace};
use crate::files::{children, file_name};

/// All paths are canonical.
pub struct Original {
    /// The copy mirrors the path from here down, so that folders keep their names and `..` its meaning.
    pub base: PathBuf,
    /// What is copied whole.
    pub root: PathBuf,
    pub module: PathBuf,
    pub repository: Option<PathBuf>,
    pub exclusions: Globs,
    /// The spare trees that suit it, then what else it needs kept, from `data_dir/sources`.
    pub uses: Vec<PathBuf>,
    tree: Option<Tree>,
}

impl Original {
    pub fn of_folder(folder: &Folder) -> Outcome<Self> {
        let module = existing_folder(&folder.path, "path")?;
        // A home folder under git holds dotfiles, not an estate.
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let repository = module.ancestors().find(|dir| dir.join(".git").exists());
        let root = match &folder.root {
            Some(root) => existing_folder(root, "root")?,
            None => repository.filter(|top| Some(*top) != home.as_deref()).unwrap_or(&module).to_owned(),
        };
        if !module.starts_with(&root) {
            let cause = format!("root is {}, which does not hold {}", root.display(), module.display());
            return Err(failure(cause, "Set root to a folder above path, or remove it"));
        }
        Ok(Self {
            base: PathBuf::from("/"),
            repository: repository.map(Path::to_owned),
            exclusions: exclusions(&folder.exclude)?,
            uses: vec![Path::new(SPARES).join(disk::key((&root, &folder.exclude)))],
            root,
            module,
            tree: None,
        })
    }

    pub fn of_tree(git: &Git, tree: Tree) -> Outcome<Self> {
        let module =
            tree.top.join(&git.path).canonicalize().ok().filter(|dir| dir.starts_with(&tree.top) && dir.is_dir());
        let module = module.ok_or_else(|| {
            let cause = format!(
                "path names {}, which {} does not have at {:.12}",
                git.path.display(),
                git.remote.url,
                tree.commit
            );
            failure(cause, "Correct path or ref")
        })?;
        let spares = Path::new(SPARES).join(disk::key((&tree.uses, &git.exclude)));
        Ok(Self {
            base: tree.top.parent().unwrap_or(&tree.top).to_owned(),
            root: tree.top.clone(),
            module,
            repository: Some(tree.top.clone()),
            exclusions: exclusions(&git.exclude)?,
            uses: [spares].into_iter().chain(tree.uses.clone()).collect(),
            tree: Some(tree),
        })
    }

    /// Fails unless the module holds code, and every file that the workspace names.
    pub fn verify(&self, workspace: &Workspace) -> Outcome<()> {
        let (module, shown) = (&self.module, self.shown(&self.module));
        if !children(module).iter().any(|file| is_code_file(file_name(file))) {
            let cause = format!("path names {}, which has no .tf, .tofu or terragrunt.hcl file", shown.display());
            return Err(failure(cause, "Set path to a root module; `planwatch init` finds them"));
        }
        for (key, files) in
            [("var_files", &workspace.var_files), ("backend_config_files", &workspace.backend_config_files)]
        {
            if let Some(file) = files.iter().find(|file| !module.join(file).is_file()) {
                let cause = format!("{key} names {}, which is not a file", shown.join(file).display());
                return Err(failure(cause, format!("Correct {key}; a relative path starts at the module")));
            }
        }
        Ok(())
    }

    /// A path as its owner knows it.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        self.tree.as_ref().and_then(|_| path.strip_prefix(&self.base).ok()).unwrap_or(path)
    }

    pub fn is_excluded(&self, path: &Path, is_dir: bool) -> bool {
        let is_below_root = |inside: &Path| !inside.as_os_str().is_empty() && self.exclusions.matches(inside, is_dir);
        !self.exclusions.is_empty() && path.strip_prefix(&self.root).is_ok_and(is_below_root)
    }

    pub async fn head(&self) -> Option<Head> {
        match &self.tree {
            Some(tree) => Some(Head::of_tree(tree).await),
            None => Some(Head::of_folder(self.repository.as_ref()?).await),
        }
    }

    /// The module's folder and what it names, from the top of the repository.
    pub fn paths_in_repository(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let inside = |path: PathBuf| Some(path.strip_prefix(self.repository.as_ref()?).ok()?.to_owned());
        Reach::of(self, workspace).paths.into_iter().filter_map(inside).collect()
    }
}

fn exclusions(patterns: &[String]) -> Outcome<Globs> {
    Globs::exclusions(patterns).map_err(|error| failure(format!("exclude is wrong: {error}"), "Correct it"))
}

fn existing_folder(path: &Path, key: &str) -> Outcome<PathBuf> {
    let problem = match path.canonicalize() {
        Ok(found) if found.is_dir() => return Ok(found),
        Ok(_) => "is a file".to_owned(),
        Err(error) if error.kind() == ErrorKind::NotFound => "does not exist".to_owned(),
        Err(error) => format!("cannot be read: {error}"),
    };
    let next_step = format!("Set {key} to a folder; a relative one starts at the configuration file");
    Err(failure(format!("{key} names {}, which {problem}", path.display()), next_step))
}

pub fn is_unit_file(name: &str) -> bool {
    matches!(name, "terragrunt.hcl" | "terragrunt.hcl.json")
}

pub fn is_code_file(name: &str) -> bool {
    let stem = name.strip_suffix(".json").unwrap_or(name);
    is_unit_file(name) || (!name.starts_with(['.', '#']) && (stem.ends_with(".tf") || stem.ends_with(".tofu")))
}
