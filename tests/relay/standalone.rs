//! A relay in front of a folder that was initialised by hand, for commands that planwatch itself never runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use planwatch::terraform::relay::{Relay, words_in_code};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::support::Project;

pub struct Standalone {
    pub relay: Relay,
    _runtime: Runtime,
    _temp: TempDir,
}

impl Standalone {
    /// Serves the types that the code in `dir` names, and `more_types`.
    pub fn start(project: &Project, dir: &str, more_types: &[&str]) -> Self {
        let (module, cache) = (project.path(dir), project.path(".schemas"));
        let mut types = words_in_code(&module);
        types.extend(more_types.iter().map(ToString::to_string));
        let (runtime, temp) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
        let relay = runtime.block_on(Relay::start(&installed(&module), &types, &cache, temp.path())).unwrap();
        Self { relay, _runtime: runtime, _temp: temp }
    }

    pub fn attach<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.envs([self.relay.variable()])
    }
}

fn installed(module: &Path) -> BTreeMap<String, PathBuf> {
    let providers = module.join(".terraform/providers");
    let files = ignore::WalkBuilder::new(&providers).standard_filters(false).follow_links(true).build().flatten();
    files
        .filter(|file| file.file_name().to_string_lossy().starts_with("terraform-provider-"))
        .map(|file| {
            let address: PathBuf = file.path().strip_prefix(&providers).unwrap().iter().take(3).collect();
            (address.display().to_string(), file.into_path())
        })
        .collect()
}
