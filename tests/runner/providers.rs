//! One copy of each provider, from a mirror of archives that has to be unpacked as a registry's are.

use std::fs::{self, File};

use sha2::{Digest, Sha256};

use super::*;
use crate::support::{scaled, wait_until};

const NULL: &str = r#"resource "null_resource" "thing" {}"#;
const LOCK: &str = ".terraform.lock.hcl";

fn only_entry(dir: PathBuf) -> PathBuf {
    fs::read_dir(dir).unwrap().next().unwrap().unwrap().path()
}

/// Offers the null provider under the given version, and gives the archive's `zh:` hash.
pub fn publish(project: &mut Project, version: &str) -> String {
    let package =
        only_entry(only_entry(tools::checkout().join(".tools/env/plugins/registry.terraform.io/hashicorp/null")));
    let name = format!("terraform-provider-null_{version}_{}.zip", package.file_name().unwrap().display());
    let archive = project.write(&format!("mirror/registry.terraform.io/hashicorp/null/{name}"), "");
    let mut zip = zip::ZipWriter::new(File::create(&archive).unwrap());
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file(format!("terraform-provider-null_v{version}"), options.unix_permissions(0o755)).unwrap();
    std::io::copy(&mut File::open(only_entry(package)).unwrap(), &mut zip).unwrap();
    zip.finish().unwrap();
    let for_tofu = project.path("mirror/registry.opentofu.org/hashicorp/null");
    fs::create_dir_all(&for_tofu).unwrap();
    fs::hard_link(&archive, for_tofu.join(name)).unwrap();
    let cli = format!("provider_installation {{\nfilesystem_mirror {{ path = {:?} }}\n}}\n", project.path("mirror"));
    project.env.insert("TF_CLI_CONFIG_FILE".into(), project.write("cli.tfrc", cli).display().to_string());
    format!("zh:{}", hex::encode(Sha256::digest(fs::read(archive).unwrap())))
}

/// As if it had been made on another platform.
pub fn make_lock_foreign(project: &Project, dir: &str, archive_hash: &str) {
    let path = format!("{dir}/{LOCK}");
    let lock = project.read(&path);
    let ours = lock.split('"').find(|part| part.starts_with("h1:")).unwrap();
    project.edit(&path, ours, &format!("h1:{}=\", \"{archive_hash}", "A".repeat(43)));
}

pub fn spoil_archives(project: &Project) {
    for archive in project.run_in("", "find", &["mirror", "-name", "*.zip"]).stdout.lines() {
        project.write(archive, "");
    }
}

/// Every unpacked provider that planwatch keeps.
pub fn copies(project: &Project) -> Vec<PathBuf> {
    let found = project.run_in("", "find", &["data", "-type", "f", "-name", "terraform-provider-*"]);
    found.stdout.lines().map(|line| project.path(line)).collect()
}

fn mirrored(engine: &str) -> (Project, String) {
    let mut project = Project::new();
    let hash = publish(&mut project, "1.0.0");
    project.write("app/main.tf", NULL);
    project.apply(engine, "app");
    fs::remove_dir_all(project.path("app/.terraform")).unwrap();
    (project, hash)
}

fn version(run: &Value) -> &str {
    run["toolchain"]["providers"].as_object().unwrap().values().next().unwrap().as_str().unwrap()
}

#[test]
fn cold_inits_beside_running_plans_share_one_copy() {
    for engine in ENGINES {
        let (project, _) = mirrored(engine);
        project.run_in("", "cp", &["-R", "app", "unlocked"]);
        fs::remove_file(project.path("unlocked").join(LOCK)).unwrap();
        let before = [project.files("app"), project.files("unlocked")];
        let mut settings = format!("concurrency = {}\n[defaults]\nengine = '{engine}'\n", scaled(4, 32));
        for index in 0..scaled(8, 64) {
            settings += &format!("[workspaces.w{index}]\npath = '{}'\n", ["app", "unlocked"][index % 2]);
        }
        configure_all(&project, &settings);
        for _ in 0..scaled(1, 10) {
            fs::remove_dir_all(project.path("data")).ok();
            scan_all(&project, 0);
            assert_eq!(copies(&project).len(), 1);
        }
        assert_eq!([project.files("app"), project.files("unlocked")], before);
    }
}

#[test]
fn files_do_not_pile_up_over_many_workspaces_and_cycles() {
    let (project, _) = mirrored("terraform");
    let workspaces: String =
        (0..scaled(2, 300)).map(|index| format!("[workspaces.w{index}]\npath = 'app'\n")).collect();
    configure_all(&project, &format!("concurrency = 1\n{workspaces}"));
    let count_after = |cycles: usize| {
        (0..cycles).for_each(|_| drop(project.planwatch(&["scan", "w0", "w1"]).ok()));
        project
            .run_in("", "find", &["data", "-not", "-name", "*.db*", "-not", "-name", "*.sqlite*"])
            .stdout
            .lines()
            .count()
    };
    scan_all(&project, 0);
    assert_eq!(count_after(1), count_after(scaled(2, 50)));
    assert_eq!(copies(&project).len(), 1);
}

#[test]
fn a_lock_file_is_obeyed_and_without_one_the_newest_is_chosen_once_an_interval() {
    let (mut project, _) = mirrored("terraform");
    project.run_in("", "cp", &["-R", "app", "unlocked"]);
    fs::remove_file(project.path("unlocked").join(LOCK)).unwrap();
    let unlocked = "[workspaces.unlocked]\npath = 'unlocked'";
    configure(&project, unlocked);
    let versions =
        |project: &Project| scan_all(project, 0).iter().map(|run| version(run).to_owned()).collect::<Vec<_>>();
    assert_eq!(versions(&project), ["1.0.0", "1.0.0"]);
    publish(&mut project, "2.0.0");
    assert_eq!(versions(&project), ["1.0.0", "1.0.0"]);
    configure(&project, &format!("{unlocked}\n[defaults]\nrefresh_interval = '1s'"));
    wait_until("the newest is chosen", || versions(&project) == ["1.0.0", "2.0.0"]);

    configure(&project, "engine = 'tofu'");
    assert_eq!(versions(&project), ["1.0.0"]);
    configure(&project, "");
    assert_clean(&project);
    let runner = planwatch::terraform::Runner::new(&project.path("data"));
    tokio::runtime::Runtime::new().unwrap().block_on(runner.prune(&["app".to_owned()].into())).unwrap();
    assert!(matches!(&copies(&project)[..], [kept] if kept.ends_with("terraform-provider-null_v1.0.0")));
    assert_clean(&project);
}

#[test]
fn a_lock_file_from_another_platform_works_and_downloads_once() {
    for engine in ENGINES {
        let (project, archive_hash) = mirrored(engine);
        make_lock_foreign(&project, "app", &archive_hash);
        project.write(
            &format!("app/{LOCK}"),
            format!("\u{feff}{}", project.read(&format!("app/{LOCK}")).replace('\n', "\r\n")),
        );
        configure(&project, "[workspaces.second]\npath = 'app'");
        project.planwatch(&["scan", "app"]).ok();
        spoil_archives(&project);
        project.planwatch(&["scan", "second"]).ok();
    }
}

#[test]
fn a_stored_provider_that_a_lock_file_does_not_vouch_for_is_refused_and_left_alone() {
    for engine in ENGINES {
        let (project, _) = mirrored(engine);
        configure(&project, "");
        assert_clean(&project);
        let written = || fs::metadata(&copies(&project)[0]).unwrap().modified().unwrap();
        let before = written();
        make_lock_foreign(&project, "app", &format!("zh:{}", "0".repeat(64)));
        assert!(says(&fails_with(&project, "provider_download"), "providers lock"));
        assert_eq!(written(), before);
    }
}

#[test]
fn a_cut_provider_is_replaced() {
    let (project, _) = mirrored("terraform");
    fs::remove_file(project.path("app").join(LOCK)).unwrap();
    configure(&project, "");
    assert_clean(&project);
    File::options().write(true).open(&copies(&project)[0]).unwrap().set_len(1 << 20).unwrap();
    assert_clean(&project);
    assert_eq!(copies(&project).len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_and_the_next_run_recovers() {
    let (project, _) = mirrored("terraform");
    let fills = "[ $step = $(cat $root/full) ] && cat /dev/zero >$root/data/filler 2>/dev/null";
    configure(&project, &(spy(&project, "terraform", fills) + "relay = false"));
    let script = r#"mkdir data && mount -t tmpfs -o size=150m tmpfs data || exit
        for step in init none plan none; do
          echo $step >full; "$0" scan --format json | jq -r '.runs[0] | .failure.category // .status'; rm -f data/filler
        done"#;
    let planwatch = tools::planwatch();
    let ran =
        project.run_in("", "unshare", &["--map-root-user", "--mount", "sh", "-c", script, planwatch.to_str().unwrap()]);
    assert_eq!(ran.stdout, "disk_full\ncomplete\ndisk_full\ncomplete\n", "{}", ran.stderr);
}
