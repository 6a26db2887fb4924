//! planwatch plans Terraform workspaces on a schedule and tells people what would be destroyed or has drifted.
//!
//! Imports go one way: `cli`, `daemon`, `http` -> `app` -> `source`, `terraform`, `store`, `notify` ->
//! `config` -> `render`, `analyze` -> `domain`. `files` imports nothing of ours.

pub mod analyze;
pub mod app;
pub mod cli;
pub mod config;
pub mod daemon;
pub mod domain;
mod files;
pub mod http;
pub mod notify;
pub mod render;
pub mod source;
pub mod store;
pub mod terraform;
