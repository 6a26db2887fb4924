//! Reads the file and lays `PLANWATCH_` variables over it. No error quotes a value, which could be a secret.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::anyhow;
use figment::Figment;
use figment::error::{Actual, Kind};
use figment::providers::Serialized;
use toml::{Table, Value};

use super::overrides::{self, Override};
use super::raw::RawConfig;
use crate::domain::nearest;
use crate::files::read_text;

pub(super) fn read(path: &Path) -> anyhow::Result<RawConfig> {
    let text = read_text(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            anyhow!("there is no such file; write one with `planwatch init`, or name it with --config")
        }
        ErrorKind::InvalidData => anyhow!("it is not UTF-8 text; save it as UTF-8"),
        _ => anyhow!("it cannot be read: {error}"),
    })?;
    let mut file: Table = text.parse().map_err(|error| syntax_error(&error, &text))?;
    let mut secret_variables = BTreeSet::new();
    for (key, value) in file.iter_mut() {
        tidy(key, value, &mut secret_variables);
    }
    let overrides = overrides::find(&mut file, secret_variables)?;
    let layers = overrides.iter().fold(Figment::from(Serialized::defaults(file)), Figment::merge);
    // Lossy, since a variable is always text and its key may want a number.
    layers.extract_lossy().map_err(|error| key_error(&error, &overrides))
}

/// Makes unquoted dates text, which figment cannot otherwise carry, and collects the variables that hold secrets.
fn tidy(key: &str, value: &mut Value, secret_variables: &mut BTreeSet<String>) {
    match value {
        Value::Datetime(time) => *value = Value::String(time.to_string()),
        Value::String(name) if key.ends_with("_env") => drop(secret_variables.insert(name.clone())),
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(key, item, secret_variables)),
        Value::Table(table) => table.iter_mut().for_each(|(key, item)| tidy(key, item, secret_variables)),
        _ => {}
    }
}

fn syntax_error(error: &toml::de::Error, text: &str) -> anyhow::Error {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
    let why = error.message().replace('\n', ", ");
    anyhow!(
        "line {line}, column {column} is not TOML ({why}); it takes straight quotes, plain spaces and each key once"
    )
}

fn key_error(error: &figment::Error, overrides: &[Override]) -> anyhow::Error {
    let key = error.path.iter().fold(String::new(), |key, part| match part.parse::<usize>() {
        _ if key.is_empty() => part.clone(),
        Ok(index) if key != "workspaces" => format!("{key}[{index}]"),
        _ => format!("{key}.{part}"),
    });
    let from = overrides.iter().find(|one| one.path.starts_with(&error.path));
    let key = from.map_or_else(|| key.clone(), |one| format!("{key} (from {})", one.variable));
    match &error.kind {
        Kind::UnknownField(given, known) => {
            // Inside a tagged table, the path stops short of the field.
            let key = if error.path.last() == Some(given) { key } else { format!("{key}.{given}") };
            match nearest(given, known.iter().copied()) {
                Some(near) => anyhow!("{key} is not a known key; did you mean {near}? Keys here: {}", known.join(", ")),
                None => anyhow!("{key} is not a known key; remove it or use one of: {}", known.join(", ")),
            }
        }
        Kind::UnknownVariant(_, known) => anyhow!("{key} must be one of: {}", known.join(", ")),
        Kind::MissingField(field) => anyhow!("{key} has no {field}; add it"),
        Kind::InvalidType(found, wanted) => anyhow!("{key} must be {}, not {}", expectation(wanted), kind_of(found)),
        Kind::InvalidValue(_, wanted) => anyhow!("{key} must be {}", expectation(wanted)),
        other => anyhow!("{key}: {other}"),
    }
}

/// serde's words for a type, in TOML's.
fn expectation(wanted: &str) -> &str {
    match wanted {
        "a string" | "path string" => "text in quotes",
        "a boolean" => "true or false",
        "a sequence" => "a list such as [\"a\", \"b\"], or tables under a [[double]] heading",
        "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
        _ if wanted.starts_with("a nonzero") => "a whole number, 1 or more",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "a table, under a heading such as [workspaces.NAME]",
        _ => wanted,
    }
}

fn kind_of(found: &Actual) -> &'static str {
    match found {
        Actual::Bool(_) => "true or false",
        Actual::Unsigned(_) | Actual::Signed(_) => "a number",
        Actual::Float(_) => "a fraction",
        Actual::Seq => "a list",
        Actual::Map => "a table",
        _ => "text",
    }
}
