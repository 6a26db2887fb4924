//! Reading and keeping the history.

mod copy;
mod events;
mod findings;
mod fleet;
mod narrowing;
mod packed;
mod reports;
mod runs;
mod sql;
mod upkeep;

pub use fleet::WorkspaceRecord;
pub use upkeep::Prunable;
