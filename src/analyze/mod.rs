//! Turns plan JSON into findings. No attribute value leaves this module.

pub mod catalogue;
mod error;
pub mod gate;
mod json;
mod judge;
pub mod lifecycle;
mod path;
mod read;
mod values;

use std::io::Read;

use crate::domain::analysis::{Analysis, Recall};
use crate::domain::digest::{Digest, DigestKey};
use catalogue::Catalogue;
pub use error::PlanError;
use lifecycle::Lifecycle;

pub const DEFAULT_COPY_RATE: u32 = 100;

#[derive(Clone, Default)]
pub struct Options {
    pub catalogue: Catalogue,
    /// Megabytes a second, for the copy time of a replaced data store; [`DEFAULT_COPY_RATE`] when absent.
    pub copy_rate: Option<u32>,
    /// The source's lifecycle settings, which the plan does not hold.
    pub lifecycle: Option<Lifecycle>,
    pub list_noise: bool,
    /// Set when the result is to be compared with other runs: it fills the inventory and the evidence.
    pub tracking: Option<Tracking>,
    /// The path of the private copy that was planned, and of the original that it stands for.
    pub copy_of: Option<(String, String)>,
    /// Addresses, or `file:line` of their blocks, that Terraform refused to destroy for `prevent_destroy`.
    pub blocked: Vec<String>,
    /// Skips lines before the plan document, where Terragrunt's hooks print.
    pub skip_preamble: bool,
}

#[derive(Clone)]
pub struct Tracking {
    pub key: DigestKey,
    pub recall: Recall,
}

impl Tracking {
    fn digest(&self, hash: u64) -> Digest {
        self.key.digest(&hash.to_le_bytes())
    }
}

/// Reads one plan document to its end. Any input gives an analysis or an error, never a panic.
pub fn analyze(plan: impl Read + Send, options: &Options) -> Result<Analysis, PlanError> {
    read::read(plan, options).map(judge::judge)
}
