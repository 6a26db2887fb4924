//! What the tests, benchmarks and the demo share: a scratch project, the real tools, and loopback servers.
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod moto;
mod postgres;
mod process;
mod project;
mod receiver;
pub mod stand_in;
pub mod tools;

use std::net::TcpListener;
use std::time::{Duration, Instant};

pub use moto::Moto;
pub use postgres::Postgres;
pub use process::{Background, Ran, run};
pub use project::Project;
pub use receiver::{Answer, Receiver, Request};

/// Stands in values, and must never come out of the product.
pub const CANARY: &str = "CANARY-7f3a";

/// `quick` under `make test`, `full` under `make soak`.
pub fn scaled<T>(quick: T, full: T) -> T {
    if std::env::var_os("SOAK").is_some() { full } else { quick }
}

/// Polls until `done`. The deadline only ends a hung test; it measures nothing.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(scaled(180, 1200));
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
