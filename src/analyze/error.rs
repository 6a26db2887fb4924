//! Why an input is not a plan.

use super::json::{MAX_DEPTH, MAX_ENTRY_BYTES};

const HOW: &str = "make one with `terraform plan -out=FILE`, then `terraform show -json FILE`";

/// Why the input is not a plan. It quotes none of it.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("the plan could not be read: {0}")]
    Io(std::io::Error),
    #[error("the input is empty, so the command that wrote it probably failed; {HOW}")]
    Empty,
    #[error(
        "the input does not start with plan JSON (in UTF-8, or UTF-16 with a byte-order mark); \
         remove any log text before it, or {HOW}"
    )]
    NotJson,
    #[error("the input is wrapped in quotes; pass the output of `terraform show -json FILE` as it is")]
    Quoted,
    #[error("the plan JSON is cut short after {0} bytes; look for a size limit or a failed command where it was made")]
    Cut(u64),
    #[error("the plan JSON is damaged at byte {0}; write it again with `terraform show -json FILE`")]
    Damaged(u64),
    #[error("more text follows the plan JSON at byte {0}; pass one plan, without log text after it")]
    Trailing(u64),
    #[error("the plan JSON is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("one entry of the plan JSON is larger than the limit of {} MiB", MAX_ENTRY_BYTES >> 20)]
    TooLarge,
    #[error("the input is a Terraform state, not a plan; {HOW}")]
    State,
    #[error("the input is the event log of `terraform plan -json`, not a plan; {HOW}")]
    EventLog,
    #[error("the input is JSON, but not a Terraform plan; {HOW}")]
    NotAPlan,
    #[error("the plan's format_version is {0}.x, and this planwatch reads up to 1.x; upgrade planwatch")]
    NewerFormat(u8),
    #[error("the plan's `{0}` is not as Terraform writes it; pass the output of `terraform show -json FILE` unedited")]
    Shape(&'static str),
}
