//! Web pages, the API and metrics.

mod server;

pub use server::Server;
