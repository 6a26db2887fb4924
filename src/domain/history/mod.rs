//! Questions about the past, and their answers.

mod answers;
mod compare;
mod lapse;
mod pattern;
mod questions;
mod timeline;

pub use answers::*;
pub use compare::*;
pub use lapse::*;
pub use pattern::*;
pub use questions::*;
pub use timeline::*;
