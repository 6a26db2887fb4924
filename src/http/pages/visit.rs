//! What every template knows: who is looking, at which address and when.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Redirect;
use jiff::Timestamp;
use url::form_urlencoded;

use crate::config::Config;
use crate::config::http::{Access, Page};
use crate::domain::time::rough_length;
use crate::http::Web;
use crate::http::tokens::Caller;
use crate::render::history::Clock;

pub struct Visit {
    pub config: Arc<Config>,
    pub now: Timestamp,
    pub caller: Option<Arc<Caller>>,
    /// Below the sub-path.
    pub path: String,
    pub is_write: bool,
    query: Vec<(String, String)>,
}

impl FromRequestParts<Arc<Web>> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Infallible> {
        Ok(Self {
            config: web.app.config(),
            now: Timestamp::now(),
            caller: parts.extensions.get().cloned(),
            path: parts.uri.path().to_owned(),
            is_write: !parts.method.is_safe(),
            query: crate::http::query::pairs(&parts.uri).collect(),
        })
    }
}

impl Visit {
    pub fn base(&self) -> &str {
        self.config.http.base_path()
    }

    fn link(&self, page: Page<'_>) -> String {
        format!("{}{}", self.base(), page.path())
    }

    pub fn finding(&self, id: &str) -> String {
        self.link(Page::Finding(id))
    }

    pub fn workspace(&self, name: &str) -> String {
        self.link(Page::Workspace(name))
    }

    pub fn redirect(&self, page: Page<'_>) -> Redirect {
        Redirect::to(&self.link(page))
    }

    pub fn may_write(&self) -> bool {
        self.caller.as_ref().is_some_and(|caller| caller.access == Access::Full)
    }

    pub fn is_in(&self, section: &str) -> bool {
        match section {
            "/" => self.path == "/" || self.path.starts_with("/workspaces/"),
            "/runs" if self.path == "/diff" => true,
            _ => self.path.starts_with(section),
        }
    }

    /// Every value of one key in the query.
    pub fn values(&self, key: &str) -> Vec<&str> {
        self.query.iter().filter(|(name, _)| name == key).map(|(_, value)| value.as_str()).collect()
    }

    pub fn value(&self, key: &str) -> &str {
        self.values(key).first().copied().unwrap_or_default()
    }

    /// What a form shows for a key: each of its values, or one blank.
    pub fn field(&self, key: &str) -> Vec<&str> {
        Some(self.values(key)).filter(|values| !values.is_empty()).unwrap_or_else(|| vec![""])
    }

    pub fn has_any(&self, keys: &[&str]) -> bool {
        self.query.iter().any(|(key, _)| keys.contains(&key.as_str()))
    }

    pub fn is_filtered(&self) -> bool {
        !self.query.is_empty()
    }

    /// The present query, from its `?`, with only the keys that `keep` accepts and one more.
    fn query_with(&self, keep: impl Fn(&str) -> bool, more: Option<(&str, &str)>) -> String {
        let kept = self.query.iter().filter(|(key, _)| keep(key)).map(|(key, value)| (key.as_str(), value.as_str()));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(kept.chain(more)).finish();
        if query.is_empty() { query } else { format!("?{query}") }
    }

    /// This page's own address below the sub-path.
    pub fn here(&self) -> String {
        format!("{}{}", self.path, self.query_with(|_| true, None))
    }

    /// This page with one key set, from the start of its list.
    pub fn with(&self, key: &str, value: impl Display) -> String {
        let query = self.query_with(|other| other != key && other != "offset", Some((key, &value.to_string())));
        format!("{}{}{query}", self.base(), self.path)
    }

    /// The chosen workspaces and labels and one more key, from the `?`.
    pub fn scope_with(&self, key: &str, value: &str) -> String {
        self.query_with(|other| matches!(other, "workspace" | "label"), Some((key, value)))
    }

    /// The filters alone, from the `?`.
    pub fn filters(&self) -> String {
        self.query_with(|key| !matches!(key, "offset" | "limit"), None)
    }

    /// Each as `key=value`.
    pub fn known_labels(&self) -> Vec<String> {
        let labels: BTreeSet<_> = self.config.workspaces.values().flat_map(|workspace| &workspace.labels).collect();
        labels.into_iter().map(|(key, value)| format!("{key}={value}")).collect()
    }

    pub fn clock(&self) -> Clock<'_> {
        Clock { now: self.now, zone: &self.config.timezone }
    }

    pub fn local(&self, time: &Timestamp) -> String {
        self.clock().time(*time)
    }

    pub fn zone(&self) -> &str {
        self.config.timezone.iana_name().unwrap_or("UTC")
    }

    /// `3 hours ago`, `in 2 days`.
    pub fn distance(&self, time: &Timestamp) -> String {
        match self.now.as_second() - time.as_second() {
            0..10 => "just now".to_owned(),
            past @ 10.. => format!("{} ago", rough_length(past)),
            ahead => format!("in {}", rough_length(-ahead)),
        }
    }
}

/// A menu's options, with the value from the URL if it is not among them.
pub fn choices(chosen: &str, options: &[impl Display]) -> Vec<String> {
    let mut names: Vec<String> = options.iter().map(ToString::to_string).collect();
    if !chosen.is_empty() && !names.iter().any(|name| name == chosen) {
        names.push(chosen.to_owned());
    }
    names
}
