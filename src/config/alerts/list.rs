//! A key that takes one text or a list of them.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text in quotes, or a list of such texts")]
pub(super) enum List {
    One(String),
    Many(Vec<String>),
}

impl List {
    pub(super) fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(one) => vec![one],
            Self::Many(many) => many,
        }
    }
}
