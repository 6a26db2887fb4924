//! One module's files, merged as Terraform merges them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Block, IgnoreChanges, hcl, json};

/// The default is a module of which nothing is known.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// By type, then by name.
    pub(super) resources: HashMap<String, HashMap<String, Block>>,
    pub(super) calls: BTreeMap<String, Call>,
    /// Every file was read, so what it lacks is not in the code.
    pub(super) is_whole: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Call {
    source: Option<String>,
    pub module: Arc<Module>,
}

/// What one file says, in either syntax.
#[derive(Default)]
pub(super) struct File {
    pub resources: Vec<Resource>,
    /// Each call's name, and its `source` if it has one: empty when that is not a constant.
    pub calls: Vec<(String, Option<String>)>,
}

/// A setting that the block does not mention is absent, so that an override leaves it as it was.
#[derive(Default)]
pub(super) struct Resource {
    pub resource_type: String,
    pub name: String,
    /// In bytes from the start of the file.
    pub offset: usize,
    pub constants: Map<String, Value>,
    /// The constants of its `lifecycle` block.
    pub flags: Map<String, Value>,
    pub ignore_changes: IgnoreChanges,
    pub replace_triggered_by: Vec<String>,
}

/// The configuration among a folder's files, in the order of merging. OpenTofu's `x.tofu` hides `x.tf`.
pub fn configuration_files(names: &BTreeSet<String>, with_tofu: bool) -> Vec<&str> {
    let is_read = |name: &&str| {
        let (base, json) = name.strip_suffix(".json").map_or((*name, ""), |base| (base, ".json"));
        match base.rsplit_once('.') {
            _ if name.starts_with('.') => false,
            Some((stem, "tf")) => !(with_tofu && names.contains(&format!("{stem}.tofu{json}"))),
            Some((_, "tofu")) => with_tofu,
            _ => false,
        }
    };
    let mut files: Vec<&str> = names.iter().map(String::as_str).filter(is_read).collect();
    files.sort_by_key(|name| is_override(name));
    files
}

fn is_override(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file).trim_end_matches(".json");
    name.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

impl Module {
    /// Takes each file's path and its text, if it could be read. Those that are of no use are added to `unread`.
    pub fn parse(files: impl IntoIterator<Item = (String, Option<String>)>, unread: &mut Vec<String>) -> Self {
        let mut module = Self { is_whole: true, ..Self::default() };
        for (path, text) in files {
            let parse = if path.ends_with(".json") { json::parse } else { hcl::parse };
            if let Some((file, text)) = text.as_deref().and_then(|text| Some((parse(text)?, text))) {
                module.add(file, &path, text);
                continue;
            }
            module.is_whole = false;
            unread.push(path.clone());
            if is_override(&path) {
                // It could have changed any block.
                return Self::default();
            }
        }
        module
    }

    /// Fills in each module that this one calls, given the call's name and its `source`.
    pub fn link(&mut self, mut find: impl FnMut(&str, &str) -> Arc<Module>) {
        for (name, call) in &mut self.calls {
            call.module = find(name, call.source.as_deref().unwrap_or_default());
        }
    }

    fn add(&mut self, file: File, path: &str, text: &str) {
        for (name, source) in file.calls {
            let call = self.calls.entry(name).or_default();
            call.source = source.or(call.source.take());
        }
        let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        for resource in file.resources {
            let line = line_ends.partition_point(|end| *end < resource.offset) as u32 + 1;
            let blocks = self.resources.entry(resource.resource_type.clone()).or_default();
            blocks.entry(resource.name.clone()).or_insert_with(|| Block::at(path, line)).merge(resource);
        }
    }
}

impl Block {
    fn at(file: &str, line: u32) -> Self {
        Self {
            file: file.to_owned(),
            line,
            prevent_destroy: Some(false),
            create_before_destroy: Some(false),
            replace_triggered_by: Vec::new(),
            ignore_changes: IgnoreChanges::default(),
            constants: Map::new(),
        }
    }

    fn merge(&mut self, resource: Resource) {
        // Terraform takes "true" for true.
        let flag =
            |name| resource.flags.get(name).map(|value| value.as_bool().or_else(|| value.as_str()?.parse().ok()));
        self.prevent_destroy = flag("prevent_destroy").unwrap_or(self.prevent_destroy);
        self.create_before_destroy = flag("create_before_destroy").unwrap_or(self.create_before_destroy);
        if !resource.ignore_changes.paths.is_empty() {
            self.ignore_changes = resource.ignore_changes;
        }
        if !resource.replace_triggered_by.is_empty() {
            self.replace_triggered_by = resource.replace_triggered_by;
        }
        self.constants.extend(resource.constants);
    }
}
