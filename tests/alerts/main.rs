//! Alerts, through the binary, to receivers that hold each service's limits and to a real SMTP server.

#[path = "../support/mod.rs"]
mod support;

mod channels;
mod configuration;
mod delivery;
mod fleet;
mod grouping;
mod plans;
mod quiet;
mod routes;
mod services;
mod silencing;
mod smtp;
mod watcher;
mod wording;
