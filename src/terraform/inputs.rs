//! A workspace's variables and backend settings, as arguments. Values go through files: any user can read a
//! command line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;
use secrecy::ExposeSecret;

use super::Session;
use super::diagnose::{misconfigured, own_files};
use crate::config::Secret;
use crate::domain::failure::{Category, Failure, Step};

/// Backend settings that are text, though the text is a JSON document.
const JSON_TEXT: &[&str] = &["credentials", "assume_role_policy"];

impl Session {
    pub(super) fn variable_arguments(&self, step: Step) -> Result<Vec<OsString>, Failure> {
        let workspace = &self.job.workspace;
        let mut files = self.listed_files(&workspace.var_files, "var_files", Category::MissingVariable, step)?;
        // Last, so that they win, and read by the variable's type just as `-var` is.
        let is_expression = |name: &str, _: &str| self.declared.variables.get(name) == Some(&true);
        files.extend(self.settings_file("variables.tfvars", &workspace.variables, is_expression, step)?);
        Ok(flags("-var-file=", files))
    }

    pub(super) fn backend_files(&self) -> Result<Vec<PathBuf>, Failure> {
        let (workspace, step) = (&self.job.workspace, Step::Init);
        let mut files =
            self.listed_files(&workspace.backend_config_files, "backend_config_files", Category::Backend, step)?;
        let is_expression = |name: &str, value: &str| {
            !JSON_TEXT.contains(&name) && matches!(value.parse(), Ok(Expression::Array(_) | Expression::Object(_)))
        };
        files.extend(self.settings_file("settings.tfbackend", &workspace.backend_config, is_expression, step)?);
        Ok(files)
    }

    fn listed_files(
        &self,
        files: &[PathBuf],
        key: &str,
        category: Category,
        step: Step,
    ) -> Result<Vec<PathBuf>, Failure> {
        let locate = |file: &PathBuf| {
            // A file outside the copied tree, or excluded from it, is read where it is.
            let found =
                [&self.job.copy, &self.job.original].map(|dir| dir.join(file)).into_iter().find(|it| it.is_file());
            found.ok_or_else(|| {
                let next_step =
                    format!("Correct workspaces.{}.{key}; its paths start at the module.", self.job.workspace.name);
                Failure::new(category, step, format!("the file {} does not exist", file.display()), next_step)
            })
        };
        files.iter().map(locate).collect()
    }

    fn settings_file(
        &self,
        name: &str,
        settings: &BTreeMap<String, Secret>,
        is_expression: impl Fn(&str, &str) -> bool,
        step: Step,
    ) -> Result<Option<PathBuf>, Failure> {
        if settings.is_empty() {
            return Ok(None);
        }
        let mut text = String::new();
        for (name, secret) in settings {
            let value = secret.reveal().map_err(misconfigured(step))?;
            let value = value.expose_secret();
            text +=
                &format!("{name} = {}\n", if is_expression(name, value) { value.to_owned() } else { quoted(value) });
        }
        let path = self.scratch.dir().join(name);
        std::fs::write(&path, text).map_err(own_files(step))?;
        Ok(Some(path))
    }
}

pub(super) fn flags(flag: &str, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<OsString> {
    files.into_iter().map(|file| OsString::from_iter([flag.as_ref(), file.as_ref().as_os_str()])).collect()
}

/// An HCL string that stands for exactly `text`.
fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '$' | '%' | '\0'..='\x1f' => literal += &format!("\\u{:04x}", u32::from(character)),
            _ => literal.push(character),
        }
    }
    literal + "\""
}
