//! Installing, deploying, scaling out and surviving faults.

#[path = "../support/mod.rs"]
mod support;

mod deploy;
mod faults;
mod fleet;
mod fuzz;
mod install;
mod replicas;
