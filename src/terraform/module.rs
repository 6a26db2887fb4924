//! The little that the runner needs to know of a module's code.

use std::collections::{BTreeMap, BTreeSet};

use std::path::{Path, PathBuf};

use hcl_edit::structure::{Block, Body};
use serde::Deserialize;
use serde_json::Value;

use crate::files::{children, file_name, read_text};

/// What a module's files declare. A file that we cannot parse is left for the engine to judge.
#[derive(Default)]
pub(super) struct Declarations {
    /// The text of everything that `init` acts on: backend, providers and the sources of modules.
    pub for_init: String,
    /// Whether the backend is `remote` or `cloud`.
    pub runs_remotely: bool,
    /// Each variable, and whether a value for it is an expression rather than plain text.
    pub variables: BTreeMap<String, bool>,
}

impl Declarations {
    pub fn read(module: &Path) -> Self {
        let mut found = Self::default();
        for file in &code_files(module) {
            let json = file_name(file).strip_suffix(".json");
            let text = read_text(file).unwrap_or_default();
            // Most of a large module is resources, which are not worth parsing.
            if !text.lines().any(|line| json.is_some() || may_declare(line)) {
                continue;
            }
            let parsed = match json {
                Some(_) => serde_json::from_str(&text).ok().map(|document| found.add_json(&document)),
                None => parse(&text).map(|body| body.blocks().for_each(|block| found.add_block(block))),
            };
            if parsed.is_none() {
                found.for_init += &text;
            }
        }
        found
    }

    fn add_block(&mut self, block: &Block) {
        let label = block.labels.first().map_or("", |label| label.as_str());
        let value = |name| block.body.get_attribute(name).map(|it| it.value.to_string().trim().to_owned());
        match block.ident.as_str() {
            "terraform" => {
                self.for_init += &block.body.to_string();
                for backend in block.body.blocks().filter(|it| it.has_ident("backend") || it.has_ident("cloud")) {
                    self.runs_remotely = backend.labels.first().is_none_or(|kind| kind.as_str() == "remote");
                }
            }
            "module" | "provider" => {
                self.for_init += &format!("{label} {:?} {:?}\n", value("source"), value("version"))
            }
            "variable" => self.add_variable(label, value("type").as_deref()),
            _ => {}
        }
    }

    fn add_json(&mut self, document: &Value) {
        for (setting, value) in members(&document["terraform"]) {
            self.for_init += &format!("{setting} {value}\n");
            if setting == "backend" || setting == "cloud" {
                self.runs_remotely = setting == "cloud" || members(value).iter().any(|(kind, _)| *kind == "remote");
            }
        }
        for (name, call) in members(&document["module"]).into_iter().chain(members(&document["provider"])) {
            self.for_init += &format!("{name} {} {}\n", call["source"], call["version"]);
        }
        for (name, variable) in members(&document["variable"]) {
            self.add_variable(name, variable["type"].as_str());
        }
    }

    fn add_variable(&mut self, name: &str, kind: Option<&str>) {
        let takes_expression = self.variables.entry(name.to_owned()).or_default();
        if let Some(kind) = kind {
            *takes_expression = !["string", "number", "bool"].iter().any(|plain| kind.starts_with(plain));
        }
    }
}

/// In the order in which they take effect.
fn code_files(module: &Path) -> Vec<PathBuf> {
    let mut files = children(module);
    files.retain(|file| {
        let name = file_name(file).trim_end_matches(".json");
        !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu"))
    });
    files.sort_by_key(|file| file_name(file).contains("override."));
    files
}

/// Whether planning may write below `path.cwd`, which must then not be the user's folder.
pub(super) fn may_write_to_cwd(root: &Path) -> bool {
    let called = Installed::list(root).into_iter().map(|module| root.join(module.dir));
    let files = called.chain([root.to_owned()]).collect::<BTreeSet<_>>().into_iter().flat_map(|dir| code_files(&dir));
    let (mut names_cwd, mut writes) = (false, false);
    for text in files.filter_map(|file| read_text(&file).ok()) {
        names_cwd |= text.contains("path.cwd");
        writes |= text.contains("archive_file") || text.contains("\"external\"");
    }
    names_cwd && writes
}

fn may_declare(line: &str) -> bool {
    let line = line.rsplit_once("*/").map_or(line, |(_, after_comment)| after_comment).trim_start();
    ["terraform", "module", "provider", "variable"].iter().any(|word| line.starts_with(word))
}

/// The JSON syntax allows a list of objects wherever it allows an object.
fn members(value: &Value) -> Vec<(&str, &Value)> {
    match value {
        Value::Object(object) => object.iter().map(|(name, value)| (name.as_str(), value)).collect(),
        Value::Array(objects) => objects.iter().flat_map(members).collect(),
        _ => Vec::new(),
    }
}

/// A module call that `init` resolved.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Installed {
    source: String,
    pub dir: PathBuf,
}

impl Installed {
    pub fn list(module: &Path) -> Vec<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Manifest {
            modules: Vec<Installed>,
        }
        let manifest = std::fs::read(module.join(".terraform/modules/modules.json")).unwrap_or_default();
        serde_json::from_slice::<Manifest>(&manifest).map(|manifest| manifest.modules).unwrap_or_default()
    }

    /// Its folder, when that is part of the user's code.
    pub fn local_dir(&self) -> Option<&Path> {
        (self.source.starts_with('.') && !self.dir.starts_with(".terraform")).then_some(&self.dir)
    }

    /// Whether fetching it again could give other code. Only a commit id cannot.
    pub fn may_move(&self) -> bool {
        let reference = self.source.split(['?', '&']).find_map(|part| part.strip_prefix("ref="));
        let is_commit = reference.is_some_and(|it| it.len() >= 40 && it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        !self.source.is_empty() && !self.source.starts_with('.') && !is_commit
    }
}

pub(super) fn parse(text: &str) -> Option<Body> {
    hcl_edit::parser::parse_body(text).ok()
}

pub(super) fn string_attribute<'a>(body: &'a Body, name: &str) -> Option<&'a str> {
    body.get_attribute(name)?.value.as_str()
}
