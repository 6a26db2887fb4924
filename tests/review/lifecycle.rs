use planwatch::analyze::lifecycle::{Declared, Lifecycle};
use planwatch::source::modules::read_lifecycle;

use crate::support::Project;

const GUARDED: &str = "# The books\nresource \"db\" \"main\" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n";
const UNGUARDED: &str = "resource \"db\" \"main\" {\n  lifecycle {\n    prevent_destroy = false\n  }\n}\n";

pub fn read(files: &[(&str, &str)]) -> Lifecycle {
    let project = Project::new();
    for (name, text) in files {
        project.write(&format!("root/{name}"), text);
    }
    read_lifecycle(&project.path("root"))
}

fn guard(files: &[(&str, &str)]) -> Option<bool> {
    read(files).of("db.main").prevent_destroy()
}

fn place(lifecycle: &Lifecycle, address: &str) -> String {
    lifecycle.of(address).block().map(|block| format!("{}:{}", block.file, block.line)).unwrap_or_default()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let crlf = GUARDED.replace('\n', "\r\n");
    for text in [GUARDED, GUARDED.trim_end(), &crlf, &format!("\u{feff}{crlf}"), &GUARDED.replace("true", "\"true\"")] {
        let lifecycle = read(&[("main.tf", text)]);
        assert_eq!(lifecycle.of("db.main[3]").prevent_destroy(), Some(true), "{text:?}");
        assert_eq!(place(&lifecycle, "db.main"), "main.tf:2");
    }
}

#[test]
fn a_deleted_block_has_no_guard_and_broken_code_is_unknown() {
    let broken = "resource \"db\" \"main\" {";
    assert_eq!(guard(&[("main.tf", "")]), Some(false));
    assert_eq!(guard(&[("main.tf", &format!("/*\n{GUARDED}*/\n"))]), Some(false));
    assert_eq!(guard(&[("main.tf", ""), ("db.tf", broken)]), None);
    assert_eq!(guard(&[("main.tf", ""), ("db.tf.json", "{\"resource\": 1}")]), None);
    assert_eq!(guard(&[("main.tf", GUARDED), ("other.tf", broken)]), Some(true));
    assert_eq!(guard(&[("main.tf", UNGUARDED), ("db_override.tf", broken)]), None);
    assert_eq!(guard(&[("main.tf", &GUARDED.replace("true", "var.protect"))]), None);
    assert_eq!(guard(&[("notes.txt", "")]), None);
    assert_eq!(guard(&[]), None);
    assert_eq!(read(&[("main.tf", ""), ("db.tf", broken)]).unread, ["db.tf"]);
}

#[test]
fn absurd_code_is_unknown_or_read_but_never_a_crash() {
    let long = 20_000;
    let nested = format!("{}{}", "[".repeat(long), "]".repeat(long));
    for value in [nested.clone(), "1 + ".repeat(long) + "1", "!".repeat(long) + "a", "a ? b : ".repeat(long) + "c"] {
        assert_ne!(guard(&[("main.tf", &format!("locals {{\n  a = {value}\n}}\n{GUARDED}"))]), Some(false));
    }
    assert_eq!(guard(&[("main.tf.json", &format!(r#"{{"resource": {{"db": {{"main": {nested}}}}}}}"#))]), None);
}

#[test]
fn files_are_chosen_and_merged_as_the_engines_do() {
    let only_order = UNGUARDED.replace("prevent_destroy = false", "create_before_destroy = true");
    assert_eq!(guard(&[("main.tf", GUARDED), ("a_override.tf", UNGUARDED)]), Some(false));
    let merged = read(&[("main.tf", GUARDED), ("override.tf", &only_order)]);
    let block = merged.of("db.main").block().unwrap();
    assert_eq!((block.prevent_destroy, block.create_before_destroy), (Some(true), Some(true)));
    assert_eq!(block.file, "main.tf");

    assert_eq!(guard(&[("main.tf", ""), (".#main.tf", GUARDED), ("main.tf~", GUARDED)]), Some(false));
    let both = [("main.tf", UNGUARDED), ("main.tofu", GUARDED)];
    assert_eq!(guard(&both), Some(true));
    let lock = (".terraform.lock.hcl", "# This file is maintained automatically by \"terraform init\".\n");
    assert_eq!(guard(&[both[0], both[1], lock]), Some(false));
}

#[test]
fn the_json_syntax_is_read_with_its_lists_and_repeated_keys() {
    let text = r#"{
      "resource": {"//": "a comment", "db": {"main": {"lifecycle": {"prevent_destroy": true}}}},
      "resource": [{"db": [{"other": [{"lifecycle": [{"ignore_changes": ["tags[\"a.b\"]"]}]}]}]}],
      "module": {"child": {"source": "./child"}}
    }"#;
    let lifecycle = read(&[("main.tf.json", text), ("child/main.tf", GUARDED)]);
    assert_eq!(lifecycle.of("db.main").prevent_destroy(), Some(true));
    assert_eq!(place(&lifecycle, "db.other"), "main.tf.json:3");
    assert!(lifecycle.of("db.other").block().unwrap().ignores(r#"tags["a.b"]"#));
    assert_eq!(place(&lifecycle, "module.child.db.main"), "child/main.tf:2");
}

#[test]
fn modules_are_followed_wherever_they_live() {
    let call = |name: &str, source: &str| format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n");
    let root =
        [call("near", "../shared"), call("far", "acme/db/aws"), call("absent", "acme/x/aws"), call("self", "./")];
    let lifecycle = read(&[
        ("main.tf", &root.concat()),
        ("../shared/main.tf", &call("inner", "./inner")),
        ("../shared/inner/db.tf", GUARDED),
        (".terraform/modules/modules.json", r#"{"Modules": [{"Key": "far", "Dir": ".terraform/modules/far"}]}"#),
        (".terraform/modules/far/main.tf", GUARDED),
    ]);
    assert_eq!(
        place(&lifecycle, r#"module.near["a.module.b\"]"].module.inner[0].db.main["k"]"#),
        "../shared/inner/db.tf:2"
    );
    assert_eq!(place(&lifecycle, "module.far.db.main"), ".terraform/modules/far/main.tf:2");
    assert!(matches!(lifecycle.of("module.absent.db.main"), Declared::Unknown));
    assert!(matches!(lifecycle.of("module.deleted.db.main"), Declared::Absent));
    assert!(matches!(lifecycle.of("module.near.db.main"), Declared::Absent));
    assert_eq!(lifecycle.unread, ["module.absent", "module.self"]);
}

#[test]
fn ignore_changes_covers_what_lies_below_its_paths() {
    let settings = r#"ignore_changes = [ tags["Owner"], scaling[0].desired, "legacy", size ]
                      replace_triggered_by = [db.other.id, db.many[count.index]]"#;
    let lifecycle = read(&[("main.tf", &GUARDED.replace("prevent_destroy = true", settings))]);
    let block = lifecycle.of("db.main").block().unwrap();
    for path in ["tags.Owner", r#"tags["Owner"]"#, "tags_all.Owner", "scaling[0].desired", "legacy[2].a", "size"] {
        assert!(block.ignores(path), "{path}");
    }
    for path in ["tags", "tags.Name", "scaling[1].desired", "size_gb"] {
        assert!(!block.ignores(path), "{path}");
    }
    assert_eq!(block.replace_triggered_by, ["db.other.id", "db.many[count.index]"]);
}
