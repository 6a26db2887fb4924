//! The relay never changes an answer: real engines and providers, with it and without it.

#[path = "../support/mod.rs"]
mod support;

mod accounts;
mod estate;
mod policy;
mod same_findings;
mod same_output;
mod standalone;
mod trouble;
