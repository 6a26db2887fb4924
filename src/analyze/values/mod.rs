//! Reduces attribute values to paths and hashes. Nothing that comes out of here holds a value.

mod compare;
mod echo;
mod fingerprint;

use std::sync::Arc;

use foldhash::HashSet;

pub use compare::{Difference, Differences, Sides};
pub use echo::{Siblings, Side};
pub use fingerprint::{EMPTY, Excuse, Lens, Print, combine, hash};

/// Shares the names that a plan repeats for each resource.
#[derive(Default)]
pub struct Names(HashSet<Arc<str>>);

impl Names {
    pub fn share(&mut self, name: &str) -> Arc<str> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.0.insert(name.clone());
            name
        })
    }
}
