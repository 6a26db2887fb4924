//! What is kept of a workspace's earlier runs in order to judge the next: digests and flags, never values.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::analysis::Recall;
use super::digest::Digest;
use super::failure::Category;
use super::finding::{Note, PathEvidence};
use super::relay::LastOrdinary;
use super::run::Toolchain;
use super::tracked::StoredFinding;

#[derive(Clone, Debug, Default)]
pub struct Past {
    pub memory: Memory,
    pub open: Vec<Tracked>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The fingerprint of the key behind these digests; absent until a plan has been read.
    pub key: Option<Digest>,
    /// Data stores and guarded objects, by address.
    pub objects: BTreeMap<String, Remembered>,
    /// Drift that only undoes drift which an apply had stored. Terraform lists it until the next apply.
    pub put_back: BTreeMap<String, Vec<PathEvidence>>,
    pub siblings: BTreeSet<Digest>,
    pub types: BTreeSet<String>,
    /// When the latest plan was made, by its own account.
    pub planned_at: Option<Timestamp>,
    pub last_complete: Option<Landmark>,
    pub last_ordinary: Option<LastOrdinary>,
    /// Since the last complete plan.
    pub failures_told: BTreeSet<Category>,
}

/// What a run was made from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landmark {
    pub commit: Option<String>,
    pub code_version: Option<String>,
    pub toolchain: Toolchain,
    pub serial: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    pub resource_type: String,
    pub holds_data: bool,
    pub id: Option<Digest>,
    /// `prevent_destroy`, and the deletion-protection attribute, while they are on.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub guards: BTreeSet<String>,
}

/// An open finding.
#[derive(Clone, Debug)]
pub struct Tracked {
    pub stored: StoredFinding,
    pub trail: Trail,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    /// The fingerprint of the key behind these digests.
    pub key: Option<Digest>,
    pub object: Option<Digest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<PathEvidence>,
    /// The plan no longer shows it. It ends when it is put back, the object goes, or someone acknowledges it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// Drifted paths whose value also moved in the run before.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub moving: BTreeSet<String>,
    /// Notes that only history can give, which no later plan would repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
}

impl Past {
    pub fn recall(&self) -> Recall {
        let mut recall = Recall { siblings: self.memory.siblings.clone(), ..Recall::default() };
        let open = self.open.iter().map(|tracked| (&tracked.stored.finding.address, &tracked.trail.values));
        for (address, values) in open.chain(&self.memory.put_back).filter(|(_, values)| !values.is_empty()) {
            recall.watched.entry(address.clone()).or_default().extend(values.iter().map(|value| value.path.clone()));
        }
        recall
    }
}
