//! The options and the output that the queries share.

use std::process::ExitCode;

use serde::Serialize;

use super::output::{print, print_json};
use crate::domain::history::{Paging, Scope};
use crate::domain::run::RunId;
use crate::render::history::document::Document;
use crate::render::text::{WARNING, terminal};

/// A page for a person is a few screens; one for a script is as much as answers at once.
const ROWS_FOR_PEOPLE: u32 = 100;
const ROWS_FOR_SCRIPTS: u32 = 500;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "text", alias = "terminal")]
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
pub struct Output {
    /// How the answer is printed
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Only these workspaces; a glob will do
    #[arg(long, short, value_name = "NAME")]
    workspace: Vec<String>,
    /// Only workspaces with this label; given again, with all of them
    #[arg(long, short, value_name = "KEY=VALUE")]
    label: Vec<String>,
}

#[derive(clap::Args)]
pub struct PageArgs {
    /// The most to list, or `all` [default: 100, or 500 as JSON or CSV]
    #[arg(long, short = 'n', value_name = "N", value_parser = limit)]
    limit: Option<u32>,
    /// Skip this many first
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    offset: u32,
}

/// One answer in each of its forms.
pub struct Forms<'a, T> {
    pub json: &'a T,
    pub document: &'a dyn Fn() -> Document,
    pub csv: &'a dyn Fn() -> anyhow::Result<String>,
    /// What the other forms say besides their rows, which CSV has no place for.
    pub warnings: Vec<String>,
    pub next_offset: Option<u32>,
}

pub fn run_id(text: &str) -> Option<RunId> {
    text.trim().trim_start_matches('#').parse().ok()
}

pub fn limit(text: &str) -> Result<u32, &'static str> {
    match text.parse() {
        Ok(limit @ 1..) => Ok(limit),
        _ if text.eq_ignore_ascii_case("all") => Ok(u32::MAX),
        _ => Err("give a number from 1, or all"),
    }
}

impl ScopeArgs {
    /// `named` are workspaces given without the option.
    pub fn with(self, named: Vec<String>) -> Scope {
        Scope { workspace: [self.workspace, named].concat(), label: self.label }
    }
}

impl PageArgs {
    pub fn paging(&self, output: &Output) -> Paging {
        let usual = match output.format {
            Format::Table | Format::Markdown => ROWS_FOR_PEOPLE,
            Format::Json | Format::Csv => ROWS_FOR_SCRIPTS,
        };
        Paging { limit: self.limit.unwrap_or(usual), offset: self.offset }
    }
}

impl Output {
    pub fn print(&self, forms: Forms<impl Serialize>) -> anyhow::Result<ExitCode> {
        let cut = forms
            .next_offset
            .map(|next| format!("There are more: add --offset {next} for the next page, or --limit all."));
        let document = || {
            let mut document = (forms.document)();
            document.lines(WARNING, cut.clone());
            document
        };
        let mut aside = Vec::new();
        match self.format {
            Format::Table => print(&document().text())?,
            Format::Markdown => print(&document().markdown())?,
            Format::Json => {
                print_json(forms.json)?;
                aside.extend(cut);
            }
            Format::Csv => {
                print(&(forms.csv)()?)?;
                aside.extend(forms.warnings.into_iter().chain(cut));
            }
        }
        aside.iter().for_each(|line| anstream::eprintln!("{}", terminal(line)));
        Ok(ExitCode::SUCCESS)
    }
}
