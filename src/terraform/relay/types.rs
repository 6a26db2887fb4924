//! Which resource types a module's code may use.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

const CODE_ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    dir: PathBuf,
}

/// Every word in the root module and the modules that it calls. A word that is no type matches nothing, which
/// makes this safe for any syntax; a type that is missed fails the plan, which is then run the ordinary way.
pub fn words_in_code(root: &Path) -> HashSet<String> {
    let manifest = std::fs::read(root.join(".terraform/modules/modules.json")).unwrap_or_default();
    let manifest: Manifest = serde_json::from_slice(&manifest).unwrap_or_default();
    let dirs: HashSet<_> = manifest.modules.iter().map(|module| root.join(&module.dir)).chain([root.into()]).collect();
    let mut words = HashSet::new();
    for file in dirs.iter().flat_map(|dir| dir.read_dir()).flatten().flatten() {
        if CODE_ENDINGS.iter().any(|ending| file.file_name().as_encoded_bytes().ends_with(ending.as_bytes())) {
            let code = std::fs::read_to_string(file.path()).unwrap_or_default();
            words.extend(code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').map(str::to_owned));
        }
    }
    words
}
