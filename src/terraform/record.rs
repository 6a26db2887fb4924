//! What the last successful `init` did, and whether that still holds.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::diagnose::own_files;
use super::module::{Declarations, Installed};
use super::providers::{Provider, stamp, write_whole};
use super::{Session, children, file_name, lock_file};
use crate::domain::failure::{Failure, Step};
use crate::domain::run::Toolchain;

/// It lives with what `init` made, so that neither outlasts the other.
pub(super) const RECORD: &str = ".terraform/planwatch.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub fingerprint: String,
    /// When versions were chosen, if a later `init` could choose others.
    pub resolved_at: Option<Timestamp>,
    pub toolchain: Toolchain,
    pub is_tofu: bool,
    pub providers: Vec<Provider>,
    /// The providers of a Terragrunt unit's dependencies.
    pub borrowed: Vec<Provider>,
    /// Terragrunt's own copy of the module.
    pub module_dir: Option<PathBuf>,
    /// Whether Terragrunt fills a dependency's missing outputs from its mocks.
    pub merges_mocks: bool,
}

impl Record {
    pub fn read(copy: &Path) -> Self {
        serde_json::from_slice(&fs::read(copy.join(RECORD)).unwrap_or_default()).unwrap_or_default()
    }
}

impl Session {
    pub(super) fn record_is_current(&self) -> Result<bool, Failure> {
        let record = &self.record;
        let age = record.resolved_at.map(|then| Timestamp::now().duration_since(then).unsigned_abs());
        Ok(age.is_none_or(|age| age < self.job.workspace.refresh_interval)
            && record.providers.iter().chain(&record.borrowed).all(Provider::is_intact)
            && record.fingerprint == self.fingerprint()?)
    }

    pub(super) fn save_record(&self, step: Step) -> Result<(), Failure> {
        let write = || write_whole(&self.job.copy.join(RECORD), &serde_json::to_vec(&self.record)?);
        write().map_err(own_files(step))
    }

    /// Sums up everything that would make `init` come out differently.
    pub(super) fn fingerprint(&self) -> Result<String, Failure> {
        let Self { job, program, .. } = self;
        let mut hash = Xxh3::new();
        let mut add = |part: &[u8]| hash.update(&[&part.len().to_le_bytes(), part].concat());
        for binary in [&program.binary].into_iter().chain(&program.wrapped) {
            add(format!("{} {}", binary.display(), stamp(binary)).as_bytes());
        }
        add(format!("{} {:?}", job.copy.display(), job.workspace.workspace).as_bytes());
        add(&self.users_backend().unwrap_or_default());
        let mut files = self.backend_files()?;
        files.push(job.original.join(lock_file::NAME));
        if program.is_terragrunt() {
            // Which files a unit includes is known only by evaluating it; these are the usual ones.
            let near = job.copy.ancestors().take_while(|dir| *dir != self.data_dir).flat_map(children);
            files.extend(near.filter(|file| file_name(file).ends_with(".hcl") && file_name(file) != lock_file::NAME));
        } else {
            files.push(job.copy.join(lock_file::NAME));
            add(self.declared.for_init.as_bytes());
            let called = Installed::list(&job.copy);
            for dir in called.iter().filter_map(Installed::local_dir).collect::<BTreeSet<_>>() {
                add(Declarations::read(&job.copy.join(dir)).for_init.as_bytes());
            }
        }
        files.iter().for_each(|file| add(&fs::read(file).unwrap_or_default()));
        Ok(format!("{:032x}", hash.digest128()))
    }
}
