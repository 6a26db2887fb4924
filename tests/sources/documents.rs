//! Every configuration and command that we show to users is accepted, and the reference has every key.

use std::fs;
use std::path::PathBuf;

use clap::Parser;
use planwatch::cli::Cli;
use planwatch::config::{Config, schema};

use crate::support::{Project, tools};

fn files(dir: &str, extension: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(tools::checkout().join(dir)).flatten().map(ignore::DirEntry::into_path);
    walk.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// Each fenced block in one of `languages`, with its page.
fn blocks(languages: &[&str]) -> Vec<(String, PathBuf)> {
    let mut blocks = Vec::new();
    for page in files("docs", "md").into_iter().chain([tools::checkout().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let wanted = fenced.filter(|(language, _)| languages.contains(language));
        blocks.extend(wanted.map(|(_, block)| (block.to_owned(), page.clone())));
    }
    blocks
}

#[test]
fn every_command_is_understood() {
    let mut commands = 0;
    for (block, page) in blocks(&["sh", "console", "yaml"]) {
        for line in block.replace("\\\n", "").lines() {
            let words = shlex::split(&line.replace("$(date +%F)", "today")).unwrap_or_default();
            let is_break = |word: &String| ["$", "run:", "|", ">", ">>", "&&", "||"].contains(&word.as_str());
            for command in words.split(is_break).filter(|words| words.first().is_some_and(|one| one == "planwatch")) {
                let error = Cli::try_parse_from(command).err().filter(clap::Error::use_stderr);
                assert!(error.is_none(), "{}: {line}\n{}", page.display(), error.unwrap());
                commands += 1;
            }
        }
    }
    assert!(commands > 25, "{commands}");
}

#[test]
fn every_example_loads() {
    let project = Project::new();
    let mut examples = blocks(&["toml"]);
    examples.extend(files("config", "toml").into_iter().map(|path| (fs::read_to_string(&path).unwrap(), path)));
    assert!(examples.len() > 5);
    let faults = examples.iter().filter_map(|(text, from)| {
        let error = Config::load(&project.write("planwatch.toml", text)).err()?;
        Some(format!("{}: {error:#}\n{text}", from.display()))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_reference_names_every_key_of_the_schema() {
    let (schema, page) = (schema(), fs::read_to_string(tools::checkout().join("docs/configuration.md")).unwrap());
    for table in [&schema, &schema["$defs"]["Workspace"], &schema["$defs"]["Analyze"]] {
        assert_eq!(table["additionalProperties"], false);
        for key in table["properties"].as_object().unwrap().keys() {
            let key = key.trim_end_matches("_env").trim_end_matches("_file");
            assert!(page.contains(&format!("`{key}")) || page.contains(&format!("[{key}")), "{key} is not documented");
        }
    }
}

#[test]
fn the_schema_accepts_the_example_and_refuses_a_typo() {
    let project = Project::new();
    project.write("schema.json", schema().to_string());
    let script = "import json, sys, tomllib, jsonschema
is_valid = jsonschema.Draft202012Validator(json.load(open('schema.json'))).is_valid
print(is_valid(tomllib.load(open(sys.argv[1], 'rb'))), is_valid({'workspaces': {'a': {'pth': '.'}}}))";
    let example = tools::checkout().join("config/planwatch.toml");
    assert_eq!(project.run_in("", "python3", &["-c", script, example.to_str().unwrap()]).stdout, "True False\n");
}
