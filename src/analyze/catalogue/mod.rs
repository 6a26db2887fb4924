//! What we know about each resource type.

#[derive(Clone, Debug, Default)]
pub struct Catalogue {}
