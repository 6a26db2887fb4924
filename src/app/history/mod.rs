//! Answers questions about the past, and prunes it.

mod diff;
mod findings;
mod runs;
mod selection;
mod status;
mod upkeep;

pub use diff::*;
pub use findings::*;
pub use runs::*;
pub(super) use selection::Selection;
pub use selection::note_run;
pub use status::*;
pub use upkeep::*;

pub use crate::domain::history::QueryError;

pub type Answer<T> = Result<T, QueryError>;

/// Ends an error about something that is not there.
fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    crate::domain::nearest(given, known).map_or_else(|| otherwise.to_owned(), |near| format!("did you mean {near}?"))
}
