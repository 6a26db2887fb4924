//! The configuration, and where code comes from: folders, git, discovery and the private copy.

#[path = "../support/mod.rs"]
mod support;

mod config;
mod copy;
mod discovery;
mod documents;
mod estate;
mod git;
mod git_server;

use planwatch::config::Config;
use planwatch::source::{Checkout, Sources};
use serde_json::Value;
use support::Project;

/// A module that needs no provider.
const MODULE: &str = "resource \"terraform_data\" \"it\" {}\n";

fn load(project: &Project, text: &str) -> Config {
    Config::load(&project.write("planwatch.toml", text)).unwrap()
}

async fn checkout(config: &Config, name: &str) -> Checkout {
    Sources::new(&config.data_dir).checkout(&config.workspaces[name]).await.unwrap()
}

/// One field of each entry of a JSON list.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect()
}
