//! The real programs, from `.tools` or PATH, in an environment that reaches no cloud.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// `TESTED_BINARY` names another build, such as one without the features that our test libraries switch on.
pub fn planwatch() -> PathBuf {
    if let Some(binary) = std::env::var_os("TESTED_BINARY") {
        return binary.into();
    }
    // An example is not told where the binary is; it sits one folder above.
    let beside_example = || std::env::current_exe().unwrap().parent().unwrap().with_file_name("planwatch");
    option_env!("CARGO_BIN_EXE_planwatch").map_or_else(beside_example, PathBuf::from)
}

pub fn path() -> String {
    let tools = checkout().join(".tools");
    format!("{0}/bin:{0}/env/bin:{0}/py/bin:{1}", tools.display(), std::env::var("PATH").unwrap_or_default())
}

#[track_caller]
pub fn find(program: &str) -> PathBuf {
    let found = std::env::split_paths(&path()).map(|dir| dir.join(program)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{program} is not installed; run `make tools`"))
}

/// The whole environment of a program under test, so that none of the developer's credentials reach it.
pub fn environment(home: &Path) -> BTreeMap<String, String> {
    let mut env: BTreeMap<String, String> = [
        ("PATH", path().as_str()),
        ("HOME", home.to_str().unwrap()),
        ("CHECKPOINT_DISABLE", "1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_AUTHOR_NAME", "Test"),
        ("GIT_AUTHOR_EMAIL", "test@example.com"),
        ("GIT_COMMITTER_NAME", "Test"),
        ("GIT_COMMITTER_EMAIL", "test@example.com"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()))
    .into();
    let mirror = checkout().join(".tools/tfrc");
    if mirror.exists() {
        env.insert("TF_CLI_CONFIG_FILE".to_owned(), mirror.display().to_string());
    }
    env
}

/// Variables that give a program the wall clock written in the file `clock`, such as `+2h` or `@2027-03-01 10:00:00`.
pub fn fake_clock(clock: &Path) -> [(&'static str, String); 6] {
    // Not through the `faketime` wrapper: it takes our signals, and trips on semaphores that killed programs left.
    let libraries = find("faketime").parent().unwrap().with_file_name("lib");
    let folders = std::fs::read_dir(&libraries).unwrap().flatten().map(|entry| entry.path());
    let mut files = folders
        .chain([libraries.with_file_name("lib64"), libraries.clone()])
        .map(|folder| folder.join("faketime/libfaketimeMT.so.1"));
    [
        ("LD_PRELOAD", files.find(|file| file.exists()).expect("libfaketime is installed").display().to_string()),
        ("FAKETIME_DISABLE_SHM", "1".to_owned()),
        ("FAKETIME_TIMESTAMP_FILE", clock.display().to_string()),
        ("FAKETIME_CACHE_DURATION", "1".to_owned()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".to_owned()),
        ("NO_FAKE_STAT", "1".to_owned()),
    ]
}
