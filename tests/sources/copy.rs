//! The private copy: complete, private, cheap, and empty of state afterwards.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};

use planwatch::source::Sources;
use rustix::process::Signal;

use crate::support::{Background, CANARY, Project, scaled, tools, wait_until};
use crate::{MODULE, checkout, load};

const TWO: &str = "workspaces.a.path = 'repo/a'\nworkspaces.b.path = 'repo/b'\n";

fn state() -> String {
    format!(r#"{{"version": 4, "serial": 1, "lineage": "x", "outputs": "{CANARY}"}}"#)
}

fn repository() -> Project {
    let project = Project::new();
    project.write("repo/a/main.tf", "module \"net\" {\n  source = \"../modules/net\"\n  x = file(\"x.txt\")\n}\n");
    project.write("repo/a/x.txt", "x");
    project.write("repo/b/main.tf", MODULE);
    project.write("repo/modules/net/main.tf", MODULE);
    project.write("repo/shared/notes.txt", "one");
    project.commit("repo", "Start");
    project
}

#[tokio::test]
async fn a_write_reaches_neither_the_original_nor_another_run() {
    let project = repository();
    symlink(project.path("repo/shared"), project.path("repo/a/absolute")).unwrap();
    symlink(project.write("outside.txt", "one"), project.path("repo/a/outside.txt")).unwrap();
    let (config, before) = (load(&project, TWO), project.files("repo"));
    let (a, b) = (checkout(&config, "a").await, checkout(&config, "b").await);
    for file in ["../shared/notes.txt", "../shared/new.txt", "absolute/other.txt", "outside.txt", "../b/main.tf"] {
        fs::write(a.copy.join(file), "two").unwrap();
    }
    let is_clean = |copy: &std::path::Path| {
        fs::read_to_string(copy.join("../shared/notes.txt")).unwrap() == "one"
            && fs::read_dir(copy.join("../shared")).unwrap().count() == 1
    };
    assert!(is_clean(&b.copy) && project.files("repo") == before && project.read("outside.txt") == "one");
    drop((a, b));
    let (b, a) = (checkout(&config, "b").await, checkout(&config, "a").await);
    assert!(is_clean(&a.copy) && is_clean(&b.copy));
}

#[tokio::test]
async fn the_copy_follows_every_edit_and_rewrites_nothing_else() {
    let project = repository();
    let config = load(&project, TWO);
    let first = checkout(&config, "a").await;
    let path = first.copy.clone();
    drop(first);
    // Two passes, since a file copied in the clock tick of its last edit is rightly copied again.
    drop(checkout(&config, "a").await);
    let marks = || path.join("main.tf").metadata().map(|file| (file.ino(), file.ctime(), file.ctime_nsec())).unwrap();
    let untouched = checkout(&config, "a").await;
    let before = marks();
    drop(untouched);

    let notes = project.path("repo/shared/notes.txt");
    let modified = notes.metadata().unwrap().modified().unwrap();
    fs::write(&notes, "two").unwrap();
    File::open(&notes).unwrap().set_modified(modified).unwrap();
    fs::remove_file(project.path("repo/a/x.txt")).unwrap();
    project.write("repo/a/x.txt/now-a-folder", "");
    fs::remove_dir_all(project.path("repo/b")).unwrap();
    let second = checkout(&config, "a").await;
    assert_eq!((&second.copy, marks()), (&path, before));
    assert_eq!(fs::read_to_string(path.join("../shared/notes.txt")).unwrap(), "two");
    assert!(path.join("x.txt/now-a-folder").exists() && !path.join("../b").exists());
}

#[tokio::test]
async fn the_runners_files_stay_with_their_workspace() {
    let project = repository();
    project.write("repo/a/.terraform/providers/big", "theirs");
    project.write("repo/a/.terraform.lock.hcl", "theirs");
    let config = load(&project, "workspaces.dev.path = 'repo/a'\nworkspaces.prod.path = 'repo/a'");
    for round in 0..2 {
        for name in ["dev", "prod"] {
            let run = checkout(&config, name).await;
            assert!(!run.copy.join(".terraform/providers").exists());
            fs::create_dir_all(run.copy.join(".terraform")).unwrap();
            for file in [".terraform/terraform.tfstate", ".terraform.lock.hcl"].map(|file| run.copy.join(file)) {
                assert_eq!(fs::read_to_string(&file).ok().as_deref(), (round > 0).then_some(name));
                fs::write(file, name).unwrap();
            }
        }
    }
}

#[tokio::test]
async fn many_workspaces_cost_one_tree() {
    let project = repository();
    project.write("repo/assets/large.bin", CANARY.repeat(scaled(100_000, 90_000_000)));
    let names: Vec<_> = (0..scaled(30, 300)).map(|n| format!("w{n}")).collect();
    let text: String = names.iter().map(|name| format!("workspaces.{name}.path = 'repo/{name}'\n")).collect();
    names.iter().for_each(|name| drop(project.write(&format!("repo/{name}/main.tf"), MODULE)));
    let config = load(&project, &text);
    for name in &names {
        assert!(checkout(&config, name).await.copy.join("../assets/large.bin").exists());
    }
    assert_eq!(project.files_containing("data", CANARY).len(), 1);

    let sources = Sources::new(&config.data_dir);
    sources.prune(&BTreeSet::from(["w0".to_owned()])).await.unwrap();
    assert_eq!(fs::read_dir(project.path("data/sources/copies")).unwrap().count(), 1);
    assert_eq!(project.files_containing("data", CANARY).len(), 1);
    sources.prune(&BTreeSet::new()).await.unwrap();
    assert!(project.files("data").is_empty());
}

#[tokio::test]
async fn state_of_any_name_is_copied_watched_and_removed() {
    let project = repository();
    project.write("repo/a/backend.tf", "path = \"../states/a.json\"");
    for file in [
        "a/terraform.tfstate.d/prod/terraform.tfstate",
        "a/terraform.tfstate.backup",
        "states/a.json",
        "b/terraform.tfstate",
    ] {
        project.write(&format!("repo/{file}"), state());
    }
    let config = load(&project, TWO);
    let run = checkout(&config, "a").await;
    let sources = Sources::new(&config.data_dir);
    sources.clean_up().await.unwrap();
    sources.prune(&BTreeSet::new()).await.unwrap();
    assert_eq!(project.files_containing("data", CANARY).len(), 3, "another process must leave a live run alone");
    project.write("repo/b/terraform.tfstate", "somebody else's apply");
    assert!(!run.state_moved());
    project.write("repo/states/a.json", "an apply");
    assert!(run.state_moved());
    drop(run);
    assert!(project.files_containing("data", CANARY).is_empty());
}

#[test]
fn state_copied_by_a_killed_run_goes_at_the_next_start() {
    let project = repository();
    project.write("repo/a/terraform.tfstate", state());
    let started = project.path("started");
    project.write_script("bin/terraform", &format!("touch {}\nexec sleep 600", started.display()));
    project.write("planwatch.toml", "workspaces.a = { path = 'repo/a', binary = 'bin/terraform' }");
    let mut scan = Background::start(project.command(tools::planwatch()).arg("scan"));
    wait_until("the engine starts", || started.exists());
    scan.stop(Signal::KILL);
    assert_eq!(project.files_containing("data", CANARY).len(), 1);

    project.write("planwatch.toml", "workspaces.a = { path = 'repo/a', enabled = false }");
    project.planwatch(&["scan"]).ok();
    assert!(project.files_containing("data", CANARY).is_empty());
}

#[tokio::test]
async fn with_no_repository_it_covers_the_folder_and_what_that_names() {
    let project = Project::new();
    project.write(
        "infra/app/main.tf",
        "module \"a\" { source = \"../../lib/a\" }\nx = \"../users/${var.env}.yaml\"\ny = \"../../../../../..\"",
    );
    project.write("lib/a/main.tf", "module \"b\" { source = \"../b\" }\nx = file(\"${path.module}/../t/init.sh\")");
    project.write("linked/versions.tf", "");
    symlink("../../linked/versions.tf", project.path("infra/app/versions.tf")).unwrap();
    let named =
        ["lib/b/main.tf", "lib/t/init.sh", "infra/users/prod.yaml", "vars/prod.tfvars", "infra/app/sub/any.bin"];
    let others = ["lib/c/main.tf", "infra/users/notes.md", "infra/other/main.tf"];
    named.iter().chain(&others).for_each(|file| drop(project.write(file, "")));
    let config = load(&project, "workspaces.app = { path = 'infra/app', var_files = ['../../vars/prod.tfvars'] }");
    let run = checkout(&config, "app").await;
    assert_eq!(run.roots.1, project.root());
    assert!(named.iter().all(|file| run.roots.0.join(file).is_file()) && run.copy.join("versions.tf").is_file());
    assert!(!others.iter().any(|file| run.roots.0.join(file).exists()));
    assert!(run.copy.ends_with("infra/app") && run.commit.is_none());
}

#[tokio::test]
async fn data_dir_and_exclusions_are_left_out_but_never_needed_code() {
    let project = repository();
    project.write("repo/docs/big.pdf", "");
    project.write("repo/shared/x.log", "");
    let config = load(&project, &format!("data_dir = 'repo/data'\ndefaults.exclude = ['docs/', '*.log']\n{TWO}"));
    drop(checkout(&config, "b").await);
    let run = checkout(&config, "a").await;
    assert!(["data", "docs", "shared/x.log"].iter().all(|path| !run.roots.0.join(path).exists()));
    assert!(run.roots.0.join("shared/notes.txt").exists());

    let config = load(&project, &format!("defaults.exclude = ['modules']\n{TWO}"));
    let failure = Sources::new(&config.data_dir).checkout(&config.workspaces["a"]).await.err().unwrap();
    assert!(failure.cause.contains("exclude leaves out") && failure.cause.contains("modules/net"), "{failure}");
}

#[tokio::test]
async fn the_code_version_moves_with_the_modules_code_alone() {
    let project = repository();
    let config = load(&project, TWO);
    let mut version = checkout(&config, "a").await.code_version;
    for (file, is_code) in [
        ("a/terraform.tfstate", false),
        ("a/written-by-apply.txt", false),
        ("a/other-environment.tfvars", false),
        ("b/main.tf", false),
        ("modules/net/more.tf", true),
        ("a/terraform.tfvars", true),
        ("a/x.txt", true),
    ] {
        project.write(&format!("repo/{file}"), "# new");
        let before = std::mem::replace(&mut version, checkout(&config, "a").await.code_version);
        assert_eq!(before != version, is_code, "{file}");
    }
}

#[tokio::test]
async fn git_in_the_copy_answers_for_the_copy() {
    let project = repository();
    let commit = project.commit("repo", "Second");
    project.run_in("repo", "git", &["tag", "-a", "v1", "-m", "One"]);
    let run = checkout(&load(&project, TWO), "a").await;
    let git = |args: &[&str]| project.run_in(run.copy.to_str().unwrap(), "git", args).stdout.trim().to_owned();
    assert_eq!(git(&["rev-parse", "--show-toplevel"]), run.roots.0.to_str().unwrap());
    assert_eq!(
        [git(&["rev-parse", "HEAD"]), git(&["branch", "--show-current"]), git(&["describe"])],
        [&commit, "main", "v1"]
    );
    assert_eq!(run.commit, Some(commit));
}
