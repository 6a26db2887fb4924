//! Queries, the report and the upkeep of the database.

#[path = "../support/mod.rs"]
mod support;

mod files;
mod fleet;
mod questions;
mod real_plans;
mod replay;
mod report;
mod upgrade;
mod upkeep;
mod year;
