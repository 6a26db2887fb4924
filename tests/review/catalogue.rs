use planwatch::analyze::catalogue::{Catalogue, Facts, HoldsData};
use serde_json::{Map, Value};

use crate::support::Project;
use crate::{analyze, plan_of};

const PROVIDERS: [&str; 4] = ["aws", "azurerm", "google", "kubernetes"];

#[test]
fn it_finds_97_percent_of_labelled_data_stores_with_under_3_percent_false_alarms() {
    let rows = include_str!("labels.tsv").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<&str>> = rows.map(|line| line.split('\t').collect()).collect();
    for sample in ["random", "hard"] {
        let share_flagged = |label| {
            let types: Vec<_> = rows.iter().filter(|row| row[0] == sample && row[2] == label).collect();
            let flagged = types.iter().filter(|row| Catalogue::default().holds_data(row[1]).is_yes()).count();
            println!("{sample}: {flagged} of {} labelled {label} are said to hold data", types.len());
            flagged as f64 / types.len() as f64
        };
        assert!(share_flagged("data") >= 0.97);
        assert!(share_flagged("no-data") < 0.03);
    }
}

fn real_schemas() -> Map<String, Value> {
    let project = Project::new();
    let required = PROVIDERS.map(|name| format!("{name} = {{ source = \"hashicorp/{name}\" }}\n")).concat();
    project.write("main.tf", format!("terraform {{\nrequired_providers {{\n{required}}}\n}}\n"));
    project.run_in(".", "terraform", &["init", "-input=false"]);
    let mut all = project.run_in(".", "terraform", &["providers", "schema", "-json"]).json();
    let providers = all["provider_schemas"].as_object_mut().unwrap().values_mut();
    providers.flat_map(|one| std::mem::take(one["resource_schemas"].as_object_mut().unwrap())).collect()
}

/// `node` is a schema, a nested block, an attribute, or a type such as `["list", ["object", {..}]]`.
fn has_path(node: &Value, path: &str) -> bool {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let child = match node[0].as_str() {
        _ if path.is_empty() => return !node.is_null(),
        Some("map") => return true,
        Some("list" | "set") => return has_path(&node[1], path),
        Some("object") => node[1].get(name),
        _ if node.get("type").is_some() => return has_path(&node["type"], path),
        _ => {
            let body = node.get("block").unwrap_or(&node["nested_type"]);
            body["attributes"].get(name).or(body["block_types"].get(name))
        }
    };
    child.is_some_and(|child| has_path(child, rest))
}

/// Every attribute that the facts name, with the type that must have it.
fn named_attributes<'a>(name: &'a str, facts: &Facts) -> Vec<(&'a str, String)> {
    let lists = [&facts.identity, &facts.access, &facts.encryption, &facts.moving, &facts.scaled, &facts.unordered];
    let switches = facts.protection.iter().chain(&facts.no_snapshot).map(|switch| switch.path);
    let own = lists.into_iter().chain(&facts.unique).flatten().copied().chain(switches);
    let mut named: Vec<_> = own.chain(facts.size.map(|size| size.path)).map(|path| (name, path.to_owned())).collect();
    for echo in &facts.echoes {
        named.extend([echo.attribute, echo.link.0].map(|path| (name, path.to_owned())));
        let of_sibling = [echo.link.1].into_iter().chain(echo.when.map(|switch| switch.path));
        named.extend(of_sibling.map(|path| (echo.sibling, path.to_owned())));
        for (field, attribute) in echo.same.iter().chain(&echo.each) {
            named.extend([(name, format!("{}.{field}", echo.attribute)), (echo.sibling, (*attribute).to_owned())]);
        }
    }
    named
}

#[test]
fn it_agrees_with_the_real_schemas() {
    let schemas = real_schemas();
    let has = |name: &str, path: &str| match name.strip_suffix('*') {
        Some(prefix) => schemas.iter().any(|(name, schema)| name.starts_with(prefix) && has_path(schema, path)),
        None => schemas.get(name).is_some_and(|schema| has_path(schema, path)),
    };
    let ours = Catalogue::entries().filter(|(name, _)| PROVIDERS.contains(&name.split('_').next().unwrap()));
    let named = ours.flat_map(|(name, facts)| [vec![(name, String::new())], named_attributes(name, &facts)].concat());
    let (right, wrong): (Vec<_>, Vec<_>) = named.partition(|(name, path)| has(name, path));
    assert_eq!(wrong, [], "these types or attributes do not exist");
    assert!(right.len() > 1000 && !has("aws_db_instance", "no_such_attribute"));

    let is_guessed = |name: &&String| matches!(Catalogue::default().holds_data(name), HoldsData::Guessed(_));
    let guessed: Vec<_> = schemas.keys().filter(is_guessed).collect();
    assert!(guessed.is_empty(), "mark these `data` or `no-data`: {guessed:?}");
}

#[test]
fn a_type_that_it_lacks_is_judged_by_the_words_in_its_name() {
    for (name, expected) in [
        ("acme_database", HoldsData::Guessed("database")),
        ("acme_block_volume_v3", HoldsData::Guessed("volume")),
        ("acme_postgres_cluster", HoldsData::Guessed("postgres")),
        ("acme_kms_key", HoldsData::Guessed("kms")),
        ("aws_future_bucket", HoldsData::Guessed("bucket")),
        ("acme_database_user", HoldsData::No),
        ("acme_bucket_policy", HoldsData::No),
        ("acme_volume_attachment", HoldsData::No),
        ("acme_db_subnet_group", HoldsData::No),
        ("acme_route_table", HoldsData::No),
        ("acme_ssh_key", HoldsData::No),
        ("acme_kubernetes_cluster", HoldsData::No),
        ("", HoldsData::No),
    ] {
        assert_eq!(Catalogue::default().holds_data(name), expected, "{name}");
    }
}

#[test]
fn the_finding_names_the_word_behind_a_guess() {
    let project = Project::new();
    project.write("plan.json", plan_of(&["delete"], ["acme_ledger.main".to_owned()]));
    let finding = &project.json(&["analyze", "plan.json"])["findings"][0];
    assert_eq!(finding["severity"], "critical");
    let notes = finding["notes"].as_array().unwrap();
    assert!(notes.iter().any(|note| note["text"].as_str().unwrap().contains("\"ledger\"")), "{notes:?}");
}

#[test]
fn a_user_overrules_it_both_ways() {
    let gate = ["--fail-on", "data-loss", "--holds-data"];
    analyze("aws-three-disks-destroyed", &[&gate[..], &["aws_ebs_volume=False"]].concat()).ok();
    analyze("count-shrink", &gate[..2]).ok();
    analyze("count-shrink", &[&gate[..], &["terraform_data"]].concat()).exits(2);
    assert!(analyze("no-op", &["--holds-data", "a=maybe"]).exits(1).stderr.contains("TYPE=false"));
}

#[test]
fn facts_come_from_the_type_its_provider_and_everyone() {
    let facts = Catalogue::default().facts("google_sql_database_instance");
    assert!(facts.moves_by_itself("settings[0].version") && !facts.moves_by_itself("settings[0].tier"));
    assert!(facts.moves_by_itself("etag") && !facts.moves_by_itself("etag_of_something"));
    assert!(facts.is_protective("settings[0].ip_configuration[0].authorized_networks"));
    assert!(Catalogue::default().facts("acme_thing").is_protective("deletion_protection"));

    let claim = Catalogue::default().facts("kubernetes_persistent_volume_claim_v1").size.unwrap();
    let sizes = ["2Gi", "500M", "1024", "", "lots"].map(|text| claim.bytes(text));
    assert_eq!(sizes, [Some(2.0 * 1024_f64.powi(3)), Some(5e8), Some(1024.0), None, None]);
    assert_eq!(facts.size.unwrap().bytes("800"), Some(8e11));
}
