//! One thing that a plan says about one object. It holds addresses and paths, never a value.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::digest::Digest;

named_enum! {
    pub enum Kind {
        Replace, Destroy, Drift, GuardRemoved, Unknown, Deposed, Check, Create, Update, Audit, Forget, Import, Move,
    }
}

named_enum! {
    pub enum Severity { Info, Low, Medium, High, Critical }
}

named_enum! {
    pub enum Order { DestroyFirst, CreateFirst }
}

named_enum! {
    pub enum Drift { Modified, Deleted }
}

named_enum! {
    /// What the next apply does about drift.
    pub enum NextApply { Revert, Recreate, Replace, Keep }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    /// Stable, for scripts and routes.
    pub code: Cow<'static, str>,
    /// What follows and what to do.
    pub text: Cow<'static, str>,
}

impl Note {
    pub fn new(code: &'static str, text: impl Into<Cow<'static, str>>) -> Self {
        Self { code: code.into(), text: text.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub address: String,
    pub resource_type: String,
    pub holds_data: bool,
    /// The key of a deposed object, which shares its address with the current one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    /// Terraform's `action_reason`, as it gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_apply: Option<NextApply>,
    /// The attributes that force, drifted or change, sorted.
    pub paths: Vec<String>,
    pub notes: Vec<Note>,
    /// Where the resource is declared, relative to the root module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Digests of the values at `paths`. They are for comparing runs, and never shown.
    #[serde(skip)]
    pub evidence: Vec<PathEvidence>,
}

/// The value at one path before and after a change: stored against refreshed for drift, and current
/// against planned for a replacement or an update.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathEvidence {
    pub path: String,
    pub old: Digest,
    /// `None` when it is known only after the apply.
    pub new: Option<Digest>,
    /// Drift in access rules, encryption or deletion protection, which an apply must not absorb unnoticed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub protective: bool,
}

impl Finding {
    pub fn new(kind: Kind, severity: Severity, address: impl Into<String>, resource_type: impl Into<String>) -> Self {
        Self {
            kind,
            severity,
            address: address.into(),
            resource_type: resource_type.into(),
            holds_data: false,
            deposed: None,
            previous_address: None,
            order: None,
            reason: None,
            drift: None,
            next_apply: None,
            paths: Vec::new(),
            notes: Vec::new(),
            file: None,
            line: None,
            evidence: Vec::new(),
        }
    }

    pub fn alerts_by_default(&self) -> bool {
        match self.kind {
            Kind::Replace | Kind::Destroy | Kind::GuardRemoved | Kind::Unknown => true,
            Kind::Drift => self.severity > Severity::Info,
            Kind::Deposed => self.holds_data,
            Kind::Check | Kind::Create | Kind::Update | Kind::Audit | Kind::Forget | Kind::Import | Kind::Move => false,
        }
    }

    /// Whether applying the plan deletes an object that holds data.
    pub fn loses_data(&self) -> bool {
        self.holds_data && matches!(self.kind, Kind::Replace | Kind::Destroy | Kind::Deposed)
    }

    pub fn has_note(&self, code: &str) -> bool {
        self.notes.iter().any(|note| note.code == code)
    }

    /// Sorts worst first.
    pub fn rank(&self) -> (Reverse<Severity>, Kind, &str, &Option<String>) {
        (Reverse(self.severity), self.kind, &self.address, &self.deposed)
    }
}
