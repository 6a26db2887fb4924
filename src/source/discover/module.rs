//! What a folder of code says about being a root module.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hcl_edit::structure::Body;
use serde_json::Value;

use crate::domain::run::Engine;
use crate::files::{children, file_name, read_text};
use crate::source::literals::{self, Role, Start};
use crate::source::original::{is_code_file, is_unit_file};
use crate::source::reach::without_dots;

#[derive(Default)]
pub struct Module {
    pub is_unit: bool,
    /// Terraform files, or a Terragrunt `source`.
    pub has_code: bool,
    pub backend: Option<Backend>,
    pub has_local_state: bool,
    /// The folders of the local modules that it calls.
    pub calls: BTreeSet<PathBuf>,
    /// Variables with no default.
    pub required: BTreeSet<String>,
    pub engine: Option<Engine>,
    makes_something: bool,
    /// A provider block, a lock file, a var file, or code that we cannot parse and so cannot rule out.
    looks_deployed: bool,
}

pub struct Backend {
    /// `cloud` for a `cloud` block.
    pub kind: String,
    /// It does not say which state is this module's.
    pub is_partial: bool,
}

impl Backend {
    fn new(kind: &str, has: impl Fn(&str) -> bool) -> Self {
        let needs: &[&str] = match kind {
            "s3" | "oci" => &["bucket", "key"],
            "azurerm" => &["storage_account_name", "container_name", "key"],
            "gcs" | "oss" | "cos" => &["bucket"],
            "local" | "consul" => &["path"],
            "http" => &["address"],
            "pg" => &["conn_str"],
            "kubernetes" => &["secret_suffix"],
            _ => &[],
        };
        Self { kind: kind.to_owned(), is_partial: !needs.iter().all(|setting| has(setting)) }
    }
}

impl Module {
    pub fn read(dir: &Path) -> Self {
        let mut module = Self::default();
        for file in children(dir) {
            let name = file_name(&file);
            let text = || read_text(&file).unwrap_or_default();
            match name {
                "terraform.tfstate" | "terraform.tfstate.d" => module.has_local_state = true,
                ".terraform.lock.hcl" if text().contains("\"registry.opentofu.org/") => {
                    module.engine = Some(Engine::Tofu)
                }
                ".opentofu-version" => module.engine = Some(Engine::Tofu),
                _ if is_code_file(name) => module.add_file(dir, name, &text()),
                _ => {}
            }
            module.looks_deployed |= name == ".terraform.lock.hcl" || name.contains(".tfvars");
        }
        module.engine = module.is_unit.then_some(Engine::Terragrunt).or(module.engine);
        module
    }

    /// With no backend or state to go by: a child module that nobody calls has inputs and no provider.
    pub fn may_stand_alone(&self) -> bool {
        self.makes_something && (self.looks_deployed || self.required.is_empty())
    }

    fn add_file(&mut self, dir: &Path, name: &str, text: &str) {
        let is_unit = is_unit_file(name);
        self.is_unit |= is_unit;
        self.has_code |= !is_unit
            || text.lines().any(|line| line.split_once('=').is_some_and(|(key, _)| key.trim_end().ends_with("source")));
        for call in literals::find(text, is_unit).into_iter().filter(|literal| literal.role == Role::Called) {
            match call.start {
                Start::File | Start::Working => self.calls.extend([without_dots(&dir.join(call.path))]),
                Start::Unknown => self.calls.extend(dir.ancestors().map(|above| without_dots(&above.join(&call.path)))),
                Start::Parents => {}
            }
        }
        if name.contains(".tofu") {
            self.engine = Some(Engine::Tofu);
        }
        let parsed = match name.ends_with(".json") {
            _ if is_unit => return,
            true => serde_json::from_str(text).ok().map(|document| self.add_json(&document)),
            false => hcl_edit::parser::parse_body(text).ok().map(|body| self.add_hcl(&body)),
        };
        // A commit that breaks a module must fail its run, not make it vanish.
        if parsed.is_none() {
            (self.makes_something, self.looks_deployed) = (true, true);
            let kind = text.lines().find_map(|line| line.trim_start().strip_prefix("backend \"")?.split('"').next());
            self.backend = self.backend.take().or(kind.map(|kind| Backend::new(kind, |_| true)));
        }
    }

    fn add_hcl(&mut self, body: &Body) {
        for block in body.blocks() {
            self.add_block(block.ident.as_str());
            if block.has_ident("variable") && !block.body.has_attribute("default") {
                self.required.extend(block.labels.first().map(|name| name.as_str().to_owned()));
            }
            let backends = block.body.blocks().filter(|inner| inner.has_ident("backend") || inner.has_ident("cloud"));
            if let Some(backend) = backends.filter(|_| block.has_ident("terraform")).last() {
                let kind = backend.labels.first().map_or("cloud", |kind| kind.as_str());
                self.backend = Some(Backend::new(kind, |setting| backend.body.has_attribute(setting)));
            }
        }
    }

    fn add_json(&mut self, document: &Value) {
        let members = |value: &'_ Value| value.as_object().cloned().unwrap_or_default();
        document.as_object().into_iter().flatten().for_each(|(kind, _)| self.add_block(kind));
        let required =
            members(&document["variable"]).into_iter().filter(|(_, variable)| variable.get("default").is_none());
        self.required.extend(required.map(|(name, _)| name));
        let cloud = document["terraform"].get("cloud").map(|settings| ("cloud".to_owned(), settings.clone()));
        if let Some((kind, settings)) = members(&document["terraform"]["backend"]).into_iter().next().or(cloud) {
            self.backend = Some(Backend::new(&kind, |setting| settings.get(setting).is_some()));
        }
    }

    fn add_block(&mut self, kind: &str) {
        self.makes_something |= matches!(kind, "resource" | "module");
        self.looks_deployed |= kind == "provider";
    }
}
