//! What a Terragrunt unit needs beyond a plain module.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::process::Command;

use super::engine::Program;
use super::environment::Environment;
use super::output::Transcript;
use super::{Session, Stop, children, file_name, remove};
use crate::domain::failure::{Category, Failure, Step};

/// The part of `terragrunt render` that matters here. Its values can be secrets.
#[derive(Deserialize)]
struct Unit {
    dependency: Option<BTreeMap<String, Dependency>>,
    #[serde(default)]
    inputs: Value,
}

#[derive(Deserialize)]
struct Dependency {
    config_path: PathBuf,
    enabled: Option<bool>,
    skip: Option<bool>,
    #[serde(default)]
    mock_outputs: Value,
    mock_outputs_allowed_terraform_commands: Option<Vec<String>>,
    mock_outputs_merge_strategy_with_state: Option<String>,
    mock_outputs_merge_with_state: Option<bool>,
}

impl Dependency {
    fn is_read(&self) -> bool {
        self.enabled != Some(false) && self.skip != Some(true)
    }

    fn merges_mocks(&self) -> bool {
        let commands = self.mock_outputs_allowed_terraform_commands.as_deref().unwrap_or_default();
        let strategy = self.mock_outputs_merge_strategy_with_state.as_deref();
        (commands.is_empty() || commands.iter().any(|command| command == "plan"))
            && strategy.map_or(self.mock_outputs_merge_with_state == Some(true), |it| it != "no_merge")
    }

    fn merges_deeply(&self) -> bool {
        self.mock_outputs_merge_strategy_with_state.as_deref().is_some_and(|strategy| strategy.starts_with("deep"))
    }
}

impl Session {
    pub(super) fn terragrunt(&self, arguments: &[&str]) -> Command {
        let mut command = self.command_in_start_dir();
        // Not the default folder, for then each dependency would get its own, in a part of the copy that is not kept.
        command.env("TG_DOWNLOAD_DIR", self.working_dir()).env("TG_WORKING_DIR", &self.job.copy).args(arguments);
        // Left to itself, it would run init whenever a file's time has changed, and outside our provider store.
        command.env("TG_NO_AUTO_INIT", self.record.module_dir.is_some().to_string());
        command
    }

    /// It may initialise a dependency only as part of our own `init`, which stores what it downloads.
    fn inspect(&self, arguments: &[&str]) -> Command {
        let mut command = self.terragrunt(arguments);
        command.env("TG_NO_AUTO_INIT", (!self.initialised).to_string());
        command
    }

    /// Has Terragrunt fetch the unit's module and initialise its dependencies. This never reports a faulty unit,
    /// which just leaves the module's folder unknown.
    pub(super) async fn fetch_module(&mut self) -> Result<(), Stop> {
        #[derive(Deserialize)]
        struct Info {
            working_dir: PathBuf,
        }
        let (info, _) = self.ask::<Info>(self.terragrunt(&["info", "print"])).await?;
        self.record.module_dir = Some(info.working_dir).filter(|dir| dir.starts_with(self.working_dir()));
        Ok(())
    }

    /// Refuses dependencies that would bend the plan without a word from Terragrunt.
    pub(super) async fn check_dependencies(&mut self) -> Result<(), Stop> {
        let (unit, said) = self.ask::<Unit>(self.inspect(&["render", "--json"])).await?;
        let mut dependencies: Vec<_> = unit.dependency.into_iter().flat_map(BTreeMap::into_values).collect();
        dependencies.retain(Dependency::is_read);
        if self.named_workspace().is_some() && !dependencies.is_empty() {
            return Err(Failure::new(
                Category::Backend,
                Step::Init,
                "Terragrunt would create the configured workspace in any dependency that lacks it",
                format!(
                    "Remove workspaces.{}.workspace, or send this unit's plans to `planwatch ingest`.",
                    self.job.workspace.name
                ),
            )
            .into());
        }
        dependencies.retain(Dependency::merges_mocks);
        self.record.merges_mocks = !dependencies.is_empty();
        for dependency in dependencies {
            let mut command = self.inspect(&["run", "--", "output", "-json"]);
            command.env("TG_WORKING_DIR", self.job.copy.join(&dependency.config_path));
            let (outputs, _) = self.ask::<BTreeMap<String, Value>>(command).await?;
            let real = outputs.into_iter().map(|(name, mut output)| (name, output["value"].take())).collect();
            let stand_ins = missing(&dependency.mock_outputs, &real, dependency.merges_deeply());
            // Where mocks are allowed for `plan` alone, `render` cannot work out the inputs that need them.
            let undecoded = said.text().contains("Failed to decode inputs");
            if stand_ins.iter().any(|mock| undecoded || is_used(mock, &unit.inputs)) {
                return Err(mock_outputs(Step::Init).into());
            }
        }
        Ok(())
    }

    /// The JSON document that a command prints, among whatever its hooks do.
    async fn ask<T: DeserializeOwned>(&mut self, command: Command) -> Result<(T, Transcript), Stop> {
        let ended = self
            .succeed(Step::Init, command, |pipe| std::io::read_to_string(std::io::Read::take(pipe, 64 << 20)))
            .await?;
        let text = ended.stdout.unwrap_or_default();
        let line_starts = [0].into_iter().chain(text.match_indices("\n{").map(|(at, _)| at));
        let answer = line_starts
            .filter_map(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok())
            .last();
        let cause = "Terragrunt's account of the unit cannot be read";
        let unreadable = || Failure::new(Category::VersionMismatch, Step::Init, cause, "Use Terragrunt 1.0 or later.");
        Ok((answer.ok_or_else(unreadable)?, ended.stderr))
    }
}

/// Puts a script in front of each engine that Terragrunt may choose.
pub(super) fn wrap_engines(program: &Program, scratch: &Path, env: &mut Environment) -> std::io::Result<()> {
    let dir = scratch.join("bin");
    fs::create_dir_all(dir.join("empty"))?;
    let path = env.get(OsStr::new("PATH")).cloned().unwrap_or_default();
    let is_on_path = |name: &&str| std::env::split_paths(&path).any(|dir| dir.join(name).is_file());
    let mut names: Vec<&str> = ["terraform", "tofu"].into_iter().filter(is_on_path).collect();
    if let Some(wrapped) = &program.wrapped {
        names = vec![file_name(wrapped)];
        env.extend([("TG_TF_PATH".into(), dir.join(names[0]).into()), ("PW_ENGINE".into(), wrapped.into())]);
    }
    for name in names {
        fs::write(dir.join(name), include_str!("terragrunt-engine.sh"))?;
        fs::set_permissions(dir.join(name), Permissions::from_mode(0o700))?;
    }
    env.insert("PATH".into(), [dir.as_os_str(), &path].join(OsStr::new(":")));
    env.insert("PW_PATH".into(), path);
    Ok(())
}

pub(super) fn mock_outputs(step: Step) -> Failure {
    Failure::new(
        Category::MockOutputs,
        step,
        "Terragrunt fell back on a dependency's mock_outputs, so the plan would be about made-up values",
        "Apply the dependency, or check that its state can be read from here.",
    )
}

/// The mocks that no real output stands in front of.
fn missing<'a>(mocks: &'a Value, real: &Value, deeply: bool) -> Vec<&'a Value> {
    let of_member = |(name, mock): (&String, &'a Value)| match real.get(name) {
        None => vec![mock],
        Some(real) if deeply => missing(mock, real, deeply),
        Some(_) => Vec::new(),
    };
    mocks.as_object().into_iter().flatten().flat_map(of_member).collect()
}

fn is_used(mock: &Value, inputs: &Value) -> bool {
    mock == inputs
        || match (mock, inputs) {
            (Value::String(mock), Value::String(input)) => !mock.is_empty() && input.contains(mock),
            _ => parts(inputs).any(|input| is_used(mock, input)),
        }
        || (parts(inputs).next().is_none() && parts(mock).any(|part| is_used(part, inputs)))
}

fn parts(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|object| object.values()))
}

/// Everything in Terragrunt's cache, without looking into the engine's own folders.
fn cached(dir: &Path) -> Vec<PathBuf> {
    let within = |path: PathBuf| {
        let enter = !path.is_symlink() && ![".git", ".terraform"].contains(&file_name(&path));
        (if enter { cached(&path) } else { Vec::new() }).into_iter().chain([path])
    };
    children(dir).into_iter().flat_map(within).collect()
}

/// The unit's module and those of its dependencies.
pub(super) fn initialised_modules(cache: &Path) -> Vec<PathBuf> {
    let marks = cached(cache).into_iter().filter(|path| file_name(path) == ".terraform");
    marks.filter_map(|mark| mark.parent().map(Path::to_owned)).collect()
}

/// Terragrunt copies a unit's local state into its cache. Without its marks, it will copy the unit again.
pub(super) fn remove_copied_state(cache: &Path) -> std::io::Result<()> {
    let (states, rest): (Vec<_>, Vec<_>) =
        cached(cache).into_iter().partition(|path| file_name(path).contains(".tfstate"));
    let marks = rest.iter().filter(|path| !states.is_empty() && file_name(path) == ".terragrunt-source-version");
    marks.chain(&states).try_for_each(|path| remove(path))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_mocks_without_a_real_output_are_missing() {
        let (mocks, real) = (json!({"a": 1, "b": {"c": 2, "d": 3}, "e": 4}), json!({"a": 9, "b": {"c": 9}}));
        assert_eq!(missing(&mocks, &real, false), [&json!(4)]);
        assert_eq!(missing(&mocks, &real, true), [&json!(3), &json!(4)]);
    }

    #[test]
    fn a_mock_is_used_whole_in_part_or_within_text() {
        let inputs = json!({"subnet": "subnet-2", "nested": [{"url": "https://mock-host/"}]});
        assert!(is_used(&json!(["subnet-1", "subnet-2"]), &inputs));
        assert!(is_used(&json!("mock-host"), &inputs));
        assert!(!is_used(&json!({"id": "vpc-0", "name": ""}), &inputs));
    }
}
