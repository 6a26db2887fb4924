//! `.terraform.lock.hcl`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::module::{parse, string_attribute};
use crate::files::{read_text, remove};

pub(super) const NAME: &str = ".terraform.lock.hcl";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct LockFile {
    /// By source address.
    pub providers: BTreeMap<String, Locked>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Locked {
    pub version: String,
    pub hashes: BTreeSet<String>,
}

impl LockFile {
    /// A missing file locks nothing; a damaged one gives `None`.
    pub fn read(module: &Path) -> Option<Self> {
        let text = match read_text(&module.join(NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Some(Self::default()),
            text => text.ok()?,
        };
        let providers = parse(&text)?.get_blocks("provider").map(entry).collect::<Option<_>>()?;
        Some(Self { providers })
    }

    pub fn write(&self, module: &Path) -> io::Result<()> {
        let block = |(address, Locked { version, hashes }): (&String, &Locked)| {
            let hashes =
                if hashes.is_empty() { String::new() } else { format!("  hashes = {:?}\n", Vec::from_iter(hashes)) };
            format!("provider {address:?} {{\n  version = {version:?}\n{hashes}}}\n")
        };
        // The old file may be a link to somebody else's.
        remove(&module.join(NAME))?;
        std::fs::write(module.join(NAME), self.providers.iter().map(block).collect::<String>())
    }

    pub fn without_hashes(mut self) -> Self {
        self.providers.values_mut().for_each(|locked| locked.hashes.clear());
        self
    }
}

fn entry(block: &Block) -> Option<(String, Locked)> {
    let hashes = match block.body.get_attribute("hashes").map(|attribute| &attribute.value) {
        None => BTreeSet::new(),
        Some(Expression::Array(list)) => {
            list.iter().map(|hash| hash.as_str().map(str::to_owned)).collect::<Option<_>>()?
        }
        Some(_) => return None,
    };
    let version = string_attribute(&block.body, "version")?.to_owned();
    Some((block.labels.first()?.as_str().to_owned(), Locked { version, hashes }))
}
