//! `[channels]`, `[[routes]]`, `[[ignore]]` and `[alerts]`.

#[derive(Clone, Debug, Default)]
pub struct Alerts {}
