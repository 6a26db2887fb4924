//! `planwatch init`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use jiff::tz::TimeZone;
use serde_json::json;
use toml::Value;

use super::Global;
use super::output::{self, Format};
use crate::domain::run::Engine;
use crate::render::text::{self, Cell, WARNING};
use crate::render::words::{count, list};
use crate::source::discover::{self, Given, Proposal};

const TEMPLATE: &str = include_str!("../../config/init.toml.in");

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch init                    Search here, and write planwatch.toml
  planwatch init ../infra           Search another folder
  planwatch init ../infra --print   See what it would write, to compare with a file that you have

It reads files and runs nothing. It never overwrites a configuration.")]
pub struct Args {
    /// The folder to search
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Print the configuration instead of writing it
    #[arg(long, conflicts_with = "format")]
    print: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub async fn run(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let (dir, file) = (args.dir.display(), &global.config);
    let top = args.dir.canonicalize().ok().filter(|top| top.is_dir());
    let top = top.with_context(|| format!("{dir} is not a folder; name the one that holds your Terraform code"))?;
    let base = std::path::absolute(file)?.with_file_name("").canonicalize();
    let base = base.with_context(|| format!("the folder of {} cannot be opened; create it", file.display()))?;
    let mut proposals =
        discover::propose(&top, &Given::default(), |_| false).with_context(|| format!("cannot search {dir}"))?;
    ensure!(
        !proposals.is_empty(),
        "{dir} has no root module or Terragrunt unit, so nothing was written; name another folder"
    );
    for proposal in &mut proposals {
        proposal.path = relative(&base, &top.join(&proposal.path));
    }
    let text = configuration(&proposals, &base, &relative(&base, &top));
    if args.print {
        output::print(&text)?;
        return Ok(ExitCode::SUCCESS);
    }
    write_new(file, &text)?;
    match args.format {
        Format::Text => output::print(&summary(file, &proposals))?,
        Format::Json => output::print_json(&json!({ "config": file, "workspaces": proposals }))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn write_new(file: &Path, text: &str) -> anyhow::Result<()> {
    File::create_new(file).and_then(|mut new| new.write_all(text.as_bytes())).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            anyhow!("{} already exists and was left as it is; see what is found now with --print", file.display())
        }
        _ => anyhow!("cannot write {}: {error}; name another file with --config", file.display()),
    })
}

/// The way from one canonical path to another, or the absolute path if they share only the top of the disk.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    match up.chain(to.components().skip(shared)).collect::<PathBuf>() {
        way if way.as_os_str().is_empty() => PathBuf::from("."),
        _ if shared <= 1 => to.to_owned(),
        way => way,
    }
}

fn quoted(path: impl AsRef<Path>) -> Value {
    Value::from(&*path.as_ref().to_string_lossy())
}

fn configuration(proposals: &[Proposal], base: &Path, top: &Path) -> String {
    // A folder named data that is already there is somebody else's.
    let data_dir = if base.join("data").exists() { ".planwatch" } else { "data" };
    let values = [
        ("{data_dir}", quoted(data_dir).to_string()),
        ("{timezone}", quoted(TimeZone::system().iana_name().unwrap_or("UTC")).to_string()),
        ("{top}", text::terminal(&quoted(top).to_string()).into_owned()),
        ("{workspaces}", proposals.iter().map(workspace_table).collect()),
    ];
    values.iter().fold(TEMPLATE.to_owned(), |text, (hole, value)| text.replacen(hole, value, 1))
}

fn workspace_table(proposal: &Proposal) -> String {
    let array = |files: &[PathBuf]| (!files.is_empty()).then(|| Value::Array(files.iter().map(quoted).collect()));
    let keys = [
        ("path", Some(quoted(&proposal.path))),
        ("engine", proposal.engine.map(|engine| engine.as_str().into())),
        ("workspace", proposal.workspace.as_deref().map(Value::from)),
        ("var_files", array(&proposal.var_files)),
        ("backend_config_files", array(&proposal.backend_config_files)),
        ("enabled", (!proposal.enabled).then_some(false.into())),
    ];
    let is_bare = proposal.name.is_ascii() && !proposal.name.contains('.');
    let mut table =
        format!("[workspaces.{}]\n", if is_bare { proposal.name.clone() } else { quoted(&proposal.name).to_string() });
    let sentences = proposal.notes.iter().flat_map(|note| note.split_inclusive(". "));
    table.extend(sentences.map(|sentence| format!("# {}\n", text::terminal(sentence.trim_end()))));
    table.extend(keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))));
    table + "\n"
}

fn summary(file: &Path, proposals: &[Proposal]) -> String {
    let row = |one: &Proposal| {
        vec![
            Cell::plain(&one.name),
            Cell::plain(one.path.display()),
            Cell::plain(one.engine.map_or("-", Engine::as_str)),
            if one.enabled { Cell::plain("yes") } else { Cell::styled(WARNING, "no") },
        ]
    };
    let mut out = text::table(&["workspace", "path", "engine", "enabled"], proposals.iter().map(row)) + "\n";
    let mut notes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for one in proposals {
        one.notes.iter().for_each(|note| notes.entry(note).or_default().push(&one.name));
    }
    out.extend(notes.iter().map(|(note, names)| format!("{}: {}\n", list(names, 5), text::terminal(note))));
    let written = format!("Wrote {} with {}.", file.display(), count(proposals.len(), "workspace"));
    out + &written + " Next: `planwatch check`, then `planwatch scan`.\n"
}
