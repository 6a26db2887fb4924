//! Which resource types a module's code may use.

use std::collections::HashSet;
use std::path::Path;

use crate::files::read_text;
use crate::terraform::module::Installed;
use crate::terraform::{children, file_name};

const CODE_ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

/// Every word in the root module and the modules that it calls. A word that is no type matches nothing, which
/// makes this safe for any syntax; a type that is missed fails the plan, which is then run the ordinary way.
pub fn words_in_code(root: &Path) -> HashSet<String> {
    let dirs: HashSet<_> = Installed::list(root).iter().map(|it| root.join(&it.dir)).chain([root.into()]).collect();
    let files = dirs.iter().flat_map(|dir| children(dir));
    let mut words = HashSet::new();
    for file in files.filter(|file| CODE_ENDINGS.iter().any(|ending| file_name(file).ends_with(ending))) {
        let code = read_text(&file).unwrap_or_default();
        words.extend(code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').map(str::to_owned));
    }
    words
}
