//! `[http]`.

#[derive(Clone, Debug, Default)]
pub struct Http {}
