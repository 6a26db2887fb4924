//! Lifecycle settings, read from the source because the plan holds none.

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {}
