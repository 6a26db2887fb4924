//! Whole schemas on disk, one file for each provider binary, shared by all workspaces.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use bytes::Bytes;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::process::Protocol;
use super::schema::Schemas;
use super::wire::{field, put_field};
use crate::terraform::children;
use crate::terraform::providers::{stamp, write_whole};

const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

const PROTOCOL: u32 = 1;
const SCHEMA: u32 = 2;
const IDENTITIES: u32 = 3;

/// The file is a checksum and then a protobuf message.
#[derive(Clone)]
pub(super) struct Entry {
    dir: PathBuf,
    key: u128,
}

impl Entry {
    /// A binary is known by its place, size and age, since hashing it is the cost that the relay exists to avoid.
    pub fn of(binary: &Path, dir: &Path) -> anyhow::Result<Self> {
        let binary = binary.canonicalize()?;
        let key = xxh3_128(format!("{} {}", binary.display(), stamp(&binary)).as_bytes());
        Ok(Self { dir: dir.to_owned(), key })
    }

    fn path(&self) -> PathBuf {
        self.dir.join(format!("{:032x}", self.key))
    }

    /// Seeded with the key, so that another provider's intact file is damage too.
    fn checksum(&self, message: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(message, self.key as u64).to_be_bytes()
    }

    /// Fails for an entry that is missing or damaged.
    pub fn read(&self) -> anyhow::Result<Schemas> {
        let contents = Bytes::from(std::fs::read(self.path())?);
        let (checksum, message) = contents.split_first_chunk().context("the entry is cut short")?;
        ensure!(*checksum == self.checksum(message), "the entry is damaged");
        File::open(self.path())?.set_modified(SystemTime::now())?;
        let part = |number| anyhow::Ok(field(message, number)?.map(|value| contents.slice_ref(value)));
        Ok(Schemas {
            protocol: str::from_utf8(&part(PROTOCOL)?.unwrap_or_default())?.parse::<Protocol>()?,
            schema: part(SCHEMA)?.context("the entry has no schema")?,
            identities: part(IDENTITIES)?,
        })
    }

    /// The cache grows only here, so this is also where it is pruned.
    pub fn write(&self, schemas: &Schemas) -> anyhow::Result<()> {
        let mut message = Vec::new();
        put_field(&mut message, PROTOCOL, schemas.protocol.to_string().as_bytes());
        put_field(&mut message, SCHEMA, &schemas.schema);
        if let Some(identities) = &schemas.identities {
            put_field(&mut message, IDENTITIES, identities);
        }
        std::fs::create_dir_all(&self.dir)?;
        write_whole(&self.path(), &[&self.checksum(&message)[..], &message].concat())?;
        for other in children(&self.dir) {
            let unused = other.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            if unused > Some(KEPT_UNUSED) {
                // Another planwatch may be pruning too.
                let _ = std::fs::remove_file(other);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schemas() -> Schemas {
        Schemas { protocol: Protocol::Six, schema: Bytes::from("schema"), identities: Some(Bytes::new()) }
    }

    fn written(dir: &Path, name: &str) -> Entry {
        std::fs::write(dir.join(name), name).unwrap();
        let entry = Entry::of(&dir.join(name), &dir.join("schemas")).unwrap();
        entry.write(&schemas()).unwrap();
        entry
    }

    #[test]
    fn any_damage_is_noticed() {
        let dir = tempfile::tempdir().unwrap();
        let (entry, other) = (written(dir.path(), "a"), written(dir.path(), "b"));
        assert_eq!(entry.read().unwrap(), schemas());
        let intact = std::fs::read(entry.path()).unwrap();
        for at in 0..intact.len() {
            let mut flipped = intact.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &intact[..at]] {
                std::fs::write(entry.path(), damaged).unwrap();
                assert!(entry.read().is_err());
            }
        }
        std::fs::copy(other.path(), entry.path()).unwrap();
        assert!(entry.read().is_err());
    }

    #[test]
    fn a_changed_binary_has_another_entry() {
        let dir = tempfile::tempdir().unwrap();
        let entry = written(dir.path(), "a");
        std::fs::write(dir.path().join("a"), "rebuilt").unwrap();
        assert!(Entry::of(&dir.path().join("a"), &entry.dir).unwrap().read().is_err());
    }

    #[test]
    fn a_new_entry_prunes_those_long_unused() {
        let dir = tempfile::tempdir().unwrap();
        let (used, unused) = (written(dir.path(), "a"), written(dir.path(), "b"));
        for entry in [&used, &unused] {
            File::open(entry.path()).unwrap().set_modified(SystemTime::now() - 2 * KEPT_UNUSED).unwrap();
        }
        used.read().unwrap();
        written(dir.path(), "c");
        assert!(used.path().exists() && !unused.path().exists());
    }
}
