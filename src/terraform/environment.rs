//! The environment that an engine runs in.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::ensure;
use secrecy::ExposeSecret;

use super::Job;
use super::engine::Program;
use crate::config::Workspace;

pub(super) type Environment = BTreeMap<OsString, OsString>;

/// These would bend a plan, write values to a log, or move the files that we keep track of.
/// A name that ends in `*` is a prefix.
const RESERVED: &[&str] = &[
    "TF_CLI_ARGS*",
    "TF_LOG*",
    "TF_TEMP_LOG_PATH",
    "TF_WORKSPACE",
    "TF_DATA_DIR",
    "TF_REATTACH_PROVIDERS",
    "TF_PLUGIN_CACHE_*",
];

/// The same for Terragrunt, after `TG_` or the older `TERRAGRUNT_`. Other such names may be the unit's own.
const RESERVED_BY_TERRAGRUNT: &[&str] = &[
    "ALL",
    "AUTO_INIT",
    "BACKEND_BOOTSTRAP",
    "CONFIG",
    "DEBUG",
    "DOWNLOAD*",
    "FILTER*",
    "GRAPH*",
    "INPUTS_DEBUG",
    "JSON_OUT_DIR",
    "LOG_*",
    "NO_AUTO_INIT",
    "OUT_DIR",
    "PROVIDER_CACHE*",
    "REPORT_*",
    "SOURCE",
    "SOURCE_UPDATE",
    "WORKING_DIR",
];

/// Meant for planwatch alone.
const OURS: &[&str] = &["PLANWATCH_*", "NOTIFY_SOCKET", "WATCHDOG_*", "PWD", "OLDPWD"];

const ALWAYS: &[(&str, &str)] = &[
    ("TF_IN_AUTOMATION", "1"),
    ("TF_INPUT", "0"),
    ("CHECKPOINT_DISABLE", "1"),
    // A remote or cloud backend would otherwise start a run that somebody could apply.
    ("TF_FORCE_LOCAL_BACKEND", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

const FOR_TERRAGRUNT: &[(&str, &str)] = &[
    ("TG_NON_INTERACTIVE", "true"),
    ("TG_NO_COLOR", "true"),
    ("TG_NO_TIPS", "true"),
    ("TG_LOG_CUSTOM_FORMAT", "%msg"),
    ("TG_TF_FORWARD_STDOUT", "true"),
    ("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true"),
    ("TG_DISABLE_BUCKET_UPDATE", "true"),
    // For the init that it runs in a unit's dependencies.
    ("TF_CLI_ARGS_init", "-lock=false -input=false"),
];

/// Refuses a workspace's own variable that would have to be ignored.
pub(super) fn check(workspace: &Workspace) -> anyhow::Result<()> {
    for (name, value) in workspace.env.iter().filter(|(name, _)| is_reserved(name)) {
        let key = format!("workspaces.{}", workspace.name);
        ensure!(name != "TF_WORKSPACE", "{key} sets TF_WORKSPACE in its environment; set {key}.workspace instead");
        ensure!(
            name == "TF_CLI_ARGS_plan" && only_sets_parallelism(value.reveal()?.expose_secret()),
            "{key} sets {name} in its environment, which could bend a plan or log its values; remove it \
             (TF_CLI_ARGS_plan may hold -parallelism=N and nothing else)"
        );
    }
    Ok(())
}

pub(super) fn for_job(job: &Job, program: &Program) -> anyhow::Result<Environment> {
    check(&job.workspace)?;
    let withheld = |name: &str| is_reserved(name) || listed(OURS, name) || job.hidden_env.iter().any(|it| it == name);
    let mut env: Environment = std::env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(withheld)).collect();
    for (name, value) in &job.workspace.env {
        env.insert(name.into(), value.reveal()?.expose_secret().into());
    }
    let for_terragrunt = if program.is_terragrunt() { FOR_TERRAGRUNT } else { &[] };
    env.extend(ALWAYS.iter().chain(for_terragrunt).map(|(name, value)| (name.into(), value.into())));

    Ok(env)
}

fn is_reserved(name: &str) -> bool {
    let terragrunt_setting = name.strip_prefix("TG_").or_else(|| name.strip_prefix("TERRAGRUNT_"));
    listed(RESERVED, name) || terragrunt_setting.is_some_and(|setting| listed(RESERVED_BY_TERRAGRUNT, setting))
}

fn listed(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start)))
}

fn only_sets_parallelism(arguments: &str) -> bool {
    arguments.trim().strip_prefix("-parallelism=").is_some_and(|number| number.parse::<u32>().is_ok())
}
