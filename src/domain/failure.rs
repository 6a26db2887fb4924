//! Why a run gave no complete plan, in our own words: Terraform's text can quote secrets.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

named_enum! {
    pub enum Category {
        Credentials, Backend, ProviderDownload, Syntax, MissingVariable, VersionMismatch, Throttled, Network,
        Timeout, OutOfMemory, DiskFull, Source, EmptyState, MockOutputs, PreventDestroy, Condition, PartialPlan,
        UnreadablePlan, Other,
    }
}

named_enum! {
    pub enum Step { Source, Init, Plan, Show }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub category: Category,
    pub step: Step,
    /// Written by planwatch, never quoted from a program that it ran.
    pub cause: String,
    pub next_step: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

impl Failure {
    pub fn new(category: Category, step: Step, cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { category, step, cause: cause.into(), next_step: next_step.into(), file: None, line: None, address: None }
    }

    /// Whether the same run may well succeed a little later.
    pub fn is_passing(&self) -> bool {
        matches!(self.category, Category::Throttled | Category::Network | Category::OutOfMemory)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        if let Some(address) = &self.address {
            write!(f, " in {address}")?;
        }
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({file}:{line})")?,
            (Some(file), None) => write!(f, " ({file})")?,
            (None, _) => {}
        }
        write!(f, ". {}", self.next_step)
    }
}

impl std::error::Error for Failure {}
