//! Times and lengths of time as people type and read them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a length of time; write it like 90s, 30m, 12h or 7d")]
pub struct BadDuration(String);

pub fn parse_duration(text: &str) -> Result<Duration, BadDuration> {
    let span = text.trim().to_lowercase().parse::<Span>();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| BadDuration(text.to_owned()))
}
