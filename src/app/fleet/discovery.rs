//! Adds the workspaces that `[[discover]]` finds to those that the file names.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::{Config, Discover, Folder, Git, Source, Workspace, safe_name};
use crate::domain::run::Engine;
use crate::source::Sources;
use crate::source::discover::{Proposal, distinct_name};

pub struct Survey {
    pub workspaces: BTreeMap<String, Arc<Workspace>>,
    /// Why a discovered workspace is not enabled, by its name.
    pub notes: BTreeMap<String, String>,
    /// Why a repository could not be fetched.
    pub unfetched: Vec<String>,
    /// Why a `[[discover]]` table could not be searched.
    pub unsearched: Vec<String>,
}

/// A root module: its repository and ref, if it has them, and its folder.
type Place = (Option<(String, Option<String>)>, PathBuf);

pub async fn survey(config: &Config, sources: &Sources) -> Survey {
    let templates = config.discover.iter().map(|rule| &rule.template);
    let enabled = config.workspaces.values().map(Arc::as_ref).filter(|workspace| workspace.enabled);
    let unfetched = sources.fetch(enabled.chain(templates)).await.values().map(ToString::to_string).collect();
    let (before, workspaces): (BTreeMap<_, _>, _) =
        config.workspaces.clone().into_iter().partition(|(_, one)| one.discovered);
    let mut survey = Survey { workspaces, notes: BTreeMap::new(), unfetched, unsearched: Vec::new() };
    let mut named: HashMap<Option<Place>, Vec<Arc<Workspace>>> = HashMap::new();
    for workspace in survey.workspaces.values().filter(|_| !config.discover.is_empty()) {
        named.entry(place(workspace)).or_default().push(workspace.clone());
    }
    for rule in &config.discover {
        match sources.discover(rule).await {
            Ok(proposals) => proposals.into_iter().for_each(|proposal| survey.add(rule, proposal, &named)),
            Err(failure) => survey.unsearched.push(format!("{}: {failure}", rule.key)),
        }
    }
    // They stay, and their runs fail, rather than being taken for gone.
    if !survey.unsearched.is_empty() {
        survey.workspaces = before.into_iter().chain(survey.workspaces).collect();
    }
    survey
}

impl Survey {
    fn add(&mut self, rule: &Discover, proposal: Proposal, named: &HashMap<Option<Place>, Vec<Arc<Workspace>>>) {
        let mut found = adopt(rule, &proposal);
        let at = place(&found);
        let is_sure = proposal.enabled && proposal.environment.is_some();
        let replaces_it = |named: &Arc<Workspace>| {
            !is_sure
                || (&named.workspace, &named.backend_config_files) == (&found.workspace, &found.backend_config_files)
        };
        if named.get(&at).is_some_and(|named| named.iter().any(replaces_it)) {
            return;
        }
        match self.workspaces.get(&found.name) {
            Some(other) if place(other) == at => return,
            Some(_) => found.name = distinct_name(&found.name, (&rule.key, &proposal.path)),
            None => {}
        }
        if !proposal.enabled {
            self.notes.extend(proposal.notes.into_iter().next().map(|note| (found.name.clone(), note)));
        }
        self.workspaces.insert(found.name.clone(), Arc::new(found));
    }
}

fn adopt(rule: &Discover, proposal: &Proposal) -> Workspace {
    let template = rule.template.clone();
    let inside = |top: PathBuf| top.join(&proposal.path).components().collect();
    let is_unit = proposal.engine == Some(Engine::Terragrunt);
    // What the table says of Terraform, a unit takes for the engine that Terragrunt runs.
    let is_wrapped = is_unit && template.engine != Some(Engine::Terragrunt);
    let wrapped =
        template.binary.clone().or(template.engine.map(|engine| engine.as_str().into())).filter(|_| is_wrapped);
    Workspace {
        name: safe_name(&format!("{}{}", rule.prefix, proposal.name)),
        source: template.source.map(|source| match source {
            Source::Folder(folder) => Source::Folder(Folder { path: inside(folder.path), ..folder }),
            Source::Git(git) => Source::Git(Git { path: inside(git.path), ..git }),
        }),
        enabled: template.enabled && proposal.enabled,
        engine: if is_unit { proposal.engine } else { template.engine.or(proposal.engine) },
        binary: template.binary.filter(|_| !is_wrapped),
        terragrunt_engine: template.terragrunt_engine.or(wrapped),
        workspace: template.workspace.or_else(|| proposal.workspace.clone()),
        var_files: [&template.var_files[..], &proposal.var_files].concat(),
        backend_config_files: [&template.backend_config_files[..], &proposal.backend_config_files].concat(),
        ..template
    }
}

fn place(workspace: &Workspace) -> Option<Place> {
    Some(match workspace.source.as_ref()? {
        Source::Folder(folder) => (None, folder.path.canonicalize().ok()?),
        Source::Git(git) => (Some((git.remote.url.clone(), git.reference.clone())), git.path.clone()),
    })
}
