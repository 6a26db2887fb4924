//! `[reports]`.

#[derive(Clone, Debug, Default)]
pub struct Reports {}
