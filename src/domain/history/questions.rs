//! What is asked: first as it was typed, on the command line or in a URL, then checked.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Pattern;
use crate::domain::UnknownName;
use crate::domain::finding::{Kind, Severity};
use crate::domain::run::RunStatus;
use crate::domain::time::{BadTime, parse_past};

/// Far above any real address, and far below the databases' limits on patterns and expressions.
const LONGEST_PATTERN: usize = 2_000;
const MOST_PATTERNS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paging {
    pub limit: u32,
    pub offset: u32,
}

impl Paging {
    pub const ALL: Self = Self::first(u32::MAX);

    pub const fn first(limit: u32) -> Self {
        Self { limit, offset: 0 }
    }

    /// Takes off the one row too many that was fetched, and gives the offset of the next page if it was there.
    pub fn cut<T>(self, rows: &mut Vec<T>) -> Option<u32> {
        let more = rows.len() > self.limit as usize;
        rows.truncate(self.limit as usize);
        more.then(|| self.offset.saturating_add(self.limit))
    }
}

/// Workspaces that match any of the names or globs and carry all of the labels; every one when both are empty.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub workspace: Vec<String>,
    /// Each is `key=value`.
    pub label: Vec<String>,
}

impl Scope {
    pub fn of(workspace: &str) -> Self {
        Self { workspace: vec![workspace.to_owned()], label: Vec::new() }
    }

    pub fn is_everything(&self) -> bool {
        self.workspace.is_empty() && self.label.is_empty()
    }
}

/// A finding must match one value of each list that is not empty.
#[derive(Clone, Debug, Default)]
pub struct FindingQuery {
    pub scope: Scope,
    pub kind: Vec<String>,
    /// `high+` is high and worse.
    pub severity: Vec<String>,
    pub resource_type: Vec<String>,
    pub address: Vec<String>,
    pub path: Vec<String>,
    /// `open` (the default), `resolved` or `all`.
    pub status: Option<String>,
    pub at: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    /// Only what opened or reopened between `since` and `until`, not all that was open then.
    pub new: bool,
}

#[derive(Clone, Debug, Default)]
pub struct RunQuery {
    pub scope: Scope,
    pub status: Vec<String>,
    pub since: Option<String>,
    pub until: Option<String>,
}

named_enum! {
    pub enum StatusFilter { Open, Resolved, All }
}

/// Both ends are inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub since: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Latest(StatusFilter),
    At(Timestamp),
    /// Open at some time in the window.
    During(StatusFilter, Window),
    OpenedIn(StatusFilter, Window),
}

impl When {
    /// What a finding must be today; a past moment asks nothing of that.
    pub fn status(self) -> Option<StatusFilter> {
        match self {
            Self::Latest(status) | Self::During(status, _) | Self::OpenedIn(status, _) => Some(status),
            Self::At(_) => None,
        }
    }

    /// The time that the answer speaks of.
    pub fn window(self, now: Timestamp) -> Window {
        match self {
            Self::Latest(_) => Window::at(now),
            Self::At(time) => Window::at(time),
            Self::During(_, window) | Self::OpenedIn(_, window) => window,
        }
    }
}

#[derive(Clone, Debug)]
pub struct FindingFilter {
    pub when: When,
    pub kinds: Vec<Kind>,
    pub severities: Vec<Severity>,
    pub types: Vec<Pattern>,
    pub addresses: Vec<Pattern>,
    pub paths: Vec<Pattern>,
    /// Causes may be left out.
    pub brief: bool,
}

#[derive(Clone, Debug)]
pub struct RunFilter {
    pub statuses: Vec<RunStatus>,
    pub window: Option<Window>,
}

impl FindingQuery {
    pub fn check(&self, now: Timestamp, zone: &TimeZone) -> Result<FindingFilter, QueryError> {
        let mut severities = Vec::new();
        for text in listed(&self.severity) {
            let least: Severity = name("severity", text.trim_end_matches('+'))?;
            severities
                .extend(Severity::ALL.iter().filter(|one| **one == least || text.ends_with('+') && **one > least));
        }
        Ok(FindingFilter {
            when: self.when(now, zone)?,
            kinds: listed(&self.kind).map(|text| name("kind", text)).collect::<Result<_, _>>()?,
            severities,
            types: patterns("type", listed(&self.resource_type))?,
            addresses: patterns("address", self.address.iter().map(String::as_str))?,
            paths: patterns("path", self.path.iter().map(String::as_str))?,
            brief: false,
        })
    }

    fn when(&self, now: Timestamp, zone: &TimeZone) -> Result<When, QueryError> {
        let status = self.status.as_deref().map_or(Ok(StatusFilter::Open), |text| name("status", text))?;
        let window = Window::parse(self.since.as_deref(), self.until.as_deref(), now, zone)?;
        let invalid = |why: &str| Err(QueryError::Invalid(why.to_owned()));
        match (&self.at, window) {
            (Some(_), Some(_)) => invalid("at names one moment, and since or until a stretch; give one or the other"),
            (Some(_), None) if status == StatusFilter::Resolved => {
                invalid("at lists what was open then; for what was resolved, use since and until")
            }
            (_, None) if self.new => invalid("new needs since or until, to say new since when"),
            (Some(at), None) => Ok(When::At(parse_past(at, now, zone).map_err(bad_time("at"))?.end.min(now))),
            (None, Some(window)) if self.new => Ok(When::OpenedIn(status, window)),
            (None, Some(window)) => Ok(When::During(status, window)),
            (None, None) => Ok(When::Latest(status)),
        }
    }
}

impl RunQuery {
    pub fn check(&self, now: Timestamp, zone: &TimeZone) -> Result<RunFilter, QueryError> {
        Ok(RunFilter {
            statuses: listed(&self.status).map(|text| name("status", text)).collect::<Result<_, _>>()?,
            window: Window::parse(self.since.as_deref(), self.until.as_deref(), now, zone)?,
        })
    }
}

impl Window {
    pub fn at(time: Timestamp) -> Self {
        Self { since: time, until: time }
    }

    /// It ends at `now` at the latest, so one that starts after that holds no time at all.
    pub fn parse(
        since: Option<&str>,
        until: Option<&str>,
        now: Timestamp,
        zone: &TimeZone,
    ) -> Result<Option<Self>, QueryError> {
        let parse = |text| parse_past(text, now, zone);
        let since = since.map(parse).transpose().map_err(bad_time("since"))?.map(|period| period.start);
        let until = until.map(parse).transpose().map_err(bad_time("until"))?.map(|period| period.end);
        match (since, until) {
            (None, None) => Ok(None),
            (Some(since), Some(until)) if since > until => {
                Err(QueryError::Invalid("since is later than until; swap them".to_owned()))
            }
            _ => Ok(Some(Self { since: since.unwrap_or_default(), until: until.map_or(now, |until| until.min(now)) })),
        }
    }

    pub fn is_empty(self) -> bool {
        self.since > self.until
    }
}

/// Values given one by one, or several to a string with commas between.
pub fn listed(values: &[String]) -> impl Iterator<Item = &str> {
    values.iter().flat_map(|value| value.split(',')).map(str::trim)
}

pub fn patterns<'a>(key: &str, texts: impl Iterator<Item = &'a str>) -> Result<Vec<Pattern>, QueryError> {
    let patterns: Vec<Pattern> = texts.map(|text| Pattern(text.trim().to_owned())).collect();
    let unusable = |text: &str| text.is_empty() || text.len() > LONGEST_PATTERN || text.contains('\0');
    if patterns.len() > MOST_PATTERNS || patterns.iter().any(|pattern| unusable(&pattern.0)) {
        let limits = format!("at most {MOST_PATTERNS} patterns, each 1 to {LONGEST_PATTERN} bytes of text");
        return Err(QueryError::Invalid(format!("{key} takes {limits}; * matches anything")));
    }
    Ok(patterns)
}

fn name<T: FromStr<Err = UnknownName>>(key: &str, text: &str) -> Result<T, QueryError> {
    text.parse().map_err(|error| QueryError::Invalid(format!("{key}: {error}")))
}

fn bad_time(key: &str) -> impl Fn(BadTime) -> QueryError {
    move |error| QueryError::Invalid(format!("{key}: {error}"))
}
