//! The product's vocabulary and rules. Nothing here does I/O or reads the clock.

#[macro_use]
pub(crate) mod names;

pub mod acknowledgement;
pub mod alert;
pub mod analysis;
pub mod diff;
pub mod digest;
pub mod failure;
pub mod finding;
pub mod history;
pub mod memory;
pub mod news;
pub mod relay;
pub mod report;
pub mod run;
pub mod schedule;
pub mod time;
pub mod tracked;

pub use names::{UnknownName, nearest};
