//! Everything that the analyzer keeps of one plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::digest::Digest;
use super::finding::Finding;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Analysis {
    pub errored: bool,
    /// Why the plan does not cover everything. Only a plan without this resolves a finding or passes a gate.
    pub partial: Option<Partial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned_at: Option<Timestamp>,
    pub counts: Counts,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// Listed only when asked for; `counts.noise` is always there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub noise: Vec<Noise>,
    /// Filled only when the plan is read for comparing with other runs.
    #[serde(skip)]
    pub inventory: Inventory,
}

named_enum! {
    pub enum Partial {
        /// Terraform stopped at an error.
        Errored,
        /// The plan says so itself, as with `-target` or deferred changes.
        Incomplete,
        /// Objects in the state have no entry in the plan, as with `-refresh-only`.
        Uncovered,
    }
}

impl Partial {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Errored => "the plan stopped at an error",
            Self::Incomplete => "the plan was targeted or deferred some changes",
            Self::Uncovered => "the plan leaves out objects in the state, as a targeted or refresh-only plan does",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    /// Managed objects in the stored state, those deleted outside Terraform included.
    pub resources: u32,
    pub add: u32,
    pub change: u32,
    pub destroy: u32,
    /// Resources whose drift was all set aside as noise.
    pub noise: u32,
}

/// A difference that Terraform lists and we set aside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Noise {
    pub address: String,
    pub path: String,
    pub reason: &'static str,
}

/// What the next comparison needs to know about objects, with or without a finding.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Managed objects that exist after the refresh, by their address after any move. Deposed ones are left out.
    pub objects: HashMap<String, Object>,
    /// Old address to new, for each `moved` block that takes effect in this plan.
    pub moves: HashMap<String, String>,
    /// Every type that the plan names. Terraform's JSON leaves out ephemeral resources.
    pub types: BTreeSet<String>,
    /// To hand to the next analysis as [`Recall::siblings`].
    pub siblings: BTreeSet<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    pub resource_type: Arc<str>,
    pub holds_data: bool,
    /// `None` for a type without an id.
    pub id: Option<Digest>,
    /// `None` when the source was not read or would not parse; `Some(false)` too when its block is gone.
    pub prevent_destroy: Option<bool>,
    /// The deletion-protection attribute and whether it is on now; `None` for a type that has none.
    pub protection: Option<(Arc<str>, bool)>,
    /// The present value at each path of [`Recall::watched`].
    pub watched: Vec<WatchedValue>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchedValue {
    pub path: String,
    /// Comparable with the digests in a finding's evidence.
    pub digest: Digest,
    /// The configuration sets this attribute, does not ignore it, and the plan leaves it as it is.
    pub asked_for: bool,
}

/// What earlier runs ask of the next analysis.
#[derive(Clone, Debug, Default)]
pub struct Recall {
    /// The paths of open findings, by the address that they had in the run before.
    pub watched: BTreeMap<String, BTreeSet<String>>,
    /// Rules, routes and the like that sibling resources managed in the run before.
    pub siblings: BTreeSet<Digest>,
}
