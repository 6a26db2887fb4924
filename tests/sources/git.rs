//! Git sources: refs, credentials, one commit for each run, and what a commit touches.

use std::fs;

use planwatch::domain::failure::Category;
use planwatch::source::Sources;

use crate::git_server::GitServer;
use crate::support::{CANARY, Project, wait_until};
use crate::{MODULE, checkout, column, load};

const TWO: &str = "defaults.git = 'repo'\nworkspaces.a.path = 'envs/a'\nworkspaces.b.path = 'envs/b'\n";

fn repository() -> (Project, String) {
    let project = Project::new();
    project.write("repo/envs/a/main.tf", "module \"net\" {\n  source = \"../../modules/net\"\n}\n");
    project.write("repo/envs/b/main.tf", MODULE);
    project.write("repo/modules/net/main.tf", MODULE);
    let commit = project.commit("repo", "Start");
    (project, commit)
}

fn change(project: &Project, file: &str) -> String {
    project.write(&format!("repo/{file}"), "# changed");
    project.commit("repo", &format!("Change {file}"))
}

#[tokio::test]
async fn a_ref_is_a_branch_a_tag_or_a_commit() {
    let (project, first) = repository();
    project.run_in("repo", "git", &["tag", "-a", "v1", "-m", "One"]);
    let second = change(&project, "README");
    project.run_in("repo", "git", &["branch", "release/2"]);
    let third = change(&project, "LICENCE");
    project.write("repo/envs/a/uncommitted.tf", "");
    for (key, commit) in
        [("", &third), ("ref = 'v1'", &first), ("ref = 'release/2'", &second), (&format!("ref = '{first}'"), &first)]
    {
        let run =
            checkout(&load(&project, &format!("[workspaces.a]\ngit = 'repo'\npath = 'envs/a'\n{key}")), "a").await;
        assert_eq!(run.commit.as_ref(), Some(commit), "{key}");
        assert!(run.copy.join("../../modules/net/main.tf").exists() && !run.copy.join("uncommitted.tf").exists());
    }
}

#[test]
fn check_names_what_the_repository_lacks() {
    let (project, _) = repository();
    project.run_in("", "git", &["clone", "-q", "--bare", "repo", "headless.git"]);
    project.run_in("headless.git", "git", &["symbolic-ref", "HEAD", "refs/heads/unborn"]);
    for (keys, expected) in [
        ("git = 'repo'\nref = 'mian'", "has no branch, tag or commit \"mian\". Correct ref"),
        ("git = 'repo'\npath = 'envs/c'", "path names envs/c, which"),
        ("git = 'repo'\npath = 'envs/a'\nvar_files = ['x.tfvars']", "var_files names repo/envs/a/x.tfvars"),
        ("git = 'gone'", "there is no such repository"),
        ("git = 'headless.git'\npath = 'envs/a'", "has no default branch. Name a branch in ref"),
    ] {
        project.write("planwatch.toml", format!("[workspaces.a]\n{keys}"));
        let stderr = project.planwatch(&["check"]).exits(1).stderr;
        assert!(stderr.contains(expected), "{stderr}");
    }
    project.write("planwatch.toml", "workspaces.a = { git = 'headless.git', path = 'envs/a', ref = 'main' }");
    project.planwatch(&["check"]).ok();
}

#[tokio::test]
async fn a_run_keeps_its_commit_while_the_next_gets_a_newer_one() {
    let (project, first) = repository();
    let config = load(&project, TWO);
    let old = checkout(&config, "a").await;
    let second = change(&project, "envs/a/more.tf");
    let new = checkout(&config, "b").await;
    assert_eq!((old.commit.as_ref(), new.commit.as_ref()), (Some(&first), Some(&second)));
    assert!(!old.copy.join("more.tf").exists() && !old.original.join("more.tf").exists());
    assert!(new.copy.join("../a/more.tf").exists());

    let path = old.copy.clone();
    drop((old, new));
    let again = checkout(&config, "a").await;
    assert!(again.copy == path && path.join("more.tf").exists());
}

#[tokio::test]
async fn stale_code_is_never_planned_after_a_failed_fetch() {
    let (project, _) = repository();
    let config = load(&project, TWO);
    let (sources, a) = (Sources::new(&config.data_dir), &config.workspaces["a"]);
    drop(sources.checkout(a).await.unwrap());
    fs::rename(project.path("repo"), project.path("away")).unwrap();
    assert_eq!(sources.fetch([&**a].into_iter()).await.len(), 1);
    assert_eq!(sources.checkout(a).await.err().unwrap().category, Category::Source);
    assert!(Sources::new(&config.data_dir).checkout(a).await.is_err(), "nor after a restart");

    fs::rename(project.path("away"), project.path("repo")).unwrap();
    assert!(sources.fetch([&**a].into_iter()).await.is_empty() && sources.checkout(a).await.is_ok());
}

#[tokio::test]
async fn a_forced_push_and_the_leavings_of_a_kill_are_survived() {
    let (project, _) = repository();
    let config = load(&project, TWO);
    change(&project, "envs/a/more.tf");
    drop(checkout(&config, "a").await);
    let ours = project.files("data");
    for file in ours.keys().filter(|file| file.ends_with("refs/heads/main") || file.ends_with(".git/index")) {
        fs::write(file.with_added_extension("lock"), "").unwrap();
    }
    project.run_in("repo", "git", &["reset", "-q", "--hard", "HEAD~"]);
    let rewritten = change(&project, "envs/a/other.tf");
    let run = checkout(&config, "a").await;
    assert!(run.commit == Some(rewritten) && run.copy.join("other.tf").exists() && !run.copy.join("more.tf").exists());
}

#[tokio::test]
async fn a_commit_touches_the_modules_that_reach_its_files() {
    let (project, mut last) = repository();
    let config = load(&project, TWO);
    let (sources, all) = (Sources::new(&config.data_dir), || config.workspaces.values().map(|one| &**one));
    for (file, expected) in
        [("README", &[][..]), ("modules/net/more.tf", &["a"]), ("envs/b/files/x", &["b"]), ("envs/ab/main.tf", &[])]
    {
        let from = std::mem::replace(&mut last, change(&project, file));
        sources.fetch(all()).await;
        assert_eq!(sources.touched(all().map(|one| (one, from.as_str())).collect()).await, expected, "{file}");
    }
    let gone = "1".repeat(40);
    assert_eq!(sources.touched(all().map(|one| (one, gone.as_str())).collect()).await, ["a", "b"]);
    assert!(sources.touched(all().map(|one| (one, last.as_str())).collect()).await.is_empty());
}

#[tokio::test]
async fn the_commits_between_two_runs_single_out_the_modules_own() {
    let (mut project, from) = repository();
    let ours = change(&project, "modules/net/more.tf");
    project.env.insert("GIT_AUTHOR_NAME".to_owned(), "Second Author".to_owned());
    let to = change(&project, "envs/b/more.tf");
    for text in [TWO, "workspaces.a.path = 'repo/envs/a'"] {
        let config = load(&project, text);
        let (sources, a) = (Sources::new(&config.data_dir), &config.workspaces["a"]);
        let commits = sources.commits(a, &from, &to).await.unwrap();
        assert_eq!((commits.count, commits.authors), (2, vec!["Second Author".to_owned(), "Test".to_owned()]));
        let touching: Vec<_> = commits.touching.iter().map(|one| [&one.id, &one.author, &one.subject]).collect();
        assert_eq!(touching, [[&ours, "Test", "Change modules/net/more.tf"]]);
        assert!(sources.commits(a, &"1".repeat(40), &to).await.is_none());
    }
}

#[test]
fn one_fetch_serves_a_repository_and_its_token_shows_nowhere() {
    let (mut project, _) = repository();
    let logins = [format!("x-access-token:{CANARY}"), format!("me:{CANARY}"), format!("{CANARY}:")];
    let server = GitServer::start(project.root().to_owned(), &logins);
    project.write("repo/modules/sub/main.tf", MODULE);
    project.commit("repo/modules/sub", "Start");
    fs::rename(project.path("repo/modules/sub"), project.path("sub")).unwrap();
    project.run_in("repo", "git", &["-c", "protocol.file.allow=always", "submodule", "add", "../sub", "modules/sub"]);
    project.commit("repo", "Add a submodule");
    project.run_in(
        "",
        "git",
        &[
            "config",
            "--global",
            "credential.helper",
            &format!("store --file {}", project.path("seen/stored").display()),
        ],
    );
    let trace = project.write("seen/trace", "");
    project
        .env
        .extend([("GIT_TRACE".to_owned(), trace.display().to_string()), ("TOKEN".to_owned(), CANARY.to_owned())]);
    let configure = |login: &str, key: &str| {
        let workspaces = "workspaces.a.path = 'envs/a'\nworkspaces.sub.path = 'modules/sub'";
        project.write(
            "planwatch.toml",
            format!("{workspaces}\n[defaults]\ngit = 'http://{login}{}/repo'\n{key}", server.address),
        );
        project.planwatch(&["check", "--log", "trace"])
    };
    for (login, key) in
        [("", "git_token_env = 'TOKEN'"), ("me@", "git_token_env = 'TOKEN'"), (&format!("me:{CANARY}@"), "")]
    {
        project.write("seen/trace", "");
        let ran = configure(login, key).ok();
        assert_eq!(project.read("seen/trace").matches("built-in: git fetch").count(), 1);
        assert!(!format!("{ran:?}").contains(CANARY));
        assert!(
            project.files_containing("seen", CANARY).is_empty() && project.files_containing("data", CANARY).is_empty()
        );
    }
    for key in ["", "git_token = 'wrong'"] {
        assert!(configure("", key).exits(1).stderr.contains("the server wants other credentials"));
    }
    assert!(!format!("{:?}", configure(&format!("{CANARY}@"), "").ok()).contains(CANARY));
    assert!(!project.read("seen/trace").contains(CANARY));
}

#[test]
fn an_ssh_key_is_offered_and_a_hung_fetch_is_ended() {
    let (mut project, _) = repository();
    let [key, arguments, pid] =
        ["my key", "arguments", "pid"].map(|name| project.write(name, "").display().to_string());
    project.env.insert("PATH".to_owned(), format!("{}:{}", project.path("bin").display(), project.env["PATH"]));
    let source = format!("git = 'git@localhost:{}'\nssh_key_file = 'my key'", project.path("repo").display());
    project.write("planwatch.toml", format!("[workspaces.a]\npath = 'envs/a'\n{source}"));
    project.write_script(
        "bin/ssh",
        &format!("printf '%s\\n' \"$@\" > {arguments}\nfor last; do :; done\nexec sh -c \"$last\""),
    );
    project.planwatch(&["check"]).ok();
    assert!(project.read("arguments").contains(&format!("-i\n{key}\n")));

    project.write_script("bin/ssh", &format!("echo $$ > {pid}\nexec sleep 600"));
    project.write("planwatch.toml", project.read("planwatch.toml") + "\ntimeouts.init = '2s'");
    assert!(project.planwatch(&["check"]).exits(1).stderr.contains("git ran out of time"));
    let is_running =
        || fs::read(format!("/proc/{:0>1}/cmdline", project.read("pid").trim())).is_ok_and(|line| !line.is_empty());
    wait_until("ssh is gone", || !is_running());
}

#[test]
fn the_daemon_scans_what_a_new_commit_touches() {
    let (project, _) = repository();
    project.write(
        "planwatch.toml",
        format!("poll_interval = '1s'\ndefaults.schedule = '0 0 29 2 *'\ndefaults.allow_empty_state = true\n{TWO}"),
    );
    project.planwatch(&["scan"]).ok();
    let _daemon = project.serve();
    let commit = change(&project, "modules/net/more.tf");
    let runs = || project.json(&["runs"])["runs"].take();
    wait_until("the commit is planned", || runs().as_array().unwrap().iter().any(|run| run["commit"] == commit));
    let mut planned = column(&runs(), "workspace").join(" ").split(' ').map(str::to_owned).collect::<Vec<_>>();
    planned.sort();
    assert_eq!(planned, ["a", "a", "b"]);
}
