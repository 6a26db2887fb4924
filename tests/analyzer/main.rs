//! The analyzer, on real plans and on plans bent to one point each.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod bad_input;
mod cases;
mod drift;
mod echoes;
mod generated;
mod large;
mod notes;
mod plan;
mod real;
mod scans;
mod secrets;
mod tracking;
