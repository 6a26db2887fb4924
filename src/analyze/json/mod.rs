//! Reads JSON of any size in one pass. Every byte is checked, and only what is asked for is built.

mod reader;
mod scanner;
mod tree;

pub use reader::Reader;
pub use tree::Json;

pub const MAX_DEPTH: usize = 512;
pub const MAX_ENTRY_BYTES: usize = 1 << 30;
