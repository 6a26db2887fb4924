//! Every configuration that we show to users loads, and the reference has every key.

use std::fs;
use std::path::PathBuf;

use planwatch::config::{Config, schema};

use crate::support::{Project, tools};

fn files(dir: &str, extension: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(tools::checkout().join(dir)).flatten().map(ignore::DirEntry::into_path);
    walk.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

#[test]
fn every_example_loads() {
    let project = Project::new();
    let mut examples: Vec<_> =
        files("config", "toml").into_iter().map(|path| (fs::read_to_string(&path).unwrap(), path)).collect();
    for page in
        files("docs", "md").into_iter().chain(Some(tools::checkout().join("README.md")).filter(|page| page.exists()))
    {
        let text = fs::read_to_string(&page).unwrap();
        examples.extend(
            text.split("```toml").skip(1).map(|rest| (rest.split("```").next().unwrap().to_owned(), page.clone())),
        );
    }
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
