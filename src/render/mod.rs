//! Findings, history and reports as text for people and scripts.

pub mod analysis;
pub mod history;
pub mod report;
pub mod run;
pub mod text;
pub mod words;
