//! The package and the installed binary need nothing from the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Project, Receiver, run, scaled, tools};

fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(tools::checkout()).args(args);
    command
}

fn scans_and_alerts(binary: &Path) {
    let (project, receiver) = (Project::new(), Receiver::start());
    project.write("infra/main.tf", r#"resource "terraform_data" "a" { triggers_replace = 1 }"#);
    project.apply("terraform", "infra");
    project.edit("infra/main.tf", "1", "2");
    let channel = format!("[channels.hook]\ntype = 'webhook'\nurl = '{}'", receiver.url("/"));
    project
        .write("planwatch.toml", format!("timezone = 'Asia/Kathmandu'\n[workspaces.site]\npath = 'infra'\n{channel}"));
    run(project.command(binary).arg("scan").env("TZDIR", "/nonexistent")).ok();
    assert_eq!(receiver.bodies("/")[0]["events"][0]["finding"]["kind"], "replace");
    assert!(run(project.command(binary).args(["report", "--format", "html"])).ok().stdout.contains("terraform_data.a"));
}

/// Installing takes a release build, so only `make soak` does it.
#[test]
fn the_archive_and_a_git_url_install_a_working_binary() {
    let scratch = Project::new();
    let build = scratch.path("build").display().to_string();
    run(&mut cargo(&["package", "--locked", "--no-verify", "--allow-dirty", "--quiet", "--target-dir", &build])).ok();
    let name = concat!("planwatch-", env!("CARGO_PKG_VERSION"));
    scratch.run_in("", "tar", &["-xzf", &format!("build/package/{name}.crate")]);
    for folder in ["src", "migrations"] {
        let files = ignore::Walk::new(tools::checkout().join(folder)).flatten();
        for file in files.map(|entry| entry.path().strip_prefix(tools::checkout()).unwrap().to_owned()) {
            assert!(scratch.path(name).join(&file).exists(), "the archive lacks {}", file.display());
        }
    }

    let install = |source: [&str; 2]| -> PathBuf {
        let root = scratch.path(source[0].trim_matches('-'));
        run(cargo(&["install", "--locked", "--quiet", "--target-dir", &build]).args(source).arg("--root").arg(&root))
            .ok();
        root.join("bin/planwatch")
    };
    if scaled(false, true) {
        scans_and_alerts(&install(["--path", scratch.path(name).to_str().unwrap()]));
        scans_and_alerts(&install(["--git", &format!("file://{}", tools::checkout().display())]));
    } else {
        scans_and_alerts(&tools::planwatch());
    }
}

#[test]
fn completions_the_man_page_and_the_schema_are_generated() {
    let project = Project::new();
    let generated = |what| project.planwatch(&["completions", what]).ok();
    project.write("planwatch.bash", generated("bash").stdout);
    let script = "source planwatch.bash; COMP_WORDS=(planwatch fi); COMP_CWORD=1; _planwatch planwatch fi planwatch; echo $COMPREPLY";
    assert_eq!(project.run_in("", "bash", &["-c", script]).stdout.trim(), "findings");
    assert!(generated("man").stdout.contains("PLANWATCH SCAN"));
    assert!(generated("schema").json()["properties"]["workspaces"].is_object());
}

#[test]
fn data_dir_is_private_even_when_it_was_there_before() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new();
    project.write("planwatch.toml", "");
    project.write("data/.keep", "");
    project.planwatch(&["scan"]).ok();
    for path in ["data", "data/digest.key"] {
        assert_eq!(std::fs::metadata(project.path(path)).unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
}
