//! The long-running process: heartbeat, workers, reload and shutdown.

pub mod capacity;
