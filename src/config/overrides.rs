//! `PLANWATCH_` variables that replace keys of the file, nested with `__`.

use std::collections::BTreeSet;

use anyhow::ensure;
use figment::providers::{Env, Serialized};
use figment::value::{Dict, Map};
use figment::{Metadata, Profile, Provider};
use toml::{Table, Value};

use super::raw;
use crate::domain::nearest;

pub(super) const PREFIX: &str = "PLANWATCH_";

/// Tables whose keys are the user's own names, spelled as given.
const FREE_TABLES: [&str; 3] = ["env", "variables", "backend_config"];
const SECRET_FORMS: [&str; 3] = ["_env", "_file", ""];

pub(super) struct Override {
    pub variable: String,
    pub path: Vec<String>,
    value: Value,
}

/// Variables that hold a secret, or that name no key (the command line's, Kubernetes'), are left alone.
pub(super) fn find(file: &mut Table, mut secret_variables: BTreeSet<String>) -> anyhow::Result<Vec<Override>> {
    let variables = Env::prefixed(PREFIX).lowercase(false);
    let variables: Vec<_> = variables.iter().map(|(name, value)| (name.to_string(), value)).collect();
    secret_variables.extend(variables.iter().filter(|(name, _)| name.ends_with("_ENV")).map(|(_, to)| to.clone()));
    let mut found = Vec::new();
    for (name, text) in variables {
        let variable = format!("{PREFIX}{name}");
        if text.is_empty() || secret_variables.contains(&variable) {
            continue;
        }
        let path = key_path(&name, file);
        if !raw::top_level_keys().contains(&path[0].as_str()) {
            question(&variable, &path)?;
            continue;
        }
        remove_other_forms(file, &path);
        // Anything but a list or table stays text, so that a secret such as 007 keeps its zeros.
        let structured = text.starts_with(['[', '{']).then(|| format!("v = {text}").parse::<Table>().ok()?.remove("v"));
        found.push(Override { variable, path, value: structured.flatten().unwrap_or(Value::String(text)) });
    }
    Ok(found)
}

/// Refuses or warns of a variable that names no key, if it seems meant to.
fn question(variable: &str, path: &[String]) -> anyhow::Result<()> {
    let (name, keys) = (&path[0], raw::top_level_keys());
    let near = nearest(name, keys.iter().copied());
    ensure!(path.len() == 1, "{variable} names no section; unset it, or use one of: {}", keys.join(", "));
    let is_from_kubernetes = name.contains("port") || name.contains("service");
    if let Some(near) = near.filter(|near| strsim::levenshtein(near, name) <= 2) {
        tracing::warn!("{variable} is ignored; did you mean {PREFIX}{}?", near.to_uppercase());
    } else if !is_from_kubernetes && keys.iter().any(|key| name.starts_with(&format!("{key}_"))) {
        tracing::warn!("{variable} is ignored; two underscores go between a section and its key");
    }
    Ok(())
}

/// A variable's name has no dashes, dots or letter case, so each part takes the spelling that the file has.
fn key_path(name: &str, file: &Table) -> Vec<String> {
    let mut table = Some(file);
    let mut path: Vec<String> = Vec::new();
    for part in name.split("__") {
        let is_same = |key: &&String| key.replace(['-', '.'], "_").eq_ignore_ascii_case(part);
        let key = match table.and_then(|table| table.keys().find(is_same)) {
            Some(key) => key.clone(),
            None if ends_in_free_table(&path) => part.to_owned(),
            None => part.to_lowercase(),
        };
        table = table.and_then(|table| table.get(&key)?.as_table());
        path.push(key);
    }
    path
}

fn ends_in_free_table(path: &[String]) -> bool {
    matches!(path, [first, .., last] if FREE_TABLES.contains(&last.as_str()) && (first == "defaults" || path.len() > 2))
}

/// An override of `url` replaces the file's `url_env` too.
fn remove_other_forms(file: &mut Table, path: &[String]) {
    let Some((key, parents)) = path.split_last().filter(|(_, parents)| !ends_in_free_table(parents)) else { return };
    let Some(table) = parents.iter().try_fold(file, |table, key| table.get_mut(key)?.as_table_mut()) else { return };
    let stem = SECRET_FORMS.iter().find_map(|form| key.strip_suffix(form)).unwrap_or(key);
    for other in SECRET_FORMS.map(|form| format!("{stem}{form}")) {
        if other != *key {
            table.remove(&other);
        }
    }
}

impl Provider for Override {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.variable.clone())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        let nest = |inner, key: &String| Value::Table(Table::from_iter([(key.clone(), inner)]));
        Serialized::defaults(self.path.iter().rev().fold(self.value.clone(), nest)).data()
    }
}
