//! The keys of `[defaults]`, `[workspaces.NAME]` and `[[discover]]` as written, and their validation.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::values::{Cron, Length, resolve};
use super::{Discover, Folder, Git, Globs, Remote, Secret, Source, Timeouts, Workspace, safe_name};
use crate::domain::run::Engine;

const EVERY_SIX_HOURS: &str = "0 */6 * * *";

/// Each value is given in place, or as `{ from_env = "NAME" }` or `{ from_file = "PATH" }`.
type Values = BTreeMap<String, Value>;

/// A workspace: one root module with one state.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Workspace")]
pub(super) struct RawWorkspace {
    /// The root module: a folder, or with git a subfolder of the repository. Left out, plans come from `ingest`.
    path: Option<PathBuf>,
    /// The folder that the private copy covers. Default: the enclosing git repository.
    root: Option<PathBuf>,
    /// Patterns, as in .gitignore, that the private copy leaves out.
    exclude: Vec<String>,
    /// A repository's URL. "" turns off one from [defaults].
    git: Option<String>,
    /// A branch, tag or commit. Default: the remote's default branch.
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// A token for an HTTPS repository.
    git_token: Option<String>,
    /// The variable that holds git_token.
    git_token_env: Option<String>,
    /// The file that holds git_token.
    git_token_file: Option<PathBuf>,
    /// The private key for an SSH repository.
    ssh_key_file: Option<PathBuf>,
    /// Default: true.
    enabled: Option<bool>,
    /// Five-field cron, or six with seconds first. Default: "0 */6 * * *".
    schedule: Option<Cron>,
    /// For routes, reports and queries.
    labels: BTreeMap<String, String>,
    /// A name from [groups], such as a cloud account.
    group: Option<String>,
    /// Default: found on PATH.
    engine: Option<Engine>,
    /// The engine's program: a name on PATH, or a path.
    binary: Option<PathBuf>,
    /// What Terragrunt runs: "terraform", "tofu" or a path.
    terragrunt_engine: Option<PathBuf>,
    /// Terraform's own workspace.
    workspace: Option<String>,
    /// Relative to the module.
    var_files: Option<Vec<PathBuf>>,
    /// Input variables: a value, { from_env = "NAME" } or { from_file = "PATH" }.
    variables: Values,
    /// Files for -backend-config, relative to the module.
    backend_config_files: Option<Vec<PathBuf>>,
    /// Backend settings: a value, { from_env = "NAME" } or { from_file = "PATH" }.
    backend_config: Values,
    /// The engine's environment: a value, { from_env = "NAME" } or { from_file = "PATH" }.
    env: Values,
    /// Variables of planwatch's environment that are for this workspace alone.
    pass_env: Vec<String>,
    timeouts: RawTimeouts,
    /// Plans a remote or cloud backend here; all its variables must be here too. Default: false.
    plan_locally: Option<bool>,
    /// Takes a state with no resources as true, not as a wrong backend. Default: false.
    allow_empty_state: Option<bool>,
    /// Whether plans go through the provider relay. Default: true.
    relay: Option<bool>,
    /// How often moving module refs and unlocked providers are resolved again. Default: 24h.
    refresh_interval: Option<Length>,
    /// Only in [[discover]]: globs of the folders to watch, from path. Default: all.
    include: Vec<String>,
    /// Only in [[discover]]: globs of the folders not to watch.
    skip: Vec<String>,
    /// Only in [[discover]]: goes before each workspace's name.
    prefix: Option<String>,
}

/// How long each step may take.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Timeouts")]
struct RawTimeouts {
    /// Default: 10m.
    init: Option<Length>,
    /// Default: 30m.
    plan: Option<Length>,
    /// Default: 15m.
    show: Option<Length>,
    /// Between the interrupt and the kill. Default: 30s.
    grace: Option<Length>,
}

/// `[defaults]`, and the rest of the file that a workspace depends on.
pub(super) struct Inherited<'a> {
    raw: RawWorkspace,
    valid: Workspace,
    token: Option<Secret>,
    groups: &'a BTreeMap<String, u32>,
    base: &'a Path,
}

impl<'a> Inherited<'a> {
    pub fn new(
        raw: RawWorkspace,
        relay: Option<bool>,
        groups: &'a BTreeMap<String, u32>,
        base: &'a Path,
    ) -> anyhow::Result<Self> {
        raw.refuse_discover_keys("defaults")?;
        let built_in = Workspace::built_in(EVERY_SIX_HOURS.parse()?, relay.unwrap_or(true));
        let mut inherited = Self { raw: RawWorkspace::default(), valid: built_in, token: None, groups, base };
        inherited.token = raw.token("defaults", base)?;
        inherited.valid = raw.clone().settings("defaults", &inherited)?;
        Globs::exclusions(&raw.exclude).context("defaults.exclude")?;
        inherited.raw = raw;
        Ok(inherited)
    }
}

impl RawWorkspace {
    pub fn into_workspace(self, name: &str, inherited: &Inherited<'_>) -> anyhow::Result<Workspace> {
        let key = format!("workspaces.{name}");
        let safe = safe_name(name);
        ensure!(safe == name, "workspaces.{name:?} cannot be a file's name; call it {safe:?}");
        self.refuse_discover_keys(&key)?;
        let source = self.source(&key, None, inherited)?;
        // Plans from CI keep no schedule but one that is said of them.
        let is_scheduled = source.is_some() || self.schedule.is_some();
        let settings = self.settings(&key, inherited)?;
        Ok(Workspace { name: safe, source, schedule: settings.schedule.filter(|_| is_scheduled), ..settings })
    }

    pub fn into_discover(self, index: usize, inherited: &Inherited<'_>) -> anyhow::Result<Discover> {
        let key = format!("discover[{index}]");
        let source = self.source(&key, Some(Path::new(".")), inherited)?;
        Ok(Discover {
            include: Globs::folders(&self.include).with_context(|| format!("{key}.include"))?,
            skip: Globs::folders(&self.skip).with_context(|| format!("{key}.skip"))?,
            prefix: self.prefix.clone().unwrap_or_default(),
            template: Workspace { source, discovered: true, ..self.settings(&key, inherited)? },
            key,
        })
    }

    fn refuse_discover_keys(&self, key: &str) -> anyhow::Result<()> {
        let is_clear = self.include.is_empty() && self.skip.is_empty() && self.prefix.is_none();
        ensure!(is_clear, "{key} has include, skip or prefix, which belong under [[discover]]; move them there");
        Ok(())
    }

    fn token(&self, key: &str, base: &Path) -> anyhow::Result<Option<Secret>> {
        let (inline, env, file) = (self.git_token.clone(), self.git_token_env.clone(), self.git_token_file.clone());
        Secret::choose(&format!("{key}.git_token"), inline, env, file, base)
    }

    fn source(
        &self,
        key: &str,
        default_path: Option<&Path>,
        inherited: &Inherited<'_>,
    ) -> anyhow::Result<Option<Source>> {
        let Inherited { raw: defaults, base, .. } = inherited;
        Globs::exclusions(&self.exclude).with_context(|| format!("{key}.exclude"))?;
        let exclude = [defaults.exclude.as_slice(), &self.exclude].concat();
        let path = self.path.as_deref().or(defaults.path.as_deref()).or(default_path);
        let token = self.token(key, base)?;
        let Some(url) = self.git.as_deref().or(defaults.git.as_deref()).filter(|url| !url.is_empty()) else {
            let is_plain = self.reference.is_none() && token.is_none() && self.ssh_key_file.is_none();
            ensure!(is_plain, "{key} has ref, git_token or ssh_key_file but no repository; add git = \"URL\"");
            let root = self.root.as_ref().or(defaults.root.as_ref()).map(|root| resolve(base, root));
            return Ok(path.map(|path| Source::Folder(Folder { path: resolve(base, path), root, exclude })));
        };
        ensure!(
            self.root.is_none(),
            "{key}.root is for folders, and the copy of a git source covers its repository; remove it"
        );
        let names_a_repository = self.git.is_some() || self.reference.is_some();
        let Some(path) = path.or(names_a_repository.then_some(Path::new("."))) else { return Ok(None) };
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(is_inside, "{key}.path must be a subfolder of the repository, such as \"envs/prod\"");
        let ssh_key = self.ssh_key_file.as_ref().or(defaults.ssh_key_file.as_ref()).map(|file| resolve(base, file));
        // A token in [defaults] is for the repository named there, if one is.
        let is_for_us = defaults.git.as_deref().is_none_or(|theirs| Remote::is_same_host(theirs, url));
        let token = token.or_else(|| inherited.token.clone().filter(|_| is_for_us));
        Ok(Some(Source::Git(Git {
            remote: Remote::new(&format!("{key}.git"), url, token, ssh_key, base)?,
            reference: self.reference.clone().or_else(|| defaults.reference.clone()),
            path: path.components().filter(|part| *part != Component::CurDir).collect(),
            exclude,
        })))
    }

    /// Everything but the name and the source.
    fn settings(self, key: &str, inherited: &Inherited<'_>) -> anyhow::Result<Workspace> {
        let Inherited { valid, groups, base, .. } = inherited;
        if let Some(group) = self.group.as_ref().filter(|group| !groups.contains_key(*group)) {
            bail!("{key}.group is {group:?}, which [groups] does not have; add its limit there, such as {group:?} = 2");
        }
        let program = |name: PathBuf| if name.components().count() > 1 { resolve(base, &name) } else { name };
        let passed =
            self.pass_env.iter().map(|name| (name.clone(), Secret::from_env(&format!("{key}.pass_env"), name)));
        let mut env = values(self.env, format_args!("{key}.env"), &valid.env, base)?;
        env.extend(passed);
        if let Some(name) = env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            bail!("{key}.env has {name:?}, which cannot be a variable's name; write env = {{ NAME = \"value\" }}");
        }
        Ok(Workspace {
            name: String::new(),
            source: None,
            discovered: false,
            enabled: self.enabled.unwrap_or(valid.enabled),
            schedule: self.schedule.map(|cron| cron.0).or_else(|| valid.schedule.clone()),
            labels: valid.labels.clone().into_iter().chain(self.labels).collect(),
            group: self.group.or_else(|| valid.group.clone()),
            // A binary in [defaults] is the program of the engine named there.
            binary: self.binary.map(program).or_else(|| {
                valid
                    .binary
                    .clone()
                    .filter(|_| self.engine.is_none() || valid.engine.is_none() || self.engine == valid.engine)
            }),
            engine: self.engine.or(valid.engine),
            terragrunt_engine: self.terragrunt_engine.map(program).or_else(|| valid.terragrunt_engine.clone()),
            workspace: self.workspace.or_else(|| valid.workspace.clone()),
            var_files: self.var_files.unwrap_or_else(|| valid.var_files.clone()),
            variables: values(self.variables, format_args!("{key}.variables"), &valid.variables, base)?,
            backend_config_files: self.backend_config_files.unwrap_or_else(|| valid.backend_config_files.clone()),
            backend_config: values(
                self.backend_config,
                format_args!("{key}.backend_config"),
                &valid.backend_config,
                base,
            )?,
            env,
            timeouts: self.timeouts.over(valid.timeouts, key)?,
            plan_locally: self.plan_locally.unwrap_or(valid.plan_locally),
            allow_empty_state: self.allow_empty_state.unwrap_or(valid.allow_empty_state),
            relay: self.relay.unwrap_or(valid.relay),
            refresh_interval: Length::or(self.refresh_interval, valid.refresh_interval),
        })
    }
}

impl RawTimeouts {
    fn over(self, defaults: Timeouts, key: &str) -> anyhow::Result<Timeouts> {
        let step = |name: &str, length, default: Duration| {
            Length::positive(length, default, format_args!("{key}.timeouts.{name}"))
        };
        Ok(Timeouts {
            init: step("init", self.init, defaults.init)?,
            plan: step("plan", self.plan, defaults.plan)?,
            show: step("show", self.show, defaults.show)?,
            grace: Length::or(self.grace, defaults.grace),
        })
    }
}

fn values(
    raw: Values,
    table: std::fmt::Arguments<'_>,
    defaults: &BTreeMap<String, Secret>,
    base: &Path,
) -> anyhow::Result<BTreeMap<String, Secret>> {
    let mut merged = defaults.clone();
    for (name, value) in raw {
        let key = format!("{table}.{name}");
        let is_alone = value.as_object().is_some_and(|table| table.len() == 1);
        let secret = match (&value, value.get("from_env"), value.get("from_file")) {
            (Value::String(text), ..) => Secret::inline(&key, text),
            // Terraform reads numbers, lists and maps from their JSON.
            (_, None, None) => Secret::inline(&key, &value.to_string()),
            (_, Some(Value::String(name)), None) if is_alone => Secret::from_env(&key, name),
            (_, None, Some(Value::String(file))) if is_alone => Secret::from_file(&key, resolve(base, Path::new(file))),
            _ => bail!("{key} must be a value, {{ from_env = \"NAME\" }} or {{ from_file = \"PATH\" }}"),
        };
        merged.insert(name, secret);
    }
    Ok(merged)
}
