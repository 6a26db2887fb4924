//! Git sources, through the `git` program, so that the user's own git and SSH settings hold.

mod command;
mod head;
mod log;
mod mirror;
mod tree;

pub use head::Head;
pub use log::{changed, commits};
pub use mirror::Mirrors;
pub use tree::Tree;
