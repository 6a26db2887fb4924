//! One copy of each provider on disk.
//!
//! An engine's own cache is not safe to share: `init` rewrites files that another plan is running. So each `init`
//! gets a private cache of links into this store, and what it downloads is moved in afterwards. A package in the
//! store never changes, and the engine still checks it against each workspace's lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::lock_file::LockFile;
use super::scratch::lock_file;
use super::{children, file_name, remove};

/// A provider that `init` verified for one workspace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Provider {
    pub address: String,
    pub version: String,
    pub binary: PathBuf,
    /// Differs between any two builds.
    pub key: String,
    stamp: String,
}

impl Provider {
    pub fn is_intact(&self) -> bool {
        self.binary.parent().is_some_and(|package| stamp(package) == self.stamp)
    }
}

/// `about.json`, beside `package` in an entry's folder.
#[derive(Serialize, Deserialize)]
struct About {
    address: String,
    version: String,
    platform: String,
    stamp: String,
    /// A lock file's hashes, and what `init` made of them. One from another platform would download at each init.
    completed: Vec<(BTreeSet<String>, BTreeSet<String>)>,
}

impl About {
    fn read(entry: &Path) -> Option<Self> {
        let about: Self = serde_json::from_slice(&fs::read(entry.join("about.json")).ok()?).ok()?;
        (about.stamp == stamp(&entry.join("package"))).then_some(about)
    }

    fn write(&self, entry: &Path) -> io::Result<()> {
        write_whole(&entry.join("about.json"), &serde_json::to_vec(self)?)
    }
}

#[derive(Clone)]
pub(super) struct ProviderStore {
    dir: PathBuf,
}

impl ProviderStore {
    pub fn new(data_dir: &Path) -> Self {
        Self { dir: data_dir.join("providers") }
    }

    /// Holds off pruning until dropped.
    pub fn hold(&self) -> io::Result<File> {
        let lock = self.lock("pruning")?;
        lock.lock_shared()?;
        Ok(lock)
    }

    /// Links stored packages where `init` will find them, and completes `lock` with hashes that it added before.
    ///
    /// A locked provider goes straight into `installed`, where it is hashed once instead of three times, and where
    /// a mismatch replaces the link. In `cache`, OpenTofu would write through the link.
    pub fn offer(&self, lock: &mut LockFile, cache: &Path, installed: &Path) -> io::Result<()> {
        let mut builds: BTreeMap<PathBuf, Vec<(PathBuf, About)>> = BTreeMap::new();
        for (entry, about) in self.entries().into_iter().filter_map(|it| About::read(&it).map(|about| (it, about))) {
            let place = Path::new(&about.address).join(&about.version).join(&about.platform);
            builds.entry(place).or_default().push((entry, about));
        }
        for (place, builds) in &builds {
            let locked = lock.providers.get_mut(&builds[0].1.address).filter(|it| it.version == builds[0].1.version);
            let known = builds.iter().find_map(|(entry, about)| {
                let hashes = &locked.as_ref()?.hashes;
                about.completed.iter().find(|(given, _)| given == hashes).map(|(_, completed)| (entry, completed))
            });
            // Without hashes to go by, two builds of one version cannot be told apart.
            let Some(entry) = known.map(|(entry, _)| entry).or((builds.len() == 1).then_some(&builds[0].0)) else {
                continue;
            };
            let target = if locked.as_ref().is_some_and(|it| !it.hashes.is_empty()) { installed } else { cache };
            if let (Some(locked), Some((_, completed))) = (locked, known) {
                locked.hashes.clone_from(completed);
            }
            link(&entry.join("package"), &target.join(place))?;
        }
        Ok(())
    }

    /// Moves what `init` installed for `module` into the store, and leaves links to it.
    pub fn adopt(&self, module: &Path, given: &LockFile, private: &[&Path]) -> io::Result<Vec<Provider>> {
        let mut providers = Vec::new();
        for (address, locked) in LockFile::read(module).unwrap_or_default().providers {
            let platforms = children(&module.join(".terraform/providers").join(&address).join(&locked.version));
            let Some(installed) = platforms.iter().find(|it| it.is_dir()) else { continue };
            let package = installed.canonicalize()?;
            let linked = self.entries().into_iter().find(|entry| {
                entry.join("package").canonicalize().is_ok_and(|it| it == package)
                    && About::read(entry).is_some_and(|it| it.address == address && it.version == locked.version)
            });
            let downloaded = private.iter().any(|dir| dir.canonicalize().is_ok_and(|dir| package.starts_with(dir)));
            let entry = match linked {
                Some(entry) => entry,
                None => self.dir.join("packages").join(content_key(&address, &locked.version, &package, downloaded)?),
            };

            let changing = self.lock("changing")?;
            changing.lock()?;
            let mut about = match About::read(&entry) {
                Some(about) => about,
                None => {
                    let stamp = fill(&entry, &package, downloaded)?;
                    let (address, version) = (address.clone(), locked.version.clone());
                    About { address, version, platform: file_name(installed).to_owned(), stamp, completed: Vec::new() }
                }
            };
            let pair = given.providers.get(&address).map(|given| (given.hashes.clone(), locked.hashes));
            about.completed.extend(pair.filter(|it| !it.0.is_empty() && !about.completed.contains(it)));
            about.write(&entry)?;
            link(&entry.join("package"), installed)?;
            // Another module's link may lead here too.
            if downloaded && package.symlink_metadata().is_err() {
                link(&entry.join("package"), &package)?;
            }

            let program = format!("terraform-provider-{}", address.rsplit('/').next().unwrap_or_default());
            let binary = children(&entry.join("package")).into_iter().find(|it| file_name(it).starts_with(&program));
            let (version, key) = (locked.version, file_name(&entry).to_owned());
            providers.extend(binary.map(|binary| Provider { address, version, binary, key, stamp: about.stamp }));
        }
        Ok(providers)
    }

    /// Keeps `providers` from being pruned while `workspace` is kept.
    pub fn claim<'a>(&self, workspace: &str, providers: impl Iterator<Item = &'a Provider>) -> io::Result<()> {
        let users = self.dir.join("users");
        fs::create_dir_all(&users)?;
        write_whole(&users.join(workspace), providers.map(|it| format!("{}\n", it.key)).collect::<String>().as_bytes())
    }

    pub fn prune(&self, keep: &BTreeSet<String>) -> io::Result<()> {
        let lock = self.lock("pruning")?;
        // An init is under way, and may be linking to anything. There will be another time.
        if lock.try_lock().is_err() {
            return Ok(());
        }
        let mut used = BTreeSet::new();
        for user in children(&self.dir.join("users")) {
            if keep.contains(file_name(&user)) {
                used.extend(fs::read_to_string(&user)?.lines().map(str::to_owned));
            } else {
                remove(&user)?;
            }
        }
        self.entries().iter().filter(|entry| !used.contains(file_name(entry))).try_for_each(|entry| remove(entry))
    }

    fn entries(&self) -> Vec<PathBuf> {
        children(&self.dir.join("packages"))
    }

    fn lock(&self, name: &str) -> io::Result<File> {
        fs::create_dir_all(&self.dir)?;
        lock_file(&self.dir.join(format!("{name}.lock")))
    }
}

/// A package in the user's unpacked mirror stays there. Gives the package's stamp.
fn fill(entry: &Path, package: &Path, downloaded: bool) -> io::Result<String> {
    remove(entry)?;
    fs::create_dir_all(entry)?;
    let stored = entry.join("package");
    if downloaded { fs::rename(package, &stored) } else { symlink(package, &stored) }?;
    Ok(stamp(&stored))
}

fn content_key(address: &str, version: &str, package: &Path, downloaded: bool) -> io::Result<String> {
    let mut hash = Xxh3::new();
    hash.update(format!("{address} {version}").as_bytes());
    if downloaded {
        let mut buffer = vec![0; 1 << 18];
        for path in files(package) {
            let mut file = File::open(&path)?;
            hash.update(file_name(&path).as_bytes());
            while let length @ 1.. = file.read(&mut buffer)? {
                hash.update(&buffer[..length]);
            }
            // After a power cut, a file of the right length could otherwise hold anything.
            file.sync_all()?;
        }
    } else {
        hash.update(format!("{} {}", package.display(), stamp(package)).as_bytes());
    }
    Ok(format!("{}-{version}-{:032x}", address.rsplit('/').next().unwrap_or_default(), hash.digest128()))
}

/// Changes when the file, or any file in the folder, is written, cut or replaced.
pub(super) fn stamp(path: &Path) -> String {
    let facts = files(path).into_iter().filter_map(|file| file.metadata().ok());
    facts.map(|it| format!("{}@{}.{} ", it.len(), it.mtime(), it.mtime_nsec())).collect()
}

fn files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { children(path).iter().flat_map(|child| files(child)).collect() } else { vec![path.to_owned()] }
}

fn link(package: &Path, at: &Path) -> io::Result<()> {
    remove(at)?;
    at.parent().map_or(Ok(()), fs::create_dir_all)?;
    symlink(package, at)
}

/// Readers see the old contents or the new, never a part.
pub(super) fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
